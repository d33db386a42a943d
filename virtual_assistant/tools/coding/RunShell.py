from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import Intent, ToolResult, code


class RunShell(BaseTool):
    """Run bash in the workspace. Timeout in seconds. Offline unless network is true."""

    command: str
    timeout: float = Field(120, gt=0)
    network: bool = False

    class ToolConfig:
        effect = "run"
        origin = "files"
        offered = True
        timeout = code.TOOL_TIMEOUT

    def describe_call(self) -> Intent:
        return code.describe(self.command, network=self.network)

    async def run(self) -> ToolResult:
        return await code.run_shell(self.command, self.timeout, network=self.network)
