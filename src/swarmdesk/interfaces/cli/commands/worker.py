"""`swarmdesk worker`, and `swarmdesk service`, which keeps one running."""

import argparse
import signal
import time

from swarmdesk.interfaces.cli import console
from swarmdesk.interfaces.cli.options import Commands, open_desk


def register(commands: Commands) -> None:
    """Add `worker` and `service`."""
    commands.add("worker", worker, "Carry out routines, background runs and chat apps.")
    service = commands.group("service", "Keep a worker running, under systemd or launchd.")
    service.add("install", install, "Start a worker now and at each login.")
    service.add("remove", remove, "Stop that worker, and remove its unit.")


def install(arguments: argparse.Namespace) -> int:
    """Start a worker at every login, and name this shell's settings that it cannot see."""
    from swarmdesk.routines import service

    settings = open_desk(arguments).settings
    unit = service.install(settings)
    console.tell(f"A worker now runs whenever you are logged in. Its unit is {unit}.")
    if unseen := service.left_behind(settings):
        console.tell(
            f"It cannot see this shell's {', '.join(unseen)}. Put them in {settings.env_file}."
        )
    return 0


def remove(arguments: argparse.Namespace) -> int:
    """Stop the service and delete its unit. Routines and mail for later stay stored."""
    from swarmdesk.routines import service

    service.remove(open_desk(arguments).settings)
    console.tell(
        "The service is removed. What is set for later now waits for the chat or a worker."
    )
    return 0


def worker(arguments: argparse.Namespace) -> int:
    """Work until Ctrl-C or SIGTERM, then give the runs in progress time to finish."""
    from swarmdesk.interfaces.channels.listener import Listeners
    from swarmdesk.routines.worker import Worker

    def terminate(_number: int, _frame: object) -> None:
        raise _Terminated

    desk = open_desk(arguments)
    running = Worker(desk)
    before = signal.signal(signal.SIGTERM, terminate)
    try:
        running.start()
        console.tell(
            f"Worker {running.id} is running on {desk.history.database.name}. Ctrl-C stops it."
        )
        with Listeners(desk, console.tell):
            while True:
                time.sleep(3600)
    except _Terminated:
        return 0
    finally:
        signal.signal(signal.SIGTERM, before)
        if running.is_busy:
            console.tell("Letting runs finish. Ctrl-C leaves them to the next worker.")
        running.stop()


class _Terminated(BaseException):
    """A service manager asked the worker to stop, which is no failure."""
