"""One run, from its start or from where the journal ends, to its `run_finished`."""

import asyncio
import contextlib
import json
import logging
import threading
from collections.abc import Awaitable, Callable
from dataclasses import replace

from swarmdesk.core.concurrency import call_either
from swarmdesk.core.errors import LimitError, SwarmdeskError, unexpected
from swarmdesk.core.results import to_json
from swarmdesk.events import DecisionsNeeded, Error, RunFinished, Status
from swarmdesk.models.budget import usage_of
from swarmdesk.pipeline.outcomes import close_cut_off_calls, close_open_calls
from swarmdesk.pipeline.pipeline import Pipeline
from swarmdesk.runtime import answers
from swarmdesk.runtime.endings import EXIT_STATUS, actions_of, ids_by_kind
from swarmdesk.store.records import Request

_DECISION_POLL_SECONDS = 0.1
_WIND_DOWN_SECONDS = 0.45

logger = logging.getLogger(__name__)


class Run:
    """Watches the work, and ends it when it is done, can get no further, or is cancelled."""

    def __init__(self, pipeline: Pipeline, agent: str) -> None:
        self.pipeline = pipeline
        self.cancelled = False
        self.output: object = None
        """A typed answer's value."""
        self._journal = pipeline.journal
        self._agent = agent
        self._asked: set[str] = set()
        self._loop = asyncio.new_event_loop()

    def play(self, work: Callable[[], Awaitable[str]]) -> None:
        """Play in a thread and a loop of its own, so that a blocking tool stalls no other run."""

        def to_the_end() -> None:
            with contextlib.closing(self._loop) as loop:
                try:
                    ending = loop.run_until_complete(self._play(work))
                except BaseException as raised:  # Such as `exit()` in a hook, which stops the loop.
                    ending = "failed", "", _as_failure(raised)
                with contextlib.suppress(BaseException):  # The caller must hear of the end.
                    loop.run_until_complete(self._wind_down())
                self._finish(*ending)
                loop.run_until_complete(loop.shutdown_asyncgens())

        threading.Thread(target=to_the_end, daemon=True, name=f"run-{self._journal.run}").start()

    def signal(self, name: str) -> None:
        """From any thread: `cancel` or `detach`."""
        if name == "cancel":
            self.cancelled = True
        elif name == "detach":
            self.pipeline.attended = False
        with contextlib.suppress(RuntimeError):  # It has ended.
            self._loop.call_soon_threadsafe(self.pipeline.activities.changed.set)

    async def _play(
        self, work: Callable[[], Awaitable[str]]
    ) -> tuple[Status, str, SwarmdeskError | None]:
        try:
            return *await self._watch(asyncio.ensure_future(work())), None
        except Exception as raised:
            return "limit" if isinstance(raised, LimitError) else "failed", "", _as_failure(raised)
        finally:
            activities = self.pipeline.activities  # From here on nothing new starts.
            activities.stop_reason = activities.stop_reason or SwarmdeskError("The run has ended.")

    async def _watch(self, work: asyncio.Future[str]) -> tuple[Status, str]:
        activities = self.pipeline.activities
        work.add_done_callback(lambda _: activities.changed.set())
        while not work.done():
            activities.changed.clear()
            if self.cancelled:
                return "cancelled", ""
            blocked = activities.is_blocked()
            if blocked and activities.stop_reason:
                raise activities.stop_reason
            if blocked and not self._wake_decided():
                if not self.pipeline.attended:
                    return "waiting", ""
                self._ask_for_decisions()
            # A decision may also come from another process, which cannot signal this one.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_DECISION_POLL_SECONDS if blocked else None):
                    await activities.changed.wait()
        return "done", work.result()

    def _wake_decided(self) -> bool:
        pending = {each.id for each in self._pending()}
        awaited = self.pipeline.activities.awaited
        decided = [call_id for asked, call_id in awaited.items() if asked not in pending]
        if decided:
            self.pipeline.policy.reload()
        for call_id in decided:
            self.pipeline.activities.wake(call_id)
        return bool(decided)

    def _ask_for_decisions(self) -> None:
        pending = self._pending()
        if not self._asked.issuperset(each.id for each in pending):
            self._asked.update(each.id for each in pending)
            self._journal.emit(DecisionsNeeded(agent=self._agent, **ids_by_kind(pending)))

    def _pending(self) -> list[Request]:
        return self._journal.store.pending_requests(self._journal.thread)

    async def _wind_down(self) -> None:
        """Stop all that is left. The loop is this run's alone, so every other task is ours."""
        if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=_WIND_DOWN_SECONDS)
        closing = [
            asyncio.ensure_future(call_either(close)) for close in self.pipeline.resources.closers()
        ]
        if closing:
            await asyncio.wait(closing, timeout=_WIND_DOWN_SECONDS if self.cancelled else 5)

    def _finish(self, status: Status, text: str, error: SwarmdeskError | None) -> None:
        journal, masker = self._journal, self.pipeline.settings.masker
        try:
            with journal.transaction():
                if status == "cancelled":
                    close_open_calls(journal, masker, "the user stopped the turn.")
                elif status == "done":
                    close_open_calls(journal, masker, "the turn ended first.")
                else:
                    close_cut_off_calls(
                        journal, masker, "The run ended while this call was in progress."
                    )
                text, citations = answers.for_reader(text, journal)
                ending = replace(self._ending(status, text, error), citations=citations)
                if status not in ("cancelled", "done"):
                    ending = replace(ending, **ids_by_kind(self._pending()))
                elif status == "done":
                    ending = replace(ending, output=json.loads(to_json(self.output)))
                if error:
                    journal.emit(Error(agent=self._agent, text=str(error), kind=error.kind))
                journal.set_status(status, masker.text(text))
                journal.emit(ending)
        except Exception as raised:  # Whatever goes wrong, the caller must hear of the end.
            failure = _as_failure(raised)
            journal.emit_unrecorded(Error(agent=self._agent, text=str(failure), kind=failure.kind))
            journal.emit_unrecorded(self._ending("failed", "", failure))

    def _ending(self, status: Status, text: str, error: SwarmdeskError | None) -> RunFinished:
        return RunFinished(
            agent=self._agent,
            status=status,
            text=text,
            actions=actions_of(self._journal),
            usage=usage_of(self._journal.steps),
            error=str(error) if error else None,
            exit_status=error.exit_status if error else EXIT_STATUS[status],
        )


def _as_failure(error: BaseException) -> SwarmdeskError:
    if isinstance(error, SwarmdeskError):
        logger.debug("The run failed.", exc_info=error)
        return error
    logger.error("The run failed unexpectedly.", exc_info=error)
    return unexpected(error)
