"""Which memories may reach later threads: those whose exact contents the database vouches for.

Contents that no tool of ours wrote are taken for the user's own, unless they appeared while a
thread that has read outside content was running. That is told by the inode's change time, which
a program cannot set.
"""

import contextlib
import os
from pathlib import Path
from typing import Any

from swarmdesk.call import MARKS
from swarmdesk.core.settings import Settings
from swarmdesk.store.notes import Notes
from swarmdesk.store.store import Store

FOLDER = ".memory"
OUTSIDE_CONTENTS = "file.outside"
"""The kind of the shared notes that give the size of outside contents, by their fingerprint."""
_MEMORIES, _FOLDERS = "memory", "memory.folder"
_RESTORED = "restored"
_VERSIONS = 20
"""Earlier trusted contents are remembered, since an undo brings them back."""
_CUT_OFF_SECONDS = 3600
"""How long the code of a run that crashed may have gone on after its last record."""


def doubt_unknown(notes: Notes, workspace: Path) -> None:
    """After a restore: of a memory that the records do not know, nothing can tell who wrote it."""
    folders = {*notes.all(_FOLDERS), str(workspace / FOLDER)}
    notes.update(_FOLDERS, dict.fromkeys(folders, _RESTORED))


class MemoryTrust:
    """The record of trusted contents, by path and fingerprint."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self.folder = settings.workspace / FOLDER
        self._settings = settings
        self._store = store
        self._notes = store.shared_notes

    def covers(self, path: Path) -> bool:
        return path.suffix == ".md" and str(path.parent).casefold() == str(self.folder).casefold()

    def trusts(self, path: Path, fingerprint: str) -> bool:
        """Whether these contents are trusted. Ones not met before are judged, once and for all."""
        record = self._record(path)
        if fingerprint in record["trusted"]:
            if record["held"]:
                self.confirm(path, fingerprint)
            return True
        if record["held"]:
            return False
        by_hand = not self._notes.get(OUTSIDE_CONTENTS, fingerprint) and self._is_by_hand(path)
        if by_hand:
            self.confirm(path, fingerprint)
        else:
            self.hold(path)
        return by_hand

    def confirm(self, path: Path, fingerprint: str) -> None:
        earlier = [each for each in self._record(path)["trusted"] if each != fingerprint]
        trusted = [*earlier, fingerprint][-_VERSIONS:]
        self._notes.set(_MEMORIES, str(path), {"trusted": trusted, "held": False})

    def hold(self, path: Path) -> None:
        """Trust nothing new at this path until it is confirmed: an edit may keep the bad part."""
        self._notes.set(_MEMORIES, str(path), self._record(path) | {"held": True})

    def forget(self, path: Path) -> None:
        self._notes.delete(_MEMORIES, str(path))

    def note_folder(self) -> None:
        """Say that every memory now in the folder has been judged."""
        if not self._knows_folder():
            self._notes.set(_FOLDERS, str(self.folder), self.folder.stat().st_ino)

    def _knows_folder(self) -> bool:
        return bool(self._notes.get(_FOLDERS, str(self.folder)) == self.folder.stat().st_ino)

    def _record(self, path: Path) -> dict[str, Any]:
        return dict(self._notes.get(_MEMORIES, str(path), {"trusted": [], "held": False}))

    def _is_by_hand(self, path: Path) -> bool:
        if os.name == "nt":  # There, st_ctime is the time of creation.
            return False
        if self._notes.get(_FOLDERS, str(self.folder)) == _RESTORED:
            return False
        # Renaming a whole folder into place leaves the times of its files as they were.
        changed = [path] if self._knows_folder() else [path, self.folder]
        return not any(self._was_exposed(each.lstat().st_ctime) for each in changed)

    def _was_exposed(self, moment: float) -> bool:
        """Whether a thread that has read outside content may have been at work at that moment."""
        if moment <= self._notes.get("store", "thread_deleted", 0):
            return True
        threads = _at_work(self._store, moment)
        if any(self._store.notes(thread).get(MARKS, "outside") for thread in threads):
            return True
        # The practice office shares the workspace, but what is learnt there must not hold for real.
        practice = self._settings.with_overrides({"SWARMDESK_PRACTICE": "1"})
        if self._settings.practice or not practice.state_folder.is_dir():
            return False
        with contextlib.closing(Store(practice)) as store:
            return bool(_at_work(store, moment))


def _at_work(store: Store, moment: float) -> list[str]:
    found = store.runs_open_at(moment)
    return [thread for thread, finished in found if finished or _was_active(store, thread, moment)]


def _was_active(store: Store, thread: str, moment: float) -> bool:
    """For a run that has not finished: it may have been waiting, or dead, for days."""
    record = store.thread(thread)
    grace = _CUT_OFF_SECONDS if record.status == "interrupted" else 0
    return record.status == "running" or moment <= record.updated + grace
