"""A mail that is about to be sent or drafted: who gets it, and what the user is shown."""

import html
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from email.utils import getaddresses

from swarmdesk.apps import times
from swarmdesk.apps.accounts import own_id
from swarmdesk.apps.mail.mailbox import Mailbox
from swarmdesk.apps.mail.records import File, Mail, Original, Outgoing
from swarmdesk.core.effects import Spellings
from swarmdesk.core.errors import ToolError
from swarmdesk.core.settings import Settings
from swarmdesk.core.text import one_line, squeezed
from swarmdesk.formats import mail_text
from swarmdesk.formats.html import to_text
from swarmdesk.formats.mail import heading

_ADDRESS = re.compile(r"[^\s@<>,;:\"()\[\]\\]+@[^\s@<>,;:\"()\[\]\\]+")
LINES = ("to", "cc", "bcc")


@dataclass(frozen=True, kw_only=True)
class Letter:
    """A mail as the model asks for it."""

    body: str
    to: Sequence[str] = ()
    cc: Sequence[str] = ()
    bcc: Sequence[str] = ()
    subject: str = ""
    reply_to_message_id: str | None = None
    reply_all: bool = False
    attachments: Sequence[str] = ()
    is_html: bool = False
    account: str | None = None
    draft_id: str | None = None
    send_at: str | None = None


@dataclass(frozen=True)
class Composed:
    """The mail that a letter comes to, its body as the user should see it, and any warnings."""

    outgoing: Outgoing
    shown: str
    warnings: Sequence[str]


def compose(
    mailbox: Mailbox, letter: Letter, files: Sequence[File], earlier: Outgoing | None = None
) -> Composed:
    """`earlier` is the draft that the letter revises. What the letter leaves out stays as it is."""
    settings, base = mailbox.scope.settings, earlier or Outgoing()
    lines = {name: checked_addresses(getattr(letter, name)) for name in LINES}
    subject = squeezed(letter.subject) or base.subject
    answers = base.answers
    warnings = []
    if letter.reply_to_message_id:
        original = mailbox.fetch(own_id(letter.reply_to_message_id))
        if not original.thread:
            raise ToolError("The mailbox did not say which thread that is in. Try again later.")
        warnings = _address_reply(mailbox, lines, original, everyone=letter.reply_all)
        subject = squeezed(original.subject)
        subject = subject if subject.lower().startswith("re:") else f"Re: {subject}"
        chain = [*original.references, *filter(None, [original.message_id])]
        answers = Original(original.id, original.thread, chain)
    elif earlier and subject != earlier.subject and not subject.lower().startswith("re:"):
        answers = None
    lines = {name: line or list(base.lines[name]) for name, line in lines.items()}
    if not any(lines.values()):
        raise ToolError("Nobody would get it. Give `to`, or `reply_to_message_id` for a reply.")
    if not (subject or letter.body.strip()):
        raise ToolError("The mail is empty. Give a subject or a body.")
    shown, text, page = _bodies(settings, letter)
    if earlier and not letter.body.strip():
        shown, text, page = earlier.text, earlier.text, earlier.html
    replaced = {file.name for file in files}
    kept = [file for file in base.files if file.name not in replaced]
    outgoing = Outgoing(
        to=lines["to"],
        cc=lines["cc"],
        bcc=lines["bcc"],
        subject=subject,
        text=text,
        html=page,
        files=[*kept, *files],
        answers=answers,
    )
    warnings += times.date_warnings(f"{subject}\n{letter.body}", settings.timezone)
    return Composed(outgoing, shown, warnings)


def forwarded(original: Mail, to: Sequence[str], note: str) -> Outgoing:
    """A forward, without the original's files."""
    top = f"{note}\n\n--- The forwarded message ---\n{heading(original, blind=False)}".lstrip()
    page = original.source("text/html")
    return Outgoing(
        to=to,
        subject=f"Fwd: {squeezed(original.subject)}",
        text=f"{top}\n\n{original.text}",
        html=f"{_as_html(top)}{page}" if page else None,
    )


def as_outgoing(draft: Mail, files: Sequence[File] = ()) -> Outgoing:
    """A stored draft as the mail that it would be."""
    is_reply = draft.thread and (draft.references or draft.subject.lower().startswith("re:"))
    outgoing = Outgoing(
        to=draft.addresses("to"),
        cc=draft.addresses("cc"),
        bcc=draft.addresses("bcc"),
        subject=squeezed(draft.subject),
        text=draft.text,
        html=draft.source("text/html"),
        files=files,
    )
    return replace(
        outgoing, answers=Original("", draft.thread, draft.references) if is_reply else None
    )


