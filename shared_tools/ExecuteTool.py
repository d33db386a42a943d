from typing import Any

from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import ToolResult, shared


class ExecuteTool(BaseTool):
    """Run any tool by name, such as one that SearchTools or FindTools gave."""

    tool_name: str
    arguments: dict[str, Any] = {}
    return_fields: list[str] | None = Field(None, description="Dotted paths to keep of the result.")

    class ToolConfig:
        effect = "read"  # The call is judged, shown and journalled as the tool inside it.
        offered = True

    async def run(self) -> ToolResult:
        return await shared.execute_tool(**self.model_dump())
