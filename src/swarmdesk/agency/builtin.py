"""What a user's agency takes from the built-in one, by reference, so that an upgrade reaches it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from swarmdesk.core.config_files import read_text
from swarmdesk.core.errors import UsageError
from swarmdesk.core.settings import Settings, builtin_agency
from swarmdesk.core.text import did_you_mean

if TYPE_CHECKING:
    from swarmdesk.tools.scanner import Found
    from swarmdesk.tools.spec import ToolSpec

INSTRUCTIONS = "instructions.md"
SHARED_INSTRUCTIONS = "shared_instructions.md"
SHARED = "shared"
"""In `include`: the tools and the instructions that all built-in agents have."""
# The tools at the top of an agent's folder have no category to be named by.
_TOP_LEVEL = {"virtual_assistant": "files", "researcher": "web"}


def builtin_agents() -> dict[str, Path]:
    """The folder of each agent that can be extended. A clone may have gained some."""
    folders = sorted(file.parent for file in builtin_agency().glob(f"*/{INSTRUCTIONS}"))
    return {each.name: each for each in folders if (each / f"{each.name}.py").is_file()}


@dataclass
class Inheritance:
    """The built-in tools and instructions that the agents of one agency refer to."""

    agents: Sequence[object]
    settings: Settings

    def shared_instructions(self) -> str:
        if not self._heirs or SHARED_INSTRUCTIONS in self._excluded_by_all:
            return ""
        return read_text(builtin_agency() / SHARED_INSTRUCTIONS)

    def tools_of(self, agent: object) -> "Found":
        """Raises for a name in `include` or `exclude` that means nothing."""
        from swarmdesk.tools.scanner import Found

        found = Found()
        include = [name for name in _listed(agent, "include") if name != SHARED]
        exclude = _listed(agent, "exclude")
        if include or exclude:
            self._check(agent, {*include, *exclude} - {INSTRUCTIONS, SHARED_INSTRUCTIONS})
        if self._heirs:
            found.add(self.shared_tools)
        if extends := getattr(agent, "extends", None):
            found.add(self._scan(extends))
        if include:
            found.tools += [t for t, names in self._names.items() if not names.isdisjoint(include)]
        left_out = {*exclude, *self._excluded_by_all}
        kept = {t.name: t for t in found.tools if left_out.isdisjoint((t.name, t.category))}
        return replace(found, tools=list(kept.values()))

    def named(self, names: Collection[str]) -> list["ToolSpec"]:
        """Built-in tools that an agent gets without asking for them."""
        tools = [tool for tool in self.shared_tools.tools if tool.name in names]
        if len(tools) < len(names):
            tools += [tool for tool in self._names if tool.name in names]
        return tools

    @cached_property
    def shared_tools(self) -> "Found":
        return self._scan("shared_tools")

    @cached_property
    def _heirs(self) -> list[object]:
        heirs = []
        for agent in self.agents:
            if getattr(agent, "extends", None) or SHARED in _listed(agent, "include"):
                heirs.append(agent)
        return heirs

    @cached_property
    def _excluded_by_all(self) -> set[str]:
        """Of what is shared, the other agents get only what some heir has kept."""
        shared = {SHARED_INSTRUCTIONS, *(tool.name for tool in self.shared_tools.tools)}
        return shared.intersection(*(_listed(heir, "exclude") for heir in self._heirs or [None]))

    @cached_property
    def _names(self) -> dict["ToolSpec", set[str]]:
        """What each built-in agent's tools answer to."""
        names = {}
        for agent in builtin_agents():
            for tool in self._scan(agent).tools:
                at_top = tool.category == "general"
                names[tool] = {tool.name, _TOP_LEVEL.get(agent, agent) if at_top else tool.category}
        return names

    def _check(self, agent: object, given: Iterable[str]) -> None:
        tools = {tool.name for tool in (*self._names, *self.shared_tools.tools)}
        categories = set().union(*self._names.values()) - tools
        for name in sorted(set(given) - tools - categories):
            hint = did_you_mean(name, tools | categories)
            raise UsageError(
                f"The agent {getattr(agent, 'name', '')} names {name!r}, which is no built-in tool "
                f"or category. {hint or 'The categories are: ' + ', '.join(sorted(categories))}"
            )

    def _scan(self, name: str) -> "Found":
        from swarmdesk.tools.scanner import Scanner

        top = builtin_agency() / name
        # As its own root it is imported under a private name, apart from the user's namesake.
        scanner = Scanner(replace(self.settings, agency=top))
        if name == "shared_tools":
            scanner.scan_tools(top)
        else:
            scanner.scan_agent(top)
        tools = [replace(t, source=f"built-in {name}/{t.source}") for t in scanner.found.tools]
        return replace(scanner.found, tools=tools)


def _listed(agent: object, option: str) -> list[str]:
    return list(getattr(agent, option, ()))
