"""Telling whether a program read a file that came from mail or the web, and marking what it wrote.

Treating every command as outside content once one attachment is saved would make every later send
ask. So the access times of such files are watched, and only a program that opened one counts.

- Output is private data. It is outside content too if the call had the network or no sandbox,
  called a tool that gave outside content, or opened a file that came from mail or the web. So are
  the files that it wrote after the network or such content.
- Opening is told from access times. Where there are none (`noatime`, a container, macOS), any such
  file in the workspace makes all output count. `.memory/` and folders of packages are not watched.
"""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from swarmdesk.call import Call
from swarmdesk.core.errors import ToolError
from swarmdesk.sandbox.walk import PACKAGE_FOLDERS, walk
from swarmdesk.workspace import disk, trust
from swarmdesk.workspace.provenance import SAVED_MAIL, Provenance, mark_outside, outside_files

_CLOCK_TICK_NS = 10_000_000
"""Files are stamped by a clock that may lag this much."""


class Exposure:
    """Made before a program starts. Everything here blocks."""

    def __init__(
        self, call: Call, folders: Sequence[Path], is_watchable: Callable[[Path], bool]
    ) -> None:
        self._call = call
        self._folders = folders
        self._stamps: dict[Path, tuple[int, int] | None] = {}
        self._assumed = False
        for path in self._outside_files():
            self._assumed |= not (is_watchable(path) and _arm(path))
            self._stamps[path] = _stamp(path)
        self._since = time.time_ns() - _CLOCK_TICK_NS

    def has_read_outside_files(self) -> bool:
        return self._assumed or any(_stamp(path) != was for path, was in self._stamps.items())

    def mark_written(self, *, as_downloads: bool) -> None:
        """A download stays outside content whatever is done to it. Other files do until edited."""
        if as_downloads:
            mark_outside(self._call, self._written())
            return
        provenance = Provenance(self._call)
        for path in self._written():
            with contextlib.suppress(OSError, ToolError):
                mark, size = disk.fingerprint(path) or "", path.lstat().st_size
                provenance.note(path, mark, size, outside=True)

    def _outside_files(self) -> Iterator[Path]:
        call = self._call
        provenance, downloads = Provenance(call), set(map(str, outside_files(call)))
        sizes = set(call.shared_notes.all(trust.OUTSIDE_CONTENTS).values())
        for entry in self._files():
            # Asking about every file would add a second to each command in a large workspace.
            with contextlib.suppress(OSError):
                known = entry.path in downloads or entry.name.lower().endswith(SAVED_MAIL)
                if known or (sizes and entry.stat().st_size in sizes):
                    if provenance.is_outside(path := Path(entry.path)):
                        yield path

    def _written(self) -> Iterator[Path]:
        for entry in self._files():
            with contextlib.suppress(OSError):
                if (changed := entry.stat().st_ctime_ns) >= self._since:
                    armed = self._stamps.get(path := Path(entry.path))
                    if not (armed and armed[1] == changed):
                        yield path

    def _files(self) -> Iterator[os.DirEntry[str]]:
        settings = self._call.settings
        # Memories are judged by their change times, which arming would move.
        apart = {str(settings.home), str(settings.workspace / trust.FOLDER)}
        found = walk(
            self._folders,
            lambda folder: folder.name not in PACKAGE_FOLDERS and folder.path not in apart,
        )
        return (entry for entry in found if entry.is_file(follow_symlinks=False))


def _arm(path: Path) -> bool:
    """Make sure that the next read moves the access time, which Linux otherwise does once a day."""
    if sys.platform != "linux":
        return False
    try:
        if os.statvfs(path).f_flag & os.ST_NOATIME:
            return False
        modified = path.lstat().st_mtime_ns
        os.utime(path, ns=(modified - 1_000_000_000, modified), follow_symlinks=False)
    except OSError:
        return False
    return True


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.lstat()
    except OSError:
        return None
    return status.st_atime_ns, status.st_ctime_ns
