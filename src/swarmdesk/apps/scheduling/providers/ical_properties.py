"""Reading the properties of one iCalendar event."""

from collections.abc import Collection
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from swarmdesk.apps import times
from swarmdesk.apps.scheduling.records import Event, Guest

Component = Any
_RESPONSES = {"ACCEPTED": "accepted", "DECLINED": "declined", "TENTATIVE": "tentative"}
_LINKS = ("CONFERENCE", "X-GOOGLE-CONFERENCE", "X-MICROSOFT-SKYPETEAMSMEETINGURL")


def event_in(part: Component, zone: ZoneInfo, mine: Collection[str], **identity: Any) -> Event:
    """The event that a VEVENT describes. `mine` are the user's own addresses."""
    start = part["DTSTART"].dt
    people = [_guest(each) for each in listed(part, "ATTENDEE")]
    organizer = address_of(part["ORGANIZER"]) if "ORGANIZER" in part else None
    alarms = [alarm["TRIGGER"].dt for alarm in part.walk("VALARM") if "TRIGGER" in alarm]
    minutes = [-each // timedelta(minutes=1) for each in alarms if isinstance(each, timedelta)]
    links: list[str] = []
    for name in _LINKS:
        links += map(str, listed(part, name))
    recurrence = []
    for name in ("RRULE", "RDATE"):
        recurrence += [f"{name}:{line.to_ical().decode()}" for line in listed(part, name)]
    return Event(
        summary=words(part, "SUMMARY"),
        span=(instant(start, zone), instant(end_of(part), zone)),
        all_day=not isinstance(start, datetime),
        zone=zone,
        own_zone=times.known_zone(getattr(getattr(start, "tzinfo", None), "key", None)),
        description=words(part, "DESCRIPTION"),
        location=words(part, "LOCATION"),
        guests=[each for each in people if each.address.casefold() not in mine],
        me=next((each for each in people if each.address.casefold() in mine), None),
        organizer=organizer if organizer and organizer.casefold() not in mine else None,
        link=next(iter(links), ""),
        attachments=[_attachment(each) for each in listed(part, "ATTACH")],
        reminders=minutes or None,
        free=words(part, "TRANSP").upper() == "TRANSPARENT",
        recurrence=recurrence,
        slot=instant(part["RECURRENCE-ID"].dt, zone) if "RECURRENCE-ID" in part else None,
        **identity,
    )


def instant(value: date, zone: ZoneInfo) -> datetime:
    """In UTC. A day or a floating time is read in `zone`."""
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


def stamp_for(slot: date) -> str:
    """An occurrence's time in its series, as its id holds it."""
    if not isinstance(slot, datetime):
        return f"{slot:%Y%m%d}"
    return f"{slot.astimezone(UTC):%Y%m%dT%H%M%SZ}" if slot.tzinfo else f"{slot:%Y%m%dT%H%M%S}"


def end_of(part: Component) -> Any:
    """When an event ends, however it says so."""
    start = part["DTSTART"].dt
    if "DTEND" in part:
        return part["DTEND"].dt
    usual = timedelta() if isinstance(start, datetime) else times.DAY
    return start + (part["DURATION"].dt if "DURATION" in part else usual)


def dates_of(part: Component, name: str) -> list[Any]:
    """The days or times of EXDATE or RDATE. A period counts as its start."""
    values = []
    for line in listed(part, name):
        values += [each.dt for each in line.dts]
    return [each[0] if isinstance(each, tuple) else each for each in values]


def address_of(person: Any) -> str:
    """iCloud names people by a path, and gives the address beside it."""
    if str(person).lower().startswith("mailto:"):
        return str(person)[len("mailto:") :]
    return str(person.params.get("EMAIL", person))


def words(part: Component, name: str) -> str:
    """A text property, or nothing if it is missing."""
    return "\n".join(map(str, listed(part, name)))


def listed(part: Component, name: str) -> list[Any]:
    """A property's values, whether it has none, one or several."""
    value = part.get(name, [])
    return value if isinstance(value, list) else [value]


def _guest(person: Any) -> Guest:
    response = _RESPONSES.get(str(person.params.get("PARTSTAT")).upper(), "needsAction")
    return Guest(address_of(person), str(person.params.get("CN", "")), response)


def _attachment(value: Any) -> str:
    name = value.params.get("FILENAME") or value.params.get("X-FILENAME") or ""
    url = str(value) if "ENCODING" not in value.params else ""
    return f"{name} {url}".strip() or "an embedded file"
