import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs

import pytest

from swarmdesk.research.search import indexes
from swarmdesk.testing import call
from swarmdesk.testing.server import HangUp, HttpReply

from tests.research.support import cite, statuses

BRAVE, SEARCHAPI = "/brave/res/v1/web/search", "/search_api/api/v1/search"
CROSSREF, ARXIV, OPENALEX = "/crossref/works", "/arxiv/api/query", "/openalex/works"
BRAVE_HIT = {
    "url": "https://b.example/",
    "title": "<strong>B</strong> &amp; co",
    "description": "b",
}


@pytest.fixture
def keys(monkeypatch):
    monkeypatch.setenv("SWARMDESK_SEARCH_PROVIDERS", "searxng,brave,searchapi")
    monkeypatch.setenv("BRAVE_API_KEY", "brave-key")
    monkeypatch.setenv("SEARCH_API_KEY", "searchapi-key")


@pytest.fixture
def duckduckgo(site, monkeypatch):
    """The real ddgs, left with one engine, which is pointed at the stand-in."""
    from ddgs.engines import ENGINES
    from ddgs.engines.duckduckgo import Duckduckgo

    engine = type("Local", (Duckduckgo,), {"search_url": f"{site.origin}/ddg"})
    monkeypatch.setitem(ENGINES, "text", {"duckduckgo": engine})
    for name in ("SWARMDESK_SEARCH_PROVIDERS", "SEARXNG_URL", "DDGS_PROXY"):
        monkeypatch.delenv(name, raising=False)


def hang_up(_request):
    raise HangUp


def test_with_nothing_set_up_ddgs_searches(site, duckduckgo, tool):
    site.serve(
        "/ddg", '<div class="body"><h2>Tea</h2><a href="https://t.example/a">Leaves</a></div>'
    )
    recently = str(datetime.now(UTC).date() - timedelta(days=4))
    text = tool("WebSearch", query="tea", after=recently)
    assert text.startswith("1. Tea\nhttps://t.example/a\nLeaves") and "no date may lie" in text
    assert parse_qs(site.requests[0].body.decode())["df"] == ["w"]

    site.serve("/ddg", "slow down", status=202)
    assert tool("WebSearch", query="tea").startswith("FAILED Error: The search failed")


def test_queries_are_merged_best_first_without_duplicates(site, tool):
    pages = {
        "one": ["https://a.example/x", "https://b.example/", "javascript:void(0)"],
        "two": ["https://c.example/", "http://www.a.example/x/?utm_source=feed#top"],
    }
    site.routes["/search"] = lambda request: HttpReply(
        {"results": [{"url": url, "title": "T"} for url in pages[request.query["q"]]]}
    )
    text = tool("WebSearch", query=["one", "two", " one"])
    assert [line for line in text.splitlines() if ":" in line] == [
        "https://a.example/x",
        "https://c.example/",
        "https://b.example/",
    ]
    assert len(site.requests) == 2


def test_filters_are_sent_and_applied_again(site, keys, tool):
    site.routes[SEARCHAPI] = HttpReply(
        {
            "organic_results": [
                {"link": "https://news.who.int/new", "date": "Jun 5, 2024"},
                {"link": "https://who.int/old", "date": "Jun 5, 2019"},
                {"link": "https://notwho.int/"},
                {"link": "https://engine.example/goto?url=x", "domain": "who.int"},
            ]
        }
    )
    filters = {"sites": ["https://www.who.int/"], "after": "2024-01-02", "before": "2024-12-31"}
    text = tool("WebSearch", query="flu", **filters)
    assert "(2024-06-05)\nhttps://news.who.int/new" in text and "goto" in text
    assert "/old" not in text and "notwho" not in text
    searxng, brave, searchapi = site.requests
    assert searxng.query == {"q": "flu site:who.int", "format": "json"}
    assert brave.query["freshness"] == "2024-01-02to2024-12-31"
    assert brave.headers["x-subscription-token"] == "brave-key"
    assert searchapi.query["time_period_min"] == "01/02/2024"
    assert searchapi.headers["authorization"] == "Bearer searchapi-key"


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        (HttpReply(b"", 429, {"retry-after": "600"}), "limiting requests"),
        (HttpReply(b"", 403), "search.formats"),
        (HttpReply(b"<html>Captcha</html>"), "could not be read"),
        (HttpReply({"results": [], "unresponsive_engines": [["bing", "timeout"]]}), "bing"),
        (HttpReply({"error": "no https://x.example/?q=1"}, 400), "no (address)"),
        (hang_up, "could not be reached"),
    ],
)
def test_a_failing_provider_gives_way_and_then_goes_last(site, keys, model, ask, fault, told):
    site.routes["/search"] = fault
    site.routes[BRAVE] = HttpReply({"type": "search", "web": {"results": [BRAVE_HIT]}})
    ask(call("WebSearch", query="a"), call("WebSearch", query="b"), "Done.")
    first = model.requests[-1].results[0]
    assert "1. B & co" in first and told in first
    assert [request.path for request in site.requests] == ["/search", BRAVE, BRAVE]


