"""A Chat Completions reply that is arriving in pieces, in any of the shapes that servers use."""

import json
from collections.abc import Mapping
from typing import Any

from swarmdesk.core.text import well_formed
from swarmdesk.models.wire import OnText, function_call
from swarmdesk.store.records import Item

# Providers put signatures here, and refuse a later request that lacks them.
_CALL_FIELDS = ("extra_content", "provider_specific_fields")
_GROWING_FIELDS = ("text", "summary")


class Draft:
    """The text, thinking and calls that have arrived so far."""

    def __init__(self) -> None:
        self._text: list[str] = []
        self._reasoning = {"reasoning_content": "", "reasoning": ""}
        self._thinking: list[dict[str, Any]] = []
        self._details: list[dict[str, Any]] = []
        self._calls: list[Item] = []
        self._by_index: dict[object, Item] = {}

    @property
    def has_whole_calls(self) -> bool:
        return bool(self._calls) and all(_is_whole(call["arguments"]) for call in self._calls)

    def add(self, delta: Mapping[str, Any], on_text: OnText) -> None:
        if text := _text_of(delta.get("content") or delta.get("refusal")):
            self._text.append(text)
            on_text(text)
        for name in self._reasoning:
            piece = delta.get(name)
            if isinstance(piece, str):
                self._reasoning[name] += piece
        for block in delta.get("thinking_blocks") or ():
            self._add_thinking(block)
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        for piece in delta.get("tool_calls") or ():
            self._add_call(piece)
        if function := delta.get("function_call"):
            self._add_call({"function": function})

    def items(self) -> list[Item]:
        signed = {"thinking_blocks": self._thinking, "reasoning_details": self._details}
        plain = {name: well_formed(text) for name, text in self._reasoning.items()}
        # The same thoughts may come under several names, and go back under one.
        given = [{name: value} for name, value in (signed | plain).items() if value]
        thoughts = given[0] if given else None
        items: list[Item] = [{"type": "reasoning", "chat_fields": thoughts}] if thoughts else []
        if self._text:
            items.append({"role": "assistant", "content": "".join(self._text)})
        for call in self._calls:  # OpenRouter finds a call's signature by the call's own id.
            if call["call_id"] and any(each.get("id") == call["call_id"] for each in self._details):
                call.setdefault("chat_fields", {})["id"] = call["call_id"]
        return items + self._calls

    def _add_thinking(self, block: Mapping[str, Any]) -> None:
        last = self._thinking[-1] if self._thinking else {}
        if last.get("type") == block.get("type") == "thinking" and not last.get("signature"):
            before, piece = last.get("thinking") or "", block.get("thinking") or ""
            # With the signature, LiteLLM gives the whole of the thinking again.
            is_whole = block.get("signature") and piece.startswith(before)
            last["thinking"] = piece if is_whole else before + piece
            last["signature"] = block.get("signature")
        else:
            self._thinking.append(dict(block))

    def _add_detail(self, detail: Mapping[str, Any]) -> None:
        last = self._details[-1] if self._details else {}
        is_same = all(last.get(key) == detail.get(key) for key in ("type", "index"))
        if not last or not is_same or "data" in detail or last.get("signature"):
            self._details.append(dict(detail))
            return
        for key, value in detail.items():
            if value:
                last[key] = (last.get(key) or "") + value if key in _GROWING_FIELDS else value

    def _add_call(self, piece: Mapping[str, Any]) -> None:
        function, given_id = piece.get("function") or {}, piece.get("id") or ""
        name, arguments = function.get("name"), function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments)
        call = self._by_index.get(piece.get("index"))
        if call is None and not name and self._calls:  # Only its first piece had the index.
            call = self._calls[-1]
        if call and name and given_id == call["call_id"] and name == call["name"]:
            if arguments in ("", call["arguments"]) and _is_whole(call["arguments"]):
                return  # The finished call, said once more.
        if call is None or (name and _is_over(call, name, given_id)):
            call = self._by_index[piece.get("index")] = function_call(given_id, "", "")
            self._calls.append(call)
        call["name"] = name or call["name"]
        if call["arguments"] == "{}" and arguments.strip():  # That only held the place.
            call["arguments"] = ""
        call["arguments"] += arguments
        if signed := {field: piece[field] for field in _CALL_FIELDS if piece.get(field)}:
            call["chat_fields"] = signed


def _text_of(content: Any) -> str:
    """Mistral and others send a list of parts, with the thinking among them."""
    if not isinstance(content, list):
        return content or ""
    parts = ({"text": part} if isinstance(part, str) else part for part in content)
    return "".join(part.get("text") or "" for part in parts if part.get("type", "text") == "text")


def _is_over(call: Item, name: str, given_id: str) -> bool:
    """Some servers give every call of a reply the same index and id, or none."""
    is_another = call["name"] not in ("", name) or given_id not in ("", call["call_id"])
    return _is_whole(call["arguments"]) or (is_another and not call["arguments"])


def _is_whole(arguments: str) -> bool:
    try:
        json.loads(arguments)
    except (ValueError, RecursionError):
        return False
    return True
