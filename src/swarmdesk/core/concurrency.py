"""Threads that can be abandoned, and waiting between attempts."""

import asyncio
import contextlib
import contextvars
import inspect
import random
import threading
from collections.abc import Callable
from typing import Any

LONGEST_WAIT = 60.0
"""A service that asks for a longer pause is reported, not waited for."""
READ_ATTEMPTS = 3


async def in_thread[T](function: Callable[[], T]) -> T:
    """Run blocking code in a thread of its own.

    A pool would cap the number of parallel calls, and would hold up the exit for a call that
    never returns.
    """
    loop = asyncio.get_running_loop()
    future: asyncio.Future[T] = loop.create_future()

    def deliver(setter: Callable[[Any], None], value: object) -> None:
        with contextlib.suppress(RuntimeError):  # The run has ended, and its loop with it.
            loop.call_soon_threadsafe(lambda: None if future.done() else setter(value))

    def work() -> None:
        try:
            deliver(future.set_result, function())
        except (SystemExit, StopIteration, KeyboardInterrupt) as error:
            deliver(future.set_exception, RuntimeError(repr(error)))
        except BaseException as error:
            deliver(future.set_exception, error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return await future


async def call_either(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a sync or async function without blocking the loop."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    value = await in_thread(lambda: function(*args, **kwargs))
    return await value if inspect.isawaitable(value) else value


def backoff(attempt: int, retry_after: float | None = None) -> float:
    """Seconds to wait after failed attempt number `attempt`, counted from 1."""
    if retry_after is not None:
        return retry_after
    return min(0.25 * 2.0**attempt, 8.0) * random.uniform(0.75, 1.0)


def pause_before_rereading(attempt: int, retry_after: float | None) -> float | None:
    """Seconds to wait after a read's failed attempt, or None where it is time to give up."""
    pause = backoff(attempt, retry_after)
    return None if attempt >= READ_ATTEMPTS or pause > LONGEST_WAIT else pause
