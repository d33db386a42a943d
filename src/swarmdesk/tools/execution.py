"""Running a tool's code: the timeout, retries of reads, and what a failure says of the outcome."""

import asyncio
import contextlib
import logging
import re
from collections.abc import Awaitable, Callable
from typing import Any

from swarmdesk.call import Call
from swarmdesk.core.concurrency import pause_before_rereading
from swarmdesk.core.errors import OutcomeUnknownError, SwarmdeskError, TransientError
from swarmdesk.tools.activity import Activities

_CLEAN_UP_SECONDS = 0.4
_NEVER_LEFT = {"ConnectError", "ConnectTimeout", "ConnectionRefusedError", "gaierror"}
_LOST_ON_THE_WAY = ("Timeout", "Connection", "Transport", "Disconnected", "IncompleteRead")
_AFTER_LEAVING = {
    "ReadTimeout",
    "ReadError",
    "RemoteProtocolError",
    "RemoteDisconnected",
    "ConnectionResetError",
    "JSONDecodeError",
}
_SAYS_LOST = re.compile(
    r"timed out|(Read|Write)Timeout|connection (reset|aborted)|server (error|disconnected)"
    r"|bad gateway|gateway time-?out|service unavailable",
    re.IGNORECASE,
)

logger = logging.getLogger(__name__)


class TimedOutError(SwarmdeskError):
    """The tool outlasted its time, and may still be running."""


async def within(
    seconds: float, work: Callable[[], Awaitable[Any]], call: Call, activities: Activities
) -> Any:
    """Run `work` for at most `seconds`, not counting time in which it waits for the user."""
    task = asyncio.ensure_future(_contained(work))
    try:
        while not task.done():
            if seconds <= 0:
                raise TimedOutError("The tool ran out of time and was stopped.")
            pause = min(seconds, 1.0)
            await asyncio.wait([task], timeout=pause)
            seconds -= 0 if activities.is_blocked(call.id) else pause
        if task.cancelled():
            raise RuntimeError("The tool cancelled itself.")
        return task.result()
    finally:
        if not task.done() or task.cancelled():
            call.stopped.set()
            task.cancel()
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([task], timeout=_CLEAN_UP_SECONDS)


async def with_retries(work: Callable[[], Awaitable[Any]]) -> Any:
    """For reads only."""
    attempt = 1
    while True:
        try:
            return await work()
        except TransientError as error:
            if (pause := pause_before_rereading(attempt, error.retry_after)) is None:
                raise
        await asyncio.sleep(pause)
        attempt += 1


def leaves_outcome_unknown(error: BaseException) -> bool:
    """Whether the action may have happened all the same.

    Users' tools raise the errors of any HTTP or mail client, so these are known by their names.
    """
    if isinstance(error, SwarmdeskError):
        return isinstance(error, OutcomeUnknownError | TimedOutError)
    if isinstance(error, BaseExceptionGroup):
        return any(map(leaves_outcome_unknown, error.exceptions))
    chain: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and link not in chain:
        chain.append(link)
        link = link.__cause__ or link.__context__
    names = {kind.__name__ for each in chain for kind in type(each).__mro__}
    # This comes first, since one server may have refused the line before another took the request.
    if names & _AFTER_LEAVING or any(500 <= _status(each) < 600 for each in chain):
        return True
    lost = any(word in name for name in names for word in _LOST_ON_THE_WAY)
    return lost and not names & _NEVER_LEFT


def says_outcome_unknown(text: str) -> bool:
    """The same for a tool that catches its errors and returns their words, as stock ones do."""
    return _SAYS_LOST.search(text) is not None


def explain(error: BaseException) -> str:
    if isinstance(error, SwarmdeskError):
        return str(error)
    logger.debug("A tool raised an exception.", exc_info=error)
    return f"{type(error).__name__}: {error}"


async def _contained(work: Callable[[], Awaitable[Any]]) -> Any:
    try:
        return await work()
    except SystemExit as error:  # In a task it would end the event loop, and the run with it.
        raise RuntimeError(f"The tool called exit({error.code!r}).") from error
    except KeyboardInterrupt as error:  # Likewise. A real Ctrl-C goes to the main thread.
        raise RuntimeError("The tool raised KeyboardInterrupt.") from error


def _status(error: BaseException) -> int:
    for holder in (error, getattr(error, "response", None)):
        for name in ("status_code", "status", "code"):
            if isinstance(status := getattr(holder, name, None), int):
                return status
    return 0
