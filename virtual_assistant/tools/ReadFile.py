from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import Intent, files


class ReadFile(BaseTool):
    """Read a file, with numbered lines."""

    file_path: str = Field(description="Absolute, or relative to the workspace.")
    offset: int = Field(1, ge=1, description="First line.")
    limit: int = Field(2000, ge=1)

    class ToolConfig:
        effect = "read"
        origin = "files"
        offered = True

    def describe_call(self) -> Intent:
        return files.reading(self.file_path)

    def run(self) -> str:
        return files.read(self.file_path, self.offset, self.limit)
