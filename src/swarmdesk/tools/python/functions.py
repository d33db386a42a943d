"""Plain functions as tools, with a schema from their hints or one written by hand."""

import functools
import inspect
import json
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, overload

from swarmdesk.call import current_call
from swarmdesk.core.effects import EFFECTS, ORIGINS, Effect, Origin
from swarmdesk.core.errors import UsageError
from swarmdesk.core.results import ToolResult
from swarmdesk.core.settings import one_of
from swarmdesk.tools import schemas
from swarmdesk.tools.python.running import call_tool_code
from swarmdesk.tools.schema_dialects import Schema, normalise
from swarmdesk.tools.spec import Arguments, ToolSpec

DECLARED = "__swarmdesk_tools__"
"""The global in which a module collects its `@tool`s, also those that a loop gave no name."""
_MARK = "__swarmdesk_tool__"


@dataclass(frozen=True)
class Declaration:
    """What `@tool` was given for a function."""

    function: Callable[..., Any]
    options: Mapping[str, Any] = field(default_factory=dict)
    line: int | None = None


@overload
def tool[F: Callable[..., Any]](function: F, /, **options: Any) -> F: ...
@overload
def tool[F: Callable[..., Any]](
    *,
    name: str | None = None,
    description: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    effect: Effect | None = None,
    category: str | None = None,
    origin: Origin | None = None,
    timeout: float | None = None,
    offered: bool | None = None,
    requires: str | Sequence[str] | None = None,
) -> Callable[[F], F]: ...
def tool(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    effect: Effect | None = None,
    category: str | None = None,
    origin: Origin | None = None,
    timeout: float | None = None,
    offered: bool | None = None,
    requires: str | Sequence[str] | None = None,
    **unknown: Any,
) -> Any:
    """Make a function a tool. It can still be called as before.

    Whatever is left out comes from the function: its name, its docstring, and a schema from its
    type hints. A tool with no `effect` counts as a send.
    """
    if unknown:
        raise TypeError(f"swarmdesk.tool has no option {', '.join(unknown)}.")
    if function is not None and not callable(function):
        raise TypeError(f"Name the option, as in @swarmdesk.tool(name={function!r}).")
    options = {
        "name": name,
        "description": description,
        "parameters": parameters,
        "effect": effect,
        "category": category,
        "origin": origin,
        "timeout": timeout,
        "offered": offered,
        "requires": requires,
    }

    def declare(inner: Callable[..., Any]) -> Callable[..., Any]:
        # A new function each time, since one function may serve as several tools.
        def plain(*args: Any, **kwargs: Any) -> Any:
            return inner(*args, **kwargs)

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            return await inner(*args, **kwargs)

        outer = functools.wraps(inner)(awaited if inspect.iscoroutinefunction(inner) else plain)
        frame: FrameType | None = sys._getframe()
        while frame is not None and frame.f_code.co_name != "<module>":
            frame = frame.f_back
        setattr(outer, _MARK, Declaration(outer, options, frame and frame.f_lineno))
        if frame is not None and frame.f_globals.get("__name__") != "__main__":
            frame.f_globals.setdefault(DECLARED, []).append(outer)
        return outer

    return declare if function is None else declare(function)


def declaration_of(value: object) -> Declaration | None:
    """None for a value that `@tool` has not marked."""
    found = getattr(value, _MARK, None) if callable(value) else None
    return found if isinstance(found, Declaration) else None


