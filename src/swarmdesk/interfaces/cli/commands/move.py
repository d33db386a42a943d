"""`swarmdesk move`: taking a home to PostgreSQL, for workers on several machines."""

import argparse

from swarmdesk.core.errors import UsageError
from swarmdesk.interfaces.cli import console
from swarmdesk.interfaces.cli.options import Commands, open_desk


def register(commands: Commands) -> None:
    """Add `move`."""
    parser = commands.add("move", move, "Move this home's records to PostgreSQL.", json=True)
    parser.add_argument("url", nargs="?", help="default: SWARMDESK_DATABASE_URL")


def move(arguments: argparse.Namespace) -> int:
    """Copy the records into an empty PostgreSQL database, and retire the home's own file."""
    from swarmdesk.store import transfer

    settings = open_desk(arguments).settings
    url = arguments.url or settings.get("SWARMDESK_DATABASE_URL")
    if not url or settings.practice:
        raise UsageError(
            "Name the database, without --practice: swarmdesk move postgresql://user@host:5432/name"
        )
    counts = transfer.move(settings.home, url)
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
