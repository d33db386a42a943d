"""What stands under an answer: the actions from the journal, the sources, and the cost."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from rich.text import Text

from swarmdesk.core.text import counted, url_key
from swarmdesk.events import RunFinished
from swarmdesk.interfaces.terminal.screen import Screen, address, brief, dollars, duration, plain

_OUTCOMES = {
    "done": ("✓", "good"),
    "failed": ("✗", "bad"),
    "denied": ("⊘", "warning"),
    "withdrawn": ("⊘", "quiet"),
    "unknown": ("?", "warning"),
}
_CITATIONS = {"quoted": "good", "read": "", "listed": "warning", "unverified": "bad"}
_ENDINGS = {
    "cancelled": "Stopped. The thread is kept: say what to do next.",
    "waiting": "This waits for your approval. /resume asks again; a new message drops it.",
    "failed": "/resume tries again from where it stopped.",
    "limit": "/resume carries on from where it stopped.",
}


def lines(screen: Screen, ending: RunFinished, links: Sequence[str], seconds: float) -> list[Text]:
    """A turn's error, evidence, time and cost."""
    shown = []
    if ending.error:
        shown += screen.wrap(plain(ending.error), Text("  ✗ ", "bad"))
    if advice := _ENDINGS.get(ending.status):
        shown += [*screen.wrap(Text(advice, "quiet" if ending.error else "warning")), Text()]
    shown += evidence(screen, ending, links)
    facts = [] if ending.actions else ["No actions taken"]
    facts += [duration(seconds), *spent(ending.usage)]
    return [*shown, *screen.wrap(Text(" · ".join(facts), "quiet"))]


def evidence(screen: Screen, ending: RunFinished, links: Sequence[str]) -> list[Text]:
    """A turn's actions and sources."""
    shown = []
    if ending.actions:
        shown += [Text("  Actions", "quiet"), *_actions(screen, ending), Text()]
    if listed := sources(screen, links, ending.citations):
        shown += [Text("  Sources", "quiet"), *listed, Text()]
    return shown


def mark(outcome: str) -> Text:
    """The sign for an outcome."""
    return Text.assemble(_OUTCOMES.get(outcome, _OUTCOMES["unknown"]))


def sources(
    screen: Screen, links: Sequence[str], citations: Sequence[Mapping[str, Any]]
) -> list[Text]:
    """Every link of the answer by its number, with each status that its citations were given."""
    urls = {_same(url): url for url in links}
    statuses: dict[str, dict[str, None]] = {}
    for citation in citations:
        key = _same(citation["url"])
        urls.setdefault(key, citation["url"])
        statuses.setdefault(key, {})[citation["status"]] = None
    rows = []
    for url in dict.fromkeys([*links, *urls.values()]):
        number = f"[{links.index(url) + 1}]" if url in links else "[·]"
        verdicts = [brief(each, _CITATIONS.get(each, "")) for each in statuses.get(_same(url), ())]
        rows.append((Text(" ").join([Text(number, "accent"), *verdicts]), address(url)))
    return screen.columns(rows)


def spent(usage: Mapping[str, Any]) -> list[str]:
    """Tokens and price in words, or nothing if no model was called."""
    tokens = usage.get("input_tokens", 0) + usage.get("output_tokens", 0)
    cost = usage.get("cost")
    price = "price unknown" if cost is None else dollars(cost)
    return [counted(tokens, "token"), price] if tokens else []


def _actions(screen: Screen, ending: RunFinished) -> list[Text]:
    rows = []
    for action in ending.actions:
        name = Text.assemble(mark(action["outcome"]), " ", brief(action["name"]))
        word = "" if action["outcome"] == "done" else (f"{_word(action)}  ", "warning")
        rows.append((name, Text.assemble(word, brief(action["summary"]))))
    shown = screen.columns(rows)
    if any(action["outcome"] == "unknown" for action in ending.actions):
        warning = "An unknown action may have taken effect. Check before you repeat it."
        shown += screen.wrap(Text(warning, "warning"))
    return shown


def _word(action: Mapping[str, Any]) -> str:
    return "withdrawn" if action.get("withdrawn") else str(action["outcome"])


def _same(url: str) -> str:
    # The Markdown parser percent-encodes what a citation may spell plainly.
    return url_key(unquote(url))
