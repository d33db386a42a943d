"""Importing an agency's folder, again whenever a file in it has changed."""

import ast
import builtins
import importlib
import importlib.util
import logging
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from swarmdesk.core import framework
from swarmdesk.core.config_files import read_text
from swarmdesk.core.errors import SwarmdeskError, UsageError
from swarmdesk.core.settings import Settings

if TYPE_CHECKING:
    from agency_swarm import Agency

    from swarmdesk.runtime.blueprint import Blueprint

FileVersions = dict[str, tuple[int, int]]

_MODULE = "agency"
_WATCHED_SUFFIXES = (".py", ".md", ".json", ".yaml", ".yml", ".txt", ".js", ".mjs", ".ts")
_RUN_SETTINGS = ("SWARMDESK_MAX_", "DEFAULT_MODEL")
_WARM_UP_OPTIONS = ("quick_replies", "cache_conversation_starters")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Loaded:
    settings: object
    files: FileVersions
    blueprint: "Blueprint"


_lock = threading.RLock()
_loaded: list[_Loaded] = []
_on_path: list[Path] = []
_builtin: list[tuple[FileVersions, dict[str, ModuleType]]] = []
"""Its modules read no setting as they are imported, so they serve every home and workspace."""


def load_agency(settings: Settings) -> "Blueprint":
    with _lock:
        settings.export()
        framework.prepare()
        # A run's own model and limits change nothing that is loaded.
        flags = {n: v for n, v in settings.overrides.items() if not n.startswith(_RUN_SETTINGS)}
        sources = (flags, settings.env_values, settings.toml)
        key = (settings.agency, settings.workspace, settings.home, sources)
        last = _loaded[0] if _loaded and _loaded[0].settings == (key, os.environ) else None
        files = _file_versions(settings, last.blueprint.folders if last else ())
        if last is None or last.files != files:
            _loaded.clear()
            blueprint = _import(settings, files)
            # The versions from before the import win, so that an edit made during it is not missed.
            files = _file_versions(settings, blueprint.folders) | files
            # Loading itself sets variables, which must not count as a change.
            _loaded.append(_Loaded((key, dict(os.environ)), files, blueprint))
        return _loaded[0].blueprint


def _import(settings: Settings, files: FileVersions) -> "Blueprint":
    from swarmdesk.runtime.blueprint import read_blueprint
    from swarmdesk.tools import mcp_client
    from swarmdesk.tools.faults import explain

    root = settings.agency
    kept = next((modules for was, modules in _builtin if settings.builtin and was == files), {})
    if not kept:
        _refuse_warm_up(root, files)
        _drop_stale_bytecode(files)
    _make_importable(root)
    sys.modules.update(kept)
    # Python's own `exit()` first closes standard input, which would end the chat.
    vars(builtins).update(exit=sys.exit, quit=sys.exit)
    try:
        with framework.dotenv_disabled():
            blueprint = read_blueprint(_build(root), settings)
    except SwarmdeskError:
        raise
    except (Exception, SystemExit) as error:
        fault = explain(error, root, root)
        raise UsageError(
            f"Cannot load the agency in {root}: {fault}. Correct that file."
        ) from error
    if settings.builtin and not kept:
        own, every = _own_packages(root), dict(sys.modules)
        _builtin[:] = [(files, {n: m for n, m in every.items() if n.partition(".")[0] in own})]
    members = blueprint.members.values()
    mcp_client.keep_only({s.config.key for member in members for s in member.catalogue.servers})
    return blueprint


def _build(root: Path) -> "Agency":
    from agency_swarm import Agency
    from agency_swarm.utils.dry_run import force_dry_run

    from swarmdesk.runtime.stand_ins import exited_in_folder, holding_back, stand_in_for_broken

    stood_in = False
    held: set[str] = set()
    while True:
        try:
            # Without the dry run, an agent's `files_folder` is uploaded as it is built.
            with force_dry_run(), holding_back(held):
                module = importlib.import_module(_MODULE)
                create = getattr(module, "create_agency", None)
                agency = create() if callable(create) else getattr(module, "agency", None)
            break
        except (Exception, SystemExit) as error:
            if (file := exited_in_folder(error)) and file not in held:
                held.add(file)
            elif stand_in_for_broken(error, root):
                stood_in = True
            else:
                raise
    if not isinstance(agency, Agency):
        raise UsageError(
            f"{root / 'agency.py'} builds no agency. Give it a create_agency() that returns one."
        )
    if stood_in:  # No tool may be left holding a stand-in, so the folders are imported afresh.
        for name in [n for n in sys.modules if {"tools", "shared_tools"} & set(n.split("."))]:
            if name.partition(".")[0] in _own_packages(root):
                del sys.modules[name]
    return agency


def _refuse_warm_up(root: Path, files: Iterable[str]) -> None:
    """With these options a stock Agency calls the model as it is built, which nothing can stop."""
    for name in files:
        file = Path(name)
        if file.suffix != ".py" or f"{os.sep}tools{os.sep}" in name.removeprefix(str(root)):
            continue
        text = read_text(file)
        if "Agent" not in text or not any(option in text for option in _WARM_UP_OPTIONS):
            continue
        try:
            nodes = list(ast.walk(ast.parse(text)))
        except SyntaxError:
            continue  # The import names it.
        given = [(n.arg, n.value) for n in nodes if isinstance(n, ast.keyword)]
        given += [
            (key.value, value)
            for node in nodes
            if isinstance(node, ast.Dict)
            for key, value in zip(node.keys, node.values, strict=True)
            if isinstance(key, ast.Constant) and isinstance(key.value, str)
        ]
        for option, value in given:
            if option in _WARM_UP_OPTIONS and ast.unparse(value) not in ("None", "False", "[]"):
                raise UsageError(
                    f"{option} in {file}, line {value.lineno}, is refused: it would call the model "
                    "outside any run, with no record. Remove it."
                )


def _make_importable(root: Path) -> None:
    """Put `root` on the path in place of the last agency, whose modules have the same names."""
    from swarmdesk.tools.importing import PRIVATE_PREFIX

    stale = {name for folder in (*_on_path, root) for name in _own_packages(folder)}
    for name in list(sys.modules):
        if name.partition(".")[0] in stale or name.startswith(
            (PRIVATE_PREFIX, "_agency_swarm_tools")
        ):
            del sys.modules[name]
    for folder in _on_path:
        if str(folder) in sys.path:
            sys.path.remove(str(folder))
    _on_path[:] = [root]
    sys.path.insert(0, str(root))
    importlib.invalidate_caches()


def _drop_stale_bytecode(files: FileVersions) -> None:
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


def _own_packages(root: Path) -> set[str]:
    """The top-level modules that were imported from `root`."""
    from swarmdesk.tools.importing import lies_in

    names = {name for name in list(sys.modules) if "." not in name and lies_in(name, root)}
    return names - {"__main__", "tests", "benchmarks", "swarmdesk"}


def _file_versions(settings: Settings, further: Iterable[Path]) -> FileVersions:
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


def _files_under(top: str, seen: set[str]) -> Iterator[str]:
    for folder, subfolders, files in os.walk(top, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen or "pyvenv.cfg" in files:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = [
            name
            for name in subfolders
            if name[0] != "." and name not in ("__pycache__", "node_modules")
        ]
        yield from (os.path.join(folder, name) for name in files)


def _holds_code(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in ("workspace", "tests"):
        return False
    signs = ("instructions.md", "tools", "__init__.py", f"{folder.name}.py")
    return folder.name in ("shared_tools", "tools", "skills", "kits") or any(
        os.path.exists(folder / sign) for sign in signs
    )
