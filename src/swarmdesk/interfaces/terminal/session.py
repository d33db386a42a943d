"""One sitting at the chat: sending messages, and opening threads."""

import argparse
import importlib
import logging
import queue
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text

from swarmdesk import events
from swarmdesk.agency.loader import load_agency
from swarmdesk.core.effects import strictest
from swarmdesk.core.errors import NotFoundError, SwarmdeskError, UsageError, unexpected
from swarmdesk.core.settings import Settings
from swarmdesk.core.text import counted
from swarmdesk.interfaces import logs
from swarmdesk.interfaces.cli.options import open_desk
from swarmdesk.interfaces.terminal import attachments, first_start, memories, receipt
from swarmdesk.interfaces.terminal.activity import answer_lines
from swarmdesk.interfaces.terminal.completion import command_in, mention_in
from swarmdesk.interfaces.terminal.follower import Follower
from swarmdesk.interfaces.terminal.keyboard import Keyboard
from swarmdesk.interfaces.terminal.news import News, has_news, tell_news
from swarmdesk.interfaces.terminal.prompt import Prompt
from swarmdesk.interfaces.terminal.questions import confirm
from swarmdesk.interfaces.terminal.screen import Screen, plain
from swarmdesk.interfaces.terminal.state import State
from swarmdesk.runtime.desk import Desk
from swarmdesk.runtime.turn import Turn
from swarmdesk.tools.spec import NOT_LOADED

if TYPE_CHECKING:
    from swarmdesk.agency.blueprint import Blueprint

UNFINISHED = {
    "waiting": "waits for your approval",
    "interrupted": "was interrupted",
    "failed": "failed",
    "limit": "reached a limit",
}
_UNSENT = "This was not sent. Enter sends it, and Ctrl-C clears it."
_FOR_THE_FIRST_TURN = ("swarmdesk.runtime.launch", "swarmdesk.runtime.team")
_RECAP_TURNS = 3
_ECHOED_LINES = 12

logger = logging.getLogger(__name__)


