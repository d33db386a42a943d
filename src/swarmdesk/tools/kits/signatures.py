"""A kit function's description and JSON Schema, from its source.

A hint that cannot be understood without running the code accepts any value.
"""

import ast
import json
import re
from typing import Any

from swarmdesk.tools.kits.manifest import KitError
from swarmdesk.tools.kits.sources import Definition, Sources
from swarmdesk.tools.python.signatures import read_docstring
from swarmdesk.tools.schema_dialects import Schema

_UNKNOWN: Any = object()
_DEEPEST = 12
_PLAIN: dict[str, Schema] = {
    "str": {"type": "string"},
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "decimal": {"type": "number"},
    "bool": {"type": "boolean"},
    "bytes": {"type": "string"},
    "path": {"type": "string"},
    "uuid": {"type": "string", "format": "uuid"},
    "date": {"type": "string", "format": "date"},
    "time": {"type": "string", "format": "time"},
    "datetime": {"type": "string", "format": "date-time"},
}
_ARRAYS = {"list", "set", "frozenset", "tuple", "sequence", "iterable", "collection"}
_OBJECTS = {"dict", "mapping", "mutablemapping"}
_WRAPPERS = {"annotated", "required", "notrequired", "readonly"}
_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}


def read_signature(sources: Sources, module: str, name: str) -> tuple[str, Schema]:
    """The first paragraph of the function's docstring, and the schema of its arguments."""
    file = f"tools/{module.replace('.', '/') or '__init__'}.py"
    if sources.file(module) is None:
        raise KitError(f"The kit has no {file}. Correct the tool's `path`.")
    found = sources.find(module, name)
    if not found or not isinstance(found.node, ast.FunctionDef | ast.AsyncFunctionDef):
        raise KitError(f"{file} defines no function {name}. Correct the tool's `path`.")
    docstring, arguments = read_docstring(ast.get_docstring(found.node)), found.node.args
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [*[None] * (len(positional) - len(arguments.defaults)), *arguments.defaults]
    hints = _Hints(sources)
    properties, required = {}, []
    for argument, default in zip(
        [*positional, *arguments.kwonlyargs], [*defaults, *arguments.kw_defaults], strict=True
    ):
        schema = hints.with_default(argument.annotation, default, found.module)
        if note := docstring.arguments.get(argument.arg):
            schema["description"] = note
        properties[argument.arg] = schema
        if default is None:
            required.append(argument.arg)
    summary = re.split(r"\n\s*\n|\n:", docstring.description)[0]
    others = {"additionalProperties": arguments.kwarg is not None}
    return " ".join(summary.split()), _object(properties, required) | others


