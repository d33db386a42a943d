"""`swarmdesk worker`, and moving a home to PostgreSQL for workers on several machines."""

import argparse
import signal
import time

from swarmdesk.core.errors import UsageError
from swarmdesk.interfaces import console
from swarmdesk.interfaces.arguments import Commands, open_desk


def register(commands: Commands) -> None:
    commands.add("worker", worker, "Carry out routines and background runs until stopped.")
    parser = commands.add("move", move, "Move this home's records to PostgreSQL.", json=True)
    parser.add_argument("url", nargs="?", help="default: SWARMDESK_DATABASE_URL")


def worker(arguments: argparse.Namespace) -> int:
    from swarmdesk.routines.worker import Worker

    def terminate(_number: int, _frame: object) -> None:
        raise _Terminated

    desk = open_desk(arguments)
    running = Worker(desk)
    before = signal.signal(signal.SIGTERM, terminate)
    try:
        running.start()
        console.tell(
            f"Worker {running.id} is running on {desk.store.database.name}. Ctrl-C stops it."
        )
        while True:
            time.sleep(3600)
    except _Terminated:
        return 0
    finally:
        signal.signal(signal.SIGTERM, before)
        if running.is_busy:
            console.tell("Letting runs finish. Ctrl-C leaves them to the next worker.")
        running.stop()


def move(arguments: argparse.Namespace) -> int:
    from swarmdesk.store import moving

    settings = open_desk(arguments).settings
    url = arguments.url or settings.get("SWARMDESK_DATABASE_URL")
    if not url or settings.practice:
        raise UsageError(
            "Name the database, without --practice: swarmdesk move postgresql://user@host:5432/name"
        )
    counts = moving.move(settings.home, url)
    if arguments.json:
        console.say_json(counts)
    else:
        console.say(
            f"Moved {counts['threads']} threads, {counts['routines']} routines and "
            f"{sum(counts.values())} rows in all."
        )
    if url != settings.get("SWARMDESK_DATABASE_URL"):
        console.tell(f"Now set SWARMDESK_DATABASE_URL to that address in {settings.env_file}.")
    return 0


class _Terminated(BaseException):
    """A service manager asked the worker to stop, which is no failure."""
