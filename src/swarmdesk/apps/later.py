"""What is set to happen later: mail to send, snoozes, filing rules and reminders."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from swarmdesk.apps import times
from swarmdesk.call import Call, current_call
from swarmdesk.core.errors import ToolError
from swarmdesk.core.undo import UndoStep
from swarmdesk.store.lease import live_workers
from swarmdesk.store.outbox import Entry
from swarmdesk.store.records import Change

if TYPE_CHECKING:
    from swarmdesk.store.store import Store

SCHEDULED_MAIL, SNOOZE, MAIL_RULE, REMINDER = "scheduled_mail", "snooze", "mail_rule", "reminder"
TODOS = "todo"
"""The kind of the shared notes that hold the to-dos."""
_NOTHING_RUNS = (
    "Tell the user: nothing is running in the background, so this happens on time only while the "
    "chat or the web app is open. `swarmdesk service install` keeps Swarmdesk running."
)


@dataclass(frozen=True)
class Pending:
    """A scheduled mail, a snooze or a rule, as a list shows it."""

    id: str
    kind: str
    due: float | None
    summary: str


def put(call: Call, entry: Entry, summary: str) -> list[str]:
    """Store an entry, with this run's agency and rules. Gives what the user must be told.

    It belongs to no thread, so that deleting the thread does not cancel it unseen.
    """
    store = call.journal.store
    run = store.run(call.journal.run)
    data = {**entry.data, "summary": summary, "options": run.options if run else None}
    with call.journal.transaction(durable=True) as connection:
        store.outbox.put(connection, replace(entry, data=data))
        call.record_change("later.entry", {"id": entry.id, "summary": summary})
    return unless_running(store)


def unless_running(store: "Store") -> list[str]:
    """A word for the user, if nothing would be there to act when the time comes."""
    return [] if live_workers(store.database) else [_NOTHING_RUNS]


def pending(store: "Store") -> list[Pending]:
    """Soonest first. To-dos have a list of their own."""
    found = []
    for entry in store.outbox.waiting(SCHEDULED_MAIL, SNOOZE, MAIL_RULE):
        due = None if entry.kind == MAIL_RULE else entry.due
        found.append(Pending(entry.id, entry.kind, due, entry.data["summary"]))
    return found


def withdraw(store: "Store", entry_id: str) -> Entry:
    """Stop something before it happens. A snooze ends at once, so that its mail comes back."""
    entry = store.outbox.get(entry_id)
    if entry is None or entry.kind not in (SCHEDULED_MAIL, SNOOZE, MAIL_RULE):
        raise ToolError(f"Nothing waits under the id {entry_id}. See ListScheduled.")
    if entry.kind == SCHEDULED_MAIL and not store.advance(entry_id, "scheduled", "cancelled"):
        raise ToolError("That mail has already left. It cannot be cancelled.")
    with store.database.write() as connection:
        if entry.kind == SNOOZE:
            store.outbox.postpone(connection, entry_id, 0)
        else:
            store.outbox.take(connection, entry_id)
    return entry


def list_scheduled() -> str:
    """All that waits, for the model."""
    call = current_call()
    lines = []
    for each in pending(call.journal.store):
        when = (
            times.spell(datetime.fromtimestamp(each.due, UTC), call.settings.timezone)
            if each.due
            else "always"
        )
        lines.append(f"- {each.id} | {when} | {each.summary}")
    return "\n".join(lines) or "No mail is scheduled or snoozed, and there is no filing rule."


def cancel_scheduled(entry_id: str) -> str:
    """`withdraw`, for the model."""
    call = current_call()
    entry = withdraw(call.journal.store, entry_id.strip())
    if entry.kind == MAIL_RULE:
        call.record_change("later.withdrawn", asdict(entry))
    text = f"Cancelled: {entry.data['summary']}."
    return f"{text} It is coming back now." if entry.kind == SNOOZE else text


def set_todo(store: "Store", todo_id: str, todo: dict[str, Any] | None) -> None:
    """Store a to-do, or with None remove it, together with its reminder."""
    with store.database.write() as connection:
        notes = store.shared_notes.within(connection)
        store.outbox.take(connection, todo_id)
        if todo is None:
            notes.delete(TODOS, todo_id)
            return
        notes.set(TODOS, todo_id, todo)
        if todo["due"] and not todo.get("told"):
            store.outbox.put(
                connection,
                Entry(
                    id=todo_id, kind=REMINDER, due=todo["due"], data={"options": todo["options"]}
                ),
            )


def plan(changes: Sequence[Change]) -> list[UndoStep]:
    """Undo, for what this module stores. `changes` come newest first."""
    store = current_call().journal.store
    return [_step(store, change) for change in changes]


def _step(store: "Store", change: Change) -> UndoStep:
    data = change.data

    def take() -> None:
        if withdraw(store, data["id"]).kind == SNOOZE:  # Its labels have an undo of their own.
            with store.database.write() as connection:
                store.outbox.take(connection, data["id"])

    def put_back() -> None:
        with store.database.write() as connection:
            store.outbox.put(connection, Entry(**data))

    if change.kind == "later.todo":
        what = f"{'Put back' if data['before'] else 'Remove'} the to-do {data['text']}."
        return UndoStep(what, [change.id], lambda: set_todo(store, data["id"], data["before"]))
    if change.kind == "later.withdrawn":
        return UndoStep(f"Put back: {data['data']['summary']}.", [change.id], put_back)
    if store.outbox.get(data["id"]) is None:
        return UndoStep(f"Cannot cancel: {data['summary']}. It has happened, or was cancelled.")
    return UndoStep(f"Cancel: {data['summary']}.", [change.id], take)
