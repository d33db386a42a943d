"""Which of a module's names are tools."""

import contextlib
import inspect
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from agents import FunctionTool

from swarmdesk.core.config_files import read_text
from swarmdesk.tools import framework_internals
from swarmdesk.tools.python.adapters import is_tool_class
from swarmdesk.tools.python.functions import DECLARED, declaration_of


def tools_in(module: ModuleType) -> list[Any]:
    """Its declared tools or, where it has none, its public functions."""
    public = {name: value for name, value in vars(module).items() if not name.startswith("_")}
    found = [value for value in public.values() if _is_declared(value, module)]
    found += vars(module).get(DECLARED, ())
    wrapped = {
        id(framework_internals.written_as(each)) for each in found if isinstance(each, FunctionTool)
    }
    found = [each for each in found if id(each) not in wrapped]
    if not found:
        exported = vars(module).get("__all__", public)
        for name, value in public.items():
            if name in exported and _is_own_function(value, module):
                found.append(value)
    return list({id(each): each for each in found}.values())


def would_be_tools(module: ModuleType) -> list[type]:
    """Classes with a `run` whose author seems to have forgotten the base class."""
    found = []
    for name, value in vars(module).items():
        is_own_class = isinstance(value, type) and value.__module__ == module.__name__
        if is_own_class and not name.startswith("_") and hasattr(value, "run"):
            found.append(value)
    return found


def place_of(tool: Any) -> tuple[Path | None, int | None]:
    """The file and line where a tool was written, as far as they are known."""
    written = framework_internals.written_as(tool) if isinstance(tool, FunctionTool) else tool
    if isinstance(written, type):
        file = getattr(sys.modules.get(written.__module__), "__file__", None)
        line = vars(written).get("__firstlineno__")
        if file and not line:  # Before Python 3.13.
            text = read_text(Path(file))
            found = re.search(rf"(?m)^[ \t]*class {re.escape(written.__name__)}\b", text)
            line = text.count("\n", 0, found.start()) + 1 if found else None
        return Path(file) if file else None, line
    code = getattr(inspect.unwrap(written), "__code__", None)
    return (Path(code.co_filename), code.co_firstlineno) if code else (None, None)


def line_within(tool: Any, file: Path) -> int | None:
    """The line of `file` that made a tool out of code from elsewhere."""
    if declared := declaration_of(tool):
        return declared.line
    codes = (each.__code__ for each in _enclosed(tool))
    return next((code.co_firstlineno for code in codes if code.co_filename == str(file)), None)


def _is_declared(value: Any, module: ModuleType) -> bool:
    if is_tool_class(value):
        # A class from `create_model` or `type()` claims a module that does not hold it.
        home = sys.modules.get(value.__module__)
        return home is module or getattr(home, value.__name__, None) is not value
    if isinstance(value, FunctionTool) or declaration_of(value):
        written = (
            framework_internals.written_as(value) if isinstance(value, FunctionTool) else value
        )
        home = sys.modules.get(getattr(written, "__module__", ""), module)
        # One that is imported from another tool file belongs to that file.
        is_public = not home.__name__.rpartition(".")[2].startswith("_")
        sibling = is_public and _folder_of(home) == _folder_of(module)
        return home is module or not sibling or all(v is not value for v in vars(home).values())
    return False


def _folder_of(module: ModuleType) -> Path:
    return Path(getattr(module, "__file__", None) or "").parent


def _is_own_function(value: Any, module: ModuleType) -> bool:
    if not (callable(value) and inspect.isfunction(inspect.unwrap(value))):
        return False
    return any(each.__module__ == module.__name__ for each in (value, *_enclosed(value)))


def _enclosed(function: Any) -> Iterator[Any]:
    """Behind a decorator that lacks `functools.wraps`, only the closure holds the user's function."""
    for cell in getattr(inspect.unwrap(function), "__closure__", None) or ():
        with contextlib.suppress(ValueError):  # The cell is empty.
            yield from filter(inspect.isfunction, [cell.cell_contents])
