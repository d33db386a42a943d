"""Tool calls from a model whose server takes no tools: each reply is JSON, held to a schema.

The server's grammar then makes an unknown tool or a malformed argument impossible.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from swarmdesk.models.wire import ModelRequest, function_call
from swarmdesk.store.records import Item
from swarmdesk.tools.schema_dialects import Schema, map_subschemas

_ANSWER: Mapping[str, Any] = {
    "name": "answer",
    "description": "Give the user your answer, once the results hold it.",
    "parameters": {
        "type": "object",
        "properties": {"text": {"type": "string"}},
        "required": ["text"],
    },
}
_HOW = 'Reply with one call, as JSON: {"name": ..., "arguments": {...}}. The tools:'
_NOT_REAL = "The messages that have no [Now] are only examples. None of them happened."
# Without the reminder a small model takes the result for a new request.
_RESULT = (
    "Result:\n{}\n\nIf that is enough, call answer. If not, make the next call. The request was: {}"
)
_LONGEST_REMINDER = 300
# Grammars grow with each bound, and the pipeline checks these anyway.
_UNCHECKED = ("pattern", "format", "maxLength", "maxItems", "maximum", "exclusiveMinimum")
_LONGEST_REPLY = 2_000  # A small model can repeat itself inside a string for ever.


def without_tools(request: ModelRequest) -> ModelRequest:
    """The request with its tools in the instructions, and a schema that admits one call."""
    tools = [*request.tools, _ANSWER]
    lines = [request.instructions, "", _HOW, *map(_line, tools)]
    if request.examples:
        lines.append(_NOT_REAL)
    return replace(
        request,
        instructions="\n".join(lines),
        items=list(_as_messages([*request.examples, *request.items])),
        tools=(),
        options={"temperature": 0, "max_tokens": _LONGEST_REPLY, **request.options},
        output_schema={
            "name": "call",
            "schema": {"anyOf": [_call_schema(t) for t in _allowed(request)]},
        },
    )


def items_in(text: str) -> list[Item]:
    """The call or the answer in such a reply. Anything else is plain text."""
    try:
        call = json.loads(text)
        if call["name"] != _ANSWER["name"]:
            return [function_call("", call["name"], json.dumps(call["arguments"]))]
        text = str(call["arguments"]["text"])
    except (ValueError, KeyError, TypeError):
        pass  # The server ignored the schema, so this is the model's own answer.
    return [{"role": "assistant", "content": text}]


def _allowed(request: ModelRequest) -> Sequence[Mapping[str, Any]]:
    choice = request.options.get("tool_choice")
    if choice == "none" or _is_going_round(request.items):
        return [_ANSWER]
    chosen = [tool for tool in request.tools if choice in ("required", tool["name"])]
    return chosen or [*request.tools, _ANSWER]


def _is_going_round(items: Sequence[Item]) -> bool:
    """Whether the last call and its result only repeat earlier ones of this turn."""
    turn = [*takewhile(lambda item: item.get("role") != "user", reversed(items))]
    results = {item["call_id"]: item["output"] for item in turn if "output" in item}
    calls = [
        (c["name"], c["arguments"], results.get(c["call_id"])) for c in turn if "arguments" in c
    ]
    return bool(calls) and calls[0] in calls[1:]


def _line(tool: Mapping[str, Any]) -> str:
    required = tool["parameters"].get("required", ())
    names = (name if name in required else f"{name}?" for name in tool["parameters"]["properties"])
    return f"- {tool['name']}({', '.join(names)}): {' '.join(tool['description'].split())}"


def _call_schema(tool: Mapping[str, Any]) -> Schema:
    arguments = _loose(tool["parameters"])
    # A grammar puts required arguments first, so a mail's body would come before its recipient.
    required = arguments.get("required", ())
    arguments["required"] = list(takewhile(required.__contains__, arguments["properties"]))
    return {
        "type": "object",
        "properties": {"name": {"const": tool["name"]}, "arguments": arguments},
        "required": ["name", "arguments"],
    }


def _loose(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    return map_subschemas({k: v for k, v in node.items() if k not in _UNCHECKED}, _loose)


def _as_messages(items: Sequence[Item]) -> Iterator[Item]:
    """Such a chat template knows neither calls nor results."""
    asked = ""
    for item in items:
        if item.get("type") == "function_call":
            yield _said(item["name"], json.loads(item["arguments"]))
        elif item.get("type") == "function_call_output":
            yield {"role": "user", "content": _RESULT.format(item["output"], asked)}
        elif item.get("role") == "assistant":
            yield _said(_ANSWER["name"], {"text": item["content"]})
        elif "role" in item:
            if item["role"] == "user" and isinstance(item["content"], str):
                asked = item["content"].partition("\n\n")[0][:_LONGEST_REMINDER]
            yield item


def _said(name: str, arguments: object) -> Item:
    call = json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)
    return {"role": "assistant", "content": call}
