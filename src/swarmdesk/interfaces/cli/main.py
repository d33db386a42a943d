"""The `swarmdesk` command. Each module of `commands` adds its own, and imports nothing heavy."""

import argparse
import atexit
import contextlib
import gc
import importlib
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import swarmdesk
from swarmdesk.core import framework
from swarmdesk.core.errors import NotFoundError, SwarmdeskError, unexpected
from swarmdesk.interfaces import logs
from swarmdesk.interfaces.cli import commands, console
from swarmdesk.interfaces.cli.options import Commands, mention_practice
from swarmdesk.interfaces.cli.parser import Parser, with_command_first

INTERRUPTED = 130

logger = logging.getLogger(__name__)


def build_parser() -> argparse.ArgumentParser:
    """The parser of every command."""
    parser = Parser(
        prog="swarmdesk",
        description="A team of agents for your mail, calendar, Slack, files and the web. "
        "With no command it opens the chat.",
        epilog="Every command takes --help, and --practice to work in a made-up office.",
    )
    parser.add_argument("--version", action="version", version=f"swarmdesk {swarmdesk.__version__}")
    group = Commands(parser)
    for family in commands.FAMILIES:
        importlib.import_module(f"{commands.__name__}.{family}").register(group)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and give its exit status. An error becomes one sentence."""
    words = with_command_first(list(sys.argv[1:] if argv is None else argv))
    arguments = build_parser().parse_args(words)
    with logs.configured(verbose=arguments.verbose), console.reserved_output():
        try:
            _mention_agency_above(arguments)
            status: int = arguments.handler(arguments)
        except KeyboardInterrupt:
            return INTERRUPTED
        except BrokenPipeError:
            return 1
        except SwarmdeskError as error:
            logger.debug("The command failed.", exc_info=error)
            console.advise(str(error), practice=arguments.practice)
            if isinstance(error, NotFoundError):
                mention_practice(arguments)
            return error.exit_status
        except Exception as error:
            logger.exception("The command failed unexpectedly.")
            console.tell(str(unexpected(error)))
            return 1
    return status


def _mention_agency_above(arguments: argparse.Namespace) -> None:
    """In a sub-folder of an agency, its keys, rules and workspace do not apply."""
    if arguments.agency or os.path.isfile("agency.py"):
        return
    with contextlib.suppress(OSError):  # The current folder may have been deleted.
        if folder := next((p for p in Path.cwd().parents if (p / "agency.py").is_file()), None):
            console.tell(f"This uses the built-in agency. For the one in {folder}, go there.")


def console_script() -> NoReturn:
    """`main` as a process, which ends without the libraries' slow teardown."""
    status = 1
    # Registered first, so it runs after every other exit handler.
    atexit.register(lambda: _skip_slow_teardown(status))
    framework.trace_nothing()
    gc.set_threshold(20_000)  # Starting makes many objects and little garbage.
    console.keep_input_open()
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
    sys.argv[1:] = [*sys.argv[1:], "--agency", str(Path(agency_file).resolve())]
    console_script()
