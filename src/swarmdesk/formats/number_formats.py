"""A spreadsheet's number as its format shows it. Dates are always given as YYYY-MM-DD."""

import contextlib
import math
import operator
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|am/pm|a/p|e[+-]|.', re.IGNORECASE)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)\s*(-?\d+\.?\d*)\]")
_COMPARISONS = {"<": operator.lt, ">": operator.gt, "=": operator.eq}
_COMPARISONS |= {"<=": operator.le, ">=": operator.ge, "<>": operator.ne}
_ELAPSED = re.compile(r"\[(h+|m+|s+)\]", re.IGNORECASE)
_DIGITS = ("0", "#", "?")
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)
_BUILT_IN = {
    1: "0",
    2: "0.00",
    3: "#,##0",
    4: "#,##0.00",
    9: "0%",
    10: "0.00%",
    11: "0.00E+00",
    12: "# ?/?",
    13: "# ??/??",
    17: "mmm-yy",
    22: "y-m-d h:mm",
    46: "[h]:mm:ss",
    48: "##0.0E+0",
    # The currency of these is that of whoever opens the file.
    **dict.fromkeys((5, 6, 42), "¤#,##0"),
    **dict.fromkeys((7, 8, 44), "¤#,##0.00"),
    **dict.fromkeys((37, 38, 41), "#,##0"),
    **dict.fromkeys((39, 40, 43), "#,##0.00"),
    **dict.fromkeys((14, 15, 16, *range(27, 32), 36, *range(50, 59)), "y-m-d"),
    **dict.fromkeys((18, 20, *range(32, 36)), "h:mm"),
    **dict.fromkeys((19, 21, 45, 47), "h:mm:ss"),
}


def built_in(number: int) -> str:
    """A format that files name only by its number."""
    return _BUILT_IN.get(number, "General")


def epoch(from_1904: bool) -> datetime:
    """The day that a workbook numbers 0."""
    return datetime.fromisoformat("1904-01-01" if from_1904 else "1899-12-30")


def is_date(shape: str) -> bool:
    """Whether the format shows a number as a date or a time."""
    return bool(_date_letters(_sections(shape)[0]))


def shown(value: float, shape: str, from_1904: bool = False) -> str:
    """Such as `€1,200.00`. Where the format rounds digits away, they follow: `13% (=12.5%)`."""
    if shape == "General" or not math.isfinite(value):
        return f"{value:.15g}"
    tokens, sign = _section(value, _sections(shape))
    if letters := _date_letters(tokens):
        with contextlib.suppress(OverflowError):
            return _moment(value, letters, from_1904)
        return f"{value:.15g}"
    places = [at for at, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        words = "".join(
            f"{abs(value):.15g}" if t.lower() in ("general", "@") else _literal(t) for t in tokens
        )
        if any(token.lower() in ("general", "@") for token in tokens):
            return sign + words.strip()
        return f"{words.strip()} (={value:.15g})".strip() if value else words.strip() or "0"
    first = places[0] - (tokens[places[0] - 1 : places[0]] == (".",))
    pattern, rest = tokens[first : places[-1] + 1], tokens[places[-1] + 1 :]
    thousands = len(rest) - len("".join(token[0] for token in rest).lstrip(","))
    scale = Decimal(100) ** tokens.count("%") / 1000**thousands
    amount = Decimal(f"{abs(value):.15g}") * scale
    digits, rounded = _digits(amount, pattern)
    before, after = ("".join(map(_literal, each)) for each in (tokens[:first], rest[thousands:]))
    text = " ".join(f"{sign}{before.lstrip()}{digits}{after}".split()) or "0"
    if thousands or abs(rounded - amount) > amount / 10**11:
        exact = f"{value * 100:.12g}%" if "%" in tokens else f"{value:.15g}"
        return f"{text} (={exact})"
    return text


@lru_cache(maxsize=1024)
def _sections(shape: str) -> list[tuple[str, ...]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(shape or "General"):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return [tuple(section) for section in sections[:3]]


def _section(value: float, sections: list[tuple[str, ...]]) -> tuple[tuple[str, ...], str]:
    """The part of the format that applies, and the minus sign unless that part shows its own."""
    conditions = [_CONDITION.search("".join(section)) for section in sections]
    chosen = sections[0]
    if any(conditions):
        for chosen, condition in zip(sections, conditions, strict=True):  # noqa: B007
            if not condition or _COMPARISONS[condition[1]](value, float(condition[2])):
                break
    elif value <= 0 and len(sections) > (index := 1 if value else 2):
        chosen = sections[index] if "@" not in sections[index] else chosen
    # A negative number that is only red needs its sign here.
    has_sign = chosen is not sections[0] and re.search("[-(−]", "".join(map(_literal, chosen)))
    return chosen, "-" if value < 0 and not has_sign else ""


@lru_cache(maxsize=1024)
def _date_letters(tokens: tuple[str, ...]) -> str:
    letters = {token.lower() for token in tokens} & set("ymdhs")
    if any(map(_ELAPSED.fullmatch, tokens)):
        return "".join(letters) + "["
    return "".join(letters)


def _moment(value: float, letters: str, from_1904: bool) -> str:
    seconds = round(value * 86_400)
    is_day = "y" in letters or "d" in letters or letters == "m"
    if not is_day and ("[" in letters or 0 <= value < 366):
        minutes, second = divmod(abs(seconds), 60)
        sign = "-" if value < 0 else ""
        clock = f"{sign}{minutes // 60:02}:{minutes % 60:02}"
        return f"{clock}:{second:02}" if "s" in letters or second > 0 else clock
    leap = not from_1904 and 0 < value < 60  # Excel counts a 29 February 1900.
    moment = epoch(from_1904) + timedelta(days=leap, seconds=seconds)
    return moment.isoformat(" ") if seconds % 86_400 else moment.date().isoformat()


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].rsplit("-", 1)[0]
    if len(token) == 1:
        return token
    return {'"': token[1:-1], "\\": token[1], "_": "", "*": "", "[": ""}.get(token[0], token)


def _digits(amount: Decimal, pattern: tuple[str, ...]) -> tuple[str, Decimal]:
    """The digits as the pattern sets them out, and the number that they stand for."""
    if "/" in pattern:
        near = Fraction(amount).limit_denominator(999)
        whole, part = divmod(near, 1)
        text = f"{whole or ''} {part or ''}".strip() or "0"
        return text, Decimal(near.numerator) / near.denominator
    point = pattern.index(".") if "." in pattern else len(pattern)
    if exponents := [at for at, token in enumerate(pattern) if token.lower() in ("e+", "e-")]:
        text = f"{float(amount):.{max(0, exponents[0] - point - 1)}E}"
        return text, Decimal(text)
    decimals = [token for token in pattern[point:] if token in _DIGITS][:30]
    rounded = amount.quantize(Decimal(10) ** -len(decimals), context=_ROUNDING)
    units, _, fraction = f"{rounded:f}".partition(".")
    fraction = fraction.rstrip("0").ljust(decimals.count("0"), "0")
    head = pattern[:point]
    units = units.lstrip("0").rjust(max(head.count("0"), bool(amount)), "0")
    if "," in head:
        units = units and f"{int(units):,}"
    elif any(token not in _DIGITS for token in head):  # As in a telephone number.
        waiting, placed = list(units), []
        for token in reversed(head):
            placed.append(
                _literal(token) if token not in _DIGITS else waiting.pop() if waiting else ""
            )
        units = "".join([*waiting, *reversed(placed)]).lstrip()
    return (f"{units}.{fraction}" if fraction else units), rounded
