"""`swarmdesk doctor`."""

import argparse
from dataclasses import asdict

from swarmdesk.interfaces.cli import console
from swarmdesk.interfaces.cli.options import Commands, open_desk


def register(commands: Commands) -> None:
    """Add `doctor`."""
    parser = commands.add("doctor", doctor, "Check the set-up, and say how to mend it.", json=True)
    parser.add_argument(
        "--apps", action="store_true", help="also make one harmless read in each connected app"
    )
    parser.add_argument(
        "--model", action="store_true", help="also have each model make a tool call: two requests"
    )


def doctor(arguments: argparse.Namespace) -> int:
    """Print what each check finds, with secrets masked. A problem makes the status 1."""
    from swarmdesk.interfaces.cli.checks.all import findings

    desk = open_desk(arguments)
    masker, healthy = desk.settings.masker, True
    for finding in findings(desk, arguments):
        healthy &= finding.state != "problem"
        if arguments.json:
            console.say_json(masker.data(asdict(finding)))
        else:
            console.say(masker.text(f"{finding.state:<8}{finding.check}: {finding.text}"))
    return 0 if healthy else 1
