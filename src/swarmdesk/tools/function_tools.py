"""Adopting the framework's `FunctionTool`, with what its author attached to it.

The framework wraps a tool in layers that drop its `ToolConfig`, turn its exceptions into plain text
and run it in a small thread pool, so we call what its author wrote instead.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from agents import FunctionTool, ToolOutputImage, ToolOutputText
from agents.tool_context import ToolContext
from agents.tool_guardrails import ToolInputGuardrailData, ToolOutputGuardrailData
from pydantic import ValidationError

from swarmdesk.call import Call, current_call
from swarmdesk.core import failures
from swarmdesk.core.concurrency import call_either
from swarmdesk.core.effects import Intent
from swarmdesk.core.errors import SwarmdeskError, ToolError, UsageError
from swarmdesk.core.results import ToolResult
from swarmdesk.tools import framework_internals, schemas
from swarmdesk.tools.mcp import content
from swarmdesk.tools.python.functions import as_result, checked_options, declaration_of
from swarmdesk.tools.python.running import call_tool_code
from swarmdesk.tools.spec import Arguments, ToolSpec

_SWALLOWED = "An error occurred while running the tool."


class _Context(ToolContext[Any]):
    """Tools for OpenSwarm call `self._context.get` and `.set`, which the framework's lacks."""

    def get(self, key: str, default: Any = None) -> Any:
        return self.context.get(key, default)

    def set(self, key: str, value: Any) -> None:
        self.context.set(key, value)


def with_shortcuts(context: ToolContext[Any], **changes: Any) -> ToolContext[Any]:
    """A copy of the framework's context, with the helpers that tools expect on it."""
    extended = object.__new__(_Context)
    vars(extended).update(vars(context), **changes)
    return extended


def is_guarded(tool: object) -> bool:
    """Whether its author has put a condition on its use."""
    return isinstance(tool, FunctionTool) and bool(
        tool.needs_approval
        or tool.is_enabled is not True
        or tool.tool_input_guardrails
        or tool.tool_output_guardrails
    )


def plain_output(value: Any) -> Any:
    """The framework's text and image outputs, or a result's fields, as a result."""
    parts = value if isinstance(value, list) else [value]
    if not parts or not all(isinstance(p, ToolOutputText | ToolOutputImage) for p in parts):
        return as_result(value)
    urls = [part.image_url or "" for part in parts if isinstance(part, ToolOutputImage)]
    images = [url for url in urls if url.startswith("data:")]
    texts = [part.text for part in parts if isinstance(part, ToolOutputText)]
    texts += ["[An image]" if url in images else f"[An image at {url}]" for url in urls]
    return ToolResult("\n".join(texts), images=images)


def from_function_tool(
    tool: FunctionTool, adapted: ToolSpec | None, place: dict[str, Any]
) -> ToolSpec:
    """`adapted` is the spec of the BaseTool that `tool` was made from, if it was."""
    if framework_internals.is_agent(tool):
        raise UsageError(
            f"{tool.name} is an agent made into a tool, whose own calls Swarmdesk cannot check. "
            "Add that agent to the agency's communication_flows instead."
        )
    spec = adapted or _bare_spec(tool, place)

    async def describe(arguments: Arguments) -> Intent:
        context = _context_for(current_call(), tool, arguments)
        if not await _decide(tool.is_enabled, context, context.agent):
            raise ToolError(f"{tool.name} is switched off at present, by its is_enabled.")
        data = ToolInputGuardrailData(context, context.agent)  # type: ignore[arg-type]
        if refusal := await _objection(tool.tool_input_guardrails, data):
            raise ToolError(refusal)
        intent = await spec.describe(arguments) if spec.describe else Intent()
        if await _decide(tool.needs_approval, context, arguments, context.tool_call_id):
            return replace(intent, ask=intent.ask or "The tool's author asks for approval.")
        return intent

    async def invoke(arguments: Arguments) -> Any:
        context = _context_for(current_call(), tool, arguments)
        try:
            value = await spec.invoke(arguments)
        except Exception as error:
            wording = framework_internals.failure_wording(tool)
            ours = isinstance(error, SwarmdeskError) or failures.leaves_outcome_unknown(error)
            if wording is None or ours:
                raise
            raise ToolError(str(await call_either(wording, context, error))) from error
        data = ToolOutputGuardrailData(context, context.agent, value)  # type: ignore[arg-type]
        if objection := await _objection(tool.tool_output_guardrails, data):
            return ToolResult(f"The tool ran, and its result is withheld. {objection}")
        return plain_output(value)

    return replace(
        spec,
        name=tool.name,
        describe=describe,
        invoke=invoke,
        timeout=tool.timeout_seconds or spec.timeout,
        offered=False if tool.defer_loading or tool.is_enabled is False else spec.offered,
        one_at_a_time=getattr(tool, "one_call_at_a_time", spec.one_at_a_time),
    )


