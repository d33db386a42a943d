"""A model that says what it is told to, over both of OpenAI's APIs, streamed or not."""

import json
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from swarmdesk.testing.model_wire import Json, Outgoing
from swarmdesk.testing.replies import Content, Fault, Slow, parts_of
from swarmdesk.testing.server import HangUp, HttpReply, HttpRequest, LoopbackServer


@dataclass(frozen=True)
class SeenRequest:
    """A request to the model, the same to read whichever API carried it."""

    api: str
    body: Json
    size: int

    @cached_property
    def items(self) -> list[Json]:
        """The conversation in the Responses API's shape, without the instructions."""
        if self.api == "responses":
            given = self.body["input"]
            return [{"role": "user", "content": given}] if isinstance(given, str) else list(given)
        messages = self.body["messages"]
        rest = messages[1:] if messages[0]["role"] == "system" else messages
        items: list[Json] = []
        for message in rest:
            items += _items_of(message)
        return items

    @property
    def instructions(self) -> str:
        if self.api == "responses":
            return str(self.body.get("instructions") or "")
        first = self.body["messages"][0]
        return _text(first["content"]) if first["role"] == "system" else ""

    @property
    def tools(self) -> dict[str, Json]:
        functions = (tool.get("function", tool) for tool in self.body.get("tools") or ())
        return {function["name"]: function for function in functions}

    @property
    def user_messages(self) -> list[str]:
        return [_text(item["content"]) for item in self.items if item.get("role") == "user"]

    @property
    def results(self) -> list[str]:
        """Every tool result in the conversation, oldest first."""
        return [_text(item["output"]) for item in self.items if "output" in item]

    def fault(self) -> str | None:
        """Why OpenAI would refuse this request, if it would."""
        open_calls: set[str] = set()
        seen: set[str] = set()
        for item in self.items:
            if item.get("type") == "function_call":
                if item["call_id"] in seen:
                    return f"Duplicate call id {item['call_id']}."
                seen.add(item["call_id"])
                open_calls.add(item["call_id"])
            elif "output" in item:
                if item["call_id"] not in open_calls:
                    return f"No tool call found for function call output {item['call_id']}."
                open_calls.remove(item["call_id"])
            elif open_calls and (self.api == "chat" or item.get("role") == "user"):
                break
        if open_calls:
            return f"No tool output found for function call {min(open_calls)}."
        if len(self.tools) != len(self.body.get("tools") or ()):
            return "Tool names must be unique."
        for name, tool in self.tools.items():
            if (
                not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII)
                or tool["parameters"].get("type") != "object"
            ):
                return f"Invalid name or schema for function {name!r}."
        return None


Reply = Content | Fault | Slow
Script = Reply | Callable[[SeenRequest], Reply]


class ScriptedModel(LoopbackServer):
    """Answers from its queue, then from `otherwise`. With neither, it answers 400.

    A reply is text, a `call`, a list of those, a `Fault`, a `Slow`, or a function of the request.
    It speaks both of OpenAI's APIs, and refuses an unpaired call as OpenAI does.
    """

    def __init__(self, *replies: Script, otherwise: Script | None = None) -> None:
        self.requests: list[SeenRequest] = []
        self.refusals: list[str] = []
        """Why each malformed request was refused."""
        self.otherwise = otherwise
        self.key = "sk-scripted-0123456789"
        self.call_id: str | None = None
        """Set this to give every call the same id, as some local servers do."""
        self.tokens: tuple[int, int] | None = None
        """Input and output tokens to report, in place of a count from the size."""
        self._queues: dict[str, deque[Script]] = {"": deque(replies)}
        self._lock = threading.Lock()
        super().__init__()

    @property
    def url(self) -> str:
        return f"{self.origin}/v1"

    def environment(self, api: str = "chat") -> dict[str, str]:
        """The settings that point Swarmdesk at this model."""
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": self.key, "SWARMDESK_API": api}

    def queue(self, *replies: Script, when: str = "") -> None:
        """Add replies. `when` keeps them for requests whose instructions or last message hold it."""
        with self._lock:
            self._queues.setdefault(when, deque()).extend(replies)

    def handle(self, request: HttpRequest) -> HttpReply:
        if request.headers.get("authorization") != f"Bearer {self.key}":
            return _error(401, "Incorrect API key provided.")
        if request.path.endswith("/models"):
            return HttpReply({"object": "list", "data": [{"id": "scripted", "object": "model"}]})
        if not request.path.endswith(("/responses", "/chat/completions")):
            return _error(404, "No such route.")
        api = "responses" if request.path.endswith("/responses") else "chat"
        seen = SeenRequest(api, request.json(), len(request.body))
        with self._lock:
            self.requests.append(seen)
            number = len(self.requests)
            if fault := seen.fault():
                self.refusals.append(fault)
                return _error(400, fault)
            script = self._next(seen)
        if script is None:
            return _error(400, "The scripted model has no reply left.")
        return self._deliver(script(seen) if callable(script) else script, seen, number)

    def _next(self, seen: SeenRequest) -> Script | None:
        cue = seen.instructions + "".join(seen.user_messages[-1:])
        for when in sorted(self._queues, key=len, reverse=True):
            if self._queues[when] and when in cue:
                return self._queues[when].popleft()
        return self.otherwise

    def _deliver(self, reply: Reply, seen: SeenRequest, number: int) -> HttpReply:
        kind = reply.kind if isinstance(reply, Fault) else None
        if isinstance(reply, Fault) and isinstance(kind, int):
            return _error(kind, reply.message, reply.retry_after)
        if kind == "stall":
            self.closing.wait()
            raise HangUp
        if isinstance(reply, Slow):
            self.closing.wait(reply.seconds)
        text, calls = parts_of(reply.reply if isinstance(reply, Fault | Slow) else reply)
        written = len(text) + sum(len(each.arguments) for each in calls)
        ids = [self.call_id or f"call_{number}_{index}" for index in range(len(calls))]
        tokens = self.tokens or (seen.size // 4, written // 4 + 1)
        out = Outgoing(
            str(number),
            seen.body["model"],
            text,
            list(zip(ids, calls, strict=True)),
            *tokens,
            kind == "length",
        )
        if not seen.body.get("stream"):
            if kind in ("break", "close"):
                raise HangUp
            return HttpReply(out.chat() if seen.api == "chat" else out.response())
        events = out.chat_events() if seen.api == "chat" else out.response_events()
        return HttpReply(stream=_stream(events, kind, done=seen.api == "chat"))


def _stream(events: Iterable[Json], fault: object, *, done: bool) -> Iterator[bytes]:
    lines = [
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    ]
    if fault in ("break", "close"):
        lines = lines[: len(lines) // 2]
    elif done:
        lines.append("data: [DONE]\n\n")
    yield from (line.encode() for line in lines)
    if fault == "break":
        raise HangUp


def _error(status: int, message: str, retry_after: float | None = None) -> HttpReply:
    headers = {} if retry_after is None else {"retry-after": f"{retry_after:g}"}
    return HttpReply(
        {"error": {"message": message, "type": "scripted", "code": None}}, status, headers
    )


def _items_of(message: Json) -> Iterator[Json]:
    if message["role"] == "tool":
        yield {
            "type": "function_call_output",
            "call_id": message["tool_call_id"],
            "output": message["content"],
        }
        return
    if message.get("content"):
        yield {"role": message["role"], "content": message["content"]}
    for each in message.get("tool_calls") or ():
        yield {"type": "function_call", "call_id": each["id"], **each["function"]}


def _text(content: Any) -> str:
    return (
        content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    )
