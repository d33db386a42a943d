"""Making documents, and changing them in place. The work itself is done in an isolated process.

- An edit copies the file's other parts byte for byte. Signed files, protected or merged-over cells,
  table headings and XFA forms are refused. Rows cannot be inserted between others in Excel.
- Formulas whose inputs changed are recalculated by LibreOffice. Without it they have no result
  until a spreadsheet opens the file. Text that begins with `=` stays text unless `formulas` is set.
- A cell that holds a number takes only a plain one, not `1,300` or `12%`.
- In Markdown, `![](chart.png)` shows a picture. In a deck each heading begins a slide, and
  quotations become notes.
- A PDF is A4, in installed fonts. Arabic, Hebrew and South Asian scripts need LibreOffice. An emoji
  does not survive being copied out of it.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from swarmdesk.call import Call, current_call
from swarmdesk.core.effects import Intent
from swarmdesk.core.results import ToolResult, to_json
from swarmdesk.formats.files import MB, FileError, size_of
from swarmdesk.formats.isolation import by_name, isolated
from swarmdesk.workspace import disk, paths
from swarmdesk.workspace.drafts import Draft, carry_out, intent
from swarmdesk.workspace.results import check_judged, shown, size_in_words, with_typed_errors

WRITERS = {".docx": "word_writer", ".pdf": "pdf_writer", ".pptx": "slides_writer"}
"""The formats that are made from Markdown."""
TEXT_DOCUMENTS = (".docx", ".docm", ".dotx", ".pptx", ".pptm", ".ppsx")
WORKBOOKS = (".xlsx", ".xlsm", ".xltx")
_LARGEST_PICTURE_MB, _LONGEST_SOURCE = 50, 5_000_000
_Rows = Sequence[Sequence[object]]


def editing_sheet(file_path: str, **change: Any) -> Intent:
    """`change` is `sheet`, `cells`, `rows`, `formulas` and `new_sheet`."""
    call = current_call()
    return intent(call, file_path, "Edit", partial(_sheet_edited, call, change, False))


@with_typed_errors
def edit_sheet(file_path: str, **change: Any) -> ToolResult:
    """Change a workbook's cells, and leave no formula with a stale result."""
    call = current_call()
    compose = partial(_sheet_edited, call, change, True)
    return carry_out(call, file_path, compose, keeps_old_text=True)


def extending(
    file_path: str, after: str, paragraphs: Sequence[str], rows: _Rows, tracked: bool
) -> Intent:
    """The partner of `extend`."""
    call = current_call()
    return intent(
        call, file_path, "Add to", partial(_extended, call, after, paragraphs, rows, tracked)
    )


@with_typed_errors
def extend(
    file_path: str, after: str, paragraphs: Sequence[str], rows: _Rows, tracked: bool
) -> ToolResult:
    """Add paragraphs or table rows to a Word or PowerPoint file."""
    call = current_call()
    compose = partial(_extended, call, after, paragraphs, rows, tracked)
    return carry_out(call, file_path, compose, keeps_old_text=True)


def filling_form(file_path: str, fields: Mapping[str, str | bool]) -> Intent:
    """The partner of `fill_form`."""
    call = current_call()
    return intent(call, file_path, "Fill", partial(_filled, call, fields))


@with_typed_errors
def fill_form(file_path: str, fields: Mapping[str, str | bool]) -> ToolResult:
    """Answer the fields of a PDF form."""
    call = current_call()
    return carry_out(call, file_path, partial(_filled, call, fields), keeps_old_text=True)


def charting(file_path: str, kind: str, title: str, rows: _Rows, sheet: str) -> Intent:
    """The partner of `chart`."""
    call = current_call()
    return intent(call, file_path, "Chart in", partial(_charted, call, kind, title, rows, sheet))


@with_typed_errors
def chart(file_path: str, kind: str, title: str, rows: _Rows, sheet: str) -> ToolResult:
    """Draw a chart as a PNG, or on a new sheet of a workbook."""
    call = current_call()
    compose = partial(_charted, call, kind, title, rows, sheet)
    return carry_out(call, file_path, compose, keeps_old_text=True)


def picture_paths(call: Call, path: Path, content: str) -> dict[str, Path]:
    """The files that a document's Markdown shows, by address: beside it, else in the workspace."""
    if path.suffix.lower() not in WRITERS or "![" not in content:
        return {}
    from swarmdesk.formats.markdown import picture_addresses

    settings, found = call.settings, {}
    for address, name in picture_addresses(content).items():
        if not name.strip() or "://" in name or name.startswith("data:"):
            raise FileError(
                "invalid",
                f"The picture {name[:80]!r} is not a file. Save it first, and give its path.",
            )
        beside = paths.resolve(settings, str(path.parent / name))
        found[address] = beside if beside.exists() else paths.resolve(settings, name)
    return found


