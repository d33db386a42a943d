"""Markdown as a Word document, in Word's own styles so that a theme can restyle it."""

import io
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn
from docx.oxml.parser import OxmlElement
from docx.shared import Inches, RGBColor
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from swarmdesk.core.text import NOT_IN_XML
from swarmdesk.formats import images, markdown

_CODE_FONT = "Consolas"
_LINK_COLOUR = RGBColor(0x1A, 0x4F, 0x9C)
_LISTS = {"bullet_list": "List Bullet", "ordered_list": "List Number"}


def from_markdown(source: str, pictures: markdown.Pictures) -> bytes:
    """The file, with its pictures in it."""
    return saved(from_tokens(markdown.tokens(source), pictures))


def from_tokens(tokens: Sequence[Token], pictures: markdown.Pictures) -> Any:
    """A python-docx document, which the caller may add to before it is `saved`."""
    document = docx.Document()
    about = document.core_properties
    about.author = about.comments = ""
    about.created = about.modified = datetime.now(UTC)
    tree = SyntaxTreeNode(tokens)
    for node in tree.walk():
        if node.type == "image":
            node.meta["data"] = pictures[str(node.attrs["src"])]
    for node in tree.children:
        _add_block(document, node)
    return document


def number_pages(document: Any) -> None:
    """Put the page's number in the middle of the footer."""
    footer = document.sections[0].footer.paragraphs[0]
    footer.alignment = 1
    field = OxmlElement("w:fldSimple", {qn("w:instr"): "PAGE"})
    field.append(footer.add_run("1")._r)
    footer._p.append(field)


def saved(document: Any) -> bytes:
    """The bytes of the `.docx` file."""
    buffer = io.BytesIO()
    document.save(buffer)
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
        _add_run(document.add_paragraph(), node.content.rstrip("\n"), frozenset({"code_inline"}))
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
    rows = markdown.table_rows(node)
    table = document.add_table(0, len(rows[0]), "Table Grid")
    for row in rows:
        for cell, source in zip(table.add_row().cells, row, strict=False):
            _add_inline(cell.paragraphs[0], source, frozenset({source.type}))
    table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # On every page.


def _add_inline(paragraph: Any, node: SyntaxTreeNode, within: frozenset[str] = frozenset()) -> None:
    for child in node.children:
        first_new = len(paragraph._p)
        if child.type == "image":
            file, (width, height) = images.for_page(child.meta["data"])
            inches = width * min(1 / 96, 6 / width, 8 / height)
            paragraph.add_run().add_picture(file, Inches(inches))
        elif child.children:
            _add_inline(paragraph, child, within | {child.type})
        elif child.content or child.type.endswith("break"):
            # A letter's address is written a line at a time, and is meant to stay so.
            _add_run(paragraph, child.content or "\n", within | {child.type})
        url = str(child.attrs["href"]) if child.type == "link" else ""
        if url.startswith(("http", "mailto:")):
            _make_link(paragraph, first_new, url)


def _add_run(paragraph: Any, text: str, within: frozenset[str]) -> None:
    font = paragraph.add_run(NOT_IN_XML.sub("", text)).font
    font.bold = bool(within & {"strong", "th"}) or None
    font.italic, font.strike, font.underline = (
        kind in within or None for kind in ("em", "s", "link")
    )
    if "code_inline" in within:
        font.name = _CODE_FONT
    if "link" in within:
        font.color.rgb = _LINK_COLOUR


def _make_link(paragraph: Any, first_run: int, url: str) -> None:
    """python-docx reads hyperlinks, but has no call that writes one."""
    target = paragraph.part.relate_to(url, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
    link = OxmlElement("w:hyperlink", {qn("r:id"): target})
    link.extend(paragraph._p[first_run:])
    paragraph._p.append(link)
