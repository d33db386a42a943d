"""What is particular to CalDAV, against Radicale."""

import icalendar
import pytest

from swarmdesk.apps.scheduling.providers.dav import DavClient

from tests.apps.servers import ics
from tests.apps.support import ANA, event_ids, undone
from tests.support import execute

WEEK = {"start": "2047-05-06", "end": "2047-05-12"}
SERIES = """UID:s
    SUMMARY:Stand-up
    DTSTART;TZID=Europe/Lisbon:20470506T090000
    DTEND;TZID=Europe/Lisbon:20470506T091500
    RRULE:FREQ=DAILY;COUNT=4
    EXDATE;TZID=Europe/Lisbon:20470507T090000"""
MOVED = """UID:s
    SUMMARY:Late stand-up
    RECURRENCE-ID;TZID=Europe/Lisbon:20470508T090000
    DTSTART;TZID=Europe/Lisbon:20470508T160000
    DTEND;TZID=Europe/Lisbon:20470508T161500"""
RICH = """UID:r
    SUMMARY:Review
    DTSTART:20470506T090000Z
    DURATION:PT1H
    CATEGORIES:Work,Clients
    CLASS:CONFIDENTIAL
    X-APPLE-TRAVEL-DURATION;VALUE=DURATION:PT30M
    ATTACH;FMTTYPE=application/pdf:https://example.com/agenda.pdf
    BEGIN:VALARM
    ACTION:DISPLAY
    DESCRIPTION:Soon
    TRIGGER:-PT10M
    END:VALARM"""


def put(diary, *events, name="event", **more):
    diary.radicale.put(diary.me, name, ics(*events), **more)


def stored(diary):
    parts = diary.radicale.components(diary.me)
    housekeeping = (b"DTSTAMP", b"SEQUENCE", b"LAST-MODIFIED")
    lines = [line for part in parts for line in part.to_ical().splitlines()]
    return sorted(line for line in lines if not line.startswith(housekeeping))


def first(use):
    return event_ids(use("ListEvents", **WEEK))[0]


def test_a_series_with_a_moved_and_a_cancelled_occurrence(caldav, use):
    put(caldav, SERIES, MOVED)
    listed = use("ListEvents", **WEEK)
    assert listed.count("09:00") == 2 and listed.count("16:00") == 1 and "Late stand-up" in listed
    assert len(set(event_ids(listed))) == 3 and "2047-05-07" not in listed


@pytest.mark.parametrize(
    ("start", "shown"),
    [
        ("DTSTART:20470506T090000", "09:00"),
        ("DTSTART:20470506T090000Z", "10:00"),
        ("DTSTART;TZID=W. Europe Standard Time:20470506T090000", "08:00"),
        ("DTSTART;TZID=Pacific Standard Time:20470506T090000", "17:00"),
        ("DTSTART;TZID=Asia/Tokyo:20470507T070000", "23:00"),
        ("DTSTART;VALUE=DATE:20470506", "all day"),
    ],
)
def test_each_way_of_writing_a_time(caldav, use, start, shown):
    length = "P1D" if "DATE" in start else "PT30M"
    put(caldav, f"UID:a\nSUMMARY:Call\n{start}\nDURATION:{length}")
    assert shown in use("ListEvents", start="2047-05-06").lower()
    assert not event_ids(use("ListEvents", start="2047-05-07"))


def test_a_change_keeps_all_that_it_does_not_touch(caldav, desk, use):
    put(caldav, RICH)
    before = stored(caldav)
    use("UpdateCalendarEvent", event_id=first(use), title="Annual review")
    assert set(before) ^ set(stored(caldav)) == {b"SUMMARY:Review", b"SUMMARY:Annual review"}
    undone(desk)
    assert stored(caldav) == before


def test_a_cancelled_event_comes_back_whole(caldav, desk, use):
    put(caldav, RICH)
    before = stored(caldav)
    use("CancelCalendarEvent", event_id=first(use))
    assert stored(caldav) == []
    undone(desk)
    assert stored(caldav) == before


def test_a_change_that_lands_just_before_ours_is_not_overwritten(caldav, use, monkeypatch):
    put(caldav, RICH)
    event, write = first(use), DavClient.put

    def overtaken(*given, **named):
        put(caldav, RICH.replace("Review", "Theirs"))
        return write(*given, **named)

    monkeypatch.setattr(DavClient, "put", overtaken)
    assert "changed" in use("UpdateCalendarEvent", event_id=event, title="Ours", fails=True)
    assert b"SUMMARY:Theirs" in stored(caldav)


def test_undo_leaves_a_newer_change(caldav, desk, use):
    put(caldav, RICH)
    use("UpdateCalendarEvent", event_id=first(use), title="Ours")
    put(caldav, RICH.replace("Review", "Theirs"))
    assert "undone" not in {each.state for each in desk.undo("t")}
    assert b"SUMMARY:Theirs" in stored(caldav)


