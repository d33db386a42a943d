"""Taking back changes to files, and leaving alone whatever has been changed since.

- Where nothing of the last run can be taken back, undo goes on to the run before. A file that you
  have changed since is left alone and named.
- Old copies lie in `undo/` in the home. When they are pruned, or their thread is deleted, that of a
  deleted file goes to the system's trash.
- What code changes is undone from a copy of the workspace. Where that needs more than
  `SWARMDESK_UNDO_MB`, or there are over 200,000 files, the call asks first. `node_modules`,
  `.venv`, `site-packages` and `__pycache__` are not kept, so undo only names one that was removed.
  What git adds to `.git` stays.
"""

import contextlib
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from swarmdesk.call import Call, current_call
from swarmdesk.core.errors import ToolError
from swarmdesk.core.undo import UndoStep
from swarmdesk.formats.files import size_of
from swarmdesk.store.records import Change
from swarmdesk.workspace import changes as recorded
from swarmdesk.workspace import disk
from swarmdesk.workspace.results import shown

_UNREADABLE = "unreadable"


def plan(changes: Sequence[Change]) -> list[UndoStep]:
    """The steps that take back `changes`, which are given newest first."""
    call = current_call()
    planner = _Planner(call)
    for change in changes:
        if change.kind == recorded.MOVE:
            planner.add_move(change)
        else:
            planner.add_change(change)
    steps = [step for step in planner.steps if step.ids]
    # The many files of one copied or deleted folder make one line of the plan.
    groups = groupby(steps, lambda step: step.call_id if step.apply else id(step))
    return [_joined(call, list(group)) for _, group in groups]


@dataclass
class _Step:
    """One file to restore, remove or move back, and what it must still hold by then."""

    description: str
    path: Path
    call_id: str
    ids: list[int]
    apply: Callable[[], None] | None = None
    expected: str | None = None
    """The fingerprint that the path must still have."""


@dataclass
class _Planner:
    """Works back through changes, tracking what each path will hold after the steps so far."""

    call: Call
    steps: list[_Step] = field(default_factory=list)
    _after_steps: dict[Path, str | None] = field(default_factory=dict)
    """What paths will hold once the steps so far are done."""
    _latest: dict[Path, _Step] = field(default_factory=dict)
    """The step for each path that an earlier change to it can be merged with."""

    def add_change(self, change: Change) -> None:
        data, path = change.data, Path(change.data["path"])
        now = self._at(path)
        later = self._latest.get(path)
        name = shown(self.call, path)
        step = _Step("", path, change.call_id, [change.id])
        if later and later.apply is None:
            later.ids.append(change.id)
            return
        if now not in (data["after"], data["before"]):
            step.description = f"{name} has been changed since, so it is left alone."
        elif "new_mode" in data:
            step.description = f"Restore the permissions of {name}."
            step.apply = partial(_restore_mode, path, data)
            self.steps.append(step)
            return
        elif now == data["before"]:  # The change was recorded, but a crash or an error came first.
            step.description = f"{name} is already as it was."
            step.apply = lambda: None
            self.steps.append(step)
            return
        elif data.get("copy", "") is None:
            cause = "it was too large to keep a copy of"
            if data["before"] == disk.FOLDER:
                cause = "packages are not kept. Install them again"
            step.description = f"{name} cannot be restored: {cause}."
        elif "copy" in data and not _copy_of(self.call, data).is_file():
            step.description = (
                f"{name} cannot be restored: its old copy has been pruned, or was in no backup."
            )
        else:
            step.expected = later.expected if later else now
            if later:
                step.ids, later.ids = later.ids + step.ids, []
            step.description = f"{'Restore' if data['before'] else 'Remove'} {name}."
            step.apply = partial(_restore, self.call, path, step.expected, data)
            if now == disk.FOLDER:
                self._drop_if_empty([path])
            else:
                self._after_steps[path] = data["before"]
            self._drop_if_empty(data.get("made", ()))
        self._latest[path] = step
        self.steps.append(step)

    def add_move(self, change: Change) -> None:
        data = change.data
        source, target = Path(data["source"]), Path(data["target"])
        old_name, new_name = shown(self.call, source), shown(self.call, target)
        step = _Step("", target, change.call_id, [change.id])
        tree = self._tree(target)
        files = {name: mark for name, mark in tree.items() if mark != disk.FOLDER}
        if not tree and self._at(source) is not None:
            step.description = f"{old_name} is already in place."
            step.apply = lambda: None
        elif not tree or files != data["files"]:
            step.description = f"{new_name} has been changed since, so it is left alone."
        elif self._at(source) is not None:
            step.description = f"{new_name} is left alone: {old_name} is taken again."
        else:
            step.description = f"Move {new_name} back to {old_name}."
            step.apply = partial(_move_back, self.call, source, target, data)
            for name, mark in tree.items():
                self._after_steps |= {target / name: None, source / name: mark}
            self._drop_if_empty(data["made"])
        for path in list(self._latest):
            if path.is_relative_to(source) or path.is_relative_to(target):
                del self._latest[path]
        self.steps.append(step)

    def _at(self, path: Path) -> str | None:
        if path in self._after_steps:
            return self._after_steps[path]
        try:
            disk.check_unmoved(path)
            return disk.fingerprint(path)
        except (OSError, ToolError):
            return _UNREADABLE

    def _tree(self, root: Path) -> dict[str, str]:
        """What will be at and below `root`, by relative path."""
        planned = (path for path in self._after_steps if path.is_relative_to(root))
        try:
            marks = {path: self._at(path) for path in {*disk.tree(root), *planned}}
        except OSError:
            return {".": _UNREADABLE}
        return {str(path.relative_to(root)): mark for path, mark in marks.items() if mark}

    def _drop_if_empty(self, folders: Sequence[str | Path]) -> None:
        for folder in map(Path, folders):
            with contextlib.suppress(OSError):
                on_disk = list(folder.iterdir()) if folder.is_dir() else []
                planned = [path for path in self._after_steps if path.parent == folder]
                if self._at(folder) == disk.FOLDER and not any(map(self._at, on_disk + planned)):
                    self._after_steps[folder] = None


