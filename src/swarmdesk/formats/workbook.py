"""Excel, by sheet, streamed a row at a time. A line's number is its row's."""

import contextlib
import re
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

from lxml import etree

from swarmdesk.formats import drawings, number_formats, sheets
from swarmdesk.formats.package import Package, link_id, name_of
from swarmdesk.formats.parts import Document, Line, Part, marked, sheet_row

_STREAMED = [f"{{*}}{tag}" for tag in ("row", "col", "hyperlink", "oddHeader", "oddFooter")]
_TRUE = ("1", "true")


@contextlib.contextmanager
def read(file: BinaryIO) -> Iterator[Document]:
    """Rows as their cells are shown. Links, comments, pictures and charts follow the last row."""
    book = sheets.Book(Package(file))
    listed = book.sheets()
    notes = [f"The sheet {each.name!r} is hidden in Excel." for each in listed if each.is_hidden]
    parts = [Part(partial(_lines, book, each.part), each.name) for each in listed]
    yield Document(parts, "Sheet", notes)


def _lines(book: sheets.Book, part: str) -> Iterator[Line]:
    links, shared = book.package.links(part), dict[str, tuple[str, str]]()
    number, remarks, lacks_results = 0, [], False
    with book.package.open(part) as stream:
        for _, element in etree.iterparse(stream, tag=_STREAMED, resolve_entities=False):
            name = name_of(element)
            if name == "row":
                number, texts = int(element.get("r", number + 1)), list[str]()
                for column, cell in sheets.placed_cells(element):
                    if len(cell):
                        text = _value(book, cell)
                        formula = _formula(cell, shared)
                        if formula and book.saved_result(cell) is None:
                            text, lacks_results = formula(), True
                        texts += [""] * (column - len(texts))
                        texts[column - 1] = text
                if line := sheet_row(texts):
                    is_hidden = element.get("hidden") in _TRUE
                    yield number, f"{line} [hidden row]" if is_hidden else line
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]
            elif name == "col" and element.get("hidden") in _TRUE:
                ends = (sheets.column_letters(int(element.get(end))) for end in ("min", "max"))
                remarks.append(f"[hidden column {' to '.join(dict.fromkeys(ends))}]")
            elif name == "hyperlink" and (link := links.get(link_id(element))):
                remarks.append(f"[link {element.get('ref')}] {link.target}")
            elif name.startswith("odd") and element.text:
                remarks.append(f"[printed {name[3:].lower()}] {_margin_text(element.text)}")
    if lacks_results:
        remarks.append("[A formula is shown where no result is saved. A spreadsheet works it out.]")
    remarks += [*_comments(book.package, part), *_drawings(book.package, part)]
    yield from enumerate((" ".join(remark.split()) for remark in remarks), number + 1)


def _value(book: sheets.Book, cell: Any) -> str:
    kind, text = cell.get("t", "n"), cell.findtext("{*}v") or ""
    shape, marks = book.styles.get(cell.get("s", "0"), ("General", ()))
    if kind == "inlineStr":
        text = "".join(map(sheets.rich_text, cell.iterchildren("{*}is")))
    elif cell.get("vm") and kind == "e":
        text = "[picture or linked data]"
    elif kind == "s" and text:
        text = book.strings[int(text)]
    elif kind == "b" and text:
        text = "TRUE" if text in _TRUE else "FALSE"
    elif kind == "d":
        text = text.removesuffix("Z").removesuffix("T00:00:00").replace("T", " ")
    elif kind == "n" and text:
        with contextlib.suppress(ValueError):
            is_long_code = len(text) > 15 and text.isdecimal() and shape == "General"
            text = (
                text if is_long_code else number_formats.shown(float(text), shape, book.from_1904)
            )
    for mark in marks:
        text = marked(text, mark)
    return str(text)


def _formula(cell: Any, shared: dict[str, tuple[str, str]]) -> "partial[str] | None":
    """What gives the cell's formula. One that was filled down is stored only in its first cell."""
    found = cell.find("{*}f")
    if found is None:
        return None
    here = cell.get("r", "A1")
    if found.text and found.get("si"):
        shared[found.get("si")] = (found.text, here)
    formula, origin = (found.text, here) if found.text else shared.get(found.get("si"), ("", here))
    return partial(moved_formula, formula, origin, here)


def moved_formula(formula: str, origin: str, target: str) -> str:
    """A formula, with its `=`, as it reads when filled from one cell to another."""
    if origin == target:
        return f"={formula}"
    from openpyxl.formula.translate import Translator

    return str(Translator(f"={formula}", origin).translate_formula(target))


def _comments(package: Package, part: str) -> Iterator[str]:
    """Excel keeps a copy of each threaded comment among these, for its older versions."""
    for root in map(package.xml, package.related(part, "comments")):
        for comment in root.iter("{*}comment"):
            text = "".join(map(sheets.rich_text, comment.iterchildren("{*}text")))
            if text.startswith("[Threaded comment]"):
                text = text.partition("Comment:")[2] or text
            yield f"[comment {comment.get('ref')}] {text}"


def _drawings(package: Package, part: str) -> Iterator[str]:
    for name in package.related(part, "drawing"):
        for shape in package.xml(name).iter("{*}pic", "{*}graphicFrame", "{*}sp"):
            if name_of(shape) == "pic":
                yield drawings.picture(next(shape.iter("{*}cNvPr"), None))
            elif name_of(shape) == "graphicFrame":
                yield from drawings.graphic(package, package.links(name), shape)
            elif text := " ".join("".join(p.itertext("{*}t")) for p in shape.iter("{*}p")).strip():
                yield f"[text box] {text}"
    for kind in ("oleObject", "package"):
        yield from ("[embedded file, left out]" for _ in package.related(part, kind))


def _margin_text(source: str) -> str:
    """A header or footer without its codes for place, font and colour."""
    words = {"&&": "&", "&P": "[page]", "&N": "[pages]", "&D": "[date]", "&G": "[picture]"}
    words |= {"&T": "[time]", "&A": "[sheet]", "&F": "[file]", "&L": " ", "&C": " ", "&R": " "}
    return re.sub(r'&("[^"]*"|K\w{6}|\d+|.)', lambda code: words.get(code[0], ""), source).strip()
