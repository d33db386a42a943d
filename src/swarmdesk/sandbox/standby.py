"""Making sure of the sweep after a program, even if Swarmdesk does not live to do it.

The baseline is kept in a file of the home, which is locked while anyone answers for it. A shell
waits on a pipe that only Swarmdesk holds, and runs this module if the pipe closes.
"""

import contextlib
import json
import os
import secrets
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

from swarmdesk.core.errors import ToolError, UsageError
from swarmdesk.core.settings import Settings
from swarmdesk.sandbox.limits import LONGEST_TIMEOUT
from swarmdesk.sandbox.sweep import Baseline, Sweep, identity_of

_WAIT_THEN_RUN = 'program=$(cat); exec "$@" $program'
_LONGEST_ENDING_SECONDS = 40


class Standby:
    """Made before the program starts, and dismissed once Swarmdesk has swept. Both block."""

    def __init__(self, settings: Settings, before: Baseline) -> None:
        import fcntl

        self._file = _folder(settings) / f"{secrets.token_hex(8)}.json"
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with self._file.open("x", encoding="utf-8") as stored:
                fcntl.flock(stored, fcntl.LOCK_EX)  # The shell inherits the lock.
                stored.write(_encoded(settings, before))
                stored.flush()
                os.fsync(stored.fileno())
                sweeper = [sys.executable, "-P", "-m", __name__, str(self._file)]
                self._shell = subprocess.Popen(
                    ["/bin/sh", "-c", _WAIT_THEN_RUN, "standby", *sweeper],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    cwd=os.sep,
                    pass_fds=[stored.fileno()],
                    start_new_session=True,
                )
        except OSError as error:
            self._file.unlink(missing_ok=True)
            raise ToolError(
                f"The code did not run, since {self._file} could not be written "
                f"({error.strerror}). The user can free some space there."
            ) from error

    def follow(self, process_id: int) -> None:
        """Name the program's process, which must have ended before a sweep can be the last."""
        if self._shell.stdin:
            with contextlib.suppress(BrokenPipeError):
                self._shell.stdin.write(b"%d" % process_id)

    def renew(self) -> None:
        """Note that the program is given more to do."""
        with contextlib.suppress(OSError):
            os.utime(self._file)

    def dismiss(self) -> None:
        self._file.unlink(missing_ok=True)
        self._shell.kill()
        self._shell.communicate()


def sweep_leftovers(settings: Settings) -> None:
    """Sweep after the programs whose standby died with Swarmdesk, as in a power cut."""
    for file in _folder(settings).glob("*.json"):
        import fcntl

        try:
            with file.open("rb") as stored:
                fcntl.flock(stored, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _sweep_much_later(file)
        except (FileNotFoundError, BlockingIOError):  # Another process answers for it.
            continue
        except OSError as error:
            raise UsageError(
                f"Code that was cut off left {error.filename}, which cannot be set aside "
                f"({error.strerror}). Look at it, and then delete {file}."
            ) from error


def take_set_aside(settings: Settings) -> list[str]:
    """The names that late sweeps have given, and of which the user has not been told."""
    names: list[str] = []
    for report in _folder(settings).glob("*.aside"):
        with contextlib.suppress(FileNotFoundError):
            names += report.read_text(encoding="utf-8", errors="replace").splitlines()
            report.unlink()
    return names


def _sweep_much_later(file: Path) -> None:
    try:
        sweep = _read(file)
    except json.JSONDecodeError as error:  # It is not whole, so its program never began.
        if error.doc:  # An empty one may be about to be locked.
            file.unlink()
        return
    # A restart can renumber drives and files, and the user has been at work since.
    identities = {path: identity_of(path) for path in sweep.before.identities}
    before = replace(sweep.before, identities=identities)
    until = file.stat().st_mtime + LONGEST_TIMEOUT
    _carry_out(replace(sweep, before=before, until=until), file)


def _carry_out(sweep: Sweep, file: Path) -> None:
    if aside := sweep.run():
        file.with_suffix(".aside").write_bytes(b"\n".join(map(os.fsencode, aside)))
    file.unlink()


def _folder(settings: Settings) -> Path:
    return settings.home / "sandbox" / "sweeps"


def _encoded(settings: Settings, before: Baseline) -> str:
    """Of the settings only the folders, since the rest holds keys."""
    state = {
        "settings": [settings.agency, settings.workspace, settings.home],
        "folders": before.folders,
        "closed": list(before.closed),
        "identities": list(before.identities.items()),
        "links": list(before.links.items()),
        "pointers": list(before.pointers.items()),
    }
    return json.dumps(state, default=str)


def _read(file: Path) -> Sweep:
    state = json.loads(file.read_bytes())
    agency, workspace, home = map(Path, state["settings"])
    before = Baseline(
        folders=list(map(Path, state["folders"])),
        closed=set(state["closed"]),
        identities={Path(path): was and tuple(was) for path, was in state["identities"]},
        links={Path(link): Path(target) for link, target in state["links"]},
        pointers={Path(file): text for file, text in state["pointers"]},
    )
    settings = Settings(
        agency=agency, workspace=workspace, home=home, builtin=False, config_folder=agency
    )
    return Sweep(settings, before)


def _wait_for_end(process_id: int) -> None:
    import psutil

    deadline = time.monotonic() + _LONGEST_ENDING_SECONDS
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(process_id)
        while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.02)


def _main(file: str, process_id: str | None = None) -> None:
    if process_id:
        _wait_for_end(int(process_id))
    _carry_out(_read(Path(file)), Path(file))


if __name__ == "__main__":
    _main(*sys.argv[1:])
