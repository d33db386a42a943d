"""Which files hold outside content, so that reading one counts as reading outside content.

A download is known by its place, whatever is done to it later. It is also known by its contents,
wherever they are copied to, and so is whatever a thread writes after it has read outside content.
"""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from swarmdesk.call import Call
from swarmdesk.core.effects import Origin
from swarmdesk.core.errors import ToolError
from swarmdesk.store.notes import Notes
from swarmdesk.workspace import disk
from swarmdesk.workspace.trust import OUTSIDE_CONTENTS, MemoryTrust

_DOWNLOADS = "file.download"
SAVED_MAIL = (".eml", ".mbox", ".msg")


def outside_files(call: Call) -> list[Path]:
    """The files that are known by their place, and are still there."""
    known = map(Path, call.shared_notes.all(_DOWNLOADS))
    return [path for path in known if path.is_file()]


def mark_outside(call: Call, files: Iterable[Path]) -> None:
    """Know these files by their place from now on: code that met outside content wrote them."""
    marked = {}
    memories = MemoryTrust(call.settings, call.journal.store)
    for path in files:
        if memories.covers(path):
            memories.hold(path)
        else:
            marked[str(path)] = True
    call.shared_notes.update(_DOWNLOADS, marked)


def note_download(notes: Notes, path: Path, content: bytes) -> None:
    """Say, from outside any call, that outside content is about to be put at `path`."""
    notes.set(_DOWNLOADS, str(path), True)
    if content:
        notes.set(OUTSIDE_CONTENTS, disk.digest(content), len(content))


class Provenance:
    """What the database knows, for the length of one call."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._notes = call.shared_notes
        self._memories = MemoryTrust(call.settings, call.journal.store)

    def origin(self, files: Iterable[Path]) -> Origin:
        return "app" if any(map(self.is_outside, files)) else "files"

    def is_download(self, path: Path) -> bool:
        return bool(self._notes.get(_DOWNLOADS, str(path)))

    def is_untouched_download(self, path: Path, fingerprint: str | None) -> bool:
        return self.is_download(path) and self._came_from_outside(fingerprint)

    def is_outside(self, path: Path) -> bool:
        if self._memories.covers(path):
            return path.is_file() and not self._memories.trusts(path, disk.fingerprint(path) or "")
        if self.is_download(path) or path.suffix.lower() in SAVED_MAIL:
            return True
        with contextlib.suppress(OSError, ToolError):
            return self._came_from_outside(disk.fingerprint(path))
        return False

    def note(
        self, path: Path, fingerprint: str, size: int, *, outside: bool, download: bool = False
    ) -> None:
        """Say what is about to be put at `path`."""
        if download:
            self._notes.set(_DOWNLOADS, str(path), True)
        if outside and size:
            self._notes.set(OUTSIDE_CONTENTS, fingerprint, size)
        if not self._memories.covers(path):
            return
        if outside:
            self._memories.hold(path)
        else:
            self._memories.confirm(path, fingerprint)

    def note_copy(self, source: Path, target: Path) -> None:
        """Say that the file `source` is about to be copied or moved to `target`."""
        outside, download = self.is_outside(source), self.is_download(source)
        if self._memories.covers(target):
            outside = outside or self._call.has_read_outside_content
        elif not outside:
            return
        mark, size = disk.fingerprint(source) or "", source.lstat().st_size
        self.note(target, mark, size, outside=outside, download=download)

    def _came_from_outside(self, fingerprint: str | None) -> bool:
        return bool(self._notes.get(OUTSIDE_CONTENTS, fingerprint or ""))
