from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import ToolResult, shared


class ReadResult(BaseTool):
    """Read more of a result that was cut."""

    call_id: str
    offset: int = Field(0, ge=0)

    class ToolConfig:
        effect = "read"
        offered = True

    def run(self) -> ToolResult:
        return shared.read_result(self.call_id, self.offset)
