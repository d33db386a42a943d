"""Copying, moving and deleting files and folders. None overwrites, and none follows a link."""

import contextlib
import os
import shutil
import stat
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from swarmdesk.call import Call, current_call
from swarmdesk.core.effects import Intent, Preview
from swarmdesk.core.results import ToolResult
from swarmdesk.core.text import counted
from swarmdesk.formats.files import FileError
from swarmdesk.workspace import changes, disk, paths, secret_files, seen
from swarmdesk.workspace.provenance import Provenance
from swarmdesk.workspace.results import check_judged, judged, shown, typed, with_typed_errors

MOST_ENTRIES = 10_000
_NAMED = 3
"""How many protected paths within a folder are named: enough for the policy to stop at."""
_LISTED = 50


def copying(source: str, destination: str) -> Intent:
    """Describes `copy`."""
    call = current_call()
    start = paths.resolve(call.settings, source)
    return _intent(call, "Copy", start, _target(call, start, destination))


def moving(source: str, destination: str) -> Intent:
    """Describes `move`."""
    call = current_call()
    start = paths.resolve_entry(call.settings, source)
    return _intent(call, "Move", start, _target(call, start, destination))


def deleting(path: str) -> Intent:
    """Describes `delete`."""
    call = current_call()
    return _intent(call, "Delete", paths.resolve_entry(call.settings, path), None)


@with_typed_errors
def copy(source: str, destination: str) -> ToolResult:
    """Copy a file or a folder. A copy of outside content keeps that mark."""
    call = current_call()
    start = judged(call, source)
    with changes.exclusively(call):
        target = _free_target(call, start, destination)
        entries = _judged_entries(call, start)
        pairs = [(entry, target / entry.relative_to(start)) for entry in entries]
        changes.record(call, [(new, disk.fingerprint(entry)) for entry, new in pairs])
        origin = Provenance(call).origin(entry for entry in entries if entry.is_file())
        _carry_provenance(call, pairs)
        disk.make_folders(target)
        for entry, new in pairs:
            changes.check_not_stopped(call)
            _copy_entry(entry, new)
    done = f"Copied {_described(call, entries)} to {shown(call, target)}."
    return typed("text", done, origin if origin == "app" else None, path=str(target))


@with_typed_errors
def move(source: str, destination: str) -> ToolResult:
    """Move or rename a file, a folder or a link."""
    call = current_call()
    start = judged(call, source, writing=True, follow=False)
    with changes.exclusively(call):
        _check_removable(call, start)
        target = _free_target(call, start, destination)
        entries = _judged_entries(call, start)
        done = f"Moved {_described(call, entries)} to {shown(call, target)}."
        changes.record_move(call, start, target)
        _carry_provenance(call, [(entry, target / entry.relative_to(start)) for entry in entries])
        disk.make_folders(target)
        disk.check_unmoved(start)
        shutil.move(start, target)
        seen.note_moved(call, start, target)
    return typed("text", done, path=str(target))


@with_typed_errors
def delete(path: str, recursive: bool = False) -> ToolResult:
    """Delete a file, a link or a folder, keeping copies for undo."""
    call = current_call()
    start = judged(call, path, writing=True, follow=False)
    with changes.exclusively(call):
        _check_removable(call, start)
        entries = _judged_entries(call, start)
        what = _described(call, entries)
        if entries[1:] and not recursive:
            raise FileError("not_empty", f"Set recursive to delete the folder {what}.")
        remove(call, entries)
    return typed("text", f"Deleted {what}. `swarmdesk undo` can restore it.", path=str(start))


def remove(call: Call, entries: Sequence[Path]) -> None:
    """Delete these, given as `disk.tree` lists them. The caller holds `changes.exclusively()`."""
    changes.record(call, [(entry, None) for entry in reversed(entries)])
    for entry in reversed(entries):
        disk.check_unmoved(entry)
        if entry.is_dir() and not entry.is_symlink():
            entry.rmdir()
        else:
            entry.unlink()


