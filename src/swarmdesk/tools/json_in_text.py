"""Lists and objects that a model wrote as JSON inside a string."""

import contextlib
import json
from collections.abc import Mapping
from typing import Any

_OPENERS = {"[": "array", "{": "object"}


def decoded(value: Any, schema: object) -> Any:
    """`value` with such strings read, wherever the schema wants a list or an object and no text."""
    if not isinstance(schema, Mapping):
        return value
    options = [schema, *schema.get("anyOf", ()), *schema.get("oneOf", ())]
    options = [each for each in options if isinstance(each, Mapping)]

    def option_for(kind: str) -> Mapping[str, Any]:
        return next((each for each in options if kind in each.get("type", ())), {})

    if isinstance(value, str) and (kind := _OPENERS.get(value.lstrip()[:1])):
        if option_for(kind) and not option_for("string"):
            with contextlib.suppress(ValueError, RecursionError):
                read = json.loads(value)
                json.dumps(read, allow_nan=False)
                value = read
    if isinstance(value, list):
        items = option_for("array").get("items")
        return [decoded(each, items) for each in value] if items else value
    if isinstance(value, dict) and (properties := option_for("object").get("properties")):
        return {name: decoded(each, properties.get(name)) for name, each in value.items()}
    return value
