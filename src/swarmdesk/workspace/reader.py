"""Reading a stretch of a file, whatever its kind, as numbered lines."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import BinaryIO

from swarmdesk import formats
from swarmdesk.call import Call, current_call
from swarmdesk.core.effects import Intent
from swarmdesk.core.results import ToolResult
from swarmdesk.core.text import well_formed
from swarmdesk.formats import text
from swarmdesk.formats.excerpts import MOST_PICTURES, Window, excerpt
from swarmdesk.formats.files import MB, FileError, size_of
from swarmdesk.workspace import changes, disk, paths, secret_files, seen
from swarmdesk.workspace.provenance import Provenance
from swarmdesk.workspace.results import (
    error_result,
    judged,
    shown,
    size_in_words,
    typed,
    with_typed_errors,
)

LINES, LINE_WIDTH = 2000, 2000
_COUNTED_BYTES = 8 * MB
"""The lines of a larger file are not counted: that would mean reading it all."""


def reading(*given: str | None) -> Intent:
    """For any call that only reads these files or folders. None stands for the workspace."""
    settings = current_call().settings
    return Intent(reads=[paths.resolve(settings, each or ".") for each in given], urls=())


@with_typed_errors
def read(
    file_path: str,
    offset: int | None = None,
    limit: int | None = None,
    *,
    page: str | int | None = None,
    raw: bool = False,
) -> ToolResult:
    """Some lines or pages of a file. What reaches the model is noted as read."""
    call = current_call()
    window = Window(max(offset or 1, 1), limit or LINES, str(page or "").strip())
    result, reading = _read(call, file_path, window, raw)
    seen.note_readings(call, [reading], len(result.content))
    return result


def _read(
    call: Call, file_path: str, window: Window, raw: bool = False
) -> tuple[ToolResult, seen.Reading]:
    path = judged(call, file_path)
    secret_files.guard(call, [path], named=file_path)
    with disk.open_file(path) as file:
        fingerprint = disk.fingerprint_of(file)
        try:
            if (kind := formats.format_of(path, file, raw=raw)) is None:
                result = _read_text(call, path, file, window)
            else:
                window.sees_images = call.host.sees_images
                window = excerpt(kind, path, file, window, call.stopped)
                result = _document_result(window)
        except FileError as error:
            raise FileError(
                error.error_type, f"Cannot read {shown(call, path)}. {error}"
            ) from error
    content, passages = _joined(call, window)
    if kind and formats.hides_source(path):
        passages = []
    metadata = {**result.metadata, "path": str(path), "truncated": window.is_cut}
    origin = "app" if window.holds_mail else Provenance(call).origin([path])
    result = replace(result, content=content, metadata=metadata, origin=origin)
    return result, seen.Reading(path, fingerprint, passages)


def read_many(file_paths: Sequence[str], limit: int | None = None) -> ToolResult:
    """One file's failure does not cost the others."""
    call = current_call()
    sections, files, readings = [], [], []
    images: list[str] = []
    outside = False
    length = 0
    for file_path in dict.fromkeys(file_paths):
        changes.check_not_stopped(call)
        try:
            result, reading = _read(call, file_path, Window(1, limit or LINES))
        except (FileError, OSError) as error:
            result, reading = error_result(call, error), None
        heading = f"==> {file_path} <==\n"
        if len(images) + len(result.images) > MOST_PICTURES:
            sections.append(f"{heading}Too many images for one call. Read it alone.")
        else:
            sections.append(heading + result.content)
            images += result.images
            if reading:
                readings.append(reading.shifted(length + len(heading)))
        length += len(sections[-1]) + len("\n\n")
        files.append({"path": file_path, **result.metadata})
        outside = outside or result.origin == "app"
    result = typed("files", "\n\n".join(sections), "app" if outside else "files", files=files)
    seen.note_readings(call, readings, len(result.content))
    return replace(result, images=images, is_error=all(each["type"] == "error" for each in files))


def _joined(call: Call, window: Window) -> tuple[str, list[seen.Passage]]:
    """The result's text, and where each line of the file stands in that."""
    mask = call.settings.masker.text
    texts: list[str] = []
    passages = []
    start = (window.first_part, window.offset)
    begin = 0
    for line in window.lines:
        if isinstance(line, str):
            texts.append(line)
        else:
            # Masked now, so that places in the result are those that the model will see.
            texts.append(f"{line.number}\t{mask(line.text)}".replace("\0", "␀"))
            stop = (line.part, line.number + 1)
            if line.is_whole:
                passages.append(seen.Passage(start, stop, begin, begin + len(texts[-1])))
            start = stop
        begin += len(texts[-1]) + 1
    passages.append(seen.Passage(start, window.stop, begin - 1, begin - 1))
    return well_formed("\n".join(texts)), passages


def _read_text(call: Call, path: Path, file: BinaryIO, window: Window) -> ToolResult:
    encoding, size = text.encoding_of(file), size_of(file)
    width = text.LONGEST_PIECE if window.room == 1 else LINE_WIDTH
    last = total = 0
    notes = [f"[Read as {encoding.codec}.]"] if encoding.is_guess else []
    for total, line in text.numbered_lines(encoding.open(file), window.offset):
        if total == last:
            continue
        window.is_cut = window.is_full
        if not window.is_cut:
            window.add(total, _cut(call, line, width), is_whole=len(line) <= width)
            last = total
        elif size > _COUNTED_BYTES:
            break
    if window.is_cut:
        window.stop = (0, last + 1)
        whole = f"{total:,}" if size <= _COUNTED_BYTES else f"a file of {size_in_words(size)}"
        window.lines.append(
            f"[Lines {window.offset}-{last} of {whole}. For more, use offset {last + 1}.]"
        )
    elif not last and window.offset > 1:
        raise FileError("invalid", f"It ends before line {window.offset}. Use a smaller offset.")
    window.lines = [*notes, *(window.lines or ["The file is empty."])]
    if language := _language(path.name):
        return typed("code", "", language=language, encoding=encoding.codec)
    return typed("text", "", encoding=encoding.codec)


def _cut(call: Call, line: str, width: int) -> str:
    if len(line) <= width:
        return line
    line = call.settings.masker.text(line)  # Half a secret would no longer be masked.
    advice = "use Grep or code" if width > LINE_WIDTH else "read it with limit 1"
    return f"{line[:width]}… [cut: for the rest of this line, {advice}]"


def _document_result(window: Window) -> ToolResult:
    images = window.images
    if window.format != "image":
        return replace(typed("text", "", format=window.format, parts=window.parts), images=images)
    media_type = images[0].removeprefix("data:").partition(";")[0] if images else None
    return replace(typed("media", "", media_type=media_type), images=images)


def _language(name: str) -> str | None:
    suffix = Path(name).suffix.lower()
    return _languages().get(name) or _languages().get(f"*{suffix}")


@cache
def _languages() -> dict[str, str]:
    from pygments.lexers import get_all_lexers

    # Pygments' own choice among rivals for a suffix imports each of them, which is slow.
    known: dict[str, str] = {}
    for _, aliases, patterns, _ in sorted(get_all_lexers(plugins=False), reverse=True):
        if aliases:
            known |= dict.fromkeys(patterns, aliases[0])
    usual = {"*.sql": "sql", "*.xml": "xml", "*.html": "html", "*.r": "r", "*.pl": "perl"}
    return known | usual | {"*.txt": "", "*.log": ""}