@pytest.mark.parametrize(
    ("code", "is_the_key"), [("SUBSCRIPTION_TOKEN_INVALID", True), ("VALIDATION", False)]
)
def test_braves_422_names_the_key_when_that_is_the_cause(code, is_the_key, site, keys, tool):
    site.routes[BRAVE] = HttpReply({"error": {"code": code, "detail": "Refused."}}, 422)
    assert ("BRAVE_API_KEY" in tool("WebSearch", query="a")) == is_the_key


def test_a_failure_is_never_no_results(site, keys, tool):
    site.routes["/search"] = HttpReply(b"", 500)
    site.routes[BRAVE] = HttpReply({"type": "ErrorResponse"})
    site.routes[SEARCHAPI] = HttpReply({"error": "Invalid API key."}, 401)
    text = tool("WebSearch", query="a")
    assert text.startswith("FAILED") and "No results" not in text
    assert all(word in text for word in ("SearXNG", "Brave", "SEARCH_API_KEY"))

    site.routes[SEARCHAPI] = HttpReply({"error": "Google didn't return any results."})
    assert tool("WebSearch", query="a").startswith("No results")
    site.routes[BRAVE] = HttpReply({"type": "search"})
    assert tool("WebSearch", query="a").startswith("No results")


def test_one_failed_query_leaves_the_others(site, tool):
    good = HttpReply({"results": [{"url": "https://a.example/", "title": "A"}]})
    site.routes["/search"] = lambda r: good if r.query["q"] == "good" else HttpReply(b"", 502)
    text = tool("WebSearch", query=["good", "bad"])
    assert "https://a.example/" in text and "Query 2 failed" in text


def test_a_short_throttle_is_waited_out(site, keys, tool):
    replies = [
        HttpReply(b"", 429, {"x-ratelimit-reset": "0, 1419704"}),
        HttpReply({"web": {"results": [BRAVE_HIT]}}),
    ]
    site.routes[BRAVE] = lambda _: replies.pop(0)
    assert "https://b.example/" in tool("WebSearch", query="a")


def test_bad_input_is_refused_before_any_request(site, tool, monkeypatch):
    assert "1 to 400" in tool("WebSearch", query=" ")
    assert "1 to 5" in tool("WebSearch", query=list("abcdef"))
    assert "Swap" in tool("WebSearch", query="a", after="2024-02-01", before="2024-01-01")
    assert "host name" in tool("WebSearch", query="a", sites=["the guardian"])
    monkeypatch.setenv("SWARMDESK_SEARCH_PROVIDERS", "bing")
    assert "Choose from" in tool("WebSearch", query="a")
    monkeypatch.setenv("SWARMDESK_SEARCH_PROVIDERS", "brave")
    assert "Set BRAVE_API_KEY" in tool("WebSearch", query="a")
    assert site.requests == []


def feed(*entries):
    spaces = 'xmlns="http://www.w3.org/2005/Atom" xmlns:arxiv="http://arxiv.org/schemas/atom"'
    return f"<feed {spaces}>{''.join(f'<entry>{each}</entry>' for each in entries)}</feed>"


def preprint(number, title, extra=""):
    return (
        f"<id>http://arxiv.org/abs/2101.0000{number}v2</id><title>{title}</title>"
        "<published>2021-01-04T00:00:00Z</published><summary>Naps help\n  memory.</summary>"
        f"<author><name>A. Silva</name></author>{extra}"
    )


def work(doi, title, **more):
    author = [{"given": "Ana", "family": "Silva"}, {"name": "Sleep Group"}]
    return {
        "DOI": doi,
        "title": [title],
        "author": author,
        "issued": {"date-parts": [[2022]]},
        **more,
    }


@pytest.fixture
def papers(site):
    closed = {"link": [{"URL": "https://pay.example/a.pdf"}], "issued": {"date-parts": [[None]]}}
    abstract = "<jats:title>Abstract</jats:title><jats:p>Dreams (p &lt; 0.05).</jats:p>"
    works = [
        work("10.1/NAP", "Naps", **{"container-title": ["Sleep"]}),
        work("10.1/rest", "Rest and <i>recall</i>"),
        work("10.1/dream", "Dreams", abstract=abstract, **closed),
        {"DOI": "10.1/untitled"},
    ]
    site.routes[CROSSREF] = HttpReply({"message": {"items": works}})
    entries = (
        preprint(1, "On naps", "<arxiv:doi>10.1/nap</arxiv:doi>"),
        preprint(2, "Rest and\n Recall"),
        preprint(3, "Yawns"),
    )
    site.serve(ARXIV, feed(*entries), "application/atom+xml")


