"""Agents outside the team, which a guardrail or a tool runs by itself.

Their model calls are counted, limited and journalled like any other. Their text is not shown.
"""

import asyncio
import hashlib
import json
from collections import Counter
from functools import partial
from typing import Any

from agents import Agent, FunctionTool, Model

from swarmdesk.agency.agent_model import model_of, options_of
from swarmdesk.call import active_call
from swarmdesk.core.errors import LimitError
from swarmdesk.models.client import Models
from swarmdesk.models.spec import ModelSpec
from swarmdesk.models.wire import ModelRequest, function_call
from swarmdesk.pipeline.pipeline import Pipeline
from swarmdesk.runtime.bridge import JournalledModel, PipelinedAgent, Step
from swarmdesk.runtime.flows import handoff_tool
from swarmdesk.runtime.invocation import Invocation, current_invocation
from swarmdesk.store.records import Item, StepRecord

_CONVERSATION = "aside"


class SideAgents:
    """Gives such agents their models, for one run."""

    def __init__(self, pipeline: Pipeline, models: Models) -> None:
        self._pipeline = pipeline
        self._models = models
        self._loop = asyncio.get_running_loop()
        self._asked: Counter[str] = Counter()

    def model_for(self, agent: Agent[Any]) -> Model | None:
        """None for one of the team, and for one with a hosted tool or a model class of its own."""
        has_hosted_tool = not all(isinstance(tool, FunctionTool) for tool in agent.tools)
        if isinstance(agent, PipelinedAgent) or has_hosted_tool:
            return None
        spec = model_of(agent, self._pipeline.settings)
        return JournalledModel(partial(self._reply, agent, spec)) if spec else None

    async def _reply(self, agent: Agent[Any], spec: ModelSpec, step: Step) -> list[Item]:
        invocation, journal = current_invocation.get(), self._pipeline.journal
        request = _request(agent, step)
        within = _activity(invocation)
        # Keyed by what is asked, so that a guardrail gives the same verdict when a run is resumed.
        asked = json.dumps([within, request.instructions, request.items], default=str)
        digest = hashlib.sha256(asked.encode()).hexdigest()[:16]
        self._asked[digest] += 1
        path = f"{_CONVERSATION}-{digest}-{self._asked[digest]}"
        for known in journal.steps:
            if (known.path, known.kind) == (path, "reply"):
                return known.items
        blank = StepRecord(
            conversation=_CONVERSATION,
            path=path,
            position=0,
            kind="reply",
            agent=agent.name,
            items=[],
        )
        # A client belongs to one loop, and a blocking tool runs its agent on a loop of its own.
        at_home = asyncio.get_running_loop() is self._loop
        models = self._models if at_home else Models(self._pipeline.settings, journal)
        try:
            ask = partial(
                models.ask, request=request, step=blank, parent=invocation.parent, stream=False
            )
            return (await models.with_fallbacks(spec, blank, invocation.parent, ask)).items
        except LimitError as error:
            if not at_home:
                raise
            with self._pipeline.activities.running(path, within):
                await self._pipeline.activities.stop(path, error)
        finally:
            if not at_home:
                await models.close()


def _activity(invocation: Invocation) -> str:
    """The tool call that runs the side agent or, for a guardrail, the invocation itself."""
    call = active_call.get(None)
    is_own = call is not None and call.id.partition(".")[0] in invocation.calls
    return call.id if call and is_own else invocation.path


def _request(agent: Agent[Any], step: Step) -> ModelRequest:
    tools = []
    for tool in step.tools:
        if isinstance(tool, FunctionTool):
            schema = tool.params_json_schema
            tools.append({"name": tool.name, "description": tool.description, "parameters": schema})
    return ModelRequest(
        instructions=step.instructions,
        items=list(filter(None, map(_plain, step.items))),
        tools=[*tools, *map(handoff_tool, step.handoffs)],
        options=options_of(agent, step.settings),
        output_schema=step.answer_format(),
    )


def _plain(item: Item) -> Item | None:
    """An item without the framework's ids and labels, which providers refuse."""
    if item.get("type") == "function_call":
        return function_call(item["call_id"], item["name"], item["arguments"])
    if item.get("type") == "function_call_output":
        return {name: item[name] for name in ("type", "call_id", "output")}
    if "role" not in item:
        return None
    content = item["content"]
    if not isinstance(content, str) and all("text" in part for part in content):
        content = "".join(part["text"] for part in content)
    return {"role": item["role"], "content": content}
