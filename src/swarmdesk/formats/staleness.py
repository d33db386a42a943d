"""Which formulas' saved results no longer hold once some cells have changed. In doubt, they do not."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from swarmdesk.formats import sheets

Cell = tuple[str, int, int]
"""A sheet's name in lower case, a row and a column."""
_Range = tuple[str, int, int, int, int]
_END = r"\$?[A-Z]{1,3}\$?\d+"
_TOKEN = re.compile(
    r'"(?:[^"]|"")*"|#[A-Z/0]+[!?]?|(?:(?P<sheet>\'(?:[^\']|\'\')+\'|[\w.]+)!)?'
    rf"(?P<range>{_END}(?::{_END})?|\$?[A-Z]{{1,3}}:\$?[A-Z]{{1,3}}|\$?\d+:\$?\d+)(?![\w.(\[!])"
    r"|(?P<function>[\w.]+)\(|[\d.]+(?:E[+-]?\d+)?|TRUE|FALSE|(?P<other>[\w.\\]+|[\[:])"
)
_CORNER = re.compile(r"(\$?)([A-Z]*)(\$?)(\d*)")
# What these read cannot be told from their arguments.
_UNBOUNDED = {"INDIRECT", "OFFSET", "_xlfn.ANCHORARRAY", "GETPIVOTDATA"}
_RESIZING = {"SUMIF", "AVERAGEIF"}
_SMALL_RANGE, _MOST_STEPS = 32, 2_000_000


@dataclass(eq=False)
class Formula:
    """A formula's cell. One that was filled down has the text of the first, which is at `origin`."""

    cell: Cell
    element: Any
    text: str
    origin: sheets.Place
    outputs: list[Cell]
    """The cells that hold its results: more than its own for an array."""


def stale(formulas: list[Formula], changed: Iterable[Cell], sheet_names: set[str]) -> set[Formula]:
    """The formulas that depend on a changed cell, directly or through others."""
    by_cell: dict[Cell, list[Formula]] = defaultdict(list)
    by_column: dict[tuple[str, int], dict[tuple[int, int], list[Formula]]] = defaultdict(dict)
    found, steps = set[Formula](), 0
    for formula in formulas:
        for each in _ranges(formula):
            if each is None or each[0] not in sheet_names or each[4] - each[2] > 200:
                found.add(formula)
                break
            sheet, top, left, bottom, right = each
            for column in range(left, right + 1):
                if (bottom - top + 1) * (right - left + 1) > _SMALL_RANGE:
                    by_column[sheet, column].setdefault((top, bottom), []).append(formula)
                else:
                    for row in range(top, bottom + 1):
                        by_cell[sheet, row, column].append(formula)
    waiting = list(changed)
    for formula in found:
        waiting += formula.outputs
    while waiting:
        sheet, row, column = cell = waiting.pop()
        ranges, readers = by_column.get((sheet, column), {}), by_cell.pop(cell, [])
        if (steps := steps + len(ranges)) > _MOST_STEPS:
            return set(formulas)
        for rows in [rows for rows in ranges if rows[0] <= row <= rows[1]]:
            readers += ranges.pop(rows)
        for formula in set(readers) - found:
            found.add(formula)
            waiting += formula.outputs
    return found


def _ranges(formula: Formula) -> Iterator[_Range | None]:
    """None stands for anything at all, as for a name or a table's column."""
    own, row, column = formula.cell
    down, across = row - formula.origin[0], column - formula.origin[1]
    is_resized = False
    if not formula.text:
        yield None
    for token in _TOKEN.finditer(formula.text):
        is_resized |= token["function"] in _RESIZING
        if token["other"] or token["function"] in _UNBOUNDED:
            yield None
        elif token["range"]:
            rows, columns = [], []
            for corner in token["range"].split(":"):
                fixed_column, letters, fixed_row, digits = _CORNER.findall(corner)[0]
                if letters:
                    columns.append(sheets.column_number(letters) + (0 if fixed_column else across))
                if digits:
                    is_fixed = fixed_row if letters else fixed_column  # As in $3:$5.
                    rows.append(int(digits) + (0 if is_fixed else down))
            rows = rows if rows and not is_resized else [1, sheets.MOST_ROWS]
            columns = columns or [1, sheets.MOST_COLUMNS]
            sheet = (token["sheet"] or own).strip("'").replace("''", "'").lower()
            yield sheet, min(rows), min(columns), max(rows), max(columns)
