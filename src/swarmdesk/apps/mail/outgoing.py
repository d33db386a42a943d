"""Sending, drafting and forwarding. Each carries out the plan that the user was shown."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from fnmatch import fnmatch

from swarmdesk.apps import times
from swarmdesk.apps.accounts import NotConnectedError, own_id
from swarmdesk.apps.aliases import names_of
from swarmdesk.apps.mail import attachments, compose, revisions, scheduled
from swarmdesk.apps.mail.compose import Letter
from swarmdesk.apps.mail.delivery import send_once
from swarmdesk.apps.mail.mailbox import Mailbox, NoSuchMailError, open_mailbox
from swarmdesk.apps.mail.records import Draft, Mail, Outgoing
from swarmdesk.apps.outcomes import approved_plan
from swarmdesk.call import Call, current_call
from swarmdesk.core.effects import Intent, Preview
from swarmdesk.core.errors import ToolError, TransientError, UnansweredError
from swarmdesk.core.results import ToolResult


@dataclass(frozen=True)
class Plan:
    """What an approval showed, and the mailbox that it goes from."""

    mailbox: Mailbox
    outgoing: Outgoing
    due: datetime | None = None
    revises: tuple[Draft, Outgoing] | None = None
    forwards: Mail | None = None


def sending(letter: Letter) -> Intent:
    """Describes `send`."""
    call = current_call()
    title = "Send a reply" if letter.reply_to_message_id else "Send an email"
    return _describe(call, letter, f"{title} later" if letter.send_at else title)


def send(letter: Letter) -> ToolResult:
    """Send the mail that `sending` showed, now or at its time."""
    call = current_call()
    plan = approved_plan(call, Plan)
    mailbox, outgoing = plan.mailbox, plan.outgoing
    if plan.due:
        return scheduled.schedule(call, mailbox, outgoing, plan.due)
    return send_once(call, mailbox, outgoing, lambda leaving: mailbox.send(outgoing, leaving))


def drafting(letter: Letter) -> Intent:
    """Describes `draft`."""
    return _describe(
        current_call(), letter, "Revise a draft" if letter.draft_id else "Save a draft"
    )


def draft(letter: Letter) -> ToolResult:
    """Save the draft that `drafting` showed, in place of the one that it revises."""
    call = current_call()
    plan = approved_plan(call, Plan)
    mailbox, everyone = plan.mailbox, plan.outgoing.everyone
    draft_id = mailbox.save_draft(plan.outgoing, plan.revises[0] if plan.revises else None)
    digest = None
    with contextlib.suppress(ToolError):  # Without it, undo leaves the draft alone.
        digest = mailbox.draft(draft_id).mail.digest
    before = {"before": plan.revises[1].to_json()} if plan.revises else {}
    mailbox.account.record(call, "draft", id=draft_id, to=everyone, digest=digest, **before)
    shown_id = mailbox.shown_id(draft_id)
    verb = "Revised the" if plan.revises else "Saved a"
    lines = [f"{verb} draft to {', '.join(everyone)}, not sent. draft_id: {shown_id}"]
    written = f"{letter.subject}\n{letter.body}"
    lines += [f"Warning: {each}" for each in times.date_warnings(written, call.settings.timezone)]
    return ToolResult("\n".join(lines), metadata={"draft_id": shown_id})


def sending_draft(draft_id: str, *, account: str | None = None) -> Intent:
    """Describes `send_draft`."""
    call = current_call()
    return describe_draft(
        call, open_mailbox(call, account, [draft_id]), own_id(draft_id), editable=True
    )


def describe_draft(
    call: Call, mailbox: Mailbox, draft_id: str, *, editable: bool = False
) -> Intent:
    """A draft as it now is, for our tool and for a provider's raw action."""
    try:
        stored = mailbox.draft(draft_id)
    except (NotConnectedError, NoSuchMailError):
        raise
    except (TransientError, UnansweredError) as error:
        # Sent unread, it would be on record without its recipients.
        raise ToolError(
            f"The draft could not be read just now, so it was not sent. {error}"
        ) from error
    except ToolError as error:
        return _unread_draft(call, mailbox, draft_id, error)
    mail = stored.mail
    saved = compose.as_outgoing(mail)
    outgoing = revisions.as_revised(call, saved)
    if not outgoing.everyone:
        raise ToolError(f"Draft {draft_id} has no recipient. Give it one with DraftEmail.")
    fields = {**compose.address_fields(outgoing.lines), "Subject": outgoing.subject}
    if mail.attachments:
        fields["Attachments"] = ", ".join(each.name for each in mail.attachments)
    body = mail.text_for_approval if outgoing.text == saved.text else outgoing.text
    warnings = times.date_warnings(f"{outgoing.subject}\n{body}", call.settings.timezone)
    return mailbox.account.intent(
        call,
        Preview("mail", "Send a draft", fields, body, warnings),
        {"draft": mail.digest},
        recipients=compose.as_recipients(outgoing.lines),
        content=compose.content_of(call.settings, outgoing),
        facts={"subject": [(outgoing.subject,)], "body": [(body,)]},
        form=revisions.form_of(outgoing, with_text=True) if editable else {},
        plan=Plan(mailbox, outgoing, revises=None if outgoing == saved else (stored, saved)),
    )


