"""`swarmdesk tools` and `swarmdesk tool run`."""

import argparse
from dataclasses import asdict

from swarmdesk.core.text import one_line
from swarmdesk.interfaces import console, plain
from swarmdesk.interfaces.arguments import Commands, json_object, open_desk


def register(commands: Commands) -> None:
    parser = commands.add(
        "tools", tools, "List each agent's tools, and those that failed to load.", json=True
    )
    parser.add_argument("--agent", metavar="FOLDER_NAME", help="only this agent's")

    parser = commands.group("tool", "Try a tool.").add(
        "run", run_tool, "Run one tool with no model.", json=True
    )
    parser.add_argument("name")
    parser.add_argument("--args", default="{}", metavar="JSON", help="its arguments")
    parser.add_argument(
        "--agent", metavar="FOLDER_NAME", help="whose tool, if several have one of this name"
    )
    parser.add_argument(
        "--thread", metavar="ID", help="record it in this thread, for `log` and `undo`"
    )


def tools(arguments: argparse.Namespace) -> int:
    from swarmdesk.runtime.loading import load_agency

    settings = open_desk(arguments).settings
    blueprint = load_agency(settings)
    members = [blueprint.member(arguments.agent)] if arguments.agent else blueprint.members.values()
    entries = [
        {
            "agent": member.id,
            "name": tool.name,
            "effect": settings.effects.get(tool.name, tool.effect or "send"),
            "category": tool.category,
            "offered": tool in member.catalogue.offered,
            "source": tool.source,
            "description": tool.description,
        }
        for member in members
        for tool in member.catalogue.tools.values()
    ]
    if arguments.json:
        for entry in entries:
            console.say_json(entry)
        for error in blueprint.errors:
            console.say_json(settings.masker.data({**asdict(error), "error": str(error)}))
        return 0
    rows = [
        (
            str(e["agent"]),
            str(e["name"]),
            str(e["effect"]),
            "offered" if e["offered"] else "searched",
            one_line(str(e["description"]), 60),
        )
        for e in entries
    ]
    console.say_table(("AGENT", "TOOL", "EFFECT", "REACHED", "DESCRIPTION"), rows)
    for error in blueprint.errors:
        console.say(settings.masker.text(f"Did not load: {error}"))
    return 0


def run_tool(arguments: argparse.Namespace) -> int:
    given = json_object(arguments.args, "--args")
    desk = open_desk(arguments)
    turn = desk.run_tool(arguments.name, given, agent=arguments.agent, thread=arguments.thread)
    if arguments.json:
        return plain.follow(desk, turn, as_json=True)
    try:
        ending = turn.result()
    except KeyboardInterrupt:
        turn.cancel()
        return plain.follow(desk, turn, as_json=False)
    if ending.status == "waiting":
        return plain.follow(desk, turn, as_json=False)
    console.say(ending.error or ending.text)
    return ending.exit_status
