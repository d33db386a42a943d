"""The chat where nothing can be drawn: each line is a message, and the answers are plain text."""

import argparse
import sys
from collections.abc import Iterator

from swarmdesk.core.errors import UsageError
from swarmdesk.interfaces import console, plain
from swarmdesk.interfaces.arguments import open_desk, turn_options
from swarmdesk.interfaces.commands.run import LONGEST_INPUT
from swarmdesk.interfaces.terminal.completion import COMMANDS, command_in
from swarmdesk.runtime.loading import load_agency


def chat_in_lines(arguments: argparse.Namespace) -> int:
    desk, options, attended = open_desk(arguments), turn_options(arguments), console.at_terminal()
    for text in _lines(attended):
        name, _ = command_in(text) or ("", "")
        if name == "exit":
            break
        if name == "new":
            options["thread"] = None
        elif name in COMMANDS:
            console.tell(f"/{name} needs a terminal. Here there are /new and /exit.")
        else:
            first, _, rest = text.partition(" ")
            chosen = dict(options)
            if first[0] == "@" and rest and first[1:] in load_agency(desk.settings).members:
                text, chosen["agent"] = rest, first[1:]
            turn = desk.run(text, attended=attended, **chosen)
            options["thread"] = turn.thread
            # In a pipe the next line would drop a waiting approval, or build on a failure.
            if (status := plain.follow(desk, turn, as_json=False)) and not attended:
                return status
    return 0


def _lines(prompting: bool) -> Iterator[str]:
    while sys.stdin is not None:
        if prompting:
            print("> ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.buffer.readline(LONGEST_INPUT + 1)
        if len(line) > LONGEST_INPUT:
            raise UsageError("A line is over 4 MB. Put the file in the workspace, and name it.")
        if not line:
            return
        if text := line.decode("utf-8-sig", "replace").strip():
            yield text
