"""Keeping a home from growing without bound. A thread goes only if the user has set a period."""

import contextlib
import logging
import os
import shutil
import time
from pathlib import Path

from sqlalchemy import exists, select

from swarmdesk.core.errors import NotFoundError, StoreError, ThreadBusyError
from swarmdesk.core.settings import Settings
from swarmdesk.formats.files import MB
from swarmdesk.store.schema import jobs, notifications, outbox, requests, threads
from swarmdesk.store.store import Store

DAY = 86_400
NEWS_DAYS = BACKUP_DAYS = 30
CACHE_BYTES = 256 * MB
_THREADS_AT_ONCE = 2000
_LAST = ("store", "tidied")

logger = logging.getLogger(__name__)


def tidy_if_due(settings: Settings, store: Store) -> None:
    """Tidy about once a day. A failure only leaves it for the next time."""
    try:
        if abs(time.time() - store.shared_notes.get(*_LAST, 0)) >= DAY:
            store.shared_notes.set(*_LAST, time.time())
            if tidy(settings, store) == _THREADS_AT_ONCE:
                store.shared_notes.delete(*_LAST)
    except (OSError, StoreError) as error:
        logger.warning("The home could not be tidied: %s", error)


def tidy(settings: Settings, store: Store) -> int:
    """Drop what has outlived its use. Gives the number of threads that were deleted."""
    from swarmdesk.workspace import extracts
    from swarmdesk.workspace.pruning import prune

    deleted = _delete_old_threads(settings, store)
    long_ago = time.time() - NEWS_DAYS * DAY
    with store.database.write() as connection:
        # A result stays in its thread. Any other news stays until it has been seen.
        is_stale = notifications.c.seen | (notifications.c.kind == "result")
        dropped = connection.execute(
            notifications.delete().where(is_stale, notifications.c.created < long_ago)
        )
        # A mail's job is what keeps that mail from starting a second run.
        is_orphan = ~exists().where(threads.c.id == jobs.c.thread) & (jobs.c.cause != "mail")
        is_over = jobs.c.status.not_in(("queued", "running")) & (jobs.c.created < long_ago)
        connection.execute(jobs.delete().where(is_orphan, is_over))
    if deleted or dropped.rowcount:
        store.database.erase_deleted()
    prune(settings, store)
    _bound_cache(settings.home / "cache")
    _bound_cache(settings.state_folder / extracts.FILE_NAME)
    _drop_old_backups(settings.state_folder / "backups")
    return deleted


def sizes(settings: Settings, store: Store) -> dict[str, int]:
    """The bytes that each part of the home takes, largest first."""
    found = {"records": store.database.size()}
    for part in settings.state_folder.iterdir():
        if not part.name.startswith("swarmdesk.db"):
            name = part.name if part.is_dir() else "other files"
            found[name] = found.get(name, 0) + sum(each.st_size for _, each in _files(part))
    return dict(sorted(found.items(), key=lambda item: -item[1]))


def _delete_old_threads(settings: Settings, store: Store) -> int:
    from swarmdesk.workspace.pruning import delete_thread

    if not (days := settings.number("SWARMDESK_KEEP_DAYS")):
        return 0
    waits = exists().where(requests.c.thread == threads.c.id, requests.c.status == "pending")
    is_queued = exists().where(
        jobs.c.thread == threads.c.id, jobs.c.status.in_(("queued", "running"))
    )
    has_later = exists().where(outbox.c.thread == threads.c.id)
    old = select(threads.c.id).where(threads.c.updated < time.time() - days * DAY)
    with store.database.read() as connection:
        chosen = connection.scalars(
            old.where(~waits, ~is_queued, ~has_later).limit(_THREADS_AT_ONCE)
        ).all()
    for thread in chosen:
        with contextlib.suppress(NotFoundError, ThreadBusyError):
            delete_thread(settings, store, thread, erase=False)
    return len(chosen)


def _bound_cache(place: Path) -> None:
    room = CACHE_BYTES
    for file, status in sorted(_files(place), key=lambda each: -each[1].st_mtime):
        room -= status.st_size
        if room < 0:
            file.unlink(missing_ok=True)


def _drop_old_backups(folder: Path) -> None:
    for each in folder.glob("*"):
        age = time.time() - each.stat().st_mtime
        if each.name.startswith("unfinished-") and age > DAY:
            shutil.rmtree(each, ignore_errors=True)
        elif each.match("format-*.zip") and age > BACKUP_DAYS * DAY:
            each.unlink(missing_ok=True)


def _files(place: Path) -> list[tuple[Path, os.stat_result]]:
    found = []
    for path in place.rglob("*") if place.is_dir() else [place]:
        with contextlib.suppress(OSError):
            found += [] if path.is_dir() else [(path, path.lstat())]
    return found
