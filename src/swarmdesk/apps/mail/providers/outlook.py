"""Outlook and Microsoft 365 mail through Composio, which answers with Microsoft Graph's objects."""

import contextlib
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import Any

from swarmdesk.apps.accounts import NotConnectedError, Scope, each_at_once
from swarmdesk.apps.composio import files
from swarmdesk.apps.composio.client import App, Json, all_records, clearing, records
from swarmdesk.apps.mail import query as queries
from swarmdesk.apps.mail.mailbox import Leaving, NoSuchMailError
from swarmdesk.apps.mail.providers.folders import ARCHIVE, FolderMailbox
from swarmdesk.apps.mail.query import Term
from swarmdesk.apps.mail.records import PURGED, Draft, Mail, Outgoing, Page, Receipt
from swarmdesk.apps.outcomes import before_sending
from swarmdesk.core.errors import ToolError
from swarmdesk.formats import mail as mime

_WELL_KNOWN = {
    "INBOX": "inbox",
    "SENT": "sentitems",
    "DRAFT": "drafts",
    ARCHIVE: "archive",
    "SPAM": "junkemail",
    "TRASH": "deleteditems",
}
_LINES = {"To": "toRecipients", "Cc": "ccRecipients", "Bcc": "bccRecipients", "Reply-To": "replyTo"}
_FIELDS = [
    *("id", "subject", "from", "receivedDateTime", "bodyPreview", "isRead", "isDraft", "flag"),
    *("hasAttachments", "conversationId", "internetMessageId", "parentFolderId", *_LINES.values()),
]
_WHOLE = [*_FIELDS, "body", "internetMessageHeaders"]
_IDS = "outlook id"
"""The kind of the notes that hold Graph's id for each of ours. A move changes Graph's."""
_ATTACHMENT_ID = "X-Outlook-Attachment"
_MOST_SCANNED = 1000
_SINCE_EVER = (
    "receivedDateTime ge 1900-01-01T00:00:00Z"  # Graph sorts only by what it filters first.
)


