"""What is on in a span, and what a new time would clash with."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import chain
from zoneinfo import ZoneInfo

from swarmdesk.apps import accounts
from swarmdesk.apps.scheduling.calendar import Calendar
from swarmdesk.apps.scheduling.records import Event, Listing
from swarmdesk.apps.times import Span
from swarmdesk.call import Call
from swarmdesk.core.errors import ToolError

_SHOWN = 5


def listing(calendar: Calendar, span: Span, zone: ZoneInfo, named: Sequence[str] = ()) -> Listing:
    """The events of the calendars named, else of the user's usual ones, in order."""
    names = dict.fromkeys(each.strip() for each in named if each.strip()) or _usual(calendar)
    found = accounts.each_at_once(lambda name: calendar.between(span, zone, name), names)
    # Two names may stand for one calendar, and a provider may give more than was asked for.
    events: dict[object, Event] = {}
    for each in reversed(found):
        events |= {event.id or id(event): event for event in each.events if event.overlaps(span)}
    notes = list(chain.from_iterable(each.notes for each in found))
    return Listing(sorted(events.values(), key=lambda event: (event.span, event.id)), notes)


def warnings_for(
    call: Call, calendar: Calendar, event: Event, *, but: str = ""
) -> tuple[list[str], bool]:
    """What the user should know of an event's time, and whether that quotes other people's words.

    Every account's calendars are checked. `but` is the id of the event or series that is moving.
    """
    spans = event.repeats()
    warnings = ["That time is in the past."] if spans[-1][1] < datetime.now(UTC) else []
    if event.all_day or event.span[0] == event.span[1]:
        return warnings, False

    def on_it(each: Calendar) -> Listing:
        own = [*_usual(each), event.calendar] if each is calendar and _usual(each) else ()
        return listing(each, (spans[0][0], spans[-1][1]), event.zone, own)

    try:
        listings, failures = accounts.each_account(call, "calendar", accounts.ALL, on_it)
    except ToolError:
        return [*warnings, "The calendar could not be checked for clashes."], False
    clashing = []
    for _, found in listings:
        for other in found.events:
            is_itself = but and but in (other.id, other.series)
            if other.is_busy and not is_itself and any(map(other.overlaps, spans)):
                clashing.append(other)
    clashing.sort(key=lambda each: (each.span, each.id))
    warnings += [f"It clashes with {each.title}, {each.when}." for each in clashing[:_SHOWN]]
    if len(clashing) > _SHOWN:
        warnings.append(f"It clashes with {len(clashing) - _SHOWN} more after that.")
    if failures or any(found.notes for _, found in listings):
        warnings.append("Some of the calendars could not be checked for clashes.")
    return warnings, bool(clashing)


def _usual(calendar: Calendar) -> list[str]:
    settings = calendar.scope.settings
    # The setting holds Google's ids. Other providers' calendars are all found by themselves.
    is_set = calendar.account.app == "googlecalendar" and not settings.practice
    chosen = (settings.get("SWARMDESK_CALENDARS") or "").split(",") if is_set else []
    return [each.strip() for each in chosen if each.strip()] or calendar.usual_calendars()
