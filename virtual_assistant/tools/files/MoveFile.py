from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import Intent, ToolResult, files


class MoveFile(BaseTool):
    """Move or rename a file or a folder. Never overwrites."""

    source: str
    destination: str = Field(description="The new path, or a folder to put it in.")

    class ToolConfig:
        effect = "edit"
        offered = False

    def describe_call(self) -> Intent:
        return files.moving(self.source, self.destination)

    def run(self) -> ToolResult:
        return files.move(self.source, self.destination)
