from typing import Literal

from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import ToolResult, web


class ProductSearch(BaseTool):
    """Search shops for a product. Gives prices, sellers and ratings, without adverts."""

    query: str
    country: str = Field("us", pattern="^[A-Za-z]{2}$", description="Where the user shops.")
    language: str = "en"
    location: str | None = Field(None, description="A city, for local offers.")
    price_min: float | None = Field(None, ge=0)
    price_max: float | None = Field(None, ge=0)
    condition: Literal["new", "used"] | None = None
    sort_by: Literal["relevance", "review_score", "price_low_to_high", "price_high_to_low"] = Field(
        "relevance", description="Orders the offers of one page."
    )
    limit: int = Field(10, ge=1, le=60)
    page: int = Field(1, ge=1)

    class ToolConfig:
        effect = "read"
        origin = "web"
        offered = True
        requires = "SEARCH_API_KEY"

    def run(self) -> ToolResult:
        return web.search_products(**self.model_dump())
