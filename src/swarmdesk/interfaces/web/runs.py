"""The runs that this server plays. They belong to the server, and not to any request."""

import contextlib
import logging
import threading
from collections import Counter
from collections.abc import Mapping
from typing import Any

from swarmdesk.core.errors import ConflictError, NotFoundError, SwarmdeskError, ThreadBusyError
from swarmdesk.routines.jobs import Jobs
from swarmdesk.runtime.desk import Desk
from swarmdesk.runtime.turn import Turn
from swarmdesk.store.records import Approval

_POLL_SECONDS = 0.1

logger = logging.getLogger(__name__)


class Runs:
    def __init__(self, desk: Desk) -> None:
        self.closing = threading.Event()
        self._desk = desk
        self._turns: dict[str, Turn] = {}
        self._carrying_on: Counter[str] = Counter()
        self._lock = threading.Lock()

    def adopt(self, turn: Turn) -> Turn:
        with self._lock:
            self._turns = {name: each for name, each in self._turns.items() if not _ended(each)}
            if not _ended(turn):
                self._turns[turn.thread] = turn
        return turn

    def playing(self, thread: str) -> Turn | None:
        """The thread's run, if it is in progress in this process."""
        turn = self._turns.get(thread)
        return None if turn is None or _ended(turn) else turn

    def is_busy(self, thread: str) -> bool:
        """Whether more events are to come without the user's doing, from any process."""
        return thread in self._carrying_on or self._desk.store.thread(thread).status == "running"

    def decide(self, approval: Approval, *, approve: bool, options: Mapping[str, Any]) -> None:
        """Record the decision and carry the run on, without waiting for a busy thread."""
        thread = approval.thread
        if not self.is_busy(thread):
            act = self._desk.approve if approve else self._desk.deny
            self.adopt(act(approval.id, **options))
            return
        self._desk.decide(approval.id, approve=approve, **options)
        with self._lock:
            self._carrying_on[thread] += 1
        threading.Thread(target=self._carry_on, args=(approval,), daemon=True).start()

    def _carry_on(self, approval: Approval) -> None:
        """A run in progress usually sees the decision itself, but may be just about to end."""
        try:
            while not self.closing.wait(_POLL_SECONDS) and self._is_unused(approval):
                status = self._desk.store.thread(approval.thread).status
                if status not in ("running", "waiting"):
                    return
                if status == "waiting":
                    with contextlib.suppress(ThreadBusyError):
                        self.adopt(self._desk.resume(approval.thread))
                        return
        except NotFoundError:
            pass  # The thread was deleted meanwhile.
        except SwarmdeskError as error:
            logger.warning("Thread %s could not be carried on: %s", approval.thread, error)
        finally:
            with self._lock:
                self._carrying_on -= Counter([approval.thread])

    def _is_unused(self, approval: Approval) -> bool:
        store = self._desk.store
        calls = store.run_calls(approval.run)
        waits = any(call.call_id == approval.call_id and call.status == "waiting" for call in calls)
        return (
            waits and store.approvals_for(approval.thread, approval.call_id)[-1].id == approval.id
        )

    def stop(self, thread: str) -> None:
        if turn := self.playing(thread):
            turn.cancel()
            return
        jobs = Jobs(self._desk)
        if queued := [job for job in jobs.unfinished() if job.thread == thread]:
            with contextlib.suppress(ConflictError):  # It has ended meanwhile.
                jobs.cancel(queued[0].id)
        elif self._desk.store.thread(thread).status == "running":
            raise ThreadBusyError(f"Another process plays the run of {thread}. Stop it there.")


def _ended(turn: Turn) -> bool:
    try:
        turn.result(0)
    except TimeoutError:
        return False
    return True
