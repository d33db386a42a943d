"""`WebSearch`: several queries at once, each through the first provider that answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial

from swarmdesk.call import Call, current_call
from swarmdesk.core.errors import ToolError
from swarmdesk.core.ranking import interleaved
from swarmdesk.core.results import ToolResult
from swarmdesk.core.side_loop import on_run_loop
from swarmdesk.research.citations.sources import Source, keep_listings
from swarmdesk.research.search.providers import PROVIDERS, Hit, Query
from swarmdesk.research.search.services import side_by_side
from swarmdesk.research.urls import host_name, is_web_url, page_key

MOST_QUERIES = 5
LONGEST_QUERY = 400
_ORDER = "SWARMDESK_SEARCH_PROVIDERS"


@dataclass(frozen=True)
class _Answer:
    """One query's hits, and the providers that failed before one answered."""

    provider: str
    hits: list[Hit]
    failures: list[str]


@on_run_loop
async def search(
    query: str | Sequence[str],
    *,
    sites: Sequence[str] = (),
    after: date | None = None,
    before: date | None = None,
    limit: int = 8,
) -> ToolResult:
    """The merged hits of all queries, which are recorded as sources."""
    call = current_call()
    texts = list(dict.fromkeys(map(checked_query, [query] if isinstance(query, str) else query)))
    if not 1 <= len(texts) <= MOST_QUERIES:
        raise ToolError(f"Give from 1 to {MOST_QUERIES} queries.")
    if after and before and after > before:
        raise ToolError("`after` is later than `before`. Swap them.")
    hosts = [host_name(site.strip().removeprefix("site:")).removeprefix("www.") for site in sites]
    if not all(host and " " not in host for host in hosts):
        raise ToolError("Each of `sites` must be a host name, such as who.int.")
    order = _providers(call)
    outcomes = await side_by_side(
        [partial(_ask, call, Query(text, limit, hosts, after, before), order) for text in texts]
    )
    answers = [each for each in outcomes if isinstance(each, _Answer)]
    if not answers:
        raise ToolError(f"The search failed, so nothing is known of its results. {outcomes[0]}")

    hits = _merged(answers)
    listings = [
        Source(url=hit.url, title=hit.title, text=hit.snippet, published=str(hit.day or ""))
        for hit in hits
    ]
    keep_listings(call.journal, listings)
    # Queries are named by number: a result that repeated one would vouch for addresses in it.
    remarks = []
    for number, outcome in enumerate(outcomes, 1):
        if isinstance(outcome, ToolError):
            remarks.append(f"Query {number} failed, so its results are missing. {outcome}")
    for answer in answers:
        remarks += [f"{failure} {answer.provider} was used." for failure in answer.failures]
    if (after or before) and not all(PROVIDERS[a.provider].takes_date_range for a in answers):
        remarks.append("A result with no date may lie outside the dates that you gave.")
    entries = [_entry(number, each) for number, each in enumerate(listings, 1)]
    return ToolResult(
        "\n\n".join([*(entries or ["No results. Try other words."]), *dict.fromkeys(remarks)]),
        metadata={"providers": sorted({a.provider for a in answers}), "results": len(hits)},
    )


def checked_query(text: str) -> str:
    """On one line. It raises for one that is empty or too long."""
    text = " ".join(text.split())
    if not 0 < len(text) <= LONGEST_QUERY:
        raise ToolError(f"A query takes from 1 to {LONGEST_QUERY} characters. Use a few key words.")
    return text


def _providers(call: Call) -> list[str]:
    settings = call.settings
    chosen = (settings.get(_ORDER) or "").lower().replace(",", " ").split()
    if unknown := [name for name in chosen if name not in PROVIDERS]:
        raise ToolError(f"{_ORDER} names {unknown[0]!r}. Choose from: {', '.join(PROVIDERS)}.")
    needs = {name: PROVIDERS[name].needs for name in chosen or PROVIDERS}
    ready = [name for name, setting in needs.items() if setting is None or settings.get(setting)]
    if not ready:
        missing = " or ".join(filter(None, needs.values()))
        raise ToolError(f"No provider in {_ORDER} is set up. Set {missing}, or add ddgs.")
    return ready


def _ask(call: Call, query: Query, order: Sequence[str]) -> _Answer:
    # One that has failed in this run goes last, so that each search need not wait for it again.
    failed: set[str] = call.resources.get("web.failed_providers", set)
    failures: list[str] = []
    for name in sorted(order, key=failed.__contains__):
        if call.stopped.is_set():
            break
        try:
            hits = PROVIDERS[name].search(call, query)
        except ToolError as error:
            failed.add(name)
            failures.append(str(error))
        else:
            failed.discard(name)
            fitting = [hit for hit in hits if _fits(hit, query)]
            return _Answer(name, fitting[: query.limit], failures)
    raise ToolError(" ".join(failures))


def _fits(hit: Hit, query: Query) -> bool:
    """Engines take a filter as a hint, so it is applied again here."""
    host = f".{hit.site or host_name(hit.url)}"
    on_site = not query.sites or any(host.endswith(f".{site.lstrip('.')}") for site in query.sites)
    in_time = hit.day is None or (query.after or date.min) <= hit.day <= (query.before or date.max)
    return is_web_url(hit.url) and on_site and in_time


def _merged(answers: Sequence[_Answer]) -> list[Hit]:
    """Every query's best hit comes before any query's second."""
    hits: dict[str, Hit] = {}
    for hit in interleaved(answer.hits for answer in answers):
        hits.setdefault(page_key(hit.url), hit)
    return list(hits.values())


def _entry(number: int, listing: Source) -> str:
    dated = f" ({listing.published})" if listing.published else ""
    return f"{number}. {listing.title}{dated}\n{listing.url}\n{listing.text}".rstrip()
