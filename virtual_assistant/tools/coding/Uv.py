from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import Intent, ToolResult, code


class Uv(BaseTool):
    """Run uv, the Python package manager: install packages, make a project, run it or its tests."""

    uv_command: str = Field(description="Without `uv`, such as `add requests` or `run main.py`.")
    path: str = Field(".", description="The project's folder in the workspace.")
    timeout: float = Field(300, gt=0, description="Seconds.")
    network: bool | None = Field(None, description="By default, only for commands that download.")

    class ToolConfig:
        effect = "run"
        origin = "files"
        offered = False
        timeout = code.TOOL_TIMEOUT

    def describe_call(self) -> Intent:
        command = f"uv {self.uv_command.removeprefix('uv ')}"
        return code.describe(command, network=self._online(), path=self.path)

    async def run(self) -> ToolResult:
        return await code.run_uv(self.uv_command, self.path, self.timeout, network=self._online())

    def _online(self) -> bool:
        return code.uv_needs_network(self.uv_command) if self.network is None else self.network
