"""Working out the occurrences of a series, in bounded time."""

from collections.abc import Iterator
from functools import partial

import icalendar
import recurring_ical_events

from swarmdesk.apps import times
from swarmdesk.apps.scheduling.providers.ical_properties import Component
from swarmdesk.apps.times import Span
from swarmdesk.formats.files import FileError
from swarmdesk.formats.isolation import isolated

EXPANDING_SECONDS = 10
_MOST_OCCURRENCES = 20_000


def occurrences(calendar: Component, span: Span) -> Iterator[Component]:
    """Those that are not cancelled, from a day before `span` to a day after it."""
    span = (span[0] - times.DAY, span[1] + times.DAY)
    if any("RRULE" in part for part in calendar.walk("VEVENT")):
        # Anyone can send an invitation, and a rule can take hours to reach a day.
        try:
            isolated(
                partial(_try_expanding, calendar.to_ical(), span),
                seconds=EXPANDING_SECONDS,
            )
        except FileError as error:
            raise ValueError("Its repeats cannot be worked out.") from error
    for part in _expanded(calendar, span):
        if str(part.get("STATUS", "")).upper() != "CANCELLED":
            yield part


def _expanded(calendar: Component, span: Span) -> list[Component]:
    return list(recurring_ical_events.of(calendar, skip_bad_series=False).between(*span))


def _try_expanding(text: bytes, span: Span) -> None:
    if len(_expanded(icalendar.Calendar.from_ical(text), span)) > _MOST_OCCURRENCES:
        raise ValueError("It repeats too often.")
