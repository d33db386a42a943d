"""A stretch of a document as numbered lines, with what is needed to read on."""

import re
import threading
import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from swarmdesk import formats
from swarmdesk.formats.files import FileError, OpenFile
from swarmdesk.formats.isolation import isolated
from swarmdesk.formats.parts import Document, Part, Picture

MOST_PICTURES, MOST_CHARACTERS = 5, 4_000_000
_SECONDS_TO_BEGIN_PARTS = 30
"""A long scan is given some pages at a time."""
_RANGE = re.compile(r"(\d{1,9})\s*(-)?\s*(\d{1,9})?")


class FileLine(NamedTuple):
    """A line of the file, as opposed to a heading or a note of ours."""

    part: int
    number: int
    text: str
    is_whole: bool


@dataclass
class Window:
    """The lines that were asked for, and those gathered so far."""

    offset: int
    room: int
    page: str = ""
    sees_images: bool = False
    characters: int = 0
    is_cut: bool = False
    first_part: int = 0
    stop: tuple[int, int] | None = None
    """The part and line at which the file goes on after the window."""
    lines: list[FileLine | str] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    format: str = ""
    parts: int = 0
    holds_mail: bool = False

    @property
    def is_full(self) -> bool:
        return self.room <= 0 or self.characters > MOST_CHARACTERS

    def add(self, number: int, line: str, *, part: int = 0, is_whole: bool = True) -> None:
        self.lines.append(FileLine(part, number, line, is_whole))
        self.room -= 1
        self.characters += len(line)


def excerpt(
    kind: str, path: Path, file: BinaryIO, window: Window, stopped: threading.Event
) -> Window:
    """The window, filled from the document that is open as `file`."""
    return isolated(partial(_filled, kind, OpenFile.of(path, file), window), stopped)


def _filled(kind: str, source: OpenFile, window: Window) -> Window:
    with source.open() as file, formats.opened(kind, file) as document:
        window.format, window.parts = document.format, len(document.parts)
        window.holds_mail = document.holds_mail
        if document.contents and not window.page:
            if (stopped_at := _add_part(document.contents, 0, window.offset, window)) is not None:
                window.lines.append(f"[There is more. To go on, use offset {stopped_at}.]")
            window.is_cut, window.stop = stopped_at is not None, (0, 1)
        else:
            _add_parts(document, window)
        head = [f"[{note}]" for note in document.notes]
        if document.unit == "Sheet" and window.parts > 1:
            head.insert(0, f"[Sheets: {', '.join(part.name for part in document.parts)}]")
    window.lines = [*head, *(window.lines or ["It holds no text."])]
    return window


def _add_parts(document: Document, window: Window) -> None:
    chosen, count = _chosen(document, window.page), len(document.parts)
    deadline = time.monotonic() + _SECONDS_TO_BEGIN_PARTS
    window.first_part = chosen.start
    window.stop = (chosen.stop, 1) if chosen.stop < count else None
    for index in chosen:
        part, offset = document.parts[index], window.offset if index == chosen[0] else 1
        start = len(window.lines)
        stopped_at = 1 if time.monotonic() > deadline else _add_part(part, index, offset, window)
        if document.unit and (stopped_at is None or len(window.lines) > start):
            name = f": {part.name}" if part.name else ""
            window.lines.insert(start, f"## {document.unit} {index + 1} of {count}{name}")
        if stopped_at is not None:
            pages = f'page "{index + 1}-{chosen[-1] + 1}" and ' if document.unit else ""
            pages *= count > 1 or bool(document.contents)
            window.lines.append(f"[There is more. To go on, use {pages}offset {stopped_at}.]")
            window.is_cut, window.stop = True, (index, stopped_at)
            break


def _add_part(part: Part, index: int, offset: int, window: Window) -> int | None:
    """Add a part's lines. Gives the number of the first for which there was no room."""
    number = last_added = 0
    for number, line in part.lines():
        if number < offset:
            continue
        is_one_too_many = isinstance(line, Picture) and len(window.images) == MOST_PICTURES
        if (window.is_full and number != last_added) or is_one_too_many:
            return number
        last_added = number
        if isinstance(line, str):
            window.add(number, line, part=index)
        elif window.sees_images:
            window.images.append(line.data_url())
            window.lines.append(f"[{line.description}: see attached image {len(window.images)}.]")
        else:
            window.lines.append(
                f"[{line.description}. This model cannot see images: tell the user, do not guess.]"
            )
    if number < offset > 1:
        raise FileError("invalid", f"It ends at line {number}. Use a smaller offset.")
    return None


def _chosen(document: Document, page: str) -> range:
    count = len(document.parts)
    if not page or not document.unit:
        return range(count)
    is_named = document.unit in ("Sheet", "Member")
    names = [part.name.casefold() for part in document.parts if is_named]
    if page.casefold() in names:
        index = names.index(page.casefold())
        return range(index, index + 1)
    if found := _RANGE.fullmatch(page):
        first = int(found.group(1))
        last = min(int(found.group(3) or (count if found.group(2) else first)), count)
        if 1 <= first <= last:
            return range(first - 1, last)
    listed = f" ({', '.join(part.name for part in document.parts[:50])})" if names else ""
    raise FileError(
        "invalid", f"It has no {document.unit.lower()} {page!r}. Choose from 1-{count}{listed}."
    )
