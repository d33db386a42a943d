"""`swarmdesk init`."""

import argparse
import shutil
from pathlib import Path

from swarmdesk.core.errors import UsageError
from swarmdesk.core.settings import builtin_agency
from swarmdesk.interfaces import console
from swarmdesk.interfaces.arguments import Commands

AGENCY_FILES = (
    "agency.py",
    "shared_instructions.md",
    ".env.example",
    "shared_tools",
    "virtual_assistant",
    "researcher",
)


def register(commands: Commands) -> None:
    parser = commands.add(
        "init", init, "Copy the built-in agency to a folder, to make it your own."
    )
    parser.add_argument("folder", metavar="DIR")


def init(arguments: argparse.Namespace) -> int:
    source, target = builtin_agency(), Path(arguments.folder).expanduser()
    if taken := [name for name in AGENCY_FILES if (target / name).exists()]:
        raise UsageError(
            f"{target} already holds {taken[0]}, and nothing was changed. Choose a new folder."
        )
    try:
        target.mkdir(parents=True, exist_ok=True)
        for name in AGENCY_FILES:
            if (source / name).is_dir():
                skipped = shutil.ignore_patterns("__pycache__", ".env")
                shutil.copytree(
                    source / name, target / name, ignore=skipped, copy_function=shutil.copyfile
                )
            else:
                shutil.copyfile(source / name, target / name)
        if not (target / ".gitignore").exists():
            (target / ".gitignore").write_text(".env\nworkspace/\n__pycache__/\n", encoding="utf-8")
    except OSError as error:
        raise UsageError(
            f"Cannot write to {target} ({error.strerror}). Choose another folder."
        ) from error
    console.say(f"Made an agency in {target}. Run `swarmdesk` in that folder to start it.")
    return 0
