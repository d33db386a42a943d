"""`swarmdesk init`, `new`, `install` and `upgrade`."""

import argparse
import os
import shlex
from pathlib import Path

from swarmdesk.interfaces.cli import console
from swarmdesk.interfaces.cli.options import Commands, open_desk


def register(commands: Commands) -> None:
    """Add `init`, `new`, `install` and `upgrade`."""
    parser = commands.add("init", init, "Make an agency of your own, on top of the built-in one.")
    parser.add_argument("folder", metavar="DIR", help="made if it is new")
    parser.add_argument(
        "--blank", action="store_true", help="one agent, with the shared tools only"
    )

    new = commands.group("new", "Add a tool or an agent to your agency.")
    parser = new.add("tool", new_tool, "Write a tool that works at once.")
    parser.add_argument("agent", metavar="AGENT", help="its folder's name, or shared_tools for all")
    parser.add_argument("name", metavar="NAME", help="such as CountWords")
    parser.add_argument("--category", metavar="NAME", help="the sub-folder to put it in")
    parser = new.add("agent", new_agent, "Write an agent that the first agent can reach.")
    parser.add_argument("name", metavar="NAME", help="such as bookkeeper")
    parser.add_argument("--model", metavar="NAME", help="in place of DEFAULT_MODEL")
    parser.add_argument(
        "--caller",
        action="append",
        default=[],
        metavar="AGENT",
        help="who may give it work (default: the first agent); repeatable",
    )
    parser.add_argument(
        "--tools",
        action="append",
        default=[],
        metavar="NAMES",
        help="built-in tools or categories, such as mail,web",
    )

    commands.add("install", install, "Install the packages in your agency's requirements.txt.")
    commands.add("upgrade", upgrade, "Let an agency copied by 0.1.0 use the built-in agents.")


def init(arguments: argparse.Namespace) -> int:
    """Make an agency that refers to the built-in agents, or a blank one."""
    from swarmdesk.agency import scaffolds

    target = Path(arguments.folder).expanduser()
    scaffolds.new_agency(target, blank=arguments.blank)
    launcher = os.environ.get("SWARMDESK_LAUNCHER")
    command = f"python3 {shlex.quote(launcher)}" if launcher else "swarmdesk"
    console.say(f"Made an agency in {target}. Run `{command}` in that folder to start it.")
    console.say("It keeps its own keys, in a .env of its own.")
    return 0


def new_tool(arguments: argparse.Namespace) -> int:
    """Write a tool that already runs, and say how to try it."""
    from swarmdesk.agency import scaffolds

    settings = open_desk(arguments).settings
    file = scaffolds.new_tool(settings, arguments.agent, arguments.name, arguments.category)
    console.say(f"Wrote {file}. Try it:")
    console.say(f"""  swarmdesk tool run {file.stem} --args '{{"text": "one two"}}'""")
    return 0


def new_agent(arguments: argparse.Namespace) -> int:
    """Write an agent's folder, and add it to `agency.py`."""
    from swarmdesk.agency import scaffolds

    folder = scaffolds.new_agent(
        open_desk(arguments).settings,
        arguments.name,
        model=arguments.model,
        callers=arguments.caller,
        tools=" ".join(arguments.tools).replace(",", " ").split(),
    )
    console.say(f"Wrote {folder}, and added it to agency.py.")
    console.say(f"Say what it does in {folder.name}.py and instructions.md, then give it tools:")
    console.say(f"  swarmdesk new tool {folder.name} NAME")
    return 0


def install(arguments: argparse.Namespace) -> int:
    """Install the packages that the agency's own requirements file lists."""
    from swarmdesk.agency.requirements import install_requirements

    file = open_desk(arguments).settings.agency / "requirements.txt"
    install_requirements(file)
    console.say(f"Installed what {file} lists.")
    return 0


def upgrade(arguments: argparse.Namespace) -> int:
    """Show what converting a copied agency would do, and then do it."""
    from swarmdesk.agency.upgrade import Upgrade

    conversion = Upgrade(open_desk(arguments).settings)
    plan = conversion.plan
    for name in plan.removed:
        console.say(f"remove   {name}")
    for name, content in plan.written.items():
        console.say(f"{'rewrite' if content else 'empty':<8} {name}")
    for name, reason in plan.kept.items():
        console.say(f"keep     {name}: {reason}")
    if plan.left_out:
        console.say(f"leave out, as you deleted them: {', '.join(plan.left_out)}")
    if not plan.written:
        console.say("There is nothing to upgrade.")
        return 0
    if not console.confirm("Upgrade this agency?"):
        console.say("Nothing was changed.")
        return 1
    conversion.apply()
    console.say(
        "Upgraded. The agents now have the built-in tools and instructions, and then yours."
    )
    return 0
