"""Finding and reading mail."""

from itertools import islice
from typing import Any

from swarmdesk.apps import times
from swarmdesk.apps.accounts import ALL, each_account, own_id
from swarmdesk.apps.mail.mailbox import Mailbox, open_mailbox
from swarmdesk.apps.mail.records import Draft, Mail, Page
from swarmdesk.call import current_call
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult
from swarmdesk.core.text import one_line
from swarmdesk.formats import mail_text

_PREVIEW = 160
_FLAGS = ("UNREAD", "STARRED", "DRAFT", "SENT", "SPAM", "TRASH")
_HEADERS = ("From", "Reply-To", "To", "Cc", "Bcc", "Subject")


def find(
    query: str, *, limit: int = 20, page_token: str | None = None, account: str | None = None
) -> ToolResult:
    """The newest matches in one mailbox, or in `all`."""
    call = current_call()
    if page_token and (account or "").casefold() == ALL:
        raise ToolError("A page_token is for one account. Name it, or narrow the query.")

    def search(mailbox: Mailbox) -> Page:
        return mailbox.search(query, limit, page_token)

    pages, failures = each_account(call, "mail", account, search)
    found = []
    for mailbox, page in pages:
        found += [(mailbox, mail) for mail in page.mails]
    shown = sorted(found, key=lambda each: -each[1].order)[:limit]
    several = len(pages) + len(failures) > 1
    head = f"{len(shown)} found, newest first. Previews are cut short: ReadEmail gives a whole one."
    nothing = f"No message matches {query!r} in {', '.join(box.account.name for box, _ in pages)}."
    lines = [head if shown else nothing]
    lines += [entry(mailbox, mail, with_account=several) for mailbox, mail in shown]
    token = next((page.token for _, page in pages if page.token), None)
    if len(found) > limit or (token and several):
        lines.append("More remain: raise limit, or narrow the query.")
    elif token:
        lines.append(f'More remain: call again with page_token "{token}".')
    notes = [page.note for _, page in pages if page.note]
    lines += [f"Warning: {each}" for each in (*failures, *notes)]
    metadata = {"count": len(shown), "more": bool(token) or len(found) > limit}
    return ToolResult(
        "\n".join(lines), metadata=metadata, records=[record(*each) for each in shown]
    )


def read(
    message_id: str, *, whole_thread: bool = False, quoted: bool = False, account: str | None = None
) -> ToolResult:
    """A message, or its thread oldest first."""
    mailbox = open_mailbox(current_call(), account, [message_id])
    mails = [mailbox.fetch(own_id(message_id))]
    if whole_thread:
        mails = sorted(mailbox.thread(mails[0]), key=lambda m: (m.order, len(m.references)))
    text = "\n\n=====\n".join(_whole(mailbox, each, quoted) for each in mails)
    return ToolResult(text, records=[{**record(mailbox, m), "body": m.text} for m in mails])


def list_drafts(*, limit: int = 20, account: str | None = None) -> str:
    """Unsent drafts, each with the id that revises or sends it."""

    call = current_call()

    def first(mailbox: Mailbox) -> list[Draft]:
        return list(islice(mailbox.drafts(), limit + 1))

    listed, failures = each_account(call, "mail", account, first)
    lines = []
    for mailbox, drafts in listed:
        for draft in drafts:
            mail = draft.mail
            facts = (
                f"draft_id {mailbox.shown_id(draft.id)}",
                f"to {mail.header('to')}",
                mail.subject,
            )
            lines.append(f"- {one_line(' | '.join(facts), 300)}\n  {_preview(mail)}")
    if len(lines) > limit:
        lines[limit:] = ["More remain: raise limit."]
    return "\n".join([*(lines or ["There are no drafts."]), *(f"Warning: {f}" for f in failures)])


def entry(mailbox: Mailbox, mail: Mail, *, with_account: bool = False) -> str:
    """A message as one item of a list."""
    ours = "SENT" in mail.labels or "DRAFT" in mail.labels
    flags = [label.lower() for label in _FLAGS if label in mail.labels]
    facts = (
        mailbox.shown_id(mail.id),
        _when(mailbox, mail),
        f"to {mail.header('to')}" if ours else mail.header("from"),
        mail.subject or "(no subject)",
        ", ".join([*flags, *(["attachments"] if mail.has_files else [])]),
        f"account {mailbox.account.name}" if with_account else "",
    )
    return f"- {' | '.join(one_line(fact, 120) for fact in facts if fact)}\n  {_preview(mail)}"


def record(mailbox: Mailbox, mail: Mail) -> dict[str, Any]:
    """A message for a script."""
    zone = mailbox.scope.settings.timezone
    return {
        "id": mailbox.shown_id(mail.id),
        "time": mail.time.astimezone(zone).isoformat() if mail.time else None,
        "from": next(iter(mail.addresses("from")), None),
        "to": mail.addresses("to"),
        "cc": mail.addresses("cc"),
        "subject": mail.subject,
        "labels": list(mail.labels),
        "has_attachments": mail.has_files,
        "preview": _preview(mail),
    }


def _preview(mail: Mail) -> str:
    return one_line(mail.preview[: _PREVIEW * 20], _PREVIEW)


def _whole(mailbox: Mailbox, mail: Mail, quoted: bool) -> str:
    fields = {"Id": mailbox.shown_id(mail.id), "Thread": mail.thread, "Date": _when(mailbox, mail)}
    fields |= {name: mail.header(name) for name in _HEADERS}
    fields["Labels"] = ", ".join(mail.labels)
    fields["Attachments"] = ", ".join(each.name for each in mail.attachments)
    head = "\n".join(f"{name}: {one_line(value)}" for name, value in fields.items() if value)
    # What is quoted in a forward, or attached to a mail, is the news and not the history.
    text = mail.text or mail.snippet
    is_news = mail.subject.lower().startswith(("fwd:", "fw:")) or "[attached mail]" in text
    return f"{head}\n\n{text if quoted or is_news else mail_text.fold_quotes(text)}"


def _when(mailbox: Mailbox, mail: Mail) -> str:
    """A mail that was imported long after it was written has both times."""
    zone, written = mailbox.scope.settings.timezone, mail.written
    arrived = times.spell(mail.time, zone) if mail.time else ""
    if written and mail.time and abs(mail.time - written) > 2 * times.DAY:
        return f"{arrived} (dated {times.spell(written, zone)})"
    return arrived
