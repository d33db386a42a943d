"""The wheel carries agency.py, so it must also carry any agent that was added to this clone."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class FurtherAgents(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        for instructions in Path(self.root).glob("*/instructions.md"):
            if instructions.parent.name in (*self.build_config.only_include, "workspace"):
                continue
            for file in instructions.parent.rglob("*"):
                name = str(file.relative_to(self.root))
                if file.is_file() and not self.build_config.path_is_excluded(name):
                    build_data["force_include"][str(file)] = f"swarmdesk/_agency/{name}"
