"""Dropping old undo copies. The only copy of a deleted file goes to the system's trash instead."""

import contextlib
import logging
import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from swarmdesk.core.settings import Settings
from swarmdesk.store.records import Change
from swarmdesk.store.store import Store
from swarmdesk.workspace import changes, disk, mirror

_STAGING = "for the trash"

logger = logging.getLogger(__name__)


def prune(settings: Settings, store: Store, spared_run: str | None = None) -> None:
    """Drop the copies of whole runs, oldest first, until the rest are young and few enough."""
    oldest = time.time() - settings.number("SWARMDESK_UNDO_DAYS") * 86_400
    runs = []
    for folder in changes.copies_folder(settings).glob("*/"):
        if folder.name != mirror.FOLDER:
            with contextlib.suppress(FileNotFoundError):
                size = sum(copy.stat().st_size for copy in folder.iterdir())
                runs.append((folder.stat().st_mtime, size, folder))
    excess = sum(size for _, size, _ in runs) - changes.room_for_copies(settings)
    for changed, size, folder in sorted(runs):
        if folder.name != spared_run and (changed < oldest or excess > 0):
            with changes.lock(settings):
                _drop(folder, store.run_changes(folder.name))
            excess -= size
    _drop_unused_mirrors(settings, oldest)


def delete_thread(settings: Settings, store: Store, thread: str, *, erase: bool = True) -> None:
    """Delete a thread and its copies, since only its record says which files those are of.

    Without `erase`, the caller runs `database.erase_deleted` once it has deleted many.
    """
    recorded = store.changes(thread)
    store.delete_thread(thread)
    for run in {change.run for change in recorded}:
        with changes.lock(settings):
            folder = changes.copies_folder(settings) / run
            _drop(folder, [change for change in recorded if change.run == run])
    if erase:
        store.database.erase_deleted()


def _drop_unused_mirrors(settings: Settings, oldest: float) -> None:
    with changes.lock(settings):
        for folder in (changes.copies_folder(settings) / mirror.FOLDER).glob("*/"):
            if folder.name != mirror.OPEN_JOBS and folder.stat().st_mtime < oldest:
                shutil.rmtree(folder, ignore_errors=True)


def _drop(folder: Path, of_its_run: Sequence[Change]) -> None:
    if not folder.exists():  # Another process has just dropped it.
        return
    from send2trash import send2trash

    recorded = [each for each in of_its_run if each.kind == changes.CHANGE]
    try:
        if recorded:
            send2trash(_staged(folder, [each.data for each in recorded if not each.undone]))
        else:  # Nothing says what these are copies of, so any may be the only one.
            send2trash(folder)
    except OSError as error:
        logger.warning("The deleted files in %s stay, since the trash failed: %s", folder, error)
        return
    shutil.rmtree(folder, ignore_errors=True)


def _staged(folder: Path, recorded: Sequence[dict[str, Any]]) -> list[Path]:
    """The deleted files under their old names, and those of a deleted folder within it."""
    deleted = {Path(data["path"]): data for data in recorded if data["after"] is None}
    moved = {data["after"] for data in recorded if data["before"] is None and _still_there(data)}
    staging = folder / _STAGING
    shutil.rmtree(staging, ignore_errors=True)
    tops: dict[Path, Path] = {}
    for path, data in deleted.items():
        top = path
        while top.parent in deleted:
            top = top.parent
        is_gits_own = ".git" in top.parent.parts
        if is_gits_own or not data.get("copy") or data["before"] in moved:
            continue
        copy = folder.parent / data["copy"]
        if copy.exists():
            place = tops.setdefault(top, staging / str(len(tops)) / top.name)
            target = place / path.relative_to(top)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(copy, target)
            target.chmod(data["mode"] | 0o600)
            os.utime(target, ns=(data["time_ns"], data["time_ns"]))
    return list(tops.values())


def _still_there(data: dict[str, Any]) -> bool:
    path = Path(data["path"])
    return path.is_file() and os.access(path, os.R_OK) and disk.fingerprint(path) == data["after"]
