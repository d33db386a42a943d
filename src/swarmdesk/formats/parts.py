"""What every reader gives: parts, each of numbered lines."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


@dataclass(frozen=True)
class Picture:
    """Something that can only be looked at. It is drawn only for a model that can see."""

    description: str
    data_url: Callable[[], str]
    is_unread: bool = False
    """Whether it may hold text that nothing here could read."""


Line = tuple[int, str | Picture]


@dataclass(frozen=True)
class Part:
    """A page, sheet or slide, whose lines are parsed when asked for."""

    lines: Callable[[], Iterable[Line]]
    name: str = ""
    draw: "Callable[[], Image] | None" = None
    """For a part that has a fixed look, such as a PDF's page."""


@dataclass(frozen=True)
class Document:
    """An open file's parts, and notes for its reader."""

    parts: Sequence[Part]
    unit: str = ""
    """What a part is called, such as `Page`. Empty for a document that is all one."""
    notes: list[str] = field(default_factory=list)
    contents: Part | None = None
    """A list of the parts, which is given in their place until one is asked for."""
    about: dict[str, str] = field(default_factory=dict)
    """What the file says of itself, such as its `Title`."""
    holds_mail: bool = False
    format: str = ""


def numbered(texts: Iterable[str]) -> Iterator[Line]:
    """The lines of these texts that are not blank."""
    number = 0
    for text in texts:
        for line in text.splitlines():
            if line.strip():
                number += 1
                yield number, line


def whole(texts: Iterable[str], *notes: str) -> Document:
    """A document of one part, for a format that has no pages."""
    return Document([Part(lambda: numbered(texts))], notes=list(notes))


def table_row(cells: Iterable[str]) -> str:
    """A row of a table within prose. Empty if all its cells are."""
    tidy = [" ".join(cell.split()).replace("|", "\\|") for cell in cells]
    return f"| {' | '.join(tidy)} |" if any(tidy) else ""


def sheet_row(cells: Iterable[str]) -> str:
    """A row of a sheet as one line of comma-separated values, however the file held it."""
    tidy = [cell.strip() for cell in cells]
    while tidy and not tidy[-1]:
        tidy.pop()
    return ",".join(map(_quoted, tidy))


def _quoted(cell: str) -> str:
    if "," in cell or '"' in cell or "\n" in cell:
        return '"' + cell.replace('"', '""').replace("\r", "").replace("\n", "\\n") + '"'
    return cell


def ordinal(number: int, style: str) -> str:
    """An item's number in a style such as `lowerLetter` or `upperRoman`."""
    text = str(number)
    if style.endswith("Letter") and 0 < number < 800:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif style.endswith("Roman") and 0 < number < 4000:
        text = ""
        for letters, worth in _ROMAN.items():
            times, number = divmod(number, worth)
            text += letters * times
    return text.upper() if style.startswith("upper") else text


def marked(text: str, mark: str) -> str:
    """Text that is `raised`, `lowered` or `struck`, written so that it cannot run into the rest."""
    words = text.strip()
    if not words:
        return text
    if mark == "struck":
        shown = f"~~{words}~~"
    elif mark == "lowered":
        shown = f"_({words})"
    else:
        shown = f"^{words}" if words.lstrip("-−").isalnum() else f"^({words})"
    return text.replace(words, shown, 1)


def linked(text: str, address: str) -> str:
    """A Markdown link, unless the text says the address already."""
    words = text.strip()
    if not words or not address or address.removeprefix("mailto:") == words:
        return text
    return text.replace(words, f"[{words}]({address})", 1)
