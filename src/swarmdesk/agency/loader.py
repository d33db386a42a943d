"""Importing an agency's folder, again whenever a file in it has changed."""

import ast
import importlib
import importlib.util
import os
import re
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from swarmdesk.agency.unsupported import refuse_warm_up
from swarmdesk.agency.versions import FileVersions, drop_stale_bytecode, file_versions
from swarmdesk.core import environment, framework
from swarmdesk.core.config_files import read_text
from swarmdesk.core.errors import SwarmdeskError, UsageError
from swarmdesk.core.settings import Settings
from swarmdesk.sandbox.standby import sweep_leftovers

if TYPE_CHECKING:
    from agency_swarm import Agency

    from swarmdesk.agency.blueprint import Blueprint


_RUN_SETTINGS = ("SWARMDESK_MAX_", "DEFAULT_MODEL")


@dataclass(frozen=True)
class _Loaded:
    """A blueprint, with the settings and files that it was made from."""

    settings: object
    files: FileVersions
    blueprint: "Blueprint"


_lock = threading.RLock()
_loaded: list[_Loaded] = []
_on_path: list[Path] = []
_builtin: list[tuple[FileVersions, dict[str, ModuleType]]] = []
"""Its modules read no setting as they are imported, so they serve every home and workspace."""


def load_agency(settings: Settings) -> "Blueprint":
    """The agency that the settings name, imported again only if something has changed."""
    with _lock:
        sweep_leftovers(settings)
        environment.export(settings)
        framework.prepare()
        # A run's own model and limits change nothing that is loaded.
        flags = {n: v for n, v in settings.overrides.items() if not n.startswith(_RUN_SETTINGS)}
        sources = (flags, settings.env_values, settings.toml)
        key = (settings.entry, settings.workspace, settings.home, sources)
        last = _loaded[0] if _loaded and _loaded[0].settings == (key, os.environ) else None
        files = file_versions(settings, last.blueprint.folders if last else ())
        if last is None or last.files != files:
            _loaded.clear()
            blueprint = _import(settings, files)
            # The versions from before the import win, so that an edit made during it is not missed.
            files = file_versions(settings, blueprint.folders) | files
            # Loading itself sets variables, which must not count as a change.
            _loaded.append(_Loaded((key, dict(os.environ)), files, blueprint))
        return _loaded[0].blueprint


def _import(settings: Settings, files: FileVersions) -> "Blueprint":
    from swarmdesk.agency.blueprint import read_blueprint
    from swarmdesk.tools.load_errors import explain
    from swarmdesk.tools.mcp import client

    root = settings.agency
    kept = next((modules for was, modules in _builtin if settings.builtin and was == files), {})
    if not kept:
        refuse_warm_up(root, files)
        drop_stale_bytecode(files)
    _make_importable(root)
    sys.modules.update(kept)
    try:
        with framework.dotenv_disabled():
            blueprint = read_blueprint(_build(settings.entry), settings)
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
    in_use = set()
    for member in blueprint.members.values():
        in_use |= {server.config.key for server in member.catalogue.servers}
    client.keep_only(in_use)
    return blueprint


def _build(entry: Path) -> "Agency":
    from swarmdesk.agency.broken_tools import stand_in_for_broken
    from swarmdesk.tools.framework_internals import force_dry_run

    root, stood_in = entry.parent, False
    while True:
        try:
            # Without the dry run, an agent's `files_folder` is uploaded as it is built.
            with force_dry_run():
                agency = _agency_in(importlib.import_module(_module_name(entry)))
            break
        except (Exception, SystemExit) as error:
            if not stand_in_for_broken(error, root):
                raise
            stood_in = True
    if agency is None:
        raise UsageError(f"{entry} builds no agency. Give it a create_agency() that returns one.")
    if stood_in:  # No tool may be left holding a stand-in, so the folders are imported afresh.
        for name in [n for n in sys.modules if {"tools", "shared_tools"} & set(n.split("."))]:
            if name.partition(".")[0] in _own_packages(root):
                del sys.modules[name]
    return agency


