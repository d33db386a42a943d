from typing import Literal

from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import Intent, routines


class AddRoutine(BaseTool):
    """Schedule a task or reminder to run by itself: recurring (every day, weekday, week or month),
    once later, or whenever matching mail arrives. Give one of cron, at and mail. The user approves it.
    """

    name: str = Field(description="A short name, such as morning-brief.")
    text: str = Field(
        description="The whole task. Each run starts afresh, without this conversation."
    )
    cron: str | None = Field(
        None, description="In local time: '15 7 * * 1-5' is weekdays at 07:15."
    )
    at: str | None = Field(None, description="One local time, such as 2027-03-12T09:00.")
    mail: str | None = Field(None, description="A Gmail query. Each new match starts one run.")
    timezone: str | None = Field(None, description="An IANA name. Default: the user's zone.")
    mode: Literal["plan", "ask", "auto", "full"] = Field(
        "ask",
        description="plan only reads; under ask, sends wait for approval. Keep ask unless told.",
    )
    allow: list[str] = Field(
        [],
        description="What may run unasked, only if the user said so: SendEmail(to=ana@example.com).",
    )
    max_cost: float | None = Field(None, description="Dollars for each run.")

    class ToolConfig:
        effect = "send"
        offered = False

    def describe_call(self) -> Intent:
        return routines.adding(**self.model_dump())

    def run(self) -> str:
        return routines.add(**self.model_dump())
