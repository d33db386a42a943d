"""Where agency-swarm meets Swarmdesk: a model and an agent that answer from our journal.

The framework runs the loop, SendMessage and Handoff. It is shown only the current message, and
without streaming: its history is not append-only and its stream swallows errors, so the history
and the events are ours.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import agency_swarm
from agents import (
    AgentOutputSchemaBase,
    FunctionTool,
    Model,
    ModelResponse,
    ModelSettings,
    RunContextWrapper,
    Tool,
    Usage,
)
from agents.tool_context import ToolContext
from openai.types.responses import (
    Response,
    ResponseCompletedEvent,
    ResponseFunctionToolCall,
    ResponseOutputItem,
    ResponseOutputMessage,
    ResponseOutputText,
)

from swarmdesk.core.results import to_result
from swarmdesk.models.wire import calls_in, text_of
from swarmdesk.store.records import Item

# Takes the calls to any other name, which would otherwise end the run with an exception.
UNLISTED = "unlisted_tool"


@dataclass(frozen=True)
class Step:
    """What the framework asks of a model."""

    instructions: str
    items: Sequence[Item]
    settings: ModelSettings
    output_schema: Any
    handoffs: Sequence[Any]
    tools: Sequence[Tool]

    @property
    def reminders(self) -> list[str]:
        """An agent's `system_reminders`, which the framework puts first, for this step alone."""
        leading = takewhile(lambda item: item.get("role") in ("system", "developer"), self.items)
        return [item["content"] for item in leading]

    def answer_format(self) -> dict[str, Any] | None:
        """None where the answer is plain text."""
        schema = self.output_schema
        if schema is None or schema.is_plain_text():
            return None
        strict = schema.is_strict_json_schema()
        return {"name": "answer", "schema": schema.json_schema(), "strict": strict}


class JournalledModel(Model):
    """A model whose replies come from `reply`, whole."""

    def __init__(self, reply: Callable[[Step], Awaitable[list[Item]]]) -> None:
        self._reply = reply

    async def get_response(
        self,
        system_instructions: str | None,
        input: Any,
        model_settings: ModelSettings,
        tools: list[Tool],
        output_schema: Any,
        handoffs: list[Any],
        *_tracing: Any,
        **_unused: Any,
    ) -> ModelResponse:
        given = [{"role": "user", "content": input}] if isinstance(input, str) else input
        items = await self._reply(
            Step(system_instructions or "", given, model_settings, output_schema, handoffs, tools)
        )
        names = {tool.name for tool in tools} | {handoff.tool_name for handoff in handoffs}
        output: list[ResponseOutputItem] = []
        for call in calls_in(items):
            output.append(
                ResponseFunctionToolCall(
                    type="function_call",
                    call_id=call["call_id"],
                    name=call["name"] if call["name"] in names else UNLISTED,
                    arguments=call["arguments"],
                )
            )
        if not output:
            text = ResponseOutputText(type="output_text", text=text_of(items), annotations=[])
            output.append(
                ResponseOutputMessage(
                    id="answer",
                    type="message",
                    role="assistant",
                    status="completed",
                    content=[text],
                )
            )
        return ModelResponse(output=output, usage=Usage(requests=1), response_id=None)

    async def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        whole = await self.get_response(*args, **kwargs)
        response = Response.model_construct(id="answer", output=whole.output, usage=None)
        yield ResponseCompletedEvent.model_construct(type="response.completed", response=response)


class ChosenSchema(AgentOutputSchemaBase):
    """An agent's output type, chosen at each step: a run's own holds only for the user's answer."""

    def __init__(self, choose: Callable[[], AgentOutputSchemaBase]) -> None:
        self._choose = choose

    def is_plain_text(self) -> bool:
        return self._choose().is_plain_text()

    def is_strict_json_schema(self) -> bool:
        return self._choose().is_strict_json_schema()

    def name(self) -> str:
        return self._choose().name()

    def json_schema(self) -> dict[str, Any]:
        return self._choose().json_schema()

    def validate_json(self, json_str: str) -> Any:
        return self._choose().validate_json(json_str)


class PipelinedAgent(agency_swarm.Agent):
    """An agent whose every tool, `send_message` included, leads into the pipeline."""

    def route(
        self, names: Sequence[str], dispatch: Callable[[ToolContext[Any], str], Awaitable[str]]
    ) -> None:
        """The framework indexes its tools at every step, so it gets names only if it acts on them."""
        choice = self.model_settings.tool_choice
        if not (self.hooks or choice or self.tool_use_behavior != "run_llm_again"):
            names = ()
        self._routes: list[Tool] = [
            FunctionTool(name, "", {}, dispatch, strict_json_schema=False)
            for name in (*names, UNLISTED)
        ]

    async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Tool]:
        return self._routes

    async def get_response(self, *args: Any, **kwargs: Any) -> Any:
        result = await super().get_response(*args, **kwargs)
        # SendMessage would pass a typed answer on as Python's repr of it.
        result.final_output = to_result(result.final_output).content
        return result
