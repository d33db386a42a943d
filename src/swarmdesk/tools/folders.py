"""Finding the tools in a folder. One bad file never costs the others."""

import importlib
import inspect
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from agency_swarm.tools import BaseTool
from agents import FunctionTool

from swarmdesk.tools.formats import to_spec
from swarmdesk.tools.spec import LoadError, ToolSpec


def load_folder(root: Path, folder: Path) -> tuple[list[ToolSpec], list[LoadError]]:
    """Load the tools under `folder`. `root`, the agency's folder, must be on `sys.path`."""
    tools: list[ToolSpec] = []
    errors: list[LoadError] = []
    for file in sorted(folder.rglob("*.py")):
        parts = file.relative_to(folder).parts
        if any(part.startswith(("_", ".", "test_")) for part in parts):
            continue
        source = file.relative_to(root)
        category = parts[0] if len(parts) > 1 else "general"
        try:
            module = importlib.import_module(".".join(source.with_suffix("").parts))
            tools += [to_spec(t, category=category, source=str(source)) for t in _tools_in(module)]
        except (Exception, SystemExit) as error:
            errors.append(explain(error, root, file))
    return tools, errors


def explain(error: BaseException, root: Path, file: Path) -> LoadError:
    """Name the line of the user's own code at which loading `file` failed."""
    places = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
    own = [
        (path.relative_to(root), line)
        for name, line in places
        if (path := Path(name)).is_relative_to(root)
        and not {"site-packages", "swarmdesk"}.intersection(path.relative_to(root).parts)
    ]
    where, line = own[-1] if own else (file.relative_to(root), None)
    detail = error.msg if isinstance(error, SyntaxError) else str(error)
    return LoadError(str(where), line, f"{type(error).__name__}: {' '.join(detail.split())}")


def _tools_in(module: ModuleType) -> Iterator[object]:
    for name, value in vars(module).items():
        if name.startswith("_"):
            continue
        is_class = isinstance(value, type) and issubclass(value, BaseTool)
        defined_here = is_class and value.__module__ == module.__name__
        if isinstance(value, FunctionTool) or (defined_here and not inspect.isabstract(value)):
            yield value
