from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import Intent, ToolResult, slack


class SendSlackMessage(BaseTool):
    """Post to Slack, or reply under thread_ts."""

    channel: str = Field(description="#name, @person or id")
    text: str
    thread_ts: str | None = None
    account: str | None = None

    class ToolConfig:
        effect = "send"
        offered = True

    def describe_call(self) -> Intent:
        return slack.posting(**self.model_dump())

    def run(self) -> ToolResult:
        return slack.post(self.text, thread_ts=self.thread_ts)
