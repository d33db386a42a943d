from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import mail


class ListDrafts(BaseTool):
    """List unsent email drafts, with the draft_id that SendDraft takes."""

    limit: int = Field(20, ge=1, le=500)
    account: str | None = None

    class ToolConfig:
        effect = "read"
        origin = "app"
        offered = False

    def run(self) -> str:
        return mail.list_drafts(**self.model_dump())