def send_draft(draft_id: str) -> ToolResult:
    """Send the draft that `sending_draft` showed. The user's edits are saved in it first."""
    call = current_call()
    plan = approved_plan(call, Plan)
    draft_id = own_id(draft_id)
    if plan.revises:
        stored, _ = plan.revises
        whole = replace(plan.outgoing, files=plan.mailbox.files_of(stored.mail))
        draft_id = plan.mailbox.save_draft(whole, stored)
    return send_once(
        call,
        plan.mailbox,
        plan.outgoing,
        lambda leaving: plan.mailbox.send_draft(draft_id, leaving),
    )


def forwarding(
    message_id: str, to: Sequence[str], note: str, *, account: str | None = None
) -> Intent:
    """Describes `forward`."""
    call = current_call()
    if not (addresses := compose.checked_addresses(to)):
        raise ToolError("Nobody would get it. Give `to`.")
    mailbox = open_mailbox(call, account, [message_id])
    original = mailbox.fetch(own_id(message_id))
    outgoing = compose.forwarded(original, addresses, note)
    fields = {**compose.address_fields(outgoing.lines), **forwarded_fields(original)}
    warnings = times.date_warnings(note, call.settings.timezone)
    return mailbox.account.intent(
        call,
        Preview("mail", "Forward an email", fields, outgoing.text, warnings),
        {"message": original.id},
        recipients=compose.as_recipients(outgoing.lines),
        content=compose.content(call.settings, own_id(message_id), note),
        plan=Plan(mailbox, outgoing, forwards=original),
    )


def forwarded_fields(original: Mail) -> dict[str, str]:
    """What an approval says of the mail that is passed on."""
    fields = {"Subject": f"Fwd: {original.subject}", "First sent by": original.header("from")}
    names = ", ".join(each.name for each in original.attachments)
    return fields | ({"Attachments": names} if names else {})


def forward(message_id: str, note: str) -> ToolResult:
    """Send the forward that `forwarding` showed."""
    call = current_call()
    plan = approved_plan(call, Plan)
    assert plan.forwards is not None
    original = plan.forwards
    return send_once(
        call,
        plan.mailbox,
        replace(plan.outgoing, text=note),
        lambda leaving: plan.mailbox.forward(original, note, plan.outgoing, leaving),
    )


def _describe(call: Call, letter: Letter, title: str) -> Intent:
    for line in compose.LINES:  # Before any request is made.
        compose.checked_addresses(getattr(letter, line))
    ids = [each for each in (letter.reply_to_message_id, letter.draft_id) if each]
    due = scheduled.due_time(call, letter.send_at) if letter.send_at else None
    mailbox = open_mailbox(call, letter.account, ids)
    revises = None
    if letter.draft_id:
        stored = mailbox.draft(own_id(letter.draft_id))
        revises = stored, compose.as_outgoing(stored.mail, mailbox.files_of(stored.mail))
    local = attachments.inspect(call.settings, letter.attachments)
    files = [each.file for each in local]
    composed = compose.compose(mailbox, letter, files, revises[1] if revises else None)
    outgoing = revisions.as_revised(call, composed.outgoing)
    fields = {**compose.address_fields(outgoing.lines), "Subject": outgoing.subject}
    if local:
        fields["Attachments"] = ", ".join(each.shown for each in local)
    if due:
        fields["Goes at"] = f"{times.spell(due, call.settings.timezone)} ({call.settings.timezone})"
    thread = composed.outgoing.answers.thread if composed.outgoing.answers else ""
    return mailbox.account.intent(
        call,
        Preview("mail", title, fields, composed.shown, composed.warnings),
        {"thread": thread, **{f"file {each.path}": each.digest for each in local}},
        recipients=compose.as_recipients(outgoing.lines),
        content=compose.content_of(call.settings, outgoing),
        reads=[each.path for each in local],
        form=revisions.form_of(outgoing),
        plan=Plan(mailbox, outgoing, due, revises),
    )


def _unread_draft(call: Call, mailbox: Mailbox, draft_id: str, error: ToolError) -> Intent:
    """No allow rule covers a draft that cannot be read, and it may not slip past a deny rule."""
    for rule in call.deny_rules:
        tool, limited, _ = rule.casefold().partition("(")
        if limited and any(fnmatch(n.casefold(), tool.strip()) for n in names_of("SendDraft")):
            raise ToolError(f"The draft could not be read to check it against {rule}. {error}")
    warning = "The draft could not be read. Check its recipients and text in your mail app first."
    return mailbox.account.intent(
        call,
        Preview("mail", "Send a draft", {"Draft": draft_id}, "", [warning]),
        recipients={},
        content=draft_id,
        ask="Nobody can tell who will get it.",
        plan=Plan(mailbox, Outgoing()),
    )
