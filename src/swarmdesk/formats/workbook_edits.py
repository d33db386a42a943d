"""Changing an Excel file in place: setting cells and formulas, appending rows, adding a sheet."""

import bisect
import contextlib
import copy
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any

from lxml import etree

from swarmdesk.core.text import counted, did_you_mean
from swarmdesk.formats import number_formats, recalculation, sheets, workbook_writer
from swarmdesk.formats.files import FileError
from swarmdesk.formats.package import attribute, child, for_editing, made
from swarmdesk.formats.sheets import Place, address_of
from swarmdesk.formats.workbook import moved_formula

_SHEET_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml"
_TRUE, _DATE_FORMAT = ("1", "true"), "14"
_TIME = re.compile(r"(\d{1,4}):([0-5]\d)(?::([0-5]\d))?", re.ASCII)
_DAY_AND_TIME = re.compile(r"(19|2\d)\d\d-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?", re.ASCII)
_CURRENCIES = "$€£¥₹"
_FORMATTED_NUMBER = re.compile(rf"[-( {_CURRENCIES}]*\d[\d.,'\s]*[)%\s{_CURRENCIES}]{{0,4}}")


@dataclass(frozen=True)
class Change:
    """What to do to one sheet. None in `cells` empties a cell."""

    sheet: str | None
    cells: Mapping[str, object] = field(default_factory=dict)
    rows: Sequence[Sequence[object]] = ()
    formulas: bool = False
    new_sheet: bool = False


def edited(data: bytes, asked: Mapping[str, Any], calculate: bool) -> tuple[bytes, str]:
    """The changed file, and what was done in words. `asked` has the fields of a `Change`."""
    change = Change(**asked)
    book = sheets.Book(for_editing(io.BytesIO(data), ("xlsx",)))
    if not (change.cells or change.rows or change.new_sheet):
        raise FileError("invalid", "Give cells to set, rows to append, or new_sheet.")
    sheet = (
        added_sheet(book, change.sheet or "")
        if change.new_sheet
        else chosen_sheet(book, change.sheet)
    )
    grid = _Grid(book, sheet, change.formulas)
    values = {_place(address): value for address, value in change.cells.items()}
    said = [f"Added the sheet {sheet.name}."] if change.new_sheet else []
    if values:
        said.append(f"Set {counted(len(values), 'cell')} in {sheet.name}.")
    for place in sorted(values):
        grid.set(place, values[place])
    if change.rows:
        first = grid.append(change.rows)
        said.append(f"Appended {counted(len(change.rows), 'row')} from row {first} on.")
    grid.finish()
    given = list(values.values())
    for row in change.rows:
        given += row
    if not change.formulas and any(str(value).startswith("=") for value in given):
        said.append("What begins with = was stored as text. For a formula, set formulas.")
    changed = [(sheet.name.lower(), *place) for place in grid.changed]
    said.append(recalculation.refresh(book, changed, calculate=calculate))
    if child(book.root, "pivotCaches") is not None:
        said.append("Pivot tables show the old figures until they are refreshed in Excel.")
    return book.package.saved(), " ".join(filter(None, said))


def chosen_sheet(book: sheets.Book, name: str | None) -> sheets.Sheet:
    """The sheet of that name in any case, or the only one."""
    listed = book.sheets()
    found = [each for each in listed if not name or each.name.casefold() == name.casefold()]
    if len(found) != 1:
        names = [each.name for each in listed]
        raise FileError(
            "invalid",
            f"Give one of its sheets ({', '.join(names)}), or set new_sheet to add one. "
            + did_you_mean(name or "", names),
        )
    return found[0]