def from_function(function: Callable[..., Any], **place: Any) -> ToolSpec:
    """A function as a tool, with any options that `@tool` gave it."""
    from swarmdesk.tools.python.signatures import Signature, read_docstring

    options = (declaration_of(function) or Declaration(function)).options
    named = function.func if isinstance(function, functools.partial) else function
    name = options.get("name") or getattr(named, "__name__", type(named).__name__)
    if not isinstance(name, str) or not name.isprintable() or name == "<lambda>":
        raise UsageError(f"{name!r} cannot name a tool. Give one with swarmdesk.tool(name=...).")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise UsageError(f"{name} yields, and a tool must return its result.")
    docstring = read_docstring(named.__doc__)
    convert: Callable[[Arguments], Arguments]
    if options.get("parameters") is None:
        if _hides_another(function):
            raise UsageError(
                f"A decorator hides this tool's name and arguments behind its own {name}. "
                f"Put @functools.wraps on {name}."
            )
        signature = Signature(function, docstring.arguments)
        schema, convert = signature.schema, signature.convert
    else:
        schema, convert = _by_hand(name, function, options["parameters"]), dict

    def validate(arguments: Arguments) -> Arguments:
        if options.get("parameters") is None:
            convert(arguments)
            return arguments
        if (accepted := _named_parameters(function)) is not None:
            schemas.refuse_unknown(arguments, accepted)
        filled: Arguments = schemas.with_defaults(schema, schemas.check(schema, arguments))
        return filled

    async def invoke(arguments: Arguments) -> Any:
        call = current_call()
        # A copy, so that a tool which changes its arguments cannot change the record of them.
        values = convert(json.loads(json.dumps(arguments, default=str)))
        positional = []
        for parameter in inspect.signature(function).parameters.values():
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(values.pop(parameter.name, parameter.default))
        return as_result(await call_tool_code(call, function, *positional, **values))

    return ToolSpec(
        name=name,
        description=str(options.get("description") or docstring.description),
        parameters=schemas.for_model(schema),
        validate=validate,
        invoke=invoke,
        **place | checked_options(name, options.get),
    )


def as_result(value: Any) -> Any:
    """`{"content": ..., "isError": ...}`, as tools for other programs return it, is a result."""
    match value:
        case {"content": str(content), "isError": bool(failed), **rest} | {
            "content": str(content),
            "is_error": bool(failed),
            **rest,
        }:
            metadata = rest.pop("metadata", None) or {}
            if not rest and isinstance(metadata, Mapping):
                return ToolResult(content, failed, metadata)
    return value


def checked_options(name: str, get: Callable[[str], Any]) -> dict[str, Any]:
    """What `@tool` and a `ToolConfig` both may say, as fields of a spec."""
    options: dict[str, Any] = {}
    if effect := get("effect"):
        options["effect"] = one_of(EFFECTS, effect, f"The effect of {name}")
    if origin := get("origin"):
        options["origin"] = one_of(ORIGINS, origin, f"The origin of {name}")
    if category := get("category"):
        options["category"] = str(category)
    if (offered := get("offered")) is not None:
        options["offered"] = bool(offered)
    if requires := get("requires"):
        options["requires"] = (requires,) if isinstance(requires, str) else tuple(requires)
    if (timeout := get("timeout")) is not None:
        if not isinstance(timeout, int | float) or not timeout > 0:
            raise UsageError(f"The timeout of {name} is {timeout!r}. Give a number of seconds.")
        options["timeout"] = timeout
    return options


def _by_hand(name: str, function: Callable[..., Any], parameters: object) -> Schema:
    faults: list[str] = []
    schema = normalise(parameters, faults)
    if schema.get("type", "object") != "object":
        faults.append('parameters.type must be "object"')
    if not faults and "properties" not in schema:
        if loose := [key for key, v in schema.items() if isinstance(v, dict) and "type" in v]:
            if not {"additionalProperties", "propertyNames"}.issuperset(loose):
                faults.append(f'{loose[0]} must be inside "properties"')
    accepted = _named_parameters(function)
    if accepted is not None and (extra := schema.get("properties", {}).keys() - accepted):
        faults.append(f"the function takes no argument {', '.join(sorted(extra))}")
    if faults:
        raise UsageError(f"The schema of {name} is wrong: {'; '.join(faults[:3])}.")
    return schema


def _hides_another(function: Callable[..., Any]) -> bool:
    """Whether it is a decorator's inner `(*args, **kwargs)`, which says nothing of the tool."""
    kinds = [each.kind for each in inspect.signature(function).parameters.values()]
    passes_on = kinds == [inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD]
    return passes_on and "<locals>" in getattr(function, "__qualname__", "")


def _named_parameters(function: Callable[..., Any]) -> Mapping[str, Any] | None:
    """None where the function takes any name."""
    parameters = inspect.signature(function).parameters
    return None if any(p.kind is p.VAR_KEYWORD for p in parameters.values()) else parameters
