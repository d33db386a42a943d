from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import slack


class SearchSlack(BaseTool):
    """Search Slack messages in all channels, newest first."""

    query: str = Field(
        min_length=1, description="Words, with such filters as in:#general from:@ana"
    )
    limit: int = Field(20, ge=1, le=500)
    account: str | None = None

    class ToolConfig:
        effect = "read"
        origin = "app"
        offered = False

    def run(self) -> str:
        return slack.search(**self.model_dump())
