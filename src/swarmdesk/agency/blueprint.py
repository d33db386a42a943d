"""An agency as loaded: read from the user's objects, which are never run themselves."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from agency_swarm import Agency, Agent
from agents import WebSearchTool

from swarmdesk.agency import toolbox
from swarmdesk.agency.agent_model import model_of
from swarmdesk.agency.builtin import Inheritance
from swarmdesk.agency.versions import NOT_AGENTS
from swarmdesk.apps.composio.gateway import Gateway
from swarmdesk.catalogue.catalogue import Catalogue
from swarmdesk.core.config_files import read_text
from swarmdesk.core.errors import ToolError, UsageError
from swarmdesk.core.settings import Settings
from swarmdesk.models.spec import ModelSpec
from swarmdesk.policy import rules
from swarmdesk.policy.rights import Rights, check_names, mistake, read_rights
from swarmdesk.tools import framework_internals
from swarmdesk.tools.spec import NOT_LOADED, LoadError, ToolSpec

_BYTES_PER_FLOW = 430
_BYTES_OF_REQUEST = 400
COLLECT = "collect_results"
"""The tool with which an agent takes the answers of its background delegations."""


@dataclass(frozen=True)
class Member:
    """One agent of a loaded agency, with its tools and its rights."""

    template: Agent
    id: str
    """The name of its folder, which `--agent` takes and events give."""
    folder: Path | None
    catalogue: Catalogue
    instructions: str
    """Those that it inherits, then its own, unless a function makes them at each step."""
    rights: Rights

    def model(self, settings: Settings) -> ModelSpec:
        if spec := model_of(self.template, settings):
            return spec
        raise UsageError(
            f"The model of {self.id} is a {type(self.template.model).__name__}, which Swarmdesk "
            "cannot journal. Give the agent a model's name instead."
        )


@dataclass(frozen=True)
class Blueprint:
    """A loaded agency. Each run builds its own agents from it."""

    members: Mapping[str, Member]
    """By id. The entry agent comes first."""
    flows: Sequence[tuple[str, str, type]]
    """Sender, recipient, and the SendMessage or Handoff class between them."""
    shared_instructions: str
    context: Mapping[str, Any]
    folders: Sequence[Path] = ()
    """Where its agents and tools were found."""

    @property
    def errors(self) -> list[LoadError]:
        every: list[LoadError] = []
        for member in self.members.values():
            every += member.catalogue.errors
        return list(dict.fromkeys(every))

    @property
    def notices(self) -> list[str]:
        """What the user is told once in each thread: what is left out, and what is replaced."""
        texts = [f"{NOT_LOADED} {error}" for error in self.errors]
        given: list[object] = []
        for member in self.members.values():
            given += toolbox.given_tools(member.template)
        if any(isinstance(tool, WebSearchTool) for tool in given):
            texts.append(
                "The hosted WebSearchTool is replaced by Swarmdesk's WebSearch and WebFetch, "
                "without any filters that it was given."
            )
        return texts

    def check_rules(self, settings: Settings, allow: Iterable[str], deny: Iterable[str]) -> None:
        """Refuse a rule, of a run's or of the settings', that could never match."""
        catalogues = [member.catalogue for member in self.members.values()]
        tools: dict[str, ToolSpec] = {}
        for catalogue in catalogues:
            tools |= catalogue.withheld | catalogue.tools

        def check(rule: rules.Rule, *, denies: bool) -> None:
            rules.refuse_unknown_agent(rule, self.members, tools.values())
            is_missing = rule.tool not in tools and any(c.may_have(rule.tool) for c in catalogues)
            if denies and not is_missing:
                rules.refuse_misspelt(rule, tools)

        for text in (*allow, *settings.strings("allow")):
            check(rules.parse_rule(text), denies=False)
        for text in (*deny, *settings.strings("deny")):
            check(rules.parse_rule(text), denies=True)
        for member in self.members.values():
            for rule in member.rights.deny:
                try:
                    check(rule, denies=True)
                except UsageError as error:
                    raise mistake(settings, member.id, rule.text, str(error)) from None

    def idle_settings(self, settings: Settings, deny: Iterable[str] = ()) -> list[str]:
        """A sentence for each deny rule and each effect that is set for a tool which nobody has."""
        texts = [*deny, *settings.strings("deny")]
        known = ["send_message", COLLECT]
        for member in self.members.values():
            texts += [rule.text for rule in member.rights.deny]
            known += [*member.catalogue.tools, *member.catalogue.withheld]
            known.append(f"transfer_to_{member.template.name.replace(' ', '_')}")
        catalogues = [member.catalogue for member in self.members.values()]
        has_actions = bool(settings.get("COMPOSIO_API_KEY")) or any(c.servers for c in catalogues)

        def is_idle(name: str) -> bool:
            if any(each.may_have(name) for each in catalogues) or name.startswith("send_message"):
                return False
            return rules.names_nothing(name, known, may_be_an_actions=has_actions)

        advice = "See `swarmdesk tools` for the names."
        found = []
        for text in dict.fromkeys(texts):
            if is_idle(rules.parse_rule(text).tool):
                found.append(
                    f"The deny rule {text} names no tool, so it protects nothing. {advice}"
                )
        for name in filter(is_idle, settings.effects):
            found.append(f"There is no tool {name}, so its effect is set in vain. {advice}")
        return found

    def member(self, name: str | None) -> Member:
        for member in self.members.values():
            if name is None or name in (member.id, member.template.name):
                return member
        raise UsageError(f"There is no agent {name!r}. Choose one of: {', '.join(self.members)}.")


def read_blueprint(agency: Agency, settings: Settings) -> Blueprint:
    """Take the agents, flows and tools out of a user's `Agency`, which is left unchanged."""
    root = settings.agency
    agents = list(
        {id(agent): agent for agent in (*agency.entry_points, *agency.agents.values())}.values()
    )
    folders = {agent.name: _folder_of(agent, root) for agent in agents}
    ids = {name: folder.name if folder else _slug(name) for name, folder in folders.items()}
    if len(set(ids.values())) < len(ids):
        ids = {name: _slug(name) for name in ids}
    flows = [(ids[a], ids[b], kind) for a, b, kind in framework_internals.flows_of(agency)]
    inheritance = Inheritance(agents, settings)
    shared_text = _joined(inheritance.shared_instructions(), _shared_instructions(agency, root))
    shared = toolbox.shared_tools(agency, settings)

    given_rights = read_rights(settings)
    check_names(settings, list(ids.values()), cache(lambda: _toolkits(settings)))
    members = {}
    for agent in agents:
        name, folder = ids[agent.name], folders[agent.name]
        own_text = _fixed_instructions(agent)
        reached = {recipient for sender, recipient, _ in flows if sender == name}
        team = [f"{a.name} {a.name} {a.description}" for a in agents if ids[a.name] in reached]
        taken = len(json.dumps([shared_text, own_text, str(settings.workspace), team]))
        taken += _BYTES_OF_REQUEST + _BYTES_PER_FLOW * sum(sender == name for sender, _, _ in flows)
        room = int(settings.number("SWARMDESK_PROMPT_BYTES")) - taken
        rights = given_rights.get(name, Rights(name)).closing(getattr(agent, "closed_apps", ()))
        catalogue = toolbox.catalogue_for(agent, folder, shared, inheritance, room, rights)
        members[name] = Member(agent, name, folder, catalogue, own_text, rights)
    watched = [*folders.values(), root / (agency.shared_tools_folder or "shared_tools")]
    for agent in agents:
        for option in ("tools_folder", "schemas_folder"):
            watched.append(toolbox.named_folder(agent, option, folders[agent.name], root))
    return Blueprint(members, flows, shared_text, agency.user_context, [*filter(None, watched)])