class OutlookMailbox(FolderMailbox):
    """Graph filters by time, subject and state. People and words are matched here."""

    def __init__(self, scope: Scope, account: App) -> None:
        super().__init__(scope, account)
        self._app = account

    def search(
        self, query: str, limit: int, token: str | None = None, *, headers: bool = False
    ) -> Page:
        if not (token or "0").isdecimal():
            raise ToolError("That page_token is not from this search. Leave it out.")
        end = int(token or 0) + limit
        found: dict[str, Mail] = {}
        notes: set[str] = set()
        me = (self._app.owner or "me") if ":me" in query.lower() else ""
        for terms in queries.parse(query, self.scope.settings.timezone, me):
            checks = [term for term in terms if term.field != "in"]
            fields = _WHOLE if headers or any(term.field == "text" for term in terms) else _FIELDS
            for label in self.folders_for(terms):
                listed = enumerate(self._list(label, _filter(checks), fields, end + 1), 1)
                matches = 0
                for scanned, mail in islice(listed, _MOST_SCANNED):
                    if all(term.holds_for(mail) for term in checks):
                        found[mail.id], matches = mail, matches + 1
                    if matches > end:
                        break
                    if scanned == _MOST_SCANNED:
                        notes.add(
                            f"Only the newest {_MOST_SCANNED:,} messages of {self.labels()[label]} "
                            "were searched. Use before: to go further back."
                        )
                if self._folders[label].get("childFolderCount"):
                    notes.add(f"The folders inside {self.labels()[label]} were not searched.")
        mails = sorted(found.values(), key=lambda mail: -mail.order)
        more = str(end) if len(mails) > end else None
        return Page(mails[end - limit : end], more, " ".join(sorted(notes)))

    def fetch(self, mail_id: str) -> Mail:
        return self._with_files(self._get(mail_id, _WHOLE))

    def glance(self, mail_id: str) -> Mail:
        return self._get(mail_id, _FIELDS)

    def thread(self, mail: Mail) -> list[Mail]:
        same = f"{_SINCE_EVER} and conversationId eq {_literal(mail.thread)}"
        found: list[Mail] = []
        for label in self.labels():
            if label not in PURGED:
                found += self._list(label, same, _WHOLE)
        return [self._with_files(each) for each in found] or [mail]

    def download(self, mail: Mail, attachment: mime.Attachment) -> bytes:
        reply = self._app.read(
            "OUTLOOK_DOWNLOAD_OUTLOOK_ATTACHMENT",
            message_id=self.raw_id(mail.id),
            attachment_id=attachment.part[_ATTACHMENT_ID],
            file_name="attachment",
        )
        return files.download(self._app, reply)

    def send(self, outgoing: Outgoing, leaving: Leaving) -> Receipt:
        # Through a draft, since a direct send tells no id and takes one recipient and one file.
        with before_sending():
            draft_id = self.save_draft(outgoing)
        return self.send_draft(draft_id, leaving)

    def sent_copy(self, message_id: str) -> str | None:
        return next((mail.id for mail in self._with_message_id("SENT", message_id)), None)

    def drafts(self) -> Iterator[Draft]:
        return (Draft(mail.id, mail) for mail in self._list("DRAFT", _SINCE_EVER, _FIELDS))

    def draft(self, draft_id: str) -> Draft:
        with contextlib.suppress(NoSuchMailError):
            if "DRAFT" in (mail := self.fetch(draft_id)).labels:
                return Draft(mail.id, mail)
        raise NoSuchMailError(f"There is no draft {draft_id}. Take an id from ListDrafts.")

    def save_draft(self, outgoing: Outgoing, replacing: Draft | None = None) -> str:
        lines = {f"{name}_recipients": list(line) for name, line in outgoing.lines.items()}
        body, is_html = outgoing.html or outgoing.text, outgoing.html is not None
        present = [each.name for each in replacing.mail.attachments] if replacing else []
        if set(present) - {each.name for each in outgoing.files}:
            raise ToolError("A file cannot be taken off an Outlook draft here. Do it in Outlook.")
        if replacing:
            graph_id = self.raw_id(replacing.id)
        elif outgoing.answers:
            original = self.raw_id(self.glance(outgoing.answers.id).id)
            graph_id = _new_id(self._app.write("OUTLOOK_CREATE_DRAFT_REPLY", message_id=original))
        else:
            words = {"subject": outgoing.subject, "body": body, "is_html": is_html}
            graph_id = _new_id(self._app.write("OUTLOOK_CREATE_DRAFT", **words, **lines))
        if replacing or outgoing.answers:
            self._app.write(
                "OUTLOOK_UPDATE_EMAIL",
                message_id=graph_id,
                subject=outgoing.subject,
                body={"contentType": "HTML" if is_html else "Text", "content": body},
                **{name: clearing(line) for name, line in lines.items()},
            )
        for file in (each for each in outgoing.files if each.name not in present):
            slug = "OUTLOOK_ADD_MAIL_ATTACHMENT"
            stored = files.upload(self._app, slug, file.name, file.type, file.data)
            self._app.write(slug, message_id=graph_id, attachment=stored)
        return self.glance(graph_id).id

    def send_draft(self, draft_id: str, leaving: Leaving) -> Receipt:
        draft = self.glance(draft_id)
        leaving(draft.message_id)
        self._app.write("OUTLOOK_SEND_DRAFT", message_id=self.raw_id(draft.id))
        return Receipt()

    def delete_draft(self, draft_id: str) -> None:
        self._app.write("OUTLOOK_DELETE_MESSAGE", message_id=self.raw_id(self.draft(draft_id).id))

    def labels(self) -> dict[str, str]:
        return {label: str(folder.get("displayName")) for label, folder in self._folders.items()}

    def create_label(self, name: str) -> str:
        folder = self._app.write("OUTLOOK_CREATE_MAIL_FOLDER", displayName=name)
        self._folders[_new_id(folder)] = folder
        return _new_id(folder)

    def delete_label(self, label: str) -> None:
        self._app.write("OUTLOOK_DELETE_MAIL_FOLDER", folder_id=label)
        self._folders.pop(label, None)

    def is_in_use(self, label: str) -> bool:
        folder = self._app.read("OUTLOOK_GET_MAIL_FOLDER", mail_folder_id=label)
        return bool(folder.get("totalItemCount", 1) or folder.get("childFolderCount"))

    def move(self, mail_id: str, label: str) -> None:
        mail = self.glance(mail_id)
        moved = self._app.write(
            "OUTLOOK_MOVE_MESSAGE",
            message_id=self.raw_id(mail.id),
            destination_id=_WELL_KNOWN.get(label, label),
        )
        if moved.get("id"):
            self.scope.shared_notes.set(_IDS, mail.id, [moved["id"], mail.message_id])

    def set_flag(self, mail_id: str, flag: str, on: bool) -> None:
        flagged = {"flag": {"flagStatus": "flagged" if on else "notFlagged"}}
        patch = {"isRead": not on} if flag == "UNREAD" else flagged
        update = {"message_id": self.raw_id(mail_id), "patch": patch}
        self._app.write("OUTLOOK_BATCH_UPDATE_MESSAGES", updates=[update])
        if (flag in self.glance(mail_id).labels) != on:  # A batch succeeds whatever its items do.
            raise ToolError(f"Outlook did not change message {mail_id}. Try again later.")

    def answered_by(self, raw_arguments: Mapping[str, Any]) -> Mail | None:
        with contextlib.suppress(ToolError):
            return self.glance(str(raw_arguments.get("message_id")))
        return None

    def raw_id(self, mail_id: str) -> str:
        return str(self.scope.shared_notes.get(_IDS, mail_id, [mail_id])[0])

    @cached_property
    def _folders(self) -> dict[str, Json]:
        """By label. A folder's name is in the user's language, so the special ones are asked for."""

        def special(name: str) -> Json | None:
            if name == "archive":  # Older mailboxes have none.
                return self._app.glance("OUTLOOK_GET_MAIL_FOLDER", mail_folder_id=name)
            return self._app.read("OUTLOOK_GET_MAIL_FOLDER", mail_folder_id=name)

        pages = self._app.pages("OUTLOOK_LIST_MAIL_FOLDERS", "page_token", top=250)
        listed = {each["id"]: each for each in all_records(pages, "value")}
        roles = zip(_WELL_KNOWN, each_at_once(special, _WELL_KNOWN.values()), strict=True)
        folders = {label: folder for label, folder in roles if folder}
        taken = {folder["id"] for folder in folders.values()}
        return folders | {key: folder for key, folder in listed.items() if key not in taken}

    def _list(self, label: str, only: str, fields: list[str], first: int = 50) -> Iterator[Mail]:
        pages = self._app.pages(
            "OUTLOOK_LIST_MESSAGES",
            "page_token",
            folder=_WELL_KNOWN.get(label, label),
            filter=only,
            select=fields,
            orderby=["receivedDateTime desc"],
            top=min(max(first, 50), 200),
        )
        for page in pages:
            if "value" not in page:
                raise ToolError("Outlook's list of messages could not be read. Try again later.")
            yield from self._mails(records(page, "value"))

    def _get(self, mail_id: str, fields: list[str]) -> Mail:
        graph_id, message_id = self.scope.shared_notes.get(_IDS, mail_id, [mail_id, ""])
        try:
            reply = self._app.read("OUTLOOK_GET_MESSAGE", message_id=graph_id, select=fields)
            return self._mails([reply])[0]
        except ToolError as error:
            words = str(error).lower()
            gone = any(each in words for each in ("notfound", "not found", "malformed"))
            if isinstance(error, NotConnectedError) or not gone:
                raise
        for label in self.labels() if message_id else ():  # The user has moved it.
            for mail in self._with_message_id(label, message_id, fields):
                if mail.id == mail_id:
                    return mail
        raise NoSuchMailError(f"Outlook has no message {mail_id}. Take an id from FindEmails.")

    def _with_message_id(
        self, label: str, message_id: str, fields: list[str] = _FIELDS
    ) -> Iterator[Mail]:
        same = f"{_SINCE_EVER} and internetMessageId eq {_literal(message_id)}"
        return self._list(label, same, fields)

    def _mails(self, messages: Sequence[Json]) -> list[Mail]:
        labels = {folder["id"]: label for label, folder in self._folders.items()}
        mails = [_mail_in(each, labels) for each in messages]
        ids = {m.id: [each["id"], m.message_id] for m, each in zip(mails, messages, strict=True)}
        self.scope.shared_notes.update(_IDS, ids)
        return mails

    def _with_files(self, mail: Mail) -> Mail:
        if not mail.has_files:
            return mail
        reply = self._app.read("OUTLOOK_LIST_OUTLOOK_ATTACHMENTS", message_id=self.raw_id(mail.id))
        for each in records(reply, "value", "attachments"):
            kind = each.get("contentType") or "application/octet-stream"
            part = mime.build([("Content-Type", kind), (_ATTACHMENT_ID, each["id"])])
            part.add_header(
                "Content-Disposition", "attachment", filename=each.get("name") or "file"
            )
            mail.mime.attach(part)
        return replace(mail)


