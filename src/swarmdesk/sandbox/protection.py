"""Holding, against code, what the policy protects inside the workspace.

What exists is mounted read-only or hidden. A mount cannot guard a name that does not exist yet, so
what a program has made under such a name is set aside when it ends.

- Swarmdesk's home and `.env` are hidden, hard links included. An agency inside the workspace is
  read-only; where it is the workspace, its code and settings are.
- New agency code, git hooks, git settings other than plain ones, and `.git` files that lead out of
  the workspace are renamed to `NAME.blocked` when the call ends. That takes in bare repositories,
  and what git's settings name. So `git commit`, `init` and `clone` work, but `git config` and
  deleting `.git` do not. One that you make meanwhile, or while `RunPython` keeps its
  variables, may be renamed too.
- If Swarmdesk is killed, a process that outlives it does the renaming. After a power cut, the next
  start does it before it loads the agency.
- A folder that you may not list is read-only.
- Code can change what you later run yourself, such as a `Makefile` or a script that a hook calls.
"""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from swarmdesk.core import passwords
from swarmdesk.core.errors import ToolError
from swarmdesk.core.settings import Settings
from swarmdesk.sandbox import repositories
from swarmdesk.sandbox.program import Access, Mount
from swarmdesk.sandbox.sweep import Baseline, agency_code, identity_of
from swarmdesk.sandbox.walk import is_listable, walk
from swarmdesk.workspace import git_settings, paths

_STRICTNESS: dict[Access, int] = {"write": 0, "read": 1, "hidden": 2}


class Protection:
    """The state of the writable `folders` before a program. Making one blocks."""

    def __init__(self, settings: Settings, folders: Sequence[Path]) -> None:
        self._settings = settings
        self._folders = [folder for folder in folders if folder.is_dir()]
        self._rules: dict[Path, Access] = {}
        self._links: dict[Path, Path] = {}
        self._pointers: dict[Path, str] = {}
        if settings.home in self._folders:
            raise ToolError(
                f"{settings.home} holds Swarmdesk's records, so code cannot work in it. "
                "The user can choose another folder with --workspace."
            )
        self._guard_our_own()
        self._guard_what_is_found()
        self.baseline = Baseline(
            folders=self._folders,
            closed=self._closed(),
            identities={path: identity_of(path) for path in self._rules},
            links=self._links,
            pointers=self._pointers,
        )

    def mounts(self, visible: Sequence[Mount]) -> list[Mount]:
        """`visible`, with the mounts that protect what lies in them, in the order to make them."""
        mounts = {mount.target: mount for mount in visible}
        hidden = {path: access for path, access in self._rules.items() if access == "hidden"}
        for outer in visible:
            for path, access in (self._rules if outer.access == "write" else hidden).items():
                if path.is_relative_to(outer.source):
                    target = outer.target / path.relative_to(outer.source)
                    if target not in mounts or access != "write":
                        mounts[target] = Mount(path, target, access, outer.access == "write")
        return sorted(mounts.values(), key=lambda mount: len(mount.target.parts))

    def is_intact(self) -> bool:
        """Replacing a file from outside, as editors and git do, takes its mount away."""
        return all(identity_of(path) == was for path, was in self.baseline.identities.items())

    def is_writable(self, path: Path) -> bool:
        for place in (path, *path.parents):
            if self._rules.get(place, "write") != "write":
                return False
            if place in self._folders:
                return True
        return False

    def _guard_our_own(self) -> None:
        settings = self._settings
        if settings.agency in self._folders:
            # A mount needs a file, and these two would take effect even after a crash.
            for file in (settings.env_file, settings.toml_file):
                if not os.path.lexists(file):
                    with contextlib.suppress(OSError):
                        file.touch(0o600)
        for secret in (settings.home, settings.env_file, settings.agency / ".env"):
            self._guard(secret, "hidden")
        if not paths.is_inside(settings, settings.toml_file):  # It may hold keys, and be in /opt.
            self._guard(settings.toml_file, "hidden")
        launcher = settings.environment.get("SWARMDESK_LAUNCHER")
        programs = [Path(__file__).parents[1], Path(sys.prefix), Path(sys.base_prefix)]
        programs += [Path(launcher)] if launcher else []
        for code in (settings.agency, settings.toml_file, *programs):
            if code not in self._folders:
                self._guard(code, "read")
        if settings.agency in self._folders:
            found = agency_code(settings, self._folders, {*self._closed(), *map(str, self._links)})
            tops = {path.relative_to(settings.agency).parts[0] for path in found}
            for name in tops:
                self._guard(settings.agency / name, "read")
        # A folder above could be renamed, and another put in its place. A mount point cannot.
        for path in list(self._rules):
            for parent in path.parents:
                if parent not in self._folders and self.is_writable(parent):
                    self._guard(parent, "write")

    def _guard_what_is_found(self) -> None:
        settings = self._settings
        secrets = [settings.env_file, settings.agency / ".env", *settings.home.glob("*.db*")]
        secrets.append(settings.home / passwords.FILE)
        inodes = {file.stat().st_ino for file in secrets if file.is_file()}
        closed = self._closed()
        for place in git_settings.places(None):
            self._guard_named_place(place)
        for entry in walk(self._folders, lambda folder: folder.path not in closed):
            if repository := repositories.repository_at(entry):
                self._guard_repository(repository)
            elif entry.is_dir(follow_symlinks=False):
                if not is_listable(entry.path):  # What is the user's in it could not be told.
                    self._guard(Path(entry.path), "read")
            elif entry.is_file(follow_symlinks=False):
                suspect = entry.inode() in inodes or entry.name.startswith(".env")
                if suspect and paths.is_forbidden(settings, Path(entry.path)):
                    self._guard(Path(entry.path), "hidden")
            elif not entry.is_symlink() and Path(entry.path).is_socket():
                self._guard(Path(entry.path), "hidden")

    def _guard_repository(self, top: Path) -> None:
        if top.is_symlink():
            self._guard(top, "read")
        elif not top.is_dir():
            self._pointers[top] = git_settings.read_small(top)
        else:
            for folder in repositories.git_folders(top):
                self._guard(folder, "write")
                with contextlib.suppress(OSError):
                    (folder / "hooks").mkdir(exist_ok=True)
                for place in (*git_settings.places(folder), folder / "hooks"):
                    self._guard_named_place(place)
                for file in repositories.pointers(folder):
                    self._pointers[file] = git_settings.read_small(file)

    def _guard_named_place(self, place: Path) -> None:
        self._guard(place, "read")
        for parent in place.parents:
            if os.path.islink(parent) and self.is_writable(parent.parent):
                self._links[parent] = parent.readlink()

    def _guard(self, path: Path, access: Access) -> None:
        if os.path.islink(path) and self.is_writable(path.parent):
            self._links[path] = path.readlink()
        real = Path(os.path.realpath(path))
        if not os.path.exists(real) or not (access == "hidden" or self.is_writable(real)):
            return
        if access == "hidden" and any(map(real.is_relative_to, self._hidden())):
            return
        if _STRICTNESS[access] >= _STRICTNESS[self._rules.get(real, "write")]:
            self._rules[real] = access

    def _hidden(self) -> Iterator[Path]:
        """The hidden places, but not one that the user's own folders lie in."""
        for path, access in self._rules.items():
            if access == "hidden" and not any(path in each.parents for each in self._folders):
                yield path

    def _closed(self) -> set[str]:
        return {str(path) for path, access in self._rules.items() if access != "write"}
