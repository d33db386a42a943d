"""The chat where nothing can be drawn: each line is a message, and the answers are plain text.

- Where input or output is not a terminal, or `TERM` is `dumb`, each line is a message in one
  thread. `@agent`, `@file` and the commands work, without menus, and the model must be set already.
- In a pipe, the first turn or command that does not end as done ends the chat, with its exit
  status.
"""

import argparse
import contextlib
import sys
import threading
from pathlib import Path

from swarmdesk.agency.loader import load_agency
from swarmdesk.core.effects import MODES
from swarmdesk.core.errors import NotFoundError, SwarmdeskError, UsageError
from swarmdesk.core.settings import one_of
from swarmdesk.core.text import one_line
from swarmdesk.interfaces import logs
from swarmdesk.interfaces.cli import console, main, plain
from swarmdesk.interfaces.cli.commands.run import LONGEST_INPUT
from swarmdesk.interfaces.cli.options import open_desk, turn_options
from swarmdesk.interfaces.terminal import attachments
from swarmdesk.interfaces.terminal.completion import COMMANDS, check_command, command_in, mention_in
from swarmdesk.models.spec import model_spec

_LISTINGS = {"threads": "--search", "tools": "--category"}
_OTHER_MEANINGS = {
    "threads": "List earlier threads, to open with --thread",
    "tools": "List the agents' tools, or one category",
    "approvals": "List what waits for you",
    "memory": "List memories",
}


def chat_in_lines(arguments: argparse.Namespace) -> int:
    """Run until the input ends, or in a pipe until a turn is not done."""
    chat, stop = _LineChat(arguments), threading.Event()
    if chat.attended:
        threading.Thread(target=chat.deliver, args=(stop,), daemon=True).start()
    try:
        return _converse(chat)
    finally:
        stop.set()


def _converse(chat: "_LineChat") -> int:
    while True:
        try:
            text = _read_line(chat.attended)
            status = chat.handle(text) if text else 0
        except EOFError:
            return 0
        except (SwarmdeskError, KeyboardInterrupt) as error:
            if not chat.attended:
                raise
            console.tell(logs.masked(str(error)) or "\nStopped. Ctrl-D or /exit leaves.")
        else:
            # In a pipe the next line would drop a waiting approval, or build on a failure.
            if status and not chat.attended:
                return status


class _LineChat:
    """The thread, options and attachments that carry over from line to line."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.attended = console.at_terminal()
        self._arguments = arguments
        self._desk = open_desk(arguments)
        self._options = turn_options(arguments)
        self._files: list[Path] = []

    def handle(self, text: str) -> int:
        command = command_in(text)
        return self._obey(*command) if command else self._send(text)

    def deliver(self, stop: threading.Event) -> None:
        """Do what comes due while the chat is open, and print its reminders."""
        from swarmdesk.routines.deliveries import deliver_while

        def tell() -> None:
            for notification in self._desk.notifications.unseen():
                if notification.kind == "reminder":
                    console.tell(f"\n{one_line(notification.title)}")
                    self._desk.notifications.mark_seen([notification.id])

        deliver_while(self._desk, stop, tell)

    def _send(self, text: str) -> int:
        settings, options = self._desk.settings, dict(self._options)
        if (mention := mention_in(text)) and mention[0] in load_agency(settings).members:
            name, text = mention
            if not text:
                self._options["agent"] = name
                console.tell(f"Your messages now go to {name}.")
                return 0
            options["agent"] = name
        files = [*self._files, *attachments.mentioned(settings, text)]
        message = attachments.with_files(settings, text, files)
        turn = self._desk.run(message, attended=self.attended, **options)
        self._options["thread"], self._files = turn.thread, []
        return plain.follow(self._desk, turn, as_json=False)

    def _obey(self, name: str, argument: str) -> int:
        check_command(name, argument)
        options, settings = self._options, self._desk.settings
        match name:
            case "exit":
                raise EOFError
            case "help":
                for each, (takes, does) in COMMANDS.items():
                    console.say(f"{f'/{each} {takes}':<18}{_OTHER_MEANINGS.get(each, does)}")
            case "new":
                options["thread"] = None
                console.tell("New thread.")
            case "mode":
                if argument:
                    options["mode"] = one_of(MODES, argument.lower(), "The mode")
                    if options["thread"]:
                        with contextlib.suppress(NotFoundError):  # It has no message yet.
                            self._desk.choose_mode(options["thread"], argument)
                console.tell(f"The mode is {options['mode'] or settings.mode}.")
            case "model":
                chosen = {"DEFAULT_MODEL": argument} if argument else options["overrides"]
                console.tell(f"The model is {model_spec(settings.with_overrides(chosen)).name}.")
                options["overrides"] = chosen
            case "attach":
                added = [attachments.checked(settings, argument)] if argument else None
                self._files = self._files + added if added else []
                console.tell(f"Files that go with your next message: {len(self._files)}.")
            case "cost":
                from swarmdesk.interfaces.terminal.costs import costs

                for label, cost in costs(self._desk, options["thread"]).items():
                    console.say(f"{label}: {cost}")
            case _:
                return self._as_on_the_command_line(name, argument)
        return 0

    def _as_on_the_command_line(self, name: str, argument: str) -> int:
        words = [name]
        if name in ("undo", "resume"):
            if not self._options["thread"]:
                raise UsageError(f"There is nothing to {name} yet. Send a message first.")
            words += ["--", self._options["thread"]]
        elif name == "connect":
            words = ["connect", "--", argument] if argument else ["connections"]
        elif name == "memory":
            words.append("list")
        elif argument:
            words.append(f"{_LISTINGS[name]}={argument}")
        parsed = main.build_parser().parse_args(words)
        for option in ("agency", "workspace", "practice"):
            setattr(parsed, option, getattr(self._arguments, option))
        status: int = parsed.handler(parsed)
        return status


def _read_line(prompting: bool) -> str:
    if prompting:
        print("> ", end="", file=sys.stderr, flush=True)
    line = sys.stdin.buffer.readline(LONGEST_INPUT + 1) if sys.stdin is not None else b""
    if len(line) > LONGEST_INPUT:
        raise UsageError("A line is over 4 MB. Put the file in the workspace, and name it.")
    if not line:
        raise EOFError
    return line.decode("utf-8-sig", "replace").strip()
