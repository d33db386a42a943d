"""All that one agent can call, and which part of it is offered in the prompt."""

import difflib
import json
from collections.abc import Iterable, Sequence
from contextvars import ContextVar

from swarmdesk.apps.gateway import NO_KEY
from swarmdesk.call import current_call
from swarmdesk.core.errors import ToolError
from swarmdesk.tools import composio
from swarmdesk.tools.spec import LoadError, ToolSpec

_INDEX_BYTES = 900
_NAMES_PER_CATEGORY = 12


class Catalogue:
    def __init__(self, tools: Iterable[ToolSpec], errors: Sequence[LoadError], room: int) -> None:
        """`room` is the number of bytes that the tools may take in each request."""
        self.tools: dict[str, ToolSpec] = {}
        self.errors = list(errors)
        for tool in tools:
            if first := self.tools.get(tool.name):
                cause = f"{tool.name} is already defined in {first.source}. Rename one of them."
                self.errors.append(LoadError(tool.source, None, cause))
            else:
                self.tools[tool.name] = tool
        self.offered = self._choose(room - _INDEX_BYTES)

    def index(self) -> str:
        """The lines of the prompt that name what is not offered directly."""
        categories: dict[str, list[str]] = {}
        offered = {tool.name for tool in self.offered}
        for tool in self.tools.values():
            if tool.name not in offered:
                categories.setdefault(tool.category, []).append(tool.name)
        if not categories:
            return ""
        text = "More tools, by category (FindTools gives arguments, ExecuteTool runs):"
        for category, names in sorted(categories.items(), key=lambda each: len(each[1])):
            listed = (
                ", ".join(names) if len(names) <= _NAMES_PER_CATEGORY else f"{len(names)} tools"
            )
            line = f"\n- {category}: {listed}"
            if len(json.dumps(text + line)) > _INDEX_BYTES - 30:
                return f"{text}\n- and more: use SearchTools"
            text += line
        return text

    async def resolve(self, name: str) -> ToolSpec:
        if tool := self.tools.get(name):
            return tool
        composio.refuse_meta_tool(name)
        has_key = current_call().settings.get("COMPOSIO_API_KEY")
        if has_key and "_" in name and (tool := await composio.find_action(name)):
            return tool
        close = difflib.get_close_matches(name, self.tools, 3)
        hint = f"Did you mean {' or '.join(close)}?" if close else "Find one with SearchTools."
        missing_key = f" {NO_KEY}" if not has_key and name.isupper() else ""
        raise ToolError(f"There is no tool named {name!r}. {hint}{missing_key}")

    def _choose(self, room: int) -> list[ToolSpec]:
        chosen = [tool for tool in self.tools.values() if tool.offered]
        room -= sum(map(prompt_bytes, chosen))
        for tool in self.tools.values():
            if tool.offered is None and (size := prompt_bytes(tool)) <= room:
                chosen.append(tool)
                room -= size
        return chosen


active_catalogue: ContextVar[Catalogue] = ContextVar("swarmdesk_catalogue")
"""The catalogue of the agent whose call is running."""


def prompt_bytes(tool: ToolSpec) -> int:
    """Its size in a request, in the wordier of the two APIs."""
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return len(json.dumps({"type": "function", "function": function})) + len(", ")
