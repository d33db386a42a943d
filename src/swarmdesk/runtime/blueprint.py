"""An agency as loaded: read from the user's objects, which are never run themselves."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agency_swarm import Agency, Agent, SendMessage
from agency_swarm.agent.constants import FRAMEWORK_DEFAULT_MODEL
from agents import ModelSettings, OpenAIChatCompletionsModel, OpenAIResponsesModel
from agents.models import get_default_model_settings

from swarmdesk.core.config_files import read_text
from swarmdesk.core.errors import UsageError
from swarmdesk.core.settings import Settings
from swarmdesk.models.spec import Api, ModelSpec, model_spec
from swarmdesk.tools.catalogue import Catalogue
from swarmdesk.tools.folders import load_folder
from swarmdesk.tools.formats import to_spec
from swarmdesk.tools.spec import LoadError, ToolSpec

_BYTES_PER_FLOW = 350


@dataclass(frozen=True)
class Member:
    template: Agent
    id: str
    """The name of its folder, which `--agent` takes and events give."""
    folder: Path | None
    catalogue: Catalogue

    def model(self, settings: Settings) -> ModelSpec:
        model: Any = self.template.model
        if model is None or isinstance(model, str):
            # The framework fills in its own default, which cannot be told from a choice of it.
            return model_spec(settings, None if model == FRAMEWORK_DEFAULT_MODEL else model)
        if isinstance(model, OpenAIChatCompletionsModel | OpenAIResponsesModel):
            api: Api = "chat" if isinstance(model, OpenAIChatCompletionsModel) else "responses"
            url, key = str(model._client.base_url).rstrip("/"), model._client.api_key
            return model_spec(settings, model.model, api=api, base_url=url, key=key)
        if type(model).__name__ == "LitellmModel":
            return model_spec(
                settings, model.model, api="litellm", base_url=model.base_url, key=model.api_key
            )
        raise UsageError(
            f"The model of {self.id} is a {type(model).__name__}, which Swarmdesk cannot journal. "
            "Give the agent a model's name instead."
        )

    def options(self, resolved: ModelSettings) -> dict[str, Any]:
        """The agent's model settings, less those that the framework assumed for its default model."""
        options = {
            name: value for name, value in resolved.to_json_dict().items() if value is not None
        }
        if self.template.model == FRAMEWORK_DEFAULT_MODEL:
            assumed = get_default_model_settings(FRAMEWORK_DEFAULT_MODEL).to_json_dict()
            options = {name: value for name, value in options.items() if assumed.get(name) != value}
        if "reasoning" in options:
            options["reasoning"] = {k: v for k, v in options["reasoning"].items() if v is not None}
        return options


@dataclass(frozen=True)
class Blueprint:
    members: Mapping[str, Member]
    """By id. The entry agent comes first."""
    flows: Sequence[tuple[str, str, type]]
    """Sender, recipient, and the SendMessage or Handoff class between them."""
    shared_instructions: str
    context: Mapping[str, Any]

    @property
    def errors(self) -> list[LoadError]:
        every = (error for member in self.members.values() for error in member.catalogue.errors)
        return list(dict.fromkeys(every))

    def member(self, name: str | None) -> Member:
        for member in self.members.values():
            if name is None or name in (member.id, member.template.name):
                return member
        raise UsageError(f"There is no agent {name!r}. Choose one of: {', '.join(self.members)}.")


def read_blueprint(agency: Agency, settings: Settings) -> Blueprint:
    root = settings.agency
    agents = list(
        {id(agent): agent for agent in (*agency.entry_points, *agency.agents.values())}.values()
    )
    folders = {agent.name: _folder_of(agent, root) for agent in agents}
    ids = {name: folder.name if folder else _slug(name) for name, folder in folders.items()}
    if len(set(ids.values())) < len(ids):
        ids = {name: _slug(name) for name in ids}
    flows = [(ids[sender], ids[recipient], kind) for sender, recipient, kind in _flows(agency)]
    shared_text = _shared_instructions(agency, root)
    shared_tools, shared_errors = load_folder(root, root / "shared_tools")

    members = {}
    for agent in agents:
        folder = folders[agent.name]
        own_tools, own_errors = load_folder(root, folder / "tools") if folder else ([], [])
        tools, errors = [*shared_tools, *own_tools], [*shared_errors, *own_errors]
        _add_given_tools(agent, ids[agent.name], tools, errors)
        tools = [t for t in tools if not t.requires or any(map(settings.get, t.requires))]
        own_text = agent.instructions if isinstance(agent.instructions, str) else ""
        taken = len(f"{shared_text}{own_text}{settings.workspace}".encode())
        taken += _BYTES_PER_FLOW * sum(sender == ids[agent.name] for sender, _, _ in flows)
        catalogue = Catalogue(tools, errors, int(settings.number("SWARMDESK_PROMPT_BYTES")) - taken)
        members[ids[agent.name]] = Member(agent, ids[agent.name], folder, catalogue)
    return Blueprint(members, flows, shared_text, agency.user_context)


def _add_given_tools(
    agent: Agent, name: str, tools: list[ToolSpec], errors: list[LoadError]
) -> None:
    """Tools passed to the agent by hand. One that is also in a folder is offered once."""
    known = {tool.name for tool in tools}
    for given in (*getattr(agent, "given_tools", ()), *agent.tools):
        try:
            tool = to_spec(given, source=f"the agent {name}")
        except UsageError as error:
            errors.append(LoadError(f"the agent {name}", None, str(error)))
            continue
        if tool.name not in known:
            known.add(tool.name)
            tools.append(tool)


def _flows(agency: Agency) -> list[tuple[str, str, type]]:
    # The framework has no public view of its flows; tests/test_stock_agency.py guards these names.
    flows = []
    for sender, recipient in agency._derived_communication_flows:
        pair = (sender.name, recipient.name)
        kinds = list(agency._communication_tool_classes.get(pair, ()))
        if not kinds or pair in agency._default_communication_tool_pairs:
            kinds.insert(0, agency.send_message_tool_class or SendMessage)
        flows += [(*pair, kind) for kind in kinds]
    return flows


def _shared_instructions(agency: Agency, root: Path) -> str:
    file = root / "shared_instructions.md"
    given = agency.shared_instructions
    # The framework takes a path that it does not find for the text itself.
    return (read_text(file) if not given or given.endswith(file.name) else given).strip()


def _folder_of(agent: Agent, root: Path) -> Path | None:
    """A stock agent does not know its folder, so it is found by name or by its instructions."""
    if folder := getattr(agent, "folder", None):
        return Path(folder)
    folders = [
        each for each in sorted(root.iterdir()) if each.is_dir() and each.name != "workspace"
    ]
    for folder in folders:
        if folder.name.replace("_", "").lower() == _slug(agent.name).replace("_", ""):
            return folder
    text = agent.instructions.strip() if isinstance(agent.instructions, str) else ""
    return next(
        (f for f in folders if text and read_text(f / "instructions.md").strip() == text), None
    )


def _slug(name: str) -> str:
    return re.sub(r"\W+", "_", name.strip()).lower()
