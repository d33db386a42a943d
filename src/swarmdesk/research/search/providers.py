"""The services that search the web."""

import contextlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from swarmdesk.call import Call
from swarmdesk.core.errors import ToolError
from swarmdesk.research.search.services import Service, plain, remark

SEARXNG = Service(
    "SearXNG",
    "SEARXNG_URL",
    advice={403: "its JSON format is off. Add `json` to `search.formats` in its settings.yml."},
)
# Its smallest plan takes one request a second, and says when to come back.
BRAVE = Service("Brave", "BRAVE_BASE_URL", "https://api.search.brave.com", "BRAVE_API_KEY", 0)
SEARCHAPI = Service(
    "SearchAPI", "SEARCH_API_BASE_URL", "https://www.searchapi.io", "SEARCH_API_KEY"
)
_PERIODS = {"day": 1, "week": 7, "month": 31, "year": 365}


@dataclass(frozen=True)
class Query:
    """A web search, in terms that every provider takes."""

    words: str
    limit: int
    sites: Sequence[str] = ()
    after: date | None = None
    before: date | None = None

    @property
    def text(self) -> str:
        sites = " OR ".join(f"site:{site}" for site in self.sites)
        return f"{self.words} ({sites})" if len(self.sites) > 1 else f"{self.words} {sites}".strip()

    def period(self, today: date) -> str | None:
        """The shortest recent period that covers the dates, for services that take no range."""
        if self.after is None:
            return None
        age = (today - self.after).days
        return next((name for name, days in _PERIODS.items() if age <= days), None)


@dataclass(frozen=True)
class Hit:
    """One result of a web search."""

    url: str
    title: str
    snippet: str
    day: date | None = None
    site: str = ""
    """Given where `url` may be a search engine's redirect."""


def searxng(call: Call, query: Query) -> list[Hit]:
    """The user's own SearXNG, which filters only by a recent period."""
    period = query.period(call.settings.today())
    parameters = {"q": query.text, "format": "json", "time_range": period}
    with SEARXNG.reading():
        reply = json.loads(SEARXNG.get(call, "/search", parameters))
        if not reply["results"] and (down := reply.get("unresponsive_engines")):
            raise ToolError(f"SearXNG's engines did not answer: {remark(down)}.")
        return [_hit(each, "url", "content", "publishedDate") for each in reply["results"]]


def brave(call: Call, query: Query) -> list[Hit]:
    """Brave Search's API."""
    parameters = {"q": query.text, "count": query.limit, "text_decorations": "false"}
    if query.after or query.before:
        last = query.before or call.settings.today()
        parameters["freshness"] = f"{query.after or '1990-01-01'}to{last}"
    headers = {"X-Subscription-Token": BRAVE.key(call.settings), "Accept": "application/json"}
    with BRAVE.reading():
        reply = json.loads(BRAVE.get(call, "/res/v1/web/search", parameters, headers))
        if "web" not in reply and reply["type"] == "search":
            return []
        return [_hit(each, "url", "description", "page_age") for each in reply["web"]["results"]]


def searchapi(call: Call, query: Query) -> list[Hit]:
    """Google's results, through SearchAPI."""
    parameters = {
        "engine": "google",
        "q": query.text,
        "time_period_min": query.after and f"{query.after:%m/%d/%Y}",
        "time_period_max": query.before and f"{query.before:%m/%d/%Y}",
    }
    with SEARCHAPI.reading():
        results = searchapi_results(call, parameters, "organic_results")
        return [_hit(each, "link", "snippet", "date") for each in results]


def searchapi_results(call: Call, parameters: Mapping[str, Any], part: str) -> list[dict[str, Any]]:
    """One list of SearchAPI's reply. A reply of another shape is an error."""
    headers = {"Authorization": f"Bearer {SEARCHAPI.key(call.settings)}"}
    reply = json.loads(SEARCHAPI.get(call, "/api/v1/search", parameters, headers))
    # It reports an empty search as an error too, and under HTTP 200.
    if (error := reply.get("error")) and "didn't return any results" not in error:
        raise ToolError(f"SearchAPI failed: {remark(error)}")
    return list(reply.get(part, []) if error or "search_metadata" in reply else reply[part])


def ddgs(call: Call, query: Query) -> list[Hit]:
    """Search with no key. It cannot tell throttling from no results, so both raise."""
    from ddgs import DDGS

    period = query.period(call.settings.today())
    try:
        found = DDGS().text(query.text, timelimit=period and period[0], max_results=query.limit)
    except Exception as error:  # It scrapes several engines, and any of them can fail in any way.
        if str(error) == "No results found.":  # It says this of refused requests too.
            raise ToolError(
                "ddgs got nothing: either it is being throttled, or nothing matches. "
                "Try other words, or later."
            ) from error
        raise ToolError(f"ddgs failed: {remark(error)}") from error
    return [_hit(each, "href", "body", "date") for each in found]


@dataclass(frozen=True)
class Provider:
    """A way to search, and the setting that it needs."""

    search: Callable[[Call, Query], list[Hit]]
    needs: str | None = None
    """The setting without which it is not set up."""
    takes_date_range: bool = False


PROVIDERS = {
    "searxng": Provider(searxng, SEARXNG.url_setting),
    "brave": Provider(brave, BRAVE.key_setting, takes_date_range=True),
    "searchapi": Provider(searchapi, SEARCHAPI.key_setting, takes_date_range=True),
    "ddgs": Provider(ddgs),
}


def _hit(result: Mapping[str, Any], url: str, snippet: str, day: str) -> Hit:
    return Hit(
        result.get(url) or "",
        plain(result.get("title"), 200),
        plain(result.get(snippet), 400),
        _day(str(result.get(day))),
        result.get("domain") or "",
    )


def _day(text: str) -> date | None:
    with contextlib.suppress(ValueError):
        return date.fromisoformat(text[:10])
    with contextlib.suppress(ValueError):
        return datetime.strptime(f"{text} Z", "%b %d, %Y %z").date()
    return None
