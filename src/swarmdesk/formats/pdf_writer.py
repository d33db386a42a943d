"""Markdown as a PDF, with numbered pages."""

import io
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from reportlab import platypus
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.pdfmetrics import stringWidth

from swarmdesk.formats import fonts, images, libreoffice, markdown, programs
from swarmdesk.formats.files import FileError

CREATOR = "Swarmdesk"
_MARGIN, _PADDING, _INDENT, _ROWS_AT_ONCE = 57, 6, 20, 200
_WIDTH, _HEIGHT = (side - 2 * (_MARGIN + _PADDING) for side in A4)
_HEADING_SIZES = {"h1": 20, "h2": 15, "h3": 12}
_TAGS = {"strong": "b", "em": "i", "s": "strike"}
_ALIGNMENTS = {"text-align:center": 1, "text-align:right": 2}
_BODY = ParagraphStyle(
    "body", fontName=fonts.BODY, bulletFontName=fonts.BODY, fontSize=10.5, leading=15, spaceAfter=7
)
_TABLE = [
    ("GRID", (0, 0), (-1, -1), 0.4, "#bbbbbb"),
    ("VALIGN", (0, 0), (-1, -1), "TOP"),
]


def from_markdown(source: str, pictures: markdown.Pictures) -> bytes:
    """An A4 document."""
    return from_tokens(markdown.tokens(source), pictures)


def from_tokens(tokens: Sequence[Token], pictures: markdown.Pictures) -> bytes:
    """As `from_markdown`, for a caller with a parser of its own."""
    if fonts.needs_shaping("".join(token.content for token in tokens)):
        return _through_libreoffice(tokens, pictures)
    fonts.register()
    nodes = SyntaxTreeNode(tokens).children
    title = next((node.children[0].content for node in nodes if node.type == "heading"), "")
    margins = {f"{side}Margin": _MARGIN for side in ("left", "right", "top", "bottom")}
    buffer = io.BytesIO()
    document = platypus.SimpleDocTemplate(
        buffer,
        pagesize=A4,
        title=title,
        author="",
        subject="",
        creator=CREATOR,
        **margins,
    )
    story: list[Any] = []
    for node in nodes:
        story += _block(node, _BODY, pictures)
    document.build(story or [platypus.Spacer(1, 1)], onFirstPage=_number, onLaterPages=_number)
    return buffer.getvalue()


def _through_libreoffice(tokens: Sequence[Token], pictures: markdown.Pictures) -> bytes:
    from swarmdesk.formats import word_writer

    if not programs.find("soffice"):
        raise FileError(
            "unsupported",
            "A PDF in Arabic, Hebrew or a script of South Asia needs LibreOffice. Install that, or "
            "write a .docx.",
        )
    document = word_writer.from_tokens(tokens, pictures)
    word_writer.number_pages(document)
    return libreoffice.converted(word_writer.saved(document), "docx", "pdf").getvalue()


def _number(canvas: Any, document: Any) -> None:
    canvas.setFont(fonts.BODY, 9)
    canvas.drawCentredString(A4[0] / 2, _MARGIN / 2, str(document.page))


def _block(
    node: SyntaxTreeNode, style: Any, pictures: markdown.Pictures, bullet: str | None = None
) -> Iterator[Any]:
    if node.type == "heading":
        size = _HEADING_SIZES.get(node.tag, 10.5)
        look = style.clone(
            "heading", fontSize=size, leading=size * 1.25, spaceBefore=size * 0.7, keepWithNext=1
        )
        yield platypus.Paragraph(f"<b>{_inline(node)}</b>", look)
    elif node.type == "paragraph":
        text = _inline(node)
        if text.strip() or bullet:
            yield platypus.Paragraph(text or "&nbsp;", style, bulletText=bullet)
        yield from _pictures(node, pictures, _WIDTH)
    elif node.type in ("bullet_list", "ordered_list"):
        indent = min(style.leftIndent, _WIDTH / 2)
        look = style.clone(
            "item", leftIndent=indent + _INDENT, bulletIndent=indent + 2, spaceAfter=4
        )
        for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
            for index, each in enumerate(item.children):
                label = "•" if node.type == "bullet_list" else f"{number}."
                yield from _block(each, look, pictures, None if index else label)
    elif node.type == "table":
        yield from _tables(node, pictures)
    elif node.type in ("fence", "code_block"):
        look = style.clone("code", fontSize=9, leading=12, spaceAfter=0)
        for line in node.content.expandtabs(4).splitlines():
            yield platypus.Paragraph(
                fonts.markup(line, code=True).replace("  ", "&nbsp; ").replace("> ", ">&nbsp;")
                or "&nbsp;",
                look,
            )
        yield platypus.Spacer(1, 8)
    elif node.type == "hr":
        yield platypus.HRFlowable(width="100%", color="#bbbbbb", spaceBefore=6, spaceAfter=8)
    else:
        look = style.clone(
            "quote", leftIndent=min(style.leftIndent + _INDENT, _WIDTH / 2), textColor="#555555"
        )
        for each in node.children:
            yield from _block(each, look, pictures)


