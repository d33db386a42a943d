from agency_swarm.tools import BaseTool

from swarmdesk import Intent, ToolResult, memory


class ForgetMemory(BaseTool):
    """Forget a saved memory, deleting it by its key."""

    key: str

    class ToolConfig:
        effect = "edit"
        offered = False

    def describe_call(self) -> Intent:
        return memory.changing(self.key)

    def run(self) -> ToolResult:
        return memory.forget(self.key)
