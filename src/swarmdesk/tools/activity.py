"""Knowing when a run can get no further by itself.

Raising an exception through the framework would reach a parent agent as a tool error, and it
would carry on. So work that must wait simply waits here, and the run is cancelled only once
everything in it does: nothing is cut off halfway.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from swarmdesk.core.errors import SwarmdeskError

ROOT = "root"


class Activities:
    """The tree of what is under way: agents, their calls, and what those calls started."""

    def __init__(self) -> None:
        self.changed = asyncio.Event()
        self.stop_reason: SwarmdeskError | None = None
        self._children: dict[str, set[str]] = {ROOT: set()}
        self._parked: dict[str, asyncio.Future[None]] = {}

    def expect(self, activity: str, parent: str) -> None:
        """Announce work before it starts, so that its parent is not thought idle meanwhile."""
        self._children.setdefault(parent, set()).add(activity)
        self._children.setdefault(activity, set())

    @contextmanager
    def running(self, activity: str, parent: str) -> Iterator[None]:
        self.expect(activity, parent)
        try:
            yield
        finally:
            self.forget(activity, parent)

    def forget(self, activity: str, parent: str) -> None:
        self._children.get(parent, set()).discard(activity)
        self._children.pop(activity, None)
        self.changed.set()

    def is_blocked(self, activity: str = ROOT) -> bool:
        children = self._children.get(activity)
        return activity in self._parked or bool(children and all(map(self.is_blocked, children)))

    async def park(self, activity: str) -> None:
        """Wait until `wake` names this activity."""
        self._parked[activity] = future = asyncio.get_running_loop().create_future()
        self.changed.set()
        try:
            await future
        finally:
            self._parked.pop(activity, None)

    def wake(self, activity: str) -> None:
        if future := self._parked.pop(activity, None):
            future.set_result(None)

    async def stop(self, activity: str, reason: SwarmdeskError) -> NoReturn:
        """End the run for `reason`, once the calls in flight have finished."""
        self.stop_reason = self.stop_reason or reason
        while True:
            await self.park(activity)

    async def proceed(self, activity: str) -> None:
        """Called before anything new starts. It does not return in a run that is stopping."""
        if self.stop_reason:
            await self.stop(activity, self.stop_reason)
