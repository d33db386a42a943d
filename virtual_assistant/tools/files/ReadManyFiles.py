from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import Intent, ToolResult, files


class ReadManyFiles(BaseTool):
    """Read several files or documents in one call."""

    file_paths: list[str] = Field(min_length=1, max_length=50)
    limit: int | None = Field(None, ge=1, description="Lines of each file. Default: 2000.")

    class ToolConfig:
        effect = "read"
        origin = "files"
        offered = False

    def describe_call(self) -> Intent:
        return files.reading(*self.file_paths)

    def run(self) -> ToolResult:
        return files.read_many(self.file_paths, self.limit)
