"""The instructions and the tools that an agent's model is given."""

from collections.abc import Iterable
from typing import Any, NoReturn
from weakref import WeakKeyDictionary

from agency_swarm import SendMessage

from swarmdesk.agency.agent_model import options_of
from swarmdesk.agency.blueprint import Blueprint, Member
from swarmdesk.apps.accounts import own_addresses
from swarmdesk.core.settings import Settings
from swarmdesk.models.wire import ModelRequest
from swarmdesk.runtime.flows import delegation_spec
from swarmdesk.tools.schema_dialects import map_subschemas
from swarmdesk.tools.spec import Arguments, ToolSpec

_BOUNDS = (
    "minimum",
    "exclusiveMinimum",
    "maximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
)
_shown: WeakKeyDictionary[ToolSpec, Any] = WeakKeyDictionary()


def joined(*parts: str) -> str:
    """The parts that are not empty, as paragraphs."""
    return "\n\n".join(part.strip() for part in parts if part)


def surroundings(member: Member, settings: Settings) -> str:
    """The workspace and the user. Only an agent that handles mail is told their addresses."""
    lines = [f"Workspace: {settings.workspace}"]
    if "SendEmail" in member.catalogue.tools:
        facts = [settings.get("SWARMDESK_USER_NAME"), *own_addresses(settings)]
        lines += [f"The user: {', '.join(filter(None, facts))}"] if any(facts) else []
    return "\n".join(lines)


def as_offered(tools: Iterable[ToolSpec]) -> list[dict[str, Any]]:
    """Tools as a request lists them."""
    return [
        {
            "name": tool.name,
            "description": tool.description,
            "parameters": _parameters(tool),
        }
        for tool in tools
    ]


def opening_request(blueprint: Blueprint, settings: Settings) -> ModelRequest:
    """What the entry agent is given, as far as that is known outside a run."""
    member = blueprint.member(None)
    tools = list(member.catalogue.offered)
    recipients = {}
    for sender, recipient, kind in blueprint.flows:
        if sender == member.id and issubclass(kind, SendMessage):
            recipients[recipient] = blueprint.members[recipient].template
    if recipients:
        tools.append(delegation_spec(SendMessage(member.template, recipients), _never_run))
    return ModelRequest(
        instructions=joined(
            blueprint.shared_instructions,
            member.instructions,
            member.catalogue.index(),
            surroundings(member, settings),
        ),
        items=(),
        tools=as_offered(tools),
        options=options_of(member.template, member.template.model_settings),
    )


def _never_run(_arguments: Arguments) -> NoReturn:
    raise AssertionError("Outside a run, a delegation is only shown.")


def _parameters(tool: ToolSpec) -> Any:
    if tool not in _shown:
        _shown[tool] = _lean(tool.parameters) if tool.offered else tool.parameters
    return _shown[tool]


def _lean(schema: Any) -> Any:
    """A tool that is always offered is paid for at every step. Its bounds are still checked."""
    if not isinstance(schema, dict):
        return schema
    kept = {
        k: v for k, v in schema.items() if k not in _BOUNDS and (k != "default" or v is not False)
    }
    return map_subschemas(kept, _lean)
