"""The calendar, and the arithmetic behind it."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmdesk.apps import times
from swarmdesk.testing.office import calendar
from swarmdesk.testing.office.gmail import ME

from tests.apps.support import ANA

LISBON, LOS_ANGELES = ZoneInfo("Europe/Lisbon"), ZoneInfo("America/Los_Angeles")


@pytest.fixture
def book(office):
    """Empty the calendar, and give a way to add to it."""
    with office.edit() as state:
        state["events"].clear()

    def add(title, start, minutes=60, zone=LISBON, **fields):
        begins = datetime.fromisoformat(start).replace(tzinfo=zone)
        return calendar.add(state, title, begins, minutes, **fields)

    return add


def span(event):
    return tuple(datetime.fromisoformat(event[end]["dateTime"]) for end in ("start", "end"))


def test_a_bare_date_is_the_whole_local_day(office, book, use):
    for title, start in (("Eve", "09T23:00"), ("Late", "10T17:00"), ("Next", "11T00:00")):
        book(title, f"2027-03-{start}", zone=LOS_ANGELES)
    listed = use("ListEvents", start="2027-03-10", end="2027-03-10", timezone=LOS_ANGELES.key)
    assert listed.startswith("1 event") and "Wed 2027-03-10 17:00-18:00 | Late" in listed


def test_an_offset_fixes_the_instant_whatever_the_zone(office, book, use):
    use("CreateCalendarEvent", title="A", start="2047-03-10T09:00+09:00", timezone=LOS_ANGELES.key)
    assert span(office.events[0])[0] == datetime(2047, 3, 10, tzinfo=UTC)


def test_a_range_is_listed_over_all_pages_with_its_clashes(office, book, use):
    book("Daily", "2047-01-01T09:00", recurrence=["RRULE:FREQ=DAILY;COUNT=60"])
    book("Overlap", "2047-01-02T09:30")
    listed = use("ListEvents", start="2047-01-01", end="2047-03-31")
    assert (listed.count("| Daily |"), listed.count("CLASHES")) == (60, 1)


def test_a_fault_is_never_an_empty_day(office, use):
    assert "no such calendar" in use("ListEvents", fails=True, calendars=["other"])


@pytest.mark.parametrize("minutes", [30, 60, 90, 1500])
def test_an_event_lasts_as_long_as_asked(office, book, use, minutes):
    use("CreateCalendarEvent", title="A", start="2047-05-06T10:00", duration_minutes=minutes)
    (event,) = office.events
    start = datetime(2047, 5, 6, 10, tzinfo=LISBON)
    assert span(event) == (start, start + timedelta(minutes=minutes))
    assert "hangoutLink" not in event


def test_a_skipped_or_repeated_local_time_is_named(office, book, use):
    event = {"title": "A", "timezone": LOS_ANGELES.key}
    assert "does not exist" in use(
        "CreateCalendarEvent", fails=True, start="2027-03-14T02:30", **event
    )
    twice = use("CreateCalendarEvent", fails=True, start="2027-11-07T01:30", **event)
    assert "twice" in twice and "2027-11-07T01:30:00-08:00" in twice
    use("CreateCalendarEvent", start="2027-11-07T01:30:00-08:00", **event)
    assert [span(each)[0] for each in office.events] == [datetime(2027, 11, 7, 9, 30, tzinfo=UTC)]


def test_a_clash_is_named_and_its_title_counts_as_outside_content(office, book, desk, model, ask):
    book("Someone else's words", "2047-05-06T10:00")
    book("Declined", "2047-05-06T10:00", attendees=[calendar.guest(ME, "declined")])
    approval = ask("CreateCalendarEvent", title="A", start="2047-05-06T10:30", attendees=[ANA])
    clash = "It clashes with Someone else's words, Mon 2047-05-06 10:00-11:00."
    assert approval.preview["warnings"] == [clash]
    desk.approve(approval.id).result()
    (result,) = model.requests[-1].results
    assert clash in result and "outside_data" in result


def test_a_series_is_checked_for_clashes_beyond_its_first_day(office, book, use):
    book("Daily", "2047-03-01T07:00", recurrence=["RRULE:FREQ=DAILY;COUNT=70"])
    book("After the clocks change", "2047-04-29T09:00")
    book("On another weekday", "2047-04-30T09:00")
    made = use("CreateCalendarEvent", title="A", start="2047-03-04T09:00", repeat="weekly")
    assert made.split("\n")[1:] == [
        "Warning: It clashes with After the clocks change, Mon 2047-04-29 09:00-10:00."
    ]
    moved = use("MoveCalendarEvent", event_id=made.split("id: ")[1].split()[0], start="2047-03-05")
    assert "Tue 2047-04-30 09:00" in moved and "04-29" not in moved


@pytest.mark.parametrize(
    "wrong", [{"end": "2047-05-06T11:00"}, {"repeat": "FREQ=WEEKLY;INTERVAL=0;BYDAY=TU"}]
)
def test_an_event_that_makes_no_sense_is_not_created(office, book, use, wrong):
    use("CreateCalendarEvent", fails=True, title="A", start="2047-05-06", **wrong)
    assert office.events == []


def test_a_failed_clash_check_only_warns(office, book, use):
    del office.actions["GOOGLECALENDAR_EVENTS_LIST"]
    assert "could not be checked" in use("CreateCalendarEvent", title="A", start="2047-05-06T10:00")
    assert len(office.events) == 1


def test_all_day_and_recurring_events(office, book, use):
    use("CreateCalendarEvent", title="Fair", start="2047-05-06", end="2047-05-07")
    assert office.events[0]["end"] == {"date": "2047-05-08"}
    rule = "FREQ=WEEKLY;UNTIL=20470408"
    use("CreateCalendarEvent", title="Sync", start="2047-03-25T09:00", repeat=rule)
    listed = use("ListEvents", start="2047-03-01", end="2047-05-31")
    assert listed.count("09:00-09:30 | Sync") == 3, (
        "It follows the clocks, and its last day counts."
    )
    assert "Mon 2047-05-06 to Tue 2047-05-07, all day | Fair" in listed
    assert "not a way to repeat" in use(
        "CreateCalendarEvent", fails=True, title="A", start="2047-03-25T09:00", repeat="often"
    )


def test_free_time_heeds_working_hours_and_other_people(office, book, use, monkeypatch):
    monkeypatch.setenv("SWARMDESK_WORKING_HOURS", "Mon-Thu 10:00-16:00")
    book("Mine", "2047-05-09T10:20", 100)
    book("Only a reminder", "2047-05-09T12:00", transparency="transparent")
    with office.edit() as state:
        state["busy"][ANA] = [["2047-05-09T12:00:00Z", "2047-05-09T14:00:00Z"]]
    people = [ANA, "jo@example.org"]
    free = use("FindFreeTime", start="2047-05-09", end="2047-05-12", attendees=people)
    assert free.split("\n")[1:] == [
        "- Thu 2047-05-09 12:00-13:00",
        "- Thu 2047-05-09 15:00-16:00",
        "Not checked, as their calendars cannot be seen: jo@example.org.",
    ]


def test_a_move_keeps_the_length_and_declares_the_guests(office, book, desk, ask):
    soon = datetime.now(LISBON) + timedelta(days=9)
    guests = [calendar.guest(ANA), calendar.guest(ME)]
    event = book("Review", f"{soon:%Y-%m-%d}T10:00", 45, attendees=guests)
    approval = ask("MoveCalendarEvent", event_id=event["id"], start="2047-05-08")
    assert approval.preview["fields"]["Notifies"] == ANA
    desk.approve(approval.id).result()
    start = datetime(2047, 5, 8, 10, tzinfo=LISBON)
    assert span(event) == (start, start + timedelta(minutes=45))


def test_one_occurrence_is_cancelled_and_an_invitation_answered(office, use):
    before = use("ListEvents", start="next monday", query="stand-up")
    occurrence = before.split("| id ")[1].split()[0]
    use("CancelCalendarEvent", event_id=occurrence)
    assert use("ListEvents", start="next week", query="stand-up").startswith("4 event")

    review = next(each for each in office.events if each["summary"] == "Budget review")
    use("AnswerInvitation", event_id=review["id"], response="declined")
    assert review["attendees"][1] == calendar.guest(ME, "declined")
    assert "no event nothing" in use("CancelCalendarEvent", fails=True, event_id="nothing")


@given(st.dates(date(2020, 1, 1), date(2099, 1, 1)), st.integers(0, 6), st.integers(0, 2))
def test_a_weekday_is_warned_about_exactly_when_it_is_wrong(day, weekday, style):
    written = (f"{day.day} {day:%B %Y}", f"{day:%b} {day.day}th, {day.year}", str(day))[style]
    warnings = times.date_warnings(f"See you {times.WEEKDAYS[weekday].title()}, {written}.", LISBON)
    assert bool(warnings) == (weekday != day.weekday())


@given(st.lists(st.tuples(st.integers(-5, 30), st.integers(0, 10))))
def test_the_gaps_are_exactly_the_hours_that_are_not_busy(busy):
    def at(hour):
        return datetime(2027, 1, 2, tzinfo=UTC) + timedelta(hours=hour)

    gaps = list(times.gaps((at(0), at(24)), [(at(a), at(a + length)) for a, length in busy]))
    free = {hour for hour in range(-9, 50) if any(a <= at(hour) < b for a, b in gaps)}
    assert free == set(range(24)) - {a + step for a, length in busy for step in range(length)}
