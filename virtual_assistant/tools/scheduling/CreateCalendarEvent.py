from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import Intent, ToolResult, scheduling


class CreateCalendarEvent(BaseTool):
    """Create an event and invite attendees. A bare date as start is all day."""

    title: str
    start: str
    duration_minutes: int | None = Field(None, ge=1, le=527_040)
    end: str | None = None
    timezone: str | None = None
    attendees: list[str] = []
    description: str = ""
    location: str = ""
    repeat: str | None = Field(None, description="weekly, or an RRULE")
    video: bool = False
    calendar: str = "primary"
    account: str | None = None

    class ToolConfig:
        effect = "send"
        offered = True

    def describe_call(self) -> Intent:
        return scheduling.creating(scheduling.Booking(**self.model_dump()))

    def run(self) -> ToolResult:
        return scheduling.create(scheduling.Booking(**self.model_dump()))
