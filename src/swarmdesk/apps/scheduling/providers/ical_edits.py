"""Changing an iCalendar event. A change touches only the properties that it must."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import icalendar

from swarmdesk.apps.scheduling.providers.ical_properties import (
    Component,
    address_of,
    dates_of,
    end_of,
    instant,
    listed,
)
from swarmdesk.apps.scheduling.records import Edit

_RICH_TWINS = {"description": "X-ALT-DESC", "location": "X-APPLE-STRUCTURED-LOCATION"}
"""What some apps show in place of the plain text, and would go on showing."""


def change(part: Component, edit: Edit, zone: ZoneInfo, organizer: str, link: str | None) -> None:
    """Make an edit to one VEVENT. Days and floating times are in `zone`."""
    for name in ("summary", "description", "location"):
        if (text := getattr(edit, name)) is not None:
            set_value(part, name, text)
            if name in _RICH_TWINS:
                part.pop(_RICH_TWINS[name], None)
    if edit.span:
        _set_span(part, edit, zone)
    if edit.recurrence is not None:
        part.pop("RRULE", None)
        for rule in (line for line in edit.recurrence if not line.startswith("RDATE")):
            part.add("RRULE", icalendar.vRecur.from_ical(rule.removeprefix("RRULE:")))
    if edit.guests is not None:
        _set_guests(part, edit.guests, organizer)
    if edit.reminders is not None:
        part.subcomponents = [each for each in part.subcomponents if each.name != "VALARM"]
        part.subcomponents += [_alarm(minutes) for minutes in edit.reminders]
    if link:
        part.add("CONFERENCE", link, parameters={"VALUE": "URI", "FEATURE": "VIDEO"})
    if edit.given or link:
        touch(part, significant=set(edit.given) != {"reminders"})


def shift_slots(
    master: Component, overrides: Sequence[Component], was: date, zone: ZoneInfo
) -> None:
    """A series' exceptions are known by their times, which move with it. `was` is its old start."""
    now = master["DTSTART"].dt
    clock = getattr(now, "tzinfo", None) or zone
    delta = _on_the_clock(now, clock) - _on_the_clock(was, clock)

    def shifted(slot: date) -> date:
        moved = _on_the_clock(slot, clock) + delta
        return moved.replace(tzinfo=now.tzinfo) if isinstance(now, datetime) else moved.date()

    for name in ("EXDATE", "RDATE"):
        set_dates(master, name, [shifted(each) for each in dates_of(master, name)])
    for rule in listed(master, "RRULE"):
        if until := rule.get("UNTIL"):
            last = shifted(
                until[0]
                if isinstance(until[0], datetime)
                else datetime.combine(until[0], _on_the_clock(was, clock).time())
            )
            rule["UNTIL"] = [last.astimezone(UTC) if getattr(last, "tzinfo", None) else last]  # type: ignore[attr-defined]
    for part in overrides:
        slot = part["RECURRENCE-ID"].dt
        length = end_of(master) - now
        if instant(part["DTSTART"].dt, zone) == instant(slot, zone):  # It had not been moved.
            part.pop("DURATION", None)
            set_time(part, "DTSTART", shifted(slot), master["DTSTART"])
            set_time(part, "DTEND", shifted(slot) + length, master["DTSTART"])
        set_time(part, "RECURRENCE-ID", shifted(slot), master["DTSTART"])


def carried_over(master: Component, part: Component, guests: Sequence[str]) -> list[str]:
    """An occurrence's guests, with those added to and removed from its series."""
    before = [address_of(each).casefold() for each in listed(master, "ATTENDEE")]
    own = [address_of(each).casefold() for each in listed(part, "ATTENDEE")]
    organizer = address_of(master["ORGANIZER"]).casefold() if "ORGANIZER" in master else ""
    wanted = [each.casefold() for each in guests]
    kept = [each for each in own if each != organizer and (each in wanted or each not in before)]
    return kept + [each for each in wanted if each not in before and each not in kept]


def set_time(part: Component, name: str, value: date, model: Any) -> None:
    """In the same zone as `model`, it keeps that zone's spelling, such as a Windows name."""
    set_value(part, name, value)
    zone = getattr(value, "tzinfo", None)
    if zone and model is not None and "TZID" in model.params and zone == model.dt.tzinfo:
        part[name].params["TZID"] = model.params["TZID"]


def set_dates(part: Component, name: str, dates: Sequence[date]) -> None:
    """Write EXDATE or RDATE anew, unless it holds these already."""
    if list(dates) != dates_of(part, name):
        part.pop(name, None)
        for each in dates:
            part.add(name, [each])


def touch(part: Component, *, significant: bool = True) -> None:
    """Date a change. Guests' calendars take a `significant` one as a new version."""
    for name in ("DTSTAMP", "LAST-MODIFIED"):
        set_value(part, name, datetime.now(UTC).replace(microsecond=0))
    if significant:
        set_value(part, "SEQUENCE", int(part.get("SEQUENCE", 0)) + 1)


def set_value(part: Component, name: str, value: object) -> None:
    """Replace a property. An empty text removes it."""
    part.pop(name, None)
    if value != "":
        part.add(name, value)


def _set_span(part: Component, edit: Edit, zone: ZoneInfo) -> None:
    assert edit.span is not None
    model = part.get("DTSTART")
    was_timed = model is not None and isinstance(model.dt, datetime)
    values: list[date]
    if edit.all_day:
        values = [each.astimezone(zone).date() for each in edit.span]
    elif was_timed and model.dt.tzinfo is None:
        values = [each.astimezone(zone).replace(tzinfo=None) for each in edit.span]
    else:
        own_zone = edit.own_zone or (model.dt.tzinfo if was_timed else zone)
        local = [each.astimezone(own_zone) for each in edit.span]
        # A local time cannot say which of a repeated hour's two it is.
        values = list(edit.span) if any(each.fold for each in local) else list(local)
    part.pop("DURATION", None)
    for name, value in zip(("DTSTART", "DTEND"), values, strict=True):
        set_time(part, name, value, model)


def _set_guests(part: Component, addresses: Sequence[str], organizer: str) -> None:
    own = address_of(part["ORGANIZER"]) if "ORGANIZER" in part else organizer
    present = {address_of(each).casefold(): each for each in listed(part, "ATTENDEE")}
    part.pop("ATTENDEE", None)
    if addresses and "ORGANIZER" not in part:
        part.add("ORGANIZER", f"mailto:{own}")
    others = [each for each in addresses if each.casefold() != own.casefold()]
    for address in [own, *others] if addresses else ():
        if (known := present.get(address.casefold())) is not None:
            part.add("ATTENDEE", known)
        else:
            asked = {"PARTSTAT": "NEEDS-ACTION", "RSVP": "TRUE"}
            status = {"PARTSTAT": "ACCEPTED"} if address == own else asked
            part.add("ATTENDEE", f"mailto:{address}", parameters=status)


def _alarm(minutes: int) -> Component:
    alarm = icalendar.Alarm()
    for name, value in (("ACTION", "DISPLAY"), ("DESCRIPTION", "Reminder")):
        alarm.add(name, value)
    alarm.add("TRIGGER", timedelta(minutes=-minutes))
    return alarm


def _on_the_clock(value: date, zone: Any) -> datetime:
    if not isinstance(value, datetime):
        return datetime.combine(value, time())
    return value.astimezone(zone).replace(tzinfo=None) if value.tzinfo else value
