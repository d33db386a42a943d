"""Making other people's text safe to store and to show."""

import re
import unicodedata
from urllib.parse import urldefrag

_NOT_PLAIN = re.compile(r"[^\x20-\x7e\n\t]")
# Joiners are needed by emoji and by Persian and Indic spelling, and cannot reorder or hide text.
_JOINERS = "\u200c\u200d"
_URL = re.compile(r"https?://[^\s<>\"`\\]+", re.IGNORECASE)


def printable(text: str) -> str:
    """Spell out control, direction and invisible characters, so that none can disguise a text."""
    return _NOT_PLAIN.sub(_spell_out, text.replace("\r\n", "\n"))


def one_line(text: str, width: int | None = None) -> str:
    line = printable(" ".join(text.split()))
    return line if width is None or len(line) <= width else line[: width - 1] + "…"


def well_formed(text: str) -> str:
    """Replace lone surrogates, which no database or provider accepts."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode("utf-8")


def find_urls(text: str) -> set[str]:
    """The URLs in a text, each with and without the punctuation that may belong to the sentence."""
    found = set()
    for match in _URL.findall(text):
        for url in match.split("]("):
            found.add(url_key(url))
            while url and url[-1] in ".,;:!?)]}'*_":
                url = url[:-1]
                found.add(url_key(url))
    return found


def url_key(url: str) -> str:
    """A URL without the parts that never reach its server."""
    try:
        return urldefrag(url.strip()).url.rstrip("/")
    except ValueError:
        return url


def _spell_out(match: re.Match[str]) -> str:
    char = match.group()
    if char in _JOINERS or unicodedata.category(char) not in ("Cc", "Cf", "Cs", "Zl", "Zp"):
        return char
    return char.encode("unicode_escape").decode("ascii")
