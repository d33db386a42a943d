"""The office's calendar. Each action's function is named for its slug."""

import copy
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import Any
from zoneinfo import ZoneInfo

from swarmdesk.testing.composio import ActionError, Json
from swarmdesk.testing.office.gmail import ME, new_number, page_of

_PAGE = 25  # Google may give fewer than were asked for, and so does the office.
_HORIZON = timedelta(days=400)
_MEETING_ROOM = "https://meet.larkspur.example/room"
_PATCHED_WHOLE = ("summary", "description", "location", "recurrence", "reminders")


def add(state: Json, summary: str, start: datetime, minutes: int, **fields: Any) -> Json:
    """Put an event in the calendar, with the user as its organizer."""
    end = (start.astimezone(UTC) + timedelta(minutes=minutes)).astimezone(start.tzinfo)
    event = {
        "id": f"ev{new_number(state):04d}",
        "status": "confirmed",
        "summary": summary,
        "start": _moment(start),
        "end": _moment(end),
        "organizer": {"email": ME, "self": True},
        **fields,
    }
    state["events"].append(event)
    return event


def guest(address: str, response: str = "needsAction") -> Json:
    """An attendee, as Google lists one."""
    return {"email": address, "responseStatus": response} | (
        {"self": True} if address == ME else {}
    )


def events_list(state: Json, given: Json) -> Json:
    _check_calendar(given.get("calendarId"))
    start = datetime.fromisoformat(given.get("timeMin", "2000-01-01T00:00:00Z"))
    end = datetime.fromisoformat(given["timeMax"]) if "timeMax" in given else None
    events = _between(state, start, end, expand=given.get("singleEvents", False))
    found = [event for event in events if given.get("q", "").lower() in event["summary"].lower()]
    page, token = page_of(found, given.get("pageToken"), min(given.get("maxResults", 250), _PAGE))
    return {"summary": ME, "timeZone": state["timezone"], "items": page, "nextPageToken": token}


def find_free_slots(state: Json, given: Json) -> Json:
    start, end = (datetime.fromisoformat(given[name]) for name in ("time_min", "time_max"))
    calendars: Json = {}
    for name in given.get("items", ["primary"]):
        if name in ("primary", ME):
            spans = [_span(state, event) for event in _between(state, start, end, expand=True)]
        elif name in state["busy"]:
            parse = datetime.fromisoformat
            spans = [(parse(begins), parse(ends)) for begins, ends in state["busy"][name]]
        else:
            calendars[name] = {"busy": [], "errors": [{"domain": "global", "reason": "notFound"}]}
            continue
        inside = [(begins, ends) for begins, ends in spans if begins < end and ends > start]
        calendars[name] = {
            "busy": [{"start": a.isoformat(), "end": b.isoformat()} for a, b in inside]
        }
    return {"calendars": calendars}


def create_event(state: Json, given: Json) -> Json:
    _check_calendar(given.get("calendar_id"))
    minutes = given.get("event_duration_minutes", 30)
    if not 0 <= minutes <= 59:
        raise ActionError("event_duration_minutes must be between 0 and 59")
    # As Composio does, whatever offset the start has is dropped.
    zone = ZoneInfo(given.get("timezone", "UTC"))
    start = datetime.fromisoformat(given["start_datetime"]).replace(tzinfo=zone)
    fields: Json = {
        name: given[name] for name in ("description", "location", "recurrence") if name in given
    }
    guests = [guest(each) for each in given.get("attendees", ())]
    if guests := guests + ([] if given.get("exclude_organizer") else [guest(ME, "accepted")]):
        fields["attendees"] = guests
    if given.get("create_meeting_room", True):
        fields["hangoutLink"] = _MEETING_ROOM
    _repeats(fields.get("recurrence", ["RRULE:FREQ=DAILY"]), start)
    minutes += 60 * given.get("event_duration_hour", 0)
    return {"response_data": add(state, given.get("summary", ""), start, minutes, **fields)}