def _toolkits(settings: Settings) -> list[str] | None:
    """Composio's apps. None where it cannot be asked, and a name that is none opens nothing."""
    if not settings.get("COMPOSIO_API_KEY"):
        return None
    try:
        with Gateway(settings) as gateway:
            return gateway.toolkits()
    except ToolError:
        return None


def _shared_instructions(agency: Agency, root: Path) -> str:
    file = root / "shared_instructions.md"
    given = agency.shared_instructions
    # The framework takes a path that it does not find for the text itself.
    return (read_text(file) if not given or given.endswith(file.name) else given).strip()


def _fixed_instructions(agent: Agent) -> str:
    own = agent.instructions if isinstance(agent.instructions, str) else ""
    return _joined(getattr(agent, "inherited_instructions", ""), own)


def _joined(*texts: str) -> str:
    return "\n\n".join(text.strip() for text in texts if text.strip())


def _folder_of(agent: Agent, root: Path) -> Path | None:
    """A stock agent does not know its folder, so it is found by name or by its instructions."""
    if folder := getattr(agent, "folder", None):
        return Path(folder)
    folders = []
    for path in sorted(root.iterdir()):
        if path.is_dir() and path.name not in NOT_AGENTS and not path.name.startswith("."):
            folders.append(path)
    for folder in folders:
        if folder.name.replace("_", "").lower() == _slug(agent.name).replace("_", ""):
            return folder
    text = agent.instructions.strip() if isinstance(agent.instructions, str) else ""
    return next(
        (f for f in folders if text and read_text(f / "instructions.md").strip() == text), None
    )


def _slug(name: str) -> str:
    return re.sub(r"\W+", "_", name.strip()).lower()
