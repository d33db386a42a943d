"""An EPUB book, by chapter, in its reading order."""

import contextlib
import posixpath
import re
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO
from urllib.parse import unquote

from swarmdesk.formats import html, text
from swarmdesk.formats.files import FileError
from swarmdesk.formats.package import parse
from swarmdesk.formats.parts import Document, Line, Part, numbered

_LONGEST_STYLE = 200_000
# XHTML may close these in one tag, which to an HTML parser hides all that follows.
_SELF_CLOSED = re.compile(r"<(?:title|script|style|iframe|textarea)\b[^<>]*/>")


@contextlib.contextmanager
def read(file: BinaryIO) -> Iterator[Document]:
    """A part for each file of the book's spine."""
    with zipfile.ZipFile(file) as archive:
        container = parse(archive.read("META-INF/container.xml"))
        listing = next(container.iter("{*}rootfile")).get("full-path")
        book, folder = parse(archive.read(listing)), posixpath.dirname(listing)
        files = {
            item.get("id"): posixpath.normpath(posixpath.join(folder, unquote(item.get("href"))))
            for item in book.iter("{*}item")
        }
        chapters = [files[each.get("idref")] for each in book.iter("{*}itemref")]
        if "META-INF/encryption.xml" in archive.namelist():
            locked = parse(archive.read("META-INF/encryption.xml")).iter("{*}CipherReference")
            if any(unquote(each.get("URI", "")) in chapters for each in locked):
                raise FileError("encrypted", "It is locked by DRM. Ask for a copy without.")
        about = [each.text for each in book.iter("{*}title", "{*}creator") if each.text]
        sheets = [archive.read(name) for name in archive.namelist() if name.endswith(".css")]
        style = b"".join(sheets)[:_LONGEST_STYLE].decode("utf-8", "replace").replace("<", "")
        parts = [Part(partial(_lines, archive, name, style)) for name in chapters]
        yield Document(parts, "Chapter", [", ".join(about)] if about else [])


def _lines(archive: zipfile.ZipFile, name: str, style: str) -> Iterator[Line]:
    data = archive.read(name)
    source = text.decode(data, data[:200].decode("latin-1"))
    return numbered([html.to_text(f"<style>{style}</style>{_SELF_CLOSED.sub('', source)}")])
