"""Doing what was left for later, with no model. Each step is safe to repeat and to race."""

import contextlib
import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

from swarmdesk.apps import accounts, later, todos
from swarmdesk.apps.accounts import Scope
from swarmdesk.apps.mail import delivery, scheduled
from swarmdesk.apps.mail.filing import SNOOZED
from swarmdesk.apps.mail.labels import label_id
from swarmdesk.apps.mail.mailbox import Mailbox, NoSuchMailError, mailbox_of
from swarmdesk.core.errors import NotFoundError, ToolError
from swarmdesk.core.principal import Principal
from swarmdesk.core.results import to_json
from swarmdesk.core.text import one_line
from swarmdesk.events import RunFinished
from swarmdesk.routines.scheduler import LOOK_BACK_SECONDS, poll_seconds
from swarmdesk.runtime.desk import Desk
from swarmdesk.runtime.options import RunOptions, option_fields
from swarmdesk.store.notifications import Kind, Notification
from swarmdesk.store.outbox import Entry
from swarmdesk.store.records import ScheduledMail

RETRY_SECONDS = 300
_CHECKS_OF_SENT_SECONDS = 3 * 24 * 3600
_FILED = "filed by rule"
"""The kind of the shared notes that hold, for each rule, its last check and what it has just filed."""


def remind(desk: Desk, entry: Entry) -> None:
    """Tell the user, unless the answer that the to-do waited for has come."""
    store, todo, caveat = desk.store, todos.get(desk.store, entry.id), ""
    if todo is not None:
        try:
            with _scope(desk, entry) as scope:
                todo = None if todos.is_answered(scope, todo) else todo
        except ToolError as error:
            caveat = f"\nWhether they have answered could not be checked. {error}"
    if todo is None:
        later.set_todo(store, entry.id, None)
        return
    title = f"Reminder: {one_line(todo.text, 80)}"
    text = desk.settings.masker.text(todo.text + caveat)
    notification = Notification(
        id=f"{todo.id}-{entry.due:.0f}", kind="reminder", title=title, text=text
    )
    with store.database.write() as connection:
        if store.outbox.take(connection, entry.id):
            store.shared_notes.within(connection).set(
                later.TODOS, todo.id, asdict(replace(todo, told=True))
            )
            store.notifications.post(connection, notification)


def send_scheduled(desk: Desk, entry: Entry) -> None:
    """The mail's own status decides whether it may still go, so no crash here sends it twice."""
    store = desk.store
    try:
        request = store.request(ScheduledMail, entry.id)
    except NotFoundError:  # The user deleted the thread in which it asked again.
        _finish(desk, entry)
        return
    last = None
    with contextlib.suppress(NotFoundError):
        last = store.thread(entry.id)
    if (
        last
        and last.status in ("running", "waiting")
        and request.status in ("scheduled", "leaving")
    ):
        postpone(desk, entry, RETRY_SECONDS if last.status == "waiting" else 5)
        return
    if last and last.status == "interrupted":
        desk.resume(entry.id).result()  # This records the cut-off call. It does not run it again.
        request = store.request(ScheduledMail, entry.id)
    if request.status == "scheduled" and any(c.status == "denied" for c in store.calls(entry.id)):
        store.advance(entry.id, "scheduled", "cancelled")
        _finish(desk, entry, "failed", "A scheduled mail was not sent", "It was denied.")
    elif request.status == "scheduled":
        _attempt(desk, entry, request)
    elif request.status == "leaving" and not _is_in_sent(desk, entry):
        text = "The server did not confirm it, and it will not be sent again. Look in Sent."
        _finish(desk, entry, "unknown", "A scheduled mail may or may not have gone", text)
    else:
        store.advance(entry.id, "leaving", "sent")
        _finish(desk, entry)


def wake(desk: Desk, entry: Entry) -> None:
    """Bring snoozed mail back, unless the user has moved it or snoozed it anew meanwhile."""
    snoozes = [each.data for each in desk.store.outbox.waiting(later.SNOOZE)]
    held = set()
    for snooze in snoozes:
        if snooze["since"] > entry.data["since"]:
            held |= {(snooze["account"], mail_id) for mail_id in snooze["ids"]}
    with _scope(desk, entry) as scope:
        mailbox, asleep = _mailbox(scope, entry), []
        label = label_id(mailbox.labels(), SNOOZED)
        for mail_id in (i for i in entry.data["ids"] if (entry.data["account"], i) not in held):
            with contextlib.suppress(NoSuchMailError):
                mail = mailbox.glance(mail_id) or mailbox.fetch(mail_id)
                asleep += [mail] if label in mail.labels and "TRASH" not in mail.labels else []
    if not asleep:
        _finish(desk, entry)
        return
    _organize(desk, entry, [mail.id for mail in asleep], ["INBOX", "UNREAD"], [SNOOZED])
    lines = [one_line(f"{mail.header('from')}: {mail.subject}", 160) for mail in asleep]
    _finish(desk, entry, "reminder", "Snoozed mail is back", "\n".join(lines))


