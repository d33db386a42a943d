"""Replacing text that is spread over runs, as Word and PowerPoint both store it."""

import bisect
import copy
import difflib
import itertools
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from lxml import etree

from swarmdesk.formats.files import FileError
from swarmdesk.formats.package import child, made, name_of
from swarmdesk.formats.word import NOT_SHOWN, SIGNS

AUTHOR = "Swarmdesk"
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_WORD = re.compile(r"\d+(?:[.,]\d+)*|\w+|.", re.DOTALL)
_LONGEST_COMPARED = 2000
_OPAQUE = {"drawing", "pict", "object", "oMath", "AlternateContent"}


class Revisions:
    """Makes the marks of tracked changes, with ids that the document does not use yet."""

    def __init__(self, roots: list[Any]) -> None:
        used = []
        for root in roots:
            used += root.xpath("//@*[local-name()='id']")
        self._ids = itertools.count(max((int(n) for n in used if n.isdecimal()), default=0) + 1)
        self._date = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"

    def mark(self, beside: Any, kind: str) -> Any:
        """An `ins` or a `del`."""
        mark = made(beside, kind)
        for key, value in (("id", str(next(self._ids))), ("author", AUTHOR), ("date", self._date)):
            mark.set(f"{{{etree.QName(beside).namespace}}}{key}", value)
        return mark

    def mark_paragraph(self, paragraph: Any, kind: str) -> None:
        """Say that the paragraph's end was inserted or deleted."""
        if (properties := child(paragraph, "pPr")) is None:
            properties = made(paragraph, "pPr")
            paragraph.insert(0, properties)
        if (look := child(properties, "rPr")) is None:
            later = list(properties.iterchildren("{*}sectPr", "{*}pPrChange"))
            look = made(paragraph, "rPr")
            properties.insert(len(properties) - len(later), look)
        look.insert(len(look.findall("{*}ins")), self.mark(paragraph, kind))

    def renumber(self, element: Any) -> None:
        element.set(f"{{{etree.QName(element).namespace}}}id", str(next(self._ids)))


def is_word(element: Any) -> bool:
    """As opposed to a slide's text."""
    return "wordprocessingml" in element.tag


def copied_look(properties: Any) -> list[Any]:
    """A copy of a paragraph's, run's, row's or cell's formatting, less what must not be doubled."""
    if properties is None:
        return []
    look = copy.deepcopy(properties)
    for each in list(look.iterdescendants()):
        name = name_of(each)
        if name in ("sectPr", "ins", "del", "vMerge", "tblHeader") or name.endswith("Change"):
            each.getparent().remove(each)
    return [look]


def new_run(beside: Any, text: str, look: Any, revisions: Revisions | None) -> Any:
    """A run with a copy of the formatting `look`, marked as inserted if changes are tracked."""
    run = made(beside, "r")
    run.extend(copied_look(look))
    for piece in filter(None, re.split("(\t)", text) if is_word(beside) else [text]):
        node = made(beside, "tab" if piece == "\t" and is_word(beside) else "t")
        run.append(node)
        if name_of(node) == "t":
            _set_text(node, piece)
    if revisions is None:
        return run
    mark = revisions.mark(beside, "ins")
    mark.append(run)
    return mark


