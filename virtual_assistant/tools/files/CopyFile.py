from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import Intent, ToolResult, files


class CopyFile(BaseTool):
    """Copy a file or a folder. Never overwrites."""

    source: str
    destination: str = Field(description="The new path, or a folder to put it in.")

    class ToolConfig:
        effect = "edit"
        offered = False

    def describe_call(self) -> Intent:
        return files.copying(self.source, self.destination)

    def run(self) -> ToolResult:
        return files.copy(self.source, self.destination)
