"""What the shared tools do: searching the catalogue and listing it."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from swarmdesk.apps import actions
from swarmdesk.apps.gateway import NO_KEY, current_gateway
from swarmdesk.call import current_call
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult, to_json
from swarmdesk.tools import schemas
from swarmdesk.tools.catalogue import active_catalogue
from swarmdesk.tools.composio import action_spec
from swarmdesk.tools.spec import ToolSpec

__all__ = ["find", "search"]

RESULTS_PER_QUERY = 5


def search(queries: Sequence[Mapping[str, str]]) -> ToolResult:
    """The best few tools for each query, local and Composio's together."""
    local = active_catalogue.get().tools.values()
    found = [[_entry(t, True) for t in _rank(local, query["use_case"])] for query in queries]
    reply: dict[str, Any] = {}
    failed = False
    if not current_call().settings.get("COMPOSIO_API_KEY"):
        reply["note"] = NO_KEY
    else:
        try:
            for position, remote in enumerate(_search_composio(queries)):
                found[position] = [*found[position][:2], *remote, *found[position][2:]]
        except ToolError as error:
            reply["error"], failed = f"Apps were not searched. {error}", True
    reply["results"] = [
        {"use_case": query["use_case"], "tools": tools[:RESULTS_PER_QUERY]}
        for query, tools in zip(queries, found, strict=True)
    ]
    return ToolResult(to_json(reply), is_error=failed)


def find(
    toolkits: Sequence[str],
    tool_names: Sequence[str],
    scopes: Sequence[str],
    limit: int,
    *,
    include_args: bool,
) -> ToolResult:
    """Tools by name, or up to `limit` of each toolkit or local category."""
    local = active_catalogue.get().tools
    categories = sorted({tool.category for tool in local.values()})
    if not toolkits and not tool_names:
        return ToolResult(to_json({"categories": categories}))
    has_key = current_call().settings.get("COMPOSIO_API_KEY")
    tools = [local[name] for name in tool_names if name in local]
    notes = []
    if wanted := [name.upper() for name in tool_names if name not in local]:
        tools += _listed(len(wanted), tool_slugs=",".join(wanted)) if has_key else []
        if missing := sorted(set(wanted) - {tool.name for tool in tools}):
            notes.append(f"Not found: {', '.join(missing)}.")
    for toolkit in (name.lower() for name in toolkits):
        group = [tool for tool in local.values() if tool.category.lower() == toolkit]
        if has_key:
            only = {"scopes": list(scopes)} if scopes else {}
            group += _listed(limit + 1, toolkit_slug=toolkit, include_deprecated=False, **only)
        if len(group) > limit:
            notes.append(f"{toolkit} has more tools: raise limit, or use SearchTools.")
        elif not group:
            notes.append(f"Nothing found in {toolkit}. Local categories: {', '.join(categories)}.")
        tools += group[:limit]
    if notes and not has_key:
        notes.append(NO_KEY)
    reply: dict[str, Any] = {"tools": [_entry(tool, include_args) for tool in tools]}
    return ToolResult(to_json(reply | ({"notes": notes} if notes else {})), is_error=not tools)


def _listed(most: int, **filters: Any) -> list[ToolSpec]:
    found = current_gateway().tools(limit=min(most, 100), **filters)
    usable = (action for action in found if action["slug"] not in actions.META_TOOLS)
    return [action_spec(action) for action in islice(usable, most)]


def _search_composio(queries: Sequence[Mapping[str, str]]) -> list[list[dict[str, Any]]]:
    gateway = current_gateway()
    reply = gateway.search(queries)
    known = reply.get("tool_schemas") or {}
    connected = {
        each["toolkit"].lower(): bool(each.get("has_active_connection"))
        for each in reply.get("toolkit_connection_statuses") or ()
    }
    found: list[list[dict[str, Any]]] = [[] for _ in queries]
    for entries, result in zip(found, reply.get("results") or (), strict=False):
        if result.get("error"):
            raise ToolError(f"Composio's search failed: {result['error']}")
        slugs = [
            *(result.get("primary_tool_slugs") or ()),
            *(result.get("related_tool_slugs") or ()),
        ]
        usable = [slug for slug in dict.fromkeys(slugs) if slug not in actions.META_TOOLS]
        for slug in usable[:RESULTS_PER_QUERY]:
            given = known.get(slug) or {}
            if given.get("input_schema") and given.get("hasFullSchema") is not False:
                entry = {
                    "name": slug,
                    "description": given.get("description") or "",
                    "category": str(given.get("toolkit") or "").lower(),
                    "parameters": schemas.for_model(given["input_schema"]),
                }
            elif action := gateway.tool(slug):
                entry = _entry(action_spec(action), True)
            else:
                continue
            entries.append(entry | {"connected": connected.get(str(entry["category"]), False)})
    return found


def _rank(tools: Any, use_case: str) -> list[ToolSpec]:
    wanted = _words(use_case)
    scored = [(len(wanted & _words(f"{t.name} {t.description}")), t) for t in tools]
    return [tool for score, tool in sorted(scored, key=lambda each: -each[0]) if score]


def _words(text: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])", text)}


def _entry(tool: ToolSpec, with_arguments: bool) -> dict[str, Any]:
    entry = {"name": tool.name, "description": tool.description, "category": tool.category}
    return {**entry, "parameters": tool.parameters} if with_arguments else entry
