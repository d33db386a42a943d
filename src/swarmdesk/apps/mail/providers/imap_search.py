"""Searching an IMAP folder from its newest end, so that the cost does not grow with its size."""

import contextlib
import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from typing import Any

from imapclient import IMAPClient
from imapclient.datetime_util import format_criteria_date
from imapclient.exceptions import ProtocolError

from swarmdesk.apps.mail.providers.imap_session import Folder
from swarmdesk.apps.mail.query import Term
from swarmdesk.apps.mail.records import Mail
from swarmdesk.core.errors import ToolError
from swarmdesk.formats import mail as mime

_HEADERS = (
    "FROM TO CC BCC REPLY-TO SUBJECT DATE MESSAGE-ID IN-REPLY-TO REFERENCES "
    "LIST-ID LIST-UNSUBSCRIBE PRECEDENCE AUTO-SUBMITTED X-AUTOREPLY"
)
_SUMMARY = ["FLAGS", "INTERNALDATE", "RFC822.SIZE", f"BODY.PEEK[HEADER.FIELDS ({_HEADERS})]"]
_KEYS = {"from": "FROM", "to": "TO", "cc": "CC", "bcc": "BCC", "subject": "SUBJECT", "text": "TEXT"}
_PREVIEW_BYTES = {"plain": 800, "html": 12_000}
_STUB_BYTES = 80  # A shorter plain part beside HTML may say only that it needs HTML.
_DAY = timedelta(days=1)
_BATCH = 500


@dataclass(frozen=True)
class Hit:
    """Where a message is. The number holds only as long as the folder's `validity`."""

    folder: Folder
    validity: int
    uid: int
    time: datetime


def newest(client: IMAPClient, folder: Folder, terms: Sequence[Term], wanted: int) -> list[Hit]:
    """A folder's newest matches. Mail that arrived on one day is taken to be numbered in order."""
    state = client.select_folder(folder.path, readonly=True)
    if not state[b"EXISTS"]:
        return []
    criteria = []
    others = []  # Searched for apart, since `search` can quote only a query that is all ASCII.
    for term in terms:
        if term.value.isascii():
            criteria += _criteria(term)
        else:
            others += _criteria(term)
    if folder.holds_everything and client.has_capability("X-GM-EXT-1"):
        criteria += ["X-GM-RAW", Text("-in:inbox -in:sent -in:drafts")]
    checked_here = [term for term in terms if term.field in ("after", "before", "attachment")]
    next_uid = state.get(b"UIDNEXT") or max(client.search(["*"]), default=0) + 1
    top = next_uid - 1
    width = wanted
    hits: list[Hit] = []
    while top > 0:
        bottom = max(1, top - width + 1)
        # Mail that was moved here has a high number and an old date, so newer mail may lie below.
        later = ["SINCE", (hits[-1].time + _DAY).date()] if len(hits) >= wanted else []
        among = ["UID", f"{bottom}:{top}", *later]
        uids = sorted(search(client, [*among, *criteria]))
        if uids and others:
            uids = sorted(set(uids).intersection(search(client, [*among, *others])))
        taken = uids[-max(wanted, 100 if checked_here else 0) :]
        for uid, time in _passing(client, taken, checked_here):
            hits.append(Hit(folder, state[b"UIDVALIDITY"], uid, time))
        hits = sorted(hits, key=lambda hit: (hit.time, hit.uid), reverse=True)[:wanted]
        if len(taken) < len(uids):
            top = taken[0] - 1
        else:
            top, width = bottom - 1, top if later and not uids else width * 8
    return hits


class Text(str):
    """A search criterion that is someone's words, and not one of IMAP's own."""


def search(client: IMAPClient, criteria: Sequence[object]) -> list[int]:
    """The numbers of the selected folder's matches."""
    if not all(word.isascii() for word in criteria if isinstance(word, Text)):
        return list(client.search(["UNDELETED", *criteria], "UTF-8"))
    # Written out here, since the library leaves a text with a bracket in it unquoted.
    return list(client.search(" ".join(["UNDELETED", *map(_spelt, criteria)])))


