"""Cron lines in a time zone: when they fire, and how to say them."""

import calendar
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import product
from typing import Any
from zoneinfo import ZoneInfo

from swarmdesk.core.errors import UsageError

_LONGEST_LINE = 200
_NEAR = timedelta(hours=3)
_RANDOM_FIELD = re.compile(r"(^|[\s,])[rh]\b", re.IGNORECASE)
_NEAREST_WEEKDAY = re.compile(r"\dw\b|\bw\d|\blw\b", re.IGNORECASE)
_RANGE_OF_ONE = re.compile(r"\b0*(\w+)-0*\1(/\d+)?(?![^\s,])", re.IGNORECASE)
_WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
_ORDINALS = {1: "first", 2: "second", 3: "third", 4: "fourth", 5: "fifth", "l": "last"}
_ANY = ["*"]


def checked(line: str) -> str:
    """The line in its stored form, if it is one that ever fires."""
    line = " ".join(line.split())
    fields = len(line.split())
    try:
        if len(line) > _LONGEST_LINE or _RANDOM_FIELD.search(line):
            raise ValueError(line)
        if fields not in (5, 6) and not (fields == 1 and line.startswith("@")):
            raise ValueError(line)
        _walls(line, datetime.now(UTC)).get_next(datetime)
    except (ValueError, LookupError, OverflowError, TypeError):
        raise UsageError(
            f"{line[:60]!r} is not a cron line that ever fires. Give minute, hour, day, month and "
            'weekday, such as "15 7 * * 1-5" for weekdays at 07:15. A sixth field, first, is seconds.'
        ) from None
    return line


def next_after(line: str, zone: ZoneInfo, moment: datetime) -> datetime:
    """The first firing after `moment`.

    A set time of day runs once when the clocks change: the first time if its hour repeats, and an
    hour on if it is skipped. A line for every hour keeps its rhythm. croniter only supplies the
    wall-clock times, since its own handling of zones makes no such promise.
    """
    moment = moment.astimezone(UTC)
    walls = _walls(line, moment + min(_offsets_near(moment, zone)))
    hourly = walls.expanded[1] == _ANY
    best: datetime | None = None
    last_wall: datetime | None = None
    while True:
        wall: datetime = walls.get_next(datetime)
        if best and last_wall and wall > last_wall:
            return best.astimezone(zone)
        first, second = (wall.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
        instants = [first] if not hourly else [first, second] if first <= second else []
        for instant in instants:
            if instant > moment and (best is None or instant < best):
                best, last_wall = instant, instant + max(_offsets_near(instant, zone))


def in_words(line: str) -> str:
    """Such as `Every weekday at 07:15`."""
    parsed = _walls(line, datetime.now(UTC))
    minutes, hours, dates, months, weekdays, *rest = parsed.expanded
    seconds = rest[0] if rest else [0]
    days = _days(line, dates, weekdays, parsed.nth_weekday_of_month)
    if months != _ANY:
        days += f" in {_listed([calendar.month_name[month] for month in months])}"
    if _ANY not in (hours, minutes, seconds) and len(hours) * len(minutes) * len(seconds) <= 6:
        times = []
        for hour, minute, second in product(hours, minutes, seconds):
            times.append(f"{hour:02}:{minute:02}" + (f":{second:02}" if second else ""))
        words = f"{days} at {_listed(times)}"
    else:
        parts = [_rhythm(hours, minutes, seconds), *([] if days == "every day" else [days])]
        words = ", ".join(parts)
    return words[0].upper() + words[1:]


def _walls(line: str, start: datetime) -> Any:
    """Wall-clock times from `start`, labelled UTC so that no clock change touches them."""
    from croniter import croniter

    # To cron 9-9 is 9, but to croniter it is every hour.
    return croniter(_RANGE_OF_ONE.sub(r"\1", line), start, second_at_beginning=True)


def _offsets_near(moment: datetime, zone: ZoneInfo) -> list[timedelta]:
    near = (moment - _NEAR, moment + _NEAR)
    return [each.astimezone(zone).utcoffset() or timedelta() for each in near]


def _days(line: str, dates: list[Any], weekdays: list[Any], nth: dict[int, set[Any]]) -> str:
    parts = []
    if dates != _ANY:
        named = _listed(["the last day" if date == "l" else f"day {date}" for date in dates])
        nearest = "the weekday nearest " if _NEAREST_WEEKDAY.search(line) else ""
        parts.append(f"on {nearest}{named} of the month")
    if nth:
        picked = []
        for day, places in nth.items():
            for place in sorted(places, key=str):
                picked.append(f"the {_ORDINALS[place]} {_WEEKDAYS[day % 7]}")
        parts.append(f"on {_listed(picked)} of the month")
    elif weekdays == [1, 2, 3, 4, 5]:
        parts.append("every weekday")
    elif weekdays != _ANY:
        parts.append(f"every {_listed([_WEEKDAYS[day % 7] for day in weekdays])}")
    return " and also ".join(parts) or "every day"


def _rhythm(hours: list[Any], minutes: list[Any], seconds: list[Any]) -> str:
    if seconds != [0]:
        words = _every(seconds, "second") or f"at second {_listed(seconds)} of each minute"
        words += "" if minutes == _ANY else f", in minute {_listed(minutes)}"
    elif minutes == [0]:
        words = "every hour"
    else:
        words = _every(minutes, "minute") or f"at minute {_listed(minutes)} of each hour"
    if hours == _ANY:
        return words
    if hours == list(range(hours[0], hours[-1] + 1)):
        return f"{words} from {hours[0]:02}:00 to {hours[-1]:02}:59"
    on_the_hour = _listed([f"{hour:02}:00" for hour in hours])
    return (
        f"at {on_the_hour}" if words == "every hour" else f"{words} in the hours from {on_the_hour}"
    )


def _every(values: list[Any], unit: str) -> str | None:
    if values == _ANY:
        return f"every {unit}"
    step = 60 // len(values)
    return (
        f"every {step} {unit}s" if len(values) > 1 and values == list(range(0, 60, step)) else None
    )


def _listed(values: Sequence[object]) -> str:
    *others, last = map(str, values)
    return f"{', '.join(others)} and {last}" if others else last
