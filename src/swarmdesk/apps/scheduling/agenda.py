"""What time it is, what is on, and what is free."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from swarmdesk.apps import times
from swarmdesk.apps.accounts import ALL, each_account, own_id
from swarmdesk.apps.mail.compose import checked_addresses
from swarmdesk.apps.scheduling.calendar import Calendar, open_calendar
from swarmdesk.apps.scheduling.clashes import listing
from swarmdesk.apps.scheduling.records import PRIMARY, Event, Guest, Listing, on_the_wire
from swarmdesk.apps.times import Span
from swarmdesk.call import current_call
from swarmdesk.core import clock
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult
from swarmdesk.core.text import folded, one_line
from swarmdesk.formats import mail_text
from swarmdesk.formats.html import to_text

_MOST_DAYS_FREE = 62
_GUESTS_SHOWN = 8
_MATCHES_SHOWN = 60
_QUARTER = timedelta(minutes=15)
_LOOK_AHEAD = timedelta(days=365)
_LONGEST_LIST = timedelta(days=3660)
_ANSWERS = {"needsAction": "not answered", "declined": "declined", "tentative": "tentative"}


def current_time(timezone: str | None = None) -> str:
    """The date, the weekday and the time."""
    return clock.now(current_call().settings, timezone)


def list_events(
    start: str,
    end: str | None = None,
    *,
    timezone: str | None = None,
    query: str | None = None,
    calendars: Sequence[str] = (),
    account: str | None = None,
) -> ToolResult:
    """The events of a span, in one account or in `all`. A search with no end looks a year ahead."""
    call = current_call()
    zone = times.zone_for(call.settings, timezone)
    span = times.span_of(start, end, zone)
    if query and not end and not times.is_period(start, zone):
        span = span[0], span[1] + _LOOK_AHEAD
    if span[1] - span[0] > _LONGEST_LIST:
        raise ToolError("Look at ten years at most.")

    def on_it(calendar: Calendar) -> Listing:
        return listing(calendar, span, zone, calendars)

    listings, failures = each_account(call, "calendar", account, on_it)
    found, notes = [], list[str]()
    for calendar, listed in listings:
        found += [(calendar, event) for event in listed.events if _matches(event, query or "")]
        notes += listed.notes
    found.sort(key=lambda each: each[1].span)
    searched = f" matching {query!r}" if query else ""
    lines = [
        f"{len(found) or 'No'} event(s){searched} from {times.spell_span(span, zone)} ({zone.key})."
    ]
    busy_until, earlier = span[0], ""
    for calendar, event in found[: _MATCHES_SHOWN if query else None]:
        takes_time = event.is_busy and not event.all_day
        clash = earlier if takes_time and event.span[0] < busy_until > span[0] else ""
        lines.append(_entry(calendar, event, clash, with_account=len(listings) + len(failures) > 1))
        if takes_time and event.span[1] > busy_until:
            busy_until, earlier = event.span[1], event.title
    if len(lines) <= len(found):
        lines.append("More remain: give a later start.")
    lines += [f"Warning: {each}" for each in (*failures, *notes)]
    records = [record(calendar, event) for calendar, event in found]
    return ToolResult("\n".join(lines), metadata={"count": len(found)}, records=records)


def read_event(event_id: str, *, calendar: str = PRIMARY, account: str | None = None) -> ToolResult:
    """An event in full."""
    call = current_call()
    opened, zone = open_calendar(call, account, [event_id]), call.settings.timezone
    if (event := opened.find(calendar, own_id(event_id), zone)) is None:
        raise ToolError(f"Calendar {calendar} has no event {event_id}. Take an id from ListEvents.")
    series = opened.find(calendar, event.series, zone, event.span[0]) if event.series else event
    fields = {
        "Title": event.title,
        "When": f"{event.when} ({zone.key})",
        "Repeats": " ".join(series.recurrence if series else ()).removeprefix("RRULE:"),
        "Where": event.location,
        "Call link": event.link,
        "Organizer": event.organizer or "the user",
        "Your answer": _answer(event.me) if event.me and event.organizer else "",
        "Guests": "; ".join(f"{_person(guest)} ({_answer(guest)})" for guest in event.guests),
        "Reminders": ", ".join(f"{minutes} minutes before" for minutes in event.reminders or ()),
        "Attachments": "; ".join(event.attachments),
        "Id": opened.shown_id(event.id),
        "Series": opened.shown_id(event.series or ""),
        "Calendar": event.calendar,
    }
    head = "\n".join(f"{name}: {one_line(value)}" for name, value in fields.items() if value)
    return ToolResult(f"{head}\n\n{_agenda(event)}".strip(), records=[record(opened, event)])


def find_free_time(
    start: str,
    end: str | None = None,
    *,
    duration_minutes: int = 30,
    attendees: Sequence[str] = (),
    timezone: str | None = None,
    any_hour: bool = False,
    account: str | None = None,
) -> ToolResult:
    """The gaps that are long enough. With no account named, all of the user's calendars count."""
    call = current_call()
    zone, people = times.zone_for(call.settings, timezone), checked_addresses(attendees)
    begins, ends = times.span_of(start, end, zone, "future")
    if ends - begins > _MOST_DAYS_FREE * times.DAY:
        raise ToolError(f"Look at {_MOST_DAYS_FREE} days at most.")
    now = datetime.now(UTC)
    span = max(begins, now + (datetime(2000, 1, 1, tzinfo=UTC) - now) % _QUARTER), ends
    if span[0] >= span[1]:
        raise ToolError("That time has passed. Give a later one.")
    hours = times.working_hours(call.settings)
    windows = [span] if any_hour else list(hours.within(span, call.settings.timezone))

    def on_it(calendar: Calendar) -> tuple[Listing, dict[str, list[Span]]]:
        return listing(calendar, span, zone), calendar.busy(people, span, zone) if people else {}

    results, warnings = each_account(call, "calendar", account or ALL, on_it)
    busy, seen = list[Span](), set[str]()
    for _, (own, others) in results:
        busy += [event.span for event in own.events if event.is_busy]
        for spans in others.values():
            busy += spans
        seen.update(others)
        warnings += own.notes
    length = timedelta(minutes=duration_minutes)
    free = []
    for window in windows:
        free += [gap for gap in times.gaps(window, busy) if gap[1] - gap[0] >= length]
    limits = (
        f"{duration_minutes} minutes or more{'' if any_hour else ', in working hours'} ({zone.key})"
    )
    nothing = f"Nothing is free for {limits} from {times.spell_span(span, zone)}."
    lines = [f"Free for {limits}:" if free else nothing]
    lines += [f"- {times.spell_span(gap, zone)}" for gap in free]
    if unseen := [person for person in people if person not in seen]:
        lines.append(f"Not checked, as their calendars cannot be seen: {', '.join(unseen)}.")
    lines += [f"Warning: {each}" for each in warnings]
    records = [
        dict(zip(("start", "end"), on_the_wire(gap, zone, False), strict=True)) for gap in free
    ]
    return ToolResult("\n".join(lines), records=records)


