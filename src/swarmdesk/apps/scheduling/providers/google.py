"""Google Calendar through Composio."""

import contextlib
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from swarmdesk.apps import times
from swarmdesk.apps.accounts import Scope
from swarmdesk.apps.composio.client import App, Json, clearing, records, unwrapped
from swarmdesk.apps.scheduling.calendar import Calendar
from swarmdesk.apps.scheduling.records import (
    PRIMARY,
    Edit,
    Event,
    Guest,
    Listing,
    Saved,
    on_the_wire,
)
from swarmdesk.apps.times import Span
from swarmdesk.core.errors import ToolError

_OCCURRENCE = re.compile(r".+_(\d{8})(T\d{6}Z)?")
_LOOK_BACK = timedelta(days=90)
_UNREADABLE = (LookupError, ValueError, TypeError, AttributeError)


class GoogleCalendar(Calendar):
    """Composio has no action that reads one event, so one is found by listing."""

    def __init__(self, scope: Scope, account: App) -> None:
        super().__init__(scope, account)
        self._app = account

    def between(self, span: Span, zone: ZoneInfo, calendar: str) -> Listing:
        return Listing(list(self._list(calendar, zone, _window(span, zone))))

    def find(
        self, calendar: str, event_id: str, zone: ZoneInfo, near: datetime | None = None
    ) -> Event | None:
        searches: list[Json] = []
        occurrence = _OCCURRENCE.fullmatch(event_id)
        if occurrence and near is None:
            near = datetime.fromisoformat(occurrence[1]).replace(tzinfo=UTC)
        if near is not None:
            days = _window((near - 2 * times.DAY, near + 2 * times.DAY), zone)
            searches.append(days | {"singleEvents": bool(occurrence), "orderBy": None})
        since = (datetime.now(UTC) - _LOOK_BACK).isoformat(timespec="seconds")
        searches += [{"timeMin": since, "maxResults": 2500}, {"timeMax": since, "maxResults": 2500}]
        for search in searches:
            for event in self._list(calendar, zone, search):
                if event.id == event_id:
                    return event
        return None

    def busy(self, people: Sequence[str], span: Span, zone: ZoneInfo) -> dict[str, list[Span]]:
        start, end = on_the_wire(span, zone, False)
        asked = {"items": list(people), "time_min": start, "time_max": end, "timezone": zone.key}
        reply, found = self._app.glance("GOOGLECALENDAR_FIND_FREE_SLOTS", **asked) or {}, {}
        for person in people:
            calendars = reply.get("calendars") or {}
            theirs = calendars.get(person) or calendars.get(person.lower()) or {}
            if (
                "busy" in theirs
                and not theirs.get("errors")
                and theirs.get("is_reliable") is not False
            ):
                found[person] = [_busy_span(each, zone) for each in theirs["busy"] or ()]
        return found

    def check(self, event: Event, edit: Edit) -> None:
        if len(edit.reminders or ()) > 5:
            raise ToolError("Google Calendar takes five reminders at most.")

    def takes_notes(self) -> bool:
        return False

    def create(self, event: Event, *, video: bool) -> Saved:
        zone, notify = event.own_zone or event.zone, "all" if event.guests else "none"
        first = event.span[0].astimezone(zone)
        reply = self._app.write(
            "GOOGLECALENDAR_CREATE_EVENT",
            calendar_id=event.calendar,
            summary=event.summary,
            **_timing(event.span, zone, in_zone=event.all_day or bool(event.recurrence)),
            attendees=event.addresses,
            description=event.description,
            location=event.location,
            recurrence=[times.until_as_instant(each, first) for each in event.recurrence],
            create_meeting_room=video,
            exclude_organizer=not event.guests,
            send_updates="none" if event.all_day else notify,
        )
        saved = self.created_by(reply, event)
        # Composio creates only timed events with the usual reminders, but can then change both.
        rest = Edit(span=event.span, all_day=True) if event.all_day else Edit()
        patch = _patch(event, rest) | _patch(event, Edit(reminders=event.reminders))
        if not patch:
            return saved
        try:
            target = {"calendar_id": event.calendar, "event_id": saved.id}
            told = notify if event.all_day else "none"
            reply = self._app.write(
                "GOOGLECALENDAR_PATCH_EVENT", **target, **patch, send_updates=told
            )
        except ToolError as error:
            lost = (
                "it may show as midnight to midnight, and guests may have had no invitation by mail"
            )
            return Saved(
                saved.id,
                saved.event,
                f"{lost if event.all_day else 'it has the usual reminders'}. {error}",
            )
        return self.created_by({"id": saved.id, **reply}, event)

    def update(self, event: Event, edit: Edit) -> Saved:
        reply = self._app.write(
            "GOOGLECALENDAR_PATCH_EVENT", **_target(event), **_patch(event, edit)
        )
        return self.created_by({"id": event.id, **reply}, event)

    def delete(self, event: Event) -> Saved:
        self._app.write("GOOGLECALENDAR_DELETE_EVENT", **_target(event))
        return Saved(event.id)

    def answer(self, event: Event, response: str, note: str) -> Saved:
        self._app.write("GOOGLECALENDAR_PATCH_EVENT", **_target(event), rsvp_response=response)
        return Saved(event.id)

    def booked_by(self, raw_arguments: Mapping[str, Any]) -> Event | None:
        with contextlib.suppress(LookupError, ValueError, TypeError, OSError):
            zone = ZoneInfo(raw_arguments.get("timezone") or "UTC")
            start = datetime.fromisoformat(raw_arguments["start_datetime"]).replace(tzinfo=zone)
            return Event(
                calendar=raw_arguments.get("calendar_id") or PRIMARY,
                summary=str(raw_arguments.get("summary") or ""),
                span=(start.astimezone(UTC),) * 2,
                zone=self.scope.settings.timezone,
            )
        return None

    def created_by(self, reply: object, wanted: Event) -> Saved:
        data, event = unwrapped(reply), None
        with contextlib.suppress(*_UNREADABLE):
            event = _event(data, wanted.zone, wanted.calendar) if data.get("end") else None
        return Saved(str(data.get("id") or ""), event)

    def _list(self, calendar: str, zone: ZoneInfo, search: Json) -> Iterator[Event]:
        pages = self._app.pages(
            "GOOGLECALENDAR_EVENTS_LIST", "pageToken", calendarId=calendar, **search
        )
        for page in pages:
            listed = [e for e in records(page, "items", "events") if e.get("status") != "cancelled"]
            try:
                events = [_event(each, zone, calendar) for each in listed]
            except _UNREADABLE:
                raise ToolError(
                    "The calendar gave an event with no readable time. Try again."
                ) from None
            yield from events


