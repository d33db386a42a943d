"""Composio's own actions, called by their slugs."""

from collections.abc import Mapping
from typing import Any

from swarmdesk.apps.aliases import is_message
from swarmdesk.apps.gateway import NotConnectedError, current_gateway
from swarmdesk.core.effects import Effect, Intent, Origin, Preview
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import to_json

# These run other tools or code on Composio's side, where our policy cannot see them.
META_TOOLS = frozenset(
    f"COMPOSIO_{name}"
    for name in (
        "MULTI_EXECUTE_TOOL",
        "EXECUTE_TOOL",
        "REMOTE_WORKBENCH",
        "REMOTE_BASH_TOOL",
        "MANAGE_CONNECTIONS",
        "WAIT_FOR_CONNECTIONS",
        "GET_TOOL_SCHEMAS",
        "SEARCH_TOOLS",
    )
)
_CHANGING_TAGS = {"createHint", "updateHint", "destructiveHint"}


def toolkit_of(action: Mapping[str, Any]) -> str:
    toolkit = action.get("toolkit") or {}
    return str(toolkit.get("slug") or action["slug"].partition("_")[0]).lower()


def effect_of(action: Mapping[str, Any]) -> Effect:
    tags = set(action.get("tags") or ())
    return "read" if "readOnlyHint" in tags and not tags & _CHANGING_TAGS else "send"


def origin_of(action: Mapping[str, Any]) -> Origin | None:
    if toolkit_of(action) == "composio_search":
        return "web"
    # The reply to a send or a creation describes only what we have just made.
    only_creates = set(action.get("tags") or ()) & _CHANGING_TAGS == {"createHint"}
    return None if only_creates or is_message(action["slug"]) else "app"


def describe(action: Mapping[str, Any], arguments: Mapping[str, Any]) -> Intent:
    toolkit = toolkit_of(action)
    if effect_of(action) == "read":
        return Intent(app=toolkit)
    active = [each for each in current_gateway().accounts(toolkit) if each.status == "ACTIVE"]
    shown = {"Account": f"{toolkit}: {active[0].name}"} if active else {}
    shown |= {name: v if isinstance(v, str) else to_json(v) for name, v in arguments.items()}
    return Intent(app=toolkit, preview=Preview(title=action["slug"], fields=shown))


def execute(action: Mapping[str, Any], arguments: Mapping[str, Any]) -> Any:
    gateway = current_gateway()
    try:
        return gateway.execute(action["slug"], arguments, read=effect_of(action) == "read")
    except NotConnectedError:
        toolkit = toolkit_of(action)
        raise ToolError(
            f"{toolkit} is not connected, or its sign-in has expired. "
            f'Call ManageConnections with toolkits ["{toolkit}"] for a link to give the user.'
        ) from None
