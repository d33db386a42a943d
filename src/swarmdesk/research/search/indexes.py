"""The indexes of scholarly work."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from swarmdesk.call import Call
from swarmdesk.core.errors import ToolError
from swarmdesk.core.text import STOP_WORDS
from swarmdesk.research.search.services import Service, plain, remark

CROSSREF = Service("Crossref", "CROSSREF_BASE_URL", "https://api.crossref.org", interval=1)
ARXIV = Service("arXiv", "ARXIV_BASE_URL", "https://export.arxiv.org", interval=3)
OPENALEX = Service(
    "OpenAlex",
    "OPENALEX_BASE_URL",
    "https://api.openalex.org",
    "OPENALEX_API_KEY",
    advice={403: "it is limiting requests, or refused OPENALEX_API_KEY."},
)
_CROSSREF_FIELDS = (
    "DOI,title,author,issued,container-title,abstract,link,license,is-referenced-by-count"
)
_OPENALEX_FIELDS = (
    "id,doi,display_name,authorships,publication_year,primary_location,best_oa_location,"
    "abstract_inverted_index,cited_by_count,is_retracted"
)
_FEED = {"": "http://www.w3.org/2005/Atom", "arxiv": "http://arxiv.org/schemas/atom"}
_FILLERS = STOP_WORDS | {"not"}  # arXiv reads that as an operator.


@dataclass(frozen=True)
class Wanted:
    """A search for papers, in terms that every index takes."""

    words: str
    limit: int
    page: int
    year_from: int | None
    year_to: int | None


@dataclass(frozen=True, kw_only=True)
class Paper:
    """What an index knows of one work."""

    title: str
    doi: str = ""
    page: str = ""
    """Its address at the index, for a work with no DOI."""
    authors: list[str] = field(default_factory=list)
    year: int | None = None
    venue: str = ""
    abstract: str = ""
    open_copy: str = ""
    cited_by: int | None = None
    retracted: bool = False

    @property
    def url(self) -> str:
        return f"https://doi.org/{quote(self.doi, safe='/:;()')}" if self.doi else self.page


def crossref(call: Call, wanted: Wanted) -> list[Paper]:
    """Published works of every field."""
    years = {"from-pub-date": wanted.year_from, "until-pub-date": wanted.year_to}
    parameters = {
        "query.bibliographic": wanted.words,
        "rows": wanted.limit,
        "offset": (wanted.page - 1) * wanted.limit,
        "select": _CROSSREF_FIELDS,
        "filter": ",".join(f"{name}:{year}" for name, year in years.items() if year),
        "mailto": call.settings.get("SWARMDESK_CONTACT_EMAIL"),
    }
    with CROSSREF.reading():
        works = json.loads(CROSSREF.get(call, "/works", parameters))["message"]["items"]
        return [_from_crossref(work) for work in works if work.get("title")]


def arxiv(call: Call, wanted: Wanted) -> list[Paper]:
    """Preprints that hold all the words."""
    from xml.etree import ElementTree

    # Its query language would read punctuation as syntax, and joins bare words with OR.
    terms = [word for word in re.findall(r"\w+", wanted.words) if word.lower() not in _FILLERS]
    clauses = [f"all:{term}" for term in terms]
    if not clauses:
        return []
    if wanted.year_from or wanted.year_to:
        first, last = wanted.year_from or 1991, wanted.year_to or 2100
        clauses.append(f"submittedDate:[{first}01010000 TO {last}12312359]")
    parameters = {
        "search_query": " AND ".join(clauses),
        "start": (wanted.page - 1) * wanted.limit,
        "max_results": wanted.limit,
        "sortBy": "relevance",
    }
    with ARXIV.reading():
        feed = ElementTree.fromstring(ARXIV.get(call, "/api/query", parameters))
        if not feed.tag.endswith("}feed"):
            raise ValueError(feed.tag)
        return [_from_arxiv(entry) for entry in feed.findall("entry", _FEED)]


def openalex(call: Call, wanted: Wanted) -> list[Paper]:
    """Works with their open copies and citation counts. It needs a key."""
    days = {
        "from_publication_date": wanted.year_from and f"{wanted.year_from}-01-01",
        "to_publication_date": wanted.year_to and f"{wanted.year_to}-12-31",
    }
    parameters = {
        "search": re.sub(r"[?*|]", " ", wanted.words),  # It reads these as operators.
        "per_page": wanted.limit,
        "page": wanted.page,
        "select": _OPENALEX_FIELDS,
        "filter": ",".join(f"{name}:{day}" for name, day in days.items() if day),
        "api_key": OPENALEX.key(call.settings),
    }
    with OPENALEX.reading():
        works = json.loads(OPENALEX.get(call, "/works", parameters))["results"]
        return [_from_openalex(work) for work in works if work.get("display_name")]


def _from_crossref(work: Mapping[str, Any]) -> Paper:
    # Its links also lead to copies behind a paywall, so only an open licence makes one an open copy.
    is_open = any("creativecommons.org" in each.get("URL", "") for each in work.get("license", ()))
    links = sorted(work.get("link", ()), key=lambda link: "pdf" not in link.get("content-type", ""))
    issued = work.get("issued", {}).get("date-parts") or [[]]
    title = plain(work["title"][0])
    return Paper(
        title=title,
        doi=work["DOI"].lower(),
        authors=[
            plain(each.get("name") or f"{each.get('given', '')} {each.get('family', '')}")
            for each in work.get("author", ())
        ],
        year=next(iter(issued[0]), None),
        venue=plain(next(iter(work.get("container-title", ())), "")),
        abstract=plain(work.get("abstract")).removeprefix("Abstract "),
        open_copy=links[0]["URL"] if is_open and links else "",
        cited_by=work.get("is-referenced-by-count"),
        retracted=title.startswith("RETRACTED"),
    )


def _from_arxiv(entry: Any) -> Paper:
    def text(path: str) -> str:
        return " ".join(entry.findtext(path, "", _FEED).split())

    if "/api/errors" in text("id"):  # An error comes as a feed with one entry.
        raise ToolError(f"arXiv refused the query: {remark(text('summary'))}")
    page = re.sub(r"v\d+$", "", text("id")).replace("http://arxiv.org", "https://arxiv.org")
    return Paper(
        title=text("title"),
        doi=text("arxiv:doi").lower().partition(" ")[0],
        page=page,
        authors=[plain(name.text) for name in entry.findall("author/name", _FEED)],
        year=int(text("published")[:4]),
        venue=text("arxiv:journal_ref") or "arXiv preprint",
        abstract=text("summary"),
        open_copy=page.replace("/abs/", "/pdf/"),
    )


def _from_openalex(work: Mapping[str, Any]) -> Paper:
    words = []
    for word, places in (work.get("abstract_inverted_index") or {}).items():
        words += [(place, word) for place in places]
    words.sort()
    source = (work.get("primary_location") or {}).get("source") or {}
    copy = work.get("best_oa_location") or {}
    return Paper(
        title=plain(work["display_name"]),
        doi=(work.get("doi") or "").lower().removeprefix("https://doi.org/"),
        page=work.get("id") or "",
        authors=[
            plain(each["author"].get("display_name")) for each in work.get("authorships") or ()
        ],
        year=work.get("publication_year"),
        venue=plain(source.get("display_name")),
        abstract=plain(" ".join(word for _, word in words)),
        open_copy=copy.get("pdf_url") or copy.get("landing_page_url") or "",
        cited_by=work.get("cited_by_count"),
        retracted=bool(work.get("is_retracted")),
    )
