"""The record of what a thread has seen: pages that were read, and addresses that were only listed."""

import hashlib
import html
import json
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from swarmdesk.core.results import to_json
from swarmdesk.core.text import find_urls
from swarmdesk.research.urls import page_key

if TYPE_CHECKING:  # The process that parses pages needs `Source`, and no database.
    from swarmdesk.store.journal import Journal
    from swarmdesk.store.notes import Notes

_PAGES, _READ, _LISTED = "source.page", "source.read", "source.listed"
_PAGING_TOOL = "ReadResult"


@dataclass(frozen=True, kw_only=True)
class Source:
    """A fetched page, or what a search or another tool said of one."""

    url: str
    text: str
    title: str = ""
    published: str = ""
    all_text: str = ""
    """Everything that a visitor sees, of which `text` is the main part."""
    links: list[tuple[str, str]] = field(default_factory=list)
    """Each link's address and words."""
    remark: str = ""
    seen: float = field(default_factory=time.time)


def keep_page(journal: "Journal", page: Source, asked_as: str) -> str:
    """Record a page under both of its addresses, beside earlier versions. Gives its id."""
    content = json.dumps([page.url, page.text, page.all_text])
    page_id = hashlib.sha256(content.encode()).hexdigest()[:32]
    with journal.transaction():
        journal.notes.set(_PAGES, page_id, asdict(page))
        for key in {page_key(asked_as), page_key(page.url)}:
            others = [each for each in journal.notes.get(_READ, key, []) if each != page_id]
            journal.notes.set(_READ, key, [page_id, *others])
    return page_id


def stored_page(notes: "Notes", page_id: str) -> Source | None:
    """A page as it was fetched, if the thread still has it."""
    stored = notes.get(_PAGES, page_id)
    return Source(**stored) if stored else None


def keep_listings(journal: "Journal", listings: Iterable[Source]) -> None:
    """Record addresses that were only seen, with the text that stood beside each."""
    with journal.transaction():
        for key, listing in {page_key(each.url): each for each in listings}.items():
            earlier = journal.notes.get(_LISTED, key, [])
            others = [each for each in earlier if each["text"] != listing.text]
            journal.notes.set(_LISTED, key, [asdict(listing), *others])


class Record:
    """The thread's sources at one moment. Each look-up gives the newest first."""

    def __init__(self, journal: "Journal") -> None:
        self._journal = journal
        self._page = cache(partial(stored_page, journal.notes))

    def pages(self, url: str) -> Iterable[Source]:
        for page_id in self._journal.notes.get(_READ, page_key(url), []):
            if page := self._page(page_id):
                yield page

    def listings(self, url: str) -> Iterable[Source]:
        key = page_key(url)
        yield from (Source(**each) for each in self._journal.notes.get(_LISTED, key, []))
        for text, seen in reversed(self._mentions.get(key, [])):
            yield Source(url=url, text=text, seen=seen)

    @cached_property
    def _mentions(self) -> dict[str, list[tuple[str, float]]]:
        """The user's messages and the tools' results, by the addresses in them.

        An address that a model had written by then may only be its echo, as from a file that it
        wrote and read back, so that result does not count.
        """
        journal = self._journal
        found: dict[str, list[tuple[str, float]]] = {}
        for run in journal.store.runs(journal.thread):
            for key in _keys_in(run.text):
                found.setdefault(key, []).append((run.text, run.created))
        calls, written = journal.store.uncut_calls(journal.thread), dict[str, float]()
        for call in calls:
            for key in _keys_in(to_json(call.arguments)):
                written.setdefault(key, call.created)
        # The result of one of these is another model's answer.
        relays = {path.rpartition("/")[0] for path in journal.store.step_paths(journal.thread)}
        for call in calls:
            # A failure may give an address too, such as a sign-in link.
            has_result = call.status in ("done", "failed")
            if has_result and call.call_id not in relays and call.name != _PAGING_TOOL:
                text, finished = call.content or "", call.finished or call.created
                for key in _keys_in(text):
                    if key not in written or written[key] > finished:
                        found.setdefault(key, []).append((text, finished))
        return found


def _keys_in(text: str) -> set[str]:
    urls = find_urls(text)
    # Mail and Slack escape the ampersand, and Slack puts a link's words after a bar.
    urls |= {html.unescape(url) for url in urls if "&amp;" in url}
    urls |= {url.partition("|")[0] for url in urls}
    return set(map(page_key, urls))
