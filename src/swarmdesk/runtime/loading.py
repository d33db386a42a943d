"""Importing an agency's folder, again whenever a file in it has changed."""

import importlib
import importlib.util
import logging
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from swarmdesk.core import framework
from swarmdesk.core.errors import SwarmdeskError, UsageError
from swarmdesk.core.settings import Settings

if TYPE_CHECKING:
    from swarmdesk.runtime.blueprint import Blueprint

_MODULE = "agency"
_WATCHED_SUFFIXES = (".py", ".md", ".json", ".yaml", ".yml", ".txt")
_lock = threading.RLock()
_cache: dict[Path, tuple[object, "Blueprint"]] = {}
_on_path: list[Path] = []

logger = logging.getLogger(__name__)


def load_agency(settings: Settings) -> "Blueprint":
    with _lock:
        settings.export()
        framework.prepare()
        root = settings.agency
        sources = (settings.overrides, settings.environment, settings.env_values, settings.toml)
        version = (settings.workspace, settings.home, sources, sorted(_file_versions(root)))
        if root not in _cache or _cache[root][0] != version or _on_path != [root]:
            _cache.clear()
            _cache[root] = version, _import(settings)
        return _cache[root][1]


def _import(settings: Settings) -> "Blueprint":
    from agency_swarm import Agency

    from swarmdesk.runtime.blueprint import read_blueprint
    from swarmdesk.tools.folders import explain

    root = settings.agency
    _make_importable(root)
    before = os.environ.get("PYTHON_DOTENV_DISABLED")
    # An agency's own `load_dotenv(override=True)` must not beat the real environment either.
    os.environ["PYTHON_DOTENV_DISABLED"] = "1"
    try:
        module = importlib.import_module(_MODULE)
        create = getattr(module, "create_agency", None)
        agency = create() if callable(create) else getattr(module, "agency", None)
        if not isinstance(agency, Agency):
            raise UsageError(
                f"{root / 'agency.py'} builds no agency. Give it a create_agency() that returns one."
            )
        return read_blueprint(agency, settings)
    except SwarmdeskError:
        raise
    except (Exception, SystemExit) as error:
        fault = explain(error, root, root / "agency.py")
        raise UsageError(
            f"Cannot load the agency in {root}: {fault}. Correct that file."
        ) from error
    finally:
        if before is None:
            os.environ.pop("PYTHON_DOTENV_DISABLED", None)


def _make_importable(root: Path) -> None:
    """Put `root` on the path in place of the last agency, whose modules have the same names."""
    stale = {name for folder in (*_on_path, root) for name in _own_packages(folder)}
    for name in [name for name in sys.modules if name.partition(".")[0] in stale]:
        del sys.modules[name]
    for folder in _on_path:
        if str(folder) in sys.path:
            sys.path.remove(str(folder))
    _on_path[:] = [root]
    sys.path.insert(0, str(root))
    importlib.invalidate_caches()
    # Bytecode is trusted by the second and the size, which a quick edit can leave unchanged.
    for path, modified, _ in _file_versions(root):
        compiled = Path(importlib.util.cache_from_source(path))
        if path.endswith(".py") and compiled.exists() and compiled.stat().st_mtime_ns <= modified:
            try:
                compiled.unlink()
            except OSError as error:
                logger.debug("Stale bytecode stays: %s", error)


def _own_packages(root: Path) -> Iterator[str]:
    """The top-level modules that were imported from `root`."""
    for name, module in list(sys.modules.items()):
        if "." not in name and name not in ("__main__", "tests", "swarmdesk"):
            spec = getattr(module, "__spec__", None)
            places = getattr(spec, "submodule_search_locations", None) or [
                getattr(spec, "origin", None)
            ]
            if any(place and Path(place).parent == root for place in places):
                yield name


def _file_versions(root: Path) -> Iterator[tuple[str, int, int]]:
    for entry in os.scandir(root):
        if entry.is_file():
            yield from _version(entry.path)
        elif _holds_agency_code(Path(entry.path)):
            for folder, subfolders, files in os.walk(entry.path):
                subfolders[:] = [
                    s
                    for s in subfolders
                    if s[0] != "." and s not in ("__pycache__", "node_modules")
                ]
                for name in files:
                    yield from _version(os.path.join(folder, name))


def _holds_agency_code(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in ("workspace", "tests"):
        return False
    signs = ("instructions.md", "tools", "__init__.py")
    return folder.name in ("shared_tools", "skills", "kits") or any(
        os.path.exists(folder / s) for s in signs
    )


def _version(path: str) -> Iterator[tuple[str, int, int]]:
    if path.endswith(_WATCHED_SUFFIXES) and os.path.exists(path):
        status = os.stat(path)
        yield path, status.st_mtime_ns, status.st_size
