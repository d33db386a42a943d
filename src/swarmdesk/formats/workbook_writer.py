"""Making Excel files from rows."""

import contextlib
import csv
import io
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from swarmdesk.core.text import NOT_IN_XML
from swarmdesk.formats.files import FileError

# No leading zero or plus, and no more digits than Excel keeps: those are codes and phone numbers.
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,10})(\.\d{1,10})?", re.ASCII)
_DAY = re.compile(r"(19|2\d)\d\d-\d\d-\d\d", re.ASCII)
_SHEET_NAME = re.compile(r"(?!')[^\\/?*\[\]:\x00-\x1f]{1,31}(?<!')")
_QUOTED = re.compile("\"[^\"]*\"|'[^']*'")
_SPILLING = re.compile(r"=\s*(FILTER|UNIQUE|SORT|SORTBY|SEQUENCE|TEXTSPLIT)\(", re.IGNORECASE)
FORMULA_STARTS = ("=", "+", "-", "@")
_LONGEST_CELL, _MOST_COLUMNS, _EXACT_DIGITS = 32_767, 16_384, 15


def from_csv(content: str) -> bytes:
    """A workbook of one sheet, with numbers and dates as such."""
    from swarmdesk.formats.csv import separator_of

    source = io.StringIO(content, newline=None)
    try:
        rows = list(csv.reader(source, delimiter=separator_of(content[:65_536])))
    except csv.Error as error:
        raise FileError("invalid", f"The content is not CSV ({error}). Correct it.") from None
    values = [list(map(typed, row)) for row in rows]
    return from_rows({"Sheet1": values}, formulas=False)


def from_rows(sheets: Mapping[str, Sequence[Sequence[object]]], *, formulas: bool) -> bytes:
    """A sheet for each name. Text that begins with `=` stays text unless `formulas` is set."""
    from openpyxl import Workbook
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    check_sheet_names(list(sheets))
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet, widths = book.create_sheet(name), dict[int, int]()
        for number, row in enumerate(rows, 1):
            if len(row) > _MOST_COLUMNS:
                raise FileError("invalid", f"Row {number} is wider than Excel allows. Split it.")
            for column, value in enumerate(row, 1):
                _fill(sheet.cell(number, column), value, formulas)
                widths[column] = max(widths.get(column, 8), min(len(str(value)), 60))
        for column, width in widths.items():
            sheet.column_dimensions[get_column_letter(column)].width = width + 2
        if rows[1:] and all(isinstance(value, str) for value in rows[0]):
            sheet.freeze_panes = "A2"
            for cell in sheet[1]:
                cell.font = Font(bold=True)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def check_sheet_names(names: Sequence[str]) -> None:
    """Refuse names that Excel would."""
    if not names or len({n.casefold() for n in names if _SHEET_NAME.fullmatch(n)}) < len(names):
        raise FileError(
            "invalid", r"Give each sheet its own name, of up to 31 characters and none of \/?*[]:"
        )


def typed(cell: object) -> object:
    """Text that is plainly a number, as that number."""
    if not isinstance(cell, str):
        return cell
    if _NUMBER.fullmatch(cell) and sum(map(str.isdigit, cell)) <= _EXACT_DIGITS:
        return float(cell) if "." in cell else int(cell)
    return cell or None


def storable(value: object, address: str) -> object:
    """A value in the form in which Excel keeps it whole. YYYY-MM-DD becomes a date."""
    if isinstance(value, int | float):
        too_long = isinstance(value, int) and abs(value) >= 10**_EXACT_DIGITS
        return str(value) if too_long or not math.isfinite(value) else value
    if not isinstance(value, str):
        return value
    if _DAY.fullmatch(value):
        with contextlib.suppress(ValueError):
            return date.fromisoformat(value)
    if len(value) > _LONGEST_CELL:
        raise FileError(
            "invalid", f"{address} is over Excel's {_LONGEST_CELL:,} characters. Split it."
        )
    return NOT_IN_XML.sub("", value)


def stored_formula(formula: str) -> str:
    """A formula as files hold it. Excel calls a file damaged if one of them cannot be parsed."""
    bare = re.sub(r"\{[^{}]*\}", "0", _QUOTED.sub("0", formula))
    depths = list(itertools.accumulate((sign == "(") - (sign == ")") for sign in bare))
    if depths[-1] or min(depths) < 0 or re.search(r"""[";']|[-=+*/^&,<>]\s*$""", bare):
        raise FileError(
            "invalid",
            f"{formula[:80]} is not a whole formula. Check its brackets and quotes, and put commas "
            "between arguments.",
        )
    if _SPILLING.match(formula):
        raise FileError(
            "unsupported",
            f"{formula[:80]} fills several cells, and would show only the first. Write the values.",
        )
    from xlsxwriter.worksheet import Worksheet

    # Functions newer than Excel 2007 need a prefix, and XlsxWriter has the list.
    return f"={Worksheet()._prepare_formula(formula, expand_future_functions=True)}"


def _fill(cell: Any, given: object, formulas: bool) -> None:
    cell.value = value = storable(given, cell.coordinate)
    if isinstance(value, str) and formulas and value.startswith("="):
        cell.value = stored_formula(value)
    elif isinstance(value, str):
        cell.data_type = "s"
        if value.startswith(FORMULA_STARTS):
            cell.quotePrefix = True  # Or it would become a formula when someone edits the cell.
