"""Which files make an agency, and whether any has changed."""

import importlib
import importlib.util
import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from swarmdesk.core.settings import Settings

FileVersions = dict[str, tuple[int, int]]


_SHARED = ("shared_tools", "tools", "skills", "kits")
_NO_CODE = ("workspace", "tests")
NOT_AGENTS = (*_SHARED, *_NO_CODE)
"""The folders of an agency that have a meaning of their own."""
_WATCHED_SUFFIXES = (".py", ".md", ".json", ".yaml", ".yml", ".txt", ".js", ".mjs", ".ts")


logger = logging.getLogger(__name__)


def file_versions(settings: Settings, further: Iterable[Path]) -> FileVersions:
    """Of the files that make the agency. `further` are its folders, wherever they lie."""
    entries = list(os.scandir(settings.agency))
    files = [entry.path for entry in entries if entry.is_file()]
    seen = {str(settings.agency), str(settings.workspace), str(settings.home)}
    folders = [entry.path for entry in entries if entry.is_dir() and _holds_code(Path(entry.path))]
    for top in (*folders, *map(str, further)):
        files += _files_under(top, seen)
    versions = {}
    for path in files:
        if path.endswith(_WATCHED_SUFFIXES):
            try:
                status = os.stat(path)
            except OSError:
                continue  # A dead link, or an editor's file that has just gone.
            versions[path] = status.st_mtime_ns, status.st_size
    return versions


def drop_stale_bytecode(files: FileVersions) -> None:
    """Bytecode is trusted by the second and the size, which a quick edit can leave unchanged."""
    for path, (changed, _) in files.items():
        try:
            compiled = importlib.util.cache_from_source(path)
            if path.endswith(".py") and os.stat(compiled).st_mtime_ns <= changed:
                os.unlink(compiled)
        except FileNotFoundError:
            continue
        except OSError as error:
            logger.debug("Stale bytecode stays: %s", error)


def _files_under(top: str, seen: set[str]) -> Iterator[str]:
    for folder, subfolders, files in os.walk(top, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen or "pyvenv.cfg" in files:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = filter(_may_hold_source, subfolders)
        yield from (os.path.join(folder, name) for name in files)


def _holds_code(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in _NO_CODE:
        return False
    signs = ("instructions.md", "tools", "__init__.py", f"{folder.name}.py")
    return folder.name in _SHARED or any(os.path.exists(folder / sign) for sign in signs)


def _may_hold_source(folder: str) -> bool:
    return not folder.startswith(".") and folder not in ("__pycache__", "node_modules")
