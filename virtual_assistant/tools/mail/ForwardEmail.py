from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import Intent, ToolResult, mail


class ForwardEmail(BaseTool):
    """Forward an email, with its attachments, to other people."""

    message_id: str
    to: list[str]
    body: str = Field("", description="A note to put above it.")
    account: str | None = None

    class ToolConfig:
        effect = "send"
        offered = False

    def describe_call(self) -> Intent:
        return mail.forwarding(self.message_id, self.to, self.body, account=self.account)

    def run(self) -> ToolResult:
        return mail.forward(self.message_id, self.body)
