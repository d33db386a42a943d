from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import Intent, mail


class SaveAttachments(BaseTool):
    """Download an email's attachments into the workspace, where they can be read."""

    message_id: str
    names: list[str] = Field([], description="File names. Default: all.")
    folder: str = "attachments"
    account: str | None = None

    class ToolConfig:
        effect = "edit"
        origin = "app"
        offered = False

    def describe_call(self) -> Intent:
        return mail.saving_attachments(
            self.message_id, self.names, self.folder, account=self.account
        )

    def run(self) -> str:
        return mail.save_attachments(self.message_id, self.names)