def _bare_spec(tool: FunctionTool, place: dict[str, Any]) -> ToolSpec:
    schema = tool.params_json_schema

    async def invoke(arguments: Arguments) -> Any:
        context = _context_for(current_call(), tool, arguments)
        value = await tool.on_invoke_tool(context, json.dumps(arguments))
        swallowed = isinstance(value, str) and value.startswith(_SWALLOWED)
        return ToolResult(value, is_error=True) if swallowed else value

    spec = ToolSpec(
        name=tool.name,
        description=tool.description,
        parameters=schemas.for_model(schema),
        validate=partial(schemas.check, schema),
        invoke=invoke,
        **place,
    )
    if signature := framework_internals.signature_of(tool):
        return _calling_directly(spec, tool, framework_internals.written_as(tool), signature)
    if served := framework_internals.served_by(tool):
        server, listed = served

        async def call_server(arguments: Arguments) -> ToolResult:
            call = current_call()
            return content.result_of(call, await server.call_tool(listed.name, arguments))

        return replace(
            spec, invoke=call_server, origin="app", category=server.name, null_may_clear=True
        )
    return spec


def _calling_directly(
    spec: ToolSpec, tool: FunctionTool, function: Any, signature: Any
) -> ToolSpec:
    model = signature.params_pydantic_model

    def parse(arguments: Arguments) -> Any:
        schemas.refuse_unknown(arguments, model.model_fields)
        try:
            return model(**arguments)
        except ValidationError as error:
            raise schemas.invalid_arguments(schemas.pydantic_faults(error)) from None

    def validate(arguments: Arguments) -> Arguments:
        parse(arguments)
        return arguments

    async def invoke(arguments: Arguments) -> Any:
        call = current_call()
        positional, named = signature.to_call_args(parse(arguments))
        first = [_context_for(call, tool, arguments)] if signature.takes_context else []
        return await call_tool_code(call, function, *first, *positional, **named)

    declared = declaration_of(function)
    return replace(
        spec,
        # The framework's strict form of the schema calls every argument required.
        parameters=schemas.for_model(model.model_json_schema()),
        validate=validate,
        invoke=invoke,
        **(checked_options(tool.name, declared.options.get) if declared else {}),
    )


def _context_for(call: Call, tool: FunctionTool, arguments: Arguments) -> ToolContext[Any]:
    """Through ExecuteTool the framework's context names the outer call."""
    context = call.framework_context
    return with_shortcuts(context, tool_name=tool.name, tool_arguments=json.dumps(arguments))


async def _decide(setting: Any, *arguments: Any) -> bool:
    return bool(await call_either(setting, *arguments) if callable(setting) else setting)


async def _objection(guardrails: Sequence[Any] | None, data: object) -> str | None:
    for guardrail in guardrails or ():
        behavior = (await guardrail.run(data)).behavior
        if behavior["type"] != "allow":
            return str(behavior.get("message") or f"The guardrail {guardrail.get_name()} objected.")
    return None
