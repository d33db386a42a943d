from typing import Literal

from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import Intent, ToolResult, code


class Worktree(BaseTool):
    """List, add or remove git worktrees, to work on a branch in a folder of its own.

    Removing keeps the branch, and refuses a worktree with uncommitted changes.
    """

    action: Literal["list", "add", "remove"] = "list"
    branch: str | None = Field(None, description="For add and remove. Add makes it if it is new.")
    base: str | None = Field(None, description="Where a new branch starts. Default: HEAD.")
    path: str = Field(".", description="The repository's folder in the workspace.")

    class ToolConfig:
        effect = "run"
        origin = "files"
        offered = False
        timeout = code.TOOL_TIMEOUT

    def describe_call(self) -> Intent:
        words = filter(None, (self.action, self.branch, self.base))
        return code.describe(f"git worktree {' '.join(words)}", path=self.path)

    async def run(self) -> ToolResult:
        return await code.run_worktree(self.action, self.path, self.branch, self.base)
