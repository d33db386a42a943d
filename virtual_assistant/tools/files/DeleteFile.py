from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import Intent, ToolResult, files


class DeleteFile(BaseTool):
    """Delete a file or a folder. The user can undo it."""

    path: str
    recursive: bool = Field(False, description="Needed for a folder that is not empty.")

    class ToolConfig:
        effect = "edit"
        offered = False

    def describe_call(self) -> Intent:
        return files.deleting(self.path)

    def run(self) -> ToolResult:
        return files.delete(self.path, self.recursive)
