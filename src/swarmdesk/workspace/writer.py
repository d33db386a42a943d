"""Writing and editing files."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from swarmdesk import formats
from swarmdesk.call import Call, current_call
from swarmdesk.core.effects import Intent
from swarmdesk.core.results import ToolResult, to_json
from swarmdesk.core.text import counted
from swarmdesk.formats import workbook_writer
from swarmdesk.formats.files import FileError
from swarmdesk.workspace import (
    documents,
    edits,
    overwrite,
    secret_files,
)
from swarmdesk.workspace.drafts import Draft, carry_out, intent
from swarmdesk.workspace.results import (
    shown,
    size_in_words,
    with_typed_errors,
)

_EDITORS = {
    **dict.fromkeys(documents.WORKBOOKS, "EditSheet"),
    **dict.fromkeys(documents.TEXT_DOCUMENTS, "EditFile or AddToDocument"),
    ".pdf": "FillForm if it is a form",
}
_OUR_PDF = b"/Creator (Swarmdesk)"


def writing(file_path: str, content: str) -> Intent:
    """Describes `write`, with the pictures that it would read."""
    call = current_call()
    described = intent(call, file_path, "Write", partial(_whole, call, content, is_preview=True))
    with contextlib.suppress(FileError):  # `write` then reports it.
        pictures = documents.picture_paths(call, described.writes[0], content)
        return replace(described, reads=list(pictures.values()))
    return described


@with_typed_errors
def write(file_path: str, content: str) -> ToolResult:
    """Create or replace a file, in the format that its name asks for."""
    call = current_call()
    return carry_out(call, file_path, partial(_whole, call, content))


def editing(
    file_path: str, old: str, new: str, replace_all: bool = False, tracked: bool = False
) -> Intent:
    """Describes `edit`, with the diff."""
    call = current_call()
    return intent(call, file_path, "Edit", partial(_edited, call, old, new, replace_all, tracked))


@with_typed_errors
def edit(
    file_path: str, old: str, new: str, replace_all: bool = False, tracked: bool = False
) -> ToolResult:
    """Replace exact text, and leave every other byte as it is."""
    call = current_call()
    return carry_out(
        call, file_path, partial(_edited, call, old, new, replace_all, tracked), keeps_old_text=True
    )


def writing_workbook(
    file_path: str, sheets: Mapping[str, Sequence[Sequence[object]]], formulas: bool = False
) -> Intent:
    """Describes `write_workbook`."""
    call = current_call()
    return intent(call, file_path, "Write", partial(_workbook, call, sheets, formulas))


@with_typed_errors
def write_workbook(
    file_path: str, sheets: Mapping[str, Sequence[Sequence[object]]], formulas: bool = False
) -> ToolResult:
    """Create an Excel file from rows, by sheet."""
    call = current_call()
    return carry_out(call, file_path, partial(_workbook, call, sheets, formulas))


def _whole(
    call: Call, content: str, path: Path, old: bytes | None, *, is_preview: bool = False
) -> Draft:
    if old is not None:
        _check_not_document(call, path, old)
        overwrite.check_read_whole(call, path)
    if old and old.startswith(b"{\\rtf") and not content.startswith("{\\rtf"):
        raise FileError(
            "exists",
            f"{shown(call, path)} would lose its formatting. Edit its raw text, or use another name.",
        )
    suffix = path.suffix.lower()
    if suffix in documents.WRITERS:
        return documents.from_markdown(call, path, content, is_preview=is_preview)
    if suffix == ".xlsx":
        return documents.created(call, path, workbook_writer.from_csv(content), content)
    is_false_rtf = suffix == ".rtf" and not content.lstrip().startswith("{\\rtf")
    if suffix in formats.BINARY_SUFFIXES or is_false_rtf:
        raise FileError(
            "unsupported",
            f"Text saved as {suffix} would not open. Write .pdf, .docx, .xlsx, .pptx or plain text.",
        )
    data, note = edits.rewritten(old or b"", secret_files.unmasked(call, path, content))
    size = f"{counted(len(content.splitlines()), 'line')}, {size_in_words(len(data))}"
    verb = "Created" if old is None else "Replaced"
    return Draft(data, f"{verb} {shown(call, path)} ({size}). {note}".strip())


def _workbook(
    call: Call,
    sheets: Mapping[str, Sequence[Sequence[object]]],
    formulas: bool,
    path: Path,
    old: bytes | None,
) -> Draft:
    if path.suffix.lower() != ".xlsx":
        raise FileError("invalid", f"A workbook's name must end in .xlsx, unlike {path.name}.")
    if old is not None:
        _check_not_document(call, path, old)
    lines = []
    for name, rows in sheets.items():
        lines += [f"## {name}", *map(to_json, rows)]
    source = "\n".join(lines)
    return documents.created(
        call, path, workbook_writer.from_rows(sheets, formulas=formulas), source
    )


def _check_not_document(call: Call, path: Path, old: bytes) -> None:
    is_our_pdf = _OUR_PDF in old and old.count(b"%%EOF") == 1 and b"ReportLab" in old[:200]
    if old and not is_our_pdf and (tool := _EDITORS.get(path.suffix.lower())):
        raise FileError(
            "exists",
            f"{shown(call, path)} exists, and writing it anew would lose its formatting, formulas and "
            f"other parts. Change it in place with {tool}, or write under another name.",
        )


def _edited(
    call: Call,
    old_text: str,
    new_text: str,
    every: bool,
    tracked: bool,
    path: Path,
    old: bytes | None,
) -> Draft:
    if old is None:
        raise FileError(
            "not_found", f"{shown(call, path)} does not exist. Create it with WriteFile."
        )
    if path.suffix.lower() in documents.TEXT_DOCUMENTS:
        return documents.text_replaced(call, path, old, old_text, new_text, every, tracked)
    if tracked:
        raise FileError("invalid", "Only Word files have tracked changes. Leave track_changes out.")
    if path.suffix.lower() in formats.BINARY_SUFFIXES:
        raise FileError(
            "unsupported",
            f"{shown(call, path)} is not a text, .docx or .pptx file. Use EditSheet for a workbook, "
            "FillForm for a PDF form, or ask for a copy in one of those formats.",
        )
    mask = call.settings.masker.text
    old_text, new_text = (secret_files.unmasked(call, path, each) for each in (old_text, new_text))
    data, lines = edits.replace(old, old_text, new_text, every=every, mask=mask)
    where = f"every place, the first at line {lines[0]}" if lines[1:] else f"line {lines[0]}"
    return Draft(data, f"Edited {shown(call, path)} at {where}.")
