"""Moving an event, and changing its words, place, guests, reminders and call."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta

from swarmdesk.apps import time_phrases, times
from swarmdesk.apps.mail.compose import checked_addresses
from swarmdesk.apps.outcomes import approved_plan
from swarmdesk.apps.scheduling import booking, clashes, targets
from swarmdesk.apps.scheduling import series as rules
from swarmdesk.apps.scheduling.records import PRIMARY, Edit, Event, Saved, spell
from swarmdesk.apps.scheduling.targets import Plan, Reach, Target
from swarmdesk.apps.times import Span
from swarmdesk.call import Call, current_call
from swarmdesk.core.effects import Intent
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult


@dataclass(frozen=True, kw_only=True)
class Move:
    """A new time, as the model asks for it."""

    event_id: str
    start: str = ""
    duration_minutes: int | None = None
    timezone: str | None = None
    applies_to: Reach = "this"
    calendar: str = PRIMARY
    account: str | None = None


@dataclass(frozen=True, kw_only=True)
class Update:
    """Any other change, as the model asks for it. What is None stays as it is."""

    event_id: str
    title: str | None = None
    description: str | None = None
    location: str | None = None
    add_attendees: Sequence[str] = ()
    remove_attendees: Sequence[str] = ()
    reminder_minutes: Sequence[int] | None = None
    video: bool = False
    applies_to: Reach = "this"
    calendar: str = PRIMARY
    account: str | None = None


def moving(request: Move) -> Intent:
    """Describes `move`."""
    call = current_call()
    zone = times.zone_for(call.settings, request.timezone)
    target = targets.find_target(
        call, request.event_id, request.calendar, request.account, zone, request.applies_to
    )
    span, all_day = _place(request, target, call.made_at)
    # A series keeps its own zone, by which its later occurrences follow the clocks.
    edit = Edit(span=span, all_day=all_day, own_zone=zone if request.timezone else None)
    base = rules.from_occurrence(target.changed, target.event) if target.splits else target.changed
    edit = rules.for_whole(base, target.event, edit) if base.recurrence else edit
    target.calendar.check(target.changed, edit)
    warnings, _ = clashes.warnings_for(call, target.calendar, edit.applied_to(base), but=base.id)
    new_time = f"{spell(span, zone, all_day=all_day)} ({zone.key})"
    plan = Plan(target, edit, warnings, new_time)
    return targets.describe(call, "Move an event", plan, {"Moves to": new_time})


def move(request: Move) -> ToolResult:
    """Make the move that `moving` showed."""
    call = current_call()
    plan = approved_plan(call, Plan)
    saved = _apply(call, plan)
    return plan.result(f"Moved {plan.target.name} to {plan.new_time}.", saved.warning)


def updating(request: Update) -> Intent:
    """Describes `update`."""
    call = current_call()
    added, removed = map(checked_addresses, (request.add_attendees, request.remove_attendees))
    zone = call.settings.timezone
    target = targets.find_target(
        call, request.event_id, request.calendar, request.account, zone, request.applies_to
    )
    if not target.was_read:
        raise ToolError("The event could not be read, so it was not changed. Try again later.")
    if request.title is not None and not request.title.strip():
        raise ToolError("The title is empty. Leave it out to keep the one that it has.")
    edit = Edit(
        summary=request.title,
        description=request.description,
        location=request.location,
        guests=_guests(target.changed, added, removed),
        reminders=request.reminder_minutes,
        video=(request.video and not target.changed.link) or None,
    )
    if not edit.given:
        link = f" Its call link is {target.changed.link}." if request.video else ""
        raise ToolError(f"That changes nothing. Give what is to be different.{link}")
    target.calendar.check(target.changed, edit)
    minutes = ", ".join(f"{each} minutes before" for each in edit.reminders or ())
    new_text = "as below" if edit.description else "none"
    fields = {
        "New title": edit.summary,
        "New place": None if edit.location is None else edit.location or "none",
        "New text": None if edit.description is None else new_text,
        "Adds": ", ".join(added),
        "Removes": ", ".join(removed),
        "Reminders": None if edit.reminders is None else minutes or "the usual ones",
        "Video": "a call link is added" if edit.video else None,
    }
    warnings = times.date_warnings(f"{edit.summary or ''}\n{edit.description or ''}", zone)
    return targets.describe(
        call,
        "Change an event",
        Plan(target, edit, warnings),
        {name: text for name, text in fields.items() if text},
        cautions=["Undo leaves the call link in place."] if edit.video else [],
        body=edit.description or "",
        quiet=set(edit.given) == {"reminders"} and not target.splits,
    )


def update(request: Update) -> ToolResult:
    """Make the change that `updating` showed."""
    call = current_call()
    plan = approved_plan(call, Plan)
    saved = _apply(call, plan)
    event = plan.target.event
    done = [_CHANGED[name] for name in plan.edit.given]
    text = f"Changed {plan.target.name}"
    text += "" if plan.target.series else f", {event.when}"
    text += f": {', '.join(done)}."
    text += f" It is now called {plan.edit.summary}." if plan.edit.summary else ""
    text += f" Video: {saved.event.link}" if plan.edit.video and saved.event else ""
    return plan.result(text, saved.warning)


_CHANGED = {
    "summary": "its title",
    "description": "its text",
    "location": "its place",
    "guests": "its guests",
    "reminders": "its reminders",
    "video": "its call link",
}


def _apply(call: Call, plan: Plan) -> Saved:
    target, edit = plan.target, plan.edit
    calendar, event = target.calendar, target.changed
    if target.splits:
        # The new series comes first, so that a fault between the two steps loses no occurrence.
        rest = edit.applied_to(rules.from_occurrence(event, target.event))
        made = booking.create_once(
            call, calendar, rest, lambda: calendar.continue_series(event, target.event, edit)
        )
        booking.record_created(call, calendar, made, rest, invited=bool(rest.guests))
        try:
            warning = targets.end_series(call, plan).warning
        except ToolError as error:
            warning = f"the old series may not have ended, so later ones may show twice. {error}"
        return replace(made, warning=f"{made.warning} {warning}".strip())
    wanted = edit.applied_to(event)
    saved = plan.once(
        call,
        lambda: calendar.update(event, edit),
        lambda now: now is not None and (now.state == wanted.state or not target.was_read),
    )
    if target.was_read:
        targets.record_change(call, calendar, event, edit, saved)
    return saved


def _guests(event: Event, added: Sequence[str], removed: Sequence[str]) -> list[str] | None:
    present = {address.casefold(): address for address in event.addresses}
    if strangers := [each for each in removed if each.casefold() not in present]:
        listed = ", ".join(event.addresses) or "none"
        raise ToolError(f"{', '.join(strangers)} is not a guest. The guests are: {listed}.")
    wanted = {**{each.casefold(): each for each in added}, **present}
    for address in [*removed, event.me.address if event.me else ""]:
        wanted.pop(address.casefold(), None)
    return None if wanted == present else sorted(wanted.values(), key=lambda each: each in added)


def _place(request: Move, target: Target, now: datetime) -> tuple[Span, bool]:
    """Its new time, and whether that takes whole days. A bare day keeps the time of day."""
    event, zone = target.event, target.event.zone
    was, ended = (each.astimezone(zone) for each in event.span)
    if not (request.start.strip() or request.duration_minutes):
        raise ToolError("Give a new `start`, or `duration_minutes`.")
    by = time_phrases.shift(request.start) if request.start.strip() else timedelta()
    if by is not None:
        start = _shifted(event, by)
    elif target.was_read and time_phrases.is_time_of_day(request.start):
        start = times.parse(f"{was:%Y-%m-%d} {request.start}", zone)
    else:
        start = times.parse(request.start, zone, now, "future")
    if not target.was_read and (by is not None or not isinstance(start, datetime)):
        raise ToolError(
            "The event could not be read. Give a date and a time, such as friday 14:00."
        )
    if not isinstance(start, datetime):
        if event.all_day:
            last = start + (ended.date() - was.date()) - times.DAY
            return times.span_of(str(start), str(last), zone), True
        start = times.span_of(f"{start}T{was:%H:%M}", None, zone)[0]
    if event.all_day and not request.duration_minutes:
        raise ToolError("It is an all-day event. Give a bare date, or `duration_minutes` too.")
    length = timedelta(minutes=request.duration_minutes or 0) or event.span[1] - event.span[0]
    return (start, start + length), False


def _shifted(event: Event, by: timedelta) -> date:
    """Whole days keep the time on the clock. Hours and minutes are real ones."""
    start: datetime = event.span[0]
    if by % times.DAY:
        return start + by
    moved = start.astimezone(event.zone) + by
    return moved.date() if event.all_day else moved.astimezone(UTC)