def record(calendar: Calendar, event: Event) -> dict[str, Any]:
    """An event for a script."""
    start, end = on_the_wire(event.span, event.zone, event.all_day)
    return {
        "id": calendar.shown_id(event.id),
        "title": event.summary,
        "start": start,
        "end": end,
        "attendees": event.addresses,
        "organizer": event.organizer,
        "response": event.response,
        "location": event.location,
        "series": calendar.shown_id(event.series or "") or None,
        "calendar": event.calendar,
    }


def _matches(event: Event, query: str) -> bool:
    people = [f"{guest.name} {guest.address}" for guest in event.guests]
    texts = [event.summary, event.description, event.location, event.organizer or "", *people]
    whole = folded(" ".join(texts))
    return all(word in whole for word in folded(query.replace('"', " ")).split())


def _entry(calendar: Calendar, event: Event, clash: str, *, with_account: bool) -> str:
    guests = [
        f"{g.address} (declined)" if g.response == "declined" else g.address for g in event.guests
    ]
    guests.sort(key=lambda each: not each.endswith("(declined)"))
    more = f" and {len(guests) - _GUESTS_SHOWN} more" if len(guests) > _GUESTS_SHOWN else ""
    facts = (
        event.when,
        event.title,
        f"CLASHES with {clash}" if clash else "",
        _ANSWERS.get(event.response or "", ""),
        f"with {', '.join(guests[:_GUESTS_SHOWN])}{more}" if guests else "",
        f"at {event.location}" if event.location else "",
        event.link,
        one_line(_agenda(event), 160),
        f"id {calendar.shown_id(event.id)}",
        f"series {calendar.shown_id(event.series)}" if event.series else "",
        f"calendar {event.calendar}" if event.calendar != PRIMARY else "",
        f"account {calendar.account.name}" if with_account else "",
    )
    return "- " + " | ".join(one_line(fact, 400) for fact in facts if fact)


def _agenda(event: Event) -> str:
    text = event.description
    return to_text(text) if mail_text.is_html(text) or "</" in text else text


def _person(guest: Guest) -> str:
    return f"{guest.name} <{guest.address}>" if guest.name else guest.address


def _answer(guest: Guest) -> str:
    return _ANSWERS.get(guest.response, guest.response)
