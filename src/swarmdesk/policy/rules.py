"""Allow and deny rules: `Tool`, or `Tool(argument=pattern, ...)` with shell-style patterns.

In doubt an allow rule does not cover a call, and a deny rule does.

- Quote a pattern that holds a comma. Name an argument twice to give it two patterns.
- Lists and address lines are matched one element at a time. An allow rule needs all to match, and a
  deny rule any.
- An allow rule that names recipients does not cover a call with others: a cc, a bcc, a Reply-To, a
  draft's own.
- A `*` never covers a shell operator, and never lets a host's name slip into another host's
  address.
- `agent=` matches the agent that calls. `account=` matches the acting account by name, address or
  id. In an allow rule for a read, it matches only the argument as given.
- A deny rule that nearly names a local tool, or one of its arguments, is refused. One that fits no
  action of its app or MCP server is named, and denies the action that it nearly names.
- A Composio action is a read only if Composio tags it so. Composio's meta tools, and tools hosted
  by the model's provider, are refused.
"""

import difflib
import glob
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import chain, product
from urllib.parse import unquote, urlsplit

from swarmdesk.apps.aliases import argument_names, names_of
from swarmdesk.core.addresses import is_recipient_field
from swarmdesk.core.effects import Spellings
from swarmdesk.core.errors import UsageError
from swarmdesk.core.text import did_you_mean
from swarmdesk.policy.proposal import Proposal, host_of
from swarmdesk.tools.spec import ToolSpec

_RULE = re.compile(r"\s*([\w*?.\[\]!-]+)\s*(?:\((.*)\))?\s*", re.DOTALL)
_CONDITION = re.compile(
    r"""\s*([\w.-]+)\s*=\s*(?:("(?:[^"\\]|\\.)*")|'([^']*)'|([^,"'][^,]*?))\s*(?:,|$)"""
)
_SHELL_OPERATOR = re.compile(r"[;&|<>`()\n\r]|\$[({]")
_IDENTIFYING = re.compile(r"(^|_)(id|owner|repo|org|project|path|key|name)$", re.IGNORECASE)
_SHORT = 200
_WHO_CALLS = ("agent_name", "caller")
_FACTS = ("account", "agent", "body", "host", "subject", "title")
"""What a rule can match although it is no argument of the tool."""


@dataclass(frozen=True)
class Rule:
    """A parsed rule. As an allow rule all must match, and as a deny rule any."""

    text: str
    tool: str
    patterns: Mapping[str, Sequence[str]]
    """By argument. Naming an argument twice gives it two patterns, either of which may match."""
    agent: str | None = None
    """Set for a rule of one agent's own."""

    def names(self, tool: str, app: str | None = None) -> bool:
        """Whether, as a deny rule, it is about this tool under any of its names."""
        return any(
            fnmatchcase(name.casefold(), self.tool.casefold()) for name in names_of(tool, app)
        )

    def allows(self, call: Proposal) -> bool:
        if not fnmatchcase(call.name, self.tool) or self.agent not in (None, call.agent):
            return False
        if self._names_recipients(call):
            if not call.recipients or not call.recipients.keys() <= self.patterns.keys():
                return False
        for argument, patterns in self.patterns.items():
            values = call.values(argument)
            if not values and not is_recipient_field(argument):
                return False
            if not all(_covers(call, argument, patterns, value) for value in values):
                return False
        return True

    def denies(self, call: Proposal) -> bool:
        if not self.names(call.name, call.intent.app) or self.agent not in (None, call.agent):
            return False
        for argument, patterns in self.patterns.items():
            texts = [text.casefold() for text in _texts_to_deny(call, argument)]
            if not any(
                fnmatchcase(text, each.casefold()) for text, each in product(texts, patterns)
            ):
                return False
        return True

    def is_narrow(self, call: Proposal) -> bool:
        """Whether it limits every recipient of a call that it allows, or else some argument."""
        limits = {name for name, each in self.patterns.items() if all(map(_has_literal, each))}
        limits.discard("agent")  # Who calls says nothing of where the call goes.
        return call.recipients.keys() <= limits if call.recipients else bool(limits)

    def names_host(self, url: str) -> bool:
        patterns = chain.from_iterable(self.patterns.values())
        return any(_host_matches(pattern, url) for pattern in patterns)

    def _names_recipients(self, call: Proposal) -> bool:
        return any(name in call.recipients or is_recipient_field(name) for name in self.patterns)


