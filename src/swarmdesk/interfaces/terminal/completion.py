"""The chat's commands, and what the prompt completes."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from swarmdesk.core.errors import UsageError
from swarmdesk.core.text import did_you_mean, one_line, printable

# Each command's argument, and what it does.
COMMANDS = {
    "help": ("", "Commands and keys"),
    "new": ("", "Start a new thread"),
    "threads": ("[WORDS]", "Find and open an earlier thread"),
    "resume": ("", "Carry on this thread's unfinished turn"),
    "approvals": ("", "Open a thread that waits for you"),
    "attach": ("[FILE]", "Add a file to the next message"),
    "undo": ("", "Take back the last changes"),
    "mode": ("[MODE]", "Choose how much runs unasked"),
    "model": ("[NAME]", "Choose the model"),
    "connect": ("[APP]", "Connect an app, or list those connected"),
    "tools": ("[WORD]", "List the agents' tools"),
    "memory": ("", "List memories, and confirm new ones"),
    "cost": ("", "What this thread and today have cost"),
    "exit": ("", "Leave"),
}
_ALIASES = {"quit": "exit", "clear": "new"}
MODE_MEANINGS = {
    "plan": "Only reads",
    "ask": "Asks before it sends or runs code",
    "auto": "Runs sandboxed code; asks before it sends",
    "full": "Sends and runs code without asking",
}
_ARGUMENTS: Mapping[str, Mapping[str, str]] = {
    "mode": MODE_MEANINGS,
    "connect": dict.fromkeys(
        ("imap", "caldav", "gmail", "googlecalendar", "outlook", "slack", "github"), ""
    ),
}
_MOST_FILES = 200


def command_in(text: str) -> tuple[str, str] | None:
    """The name and argument of a /command. A message may begin with a path, such as /tmp/a.txt."""
    if text.lower() in ("exit", "quit"):
        return "exit", ""
    found = re.fullmatch(r"/([A-Za-z]+)(?:\s+(.*))?", text, re.DOTALL)
    if found is None:
        return ("help", "") if text in ("/", "/?") else None
    name = found[1].lower()
    return _ALIASES.get(name, name), (found[2] or "").strip()


def mention_in(text: str) -> tuple[str, str] | None:
    """The name after a message's opening @, and the rest of the message."""
    first, *rest = text.split(maxsplit=1)
    return (first[1:].rstrip(",:"), "".join(rest)) if first.startswith("@") else None


def check_command(name: str, argument: str) -> None:
    """Raise for an unknown command, or an argument that it does not take."""
    if name not in COMMANDS:
        meant = [each for each in COMMANDS if each.startswith(name)] or COMMANDS
        hint = did_you_mean(f"/{name}", (f"/{each}" for each in meant), 1) or "/help lists them."
        raise UsageError(f"There is no command /{name}. {hint}")
    if argument and not COMMANDS[name][0]:
        raise UsageError(f"/{name} takes no argument. Type it alone.")


class ChatCompleter(Completer):
    """Completes /commands, @agents and paths in the workspace."""

    def __init__(self, workspace: Path) -> None:
        self.workspace = workspace
        self.agents: Mapping[str, str] = {}
        """Each agent's description, once the agency has loaded."""

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterator[Completion]:
        text = document.text_before_cursor
        if re.fullmatch(r"/\w*", text):
            yield from _words(text, {f"/{name}": does for name, (_, does) in COMMANDS.items()})
        elif command := re.fullmatch(r"/(\w+) +(.*)", text):
            name, begun = command.groups()
            if name == "attach":
                for path in _paths(Path.cwd(), begun):
                    yield Completion(path, -len(begun), display=_last_part(path))
            yield from _words(begun, _ARGUMENTS.get(name, {}))
        elif mention := re.search(r"(?<!\S)@(\S*)\Z", document.current_line_before_cursor):
            if text == mention[0]:
                yield from _words(text, {f"@{name}": does for name, does in self.agents.items()})
            if not mention[1].startswith(("/", "~", "..")):
                for path in _paths(self.workspace, mention[1]):
                    spelt = f'@"{path}"' if " " in path else f"@{path}"
                    yield Completion(spelt, -len(mention[0]), display=_last_part(path))


def _words(begun: str, meanings: Mapping[str, str]) -> Iterator[Completion]:
    for word, meaning in meanings.items():
        if word.startswith(begun.lower()):
            yield Completion(word, -len(begun), display_meta=one_line(meaning, 60))


def _paths(root: Path, begun: str) -> list[str]:
    folder, slash, start = begun.rpartition("/")
    try:
        with os.scandir(root / os.path.expanduser(folder + slash)) as entries:
            names = []
            for entry in entries:
                fits = entry.name.lower().startswith(start.lower())
                is_hidden = entry.name.startswith(".") and not start
                if fits and not is_hidden and printable(entry.name) == entry.name:
                    names.append(f"{entry.name}/" if entry.is_dir() else entry.name)
    except (OSError, ValueError):  # What is typed so far names no folder.
        return []
    return [folder + slash + name for name in sorted(names)[:_MOST_FILES]]


def _last_part(path: str) -> str:
    return one_line(path[path.rstrip("/").rfind("/") + 1 :], 50)
