"""Taking back changes in apps. Each is checked when it is planned, and again when it is undone.

- A draft is deleted, unless it was edited or sent. A revised one gets its earlier text back.
- Labels, archiving, marking read and trashing are reversed, unless they were changed again. A new
  label is deleted unless it is in use.
- A created event is deleted and a changed one put back, unless it has changed since. Guests are
  told: an invitation that was seen cannot be taken back.
- A Slack post is deleted, unless it was edited or has replies.
- A cancelled event comes back over CalDAV only. A changed answer to an invitation is changed back.
- A sent mail, a first answer to an invitation and Composio's other actions cannot be taken back.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from swarmdesk.apps import accounts
from swarmdesk.apps.accounts import Account, each_at_once
from swarmdesk.apps.composio.client import App, Json
from swarmdesk.apps.mail.mailbox import Mailbox, mailbox_of
from swarmdesk.apps.mail.records import PURGED, Outgoing
from swarmdesk.apps.scheduling.calendar import Calendar, calendar_of
from swarmdesk.apps.scheduling.records import Edit, Event, Saved
from swarmdesk.apps.slack.posts import messages_in
from swarmdesk.call import Call, current_call
from swarmdesk.core.errors import ToolError
from swarmdesk.core.text import one_line
from swarmdesk.core.undo import UndoStep
from swarmdesk.store.records import Change

_CHANGED = "it has been changed since"
_GONE = "it is no longer there"
_TOLD_AGAIN = "The guests were told of the change, and are told again."


@dataclass(frozen=True)
class _Reversal:
    """How to take back one change. Its functions are given the mailbox, the calendar or the app."""

    action: str
    obstacle: Callable[[Any], str | None]
    """Why it must be left alone, if it must."""
    reverse: Callable[[Any], object]
    caveat: str = ""
    """What stays even so."""


def plan(changes: Sequence[Change]) -> list[UndoStep]:
    """`changes` come newest first."""
    call = current_call()
    newest: dict[tuple[object, ...], Change] = {}
    for change in changes:
        newest.setdefault(_thing(change), change)
    # An older change to the same thing can be checked only once the newer one is undone.
    checked = [change for change in newest.values() if change.kind != "app.label"]
    found = each_at_once(lambda change: _obstacle(call, change), checked)
    obstacles = dict(zip(map(_thing, checked), found, strict=True))
    return [_step(call, change, obstacles.get(_thing(change))) for change in changes]


def _thing(change: Change) -> tuple[object, ...]:
    return change.data["account"], change.data.get("channel"), change.data["id"]


def _obstacle(call: Call, change: Change) -> str | None:
    if change.kind not in _KINDS:
        return "this version does not know how"
    try:
        return _KINDS[change.kind](change.data).obstacle(_service(call, change))
    except ToolError as error:
        return f"it is gone, or could not be checked ({one_line(str(error), 300)})"


def _step(call: Call, change: Change, obstacle: str | None) -> UndoStep:
    if change.kind not in _KINDS:
        return UndoStep(f"Cannot undo {change.kind}: {obstacle}.")
    reversal = _KINDS[change.kind](change.data)
    if obstacle:
        return UndoStep(f"Cannot {reversal.action}: {obstacle}.")

    def apply() -> None:
        if reason := _obstacle(call, change):
            raise ToolError(f"{reason}.")
        saved = reversal.reverse(_service(call, change))
        if isinstance(saved, Saved) and saved.warning:
            call.progress(f"It was undone, but {saved.warning}")

    sentence = f"{reversal.action[0].upper()}{reversal.action[1:]}. {reversal.caveat}"
    return UndoStep(sentence.strip(), [change.id], apply)


def _service(call: Call, change: Change) -> Mailbox | Calendar | Account:
    account = accounts.reopen(call, change.data["app"], change.data["account"])
    if change.kind == "app.post":
        return account
    return calendar_of(call, account) if "calendar" in change.data else mailbox_of(call, account)


def _draft(data: Json) -> _Reversal:
    def obstacle(mailbox: Mailbox) -> str | None:
        now = mailbox.draft(data["id"]).mail
        same = now.digest == data["digest"] if data["digest"] else now.id == data.get("message")
        return None if same else _CHANGED

    def put_back(mailbox: Mailbox) -> None:
        mailbox.save_draft(Outgoing.from_json(data["before"]), mailbox.draft(data["id"]))

    whose = f"the draft to {', '.join(data['to'])}"
    if "before" in data:
        return _Reversal(f"put back the earlier text of {whose}", obstacle, put_back)
    return _Reversal(f"delete {whose}", obstacle, lambda mailbox: mailbox.delete_draft(data["id"]))


def _labels_of(mailbox: Mailbox, mail_id: str) -> set[str]:
    return set((mailbox.glance(mail_id) or mailbox.fetch(mail_id)).labels)


def _labels(data: Json) -> _Reversal:
    added, removed = data["added"], data["removed"]

    def obstacle(mailbox: Mailbox) -> str | None:
        if not data["known"]:
            return "its earlier labels are not known"
        now = _labels_of(mailbox, data["id"])
        as_left = now.issuperset(added) and now.isdisjoint([*removed, *PURGED])
        return None if as_left else _CHANGED

    parts = [f"remove {data['names'][label]}" for label in added]
    parts += [f"put back {data['names'][label]}" for label in removed]
    return _Reversal(
        f"restore the labels of message {data['id']} ({', '.join(parts)})",
        obstacle,
        lambda mailbox: mailbox.relabel([data["id"]], removed, added),
    )


def _label(data: Json) -> _Reversal:
    return _Reversal(
        f"delete the new label {data['name']}",
        lambda mailbox: "it is still in use" if mailbox.is_in_use(data["id"]) else None,
        lambda mailbox: mailbox.delete_label(data["id"]),
    )


def _trash(data: Json) -> _Reversal:
    had = data.get("had", ["INBOX"] if data.get("inbox") else [])  # The first format had `inbox`.
    return _Reversal(
        f"take message {data['id']} out of the trash",
        lambda mailbox: None if "TRASH" in _labels_of(mailbox, data["id"]) else _GONE,
        lambda mailbox: mailbox.untrash(data["id"], had),
    )


def _current(calendar: Calendar, data: Json) -> Event | None:
    times = data["after"]["times"] if isinstance(data["after"], dict) else None
    near = datetime.fromisoformat(times[0]).replace(tzinfo=UTC) if times else None
    return calendar.find(data["calendar"], data["id"], calendar.scope.settings.timezone, near)


def _present(calendar: Calendar, data: Json) -> Event:
    if (event := _current(calendar, data)) is None:
        raise ToolError(f"{_GONE}.")
    return event


def _event_obstacle(calendar: Calendar, data: Json) -> str | None:
    if (now := _current(calendar, data)) is None:
        return _GONE
    same = now.state == data["after"] if data["after"] else now.summary == data["title"]
    return None if same else _CHANGED


def _event(data: Json) -> _Reversal:
    seen = "The guests get a cancellation: an invitation that was seen cannot be taken back."
    return _Reversal(
        f"delete the event {one_line(data['title'], 100)}",
        lambda calendar: _event_obstacle(calendar, data),
        lambda calendar: calendar.delete(_present(calendar, data)),
        seen if data["invited"] else "",
    )


def _update(data: Json) -> _Reversal:
    before = data["before"]

    def reverse(calendar: Calendar) -> Saved:
        event = _present(calendar, data)
        return calendar.update(event, Edit.from_json(before, event.zone))

    moved = f"move {data['title']} back to {before['when']}"
    return _Reversal(
        moved if "times" in before else f"change {data['title']} back",
        lambda calendar: _event_obstacle(calendar, data),
        reverse,
        _TOLD_AGAIN if data["invited"] else "",
    )


def _restore(data: Json) -> _Reversal:
    return _Reversal(
        f"bring back {data['title']}",
        lambda calendar: calendar.restore(data["earlier"], only_check=True),
        lambda calendar: calendar.restore(data["earlier"]),
        _TOLD_AGAIN if data["invited"] else "",
    )


def _answer(data: Json) -> _Reversal:
    def obstacle(calendar: Calendar) -> str | None:
        return None if _present(calendar, data).response == data["after"] else _CHANGED

    return _Reversal(
        f"answer {data['title']} as before: {data['before']}",
        obstacle,
        lambda calendar: calendar.answer(_present(calendar, data), data["before"], ""),
        "The organizer is told again.",
    )


def _post(data: Json) -> _Reversal:
    ts = data["id"]

    def obstacle(app: App) -> str | None:
        found = messages_in(
            app, data["channel"], data["thread"], oldest=ts, latest=ts, inclusive=True
        )
        if (now := next((each for each in found if each["ts"] == ts), None)) is None:
            return _GONE
        if now.get("reply_count"):
            return "it has replies"
        return (
            _CHANGED if now.get("edited") or data["text"] not in (None, now.get("text")) else None
        )

    return _Reversal(
        f"delete the Slack post in {data['where']}",
        obstacle,
        lambda app: app.write(
            "SLACK_DELETES_A_MESSAGE_FROM_A_CHAT", channel=data["channel"], ts=ts
        ),
        "People may have read it already.",
    )


_KINDS: dict[str, Callable[[Json], _Reversal]] = {
    "app.draft": _draft,
    "app.labels": _labels,
    "app.label": _label,
    "app.trash": _trash,
    "app.event": _event,
    "app.move": _update,
    "app.update": _update,
    "app.restore": _restore,
    "app.answer": _answer,
    "app.post": _post,
}
