"""PDF, by page. PDFium cannot be shared between threads, so only an isolated process loads this."""

import contextlib
import ctypes
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, BinaryIO

import pypdfium2
import pypdfium2.raw as pdfium

from swarmdesk.formats import layout, ocr
from swarmdesk.formats.files import encrypted
from swarmdesk.formats.parts import Document, Line, Part, Picture

_STAMP_LENGTH = 60
"""A scanner may add a few words of real text, such as its name or the page's number."""
_WORD = re.compile(r"[^\s\x00-\x1f\ufffe]+[\x02\ufffe]?|\n")
_LINE_END_HYPHENS = str.maketrans("\x02\ufffe", "--")
_Rules = dict[int, list[tuple[float, float]]]
"""The left and right ends of thin horizontal lines, by their height on the page."""


@contextlib.contextmanager
def read(file: BinaryIO) -> Iterator[Document]:
    """Text in its rows and columns, a form's answers, notes and links. Scans are given as pictures."""
    try:
        document = pypdfium2.PdfDocument(file)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise encrypted() from None
        raise
    with contextlib.closing(document):
        document.init_forms()
        first_table = cache(partial(_first_table, document))
        pages = []
        for index in range(len(document)):
            lines = partial(_lines, document, index, first_table if index else list)
            pages.append(Part(lines, draw=partial(_draw, document, index)))
        attached = map(document.get_attachment, range(document.count_attachments()))
        notes = [f"The attached file {each.get_name()} is left out." for each in attached]
        if document.get_formtype() == pdfium.FORMTYPE_XFA_FULL:
            notes.append(
                "It is an XFA form, which only Adobe Reader shows. Its fields are left out."
            )
        yield Document(pages, "Page", notes, about=document.get_metadata_dict())


def _first_table(document: Any) -> layout.Spans:
    with contextlib.closing(document[0]) as page, contextlib.closing(page.get_textpage()) as layer:
        return layout.widest_table(next(iter(_words(layer, {})), []))


def _lines(document: Any, index: int, earlier: Callable[[], layout.Spans]) -> list[Line]:
    with contextlib.closing(document[index]) as page:
        drawn = list(page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE, pdfium.FPDF_PAGEOBJ_PATH]))
        pictures = [each.get_bounds() for each in drawn if each.type == pdfium.FPDF_PAGEOBJ_IMAGE]
        with contextlib.closing(page.get_textpage()) as layer:
            by_direction = _words(layer, _rules(page, drawn))
            texts = []
            for words in by_direction:
                texts += layout.lines(words, earlier)
            lines: list[str | Picture] = [*texts, *_annotations(document, page, layer)]
        covered = sum((right - left) * (top - bottom) for left, bottom, right, top in pictures)
        is_mostly_picture = covered > 0.5 * math.prod(page.get_size())
    length = sum(map(len, texts))
    longest_stamp = 4 * _STAMP_LENGTH if is_mostly_picture else _STAMP_LENGTH
    if (drawn and not lines) or (pictures and length < longest_stamp):
        description = f"Page {index + 1} is a scan or a picture"
        lines += ocr.scanned(description, partial(_draw, document, index))
    elif pictures:
        lines.append("[picture]" if len(pictures) == 1 else f"[{len(pictures)} pictures]")
    return list(enumerate(lines, 1))


def _rules(page: Any, drawn: list[Any]) -> _Rules:
    rules: _Rules = defaultdict(list)
    for each in drawn:
        if each.type == pdfium.FPDF_PAGEOBJ_PATH and not each.level:
            left, bottom, right, top = each.get_bounds()
            if top - bottom < 2.5 < right - left:
                rules[round((top + bottom) / 2)].append((left, right))
    for annotation in _each_annotation(page):
        if pdfium.FPDFAnnot_GetSubtype(annotation) == pdfium.FPDF_ANNOT_STRIKEOUT:
            for index in range(pdfium.FPDFAnnot_CountAttachmentPoints(annotation)):
                box = pdfium.FS_QUADPOINTSF()
                pdfium.FPDFAnnot_GetAttachmentPoints(annotation, index, box)
                rules[round((box.y1 + box.y3) / 2)].append((box.x1, box.x2))
    return rules


def _words(layer: Any, rules: _Rules) -> list[list[layout.Word]]:
    """A list for each direction in which text runs, the commonest first."""
    text: str = layer.get_text_range()
    if len(text) != (count := layer.count_chars()):
        text = "".join(chr(pdfium.FPDFText_GetUnicode(layer, at) or 32) for at in range(count))
    by_angle: dict[int, list[layout.Word]] = defaultdict(list)
    line = 0
    for found in _WORD.finditer(text):
        start, word = found.start(), found[0].translate(_LINE_END_HYPHENS)
        if word != "\n":
            angle = round(math.degrees(pdfium.FPDFText_GetCharAngle(layer, start)) / 45) * 45 % 360
            place = partial(_placed, layer, math.radians(angle), line)
            by_angle[angle] += _pieces(place, word, start, {} if angle else rules)
        line += word == "\n" or word != found[0]
    for words in by_angle.values():
        for each in words:  # PDFium gives an emoji as two halves.
            each.text = each.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return sorted(by_angle.values(), key=len, reverse=True)


