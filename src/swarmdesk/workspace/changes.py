"""Changing files so that it can be undone: keep a copy, record the change, and only then make it.

A `file.change` holds `path`, the fingerprints `before` and `after`, and where they apply the old
`mode` and `time_ns`, the name of the old `copy` and the folders that were `made`.
After code, `copy` is None where none could be kept, and `new_mode` tells of changed permissions.
A `file.move` holds `source`, `target`, `made`, and the fingerprints of the `files` by relative path.
"""

import contextlib
import os
import secrets
import stat
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from swarmdesk.call import Call
from swarmdesk.core.settings import Settings
from swarmdesk.formats.files import MB, FileError
from swarmdesk.workspace import disk, paths

CHANGE, MOVE = "file.change", "file.move"


def copies_folder(settings: Settings) -> Path:
    """Where the old contents of changed files are kept."""
    return settings.state_folder / paths.COPIES


def room_for_copies(settings: Settings) -> int:
    """The most bytes that those copies may take."""
    return int(settings.number("SWARMDESK_UNDO_MB") * MB)


def lock(settings: Settings) -> contextlib.AbstractContextManager[object]:
    """The lock, across processes, on the user's files and their undo copies."""
    from filelock import FileLock

    folder = copies_folder(settings)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return FileLock(folder / "lock", mode=0o600, poll_interval=0.01)


@contextlib.contextmanager
def exclusively(call: Call) -> Iterator[None]:
    """Hold off every other run's changes between looking at a file and replacing it."""
    with lock(call.settings):
        check_not_stopped(call)
        yield


def check_not_stopped(call: Call) -> None:
    """Raise if the call has timed out or was cancelled."""
    if call.stopped.is_set():
        raise FileError("stopped", "The call was stopped before it had finished.")


def write(call: Call, path: Path, data: bytes) -> str:
    """Create or replace a file, and give its new fingerprint."""
    now = time.time_ns()
    small = len(data) <= disk.HASHED_BYTES
    after = disk.digest(data) if small else f"{len(data)}@{now // 10**9}"
    if path.exists() and not os.access(path, os.W_OK):
        raise FileError("permission", f"{path} is read-only. Ask the user, or use another name.")
    record(call, [(path, after)])
    disk.make_folders(path)
    disk.put(path, data, time_ns=None if small else now)
    return after


def record(call: Call, planned: Sequence[tuple[Path, str | None]]) -> None:
    """Keep what is at each path now, given the fingerprint that it is about to have."""
    size = sum(path.lstat().st_size for path, _ in planned if os.path.lexists(path))
    if size > (room := room_for_copies(call.settings)):
        raise FileError(
            "too_large",
            f"Undoing this would need a copy of {size / MB:,.1f} MB, and {room / MB:,.1f} MB are "
            "allowed. Nothing was changed. The user can do it by hand, or raise SWARMDESK_UNDO_MB.",
        )
    entries = [_kept(call, path) | {"path": str(path), "after": after} for path, after in planned]
    entries[0]["made"] = [str(folder) for folder in disk.missing_folders(planned[0][0])]
    _commit(call, CHANGE, entries)


def record_move(call: Call, source: Path, target: Path) -> None:
    """Keep what moving it back needs."""
    made = [str(folder) for folder in disk.missing_folders(target)]
    move = {"source": str(source), "target": str(target), "made": made, "files": contents(source)}
    _commit(call, MOVE, [move])


def contents(root: Path) -> dict[str, str]:
    """The fingerprints of the files and links at or below `root`, by relative path."""
    found = ((path, disk.fingerprint(path)) for path in disk.tree(root))
    return {
        str(path.relative_to(root)): mark for path, mark in found if mark and mark != disk.FOLDER
    }


def commit(call: Call, kind: str, entries: Sequence[dict[str, Any]]) -> None:
    """Journal changes, whose old copies are on the disk already."""
    with call.journal.transaction(durable=True):
        for entry in entries:
            call.record_change(kind, entry)
    call.resources.get("undo copies", lambda: _PruneAtEnd(call))


def _commit(call: Call, kind: str, entries: Sequence[dict[str, Any]]) -> None:
    check_not_stopped(call)
    commit(call, kind, entries)


@dataclass(frozen=True)
class _PruneAtEnd:
    """Drops old copies when the run ends."""

    call: Call

    def close(self) -> None:
        from swarmdesk.workspace.pruning import prune

        prune(self.call.settings, self.call.journal.store, self.call.journal.run)


def _run_folder(call: Call) -> Path:
    return copies_folder(call.settings) / call.journal.run


def _kept(call: Call, path: Path) -> dict[str, Any]:
    check_not_stopped(call)
    before = disk.fingerprint(path)
    if before is None or before.startswith(disk.LINK):
        return {"before": before}
    status = path.lstat()
    kept = {"before": before, "mode": stat.S_IMODE(status.st_mode), "time_ns": status.st_mtime_ns}
    if before == disk.FOLDER:
        return kept
    folder = _run_folder(call)
    folder.mkdir(mode=0o700, exist_ok=True)
    name = secrets.token_hex(8)
    with disk.open_file(path) as file:
        disk.put(folder / name, file, mode=0o600)
    return kept | {"copy": f"{folder.name}/{name}"}
