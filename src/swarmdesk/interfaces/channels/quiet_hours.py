"""The hours in which the phone is left alone, unless its user writes first."""

import re
from datetime import datetime, time

from swarmdesk.core.errors import UsageError
from swarmdesk.core.settings import Settings

_TIME = r"(\d\d?)(?:[:.](\d\d))? ?([ap]m)?"
_HOURS = re.compile(rf"{_TIME} ?(?:-|–|to) ?{_TIME}")


def is_quiet(settings: Settings, now: datetime | None = None) -> bool:
    """Raises UsageError if the setting cannot be read."""
    if not (text := settings.get("SWARMDESK_QUIET_HOURS")):
        return False
    try:
        if not (match := _HOURS.fullmatch(text.lower())):
            raise ValueError(text)
        start, end = _time(*match.groups()[:3]), _time(*match.groups()[3:])
    except ValueError:
        raise UsageError(f"SWARMDESK_QUIET_HOURS is {text!r}. Write it as 22:00-07:00.") from None
    present = (now or datetime.now(settings.timezone)).time()
    return start <= present < end if start < end else not end <= present < start


def _time(hour: str, minute: str | None, half: str | None) -> time:
    hours = int(hour)
    if half and hours <= 12:
        hours = hours % 12 + (12 if half == "pm" else 0)
    return time(0 if hours == 24 else hours, int(minute or 0))