def _intent(call: Call, verb: str, source: Path, target: Path | None) -> Intent:
    settings = call.settings
    entries = [source]
    with contextlib.suppress(FileError, OSError):  # The run reports it, after the policy's word.
        entries = _entries(call, source)
    is_forbidden = paths.forbidden_test(settings)
    roots, written = [], []
    if verb != "Copy":
        roots.append(source)
        written += entries
    if target:
        roots.append(target)
        written += [target / entry.relative_to(source) for entry in entries]
    forbidden = islice(filter(is_forbidden, written), _NAMED)
    protected = islice((path for path in written if paths.runs_by_itself(settings, path)), _NAMED)
    names = [shown(call, entry) for entry in entries[:_LISTED]]
    if len(entries) > _LISTED:
        names.append("…")
    title = f"{verb} {_described(call, entries)}"
    if target:
        title += f" to {shown(call, target)}"
    return Intent(
        reads=[source, *islice(filter(is_forbidden, entries), _NAMED)],
        writes=list(dict.fromkeys([*roots, *forbidden, *protected])),
        urls=(),
        preview=Preview(title=title, body="\n".join(names) if entries[1:] else ""),
        pinned={"entries": _listing_digest(entries)},
    )


def _entries(call: Call, root: Path) -> list[Path]:
    root.lstat()
    entries = list(islice(disk.tree(root), MOST_ENTRIES + 1))
    if len(entries) > MOST_ENTRIES:
        raise FileError(
            "too_large",
            f"{shown(call, root)} holds over {MOST_ENTRIES:,} files, too many to keep for undo. "
            "Take its parts one at a time.",
        )
    return entries


def _judged_entries(call: Call, root: Path) -> list[Path]:
    entries = _entries(call, root)
    if _listing_digest(entries) != call.intent.pinned.get("entries"):
        raise FileError("changed", f"{shown(call, root)} has just changed. Call again.")
    return entries


def _listing_digest(entries: Sequence[Path]) -> str:
    return disk.digest(b"\0".join(map(os.fsencode, entries)))


def _target(call: Call, source: Path, destination: str) -> Path:
    target = paths.resolve(call.settings, destination)
    into = destination.endswith(("/", os.sep)) or (target.is_dir() and not _same(source, target))
    return target / source.name if into else target


def _free_target(call: Call, source: Path, destination: str) -> Path:
    target = _target(call, source, destination)
    check_judged(call, target, writing=True)
    if target.is_relative_to(source):
        raise FileError(
            "invalid", f"{shown(call, source)} cannot go into itself. Give another place."
        )
    if os.path.lexists(target):
        raise FileError(
            "exists", f"{shown(call, target)} exists. Delete it first, or use another name."
        )
    return target


def _same(first: Path, second: Path) -> bool:
    return first.exists() and first.samefile(second)


def _check_removable(call: Call, path: Path) -> None:
    if any(folder.is_relative_to(path) for folder in call.settings.folders):
        raise FileError("invalid", f"{path} is, or holds, the workspace. Name something in it.")


def _carry_provenance(call: Call, pairs: Sequence[tuple[Path, Path]]) -> None:
    known = Provenance(call)
    for old, new in pairs:
        if old.is_file() and not old.is_symlink():
            known.note_copy(old, new)
            secret_files.guard_copy(call, old, new)


def _copy_entry(old: Path, new: Path) -> None:
    status = old.lstat()
    disk.check_unmoved(new)
    if stat.S_ISLNK(status.st_mode):
        new.symlink_to(os.readlink(old))
    elif stat.S_ISDIR(status.st_mode):
        new.mkdir(mode=stat.S_IMODE(status.st_mode) | 0o700)
    else:
        with disk.open_file(old) as file:
            disk.put(new, file, mode=status.st_mode & 0o777, time_ns=status.st_mtime_ns)


def _described(call: Call, entries: Sequence[Path]) -> str:
    inside = sum(not entry.is_dir() for entry in entries[1:])
    return shown(call, entries[0]) + (f" ({counted(inside, 'file')})" if entries[1:] else "")
