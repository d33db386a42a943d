"""The files that make git run programs later, outside the sandbox: its settings and hooks."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

LONGEST_READ = 1_000_000
_NAMES_A_PLACE = re.compile("include|hookspath", re.IGNORECASE)
_PLACE_SETTINGS = r"^(include\.path|includeif\..*\.path|core\.hookspath)$"


def is_git_folder(folder: Path) -> bool:
    """Whether git could take it for a repository under any name, as it does a bare one."""
    if not os.path.lexists(folder / "HEAD"):
        return False
    return os.path.isdir(folder / "objects") or os.path.lexists(folder / "commondir")


def places(git_folder: Path | None) -> Iterator[Path]:
    """The settings files that hold for a repository, and any folder of hooks that they name.

    They need not exist. Without a repository, it gives those that hold for all of the user's.
    """
    home = Path.home()
    waiting = [
        home / ".gitconfig",
        Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "git", "config"),
    ]
    top = home
    if git_folder:
        waiting += [git_folder / "config", git_folder / "config.worktree"]
        top = git_folder.parent if git_folder.name.lower() == ".git" else git_folder
    seen = set()
    while waiting:
        file = waiting.pop()
        if (real := Path(os.path.realpath(file))) in seen:
            continue
        seen.add(real)
        yield file
        for name, value in _named_places(read_small(real)):
            value = os.path.expanduser(value)
            if name != "core.hookspath":
                waiting.append(Path(os.path.normpath(file.parent / value)))
            elif git_folder or os.path.isabs(value):
                hooks = Path(os.path.normpath(top / value))
                if not top.is_relative_to(hooks):  # Else the whole project would be closed.
                    yield hooks


def is_obeyed_by_git(path: Path) -> bool:
    """Whether a resolved path is part of a repository's own folder, or one of git's `places`."""
    # A file named HEAD is what turns a folder into a repository.
    if path.name.upper() == "HEAD" or ".git" in map(str.lower, path.parts):
        return True
    obeyed = list(places(None))
    for folder in path.parents:
        if is_git_folder(folder):
            return True
        if os.path.isdir(folder / ".git"):
            obeyed += places(folder / ".git")
    return any(path.is_relative_to(os.path.realpath(place)) for place in obeyed)


@lru_cache(maxsize=64)
def _named_places(config: str) -> list[tuple[str, str]]:
    git = _NAMES_A_PLACE.search(config) and shutil.which("git")
    if not git:
        return []
    listed = subprocess.run(
        [git, "config", "--file", "-", "--no-includes", "--null", "--get-regexp", _PLACE_SETTINGS],
        input=os.fsencode(config),
        capture_output=True,
        cwd=os.sep,
    )
    settings = []
    for setting in os.fsdecode(listed.stdout).split("\0"):
        name, _, value = setting.partition("\n")
        if value:
            settings.append((name, value))
    return settings


def read_small(file: Path) -> str:
    """The start of a plain file. Empty for a link, or if it cannot be read."""
    if os.path.islink(file) or not os.path.isfile(file):
        return ""
    try:
        with file.open("rb") as opened:
            return opened.read(LONGEST_READ).decode("utf-8", "surrogateescape")
    except OSError:
        return ""
