"""A report as a Word document, in Word's own styles."""

import io
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Pt, RGBColor
from markdown_it.tree import SyntaxTreeNode

from swarmdesk.research.reports.markdown import parser

_INDENT = 22
_LINK, _WARNING = RGBColor(0x1A, 0x4F, 0x9C), RGBColor(0xA3, 0x26, 0x0F)
_UNVERIFIED = re.compile(r"(\[[\w.]+, )?unverified\]?")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def to_word(title: str, markdown: str) -> bytes:
    document = docx.Document()
    about = document.core_properties
    about.title, about.author, about.comments = _NOT_XML.sub("", title)[:255], "", ""
    about.created = about.modified = datetime.now(UTC)
    _number_pages(document.sections[0].footer.paragraphs[0])
    heading, *rest = SyntaxTreeNode(parser().parse(markdown)).children
    _write(document.add_paragraph(style="Title"), heading.children)
    _add_blocks(document, rest)
    document.save(saved := io.BytesIO())
    return saved.getvalue()


def _add_blocks(
    document: Any, nodes: Sequence[SyntaxTreeNode], depth: int = 0, style: str | None = None
) -> None:
    for node in nodes:
        if node.type == "heading":
            _write(document.add_heading(level=max(1, int(node.tag[1]) - 1)), node.children)
        elif node.type == "paragraph":
            paragraph = document.add_paragraph(style=style)
            paragraph.paragraph_format.left_indent = Pt(_INDENT * depth)
            _write(paragraph, node.children)
        elif node.type in ("bullet_list", "ordered_list"):
            _add_list(document, node, depth + 1)
        elif node.type == "blockquote":
            _add_blocks(document, node.children, depth + 1, "Quote")
        elif node.type == "table":
            _add_table(document, node)
        elif node.type in ("fence", "code_block"):
            _add_run(document.add_paragraph(), node.content.rstrip("\n"), {"code_inline"})


def _add_list(document: Any, node: SyntaxTreeNode, depth: int) -> None:
    """Numbers are written out: Word's own would run on from one list to the next."""
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        paragraph = document.add_paragraph(f"{number}.\t" if node.type == "ordered_list" else "•\t")
        layout = paragraph.paragraph_format
        layout.left_indent, layout.first_line_indent = Pt(_INDENT * depth), Pt(-_INDENT)
        layout.tab_stops.add_tab_stop(Pt(_INDENT * depth))
        layout.space_after = Pt(4)
        blocks = list(item.children)
        if blocks and blocks[0].type == "paragraph":
            _write(paragraph, blocks.pop(0).children)
        layout.keep_with_next = bool(blocks)
        _add_blocks(document, blocks, depth)


def _add_table(document: Any, node: SyntaxTreeNode) -> None:
    rows = [row.children for part in node.children for row in part.children]
    table = document.add_table(0, len(rows[0]), style="Light List Accent 1")
    for cells in rows:
        for cell, content in zip(table.add_row().cells, cells, strict=False):
            _write(cell.paragraphs[0], content.children)
    table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
    document.add_paragraph()


def _write(
    paragraph: Any, nodes: Sequence[SyntaxTreeNode], within: frozenset[str] = frozenset()
) -> list[Any]:
    runs = []
    for node in nodes:
        if node.type in ("softbreak", "hardbreak"):
            runs.append(paragraph.add_run(" " if node.type == "softbreak" else "\n"))
        elif node.type in ("text", "code_inline"):
            runs.append(_add_run(paragraph, node.content, {*within, node.type}))
        else:
            inner = _write(paragraph, node.children, within | {node.type})
            if node.type == "link":
                _make_link(paragraph, inner, str(node.attrs["href"]))
            runs += inner
    return runs


def _add_run(paragraph: Any, text: str, within: set[str]) -> Any:
    run = paragraph.add_run(_NOT_XML.sub("", text))
    font = run.font
    font.bold, font.italic, font.strike = (kind in within or None for kind in ("strong", "em", "s"))
    if "code_inline" in within:
        font.name, font.size = "Courier New", Pt(9.5)
    if "link" in within:
        font.color.rgb = _LINK
    elif "strong" in within and _UNVERIFIED.fullmatch(text):
        font.color.rgb = _WARNING
    return run


def _make_link(paragraph: Any, runs: Sequence[Any], url: str) -> None:
    """python-docx reads hyperlinks, but has no call that writes one."""
    target = paragraph.part.relate_to(url, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
    link = OxmlElement("w:hyperlink", {qn("r:id"): target})
    link.extend(run._r for run in runs)
    paragraph._p.append(link)


def _number_pages(footer: Any) -> None:
    footer.alignment = 1
    field = OxmlElement("w:fldSimple", {qn("w:instr"): "PAGE"})
    field.append(footer.add_run("1")._r)
    footer._p.append(field)
