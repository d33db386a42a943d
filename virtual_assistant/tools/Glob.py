from agency_swarm.tools import BaseTool

from swarmdesk import Intent, ToolResult, files


class Glob(BaseTool):
    """Find files by a pattern such as **/*.pdf, newest first."""

    pattern: str
    path: str | None = None

    class ToolConfig:
        effect = "read"
        origin = "files"
        offered = True

    def describe_call(self) -> Intent:
        return files.globbing(self.pattern, self.path)

    def run(self) -> ToolResult:
        return files.glob(self.pattern, self.path)
