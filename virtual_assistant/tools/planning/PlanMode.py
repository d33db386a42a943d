from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import Intent, ToolResult, planning


class PlanMode(BaseTool):
    """Plan before a large or risky job: only read until the user accepts your plan."""

    plan: str | None = Field(
        None, description="Leave out to begin planning. Then give it, in Markdown, to ask the user."
    )

    class ToolConfig:
        effect = "read"
        offered = False

    def describe_call(self) -> Intent:
        return planning.proposing(self.plan)

    def run(self) -> ToolResult:
        return planning.plan_mode(self.plan)
