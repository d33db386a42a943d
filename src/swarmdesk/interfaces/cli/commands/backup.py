"""`swarmdesk backup` and `swarmdesk restore`."""

import argparse
from dataclasses import asdict
from pathlib import Path

from swarmdesk.core.text import counted
from swarmdesk.interfaces.cli import console
from swarmdesk.interfaces.cli.options import Commands, open_desk


def register(commands: Commands) -> None:
    """Add both commands."""
    summary = "Copy this home to one file, even while it is in use."
    parser = commands.add("backup", backup, summary, json=True)
    parser.add_argument("file", type=_path, help="a new file, or an earlier backup to replace")
    parser.epilog = (
        "It holds no passwords or keys. Copy the workspace and your own agency yourself."
    )
    parser = commands.add("restore", restore, "Fill an empty home from a backup.", json=True)
    parser.add_argument("file", type=_path, help="a file that `swarmdesk backup` wrote")
    parser.epilog = "If the workspace or the agency has moved, give --workspace or --agency."


def backup(arguments: argparse.Namespace) -> int:
    """Write the backup, and say what it leaves out."""
    from swarmdesk.workspace.results import size_in_words

    desk = open_desk(arguments)
    left_out = desk.upkeep.back_up(arguments.file)
    size = arguments.file.stat().st_size
    if arguments.json:
        console.say_json({"file": str(arguments.file), "bytes": size, "enter_again": left_out})
        return 0
    console.say(f"Backed up to {arguments.file} ({size_in_words(size)}). It is not encrypted.")
    console.say(f"Your files and memories are not in it: copy {desk.settings.workspace} too.")
    if left_out:
        console.say(f"After a restore, enter again: {', '.join(left_out)}.")
    return 0


def restore(arguments: argparse.Namespace) -> int:
    """Restore, and say what is left to do."""
    desk = open_desk(arguments)
    done = desk.upkeep.restore(arguments.file)
    if arguments.json:
        console.say_json(asdict(done))
        return 0
    console.say(
        f"Restored {counted(done.threads, 'thread')} and {counted(done.routines, 'routine')}."
    )
    if done.routines:
        console.say("Stop the old machine's worker and server, or both will run the routines.")
    if done.waiting:
        console.say(f"{done.waiting} that waited may have gone since: see `swarmdesk approvals`.")
    if done.scheduled:
        console.say(f"{counted(done.scheduled, 'mail')} set for later will ask again when due.")
    if done.enter_again:
        console.say(f"Enter again: {', '.join(done.enter_again)}.")
    for folder in done.to_copy:
        console.say(f"Copy your folder to {folder}: threads and routines look for it there.")
    for file in done.to_merge:
        console.say(f"This home had its own, so {file} is not in use. Take from it what you need.")
    return 0


def _path(text: str) -> Path:
    return Path(text).expanduser().resolve()
