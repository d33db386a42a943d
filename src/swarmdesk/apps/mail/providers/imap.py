"""Any mailbox, over IMAP and SMTP."""

import contextlib
import hashlib
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from email.utils import format_datetime, formataddr, make_msgid
from itertools import product

from imapclient import IMAPClient

from swarmdesk.apps.accounts import Scope
from swarmdesk.apps.direct.known import known_provider
from swarmdesk.apps.direct.logins import Login
from swarmdesk.apps.mail import query as queries
from swarmdesk.apps.mail.mailbox import Leaving, NoSuchMailError
from swarmdesk.apps.mail.providers import imap_search
from swarmdesk.apps.mail.providers.folders import FolderMailbox
from swarmdesk.apps.mail.providers.imap_search import Hit, Text, search, summaries
from swarmdesk.apps.mail.providers.imap_session import Folder, Session
from swarmdesk.apps.mail.providers.smtp import Sender
from swarmdesk.apps.mail.records import PURGED, Draft, Mail, Outgoing, Page, Receipt
from swarmdesk.core.errors import ToolError
from swarmdesk.formats import mail as mime
from swarmdesk.formats import mail_writer
from swarmdesk.formats.files import FileError

_LARGEST = 100_000_000
_MOST_IN_A_THREAD = 100
_FILES_SENT = "files sent"
"""The kind of the notes that say whether an account's server puts a copy in Sent by itself."""
_SECONDS_FOR_A_COPY = {None: 2.0, True: 10.0, False: 0.0}


