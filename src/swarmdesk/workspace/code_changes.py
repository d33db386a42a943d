"""Recording what code changes in the user's folders, so that it is undone like any edit."""

import contextlib
import json
import os
import shutil
import stat
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from swarmdesk.call import Call
from swarmdesk.core.errors import ToolError
from swarmdesk.core.settings import Settings
from swarmdesk.formats.files import MB
from swarmdesk.store.store import Store
from swarmdesk.workspace import changes, disk, mirror, paths, secret_files
from swarmdesk.workspace.mirror import Index, Mirror, Stamp, Survey

ALL_RECORDED = "all_recorded"
"""In the metadata of a program that can have changed nothing besides what was recorded."""
_SURVEY_LASTS_SECONDS = 0.5
_CUT_OFF_SECONDS = 120
"""After a crash, what was written later than this into the program is taken for the user's own work."""
_NAMED = 3
_IN_REPOSITORY = f"{os.sep}.git{os.sep}"


def beyond_undo(call: Call) -> str | None:
    """What the user must know beforehand, if code could change something that cannot be kept."""
    folders = [folder for folder in call.settings.folders if folder.is_dir()]
    found = mirror.survey(call.settings, folders)
    _last_survey(call)[:] = [(call.id, folders, time.monotonic(), found)]
    if found.is_overfull:
        return (
            f"The workspace holds over {mirror.MOST_ENTRIES:,} files, too many to keep copies of, "
            "so what this changes cannot be undone."
        )
    if not found.too_large:
        return None
    names = ", ".join(paths.display(call.settings, Path(each)) for each in found.too_large[:_NAMED])
    more = f" and {len(found.too_large) - _NAMED:,} more" if found.too_large[_NAMED:] else ""
    room = changes.room_for_copies(call.settings) / MB
    return (
        f"Changes to {names}{more} cannot be undone: too large to keep in {room:,g} MB "
        "(SWARMDESK_UNDO_MB)."
    )


@dataclass(frozen=True)
class _Program:
    """A call whose code may be changing files, stored so that a crash does not lose it."""

    thread: str
    run: str
    call_id: str
    folders: Sequence[str]
    started: float
    last_change: int
    """The changes that were recorded after this one were made while the program ran."""


class Watch:
    """Made before code runs, and finished after it. Both block."""

    def __init__(self, call: Call, folders: Sequence[Path]) -> None:
        self._call, self._folders = call, folders
        settings, store = call.settings, call.journal.store
        found = _recent_survey(call, folders)
        self.is_whole = not found.is_overfull
        self._index: Index | None = None
        if found.is_overfull:
            secret_files.guard(call, found.stamps)
            return
        with changes.exclusively(call):
            in_use = record_cut_off(settings, store)
            try:
                self._index, fresh = Mirror(settings, folders).refresh(call, found, in_use=in_use)
            except OSError as error:
                raise ToolError(
                    f"The code did not run, since the copies that undo needs could not be kept "
                    f"({error.strerror}). The user can free some space in {settings.home}."
                ) from error
            secret_files.guard(call, fresh)
            names = [str(folder) for folder in folders]
            self._program = _Program(
                call.thread, call.journal.run, call.id, names, time.time(), store.last_change()
            )
            self._marker = _markers(settings) / f"{disk.digest(call.id.encode())[:16]}.json"
            from filelock import FileLock

            self._held = FileLock(self._marker.with_suffix(".lock"), thread_local=False)
            self._held.acquire()
            self._marker.write_text(json.dumps(asdict(self._program)), encoding="utf-8")

    def finish(self) -> None:
        """Record what has changed. It does so once, however often it is called."""
        index, self._index = self._index, None
        if index is None:
            return
        call = self._call
        try:
            stamps = mirror.survey(call.settings, self._folders).stamps
            with changes.lock(call.settings):
                entries = _entries(call.settings, call.journal.store, self._program, index, stamps)
                if entries:
                    changes.commit(call, changes.CHANGE, entries)
                self._marker.unlink()
                self._marker.with_suffix(".lock").unlink(missing_ok=True)
            secret_files.guard(call, (entry["path"] for entry in entries))
        finally:
            self._held.release()


def record_cut_off(settings: Settings, store: Store) -> bool:
    """Record the changes of programs that a crash cut off, and say whether another still runs.

    The caller holds `changes.lock`.
    """
    from filelock import FileLock, Timeout

    any_running = False
    for marker in _markers(settings).glob("*.json"):
        try:
            with FileLock(marker.with_suffix(".lock"), timeout=0):
                if text := marker.read_text(encoding="utf-8"):  # Empty, its program never began.
                    _record_late(settings, store, _Program(**json.loads(text)))
                marker.unlink()
            marker.with_suffix(".lock").unlink(missing_ok=True)
        except Timeout:
            any_running = True
    return any_running