def _mail_in(data: Json, labels: Mapping[str, str]) -> Mail:
    if not data.get("id"):
        raise ToolError("Outlook gave a message with no id. Try again later.")
    ours = {name: _line(data.get(key) or ()) for name, key in _LINES.items()}
    ours |= {"From": _line([data.get("from") or {}]), "Subject": data.get("subject") or ""}
    ours["Message-ID"] = data.get("internetMessageId") or ""
    headers = [(name, value) for name, value in ours.items() if value]
    for each in data.get("internetMessageHeaders") or ():
        name = each["name"].lower()
        if not name.startswith("content-") and name not in map(str.lower, ours):
            headers.append((each["name"], each["value"]))
    body = data.get("body") or {}
    kind = "text/html" if str(body.get("contentType")).lower() == "html" else "text/plain"
    text = mime.build(
        [("Content-Type", kind)], (body.get("content") or "").encode("utf-8", "replace")
    )
    received, folder = data.get("receivedDateTime"), str(data.get("parentFolderId"))
    identity = data["id"] if data.get("isDraft") else [ours["Message-ID"] or data["id"], received]
    flags = ["UNREAD"] if data.get("isRead") is False else []
    flags += ["STARRED"] if (data.get("flag") or {}).get("flagStatus") == "flagged" else []
    return Mail(
        mime.build([*headers, ("Content-Type", "multipart/mixed")], [text]),
        id=hashlib.sha256(ascii(identity).encode()).hexdigest()[:14],
        thread=data.get("conversationId") or "",
        labels=[labels.get(folder, folder), *flags],
        time=datetime.fromisoformat(received) if received else None,
        snippet=data.get("bodyPreview") or "",
        has_files=bool(data.get("hasAttachments")),
    )


def _line(people: Sequence[Json]) -> str:
    written = []
    for person in filter(None, (each.get("emailAddress") for each in people)):
        address = person.get("address") or ""
        name = (person.get("name") or address).replace("\\", "").replace('"', "'")
        written.append(address if name == address else f'"{name}" <{address}>')
    return ", ".join(written)


def _filter(terms: Sequence[Term]) -> str:
    clauses = [_SINCE_EVER]
    for term in terms:
        if term.moment:
            after = (term.field == "after") != term.negated
            clauses.append(
                f"receivedDateTime {'ge' if after else 'le'} {term.moment:%Y-%m-%dT%H:%M:%SZ}"
            )
        elif term.field == "flag" and term.value == "UNREAD":
            clauses.append(f"isRead eq {str(term.negated).lower()}")
        elif term.field == "attachment":
            clauses.append(f"hasAttachments eq {str(not term.negated).lower()}")
        elif term.field == "subject" and not term.negated:
            clauses.append(f"contains(subject,{_literal(term.value)})")
    return " and ".join(clauses)


def _literal(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))


def _new_id(reply: Json) -> str:
    if not reply.get("id"):
        raise ToolError(
            "Outlook gave no id for what it made. Look in Outlook before calling again."
        )
    return str(reply["id"])
