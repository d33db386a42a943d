"""Where a path really leads, and which places are protected."""

import contextlib
import itertools
import os
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path

from swarmdesk.core.errors import ToolError
from swarmdesk.core.settings import Settings
from swarmdesk.workspace import git_settings

COPIES = "undo"
"""The folder, in the state folder, of the old copies of changed files."""
_DATABASE_ENDINGS = (".db", ".db-wal", ".db-shm", ".db-journal")
_MOST_LINKS = 40
_LOOK_ALIKES = str.maketrans("\u00a0\u2007\u2009\u202f’", "    '")
_OUR_CODE = (Path(sys.prefix).resolve(), Path(__file__).resolve().parents[1])
_AGENCY_FOLDERS = {"tools", "shared_tools", "skills", "kits", ".venv", ".tools", "__pycache__"}
_AGENCY_SUFFIXES = {".py", ".pyc", ".pth", ".so"}
_AGENCY_FILES = {
    "swarmdesk.toml",
    "pyproject.toml",
    "requirements.txt",
    "instructions.md",
    "shared_instructions.md",
    "mcp.json",
}

ATTACHMENTS = "attachments"
"""The folder for files that arrive unasked."""


def resolve(settings: Settings, text: str) -> Path:
    """The real place of a path that is absolute or relative to the workspace."""
    if not text.strip() or "\0" in text:
        raise ToolError("That is not a path. Give one such as notes/plan.md.")
    # At a loop of links realpath gives up and only tidies the rest, which may hold further links.
    place, before = str(_as_on_disk(settings.workspace / os.path.expanduser(text))), None
    for _ in range(_MOST_LINKS):
        if place == before:
            return Path(place)
        place, before = os.path.realpath(place), place
    raise ToolError(f"{text} leads through a loop of links. Give the file's own path.")


def resolve_entry(settings: Settings, text: str) -> Path:
    """Like `resolve`, but where the path names a link it is the link that is meant."""
    whole, given = resolve(settings, text), Path(os.path.expanduser(text))
    if given.name in ("", ".."):
        return whole
    return _as_on_disk(resolve(settings, str(given.parent)) / given.name)


def _as_on_disk(path: Path) -> Path:
    """A name that looks the same as one file's, and is no other's, is that file."""
    if os.path.lexists(path):
        return path
    found = Path(path.anchor)
    for name in path.parts[1:]:
        if (not name.isascii() or " " in name or "'" in name) and not os.path.lexists(found / name):
            with contextlib.suppress(OSError):
                alike = [each for each in os.listdir(found) if _look(each) == _look(name)]
                name = alike[0] if len(alike) == 1 else name
        found /= name
    return found


def _look(name: str) -> str:
    return unicodedata.normalize("NFC", name).translate(_LOOK_ALIKES)


def display(settings: Settings, path: Path) -> str:
    """Relative to the workspace if it lies there, else in full."""
    inside = path.is_relative_to(settings.workspace)
    return str(path.relative_to(settings.workspace) if inside else path)


def safe_name(given: str) -> str:
    """The sender chose the name, so it may not choose the folder or hide the file."""
    last = re.split(r"[/\\]", given)[-1]
    name = Path(re.sub(r"[^\w .,()+@#&-]", "_", last).strip(". ") or "attachment")
    stem, suffix = name.stem.encode()[:150].decode(errors="ignore"), name.suffix[:16]
    return stem + suffix


def numbered(wanted: Path) -> Iterator[Path]:
    """The names to try for a new file: `a.txt`, `a-2.txt`, `a-3.txt` and so on."""
    yield wanted
    for number in itertools.count(2):
        yield wanted.with_stem(f"{wanted.stem}-{number}")


def is_inside(settings: Settings, path: Path) -> bool:
    """Whether a resolved path lies in the workspace or in one of the user's `folders`."""
    return any(path.is_relative_to(folder) for folder in settings.folders)


def is_forbidden(settings: Settings, path: Path) -> bool:
    """Whether it is our keys, our database or an undo copy, under any name."""
    return forbidden_test(settings)(path)


def forbidden_test(settings: Settings) -> Callable[[Path], bool]:
    """`is_forbidden`, for asking about many paths."""
    keys = {settings.env_file, settings.home / ".env", settings.agency / ".env"}
    # Whoever could change an account's server would be sent its password.
    keys |= {settings.home / "passwords.json", settings.home / "servers.json"}
    # Names are folded because macOS finds `.env` under `.ENV`.
    key_names = {name.casefold() for name in (*map(str, keys), *map(os.path.realpath, keys))}
    home = os.path.join(settings.home, "").casefold()
    folders = itertools.product((settings.home, settings.practice_folder), (COPIES, "backups"))
    copies = tuple(os.path.join(state, folder, "").casefold() for state, folder in folders)

    def test(path: Path) -> bool:
        folded = str(path).casefold()
        if folded in key_names or (folded + os.sep).startswith(copies):
            return True
        if folded.startswith(home) and folded.endswith(_DATABASE_ENDINGS):
            return True
        with contextlib.suppress(OSError):
            if path.is_file() and path.stat().st_nlink > 1:
                ours = [*keys, *settings.home.glob("*.db*")]
                return any(each.exists() and path.samefile(each) for each in ours)
        return False

    return test


def runs_by_itself(settings: Settings, path: Path) -> bool:
    """Whether writing there changes what git or Swarmdesk will later do, unasked."""
    return is_swarmdesk_code(settings, path) or git_settings.is_obeyed_by_git(path)


def is_swarmdesk_code(settings: Settings, path: Path) -> bool:
    """Whether it is code or a setting of ours or of the agency's, or lies in the home."""
    folded = Path(str(path).casefold())
    for code in _OUR_CODE:
        if path.is_relative_to(code) and code not in settings.workspace.parents:
            return True
    for root in (settings.agency, settings.home):
        workspace_is_apart = root in settings.workspace.parents and _AGENCY_FOLDERS.isdisjoint(
            settings.workspace.relative_to(root).parts
        )
        if workspace_is_apart and path.is_relative_to(settings.workspace):
            continue
        prefix = str(root).casefold()
        if folded.is_relative_to(prefix):
            parts = folded.relative_to(prefix).parts
            if root == settings.home or _AGENCY_FOLDERS.intersection(parts):
                return True
            if folded.suffix in _AGENCY_SUFFIXES or folded.name in _AGENCY_FILES:
                return True
            if parts and _is_agents_folder(root / path.parts[len(root.parts)]):
                return True
    return False


def _is_agents_folder(folder: Path) -> bool:
    """All in it counts: schemas, kits and skills are loaded from there too."""
    return os.path.isfile(folder / "instructions.md") or os.path.isdir(folder / "tools")
