"""Turning any tool written in Python into a spec."""

import inspect
from typing import Any
from weakref import WeakKeyDictionary

from agency_swarm.tools import BaseTool
from agents import FunctionTool
from pydantic import ValidationError

from swarmdesk.call import Call, current_call
from swarmdesk.core.effects import Intent
from swarmdesk.core.errors import UsageError
from swarmdesk.tools import framework_internals, function_tools, schemas
from swarmdesk.tools.python.functions import checked_options, from_function
from swarmdesk.tools.python.running import call_tool_code
from swarmdesk.tools.spec import Arguments, ToolSpec

_parameters: WeakKeyDictionary[type, dict[str, Any]] = WeakKeyDictionary()


def to_spec(tool: object, **place: Any) -> ToolSpec:
    """`place` is the spec's `category`, `source` and `line`."""
    if isinstance(tool, FunctionTool):
        written = framework_internals.written_as(tool)
        spec = _from_class(written, place) if is_tool_class(written) else None
        return function_tools.from_function_tool(tool, spec, place)
    if is_tool_class(tool):
        return _from_class(tool, place)
    kind = tool if isinstance(tool, type) else type(tool)
    if kind.__module__.startswith("agents."):
        raise UsageError(
            f"{kind.__name__} runs at the model's provider or in the framework, where Swarmdesk "
            "cannot ask for consent or keep a record. Remove it from the agent's tools."
        )
    if callable(tool) and not isinstance(tool, type):
        return from_function(tool, **place)
    raise UsageError(f"{kind.__name__} is not a tool. Give a BaseTool's class, or a function.")


def is_tool_class(value: object) -> bool:
    """Whether a value is a `BaseTool` class, not an instance of one."""
    # Asking `issubclass` of an abstract base class takes longer with each subclass that exists.
    return isinstance(value, type) and BaseTool in value.__mro__


def _from_class(tool: Any, place: dict[str, Any]) -> ToolSpec:
    if inspect.isabstract(tool):
        missing = ", ".join(sorted(tool.__abstractmethods__))
        raise UsageError(f"{tool.__name__} has no method {missing}. Add it.")
    config = tool.ToolConfig
    if (parameters := _parameters.get(tool)) is None:
        parameters = _parameters[tool] = schemas.for_model(tool.model_json_schema())
    by_name = tool.model_config.get("validate_by_name") or tool.model_config.get("populate_by_name")
    known = {**parameters["properties"], **(tool.model_fields if by_name else {})}

    def build(call: Call, arguments: Arguments) -> Any:
        try:
            instance = tool(**arguments)
        except ValidationError as error:
            raise schemas.invalid_arguments(schemas.pydantic_faults(error)) from None
        if call.framework_context is not None:
            context = function_tools.with_shortcuts(call.framework_context)
            framework_internals.give_context(instance, context)
        return instance

    def validate(arguments: Arguments) -> Arguments:
        call = current_call()
        # The framework ignores an unknown argument, so a misspelt `bcc` would vanish unseen.
        if tool.model_config.get("extra") != "allow":
            schemas.refuse_unknown(arguments, known)
        build(call, arguments)
        return arguments

    async def invoke(arguments: Arguments) -> Any:
        call = current_call()
        return function_tools.plain_output(await call_tool_code(call, build(call, arguments).run))

    async def describe(arguments: Arguments) -> Intent:
        call = current_call()
        intent: Intent = await call_tool_code(call, build(call, arguments).describe_call)
        return intent

    return ToolSpec(
        name=tool.__name__,
        description=inspect.cleandoc(tool.__doc__ or ""),
        parameters=parameters,
        validate=validate,
        invoke=invoke,
        describe=describe if hasattr(tool, "describe_call") else None,
        one_at_a_time=getattr(config, "one_call_at_a_time", False),
        **place | checked_options(tool.__name__, lambda key: getattr(config, key, None)),
    )
