"""Gmail through Composio, in whichever of its shapes Composio answers."""

import base64
import binascii
import contextlib
import html
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from email.message import Message
from typing import Any

from swarmdesk.apps.accounts import NotConnectedError, Scope
from swarmdesk.apps.composio import files
from swarmdesk.apps.composio.client import App, Json, all_records, clearing, next_token, records
from swarmdesk.apps.mail.mailbox import Leaving, Mailbox, NoSuchMailError
from swarmdesk.apps.mail.records import Draft, Mail, Outgoing, Page, Receipt
from swarmdesk.apps.outcomes import before_sending
from swarmdesk.core.errors import ToolError
from swarmdesk.formats import mail as mime
from swarmdesk.formats import mail_text
from swarmdesk.formats.html import to_text

_PAGE = 100
_ATTACHMENT_ID = "X-Gmail-Attachment"
_OWN_FIELDS = {
    "From": ("sender", "from"),
    "Reply-To": ("replyTo", "reply_to"),
    **{name: (name.lower(),) for name in ("To", "Cc", "Bcc", "Subject", "Date")},
}
_NO_SUCH_DRAFT = re.compile(
    r"entity was not found|\b(invalid|no such) draft|\bdraft\b.* not found", re.IGNORECASE
)


class GmailMailbox(Mailbox):
    """Gmail reads the query language itself."""

    def __init__(self, scope: Scope, account: App) -> None:
        super().__init__(scope, account)
        self._app = account

    def search(
        self, query: str, limit: int, token: str | None = None, *, headers: bool = False
    ) -> Page:
        hidden = any(place in query.lower() for place in ("in:trash", "in:spam", "in:anywhere"))
        found, seen = dict[str, Mail](), {token}
        while True:
            page = self._app.read(
                "GMAIL_FETCH_EMAILS",
                query=query,
                max_results=min(limit - len(found), _PAGE),
                page_token=token,
                include_payload=headers,
                include_spam_trash=hidden or None,
            )
            found |= {mail.id: mail for mail in map(mail_in, records(page, "messages"))}
            token = next_token(page)
            if token in seen or token is None or len(found) >= limit:
                return Page(sorted(found.values(), key=lambda mail: -mail.order), token)
            seen.add(token)

    def ids(self, query: str) -> list[str]:
        pages = self._app.pages(
            "GMAIL_FETCH_EMAILS", "page_token", query=query, ids_only=True, max_results=500
        )
        found = map(_id_of, all_records(pages, "messages"))
        return list(dict.fromkeys(found))

    def fetch(self, mail_id: str) -> Mail:
        reply = self._app.read(
            "GMAIL_FETCH_MESSAGE_BY_MESSAGE_ID", message_id=mail_id, format="full"
        )
        mail = mail_in(reply)
        if not (mail.id or mail.text or mail.subject):
            raise NoSuchMailError(f"Gmail gave no message {mail_id}. Take an id from FindEmails.")
        return mail

    def glance(self, mail_id: str) -> Mail | None:
        reply = self._app.glance(
            "GMAIL_FETCH_MESSAGE_BY_MESSAGE_ID", message_id=mail_id, format="metadata"
        )
        return mail_in(reply) if reply else None

    def thread(self, mail: Mail) -> list[Mail]:
        thread = mail.thread or mail.id
        pages = self._app.pages("GMAIL_FETCH_MESSAGE_BY_THREAD_ID", "page_token", thread_id=thread)
        found = [mail_in(each) for each in all_records(pages, "messages")]
        if not found:
            raise ToolError(f"Gmail gave no thread {thread}. Take an id from FindEmails.")
        return found

    def download(self, mail: Mail, attachment: mime.Attachment) -> bytes:
        if not (attachment_id := attachment.part.get(_ATTACHMENT_ID)):
            return attachment.data
        reply = self._app.read(
            "GMAIL_GET_ATTACHMENT",
            message_id=mail.id,
            attachment_id=attachment_id,
            file_name=re.sub(r"[^\w. -]", "_", attachment.name).strip(". ") or "attachment",
        )
        return files.download(self._app, reply)

    def contacts(self, name: str) -> list[tuple[str, str]]:
        reply, found = self._app.read("GMAIL_SEARCH_PEOPLE", query=name, pageSize=30), []
        for result in records(reply, "results", "people"):
            person = result.get("person", result)
            shown = (person.get("names") or [{}])[0].get("displayName") or ""
            addresses = [each.get("value") for each in person.get("emailAddresses") or ()]
            found += [(shown, address) for address in addresses if address]
        return found

    def send(self, outgoing: Outgoing, leaving: Leaving) -> Receipt:
        if outgoing.answers and len(outgoing.files) > 1:
            # Composio's reply takes one file, and its draft several.
            with before_sending():
                draft_id = self.save_draft(outgoing)
            return self.send_draft(draft_id, leaving)
        body = outgoing.html or outgoing.text
        if outgoing.answers:
            slug = "GMAIL_REPLY_TO_THREAD"
            words = {"thread_id": outgoing.answers.thread, "message_body": body}
        else:
            slug, words = "GMAIL_SEND_EMAIL", {"subject": outgoing.subject, "body": body}
        envelope = self._envelope(outgoing, slug)
        leaving("")
        return _receipt(self._app.write(slug, **envelope, **words))

    def forward(self, original: Mail, note: str, outgoing: Outgoing, leaving: Leaving) -> Receipt:
        arguments = {"recipients": list(outgoing.to), "additional_text": note}
        leaving("")
        return _receipt(
            self._app.write("GMAIL_FORWARD_MESSAGE", message_id=original.id, **arguments)
        )

    def drafts(self) -> Iterator[Draft]:
        pages = self._app.pages("GMAIL_LIST_DRAFTS", "page_token", max_results=25, verbose=True)
        for page in pages:
            yield from (_draft_in(str(each.get("id")), each) for each in records(page, "drafts"))

    def draft(self, draft_id: str) -> Draft:
        try:
            reply = self._app.read("GMAIL_GET_DRAFT", draft_id=draft_id)
        except ToolError as error:
            if not isinstance(error, NotConnectedError) and _NO_SUCH_DRAFT.search(str(error)):
                message = f"There is no draft {draft_id}. Take an id from ListDrafts."
                raise NoSuchMailError(message) from None
            raise
        if not reply:
            raise ToolError(f"Gmail said nothing about draft {draft_id}. Try again later.")
        return _draft_in(draft_id, reply)

    def save_draft(self, outgoing: Outgoing, replacing: Draft | None = None) -> str:
        slug = "GMAIL_UPDATE_DRAFT" if replacing else "GMAIL_CREATE_EMAIL_DRAFT"
        arguments = {**self._envelope(outgoing, slug), "body": outgoing.html or outgoing.text}
        # A subject would take a reply out of its thread.
        answers = outgoing.answers
        arguments |= {"thread_id": answers.thread} if answers else {"subject": outgoing.subject}
        if replacing:  # What is left out would be kept.
            arguments |= {line: clearing(arguments[line]) for line in ("cc", "bcc")}
            self._app.write(slug, draft_id=replacing.id, **arguments)
            return replacing.id
        reply = self._app.write(slug, **arguments)
        if not (draft_id := reply.get("draft_id") or reply.get("id")):
            raise ToolError("Gmail gave no id for the draft. See whether ListDrafts shows it.")
        return str(draft_id)

    def send_draft(self, draft_id: str, leaving: Leaving) -> Receipt:
        leaving("")
        return _receipt(self._app.write("GMAIL_SEND_DRAFT", draft_id=draft_id))

    def delete_draft(self, draft_id: str) -> None:
        self._app.write("GMAIL_DELETE_DRAFT", draft_id=draft_id)

    def labels(self) -> dict[str, str]:
        listed = records(self._app.read("GMAIL_LIST_LABELS"), "labels")
        return {each["id"]: each["name"] for each in listed}

    def create_label(self, name: str) -> str:
        reply = self._app.write("GMAIL_CREATE_LABEL", label_name=name)
        if not (label := str(reply.get("id") or reply.get("labelId") or "")):
            raise ToolError(f"Gmail gave no id for the new label {name!r}. Call again.")
        return label

    def delete_label(self, label: str) -> None:
        self._app.write("GMAIL_DELETE_LABEL", label_id=label)

    def is_in_use(self, label: str) -> bool:
        page = self._app.read(
            "GMAIL_FETCH_EMAILS", label_ids=[label], ids_only=True, include_spam_trash=True
        )
        return bool(records(page, "messages"))

    def relabel(self, mail_ids: Sequence[str], add: Sequence[str], remove: Sequence[str]) -> None:
        self._app.write(
            "GMAIL_BATCH_MODIFY_MESSAGES",
            messageIds=list(mail_ids),
            addLabelIds=list(add),
            removeLabelIds=list(remove),
        )

    def trash(self, mail_id: str) -> None:
        self._app.write("GMAIL_MOVE_TO_TRASH", message_id=mail_id)

    def untrash(self, mail_id: str, had: Sequence[str]) -> None:
        self._app.write("GMAIL_UNTRASH_MESSAGE", message_id=mail_id)
        if "INBOX" in had:  # Gmail does not put it back there by itself.
            self.relabel([mail_id], ["INBOX"], [])

    def answered_by(self, raw_arguments: Mapping[str, Any]) -> Mail | None:
        thread = raw_arguments.get("thread_id")
        page = self._app.glance("GMAIL_FETCH_MESSAGE_BY_THREAD_ID", thread_id=thread) or {}
        sent = [m for m in map(mail_in, records(page, "messages")) if "DRAFT" not in m.labels]
        return max(reversed(sent), key=lambda mail: mail.order, default=None)

    def _envelope(self, outgoing: Outgoing, slug: str) -> Json:
        stored = [files.upload(self._app, slug, f.name, f.type, f.data) for f in outgoing.files]
        return {
            "recipient_email": next(iter(outgoing.to), None),
            "extra_recipients": list(outgoing.to[1:]),
            "cc": list(outgoing.cc),
            "bcc": list(outgoing.bcc),
            "is_html": outgoing.html is not None,
            "attachment": stored[0] if len(stored) == 1 else stored,
        }


