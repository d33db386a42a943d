"""The Agent class for an agency's own files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import agency_swarm

from swarmdesk.core.config_files import read_text


class Agent(agency_swarm.Agent):
    """An agency-swarm agent that takes `instructions.md` and `tools/` from `folder`.

    Swarmdesk loads the tools itself, so `tools` may hold any kind that a tools folder may.
    """

    def __init__(
        self, *, folder: str | Path | None = None, tools: Sequence[object] = (), **options: Any
    ) -> None:
        self.folder = Path(folder).resolve() if folder else None
        self.given_tools = list(tools)
        if self.folder:
            options.setdefault("name", self.folder.name)
        super().__init__(**options)
        if self.folder and not self.instructions:
            self.instructions = read_text(self.folder / "instructions.md")
