"""Looking at threads, and taking back what they did."""

import argparse
from dataclasses import asdict
from typing import TYPE_CHECKING

from swarmdesk.core.results import to_json
from swarmdesk.interfaces.cli import console
from swarmdesk.interfaces.cli.options import THREAD_HELP, Commands, mention_practice, open_desk
from swarmdesk.interfaces.export import log_entry, whole_thread

if TYPE_CHECKING:
    from swarmdesk.runtime.undo import UndoItem

_LATEST_ACTIONS = 200


def register(commands: Commands) -> None:
    """Add `threads`, `log`, `undo`, `settle`, `export` and `delete`."""
    parser = commands.add("threads", threads, "List threads, latest first.", json=True)
    parser.add_argument("--search", metavar="WORDS", help="only those that hold these words")
    parser.add_argument(
        "--limit", type=int, default=50, metavar="N", help="how many; 0 for all (default: 50)"
    )

    parser = commands.add(
        "log", log, "Show who called what, on whose authority, and the outcome.", json=True
    )
    parser.add_argument(
        "thread", nargs="?", help=f"{THREAD_HELP}; without it, the latest actions of all"
    )

    parser = commands.add("undo", undo, "Take back the changes of a thread's last run.", json=True)
    parser.add_argument("thread", help=THREAD_HELP)
    parser.add_argument("--run", metavar="ID", help="an earlier run, as `log` names it")
    parser.add_argument("--call", metavar="ID", help="one action, as `log` names it")
    parser.add_argument("--dry-run", action="store_true", help="only show the plan")

    parser = commands.add("settle", settle, "Record what became of a call of unknown outcome.")
    parser.add_argument("thread", help=THREAD_HELP)
    parser.add_argument("call_id", help="as `swarmdesk log` shows it")
    parser.add_argument("outcome", choices=("done", "failed"), help="whether it took effect")

    for name, handler, summary in (
        ("export", export, "Print a whole thread as JSON."),
        ("delete", delete, "Delete a thread and its records."),
    ):
        commands.add(name, handler, summary).add_argument("thread", help=THREAD_HELP)


def threads(arguments: argparse.Namespace) -> int:
    """List the latest threads, and say if the limit left some out."""
    limit = arguments.limit if arguments.limit > 0 else None
    desk = open_desk(arguments)
    found = desk.threads(limit, arguments.search)
    if arguments.json:
        for thread in found:
            console.say_json({"thread": thread.id, **asdict(thread)})
    elif found:
        zone = desk.settings.timezone
        rows = [(t.id, console.local_time(t.updated, zone), t.status or "", t.title) for t in found]
        console.say_table(("THREAD", "UPDATED", "STATUS", "TITLE"), rows)
    else:
        console.tell("No threads found. Start one with `swarmdesk`.")
        mention_practice(arguments)
    if len(found) == limit:
        console.tell(f"These are the latest {limit}. Use --limit 0 for all.")
    return 0


def log(arguments: argparse.Namespace) -> int:
    """Show a thread's calls, or the latest actions of all, with who allowed each."""
    desk = open_desk(arguments)
    masker, zone, run = desk.settings.masker, desk.settings.timezone, None
    if arguments.thread is None:
        calls = desk.history.latest_actions(_LATEST_ACTIONS)[::-1]
    else:
        calls = [(arguments.thread, call) for call in desk.log(arguments.thread)]
    undo_states = desk.history.undo_states(dict(calls))
    for _, call in calls:
        entry = masker.data(log_entry(call, undo_states))
        if arguments.json:
            console.say_json(entry)
            continue
        if call.run != run:
            run = call.run
            console.say(f"Run {run}" if run else "In a thread that was deleted")
        authority = f" ({entry['authority']})" if call.authority else ""
        undone = ", since undone" if entry["undo"] == "undone" else ""
        console.say(
            f"{console.local_time(call.created, zone)}  {call.call_id}  "
            f"{call.agent}: {call.name} -> {call.outcome}{authority}{undone}"
        )
        console.say(f"  {to_json(entry['arguments']) if call.run else entry['summary']}")
    return 0


def undo(arguments: argparse.Namespace) -> int:
    """Show the plan, ask, and take the changes back. One that fails makes the status 1."""

    def confirm(plan: "list[UndoItem]") -> bool:
        for item in () if arguments.json else plan:
            console.say(f"{'undo ' if item.state == 'planned' else 'leave'}  {item.description}")
        if arguments.dry_run or not any(item.state == "planned" for item in plan):
            return False
        return console.confirm("Go ahead?")

    items = open_desk(arguments).undo(
        arguments.thread, confirm, run=arguments.run, call=arguments.call
    )
    for item in items:
        if arguments.json:
            console.say_json(asdict(item))
        elif item.state == "failed":
            console.say(item.description)
    undone = sum(item.state == "undone" for item in items)
    if not items:
        console.tell("This thread has nothing to undo.")
    elif arguments.dry_run:
        console.tell("That is the plan. Nothing was changed.")
    else:
        console.tell(f"Undid {undone} of {len(items)}.")
    return int(any(item.state == "failed" for item in items))


def settle(arguments: argparse.Namespace) -> int:
    """Record what the user found out about a call whose outcome was unknown."""
    open_desk(arguments).settle(arguments.thread, arguments.call_id, arguments.outcome)
    console.tell(f"Recorded as {arguments.outcome}.")
    return 0


def export(arguments: argparse.Namespace) -> int:
    """Print a whole thread as JSON, with secrets masked."""
    desk = open_desk(arguments)
    console.say_json(desk.settings.masker.data(whole_thread(desk, arguments.thread)))
    return 0


def delete(arguments: argparse.Namespace) -> int:
    """Remove a thread for good, asking first at a terminal."""
    desk = open_desk(arguments)
    title = desk.history.thread(arguments.thread).title
    if not console.confirm(f'Delete "{title}" for good?'):
        return 0
    desk.delete_thread(arguments.thread)
    console.tell(f"Deleted thread {arguments.thread}.")
    return 0
