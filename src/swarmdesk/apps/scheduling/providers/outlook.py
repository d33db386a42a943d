"""Outlook and Microsoft 365 calendars through Composio, which answers with Graph's objects."""

import contextlib
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from swarmdesk.apps import times
from swarmdesk.apps.accounts import NotConnectedError, Scope
from swarmdesk.apps.composio.client import App, Json, all_records, clearing, records, unwrapped
from swarmdesk.apps.scheduling.calendar import Calendar
from swarmdesk.apps.scheduling.records import PRIMARY, Edit, Event, Guest, Listing, Saved
from swarmdesk.apps.times import Span
from swarmdesk.core.errors import ToolError
from swarmdesk.formats.html import to_text

_RESPONSES = {"accepted": "accepted", "declined": "declined", "tentativelyAccepted": "tentative"}
_UNREADABLE = (LookupError, ValueError, TypeError, AttributeError)


class OutlookCalendar(Calendar):
    """Composio's actions reach only part of Graph. `check` names what they cannot do."""

    def __init__(self, scope: Scope, account: App) -> None:
        super().__init__(scope, account)
        self._app = account

    def between(self, span: Span, zone: ZoneInfo, calendar: str) -> Listing:
        # A day more each way, since an all-day event is placed by its own zone.
        start, end = (span[0] - times.DAY).isoformat(), (span[1] + times.DAY).isoformat()
        pages = self._app.pages(
            "OUTLOOK_GET_CALENDAR_VIEW",
            "page_token",
            start_datetime=start,
            end_datetime=end,
            timezone="UTC",
            calendar_id=None if calendar == PRIMARY else calendar,
            top=200,
        )
        listed = list(all_records(pages, "value"))
        try:
            return Listing(
                [self._event(e, zone, calendar) for e in listed if not e.get("isCancelled")]
            )
        except _UNREADABLE:
            raise ToolError(
                "The calendar gave an event with no readable time. Try again."
            ) from None

    def find(
        self, calendar: str, event_id: str, zone: ZoneInfo, near: datetime | None = None
    ) -> Event | None:
        try:
            data = self._app.read("OUTLOOK_GET_EVENT", event_id=event_id)
            return None if data.get("isCancelled") else self._event(data, zone, calendar)
        except _UNREADABLE:
            raise ToolError(
                "The calendar gave an event with no readable time. Try again."
            ) from None
        except ToolError as error:
            gone = any(
                each in str(error).lower() for each in ("notfound", "not found", "malformed")
            )
            if isinstance(error, NotConnectedError) or not gone:
                raise
        return None

    def busy(self, people: Sequence[str], span: Span, zone: ZoneInfo) -> dict[str, list[Span]]:
        start, end = ({"dateTime": _bare(each), "timeZone": "UTC"} for each in span)
        asked = {"Schedules": list(people), "StartTime": start, "EndTime": end}
        reply, found = self._app.glance("OUTLOOK_GET_SCHEDULE", **asked) or {}, {}
        schedules = {str(each.get("scheduleId")).lower(): each for each in records(reply, "value")}
        for person in people:
            if (theirs := schedules.get(person.lower())) and not theirs.get("error"):
                taken = [e for e in theirs.get("scheduleItems") or () if e.get("status") != "free"]
                found[person] = [(_instant(each["start"]), _instant(each["end"])) for each in taken]
        return found

    def check(self, event: Event, edit: Edit) -> None:
        is_new = not event.id
        beyond = {
            "make a series, or end one early": edit.recurrence or (is_new and event.recurrence),
            "set reminders": edit.reminders is not None,
            "add a call to an event that exists": edit.video and not is_new,
            "make an all-day event, or move one": event.all_day
            if is_new
            else edit.span and (event.all_day or edit.all_day),
        }
        if what := next((what for what, asked in beyond.items() if asked), None):
            raise ToolError(
                f"Through Composio, Outlook cannot {what}. The user can do it in Outlook."
            )

    def create(self, event: Event, *, video: bool) -> Saved:
        reply = self._app.write(
            "OUTLOOK_CALENDAR_CREATE_EVENT",
            subject=event.summary or "(no title)",
            **_timing(event.span),
            body=event.description,
            location=event.location,
            attendees_info=[{"email": address} for address in event.addresses],
            calendar_id=None if event.calendar == PRIMARY else event.calendar,
            is_online_meeting=video,
        )
        return self.created_by(reply, event)

    def update(self, event: Event, edit: Edit) -> Saved:
        patch: Json = {"subject": edit.summary}
        if edit.span:
            patch |= _timing(edit.span, event.own_zone if event.recurrence else None)
        if edit.description is not None:
            patch["body"] = {"contentType": "Text", "content": edit.description}
        if edit.location is not None:
            patch["location"] = {"displayName": edit.location}
        if edit.guests is not None:
            patch["attendees"] = clearing(self._attendees(event, edit.guests))
        reply = self._app.write("OUTLOOK_UPDATE_CALENDAR_EVENT", event_id=event.id, **patch)
        return self.created_by({"id": event.id, **reply}, event)

    def delete(self, event: Event) -> Saved:
        self._app.write("OUTLOOK_DELETE_CALENDAR_EVENT", event_id=event.id)
        return Saved(event.id)

    def answer(self, event: Event, response: str, note: str) -> Saved:
        common = {"event_id": event.id, "comment": note, "send_response": True}
        if response == "declined":
            self._app.write("OUTLOOK_DECLINE_EVENT", **common)
        else:
            kind = "accept" if response == "accepted" else "tentative"
            self._app.write("OUTLOOK_ACCEPT_EVENT", **common, response_type=kind)
        return Saved(event.id)

    def booked_by(self, raw_arguments: Mapping[str, Any]) -> Event | None:
        with contextlib.suppress(*_UNREADABLE):
            moment = {
                "dateTime": raw_arguments["start_datetime"],
                "timeZone": raw_arguments["time_zone"],
            }
            title, zone = str(raw_arguments.get("subject") or ""), self.scope.settings.timezone
            return Event(summary=title, span=(_instant(moment),) * 2, zone=zone)
        return None

    def created_by(self, reply: object, wanted: Event) -> Saved:
        data, event = unwrapped(reply), None
        with contextlib.suppress(*_UNREADABLE):
            event = self._event(data, wanted.zone, wanted.calendar)
        return Saved(str(data.get("id") or ""), event)

    def _attendees(self, event: Event, addresses: Sequence[str]) -> list[Json]:
        """The list is replaced whole, so those who stay are given as they are, such as optional."""
        present = self._app.read("OUTLOOK_GET_EVENT", event_id=event.id).get("attendees") or ()
        known = {each["emailAddress"]["address"].casefold(): each for each in present}
        return [
            known.get(each.casefold(), {"emailAddress": {"address": each}, "type": "required"})
            for each in [*addresses, *([event.me.address] if event.me else [])]
        ]

    def _event(self, data: Json, zone: ZoneInfo, calendar: str) -> Event:
        span = (_instant(data["start"]), _instant(data["end"]))
        guests, me = [], None
        own_zone = times.known_zone(data.get("originalStartTimeZone"))
        if data.get("isAllDay"):
            local = [each if not each.hour else each.astimezone(own_zone or zone) for each in span]
            first, last = (times.midnight(each.date(), zone).astimezone(UTC) for each in local)
            span = first, last
        mine = (self._app.owner or "").casefold() if data.get("attendees") else ""
        for each in data.get("attendees") or ():
            person, status = each["emailAddress"], (each.get("status") or {}).get("response")
            if person.get("address") and person["address"].casefold() != mine:
                response = _RESPONSES.get(str(status), "needsAction")
                guests.append(Guest(person["address"], person.get("name") or "", response))
        organizer = None
        if data.get("isOrganizer") is False:
            status = (data.get("responseStatus") or {}).get("response")
            me = Guest(mine, "", _RESPONSES.get(str(status), "needsAction"))
            organizer = ((data.get("organizer") or {}).get("emailAddress") or {}).get("address")
        body = data.get("body") or {"content": data.get("bodyPreview")}
        text = body.get("content") or ""
        return Event(
            id=data["id"],
            calendar=calendar,
            summary=data.get("subject") or "",
            span=span,
            all_day=bool(data.get("isAllDay")),
            zone=zone,
            own_zone=own_zone,
            description=to_text(text) if str(body.get("contentType")).lower() == "html" else text,
            location=(data.get("location") or {}).get("displayName") or "",
            guests=guests,
            me=me,
            organizer=organizer,
            link=(data.get("onlineMeeting") or {}).get("joinUrl") or "",
            attachments=["some, which only Outlook shows"] if data.get("hasAttachments") else [],
            reminders=[data["reminderMinutesBeforeStart"]] if data.get("isReminderOn") else None,
            free=data.get("showAs") == "free",
            recurrence=[_rule(data["recurrence"])] if data.get("recurrence") else (),
            series=data.get("seriesMasterId"),
        )


def _rule(recurrence: Json) -> str:
    """Near enough to name the series and to check it for clashes. It is never sent back."""
    pattern = recurrence["pattern"]
    frequency = pattern["type"].upper().removeprefix("ABSOLUTE").removeprefix("RELATIVE")
    days = ",".join(day[:2].upper() for day in pattern.get("daysOfWeek") or ())
    rule = f"RRULE:FREQ={frequency};INTERVAL={pattern.get('interval', 1)}"
    return f"{rule};BYDAY={days}" if days else rule


def _instant(moment: Json) -> datetime:
    instant = datetime.fromisoformat(moment["dateTime"])
    if instant.tzinfo is None:
        if (zone := times.known_zone(moment.get("timeZone") or "UTC")) is None:
            raise ValueError(moment)
        instant = instant.replace(tzinfo=zone)
    return instant.astimezone(UTC)


def _timing(span: Span, zone: ZoneInfo | None = None) -> Json:
    """In UTC, which is exact, but for a series, which follows its own zone's clocks."""
    start, end = (_bare(each.astimezone(zone or UTC)) for each in span)
    return {"start_datetime": start, "end_datetime": end, "time_zone": zone.key if zone else "UTC"}


def _bare(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%S}"
