"""Outlook's .msg files, turned into ordinary mail for the reader of that."""

import codecs
import contextlib
import io
import mimetypes
import struct
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from email.headerregistry import Address
from email.message import EmailMessage
from typing import Any, BinaryIO

import olefile

from swarmdesk.formats import mail, rtf, text
from swarmdesk.formats.parts import Document

# The properties' numbers, from Microsoft's MS-OXPROPS.
_SUBJECT, _CLASS, _SENT, _DELIVERED, _BODY, _RTF, _HTML = (
    0x37,
    0x1A,
    0x39,
    0xE06,
    0x1000,
    0x1009,
    0x1013,
)
_CODE_PAGE, _INTERNET_CODE_PAGE, _RECIPIENT_TYPE, _ATTACHED = 0x3FFD, 0x3FDE, 0xC15, 0x3701
_SENDER = ((0x42, 0xC1A), (0x5D02, 0x5D01, 0x65, 0xC1F))
_RECIPIENT = ((0x3001,), (0x39FE, 0x3003))
_FILE_NAMES, _TIMES = (0x3707, 0x3704, 0x3001), {"Starts": 0x60, "Ends": 0x61}
_TOP_HEADER, _EMBEDDED_HEADER, _OTHER_HEADER = 32, 24, 8


@contextlib.contextmanager
def read(file: BinaryIO) -> Iterator[Document]:
    """The message as its .eml would read."""
    with mail.read(io.BytesIO(bytes(to_message(file)))) as document:
        yield document


def to_message(file: BinaryIO) -> EmailMessage:
    """The message with its attachments, and any messages attached to it."""
    with olefile.OleFileIO(file) as streams:
        return _message(_Item(streams, streams.root, "", _TOP_HEADER, "cp1252"))


class _Item:
    """A message, recipient or attachment: a folder of properties."""

    def __init__(self, streams: Any, entry: Any, path: str, header: int, codec: str) -> None:
        self._streams, self._entry, self._path = streams, entry, path
        table = self._stream("__properties_version1.0")[header:]
        rows = struct.iter_unpack("<HH4xQ", table[: len(table) // 16 * 16])
        self.numbers = {
            key: value & 0xFFFFFFFF if kind == 3 else value for kind, key, value in rows
        }
        self.codec = _codec(self.numbers.get(_CODE_PAGE)) or codec

    def data(self, key: int, kind: str = "0102") -> bytes:
        return self._stream(f"__substg1.0_{key:04X}{kind}")

    def text(self, key: int) -> str:
        wide = self.data(key, "001F").decode("utf-16-le", "replace")
        narrow = self.data(key, "001E")
        if narrow and _CODE_PAGE not in self.numbers:
            return text.decode(narrow.rstrip(b"\0") or b" ", f"charset={self.codec}")
        return (wide or narrow.decode(self.codec, "replace")).rstrip("\0")

    def line(self, *keys: int) -> str:
        return " ".join(next(filter(None, map(self.text, keys)), "").split())

    def time(self, key: int) -> datetime | None:
        with contextlib.suppress(KeyError, OverflowError):
            return datetime(1601, 1, 1, tzinfo=UTC) + timedelta(
                microseconds=self.numbers[key] // 10
            )
        return None

    def items(self, prefix: str, header: int = _OTHER_HEADER) -> Iterator["_Item"]:
        for entry in self._entry.kids:
            if entry.name.startswith(prefix) and entry.entry_type == olefile.STGTY_STORAGE:
                yield _Item(self._streams, entry, f"{self._path}{entry.name}/", header, self.codec)

    def _stream(self, name: str) -> bytes:
        if name.lower() not in self._entry.kids_dict:
            return b""
        return bytes(self._streams.openstream(self._path + name).read())


def _codec(page: int | None) -> str | None:
    names = {65001: "utf-8", 28591: "cp1252", 20127: "cp1252", 50220: "iso2022_jp"}
    with contextlib.suppress(LookupError):
        return codecs.lookup(names.get(page or 0, f"cp{page}")).name
    return None


def _message(item: _Item) -> EmailMessage:
    message = EmailMessage()
    if sender := _person(item, *_SENDER):
        message["From"] = sender
    recipients = list(item.items("__recip_"))
    for role, header in enumerate(("To", "Cc", "Bcc"), 1):
        chosen = (each for each in recipients if each.numbers.get(_RECIPIENT_TYPE, 1) & 3 == role)
        if people := ", ".join(filter(None, (_person(each, *_RECIPIENT) for each in chosen))):
            message[header] = people
    if sent := item.time(_SENT) or item.time(_DELIVERED):
        message["Date"] = sent
    message["Subject"] = item.line(_SUBJECT)
    _set_body(message, item)
    for attached in item.items("__attach_"):
        name = attached.line(*_FILE_NAMES) or "unnamed"
        inner = next(attached.items(f"__substg1.0_{_ATTACHED:04X}000D", _EMBEDDED_HEADER), None)
        if inner and inner.numbers:
            message.add_attachment(_message(inner), filename=name)
        else:
            kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
            kind = "application/octet-stream" if kind.startswith("message/") else kind
            message.add_attachment(attached.data(_ATTACHED), *kind.split("/"), filename=name)
    return message


def _person(item: _Item, names: tuple[int, ...], addresses: tuple[int, ...]) -> str:
    name = item.line(*names)
    # Within a company the address may be Exchange's own, which means nothing elsewhere.
    user, _, domain = next((a for a in map(item.line, addresses) if "@" in a), "").rpartition("@")
    if not user:
        return name and f'"{name.replace(chr(34), "")}":;'
    return str(Address("" if name == f"{user}@{domain}" else name, user, domain))


def _set_body(message: EmailMessage, item: _Item) -> None:
    plain, page = item.text(_BODY), item.text(_HTML)
    if data := item.data(_HTML).rstrip(b"\0"):
        page = text.decode(data, f"charset={_codec(item.numbers.get(_INTERNET_CODE_PAGE))}")
    if not page and (packed := item.data(_RTF)):
        from compressed_rtf import decompress

        rich = decompress(packed)
        page, plain = rtf.wrapped_html(rich) or "", plain or rtf.to_text(rich)
    kind = item.line(_CLASS)
    if kind and not kind.lower().startswith(("ipm.note", "report.")):
        times = [f"{label}: {when}" for label, key in _TIMES.items() if (when := item.time(key))]
        note = f"[An Outlook item of the kind {kind}. Its own fields are left out.]"
        plain, page = "\n".join([note, *times, plain]), ""
    message.set_content(page or plain, subtype="html" if page else "plain")
