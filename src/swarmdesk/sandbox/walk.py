"""Looking through the workspace, quickly enough to do it around every command."""

import os
import stat
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from swarmdesk.workspace import disk, mirror

PACKAGE_FOLDERS = {*mirror.PACKAGES, "__pycache__"}


def walk(
    roots: Iterable[Path], enters: Callable[[os.DirEntry[str]], bool]
) -> Iterator[os.DirEntry[str]]:
    """The entries under `roots`, nearest first, without following links or going into `.git`."""
    waiting = deque(map(str, roots))
    while waiting:
        for entry in entries(waiting.popleft()):
            yield entry
            if entry.is_dir(follow_symlinks=False) and entry.name != ".git" and enters(entry):
                waiting.append(entry.path)


def is_listable(folder: str | Path) -> bool:
    """Whether the user may see what is in it."""
    return os.access(folder, os.R_OK | os.X_OK)


def entries(folder: str | Path) -> list[os.DirEntry[str]]:
    """Empty for a folder that cannot be listed."""
    try:
        return disk.entries(folder)
    except OSError:  # It has gone, or is closed to the user.
        return []


def set_aside(path: Path) -> Path:
    """Rename it so that nothing will act on it. Nothing is lost, and the user can rename it back."""
    aside, number = path.with_name(f"{path.name}.blocked"), 1
    while os.path.lexists(aside):
        number += 1
        aside = path.with_name(f"{path.name}.{number}.blocked")
    if not os.access(path.parent, os.W_OK):  # The program may have left the folder read-only.
        path.parent.chmod(path.parent.stat().st_mode | stat.S_IWUSR)
    return path.rename(aside)
