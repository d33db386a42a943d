"""JSON Schemas: shaping them for the model, and checking arguments against them."""

import copy
import json
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from swarmdesk.core.errors import ToolError
from swarmdesk.tools.schema_dialects import (
    Schema,
    follow,
    inline,
    map_subschemas,
    merge_all_of,
    normalise,
)
from swarmdesk.tools.spec import Arguments

if TYPE_CHECKING:
    from jsonschema import ValidationError as SchemaFault
    from pydantic import ValidationError

# Any other keyword tells a model nothing, or is refused by some provider. All are still checked.
_SHOWN = {
    *("type", "description", "enum", "const", "default", "format", "pattern"),
    *("properties", "required", "additionalProperties", "minProperties", "maxProperties"),
    *("items", "prefixItems", "minItems", "maxItems", "uniqueItems", "minLength", "maxLength"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("anyOf", "oneOf", "allOf"),
}
_SHOWN_AT_THE_TOP = ("properties", "required", "additionalProperties")
_UNPORTABLE_PATTERN = re.compile(r"\(\?[^:]|\\[1-9AZ]")
_MOST_FAULTS = 8


def for_model(schema: Mapping[str, Any]) -> Schema:
    """The schema of a tool's arguments, short and in a form that providers accept."""
    plain = normalise(schema)
    top = merge_all_of(inline(plain, plain))
    # A choice at the top is refused by OpenAI and Anthropic, so its arguments are shown together.
    for option in (*top.get("anyOf", ()), *top.get("oneOf", ())):
        if isinstance(option, dict):
            offered = merge_all_of(option).get("properties", {})
            top["properties"] = {**offered, **top.get("properties", {})}
    shown = _slim({key: top[key] for key in _SHOWN_AT_THE_TOP if key in top})
    return {"type": "object", "properties": {}, **shown}


def check(schema: Mapping[str, Any], arguments: Arguments) -> Arguments:
    """Give the arguments back unchanged, or raise an error that names each wrong one."""
    import jsonschema
    from referencing import Registry

    # An empty registry keeps a `$ref` from being fetched over the network.
    validator = jsonschema.Draft202012Validator(normalise(schema), registry=Registry())
    faults: list[str] = []
    for fault in validator.iter_errors(arguments):
        faults += _explain(fault)
    if faults:
        raise invalid_arguments(list(dict.fromkeys(faults)))
    return arguments


def with_defaults(schema: Schema, value: Any, root: Schema | None = None) -> Any:
    """`value` with the default of each property that it leaves out, at any depth."""
    root = root or schema
    node = _whole(schema, root)
    if isinstance(value, list) and isinstance(node.get("items"), dict):
        return [with_defaults(node["items"], each, root) for each in value]
    if not isinstance(value, dict):
        return value
    filled = dict(value)
    for name, inner in node.get("properties", {}).items():
        if name in value:
            filled[name] = with_defaults(_whole(inner, root), value[name], root)
        elif "default" in (inner := _whole(inner, root)):
            filled[name] = copy.deepcopy(inner["default"])
    return filled


def refuse_unknown(arguments: Arguments, known: Mapping[str, Any]) -> None:
    """Raise for an argument that the tool lacks, naming the likely one."""
    if unknown := sorted(arguments.keys() - known):
        raise invalid_arguments([_unknown(name, known) for name in unknown])


def pydantic_faults(error: "ValidationError", *place: str) -> list[str]:
    """Each fault as `argument: what is wrong`."""
    return [
        f"{'.'.join(map(str, (*place, *each['loc']))) or 'arguments'}: {each['msg']}"
        for each in error.errors()
    ]


def invalid_arguments(faults: list[str]) -> ToolError:
    """The error that tells a model what to correct."""
    listed = "; ".join(faults[:_MOST_FAULTS])
    return ToolError(f"Invalid arguments. {listed}. Correct them and call again.")


def _whole(node: Any, root: Schema) -> Schema:
    if not isinstance(node, dict):
        return {}
    target = follow(node["$ref"], root) if "$ref" in node else None
    return merge_all_of({**target, **node} if isinstance(target, dict) else node)


def _explain(fault: "SchemaFault") -> Iterator[str]:
    path = [str(step) for step in fault.absolute_path]
    schema: Any = fault.schema
    given: Any = fault.instance
    if fault.validator == "required":
        for name in schema["required"]:
            if name not in given:
                kind = _whole(schema.get("properties", {}).get(name), {}).get("type")
                yield f"{'.'.join([*path, name])}: is required{f' ({kind})' if kind else ''}"
    elif fault.validator == "additionalProperties" and "patternProperties" not in schema:
        known = schema.get("properties", {})
        yield from (_unknown(".".join([*path, name]), known) for name in given if name not in known)
    elif fault.context:
        # Of a choice, the options of the right type say most about what is wrong.
        wrong_type = [e for e in fault.context if e.validator == "type" and not e.relative_path]
        if nearer := [each for each in fault.context if each not in wrong_type]:
            for each in nearer[:3]:
                yield from _explain(each)
        else:
            kinds = " or ".join(repr(each.validator_value) for each in wrong_type)
            yield f"{'.'.join(path) or 'arguments'}: {repr(given)[:80]} is not of type {kinds}"
    else:
        # The message starts with the value, which may be long enough to hide what was expected.
        value = repr(given)
        message = fault.message.replace(value, f"{value[:80]}…") if value[80:] else fault.message
        yield f"{'.'.join(path) or 'arguments'}: {message[:400]}"


def _unknown(name: str, known: Mapping[str, Any]) -> str:
    return f"{name}: no such argument (it takes: {', '.join(known) or 'none'})"


def _slim(node: Any) -> Schema:
    if not isinstance(node, dict):
        return {}
    node = merge_all_of(node)
    slim = map_subschemas({key: value for key, value in node.items() if key in _SHOWN}, _slim)
    for key in ("default", "enum", "const"):
        if key in slim and not _is_json(slim[key]):
            del slim[key]
    if slim.get("default") in (None, [], {}, ""):
        slim.pop("default", None)
    if _UNPORTABLE_PATTERN.search(slim.get("pattern", "")):
        del slim["pattern"]
    if "array" in slim.get("type", ()) and not isinstance(slim.get("items"), dict):
        slim["items"] = {}  # OpenAI refuses an array without it.
    if "required" in slim:
        named = [name for name in slim["required"] if name in slim.get("properties", {})]
        slim["required"] = list(dict.fromkeys(named))
    options = [each for each in slim.get("anyOf", ()) if each != {"type": "null"}]
    if len(options) == 1 and "default" in node:
        del slim["anyOf"]  # An argument that may be left out need not also offer null.
        return {**options[0], **slim}
    return slim


def _is_json(value: object) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return True
