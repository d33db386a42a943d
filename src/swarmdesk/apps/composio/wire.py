"""How a provider declares the Composio actions that it uses.

The practice office refuses what is not declared, and `doctor --apps` compares it with live schemas.
"""

import importlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

_DECLARED_IN = {
    "gmail": "swarmdesk.apps.composio.toolkits.gmail",
    "googlecalendar": "swarmdesk.apps.composio.toolkits.googlecalendar",
    "outlook": "swarmdesk.apps.composio.toolkits.outlook",
    "slack": "swarmdesk.apps.composio.toolkits.slack",
}
_TYPES: dict[str, dict[str, Any]] = {
    "": {"type": "string"},
    "int": {"type": "integer"},
    "bool": {"type": "boolean"},
    "list": {"type": "array", "items": {"type": "string"}},
    "object": {"type": "object"},
    "objects": {"type": "array", "items": {"type": "object"}},
    "file": {"type": ["object", "array"]},
}


@dataclass(frozen=True)
class Action:
    """One action, as our tools send it."""

    summary: str
    arguments: str
    """Words of the form `name`, `name:type` or, where it is always sent, `*name`."""
    read: bool = False

    @property
    def schema(self) -> dict[str, Any]:
        words = [word.partition(":") for word in self.arguments.split()]
        return {
            "type": "object",
            "properties": {name.lstrip("*"): _TYPES[kind] for name, _, kind in words},
            "required": [name[1:] for name, _, _ in words if name.startswith("*")],
            "additionalProperties": False,
        }


def reading(summary: str, arguments: str = "") -> Action:
    """An action that changes nothing."""
    return Action(summary, arguments, read=True)


@dataclass(frozen=True, kw_only=True)
class Toolkit:
    """What a provider declares about its raw actions, for the policy, `doctor` and the office."""

    actions: Mapping[str, Action]
    """Every action that our tools run, and every argument that they send."""
    identity: tuple[str, dict[str, Any], tuple[str, ...]]
    """A harmless read, its arguments, and the keys of its answer that name the account's owner."""
    same: Mapping[str, tuple[str, ...]]
    """By our tool, the actions that do the same. A rule that denies one denies all."""
    kinds: Mapping[str, tuple[str, ...]]
    """By an action's slug or pattern, our tools whose denial denies it too."""
    carriers: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By our tool, the broader actions that it uses. Denying one of them denies the tool."""


@cache
def toolkits() -> dict[str, Toolkit]:
    """The toolkits that our own tools are built on."""
    return {name: importlib.import_module(module).TOOLKIT for name, module in _DECLARED_IN.items()}


def all_actions() -> dict[str, Action]:
    """The actions of all of them, by slug."""
    actions: dict[str, Action] = {}
    for kit in toolkits().values():
        actions.update(kit.actions)
    return actions


def drift(ours: Action, theirs: Mapping[str, Any]) -> Iterator[str]:
    """Each way in which Composio's schema of an action would refuse or ignore what we send."""
    schema, known = ours.schema, theirs.get("properties") or {}
    for name, sent in schema["properties"].items():
        if name not in known:
            yield f"it no longer takes `{name}`"
            continue
        taken = _types(known[name])
        # Some listings show a file as the path that Composio's own SDK would upload.
        if taken and sent is not _TYPES["file"] and taken.isdisjoint(_types(sent)):
            yield f"`{name}` is now {' or '.join(sorted(taken))}, not {sent['type']}"
    for name in theirs.get("required") or ():
        if name not in schema["required"]:
            yield f"it now requires `{name}`"


def _types(schema: Mapping[str, Any]) -> set[str]:
    own = schema.get("type") or []
    options = (*schema.get("anyOf", ()), *schema.get("oneOf", ()))
    found = ({own} if isinstance(own, str) else set(own)).union(*map(_types, options))
    return found | {"integer"} if "number" in found else found
