"""The event that a change is about: finding it, showing the change, and making it once."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal
from zoneinfo import ZoneInfo

from swarmdesk.apps.accounts import DIRECT, NotConnectedError, own_id
from swarmdesk.apps.mail.compose import as_recipients
from swarmdesk.apps.outcomes import checked_if_unknown
from swarmdesk.apps.scheduling import series as rules
from swarmdesk.apps.scheduling.calendar import Calendar, open_calendar
from swarmdesk.apps.scheduling.records import Edit, Event, Saved
from swarmdesk.call import Call
from swarmdesk.core.effects import Intent, Preview
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult

Reach = Literal["this", "following", "all"]
_UNREAD = "The event could not be read, so its guests are not known and undo cannot restore it."
_NO_TIME = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class Target:
    """`event` is the one whose id was given. `series` is set where more than it is meant."""

    calendar: Calendar
    event: Event
    was_read: bool = True
    series: Event | None = None
    splits: bool = False
    """Only `event` and the occurrences after it are meant."""

    @property
    def changed(self) -> Event:
        return self.series or self.event

    @property
    def name(self) -> str:
        """For a result."""
        if not self.was_read:
            return "the event"
        if self.splits:
            return f"{self.event.title}, from {self.event.when} on"
        return f"the series {self.changed.title}" if self.changed.recurrence else self.event.title


@dataclass(frozen=True)
class Plan:
    """A change as the user was shown it."""

    target: Target
    edit: Edit = field(default_factory=Edit)
    warnings: Sequence[str] = ()
    new_time: str = ""

    def once(
        self, call: Call, action: Callable[[], Saved], took_effect: Callable[[Event | None], bool]
    ) -> Saved:
        """If the outcome is unknown, the error says whether the event is now as asked."""
        calendar, event = self.target.calendar, self.target.changed

        def look() -> str | None:
            now = calendar.find(event.calendar, event.id, event.zone)
            return f"event {calendar.shown_id(event.id)} is as asked" if took_effect(now) else None

        return checked_if_unknown(call, action, "the calendar", look)

    def result(self, text: str, *more_warnings: str) -> ToolResult:
        warnings = [f"Warning: {each}" for each in (*self.warnings, *more_warnings) if each]
        return ToolResult("\n".join([text, *warnings]), origin="app")  # A title is anyone's words.


def find_target(
    call: Call, event_id: str, name: str, account: str | None, zone: ZoneInfo, reach: Reach = "this"
) -> Target:
    """Composio can still change an event by its id while it cannot read the calendar."""
    calendar = open_calendar(call, account, [event_id])
    try:
        event = calendar.find(name, own_id(event_id), zone)
    except ToolError as error:
        if (
            isinstance(error, NotConnectedError)
            or calendar.account.app in DIRECT
            or reach != "this"
        ):
            raise
        unread = Event(id=own_id(event_id), calendar=name, span=(_NO_TIME, _NO_TIME), zone=zone)
        return Target(calendar, unread, was_read=False)
    if event is None:
        raise ToolError(f"Calendar {name} has no event {event_id}. Take an id from ListEvents.")
    if reach == "following" and event.recurrence:
        raise ToolError("That is the series' id. Give the id of the first occurrence to change.")
    if reach == "this" or not event.series:
        return Target(calendar, event)
    if (series := calendar.find(event.calendar, event.series, zone, event.span[0])) is None:
        raise ToolError("Its series is not in this calendar. Change each occurrence by itself.")
    splits = reach == "following" and rules.slot_of(event) > series.span[0]
    if splits:
        calendar.check(series, Edit(recurrence=rules.ended_before(series, event)))
    return Target(calendar, event, series=series, splits=splits)


def describe(
    call: Call,
    title: str,
    plan: Plan,
    fields: Mapping[str, str],
    *,
    cautions: Sequence[str] = (),
    body: str = "",
    quiet: bool = False,
) -> Intent:
    """`cautions` are for the user alone, and a `quiet` change is told to nobody."""
    target, account = plan.target, plan.target.calendar.account
    event, warnings = target.event, [*plan.warnings, *cautions]
    what = f"{title} {target.changed.id} {target.splits} {json.dumps([fields, body])}"
    if not target.was_read:
        preview = Preview("event", title, {"Event": event.id, **fields}, body, [*warnings, _UNREAD])
        return account.intent(
            call, preview, content=what, ask="Nobody can tell who will be notified.", plan=plan
        )
    everyone = [*target.changed.addresses, *(plan.edit.guests or ()), event.organizer or ""]
    if event.organizer and account.app in DIRECT:
        everyone = [event.organizer]
    told = [] if quiet else list(dict.fromkeys(filter(None, everyone)))
    shown = {"Event": event.title, "Now": event.when, **fields}
    if told:
        shown["Notifies"] = ", ".join(told)
        if how := target.calendar.how_guests_are_told():
            shown["They are told"] = how
    if target.splits:
        warnings.append("This is this occurrence and all those after it.")
    elif target.changed.recurrence:
        warnings.append("This is the whole series, not one occurrence.")
    return account.intent(
        call,
        Preview("event", title, shown, body, warnings),
        {"event": json.dumps(target.changed.state, sort_keys=True)},
        recipients=as_recipients({"attendees": told}),
        content=what,
        facts={"title": [(event.title,)]},
        plan=plan,
    )


def end_series(call: Call, plan: Plan) -> Saved:
    """End the target's series before its occurrence, and keep what undo needs."""
    calendar, series, event = plan.target.calendar, plan.target.changed, plan.target.event
    edit = Edit(recurrence=rules.ended_before(series, event))
    saved = plan.once(
        call,
        lambda: calendar.end_series(series, event),
        lambda now: now is not None and now.recurrence != series.recurrence,
    )
    record_change(call, calendar, series, edit, saved)
    return saved


def record_change(
    call: Call, calendar: Calendar, event: Event, edit: Edit | None, saved: Saved
) -> None:
    """Keep what undo needs: all that was there if the provider can restore it, else the edit back."""
    about = {"id": event.id, "calendar": event.calendar, "title": event.title}
    invited = bool(event.guests or (edit and edit.guests))
    if saved.earlier:
        calendar.account.record(call, "restore", **about, earlier=saved.earlier, invited=invited)
    elif edit and len(before := edit.undoing(event)) > 1:
        after = (saved.event or edit.applied_to(event)).state
        kind = "move" if edit.span else "update"
        calendar.account.record(call, kind, **about, before=before, after=after, invited=invited)