def _spelt(word: object) -> str:
    if isinstance(word, Text):
        return '"{}"'.format(word.replace("\\", "\\\\").replace('"', '\\"'))
    return format_criteria_date(word).decode() if isinstance(word, date) else str(word)


def summaries(
    client: IMAPClient, folder: Folder, uids: Sequence[int], *, previews: bool = False
) -> dict[int, Mail]:
    """The headers and labels of messages in the selected folder. No attachment is fetched."""
    fetched = _fetch(client, uids, [*_SUMMARY, *(["BODYSTRUCTURE"] if previews else [])])
    mails = {uid: _summary(folder, data) for uid, data in fetched.items() if b"RFC822.SIZE" in data}
    if not previews:
        return mails
    sections: dict[tuple[str, str], dict[int, Any]] = defaultdict(dict)
    for uid in mails:
        parts = list(_leaves(fetched[uid].get(b"BODYSTRUCTURE")))
        mails[uid] = replace(mails[uid], has_files=any(_is_file(part) for _, part in parts))
        if chosen := _text_part(parts):
            sections[chosen[0], _word(chosen[1][1])][uid] = chosen[1]
    for (section, subtype), structures in sections.items():
        item = f"BODY.PEEK[{section}]<0.{_PREVIEW_BYTES[subtype]}>"
        for uid, data in _fetch(client, list(structures), [item]).items():
            mails[uid] = replace(mails[uid], snippet=_snippet(structures[uid], _content(data)))
    return mails


def size_in(mail_id: str) -> int | None:
    """An id begins with its message's size, by which any server can find it in any folder."""
    size, _, digest = mail_id.partition("-")
    with contextlib.suppress(ValueError):
        if len(digest) == 8 and 0 <= int(size, 16) < 2**31:
            return int(size, 16)
    return None


def _summary(folder: Folder, data: dict[bytes, Any]) -> Mail:
    headers, flags = mime.parse(_content(data) + b"\r\n"), data.get(b"FLAGS", ())
    time = _arrival(data)
    # These stay the same through a move and a renumbering, and no two messages share them all.
    identity = [headers.get(name) for name in ("message-id", "date", "from", "to", "subject")]
    digest = hashlib.sha256(ascii([identity, time.timestamp()]).encode()).hexdigest()[:8]
    labels = [folder.label]
    labels += [] if b"\\Seen" in flags else ["UNREAD"]
    labels += ["STARRED"] if b"\\Flagged" in flags else []
    mail = Mail(headers, id=f"{data[b'RFC822.SIZE']:x}-{digest}", labels=labels, time=time)
    root = next(iter(mail.references), mail.message_id) or mail.id
    return replace(mail, thread=hashlib.sha256(root.encode()).hexdigest()[:12])


def _criteria(term: Term) -> list[object]:
    """What the server can check of a term. It knows only days, and nothing of attachments."""
    if term.moment:
        if (term.field == "after") != term.negated:
            return ["SINCE", (term.moment - _DAY).date()]
        return ["BEFORE", (term.moment + 2 * _DAY).date()]
    if term.field == "flag":
        present, absent = ("UNSEEN", "SEEN") if term.value == "UNREAD" else ("FLAGGED", "UNFLAGGED")
        return [absent if term.negated else present]
    if term.field == "attachment" and not term.negated:
        is_text = ["HEADER", "Content-Type", "text/"]
        is_named = ["OR", "HEADER", "Content-Type", "name", "HEADER", "Content-Disposition", "name"]
        return ["OR", "NOT", *is_text, *is_named]
    if term.field in _KEYS:
        return [*(["NOT"] if term.negated else []), _KEYS[term.field], Text(term.value)]
    return []


