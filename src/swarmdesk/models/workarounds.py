"""Plainer forms of a request, for a server that refuses it and would do so on every later turn."""

import re
from collections.abc import Callable, Iterator, Sequence

from swarmdesk.models.dialects import Body, with_blank_reasoning, without_reasoning_effort
from swarmdesk.store.records import Item

HistoryWorkaround = Callable[[Sequence[Item]], Iterator[Item]]
BodyWorkaround = Callable[[Body], Body]

_REFUSED = (
    r"unsupported|not support|unknown|unrecogni[sz]ed|extra_forbidden|not permitted|deprecated"
)
_OPTIONAL = (
    *("stream_options", "parallel_tool_calls", "reasoning_effort"),
    *("temperature", "top_p", "frequency_penalty", "presence_penalty"),
)
_OUTPUT_LIMIT = re.compile(r"max_tokens: \d+ > (\d+)")


def for_history(complaint: str, items: Sequence[Item]) -> HistoryWorkaround | None:
    """The change that meets the server's complaint, if there is one and it changes anything."""
    for pattern, remedy in _FOR_HISTORY.items():
        if re.search(pattern, complaint, re.IGNORECASE) and list(remedy(items)) != list(items):
            return remedy
    return None


def for_body(complaint: str, body: Body) -> BodyWorkaround | None:
    """The same for the rest of the request."""
    return next((each for each in _body_workarounds(complaint) if each(body) != body), None)


def _body_workarounds(complaint: str) -> Iterator[BodyWorkaround]:
    if "Function tools with reasoning_effort" in complaint:
        yield without_reasoning_effort
        return
    if re.search(r"reasoning_content.{0,40}(must be passed back|is missing)", complaint):
        yield with_blank_reasoning
    if "missing a thought_signature" in complaint:
        yield _with_stand_in_signatures
    if "Expected `thinking` or `redacted_thinking`" in complaint:  # Another model began the turn.
        yield _without("reasoning_effort")
    if limit := _OUTPUT_LIMIT.search(complaint):
        yield lambda body: {**body, "max_tokens": int(limit[1])}
    if "Use 'max_completion_tokens'" in complaint:
        yield lambda body: {
            "max_completion_tokens" if k == "max_tokens" else k: v for k, v in body.items()
        }
    if re.search(_REFUSED, complaint, re.IGNORECASE):
        yield from (_without(name) for name in _OPTIONAL if name in complaint)


def _without(name: str) -> BodyWorkaround:
    return lambda body: {key: value for key, value in body.items() if key != name}


def _with_stand_in_signatures(body: Body) -> Body:
    """Google documents this value for calls that another model made."""
    signed = {
        "extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}
    }
    messages = []
    for message in body["messages"]:
        if "tool_calls" in message:
            message = {**message, "tool_calls": [signed | call for call in message["tool_calls"]]}
        messages.append(message)
    return {**body, "messages": messages}


def _alternating(items: Sequence[Item]) -> Iterator[Item]:
    """A stopped or failed turn has no answer, and some chat templates insist on one."""
    answered = True
    for item in items:
        is_message = item.get("role") not in (None, "assistant")
        if is_message and not answered:
            yield {"role": "assistant", "content": "[No answer was given here.]"}
        answered = item.get("role") == "assistant"
        yield item


def _without_reasoning(items: Sequence[Item]) -> Iterator[Item]:
    """Sealed reasoning is bound to the account that made it, and some servers take none back."""
    return (item for item in items if item.get("type") != "reasoning")


def _without_images(items: Sequence[Item]) -> Iterator[Item]:
    for item in items:
        if isinstance(item.get("content"), list):
            item = {**item, "content": "[Images are left out here: the provider refused them.]"}
        yield item


_FOR_HISTORY: dict[str, HistoryWorkaround] = {
    r"roles must alternate|Unexpected role": _alternating,
    r"encrypted.content|signature.{0,20}thinking|thinking.{0,80}cannot be modified": _without_reasoning,
    rf"\breasoning(_content|_details)?\b.{{0,80}}({_REFUSED})": _without_reasoning,
    rf"({_REFUSED}).{{0,80}}\breasoning(_content|_details)?\b": _without_reasoning,
    r"image": _without_images,
}