def test_papers_are_merged_by_doi_and_with_their_preprints(site, papers, tool, monkeypatch):
    monkeypatch.setenv("SWARMDESK_CONTACT_EMAIL", "me@example.com")
    text = tool("ScholarSearch", query='naps: "the" (memory)', year_from=2020, page=2)
    naps, rest, dreams, yawns = text.split("\n\n")
    assert naps == (
        "1. Naps\nAna Silva, Sleep Group; 2022; Sleep\nhttps://doi.org/10.1/nap\n"
        "Open copy: https://arxiv.org/pdf/2101.00001\nNaps help memory."
    )
    assert "doi.org/10.1/rest\nOpen copy" in rest
    assert dreams.endswith("10.1/dream\nDreams (p < 0.05).")
    assert "2021; arXiv preprint\nhttps://arxiv.org/abs/2101.00003" in yawns
    (crossref,), (arxiv,) = site.asked(CROSSREF), site.asked(ARXIV)
    assert (crossref.query["filter"], crossref.query["offset"]) == ("from-pub-date:2020", "5")
    assert crossref.query["mailto"] == "me@example.com"
    assert arxiv.query["search_query"].startswith("all:naps AND all:memory AND submittedDate:[2020")
    assert site.asked(OPENALEX) == []


def test_openalex_joins_in_with_its_key(site, papers, model, ask, monkeypatch):
    monkeypatch.setenv("OPENALEX_API_KEY", "alex-key")
    known = {
        "doi": "https://doi.org/10.1/DREAM",
        "display_name": "Dreams",
        "is_retracted": True,
        "primary_location": {"source": None},
        "best_oa_location": {"pdf_url": "https://open.example/d.pdf"},
    }
    index = {"sleep": [0, 2], "begets": [1]}
    other = {
        "id": "https://openalex.example/W1",
        "display_name": "Z",
        "abstract_inverted_index": index,
    }
    site.routes[OPENALEX] = HttpReply({"results": [known, other]})
    answer = cite("https://doi.org/10.1/NAP", "Naps help memory")
    assert statuses(ask(call("ScholarSearch", query="naps"), answer)) == ["listed"]
    (text,) = model.requests[-1].results
    assert text.count("[RETRACTED] Dreams") == 1 and "Open copy: https://open.example/d.pdf" in text
    assert "sleep begets sleep" in text
    assert site.asked(OPENALEX)[0].query["api_key"] == "alex-key"


def test_a_failing_index_is_reported(site, papers, tool):
    site.serve(ARXIV, feed("<id>http://arxiv.org/api/errors#bad</id><summary>bad start</summary>"))
    text = tool("ScholarSearch", query="naps")
    assert "1. Naps" in text and "arXiv refused the query: bad start" in text
    site.routes[CROSSREF] = HttpReply({"message": {"items": []}})
    assert tool("ScholarSearch", query="naps").startswith("FAILED")
    site.serve(ARXIV, feed())
    assert tool("ScholarSearch", query="naps").startswith("No results")


def test_parallel_searches_wait_their_turn_at_arxiv(site, papers, ask, monkeypatch):
    monkeypatch.setattr(indexes, "ARXIV", replace(indexes.ARXIV, interval=0.2))
    arrivals = []
    site.routes[ARXIV] = lambda _: arrivals.append(time.monotonic()) or HttpReply(feed().encode())
    before = time.monotonic()
    ask([call("ScholarSearch", query=word) for word in ("x", "y", "z")], "Done.")
    assert arrivals[2] >= before + 0.4


def test_products_are_offered_only_with_a_key(site, model, ask, monkeypatch):
    ask("Hello.")
    assert "ProductSearch" not in model.requests[-1].tools

    monkeypatch.setenv("SEARCH_API_KEY", "searchapi-key")
    offers = [
        {"title": f"Kettle {n}", "price": f"€{n}", "extracted_price": n, "seller": "Shop"}
        | {"product_link": f"https://shop.example/{n}", "rating": 4.5, "reviews": 12}
        for n in (40, 90, 25)
    ]
    site.routes[SEARCHAPI] = HttpReply(
        {"shopping_results": offers, "shopping_ads": [{"title": "Ad"}]}
    )
    wanted = {"country": "PT", "price_max": 50, "sort_by": "price_low_to_high"}
    ending = ask(
        call("ProductSearch", query="kettle", **wanted), cite("https://shop.example/25", "€25")
    )
    (text,) = model.requests[-1].results
    assert "1. Kettle 25\n€25; Shop; rated 4.5 (12 reviews)" in text and "2. Kettle 40" in text
    assert "Kettle 90" not in text and statuses(ending) == ["listed"]
    assert (site.requests[0].query["engine"], site.requests[0].query["gl"]) == (
        "google_shopping",
        "pt",
    )