class ImapMailbox(FolderMailbox):
    """An id names a message by what it is, not by where it is, so it survives any move."""

    def __init__(self, scope: Scope, account: Login) -> None:
        super().__init__(scope, account)
        settings, self._login = scope.settings, account
        seconds = settings.number("SWARMDESK_APP_TIMEOUT")
        self._session = Session(account, lambda: account.password(settings), seconds)
        self._sender = Sender(account, lambda: account.password(settings), seconds)
        self._last_seen: dict[str, str] = {}

    def close(self) -> None:
        self._session.close()
        self._sender.close()

    def search(
        self, query: str, limit: int, token: str | None = None, *, headers: bool = False
    ) -> Page:
        if not (token or "0").isdecimal():
            raise ToolError("That page_token is not from this search. Leave it out.")
        end = (start := int(token or 0)) + limit
        with self._session.use() as client:
            hits = self._hits(client, query, end + 1)
            mails = self._described(client, hits[start:end], previews=True)
        return Page(mails, str(end) if len(hits) > end else None)

    def ids(self, query: str) -> list[str]:
        with self._session.use() as client:
            hits = self._hits(client, query, 5000)
            return [mail.id for mail in self._described(client, hits, previews=False)]

    def fetch(self, mail_id: str) -> Mail:
        with self._session.use() as client:
            _, uid, mail = self._locate(client, mail_id)
            return self._whole(client, uid, mail)

    def glance(self, mail_id: str) -> Mail:
        with self._session.use() as client:
            return self._locate(client, mail_id)[2]

    def thread(self, mail: Mail) -> list[Mail]:
        found, searched = {mail.id: mail}, set[str]()
        with self._session.use() as client:
            while len(found) < _MOST_IN_A_THREAD:
                named: set[str] = set()
                for known in found.values():
                    named.update(known.references, [known.message_id])
                fresh = sorted(each for each in named - searched if _is_searchable(each))[:20]
                if not fresh:
                    break
                searched.update(fresh)
                for folder in self._session.folders().values():
                    if folder.role not in PURGED:
                        self._add_related(client, folder, fresh, found)
        return list(found.values())

    def send(self, outgoing: Outgoing, leaving: Leaving) -> Receipt:
        message_id = self._new_message_id()
        return self._transmit(self._written(outgoing, message_id), outgoing.everyone, leaving)

    def sent_copy(self, message_id: str) -> str | None:
        with self._session.use() as client:
            if (sent := self._session.folders().get("SENT")) is None:
                return None
            client.select_folder(sent.path, readonly=True)
            uids = search(client, ["HEADER", "Message-ID", Text(message_id)])
            return next((mail.id for mail in summaries(client, sent, uids).values()), None)

    def drafts(self) -> Iterator[Draft]:
        return (Draft(_draft_id(mail), mail) for mail in self.search("in:drafts", 501).mails)

    def draft(self, draft_id: str) -> Draft:
        with self._session.use() as client:
            uid, mail = self._locate_draft(client, draft_id)
            return Draft(_draft_id(mail), self._whole(client, uid, mail))

    def save_draft(self, outgoing: Outgoing, replacing: Draft | None = None) -> str:
        message_id = (replacing and replacing.mail.message_id) or self._new_message_id()
        data, folder = self._written(outgoing, message_id), self._session.folder("DRAFT")
        with self._session.use(changing=True) as client:
            old = self._locate_draft(client, replacing.id)[0] if replacing else None
            client.append(folder.path, data, [b"\\Draft", b"\\Seen"])
            if old is not None:
                _expunge(client, old)
        return _draft_id(Mail(mime.parse(data), id=""))

    def send_draft(self, draft_id: str, leaving: Leaving) -> Receipt:
        with self._session.use() as client:
            uid, mail = self._locate_draft(client, draft_id)
            data = _source(client, uid)
        # The rest goes byte for byte, as the user's mail app wrote it.
        stamp = f"Date: {self._now()}\r\nMessage-ID: {self._new_message_id()}\r\n"
        stamp += "" if mail.header("from") else f"From: {self._from()}\r\n"
        data = stamp.encode() + _without(data, "Date", "Message-ID", r"X-Mozilla-[\w-]+", "Fcc")
        receipt = self._transmit(data, mail.everyone, leaving)
        try:
            self.delete_draft(draft_id)
        except ToolError as error:
            warning = f"{receipt.warning} Its draft is still there; do not send it again. {error}"
            return replace(receipt, warning=warning.strip())
        return receipt

    def delete_draft(self, draft_id: str) -> None:
        with self._session.use(changing=True) as client:
            _expunge(client, self._locate_draft(client, draft_id)[0])

    def labels(self) -> dict[str, str]:
        return {label: folder.name for label, folder in self._session.folders().items()}

    def role_of(self, label: str) -> str:
        folder = self._session.folders().get(label)
        # A draft can be revised and sent only in the one folder.
        return folder.role if folder and folder.role and folder.role != "DRAFT" else label

    def spelt(self, name: str) -> str:
        return self._session.spelt(name)

    def create_label(self, name: str) -> str:
        path = self._session.create(name)
        return next((f.label for f in self._session.folders().values() if f.path == path), path)

    def delete_label(self, label: str) -> None:
        self._session.delete(label)

    def is_in_use(self, label: str) -> bool:
        with self._session.use() as client:
            folder = self._session.folder(label)
            client.select_folder(folder.path, readonly=True)
            nested = any(name.startswith(f"{folder.name}/") for name in self.labels().values())
            return nested or bool(search(client, []))

    def move(self, mail_id: str, label: str) -> None:
        target = self._session.folder(label)
        with self._session.use(changing=True) as client:
            folder, uid, _ = self._locate(client, mail_id, writing=True)
            if folder == target:
                return
            if client.has_capability("MOVE"):
                client.move([uid], target.path)
            else:
                client.copy([uid], target.path)
                _expunge(client, uid)
            self._last_seen[mail_id] = label

    def set_flag(self, mail_id: str, flag: str, on: bool) -> None:
        name, wanted = (b"\\Seen", not on) if flag == "UNREAD" else (b"\\Flagged", on)
        with self._session.use(changing=True) as client:
            uid = self._locate(client, mail_id, writing=True)[1]
            (client.add_flags if wanted else client.remove_flags)([uid], [name], silent=True)

    def _hits(self, client: IMAPClient, query: str, wanted: int) -> list[Hit]:
        hits: set[Hit] = set()
        for terms in queries.parse(query, self.scope.settings.timezone, self._login.address):
            for label in self.folders_for(terms):
                hits.update(imap_search.newest(client, self._session.folder(label), terms, wanted))
        rank = {label: number for number, label in enumerate(self.labels())}
        return sorted(hits, key=lambda h: (-h.time.timestamp(), rank[h.folder.label], -h.uid))[
            :wanted
        ]

    def _described(self, client: IMAPClient, hits: Sequence[Hit], *, previews: bool) -> list[Mail]:
        by_folder: dict[tuple[Folder, int], list[int]] = defaultdict(list)
        for hit in hits:
            by_folder[hit.folder, hit.validity].append(hit.uid)
        described = {}
        for (folder, validity), uids in by_folder.items():
            if client.select_folder(folder.path, readonly=True)[b"UIDVALIDITY"] != validity:
                raise ToolError("The server renumbered its mail during the search. Search again.")
            for uid, mail in summaries(client, folder, uids, previews=previews).items():
                described[folder, uid] = mail
        mails: dict[str, Mail] = {}
        for hit in hits:
            if (found := described.get((hit.folder, hit.uid))) and found.id not in mails:
                mails[found.id] = found
                self._last_seen[found.id] = hit.folder.label
        return list(mails.values())

    def _locate(
        self, client: IMAPClient, mail_id: str, *, writing: bool = False
    ) -> tuple[Folder, int, Mail]:
        """Select the message's folder. A number is never trusted until the message there is checked."""
        size = imap_search.size_in(mail_id)
        last_label = self._last_seen.get(mail_id)
        folders = sorted(self._session.folders().values(), key=lambda f: f.label != last_label)
        for folder in folders if size is not None else ():
            client.select_folder(folder.path, readonly=not writing)
            assert size is not None
            uids = search(client, ["LARGER", max(size - 1, 0), "SMALLER", size + 1])
            same = {uid: m for uid, m in summaries(client, folder, uids).items() if m.id == mail_id}
            if len(same) > 1 and len({_source(client, uid) for uid in same}) > 1:
                raise ToolError(
                    f"Two messages in {folder.name} have the same headers, size and time, so they "
                    "cannot be told apart. Open them in a mail app."
                )
            for uid, mail in same.items():
                self._last_seen[mail_id] = folder.label
                return folder, uid, mail
        raise NoSuchMailError(
            f"{self._login.address} has no message {mail_id}. Take an id from FindEmails."
        )

    def _locate_draft(self, client: IMAPClient, draft_id: str) -> tuple[int, Mail]:
        if folder := self._session.folders().get("DRAFT"):
            client.select_folder(folder.path)
            listed = summaries(client, folder, search(client, []))
            for uid in sorted(listed, reverse=True):
                if draft_id in (listed[uid].id, _draft_id(listed[uid])):
                    return uid, listed[uid]
        raise NoSuchMailError(f"There is no draft {draft_id}. Take an id from ListDrafts.")

    def _whole(self, client: IMAPClient, uid: int, summary: Mail) -> Mail:
        if (imap_search.size_in(summary.id) or 0) > _LARGEST:
            raise ToolError(f"The message is over {_LARGEST // 10**6} MB. Open it in a mail app.")
        mail = replace(summary, mime=mime.parse(_source(client, uid)))
        return replace(mail, has_files=bool(mail.attachments))

    def _add_related(
        self, client: IMAPClient, folder: Folder, message_ids: Sequence[str], found: dict[str, Mail]
    ) -> None:
        headers = ("Message-ID", "In-Reply-To", "References")
        tests = list(product(message_ids, headers))
        criteria = ["OR"] * (len(tests) - 1)
        for message_id, header in tests:
            criteria += ["HEADER", header, Text(message_id)]
        client.select_folder(folder.path, readonly=True)
        uids = search(client, criteria)
        known = {mail.message_id for mail in found.values()}
        for uid, mail in summaries(client, folder, uids[-_MOST_IN_A_THREAD:]).items():
            if mail.id not in found and not (mail.message_id and mail.message_id in known):
                try:
                    found[mail.id] = self._whole(client, uid, mail)
                except FileError as error:  # One bad message must not hide its thread.
                    found[mail.id] = replace(mail, snippet=f"[{error}]")

    def _transmit(self, data: bytes, recipients: Sequence[str], leaving: Leaving) -> Receipt:
        message_id = Mail(mime.parse(data), id="").message_id
        refused = self._sender.send(recipients, _without(data, "Bcc"), lambda: leaving(message_id))
        try:
            return Receipt(self._file_in_sent(data, message_id), refused)
        except Exception as error:  # It has left: nothing that goes wrong now may say otherwise.
            return Receipt(None, refused, f"No copy could be put in Sent. {error}")

    def _file_in_sent(self, data: bytes, message_id: str) -> str | None:
        """Some servers file a copy, a moment later. Its first mail shows whether this one does."""
        notes, provider = self.scope.shared_notes, known_provider(self._login.smtp)
        files = True if provider and provider.files_sent else notes.get(_FILES_SENT, self._login.id)
        deadline = time.monotonic() + _SECONDS_FOR_A_COPY[files]
        while not (copy := self.sent_copy(message_id)) and time.monotonic() < deadline:
            time.sleep(0.25)
        notes.set(_FILES_SENT, self._login.id, bool(copy))
        if not copy:
            folder = self._session.folder("SENT")
            with self._session.use() as client:
                client.append(folder.path, data, [b"\\Seen"])
        return copy or self.sent_copy(message_id)

    def _written(self, outgoing: Outgoing, message_id: str) -> bytes:
        references = outgoing.answers.references if outgoing.answers else ()
        headers = {
            "From": self._from(),
            **{name.capitalize(): ", ".join(line) for name, line in outgoing.lines.items()},
            "Subject": outgoing.subject,
            "Date": self._now(),
            "Message-ID": message_id,
            "In-Reply-To": " ".join(references[-1:]),
            "References": " ".join([*references[:1], *references[1:][-19:]]),
        }
        files = [(each.name, each.type, each.data) for each in outgoing.files]
        return mail_writer.write(headers, outgoing.text, outgoing.html, files)

    def _from(self) -> str:
        name = self.scope.settings.get("SWARMDESK_USER_NAME") or ""
        with contextlib.suppress(UnicodeError):
            return formataddr((name, self._login.address))
        return self._login.address

    def _now(self) -> str:
        return format_datetime(datetime.now(self.scope.settings.timezone))

    def _new_message_id(self) -> str:
        return make_msgid(domain=self._login.address.rpartition("@")[2].encode("idna").decode())


