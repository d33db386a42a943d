"""One stored iCalendar file: an event, or a series with its changed occurrences."""

import copy
import re
import uuid
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, Self
from zoneinfo import ZoneInfo

import icalendar

from swarmdesk.apps import times
from swarmdesk.apps.scheduling.providers.ical_edits import (
    carried_over,
    change,
    set_dates,
    set_time,
    set_value,
    shift_slots,
    touch,
)
from swarmdesk.apps.scheduling.providers.ical_expansion import occurrences
from swarmdesk.apps.scheduling.providers.ical_properties import (
    Component,
    address_of,
    dates_of,
    end_of,
    event_in,
    instant,
    listed,
    stamp_for,
    words,
)
from swarmdesk.apps.scheduling.records import Edit, Event
from swarmdesk.apps.times import Span

_OF_A_SERIES = ("RRULE", "RDATE", "EXDATE", "EXRULE")
_PRODUCT = "-//Swarmdesk//Swarmdesk//EN"
_TOO_OFTEN = re.compile(r"FREQ=(SECOND|MINUTE)LY", re.IGNORECASE)


class EventFile:
    """An event, or a series with its changed occurrences. Floating times are read in `zone`."""

    def __init__(self, text: str, zone: ZoneInfo) -> None:
        self.zone = zone
        self._calendar: Any = icalendar.Calendar.from_ical(text)
        if not self._parts or _TOO_OFTEN.search(text):
            raise ValueError("It holds no event, or one that repeats every minute.")

    @classmethod
    def new(cls, event: Event, organizer: str, link: str | None) -> Self:
        lines = ("BEGIN:VCALENDAR", "VERSION:2.0", f"PRODID:{_PRODUCT}", "BEGIN:VEVENT")
        made = cls(
            "\r\n".join([*lines, f"UID:{uuid.uuid4()}", "END:VEVENT", "END:VCALENDAR"]), event.zone
        )
        edit = Edit(
            summary=event.summary,
            description=event.description,
            location=event.location,
            guests=event.addresses,
            reminders=event.reminders,
            recurrence=event.recurrence,
            span=event.span,
            all_day=event.all_day,
            own_zone=event.own_zone or event.zone,
        )
        change(made.master, edit, made.zone, organizer, link)
        made.master["SEQUENCE"] = 0
        return made

    @property
    def uid(self) -> str:
        return str(self._parts[0]["UID"])

    @property
    def master(self) -> Component:
        """None where the user was invited to some occurrences only."""
        return next((part for part in self._parts if "RECURRENCE-ID" not in part), None)

    @property
    def is_series(self) -> bool:
        return self.master is None or "RRULE" in self.master or "RDATE" in self.master

    def to_bytes(self) -> bytes:
        self._calendar.pop("METHOD", None)
        self._calendar.add_missing_timezones()
        return bytes(self._calendar.to_ical())

    def between(self, span: Span) -> Iterator[Component]:
        return occurrences(self._calendar, span)

    def occurrence(self, stamp: str) -> Component:
        """The one whose `stamp_of` this is, or None."""
        if (stored := self._override(stamp)) is not None:
            return None if str(stored.get("STATUS", "")).upper() == "CANCELLED" else stored
        day = datetime.fromisoformat(stamp[:8]).replace(tzinfo=UTC)
        near = self.between((day, day + times.DAY))
        return next((part for part in near if self.stamp_of(part) == stamp), None)

    def stamp_of(self, part: Component) -> str:
        return stamp_for(part.get("RECURRENCE-ID", part["DTSTART"]).dt)

    def event(self, part: Component, mine: Collection[str], **identity: Any) -> Event:
        """`mine` are the user's own addresses."""
        return event_in(part, self.zone, mine, **identity)

    def edit(self, stamp: str | None, edit: Edit, organizer: str, link: str | None) -> None:
        """Change one occurrence or, with no stamp, the whole."""
        if stamp:
            change(self._own_copy(stamp), edit, self.zone, organizer, link)
            return
        master = self.master
        before, was = copy.deepcopy(master), master["DTSTART"].dt
        change(master, edit, self.zone, organizer, link)
        for part in self._overrides:
            # What an occurrence has of its own stays its own.
            texts = ("summary", "description", "location")
            shared = {n: getattr(edit, n) for n in texts if words(part, n) == words(before, n)}
            guests = None if edit.guests is None else carried_over(before, part, edit.guests)
            own_edit = Edit(**shared, guests=guests, reminders=edit.reminders)
            change(part, own_edit, self.zone, organizer, link)
        if edit.span and self.is_series:
            shift_slots(master, self._overrides, was, self.zone)

    def drop(self, stamp: str) -> bool:
        """Cancel one occurrence. False if nothing is left."""
        part = self._own_copy(stamp)
        self._calendar.subcomponents.remove(part)
        if (master := self.master) is not None:
            master.add("EXDATE", [part["RECURRENCE-ID"].dt])
            touch(master)
        return bool(self._parts)

    def take_back(self, stamp: str, earlier: "EventFile") -> bool:
        """Undo `drop`, and keep every other change since. False if it is not cancelled now."""
        cancelled = [] if self.master is None else dates_of(self.master, "EXDATE")
        if not (slots := [each for each in cancelled if stamp_for(each) == stamp]):
            return False
        set_dates(self.master, "EXDATE", [each for each in cancelled if each not in slots])
        if (own := earlier._override(stamp)) is not None:
            self._calendar.add_component(own)
        return self.occurrence(stamp) is not None

    def keep_only(self, slot: datetime, *, later: bool) -> None:
        """Drop the changed and added occurrences on the other side of `slot`, which counts as later."""
        for part in self._overrides:
            if (instant(part["RECURRENCE-ID"].dt, self.zone) >= slot) != later:
                self._calendar.subcomponents.remove(part)
        for name in ("RDATE", "EXDATE"):
            dates = [
                d for d in dates_of(self.master, name) if (instant(d, self.zone) >= slot) == later
            ]
            set_dates(self.master, name, dates)

    def begin_anew(self, span: Span, recurrence: Sequence[str]) -> None:
        """Make this copy a series of its own, which begins at `span`."""
        uid = str(uuid.uuid4())
        all_day = not isinstance(self.master["DTSTART"].dt, datetime)
        self.keep_only(span[0], later=True)
        edit = Edit(span=span, all_day=all_day, recurrence=recurrence)
        change(self.master, edit, self.zone, "", None)
        for part in self._parts:
            part["UID"] = uid

    def supersede(self) -> None:
        """Number an earlier state past the cancellation that guests were sent, so that they take it."""
        for part in self._parts:
            touch(part)  # The cancellation had this number.
            touch(part)

    def answer(self, stamp: str | None, mine: Collection[str], response: str, note: str) -> None:
        for part in [self._own_copy(stamp)] if stamp else self._parts:
            for person in listed(part, "ATTENDEE"):
                if address_of(person).casefold() in mine:
                    person.params["PARTSTAT"] = (
                        "NEEDS-ACTION" if response == "needsAction" else response.upper()
                    )
                    person.params.pop("RSVP", None)
            set_value(part, "DTSTAMP", datetime.now(UTC))
            if note:
                set_value(part, "COMMENT", note)

    def message(self, method: str, stamp: str | None, only: Collection[str] | None = None) -> bytes:
        """The event for mail to its guests (RFC 5546). `only` limits the attendees that it names."""
        sent = EventFile(self.to_bytes().decode(), self.zone)
        if stamp:
            part = sent._own_copy(stamp)
            others = [each for each in sent._calendar.subcomponents if each.name != "VEVENT"]
            sent._calendar.subcomponents = [*others, part]
        for part in sent._parts:
            part.subcomponents = []  # The user's own reminders.
            if only is not None:
                people = listed(part, "ATTENDEE")
                part["ATTENDEE"] = [each for each in people if address_of(each).casefold() in only]
            if method == "CANCEL":
                part["STATUS"] = "CANCELLED"
                touch(part)
        sent._calendar["METHOD"] = method
        return bytes(sent._calendar.to_ical())

    @property
    def _parts(self) -> list[Component]:
        return [each for each in self._calendar.subcomponents if each.name == "VEVENT"]

    @property
    def _overrides(self) -> list[Component]:
        return [part for part in self._parts if "RECURRENCE-ID" in part]

    def _override(self, stamp: str) -> Component:
        return next((part for part in self._overrides if self.stamp_of(part) == stamp), None)

    def _own_copy(self, stamp: str) -> Component:
        """An occurrence is stored when it is first changed."""
        if (stored := self._override(stamp)) is not None:
            return stored
        shown, part = self.occurrence(stamp), copy.deepcopy(self.master)
        for name in (*_OF_A_SERIES, "DURATION"):
            part.pop(name, None)
        start = shown["DTSTART"].dt
        for name, value in (("RECURRENCE-ID", start), ("DTSTART", start), ("DTEND", end_of(shown))):
            set_time(part, name, value, self.master["DTSTART"])
        self._calendar.add_component(part)
        return part
