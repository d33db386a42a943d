from typing import Literal

from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import Intent, scheduling


class AnswerInvitation(BaseTool):
    """Accept or decline an invitation to a calendar event or meeting (RSVP)."""

    event_id: str = Field(description="From ListEvents: an id for one occurrence, or a series.")
    response: Literal["accepted", "declined", "tentative"]
    calendar: str = "primary"
    account: str | None = None

    class ToolConfig:
        effect = "send"
        offered = False

    def describe_call(self) -> Intent:
        return scheduling.answering(
            self.event_id, self.response, self.calendar, account=self.account
        )

    def run(self) -> str:
        return scheduling.answer(self.event_id, self.response, self.calendar)