def apply_rule(desk: Desk, entry: Entry) -> None:
    """File what has come. Each mail is filed once, so the user can take it out again."""
    data, began, notes = entry.data, time.time(), desk.store.shared_notes
    checked, filed = notes.get(_FILED, entry.id, [0, []])
    since = int(max(data["since"], checked - LOOK_BACK_SECONDS))
    with _scope(desk, entry) as scope:
        found = _mailbox(scope, entry).ids(f"after:{since} -in:sent -in:drafts {data['query']}")
    fresh = [each for each in found if each not in filed]
    for start in range(0, len(fresh), 100):
        _organize(desk, entry, fresh[start : start + 100], data["add"], data["remove"])
    notes.set(_FILED, entry.id, [began, found])
    postpone(desk, entry, poll_seconds(desk.settings))


def check_sent(desk: Desk, entry: Entry) -> None:
    """Look in Sent for a mail that was never confirmed, less and less often."""
    assert entry.thread is not None
    try:
        record, calls = desk.store.thread(entry.thread), desk.store.calls(entry.thread)
    except NotFoundError:
        _finish(desk, entry)
        return
    age = time.time() - max((call.created for call in calls if call.is_action), default=0)
    run = desk.store.run(record.last_run or "")
    settings = RunOptions(**run.options).settings(desk.settings) if run else desk.settings
    if (
        delivery.confirm_from_sent(settings, desk.store, entry.thread)
        or age > _CHECKS_OF_SENT_SECONDS
    ):
        _finish(desk, entry)
    else:
        postpone(desk, entry, max(age, RETRY_SECONDS))


def postpone(desk: Desk, entry: Entry, seconds: float) -> None:
    """Come back to an entry later."""
    with desk.store.database.write() as connection:
        desk.store.outbox.postpone(connection, entry.id, time.time() + seconds)


def tell(desk: Desk, entry: Entry, kind: Kind, title: str, text: str, *, key: str = "") -> None:
    """Post news of an entry, once for each kind and `key`."""
    notification = Notification(
        id=f"{entry.id}-{kind}{key}",
        kind=kind,
        thread=entry.id if kind == "waiting" else None,
        title=title,
        text=desk.settings.masker.text(
            f"{text}\nIt is {entry.data['summary']}."
            if "summary" in entry.data and kind != "reminder"
            else text
        ),
    )
    with desk.store.database.write() as connection:
        desk.store.notifications.post(connection, notification)


def _attempt(desk: Desk, entry: Entry, request: ScheduledMail) -> None:
    with _scope(desk, entry) as scope:
        try:
            doubt = scheduled.doubt_about(scope, request)
        except NoSuchMailError:
            doubt = "The mail that it answers is no longer there."
    desk.store.advance(entry.id, "scheduled", "scheduled", doubt=doubt)
    # With no doubt, the approval that the user gave when it was scheduled stands.
    who = Principal("routine" if doubt else "user", "the user's schedule")
    ending = _run_tool(desk, entry, "SendScheduledEmail", {"id": entry.id}, who)
    if ending.status == "waiting":
        asked = "\n".join(each.how_to_answer() for each in desk.store.pending_requests(entry.id))
        tell(
            desk,
            entry,
            "waiting",
            "A scheduled mail waits for your approval",
            asked,
            key=ending.run,
        )
        postpone(desk, entry, RETRY_SECONDS)
    elif ending.status == "done":
        tell(desk, entry, "result", "A scheduled mail has gone", ending.text)
    elif any(action["outcome"] in ("unknown", "denied") for action in ending.actions):
        postpone(desk, entry, 0)
    else:
        raise ToolError(ending.error or "It could not be sent.")


def _is_in_sent(desk: Desk, entry: Entry) -> bool:
    settings = _options(desk, entry).settings(desk.settings)
    delivery.confirm_from_sent(settings, desk.store, entry.id)
    return any(call.status == "done" for call in desk.store.calls(entry.id))


def _organize(desk: Desk, entry: Entry, ids: list[str], add: list[str], remove: list[str]) -> None:
    arguments = {"message_ids": ids, "add": add, "remove": remove, "account": entry.data["account"]}
    ending = _run_tool(desk, entry, "OrganizeEmails", arguments, Principal("routine", entry.id))
    if ending.status != "done":
        raise ToolError(ending.error or "The mail could not be filed.")


def _run_tool(
    desk: Desk, entry: Entry, tool: str, arguments: Mapping[str, Any], who: Principal
) -> RunFinished:
    """Through the pipeline, in a thread named for the entry: so rules hold, and `undo` works."""
    options = replace(_options(desk, entry), tool=tool, arguments=arguments, principal=who)
    return desk.runs.start(options, entry.id, f"{tool} {to_json(arguments)}").result()


def _options(desk: Desk, entry: Entry) -> RunOptions:
    stored = entry.data.get("options") or option_fields(desk.settings)
    kept = {name: stored[name] for name in ("agency", "workspace", "deny", "overrides")}
    return RunOptions(**kept, mode="ask")


@contextlib.contextmanager
def _scope(desk: Desk, entry: Entry) -> Iterator[Scope]:
    settings = _options(desk, entry).settings(desk.settings)
    with accounts.outside_a_run(settings, desk.store.shared_notes) as scope:
        yield scope


def _mailbox(scope: Scope, entry: Entry) -> Mailbox:
    return mailbox_of(scope, accounts.reopen(scope, entry.data["app"], entry.data["account"]))


def _finish(
    desk: Desk, entry: Entry, kind: Kind | None = None, title: str = "", text: str = ""
) -> None:
    if kind:
        tell(desk, entry, kind, title, text)
    with desk.store.database.write() as connection:
        desk.store.outbox.take(connection, entry.id)
