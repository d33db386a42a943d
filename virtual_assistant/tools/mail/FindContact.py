from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import mail


class FindContact(BaseTool):
    """Find a person's email address by name, in contacts and past mail."""

    name: str = Field(min_length=1)
    account: str | None = None

    class ToolConfig:
        effect = "read"
        origin = "app"
        offered = False

    def run(self) -> str:
        return mail.find_contact(self.name, account=self.account)
