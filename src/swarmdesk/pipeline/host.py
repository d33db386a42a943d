"""The way back from a running tool into its run."""

import asyncio
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from swarmdesk.core.effects import Origin
from swarmdesk.core.results import ToolResult
from swarmdesk.core.side_loop import on_run_loop
from swarmdesk.pipeline.call_request import CallRequest
from swarmdesk.pipeline.questions import Questioner

if TYPE_CHECKING:
    from swarmdesk.pipeline.pipeline import Pipeline


@dataclass
class CallHost:
    """What one call may ask of its run: other tools, copies of its agent, and the user."""

    pipeline: "Pipeline"
    request: CallRequest
    origin: Origin | None = None
    """What the inner calls have read, which the outer call's result may now hold."""
    queued: list[str] = field(default_factory=list)
    made: int = 0
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)

    def __post_init__(self) -> None:
        pipeline, request = self.pipeline, self.request
        masker = pipeline.settings.masker
        self._questioner = Questioner(
            pipeline.journal, pipeline.activities, masker, request.call_id, request.wait
        )

    @property
    def context(self) -> dict[str, Any]:
        return self.pipeline.context.values

    def ask_user(self, text: str, choices: Sequence[str], *, free: bool) -> Future[str]:
        asking = self._questioner.ask(text, choices, free=free)
        return asyncio.run_coroutine_threadsafe(asking, self.loop)

    @property
    def sees_images(self) -> bool:
        return self.request.caller.sees_images

    @property
    def depth(self) -> int:
        return self.request.caller.depth

    @on_run_loop
    async def call_tool(self, name: str, arguments: Mapping[str, Any]) -> ToolResult:
        self.made += 1
        call_id = f"{self.request.call_id}.{self.made}"
        inner = self.request.inner(call_id, name, arguments, wait=self.pipeline.attended)
        result = await self.pipeline.call(inner)
        if not self.pipeline.journal.calls[call_id].has_ended:
            self.queued.append(call_id)
        if result.origin in ("web", "app"):
            self.origin = "app"  # Not "web": a script's output must not vouch for URLs.
        return result

    @on_run_loop
    async def ask_copies(self, messages: Sequence[str]) -> list[ToolResult]:
        return await self.request.caller.ask_copies(self.request.call_id, messages)