def from_markdown(call: Call, path: Path, content: str, *, is_preview: bool) -> Draft:
    """A preview reads no picture, since the policy has not yet allowed that."""
    if len(content) > _LONGEST_SOURCE:
        raise FileError(
            "too_large", f"The content is over {_LONGEST_SOURCE:,} characters. Split it."
        )
    if is_preview:
        return Draft(b"", "", content)
    pictures = {}
    for address, picture in picture_paths(call, path, content).items():
        check_judged(call, picture, writing=False)
        with disk.open_file(picture) as file:
            if size_of(file) > _LARGEST_PICTURE_MB * MB:
                raise FileError(
                    "too_large",
                    f"{shown(call, picture)} is over {_LARGEST_PICTURE_MB} MB. Use a smaller one.",
                )
            pictures[address] = file.read()
    return created(
        call,
        path,
        _run(call, f"{WRITERS[path.suffix.lower()]}.from_markdown", content, pictures),
        content,
    )


def created(call: Call, path: Path, data: bytes, source: str) -> Draft:
    """A new document, shown by the text that it was made from."""
    return Draft(data, f"Created {shown(call, path)} ({size_in_words(len(data))}).", source)


def text_replaced(
    call: Call, path: Path, old: bytes, before: str, after: str, every: bool, tracked: bool
) -> Draft:
    """`EditFile`'s work in a Word or PowerPoint file."""
    lines = [
        *(f"-{line}" for line in before.splitlines()),
        *(f"+{line}" for line in after.splitlines()),
    ]
    return _changed(
        call, path, "\n".join(lines), "document_edits.replaced", old, before, after, every, tracked
    )


def _run(call: Call, function: str, *arguments: object) -> Any:
    return isolated(partial(by_name, function, *arguments), call.stopped)


def _changed(call: Call, path: Path, source: str, function: str, *arguments: object) -> Draft:
    try:
        data, summary = _run(call, function, *arguments)
    except FileError as error:
        raise FileError(
            error.error_type, f"{shown(call, path)} was not changed. {error}"
        ) from error
    return Draft(data, f"Edited {shown(call, path)}. {summary}", source)


def _existing(call: Call, path: Path, old: bytes | None, suffixes: Sequence[str]) -> bytes:
    if old is None:
        raise FileError(
            "not_found", f"{shown(call, path)} does not exist. Create it with WriteFile."
        )
    if path.suffix.lower() not in suffixes:
        raise FileError(
            "unsupported",
            f"This tool changes {', '.join(suffixes)} files. Ask for {path.name} in such a format, or "
            "for a text file use EditFile.",
        )
    return old


def _sheet_edited(
    call: Call, change: dict[str, Any], calculate: bool, path: Path, old: bytes | None
) -> Draft:
    lines = [f"## {change['sheet']}"] if change["sheet"] else []
    lines += [f"+{address}: {to_json(value)}" for address, value in change["cells"].items()]
    lines += [f"+{to_json(row)}" for row in change["rows"]]
    data = _existing(call, path, old, WORKBOOKS)
    return _changed(call, path, "\n".join(lines), "workbook_edits.edited", data, change, calculate)


def _extended(
    call: Call,
    after: str,
    paragraphs: Sequence[str],
    rows: _Rows,
    tracked: bool,
    path: Path,
    old: bytes | None,
) -> Draft:
    cells = [_as_texts(row) for row in rows]
    added = [*map(" | ".join, cells), *paragraphs]
    source = "\n".join([f" {after}", *(f"+{line}" for line in added)])
    data = _existing(call, path, old, TEXT_DOCUMENTS)
    return _changed(
        call,
        path,
        source,
        "document_edits.extended",
        data,
        after,
        paragraphs,
        cells,
        tracked,
    )


def _as_texts(row: Sequence[object]) -> list[str]:
    return ["" if cell is None else str(cell) for cell in row]


def _filled(call: Call, fields: Mapping[str, str | bool], path: Path, old: bytes | None) -> Draft:
    source = "\n".join(f"+{name}: {answer}" for name, answer in fields.items())
    return _changed(
        call, path, source, "pdf_forms.filled", _existing(call, path, old, (".pdf",)), fields
    )


def _charted(
    call: Call, kind: Any, title: str, rows: _Rows, sheet: str, path: Path, old: bytes | None
) -> Draft:
    from swarmdesk.formats import charts

    drawn = charts.Chart(kind, title, rows)
    source = "\n".join([title, *map(to_json, rows)])
    if path.suffix.lower() == ".png":
        return created(call, path, _run(call, "charts.as_picture", drawn), source)
    if path.suffix.lower() not in (WORKBOOKS if old else (".xlsx",)):
        raise FileError("invalid", f"A chart's file must end in .png or .xlsx, unlike {path.name}.")
    data = _run(call, "charts.in_workbook", drawn, sheet, old)
    return Draft(
        data, f"Put the table and its chart on the sheet {sheet} of {shown(call, path)}.", source
    )
