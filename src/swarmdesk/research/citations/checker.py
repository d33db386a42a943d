"""Giving each citation its status from the thread's record of sources.

- A quote forgives case, punctuation, white space, markup and footnote marks. It never forgives a
  changed, added or missing word, number, sign or currency.
- The model gets one chance to repair an answer. What remains unverified is marked in it. A bare
  address is checked without a repair, and one in code is not checked.
- Citations written into a Markdown, text or Word file are checked too. The file is left as written,
  and the answer lists what is unverified in it.
- An address that a model wrote first does not count as seen.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from swarmdesk.core.text import one_line
from swarmdesk.research.citations import quotes
from swarmdesk.research.citations.links import Link, scan
from swarmdesk.research.citations.sources import Record, Source
from swarmdesk.store.journal import Journal

Status = Literal["quoted", "read", "listed", "unverified"]

_NEVER_SEEN = "this source was never seen"
_NOT_THERE = "these words are not in the page"
_NOT_FETCHED = "the page was not fetched, so these words could not be checked"
MARK = re.compile(rf" \[unverified: (?:{_NEVER_SEEN}|{_NOT_THERE}|{_NOT_FETCHED})\]")


@dataclass(frozen=True)
class Citation:
    """A link with its status and, if it is unverified, the reason."""

    link: Link
    status: Status
    source: Source | None = None
    fault: str = ""
    """Why it is unverified."""


def check(links: Sequence[Link], journal: Journal) -> list[Citation]:
    """Judge links against what the thread has seen."""
    record = Record(journal)
    return [_judge(link, record) for link in links]


def citations_in(text: str, journal: Journal) -> list[Citation]:
    """Judge every web link of a text."""
    return check(scan(text).links, journal)


def marked(text: str, citations: Sequence[Citation]) -> str:
    """The text with a mark after each unverified citation. Marks that it has are brought up to date."""
    parts, position = [], 0
    for each in citations:
        mark = f" [unverified: {each.fault}]" if each.fault else ""
        parts += [text[position : each.link.end], mark]
        earlier = MARK.match(text, each.link.end)
        position = earlier.end() if earlier else each.link.end
    return "".join([*parts, text[position:]])


def summary(citations: Sequence[Citation]) -> list[dict[str, Any]]:
    """One entry for each source and quote, as `run_finished` carries them."""
    entries: dict[tuple[str, str], dict[str, Any]] = {}
    for each in citations:
        title = each.source.title if each.source else ""
        details = {"quote": each.link.quote, "title": title, "reason": each.fault}
        entries[each.link.url, each.link.quote] = {
            "url": each.link.url,
            "status": each.status,
            **{name: value for name, value in details.items() if value},
        }
    return list(entries.values())


def faults(citations: Sequence[Citation]) -> str:
    """A line for each unverified citation, for the model that can repair it."""
    lines = []
    for each in citations:
        if each.fault:
            quote = f' "{one_line(each.link.quote, 120)}"' if each.link.quote else ""
            lines.append(f"- {each.link.url}{quote}: {each.fault}")
    return "\n".join(dict.fromkeys(lines))


def _judge(link: Link, record: Record) -> Citation:
    is_quote = quotes.has_words(link.quote)

    def bears_out(source: Source) -> bool:
        texts = (source.text, source.all_text, source.title)
        return not is_quote or any(quotes.is_in(link.quote, text) for text in texts)

    newest: Source | None = None
    for page in record.pages(link.url):
        newest = newest or page
        if bears_out(page):
            return Citation(link, "quoted" if is_quote else "read", page)
    if newest:
        return Citation(link, "unverified", newest, _NOT_THERE)
    for listing in record.listings(link.url):
        newest = newest or listing
        if bears_out(listing):
            return Citation(link, "listed", listing)
    return Citation(link, "unverified", newest, _NOT_FETCHED if newest else _NEVER_SEEN)
