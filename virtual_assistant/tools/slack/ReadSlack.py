from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import slack


class ReadSlack(BaseTool):
    """Read a channel or thread. With no channel: all unread."""

    channel: str | None = None
    thread_ts: str | None = None
    limit: int = Field(20, ge=1, le=500)
    before: str | None = None
    account: str | None = None

    class ToolConfig:
        effect = "read"
        origin = "app"
        offered = True

    def run(self) -> str:
        if not self.channel:
            return slack.unread(limit=self.limit, account=self.account)
        return slack.read(**self.model_dump())
