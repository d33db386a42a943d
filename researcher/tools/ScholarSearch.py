from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import ToolResult, web


class ScholarSearch(BaseTool):
    """Search scholarly papers. Gives authors, year, venue, DOI, abstract and any open copy."""

    query: str = Field(description="A few key words, a title or an author.")
    year_from: int | None = Field(None, ge=1000, le=2100)
    year_to: int | None = Field(None, ge=1000, le=2100)
    limit: int = Field(5, ge=1, le=20, description="The most results from each index.")
    page: int = Field(1, ge=1, le=50)

    class ToolConfig:
        effect = "read"
        origin = "web"
        offered = True

    async def run(self) -> ToolResult:
        return await web.search_papers(**self.model_dump())