def _passing(
    client: IMAPClient, uids: Sequence[int], terms: Sequence[Term]
) -> Iterator[tuple[int, datetime]]:
    needs_parts = any(term.field == "attachment" for term in terms)
    items = ["INTERNALDATE", *(["BODYSTRUCTURE"] if needs_parts else [])]
    for uid, data in _fetch(client, uids, items).items():
        has_files = any(_is_file(part) for _, part in _leaves(data.get(b"BODYSTRUCTURE")))
        time = _arrival(data)
        if terms:
            mail = Mail(mime.build(()), id="", time=time, has_files=has_files)
            if not all(term.holds_for(mail) for term in terms):
                continue
        yield uid, time


def _fetch(
    client: IMAPClient, uids: Sequence[int], items: list[str]
) -> dict[int, dict[bytes, Any]]:
    """A message whose structure the library cannot parse is fetched without it."""
    found: dict[int, dict[bytes, Any]] = {}
    for start in range(0, len(uids), _BATCH):
        batch = uids[start : start + _BATCH]
        try:
            found |= client.fetch(batch, items)
        except (ProtocolError, RecursionError, ValueError, IndexError):
            if "BODYSTRUCTURE" not in items:
                raise ToolError("The server's answer could not be read. Try again later.") from None
            plain = [each for each in items if each != "BODYSTRUCTURE"]
            for uid in batch:
                found |= _fetch(client, [uid], items if len(batch) > 1 else plain)
    return found


def _arrival(data: dict[bytes, Any]) -> datetime:
    time: datetime | None = data.get(b"INTERNALDATE")
    return time.astimezone(UTC) if time else datetime.fromtimestamp(0, UTC)


def _content(data: dict[bytes, Any]) -> bytes:
    return next((value or b"" for key, value in data.items() if key.startswith(b"BODY[")), b"")


def _leaves(structure: Any, section: str = "") -> Iterator[tuple[str, Any]]:
    """Each part of a BODYSTRUCTURE that is no multipart, with its section number."""
    if structure and isinstance(structure[0], list):
        for number, inner in enumerate(structure[0], 1):
            yield from _leaves(inner, f"{section}.{number}".lstrip("."))
    elif structure and len(structure) > 6:
        yield section or "1", structure


def _is_file(part: Any) -> bool:
    kind = f"{_word(part[0])}/{_word(part[1])}"
    if kind in ("message/delivery-status", "text/rfc822-headers"):
        return False
    dispositions = [each for each in part[8:] if isinstance(each, tuple) and len(each) == 2]
    marked = any(_word(word) == "attachment" or "filename" in _pairs(p) for word, p in dispositions)
    return kind not in ("text/plain", "text/html") or marked or "name" in _pairs(part[2])


def _text_part(parts: Sequence[tuple[str, Any]]) -> tuple[str, Any] | None:
    texts = [
        each for each in parts if _word(each[1][1]) in _PREVIEW_BYTES and not _is_file(each[1])
    ]
    is_stub = len(texts) > 1 and _word(texts[1][1][1]) == "html" and texts[0][1][6] < _STUB_BYTES
    return texts[is_stub] if texts else None


def _snippet(part: Any, opening: bytes) -> str:
    charset, encoding = _pairs(part[2]).get("charset", ""), _word(part[5])
    if len(opening) < part[6]:  # It was cut, perhaps within a character.
        opening = opening[: max(opening.rfind(b"\n"), opening.rfind(b" "), 0)] or opening
    head = f"Content-Type: text/{_word(part[1])}; charset={charset}\nContent-Transfer-Encoding: "
    return mime.MailMessage(mime.parse(f"{head}{encoding}\n\n".encode() + opening)).text


def _pairs(parameters: Any) -> dict[str, str]:
    words = [_word(each) for each in parameters] if isinstance(parameters, tuple) else []
    return {
        name.partition("*")[0]: value for name, value in zip(words[::2], words[1::2], strict=False)
    }


def _word(value: object) -> str:
    return value.decode("latin-1").lower() if isinstance(value, bytes) else ""
