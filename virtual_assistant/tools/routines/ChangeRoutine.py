from typing import Literal

from agency_swarm.tools import BaseTool

from swarmdesk import Intent, routines


class ChangeRoutine(BaseTool):
    """Pause, resume or remove a routine (a scheduled task). To edit one, remove it and add it again."""

    name: str
    action: Literal["pause", "resume", "remove"]

    class ToolConfig:
        effect = "send"
        offered = False

    def describe_call(self) -> Intent:
        return routines.changing(self.name, self.action)

    def run(self) -> str:
        return routines.change(self.name, self.action)
