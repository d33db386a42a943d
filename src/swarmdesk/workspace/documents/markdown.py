"""Markdown as a Word document, in Word's own styles so that a theme can restyle it."""

import io
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn
from docx.oxml.parser import OxmlElement
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_CODE_FONT = "Consolas"
_LISTS = {"bullet_list": "List Bullet", "ordered_list": "List Number"}


def to_word(markdown: str) -> bytes:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    for node in SyntaxTreeNode(parser.parse(markdown)).children:
        _add_block(document, node)
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _add_block(
    document: Any, node: SyntaxTreeNode, style: str | None = None, depth: int = 0
) -> None:
    if node.type == "heading":
        _add_inline(document.add_heading(level=int(node.tag[1])), node)
    elif node.type == "paragraph":
        _add_inline(document.add_paragraph(style=style), node)
    elif node.type in _LISTS:
        _add_list(document, node, depth + 1)
    elif node.type == "table":
        _add_table(document, node)
    elif node.type in ("fence", "code_block"):
        document.add_paragraph().add_run(node.content.rstrip("\n")).font.name = _CODE_FONT
    elif node.type == "hr":
        document.add_paragraph()
    else:
        for child in node.children:
            _add_block(document, child, "Quote", depth)


def _add_list(document: Any, node: SyntaxTreeNode, depth: int) -> None:
    level = f" {min(depth, 3)}" if depth > 1 else ""
    style = document.styles[_LISTS[node.type] + level]
    # Lists of one style share a count, so each needs a numbering of its own to start afresh.
    numbering = document.part.numbering_part.element
    shared = numbering.num_having_numId(style.element.pPr.numPr.numId.val)
    own = numbering.add_num(shared.abstractNumId.val)
    own.add_lvlOverride(0).add_startOverride(int(node.attrs.get("start", 1)))
    for item in node.children:
        paragraph, rest = document.add_paragraph(style=style), item.children
        paragraph._p.get_or_add_pPr().get_or_add_numPr().get_or_add_numId().val = own.numId
        if rest and rest[0].type == "paragraph":
            _add_inline(paragraph, rest[0])
            rest = rest[1:]
        for child in rest:
            _add_block(document, child, f"List Continue{level}", depth)


def _add_table(document: Any, node: SyntaxTreeNode) -> None:
    rows = [row.children for section in node.children for row in section.children]
    table = document.add_table(0, len(rows[0]), "Table Grid")
    for row in rows:
        for cell, source in zip(table.add_row().cells, row, strict=False):
            _add_inline(cell.paragraphs[0], source, frozenset({source.type}))


def _add_inline(paragraph: Any, node: SyntaxTreeNode, within: frozenset[str] = frozenset()) -> None:
    for child in node.children:
        first_new = len(paragraph._p)
        if child.children:
            _add_inline(paragraph, child, within | {child.type})
        elif child.content or child.type.endswith("break"):
            # A letter's address is written a line at a time, and is meant to stay so.
            run = paragraph.add_run(child.content or "\n")
            run.bold = bool(within & {"strong", "th"}) or None
            run.italic, run.font.strike = "em" in within or None, "s" in within or None
            run.underline = "link" in within or None
            run.font.name = _CODE_FONT if child.type == "code_inline" else None
        if child.type == "link" and str(child.attrs["href"]).startswith(("http", "mailto:")):
            link = OxmlElement("w:hyperlink")
            target = paragraph.part.relate_to(
                child.attrs["href"], RELATIONSHIP_TYPE.HYPERLINK, True
            )
            link.set(qn("r:id"), target)
            link.extend(paragraph._p[first_new:])
            paragraph._p.append(link)
