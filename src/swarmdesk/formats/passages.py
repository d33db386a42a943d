"""All of a document's text, with the place of each passage: for searching and for citing."""

import io
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePath
from typing import BinaryIO, NamedTuple

from swarmdesk import formats
from swarmdesk.formats import text
from swarmdesk.formats.files import FileError, OpenFile
from swarmdesk.formats.isolation import isolated
from swarmdesk.formats.parts import Document, Part

MOST_CHARACTERS, _SECONDS = 20_000_000, 50


class Passage(NamedTuple):
    """A paragraph, row or printed line. `page` and `line` are ReadFile's `page` and `offset`."""

    file: str
    page: str
    """A page's or slide's number, a sheet's or member's name, or empty where there are none."""
    line: int
    text: str


@dataclass
class Contents:
    """A document's passages in order, and in `gaps` what could not be read."""

    passages: list[Passage] = field(default_factory=list)
    unit: str = ""
    """What `page` counts or names, such as `page` or `sheet`."""
    gaps: list[str] = field(default_factory=list)
    holds_mail: bool = False


def passages(path: Path, file: BinaryIO, stopped: threading.Event | None = None) -> Contents:
    """Read the file at `path`, which the caller has opened, whatever its kind."""
    return isolated(partial(_contents, OpenFile.of(path, file)), stopped)


def first_pages(
    pdf: bytes, most_pages: int, most_characters: int, stopped: threading.Event
) -> tuple[list[str], int, dict[str, str]]:
    """The text of a downloaded PDF's pages, how many it has in all, and what it says of itself."""
    return isolated(partial(_first_pages, pdf, most_pages, most_characters), stopped)


def _first_pages(pdf: bytes, most: int, room: int) -> tuple[list[str], int, dict[str, str]]:
    pages, deadline = list[str](), time.monotonic() + _SECONDS / 2
    with formats.opened("pdf", io.BytesIO(pdf)) as document:
        for part in document.parts[:most]:
            pages.append("\n".join(line for _, line in part.lines() if isinstance(line, str)))
            room -= len(pages[-1])
            if room < 0 or time.monotonic() > deadline:
                break
        return pages, len(document.parts), document.about


def plain_text(file: BinaryIO) -> Document:
    """A text file as a document of one part."""
    opened: io.TextIOWrapper = text.encoding_of(file).open(file)
    return Document([Part(lambda: text.numbered_lines(opened))])


def _contents(source: OpenFile) -> Contents:
    with source.open() as file:
        kind = formats.format_of(PurePath(source.path), file, raw=False)
        if kind is None:
            return _gathered(str(source.path), plain_text(file))
        with formats.opened(kind, file) as document:
            return _gathered(str(source.path), document)


def _gathered(name: str, document: Document) -> Contents:
    contents = Contents(unit=document.unit.lower(), holds_mail=document.holds_mail)
    deadline, size = time.monotonic() + _SECONDS, 0
    for passage in _passages(name, document, contents.gaps):
        size += len(passage.text) + 20
        if size > MOST_CHARACTERS or time.monotonic() > deadline:
            place = f"{contents.unit} {passage.page}" if passage.page else f"line {passage.line}"
            contents.gaps.append(f"It is too long, and was read only up to {place}.")
            break
        contents.passages.append(passage)
    return contents


def _passages(name: str, document: Document, gaps: list[str]) -> Iterator[Passage]:
    for index, part in enumerate(document.parts, 1):
        page = str(index) if document.unit else ""
        if document.unit in ("Sheet", "Member"):
            page = part.name
        try:
            for number, line in part.lines():
                if isinstance(line, str):
                    yield Passage(name, page, number, line)
                elif line.is_unread:
                    gaps.append(f"{line.description}.")
        except FileError as error:
            if document.unit != "Member":
                raise
            if error.error_type != "binary":
                gaps.append(f"{page}: {error}")