class Session:
    """Joins the prompt, the screen and the desk. No error of one message ends it."""

    def __init__(
        self,
        arguments: argparse.Namespace,
        keyboard: Keyboard,
        prompt: Prompt,
        state: State,
        printed: Callable[[], list[str]],
        *,
        is_new: bool,
    ) -> None:
        self.desk: Desk = open_desk(arguments)
        self.screen: Screen = Screen(keyboard)
        self.state = state
        self.closing = threading.Event()
        self._prompt = prompt
        self._printed = printed
        self._told: set[str] = set()
        self._warm = threading.Event()
        self._late_news: queue.SimpleQueue[str] = queue.SimpleQueue()
        self.settings.check()
        self._is_new = is_new and not self.desk.threads(1)
        self._news = News(self.screen, self.desk, but_for=state.thread)

    @property
    def settings(self) -> Settings:
        return self.desk.settings.with_overrides(self.state.overrides)

    def warm_up(self) -> None:
        """Load the agency while the user types. This runs in the background."""
        if self._is_new or self._news.lines:
            self._prompt.wake()
        try:
            if not self.closing.is_set():
                for error in self._load().errors:
                    self._late_news.put(f"{NOT_LOADED} {error}")
            for module in () if self.closing.is_set() else _FOR_THE_FIRST_TURN:
                importlib.import_module(module)
        except Exception as error:  # The first message meets it again, unless it is mended by then.
            self._late_news.put(_explain(error))
        finally:
            self._warm.set()
            if not self._late_news.empty():
                self._prompt.wake()

    def deliver(self) -> None:
        """Do what comes due while the chat is open, and tell its news. This runs in the background."""
        from swarmdesk.routines.deliveries import deliver_while

        def wake_for_news() -> None:
            if has_news(self.desk):
                self._prompt.wake()

        deliver_while(self.desk, self.closing, wake_for_news)

    def agency(self) -> "Blueprint":
        return self.screen.wait("Loading the agents", lambda: (self._warm.wait(), self._load())[1])

    def begin(self) -> None:
        if self._is_new:
            self._guarded(lambda: first_start.introduce(self.screen, self.settings))
        self._guarded(self._news.tell)
        if thread := self.state.thread:
            self._guarded(lambda: self._open_if_known(thread))

    def handle(self, text: str | None, run_command: Callable[["Session", str, str], None]) -> None:
        """Act on what was typed, if anything, and leave the screen ready for the prompt."""
        self._tell_late_news()
        self.keep_mode()
        if text is not None:
            self._echo(text)
            if command := command_in(text):
                self._guarded(lambda: run_command(self, *command))
            else:
                self._guarded(lambda: self._send(text))
        self.keep_mode()
        self._tell_late_news()
        self._guarded(lambda: tell_news(self.screen, self.desk))
        self.screen.gap()
        if self.screen.keyboard.has_unsent:
            self.screen.say(_UNSENT, "warning")

    def keep_mode(self) -> None:
        """Let the thread know of the user's choice, so that it holds wherever they go on."""
        state = self.state
        if state.mode_is_new and state.started and state.thread:
            state.mode_is_new = False
            self._guarded(partial(self.desk.choose_mode, state.thread, state.mode))

    def open(self, thread: str) -> None:
        """Show where a thread stands, and offer to carry on what it left unfinished."""
        record, runs = self.desk.history.thread(thread), self.desk.history.runs(thread)
        self.state.thread, self.state.started = thread, True
        hidden = len(runs) - _RECAP_TURNS
        earlier = f", after {counted(hidden, 'earlier turn')}" if hidden > 0 else ""
        self.screen.say(f"Thread {thread}{earlier}", "quiet")
        self._take_stricter_mode(thread)
        for run in runs[-_RECAP_TURNS:]:
            self._echo(run.text)
            ending = self.desk.history.ending(run)
            if ending and run.status == "done":
                links: list[str] = []
                self.screen.print([*answer_lines(self.screen, ending.text, links), Text()])
                self.screen.print(receipt.evidence(self.screen, ending, links))
        if record.status == "running":
            self.screen.say("Another process is working on this turn.", "warning")
        elif record.status in UNFINISHED:
            if confirm(self.screen, f"This turn {UNFINISHED[record.status]}. Carry it on?"):
                self.resume()
            else:
                self.screen.say("/resume carries it on; a new message drops it.", "quiet")

    def resume(self) -> None:
        thread = self.state.thread
        record = self.desk.history.thread(thread) if thread and self.state.started else None
        if record is None or record.status not in UNFINISHED:
            raise UsageError("There is no unfinished turn here. /threads opens another thread.")
        past = [each for each in self.desk.history.events(record.id) if each.run == record.last_run]
        self._follow(self._follower(), lambda: self.desk.resume(record.id, attended=True), past)

    def _take_stricter_mode(self, thread: str) -> None:
        state, chosen = self.state, self.desk.chosen_mode(thread)
        if chosen and not state.mode_is_new and strictest(chosen, state.mode) != state.mode:
            state.mode = chosen
            self.screen.say(f"This thread is in {chosen} mode, as you last chose.", "quiet")

    def _check_thread(self) -> None:
        """It may have been deleted elsewhere, or given a stricter mode."""
        state = self.state
        if not (state.started and state.thread):
            return
        try:
            self.desk.history.thread(state.thread)
        except NotFoundError:
            state.thread, state.started = None, False
            raise UsageError(
                "This thread was deleted elsewhere. Send the message again to begin a new one."
            ) from None
        self._take_stricter_mode(state.thread)

    def _open_if_known(self, thread: str) -> None:
        try:
            self.desk.history.thread(thread)
        except NotFoundError:
            self.screen.say(f"New thread {thread}", "quiet")
        else:
            self.open(thread)

    def _send(self, typed: str) -> None:
        state, follower = self.state, self._follower()
        try:
            self._check_thread()
            agent, text = self._addressee(typed)
            if not text:
                state.agent = agent
                self.screen.say(f"Your messages now go to {agent}.", "quiet")
                return
            settings = self.settings
            files = [*state.attachments, *attachments.mentioned(settings, text)]
            options = replace(state, agent=agent).run_options()

            def start() -> Turn:
                message = attachments.with_files(settings, text, files)
                return self.desk.run(message, attended=True, **options)

            self._follow(follower, start)
        finally:
            if follower.turn is not None:
                state.attachments = []
            elif typed != f"@{state.agent}":
                self._prompt.put_back(typed)

    def _addressee(self, text: str) -> tuple[str | None, str]:
        """Any other word after an @ is part of the message, such as a name in Slack."""
        if (mention := mention_in(text)) and mention[0] in self.agency().members:
            return mention
        return self.state.agent, text

    def _follower(self) -> Follower:
        return Follower(self.screen, self.desk, is_news=self._is_news, printed=self._printed)

    def _follow(
        self, follower: Follower, start: Callable[[], Turn], past: Sequence[events.Event] = ()
    ) -> None:
        try:
            ending = follower.follow(self._warm.wait, start, past)
        finally:
            if follower.turn is not None:
                self.state.thread, self.state.started = follower.turn.thread, True
        if ending and ending.actions and (reminder := memories.reminder(self.desk)):
            self.screen.say(reminder, "warning")

    def _load(self) -> "Blueprint":
        blueprint = load_agency(self.settings)
        self._prompt.completer.agents = {
            name: member.template.description or "" for name, member in blueprint.members.items()
        }
        return blueprint

    def _is_news(self, event: events.Event) -> bool:
        """Every run reports the tools that did not load, and once is enough."""
        if not (isinstance(event, events.Notice) and event.text.startswith(NOT_LOADED)):
            return True
        is_new = event.text not in self._told
        self._told.add(event.text)
        return is_new

    def _tell_late_news(self) -> None:
        for line in self._printed():
            self.screen.say(line, "quiet")
        while not self._late_news.empty():
            notice = events.Notice(text=logs.masked(self._late_news.get()))
            if self._is_news(notice):
                self.screen.say(notice.text, "warning")

    def _echo(self, text: str) -> None:
        shown = plain(logs.masked(text)[: _ECHOED_LINES * 200], "bold")
        lines = self.screen.wrap(shown, Text("› ", "key"))
        if len(lines) > _ECHOED_LINES:
            rest = Text(f"  … {counted(len(text), 'character')} in all", "quiet")
            lines[_ECHOED_LINES - 1 :] = [rest]
        self.screen.print([Text(), *lines, Text()])

    def _guarded(self, act: Callable[[], None]) -> None:
        """Whatever goes wrong with one message or command, the chat goes on."""
        try:
            act()
        except KeyboardInterrupt:
            self.screen.say("Stopped.", "quiet")
        except EOFError:
            raise
        except Exception as error:
            self.screen.keyboard.unsend()
            self.screen.complain(_explain(error))


def _explain(error: Exception) -> str:
    if isinstance(error, SwarmdeskError):
        return logs.masked(str(error))
    logger.error("The chat met an unexpected error.", exc_info=error)
    return logs.masked(str(unexpected(error)))
