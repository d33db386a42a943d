"""Replacing text in a file's bytes, and leaving every other byte as it was."""

import difflib
import heapq
import re
from collections.abc import Callable
from itertools import islice

from swarmdesk.core.text import well_formed
from swarmdesk.formats.files import FileError
from swarmdesk.formats.text import Encoding, detect

_ENDING = re.compile(r"\r\n|\r|\n")
# Written so that backtracking can never take half of a \r\n.
_ANY_ENDING = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"
_PLACES, _SHOWN_WIDTH, _COMPARED_LINES = 5, 200, 20_000
_DIFF_LINES, _DIFF_CHARACTERS = 5000, 200_000


def replace(
    data: bytes, old: str, new: str, *, every: bool = False, mask: Callable[[str], str] = str
) -> tuple[bytes, list[int]]:
    """The new bytes, and the lines of the first few places. `mask` hides secrets in an error."""
    old, new = _ENDING.sub("\n", old), _ENDING.sub("\n", new)
    if not old:
        raise FileError("invalid", "old_string is empty. To create a file, use WriteFile.")
    if old == new:
        raise FileError("invalid", "old_string and new_string are the same. Nothing was changed.")
    encoding, text = _decoded(data)
    wanted = re.compile(_ANY_ENDING.join(map(re.escape, old.split("\n"))))
    first = wanted.search(text)
    if first is None:
        raise FileError("no_match", f"old_string is not in the file. {_nearest(mask(text), old)}")
    places = [match.start() for match in islice(wanted.finditer(text), _PLACES)]
    if not every and (second := wanted.search(text, _second_character(first))):
        places = sorted({*places, second.start()})
        lines = _ENDING.split(mask(text))
        shown = [_excerpt(lines, _line_at(text, place) - 2, 3) for place in places]
        count = max(len(wanted.findall(text)), 2)
        raise FileError(
            "several_matches",
            f"old_string is in the file {count} times. Add the text around it to pick one, or set "
            "replace_all.\n" + "\n--\n".join(dict.fromkeys(shown)),
        )
    usual = found.group() if (found := _ENDING.search(text)) else "\n"
    changed = wanted.sub(lambda match: _with_endings(match, old, new, usual), text)
    try:
        return encoding.encode(changed), [_line_at(text, place) for place in places]
    except UnicodeEncodeError as error:
        raise FileError(
            "encoding",
            f"The file is in {encoding.codec}, which has no {error.object[error.start]!r}. Spell "
            "it another way, or rewrite the file with WriteFile, which changes it to UTF-8.",
        ) from None


def rewritten(old: bytes, content: str) -> tuple[bytes, str]:
    """A whole new text in the old one's encoding and line endings, and a note if it cannot be."""
    encoding = detect(old) or Encoding()
    endings = set(_ENDING.findall(_shown(old)))
    if len(endings) == 1 and "\r" not in content:
        content = content.replace("\n", endings.pop())
    content = well_formed(content.removeprefix("\ufeff") if encoding.bom else content)
    try:
        return encoding.encode(content), ""
    except UnicodeEncodeError:
        return content.encode(), f"It is now UTF-8, since {encoding.codec} cannot hold this text."


def diff(name: str, before: bytes, after: bytes) -> str:
    """A unified diff, in a time that is bounded whatever the files' size."""
    old, new = (
        _ENDING.split(text.removesuffix("\n").removesuffix("\r")) if text else []
        for text in (_shown(before), _shown(after))
    )
    start = max(0, _shared(old, new) - 3)
    end = max(0, _shared(old[start:][::-1], new[start:][::-1]) - 3)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if max(len(old), len(new)) > _DIFF_LINES:
        hunks = [f"@@ -1,{len(old)} +1,{len(new)} @@"]
        hunks += [*(f"+{line}" for line in new), *(f"-{line}" for line in old)]
    else:
        hunks = list(difflib.unified_diff(old, new, lineterm=""))[2:]

    def renumbered(header: str) -> str:
        return re.sub(r"(?<=[-+])\d+", lambda number: str(int(number.group()) + start), header)

    lines = (renumbered(line) if line.startswith("@@") else line for line in hunks)
    text = "\n".join([f"--- {name}", f"+++ {name}", *lines])
    if len(text) > _DIFF_CHARACTERS:
        kept = text[:_DIFF_CHARACTERS].rpartition("\n")[0]
        return f"{kept}\n[The diff goes on for {len(text) - len(kept):,} more characters.]"
    return text