class Story:
    """Paragraphs as one text, with a line's end after each, and the node behind every character."""

    def __init__(self, paragraphs: list[Any]) -> None:
        pieces: list[tuple[Any, str]] = []
        for paragraph in paragraphs:
            pieces += [*_pieces(paragraph), (paragraph, "\n")]
        pieces = [piece for piece in pieces if piece[1]]
        self._nodes = [node for node, _ in pieces]
        self._starts = list(itertools.accumulate((len(text) for _, text in pieces), initial=0))
        self.text = "".join(text for _, text in pieces)

    def paragraph_at(self, place: int) -> Any:
        return _paragraph_of(self._nodes[bisect.bisect_right(self._starts, place) - 1])

    def replace(self, start: int, end: int, new: str, revisions: Revisions | None) -> None:
        """Words that stay keep their runs. Places must be given from the last to the first."""
        for first, last, text in reversed(list(_differences(self.text[start:end], new))):
            self._change(start + first, start + last, text, revisions)

    def _change(self, start: int, end: int, text: str, revisions: Revisions | None) -> None:
        first = bisect.bisect_right(self._starts, start) - 1
        _check_not_bound(self._nodes[first])
        removed, ends = [], []
        for index in reversed(
            range(first, bisect.bisect_left(self._starts, end) if end > start else 0)
        ):
            node, offset = self._nodes[index], self._starts[index]
            if name_of(node) == "p":
                ends.append(node)
            else:
                removed.append(_isolated(node, start - offset, end - offset))
        removed.reverse()
        if removed:
            anchor = [run for run in removed if run.getparent() is removed[0].getparent()][-1]
            look = child(removed[0], "rPr")
        else:
            anchor = self._empty_run_at(start, first)
            look = child(anchor, "rPr")
        place = made(anchor, "r")
        anchor.addnext(place)
        for run in removed:
            _delete(run, revisions)
        _insert(place, text, look, revisions)
        if not removed:
            anchor.getparent().remove(anchor)
        for paragraph in ends:
            _join_next(paragraph, revisions)

    def _empty_run_at(self, place: int, index: int) -> Any:
        """One that is formatted as the text before it, or at a paragraph's start as that after."""
        is_first = place == 0 or self.text[place - 1] == "\n"
        if not is_first:
            index = bisect.bisect_right(self._starts, place - 1) - 1
        node = self._nodes[index]
        if name_of(node) == "p":
            run = made(node, "r")
            run.extend(copied_look(child(node, "pPr", "rPr")))
            node.insert(len(node.findall("{*}pPr")), run)
            return run
        holder = node.getparent() if name_of(node.getparent()) in ("r", "fld") else node
        run = made(node, "r")
        run.extend(copied_look(child(holder, "rPr")))
        if is_first:
            holder.addprevious(run)
        else:
            _split(node, place - self._starts[index])
            holder.addnext(run)
        return run


def _pieces(parent: Any) -> Iterator[tuple[Any, str]]:
    for element in parent:
        name = name_of(element)
        if name == "t":
            yield element, element.text or ""
        elif name in SIGNS:
            yield element, SIGNS[name]
        elif name not in NOT_SHOWN and name not in _OPAQUE:
            yield from _pieces(element)


def _differences(old: str, new: str) -> Iterator[tuple[int, int, str]]:
    """What to put in place of which characters of `old`, by whole words."""
    old_lines, new_lines = old.split("\n"), new.split("\n")
    pairs = (
        zip(old_lines, new_lines, strict=True) if len(old_lines) == len(new_lines) else [(old, new)]
    )
    offset = 0
    for before, after in pairs:
        words, others = _WORD.findall(before), _WORD.findall(after)
        places = list(itertools.accumulate(map(len, words), initial=offset))
        was = [word.replace("\xa0", " ") for word in words]
        now = [word.replace("\xa0", " ") for word in others]
        matcher = difflib.SequenceMatcher(None, was, now, autojunk=len(words) > _LONGEST_COMPARED)
        for kind, first, last, other_first, other_last in matcher.get_opcodes():
            if kind != "equal":
                yield places[first], places[last], "".join(others[other_first:other_last])
        offset += len(before) + 1


def _paragraph_of(node: Any) -> Any:
    return node if name_of(node) == "p" else next(node.iterancestors("{*}p"))


def _check_not_bound(node: Any) -> None:
    for control in node.iterancestors("{*}sdt"):
        if child(control, "sdtPr", "dataBinding") is not None:
            raise FileError(
                "unsupported",
                "That text is filled in from the document's properties, and Word would put it "
                "back. Have the user change it in Word.",
            )
        for prompt in control.findall("{*}sdtPr/{*}showingPlcHdr"):
            prompt.getparent().remove(prompt)


