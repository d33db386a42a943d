"""The Chat Completions API, as plain JSON. LiteLLM and the embedded model speak it too."""

from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any

from swarmdesk.models.chat_draft import Draft
from swarmdesk.models.spec import OPENAI_URL, ModelSpec
from swarmdesk.models.wire import ModelRequest, OnText, PassingModelError, Reply
from swarmdesk.store.records import Item

_OPTIONS = ("temperature", "top_p", "max_tokens", "frequency_penalty", "presence_penalty")
_CUT_OFF = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
_FAILED = (None, "error", "abort", "insufficient_system_resource")


def body(spec: ModelSpec, request: ModelRequest) -> dict[str, Any]:
    """The JSON of a request."""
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
    """Put a streamed reply together, passing its text on as it comes."""
    reply, draft, finish = Reply(), Draft(), None
    async for chunk in chunks:
        reply.server = chunk.get("system_fingerprint") or reply.server
        if usage := chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage"):
            _count(reply, usage)
        for choice in (chunk.get("choices") or ())[:1]:
            finish = choice.get("finish_reason") or finish
            draft.add(choice.get("delta") or choice.get("message") or {}, on_text)
        # Some servers never give a reason. Whole calls, or the closing count, show the end.
        if chunk.get("done") and (reply.output_tokens or draft.has_whole_calls):
            finish = finish or "stop"
    if finish in _FAILED:
        raise PassingModelError("The model's reply ended before it was complete. Try again.")
    reply.cut_off = finish if finish in (*_CUT_OFF, "content_filter") else None
    reply.items = draft.items()
    return reply


def _count(reply: Reply, usage: Mapping[str, Any]) -> None:
    details = usage.get("prompt_tokens_details") or {}
    reply.input_tokens = usage.get("prompt_tokens") or 0
    # Some providers count the thinking that they bill only in the total.
    beyond_input = (usage.get("total_tokens") or 0) - reply.input_tokens
    reply.output_tokens = max(usage.get("completion_tokens") or 0, beyond_input)
    reply.cached_tokens = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0
    reply.written_tokens = (
        details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens") or 0
    )
    # With the user's own key at OpenRouter, its `cost` is only its fee.
    cost = usage.get("cost")
    if isinstance(cost, int | float) and not usage.get("is_byok"):
        reply.cost = cost


def _messages(items: Sequence[Item]) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    ids: dict[str, str] = {}

    def assistant() -> dict[str, Any]:
        if not messages or messages[-1]["role"] != "assistant":
            messages.append({"role": "assistant", "content": None})
        return messages[-1]

    for item in items:
        kind = item.get("type")
        if kind == "function_call":
            function = {"name": item["name"], "arguments": item["arguments"]}
            call = {"id": item["call_id"], "type": "function", "function": function}
            call |= item.get("chat_fields", {})
            ids[item["call_id"]] = call["id"]
            assistant().setdefault("tool_calls", []).append(call)
        elif kind == "function_call_output":
            call_id = ids.get(item["call_id"], item["call_id"])
            messages.append({"role": "tool", "tool_call_id": call_id, "content": item["output"]})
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
    parts: list[Item] = []
    for part in content:
        if part["type"] == "input_image":
            parts.append({"type": "image_url", "image_url": {"url": part["image_url"]}})
        else:
            parts.append({"type": "text", "text": part["text"]})
    return parts
