"""`swarmdesk eval`."""

import argparse
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from swarmdesk.core.errors import LimitError, UsageError
from swarmdesk.core.settings import Settings
from swarmdesk.interfaces.cli import console
from swarmdesk.interfaces.cli.options import Commands, open_desk

if TYPE_CHECKING:
    from swarmdesk.evaluation.tasks import Task


def register(commands: Commands) -> None:
    """Add the command."""
    parser = commands.add(
        "eval", evaluate, "Run a suite of tasks, each in a fresh practice office.", json=True
    )
    parser.add_argument("suite", nargs="?", help="a JSON Lines file of tasks (default: ours)")
    parser.add_argument("--model", metavar="NAME", help="in place of DEFAULT_MODEL")
    parser.add_argument(
        "--tries", type=int, default=1, metavar="K", help="a task passes only if all K are right"
    )
    parser.add_argument(
        "--only", action="append", metavar="ID", help="a task, or a pattern: 'mail-*'; repeatable"
    )
    parser.add_argument(
        "--compare",
        nargs=2,
        metavar=("BEFORE", "AFTER"),
        help="run nothing, and compare two saved outputs of --json; exits 1 if a task got worse",
    )


def evaluate(arguments: argparse.Namespace) -> int:
    """Print each task's result as it comes, then the totals."""
    from swarmdesk.evaluation.attempts import attempt
    from swarmdesk.evaluation.results import result_of, summary

    if arguments.compare:
        return _compare(arguments)
    if arguments.tries < 1:
        raise UsageError("--tries must be 1 or more.")
    settings = open_desk(arguments).settings
    settings = settings.with_overrides(
        {"DEFAULT_MODEL": arguments.model} if arguments.model else {}
    )
    results, spent, most = [], 0.0, settings.number("SWARMDESK_MAX_DAY_COST")
    for task in _tasks(arguments, settings):
        attempts = []
        for _ in range(arguments.tries):
            if spent and spent >= most:  # Each attempt has a fresh home, which counts from nothing.
                raise LimitError(f"The suite has cost ${spent:.2f}. Raise SWARMDESK_MAX_DAY_COST.")
            attempts.append(attempt(task, settings))
            spent += attempts[-1].cost or 0.0
        result = settings.masker.data(result_of(task.id, attempts))
        results.append(result)
        if arguments.json:
            console.say_json(result)
        else:
            console.say("\n    ".join([f"{result['verdict']:<9} {task.id}", *result["reasons"]]))
    (console.tell if arguments.json else console.say)(summary(results))
    return 0 if all(result["passed"] for result in results) else 1


def _tasks(arguments: argparse.Namespace, settings: Settings) -> "list[Task]":
    from swarmdesk.agency.loader import load_agency
    from swarmdesk.evaluation.tasks import BUILTIN_SUITE, read_suite

    file = Path(arguments.suite).expanduser() if arguments.suite else BUILTIN_SUITE
    chosen = []
    for line, task in read_suite(file, settings.today()).items():
        if task.agent:
            blueprint = load_agency(settings)
            try:
                blueprint.member(task.agent)
            except UsageError as error:
                raise UsageError(f"{file}, line {line}: {error}") from None
        if any(fnmatchcase(task.id, pattern) for pattern in arguments.only or ["*"]):
            chosen.append(task)
    if not chosen:
        raise UsageError(f"No task of {file} has such an id. Correct --only.")
    return chosen


def _compare(arguments: argparse.Namespace) -> int:
    from swarmdesk.evaluation.results import differences, read_results, summary

    before, after = (read_results(Path(name).expanduser()) for name in arguments.compare)
    changed = list(differences(before, after))
    for each in changed:
        if arguments.json:
            console.say_json(each)
        else:
            console.say(f"{each['id']}: {each['before'] or 'absent'} → {each['after'] or 'absent'}")
    show = console.tell if arguments.json else console.say
    show(f"Before: {summary(list(before.values()))}\nAfter:  {summary(list(after.values()))}")
    return int(any(each["worse"] for each in changed))
