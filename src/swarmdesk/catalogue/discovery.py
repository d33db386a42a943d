"""Searching the catalogue, and listing it."""

import operator
import time
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from itertools import islice
from typing import Any
from weakref import WeakKeyDictionary

from swarmdesk.apps.composio import actions
from swarmdesk.apps.composio.gateway import NO_KEY, gateway_of
from swarmdesk.call import Call, current_call
from swarmdesk.catalogue.catalogue import Catalogue, active_catalogue
from swarmdesk.catalogue.entries import Entry, entry_of, fit
from swarmdesk.catalogue.index import MEANING_FROM, MODEL, Index, words_of
from swarmdesk.core.errors import ToolError
from swarmdesk.core.ranking import interleaved
from swarmdesk.core.results import RESULT_LIMIT, ToolResult, to_json
from swarmdesk.core.text import one_line
from swarmdesk.tools import schemas
from swarmdesk.tools.composio import action_spec
from swarmdesk.tools.spec import ToolSpec

RESULTS_PER_QUERY = 5
SEARCH_BYTES = 2900
"""For each query: every later step of the thread pays for it again."""
FINDERS = ("SearchTools", "FindTools", "ExecuteTool", "ReadResult")
"""The tools through which all others are reached. No search is for them."""
_SURE_PLACES = 2
_PROGRESS_SECONDS = 15
_indexes: WeakKeyDictionary[Catalogue, Index[ToolSpec]] = WeakKeyDictionary()


def search_tools(queries: Sequence[Mapping[str, str]]) -> ToolResult:
    """The best few tools for each query, local and Composio's together."""
    call = current_call()
    catalogue = active_catalogue.get()
    notes: list[str] = []
    index = _index_of(call, catalogue, notes)
    reply: dict[str, Any] = {}
    remote: list[list[Entry]] = [[] for _ in queries]
    if not call.settings.get("COMPOSIO_API_KEY"):
        notes.append(NO_KEY)
    else:
        try:
            remote = _search_composio(call, queries, catalogue)
        except ToolError as error:
            reply["error"] = f"Apps were not searched. {error}"
    results: list[dict[str, Any]] = []
    for query, from_apps in zip(queries, remote, strict=True):
        text = query["use_case"]
        local = [entry_of(tool) for tool in index.search(text, RESULTS_PER_QUERY)]
        results.append({"use_case": one_line(text, 200), "tools": _merge(text, local, from_apps)})
    if not all(result["tools"] for result in results):
        categories = one_line(", ".join(catalogue.categories()), 1000)
        notes.append(f"Try other words, or FindTools with a category: {categories}.")
    reply |= {"results": results, **({"notes": notes} if notes else {})}
    text = fit(
        reply,
        [result["tools"] for result in results],
        min(SEARCH_BYTES * len(results), RESULT_LIMIT),
    )
    return ToolResult(text, is_error="error" in reply)


def find_tools(
    *,
    toolkits: Sequence[str] = (),
    tool_names: Sequence[str] = (),
    scopes: Sequence[str] = (),
    limit: int = 10,
    include_args: bool = False,
) -> ToolResult:
    """Tools by name, or up to `limit` of each toolkit or local category."""
    call = current_call()
    catalogue = active_catalogue.get()
    has_key = bool(call.settings.get("COMPOSIO_API_KEY"))
    if not (toolkits or tool_names or (scopes and has_key)):
        reply = {"categories": catalogue.categories(), **({} if has_key else {"notes": [NO_KEY]})}
        return ToolResult(to_json(reply))
    notes: list[str] = []
    named = _by_name(call, catalogue, tool_names, has_key, notes)
    listed: list[ToolSpec] = []
    lacking = len(named) < len(set(tool_names))
    if not toolkits and not tool_names:
        toolkits = [""]  # Any app that has these scopes.
    for toolkit in dict.fromkeys(name.strip().lower() for name in toolkits):
        group = _by_category(call, catalogue, toolkit, scopes, limit + 1, has_key, notes)
        if len(group) > limit:
            notes.append(f"{toolkit or 'There'} has more tools: raise limit, or use SearchTools.")
        elif not group:
            categories = one_line(", ".join(catalogue.categories()), 1000)
            notes.append(
                f"Nothing found in {toolkit or 'any app'}. Local categories: {categories}."
            )
            lacking = True
        listed += group[:limit]
    if lacking and not has_key:
        notes.append(NO_KEY)
    whole = [entry_of(tool) for tool in named]
    names = {tool.name for tool in named}
    others = [entry_of(t, with_arguments=include_args) for t in listed if t.name not in names]
    found = {"tools": whole + others, **({"notes": notes} if notes else {})}
    # What was asked for by name is never shortened, since nothing else would give it whole.
    return ToolResult(fit(found, [others]) if others else to_json(found), not found["tools"])


def _index_of(call: Call, catalogue: Catalogue, notes: list[str]) -> Index[ToolSpec]:
    served, faults = catalogue.served()
    notes += [fault.cause for fault in faults]
    tools = [tool for name, tool in catalogue.tools.items() if name not in FINDERS] + served
    index = _indexes.get(catalogue)
    if (
        index is None
        or len(tools) != len(index.tools)
        or any(map(operator.is_not, tools, index.tools))
    ):
        index = _indexes[catalogue] = Index(tools, call.settings.home / "cache" / "search")
    model = call.settings.get("SWARMDESK_SEARCH_MODEL") or MODEL
    if len(tools) > MEANING_FROM and model.lower() != "off":
        if cause := _add_meaning(call, index, model):
            notes.append(
                f"Search fell back to words alone, as its embedding model is unavailable ({cause}). "
                "If nothing fits, try synonyms."
            )
    return index


