"""Any calendar, over CalDAV."""

import contextlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote
from zoneinfo import ZoneInfo

from swarmdesk.apps import times
from swarmdesk.apps.accounts import Scope
from swarmdesk.apps.direct.logins import Login
from swarmdesk.apps.mail.mailbox import Mailbox
from swarmdesk.apps.scheduling import invitations
from swarmdesk.apps.scheduling import series as rules
from swarmdesk.apps.scheduling.calendar import Calendar
from swarmdesk.apps.scheduling.providers.dav import Collection, DavClient, Resource, StaleError
from swarmdesk.apps.scheduling.providers.ical import EventFile
from swarmdesk.apps.scheduling.providers.ical_properties import Component
from swarmdesk.apps.scheduling.records import PRIMARY, Edit, Event, Listing, Saved
from swarmdesk.apps.times import Span
from swarmdesk.core.errors import OutcomeUnknownError, ToolError
from swarmdesk.core.text import folded, one_line

_OCCURRENCE = re.compile(r"(.+)=(\d{8}(?:T\d{6}Z?)?)")
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, OverflowError)
_VIDEO_LINK = "SWARMDESK_VIDEO_LINK"


class CaldavCalendar(Calendar):
    """An id is the name of an event's file and, for an occurrence, its time in the series."""

    restores = True

    def __init__(self, scope: Scope, account: Login) -> None:
        super().__init__(scope, account)
        settings, self._address = scope.settings, account.address
        seconds = settings.number("SWARMDESK_APP_TIMEOUT")
        self._dav = DavClient(account, lambda: account.password(settings), seconds)

    def close(self) -> None:
        self._dav.close()

    def usual_calendars(self) -> list[str]:
        return [self._name_of(each) for each in self._dav.collections()]

    def between(self, span: Span, zone: ZoneInfo, calendar: str) -> Listing:
        if calendar == PRIMARY and not self._dav.collections():
            return Listing([])
        collection = self._collection(calendar)
        events: list[Event] = []
        notes = []
        # A day more each way, since the server places floating and all-day times by its own zone.
        for resource in self._dav.between(collection, (span[0] - times.DAY, span[1] + times.DAY)):
            try:
                file = EventFile(resource.text, zone)
                parts = list(file.between(span))
                events += [
                    self._event(collection, resource, file, p, file.is_series) for p in parts
                ]
            except _UNREADABLE as error:
                notes.append(
                    f"The event {_id_of(resource)} could not be read ({one_line(str(error), 80)}), "
                    "and is left out. Open it in a calendar app."
                )
        return Listing(events, notes)

    def find(
        self, calendar: str, event_id: str, zone: ZoneInfo, near: datetime | None = None
    ) -> Event | None:
        if (found := self._stored(calendar, event_id, zone)) is None:
            return None
        collection, resource, file, stamp = found
        try:
            part = file.occurrence(stamp) if stamp else file.master
            return (
                None if part is None else self._event(collection, resource, file, part, bool(stamp))
            )
        except _UNREADABLE as error:
            raise _unreadable(error) from None

    def check(self, event: Event, edit: Edit) -> None:
        if edit.video and not self.scope.settings.get(_VIDEO_LINK):
            raise ToolError(
                "A CalDAV calendar makes no call links. Put a link in `location`, or the user can "
                f"set {_VIDEO_LINK} to their own meeting room."
            )
        if event.organizer and set(edit.given) - {"reminders"}:
            raise ToolError(f"Only its organizer, {event.organizer}, can change it. Write to them.")
        if event.calendar != PRIMARY and not self._collection(event.calendar).writable:
            raise ToolError(f"The calendar {event.calendar} can only be read.")

    def how_guests_are_told(self) -> str:
        if self._dav.schedules:
            return "by the calendar's server"
        if self._mailbox is None:
            return "not at all: this server sends no invitations, and no mailbox is connected"
        return f"by mail from {self._mailbox.account.label}"

    def create(self, event: Event, *, video: bool) -> Saved:
        if not self._dav.collections():
            self._dav.make_calendar()
        zone = event.own_zone or event.zone
        first = event.span[0].astimezone(zone)
        lines = [e if event.all_day else times.until_as_instant(e, first) for e in event.recurrence]
        file = EventFile.new(replace(event, recurrence=lines), self._address, self._link(video))
        return self._add(event, file)

    def update(self, event: Event, edit: Edit) -> Saved:
        return self._rewrite(event, edit, lambda _file: None)

    def continue_series(self, series: Event, occurrence: Event, edit: Edit) -> Saved:
        _, file, _ = self._current(series)
        rest = rules.from_occurrence(series, occurrence)
        file.begin_anew(rest.span, rest.recurrence)
        file.edit(None, edit, self._address, self._link(edit.video))
        return self._add(edit.applied_to(rest), file)

    def end_series(self, series: Event, occurrence: Event) -> Saved:
        edit, slot = (
            Edit(recurrence=rules.ended_before(series, occurrence)),
            rules.slot_of(occurrence),
        )
        return self._rewrite(
            series, edit, lambda file: file.keep_only(slot, later=False), keep=True
        )

    def delete(self, event: Event) -> Saved:
        resource, file, stamp = self._current(event)
        if event.organizer:
            file.answer(stamp, self._dav.addresses, "declined", "")
            letter = file.message("REPLY", stamp, self._dav.addresses)
        else:
            letter = file.message("CANCEL", stamp)
        if stamp and file.drop(stamp):
            self._dav.put(resource.url, file.to_bytes(), resource.etag)
        else:
            self._dav.delete(resource)
        if event.organizer:
            warning = self._tell([event.organizer], "Declined", event, "REPLY", letter)
        else:
            warning = self._tell(event.addresses, "Cancelled", event, "CANCEL", letter)
        return Saved(event.id, None, warning, self._earlier(event, resource))

    def answer(self, event: Event, response: str, note: str) -> Saved:
        resource, file, stamp = self._current(event)
        file.answer(stamp, self._dav.addresses, response, note)
        self._dav.put(resource.url, file.to_bytes(), resource.etag)
        to, letter = [event.organizer or ""], file.message("REPLY", stamp, self._dav.addresses)
        return Saved(
            event.id, None, self._tell(to, response.capitalize(), event, "REPLY", letter, note)
        )

    def takes_notes(self) -> bool:
        """A server that schedules passes on an answer, and seldom its words."""
        return not self._dav.schedules

    def restore(self, earlier: Mapping[str, Any], *, only_check: bool = False) -> None:
        now = self._dav.get(earlier["url"])
        etag, zone = now.etag if now else None, self.scope.settings.timezone
        file = EventFile(earlier["text"], zone)
        stamp = found[2] if (found := _OCCURRENCE.fullmatch(earlier["id"])) else None
        if etag != earlier["etag"]:
            # All of a series is one file, so a change to any other occurrence shows here.
            if not (now and stamp and (newer := EventFile(now.text, zone)).take_back(stamp, file)):
                raise StaleError
            file = newer
        if only_check:
            return
        file.supersede()
        self._dav.put(earlier["url"], file.to_bytes(), etag)
        event = file.event(file.occurrence(stamp) if stamp else file.master, self._dav.addresses)
        if not event.organizer:
            letter = file.message("REQUEST", None)
            warning = self._tell(event.addresses, "Updated invitation", event, "REQUEST", letter)
        elif event.response in ("accepted", "tentative"):  # Removing it had declined it.
            letter, heading = file.message("REPLY", stamp, self._dav.addresses), event.response
            warning = self._tell([event.organizer], heading.capitalize(), event, "REPLY", letter)
        else:
            warning = ""
        if warning:
            raise ToolError(f"It is back, but {warning}")

    def _add(self, event: Event, file: EventFile) -> Saved:
        url = f"{self._collection(event.calendar).url}{file.uid}.ics"
        try:
            self._dav.put(url, file.to_bytes(), None)
        except OutcomeUnknownError:
            if self._get_quietly(url) is None:  # Its name is ours alone, so finding it is proof.
                raise
        made = file.event(file.master, self._dav.addresses, id=file.uid, calendar=event.calendar)
        letter = file.message("REQUEST", None)
        return Saved(
            made.id, made, self._tell(made.addresses, "Invitation", made, "REQUEST", letter)
        )

    def _rewrite(
        self, event: Event, edit: Edit, more: Callable[[EventFile], None], *, keep: bool = False
    ) -> Saved:
        resource, file, stamp = self._current(event)
        wanted = [
            each.casefold() for each in (event.addresses if edit.guests is None else edit.guests)
        ]
        removed = [each for each in event.addresses if each.casefold() not in wanted]
        farewell = file.message("CANCEL", stamp, [each.casefold() for each in removed])
        file.edit(stamp, edit, self._address, self._link(edit.video))
        more(file)
        self._dav.put(resource.url, file.to_bytes(), resource.etag)
        part = file.occurrence(stamp) if stamp else file.master
        now = file.event(part, self._dav.addresses, id=event.id, calendar=event.calendar)
        warnings = [self._tell(removed, "Cancelled", event, "CANCEL", farewell)]
        if set(edit.given) != {"reminders"}:
            letter = file.message("REQUEST", stamp)
            warnings.append(self._tell(now.addresses, "Updated invitation", now, "REQUEST", letter))
        earlier = self._earlier(event, resource) if keep else None
        return Saved(event.id, now, " ".join(filter(None, warnings)), earlier)

    def _current(self, event: Event) -> tuple[Resource, EventFile, str | None]:
        found = self._stored(event.calendar, event.id, event.zone)
        if found is None or found[1].etag != event.version:
            raise StaleError
        return found[1:]

    def _stored(
        self, calendar: str, event_id: str, zone: ZoneInfo
    ) -> tuple[Collection, Resource, EventFile, str | None] | None:
        occurrence = _OCCURRENCE.fullmatch(event_id)
        name, stamp = occurrence.groups() if occurrence else (event_id, None)
        if not (name := quote(unquote(name), safe="@")).strip("."):
            return None
        # An event that was copied to a second calendar has the same name in both.
        among = self._dav.collections() if calendar == PRIMARY else [self._collection(calendar)]
        for ending in (".ics", ""):
            for collection in among:
                if resource := self._dav.get(f"{collection.url}{name}{ending}"):
                    try:
                        return collection, resource, EventFile(resource.text, zone), stamp
                    except _UNREADABLE as error:
                        raise _unreadable(error) from None
        return None

    def _event(
        self,
        collection: Collection,
        resource: Resource,
        file: EventFile,
        part: Component,
        one: bool,
    ) -> Event:
        name = _id_of(resource)
        return file.event(
            part,
            self._dav.addresses,
            id=f"{name}={file.stamp_of(part)}" if one else name,
            series=name if one else None,
            calendar=self._name_of(collection),
            version=resource.etag,
        )

    def _earlier(self, event: Event, resource: Resource) -> dict[str, Any]:
        now = self._get_quietly(resource.url)
        etag = now.etag if now else None
        return {"id": event.id, "url": resource.url, "text": resource.text, "etag": etag}

    def _get_quietly(self, url: str) -> Resource | None:
        with contextlib.suppress(ToolError):
            return self._dav.get(url)
        return None

    def _tell(
        self,
        to: Sequence[str],
        heading: str,
        event: Event,
        method: str,
        letter: bytes,
        note: str = "",
    ) -> str:
        if not any(to) or self._dav.schedules:
            return ""
        return invitations.mail(self._mailbox, to, heading, event, note, (method, letter))

    @cached_property
    def _mailbox(self) -> Mailbox | None:
        return invitations.sender_for(self.scope, self._address)

    def _link(self, video: bool | None) -> str | None:
        return self.scope.settings.get(_VIDEO_LINK) if video else None

    def _collection(self, name: str) -> Collection:
        collections = self._dav.collections()
        for each in collections:
            last_part = unquote(each.url.rstrip("/").rpartition("/")[2])
            if name == PRIMARY or folded(name) in map(
                folded, (self._name_of(each), each.name, last_part)
            ):
                return each
        names = ", ".join(each.name for each in collections) or "none"
        raise ToolError(f"There is no calendar {name!r}. There are: {names}.")

    def _name_of(self, collection: Collection) -> str:
        collections = self._dav.collections()
        if collection == collections[0]:
            return PRIMARY
        is_unique = [folded(each.name) for each in collections].count(folded(collection.name)) == 1
        return (
            collection.name if is_unique else unquote(collection.url.rstrip("/").rpartition("/")[2])
        )


def _id_of(resource: Resource) -> str:
    return quote(unquote(resource.url.rpartition("/")[2]).removesuffix(".ics"), safe="@")


def _unreadable(error: Exception) -> ToolError:
    cause = one_line(str(error), 80)
    return ToolError(f"That event could not be read ({cause}). Open it in a calendar app.")