def _inline(node: SyntaxTreeNode) -> str:
    pieces = []
    for each in node.children:
        if each.type in _TAGS:
            pieces.append(f"<{_TAGS[each.type]}>{_inline(each)}</{_TAGS[each.type]}>")
        elif each.type == "link" and str(each.attrs["href"]).startswith(
            ("http:", "https:", "mailto:")
        ):
            url = str(each.attrs["href"])
            pieces.append(f'<a href="{escape(url)}" color="#1a4f9c">{_inline(each)}</a>')
        elif each.type.endswith("break"):
            pieces.append("<br/>")
        elif each.type in ("text", "code_inline"):
            pieces.append(fonts.markup(each.content, code=each.type != "text"))
        elif each.type != "image":
            pieces.append(_inline(each))
    return "".join(pieces)


def _pictures(node: SyntaxTreeNode, pictures: markdown.Pictures, room: float) -> Iterator[Any]:
    for each in node.walk():
        if each.type == "image":
            file, (width, height) = images.for_page(pictures[str(each.attrs["src"])])
            scale = min(0.75, room / width, 0.8 * _HEIGHT / height)
            yield platypus.Image(file, width * scale, height * scale)
            yield platypus.Spacer(1, 8)


def _tables(node: SyntaxTreeNode, pictures: markdown.Pictures) -> Iterator[Any]:
    """A long one is set in pieces, since ReportLab measures all the rest anew for every page."""
    rows = markdown.table_rows(node)
    size = 9.5 if len(rows[0]) < 8 else 7
    widths = [_width(column, size) for column in zip(*rows, strict=True)]
    widths = _fitted(widths)
    if min(widths) < 2 * _PADDING + size:
        raise FileError(
            "invalid", f"A table of {len(widths)} columns does not fit a page. Split it."
        )
    plain = _BODY.clone("cell", fontSize=size, leading=size * 1.3, spaceAfter=0)
    looks = []
    for heading in rows[0]:
        alignment = _ALIGNMENTS.get(str(heading.attrs.get("style")), 0)
        looks.append(plain.clone("cell", alignment=alignment))

    def filled(row: list[SyntaxTreeNode], wrap: str) -> list[Any]:
        cells = []
        for cell, look, width in zip(row, looks, widths, strict=True):
            text = platypus.Paragraph(wrap.format(_inline(cell)), look)
            cells.append([text, *_pictures(cell, pictures, width - 2 * _PADDING)])
        return cells

    for start in range(1, max(len(rows), 2), _ROWS_AT_ONCE):
        piece = rows[start : start + _ROWS_AT_ONCE]
        body = [filled(row, "{}") for row in piece]
        style = [*_TABLE, ("BACKGROUND", (0, 0), (-1, 0), "#eeeeee")]
        is_tall = any(map(_is_tall, piece))
        yield platypus.LongTable(
            [filled(rows[0], "<b>{}</b>"), *body],
            widths,
            style=style,
            repeatRows=1,
            splitInRow=is_tall,
            hAlign="LEFT",
            spaceAfter=10,
        )


def _width(column: Sequence[SyntaxTreeNode], size: float) -> float:
    widest = 0.0
    for cell in column:
        text = "".join(each.content for each in cell.walk() if each.type in ("text", "code_inline"))
        wide_letters = sum(letter > "\u2e80" for letter in text)
        widest = max(
            widest, stringWidth(text, f"{fonts.BODY}-Bold", size) + size * wide_letters / 2
        )
    return float(max(widest, 2 * size) + 2 * _PADDING + 2)


def _fitted(widths: list[float]) -> list[float]:
    """Narrow columns keep their width, and the wide ones share what is left."""
    room, most = _WIDTH, _WIDTH
    for count, width in enumerate(sorted(widths)):
        most = room / (len(widths) - count)
        if width > most:
            break
        room -= width
    return [min(width, most) for width in widths]


def _is_tall(row: list[SyntaxTreeNode]) -> bool:
    lengths = []
    for cell in row:
        lengths += [len(each.content) for each in cell.children]
    return max(lengths, default=0) > 600
