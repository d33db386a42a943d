"""Which apps are connected, and the links that connect the others."""

from collections.abc import Sequence

from swarmdesk.apps.gateway import current_gateway
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult, to_json

__all__ = ["manage"]


def manage(toolkits: Sequence[str], *, reinitiate_all: bool = False) -> ToolResult:
    """Each toolkit's state, with a sign-in link where one is needed. With none, all accounts."""
    gateway = current_gateway()
    accounts = gateway.accounts()
    if not toolkits:
        listed = [{"toolkit": a.toolkit, "account": a.name, "status": a.status} for a in accounts]
        return ToolResult(to_json(listed) if listed else "No app is connected yet.")
    states: dict[str, dict[str, object]] = {}
    for toolkit in dict.fromkeys(name.strip().lower() for name in toolkits):
        active = [a.name for a in accounts if a.toolkit == toolkit and a.status == "ACTIVE"]
        if active and not reinitiate_all:
            states[toolkit] = {"status": "active", "accounts": active}
            continue
        try:
            link = gateway.link(toolkit)["redirect_url"]
            states[toolkit] = {"status": "needs sign-in", "give_the_user_this_link": link}
        except ToolError as error:
            states[toolkit] = {"status": "failed", "error": str(error)}
    failed = any(state["status"] == "failed" for state in states.values())
    return ToolResult(to_json(states), is_error=failed)
