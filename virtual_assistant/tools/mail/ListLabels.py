from agency_swarm.tools import BaseTool

from swarmdesk import mail


class ListLabels(BaseTool):
    """List the mailbox's labels (folders)."""

    account: str | None = None

    class ToolConfig:
        effect = "read"
        origin = "app"
        offered = False

    def run(self) -> str:
        return mail.list_labels(account=self.account)
