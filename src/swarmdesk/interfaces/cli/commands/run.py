"""`swarmdesk run`, and the commands that carry a run on."""

import argparse
import sys
from pathlib import Path

from swarmdesk.core.effects import EFFECTS
from swarmdesk.core.errors import UsageError
from swarmdesk.interfaces.cli import console, plain
from swarmdesk.interfaces.cli.commands.jobs import hand_over
from swarmdesk.interfaces.cli.options import (
    THREAD_HELP,
    Commands,
    add_turn_options,
    json_object,
    mention_practice,
    open_desk,
    turn_options,
)

LONGEST_INPUT = 4_000_000


def register(commands: Commands) -> None:
    """Add `run`, and the commands that answer or resume one."""
    parser = commands.add("run", run, "Run one turn and print the answer.", json=True)
    parser.add_argument(
        "text", nargs="?", help="the message; without it, or with -, standard input"
    )
    add_turn_options(parser)
    parser.add_argument(
        "--background", action="store_true", help="hand it to a worker and return at once"
    )
    parser.add_argument(
        "--output-schema", metavar="FILE", help="a JSON Schema that the answer must fit"
    )
    parser.add_argument(
        "--context", metavar="JSON", help="values that tools and instructions can read"
    )

    commands.add("approvals", approvals, "List the calls and questions that wait.", json=True)

    parser = commands.add("answer", answer, "Answer a question and carry its run on.", json=True)
    parser.add_argument("id", help="as `swarmdesk approvals` lists it")
    parser.add_argument("text", help="the answer, or a choice's number")

    parser = commands.add("approve", approve, "Approve a call and carry its run on.", json=True)
    parser.add_argument("id", help="as `swarmdesk approvals` lists it")
    parser.add_argument(
        "--always", action="store_true", help="also save the narrow rule that covers it"
    )
    parser.add_argument("--all", action="store_true", help="also those asked together with it")
    parser.add_argument("--args", metavar="JSON", help="arguments to change first")
    parser.add_argument("--effect", choices=EFFECTS, help="classify a tool that declares no effect")

    parser = commands.add("deny", deny, "Deny a call and carry its run on.", json=True)
    parser.add_argument("id", help="as `swarmdesk approvals` lists it")
    parser.add_argument("--reason", help="what the model is told")

    parser = commands.add(
        "resume", resume, "Carry a run on after a crash, a failure or a limit.", json=True
    )
    parser.add_argument("thread", help=THREAD_HELP)


def run(arguments: argparse.Namespace) -> int:
    """Follow one turn to its end, which sets the exit status, or hand it to a worker."""
    desk = open_desk(arguments)
    if arguments.background:
        if arguments.output_schema or arguments.context:
            raise UsageError("--background takes no --output-schema or --context. Leave one out.")
        return hand_over(desk, _message(arguments.text), arguments)
    options = turn_options(arguments)
    if arguments.output_schema:
        from swarmdesk.runtime.output_schemas import read_schema

        options["output_type"] = read_schema(Path(arguments.output_schema).expanduser())
    if arguments.context:
        options["context"] = json_object(arguments.context, "--context")
    turn = desk.run(_message(arguments.text), attended=console.at_terminal(), **options)
    return plain.follow(desk, turn, as_json=arguments.json)


def approvals(arguments: argparse.Namespace) -> int:
    """Show all that waits for the user, in any thread: calls first, then questions."""
    desk = open_desk(arguments)
    waiting = desk.approvals()
    for approval in waiting:
        if arguments.json:
            console.say_json(approval.to_dict())
        else:
            asked = console.local_time(approval.created, desk.settings.timezone)
            console.say(f"{approval.id}  thread {approval.thread}  {asked}")
            console.say(plain.describe(approval))
            console.say(f"  --always would save: {approval.rule}\n" if approval.rule else "")
    questions = desk.questions()
    for question in questions:
        if arguments.json:
            console.say_json(question.to_dict())
        else:
            asked = console.local_time(question.created, desk.settings.timezone)
            console.say(f"{question.id}  thread {question.thread}  {asked}")
            console.say(f"{plain.describe_question(question)}\n")
    if not waiting and not questions and not arguments.json:
        console.tell("Nothing waits for approval.")
        mention_practice(arguments)
    return 0


def approve(arguments: argparse.Namespace) -> int:
    """Allow a waiting call, or with `--all` each of its thread's, and follow the run on."""
    desk = open_desk(arguments)
    if arguments.all:
        first = desk.history.approval(arguments.id)
        for other in desk.approvals(first.thread) if first.status == "pending" else ():
            if other.id != first.id:
                desk.decide(other.id, approve=True)
    turn = desk.approve(
        arguments.id,
        changes=None if arguments.args is None else json_object(arguments.args, "--args"),
        always=arguments.always,
        effect=arguments.effect,
        attended=console.at_terminal(),
    )
    return plain.follow(desk, turn, as_json=arguments.json)


def deny(arguments: argparse.Namespace) -> int:
    """Refuse a waiting call, tell the model why, and follow the run on."""
    desk = open_desk(arguments)
    turn = desk.deny(arguments.id, reason=arguments.reason, attended=console.at_terminal())
    return plain.follow(desk, turn, as_json=arguments.json)


def answer(arguments: argparse.Namespace) -> int:
    """Give an agent's waiting question its answer, and follow the run on."""
    desk = open_desk(arguments)
    turn = desk.answer(arguments.id, arguments.text, attended=console.at_terminal())
    return plain.follow(desk, turn, as_json=arguments.json)


def resume(arguments: argparse.Namespace) -> int:
    """Play a thread's unfinished run again. What the journal holds is not repeated."""
    desk = open_desk(arguments)
    turn = desk.resume(arguments.thread, attended=console.at_terminal())
    return plain.follow(desk, turn, as_json=arguments.json)


def _message(text: str | None) -> str:
    if text is not None and text != "-":
        return text
    if sys.stdin is None or (text is None and sys.stdin.isatty()):
        return ""
    piped = sys.stdin.buffer.read(LONGEST_INPUT + 1)
    if len(piped) > LONGEST_INPUT:
        raise UsageError("Standard input is over 4 MB. Put the file in the workspace, and name it.")
    return piped.decode("utf-8-sig", "replace")
