"""Making a reply usable: ids of our own, and calls that a small model wrote as text."""

import contextlib
import json
import re
import secrets
import string
from collections.abc import Container
from itertools import pairwise

from swarmdesk.core.text import well_formed
from swarmdesk.models.wire import PassingModelError, Reply, function_call
from swarmdesk.store.records import Item

ASK_FOR_REAL_CALL = (
    "You wrote a tool call as text, so nothing ran. "
    "If you meant to call the tool, call it properly now. Otherwise give your answer."
)
_THINKING = re.compile(r"\A\s*<think>.*?</think>\s*", re.DOTALL)
_TAGGED = re.compile(r"<tool_call>(.*?)</tool_call>\s*", re.DOTALL)
_FUNCTION_TAG = re.compile(r"<function=([\w.-]+)>(.*?)</function>\s*", re.DOTALL)
_PREFIXED = re.compile(r"\A(\[TOOL_CALLS\]|<\|python_tag\|>)\s*")
_OPENS_CALL = re.compile(r"(\A|[^:\s]\s*\n)<tool_call>")
# DeepSeek's own markup for calls, whose bars come in several shapes.
_DSML = re.compile(r"<(/?)[|｜‖ ]{1,4}DSML[|｜‖ ]{1,4}")
_DSML_TAG = re.compile(r'<(/?)DSML:(\w+)(?: name="([^"<>]*)")?(?: string="(\w+)")? ?>')
CALL_MARKUP = re.compile(rf"{_DSML.pattern}|<tool_call>|<function=|\[TOOL_CALLS\]|<\|python_tag")
"""Where text may turn out to be a call."""


def repair(reply: Reply, tool_names: Container[str]) -> None:
    """Mend a reply in place."""
    for item in reply.items:
        if item.get("role") == "assistant":
            item["content"] = well_formed(_THINKING.sub("", item["content"]))
    reply.items = [item for item in reply.items if item.get("content", "-").strip()]
    if not reply.calls and (recovered := calls_from_text(reply.text.strip(), tool_names)):
        reply.items = recovered
    _recover_dsml(reply)
    for call in reply.calls:
        call["call_id"] = new_call_id()
        # Servers leave the tokens of gpt-oss's own format in a name.
        bare = call["name"].removeprefix("functions.").partition("<|")[0].strip()
        call["name"] = well_formed(bare or call["name"])
        call["arguments"] = well_formed(_plain_arguments(call["arguments"]))


def _plain_arguments(text: str) -> str:
    """Some servers encode the arguments twice, and write `null` for none."""
    if text.startswith('"{'):
        with contextlib.suppress(ValueError):
            return str(json.loads(text))
    return "{}" if text.strip() == "null" else text


def _recover_dsml(reply: Reply) -> None:
    """No answer uses this markup outside a code span, so it is a call even after prose."""
    text = reply.text
    found = _DSML.search(text)
    if not found or text.count("`", 0, found.start()) % 2:
        return
    calls = reply.calls or _dsml_calls(text[found.start() :])
    if not calls:
        raise PassingModelError("The model wrote a broken tool call as text. Try another model.")
    prose = text[: found.start()].strip()
    reply.items = [item for item in reply.items if item.get("type") == "reasoning"]
    if prose:
        reply.items.append({"role": "assistant", "content": prose})
    reply.items += calls


def _dsml_calls(markup: str) -> list[Item]:
    """Nothing unless every call is whole, and the text ends with them."""
    text = _DSML.sub(r"<\1DSML:", markup).rstrip()
    tags = list(_DSML_TAG.finditer(text))
    shape = "".join(f"{tag[1]}{tag[2][0]}" for tag in tags if tag[2] in ("invoke", "parameter"))
    if not re.fullmatch(r"(i(p/p)*/i)+", shape) or tags[-1].end() != len(text):
        return []
    calls: list[Item] = []
    for tag, following in pairwise(tags):
        value = text[tag.end() : following.start()]
        if not tag[1] and tag[2] == "invoke":
            calls.append({"name": tag[3], "arguments": {}})
        elif not tag[1] and tag[2] == "parameter":
            try:
                calls[-1]["arguments"][tag[3]] = json.loads(value) if tag[4] == "false" else value
            except (ValueError, RecursionError):
                return []
    return [_call(each) for each in calls]


def new_call_id() -> str:
    """Servers reuse ids such as `call_0`. Nine letters and digits are what Mistral insists on."""
    return "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(9))


def looks_like_a_lost_call(text: str) -> bool:
    """Whether an answer ends in a tagged call that is not plainly a quotation."""
    _, earlier_end, rest = text.strip().removesuffix("</tool_call>").rpartition("</tool_call>")
    return _OPENS_CALL.search(earlier_end + rest) is not None


def _made_of(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    """The matches that follow one another from the text's start to its end, or else none."""
    matches, position = [], 0
    while match := pattern.match(text, position):
        matches.append(match)
        position = match.end()
    return matches if position == len(text) else []


def calls_from_text(text: str, tool_names: Container[str] | None) -> list[Item]:
    """Only a reply that holds nothing but calls is taken for calls; any other may be quoting."""
    try:
        if found := _made_of(_TAGGED, text):
            calls = []
            for tagged in found:
                calls += _calls(json.loads(tagged[1]))
            return calls
        if found := _made_of(_FUNCTION_TAG, text):
            return [_call({"name": each[1], "arguments": json.loads(each[2])}) for each in found]
        calls = _calls(json.loads(_PREFIXED.sub("", text)))
    except (ValueError, KeyError, TypeError, RecursionError):
        return []
    return calls if tool_names is None or all(call["name"] in tool_names for call in calls) else []


def _calls(data: Item | list[Item]) -> list[Item]:
    return [_call(each) for each in (data if isinstance(data, list) else [data])]


def _call(data: Item) -> Item:
    arguments = data["arguments"] if "arguments" in data else data["parameters"]
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return function_call("", str(data["name"]), text)
