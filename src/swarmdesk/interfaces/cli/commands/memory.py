"""`swarmdesk memory`: what the agents remember, and which of it reaches later threads."""

import argparse
from typing import TYPE_CHECKING

from swarmdesk.core.text import one_line
from swarmdesk.interfaces.cli import console
from swarmdesk.interfaces.cli.options import Commands, open_desk

if TYPE_CHECKING:
    from swarmdesk.runtime.desk import Desk
    from swarmdesk.workspace.memories import Memories


def register(commands: Commands) -> None:
    """Add `memory` and its commands."""
    group = commands.group("memory", "List, confirm and forget memories.")
    group.add("list", list_memories, "List memories, newest first.", json=True)
    for name, handler, summary in (
        ("show", show, "Print a memory."),
        ("confirm", confirm, "Let a memory that followed outside content reach later threads."),
        ("forget", forget, "Delete a memory."),
    ):
        group.add(name, handler, summary).add_argument("key", help="as `memory list` shows it")


def list_memories(arguments: argparse.Namespace) -> int:
    """Show the start of each memory, and whether it still needs confirming."""
    desk = open_desk(arguments)
    found, mask = _memories(desk).all(), desk.settings.masker.text
    if arguments.json:
        for each in found:
            facts = {"key": each.key, "confirmed": each.confirmed, "modified": each.modified}
            console.say_json({**facts, "path": str(each.path), "text": mask(each.text)})
    elif found:
        states = {True: "in use", False: "to confirm"}
        rows = [(m.key, states[m.confirmed], one_line(mask(m.text), 70)) for m in found]
        console.say_table(("KEY", "STATE", "TEXT"), rows)
        if not all(each.confirmed for each in found):
            console.tell("Read and confirm one with `swarmdesk memory confirm KEY`.")
    else:
        console.tell('There are no memories. Tell the assistant "Remember that ...".')
    return 0


def show(arguments: argparse.Namespace) -> int:
    """Print a memory's whole text, with secrets masked."""
    desk = open_desk(arguments)
    console.say(desk.settings.masker.text(_memories(desk).get(arguments.key).text))
    return 0


def confirm(arguments: argparse.Namespace) -> int:
    """Show a memory, and if the user agrees, let that very text reach later threads."""
    desk = open_desk(arguments)
    memories = _memories(desk)
    memory = memories.get(arguments.key)
    console.say(desk.settings.masker.text(memory.text))
    if not (memory.confirmed or console.confirm("Give this to the agents in later threads?")):
        return 0
    memories.confirm(memory)
    console.tell(f"Confirmed {memory.key}.")
    return 0


def forget(arguments: argparse.Namespace) -> int:
    """Delete a memory, so that no later thread is given it."""
    memories = _memories(open_desk(arguments))
    memory = memories.get(arguments.key)
    memories.forget(memory)
    console.tell(f"Forgot {memory.key}.")
    return 0


def _memories(desk: "Desk") -> "Memories":

    return desk.memories
