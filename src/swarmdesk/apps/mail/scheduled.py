"""Mail for later: approved now exactly as it will go, and sent once with no model."""

import secrets
import time
from dataclasses import dataclass
from datetime import UTC, datetime

from swarmdesk.apps import accounts, later, times
from swarmdesk.apps.accounts import Scope
from swarmdesk.apps.mail import compose
from swarmdesk.apps.mail.delivery import send_once
from swarmdesk.apps.mail.follow_ups import is_automatic
from swarmdesk.apps.mail.mailbox import Mailbox, mailbox_of
from swarmdesk.apps.mail.records import Outgoing
from swarmdesk.apps.outcomes import approved_plan
from swarmdesk.call import Call, current_call
from swarmdesk.core.effects import Intent, Preview
from swarmdesk.core.errors import NotFoundError, OutcomeUnknownError, ToolError
from swarmdesk.core.results import ToolResult
from swarmdesk.core.text import one_line
from swarmdesk.store import restored
from swarmdesk.store.outbox import Entry
from swarmdesk.store.records import ScheduledMail

OVERDUE_SECONDS = 2 * 3600


@dataclass(frozen=True)
class _Plan:
    """The stored mail as it was judged, and the mailbox that it goes from."""

    mailbox: Mailbox
    outgoing: Outgoing


def due_time(call: Call, words: str) -> datetime:
    """When a mail is to go, counted from when it was asked for."""
    return times.later(words, call.settings.timezone, call.made_at)


def schedule(call: Call, mailbox: Mailbox, outgoing: Outgoing, due: datetime) -> ToolResult:
    """Keep an approved mail, with its files, until its time."""
    mail_id, people = f"later-{secrets.token_hex(4)}", ", ".join(outgoing.everyone)
    request = ScheduledMail(
        id=mail_id,
        thread=mail_id,  # It is sent in a thread of its own, which outlives this one.
        run=call.journal.run,
        call_id=call.id,
        agent=call.agent,
        status="scheduled",
        app=mailbox.account.app,
        account=mailbox.account.id,
        mail=outgoing.to_json(),
        due=due.timestamp(),
    )
    entry = Entry(id=mail_id, kind=later.SCHEDULED_MAIL, due=request.due)
    with call.journal.transaction(durable=True):
        call.journal.add_request(request)
        notes = later.put(call, entry, f"mail to {people}, {one_line(outgoing.subject, 80)!r}")
    zone = call.settings.timezone
    text = f"Not sent yet. It goes to {people} on {times.spell(due, zone)} ({zone.key})."
    lines = [f"{text} Until then CancelScheduled stops it. Id: {mail_id}", *notes]
    return ToolResult("\n".join(lines), metadata={"scheduled_id": mail_id})


def doubt_about(scope: Scope, request: ScheduledMail) -> str:
    """Why the user should be asked again, if they should. It raises if the thread cannot be read."""
    if note := scope.shared_notes.get(restored.RESTORED, request.id):
        return restored.warning(note["backed_up"], scope.settings.timezone)
    if time.time() - request.due > OVERDUE_SECONDS:
        due = times.spell(datetime.fromtimestamp(request.due, UTC), scope.settings.timezone)
        return f"This mail was to go on {due}, and is badly overdue."
    if (answers := Outgoing.from_json(request.mail).answers) is None:
        return ""
    mailbox = _mailbox(scope, request)
    for mail in mailbox.thread(mailbox.fetch(answers.id)):
        is_new = mail.order > request.created - 1 and mail.id != answers.id
        if is_new and "DRAFT" not in mail.labels and not is_automatic(mail):
            return (
                f"The thread has moved on: {one_line(mail.header('from'), 80)} has written since."
            )
    return ""


def sending_scheduled(mail_id: str) -> Intent:
    """Describes `send_scheduled`."""
    call = current_call()
    request = _waiting(call, mail_id)
    outgoing = Outgoing.from_json(request.mail)
    fields = {**compose.address_fields(outgoing.lines), "Subject": outgoing.subject}
    fields |= {"Attachments": ", ".join(f.name for f in outgoing.files)} if outgoing.files else {}
    mailbox = _mailbox(call, request)
    return mailbox.account.intent(
        call,
        Preview("mail", "Send a scheduled email", fields, outgoing.text),
        recipients=compose.as_recipients(outgoing.lines),
        content=f"{request.id} {compose.content_of(call.settings, outgoing)}",
        facts={"subject": [(outgoing.subject,)], "body": [(outgoing.text,)]},
        insist=request.doubt or None,
        plan=_Plan(mailbox, outgoing),
    )


def send_scheduled(mail_id: str) -> ToolResult:
    """Send it now. Only whoever moves it from `scheduled` to `leaving` may let it go."""
    call = current_call()
    store = call.journal.store
    request = _waiting(call, mail_id)
    plan = approved_plan(call, _Plan)
    mailbox, outgoing = plan.mailbox, plan.outgoing
    claimed = False

    def claim() -> None:
        nonlocal claimed
        if not store.advance(request.id, "scheduled", "leaving"):
            raise ToolError("It has just been cancelled or sent, so nothing was sent now.")
        claimed = True

    try:
        result = send_once(
            call, mailbox, outgoing, lambda leaving: mailbox.send(outgoing, leaving), claim
        )
    except ToolError as error:
        if claimed and not isinstance(error, OutcomeUnknownError):
            store.advance(request.id, "leaving", "scheduled")
        raise
    store.advance(request.id, "leaving", "sent")
    with call.journal.transaction() as connection:
        store.outbox.take(connection, request.id)
    return result


def _waiting(call: Call, mail_id: str) -> ScheduledMail:
    try:
        request = call.journal.store.request(ScheduledMail, mail_id.strip())
    except NotFoundError:
        raise ToolError(f"No mail is scheduled as {mail_id}. See ListScheduled.") from None
    if request.status != "scheduled":
        raise ToolError(f"That mail is no longer waiting: it is {request.status}.")
    return request


def _mailbox(scope: Scope, request: ScheduledMail) -> Mailbox:
    return mailbox_of(scope, accounts.reopen(scope, request.app, request.account))
