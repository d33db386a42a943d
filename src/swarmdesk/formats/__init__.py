"""Reading documents as lines of text, by page, sheet or slide.

- Text comes as a person would see it: values under their columns, `10^6`, `H_(2)O`, `~~struck~~`
  and links. Pictures, comments and whatever is left out are named in brackets. Tracked changes are
  shown as accepted.
- PDF, up to 500 MB, with form fields. Columns are inferred from positions. `page` takes `3`, `3-9`
  or `3-`, and elsewhere a sheet, slide, chapter or member.
- Word, PowerPoint, Excel, OpenDocument and EPUB, up to 256 MB. Cells come in their formats, with
  dates as YYYY-MM-DD. Digits that a format hides follow: `13% (=12.5%)`.
- `.xls`, RTF, `.eml`, `.msg` and notebooks, up to 64 MB; with LibreOffice also `.doc`, `.ppt` and
  `.xlsb`. HTML and `.vcf`, up to 32 MB, and `.ics` up to 16. CSV and `.zip`, of any size.
- Pictures and scans, five to a call, up to 50 MB and 80 megapixels. Their text needs Tesseract.
- HTML is refused past 10,000 nested levels, or fewer in a source with over 20,000 closing tags.
- `raw` gives the source of a text format. An encoding other than Unicode's is a guess, and the
  result names it.
- Parsing ends after 100 seconds or at 1.5 GB. Encrypted and damaged files are refused, as is one
  that unpacks to over 256 MB, 48 MB of XML (sheets aside), 10,000 members, or (past 16 MB) 200
  times its size.
"""

import contextlib
import importlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath
from typing import BinaryIO

from swarmdesk.core.errors import SwarmdeskError
from swarmdesk.formats import archive
from swarmdesk.formats.files import MB, FileError, encrypted, size_of
from swarmdesk.formats.parts import Document

# By format: the module whose `read(file)` opens it, and the largest file in MB.
_READERS = {
    "pdf": ("pdf", 500),
    "docx": ("word", 256),
    "xlsx": ("workbook", 256),
    "pptx": ("slides", 256),
    "odf": ("opendocument", 256),
    "xls": ("old_workbook", 64),
    "rtf": ("rtf", 64),
    "epub": ("epub", 256),
    "zip": ("zip", None),
    "image": ("images", 50),
    "csv": ("csv", None),
    "html": ("html", 32),
    "eml": ("mail", 64),
    "msg": ("outlook", 64),
    "ics": ("calendar_file", 16),
    "vcf": ("contact_cards", 32),
    "ipynb": ("notebook", 64),
}
_CONVERTED = {"doc": "docx", "ppt": "pptx", "xlsb": "xlsx"}
_LARGEST_CONVERTED = 64
_TEXT_FORMATS = {
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".eml", ".mht", ".mhtml"), "eml"),
    **dict.fromkeys((".fodt", ".fods", ".fodp"), "odf"),
    **{f".{kind}": kind for kind in ("ipynb", "ics", "vcf")},
}
_IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff"}
_PACKED_SUFFIXES = {
    *(".pdf", ".docx", ".docm", ".dotx", ".xlsx", ".xlsm", ".xltx", ".xlsb", ".pptx", ".pptm"),
    *(".ppsx", ".doc", ".xls", ".ppt", ".odt", ".ods", ".odp", ".epub", ".zip"),
}
BINARY_SUFFIXES = {*_PACKED_SUFFIXES, *_IMAGE_SUFFIXES}
DOCUMENT_SUFFIXES = (*sorted(_PACKED_SUFFIXES), ".rtf", ".eml", ".msg")
"""Files whose words a search of their bytes would miss."""
_IMAGE_STARTS = (b"\x89PNG\r\n", b"\xff\xd8\xff", b"II*\0", b"MM\0*")
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_STREAMS = {"WordDocument": "doc", "PowerPoint Document": "ppt", "Workbook": "xls", "Book": "xls"}
_STREAMS |= {"__properties_version1.0": "msg"}


def format_of(path: PurePath, file: BinaryIO, *, raw: bool) -> str | None:
    """None for plain text. What a file holds counts for more than its name.

    Nothing is parsed here, so `zip` and `compound` stand for all that comes in those containers.
    """
    file.seek(0)
    head, suffix = file.read(1024), path.suffix.lower()
    file.seek(0)
    if head.startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in head):
        return "pdf"
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "zip"
    if head.startswith(_COMPOUND_FILE):
        return "compound"
    if head.startswith(_IMAGE_STARTS) or suffix in _IMAGE_SUFFIXES:
        return "image"
    if raw:
        return None
    if head.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{\\rtf"):
        return "rtf"
    if suffix in (".xls", ".doc"):  # Banks and web apps export text under these names.
        markup = head.lower().replace(b"\0", b"")
        if b"<html" in markup or b"<table" in markup:
            return "html"
        if b"schemas-microsoft-com:office:spreadsheet" in markup:
            return "xlsb"  # Excel's XML of 2003 takes the same way, through LibreOffice.
        return "xls" if head.startswith(b"\x09") and b"\0" in head[:4] else "csv"
    if suffix in BINARY_SUFFIXES:
        raise _damaged(suffix[1:], "it does not begin as one does")
    return _TEXT_FORMATS.get(suffix)


def hides_source(path: PurePath) -> bool:
    """Whether it is a text file of which, without `raw`, only a part is shown."""
    return _TEXT_FORMATS.get(path.suffix.lower(), "csv") != "csv"


@contextlib.contextmanager
def opened(kind: str, file: BinaryIO) -> Iterator[Document]:
    """The document. Parts are parsed as they are read, so damage can come to light in the block.

    This parses in the calling process: `excerpts` and `passages` call it in an isolated one.
    """
    try:
        if kind in ("zip", "compound"):
            kind = archive.format_of(file) if kind == "zip" else _compound_format(file)
        module, most = _READERS.get(kind) or (_READERS[_CONVERTED[kind]][0], _LARGEST_CONVERTED)
        if most and size_of(file) > most * MB:
            raise FileError("too_large", f"It is over {most} MB, the limit for its kind. Split it.")
        file.seek(0)
        if kind in _CONVERTED:
            from swarmdesk.formats import libreoffice

            file = libreoffice.converted(file.read(), kind, _CONVERTED[kind])
        with importlib.import_module(f"{__name__}.{module}").read(file) as document:
            yield replace(
                document, format=kind, holds_mail=document.holds_mail or kind in ("eml", "msg")
            )
    except (SwarmdeskError, MemoryError):
        raise
    except Exception as error:  # Parsers raise almost anything at a damaged file.
        raise _damaged(kind, f"{type(error).__name__}: {str(error)[:120]}") from error


def _damaged(kind: str, cause: str) -> FileError:
    kind = "Office" if kind == "compound" else kind
    return FileError(
        "damaged", f"It is damaged, or not a real {kind} file ({cause}). Ask for a fresh copy."
    )


def _compound_format(file: BinaryIO) -> str:
    import olefile

    with olefile.OleFileIO(file) as streams:
        if streams.exists("EncryptedPackage") or streams.exists("EncryptedSummary"):
            raise encrypted()
        kind = next((kind for name, kind in _STREAMS.items() if streams.exists(name)), None)
        if kind == "doc" and streams.openstream("WordDocument").read(12)[11] & 1:
            raise encrypted()
    if kind is None:
        raise FileError(
            "unsupported", "It is no Word, Excel, PowerPoint or Outlook file. Ask for a PDF."
        )
    return kind
