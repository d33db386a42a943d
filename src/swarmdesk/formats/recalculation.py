"""Dropping the results that an edit has made stale, and having LibreOffice work out the new ones."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from typing import Any

from swarmdesk.core.text import counted
from swarmdesk.formats import libreoffice, programs, sheets
from swarmdesk.formats.files import FileError
from swarmdesk.formats.package import Package, child, made, name_of
from swarmdesk.formats.staleness import Cell, Formula, stale

_REACHES_OUT = re.compile(r"WEBSERVICE|DDE\(|\[\d+\]|\||://", re.IGNORECASE)
_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")


def refresh(book: sheets.Book, changed: list[Cell], *, calculate: bool) -> str:
    """Leave no result that is out of date, and say what became of them."""
    parts = {sheet.name.lower(): sheet.part for sheet in book.sheets()}
    cells = {name: _cells(book.package, name, part) for name, part in parts.items()}
    formulas: list[Formula] = []
    for in_sheet in cells.values():
        formulas += _formulas(in_sheet)
    unknown = {each for each in formulas if book.saved_result(each.element) is None}
    seeds = list(changed)
    for formula in unknown:
        seeds += formula.outputs
    outdated = unknown | stale(formulas, seeds, set(parts))
    if not outdated:
        return ""
    emptied: dict[Cell, Any] = {}
    for formula in outdated:
        emptied |= {cell: cells[cell[0]][cell] for cell in formula.outputs}
    for (sheet, _, _), element in emptied.items():
        book.package.changed(parts[sheet])
        clear(element, keep_formula=True)
    _ask_for_calculation(book)
    is_closed = not any(_REACHES_OUT.search(formula.text) for formula in formulas)
    if calculate and is_closed and programs.find("soffice"):
        with contextlib.suppress(FileError):  # They then stay empty, which is said below.
            _fill(book, emptied)
    missing = sum(child(each.element, "v") is None for each in outdated)
    said = []
    if missing < len(outdated):
        said.append(f"Recalculated {counted(len(outdated) - missing, 'formula')}.")
    if missing:
        said.append(
            f"Left {counted(missing, 'formula')} without a result until a spreadsheet opens it."
        )
    return " ".join(said)


def clear(cell: Any, *, keep_formula: bool = False) -> None:
    """Take a cell's value away, and leave its style."""
    for each in list(cell):
        if name_of(each) in ("v", "is") or (name_of(each) == "f" and not keep_formula):
            cell.remove(each)
    for key in ("t", "vm") if keep_formula else ("t", "vm", "cm"):
        cell.attrib.pop(key, None)


def _cells(package: Package, name: str, part: str) -> dict[Cell, Any]:
    cells, number = {}, 0
    for row in package.xml(part).iterfind("{*}sheetData/{*}row"):
        number = int(row.get("r", number + 1))
        for column, cell in sheets.placed_cells(row):
            cells[name, number, column] = cell
    return cells


def _formulas(cells: dict[Cell, Any]) -> Iterator[Formula]:
    shared: dict[str, tuple[str, sheets.Place]] = {}
    for cell, element in cells.items():
        if (found := element.find("{*}f")) is None:
            continue
        source, outputs = (found.text or "", cell[1:]), [cell]
        if found.get("t") == "shared":
            source = shared.setdefault(found.get("si"), source)
        elif found.get("ref"):
            (top, left), (bottom, right) = sheets.corners(found.get("ref"))
            area = itertools.product([cell[0]], range(top, bottom + 1), range(left, right + 1))
            outputs = [each for each in area if each in cells]
        yield Formula(cell, element, *source, outputs)


def _ask_for_calculation(book: sheets.Book) -> None:
    root = book.package.changed(book.package.main)
    if (settings := child(root, "calcPr")) is None:
        earlier = [each for each in root if name_of(each) in _BEFORE_CALCULATION]
        settings = made(root, "calcPr")
        earlier[-1].addnext(settings)
    settings.set("fullCalcOnLoad", "1")


def _fill(book: sheets.Book, emptied: dict[Cell, Any]) -> None:
    """Only the results are taken from LibreOffice's copy, which lacks much else."""
    copy = sheets.Book(Package(libreoffice.converted(book.package.saved(), "xlsx", "xlsx")))
    for sheet in copy.sheets():
        for cell, result in _cells(copy.package, sheet.name.lower(), sheet.part).items():
            kind, value = result.get("t", "n"), result.findtext("{*}v")
            # Its errors can be its own, as for a function that only Excel has.
            if cell not in emptied or value is None or (kind == "e" and value != "#DIV/0!"):
                continue
            if kind == "s":
                kind, value = "str", copy.strings[int(value)]
            element = emptied[cell]
            saved = made(element, "v")
            element.insert(len(element.findall("{*}f")), saved)
            saved.text = (
                "0.0" if (kind, value) == ("n", "0") else value
            )  # See `zero_means_no_result`.
            element.set("t", kind)
