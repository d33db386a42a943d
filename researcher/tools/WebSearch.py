from datetime import date

from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import ToolResult, web


class WebSearch(BaseTool):
    """Search the web. Gives titles, addresses and snippets: fetch a page before you rely on it."""

    query: str | list[str] = Field(description="Key words, or a list of up to 5 queries to merge.")
    sites: list[str] = Field([], max_length=10, description="Only these hosts, such as who.int.")
    after: date | None = Field(None, description="Published on or after this day.")
    before: date | None = Field(None, description="Published on or before this day.")
    limit: int = Field(8, ge=1, le=20, description="The most results for each query.")

    class ToolConfig:
        effect = "read"
        origin = "web"
        offered = True

    async def run(self) -> ToolResult:
        return await web.search(
            self.query, sites=self.sites, after=self.after, before=self.before, limit=self.limit
        )
