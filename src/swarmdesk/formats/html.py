"""HTML as a browser would show it, for files, mail and the web alike."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import BinaryIO

from swarmdesk.formats import text
from swarmdesk.formats.files import MB, FileError
from swarmdesk.formats.parts import Document, linked, marked, ordinal, table_row, whole

DEEPEST, LONGEST_SOURCE = 10_000, 32 * MB
_MOST_COMPARISONS, _ALWAYS_DEEP = 200_000_000, 256
_UNSEEN = {"script", "style", "template", "svg", "title", "annotation", "iframe"}
_PARAGRAPHS = {"p", "table", "ul", "ol", "blockquote", "pre", "hr", *(f"h{n}" for n in range(1, 7))}
_LINES = {
    *("div", "li", "dl", "dt", "dd", "caption", "section", "article", "header", "footer", "nav"),
    *("main", "aside", "form", "figure", "figcaption", "address", "details", "summary", "option"),
    *("tr", "td", "th", "center", "fieldset", "legend", "textarea", "button", "noscript"),
}
_ROW_GROUPS = {"thead", "tbody", "tfoot"}
_MARKS = {"sup": "raised", "sub": "lowered", "s": "struck", "del": "struck", "strike": "struck"}
_STYLED = {"vertical-align:super": "raised", "vertical-align:sub": "lowered"}
_STYLED |= {"line-through": "struck", "relative;top:-0.3": "raised", "relative;top:0.3": "lowered"}
_HIDING = re.compile(r"(?:^|;)(?:display:none|visibility:hidden|opacity:0(?![.\d]))")
_LIST_TYPES = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_FORMULA_SIGNS = {"mfrac": "/", "msup": "^", "msub": "_"}
# Newsletters pad their opening line with these.
_PADDING = re.compile("[\u00ad\u034f\u200b\ufeff]|(?<=\\s)\u200c")
_WIDEST_SPAN, _TALLEST_SPAN, _LONGEST_LINK, _SHORT_ROW = 99, 65_534, 300, 200


def to_text(source: str, *, every_address: bool = False, bare: bool = False) -> str:
    """What a reader sees, with headings, lists, links and tables marked as in Markdown.

    `every_address` is for an approval: it keeps long links, pictures' addresses and hidden text.
    `bare` is for checking quotations: all the words, with no marks of ours but for raised text.
    The time is linear in the source's length. Past `LONGEST_SOURCE` or `DEEPEST` it raises FileError.
    """
    from lxml import etree

    if len(source) > LONGEST_SOURCE:
        raise FileError("too_large", f"Its HTML is over {LONGEST_SOURCE // MB} MB, the limit.")
    # The parser compares a stray closing tag with every open one.
    deepest = min(DEEPEST, max(_ALWAYS_DEEP, _MOST_COMPARISONS // (source.count("</") + 1)))
    page = _Page(every_address, bare, deepest)
    # Given a target, the parser builds no tree, and so does not stop at 2,048 levels.
    parser = etree.HTMLParser(target=page, encoding="utf-8", huge_tree=True)
    return str(etree.fromstring(source.encode("utf-8", "replace") or b" ", parser))


@contextlib.contextmanager
def read(file: BinaryIO) -> Iterator[Document]:
    """A saved page."""
    data = file.read()
    source = text.decode(data, data[:2048].decode("latin-1"))
    yield whole([to_text(source)], "This is the page's text. For its source, read with raw.")


@dataclass
class _Element:
    """An open tag, and what has been read inside it."""

    tag: str
    marks: list[str] = field(default_factory=list)
    """Those that began with it."""
    children: int = 0


@dataclass
class _Table:
    """A table as it is read, with the cells that earlier rows span into."""

    spanned: dict[int, int] = field(default_factory=dict)
    """By column, how many more rows a cell above reaches over."""
    cells: list[tuple[int, int, int]] = field(default_factory=list)
    """Of the open row: each cell's first line, and the columns and rows that it spans."""
    has_inner_table: bool = False
    has_columns: bool = False


@dataclass
class _List:
    """How an open list numbers its items."""

    number: int | None = None
    step: int = 1
    style: str = ""


