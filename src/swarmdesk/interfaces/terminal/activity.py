"""A turn's events as lines: calls, nested delegations, streamed text and the task list.

Lines go to the scrollback in order, as soon as they and all before them can no longer change.
The rest are the live part, and so is streamed text, since a retry may yet discard it.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from rich.text import Text

from swarmdesk import events
from swarmdesk.core.results import EDITED
from swarmdesk.core.text import find_urls, one_line
from swarmdesk.interfaces.terminal import markdown, receipt
from swarmdesk.interfaces.terminal.screen import Screen, brief, dollars, duration, plain, spinner
from swarmdesk.tools.output import unmarked

_HANDOFF = "transfer_to_"
_TASK_MARKS = {
    "completed": ("☑", "good", "quiet"),
    "in_progress": ("▸", "accent", "bold"),
    "pending": ("☐", "quiet", ""),
}
_MOST_LIVE_TASKS = 8

Row = tuple[list[Text], bool]
"""Some lines, and whether they are final."""


@dataclass
class _Call:
    """A call on the screen, with the calls that it made."""

    event: events.ToolCall
    inside: "list[_Call | Text]" = field(default_factory=list)
    result: events.ToolFinished | None = None
    progress: str = ""
    waiting: bool = False
    rows: list[Row] | None = None
    """Kept once it has ended, since a script may make thousands of calls."""

    @property
    def recipient(self) -> str | None:
        delegates = self.event.name.startswith("send_message")
        return str(self.event.arguments.get("recipient_agent") or "") if delegates else None


class Activity:
    """The live part of the screen during a turn. What has finished moves to the scrollback."""

    def __init__(self, screen: Screen) -> None:
        self.links: list[str] = []
        self.answer = ""
        self._screen = screen
        self._top: list[_Call | list[Text]] = []
        self._calls: dict[str, _Call] = {}
        self._printed = 0
        self._listed = 0
        self._agent = ""
        self._stream = ""
        self._drawn_stream: tuple[object, list[Text]] = (None, [])
        self._tasks: list[dict[str, Any]] = []
        self._cost = 0.0
        self._began = time.time()
        self._pauses: list[tuple[float, float]] = []
        self._paused_at: float | None = None
        self._over = False

    @property
    def seconds(self) -> float:
        return self._worked(self._began, time.time())

    def take(self, event: events.Event) -> None:
        parent = self._calls.get((event.parent or "").rpartition("/")[0] or event.parent or "")
        if event.parent is None and event.agent:
            self._agent = event.agent
        match event:
            case events.RunStarted(resumed=False):
                self._began = min(self._began, event.time)
            case events.RunStarted():
                self._stream = ""
                self.unpause(event.time)
            case events.DecisionsNeeded():
                self.pause(event.time)
            case events.TextDelta() if parent:
                parent.progress = (parent.progress + event.text)[-400:]
            case events.TextDelta():
                self._stream += event.text
            case events.Message() if parent:
                parent.progress = ""
            case events.Message():
                self.say(event.text)
            case events.Retry():
                if parent:
                    parent.progress = ""
                else:
                    self._stream = ""
                self.note(f"↻ {event.text}", "quiet", parent)
            case events.Notice() if parent and not find_urls(event.text):
                parent.progress = event.text
            case events.Notice() if parent:  # A sign-in link must be whole, and seen at once.
                self._screen.print([Text(), plain(f"  {one_line(event.text)}"), Text()])
            case events.Notice():
                self.note(event.text, "warning")
            case events.Usage():
                self._cost += event.cost or 0.0
            case events.ToolCall():
                self._open(event, parent)
            case events.UserMessage():
                self.note(f"› {event.text}", "bold")
            case events.ApprovalRequested() | events.QuestionAsked() if (
                event.call_id in self._calls
            ):
                self._calls[event.call_id].waiting = True
            case events.ToolFinished() if event.call_id in self._calls:
                call = self._calls[event.call_id]
                call.result = event
                if edited := event.metadata.get(EDITED):
                    call.event = replace(call.event, arguments=edited)
                tasks = event.metadata.get("todos")
                if isinstance(tasks, list):
                    self._tasks = [task for task in tasks if isinstance(task, dict)]

    def say(self, text: str) -> None:
        self._stream, self.answer = "", text
        self._top.append([Text(), *answer_lines(self._screen, text, self.links), Text()])

    def note(self, text: str, style: str, parent: _Call | None = None) -> None:
        if parent:
            parent.inside.append(brief(text, style))
        else:
            self._top.append(self._screen.wrap(plain(text, style)))

    def pause(self, when: float) -> None:
        """Time spent waiting for the user is no part of any call's time."""
        self._paused_at = self._paused_at or when

    def unpause(self, when: float) -> None:
        if self._paused_at is not None:
            self._pauses.append((self._paused_at, when))
        self._paused_at = None
        for call in self._calls.values():
            call.waiting = False

    def frame(self, state: str = "") -> tuple[list[Text], list[Text]]:
        """The lines that have become final since the last frame, and the live part."""
        final, live = self._split()
        footer = [Text(), *self._task_lines(_MOST_LIVE_TASKS), self._status(state, bool(live))]
        if self._stream.strip():
            live += [Text(), *self._stream_lines()]
        lines = [*live, *footer]
        after_gap = not final[-1] if final else self._screen.after_gap
        return final, lines[1:] if after_gap and not lines[0] else lines

    def close(self, ending: events.RunFinished | None) -> list[Text]:
        """All that is left to print, down to the cost."""
        self._over = True
        if ending and ending.text.strip() and ending.text.strip() != self.answer.strip():
            self.say(ending.text)
        elif self._stream.strip():
            self.say(self._stream)
            self.note("That reply is incomplete.", "warning")
        lines = [*self._split()[0], Text()]
        if self._tasks:
            lines += [Text("  Tasks", "quiet"), *self._task_lines(len(self._tasks)), Text()]
        if ending:
            lines += receipt.lines(self._screen, ending, self.links, self.seconds)
        return lines

    def _open(self, event: events.ToolCall, parent: _Call | None) -> None:
        self._calls[event.call_id] = call = _Call(event)
        if parent:
            parent.inside.append(call)
            parent.progress = ""
            return
        if self._listed < len(self.links):  # The user may need one before the turn can end.
            listed = receipt.sources(self._screen, self.links, [])
            self._top.append([*listed, Text()])
            self._listed = len(self.links)
        self._top.append(call)

    def _split(self) -> tuple[list[Text], list[Text]]:
        final: list[Text] = []
        live: list[Text] = []
        for entry in list(self._top):
            rows = [(entry, True)] if isinstance(entry, list) else self._rows(entry, "  ")
            for lines, is_final in rows[0 if live else self._printed :]:
                if live or not is_final:
                    live += lines
                else:
                    final += lines
                    self._printed += 1
            if not live:
                self._top.pop(0)
                self._printed = 0
        return final, live

    def _rows(self, call: _Call, margin: str) -> list[Row]:
        rows = call.rows or list(self._draw(call, margin))
        if call.result and all(is_final for _, is_final in rows):
            call.rows = rows
        return rows

    def _draw(self, call: _Call, margin: str) -> Iterator[Row]:
        event, result, row = call.event, call.result, self._screen.row
        done = result is not None or self._over
        worker = (event.parent or "").partition("/")[2]
        edge = Text.assemble((margin, "quiet"))
        label = Text.assemble((f"{worker}· " if worker else "", "quiet"))
        if event.name.startswith(_HANDOFF) and not (result and result.is_error):
            to = brief(event.name.removeprefix(_HANDOFF), "agent")
            yield [row(Text.assemble(edge, ("→ ", "quiet"), to, " takes over"))], done
            return
        if call.recipient or call.inside:
            label.append(brief(call.recipient or event.name, "agent" if call.recipient else "bold"))
            task = str(event.arguments.get("message")) if call.recipient else gist(event.arguments)
            yield [row(Text.assemble(edge, ("╭ ", "quiet"), label, "  ", brief(task)))], True
            for inner in call.inside:
                if isinstance(inner, Text):
                    yield [row(Text.assemble(edge, ("│ ", "quiet"), inner))], True
                else:
                    yield from self._rows(inner, f"{margin}│ ")
            edge.append("╰ ", "quiet")
            answered = call.recipient and result and not result.is_error
            detail = gist(unmarked(result.content)) if answered and result else ""
            label = Text()
        else:
            label.append(brief(event.name, "bold")).append("  ")
            detail = (result and result.about) or event.about or gist(event.arguments)
        mark, remark = self._state(call)
        if not done:
            detail = (
                call.progress.strip().rpartition("\n")[2] or detail or ("" if label else "working")
            )
        lines = [row(Text.assemble(edge, mark, " ", label, brief(detail, "quiet")), remark)]
        if result and result.outcome in ("failed", "unknown"):
            cause = brief(unmarked(result.content).removeprefix("Error: "), "bad")
            lines.append(row(Text.assemble((f"{margin}  ", "quiet"), cause)))
        elif result and call.progress and not call.inside and not call.recipient:
            lines.append(
                row(Text.assemble((f"{margin}  ", "quiet"), brief(call.progress, "quiet")))
            )
        yield lines, done

    def _state(self, call: _Call) -> tuple[Text, str]:
        if result := call.result:
            took = duration(self._worked(call.event.time, result.time))
            remark = took if result.outcome == "done" else result.outcome
            return receipt.mark(result.outcome), remark
        if call.waiting:
            return Text.assemble(("○", "warning")), "waits for you"
        if self._over:
            return Text.assemble(("○", "quiet")), "unfinished"
        return spinner(), duration(self._worked(call.event.time, time.time()))

    def _worked(self, start: float, end: float) -> float:
        pauses = [*self._pauses, (self._paused_at or end, end)]
        return end - start - sum(max(0, min(end, b) - max(start, a)) for a, b in pauses)

    def _stream_lines(self) -> list[Text]:
        screen = self._screen
        if self._drawn_stream[0] != (key := (self._stream, screen.width)):
            source = markdown.tail(self._stream, screen.height)
            self._drawn_stream = key, answer_lines(screen, source, list(self.links))
        return self._drawn_stream[1]

    def _task_lines(self, most: int) -> list[Text]:
        states = [task.get("status") for task in self._tasks]
        current = next((n for n, state in enumerate(states) if state != "completed"), len(states))
        first = max(0, min(current - 1, len(states) - most))
        lines = []
        for task in self._tasks[first : first + most]:
            sign, colour, style = _TASK_MARKS.get(str(task.get("status")), _TASK_MARKS["pending"])
            content = brief(str(task.get("content", "")), style)
            lines.append(self._screen.row(Text.assemble("  ", (sign, colour), " ", content)))
        return lines

    def _status(self, state: str, calling: bool) -> Text:
        doing = "writing" if self._stream else "working" if calling else "thinking"
        waited_for = [call.recipient for call in self._calls.values() if not call.result]
        name = next(filter(None, reversed(waited_for)), self._agent)
        who = Text(state) if state else Text.assemble(brief(name, "agent"), f" is {doing}")
        facts = [f"{self.seconds:.0f}s", dollars(self._cost) if self._cost else "", "Esc stops"]
        return Text.assemble(
            "  ", spinner(), " ", who, (f"  {' · '.join(filter(None, facts))}", "quiet")
        )


def answer_lines(screen: Screen, text: str, links: list[str]) -> list[Text]:
    """An answer under its bullet. Its links are added to `links`."""
    lines = markdown.render(screen, text, links, screen.width - 2)
    return [
        Text.assemble("  " if number else ("● ", "accent"), line) if line else line
        for number, line in enumerate(lines)
    ]


def gist(value: object) -> str:
    """A call's arguments in a few words: their first lines, without the names."""
    if isinstance(value, dict):
        tasks = value.get("todos")
        if isinstance(tasks, list):
            done = sum(isinstance(t, dict) and t.get("status") == "completed" for t in tasks)
            return f"{done} of {len(tasks)} done"
        telling = {key: item for key, item in value.items() if not key.endswith("_id")} or value
        parts = (key if item is True else gist(item) for key, item in list(telling.items())[:6])
        return " · ".join(filter(None, parts))
    if isinstance(value, list):
        return ", ".join(filter(None, map(gist, value[:6])))
    return "" if value is None or value is False else str(value).strip().partition("\n")[0][:200]