def test_guests_get_one_mail_for_each_change(caldav, use):
    use("CreateCalendarEvent", title="Lunch", start="2047-05-06T13:00", attendees=[ANA])
    use("MoveCalendarEvent", event_id=first(use), start="2047-05-06T14:00")
    use("CancelCalendarEvent", event_id=first(use))
    assert [each.rcpt_tos for each in caldav.smtp.envelopes] == [[ANA]] * 3
    parts = [
        next(p for p in m.walk() if p.get_content_type() == "text/calendar")
        for m in caldav.smtp.messages
    ]
    sent = [icalendar.Calendar.from_ical(each.get_content()) for each in parts]
    assert [each["METHOD"] for each in sent] == ["REQUEST", "REQUEST", "CANCEL"]
    assert len({each.events[0]["UID"] for each in sent}) == 1
    assert [each.events[0].sequence for each in sent] == [0, 1, 2]


def test_a_title_stays_text(caldav, use):
    title = "A; b, c\\d"
    text = "x\nEND:VEVENT\nATTENDEE:mailto:eve@example.com"
    use("CreateCalendarEvent", title=title, start="2047-05-06T13:00", description=text)
    assert [(e.title, e.text, e.guests) for e in caldav.events()] == [(title, text, [])]


def test_several_changes_to_one_series_are_all_undone(caldav, desk, use, play):
    put(caldav, SERIES, MOVED)
    before = use("ListEvents", **WEEK)
    plain, moved, last = event_ids(before)
    cancels = [execute("CancelCalendarEvent", event_id=each) for each in (plain, moved)]
    play(*cancels, execute("MoveCalendarEvent", event_id=last, start="afternoon"), mode="full")
    (left,) = use("ListEvents", **WEEK).splitlines()[1:]
    assert "Thu 2047-05-09 14:00" in left
    undone(desk)
    assert use("ListEvents", **WEEK) == before


def test_of_two_copies_the_one_in_the_calendar_named_is_changed(caldav, desk, use):
    put(caldav, RICH)
    put(caldav, RICH, calendar="team")
    use("CancelCalendarEvent", event_id=first(use), calendar="team")
    assert stored(caldav) and not caldav.radicale.components(caldav.me, "team")
    undone(desk)
    assert caldav.radicale.components(caldav.me, "team")


def test_undo_keeps_a_zone_that_only_the_file_defines(caldav, desk, use):
    zone = (
        "BEGIN:VTIMEZONE\r\nTZID:Office\r\nBEGIN:STANDARD\r\nDTSTART:19700101T000000\r\n"
        "TZOFFSETFROM:-0500\r\nTZOFFSETTO:-0500\r\nEND:STANDARD\r\nEND:VTIMEZONE\r\nBEGIN:VEVENT"
    )
    series = ics(SERIES.replace("Europe/Lisbon", "Office")).replace("BEGIN:VEVENT", zone)
    caldav.radicale.put(caldav.me, "event", series)
    before = stored(caldav)
    use("MoveCalendarEvent", event_id=first(use), start="by 30 minutes", applies_to="all")
    undone(desk)
    assert stored(caldav) == before


def test_a_series_begins_on_its_rules_first_day(caldav, use):
    asked = {"title": "Gym", "start": "2047-05-06T10:00", "attendees": [caldav.me, ANA]}
    assert "no day" in use(
        "CreateCalendarEvent", **asked, repeat="FREQ=DAILY;UNTIL=20470101", fails=True
    )
    assert "Thu 2047-05-09 10:00" in use(
        "CreateCalendarEvent", **asked, repeat="FREQ=WEEKLY;BYDAY=TH"
    )
    assert len(event_ids(use("ListEvents", **WEEK))) == 1
    assert len(caldav.radicale.components(caldav.me)[0]["ATTENDEE"]) == 2


def test_an_invitation_that_is_brought_back_is_accepted_again(caldav, desk, use):
    people = f"ORGANIZER:mailto:{ANA}\nATTENDEE;PARTSTAT=ACCEPTED:mailto:{caldav.me}"
    put(caldav, f"{people}\n{RICH}")
    use("CancelCalendarEvent", event_id=first(use))
    undone(desk)
    assert [m["Subject"] for m in caldav.smtp.messages] == ["Declined: Review", "Accepted: Review"]


def test_a_series_of_listed_dates_moves_by_as_much_as_its_occurrence(caldav, use):
    put(caldav, RICH.replace("CLASS:CONFIDENTIAL", "RDATE:20470509T090000Z"))
    second = event_ids(use("ListEvents", **WEEK))[1]
    assert "series" in use(
        "MoveCalendarEvent", event_id=second, start="1 day later", applies_to="all"
    )
    listed = use("ListEvents", **WEEK)
    assert "Tue 2047-05-07 10:00" in listed and "Fri 2047-05-10 10:00" in listed