def _set_text(node: Any, text: str) -> None:
    node.text = text
    if is_word(node):
        node.set(_SPACE, "preserve")


def _split(node: Any, offset: int) -> Any:
    """Move what follows `offset` characters of a node to a new run, and give that if there is any."""
    run = node.getparent()
    if name_of(run) not in ("r", "fld"):
        return None
    rest = list(node.itersiblings())
    if name_of(node) != "t":
        if offset == 0:
            rest.insert(0, node)
    elif offset < len(text := node.text or ""):
        _set_text(node, text[:offset])
        second = made(node, "t")
        _set_text(second, text[offset:])
        rest.insert(0, second)
    if not rest:
        return None
    tail = made(run, "r")
    run.addnext(tail)
    tail.extend([*copied_look(child(run, "rPr")), *rest])
    return tail


def _isolated(node: Any, start: int, end: int) -> Any:
    """A run that holds only these characters of the node. Those before them stay where they are."""
    run = node.getparent()
    if name_of(run) not in ("r", "fld"):
        return node  # A slide's line break stands between runs.
    _split(node, end)
    if start > 0 or any(name_of(each) != "rPr" for each in node.itersiblings(preceding=True)):
        return _split(node, max(start, 0))
    return run


def _delete(run: Any, revisions: Revisions | None) -> None:
    if revisions is None:
        run.getparent().remove(run)
        return
    mark = revisions.mark(run, "del")
    run.addprevious(mark)
    mark.append(run)
    for node in run.iterchildren("{*}t"):
        node.tag = made(run, "delText").tag


def _insert(place: Any, text: str, look: Any, revisions: Revisions | None) -> None:
    """Put text where the empty run `place` is. Each line's end begins a new paragraph."""
    earlier = place.getparent()
    if revisions and name_of(earlier) == "ins":  # Insertions cannot nest.
        rest = list(place.itersiblings())
        earlier.addnext(place)
        if rest:
            second = made(earlier, "ins")
            place.addnext(second)
            second.attrib.update(earlier.attrib)
            revisions.renumber(second)
            second.extend(rest)
    for number, line in enumerate(text.split("\n")):
        if number:
            _break_before(place, revisions)
        if line:
            place.addprevious(new_run(place, line, look, revisions))
    place.getparent().remove(place)


def _break_before(place: Any, revisions: Revisions | None) -> None:
    paragraph = _paragraph_of(place)
    holder = place.getparent()
    if name_of(holder) != "p" and place.getnext() is None:
        holder.addnext(place)
    if place.getparent() is not paragraph:
        run = made(place, "r")  # A link cannot reach over two paragraphs.
        place.addprevious(run)
        run.append(made(place, "br"))
        return
    # The old paragraph keeps the end, since it may also hold the end of a section.
    head = [each for each in place.itersiblings(preceding=True) if name_of(each) != "pPr"]
    first = made(paragraph, "p")
    paragraph.addprevious(first)
    first.extend([*copied_look(child(paragraph, "pPr")), *reversed(head)])
    if revisions:
        revisions.mark_paragraph(first, "ins")


def _join_next(paragraph: Any, revisions: Revisions | None) -> None:
    following = next(paragraph.itersiblings("{*}p", "{*}tbl", "{*}sdt"), None)
    if (
        following is None
        or name_of(following) != "p"
        or child(paragraph, "pPr", "sectPr") is not None
    ):
        raise FileError(
            "unsupported",
            "That would join text across the edge of a cell, table, box or section. Keep the same "
            "number of lines or cells, or change one at a time.",
        )
    if revisions:
        revisions.mark_paragraph(paragraph, "del")
        return
    content = [each for each in paragraph if name_of(each) not in ("pPr", "endParaRPr")]
    at = len(following.findall("{*}pPr"))
    if any(text for _, text in _pieces(paragraph)) and child(following, "pPr", "sectPr") is None:
        following[:at] = paragraph.findall("{*}pPr")
        at = len(following.findall("{*}pPr"))
    following[at:at] = content
    paragraph.getparent().remove(paragraph)
