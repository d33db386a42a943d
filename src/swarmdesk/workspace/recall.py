"""Finding what was said and done in earlier threads."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from swarmdesk.call import MARKS, Call, current_call
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult
from swarmdesk.core.text import STOP_WORDS, folded, one_line, squeezed
from swarmdesk.store import full_text
from swarmdesk.store.history import MOST_SEARCH_WORDS
from swarmdesk.store.records import RunRecord

_EXCERPT = 400
_MOST_ACTIONS = 4
_CANDIDATES = 200


def search_threads(query: str, limit: int = 5) -> ToolResult:
    """The latest turns with all the words, or else those with most of them."""
    call = current_call()
    given = full_text.words_in(query[:1000])
    words = ([each for each in given if each not in STOP_WORDS] or given)[:MOST_SEARCH_WORDS]
    if not words:
        raise ToolError("The query has no word. Give a few, such as a name and a subject.")
    store = call.journal.store
    lines = []
    ids = [run for _, run in store.runs_with(words, limit + 1, call.thread)]
    if not ids:
        ids = _with_most(call, words, limit)
        lines.append("No turn has all of these words. These have some:")
    found = [run for run in map(store.run, ids[:limit]) if run]
    if not found:
        return ToolResult(f"No earlier thread has {one_line(query, 200)!r}. Try other words.")
    lines += [_entry(call, run, words) for run in found]
    if len(ids) > limit:
        lines.append("Older turns match too: add a word or a month, or raise limit.")
    outside = any(_is_outside(call, run) for run in found)
    return ToolResult("\n".join(lines), origin="app" if outside else "files")


def _with_most(call: Call, words: Sequence[str], limit: int) -> list[str]:
    """A rare word counts for more than a common one."""
    scores: Counter[str] = Counter()
    for word in words:
        found = call.journal.store.runs_with([word], _CANDIDATES, call.thread)
        for _, run in found:
            scores[run] += 2 * _CANDIDATES - len(found)
    return [run for run, _ in scores.most_common(limit)]


def _is_outside(call: Call, run: RunRecord) -> bool:
    by_a_model = run.options.get("principal", {}).get("kind") == "model"
    return by_a_model or bool(call.journal.store.notes(run.thread).get(MARKS, "outside"))


def _entry(call: Call, run: RunRecord, words: Sequence[str]) -> str:
    when = datetime.fromtimestamp(run.created, call.settings.timezone)
    lines = [f"- {when:%a %Y-%m-%d %H:%M} | thread {run.thread}"]
    lines.append(f"  Asked: {_excerpt(run.text, words)}")
    actions = []
    for each in call.journal.store.run_calls(run.id):
        if each.is_action:
            arguments = full_text.plain(each.arguments)
            actions.append(f"{each.name} ({each.status}): {each.summary}; {arguments}")
    actions.sort(key=lambda text: not any(word in folded(text) for word in words))
    lines += [f"  {_excerpt(each, words)}" for each in actions[:_MOST_ACTIONS]]
    if run.answer:
        lines.append(f"  Answered: {_excerpt(run.answer, words)}")
    return "\n".join(lines)


def _excerpt(text: str, words: Sequence[str]) -> str:
    """A text's start, and the stretch of the rest that holds most of the words."""
    text = squeezed(text)[:20_000]
    if len(text) <= 2 * _EXCERPT:
        return text
    parts = [text[start : start + _EXCERPT] for start in range(_EXCERPT, len(text), _EXCERPT // 2)]
    best = max(parts, key=lambda part: sum(word in folded(part) for word in words))
    return f"{text[:_EXCERPT]} … {best} …"
