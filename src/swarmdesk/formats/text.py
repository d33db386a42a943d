"""Text as people save it: telling its encoding, and reading its lines in bounded memory."""

import codecs
import contextlib
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from swarmdesk.formats.files import MB, FileError

SAMPLE = 64 * 1024
LONGEST_PIECE = MB
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
LEGACY_CODECS = (
    *("cp1252", "mac_roman", "cp1250", "cp1251", "koi8_r", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "euc_jis_2004", "iso2022_jp_2", "gb18030", "big5hkscs", "cp949"),
)
_CODECS = ("utf-8", "utf-16-le", "utf-16-be", *LEGACY_CODECS)
# With few words to go by, chardet reads Windows' £ as Ł, its € as Ä and its é as Greek,
# and takes a few cells of Japanese kana for Mac Roman.
_WESTERN = re.compile(
    rb"(?:[\x00-\x7f]*+(?:[\x80\xa3]|(?<=[a-z]{2})[\xe4\xe9\xf6\xfc]))++[\x00-\x7f]*+"
)
_KANA = re.compile(rb"(?:\x83[\x40-\x96]){4}")
_LABEL = re.compile(r"""(?:charset|encoding)\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
# Browsers read each of these labels as a wider charset, and pages rely on it.
_WIDER = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
_LENIENT = "swarmdesk.windows"


def _as_windows_text(error: UnicodeError) -> tuple[str, int]:
    """A file's first accent may come after the sample, and is then most often Windows-1252."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_LENIENT, _as_windows_text)


@dataclass(frozen=True)
class Encoding:
    """How a file's bytes stand for text, so that an edit can write them back alike."""

    codec: str = "utf-8"
    bom: bytes = b""

    @property
    def is_guess(self) -> bool:
        return not self.codec.startswith("utf")

    def decode(self, data: bytes) -> str:
        """The text, with any invalid bytes kept so that `encode` gives them back."""
        return data[len(self.bom) :].decode(self.codec, self._lossless)

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(self.codec, self._lossless)

    def open(self, file: BinaryIO) -> io.TextIOWrapper:
        """The text for showing: every line ends in \\n."""
        file.seek(len(self.bom))
        return io.TextIOWrapper(file, self.codec, _LENIENT if self.codec == "utf-8" else "replace")

    @property
    def _lossless(self) -> str:
        wide = self.codec.startswith(("utf-16", "utf-32"))
        return "surrogatepass" if wide else "surrogateescape"


def detect(sample: bytes) -> Encoding | None:
    """The encoding of a text that begins with these bytes, or None if they are not text."""
    for bom, codec in _BOMS.items():
        if sample.startswith(bom):
            return Encoding(codec, bom)
    if _is_utf8(sample):
        return Encoding()
    if b"\0" not in sample and _WESTERN.fullmatch(sample):
        return Encoding("cp1252")
    import chardet

    guess = chardet.detect(sample, include_encodings=_CODECS, compat_names=False)["encoding"]
    if guess == "mac-roman" and _KANA.search(sample):
        return Encoding("cp932")
    return Encoding(guess) if guess else None


def decode(data: bytes, labels: str = "") -> str:
    """The text of a page or a mail. `labels` is a header or tag that may say `charset=...`."""
    encoding = detect(data)
    if encoding is None:
        raise _binary()
    codec = (encoding.is_guess and _declared_codec(labels)) or encoding.codec
    return data[len(encoding.bom) :].decode(codec, "replace")


def encoding_of(file: BinaryIO) -> Encoding:
    """Judged from the file's start. It raises for a binary file."""
    file.seek(0)
    if encoding := detect(file.read(SAMPLE)):
        return encoding
    raise _binary()


def numbered_lines(text: io.TextIOBase, first: int = 1) -> Iterator[tuple[int, str]]:
    """Lines from number `first` on. A huge one comes in pieces that share its number."""
    number = 1
    while block := text.read(LONGEST_PIECE // 4):
        if not block.endswith("\n"):
            block += text.readline(LONGEST_PIECE)
        ends = block.count("\n")
        if number + ends >= first:
            lines = block.removesuffix("\n").split("\n")
            skipped = max(0, first - number)
            yield from enumerate(lines[skipped:], number + skipped)
        number += ends


def _is_utf8(sample: bytes) -> bool:
    """Nearly every file is, even with a byte astray, and needs no detector loaded."""
    if b"\0" in sample[:SAMPLE] or b"\x1b$" in sample:
        return False
    text = codecs.utf_8_decode(sample, "replace", len(sample) != SAMPLE)[0]
    invalid = text.count("\ufffd") - sample.count("\ufffd".encode())
    return invalid * 3 <= len(text) - len(text.encode("ascii", "ignore"))


def _declared_codec(labels: str) -> str | None:
    for label in _LABEL.findall(labels):
        with contextlib.suppress(LookupError, UnicodeError):
            b"text".decode(label, "replace")  # Some codecs, such as base64, are not for text.
            name = codecs.lookup(label).name
            if not name.startswith("utf"):
                return _WIDER.get(name, name)
    return None


def _binary() -> FileError:
    return FileError(
        "binary", "It is a binary file of a kind that cannot be read. Ask for a PDF, or use code."
    )
