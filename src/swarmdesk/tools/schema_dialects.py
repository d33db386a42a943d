"""Reading the dialects of JSON Schema that people write, as plain draft 2020-12."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]

_TYPES = {"object", "array", "string", "number", "integer", "boolean", "null"}
_TYPE_ALIASES = {
    "dict": "object",
    "list": "array",
    "tuple": "array",
    "str": "string",
    "float": "number",
    "double": "number",
    "int": "integer",
    "bool": "boolean",
}
_BY_NAME = {"properties", "patternProperties", "$defs", "definitions", "dependentSchemas"}
_IN_A_LIST = {"anyOf", "oneOf", "allOf", "prefixItems"}
_SINGLE = {"items", "additionalProperties", "not", "if", "then", "else", "contains"}
_SINGLE |= {"propertyNames", "unevaluatedProperties", "unevaluatedItems"}
_NUMBERS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
_NUMBERS |= {"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"}
_KINDS: dict[str, tuple[type, str]] = {
    **dict.fromkeys(_BY_NAME, (Mapping, "an object")),
    **dict.fromkeys([*_IN_A_LIST, "enum", "required"], (list, "a list")),
    **dict.fromkeys(["description", "format", "pattern", "$ref"], (str, "a text")),
}
_MOST_EXPANSIONS = 200


def normalise(schema: Any, faults: list[str] | None = None) -> Schema:
    """A copy that a validator can use. What makes no sense is left out, and named in `faults`."""
    found = [] if faults is None else faults

    def visit(node: Any, place: str) -> Any:
        if isinstance(node, bool):
            return node
        if not isinstance(node, Mapping):
            found.append(f'{place} must be a schema, such as {{"type": "string"}}')
            return {}
        plain: Schema = {}
        for key, value in _modern(node).items():
            if fault := _fault(key, value, schema):
                found.append(f"{place}.{key} {fault}")
            elif key in _BY_NAME:
                plain[key] = {str(n): visit(v, f"{place}.{key}.{n}") for n, v in value.items()}
            elif key in _IN_A_LIST:
                plain[key] = [visit(each, f"{place}.{key}") for each in value]
            else:
                plain[key] = visit(value, f"{place}.{key}") if key in _SINGLE else value
        return plain

    result = visit(schema, "parameters")
    return result if isinstance(result, dict) else {}


def inline(schema: Any, document: Any) -> Any:
    """`schema` with each `$ref` replaced by its target in `document`.

    A reference to an enclosing schema, or one past a generous number, becomes a bare type.
    """
    left = _MOST_EXPANSIONS

    def visit(node: Any, within: tuple[str, ...]) -> Any:
        nonlocal left
        if not isinstance(node, Mapping):
            return node
        own = {k: v for k, v in node.items() if k not in ("$ref", "$defs", "definitions")}
        own = map_subschemas(own, lambda each: visit(each, within))
        reference = node.get("$ref")
        target = follow(reference, document) if isinstance(reference, str) else None
        if not isinstance(target, Mapping):
            return own
        if reference in within or left <= 0:
            name = str(reference).rpartition("/")[2].strip("#") or "object"
            kind = {"type": target["type"]} if "type" in target else {}
            return {**kind, "description": f"A nested {name}.", **own}
        left -= 1
        return {**visit(target, (*within, str(reference))), **own}

    return visit(schema, ())


def follow(reference: str, document: Any) -> Any:
    """What a `#/...` pointer names, or None. Nothing is ever fetched."""
    if reference != "#" and not reference.startswith("#/"):
        return None
    for step in unquote(reference).split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        if isinstance(document, list) and key.isdecimal() and int(key) < len(document):
            document = document[int(key)]
        elif isinstance(document, Mapping) and key in document:
            document = document[key]
        else:
            return None
    return document


def map_subschemas(node: Mapping[str, Any], change: Callable[[Any], Any]) -> Schema:
    """A copy with `change` applied to the schemas directly inside, and never to data or names."""
    changed = dict(node)
    for key, value in node.items():
        if key in _BY_NAME and isinstance(value, Mapping):
            changed[key] = {name: change(each) for name, each in value.items()}
        elif (key in _IN_A_LIST or key == "items") and isinstance(value, list):
            changed[key] = [change(each) for each in value]
        elif key in _SINGLE and isinstance(value, Mapping):
            changed[key] = change(value)
    return changed


def merge_all_of(node: Schema) -> Schema:
    """One object schema in place of several that must all hold."""
    merged = {key: value for key, value in node.items() if key != "allOf"}
    for part in (merge_all_of(each) for each in node.get("allOf", ()) if isinstance(each, dict)):
        properties = {**part.get("properties", {}), **merged.get("properties", {})}
        required = list(dict.fromkeys([*part.get("required", ()), *merged.get("required", ())]))
        merged = {**part, **merged}
        merged |= {"properties": properties} if properties else {}
        merged |= {"required": required} if required else {}
    return merged


def _modern(node: Mapping[str, Any]) -> Schema:
    """The spellings of older drafts, of OpenAPI 3.0 and of Python, in today's."""
    new = {}
    for key, value in node.items():
        is_given = value is not None or key in ("default", "const")
        if is_given and key not in ("$schema", "$id", "nullable"):
            new[key] = list(value) if isinstance(value, tuple) else value
    if "type" in new:
        given = new["type"] if isinstance(new["type"], list) else [new["type"]]
        names = [str(each).lower() for each in given]
        if node.get("nullable") is True:
            names.append("null")
        names = list(dict.fromkeys(_TYPE_ALIASES.get(name, name) for name in names))
        new["type"] = names[0] if len(names) == 1 else names
        if "any" in names:
            del new["type"]
    if isinstance(new.get("items"), list):
        new["prefixItems"], new["items"] = new["items"], new.pop("additionalItems", {})
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(new.get(exclusive), bool) and new.pop(exclusive) and bound in new:
            new[exclusive] = new.pop(bound)
    if isinstance(new.get("required"), bool):
        del new["required"]
    properties = new.get("properties")
    if isinstance(properties, Mapping):
        flagged = [
            n for n, p in properties.items() if isinstance(p, dict) and p.get("required") is True
        ]
        if flagged and "required" not in new:
            new["required"] = flagged
    return new


def _fault(key: str, value: Any, root: Any) -> str | None:
    if key in _KINDS and not isinstance(value, _KINDS[key][0]):
        return f"must be {_KINDS[key][1]}"
    if key == "type":
        names = value if isinstance(value, list) else [value]
        if not names or not _TYPES.issuperset(names):
            return f"is {value!r}, and must be one of {', '.join(sorted(_TYPES))}"
    elif key in _NUMBERS:
        if (
            isinstance(value, bool)
            or not isinstance(value, int | float)
            or not abs(value) < math.inf
        ):
            return "must be a number"
    elif key == "required" and not all(isinstance(each, str) for each in value):
        return "must be a list of names"
    elif (key in _IN_A_LIST or key == "enum") and not value:
        return "must not be empty"
    elif key == "$ref" and follow(value, root) is None:
        return f"is {value!r}, which is not in this schema"
    elif key in ("pattern", "patternProperties"):
        try:
            for pattern in [value] if key == "pattern" else value:
                re.compile(pattern)
        except re.error as error:
            return f"is not a regular expression that Python reads ({error})"
    return None
