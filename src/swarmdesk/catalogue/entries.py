"""Describing tools to the model in a result that is not cut."""

from collections.abc import Sequence
from typing import Any

from swarmdesk.core.results import RESULT_LIMIT, to_json
from swarmdesk.core.text import one_line
from swarmdesk.tools.schema_dialects import map_subschemas
from swarmdesk.tools.spec import ToolSpec

Entry = dict[str, Any]

_SHORTENED = "Entries marked `shortened` are whole in FindTools, by tool_names."
_BARE = ("type", "properties", "required", "items", "enum", "anyOf", "oneOf")
# From whole to least: the width of the tool's description, that of its arguments', and their depth.
_LEVELS = ((600, 200, 9), (300, 80, 9), (200, 0, 9), (160, 0, 1), (100, 0, 0))


def entry_of(tool: ToolSpec, *, with_arguments: bool = True) -> Entry:
    """A tool as a search result lists it."""
    entry: Entry = {"name": tool.name, "description": tool.description, "category": tool.category}
    return entry | {"parameters": tool.parameters} if with_arguments else entry


def fit(reply: dict[str, Any], groups: Sequence[Sequence[Entry]], limit: int = RESULT_LIMIT) -> str:
    """The reply as JSON, after shortening as little as will do of the entries that it holds.

    Each group is ranked. Its first entry is the likeliest to be called, and is shortened last.
    """
    excess = _size(reply) - limit
    if excess <= 0:
        return to_json(reply)
    reply.setdefault("notes", []).append(_SHORTENED)
    excess = _size(reply) - limit
    ranked: list[tuple[int, Entry]] = []
    for group in groups:
        ranked += enumerate(group)
    ranked.sort(key=lambda each: -each[0])
    firsts = [entry for rank, entry in ranked if rank == 0]
    others = [entry for rank, entry in ranked if rank > 0]
    plan = [(others, 0), (others, 1), (others, 2), (others, 3), (firsts, 0), (firsts, 1)]
    plan += [(firsts, 2), (firsts, 3), (others, 4), (firsts, 4)]
    for entries, level in plan:
        for entry in entries:
            if excess <= 0:
                return to_json(reply)
            shorter = _shorter(entry, *_LEVELS[level])
            if (saved := _size(entry) - _size(shorter)) > 0:
                entry.clear()
                entry.update(shorter)
                excess -= saved
    return to_json(reply)


def _shorter(entry: Entry, width: int, argument_width: int, depth: int) -> Entry:
    def trim(node: dict[str, Any], levels: int) -> dict[str, Any]:
        kept = {key: value for key, value in node.items() if argument_width or key in _BARE}
        if "description" in kept:
            kept["description"] = one_line(kept["description"], argument_width)
        if levels == 0:
            return {"type": kept["type"]} if "type" in kept else {}
        return map_subschemas(kept, lambda inner: trim(inner, levels - 1))

    shorter = {key: value for key, value in entry.items() if key != "parameters"}
    shorter |= {"description": one_line(entry["description"], width), "shortened": True}
    if depth and "parameters" in entry:
        shorter["parameters"] = trim(entry["parameters"], depth)
    return shorter


def _size(value: object) -> int:
    return len(to_json(value).encode("utf-8", "replace"))
