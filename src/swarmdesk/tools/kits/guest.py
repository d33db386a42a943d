"""Calls one function of a kit. This file's text runs in the sandbox, and imports nothing of ours.

It takes `{"module", "function", "arguments", "variables"}`, and answers `{"text"}` or `{"error"}`.
"""

import dataclasses
import datetime
import enum
import importlib
import importlib.machinery
import importlib.util
import inspect
import json
import os
import pathlib
import sys
import traceback
import types
import typing
from typing import Any

_CODE = "/tools"


def main() -> None:
    """Read one order from standard input, call its function, and write the reply."""
    order = json.loads(sys.stdin.buffer.readline())
    to_host = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    os.environ["PATH"] = f"{sys.prefix}/bin:{os.environ['PATH']}"
    os.environ.update(order["variables"])
    try:
        function = getattr(load(order["module"]), order["function"])
        reply = {"text": as_text(call(function, order["arguments"]))}
    except BaseException as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename.startswith(f"{_CODE}/")]
        where = f" ({own[-1].filename[1:]}, line {own[-1].lineno})" if own else ""
        reply = {"error": f"{type(error).__name__}: {error}{where}"}
    print(json.dumps(reply), file=to_host, flush=True)


def load(module: str) -> types.ModuleType:
    """Import from the package `tools`, whose files may also import each other by their bare names."""
    sys.path.append(_CODE)
    start = f"{_CODE}/__init__.py"
    spec = importlib.util.spec_from_file_location("tools", start) if os.path.isfile(start) else None
    spec = spec or importlib.machinery.ModuleSpec("tools", None)
    spec.submodule_search_locations = [_CODE]
    package = sys.modules["tools"] = importlib.util.module_from_spec(spec)
    if spec.loader:
        spec.loader.exec_module(package)
    return importlib.import_module(f"tools.{module}") if module else package


def call(function: Any, arguments: dict[str, Any]) -> Any:
    """Run a sync, async or generator function, with arguments of its hinted types."""
    arguments = with_hinted_types(function, arguments)
    parameters = inspect.signature(function).parameters.values()
    leading = [arguments.pop(p.name, p.default) for p in parameters if p.kind is p.POSITIONAL_ONLY]
    value = function(*leading, **arguments)
    if inspect.iscoroutine(value):
        import asyncio

        return asyncio.run(value)
    return list(value) if inspect.isgenerator(value) else value


def with_hinted_types(owner: Any, values: dict[str, Any]) -> dict[str, Any]:
    """JSON values, converted to the types of their owner's hints."""
    try:
        hints = typing.get_type_hints(owner)
    except (NameError, TypeError):  # A name that is imported only for type checkers.
        hints = owner.__annotations__
    made = {}
    for name, value in values.items():
        try:
            made[name] = convert(value, hints.get(name))
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name}: {error}") from None
    return made


def convert(value: Any, hint: Any) -> Any:
    """Make from JSON the enum, date, path or model that the hint asks for."""
    hint = getattr(hint, "__value__", hint)
    kind, inner = typing.get_origin(hint) or hint, typing.get_args(hint)
    if value is None:
        return None
    if kind in (typing.Union, types.UnionType):
        return value if type(value) in inner else one_of(value, inner)
    if not isinstance(kind, type):
        return value
    if issubclass(kind, enum.Enum):
        by_value = [member for member in kind if member.value == value]
        return by_value[0] if by_value else kind(kind.__members__.get(str(value), value))
    if isinstance(value, list) and (inner or kind in (tuple, set, frozenset)):
        fixed = kind is tuple and len(inner) == len(value) and ... not in inner
        hints = inner if fixed else [inner[0] if inner else None] * len(value)
        items = list(map(convert, value, hints))
        return kind(items) if kind in (tuple, set, frozenset) else items
    if isinstance(value, dict):
        if hasattr(kind, "model_validate"):
            return kind.model_validate(value)
        if dataclasses.is_dataclass(kind) or typing.is_typeddict(kind) or hasattr(kind, "_fields"):
            return kind(**with_hinted_types(kind, value))
        if len(inner) != 2:
            return value
        # JSON's keys are all text.
        as_key = inner[0] if inner[0] in (int, float) else lambda key: convert(key, inner[0])
        return {as_key(key): convert(each, inner[1]) for key, each in value.items()}
    if issubclass(kind, datetime.date | datetime.time):
        return kind.fromisoformat(value)
    if issubclass(kind, pathlib.PurePath) or kind.__name__ in ("UUID", "Decimal"):
        return hint(str(value))
    if kind is int and isinstance(value, float) and value.is_integer():
        return int(value)
    return value.encode() if kind is bytes and isinstance(value, str) else value


def one_of(value: Any, hints: tuple[Any, ...]) -> Any:
    """The first of a union's types that can be made. A value that fits none is refused."""
    options, faults = [each for each in hints if each is not type(None)], []
    for option in options:
        try:
            if (made := convert(value, option)) is not value:
                return made
        except (TypeError, ValueError) as error:
            faults.append(error)
    if len(faults) == len(options):
        raise faults[0]
    return value


def as_text(value: Any) -> str:
    """A result as text if it is text, and else as JSON."""
    if not isinstance(value, str | dict | list | tuple | int | float | None):
        value = plain(value)
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, default=plain)
    except (TypeError, ValueError):  # Keys that are not text, a cycle, or a NaN.
        return str(value)


def plain(value: Any) -> Any:
    """The JSON form of a value that `json` cannot write."""
    if isinstance(value, type):
        return str(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    for method in ("model_dump", "isoformat", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    return str(value)


if __name__ == "__main__":
    main()
