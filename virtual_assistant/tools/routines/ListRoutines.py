from agency_swarm.tools import BaseTool

from swarmdesk import routines


class ListRoutines(BaseTool):
    """List the user's routines (scheduled and recurring tasks), with their status and next run."""

    class ToolConfig:
        effect = "read"
        origin = "files"
        offered = False

    def run(self) -> object:
        return routines.listing()
