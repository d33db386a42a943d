"""What every calendar provider does alike."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.apps.providers import Booked
from tests.apps.support import ANA, event_ids, undone
from tests.support import outcomes

JO = "jo@example.org"
LISBON = ZoneInfo("Europe/Lisbon")
WITH_SERIES = pytest.mark.parametrize("diary", ["google", "caldav"], indirect=True)


def at(time, day="05-06"):
    return datetime.fromisoformat(f"2047-{day}T{time}").replace(tzinfo=LISBON)


def first_id(use, start="2047-05-06"):
    return event_ids(use("ListEvents", start=start))[0]


def agenda(use):
    listed = use("ListEvents", start="2047-03-01", end="2047-06-30")
    return [" ".join(line[11:].split(" | ")[:2]) for line in listed.splitlines()[1:]]


def test_a_booking_asks_names_its_clash_and_is_undone(diary, desk, ask, model):
    diary.book("Dentist", at("10:00"))
    before = diary.events()
    approval = ask(
        "CreateCalendarEvent",
        title="Sync",
        start="2047-05-06T10:30",
        attendees=[ANA],
        location="Room 1",
        description="Wicks; wax, oil",
    )
    assert approval.preview["fields"]["Invites"] == ANA and diary.events() == before
    assert approval.preview["warnings"] == ["It clashes with Dentist, Mon 2047-05-06 10:00-11:00."]
    assert outcomes(desk.approve(approval.id).result()) == [("CreateCalendarEvent", "done")]
    assert "Created Sync for Mon 2047-05-06 10:30-11:00" in model.requests[-1].results[0]
    made = diary.events()[1]
    assert made == Booked("Sync", at("10:30"), 30, [ANA], "Room 1", "Wicks; wax, oil", made.answer)
    undone(desk)
    assert diary.events() == before


def test_a_list_shows_declines_and_a_search_finds_a_guest_ahead(diary, use):
    diary.book("Review", at("10:00"), guests=[ANA, JO], declined=[JO])
    diary.book("Later", at("10:00", "09-02"), guests=[JO])
    assert f"{JO} (declined)" in use("ListEvents", start="2047-05-06")
    assert use("ListEvents", start="2047-05-01", query="Jo").startswith("2 event")
    assert use("ListEvents", start="2047-05-01", query="ana").startswith("1 event")
    assert use("ListEvents", start="2047-05-01", query="Zoe").startswith(
        "No event(s) matching 'Zoe' from Wed"
    )


def test_an_event_is_read_in_full(diary, use):
    diary.book("Review", at("10:00"), guests=[ANA, JO], declined=[JO], text="Item. " * 60 + "Last.")
    whole = use("ReadEvent", event_id=first_id(use))
    assert "When: Mon 2047-05-06 10:00-11:00" in whole and whole.endswith("Last.")
    assert f"{JO}{'>' * (f'<{JO}' in whole)} (declined)" in whole and "(not answered)" in whole


def test_free_time(diary, use):
    diary.book("Long", at("09:00"), 420)
    assert use("FindFreeTime", start="2047-05-06").splitlines()[1:] == [
        "- Mon 2047-05-06 16:00-17:00"
    ]


def test_an_update_changes_only_what_it_names_and_is_undone(diary, desk, use):
    diary.book("Review", at("10:00"), guests=[ANA, JO], text="Agenda")
    (before,) = diary.events()
    changes = {
        "title": "Budget",
        "location": "Room 2",
        "add_attendees": ["zoe@example.net"],
        "remove_attendees": [JO.upper()],
    }
    assert "Changed Review, Mon 2047-05-06" in use(
        "UpdateCalendarEvent", event_id=first_id(use), **changes
    )
    (after,) = diary.events()
    assert after == Booked(
        "Budget", at("10:00"), 60, [ANA, "zoe@example.net"], "Room 2", "Agenda", after.answer
    )
    undone(desk)
    assert vars(diary.events()[0]) == vars(before) | {"answer": after.answer}


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("by 30 minutes", at("10:30")),
        ("1.5 hours earlier", at("08:30")),
        ("3pm", at("15:00")),
        ("2047-05-08", at("10:00", "05-08")),
    ],
)
def test_a_move_keeps_the_length_and_is_undone(diary, desk, use, start, expected):
    diary.book("Review", at("10:00"), 45)
    assert f"Moved Review to {expected:%a %Y-%m-%d %H:%M}" in use(
        "MoveCalendarEvent", event_id=first_id(use), start=start
    )
    assert [(each.start, each.minutes) for each in diary.events()] == [(expected, 45)]
    undone(desk)
    assert [(each.start, each.minutes) for each in diary.events()] == [(at("10:00"), 45)]


def test_a_cancellation_says_who_is_told(diary, desk, use, ask):
    diary.book("Review", at("10:00"), guests=[ANA])
    approval = ask("CancelCalendarEvent", event_id=first_id(use))
    assert approval.preview["fields"]["Notifies"] == ANA
    desk.approve(approval.id).result()
    assert diary.events() == []


def test_an_invitation_is_answered_with_a_note(diary, desk, use):
    diary.book("Theirs", at("10:00"), organizer=ANA)
    use(
        "AnswerInvitation",
        event_id=(event := first_id(use)),
        response="accepted",
        note="Five late.",
    )
    assert diary.events()[0].answer == "accepted"
    assert sum("Five late." in each for each in diary.notes()) == 1
    use("AnswerInvitation", event_id=event, response="declined")
    assert "| declined |" in use("ListEvents", start="2047-05-06")
    undone(desk)
    assert diary.events()[0].answer == "accepted"


def test_what_changed_while_the_user_was_asked_is_shown_again(diary, desk, use, ask):
    diary.book("Review", at("10:00"))
    approval = ask("UpdateCalendarEvent", event_id=(event := first_id(use)), title="Mine")
    desk.run_tool("MoveCalendarEvent", {"event_id": event, "start": "by 1 hour"}).result()
    assert desk.approve(approval.id).result().status == "waiting"
    assert diary.events()[0].title == "Review"


def test_bad_input_changes_nothing(diary, use):
    diary.book("Review", at("10:00"), guests=[ANA])
    before, event = diary.events(), first_id(use)
    for name in ("ReadEvent", "CancelCalendarEvent", "UpdateCalendarEvent"):
        assert "has no event nothing" in use(name, fails=True, event_id="nothing")
    assert "changes nothing" in use("UpdateCalendarEvent", fails=True, event_id=event)
    assert "not a guest" in use(
        "UpdateCalendarEvent", fails=True, event_id=event, remove_attendees=[JO]
    )
    assert "ambiguous" in use("MoveCalendarEvent", fails=True, event_id=event, start="03/04/2047")
    assert diary.events() == before


SERIES = ["03-25 09:00-10:00 Sync", "04-01 09:00-10:00 Sync", "04-08 09:00-10:00 Sync"]


@WITH_SERIES
@pytest.mark.parametrize(
    ("reach", "changed"), [("this", [1]), ("following", [1, 2]), ("all", [0, 1, 2])]
)
@pytest.mark.parametrize(
    ("name", "arguments", "old", "new"),
    [
        ("UpdateCalendarEvent", {"title": "Talk"}, "Sync", "Talk"),
        ("MoveCalendarEvent", {"start": "by 2 hours"}, "09:00-10:00", "11:00-12:00"),
    ],
)
def test_a_series_is_changed_across_a_change_of_the_clocks(
    diary, desk, use, reach, changed, name, arguments, old, new
):
    diary.book("Sync", at("09:00", "03-25"), rule="FREQ=WEEKLY;COUNT=3")
    use(name, event_id=first_id(use, "2047-04-01"), applies_to=reach, **arguments)
    assert agenda(use) == [e.replace(old, new) if n in changed else e for n, e in enumerate(SERIES)]
    undone(desk)
    assert agenda(use) == SERIES


@WITH_SERIES
@pytest.mark.parametrize(("reach", "left"), [("this", [0, 2]), ("following", [0]), ("all", [])])
def test_a_series_is_cancelled_in_part_or_whole(diary, use, reach, left):
    diary.book("Sync", at("09:00", "03-25"), rule="FREQ=WEEKLY;COUNT=3")
    use("CancelCalendarEvent", event_id=first_id(use, "2047-04-01"), applies_to=reach)
    assert agenda(use) == [SERIES[number] for number in left]


@WITH_SERIES
def test_a_weekly_series_moves_to_another_weekday(diary, use):
    diary.book("Sync", at("09:00", "03-25"), rule="FREQ=WEEKLY;BYDAY=MO;COUNT=2")
    use(
        "MoveCalendarEvent",
        event_id=first_id(use, "2047-04-01"),
        start="2047-04-02",
        applies_to="all",
    )
    assert agenda(use) == ["03-26 09:00-10:00 Sync", "04-02 09:00-10:00 Sync"]


@WITH_SERIES
def test_whole_days_series_reminders_and_a_call(diary, desk, use, monkeypatch):
    monkeypatch.setenv("SWARMDESK_VIDEO_LINK", "https://meet.example/robin")
    use("CreateCalendarEvent", title="Fair", start="2047-05-06", end="2047-05-07")
    use(
        "CreateCalendarEvent",
        title="Sync",
        start="2047-03-25T09:00",
        duration_minutes=60,
        repeat="FREQ=WEEKLY;UNTIL=20470408",
    )
    assert agenda(use) == [*SERIES, "05-06 to Tue 2047-05-07, all day Fair"]
    use(
        "UpdateCalendarEvent",
        event_id=(fair := first_id(use)),
        reminder_minutes=[10, 60],
        video=True,
    )
    whole = use("ReadEvent", event_id=fair)
    assert "10 minutes before, 60 minutes before" in whole and "Call link: https://meet." in whole
    undone(desk)
    assert "Reminders" not in use("ReadEvent", event_id=fair)
