"""`ScholarSearch`: every index at once, with each work listed once."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from swarmdesk.call import current_call
from swarmdesk.core.errors import ToolError
from swarmdesk.core.ranking import interleaved
from swarmdesk.core.results import ToolResult
from swarmdesk.core.side_loop import on_run_loop
from swarmdesk.core.text import one_line
from swarmdesk.research.citations.sources import Source, keep_listings
from swarmdesk.research.search import indexes
from swarmdesk.research.search.indexes import Paper
from swarmdesk.research.search.services import side_by_side
from swarmdesk.research.search.web_search import checked_query
from swarmdesk.research.urls import is_web_url

_ARXIV_DOI = "10.48550/arxiv."
_AUTHORS_SHOWN = 6
_ROOM_FOR_ABSTRACTS = 9_000


@on_run_loop
async def search_papers(
    query: str,
    *,
    year_from: int | None = None,
    year_to: int | None = None,
    limit: int = 5,
    page: int = 1,
) -> ToolResult:
    """Up to `limit` works from each index. None is left out, so the next page misses none."""
    call = current_call()
    if year_from and year_to and year_from > year_to:
        raise ToolError("`year_from` is later than `year_to`. Swap them.")
    wanted = indexes.Wanted(checked_query(query), limit, page, year_from, year_to)
    asked = [indexes.crossref, indexes.arxiv]
    if indexes.OPENALEX.key(call.settings):
        asked.append(indexes.openalex)
    outcomes = await side_by_side([partial(index, call, wanted) for index in asked])
    failures = " ".join(str(each) for each in outcomes if isinstance(each, ToolError))
    papers = _merged([each for each in outcomes if isinstance(each, list)])
    if failures and not papers:
        raise ToolError(f"The search failed at an index, and no other found anything. {failures}")

    listings = []
    for paper in papers:
        year = str(paper.year or "")
        for url in filter(is_web_url, (paper.url, paper.page, paper.open_copy)):
            listings.append(Source(url=url, title=paper.title, text=paper.abstract, published=year))
    keep_listings(call.journal, listings)
    entries = [
        _entry(number, paper, _ROOM_FOR_ABSTRACTS // len(papers))
        for number, paper in enumerate(papers, 1)
    ]
    remarks = [f"Some works may be missing. {failures}"] if failures else []
    return ToolResult(
        "\n\n".join([*(entries or ["No results. Try fewer words."]), *remarks]),
        metadata={"results": len(papers)},
    )


def _merged(lists: Sequence[list[Paper]]) -> list[Paper]:
    papers: list[Paper] = []
    for paper in interleaved(lists):
        twin = next((n for n, other in enumerate(papers) if _are_one_work(other, paper)), None)
        if twin is None:
            papers.append(paper)
        else:
            papers[twin] = _combined(papers[twin], paper)
    return papers


def _are_one_work(one: Paper, other: Paper) -> bool:
    if _is_published(one) and _is_published(other):
        return one.doi == other.doi
    # A preprint often lacks the DOI of its published version.
    return bool(one.doi and one.doi == other.doi) or _signature(one) == _signature(other)


def _is_published(paper: Paper) -> bool:
    return bool(paper.doi) and not paper.doi.startswith(_ARXIV_DOI)


def _signature(paper: Paper) -> tuple[str, list[str]]:
    surname = "".join(paper.authors[:1]).casefold().split()[-1:]
    return re.sub(r"\W+", "", paper.title.casefold()), surname


def _combined(one: Paper, other: Paper) -> Paper:
    """The published version's details, completed from the other's."""
    best, rest = sorted((one, other), key=lambda p: (not _is_published(p), "/abs/" in p.page))
    return replace(rest, **{name: value for name, value in vars(best).items() if value})


def _entry(number: int, paper: Paper, room: int) -> str:
    more = " et al." if len(paper.authors) > _AUTHORS_SHOWN else ""
    facts = (
        ", ".join(paper.authors[:_AUTHORS_SHOWN]) + more,
        str(paper.year or ""),
        paper.venue,
        f"cited by {paper.cited_by}" if paper.cited_by else "",
    )
    lines = (
        f"{number}. {'[RETRACTED] ' if paper.retracted else ''}{one_line(paper.title, 300)}",
        one_line("; ".join(filter(None, facts)), 400),
        paper.url,
        f"Open copy: {paper.open_copy}" if is_web_url(paper.open_copy) else "",
        one_line(paper.abstract, room),
    )
    return "\n".join(filter(None, lines))
