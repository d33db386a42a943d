"""The Chat Completions API, as plain JSON. LiteLLM and the embedded model speak it too."""

import json
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any

from swarmdesk.core.text import well_formed
from swarmdesk.models.spec import OPENAI_URL, ModelSpec
from swarmdesk.models.wire import ModelRequest, OnText, PassingModelError, Reply, function_call
from swarmdesk.store.records import Item

_OPTIONS = ("temperature", "top_p", "max_tokens", "frequency_penalty", "presence_penalty")
# Providers put signatures here, and refuse a later request that lacks them.
_CALL_FIELDS = ("extra_content", "provider_specific_fields")


def body(spec: ModelSpec, request: ModelRequest) -> dict[str, Any]:
    options = request.options
    body: dict[str, Any] = {
        "model": spec.name,
        "messages": [
            {"role": "system", "content": request.instructions},
            *_messages(request.items),
        ],
        "stream": True,
        "stream_options": {"include_usage": True},
        **{name: options[name] for name in _OPTIONS if name in options},
    }
    if "max_tokens" in body and spec.base_url == OPENAI_URL:  # Its reasoning models refuse that.
        body["max_completion_tokens"] = body.pop("max_tokens")
    if request.tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
        if "parallel_tool_calls" in options:
            body["parallel_tool_calls"] = options["parallel_tool_calls"]
        if choice := options.get("tool_choice"):
            by_name = choice not in ("auto", "required", "none")
            body["tool_choice"] = (
                {"type": "function", "function": {"name": choice}} if by_name else choice
            )
    if effort := options.get("reasoning", {}).get("effort"):
        body["reasoning_effort"] = effort
    if request.output_schema:
        body["response_format"] = {"type": "json_schema", "json_schema": request.output_schema}
    return {**body, **options.get("extra_body", {})}


async def read(chunks: AsyncIterator[Mapping[str, Any]], on_text: OnText) -> Reply:
    reply, draft, finish = Reply(), _Draft(), None
    async for chunk in chunks:
        reply.server = chunk.get("system_fingerprint") or reply.server
        if usage := chunk.get("usage"):
            reply.input_tokens = usage.get("prompt_tokens") or 0
            reply.output_tokens = usage.get("completion_tokens") or 0
            details = usage.get("prompt_tokens_details") or {}
            reply.cached_tokens = details.get("cached_tokens") or 0
        for choice in (chunk.get("choices") or ())[:1]:
            finish = choice.get("finish_reason") or finish
            draft.add(choice.get("delta") or choice.get("message") or {}, on_text)
    if finish in (None, "error"):
        raise PassingModelError("The model's reply ended before it was complete.")
    reply.cut_off = finish if finish in ("length", "content_filter") else None
    reply.items = draft.items()
    return reply


class _Draft:
    """A reply that is arriving in pieces."""

    def __init__(self) -> None:
        self._text: list[str] = []
        self._reasoning = ""
        self._thinking: list[dict[str, Any]] = []
        self._calls: list[Item] = []
        self._by_index: dict[object, Item] = {}

    def add(self, delta: Mapping[str, Any], on_text: OnText) -> None:
        if text := delta.get("content") or delta.get("refusal"):
            self._text.append(text)
            on_text(text)
        self._reasoning += delta.get("reasoning_content") or ""
        for block in delta.get("thinking_blocks") or ():
            self._add_thinking(block)
        for piece in delta.get("tool_calls") or ():
            self._add_call(piece)

    def items(self) -> list[Item]:
        thoughts = {
            "reasoning_content": well_formed(self._reasoning),
            "thinking_blocks": self._thinking,
        }
        thoughts = {name: value for name, value in thoughts.items() if value}
        items: list[Item] = []
        if thoughts and self._calls:  # Wanted back only with the calls that they led to.
            items.append({"type": "reasoning", "chat_fields": thoughts})
        if self._text:
            items.append({"role": "assistant", "content": "".join(self._text)})
        return items + self._calls

    def _add_thinking(self, block: Mapping[str, Any]) -> None:
        last = self._thinking[-1] if self._thinking else {}
        if last.get("type") == block.get("type") == "thinking" and not last.get("signature"):
            last["thinking"] = (last.get("thinking") or "") + (block.get("thinking") or "")
            last["signature"] = block.get("signature")
        else:
            self._thinking.append(dict(block))

    def _add_call(self, piece: Mapping[str, Any]) -> None:
        function = piece.get("function") or {}
        name, arguments = function.get("name"), function.get("arguments") or ""
        call = self._by_index.get(piece.get("index"))
        # Some servers give every call of a reply the same index and id, or none.
        if call is None or (name and _is_whole(call["arguments"])):
            call = self._by_index[piece.get("index")] = function_call("", "", "")
            self._calls.append(call)
        call["name"] = name or call["name"]
        call["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)
        if signed := {field: piece[field] for field in _CALL_FIELDS if piece.get(field)}:
            call["chat_fields"] = signed


def _is_whole(arguments: str) -> bool:
    try:
        json.loads(arguments)
    except ValueError:
        return False
    return True


def _messages(items: Sequence[Item]) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []

    def assistant() -> dict[str, Any]:
        if not messages or messages[-1]["role"] != "assistant":
            messages.append({"role": "assistant", "content": None})
        return messages[-1]

    for item in items:
        kind = item.get("type")
        if kind == "function_call":
            function = {"name": item["name"], "arguments": item["arguments"]}
            call = {"id": item["call_id"], "type": "function", "function": function}
            assistant().setdefault("tool_calls", []).append(call | item.get("chat_fields", {}))
        elif kind == "function_call_output":
            messages.append(
                {"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]}
            )
        elif kind == "reasoning":
            if "chat_fields" in item:
                assistant().update(item["chat_fields"])
        elif item["role"] == "assistant":
            message = assistant()
            message["content"] = "\n\n".join(filter(None, [message["content"], item["content"]]))
        else:
            # Many chat templates refuse a system message anywhere but first.
            messages.append({"role": "user", "content": _content(item["content"])})
    return messages


def _content(content: str | list[Item]) -> object:
    if isinstance(content, str):
        return content
    return [
        {"type": "image_url", "image_url": {"url": part["image_url"]}}
        if part["type"] == "input_image"
        else {"type": "text", "text": part["text"]}
        for part in content
    ]