def mail_in(data: Json) -> Mail:
    """A message of Gmail's, as MIME for the one reader."""
    payload = data.get("payload") or {}
    parts = [_part(payload)] if payload else []
    whole = data.get("messageText") or data.get("body")
    read = mime.MailMessage(mime.build([("Content-Type", "multipart/mixed")], parts))
    if isinstance(whole, str) and not any(map(read.source, ("text/plain", "text/html"))):
        parts.append(
            mime.build([("Content-Type", _kind_of(whole))], whole.encode("utf-8", "replace"))
        )
    for each in () if read.attachments else data.get("attachmentList") or ():
        body = {"attachmentId": each.get("attachmentId")}
        parts.append(_part({"filename": each.get("filename") or "attachment", "body": body}))
    message = mime.build([*_headers(data), ("Content-Type", "multipart/mixed")], parts)
    return Mail(
        message,
        id=_id_of(data),
        thread=str(data.get("threadId") or data.get("thread_id") or ""),
        labels=list(data.get("labelIds") or ()),
        time=_time(data, message),
        snippet=_snippet(data),
        has_files=bool(mime.MailMessage(message).attachments),
    )


def _headers(data: Json) -> list[tuple[str, str]]:
    given = (data.get("payload") or {}).get("headers") or ()
    headers = [(each["name"], each.get("value") or "") for each in given]
    headers = [each for each in headers if not each[0].lower().startswith("content-")]
    present = {name.lower() for name, _ in headers}
    for name, keys in _OWN_FIELDS.items():
        if name.lower() not in present and (own := next(filter(None, map(data.get, keys)), None)):
            headers.append((name, ", ".join(own) if isinstance(own, list) else str(own)))
    return headers