def parse_rule(text: str) -> Rule:
    """Read a rule, or raise with an example of one."""
    mistake = UsageError(
        f"{text!r} is not a rule. Write one as Tool or Tool(argument=pattern, ...), "
        "such as SendEmail(to=*@example.com). Quote a pattern that holds a comma."
    )
    if not (whole := _RULE.fullmatch(text)):
        raise mistake
    patterns: dict[str, list[str]] = {}
    conditions, position = (whole.group(2) or "").strip(), 0
    while position < len(conditions):
        if not (condition := _CONDITION.match(conditions, position)):
            raise mistake
        name, quoted, single_quoted, bare = condition.groups()
        try:
            pattern = json.loads(quoted) if quoted else single_quoted or (bare or "").strip()
        except ValueError:
            raise mistake from None
        patterns.setdefault(name, []).append(pattern)
        position = condition.end()
    return Rule(text.strip(), whole.group(1), patterns)


def refuse_unknown_agent(rule: Rule, agents: Collection[str], tools: Iterable[ToolSpec]) -> None:
    """`agent=` names who makes the call, unless the tool has an argument of that name."""
    named = [tool for tool in tools if tool.name == rule.tool]
    if any("agent" in tool.parameters.get("properties", {}) for tool in named):
        return
    for pattern in rule.patterns.get("agent", ()):
        if not any(fnmatchcase(agent.casefold(), pattern.casefold()) for agent in agents):
            raise UsageError(
                f"The rule {rule.text} names no agent. Choose one of: {', '.join(agents)}."
            )


def refuse_unknown_arguments(rule: Rule, tools: Sequence[ToolSpec]) -> None:
    """Refuse an argument that none of `tools`, which are all that the rule names, could match."""
    known = _arguments_of(tools)
    for name in rule.patterns:
        if argument_names(name) & known or name in _FACTS or is_recipient_field(name):
            continue
        hint = did_you_mean(name, [*known, "agent"], 1)
        if hint or not all(map(_may_add_facts, tools)):
            hint = hint or f"It takes: {', '.join(sorted(known)) or 'nothing'}."
            raise UsageError(f"In the rule {rule.text}, {rule.tool} takes no {name}. {hint}")


def refuse_misspelt(rule: Rule, tools: Mapping[str, ToolSpec]) -> None:
    """A deny rule with a slip would protect nothing. A name like no tool's may be an app's."""
    if tool := tools.get(rule.tool):
        refuse_unknown_arguments(rule, [tool])
    elif any(sign in rule.tool for sign in "*?["):
        _refuse_in_pattern(rule, tools)
    elif rule.tool.isidentifier() and not rule.tool.isupper():
        names = {name.replace("_", "").casefold(): name for name in tools}
        close = difflib.get_close_matches(rule.tool.replace("_", "").casefold(), names, 1, 0.85)
        if close and rule.tool.casefold() not in map(str.casefold, tools):
            raise UsageError(f"The rule {rule.text} names no tool. Did you mean {names[close[0]]}?")


def names_nothing(name: str, known: Iterable[str], *, may_be_an_actions: bool) -> bool:
    """Whether a name or pattern fits no tool that is `known`, nor could fit an app's or server's."""
    if may_be_an_actions and not name.isalnum():
        return False
    is_of_an_app = name.isupper() and "_" in name  # Its app may be connected later.
    fits = any(fnmatchcase(each.casefold(), name.casefold()) for each in known)
    return not (fits or is_of_an_app or len(names_of(name)) > 1)