class _Hints:
    """Turns type hints into schemas from their syntax, since the code may not be run."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._open: list[ast.AST] = []
        """The definitions being read, so that one which holds itself comes to an end."""

    def with_default(self, hint: ast.expr | None, default: ast.expr | None, module: str) -> Schema:
        schema, value = self.schema(hint, module), _literal(default)
        if value is None and schema:
            schema = _any_of([schema, {"type": "null"}])
        return schema if value is _UNKNOWN else {**schema, "default": value}

    def schema(self, hint: ast.AST | None, module: str) -> Schema:
        match hint:
            case ast.Constant(value=None):
                return {"type": "null"}
            case ast.Constant(value=str(text)):
                try:
                    return self.schema(ast.parse(text.strip(), mode="eval").body, module)
                except (SyntaxError, ValueError):
                    return {}
            case ast.BinOp(op=ast.BitOr()):
                return _any_of([self.schema(hint.left, module), self.schema(hint.right, module)])
            case ast.Subscript():
                inner = hint.slice.elts if isinstance(hint.slice, ast.Tuple) else [hint.slice]
                return self._generic(_name(hint.value), inner, module)
            case ast.Name() if found := self._sources.find(module, hint.id):
                return self._defined(found)
            case ast.Name() | ast.Attribute():
                return dict(_PLAIN.get(_name(hint)) or self._generic(_name(hint), [], module))
        return {}

    def _generic(self, name: str, inner: list[ast.expr], module: str) -> Schema:
        if name == "literal":
            return _enumeration([_literal(each) for each in inner])
        if name in _WRAPPERS and inner:
            notes = [note for each in inner[1:] if (note := _description(each))]
            return self.schema(inner[0], module) | ({"description": notes[0]} if notes else {})
        repeats = bool(inner) and isinstance(inner[-1], ast.Constant) and inner[-1].value is ...
        parts = [self.schema(each, module) for each in (inner[:1] if repeats else inner)]
        if name in ("optional", "union") and parts:
            return _any_of([*parts, {"type": "null"}] if name == "optional" else parts)
        if name in _ARRAYS:
            fixed = name == "tuple" and parts and not repeats
            length = {"minItems": len(parts), "maxItems": len(parts)} if fixed else {}
            return {"type": "array", "items": _any_of(parts), **length}
        if name in _OBJECTS:
            values = {"additionalProperties": parts[-1]} if parts and parts[-1] else {}
            return {"type": "object", **values}
        return {}

    def _defined(self, found: Definition) -> Schema:
        if found.node in self._open or len(self._open) > _DEEPEST:
            return {}
        self._open.append(found.node)
        try:
            if isinstance(found.node, ast.ClassDef):
                return self._class(found.node, found.module)
            return self.schema(found.node, found.module)
        finally:
            self._open.pop()

    def _class(self, node: ast.ClassDef, module: str) -> Schema:
        if any(_name(base).endswith("enum") for base in node.bases):
            members = [each.value for each in node.body if isinstance(each, ast.Assign)]
            return _enumeration([_literal(each) for each in members])
        properties: dict[str, Schema] = {}
        required: dict[str, bool] = {}
        for base in node.bases:
            inherited = self.schema(base, module)
            properties |= inherited.get("properties", {})
            required |= dict.fromkeys(inherited.get("required", ()), True)
        total = not any(k.arg == "total" and _literal(k.value) is False for k in node.keywords)
        for each in node.body:
            if not (isinstance(each, ast.AnnAssign) and isinstance(each.target, ast.Name)):
                continue
            name, wrapper = each.target.id, _name(each.annotation)
            if name.startswith("_") or wrapper == "classvar":
                continue
            default = _field_default(each.value)
            properties[name] = self.with_default(each.annotation, default, module)
            if isinstance(each.value, ast.Call) and (note := _description(each.value)):
                properties[name]["description"] = note
            expected = wrapper == "required" or (total and wrapper != "notrequired")
            required[name] = default is None and expected
        return (
            _object(properties, [name for name in required if required[name]]) if properties else {}
        )


def _object(properties: dict[str, Schema], required: list[str]) -> Schema:
    return {"type": "object", "properties": properties} | (
        {"required": required} if required else {}
    )


def _any_of(options: list[Schema]) -> Schema:
    flat = []
    for option in options:
        flat += option.get("anyOf", [option])
    distinct = [each for index, each in enumerate(flat) if each not in flat[:index]]
    if not distinct or {} in distinct:
        return {}
    return distinct[0] if len(distinct) == 1 else {"anyOf": distinct}


def _enumeration(values: list[Any]) -> Schema:
    if not values or any(value is _UNKNOWN for value in values):
        return {}
    kinds = {_JSON_TYPES.get(type(value)) for value in values}
    kind = kinds.pop() if len(kinds) == 1 else None
    return {"enum": values} | ({"type": kind} if kind else {})


def _name(node: ast.AST) -> str:
    """`typing.List[int]` gives `list`."""
    if isinstance(node, ast.Subscript | ast.Call):
        return _name(node.value if isinstance(node, ast.Subscript) else node.func)
    return str(getattr(node, "id", None) or getattr(node, "attr", "")).lower()


def _literal(node: ast.expr | None) -> Any:
    try:
        return json.loads(json.dumps(ast.literal_eval(node or ""), allow_nan=False))
    except (ValueError, TypeError, SyntaxError):
        return _UNKNOWN


def _description(node: ast.expr) -> str | None:
    """A bare text, or that of a `Field(description=...)`."""
    given = [k.value for k in getattr(node, "keywords", ()) if k.arg == "description"]
    text = _literal(given[0] if given else node)
    return text if isinstance(text, str) else None


def _field_default(value: ast.expr | None) -> ast.expr | None:
    if not (isinstance(value, ast.Call) and _name(value) == "field"):
        return value
    given = [
        *value.args[:1],
        *(k.value for k in value.keywords if (k.arg or "").startswith("default")),
    ]
    return next((each for each in given if getattr(each, "value", None) is not ...), None)