def _part(part: Json) -> Message:
    body, data = part.get("body") or {}, b""
    with contextlib.suppress(binascii.Error, ValueError):
        data = base64.urlsafe_b64decode((body.get("data") or "") + "==")
    headers = [(each["name"], each.get("value") or "") for each in part.get("headers") or ()]
    headers = [each for each in headers if each[0].lower() != _ATTACHMENT_ID.lower()]
    inner = [_part(each) for each in part.get("parts") or ()]
    built = mime.build(headers, inner or data)
    if "Content-Type" not in built:
        guess = (
            "application/octet-stream" if part.get("filename") else _kind_of(data.decode("latin-1"))
        )
        built["Content-Type"] = part.get("mimeType") or guess
    if name := part.get("filename"):
        del built["Content-Disposition"]
        built.add_header("Content-Disposition", "attachment", filename=name)
    if body.get("attachmentId"):
        built[_ATTACHMENT_ID] = body["attachmentId"]
    return built


def _time(data: Json, message: Message) -> datetime | None:
    stamp = str(data.get("internalDate") or data.get("messageTimestamp") or "")
    with contextlib.suppress(ValueError, OverflowError):
        if stamp.isdigit():
            return datetime.fromtimestamp(int(stamp) / 1000, UTC)
        moment = datetime.fromisoformat(stamp)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return mime.MailMessage(message).written


def _snippet(data: Json) -> str:
    given = data.get("preview") or data.get("snippet") or ""
    text = str((given.get("body") or "") if isinstance(given, dict) else given)
    return to_text(text) if mail_text.is_html(text) else html.unescape(text)


def _draft_in(draft_id: str, reply: Json) -> Draft:
    draft = reply.get("draft") or reply
    return Draft(
        draft_id, mail_in(draft["message"] if isinstance(draft.get("message"), dict) else draft)
    )


def _receipt(reply: Json) -> Receipt:
    return Receipt(_id_of(reply) or None)


def _id_of(data: Json) -> str:
    return str(data.get("messageId") or data.get("id") or "")


def _kind_of(text: str) -> str:
    return "text/html" if mail_text.is_html(text) else "text/plain"