def narrowest_rule(call: Proposal) -> str | None:
    """The rule that "allow always" saves, or None if nothing narrow would cover the call."""
    conditions: list[tuple[str, str]] = []
    if call.recipients:
        for name, people in call.recipients.items():
            conditions += [(name, person[0]) for person in people]
    elif call.effect in ("read", "edit") and call.urls:
        hosts = sorted(set(map(host_of, call.urls)))
        conditions = [("host", host) for host in hosts]
    else:
        short = []
        for name in call.arguments:
            short += [(name, value[0]) for value in call.values(name) if len(value[0]) <= _SHORT]
        identifying = [pair for pair in short if _IDENTIFYING.search(pair[0])]
        conditions = identifying if identifying and call.effect != "run" else short
        if call.effect == "run" and {name for name, _ in short} != call.arguments.keys():
            return None
        if call.arguments and not conditions:
            return None
    listed = ", ".join(f"{name}={json.dumps(glob.escape(value))}" for name, value in conditions)
    text = f"{call.name}({listed})" if listed else call.name
    try:
        return text if parse_rule(text).allows(call) else None
    except UsageError:
        return None


def _may_add_facts(tool: ToolSpec) -> bool:
    """A user's own `describe_call` can give rules values under any name."""
    ours = tool.source.startswith(("built-in ", "virtual_assistant/", "researcher/", "composio"))
    return tool.describe is not None and not ours


def _arguments_of(tools: Iterable[ToolSpec]) -> set[str]:
    names: set[str] = set()
    for tool in tools:
        names.update(tool.parameters.get("properties", {}))
    return names


def _refuse_in_pattern(rule: Rule, tools: Mapping[str, ToolSpec]) -> None:
    """A pattern may also name apps' actions, whose arguments are not known yet."""
    known = _arguments_of(tools.values())
    for name in rule.patterns.keys() - known - set(_FACTS):
        if name in _WHO_CALLS or difflib.get_close_matches(name, ["agent"], 1, 0.8):
            raise UsageError(
                f"In the rule {rule.text}, {name} matches nothing. Did you mean agent?"
            )


def _covers(call: Proposal, argument: str, patterns: Sequence[str], value: Spellings) -> bool:
    for text in value:
        for pattern in patterns:
            if argument in call.recipients:
                matches = text.count("@") <= 1 and fnmatchcase(text.casefold(), pattern.casefold())
            elif _is_command(argument) and _SHELL_OPERATOR.search(text):
                matches = pattern == glob.escape(text)
            elif text in call.urls and _has_literal(_host_pattern(pattern)):
                matches = fnmatchcase(text, pattern) and _host_matches(pattern, text)
            else:
                matches = fnmatchcase(text, pattern)
            if matches:
                return True
    return False


def _texts_to_deny(call: Proposal, argument: str) -> Iterable[str]:
    names = argument_names(argument)
    if is_recipient_field(argument):
        names |= call.recipients.keys()
    if argument == "agent":
        yield call.agent
    if argument == "host":
        yield from (_site_and_path(url)[0] for url in call.urls)
    for name in names:
        for text in chain.from_iterable(call.values(name)):
            yield text
            if any(url.endswith(text.strip()) for url in call.urls):
                place = "".join(_site_and_path(text))
                yield from (f"{scheme}{place}" for scheme in ("", "http://", "https://"))
            if name in call.recipients:
                yield from (text.lstrip("#"), f"#{text}", text.rstrip("."))
            if _is_command(name):
                yield from (" ".join(part.split()) for part in _SHELL_OPERATOR.split(text))


def _site_and_path(url: str) -> tuple[str, str]:
    """Where a lenient client would go, without the login, port or final dot that may disguise it."""
    url = url.strip().replace("\\", "/")
    try:
        parts = urlsplit(url if "://" in url else f"//{url}")
    except ValueError:
        return "", ""
    return unquote(parts.hostname or "").rstrip("."), unquote(parts.path) or "/"


def _is_command(argument: str) -> bool:
    return argument.endswith(("command", "cmd"))


def _has_literal(pattern: str) -> bool:
    return any(char.isalnum() for char in re.sub(r"\[[^\]]*\]", "", pattern))


def _host_pattern(pattern: str) -> str:
    authority = pattern.split("://", 1)[-1].split("/", 1)[0].rstrip("*")
    return re.sub(r"^https?$|:[\d*]*$", "", authority).casefold()


def _host_matches(pattern: str, url: str) -> bool:
    """A `*` in a URL pattern must not let a named host slip into another's path or name."""
    named, host = _host_pattern(pattern), host_of(url)
    if named.startswith("*"):
        domain = named.lstrip("*.")
        return bool(domain) and (host == domain or host.endswith(f".{domain}"))
    return bool(host) and host == named
