"""When a cron line fires, and how it is put in words."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmdesk.core.errors import UsageError
from swarmdesk.routines import cron
from swarmdesk.routines.triggers import Trigger, make_trigger


def firings(line, zone, after, count):
    times = Trigger("cron", line, zone).times_after(
        datetime.fromisoformat(after).timestamp(), count
    )
    return [each.astimezone(UTC) for each in times]


@pytest.mark.parametrize(
    ("line", "after", "expected"),
    [
        ("15 7 * * *", "2027-01-12T00:00Z", ["01-12 13:15"]),
        ("15 7 * * *", "2027-07-12T00:00Z", ["07-12 12:15"]),
        ("15 7 * * *", "2027-03-13T00:00Z", ["03-13 13:15", "03-14 12:15", "03-15 12:15"]),
        ("15 7 * * *", "2027-11-06T00:00Z", ["11-06 12:15", "11-07 13:15", "11-08 13:15"]),
        # 02:30 does not exist on 14 March, and 01:30 comes twice on 7 November.
        ("30 2 * * *", "2027-03-13T12:00Z", ["03-14 08:30", "03-15 07:30"]),
        ("30 2 * * *", "2027-03-14T08:10Z", ["03-14 08:30"]),
        ("30 1 * * *", "2027-11-06T12:00Z", ["11-07 06:30", "11-08 07:30"]),
        ("30 1 * * *", "2027-11-07T07:10Z", ["11-08 07:30"]),
        ("15 7 * * 1-5", "2027-01-15T14:00Z", ["01-18 13:15"]),
        ("0 0 29 2 *", "2027-01-01T00:00Z", ["02-29 06:00"]),
    ],
)
def test_local_times_hold_across_clock_changes(line, after, expected):
    times = firings(line, "America/Chicago", after, len(expected))
    assert [f"{each:%m-%d %H:%M}" for each in times] == expected


CHANGES = [
    ("America/Chicago", "2027-03-14T08:00Z"),
    ("America/Chicago", "2027-11-07T07:00Z"),
    ("Europe/Lisbon", "2027-10-31T01:00Z"),
    ("Australia/Lord_Howe", "2027-04-03T15:00Z"),
    ("Australia/Lord_Howe", "2027-10-02T15:30Z"),
    ("America/Santiago", "2027-09-05T04:00Z"),
]


@pytest.mark.parametrize(("zone", "change"), CHANGES)
def test_a_rhythm_keeps_its_beat_across_a_clock_change(zone, change):
    start = datetime.fromisoformat(change) - timedelta(hours=4)
    times = firings("*/30 * * * *", zone, start.isoformat(), 16)
    assert {later - earlier for earlier, later in pairwise(times)} == {timedelta(minutes=30)}
    assert len({each.astimezone(ZoneInfo(zone)).utcoffset() for each in times}) == 2


@given(st.sampled_from(CHANGES), st.integers(0, 23), st.integers(0, 59))
def test_a_daily_time_fires_once_on_each_day(change, hour, minute):
    zone, moment = change
    start = datetime.fromisoformat(moment) - timedelta(days=2)
    times = firings(f"{minute} {hour} * * *", zone, start.isoformat(), 4)
    days = [each.astimezone(ZoneInfo(zone)).toordinal() for each in times]
    assert days == list(range(days[0], days[0] + 4))


def test_six_fields_begin_with_seconds():
    times = firings("*/20 * * * * *", "UTC", "2027-01-01T00:00:00.5Z", 3)
    assert [f"{each:%M:%S}" for each in times] == ["00:20", "00:40", "01:00"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("15 7 * * 1-5", "Every weekday at 07:15"),
        ("0 9,17 * * sat,sun", "Every Sunday and Saturday at 09:00 and 17:00"),
        ("@daily", "Every day at 00:00"),
        ("0-0 09-9 * * MON-mon", "Every Monday at 09:00"),
        ("5-5/2 1-1,11-11 * * *", "Every day at 01:05 and 11:05"),
        ("0 1-11 * * *", "Every hour from 01:00 to 11:59"),
        ("*/30 * * * *", "Every 30 minutes"),
        ("* * * * *", "Every minute"),
        ("*/25 * * * *", "At minute 0, 25 and 50 of each hour"),
        ("0 9-17 * * 1-5", "Every hour from 09:00 to 17:59, every weekday"),
        ("0 */3 * * *", "At 00:00, 03:00, 06:00, 09:00, 12:00, 15:00, 18:00 and 21:00"),
        ("0 8 L * *", "On the last day of the month at 08:00"),
        (
            "0 8 15W * wed",
            "On the weekday nearest day 15 of the month and also every Wednesday at 08:00",
        ),
        ("0 8 * 1,7 5#2", "On the second Friday of the month in January and July at 08:00"),
        ("*/2 * * * * *", "Every 2 seconds"),
        ("30 15 7 * * *", "Every day at 07:15:30"),
    ],
)
def test_a_line_is_put_in_words(line, words):
    assert cron.in_words(cron.checked(line)) == words


FIELDS = "* ? 1 0 7 L LW L5 5#2 1-5 5-1 */7 1,2 2W mon 61 - é"
FIELD = st.sampled_from(FIELDS.split())


@given(st.lists(st.one_of(st.just("*"), FIELD), min_size=5, max_size=6).map(" ".join))
def test_any_line_is_refused_or_can_be_timed_and_said(line):
    try:
        cron.checked(line)
    except UsageError as error:
        assert "15 7 * * 1-5" in str(error)
    else:
        first, second = firings(line, "UTC", "2027-01-01T00:00Z", 2)
        assert first < second
        assert cron.in_words(line)


def test_one_time_may_be_given_in_words():
    zone, now = ZoneInfo("Asia/Tokyo"), datetime(2027, 3, 11, 20, tzinfo=UTC).timestamp()
    trigger = make_trigger(zone, now, line=None, at="tomorrow 9:00", mail=None)
    assert trigger.value == "2027-03-13T09:00:00+09:00"
    with pytest.raises(UsageError, match="a date and a time"):
        make_trigger(zone, now, line=None, at="tomorrow", mail=None)
