"""`swarmdesk tools` and `swarmdesk tool run`."""

import argparse
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from swarmdesk.core.errors import UsageError
from swarmdesk.core.text import one_line
from swarmdesk.interfaces.cli import console, plain
from swarmdesk.interfaces.cli.options import Commands, json_object, open_desk

if TYPE_CHECKING:
    from swarmdesk.tools.spec import LoadError


def register(commands: Commands) -> None:
    """Add `tools` and `tool run`."""
    parser = commands.add(
        "tools", tools, "List each agent's tools, and those that failed to load.", json=True
    )
    parser.add_argument("--agent", metavar="FOLDER_NAME", help="only this agent's")
    parser.add_argument("--category", metavar="NAME", help="only this category's")

    parser = commands.group("tool", "Try a tool.").add(
        "run", run_tool, "Run one tool with no model.", json=True
    )
    parser.add_argument("name", help="as `swarmdesk tools` lists it")
    parser.add_argument("--args", default="{}", metavar="JSON", help="its arguments")
    parser.add_argument(
        "--agent", metavar="FOLDER_NAME", help="whose tool, if several have one of this name"
    )
    parser.add_argument(
        "--thread", metavar="ID", help="record it in this thread, for `log` and `undo`"
    )


def tools(arguments: argparse.Namespace) -> int:
    """List each agent's tools, asking its MCP servers anew, and name what did not load."""
    from swarmdesk.agency.loader import load_agency

    settings = open_desk(arguments).settings
    blueprint = load_agency(settings)
    members = [blueprint.member(arguments.agent)] if arguments.agent else blueprint.members.values()
    entries: list[dict[str, Any]] = []
    faults: list[LoadError] = []
    for member in members:
        catalogue = member.catalogue
        served, unreachable = catalogue.served(live=True)
        faults += [*catalogue.errors, *unreachable]
        for tool in (*catalogue.tools.values(), *served):
            if arguments.category and arguments.category.lower() != tool.category.lower():
                continue
            entries.append(
                {
                    "agent": member.id,
                    "name": tool.name,
                    "effect": tool.effect_under(settings),
                    "category": tool.category,
                    "offered": tool in catalogue.offered,
                    "source": tool.source,
                    "rights": member.rights.in_words(),
                    "description": tool.description,
                    "parameters": tool.parameters,
                }
            )
    if arguments.category and not entries:
        categories: set[str] = set()
        for member in members:
            categories.update(member.catalogue.categories())
        known = ", ".join(sorted(categories))
        if not faults:
            raise UsageError(f"There is no category {arguments.category!r}. Choose from: {known}.")
    if arguments.json:
        for entry in entries:
            console.say_json(entry)
        for fault in dict.fromkeys(faults):
            console.say_json(settings.masker.data({**asdict(fault), "error": str(fault)}))
        return 0
    rows = []
    for entry in entries:
        names = [entry[key] for key in ("agent", "category", "name", "effect")]
        found = "offered" if entry["offered"] else "searched"
        rows.append((*names, found, one_line(entry["description"], 50)))
    console.say_table(("AGENT", "CATEGORY", "TOOL", "EFFECT", "REACHED", "DESCRIPTION"), rows)
    for member in members:
        console.say(f"{member.id}: {member.rights.in_words()}")
    for fault in dict.fromkeys(faults):
        console.say(settings.masker.text(f"Did not load: {fault}"))
    return 0


def run_tool(arguments: argparse.Namespace) -> int:
    """Call one tool with no model, and exit with the status of that call's run."""
    from swarmdesk.agency.loader import load_agency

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
    if ending.error:
        # The tool that was meant may be in any agent's broken file.
        for fault in load_agency(desk.settings).errors:
            if (text := desk.settings.masker.text(str(fault))) not in ending.error:
                console.tell(f"Did not load: {text}")
    return ending.exit_status
