from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import slack


class FindSlackUser(BaseTool):
    """Look up a person in Slack: handle, id, title, email address and time zone."""

    name: str = Field(min_length=1, description="A name, handle or email address.")
    account: str | None = None

    class ToolConfig:
        effect = "read"
        origin = "app"
        offered = False

    def run(self) -> str:
        return slack.find_user(self.name, account=self.account)