def _add_meaning(call: Call, index: Index[ToolSpec], model: str) -> str | None:
    """Gives the reason if it cannot."""
    if not all(map(find_spec, ("numpy", "onnxruntime"))):
        return "Swarmdesk's `search` extra is not installed"
    from swarmdesk.catalogue import embeddings

    try:
        index.add_meaning(embeddings.load(model, call.progress), _reporter(call))
    except embeddings.NoModelError as error:
        return str(error)
    return None


def _reporter(call: Call) -> Callable[[int], None]:
    due = 0.0

    def report(left: int) -> None:
        nonlocal due
        if call.stopped.is_set():
            raise ToolError("Indexing was stopped. The next search carries it on.")
        if left > MEANING_FROM and time.monotonic() > due:
            due = time.monotonic() + _PROGRESS_SECONDS
            call.progress(f"Indexing tools for search, once: {left} to go.")

    return report


def _merge(query: str, local: list[Entry], remote: list[Entry]) -> list[Entry]:
    """One ranking from two whose scores cannot be compared.

    Each keeps its order and is sure of some places. Between their heads, the one that shares more
    of the query's words goes first, and on a tie the local one.
    """
    wanted = _stems(query)

    def overlap(entry: Entry) -> int:
        in_name = wanted & _stems(f"{entry['name']} {entry['category']}")
        return len(in_name) + len(in_name | (wanted & _stems(entry["description"][:300])))

    sure = [*local[:_SURE_PLACES], *remote[:_SURE_PLACES]]
    merged: list[Entry] = []
    local, remote = list(local), list(remote)
    while local and remote:
        merged.append((local if overlap(local[0]) >= overlap(remote[0]) else remote).pop(0))
    merged += local + remote
    spare = [entry for entry in merged if entry not in sure][: RESULTS_PER_QUERY - len(sure)]
    return [entry for entry in merged if entry in sure or entry in spare]


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s")[:5] for word in words_of(text)}


def _by_name(
    call: Call, catalogue: Catalogue, names: Sequence[str], has_key: bool, notes: list[str]
) -> list[ToolSpec]:
    known = dict(catalogue.tools)
    if unknown := [name for name in names if name not in known]:
        asked = []
        for server in catalogue.servers:
            if any(name.startswith(f"{server.name}_") for name in unknown):
                asked.append(server)
        served, faults = catalogue.served(asked)
        known |= {tool.name: tool for tool in served}
        notes += [fault.cause for fault in faults]
    slugs = list(dict.fromkeys(name.upper() for name in names if name not in known))
    if has_key and slugs:
        remote = _listed(call, catalogue, len(slugs), tool_slugs=",".join(slugs))
        known |= {tool.name: tool for tool in remote}
    found = {name: known.get(name) or known.get(name.upper()) for name in names}
    if missing := [name for name, tool in found.items() if tool is None]:
        notes.append(f"Not found: {', '.join(missing)}.")
    return [tool for tool in found.values() if tool]


def _by_category(
    call: Call,
    catalogue: Catalogue,
    name: str,
    scopes: Sequence[str],
    most: int,
    has_key: bool,
    notes: list[str],
) -> list[ToolSpec]:
    served, faults = catalogue.served(s for s in catalogue.servers if s.name.lower() == name)
    notes += [fault.cause for fault in faults]
    local = [tool for tool in catalogue.tools.values() if tool.category.lower() == name] + served
    if not has_key or (name and not catalogue.rights.reaches(name)):
        return local
    filters: dict[str, Any] = {}
    if name:
        filters["toolkit_slug"] = name
    if scopes:
        filters["scopes"] = list(scopes)
    try:
        remote = _listed(call, catalogue, most, include_deprecated=False, **filters)
    except ToolError as error:
        if not local:
            raise
        notes.append(f"Apps were not searched. {error}")
        return local
    # A name such as `slack` is both a category and an app, and neither may hide the other.
    return interleaved([remote, [] if scopes else local])


def _listed(call: Call, catalogue: Catalogue, most: int, **filters: Any) -> list[ToolSpec]:
    found = gateway_of(call).tools(limit=min(most, 100), **filters)
    usable = (action for action in found if action["slug"] not in actions.META_TOOLS)
    return list(islice(catalogue.permitted(map(action_spec, usable)), most))


def _search_composio(
    call: Call, queries: Sequence[Mapping[str, str]], catalogue: Catalogue
) -> list[list[Entry]]:
    gateway = gateway_of(call)
    reply = gateway.search(queries)
    known = reply.get("tool_schemas") or {}
    connected = {
        each["toolkit"].lower(): bool(each.get("has_active_connection"))
        for each in reply.get("toolkit_connection_statuses") or ()
    }
    found: list[list[Entry]] = [[] for _ in queries]
    for entries, result in zip(found, reply.get("results") or (), strict=False):
        if result.get("error"):
            raise ToolError(f"Composio's search failed: {result['error']}")
        slugs = [
            *(result.get("primary_tool_slugs") or ()),
            *(result.get("related_tool_slugs") or ()),
        ]
        usable = [slug for slug in dict.fromkeys(slugs) if slug not in actions.META_TOOLS]
        for slug in usable:
            given = known.get(slug) or {}
            app = str(given.get("toolkit") or slug.partition("_")[0]).lower()
            if len(entries) == RESULTS_PER_QUERY or catalogue.refusal(slug, app):
                continue
            if given.get("input_schema") and given.get("hasFullSchema") is not False:
                entry = {
                    "name": slug,
                    "description": given.get("description") or "",
                    "category": app,
                    "parameters": schemas.for_model(given["input_schema"]),
                }
            elif action := gateway.tool(slug):
                entry = entry_of(action_spec(action))
            else:
                continue
            entries.append(entry | {"connected": connected.get(str(entry["category"]), False)})
    return found
