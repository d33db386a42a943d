"""Fonts for a PDF, chosen for each letter from those that are installed."""

import contextlib
import itertools
import os
import unicodedata
from collections.abc import Iterator
from functools import cache
from html import escape
from pathlib import Path

from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from swarmdesk.formats.files import FileError

_FOLDERS = (
    *("/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "~/.fonts"),
    *("/System/Library/Fonts", "/Library/Fonts", "~/Library/Fonts", r"C:\Windows\Fonts"),
)
# Regular, bold, italic and bold italic. The last family comes with ReportLab.
_FAMILIES = (
    (
        "liberationsans-regular",
        "liberationsans-bold",
        "liberationsans-italic",
        "liberationsans-bolditalic",
    ),
    ("arial", "arialbd", "ariali", "arialbi"),
    ("arial", "arial bold", "arial italic", "arial bold italic"),
    ("dejavusans", "dejavusans-bold", "dejavusans-oblique", "dejavusans-boldoblique"),
    ("vera", "verabd", "verait", "verabi"),
)
_WIDE = ("dejavusans", "arial unicode", "msyh", "malgun", "seguisym", "droidsansfallbackfull")
BODY = "Body"


@cache
def register() -> None:
    """Make `BODY` and its bold and italic known to ReportLab."""
    family = next(each for each in _FAMILIES if each[0] in _files() and each[1] in _files())
    names = (BODY, f"{BODY}-Bold", f"{BODY}-Italic", f"{BODY}-BoldItalic")
    for name, file in zip(names, family, strict=True):
        pdfmetrics.registerFont(TTFont(name, _files().get(file, _files()[family[0]])))
    pdfmetrics.registerFontFamily(BODY, *names)


def needs_shaping(text: str) -> bool:
    """Whether it has a script that runs from the right or joins its letters, as ReportLab's do not."""
    return any(
        "\u0900" <= letter <= "\u109f" or unicodedata.bidirectional(letter) in ("R", "AL")
        for letter in set(text)
    )


def markup(text: str, *, code: bool = False) -> str:
    """Text for a ReportLab paragraph. A letter that no font has is an error, never a blank."""
    pieces = []
    for font, letters in itertools.groupby(unicodedata.normalize("NFC", text), font_for):
        piece = escape("".join(letters), quote=False) if font else ""
        font = "Courier" if code and font == BODY and piece.isascii() else font
        pieces.append(piece if font in (BODY, "") else f'<font name="{font}">{piece}</font>')
    return "".join(pieces)


@cache
def font_for(letter: str) -> str:
    """Empty for a mark that is not drawn."""
    register()
    if unicodedata.category(letter) == "Cf" or "\ufe00" <= letter <= "\ufe0f":
        return ""
    if letter.isspace():
        return BODY
    for name in itertools.chain([BODY], _others()):
        if pdfmetrics.getFont(name).face.charToGlyph.get(ord(letter)):
            return name
    raise FileError(
        "unsupported",
        f"No installed TrueType font has {letter} (U+{ord(letter):04X}). Leave it out, write a "
        ".docx, or have the user install a font for it.",
    )


def _others() -> Iterator[str]:
    return filter(_is_loaded, sorted(_files(), key=lambda name: (name not in _WIDE, len(name))))


@cache
def _is_loaded(name: str) -> bool:
    with contextlib.suppress(
        Exception
    ):  # Many cannot be embedded, or have outlines of another kind.
        if name in _files():
            pdfmetrics.registerFont(TTFont(name, _files()[name]))
            pdfmetrics.registerFontFamily(name, name, name, name, name)
            return True
    return False


@cache
def _files() -> dict[str, str]:
    import reportlab

    folders = [str(Path(reportlab.__file__).with_name("fonts")), *map(os.path.expanduser, _FOLDERS)]
    files = {}
    for folder in folders:
        for path in sorted(Path(folder).rglob("*.[tT][tT][fFcC]")):
            files[path.stem.lower()] = str(path)
    return files
