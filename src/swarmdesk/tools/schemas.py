"""JSON Schemas: slimming them for the prompt, and checking arguments against them."""

from collections.abc import Mapping
from typing import Any

from swarmdesk.core.errors import ToolError
from swarmdesk.tools.spec import Arguments

_NOISE = {"title", "examples", "$schema", "human_parameter_name", "human_parameter_description"}
_NAMED_SCHEMAS = {"properties", "$defs", "definitions", "patternProperties"}
_LITERALS = {"default", "enum", "const", "required"}


def for_model(schema: Mapping[str, Any]) -> dict[str, Any]:
    """The schema of a tool's arguments, without the bytes that tell a model nothing."""
    slim = _slim({key: value for key, value in schema.items() if key != "description"})
    return {"type": "object", "properties": {}, **slim}


def check(schema: Mapping[str, Any], arguments: Arguments) -> Arguments:
    import jsonschema
    from referencing import Registry

    kind = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    # An empty registry keeps a `$ref` from being fetched over the network.
    faults = [
        f"{'.'.join(map(str, fault.absolute_path)) or 'arguments'}: {fault.message[:300]}"
        for fault in kind(schema, registry=Registry()).iter_errors(arguments)
    ]
    if faults:
        raise invalid_arguments(faults)
    return arguments


def invalid_arguments(faults: list[str]) -> ToolError:
    return ToolError(f"Invalid arguments. {'; '.join(faults[:8])}. Correct them and call again.")


def _slim(node: Any) -> Any:
    if isinstance(node, list):
        return [_slim(each) for each in node]
    if not isinstance(node, Mapping):
        return node
    slim: dict[str, Any] = {}
    for key, value in node.items():
        if key in _NAMED_SCHEMAS and isinstance(value, Mapping):
            slim[key] = {name: _slim(each) for name, each in value.items()}
        elif key not in _NOISE and not (key == "default" and value in (None, [], {}, "")):
            slim[key] = value if key in _LITERALS else _slim(value)
    options = [each for each in slim.get("anyOf", ()) if each != {"type": "null"}]
    if len(options) == 1 and isinstance(options[0], dict) and "default" in node:
        del slim["anyOf"]  # An argument that may be left out need not also offer null.
        return {**options[0], **slim}
    return slim
