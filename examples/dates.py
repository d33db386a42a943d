from datetime import date
from typing import Literal


def time_between(start: date, end: date, unit: Literal["days", "weeks"] = "days") -> float:
    """Work out how far apart two dates are.

    Args:
        start: The earlier date.
        end: The later date.
    """
    days = (end - start).days
    return days if unit == "days" else days / 7