def _joined(call: Call, steps: list[_Step]) -> UndoStep:
    description = steps[0].description
    if len(steps) > 1:
        folder = shown(call, Path(os.path.commonpath([step.path for step in steps])))
        place = "in the workspace" if folder == "." else f"at {folder}"
        description = f"Take back the changes to {len(steps)} files and folders {place}."

    def apply() -> None:
        with recorded.exclusively(call):
            for step in steps:
                if step.apply:
                    step.apply()

    ids = list(chain.from_iterable(step.ids for step in steps))
    return UndoStep(description, ids, apply if steps[0].apply else None)


def _restore(call: Call, path: Path, expected: str | None, data: dict[str, Any]) -> None:
    disk.check_unmoved(path)
    before, now = data["before"], disk.fingerprint(path)
    if now not in (expected, before):
        raise ToolError(f"{shown(call, path)} has been changed since, so it is left alone.")
    if now != before:
        if now == disk.FOLDER:
            _remove_if_empty(call, [path])
        elif now is not None and "copy" not in data:
            path.unlink()
        if before is not None:
            disk.make_folders(path)
            _put_back(call, path, data)
    _remove_if_empty(call, data.get("made", ()))


def _restore_mode(path: Path, data: dict[str, Any]) -> None:
    disk.check_unmoved(path)
    if not path.is_symlink():
        path.chmod(data["mode"])


def _put_back(call: Call, path: Path, data: dict[str, Any]) -> None:
    if data["before"] == disk.FOLDER:
        path.mkdir()
        path.chmod(data["mode"] | 0o700)  # Its contents are yet to be written.
    elif "copy" in data:
        with _copy_of(call, data).open("rb") as copy:
            # Build tools must see an edited file as new, but a large one is known by its time.
            keeps_time = data["after"] is None or size_of(copy) > disk.HASHED_BYTES
            disk.put(path, copy, mode=data["mode"], time_ns=data["time_ns"] if keeps_time else None)
    else:
        path.symlink_to(data["before"].removeprefix(disk.LINK))


def _move_back(call: Call, source: Path, target: Path, data: dict[str, Any]) -> None:
    disk.check_unmoved(target)
    if os.path.lexists(source) or recorded.contents(target) != data["files"]:
        raise ToolError(f"{shown(call, target)} has been changed since, so it is left alone.")
    disk.make_folders(source)
    shutil.move(target, source)
    _remove_if_empty(call, data["made"])


def _remove_if_empty(call: Call, folders: Sequence[str | Path]) -> None:
    for folder in folders:
        if Path(folder) not in call.settings.folders:
            with contextlib.suppress(OSError):
                os.rmdir(folder)


def _copy_of(call: Call, data: dict[str, Any]) -> Path:
    return recorded.copies_folder(call.settings) / str(data["copy"])