def _event(data: Json, zone: ZoneInfo, calendar: str) -> Event:
    start = _instant(data["start"], zone)
    guests, me = [], None
    for each in data.get("attendees") or ():
        response = each.get("responseStatus") or "needsAction"
        guest = Guest(each.get("email") or "", each.get("displayName") or "", response)
        if each.get("self"):
            me = guest
        elif guest.address:
            guests.append(guest)
    organizer, reminders = data.get("organizer") or {}, data.get("reminders") or {}
    entries = (data.get("conferenceData") or {}).get("entryPoints") or ()
    links = sorted(entries, key=lambda each: each.get("entryPointType") != "video")
    own_zone, slot = data["start"].get("timeZone"), data.get("originalStartTime")
    return Event(
        id=str(data.get("id") or ""),
        calendar=calendar,
        summary=data.get("summary") or "",
        span=(start, _instant(data["end"], zone) if data.get("end") else start),
        all_day=not data["start"].get("dateTime"),
        zone=zone,
        own_zone=times.known_zone(own_zone),
        description=data.get("description") or "",
        location=data.get("location") or "",
        guests=guests,
        me=me,
        organizer=None if organizer.get("self") else organizer.get("email"),
        link=data.get("hangoutLink") or next((each.get("uri") or "" for each in links), ""),
        attachments=[
            f"{each.get('title') or 'file'} {each.get('fileUrl') or ''}".strip()
            for each in data.get("attachments") or ()
        ],
        reminders=[each["minutes"] for each in reminders.get("overrides") or ()] or None,
        free=data.get("transparency") == "transparent"
        or data.get("eventType") in ("workingLocation", "birthday"),
        recurrence=data.get("recurrence") or (),
        series=data.get("recurringEventId"),
        slot=_instant(slot, zone) if slot else None,
    )


def _busy_span(busy: Json, zone: ZoneInfo) -> Span:
    return _instant({"dateTime": busy["start"]}, zone), _instant({"dateTime": busy["end"]}, zone)


def _instant(moment: Json, zone: ZoneInfo) -> datetime:
    instant = datetime.fromisoformat(moment.get("dateTime") or moment["date"])
    if instant.tzinfo is None:
        named = moment.get("timeZone") if moment.get("dateTime") else None
        instant = instant.replace(tzinfo=ZoneInfo(named) if named else zone)
    return instant.astimezone(UTC)


def _target(event: Event) -> Json:
    # Of an event that could not be read, nobody knows that it has no guests.
    return {"calendar_id": event.calendar, "event_id": event.id, "send_updates": "all"}


def _patch(event: Event, edit: Edit) -> Json:
    texts = ("summary", "description", "location")
    patch = {name: clearing(value) for name, value in edit.given.items() if name in texts}
    if edit.span:
        all_day = bool(edit.all_day)
        zone = event.zone if all_day else edit.own_zone or event.own_zone or event.zone
        start, end = on_the_wire(edit.span, zone, all_day)
        patch |= {"start_time": start, "end_time": end if start != end else None}
        patch |= {} if all_day else {"timezone": zone.key}
    if edit.guests is not None:  # The list is replaced whole.
        patch["attendees"] = clearing([*edit.guests, *([event.me.address] if event.me else [])])
    if edit.recurrence:
        patch["recurrence"] = list(edit.recurrence)
    if edit.reminders is not None:
        overrides = [{"method": "popup", "minutes": minutes} for minutes in edit.reminders]
        patch["reminders"] = {"useDefault": not overrides, "overrides": overrides}
    if edit.video:
        request = {
            "requestId": secrets.token_hex(8),
            "conferenceSolutionKey": {"type": "hangoutsMeet"},
        }
        patch |= {"conference_data": {"createRequest": request}, "conference_data_version": 1}
    return patch


def _window(span: Span, zone: ZoneInfo) -> Json:
    start, end = on_the_wire(span, zone, False)
    window = {"timeMin": start, "timeMax": end, "timeZone": zone.key}
    return {**window, "singleEvents": True, "orderBy": "startTime", "maxResults": 250}


def _timing(span: Span, zone: ZoneInfo, *, in_zone: bool) -> Json:
    """Composio drops the start's offset, so around a change of the clocks only UTC is exact."""
    start, end = (each.astimezone(zone) for each in span)
    if not in_zone and (times.is_repeated_hour(start) or start.utcoffset() != end.utcoffset()):
        start, zone = span[0], ZoneInfo("UTC")
    hours, minutes = divmod(max(1, (span[1] - span[0]) // timedelta(minutes=1)), 60)
    return {
        "start_datetime": f"{start:%Y-%m-%dT%H:%M:%S}",
        "timezone": zone.key,
        "event_duration_hour": hours,
        "event_duration_minutes": minutes,
    }
