"""Mail as every provider gives it and takes it."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any, Self

from swarmdesk.formats.mail import MailMessage

PURGED = ("TRASH", "SPAM")
"""Providers delete for good, after about 30 days, whatever has one of these labels."""
FLAGS = ("UNREAD", "STARRED")


@dataclass(frozen=True, kw_only=True)
class Mail(MailMessage):
    """A message in a mailbox. One from a search has its headers and a preview, but no body."""

    id: str
    thread: str = ""
    labels: Sequence[str] = ()
    """Its folder and flags, named as Gmail's are: INBOX, SENT, DRAFT, TRASH, SPAM, UNREAD, STARRED."""
    time: datetime | None = None
    """When it arrived."""
    snippet: str = ""
    has_files: bool = False

    @property
    def order(self) -> float:
        return self.time.timestamp() if self.time else 0.0

    @property
    def preview(self) -> str:
        return self.snippet or self.text

    @property
    def everyone(self) -> list[str]:
        """The addresses that it is to, copies included, each once."""
        lines = [*self.addresses("to"), *self.addresses("cc"), *self.addresses("bcc")]
        return list(dict.fromkeys(lines))

    @property
    def message_id(self) -> str:
        return self.header("message-id")

    @property
    def references(self) -> list[str]:
        """The Message-IDs of what it answers, oldest first."""
        line = f"{self.header('references')} {self.header('in-reply-to')}"
        words = line.replace(">", "> ").split()
        return list(dict.fromkeys(word for word in words if word[0] == "<" and word[-1] == ">"))

    @property
    def digest(self) -> str:
        """Changes with any edit."""
        headers = [self.header(name) for name in ("to", "cc", "bcc", "subject")]
        bodies = {kind: body for kind in ("text/plain", "text/html") if (body := self.source(kind))}
        whole = [self.id, headers, bodies, [each.name for each in self.attachments]]
        return hashlib.sha256(ascii(whole).encode()).hexdigest()


@dataclass(frozen=True)
class Page:
    """What a search found, newest first."""

    mails: Sequence[Mail]
    token: str | None = None
    """Given back to `search`, it finds the next ones."""
    note: str = ""
    """What could not be searched."""


@dataclass(frozen=True)
class Draft:
    """An unsent mail. Its id stays the same when it is revised."""

    id: str
    mail: Mail


@dataclass(frozen=True)
class File:
    """An attachment on its way out."""

    name: str
    type: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Original:
    """The mail that a reply answers."""

    id: str
    thread: str
    references: Sequence[str] = ()
    """The Message-IDs of its thread, ending with its own."""


@dataclass(frozen=True, kw_only=True)
class Outgoing:
    """A mail exactly as it will go."""

    to: Sequence[str] = ()
    cc: Sequence[str] = ()
    bcc: Sequence[str] = ()
    subject: str = ""
    text: str = ""
    html: str | None = None
    files: Sequence[File] = ()
    answers: Original | None = None

    @property
    def lines(self) -> dict[str, Sequence[str]]:
        return {"to": self.to, "cc": self.cc, "bcc": self.bcc}

    @property
    def everyone(self) -> list[str]:
        return list(dict.fromkeys([*self.to, *self.cc, *self.bcc]))

    def to_json(self) -> dict[str, Any]:
        files = [
            [each.name, each.type, base64.b64encode(each.data).decode()] for each in self.files
        ]
        return asdict(replace(self, files=())) | {"files": files}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        files = [File(name, kind, base64.b64decode(data)) for name, kind, data in stored["files"]]
        answers = Original(**stored["answers"]) if stored["answers"] else None
        return cls(**{**stored, "files": files, "answers": answers})


@dataclass(frozen=True)
class Receipt:
    """What became of a mail that left."""

    id: str | None = None
    refused: Mapping[str, str] = field(default_factory=dict)
    """By address, why the server would not take it for that recipient."""
    warning: str = ""
