from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import mail


class OrganizeEmails(BaseTool):
    """Add or remove labels, by name. Remove INBOX to archive, UNREAD to mark read."""

    message_ids: list[str] = Field(min_length=1, max_length=100)
    add: list[str] = []
    remove: list[str] = []
    account: str | None = None

    class ToolConfig:
        effect = "edit"
        offered = True

    def run(self) -> str:
        return mail.organize(**self.model_dump())
