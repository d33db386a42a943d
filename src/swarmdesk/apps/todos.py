"""To-dos and their reminders. They belong to the user, and outlive the thread that made them."""

import contextlib
import secrets
import time
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from swarmdesk.apps import later, times
from swarmdesk.apps.accounts import ALL, Scope, each_account, own_id
from swarmdesk.apps.mail.compose import checked_addresses
from swarmdesk.apps.mail.follow_ups import is_automatic
from swarmdesk.apps.mail.mailbox import Mailbox, open_mailbox
from swarmdesk.apps.mail.records import Mail
from swarmdesk.call import Call, current_call
from swarmdesk.core.effects import Origin
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult
from swarmdesk.core.text import one_line

if TYPE_CHECKING:
    from swarmdesk.store.store import Store

__all__ = ["list_todos", "remind", "update_todo"]


@dataclass(frozen=True, kw_only=True)
class Todo:
    """One thing to do. With `due`, the user is reminded then."""

    id: str
    text: str
    created: float
    due: float | None = None
    message_id: str | None = None
    unless_answered_by: str | None = None
    """It is dropped once this address has written: in that mail's thread, if there is one."""
    outside: bool = False
    """Its thread had read outside content, so its words may be someone else's."""
    told: bool = False
    options: dict[str, Any] | None = None


def remind(
    text: str,
    when: str | None = None,
    *,
    message_id: str | None = None,
    unless_answered_by: str | None = None,
) -> str:
    """Add a to-do, with a reminder if it has a time."""
    call = current_call()
    if not text.strip():
        raise ToolError("The reminder is empty. Say what it is about.")
    due = times.later(when, call.settings.timezone) if when else None
    awaited = next(iter(checked_addresses([unless_answered_by or ""])), None)
    if message_id:
        mailbox = open_mailbox(call, ids=[message_id])
        mailbox.glance(own_id(message_id)) or mailbox.fetch(own_id(message_id))
    run = call.journal.store.run(call.journal.run)
    todo = Todo(
        id=f"todo-{secrets.token_hex(3)}",
        text=call.settings.masker.text(text.strip()),
        created=time.time(),
        due=due.timestamp() if due else None,
        message_id=message_id,
        unless_answered_by=awaited,
        outside=call.has_read_outside_content,
        options=run.options if run else None,
    )
    _change(call, todo, todo)
    if due is None:
        return f"Added the to-do {todo.id}, with no reminder."
    zone = call.settings.timezone
    unless = f", unless {awaited} has answered" if awaited else ""
    text = f"The user is reminded on {times.spell(due, zone)} ({zone.key}){unless}. Id: {todo.id}"
    return "\n".join([text, *later.unless_running(call.journal.store)])


def list_todos() -> ToolResult:
    """The open to-dos, soonest first. One whose answer has come is dropped."""
    call = current_call()
    store = call.journal.store
    zone = call.settings.timezone
    found = all_todos(store)
    lines, records = [], []
    for todo in found:
        with contextlib.suppress(ToolError):  # It stays, and is checked again when it is due.
            if is_answered(call, todo):
                later.set_todo(store, todo.id, None)
                continue
        due = datetime.fromtimestamp(todo.due, UTC) if todo.due else None
        late = " OVERDUE" if todo.due and todo.due < time.time() else ""
        facts = (
            todo.id,
            f"{times.spell(due, zone)}{late}" if due else "no date",
            one_line(todo.text, 300),
            f"mail {todo.message_id}" if todo.message_id else "",
            f"unless {todo.unless_answered_by} answers" if todo.unless_answered_by else "",
        )
        lines.append(f"- {' | '.join(filter(None, facts))}")
        when = due.astimezone(zone).isoformat() if due else None
        records.append(
            {"id": todo.id, "text": todo.text, "due": when, "message_id": todo.message_id}
        )
    origin: Origin | None = (
        "app" if any(todo.outside for todo in found) else "files" if found else None
    )
    return ToolResult("\n".join(lines) or "There is no open to-do.", origin=origin, records=records)


def update_todo(todo_id: str, *, done: bool = False, when: str | None = None) -> ToolResult:
    """Tick a to-do off, or give it a new time."""
    call = current_call()
    if (todo := get(call.journal.store, todo_id.strip())) is None:
        raise ToolError(f"There is no open to-do {todo_id}. Take an id from ListTodos.")
    records = [{"id": todo.id, "text": todo.text}]
    if done:
        _change(call, todo, None)
        return ToolResult(
            f"Closed {todo.id}.", records=records, origin="app" if todo.outside else None
        )
    if not when:
        raise ToolError("Give `done`, or a new time as `when`.")
    due = times.later(when, call.settings.timezone)
    _change(call, todo, Todo(**{**asdict(todo), "due": due.timestamp(), "told": False}))
    text = f"The user is now reminded of {todo.id} on {times.spell(due, call.settings.timezone)}."
    return ToolResult(text)


def all_todos(store: "Store") -> list[Todo]:
    """Soonest first, and those with no date last."""
    todos = [Todo(**each) for each in store.shared_notes.all(later.TODOS).values()]
    return sorted(todos, key=lambda todo: (todo.due is None, todo.due or todo.created))


def get(store: "Store", todo_id: str) -> Todo | None:
    """An open to-do."""
    stored = store.shared_notes.get(later.TODOS, todo_id)
    return Todo(**stored) if stored else None


def is_answered(scope: Scope, todo: Todo) -> bool:
    """Whether the person that it waits for has written since. An automatic reply does not count."""
    if not (address := todo.unless_answered_by):
        return False

    def from_them(mailbox: Mailbox) -> list[Mail]:
        return list(
            mailbox.search(f'from:"{address}" after:{int(todo.created)}', 20, headers=True).mails
        )

    if todo.message_id:
        mailbox = open_mailbox(scope, ids=[todo.message_id])
        asked = mailbox.fetch(own_id(todo.message_id))
        thread = mailbox.thread(asked)
        me = (mailbox.account.owner or "").casefold()
        # What they wrote before the user's last word is no answer to it.
        own = (m for m in thread if "SENT" in m.labels or me in _senders(m))
        said = [m.order for m in own if "DRAFT" not in m.labels and m.order <= todo.created]
        mails = [m for m in thread if m.order >= max([asked.order, *said]) and m.id != asked.id]
    else:
        results, _failures = each_account(scope, "mail", ALL, from_them)
        mails = []
        for _, found in results:
            mails += found
    return any(address.casefold() in _senders(m) and not is_automatic(m) for m in mails)


def _senders(mail: Mail) -> list[str]:
    return [each.casefold() for each in mail.addresses("from")]


def _change(call: Call, todo: Todo, new: Todo | None) -> None:
    store = call.journal.store
    before = store.shared_notes.get(later.TODOS, todo.id)
    call.record_change(
        "later.todo", {"id": todo.id, "text": one_line(todo.text, 80), "before": before}
    )
    later.set_todo(store, todo.id, asdict(new) if new else None)
