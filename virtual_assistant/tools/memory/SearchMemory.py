from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import ToolResult, memory


class SearchMemory(BaseTool):
    """Recall saved memories: facts and preferences from earlier threads."""

    query: str = Field("", description="Words or a key. Empty for the newest.")

    class ToolConfig:
        effect = "read"
        origin = "files"
        offered = False

    def run(self) -> ToolResult:
        return memory.search(self.query)
