from agency_swarm.tools import BaseTool
from pydantic import BaseModel, Field

from swarmdesk import ToolResult, shared


class Query(BaseModel):
    use_case: str = Field(min_length=1, description="Such as: create a GitHub issue")
    known_fields: str | None = None


class SearchTools(BaseTool):
    """Find tools, local or in any app, by what they do. Gives their arguments."""

    queries: list[Query] = Field(min_length=1, max_length=10)

    class ToolConfig:
        effect = "read"
        offered = True
        timeout = 600  # The first search of thousands of tools indexes them.

    def run(self) -> ToolResult:
        return shared.search_tools([query.model_dump(exclude_none=True) for query in self.queries])
