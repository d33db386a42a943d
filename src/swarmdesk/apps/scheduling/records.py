"""Events as every provider gives them and takes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime
from typing import Any, Self
from zoneinfo import ZoneInfo

from swarmdesk.apps import times
from swarmdesk.apps.times import Span
from swarmdesk.core.text import one_line

PRIMARY = "primary"


@dataclass(frozen=True)
class Guest:
    """`response` is `needsAction`, `accepted`, `declined` or `tentative`."""

    address: str
    name: str = ""
    response: str = "needsAction"


@dataclass(frozen=True, kw_only=True)
class Event:
    """A single event, a whole series, or one occurrence of a series."""

    id: str = ""
    calendar: str = PRIMARY
    summary: str = ""
    span: Span
    """In UTC. That of an all-day event runs from midnight to midnight in `zone`."""
    all_day: bool = False
    zone: ZoneInfo
    """The one that it is shown in."""
    own_zone: ZoneInfo | None = None
    """The one whose clocks its later occurrences follow."""
    description: str = ""
    location: str = ""
    guests: Sequence[Guest] = ()
    """Everyone but the user."""
    me: Guest | None = None
    """The user, if they are on the guest list."""
    organizer: str | None = None
    """None where that is the user."""
    link: str = ""
    attachments: Sequence[str] = ()
    reminders: Sequence[int] | None = None
    """Minutes before the start. None leaves them to the calendar's defaults."""
    free: bool = False
    recurrence: Sequence[str] = ()
    """A series' RRULE, RDATE and EXDATE lines."""
    series: str | None = None
    """For an occurrence, its series' id."""
    slot: datetime | None = None
    """For an occurrence, the start that its series gave it before any move."""
    version: str = ""
    """The server's mark of this state, by which a change over a newer one is refused."""

    @property
    def title(self) -> str:
        return one_line(self.summary or "(no title)", 150)

    @property
    def when(self) -> str:
        return spell(self.span, self.zone, all_day=self.all_day)

    @property
    def addresses(self) -> list[str]:
        return [guest.address for guest in self.guests]

    @property
    def response(self) -> str | None:
        return self.me.response if self.me else None

    @property
    def is_busy(self) -> bool:
        return not self.free and self.response != "declined"

    @property
    def state(self) -> dict[str, Any]:
        """What undo compares, to see whether anyone has changed the event. Answers do not count."""
        texts = {name: getattr(self, name) for name in ("summary", "description", "location")}
        return {**texts, "times": self.times, "guests": sorted(map(str.lower, self.addresses))}

    @property
    def times(self) -> list[str]:
        return on_the_wire(self.span, self.zone if self.all_day else ZoneInfo("UTC"), self.all_day)

    def repeats(self) -> list[Span]:
        """The times that it takes: for a series, its next ones."""
        try:
            return times.repeats(self.span, self.recurrence, self.own_zone or self.zone)
        except (LookupError, ValueError, TypeError):
            return [self.span]

    def overlaps(self, span: Span) -> bool:
        start, end = self.span
        return start < span[1] and (end > span[0] or start >= span[0])


@dataclass(frozen=True, kw_only=True)
class Edit:
    """A change to an event. What is None stays as it is."""

    summary: str | None = None
    description: str | None = None
    location: str | None = None
    guests: Sequence[str] | None = None
    reminders: Sequence[int] | None = None
    recurrence: Sequence[str] | None = None
    span: Span | None = None
    all_day: bool | None = None
    own_zone: ZoneInfo | None = None
    video: bool | None = None

    @property
    def given(self) -> dict[str, Any]:
        return {f.name: value for f in fields(self) if (value := getattr(self, f.name)) is not None}

    def applied_to(self, event: Event) -> Event:
        changes = {name: value for name, value in self.given.items() if name != "video"}
        if self.guests is not None:
            known = {guest.address.casefold(): guest for guest in event.guests}
            changes["guests"] = [known.get(each.casefold(), Guest(each)) for each in self.guests]
        return replace(event, **changes)

    def undoing(self, event: Event) -> dict[str, Any]:
        """As JSON, the edit that puts back what this one changes in `event`."""
        earlier: dict[str, Any] = {name: getattr(event, name) for name in _PLAIN}
        earlier |= {"guests": event.addresses, "reminders": event.reminders or []}
        back = {name: earlier[name] for name in self.given if name in earlier}
        if self.span:
            # A zone with no IANA name cannot be put back, so one that the edit kept is left alone.
            zone = event.own_zone or (event.zone if self.own_zone else None)
            back |= {"times": event.times, "zone": zone.key if zone else None}
        return {**back, "when": event.when}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any], zone: ZoneInfo) -> Self:
        given = {name: stored.get(name) for name in (*_PLAIN, "guests", "reminders")}
        if "times" in stored:
            start, end = map(datetime.fromisoformat, stored["times"])
            given["all_day"] = start.tzinfo is None
            given["own_zone"] = times.known_zone(stored["zone"])
            given["span"] = tuple(
                each.replace(tzinfo=each.tzinfo or zone).astimezone(UTC) for each in (start, end)
            )
        return cls(**given)


_PLAIN = ("summary", "description", "location", "recurrence")


@dataclass(frozen=True)
class Saved:
    """What a provider says of a change. `event` is None if its answer does not hold the event."""

    id: str = ""
    event: Event | None = None
    warning: str = ""
    earlier: Mapping[str, Any] | None = None
    """What `Calendar.restore` needs to put back all that the change took away."""


@dataclass(frozen=True)
class Listing:
    """The events of a span, and a word on any that could not be read."""

    events: Sequence[Event]
    notes: Sequence[str] = field(default_factory=tuple)


def spell(span: Span, zone: ZoneInfo, *, all_day: bool) -> str:
    """A time with its weekday, as every result gives it."""
    if all_day:
        return times.spell_days(span[0].astimezone(zone).date(), span[1].astimezone(zone).date())
    return times.spell_span(span, zone) if span[0] < span[1] else times.spell(span[0], zone)


def on_the_wire(span: Span, zone: ZoneInfo, all_day: bool) -> list[str]:
    """A start and an end in ISO 8601."""
    local = [each.astimezone(zone) for each in span]
    return [(each.date() if all_day else each).isoformat() for each in local]
