"""Runs that workers carry out: listing, following and cancelling them."""

import argparse
import contextlib
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from swarmdesk import events
from swarmdesk.core.errors import ConflictError
from swarmdesk.core.text import one_line
from swarmdesk.interfaces.cli import console, plain
from swarmdesk.interfaces.cli.options import THREAD_HELP, Commands, open_desk, turn_options

if TYPE_CHECKING:
    from swarmdesk.routines.jobs import Job
    from swarmdesk.routines.registry import Routines
    from swarmdesk.runtime.desk import Desk

_CANCEL_SECONDS = 10


def register(commands: Commands) -> None:
    """Add `jobs`, `follow`, `cancel` and `news`."""
    parser = commands.add(
        "jobs", jobs, "List background and routine runs, latest first.", json=True
    )
    add_limit_option(parser)
    for name, handler, summary in (
        ("follow", follow, "Show a background run until it ends."),
        ("cancel", cancel, "Stop a background run."),
    ):
        commands.add(name, handler, summary, json=True).add_argument("thread", help=THREAD_HELP)
    commands.add("news", news, "Show what happened while you were away.", json=True)


def add_limit_option(parser: argparse.ArgumentParser) -> None:
    """Add `--limit`, for a command that lists runs."""
    parser.add_argument(
        "--limit", type=int, default=20, metavar="N", help="how many; 0 for all (default: 20)"
    )


def open_routines(desk: "Desk") -> "Routines":
    """Imported here, so that other commands start without the scheduler."""
    from swarmdesk.routines.registry import Routines

    return Routines(desk)


def hand_over(desk: "Desk", text: str, arguments: argparse.Namespace) -> int:
    """Leave a task to the workers, for `run --background`."""
    routines = open_routines(desk)
    announce(routines, routines.jobs.submit(text, **turn_options(arguments)), arguments)
    return 0


def announce(routines: "Routines", job: "Job", arguments: argparse.Namespace) -> None:
    """Print a job's thread, and how to follow it."""
    if arguments.json:
        console.say_json(job.to_dict())
    else:
        console.say(job.thread)
        console.advise(
            f"Handed over. `swarmdesk follow {job.thread}` shows it, "
            f"and `swarmdesk cancel {job.thread}` stops it.",
            practice=arguments.practice,
        )
    warn_if_no_worker(routines, arguments)


def warn_if_no_worker(routines: "Routines", arguments: argparse.Namespace) -> None:
    """Say so if nothing is running that would take the work up."""
    from swarmdesk.routines.registry import NO_WORKER

    if not routines.workers():
        console.advise(NO_WORKER, practice=arguments.practice)


def jobs(arguments: argparse.Namespace) -> int:
    """List the latest background and routine runs."""
    desk = open_desk(arguments)
    found = open_routines(desk).jobs.recent(max(arguments.limit, 0) or None)
    show_jobs(
        desk.settings.timezone,
        found,
        arguments,
        "No runs yet. Start one with `swarmdesk run --background`.",
    )
    return 0


def show_jobs(
    zone: ZoneInfo, found: Sequence["Job"], arguments: argparse.Namespace, if_none: str
) -> None:
    """Print runs as a table, or as JSON lines."""
    if arguments.json:
        for job in found:
            console.say_json(job.to_dict())
    elif found:
        rows = []
        for job in found:
            summary = one_line(job.error or job.answer or job.text, 60)
            rows.append((job.thread, console.local_time(job.created, zone), job.status, summary))
        console.say_table(("THREAD", "STARTED", "STATUS", "SUMMARY"), rows)
    else:
        console.tell(if_none)


def follow(arguments: argparse.Namespace) -> int:
    """Show a job's events as they come. Ctrl-C leaves it running."""
    desk = open_desk(arguments)
    routines = open_routines(desk)
    job = routines.jobs.latest(arguments.thread)
    if job.open:
        warn_if_no_worker(routines, arguments)
    try:
        return show_run(desk, job, arguments)
    except KeyboardInterrupt:
        how = f"It goes on. Stop it with `swarmdesk cancel {job.thread}`."
        console.advise(how, practice=arguments.practice)
        raise


def show_run(desk: "Desk", job: "Job", arguments: argparse.Namespace, *, own: bool = False) -> int:
    """Print a job as `run` would, and give the exit status. Ctrl-C cancels one's `own`."""
    from swarmdesk.runtime.turn import Turn

    routines, status, seen = open_routines(desk), None, 0
    while status is None:
        try:
            for event in routines.jobs.follow(job.id, after=seen):
                seen = event.seq
                if not isinstance(event, events.DecisionsNeeded):
                    plain.show(desk, Turn(job.thread, job.id), event, arguments.json)
                if isinstance(event, events.RunFinished):
                    status = event.exit_status
        except KeyboardInterrupt:
            if not own:
                raise
            own = False
            with contextlib.suppress(ConflictError):  # It has just ended.
                routines.jobs.cancel(job.id)
    told = (each for each in routines.notifications.unseen() if each.thread == job.thread)
    routines.notifications.mark_seen(each.id for each in told if each.kind != "paused")
    return status


def cancel(arguments: argparse.Namespace) -> int:
    """Stop a thread's latest job, and say whether it ended first."""
    routines = open_routines(open_desk(arguments))
    job = routines.jobs.cancel(routines.jobs.latest(arguments.thread).id)
    deadline = time.monotonic() + _CANCEL_SECONDS
    while job.open and time.monotonic() < deadline:
        time.sleep(0.1)
        job = routines.jobs.get(job.id)
    if arguments.json:
        console.say_json(job.to_dict())
    elif job.open:
        console.tell("Its worker has not answered yet. The run stops when one does.")
    else:
        console.tell(
            "Cancelled." if job.status == "cancelled" else f"It ended first: {job.status}."
        )
    return 0


def news(arguments: argparse.Namespace) -> int:
    """Print what the user has not been told yet, and mark it as seen."""
    desk = open_desk(arguments)
    notifications, zone = open_routines(desk).notifications, desk.settings.timezone
    unseen = notifications.unseen()
    for notification in unseen:
        if arguments.json:
            console.say_json(notification.to_dict())
        else:
            thread = f"  (thread {notification.thread})" if notification.thread else ""
            when = console.local_time(notification.created, zone)
            console.say(f"{when}  {one_line(notification.title)}{thread}")
            console.say("".join(f"  | {line}\n" for line in notification.text.split("\n")))
    if not unseen and not arguments.json:
        console.tell("Nothing new.")
    notifications.mark_seen(notification.id for notification in unseen)
    return 0