def _module_name(entry: Path) -> str:
    from swarmdesk.tools.python.importer import lies_in

    if "." in entry.stem or (entry.stem in sys.modules and not lies_in(entry.stem, entry.parent)):
        raise UsageError(f"Python cannot import {entry} under that name. Rename it to agency.py.")
    return entry.stem


def _agency_in(module: ModuleType) -> "Agency | None":
    """What `create_agency()` gives, else an agency that it holds, else a `create_..._agency()`'s."""
    from agency_swarm import Agency

    names = vars(module)
    held = [each for each in (names.get("agency"), *names.values()) if isinstance(each, Agency)]
    factories = [name for name in names if re.fullmatch(r"(create|build)_\w*agency", name)]
    if "create_agency" in factories:
        made = module.create_agency()
    elif held:
        made = held[0]
    else:
        made = names[factories[0]]() if factories else _built_inside_a_function(module)
    return made if isinstance(made, Agency) else None


def _built_inside_a_function(module: ModuleType) -> object:
    """A script may say `Agency(agent)` only in its `main()`, which would also start a conversation."""
    file = str(module.__file__)
    nodes = list(ast.walk(ast.parse(read_text(Path(file)))))
    calls = [n for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func) == "Agency"]
    if len(calls) != 1 or (steps := _assignments_for(calls[0], nodes)) is None:
        return None
    names = dict(vars(module))
    try:
        exec(compile(ast.Module(steps, []), file, "exec"), names)
        return eval(compile(ast.Expression(calls[0]), file, "eval"), names)
    except NameError:  # It needs the function's arguments.
        return None


def _assignments_for(call: ast.Call, nodes: list[ast.AST]) -> list[ast.stmt] | None:
    """The lines of its function that make what a call uses. None if others may change those things."""

    def names_in(*parts: ast.AST) -> set[str]:
        names = set()
        for part in parts:
            names |= {node.id for node in ast.walk(part) if isinstance(node, ast.Name)}
        return names

    functions = (n for n in nodes if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef))
    body = next((each.body for each in functions if call in ast.walk(each)), [])
    needed, made, steps, skipped = names_in(call), set[str](), list[ast.stmt](), set[str]()
    for line in reversed([each for each in body if (each.end_lineno or 0) < call.lineno]):
        if isinstance(line, ast.Assign) and names_in(*line.targets) & needed:
            if any(isinstance(each, ast.Await) for each in ast.walk(line)):
                return None
            needed, made, steps = (
                needed | names_in(line),
                made | names_in(*line.targets),
                [line, *steps],
            )
        else:
            skipped |= names_in(line)
    return None if skipped & made else steps


def _make_importable(root: Path) -> None:
    """Put `root` on the path in place of the last agency, whose modules have the same names."""
    from swarmdesk.tools.framework_internals import TOOL_PACKAGE_PREFIX
    from swarmdesk.tools.python.importer import PRIVATE_PREFIX

    stale: set[str] = set()
    for folder in (*_on_path, root):
        stale.update(_own_packages(folder))
    for name in list(sys.modules):
        if name.partition(".")[0] in stale or name.startswith(
            (PRIVATE_PREFIX, TOOL_PACKAGE_PREFIX)
        ):
            del sys.modules[name]
    for folder in _on_path:
        if str(folder) in sys.path:
            sys.path.remove(str(folder))
    _on_path[:] = [root]
    sys.path.insert(0, str(root))
    importlib.invalidate_caches()


def _own_packages(root: Path) -> set[str]:
    """The top-level modules that were imported from `root`."""
    from swarmdesk.tools.python.importer import lies_in

    names = {name for name in list(sys.modules) if "." not in name and lies_in(name, root)}
    return names - {"__main__", "tests", "benchmarks", "swarmdesk"}
