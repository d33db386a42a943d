"""Rich text. striprtf gives the words, once what it would drop in silence has been spelt out."""

import contextlib
import re
from collections.abc import Iterator
from typing import BinaryIO

from striprtf.striprtf import rtf_to_text

from swarmdesk.core.text import well_formed
from swarmdesk.formats.parts import Document, whole

_TOKEN = re.compile(r"(?:\\\*\s*)?\\([a-z]+)(-?\d+)? ?|\\'..|\\.|[{}]|[^\\{}]+", re.DOTALL | re.I)
_MARKS = {"super": "raised", "up": "raised", "sub": "lowered", "dn": "lowered"}
_MARKS |= {"strike": "struck", "striked": "struck", "deleted": "struck", "v": "hidden"}
_BRACKETS = {"raised": ("^(", ")"), "lowered": ("_(", ")"), "struck": ("~~", "~~")}
_BRACKETS |= {"hidden": ("[hidden: ", "]")}
_ASIDES = {"footnote": "footnote", "annotation": "comment", "shptxt": "text box"}
_ASIDES |= dict.fromkeys(("header", "headerl", "headerr", "headerf"), "header")
_ASIDES |= dict.fromkeys(("footer", "footerl", "footerr", "footerf"), "footer")
_UNWRAPPED = {"shp", "shpinst", "listtext", "pntext", "shppict"}
_NAMED = {
    "pict": "[picture]",
    "objdata": "[embedded file, left out]",
    "mmath": "[equation, left out]",
}
_LINK = re.compile(r'[^"}]{0,300}HYPERLINK\s+"([^"{}]{1,2000})"')
_ONLY_FOR_RTF = re.compile(r"\\htmlrtf1?(?!\d).*?\\htmlrtf0 ?", re.DOTALL)


@contextlib.contextmanager
def read(file: BinaryIO) -> Iterator[Document]:
    """Paragraphs and table rows, with headers, notes and comments where they are stored."""
    yield whole([to_text(file.read())])


def to_text(data: bytes) -> str:
    """The text of an RTF file."""
    return _stripped("".join(_spelt_out(_source(data))))


def wrapped_html(data: bytes) -> str | None:
    """The page that Outlook has wrapped in RTF, if it is one."""
    if b"\\fromhtml" not in data[:1024]:
        return None
    return _stripped(re.sub(r"\\\*\\htmltag\d* ?", "", _ONLY_FOR_RTF.sub("", _source(data))))


def _source(data: bytes) -> str:
    escaped = re.sub(
        rb"[\x80-\xff]", lambda byte: b"\\'%02x" % byte[0][0], data.removeprefix(b"\xef\xbb\xbf")
    )
    return escaped.decode("ascii")


def _stripped(source: str) -> str:
    text: str = rtf_to_text(source, errors="replace")
    return well_formed(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _spelt_out(source: str) -> Iterator[str]:
    groups: list[tuple[set[str], str]] = [(set(), "")]  # Each one's marks, and the text to end it.
    shown: list[str] = []
    for token in _TOKEN.finditer(source):
        text, word, (marks, ending) = token[0], token[1], groups[-1]
        is_text = (word is None and text not in "{}" and text.strip("\r\n") != "") or word == "u"
        if is_text or word in ("par", "cell") or text == "}":
            wanted = sorted(marks) if is_text else []
            if wanted != shown:
                yield from (_BRACKETS[mark][1] for mark in reversed(shown))
                yield from (_BRACKETS[mark][0] for mark in wanted)
                shown = wanted
        if text == "{":
            groups.append((set(marks), ""))
        elif text == "}" and groups[1:]:
            yield groups.pop()[1]
        elif word in _MARKS:
            (marks.discard if token[2] == "0" else marks.add)(_MARKS[word])
        elif word in ("plain", "nosupersub"):
            marks -= set(_BRACKETS) if word == "plain" else {"raised", "lowered"}
        elif word in _ASIDES:
            groups[-1], text = (set(), "]" + ending), f"{{}} [{_ASIDES[word]}: "
        elif word == "fldinst" and groups[2:] and (link := _LINK.match(source, token.end())):
            # The space hides it from striprtf, which gives every link of a line the last address.
            groups[-2], text = (groups[-2][0], f"{{}} <{link[1]}>"), "\\*\\fldinst "
        elif word in _NAMED:
            yield f"{{}}{_NAMED[word]}"
        elif word in _UNWRAPPED:
            text = "{}"
        yield text