class _Page:
    """The parser's target. It writes lines as it goes, and joins those of a row when that ends."""

    def __init__(self, every_address: bool, bare: bool, deepest: int) -> None:
        self._every_address, self._bare, self._deepest = every_address, bare, deepest
        self._lines: list[tuple[int, str]] = []  # Each with its depth of quotation.
        self._words: list[str] = []
        self._marks: dict[str, int] = {}  # Where each open one starts among the words.
        self._open = [_Element("")]
        self._tables, self._lists = [_Table()], [_List()]
        self._sheet: list[str] | None = None  # The text of the open `style` element.
        self._classes: dict[str, str] = {}
        self._label = self._address = ""
        self._unseen = self._quoted = self._verbatim = 0
        self._is_hidden = self._has_hidden_text = False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) + self._unseen > self._deepest:
            raise FileError(
                "too_large", f"Its HTML is nested over {self._deepest:,} deep, the limit."
            )
        style = "".join(attributes.get("style", "").lower().split())
        self._sheet = [] if tag == "style" else None
        hides = "hidden" in attributes or bool(_HIDING.search(style))
        if self._unseen or tag in _UNSEEN or (hides and not (self._every_address or self._bare)):
            self._is_hidden = self._is_hidden if self._unseen else tag not in _UNSEEN
            self._unseen += 1
            return
        parent = self._open[-1]
        if parent.tag in _FORMULA_SIGNS:
            self._words.append(f"{_FORMULA_SIGNS[parent.tag]}(" if parent.children else "(")
        parent.children += 1
        self._separate(tag)
        element = _Element(tag)
        self._open.append(element)
        self._count(tag, 1)
        marks = [_MARKS.get(tag), *(mark for rule, mark in _STYLED.items() if rule in style)]
        marks += [self._classes.get(name) for name in attributes.get("class", "").split()]
        if tag == "a" and "link" not in self._marks:
            self._address = self._shown_address(attributes.get("href", "").strip())
            marks.append("link")
        for mark in marks:
            if mark and mark not in self._marks and (mark == "raised" or not self._bare):
                self._marks[mark] = len(self._words)
                element.marks.append(mark)
        if tag == "br":
            self._end_line(even_if_empty=True)
        elif not self._bare:
            self._begin(tag, attributes)

    def end(self, tag: str) -> None:
        if self._sheet is not None:
            self._classes |= _marks_by_class("".join(self._sheet))
            self._sheet = None
        if self._unseen:
            self._unseen -= 1
            return
        element = self._open.pop()
        for mark in reversed(element.marks):
            self._apply(mark, self._marks.pop(mark))
        if self._open[-1].tag in _FORMULA_SIGNS:
            self._words.append(")")
        if not self._bare:
            self._finish(element.tag)
        self._separate(element.tag)
        self._count(element.tag, -1)

    def data(self, data: str) -> None:
        if self._sheet is not None:
            self._sheet.append(data)
        if self._unseen:
            self._has_hidden_text |= self._is_hidden and not data.isspace()
            return
        first, *rest = data.split("\n") if self._verbatim else [data]
        self._words.append(first)
        for line in rest:
            self._end_line(even_if_empty=True)
            self._words.append(line)

    def close(self) -> str:
        self._end_line()
        lines = [("> " * min(depth, 5) + line).rstrip() for depth, line in self._lines]
        if self._has_hidden_text:
            lines += ["", "[hidden text left out]"]
        return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n")

    def _begin(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag == "table":
            self._tables[-1].has_inner_table = True
            self._tables.append(_Table())
        elif tag in ("td", "th"):
            columns = min(max(_number(attributes.get("colspan"), 1), 1), _WIDEST_SPAN)
            rows = min(max(_number(attributes.get("rowspan"), 1), 1), _TALLEST_SPAN)
            self._tables[-1].cells.append((len(self._lines), columns, rows))
        elif tag == "ul" or (
            tag == "ol" and attributes.keys() & {"reversed", "start"} == {"reversed"}
        ):
            self._lists.append(_List())  # Where a countdown starts is not known until its end.
        elif tag == "ol":
            step = -1 if "reversed" in attributes else 1
            style = _LIST_TYPES.get(attributes.get("type", ""), "")
            self._lists.append(_List(_number(attributes.get("start"), 1), step, style))
        elif tag == "li":
            self._label = "  " * min(len(self._lists) - 2, 8) + self._item_label(attributes)
        elif tag in _PARAGRAPHS and tag[1:].isdigit():
            self._label += "#" * int(tag[1]) + " "
        elif tag == "img" and self._every_address:
            self._words.append(f"[image {attributes.get('src')}]")
        elif tag == "img" and (name := _picture_name(attributes)):
            self._words.append(f"[image: {name}]")
        elif tag == "input":
            self._words.append(_field_value(attributes))
        elif tag == "option" and "selected" in attributes:
            self._label = "[chosen] "

    def _finish(self, tag: str) -> None:
        if tag in ("tr", "table") or tag in _ROW_GROUPS:
            self._end_row(self._tables[-1])
        if tag in _ROW_GROUPS:
            self._tables[-1].spanned.clear()
        elif tag == "table":
            self._tables.pop()
        elif tag in ("ul", "ol"):
            self._lists.pop()
        elif tag in ("li", "option") or (tag in _PARAGRAPHS and tag[1:].isdigit()):
            self._end_line()
            self._label = ""

    def _item_label(self, attributes: Mapping[str, str]) -> str:
        items = self._lists[-1]
        if items.number is None:
            return "- "
        number = _number(attributes.get("value"), items.number)
        items.number = number + items.step
        return f"{ordinal(number, items.style)}. "

    def _end_row(self, table: _Table) -> None:
        self._end_line()
        cells, is_outer = table.cells, table.has_inner_table
        table.cells, table.has_inner_table = [], False
        if not cells:
            return
        starts = [start for start, _, _ in cells]
        if is_outer and len(self._lines) - starts[0] > 6 * len(cells):
            return  # The table only lays out the page.
        contents = []
        for start, stop in zip(starts, [*starts[1:], len(self._lines)], strict=True):
            contents.append([line for _, line in self._lines[start:stop] if line])
        filled = [lines for lines in contents if lines]
        table.has_columns |= len(filled) > 1
        if is_outer and (
            len(filled) < 2 or sum(len("".join(each)) for each in filled) > _SHORT_ROW
        ):
            return
        if not table.has_columns and filled and len(filled[0]) > 1:
            return
        above = {column: rows - 1 for column, rows in table.spanned.items() if rows}
        table.spanned = dict(above)
        row: list[str] = []
        for (_, columns, rows), lines in zip(cells, contents, strict=True):
            while len(row) in above:
                row.append("")
            for column in range(columns if len(row) < _WIDEST_SPAN else 1):
                if rows > 1 and len(row) < _WIDEST_SPAN:
                    table.spanned[len(row)] = rows - 1
                row.append("" if column else " ".join(lines))
        self._lines[starts[0] :] = [(self._quoted, table_row(row))] if filled else []

    def _shown_address(self, address: str) -> str:
        if self._every_address:
            return address
        if not address.lower().startswith(("http://", "https://", "mailto:", "tel:")):
            return ""
        return address if len(address) <= _LONGEST_LINK else f"{address[:40]}… shortened"

    def _apply(self, mark: str, start: int) -> None:
        words = "".join(self._words[start:])
        if mark != "link":
            words = marked(words, mark)
        elif words.strip():
            words, self._address = linked(words, self._address), ""
        self._words[start:] = [words]

    def _end_line(self, *, even_if_empty: bool = False) -> None:
        for mark in reversed(self._marks):
            self._apply(mark, self._marks[mark])
            self._marks[mark] = 0
        line = _PADDING.sub("", "".join(self._words))
        line = line.rstrip() if self._verbatim else " ".join(line.split())
        if line:
            line, self._label = self._label + line, ""
        if line or even_if_empty:
            self._lines.append((self._quoted, line))
        self._words = []

    def _separate(self, tag: str) -> None:
        if tag in _PARAGRAPHS or tag in _LINES:
            self._end_line()
        if tag in _PARAGRAPHS and len(self._lists) == 1:
            self._lines.append((0, ""))

    def _count(self, tag: str, step: int) -> None:
        if tag == "blockquote" and not self._bare:
            self._quoted += step
        elif tag == "pre":
            self._verbatim += step


def _marks_by_class(sheet: str) -> dict[str, str]:
    """From the rules of a style sheet whose selector is one class."""
    marks = {}
    for rule in sheet.split("}"):
        selectors, _, body = rule.rpartition("{")
        style = "".join(body.lower().split())
        if mark := next((mark for text, mark in _STYLED.items() if text in style), None):
            for selector in selectors.split(","):
                if found := re.fullmatch(r"\w*\.([\w-]+)", selector.rpartition("*/")[2].strip()):
                    marks[found[1]] = mark
    return marks


def _number(given: str | None, default: int) -> int:
    found = re.match(r"\s*(-?\d{1,9})", given or "")
    return int(found[1]) if found else default


def _picture_name(attributes: Mapping[str, str]) -> str:
    """Empty for a picture that is marked as decoration, or that only tracks the reader."""
    if "alt" in attributes or _number(attributes.get("width"), 99) < 3:
        return attributes.get("alt", "").strip()
    source = attributes.get("src", "")
    return "embedded" if source.startswith("data:") else source.split("?")[0].split("/")[-1][:60]


def _field_value(attributes: Mapping[str, str]) -> str:
    kind = attributes.get("type", "").lower()
    if kind in ("checkbox", "radio"):
        return "[x] " if "checked" in attributes else "[ ] "
    value = attributes.get("value", "")
    return f" [{value}] " if value and kind not in ("hidden", "password") else ""