def patch_event(state: Json, given: Json) -> Json:
    event = _own_copy(state, given)
    if "start_time" in given:
        zone, (start, end) = ZoneInfo(given.get("timezone", "UTC")), _span(state, event)
        if len(given["start_time"]) == len("2000-01-01"):
            event.update(start={"date": given["start_time"]}, end={"date": given["end_time"]})
        else:
            moved = datetime.fromisoformat(given["start_time"])
            ends = given.get("end_time")
            end = datetime.fromisoformat(ends) if ends else moved + (end - start)
            event.update(start=_moment(moved.astimezone(zone)), end=_moment(end.astimezone(zone)))
    event.update({name: given[name] for name in _PATCHED_WHOLE if name in given})
    if "attendees" in given:
        known = {each["email"]: each for each in event.get("attendees", ())}
        event["attendees"] = [known.get(each, guest(each)) for each in given["attendees"]]
    if "conference_data" in given and given.get("conference_data_version") == 1:
        event["hangoutLink"] = _MEETING_ROOM
    for attendee in event.get("attendees", ()):
        if attendee.get("self") and "rsvp_response" in given:
            attendee["responseStatus"] = given["rsvp_response"]
    return {"response_data": event}


def delete_event(state: Json, given: Json) -> Json:
    event = _own_copy(state, given)
    if "recurringEventId" in event:
        event["status"] = "cancelled"
    else:
        gone = event["id"]
        events = state["events"]
        state["events"] = [
            each for each in events if gone not in (each["id"], each.get("recurringEventId"))
        ]
    return {"response_data": {"status": "success"}}


def _check_calendar(name: str | None) -> None:
    if name not in (None, "primary", ME):
        raise ActionError("Not Found: no such calendar")


def _own_copy(state: Json, given: Json) -> Json:
    """The stored event. An occurrence of a series is stored when it is first changed."""
    _check_calendar(given.get("calendar_id"))
    stored: list[Json] = state["events"]
    for event in stored:
        if event["id"] == given["event_id"] and event["status"] != "cancelled":
            return event
    for event in _between(state, datetime(2000, 1, 1, tzinfo=UTC), None, expand=True):
        if event["id"] == given["event_id"]:
            stored.append(event)
            return event
    raise ActionError("Not Found: no such event")


def _between(state: Json, start: datetime, end: datetime | None, *, expand: bool) -> list[Json]:
    stored, found = {event["id"] for event in state["events"]}, []
    for event in state["events"]:
        series = "recurrence" in event
        until = end or max(start, datetime.now(UTC), _span(state, event)[0]) + _HORIZON
        each_time = _occurrences(state, event, until) if series else [event]
        inside = []
        for each in each_time:
            begins, ends = _span(state, each)
            is_replaced = series and each["id"] in stored
            if (
                begins < until
                and ends > start
                and each["status"] != "cancelled"
                and not is_replaced
            ):
                inside.append(each)
        found += inside if expand or not inside else [event]
    return sorted(found, key=lambda event: _span(state, event))


def _occurrences(state: Json, series: Json, until: datetime) -> Iterator[Json]:
    start, end = _span(state, series)
    single = {name: value for name, value in series.items() if name != "recurrence"}
    for begins in takewhile(lambda each: each < until, _repeats(series["recurrence"], start)):
        ends, stamp = begins + (end - start), f"{begins.astimezone(UTC):%Y%m%dT%H%M%SZ}"
        times = {"start": _moment(begins), "end": _moment(ends)}
        if "date" in series["start"]:
            stamp = f"{begins:%Y%m%d}"
            times = {"start": {"date": str(begins.date())}, "end": {"date": str(ends.date())}}
        place = {"recurringEventId": series["id"], "originalStartTime": times["start"]}
        yield copy.deepcopy({**single, **times, **place, "id": f"{series['id']}_{stamp}"})


def _repeats(lines: list[str], start: datetime) -> Iterator[datetime]:
    from swarmdesk.apps.times import occurrences

    return occurrences(lines[0], start)


def _moment(moment: datetime) -> Json:
    return {"dateTime": moment.isoformat(), "timeZone": str(moment.tzinfo)}


def _span(state: Json, event: Json) -> tuple[datetime, datetime]:
    def instant(moment: Json) -> datetime:
        zone = ZoneInfo(moment.get("timeZone") or state["timezone"])
        if "date" in moment:
            return datetime.fromisoformat(moment["date"]).replace(tzinfo=zone)
        return datetime.fromisoformat(moment["dateTime"]).astimezone(zone)

    return instant(event["start"]), instant(event["end"])