def checked_addresses(given: Iterable[str]) -> list[str]:
    """Bare addresses, so that what a provider is given cannot be read in two ways."""
    found: dict[str, str] = {}
    for line in filter(str.strip, given):
        parsed = [address for _, address in getaddresses([line.replace(";", ",").strip(", ")])]
        if not line.isprintable() or not all(map(_ADDRESS.fullmatch, parsed or [""])):
            raise ToolError(
                f"{one_line(line, 80)!r} is not an email address. Find one with FindContact."
            )
        found |= {address.casefold(): address for address in parsed}
    return list(found.values())


def reply_addresses(original: Mail) -> list[str]:
    """Where an answer to a mail goes."""
    if "SENT" in original.labels:
        return original.addresses("to")
    return original.addresses("reply-to") or original.addresses("from")


def content(settings: Settings, topic: str, body: str) -> str:
    """What makes two mails the same: the subject or the thread, and the words above the signature."""
    page = mail_text.from_markdown(body)
    words = squeezed(to_text(page) if page else body).removesuffix(squeezed(_signature(settings)))
    return f"{squeezed(topic)}\n{words.strip()}"


def content_of(settings: Settings, outgoing: Outgoing) -> str:
    """`content`, for a mail of ours."""
    topic = outgoing.answers.thread if outgoing.answers else outgoing.subject
    return content(settings, topic, outgoing.text)


def as_recipients(lines: Mapping[str, Sequence[str]]) -> dict[str, list[Spellings]]:
    """Address lines as the policy takes them."""
    recipients: dict[str, list[Spellings]] = {}
    for name, line in lines.items():
        if line:
            recipients[name] = [(address,) for address in line]
    return recipients


def address_fields(lines: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Address lines as an approval shows them."""
    return {name.capitalize(): ", ".join(line) for name, line in lines.items() if line}


def _bodies(settings: Settings, letter: Letter) -> tuple[str, str, str | None]:
    """The signed body as it was written, as plain text, and as HTML if it is marked up."""
    body = mail_text.with_paragraphs(letter.body) if letter.is_html else letter.body
    page = body if letter.is_html else mail_text.from_markdown(body)
    if not _is_signed(settings, to_text(page) if page else body):
        signature = _signature(settings)
        page = None if page is None else f"{page}{_as_html(signature)}"
        body = page if page and letter.is_html else f"{body.rstrip()}\n\n{signature}"
    return body, to_text(page) if page else body, page


def _as_html(text: str) -> str:
    return f"<p>{html.escape(text).replace(chr(10), '<br>')}</p>"


def _address_reply(
    mailbox: Mailbox, lines: dict[str, list[str]], original: Mail, *, everyone: bool
) -> list[str]:
    """Fill in the address lines of a reply, and give the warnings that they call for."""
    asked_for, senders = reply_addresses(original), _folded(original.addresses("from"))
    if _folded(asked_for) == {(mailbox.account.owner or "").casefold()}:
        asked_for = original.addresses("to") or asked_for  # The user's own, filed out of Sent.
    others = [each for each in lines["to"] if each.casefold() not in senders]
    # Naming the sender means "answer them", and Reply-To says where they want the answer.
    answers_sender = not lines["to"] or len(others) < len(lines["to"])
    if answers_sender or everyone:
        lines["to"] = checked_addresses([*asked_for, *others])
    if everyone:
        copied = checked_addresses([*original.addresses("to"), *original.addresses("cc")])
        left_out = _folded([*lines["to"], *lines["cc"], mailbox.account.owner or ""])
        lines["cc"] += [each for each in copied if each.casefold() not in left_out]
    redirected = _folded(original.addresses("reply-to")) - senders
    if redirected & _folded(lines["to"]) and "SENT" not in original.labels:
        return [
            f"The mail came from {', '.join(sorted(senders))}, but its Reply-To asks for answers "
            f"at {', '.join(sorted(redirected))}."
        ]
    return []


def _folded(addresses: Iterable[str]) -> set[str]:
    return {address.casefold() for address in addresses}


def _signature(settings: Settings) -> str:
    text = settings.get("SWARMDESK_SIGNATURE") or settings.get("SWARMDESK_USER_NAME") or ""
    return text.replace("\\n", "\n").strip()


def _is_signed(settings: Settings, text: str) -> bool:
    signature = squeezed(_signature(settings))
    if signature == settings.get("SWARMDESK_USER_NAME"):
        return squeezed(text).endswith((signature, signature.partition(" ")[0]))
    return squeezed(text).endswith(signature)
