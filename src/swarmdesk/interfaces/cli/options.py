"""The options that commands share."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swarmdesk.core.effects import MODES
from swarmdesk.core.errors import UsageError
from swarmdesk.core.settings import load_settings
from swarmdesk.core.text import did_you_mean
from swarmdesk.interfaces import logs
from swarmdesk.interfaces.cli import console

if TYPE_CHECKING:
    from swarmdesk.runtime.desk import Desk

Handler = Callable[[argparse.Namespace], int]
THREAD_HELP = "its id, as `swarmdesk threads` lists it"


class Commands:
    """Adds commands that all take the shared options."""

    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self._parsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(
        self, name: str, handler: Handler, summary: str, *, json: bool = False
    ) -> argparse.ArgumentParser:
        parser = self._parsers.add_parser(name, help=summary, description=summary)
        parser.set_defaults(handler=handler, json=False)
        shared = parser.add_argument_group("options of every command")
        shared.add_argument("--agency", metavar="DIR", help="agency.py's folder, or a file like it")
        shared.add_argument("--workspace", metavar="DIR", help="the folder that the agents work in")
        shared.add_argument(
            "--practice", action="store_true", help="use the practice office, not real accounts"
        )
        shared.add_argument("--verbose", action="store_true", help="show logs and tracebacks")
        if json:
            parser.add_argument("--json", action="store_true", help="print one JSON object a line")
        return parser

    def group(self, name: str, summary: str) -> "Commands":
        """A command that has commands of its own."""
        return Commands(self._parsers.add_parser(name, help=summary, description=summary))


def add_turn_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that choose a turn's thread, agent, model and consent."""
    parser.add_argument("--thread", metavar="ID", help="the thread to go on with; made if new")
    parser.add_argument("--agent", metavar="FOLDER_NAME", help="the agent that gets the message")
    parser.add_argument("--model", metavar="NAME", help="in place of DEFAULT_MODEL")
    add_consent_options(parser)


def add_consent_options(parser: argparse.ArgumentParser) -> None:
    """Add `--mode`, `--allow` and `--deny`."""
    parser.add_argument(
        "--mode", type=str.lower, choices=MODES, help="how much runs unasked (default: ask)"
    )
    options: dict[str, Any] = {"action": "append", "default": [], "metavar": "RULE"}
    parser.add_argument("--allow", **options, help="run matching calls unasked; repeatable")
    parser.add_argument("--deny", **options, help="refuse matching calls; repeatable")


def turn_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """`Desk.run`'s options, from those of `add_turn_options`."""
    names = ("thread", "agent", "mode", "allow", "deny")
    overrides = {"DEFAULT_MODEL": arguments.model} if arguments.model else {}
    return {name: getattr(arguments, name) for name in names} | {"overrides": overrides}


def open_desk(arguments: argparse.Namespace) -> "Desk":
    """The desk that the shared options name, which may be the practice office's."""
    from swarmdesk.runtime.desk import Desk

    desk = Desk(arguments.agency, arguments.workspace)
    if arguments.workspace or desk.settings.get("SWARMDESK_WORKSPACE"):
        _mention_if_new(desk.settings.workspace, just_typed=bool(arguments.workspace))
    if arguments.practice:
        from swarmdesk.interfaces.practice import PracticeDesk

        desk = PracticeDesk(desk)
    logs.attach(desk.settings)
    return desk


def _mention_if_new(workspace: Path, *, just_typed: bool) -> None:
    """One from the settings is read by every command, so it is named only if it looks mistyped."""
    if workspace.exists():
        return
    beside = [each.name for each in workspace.parent.glob("*/")]
    hint = did_you_mean(workspace.name, beside, 1, 0.75)
    if just_typed or hint or not workspace.parent.exists():
        console.tell(f"{workspace} does not exist, so this is a new workspace. {hint}".strip())


def mention_practice(arguments: argparse.Namespace) -> None:
    """For when something was not found: the practice office keeps its records apart."""
    if arguments.practice:
        return
    if load_settings(arguments.agency, arguments.workspace).practice_folder.is_dir():
        console.tell("For the practice office, add --practice.")


def json_object(text: str, option: str) -> dict[str, Any]:
    """An option's value as an object, or an error with an example."""
    try:
        value = json.loads(text)
    except ValueError as error:
        raise UsageError(
            f"""{option} is not valid JSON ({error}). Write it as '{{"name": "value"}}'."""
        ) from None
    if not isinstance(value, dict):
        raise UsageError(f"""{option} must be a JSON object, such as '{{"name": "value"}}'.""")
    return value
