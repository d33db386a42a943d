"""Composio's actions as tools of the catalogue."""

from collections.abc import Mapping
from typing import Any

from swarmdesk.apps.composio import actions
from swarmdesk.apps.composio.gateway import gateway_of
from swarmdesk.call import Call
from swarmdesk.core.concurrency import call_either, in_thread
from swarmdesk.core.errors import ToolError
from swarmdesk.tools import schemas
from swarmdesk.tools.spec import Arguments, ToolSpec


async def find_action(call: Call, name: str) -> ToolSpec | None:
    """The tool for a slug, if Composio has such an action."""
    action = await in_thread(lambda: gateway_of(call).tool(name.strip().upper()))
    return None if action is None else action_spec(action)


def refuse_meta_tool(name: str) -> None:
    """Raise for one of Composio's tools that would run others past the policy."""
    if name.strip().upper() in actions.META_TOOLS:
        raise ToolError(
            f"{name} is refused, since what it runs cannot be checked. "
            "Use SearchTools, ManageConnections, and ExecuteTool for one action at a time."
        )


def action_spec(action: Mapping[str, Any]) -> ToolSpec:
    """An action as a tool, with its schema and its effect."""
    refuse_meta_tool(action["slug"])
    schema = action.get("input_parameters") or {}

    def validate(arguments: Arguments) -> Arguments:
        schemas.check(schema, {k: v for k, v in arguments.items() if k != actions.ACCOUNT})
        return arguments

    return ToolSpec(
        name=action["slug"],
        description=action.get("description") or "",
        parameters=schemas.for_model(schema),
        validate=validate,
        null_may_clear=True,
        invoke=lambda arguments: call_either(actions.execute, action, arguments),
        describe=lambda arguments: call_either(actions.describe, action, arguments),
        effect=actions.effect_of(action),
        origin=actions.origin_of(action),
        category=actions.toolkit_of(action),
        source="composio",
    )