def _placed(layer: Any, angle: float, line: int, text: str, index: int) -> layout.Word:
    """One character, on a page turned so that it stands upright."""
    x = ctypes.c_double()
    y = ctypes.c_double()
    pdfium.FPDFText_GetCharOrigin(layer, index, x, y)
    left, bottom, right, top = layer.get_charbox(index, loose=True)
    cos, sin = math.cos(angle), math.sin(angle)
    ends = (left * cos - bottom * sin, right * cos - top * sin)
    size = abs((top - bottom) * cos) + abs((right - left) * sin)
    return layout.Word(text, min(ends), max(ends), x.value * sin + y.value * cos, size or 1, line)


def _pieces(
    place: Callable[[str, int], layout.Word], text: str, start: int, rules: _Rules
) -> list[layout.Word]:
    """A word, cut where a part of it is raised, lowered or struck."""
    first, last = place(text, start), place(text, start + len(text) - 1)
    strokes = _strokes_through(first, rules)
    is_plain = text.isalpha() or len(text) < 3
    if is_plain and not strokes and abs(first.baseline - last.baseline) < 0.05 * first.size:
        first.left, first.right = min(first.left, last.left), max(first.right, last.right)
        return [first]
    pieces: list[layout.Word] = []
    for index, character in enumerate(text, start):
        piece = place(character, index)
        middle = (piece.left + piece.right) / 2
        piece.is_struck = any(a < middle < b for a, b in _strokes_through(piece, rules))
        before = pieces[-1] if pieces else None
        if (
            before
            and before.is_struck == piece.is_struck
            and abs(before.baseline - piece.baseline) < 0.05 * before.size
            and piece.left - before.right < before.size
        ):
            before.text += character
            before.left, before.right = min(before.left, piece.left), max(before.right, piece.right)
        else:
            piece.is_joined = bool(pieces)
            pieces.append(piece)
    return pieces


def _strokes_through(word: layout.Word, rules: _Rules) -> list[tuple[float, float]]:
    low, high = (round(word.baseline + word.size * share) for share in (0.16, 0.42))
    strokes: list[tuple[float, float]] = []
    for height in range(low, high + 1)[:40]:
        strokes += rules.get(height, ())
    return strokes


def _each_annotation(page: Any) -> Iterator[Any]:
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.FPDFPage_GetAnnot(page, index)
        try:
            yield annotation
        finally:
            pdfium.FPDFPage_CloseAnnot(annotation)


def _annotations(document: Any, page: Any, layer: Any) -> Iterator[str]:
    """A form's answers, links, and what was typed over the page are no part of its own text."""
    for annotation in _each_annotation(page):
        kind = pdfium.FPDFAnnot_GetSubtype(annotation)
        if kind == pdfium.FPDF_ANNOT_WIDGET and document.formenv:
            yield _field(document.formenv, annotation)
        elif kind == pdfium.FPDF_ANNOT_LINK:
            action = pdfium.FPDFLink_GetAction(pdfium.FPDFAnnot_GetLink(annotation))
            if size := pdfium.FPDFAction_GetURIPath(document, action, None, 0):
                address = ctypes.create_string_buffer(size)
                pdfium.FPDFAction_GetURIPath(document, action, address, size)
                box = pdfium.FS_RECTF()
                pdfium.FPDFAnnot_GetRect(annotation, box)
                words = layer.get_text_bounded(box.left, box.bottom, box.right, box.top)
                yield f"[link] [{' '.join(words.split())}]({address.value.decode(errors='replace')})"
        elif kind != pdfium.FPDF_ANNOT_POPUP:
            if text := _string(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents"):
                yield f"[note] {text}"


def _field(*field: Any) -> str:
    name = _string(pdfium.FPDFAnnot_GetFormFieldName, *field)
    label = _string(pdfium.FPDFAnnot_GetFormFieldAlternateName, *field)
    value = _string(pdfium.FPDFAnnot_GetFormFieldValue, *field) or "(empty)"
    if choice := _string(pdfium.FPDFAnnot_GetFormFieldExportValue, *field):
        value = f"[{'x' if pdfium.FPDFAnnot_IsChecked(*field) else ' '}] {choice}"
    return f"[field {name}] {f'{label}: ' if label not in ('', name) else ''}{value}"


def _string(getter: Callable[..., int], *arguments: object) -> str:
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(pdfium.FPDF_WCHAR)), size)
    return " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").split())


def _draw(document: Any, index: int) -> Any:
    with contextlib.closing(document[index]) as page:
        scale = min(ocr.LONGEST_SIDE / max(page.get_size()), 300 / 72)
        with contextlib.closing(page.render(scale=scale)) as bitmap:
            return bitmap.to_pil().copy()
