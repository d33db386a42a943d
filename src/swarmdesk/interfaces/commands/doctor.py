"""`swarmdesk doctor`."""

import argparse
import importlib
import pkgutil
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

from swarmdesk.core.errors import SwarmdeskError
from swarmdesk.interfaces import checks, console
from swarmdesk.interfaces.arguments import Commands, open_desk
from swarmdesk.interfaces.checks import Finding

if TYPE_CHECKING:
    from swarmdesk.runtime.desk import Desk


def register(commands: Commands) -> None:
    parser = commands.add("doctor", doctor, "Check the set-up, and say how to mend it.", json=True)
    parser.add_argument(
        "--apps", action="store_true", help="also make one harmless read in each connected app"
    )


def doctor(arguments: argparse.Namespace) -> int:
    desk = open_desk(arguments)
    masker, healthy = desk.settings.masker, True
    for finding in _findings(desk, arguments):
        healthy &= finding.state != "problem"
        if arguments.json:
            console.say_json(masker.data(asdict(finding)))
        else:
            console.say(masker.text(f"{finding.state:<8}{finding.check}: {finding.text}"))
    return 0 if healthy else 1


def _findings(desk: "Desk", arguments: argparse.Namespace) -> Iterator[Finding]:
    for module in pkgutil.iter_modules(checks.__path__):
        for check in importlib.import_module(f"{checks.__name__}.{module.name}").CHECKS:
            try:
                yield from check(desk, arguments)
            except SwarmdeskError as error:
                yield Finding(check.__name__, "problem", str(error))
