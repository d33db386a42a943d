"""A plain deck from an outline in Markdown: each heading begins a slide."""

import io
from dataclasses import dataclass, field
from typing import Any

from markdown_it.tree import SyntaxTreeNode
from pptx import Presentation
from pptx.util import Inches, Pt

from swarmdesk.formats import images, markdown
from swarmdesk.formats.files import FileError

_TITLE_LAYOUT, _TEXT_LAYOUT, _BARE_LAYOUT = 0, 1, 5
_LEFT, _TOP, _WIDTH, _HEIGHT = Inches(0.67), Inches(1.75), Inches(12), Inches(5.2)
_MOST_LINES, _LINE_LENGTH, _MOST_ROWS = 10, 80, 11
_Bullet = tuple[SyntaxTreeNode, int, int | None]
"""A paragraph, its depth, and the first number of its list if that is numbered."""


@dataclass
class _Section:
    """What stands under one heading, which may take several slides."""

    title: str
    bullets: list[_Bullet] = field(default_factory=list)
    figures: list[SyntaxTreeNode] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    has_list: bool = False


def from_markdown(source: str, pictures: markdown.Pictures) -> bytes:
    """Quotations become the speaker's notes. What does not fit goes on to another slide."""
    sections: list[_Section] = []
    for node in SyntaxTreeNode(markdown.tokens(source)).children:
        if node.type == "heading":
            sections.append(_Section(_plain(node)))
        elif not sections:
            break
        else:
            _gather(sections[-1], node, -1, None)
    if not sections:
        raise FileError("invalid", "Begin each slide with a heading, such as `# Plan`.")
    deck = _wide_deck()
    for section in sections:
        first = len(deck.slides)
        _add_section(deck, section, pictures)
        if section.notes:
            deck.slides[first].notes_slide.notes_text_frame.text = "\n".join(section.notes)
    buffer = io.BytesIO()
    deck.save(buffer)
    return buffer.getvalue()


def _wide_deck() -> Any:
    deck: Any = Presentation()
    deck.core_properties.title = deck.core_properties.last_modified_by = ""
    deck.core_properties.author = deck.core_properties.comments = ""
    deck.slide_width = deck.slide_width * 4 // 3
    for holder in (deck.slide_master, *deck.slide_layouts):
        for node in holder.element.iter("{*}off", "{*}ext"):
            for key in {"x", "cx"} & set(node.keys()):
                node.set(key, str(int(node.get(key)) * 4 // 3))
    return deck


def _plain(node: SyntaxTreeNode) -> str:
    leaves = (each for each in node.walk() if not each.children)
    return "".join(
        " " if each.type.endswith("break") else each.content for each in leaves if each.token
    )


def _gather(section: _Section, node: SyntaxTreeNode, depth: int, start: int | None) -> None:
    if node.type == "blockquote":
        section.notes += map(_plain, node.children)
    elif node.type == "table":
        section.figures.append(node)
    elif node.type in ("paragraph", "heading", "fence", "code_block"):
        found = [each for each in node.walk() if each.type == "image"]
        section.figures += found
        if _plain(node).strip() != "".join(map(_plain, found)).strip():
            section.bullets.append((node, max(depth, 0), start))
    else:
        if node.type.endswith("_list"):
            section.has_list, depth = True, depth + 1
            start = int(node.attrs.get("start", 1)) if node.type == "ordered_list" else None
        for each in node.children:
            _gather(section, each, depth, start)


def _add_section(deck: Any, section: _Section, pictures: markdown.Pictures) -> None:
    def slide(layout: int) -> Any:
        added = deck.slides.add_slide(deck.slide_layouts[layout])
        added.shapes.title.text = section.title
        return added

    is_short = (
        len(section.bullets) < 3 and sum(len(_plain(each[0])) for each in section.bullets) < 120
    )
    is_cover = not (len(deck.slides) or section.has_list or section.figures) and is_short
    frame, used = None, 0
    for bullet in section.bullets:
        lines = sum(len(line) // _LINE_LENGTH + 1 for line in _plain(bullet[0]).splitlines())
        if frame is None or used + lines > _MOST_LINES:
            frame, used = (
                slide(_TITLE_LAYOUT if is_cover else _TEXT_LAYOUT).placeholders[1].text_frame,
                0,
            )
        _fill(frame.add_paragraph() if used else frame.paragraphs[0], *bullet)
        used += lines
    for figure in section.figures:
        if figure.type == "image":
            file, (width, height) = images.for_page(pictures[str(figure.attrs["src"])])
            scale = min(_WIDTH / width, _HEIGHT / height)
            left = int(_LEFT + (_WIDTH - width * scale) / 2)
            slide(_BARE_LAYOUT).shapes.add_picture(file, left, _TOP, int(width * scale))
            continue
        header, *rows = markdown.table_rows(figure)
        for start in range(0, max(len(rows), 1), _MOST_ROWS):
            _add_table(slide(_BARE_LAYOUT), [header, *rows[start : start + _MOST_ROWS]])
    if not section.bullets and not section.figures:
        subtitle = slide(_TITLE_LAYOUT).placeholders[1].element
        subtitle.getparent().remove(subtitle)


def _fill(paragraph: Any, node: SyntaxTreeNode, depth: int, start: int | None) -> None:
    paragraph.level = min(depth, 4)
    if node.children:
        _add_runs(paragraph, node, {})
    else:
        paragraph.text = node.content.rstrip()
    for run in paragraph.runs:
        run.font.size = Pt(20 if depth else 24)
    if start is not None:
        properties = paragraph._p.get_or_add_pPr()
        numbering = {"type": "arabicPeriod", "startAt": str(max(start, 1))}
        properties.append(
            properties.makeelement(properties.tag.replace("pPr", "buAutoNum"), numbering)
        )


def _add_runs(paragraph: Any, node: SyntaxTreeNode, within: dict[str, SyntaxTreeNode]) -> None:
    for each in node.children:
        if each.type.endswith("break"):
            paragraph.add_line_break()
        elif each.type != "image" and each.children:
            _add_runs(paragraph, each, within | {each.type: each})
        elif each.type in ("text", "code_inline") and each.content:
            run = paragraph.add_run()
            run.text = each.content
            run.font.bold, run.font.italic = "strong" in within or None, "em" in within or None
            if "s" in within:
                run.font._element.set("strike", "sngStrike")
            url = str(within["link"].attrs["href"]) if "link" in within else ""
            if url.startswith(("http", "mailto:")):
                run.hyperlink.address = url


def _add_table(slide: Any, rows: list[list[SyntaxTreeNode]]) -> None:
    frame = slide.shapes.add_table(
        len(rows), len(rows[0]), _LEFT, _TOP, _WIDTH, Inches(0.4) * len(rows)
    )
    for number, row in enumerate(rows):
        for column, cell in enumerate(row):
            _add_runs(frame.table.cell(number, column).text_frame.paragraphs[0], cell, {})