def _draft_id(mail: Mail) -> str:
    """By the Message-ID, which a revision keeps."""
    if not mail.message_id:
        return mail.id
    return f"d{hashlib.sha256(mail.message_id.encode()).hexdigest()[:10]}"


def _source(client: IMAPClient, uid: int) -> bytes:
    data: bytes | None = client.fetch([uid], ["BODY.PEEK[]"]).get(uid, {}).get(b"BODY[]")
    if data is None:
        raise NoSuchMailError("The message has just been moved or deleted. Search again.")
    return data


def _expunge(client: IMAPClient, uid: int) -> None:
    client.delete_messages([uid], silent=True)
    if client.has_capability("UIDPLUS"):
        client.uid_expunge([uid])
    elif client.search(["DELETED"]) == [uid]:  # Else it would take what another app has marked.
        client.expunge()


def _without(data: bytes, *headers: str) -> bytes:
    head, gap, body = data.partition(b"\r\n\r\n")
    unwanted = rf"(?im)^({'|'.join(headers)})[ \t]*:.*\n([ \t].*\n)*".encode()
    return re.sub(unwanted, b"", head + gap[:2]) + gap[2:] + body


def _is_searchable(message_id: str) -> bool:
    return re.fullmatch(r"<[!-~]{3,250}>", message_id) is not None
