"""The rules for replacing a file: it was read, it has not changed since, and it can be undone."""

import os
from collections.abc import Collection
from pathlib import Path

from swarmdesk import formats
from swarmdesk.call import Call, current_call
from swarmdesk.formats.files import FileError
from swarmdesk.workspace import changes, disk, paths, seen
from swarmdesk.workspace.provenance import Provenance


def check_replaceable(call: Call, path: Path, fingerprint: str | None) -> None:
    """Raise unless the thread has read the file as it now is."""
    name = paths.display(call.settings, path)
    if fingerprint == disk.FOLDER:
        raise FileError("not_a_file", f"{name} is a folder. Give the path of a file.")
    if fingerprint is None or call.typed_by_user:
        return
    known = seen.last_seen(call, path)
    if known is None:
        raise FileError("not_read", f"{name} exists and you have not read it. Use ReadFile first.")
    if known != fingerprint:
        raise FileError("changed", f"{name} has changed since you read it. Read it again first.")


def check_read_whole(call: Call, path: Path) -> None:
    """An edit leaves the rest of a file as it is. A new text would drop what was never seen."""
    if not call.typed_by_user and (unread := seen.first_unread(call, path)):
        part, line = unread
        page = f'page "{part + 1}-" and ' if part else ""
        if formats.hides_source(path):
            page = "raw set and "
        raise FileError(
            "not_read",
            f"You have read only a part of {paths.display(call.settings, path)}, and the rest "
            f"would be lost. Read on with {page}offset {line} (and limit 1, if that line was cut), "
            "or use EditFile.",
        )


def save(call: Call, path: Path, data: bytes, *, keeps_old_text: bool = False) -> None:
    """Write what an agent composed. The caller holds `changes.exclusively()`."""
    known = Provenance(call)
    outside = call.has_read_outside_content or (keeps_old_text and known.is_outside(path))
    known.note(path, disk.digest(data), len(data), outside=outside)
    if keeps_old_text:
        lines_lost = path.read_bytes().count(b"\n") - data.count(b"\n")
        seen.note_edited(call, path, changes.write(call, path, data), lines_lost)
    else:
        seen.note_written(call, path, changes.write(call, path, data))


def save_download(path: Path, data: bytes) -> None:
    """Save outside content at a resolved path that the call declared in `Intent.writes`.

    Reading it, or a copy of it, then counts as reading outside content in any thread. It replaces
    an earlier download, but no other file that the agent has not read.
    """
    save_download_at(current_call(), path, data)


def save_download_at(call: Call, path: Path, data: bytes) -> None:
    """`save_download`, for code that has the call."""
    if paths.is_forbidden(call.settings, path):
        raise FileError("forbidden", f"{path} holds Swarmdesk's keys or records. Use another name.")
    try:
        with changes.exclusively(call):
            known = Provenance(call)
            now, mark = disk.fingerprint(path), disk.digest(data)
            if now != mark and not known.is_untouched_download(path, now):
                check_replaceable(call, path, now)
            known.note(path, mark, len(data), outside=True, download=True)
            if now != mark:
                changes.write(call, path, data)
    except OSError as error:
        raise FileError("os", f"Cannot save {path}: {error.strerror}. Use another path.") from error


def free_name(wanted: Path, taken: Collection[Path] = ()) -> Path:
    """`wanted`, or the first of `name (2).ext`, `name (3).ext` ... that nothing has just now."""
    path, number = wanted, 1
    while path in taken or os.path.lexists(path):
        number += 1
        path = wanted.with_name(f"{wanted.stem} ({number}){wanted.suffix}")
    return path


def save_new_download(call: Call, wanted: Path, data: bytes) -> Path:
    """Save outside content under `free_name(wanted)`, chosen and filled under one lock.

    The call declares a path in the same folder in `Intent.writes`. Nothing is ever replaced.
    """
    try:
        with changes.exclusively(call):
            path = free_name(wanted)
            if paths.is_forbidden(call.settings, path):
                raise FileError("forbidden", f"{path} is kept for Swarmdesk. Use another folder.")
            Provenance(call).note(path, disk.digest(data), len(data), outside=True, download=True)
            changes.write(call, path, data)
    except OSError as error:
        raise FileError(
            "os", f"Cannot save {wanted}: {error.strerror}. Use another path."
        ) from error
    return path
