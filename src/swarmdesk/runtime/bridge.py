"""Where agency-swarm meets Swarmdesk: a model and an agent that answer from our journal.

The framework runs the loop, SendMessage and Handoff. It is shown only the current message, and
without streaming: its history is not append-only and its stream swallows errors, so the history
and the events are ours.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

import agency_swarm
from agents import FunctionTool, Model, ModelResponse, ModelSettings, RunContextWrapper, Tool, Usage
from agents.tool_context import ToolContext
from openai.types.responses import (
    ResponseFunctionToolCall,
    ResponseOutputItem,
    ResponseOutputMessage,
    ResponseOutputText,
)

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

    def answer_format(self) -> dict[str, Any] | None:
        """None where the answer is plain text."""
        schema = self.output_schema
        if schema is None or schema.is_plain_text():
            return None
        strict = schema.is_strict_json_schema()
        return {"name": "answer", "schema": schema.json_schema(), "strict": strict}


class JournalledModel(Model):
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
            Step(system_instructions or "", given, model_settings, output_schema, handoffs)
        )
        names = {tool.name for tool in tools} | {handoff.tool_name for handoff in handoffs}
        output: list[ResponseOutputItem] = [
            ResponseFunctionToolCall(
                type="function_call",
                call_id=call["call_id"],
                name=call["name"] if call["name"] in names else UNLISTED,
                arguments=call["arguments"],
            )
            for call in calls_in(items)
        ]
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

    def stream_response(self, *_args: Any, **_kwargs: Any) -> AsyncIterator[Any]:
        raise NotImplementedError("Swarmdesk streams its own events. Use swarmdesk.Desk.")


class PipelinedAgent(agency_swarm.Agent):
    """An agent whose every tool, `send_message` included, leads into the pipeline."""

    def route(
        self, names: Sequence[str], dispatch: Callable[[ToolContext[Any], str], Awaitable[str]]
    ) -> None:
        self._routes: list[Tool] = [
            FunctionTool(name, "", {}, dispatch, strict_json_schema=False)
            for name in (*names, UNLISTED)
        ]

    async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Tool]:
        return self._routes
