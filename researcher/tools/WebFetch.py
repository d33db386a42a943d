from typing import Literal

from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import Intent, ToolResult, web


class WebFetch(BaseTool):
    """Read a web page, PDF, JSON or text file at a URL, as Markdown with its title and date."""

    url: str = Field(min_length=1)
    question: str | None = Field(
        None, description="Narrows a long page to the passages with these words."
    )
    offset: int = Field(0, ge=0, description="The character to go on from.")
    show: Literal["main", "all", "links"] = Field(
        "main", description="The main text, all text if that lacks something, or the page's links."
    )
    refresh: bool = Field(False, description="Ignore a copy from the last 15 minutes.")

    class ToolConfig:
        effect = "read"
        origin = "web"
        offered = True

    def describe_call(self) -> Intent:
        return web.fetching(self.url)

    async def run(self) -> ToolResult:
        return await web.fetch(**self.model_dump())
