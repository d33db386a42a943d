from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import Intent, ToolResult, files


class ListDirectory(BaseTool):
    """List the files and folders in a directory, with their sizes and dates."""

    path: str = Field(".", description="Default: the workspace.")
    recursive: bool = Field(False, description="Also sub-folders, less what .gitignore leaves out.")
    max_depth: int = Field(3, ge=1, description="Levels, when recursive.")

    class ToolConfig:
        effect = "read"
        origin = "files"
        offered = False

    def describe_call(self) -> Intent:
        return files.reading(self.path)

    def run(self) -> ToolResult:
        return files.list_directory(self.path, self.max_depth if self.recursive else 1)
