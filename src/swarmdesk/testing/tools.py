"""Trying one of your own tools from a test."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from swarmdesk.core.results import ToolResult
from swarmdesk.events import ToolFinished


def run_tool(
    name: str,
    arguments: Mapping[str, Any] | None = None,
    *,
    agency: str | Path | None = None,
    agent: str | None = None,
    workspace: str | Path | None = None,
) -> ToolResult:
    """Run a tool as `swarmdesk tool run` does, and give its whole result.

    The tool really runs, but its record is thrown away, as is its workspace unless you give one.
    """
    from swarmdesk.runtime.desk import Desk
    from swarmdesk.store.store import Store

    class ScratchDesk(Desk):
        """Keeps its records in the temporary home."""

        @property
        def store(self) -> Store:
            if self._store is None:  # Made from no setting, since one may name a real database.
                self._store = Store(replace(self.settings, environment={}, env_values={}, toml={}))
            return self._store

    with tempfile.TemporaryDirectory() as folder:
        home = {"SWARMDESK_HOME": f"{folder}/home"}
        with ScratchDesk(agency, workspace or Path(folder, "workspace"), overrides=home) as desk:
            turn = desk.run_tool(name, arguments, agent=agent)
            results = [event for event in turn if isinstance(event, ToolFinished)]
            ending = turn.result()
    metadata = results[-1].metadata if results else {}
    return ToolResult(ending.error or ending.text, ending.status != "done", metadata)
