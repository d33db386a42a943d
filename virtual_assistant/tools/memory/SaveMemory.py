from agency_swarm.tools import BaseTool

from swarmdesk import Intent, ToolResult, memory


class SaveMemory(BaseTool):
    """Remember a lasting fact or preference for later threads. Replaces the key's text."""

    key: str
    value: str

    class ToolConfig:
        effect = "edit"
        offered = True

    def describe_call(self) -> Intent:
        return memory.changing(self.key, self.value)

    def run(self) -> ToolResult:
        return memory.save(self.key, self.value)
