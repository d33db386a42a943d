"""`swarmdesk chat`."""

import argparse
import os
import sys

from swarmdesk.interfaces.cli import console
from swarmdesk.interfaces.cli.options import Commands, add_turn_options


def register(commands: Commands) -> None:
    """Add `chat`."""
    add_turn_options(commands.add("chat", chat, "Talk to the agents (the default)."))


def chat(arguments: argparse.Namespace) -> int:
    """Chat on the full screen at a terminal that can draw one, else line by line."""
    can_draw = console.stdout().isatty() and os.environ.get("TERM") not in ("dumb", "unknown")
    if can_draw and sys.stdin is not None and sys.stdin.isatty():
        from swarmdesk.interfaces.terminal.chat import open_chat

        return open_chat(arguments)
    from swarmdesk.interfaces.terminal.line_chat import chat_in_lines

    return chat_in_lines(arguments)
