"""`ProductSearch`: offers from Google Shopping, through SearchAPI."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from swarmdesk.call import current_call
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult
from swarmdesk.research.citations.sources import Source, keep_listings
from swarmdesk.research.search.providers import SEARCHAPI, searchapi_results
from swarmdesk.research.search.services import plain
from swarmdesk.research.search.web_search import checked_query
from swarmdesk.research.urls import is_web_url

Offer = Mapping[str, Any]

_ORDERS: dict[str, Callable[[Offer], float]] = {
    "relevance": lambda _: 0,
    "review_score": lambda offer: -(offer.get("rating") or 0),
    "price_low_to_high": lambda offer: offer.get("extracted_price") or math.inf,
    "price_high_to_low": lambda offer: -(offer.get("extracted_price") or 0),
}


def search_products(
    query: str,
    *,
    country: str = "us",
    language: str = "en",
    location: str | None = None,
    price_min: float | None = None,
    price_max: float | None = None,
    condition: str | None = None,
    sort_by: str = "relevance",
    limit: int = 10,
    page: int = 1,
) -> ToolResult:
    """Offers with their prices, which are recorded as sources."""
    call = current_call()
    if not SEARCHAPI.key(call.settings):
        raise ToolError(f"Searching for products needs a key. Set {SEARCHAPI.key_setting}.")
    low = price_min or 0
    high = math.inf if price_max is None else price_max
    if low > high:
        raise ToolError("`price_min` is above `price_max`. Swap them.")
    parameters = {
        "engine": "google_shopping",
        "q": checked_query(query),
        "gl": country.lower(),
        "hl": language,
        "location": location,
        "price_min": price_min,
        "price_max": price_max,
        "condition": condition,
        "page": page,
    }
    # Google takes the prices as a hint, and in many countries does not sort at all.
    with SEARCHAPI.reading():
        found = searchapi_results(call, parameters, "shopping_results")
        offers = [each for each in found if low <= (each.get("extracted_price") or low) <= high]
        listings = [_listing(each) for each in sorted(offers, key=_ORDERS[sort_by])[:limit]]
    keep_listings(call.journal, (each for each in listings if each.url))
    entries = [
        f"{number}. {each.title}\n{each.text}\n{each.url}".rstrip()
        for number, each in enumerate(listings, 1)
    ]
    if len(found) > len(listings):
        entries.append(f"Shown: {len(listings)} of the {len(found)} offers on this page.")
    return ToolResult(
        "\n\n".join(entries) or "No results. Try other words.", metadata={"results": len(listings)}
    )


def _listing(offer: Offer) -> Source:
    reviews = f" ({offer['reviews']} reviews)" if offer.get("reviews") else ""
    rating = f"rated {offer['rating']}{reviews}" if offer.get("rating") else ""
    names = ("price", "seller", "condition", "delivery")
    facts = [plain(fact, 100) for fact in (*map(offer.get, names), rating) if fact]
    links = (offer.get(name) for name in ("link", "product_link", "offers_link"))
    url = next((str(link) for link in links if is_web_url(link)), "")
    return Source(url=url, title=plain(offer.get("title"), 200), text="; ".join(facts))
