"""PDF, by page. A page with no text of its own is given as a picture."""

import contextlib
import re
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

import pypdfium2
import pypdfium2.raw as pdfium

from swarmdesk.workspace.disk import FileError
from swarmdesk.workspace.documents import images
from swarmdesk.workspace.documents.parts import Document, Line, Part, Picture, numbered
from swarmdesk.workspace.locks import PDFIUM

_STAMP_LENGTH = 60
"""A scanner may add a few words of real text, such as its name or the page's number."""


@contextlib.contextmanager
def read(file: BinaryIO) -> Iterator[Document]:
    with PDFIUM:
        try:
            document = pypdfium2.PdfDocument(file)
        except pypdfium2.PdfiumError as error:
            if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
                raise FileError(
                    "encrypted", "It is encrypted. Ask for a copy saved without a password."
                ) from None
            raise
        try:
            pages = [Part(partial(_lines, document, index)) for index in range(len(document))]
            yield Document(pages, "Page")
        finally:
            document.close()


def _lines(document: Any, index: int) -> list[Line]:
    with contextlib.closing(document[index]) as page:
        with contextlib.closing(page.get_textpage()) as layer:
            text = _with_columns(layer).replace("\ufffe", "-").replace("\x02", "-")
        lines = list(numbered([text]))
        drawn = [pdfium.FPDF_PAGEOBJ_IMAGE] + [pdfium.FPDF_PAGEOBJ_PATH] * (not lines)
        if len(text.strip()) < _STAMP_LENGTH and any(True for _ in page.get_objects(drawn)):
            scan = Picture(
                f"Page {index + 1} is a scan or a picture", partial(_draw, document, index)
            )
            lines.append((len(lines) + 1, scan))
        return lines


def _with_columns(layer: Any) -> str:
    """A PDF has no tables, only text at places. A wide gap within a line is marked with `|`."""
    text: str = layer.get_text_range()
    if len(text) != layer.count_chars():
        return text

    def gap(space: re.Match[str]) -> str:
        _, bottom, right, top = layer.get_charbox(space.start() - 1, loose=True)
        left = layer.get_charbox(space.end(), loose=True)[0]
        return " | " if left - right > 1.2 * (top - bottom) > 0 else space.group()

    return re.sub(r"(?<=\S) +(?=\S)", gap, text)


def _draw(document: Any, index: int) -> str:
    with contextlib.closing(document[index]) as page:
        scale = images.LONGEST_SIDE / max(page.get_size())
        with contextlib.closing(page.render(scale=scale)) as bitmap:
            return images.data_url(bitmap.to_pil())
