"""All that one agent can call, and which part of it is offered in the prompt."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from pathlib import Path, PurePath
from typing import Protocol

from swarmdesk.apps.composio.gateway import NO_KEY
from swarmdesk.call import Call
from swarmdesk.core.concurrency import in_thread
from swarmdesk.core.errors import ToolError
from swarmdesk.core.text import did_you_mean
from swarmdesk.tools import composio
from swarmdesk.tools.mcp.server_tools import McpServer, gather
from swarmdesk.tools.spec import PORTABLE_NAME, LoadError, ToolSpec

_INDEX_BYTES = 1000
_NAMES_PER_CATEGORY = 16
_INDEX_HEADING = "More tools, by category (FindTools gives arguments, ExecuteTool runs):"
_INDEX_END = "\n- and more: use SearchTools"
_ARGUMENT_NAME = re.compile(r"[\w.-]{1,64}", re.ASCII)
_MOST_OFFERED = 100
_ALWAYS = ("ManageConnections", "SearchTools", "FindTools", "ExecuteTool")


class Limits(Protocol):
    """An agent's rights, as far as they decide what it is shown."""

    def reaches(self, app: str) -> bool: ...
    def refusal(self, name: str, category: str, *, is_app: bool) -> str | None: ...


class Catalogue:
    """One agent's tools. Those that its rights close are neither offered, found nor run."""

    def __init__(
        self,
        tools: Iterable[ToolSpec],
        errors: Sequence[LoadError],
        room: int,
        rights: Limits,
        *,
        servers: Sequence[McpServer] = (),
        absent: Mapping[str, str] | None = None,
        skill_folders: Sequence[Path] = (),
    ) -> None:
        """`room` is the number of bytes that the tools and their index may take in each request.

        `absent` says, by name, why a tool is left out.
        """
        self.tools: dict[str, ToolSpec] = {}
        """Those on this machine. An MCP server's are not known until it has run."""
        self.errors = list(dict.fromkeys(errors))
        self.servers = servers
        self.skill_folders = skill_folders
        self._absent = absent or {}
        self.rights = rights
        self.withheld: dict[str, ToolSpec] = {}
        for tool in tools:
            if tool.name not in _ALWAYS and rights.refusal(tool.name, tool.category, is_app=False):
                self.withheld[tool.name] = tool
            elif first := self.tools.get(tool.name):
                cause = f"{tool.name} is already defined in {first.source}. Rename one of them."
                self.errors.append(LoadError(tool.source, tool.line, cause))
            else:
                self.tools[tool.name] = tool
        self.offered = [t for t in self.tools.values() if t.offered and _providers_accept(t)]
        room -= sum(map(prompt_bytes, self.offered))
        index_bytes = _size(self._write_index(_INDEX_BYTES))
        self._offer_what_fits(room - index_bytes)
        self._index = self._write_index(index_bytes)

    def index(self) -> str:
        """The lines of the prompt that name what is not offered directly."""
        return self._index

    def categories(self) -> list[str]:
        local = {tool.category for tool in self.tools.values()}
        return sorted(local | {server.name for server in self.servers})

    def served(
        self, servers: Iterable[McpServer] | None = None, *, live: bool = False
    ) -> tuple[list[ToolSpec], list[LoadError]]:
        """The tools of its MCP servers, and the servers' faults. It may block for seconds."""
        tools, errors = gather(self.servers if servers is None else servers, live=live)
        return [tool for tool in self.permitted(tools) if tool.name not in self.tools], errors

    def refusal(self, name: str, category: str) -> str | None:
        """Why the agent may not use a tool, wherever that comes from."""
        if name in self.tools:
            return None
        is_app = name not in self.withheld and name.isupper() and not self._servers_of(name)
        return self.rights.refusal(name, category, is_app=is_app)

    def permitted(self, tools: Iterable[ToolSpec]) -> Iterator[ToolSpec]:
        return (tool for tool in tools if not self.refusal(tool.name, tool.category))

    def may_have(self, name: str) -> bool:
        """Whether this is the catalogue to ask for a tool, or for why it is missing."""
        own = name in self.tools or name in self._absent
        return own or bool(self._servers_of(name) or self._errors_about(name))

    async def resolve(self, call: Call, name: str) -> ToolSpec:
        if tool := self.tools.get(name) or self.withheld.get(name):
            return tool
        if name in self._absent:
            raise ToolError(self._absent[name])
        composio.refuse_meta_tool(name)
        if self._servers_of(name):
            return await in_thread(lambda: self._from_server(call, name))
        has_key = call.settings.get("COMPOSIO_API_KEY")
        if faults := self._errors_about(name):
            raise ToolError(f"{name} did not load. {' '.join(map(str, faults[:3]))}")
        if has_key and "_" in name and (tool := await composio.find_action(call, name)):
            return tool
        served = (await in_thread(self.served))[0] if self.servers and not name.isupper() else []
        # A server's tool without its prefix, or a dotted name as providers would spell it.
        meant = [tool for tool in served if tool.name == f"{tool.category}_{name}"]
        meant += [tool for tool in self.tools.values() if tool.name.replace(".", "_") == name]
        if len(meant) == 1:
            return meant[0]
        message = _no_such_tool(call, name, [*self.tools.values(), *served])
        if not has_key and name.isupper():
            message += f" {NO_KEY}"
        elif self.errors:
            message += (
                f" It may be in a file that did not load: {' '.join(map(str, self.errors[:3]))}"
            )
        raise ToolError(message)

    def _servers_of(self, name: str) -> list[McpServer]:
        return [server for server in self.servers if name.startswith(f"{server.name}_")]

    def _from_server(self, call: Call, name: str) -> ToolSpec:
        for live in (False, True):
            tools, errors = gather(self._servers_of(name), live=live, patient=True)
            if found := [tool for tool in tools if tool.name == name]:
                return found[0]
            if errors:
                raise ToolError(errors[0].cause)
        raise ToolError(_no_such_tool(call, name, tools))

    def _errors_about(self, name: str) -> list[LoadError]:
        def folded(text: str) -> str:
            return text.replace("_", "").casefold()

        return [error for error in self.errors if folded(PurePath(error.file).stem) == folded(name)]

    def _offer_what_fits(self, room: int) -> None:
        """Small categories first, so that a thousand tools in one cannot hide a new one."""
        candidates = [tool for tool in self.tools.values() if tool.offered is None]
        sizes = Counter(tool.category for tool in candidates)
        for tool in sorted(candidates, key=lambda each: sizes[each.category]):
            fits = len(tool.description) < room and (size := prompt_bytes(tool)) <= room
            if fits and _providers_accept(tool) and len(self.offered) < _MOST_OFFERED:
                self.offered.append(tool)
                room -= size

    def _write_index(self, room: int) -> str:
        offered = {tool.name for tool in self.offered}
        groups: dict[str, list[str]] = {}
        for tool in self.tools.values():
            if tool.name not in offered:
                groups.setdefault(tool.category, []).append(tool.name)
        lines = {server.name: f"\n- {server.name}: an MCP server" for server in self.servers}
        whole = {name: f"\n- {name}: {', '.join(names)}" for name, names in groups.items()}
        for name, names in groups.items():
            lines[name] = min(whole[name], f"\n- {name}: {len(names)} tools", key=len)
        if not lines:
            return ""
        room -= _size(_INDEX_HEADING) + sum(map(_size, lines.values()))
        if room < 0:
            room -= _size(_INDEX_END)
            while room < 0 and lines:
                room += _size(lines.popitem()[1])
            return _INDEX_HEADING + "".join(lines.values()) + _INDEX_END
        for name in sorted(groups, key=lambda each: len(groups[each])):
            extra = _size(whole[name]) - _size(lines[name])
            if len(groups[name]) <= _NAMES_PER_CATEGORY and extra <= room:
                lines[name], room = whole[name], room - extra
        return _INDEX_HEADING + "".join(lines.values())


active_catalogue: ContextVar[Catalogue] = ContextVar("swarmdesk_catalogue")
"""The catalogue of the agent whose call is running."""


def prompt_bytes(tool: ToolSpec) -> int:
    """Its size in a request, in the wordier of the two APIs."""
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return len(json.dumps({"type": "function", "function": function})) + len(", ")


def _providers_accept(tool: ToolSpec) -> bool:
    """One that they would refuse keeps its names, and is reached through ExecuteTool."""
    arguments = tool.parameters.get("properties", {})
    return bool(PORTABLE_NAME.fullmatch(tool.name)) and all(
        map(_ARGUMENT_NAME.fullmatch, arguments)
    )


def _no_such_tool(call: Call, name: str, tools: Iterable[ToolSpec]) -> str:
    way = "`swarmdesk tools`" if call.typed_by_user else "SearchTools"
    hint = did_you_mean(name, (tool.name for tool in tools)) or f"Find one with {way}."
    return f"There is no tool named {name[:100]!r}. {hint}"


def _size(text: str) -> int:
    return len(json.dumps(text)) - len('""')
