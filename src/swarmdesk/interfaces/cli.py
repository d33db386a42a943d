"""The `swarmdesk` command. Each module of `commands` adds its own, and imports nothing heavy."""

import argparse
import atexit
import contextlib
import importlib
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import swarmdesk
from swarmdesk.core.errors import NotFoundError, SwarmdeskError, unexpected
from swarmdesk.core.settings import load_settings
from swarmdesk.interfaces import commands, console, logs
from swarmdesk.interfaces.arguments import Commands

INTERRUPTED = 130

logger = logging.getLogger(__name__)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="swarmdesk",
        description="A team of agents for your mail, calendar, Slack, files and the web. "
        "With no command it opens the chat.",
    )
    parser.add_argument("--version", action="version", version=f"swarmdesk {swarmdesk.__version__}")
    group = Commands(parser)
    for family in commands.FAMILIES:
        importlib.import_module(f"{commands.__name__}.{family}").register(group)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help", "--version")):
        words.insert(0, "chat")
    arguments = build_parser().parse_args(words)
    with logs.configured(verbose=arguments.verbose), console.reserved_output():
        try:
            status: int = arguments.handler(arguments)
        except KeyboardInterrupt:
            return INTERRUPTED
        except BrokenPipeError:
            return 1
        except SwarmdeskError as error:
            logger.debug("The command failed.", exc_info=error)
            console.advise(str(error), practice=arguments.practice)
            if isinstance(error, NotFoundError) and _may_mean_practice(arguments):
                console.tell("If it is in the practice office, add --practice.")
            return error.exit_status
        except Exception as error:
            logger.exception("The command failed unexpectedly.")
            console.tell(str(unexpected(error)))
            return 1
    return status


def _may_mean_practice(arguments: argparse.Namespace) -> bool:
    if arguments.practice:
        return False
    settings = load_settings(arguments.agency, arguments.workspace)
    return settings.practice_folder.is_dir()


def console_script() -> NoReturn:
    status = 1
    # Registered first, so it runs after every other exit handler.
    atexit.register(lambda: _skip_slow_teardown(status))
    status = main()
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if status == INTERRUPTED:
        _end_child_processes()
        # A normal exit would wait for threads that an abandoned tool left running.
        with contextlib.suppress(OSError):
            sys.stderr.flush()
        os._exit(status)
    sys.exit(status)


def _skip_slow_teardown(status: int) -> None:
    """llama.cpp would first finish a prompt that nobody waits for, which can take minutes."""
    if "xllamacpp" in sys.modules:
        os._exit(status)


def _end_child_processes() -> None:
    """Those that a user's own tool started, which we have no other hold on."""
    import psutil

    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            child.kill()


def run_agency(agency_file: str) -> NoReturn:
    """Open the chat for the agency in this file. Any command may be given instead."""
    folder = str(Path(agency_file).resolve().parent)
    sys.argv[1:] = [*sys.argv[1:], "--agency", folder]
    console_script()