def _shown(data: bytes) -> str:
    encoding = detect(data)
    return data[len(encoding.bom) :].decode(encoding.codec, "replace") if encoding else "[binary]"


def _decoded(data: bytes) -> tuple[Encoding, str]:
    encoding = detect(data)
    if encoding is None:
        raise FileError("binary", "It is a binary file, which cannot be edited as text.")
    try:
        text = encoding.decode(data)
        if encoding.encode(text) == data:
            return encoding, text
    except UnicodeError:
        pass
    raise FileError(
        "encoding",
        f"The file is not valid {encoding.codec}, so an edit could damage its other parts. "
        "Rewrite it with WriteFile.",
    )


def _second_character(match: re.Match[str]) -> int:
    return match.start() + (2 if match.group().startswith("\r\n") else 1)


def _with_endings(match: re.Match[str], old: str, new: str, usual: str) -> str:
    """The new text. Where a file mixes line endings, lines that stay keep their own."""
    old_lines, lines = old.split("\n"), new.split("\n")
    if len(lines) == 1:
        return new
    had, needed = _ENDING.findall(match.group()), len(lines) - 1
    if not had and (next_ending := _ENDING.search(match.string, match.end(), match.end() + 9999)):
        usual = next_ending.group()
    endings = had
    if len(had) != needed:
        most = min(len(had), needed)
        head = min(_shared(old_lines, lines), most)
        tail = min(_shared(old_lines[-2::-1], lines[-2::-1]), most - head)
        added = had[min(head, len(had) - 1)] if had else usual
        endings = had[:head] + [added] * (needed - head - tail) + had[len(had) - tail :]
    return "".join(line + ending for line, ending in zip(lines, [*endings, ""], strict=True))


def _shared(first: list[str], second: list[str]) -> int:
    """How many lines the two have in common at their start."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(first), len(second)))


def _line_at(text: str, place: int) -> int:
    count = text.count
    return 1 + count("\n", 0, place) + count("\r", 0, place) - count("\r\n", 0, place)


def _nearest(text: str, old: str) -> str:
    lines, wanted = _ENDING.split(text), old.split("\n")
    anchor = max(range(len(wanted)), key=lambda at: len(wanted[at].strip()))
    sought = " ".join(wanted[anchor].split()).casefold()[:_SHOWN_WIDTH]
    matcher, words = difflib.SequenceMatcher(b=sought, autojunk=False), set(sought.split())

    def likeness(at: int) -> float:
        line = " ".join(lines[at].split()).casefold()
        matcher.set_seq1(line[:_SHOWN_WIDTH])
        return 1.0 if sought in line else matcher.ratio()

    def roughly(at: int) -> float:
        line = lines[at][: 2 * _SHOWN_WIDTH].casefold()
        matcher.set_seq1(line.strip())
        return matcher.quick_ratio() + (sought in line)

    # The exact measure is slow, so two cheaper ones narrow the field first.
    likely = heapq.nlargest(
        _COMPARED_LINES,
        range(len(lines)),
        lambda at: len(words.intersection(lines[at][: 2 * _SHOWN_WIDTH].casefold().split())),
    )
    scores = {at: likeness(at) for at in heapq.nlargest(50, likely, roughly)}
    best = [at for at in heapq.nlargest(3, scores, scores.__getitem__) if scores[at] > 0.3]
    if not best:
        return "Nothing in it is close. Read the file again."
    places = "\n--\n".join(_excerpt(lines, at - anchor, min(len(wanted), 12)) for at in best)
    return f"Copy it exactly, without line numbers. The nearest places:\n{places}"


def _excerpt(lines: list[str], start: int, count: int) -> str:
    shown = enumerate(lines[max(0, start) : max(0, start) + count], max(0, start) + 1)
    return "\n".join(f"{number}\t{line[:_SHOWN_WIDTH]}" for number, line in shown)
