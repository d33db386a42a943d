"""`swarmdesk routine`."""

import argparse
import threading
from typing import TYPE_CHECKING

from swarmdesk.core.errors import UsageError
from swarmdesk.interfaces.cli import console
from swarmdesk.interfaces.cli.commands import jobs
from swarmdesk.interfaces.cli.options import Commands, add_consent_options, open_desk

if TYPE_CHECKING:
    from swarmdesk.routines.jobs import Job
    from swarmdesk.routines.registry import Routine, Routines
    from swarmdesk.runtime.desk import Desk

_OPTIONS = "cron at mail timezone agent model mode allow deny max_cost max_steps"


def register(commands: Commands) -> None:
    """Add `routine` and its commands."""
    group = commands.group("routine", "Work that runs on a schedule, or when mail arrives.")
    parser = group.add("add", add, "Add a routine.", json=True)
    parser.add_argument("name", help='such as "Morning brief"')
    parser.add_argument("text", help="what to do each time")
    _add_options(parser)

    parser = group.add("edit", edit, "Change a routine, and keep its history.", json=True)
    parser.add_argument("name", help="as `swarmdesk routine list` shows it")
    parser.add_argument("--name", dest="new_name", metavar="NAME", help="a new name")
    parser.add_argument("--text", help="what to do each time")
    parser.add_argument("--no-allow", action="store_true", help="drop its allow rules")
    _add_options(parser)

    group.add("list", list_all, "List the routines.", json=True)
    parsers = {}
    for name, handler, summary in (
        ("pause", pause, "Start no more runs of a routine."),
        ("resume", resume, "Let a paused routine run again."),
        ("run", run, "Run a routine now, and show it."),
        ("remove", remove, "Delete a routine. Its threads stay."),
        ("history", history, "List a routine's runs, latest first."),
    ):
        parsers[name] = group.add(name, handler, summary, json=True)
        parsers[name].add_argument("name", help="as `swarmdesk routine list` shows it")
    parsers["run"].add_argument("--background", action="store_true", help="return at once")
    jobs.add_limit_option(parsers["history"])


def _add_options(parser: argparse.ArgumentParser) -> None:
    when = parser.add_argument_group("the trigger (give one)")
    when.add_argument(
        "--cron", metavar="EXPR", help='such as "15 7 * * 1-5"; six fields: seconds first'
    )
    when.add_argument(
        "--at", metavar="TIME", help="once, such as 2027-03-12T09:00 or 'tomorrow 9:00'"
    )
    when.add_argument("--mail", metavar="QUERY", help="each new mail that this Gmail query finds")
    parser.add_argument("--timezone", metavar="ZONE", help="such as Europe/Lisbon (default: yours)")
    parser.add_argument("--agent", metavar="FOLDER_NAME", help="the agent that gets the task")
    parser.add_argument("--model", metavar="NAME", help="in place of DEFAULT_MODEL")
    add_consent_options(parser)
    parser.add_argument("--max-cost", type=float, metavar="DOLLARS", help="for each run")
    parser.add_argument("--max-steps", type=int, metavar="N", help="model calls for each run")


def add(arguments: argparse.Namespace) -> int:
    """Store a routine with exactly one trigger, and warn if no worker would run it."""
    if [arguments.cron, arguments.at, arguments.mail].count(None) != 2:
        raise UsageError('Give one trigger: --cron "15 7 * * 1-5", --at TIME or --mail QUERY.')
    routines = _open(arguments)
    options = {name: getattr(arguments, name) for name in _OPTIONS.split()}
    _report("Added", routines.add(arguments.name, arguments.text, **options), arguments)
    jobs.warn_if_no_worker(routines, arguments)
    return 0


def edit(arguments: argparse.Namespace) -> int:
    """Change only the parts of a routine that a flag names."""
    given = {name: getattr(arguments, name) for name in ("text", *_OPTIONS.split())}
    given["name"] = arguments.new_name
    changes = {name: value for name, value in given.items() if value not in (None, [])}
    if arguments.no_allow:
        changes.setdefault("allow", [])
    if not changes:
        raise UsageError('Give what is to change, such as --text "Brief me" or --cron "0 8 * * 1".')
    _report("Changed", _open(arguments).edit(arguments.name, **changes), arguments)
    return 0


def list_all(arguments: argparse.Namespace) -> int:
    """Show each routine with its trigger, its state and its next run."""
    routines = _open(arguments)
    found = routines.all()
    if arguments.json:
        for routine in found:
            console.say_json(routine.to_dict())
        return 0
    if not found:
        console.tell(
            'No routines yet. Try: swarmdesk routine add brief "Brief me" --cron "15 7 * * *"'
        )
        return 0
    rows = []
    for routine in found:
        next_run = f"{routine.next_run:%a %Y-%m-%d %H:%M}" if routine.next_run else ""
        last_run = routine.last.status if routine.last else ""
        rows.append((routine.name, routine.status, next_run, last_run, routine.trigger.in_words()))
    console.say_table(("NAME", "STATUS", "NEXT RUN", "LAST RUN", "WHEN"), rows)
    for routine in found:
        if routine.problem:
            console.tell(f"{routine.name}: {routine.problem}")
    if any(routine.status == "active" for routine in found):
        jobs.warn_if_no_worker(routines, arguments)
    return 0


def pause(arguments: argparse.Namespace) -> int:
    """Keep a routine and its history, but start no more of its runs."""
    _report("Paused", _open(arguments).pause(arguments.name), arguments)
    return 0


def resume(arguments: argparse.Namespace) -> int:
    """Let a paused routine run again, and warn if no worker would run it."""
    routines = _open(arguments)
    _report("Resumed", routines.resume(arguments.name), arguments)
    jobs.warn_if_no_worker(routines, arguments)
    return 0


def run(arguments: argparse.Namespace) -> int:
    """Run a routine now, in this process if there is no worker, and show the run."""
    desk = open_desk(arguments)
    routines = jobs.open_routines(desk)
    job = routines.run(arguments.name)
    if arguments.background:
        jobs.announce(routines, job, arguments)
        return 0
    if not routines.workers():
        _play_here(desk, job)
    return jobs.show_run(desk, job, arguments, own=True)


def remove(arguments: argparse.Namespace) -> int:
    """Delete a routine, without asking."""
    _open(arguments).remove(arguments.name)
    if arguments.json:
        console.say_json({"name": arguments.name, "status": "removed"})
    else:
        console.say(f"Removed {arguments.name}.")
    return 0


def history(arguments: argparse.Namespace) -> int:
    """List a routine's latest runs, each with its thread."""
    routines = _open(arguments)
    found = routines.history(arguments.name, max(arguments.limit, 0) or None)
    zone = routines.get(arguments.name).trigger.zone
    jobs.show_jobs(zone, found, arguments, f"{arguments.name} has not run yet.")
    return 0


def _open(arguments: argparse.Namespace) -> "Routines":
    return jobs.open_routines(open_desk(arguments))


def _report(verb: str, routine: "Routine", arguments: argparse.Namespace) -> None:
    from swarmdesk.routines.triggers import spelt

    if arguments.json:
        console.say_json(routine.to_dict())
        return
    console.say(
        f"{verb} {routine.name}: {routine.trigger.in_words()}, in {routine.options['mode']} mode."
    )
    if routine.next_run:
        console.say(f"Next run: {spelt(routine.next_run)}.")


def _play_here(desk: "Desk", job: "Job") -> None:
    """With no worker, the user who asks for a run now should still get one."""
    from swarmdesk.routines.job_runner import play_to_the_end

    threading.Thread(target=play_to_the_end, args=(desk, job.id), daemon=True).start()
