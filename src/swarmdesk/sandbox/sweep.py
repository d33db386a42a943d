"""Setting aside what a program has made that git or Swarmdesk would later act on by itself."""

import contextlib
import math
import os
import stat
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from swarmdesk.core.settings import Settings
from swarmdesk.sandbox import repositories
from swarmdesk.sandbox.walk import PACKAGE_FOLDERS, entries, is_listable, set_aside, walk
from swarmdesk.workspace import git_settings, paths

Identity = tuple[int, int]


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """What was there before the program."""

    folders: Sequence[Path]
    """Those that it may write in."""
    closed: Collection[str]
    """The places in them that mounts keep from it."""
    identities: Mapping[Path, Identity | None]
    """Of all that is mounted."""
    links: Mapping[Path, Path]
    """The protected links, which cannot be mounted over, and their targets."""
    pointers: Mapping[Path, str]
    """The files that lead git to a repository, and their texts."""


@dataclass(frozen=True)
class Sweep:
    """One look at what a program has left. It blocks."""

    settings: Settings
    before: Baseline
    approved: Collection[Path] = ()
    """What file tools wrote meanwhile, which the policy has judged."""
    until: float = math.inf
    """What was changed after this time is the user's own work."""

    def run(self) -> list[Path]:
        """The new names of what was set aside."""
        with contextlib.ExitStack() as reclosing:
            aside = list(self._restore_links())
            aside += self._disarm_repositories(self._repositories(reclosing))
            if self.settings.agency in self.before.folders:
                closed = {*self.before.closed, *map(str, self.before.links)}
                for path in list(agency_code(self.settings, self.before.folders, closed)):
                    if os.path.lexists(path) and self._is_the_programs(path):
                        aside.append(set_aside(path))
        return aside

    def _restore_links(self) -> Iterator[Path]:
        for link, target in self.before.links.items():
            is_intact = link.is_symlink() and link.readlink() == target
            if is_intact or not link.parent.is_dir() or self._is_later(link):
                continue
            if os.path.lexists(link):
                yield set_aside(link)
            link.symlink_to(target)

    def _repositories(self, reclosing: contextlib.ExitStack) -> list[Path]:
        def open_up(folder: str | Path) -> None:
            """A program may have closed a folder over what it made."""
            if not is_listable(folder):
                with contextlib.suppress(OSError):
                    mode = os.stat(folder).st_mode
                    os.chmod(folder, mode | stat.S_IRWXU)
                    reclosing.callback(_set_mode, folder, mode)

        def enters(folder: os.DirEntry[str]) -> bool:
            if folder.path in self.before.closed:
                return False
            open_up(folder.path)
            return True

        for folder in self.before.folders:
            open_up(folder)
        found = map(repositories.repository_at, walk(self.before.folders, enters))
        return list(filter(None, found))

    def _disarm_repositories(self, found: Sequence[Path]) -> Iterator[Path]:
        git_folders: set[Path] = set()
        pointers = []
        for path in found:
            if path.is_dir() and not path.is_symlink():
                git_folders.update(repositories.git_folders(path))
            elif path not in self.before.links:
                pointers.append(path)
        for folder in git_folders:
            if self._is_the_programs(folder / "hooks"):
                yield from repositories.disarm_hooks(folder / "hooks")
            if self._is_the_programs(folder / "config"):
                yield from repositories.disarm_config(folder / "config")
            pointers += repositories.pointers(folder)
        for file in dict.fromkeys(pointers):
            if not self._is_unchanged(file) and not self._is_later(file):
                if not repositories.is_harmless_pointer(file, git_folders):
                    yield set_aside(file)
        yield from self._disarm_named_places(None)
        for folder in git_folders:
            if not self._has_new_settings_of_the_users(folder):
                yield from self._disarm_named_places(folder)

    def _has_new_settings_of_the_users(self, git_folder: Path) -> bool:
        """What those name was not guarded, so what is old in it cannot be told from what is new."""
        config = git_folder / "config"
        was = self.before.identities.get(config)
        return was not in (None, identity_of(config)) and not self._is_the_programs(config)

    def _disarm_named_places(self, git_folder: Path | None) -> Iterator[Path]:
        """The settings and hooks that lie outside the repository's own folder."""
        for named in git_settings.places(git_folder):
            place = Path(os.path.realpath(named))
            was_dealt_with = place.parent == git_folder and place.name in repositories.OWN_PLACES
            if not was_dealt_with and os.path.lexists(place) and self._could_write(place):
                if self._is_the_programs(place):
                    yield from (
                        repositories.disarm_hooks(place) if place.is_dir() else [set_aside(place)]
                    )
            # A link that the program made could lead to a file that is otherwise harmless.
            for link in (named, *named.parents):
                if os.path.islink(link) and self._could_write(link) and self._is_the_programs(link):
                    yield set_aside(link)

    def _could_write(self, path: Path) -> bool:
        for place in (path, *path.parents):
            if str(place) in self.before.closed and place != path:
                return False
            if place in self.before.folders:
                return place != path
        return False

    def _is_the_programs(self, path: Path) -> bool:
        before = self.before
        # By identity, since a repository may have been moved with its mounts.
        if identity_of(path) in before.identities.values():
            return False
        same_folder = before.identities.get(path.parent) == identity_of(path.parent)
        if same_folder and path in before.identities:  # It was replaced from outside.
            return False
        return not (path in before.links or path in self.approved or self._is_later(path))

    def _is_unchanged(self, pointer: Path) -> bool:
        if pointer.is_symlink() or not pointer.is_file():
            return False
        return self.before.pointers.get(pointer) == git_settings.read_small(pointer)

    def _is_later(self, path: Path) -> bool:
        return os.path.lexists(path) and path.lstat().st_ctime > self.until


def agency_code(
    settings: Settings, folders: Sequence[Path], closed: Collection[str]
) -> Iterator[Path]:
    """What is protected by name, and not `closed`, where the agency itself is writable."""
    agency = settings.agency
    passed = {*closed, *(str(each) for each in folders if each != agency)}
    links = {entry.path for entry in entries(agency) if entry.is_symlink()}

    def enters(folder: os.DirEntry[str]) -> bool:
        return folder.path not in passed and folder.name not in PACKAGE_FOLDERS

    for entry in walk([agency], enters):
        if entry.path in passed or entry.name == ".git" or entry.name.endswith(".blocked"):
            continue
        # A link at the top could be imported as a package.
        if entry.path in links or paths.is_swarmdesk_code(settings, Path(entry.path)):
            passed.add(entry.path)
            yield Path(entry.path)


def identity_of(path: Path) -> Identity | None:
    """What stays the same while a file is moved, and changes when it is replaced."""
    try:
        status = path.lstat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _set_mode(folder: str | Path, mode: int) -> None:
    with contextlib.suppress(FileNotFoundError):  # It was set aside.
        os.chmod(folder, mode)
