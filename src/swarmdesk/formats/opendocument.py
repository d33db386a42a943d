"""OpenDocument text, spreadsheets and presentations, which store values as they are shown."""

import contextlib
import re
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

from swarmdesk.formats import drawings
from swarmdesk.formats.files import encrypted
from swarmdesk.formats.package import attribute, child, name_of, parse
from swarmdesk.formats.parts import (
    Document,
    Line,
    Part,
    linked,
    numbered,
    ordinal,
    sheet_row,
    table_row,
    whole,
)
from swarmdesk.formats.sheets import MOST_COLUMNS, MOST_ROWS, address_of

_NOT_SHOWN = {
    "tracked-changes",
    "forms",
    "page-thumbnail",
    "title",
    "desc",
    "number",
    "binary-data",
}
_SIGNS = {"tab": "\t", "line-break": "\n"}
_NUMBERINGS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_SPACES = re.compile(r"[ \t\r\n]+")
_Run = tuple[str, tuple[str, ...]]


@contextlib.contextmanager
def read(file: BinaryIO) -> Iterator[Document]:
    """A packed file, or a flat one that is all XML."""
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            names = set(archive.namelist())
            manifest = "META-INF/manifest.xml"
            if manifest in names and b"encryption-data" in archive.read(manifest):
                raise encrypted()
            roots = [parse(archive.read(n)) for n in ("styles.xml", "content.xml") if n in names]
    else:
        file.seek(0)
        roots = [parse(file.read())]
    reader, body = _Reader(roots), child(roots[-1], "body")[0]
    if name_of(body) == "spreadsheet":
        tables = body.findall("{*}table")
        notes = [
            f"The sheet {attribute(t, 'name')!r} is hidden." for t in tables if reader.hides(t)
        ]
        parts = [Part(partial(reader.sheet, table), attribute(table, "name")) for table in tables]
        yield Document(parts, "Sheet", notes)
    elif pages := body.findall("{*}page"):
        yield Document([Part(partial(numbered, reader.blocks(page))) for page in pages], "Slide")
    else:
        lines = list(reader.blocks(body))
        for margin in roots[0].iterfind("{*}master-styles/{*}master-page/*"):
            if text := " ".join(reader.blocks(margin)).strip():
                lines.append(f"[{name_of(margin).partition('-')[0]}] {text}")
        tracked = child(body, "tracked-changes", "changed-region") is not None
        notes = ["It has tracked changes, which are shown as if accepted."] if tracked else []
        yield whole(lines, *notes)


