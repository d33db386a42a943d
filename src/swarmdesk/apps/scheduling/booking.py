"""Creating an event."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from swarmdesk.apps import times
from swarmdesk.apps.mail.compose import as_recipients, checked_addresses
from swarmdesk.apps.outcomes import approved_plan, checked_if_unknown
from swarmdesk.apps.scheduling import clashes
from swarmdesk.apps.scheduling.calendar import Calendar, open_calendar
from swarmdesk.apps.scheduling.records import PRIMARY, Edit, Event, Guest, Saved
from swarmdesk.apps.times import Span
from swarmdesk.call import Call, current_call
from swarmdesk.core.effects import Intent, Preview
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult
from swarmdesk.core.text import squeezed

_USUAL_MINUTES = 30


@dataclass(frozen=True, kw_only=True)
class Booking:
    """An event as the model asks for it."""

    title: str
    start: str
    duration_minutes: int | None = None
    end: str | None = None
    timezone: str | None = None
    attendees: Sequence[str] = ()
    description: str = ""
    location: str = ""
    repeat: str | None = None
    video: bool = False
    calendar: str = PRIMARY
    account: str | None = None


@dataclass(frozen=True)
class _Plan:
    """The event as it was shown for approval."""

    calendar: Calendar
    event: Event
    warnings: Sequence[str]
    quotes_others: bool


def creating(booking: Booking) -> Intent:
    """Describes `create`."""
    call = current_call()
    zone = times.zone_for(call.settings, booking.timezone)
    guests = checked_addresses(booking.attendees)
    span, all_day = _place(booking, zone, call.made_at)
    rule = times.repeat_rule(booking.repeat, span[0].astimezone(zone)) if booking.repeat else ""
    span = times.first_of_series(rule, span, zone) if rule else span
    event = Event(
        calendar=booking.calendar,
        summary=booking.title,
        span=span,
        all_day=all_day,
        zone=zone,
        description=booking.description,
        location=booking.location,
        guests=[Guest(address) for address in guests],
        recurrence=[rule] if rule else (),
    )
    calendar = open_calendar(call, booking.account)
    calendar.check(event, Edit(video=booking.video or None))
    warnings, quotes_others = clashes.warnings_for(call, calendar, event)
    warnings += times.date_warnings(f"{booking.title}\n{booking.description}", zone)
    fields = {
        "Title": booking.title,
        "When": f"{event.when} ({zone.key})",
        "Repeats": rule.removeprefix("RRULE:"),
        "Invites": ", ".join(guests),
        "They are told": calendar.how_guests_are_told() if guests else "",
        "Where": booking.location,
        "Video": "a call link is added" if booking.video else "",
        "Calendar": "" if booking.calendar == PRIMARY else booking.calendar,
    }
    fields = {name: text for name, text in fields.items() if text}
    return calendar.account.intent(
        call,
        Preview("event", "Create an event", fields, booking.description, warnings),
        {"calendar": booking.calendar},
        recipients=as_recipients({"attendees": guests}),
        content=content(event),
        plan=_Plan(calendar, event, warnings, quotes_others),
    )


def create(booking: Booking) -> ToolResult:
    """Create the event that `creating` showed."""
    call = current_call()
    plan = approved_plan(call, _Plan)
    calendar, event = plan.calendar, plan.event
    saved = create_once(call, calendar, event, lambda: calendar.create(event, video=booking.video))
    record_created(call, calendar, saved, event, invited=bool(event.guests))
    event_id = calendar.shown_id(saved.id)
    text = f"Created {event.title} for {event.when} ({event.zone.key})."
    text += f" Invited: {', '.join(event.addresses)}." if event.guests else ""
    text += f" Event id: {event_id}" if event_id else ""
    text += f" Video: {saved.event.link}" if saved.event and saved.event.link else ""
    warnings = [f"Warning: {each}" for each in (*plan.warnings, saved.warning) if each]
    return ToolResult(
        "\n".join([text, *warnings]),
        metadata={"event_id": event_id or None},
        origin="app" if plan.quotes_others else None,
    )


def content(event: Event) -> str:
    """What makes two bookings the same."""
    return f"{squeezed(event.summary)}\n{event.span[0].astimezone(UTC).isoformat()}"


def create_once[T](call: Call, calendar: Calendar, event: Event, action: Callable[[], T]) -> T:
    """If the outcome is unknown, the error says whether the calendar holds an event like it."""

    def look() -> str | None:
        start = event.span[0]
        found = calendar.between((start, start + timedelta(minutes=1)), event.zone, event.calendar)
        same = (each for each in found.events if content(each) == content(event))
        return next((f"event {calendar.shown_id(each.id)}" for each in same), None)

    return checked_if_unknown(call, action, "the calendar", look)


def record_created(
    call: Call, calendar: Calendar, saved: Saved, event: Event, *, invited: bool
) -> None:
    """Keep what undo needs to delete it."""
    if saved.id:
        after = saved.event.state if saved.event else None
        calendar.account.record(
            call,
            "event",
            id=saved.id,
            calendar=event.calendar,
            title=event.summary,
            after=after,
            invited=invited,
        )


def _place(booking: Booking, zone: ZoneInfo, now: datetime) -> tuple[Span, bool]:
    """When it is, and whether it takes whole days."""
    start = times.parse(booking.start, zone, now, "future")
    if not isinstance(start, datetime):
        days, rest = divmod(booking.duration_minutes or 0, 24 * 60)
        if rest or (booking.end and isinstance(times.parse(booking.end, zone), datetime)):
            raise ToolError(f"Give `start` a time of day too, such as {start}T14:00.")
        if booking.end or not days:
            return times.span_of(booking.start, booking.end, zone, "future", now), True
        return times.span_of(str(start), str(start + (days - 1) * times.DAY), zone), True
    end = start + timedelta(minutes=booking.duration_minutes or _USUAL_MINUTES)
    if booking.end:
        given = times.span_of(start.isoformat(), booking.end, zone, "future", now)[1]
        if booking.duration_minutes and given != end:
            raise ToolError("`end` and `duration_minutes` disagree. Give only one of them.")
        end = given
    return (start, end), False
