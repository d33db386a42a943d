"""Delegations that go on beside the agent that started them.

Starting one is a call that ends at once. The work is a second call, named after the first, so the
journal answers it or resumes it like any other.
"""

import asyncio
import json
import math
from dataclasses import replace
from functools import partial

from swarmdesk.agency.blueprint import COLLECT
from swarmdesk.call import current_call
from swarmdesk.core.results import ToolResult
from swarmdesk.pipeline.call_request import CallRequest
from swarmdesk.pipeline.pipeline import Pipeline
from swarmdesk.store.records import Item
from swarmdesk.tools import schemas
from swarmdesk.tools.spec import Arguments, ToolSpec

BRANCH = ".background"
"""Ends the id of the call that does the work."""
_ARGUMENTS = {"type": "object", "properties": {}}


def is_background(call: Item) -> bool:
    """Whether a model's call to a delegation asks not to wait."""
    try:
        return json.loads(call["arguments"])["background"] is True
    except (ValueError, KeyError, TypeError):
        return False


class Background:
    """The branches of one invocation. `within` is the activity that waits for it and for them."""

    def __init__(self, pipeline: Pipeline, within: str) -> None:
        self._pipeline = pipeline
        self._within = within
        self._branches: dict[str, asyncio.Future[None]] = {}

    @property
    def uncollected(self) -> list[str]:
        """From the journal, so that it is the same when a run is played again."""
        if not self._branches:
            return []
        calls, collected = self._pipeline.journal.calls, set()
        for call in calls.values():
            if call.name == COLLECT:
                collected.update((call.details or {}).get("collected", ()))
        begun = (name for name, task in self._branches.items() if name in calls or not task.done())
        return [name for name in begun if name not in collected]

    async def begin_task(self, request: CallRequest) -> None:
        """Make the starting call and, if that is allowed, set the work going."""
        pipeline, name = self._pipeline, request.call_id + BRANCH
        starting = asyncio.ensure_future(pipeline.call(request))

        async def work() -> None:
            # Until it has started it waits for the same thing as the starting call.
            with pipeline.activities.running(name, self._within):
                await pipeline.activities.join(name, {request.call_id: starting})
            if (start := pipeline.journal.calls[request.call_id]).status == "done":
                task = {key: value for key, value in start.arguments.items() if key != "background"}
                branch = replace(request, call_id=name, arguments=task, activity=self._within)
                await pipeline.call(branch)

        pipeline.activities.expect(name, self._within)
        self._branches[name] = asyncio.ensure_future(work())
        await starting

    async def finish(self, waiter: str) -> None:
        """Wait until every branch has ended."""
        if self._branches:
            await self._pipeline.activities.join(waiter, self._branches)

    def collector(self) -> ToolSpec:
        """The tool that gives their answers."""
        return ToolSpec(
            name=COLLECT,
            description="Wait for background tasks' answers.",
            parameters=_ARGUMENTS,
            validate=partial(schemas.check, _ARGUMENTS),
            invoke=self._collect,
            effect="read",
            timeout=math.inf,
        )

    async def _collect(self, _arguments: Arguments) -> ToolResult:
        await self.finish(current_call().id)
        names, parts = self.uncollected, []
        for name in names:
            call = self._pipeline.journal.calls[name]
            task = f"{call.arguments['recipient_agent']}, task {name.removesuffix(BRANCH)}"
            parts.append(f"From {task}:\n{call.content}")
        text = "\n\n".join(parts) or "No background task is outstanding."
        return ToolResult(text, metadata={"collected": names})
