"""What the agency's shared tools call."""

import contextlib
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from swarmdesk.apps import connections
from swarmdesk.apps.composio.accounts import app_slug
from swarmdesk.call import current_call
from swarmdesk.catalogue.catalogue import active_catalogue
from swarmdesk.catalogue.discovery import find_tools, search_tools
from swarmdesk.core.errors import ToolError, UsageError
from swarmdesk.core.results import ToolResult, to_json
from swarmdesk.tools.output import read_result

__all__ = ["execute_tool", "find_tools", "manage_connections", "read_result", "search_tools"]


async def execute_tool(
    tool_name: str, arguments: dict[str, Any], *, return_fields: list[str] | None = None
) -> ToolResult:
    """Call another tool, under the same policy and journal as the model's own calls."""
    call = current_call()
    forwarded = {"tool_name": tool_name, "arguments": arguments, "return_fields": return_fields}
    return await call.host.call_tool("ExecuteTool", forwarded)


def manage_connections(toolkits: Sequence[str], *, reinitiate_all: bool = False) -> ToolResult:
    """The state of the apps that the agent may reach, with a sign-in link where one is needed."""
    call = current_call()
    rights = active_catalogue.get().rights
    for name in toolkits:
        with contextlib.suppress(UsageError):  # A name that is no app's is reported below.
            if not rights.reaches(app_slug(name)):
                raise ToolError(f"{call.agent} may not use {name}. Ask an agent that may.")
    result = connections.manage_connections(call, toolkits, reinitiate_all=reinitiate_all)
    if toolkits or not result.content.startswith("["):
        return result
    shown = [each for each in json.loads(result.content) if rights.reaches(each["toolkit"])]
    return replace(result, content=to_json(shown))
