"""Deny rules that name no action of their app or MCP server, which would protect nothing."""

import asyncio
import contextlib
import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from swarmdesk.apps.aliases import names_of
from swarmdesk.apps.composio import wire
from swarmdesk.apps.composio.gateway import Gateway, gateway_of
from swarmdesk.call import Call
from swarmdesk.catalogue.catalogue import Catalogue
from swarmdesk.core.concurrency import in_thread
from swarmdesk.core.errors import ToolError
from swarmdesk.policy.policy import Policy
from swarmdesk.policy.rules import Rule, parse_rule

_APP_ACTION = re.compile(r"([A-Z][A-Z0-9]*)_[A-Z0-9_*?]+")
_WORD = re.compile(r"[^_*?]+")


@dataclass(frozen=True)
class Slip:
    """A deny rule that fits no action, and the name that was probably meant, if any."""

    rule: Rule
    meant: str | None

    def __str__(self) -> str:
        start = f"The deny rule {self.rule.text} names no known action"
        if self.meant is None:
            return f"{start}, so it protects nothing. Correct it."
        return f"{start}. It is taken to mean {self.meant}: correct it."


@dataclass
class _Checked:
    """The rules that this run has looked into already."""

    rules: set[str] = field(default_factory=set)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


async def correct(call: Call, catalogue: Catalogue, policy: Policy) -> None:
    """Name each slip once in a run, and deny what it probably meant."""
    checked = call.resources.get(f"checked rules:{call.agent}", _Checked)
    texts = [text for text in call.deny_rules if text not in checked.rules]
    if not any("_" in text for text in texts):
        return
    gateway = (lambda: gateway_of(call)) if call.settings.get("COMPOSIO_API_KEY") else None
    async with checked.turn:
        texts = [text for text in texts if text not in checked.rules]
        for text, slip in await in_thread(lambda: list(judged(texts, catalogue, gateway))):
            checked.rules.add(text)
            if slip:
                call.progress(str(slip))
                policy.corrected += [replace(slip.rule, tool=slip.meant)] if slip.meant else []


def judged(
    texts: Iterable[str], catalogue: Catalogue, gateway: Callable[[], Gateway] | None
) -> Iterator[tuple[str, Slip | None]]:
    """Each rule whose app's actions can be known now, with its slip if it has one. It blocks."""
    for text in texts:
        rule = parse_rule(text)
        servers = [each for each in catalogue.servers if rule.tool.startswith(f"{each.name}_")]
        if _fits(rule.tool, catalogue.tools) or len(names_of(rule.tool)) > 1:
            yield text, None
        elif servers:
            names = []
            for server in servers:
                names += [tool.name for tool in server.known_tools() or ()]
            if names:
                yield text, _slip(rule, names)
        elif gateway and (action := _APP_ACTION.fullmatch(rule.tool)):
            with contextlib.suppress(ToolError):  # It is looked at again with the next call.
                yield text, _slip_in_app(rule, action[1].lower(), gateway())
        else:
            yield text, None


def _slip_in_app(rule: Rule, toolkit: str, gateway: Gateway) -> Slip | None:
    is_pattern = not rule.tool.isidentifier()
    if not is_pattern and gateway.tool(rule.tool):
        return None
    names = []
    for action in gateway.tools(toolkit_slug=toolkit):
        if _fits(rule.tool, [action["slug"]]):
            return None
        names.append(action["slug"])
    if not names and (app := _nearest(toolkit, wire.toolkits(), 0.8)) and app != toolkit:
        respelt = replace(rule, tool=app.upper() + rule.tool[len(toolkit) :])
        further = _slip_in_app(respelt, app, gateway)
        return Slip(rule, further.meant if further else respelt.tool)
    # With no actions, the first word may be only a part of the app's name.
    return None if is_pattern and not names else _slip(rule, names)


def _slip(rule: Rule, names: Sequence[str]) -> Slip | None:
    if _fits(rule.tool, names):
        return None
    vocabulary = set("_".join(names).split("_"))
    respelt = _WORD.sub(lambda word: _nearest(word[0], vocabulary, 0.75) or word[0], rule.tool)
    return Slip(rule, respelt if _fits(respelt, names) else _nearest(rule.tool, names, 0.9))


def _nearest(text: str, known: Iterable[str], likeness: float) -> str | None:
    return next(iter(difflib.get_close_matches(text, known, 1, likeness)), None)


def _fits(pattern: str, names: Iterable[str]) -> bool:
    return any(fnmatchcase(name.casefold(), pattern.casefold()) for name in names)
