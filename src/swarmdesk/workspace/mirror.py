"""A copy of the user's folders, brought up to date before code runs so that it can be undone.

Only what has changed since the last time is copied. The index holds, by path, what `lstat` said
when the copy was made, and the fingerprint.
"""

import contextlib
import marshal
import os
import shutil
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from swarmdesk.call import Call
from swarmdesk.core.errors import ToolError
from swarmdesk.core.settings import Settings
from swarmdesk.formats.files import MB
from swarmdesk.workspace import changes, disk, paths

FOLDER = "mirror"
"""Within the folder of undo copies."""
OPEN_JOBS = "open"
"""Beside the mirrors: a file for each program whose changes are yet to be recorded."""
MOST_ENTRIES = 200_000
PACKAGES = {"node_modules", ".venv", "site-packages"}
"""Such a folder can be made again, so only its name is kept."""
_INDEX = "index"

Stamp = tuple[int, int, int, int]
"""Mode, size, and the times of the last write and of the last change of any kind."""
Index = dict[str, tuple[Stamp, str | None]]
"""The fingerprint is None where no copy could be kept."""


@dataclass(frozen=True)
class Survey:
    """What the folders hold at one moment."""

    stamps: dict[str, Stamp]
    too_large: list[str]
    """The files for which there is no room, largest first."""

    @property
    def is_overfull(self) -> bool:
        return len(self.stamps) > MOST_ENTRIES


def survey(settings: Settings, folders: Sequence[Path]) -> Survey:
    """Look at every entry, without following links."""
    stamps: dict[str, Stamp] = {}
    waiting = [str(folder) for folder in folders]
    home = str(settings.home)
    total = 0
    while waiting and len(stamps) <= MOST_ENTRIES:
        folder = waiting.pop()
        for name, status in _statuses(folder):
            path, mode = f"{folder}{os.sep}{name}", status.st_mode
            if not stat.S_ISDIR(mode):
                stamps[path] = (mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
                total += status.st_size
            elif name != "__pycache__" and path != home:
                stamps[path] = (mode, 0, 0, 0)
                if name not in PACKAGES:
                    waiting.append(path)
    too_large = []
    if (excess := total - changes.room_for_copies(settings)) > 0:
        for path in sorted(stamps, key=lambda each: (-stamps[each][1], each)):
            if excess <= 0:
                break
            too_large.append(path)
            excess -= stamps[path][1]
    return Survey(stamps, too_large)


class Mirror:
    """The copies of one set of folders. Hold `changes.lock` to change it."""

    def __init__(self, settings: Settings, folders: Sequence[Path]) -> None:
        self._settings = settings
        key = disk.digest(b"\0".join(map(os.fsencode, folders)))[:16]
        self.folder = changes.copies_folder(settings) / FOLDER / key

    def copy_of(self, path: str, fingerprint: str) -> Path:
        return self.folder / _copy_name(path, fingerprint)

    def index(self) -> Index:
        try:
            index: Index = marshal.loads((self.folder / _INDEX).read_bytes())
        except (FileNotFoundError, EOFError, ValueError):  # Then everything is copied afresh.
            return {}
        return index

    def refresh(self, call: Call, found: Survey, *, in_use: bool) -> tuple[Index, list[str]]:
        """Give the new index, and the paths that are new to it.

        While another program has it `in_use`, the copies that are superseded stay.
        """
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.utime(self.folder)
        old, too_large = self.index(), set(found.too_large)
        is_forbidden = paths.forbidden_test(self._settings)
        index: Index = {}
        fresh = []
        for path, stamp in found.stamps.items():
            known = old.get(path)
            if known and known[0] == stamp and (known[1] is None) == (path in too_large):
                index[path] = known
            else:
                changes.check_not_stopped(call)
                wanted = path not in too_large and not is_forbidden(Path(path))
                index[path] = (stamp, self._keep(path, stamp) if wanted else None)
                fresh.append(path)
        if index != old:
            disk.put(self.folder / _INDEX, marshal.dumps(index), mode=0o600)
            if not in_use:
                self._drop_unlisted(index)
        return index, fresh

    def _keep(self, path: str, stamp: Stamp) -> str | None:
        try:
            if not stat.S_ISREG(stamp[0]):
                return disk.fingerprint(Path(path))
            file = disk.open_file(Path(path))
        except (OSError, ToolError):  # It has gone, is closed to the user, or is a pipe or socket.
            return None
        with file:
            fingerprint = disk.fingerprint_of(file)
            copy = self.copy_of(path, fingerprint)
            # Renamed into place: an undo copy may be a link to the file that had this name.
            partial = self.folder / "partial"
            with partial.open("wb") as target:
                shutil.copyfileobj(file, target, MB)
            partial.replace(copy)
        return fingerprint

    def _drop_unlisted(self, index: Index) -> None:
        """Remove superseded copies, also those that overlapping or interrupted programs have left."""
        listed = {_copy_name(path, mark) for path, (_, mark) in index.items() if mark}
        for name in set(os.listdir(self.folder)) - listed - {_INDEX}:
            (self.folder / name).unlink(missing_ok=True)


def _copy_name(path: str, fingerprint: str) -> str:
    return disk.digest(os.fsencode(f"{path}\0{fingerprint}"))[:32]


def _statuses(folder: str) -> list[tuple[str, os.stat_result]]:
    """Through the folder's descriptor, which spares the kernel the whole path for each entry."""
    found = []
    with contextlib.suppress(OSError):  # It has gone, or is closed to the user.
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            for name in os.listdir(descriptor):
                try:
                    found.append((name, os.lstat(name, dir_fd=descriptor)))
                except FileNotFoundError:
                    continue
        finally:
            os.close(descriptor)
    return found
