"""Sending a mail once, and finding out what became of one that was never confirmed."""

import contextlib
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from swarmdesk.apps import accounts
from swarmdesk.apps.mail.mailbox import Leaving, Mailbox, mailbox_of
from swarmdesk.apps.mail.records import Outgoing, Receipt
from swarmdesk.apps.outcomes import CLOCK_SKEW, bare_letters, checked_if_unknown
from swarmdesk.call import Call
from swarmdesk.core.errors import OutcomeUnknownError, ToolError
from swarmdesk.core.results import ToolResult
from swarmdesk.core.settings import Settings
from swarmdesk.core.text import squeezed
from swarmdesk.events import Notice
from swarmdesk.store.outbox import Entry

if TYPE_CHECKING:
    from swarmdesk.store.store import Store

LEAVING = "leaving mail"
"""The kind of a thread's notes that hold, by call, the Message-ID of a mail that was about to go."""
CHECK_SENT = "check_sent"
_FIRST_CHECK_SECONDS = 120


def send_once(
    call: Call,
    mailbox: Mailbox,
    outgoing: Outgoing,
    send: Callable[[Leaving], Receipt],
    last_step: Callable[[], None] = lambda: None,
) -> ToolResult:
    """Journal the Message-ID, then send. `last_step` can still stop the mail, by raising."""
    outbox = call.journal.store.outbox
    check_id = f"sent-{call.id}"
    journaled = []

    def leaving(message_id: str) -> None:
        if call.stopped.is_set():
            raise ToolError("The call was stopped before the mail was sent.")
        with call.journal.transaction(durable=True) as connection:
            if message_id:
                account = mailbox.account
                call.notes.set(LEAVING, call.id, [account.app, account.id, message_id])
                due = time.time() + _FIRST_CHECK_SECONDS
                outbox.put(
                    connection, Entry(id=check_id, kind=CHECK_SENT, due=due, thread=call.thread)
                )
                journaled.append(message_id)
        last_step()

    def attempt() -> Receipt:
        try:
            return send(leaving)
        except OutcomeUnknownError:
            with contextlib.suppress(ToolError):
                if journaled and (copy := mailbox.sent_copy(journaled[0])):
                    return Receipt(copy)
            raise

    receipt = watched(call, mailbox, outgoing, attempt)
    if journaled:
        with call.journal.transaction() as connection:
            outbox.take(connection, check_id)
    if receipt.refused:  # The model may not pass this on, and the action is listed as done.
        text = f"The mail did not go to {', '.join(receipt.refused)}: the server refused it."
        call.journal.emit(Notice(agent=call.agent, text=text))
    return _confirmation(mailbox, outgoing, receipt)


def watched[T](call: Call, mailbox: Mailbox, outgoing: Outgoing, send: Callable[[], T]) -> T:
    """Send. If the outcome is unknown, the error says whether Sent holds a mail like it."""
    since = time.time() - CLOCK_SKEW
    return checked_if_unknown(
        call, send, "the Sent folder", lambda: _alike(mailbox, outgoing, since)
    )


def confirm_from_sent(settings: Settings, store: "Store", thread: str) -> bool:
    """Mark as done each unknown send of a thread that Sent now holds. True if none is left."""
    journaled = store.notes(thread).all(LEAVING)
    open_calls = 0
    unknown = [c for c in store.calls(thread) if c.status in ("unknown", "started")]
    with accounts.outside_a_run(settings, store.shared_notes) as scope:
        for call in (each for each in unknown if each.call_id in journaled):
            app, account_id, message_id = journaled[call.call_id]
            copy = None
            with contextlib.suppress(ToolError):  # It stays unknown, and is looked for again.
                copy = mailbox_of(scope, accounts.reopen(scope, app, account_id)).sent_copy(
                    message_id
                )
            if not (copy and store.confirm(thread, call.call_id, "It is in Sent: it went.")):
                open_calls += 1
    return not open_calls


def _alike(mailbox: Mailbox, outgoing: Outgoing, since: float) -> str | None:
    people = {each.casefold() for each in outgoing.everyone}
    # Enough to tell it from an earlier mail in the thread, and little enough for a preview to hold.
    opening = bare_letters(outgoing.text)[:30]
    for mail in mailbox.search(f"in:sent after:{int(since)}", 20, headers=True).mails:
        got_it = {each.casefold() for each in mail.everyone}
        text = mail.text or mail.snippet
        is_recent = mail.time is None or mail.order >= since
        same_text = not text or opening in bare_letters(text)
        same_subject = outgoing.subject in ("", squeezed(mail.subject))
        if is_recent and same_text and same_subject and got_it & people:
            return f"message {mailbox.shown_id(mail.id)}"
    return None


def _confirmation(mailbox: Mailbox, outgoing: Outgoing, receipt: Receipt) -> ToolResult:
    # It quotes nothing that someone else wrote, such as a reply's subject.
    reached = [each for each in outgoing.everyone if each not in receipt.refused]
    shown_id = mailbox.shown_id(receipt.id) if receipt.id else None
    lines = [f"Sent to {', '.join(reached)}." if reached else "Sent."]
    lines[0] += f" Message id: {shown_id}" if shown_id else ""
    lines += [f"Warning: the server refused {who} ({why})." for who, why in receipt.refused.items()]
    lines += [f"Warning: {receipt.warning}"] if receipt.warning else []
    return ToolResult("\n".join(lines), metadata={"message_id": shown_id})
