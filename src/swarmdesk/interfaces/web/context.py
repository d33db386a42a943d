"""What the routes share."""

import contextlib
import threading
from typing import Annotated

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool

from swarmdesk.core.errors import SwarmdeskError
from swarmdesk.core.secrets import Masker
from swarmdesk.interfaces.web.worker import IncludedWorker
from swarmdesk.routines.registry import Routines
from swarmdesk.runtime.desk import Desk


class Context:
    """One server's desk, and what else lasts as long as it does."""

    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self.runs = desk.runs
        self.routines = Routines(desk)
        self.worker = IncludedWorker(desk)
        self.opening_codes: set[str] = set()
        """Each is exchanged for the token once."""
        self.warmed_up = threading.Event()
        self._masker = desk.settings.masker
        self._practice: Context | None = None
        self._lock = threading.Lock()

    def practice(self) -> "Context":
        """The practice office, beside the real accounts. Their routines and tabs go on as they were."""
        from swarmdesk.interfaces.practice import PracticeDesk

        with self._lock:
            if self._practice is None and self.desk.settings.practice:
                self._practice = self
            elif self._practice is None:
                self._practice = Context(PracticeDesk(self.desk))
                self._practice.warmed_up = self.warmed_up
                self._practice.runs.closing = self.runs.closing
            return self._practice

    def close(self) -> None:
        self.worker.stop()
        if self._practice and self._practice is not self:
            self._practice.desk.close()

    def masker(self) -> Masker:
        """The current one, or while a settings file is broken, the last that could be read."""
        with contextlib.suppress(SwarmdeskError):
            self._masker = self.desk.settings.masker
        return self._masker


async def _context_of(request: Request) -> Context:
    context: Context = request.app.state.context
    if request.headers.get("swarmdesk-practice"):
        return await run_in_threadpool(context.practice)
    return context


Server = Annotated[Context, Depends(_context_of)]


def _after_warm_up(server: Server) -> None:
    server.warmed_up.wait()


WARMED_UP = Depends(_after_warm_up)
"""For routes that may import openai, as Composio does: two threads must not do that at once."""
