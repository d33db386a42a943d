"""Excel's binary format of before 2007."""

import contextlib
import io
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

import xlrd

from swarmdesk.formats import drawings, number_formats
from swarmdesk.formats.files import encrypted
from swarmdesk.formats.parts import Document, Line, Part, sheet_row
from swarmdesk.formats.sheets import address_of


@contextlib.contextmanager
def read(file: BinaryIO) -> Iterator[Document]:
    """Rows as their cells are shown, and then links and comments."""
    try:
        book = xlrd.open_workbook(
            file_contents=file.read(), formatting_info=True, ragged_rows=True, logfile=io.StringIO()
        )
    except xlrd.XLRDError as error:
        raise encrypted() if "encrypted" in str(error) else error from None
    notes = [f"The sheet {s.name!r} is hidden in Excel." for s in book.sheets() if s.visibility]
    notes.append("Any pictures and charts in this old format are left out.")
    parts = [Part(partial(_lines, book, sheet), sheet.name) for sheet in book.sheets()]
    yield Document(parts, "Sheet", notes)


def _lines(book: Any, sheet: Any) -> Iterator[Line]:
    for row in range(sheet.nrows):
        if line := sheet_row(_text(book, sheet, row, at) for at in range(sheet.row_len(row))):
            is_hidden = row in sheet.rowinfo_map and sheet.rowinfo_map[row].hidden
            yield row + 1, f"{line} [hidden row]" if is_hidden else line
    remarks = []
    for link in sheet.hyperlink_list:
        if link.type == "url":
            address = address_of((link.frowx + 1, link.fcolx + 1))
            remarks.append(f"[link {address}] {link.url_or_path}")
    for (row, column), note in sheet.cell_note_map.items():
        remarks.append(
            f"[comment {address_of((row + 1, column + 1))}] {' '.join(note.text.split())}"
        )
    yield from enumerate(remarks, sheet.nrows + 1)


def _text(book: Any, sheet: Any, row: int, column: int) -> str:
    cell = sheet.cell(row, column)
    style = book.xf_list[cell.xf_index]
    text = str(cell.value)
    if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
        stored = book.format_map.get(style.format_key)
        shape = (stored and stored.format_str) or number_formats.built_in(style.format_key)
        text = number_formats.shown(cell.value, shape, bool(book.datemode))
    elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
        text = "TRUE" if cell.value else "FALSE"
    elif cell.ctype == xlrd.XL_CELL_ERROR:
        text = xlrd.error_text_from_code.get(cell.value, "#ERROR")
    starts = [(0, style.font_index), *sheet.rich_text_runlist_map.get((row, column), ())]
    ends = [*(start for start, _ in starts[1:]), len(text)]
    return drawings.joined(
        [
            (text[start:end], _marks(book, font))
            for (start, font), end in zip(starts, ends, strict=True)
        ]
    )


def _marks(book: Any, index: int) -> tuple[str, ...]:
    if index >= len(book.font_list):
        return ()
    font = book.font_list[index]
    height = {1: "raised", 2: "lowered"}.get(font.escapement, "")
    return tuple(filter(None, (height, "struck" if font.struck_out else "")))
