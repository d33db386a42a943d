"""Turning agency-swarm's kinds of tool into specs."""

import inspect
import json
from typing import Any

from agency_swarm.tools import BaseTool
from agents import FunctionTool
from pydantic import ValidationError

from swarmdesk.call import current_call
from swarmdesk.core.concurrency import call_either
from swarmdesk.core.effects import EFFECTS, Intent
from swarmdesk.core.errors import UsageError
from swarmdesk.core.settings import one_of
from swarmdesk.tools import schemas
from swarmdesk.tools.functions import from_function
from swarmdesk.tools.spec import Arguments, ToolSpec


def to_spec(tool: object, *, category: str = "general", source: str = "") -> ToolSpec:
    if isinstance(tool, type) and issubclass(tool, BaseTool):
        return _from_class(tool, category, source)
    if isinstance(tool, FunctionTool):
        return _from_function_tool(tool, category, source)
    if inspect.isroutine(tool):
        return from_function(tool, category=category, source=source)
    raise UsageError(
        f"{type(tool).__name__} runs at the model's provider or in the framework, where Swarmdesk "
        "cannot ask for consent or keep a record. Remove it from the agent's tools."
    )


def _from_class(tool: type[BaseTool], category: str, source: str) -> ToolSpec:
    config = tool.ToolConfig
    schema = tool.model_json_schema()

    def build(arguments: Arguments) -> Any:
        try:
            instance = tool(**arguments)
        except ValidationError as error:
            faults = [
                f"{'.'.join(map(str, e['loc'])) or 'arguments'}: {e['msg']}" for e in error.errors()
            ]
            raise schemas.invalid_arguments(faults) from None
        if (context := current_call().framework_context) is not None:
            instance._context = context
        return instance

    def validate(arguments: Arguments) -> Arguments:
        # The framework ignores an unknown argument, so a misspelt `bcc` would vanish unseen.
        known = schema.get("properties", {})
        if tool.model_config.get("extra") != "allow" and (unknown := arguments.keys() - known):
            takes = ", ".join(known) or "none"
            faults = [f"{name}: no such argument (it takes: {takes})" for name in sorted(unknown)]
            raise schemas.invalid_arguments(faults)
        build(arguments)
        return arguments

    async def invoke(arguments: Arguments) -> Any:
        return await call_either(build(arguments).run)

    async def describe(arguments: Arguments) -> Intent:
        intent: Intent = await call_either(build(arguments).describe_call)
        return intent

    effect, needs = getattr(config, "effect", None), getattr(config, "requires", None) or ()
    return ToolSpec(
        name=tool.__name__,
        description=inspect.cleandoc(tool.__doc__ or ""),
        parameters=schemas.for_model(schema),
        validate=validate,
        invoke=invoke,
        describe=describe if hasattr(tool, "describe_call") else None,
        effect=one_of(EFFECTS, effect, f"The effect of {tool.__name__}") if effect else None,
        origin=getattr(config, "origin", None),
        category=getattr(config, "category", category),
        source=source,
        timeout=getattr(config, "timeout", None),
        offered=getattr(config, "offered", None),
        one_at_a_time=getattr(config, "one_call_at_a_time", False),
        requires=(needs,) if isinstance(needs, str) else tuple(needs),
    )


def _from_function_tool(tool: FunctionTool, category: str, source: str) -> ToolSpec:
    async def invoke(arguments: Arguments) -> Any:
        return await tool.on_invoke_tool(current_call().framework_context, json.dumps(arguments))

    return ToolSpec(
        name=tool.name,
        description=tool.description,
        parameters=schemas.for_model(tool.params_json_schema),
        validate=lambda arguments: schemas.check(tool.params_json_schema, arguments),
        invoke=invoke,
        category=category,
        source=source,
        timeout=tool.timeout_seconds,
    )
