"""A ZIP archive as a list, and each member as a document. Nothing is unpacked to disk."""

import contextlib
import io
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import BinaryIO

from swarmdesk import formats
from swarmdesk.formats import archive
from swarmdesk.formats.files import FileError, encrypted
from swarmdesk.formats.parts import Document, Line, Part, Picture, numbered
from swarmdesk.formats.passages import plain_text

_UTF8_NAME = 0x800


@contextlib.contextmanager
def read(file: BinaryIO) -> Iterator[Document]:
    """A part for each member, less folders and macOS's resource forks."""
    with zipfile.ZipFile(file) as packed:
        members = []
        for member in packed.infolist():
            if not member.is_dir() and not member.filename.startswith("__MACOSX/"):
                members.append(member)
        parts = [Part(partial(_lines, packed, member), _name(member)) for member in members]
        listed = [f"{_name(member)} ({member.file_size:,} bytes)" for member in members]
        yield Document(
            parts,
            "Member",
            ["To read a member, give its name or number as page."],
            contents=Part(partial(numbered, listed)),
            holds_mail=any(part.name.lower().endswith((".eml", ".msg", ".mbox")) for part in parts),
        )


def _name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & _UTF8_NAME:  # macOS writes UTF-8 without saying so.
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return " ".join(name.replace("\\", "/").splitlines())


def _lines(packed: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[Line]:
    if member.flag_bits & 1:
        raise encrypted()
    archive.check_size([member])
    file = io.BytesIO(packed.read(member))
    kind = formats.format_of(PurePosixPath(member.filename), file, raw=False)
    if kind is None:
        yield from plain_text(file).parts[0].lines()
        return
    with formats.opened(kind, file) as document:
        if document.format == "zip":
            raise FileError(
                "unsupported", "It is an archive within an archive. Unpack it with code."
            )
        yield from enumerate(_flattened(document), 1)


def _flattened(document: Document) -> Iterator[str | Picture]:
    yield from (f"[{note}]" for note in document.notes)
    for index, part in enumerate(document.parts, 1):
        if document.unit:
            yield f"### {document.unit} {part.name or index}"
        yield from (line for _, line in part.lines())
