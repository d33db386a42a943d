from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import people


class FindContact(BaseTool):
    """Find a person's email address by name, in contacts and past mail."""

    name: str = Field(min_length=1)
    account: str | None = None

    class ToolConfig:
        effect = "read"
        origin = "app"
        offered = False

    def run(self) -> str:
        return people.find(self.name, self.account)
