"""Opening the chat: the prompt comes first, and all that is slow loads behind it."""

import argparse
import contextlib
import queue
import sys
import threading
from typing import TYPE_CHECKING

from prompt_toolkit import print_formatted_text
from prompt_toolkit.formatted_text import FormattedText

import swarmdesk
from swarmdesk.core.settings import Settings, load_settings
from swarmdesk.core.text import one_line
from swarmdesk.interfaces import logs
from swarmdesk.interfaces.cli import console
from swarmdesk.interfaces.terminal.completion import ChatCompleter
from swarmdesk.interfaces.terminal.keyboard import Keyboard
from swarmdesk.interfaces.terminal.prompt import STYLE, Prompt
from swarmdesk.interfaces.terminal.state import State, short_path
from swarmdesk.interfaces.terminal.stray_output import Printed, catching_prints
from swarmdesk.models.spec import is_configured

if TYPE_CHECKING:
    from swarmdesk.interfaces.terminal.session import Session

HISTORY_FILE = "history"


def open_chat(arguments: argparse.Namespace) -> int:
    """Run the chat until the user leaves, and give the exit status."""
    keyboard = Keyboard(sys.stdin, console.stdout())
    settings = _settings(arguments)
    with keyboard.captured():
        _greet(keyboard, settings)
        is_new = not (settings.home / HISTORY_FILE).exists()
        if not is_configured(settings):
            from swarmdesk.interfaces.terminal import first_start

            if (practice := first_start.welcome(keyboard, settings)) is None:
                return 0
            arguments.practice |= practice
            settings = _settings(arguments)
        if settings.model.partition("/")[0] == "local":
            from swarmdesk.interfaces.terminal import first_start

            first_start.start_embedded_model(keyboard, settings)

        state = State.of(arguments, settings)
        prompt = Prompt(keyboard, ChatCompleter(settings.workspace), settings.home / HISTORY_FILE)
        prompt.status, prompt.on_shift_tab = state.status, state.next_mode
        with catching_prints() as printed:
            backstage = _Backstage(arguments, keyboard, prompt, state, printed, is_new)
            with contextlib.suppress(EOFError):
                backstage.converse()
    backstage.close()
    if state.started:
        flags = " --practice" if arguments.practice else ""
        console.tell(f"  To go on later: swarmdesk --thread {state.thread}{flags}")
    return 0


class _Backstage:
    """Builds the session in a thread of its own, once the prompt is on the screen."""

    def __init__(
        self,
        arguments: argparse.Namespace,
        keyboard: Keyboard,
        prompt: Prompt,
        state: State,
        printed: Printed,
        is_new: bool,
    ) -> None:
        self._prompt = prompt
        self._opens_thread = state.thread is not None
        self._built: queue.SimpleQueue[Session | Exception] = queue.SimpleQueue()
        self._session: Session | None = None
        self._thread = threading.Thread(
            target=self._build, args=(arguments, keyboard, state, printed, is_new), daemon=True
        )

    def converse(self) -> None:
        text = None if self._opens_thread else self._prompt.read(when_shown=self._start)
        self._start()
        self._session = session = self._ready()
        from swarmdesk.interfaces.terminal import commands

        session.begin()
        while True:
            session.handle(text, commands.run)
            text = self._prompt.read()

    def close(self) -> None:
        # An interpreter that ends in the middle of an import can crash, so that is waited for.
        if self._thread.ident is not None:
            session = self._session or self._ready()
            session.keep_mode()
            session.closing.set()
            self._thread.join()
            session.desk.close()

    def _start(self) -> None:
        if self._thread.ident is None:
            self._thread.start()

    def _ready(self) -> "Session":
        built = self._built.get()
        if isinstance(built, Exception):
            raise built
        return built

    def _build(
        self,
        arguments: argparse.Namespace,
        keyboard: Keyboard,
        state: State,
        printed: Printed,
        is_new: bool,
    ) -> None:
        try:
            from swarmdesk.interfaces.terminal.session import Session

            session = Session(arguments, keyboard, self._prompt, state, printed.take, is_new=is_new)
        except Exception as error:
            self._built.put(error)
            self._prompt.wake()
        else:
            self._built.put(session)
            session.warm_up()
            session.deliver()


def _settings(arguments: argparse.Namespace) -> Settings:
    overrides = {"DEFAULT_MODEL": arguments.model} if arguments.model else {}
    settings = load_settings(arguments.agency, arguments.workspace, overrides)
    logs.attach(settings)
    return settings


def _greet(keyboard: Keyboard, settings: Settings) -> None:
    place = one_line(short_path(settings.workspace))
    banner = [("bold", "\n  Swarmdesk"), ("class:quiet", f" {swarmdesk.__version__} · {place}\n")]
    print_formatted_text(FormattedText(banner), style=STYLE, output=keyboard.output)