def added_sheet(book: sheets.Book, name: str) -> sheets.Sheet:
    """An empty sheet after the others."""
    workbook_writer.check_sheet_names([*(each.name for each in book.sheets()), name])
    if attribute(child(book.root, "workbookProtection"), "lockStructure") in _TRUE:
        raise FileError(
            "permission", "Its list of sheets is protected. The user can lift that in Excel."
        )
    package, namespace = book.package, etree.QName(book.root).namespace
    root = etree.Element(
        f"{{{namespace}}}worksheet", nsmap={None: namespace, "r": package.link_namespace}
    )
    root.append(made(root, "sheetData"))
    part, link = package.add(
        package.main, "worksheet", "xl/worksheets/sheet{}.xml", _SHEET_TYPE, root
    )
    listing = child(package.changed(package.main), "sheets")
    number = str(max(int(each.get("sheetId")) for each in listing) + 1)
    entry = made(listing, "sheet", name=name, sheetId=number)
    listing.append(entry)
    entry.set(f"{{{package.link_namespace}}}id", link)
    return sheets.Sheet(name, part, number, is_hidden=False)


def _place(address: str) -> Place:
    if place := sheets.place_of(address):
        return place
    raise FileError("invalid", f"{address[:40]!r} is not a cell's address. Give one such as B2.")


def _holds(reference: str, place: Place) -> bool:
    (top, left), (bottom, right) = sheets.corners(reference)
    return top <= place[0] <= bottom and left <= place[1] <= right


def _as_moment(text: str, from_1904: bool) -> float | str:
    """A time, or a date with one, as the number of days that a cell holds. Other text stays."""
    if time := _TIME.fullmatch(text):
        return (int(time[1]) * 3600 + int(time[2]) * 60 + int(time[3] or 0)) / 86_400
    with contextlib.suppress(ValueError):
        if _DAY_AND_TIME.fullmatch(text):
            since = datetime.fromisoformat(text) - number_formats.epoch(from_1904)
            return since / timedelta(days=1)
    return text


def _refuse_formatted_number(text: str, address: str) -> None:
    """As text it would look right, and sums would leave it out. Nor is 1,300 the same everywhere."""
    if _FORMATTED_NUMBER.fullmatch(text) and re.search(f"[,%{_CURRENCIES}]", text):
        raise FileError(
            "invalid",
            f"{address} is for a number, and {text!r} would be text that sums leave out. Give it "
            "plainly, such as 1300.5, or 0.12 for 12%. The cell keeps its format.",
        )


