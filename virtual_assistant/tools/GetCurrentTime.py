from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import clock, current_call


class GetCurrentTime(BaseTool):
    """The date and time now."""

    timezone: str | None = Field(None, description="IANA name. Default: the user's.")

    class ToolConfig:
        effect = "read"
        offered = True

    def run(self) -> str:
        return clock.now(current_call().settings, self.timezone)