class _Reader:
    """Walks a document's XML, with its styles at hand."""

    def __init__(self, roots: list[Any]) -> None:
        tags = ("{*}style", "{*}list-style", "{*}outline-style")
        self._styles: dict[str, Any] = {}
        for root in roots:
            self._styles |= {attribute(style, "name"): style for style in root.iter(*tags)}
        self._counts: dict[str, list[int]] = {}

    def hides(self, table: Any) -> bool:
        style = self._styles.get(attribute(table, "style-name"))
        return attribute(child(style, "table-properties"), "display") == "false"

    def sheet(self, table: Any) -> Iterator[Line]:
        number, last, comments = 1, 0, []
        for row in table.iter("{*}table-row"):
            column = 1
            for cell in row:
                for note in cell.findall("{*}annotation"):
                    text = " ".join(self.blocks(note)).strip()
                    comments.append(f"[comment {address_of((number, column))}] {text}")
                    cell.remove(note)
                column += int(attribute(cell, "number-columns-repeated", "1"))
            times = min(int(attribute(row, "number-rows-repeated", "1")), MOST_ROWS)
            if line := sheet_row(self._cells(row)):
                if attribute(row, "visibility", "visible") != "visible":
                    line += " [hidden row]"
                yield from ((at, line) for at in range(number, number + times))
                last = number + times - 1
            number += times
        shapes: list[str] = []
        for holder in table.iterchildren("{*}shapes"):
            shapes += self.blocks(holder)
        yield from enumerate(filter(None, [*comments, *shapes]), last + 1)

    def blocks(self, parent: Any, scheme: str = "", depth: int = 0) -> Iterator[str]:
        for element in parent:
            name = name_of(element)
            if name == "p":
                yield self._text(element)
            elif name == "h":
                level = min(int(attribute(element, "outline-level", "1")), 9)
                label = "" if depth else self._label("Outline", level, element).lstrip(" -")
                yield f"{'#' * level} {label}{self._text(element)}"
            elif name == "list":
                yield from self._list(element, attribute(element, "style-name", scheme), depth + 1)
            elif name == "table-row":
                yield table_row(self._cells(element))
            elif name == "notes":
                text = " ".join(self.blocks(element)).strip()
                yield text and f"[notes] {text}"
            elif name in ("frame", "annotation"):
                yield self._special(name, element) or ""
            elif name not in _NOT_SHOWN:
                yield from self.blocks(element, scheme, depth)

    def _list(self, element: Any, scheme: str, depth: int) -> Iterator[str]:
        goes_on = attribute(element, "continue-numbering") == "true" or attribute(
            element, "continue-list"
        )
        if depth == 1 and not goes_on:
            self._counts.pop(scheme, None)
        for item in element:
            is_labelled = name_of(item) == "list-item" and len(item) and name_of(item[0]) != "list"
            label = self._label(scheme, depth, item) if is_labelled else ""
            for line in self.blocks(item, scheme, depth):
                yield line and label + line
                label = ""

    def _label(self, scheme: str, depth: int, item: Any) -> str:
        levels = {attribute(each, "level"): each for each in self._styles.get(scheme, ())}
        level = levels.get(str(depth))
        if not attribute(level, "num-format"):
            return "  " * min(depth - 1, 8) + "- "
        counts = self._counts.get(scheme, [])[:depth]
        start = int(attribute(level, "start-value", "1"))
        if len(counts) < depth:
            skipped_levels = depth - 1 - len(counts)
            counts += [1] * skipped_levels + [start - 1]
        counts[-1] = int(attribute(item, "start-value") or counts[-1] + 1)
        self._counts[scheme] = counts
        spelt = [
            ordinal(count, _NUMBERINGS.get(attribute(levels.get(str(at)), "num-format"), ""))
            for at, count in enumerate(counts, 1)
        ]
        number = ".".join(spelt[-int(attribute(level, "display-levels", "1")) :])
        return f"{attribute(level, 'num-prefix')}{number}{attribute(level, 'num-suffix')} "

    def _cells(self, row: Any) -> list[str]:
        cells: list[str] = []
        column = 0
        for cell in row:
            text = "\n".join(filter(None, self.blocks(cell))) if len(cell) else ""
            if attribute(cell, "value-type") == "date" and len(cell) <= 1:
                text = attribute(cell, "date-value").removesuffix("T00:00:00").replace("T", " ")
            text = (
                text or attribute(cell, "value") or attribute(cell, "formula").removeprefix("of:")
            )
            for mark in self._marks(cell, ()) if text else ():
                text = drawings.joined([(text, (mark,))])
            times = min(int(attribute(cell, "number-columns-repeated", "1")), MOST_COLUMNS - column)
            if text or times == 1:
                cells += [""] * (column - len(cells)) + [text] * times
            column += times
        return cells

    def _text(self, element: Any) -> str:
        return drawings.joined(list(self._runs(element, ()))).strip()

    def _runs(self, parent: Any, marks: tuple[str, ...]) -> Iterator[_Run]:
        marks = self._marks(parent, marks)
        if "hidden" in marks:
            yield "[hidden text left out]", ()
            return
        yield _SPACES.sub(" ", parent.text or ""), marks
        for element in parent:
            text = self._special(name_of(element), element)
            yield from self._runs(element, marks) if text is None else [(text, ())]
            yield _SPACES.sub(" ", element.tail or ""), marks

    def _special(self, name: str, element: Any) -> str | None:
        if name == "s":
            return " " * min(int(attribute(element, "c", "1")), 80)
        if name == "a":
            address = attribute(element, "href")
            return linked(self._text(element), "" if address.startswith("#") else address)
        if name in ("note", "annotation"):
            kind = (
                attribute(element, "note-class") or f"comment {element.findtext('{*}creator', '')}"
            )
            return f" [{kind.strip()}: {' '.join(self.blocks(element))}]"
        if name in ("frame", "custom-shape", "g"):
            lines = list(filter(None, self.blocks(element)))
            if child(element, "object") is not None or child(element, "object-ole") is not None:
                lines.append(
                    f"[chart, equation or embedded file, left out: {attribute(element, 'name')}]"
                )
            elif child(element, "image") is not None and child(element, "table") is None:
                about = element.findtext("{*}desc") or element.findtext("{*}title")
                lines.append(f"[picture: {about}]" if about else drawings.picture(element))
            return "\n".join(["", *lines, ""]) if lines else ""
        return "" if name == "binary-data" else _SIGNS.get(name)

    def _marks(self, element: Any, outer: tuple[str, ...]) -> tuple[str, ...]:
        style, look = self._styles.get(attribute(element, "style-name", "\0")), dict[str, str]()
        for _ in range(10):
            if style is None:
                break
            for each in style.iterchildren("{*}text-properties"):
                look = {key.rpartition("}")[2]: value for key, value in each.items()} | look
            style = self._styles.get(attribute(style, "parent-style-name", "\0"))
        marks, height = dict.fromkeys(outer), look.get("text-position", "0")
        if not height.startswith("0"):
            marks["lowered" if height.startswith(("sub", "-")) else "raised"] = None
        if look.get("text-line-through-style", "none") != "none":
            marks["struck"] = None
        if look.get("display") == "none":
            marks["hidden"] = None
        return tuple(marks)