class _Grid:
    """One sheet's cells, changed where they stand."""

    def __init__(self, book: sheets.Book, sheet: sheets.Sheet, formulas: bool) -> None:
        self._book, self._sheet, self._formulas = book, sheet, formulas
        self._root = book.package.changed(sheet.part)
        self._data = child(self._root, "sheetData")
        if self._data is None:
            raise FileError("invalid", f"{sheet.name} is a chart, and has no cells.")
        self.changed: list[Place] = []
        self._rows: dict[int, Any] = {}
        self._cells: dict[int, dict[int, Any]] = {}
        self._shared: dict[str, list[Any]] = {}
        self._closed: dict[int, list[tuple[str, str]]] = {}  # By row: ranges, and why.
        self._lost_formulas: set[str] = set()
        self._variants: dict[tuple[str, str], str] = {}
        self._is_protected = attribute(child(self._root, "sheetProtection"), "sheet") in _TRUE
        self._tables = list(book.package.related(sheet.part, "table"))
        self._columns = self._root.findall("{*}cols/{*}col")
        self._index()
        self._numbers = sorted(self._rows)

    def _index(self) -> None:
        number = 0
        for row in self._data.iterchildren("{*}row"):
            number = int(row.get("r", number + 1))
            row.set("r", str(number))
            self._rows[number], self._cells[number] = row, dict(sheets.placed_cells(row))
            for column, cell in self._cells[number].items():
                if not cell.get("r"):
                    cell.set("r", address_of((number, column)))
        for formula in self._data.iter("{*}f"):
            if formula.get("t") == "shared":
                self._shared.setdefault(formula.get("si"), []).append(formula)
            elif ":" in formula.get("ref", ""):
                self._close(formula.get("ref"), "array")
        for merged in self._root.iterfind("{*}mergeCells/*"):
            self._close(merged.get("ref"), "merged")
        for table in map(self._book.package.xml, self._tables):
            (top, left), (_, right) = sheets.corners(table.get("ref"))
            if table.get("headerRowCount") != "0":
                self._close(f"{address_of((top, left))}:{address_of((top, right))}", "heading")

    def _close(self, reference: str, cause: str) -> None:
        (top, _), (bottom, _) = sheets.corners(reference)
        for number in range(top, bottom + 1):
            self._closed.setdefault(number, []).append((reference, cause))

    def set(self, place: Place, given: object, style: str | None = None) -> None:
        cell = self._cell(place, style)
        self._check_open(place, cell)
        if (formula := child(cell, "f")) is not None:
            self._lost_formulas.add(cell.get("r"))
            self._unshare(formula)
        held_number = cell.get("t", "n") == "n" and child(cell, "v") is not None
        recalculation.clear(cell)
        self.changed.append(place)
        shape = self._book.styles.get(cell.get("s", "0"), ("General", ()))[0]
        value = given if shape == "@" and isinstance(given, str) else workbook_writer.typed(given)
        value = workbook_writer.storable(value, address_of(place))
        if isinstance(value, date):
            if not number_formats.is_date(shape):
                self._restyle(cell, numFmtId=_DATE_FORMAT, applyNumberFormat="1")
            value = (value - number_formats.epoch(self._book.from_1904).date()).days
        elif isinstance(value, str) and number_formats.is_date(shape):
            value = _as_moment(value, self._book.from_1904)
        elif isinstance(value, str) and shape != "@" and (held_number or shape != "General"):
            _refuse_formatted_number(value, address_of(place))
        if value is not None:
            self._store(cell, value)

    def _store(self, cell: Any, value: object) -> None:
        if not isinstance(value, str):
            node = made(cell, "v")
            cell.insert(0, node)
            node.text = str(int(value) if isinstance(value, bool) else value)
            if isinstance(value, bool):
                cell.set("t", "b")
        elif self._formulas and value.startswith("="):
            node = made(cell, "f")
            cell.insert(0, node)
            node.text = workbook_writer.stored_formula(value)[1:]
        else:
            cell.set("t", "inlineStr")
            holder = made(cell, "is")
            cell.insert(0, holder)
            node = made(cell, "t")
            holder.append(node)
            node.text = re.sub(r"_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", value)
            node.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
            if value.startswith(workbook_writer.FORMULA_STARTS):
                self._restyle(cell, quotePrefix="1")

    def append(self, rows: Sequence[Sequence[object]]) -> int:
        """Add rows below the last that holds anything, formatted as that. Gives the first's number."""
        filled = (n for n in reversed(self._numbers) if any(map(len, self._cells[n].values())))
        last = next(filled, 0)
        if last + len(rows) > sheets.MOST_ROWS or max(map(len, rows)) > sheets.MOST_COLUMNS:
            raise FileError(
                "too_large", "That is more rows or columns than Excel allows. Split them."
            )
        above = self._cells.get(last, {}) if last > min(self._numbers, default=0) else {}
        computed = self._grow_tables(last, len(rows))
        for number, row in enumerate(rows, last + 1):
            for column, value in enumerate(row, 1):
                if value is not None:
                    self.set((number, column), value, attribute(above.get(column), "s") or None)
            for column, formula in computed.items():
                cell = self._cell((number, column), attribute(above.get(column), "s") or None)
                if not len(cell):
                    node = made(cell, "f")
                    cell.append(node)
                    node.text = formula
        return last + 1

    def _grow_tables(self, last: int, count: int) -> dict[int, str]:
        """Take the new rows into a table or filter that ends above. Gives its columns' formulas."""
        ranged, computed = self._root.findall("{*}autoFilter"), {}
        for name in self._tables:
            table = self._book.package.xml(name)
            (_, left), (bottom, _) = sheets.corners(table.get("ref"))
            if bottom == last and table.get("totalsRowCount", "0") != "0":
                raise FileError(
                    "unsupported",
                    f"The table {table.get('displayName')} ends in a row of totals, which would miss "
                    "rows below it. Have the user add rows in Excel, or set cells elsewhere.",
                )
            if last <= bottom < last + count:
                ranged += [self._book.package.changed(name), *table.findall("{*}autoFilter")]
                for column, each in enumerate(table.iterfind("{*}tableColumns/*"), left):
                    if "[" in (formula := each.findtext("{*}calculatedColumnFormula", "")):
                        computed[column] = formula
        for each in ranged:
            first, (bottom, right) = sheets.corners(each.get("ref", "A1"))
            if last <= bottom < last + count:
                each.set("ref", f"{address_of(first)}:{address_of((last + count, right))}")
        return computed

    def finish(self) -> None:
        """Bring the sheet's stated size, and the workbook's list of formulas, up to date."""
        if (size := child(self._root, "dimension")) is not None and self.changed:
            rows, columns = zip(*sheets.corners(size.get("ref")), *self.changed, strict=True)
            ends = (min(rows), min(columns)), (max(rows), max(columns))
            size.set("ref", ":".join(map(address_of, ends)))
        package = self._book.package
        for name in list(package.related(package.main, "calcChain")) if self._lost_formulas else ():
            chain, sheet = package.changed(name), ""
            for entry in list(chain):  # Excel calls the file damaged if one has no formula.
                sheet = entry.get("i", sheet)
                entry.set("i", sheet)
                if sheet == self._sheet.id and entry.get("r") in self._lost_formulas:
                    chain.remove(entry)
            if not len(chain):
                package.remove(package.main, name)

    def _column_style(self, number: int) -> str | None:
        for columns in self._columns:
            if int(columns.get("min")) <= number <= int(columns.get("max")):
                style: str | None = columns.get("style")
                return style
        return None

    def _cell(self, place: Place, style: str | None) -> Any:
        number, column = place
        if number not in self._rows:
            row, at = made(self._data, "row", r=str(number)), bisect.bisect(self._numbers, number)
            self._rows[self._numbers[at - 1]].addnext(row) if at else self._data.insert(0, row)
            self._numbers.insert(at, number)
            self._rows[number], self._cells[number] = row, {}
        row, cells = self._rows[number], self._cells[number]
        if column not in cells:
            cell = made(row, "c", r=address_of(place))
            if style := style or row.get("s") or self._column_style(column):
                cell.set("s", style)
            row.attrib.pop("spans", None)
            row.insert(0 if not cells else sum(other < column for other in cells), cell)
            cells[column] = cell
        return cells[column]

    def _check_open(self, place: Place, cell: Any) -> None:
        for reference, cause in self._closed.get(place[0], ()):
            first = reference.partition(":")[0]
            if _holds(reference, place) and (cause != "merged" or first != cell.get("r")):
                reasons = {
                    "merged": f"is merged into {first}, so a value there would not show. Set {first}",
                    "array": f"belongs to the array formula in {reference}. Change its inputs",
                    "heading": "names a table's column, which formulas may use. Rename it in Excel",
                }
                raise FileError("unsupported", f"{cell.get('r')} {reasons[cause]}.")
        if self._is_protected:
            styles = self._book.package.related_xml(self._book.package.main, "styles")
            style = child(styles, "cellXfs")[int(cell.get("s", 0))]
            if attribute(child(style, "protection"), "locked", "1") in _TRUE:
                raise FileError(
                    "permission", f"{cell.get('r')} is locked. The user can unprotect the sheet."
                )

    def _unshare(self, formula: Any) -> None:
        """The cells that a formula was filled to would lose it with the first, so each gets its own."""
        if formula.get("t") == "shared" and formula.text:
            text, origin = formula.text, formula.getparent().get("r")
            for each in self._shared.pop(formula.get("si")):
                if (cell := each.getparent()) is not None:
                    each.text = moved_formula(text, origin, cell.get("r"))[1:]
                    each.attrib.clear()

    def _restyle(self, cell: Any, **changes: str) -> None:
        package, key = self._book.package, (cell.get("s", "0"), str(changes))
        name = next(package.related(package.main, "styles"), None)
        if name and key not in self._variants:
            styles = child(package.changed(name), "cellXfs")
            variant = copy.deepcopy(styles[int(key[0])])
            styles.append(variant)
            variant.attrib.update(changes)
            styles.set("count", str(len(styles)))
            self._variants[key] = str(len(styles) - 1)
        if name:
            cell.set("s", self._variants[key])