def _record_late(settings: Settings, store: Store, program: _Program) -> None:
    folders = [Path(folder) for folder in program.folders]
    index, stamps = Mirror(settings, folders).index(), mirror.survey(settings, folders).stamps
    if not index:
        return
    latest = (program.started + _CUT_OFF_SECONDS) * 1e9
    for path, stamp in list(stamps.items()):
        if stamp[3] > latest:
            del stamps[path]
            index.pop(path, None)
    entries = _entries(settings, store, program, index, stamps)
    store.add_changes(program.thread, program.run, program.call_id, changes.CHANGE, entries)


def _entries(
    settings: Settings, store: Store, program: _Program, index: Index, stamps: dict[str, Stamp]
) -> list[dict[str, Any]]:
    """The changes, in an order in which they could have been made."""
    gone = sorted(index.keys() - stamps.keys(), reverse=True)
    touched = [path for path in stamps if path not in index or index[path][0] != stamps[path]]
    if not gone and not touched:
        return []
    by_tools, found_by_tools = _recorded_meanwhile(store, program)
    copies = Mirror(settings, [Path(folder) for folder in program.folders])
    entries = []
    for path in (*gone, *sorted(touched)):
        try:
            after = disk.fingerprint(Path(path))
        except (OSError, ToolError):
            continue
        before = index[path][1] if path in index else None
        if os.path.basename(path) in mirror.PACKAGES:
            if before == disk.FOLDER != after:
                entries.append({"path": path, "after": after, "before": before, "copy": None})
            if before == disk.FOLDER or (after == disk.FOLDER and path not in index):
                continue
        if (path, after) in by_tools and found_by_tools.get(path, before) == before:
            continue
        if path in index:
            if kept := _kept(settings, copies, program.run, path, index[path], after):
                entries.append({"path": path, "after": after, **kept})
        # Later commits build on what git has added, so taking that away could break a repository.
        elif after is not None and _IN_REPOSITORY not in path + os.sep:
            entries.append({"path": path, "after": after, "before": None})
    return entries


def _kept(
    settings: Settings,
    copies: Mirror,
    run: str,
    path: str,
    known: tuple[Stamp, str | None],
    after: str | None,
) -> dict[str, Any] | None:
    """What undo needs of the path's old state, or None if that is still its state."""
    (mode, size, time_ns, _), before = known
    kept: dict[str, Any] = {"before": before, "mode": stat.S_IMODE(mode), "time_ns": time_ns}
    if before is None:
        if after is not None and _is_as_written(path, size, time_ns):
            return None
        return kept | {"before": "not kept", "copy": None} if stat.S_ISREG(mode) else None
    if before == after:
        new_mode = stat.S_IMODE(os.lstat(path).st_mode)
        return kept | {"new_mode": new_mode} if new_mode != kept["mode"] else None
    if not stat.S_ISREG(mode):
        return kept
    source, folder = copies.copy_of(path, before), changes.copies_folder(settings) / run
    folder.mkdir(mode=0o700, exist_ok=True)
    try:
        with contextlib.suppress(FileExistsError):
            os.link(source, folder / source.name)
    except FileNotFoundError:
        return kept | {"copy": None}
    except OSError:  # Some drives have no hard links.
        shutil.copyfile(source, folder / source.name)
    return kept | {"copy": f"{run}/{source.name}"}


def _is_as_written(path: str, size: int, time_ns: int) -> bool:
    status = os.lstat(path)
    return (status.st_size, status.st_mtime_ns) == (size, time_ns)


def _recorded_meanwhile(
    store: Store, program: _Program
) -> tuple[set[tuple[str, str | None]], dict[str, str | None]]:
    """What other calls, of any thread, left at each path meanwhile, and first found there."""
    left: set[tuple[str, str | None]] = set()
    found: dict[str, str | None] = {}
    for change in store.changes_after(program.last_change):
        data = change.data
        if change.kind == changes.CHANGE:
            left.add((data["path"], data["after"]))
            found.setdefault(data["path"], data["before"])
        elif change.kind == changes.MOVE:
            for name, fingerprint in data["files"].items():
                left.add((str(Path(data["source"], name)), None))
                left.add((str(Path(data["target"], name)), fingerprint))
        left.update((folder, disk.FOLDER) for folder in data.get("made", ()))
    return left, found


def _markers(settings: Settings) -> Path:
    folder = changes.copies_folder(settings) / mirror.FOLDER / mirror.OPEN_JOBS
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def _last_survey(call: Call) -> list[tuple[str, Sequence[Path], float, Survey]]:
    return call.resources.get("last survey", list)


def _recent_survey(call: Call, folders: Sequence[Path]) -> Survey:
    """The one that was made to judge this call, if no other call can have acted since."""
    others = (each for each in list(call.journal.calls.values()) if each.call_id != call.id)
    is_alone = not any(each.is_action and not each.has_ended for each in others)
    for call_id, surveyed, when, found in _last_survey(call):
        is_recent = time.monotonic() - when < _SURVEY_LASTS_SECONDS
        if is_alone and is_recent and (call_id, surveyed) == (call.id, folders):
            return found
    return mirror.survey(call.settings, folders)
