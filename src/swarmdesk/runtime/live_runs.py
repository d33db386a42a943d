"""The runs that this process plays, and the one way to start or carry on any of them."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from swarmdesk.core.errors import NotFoundError, SwarmdeskError, ThreadBusyError
from swarmdesk.core.settings import Settings
from swarmdesk.core.text import well_formed
from swarmdesk.events import RunFinished
from swarmdesk.runtime import joining, thread_modes
from swarmdesk.runtime.options import LiveValues, RunOptions
from swarmdesk.runtime.turn import Turn
from swarmdesk.store.records import Request, RunRecord
from swarmdesk.store.store import Store

if TYPE_CHECKING:
    from swarmdesk.runtime.launch import Launch

_POLL_SECONDS = 0.1

logger = logging.getLogger(__name__)


class LiveRuns:
    """A run belongs to the process, not to whoever started it: any interface can follow it."""

    def __init__(self, store: Store, settings: Callable[[], Settings]) -> None:
        self.closing = threading.Event()
        self._store = store
        self._settings = settings
        self._turns: dict[str, Turn] = {}
        self._live: dict[str, LiveValues] = {}
        self._carrying_on: Counter[str] = Counter()
        self._lock = threading.Lock()

    def start(
        self,
        options: RunOptions,
        thread: str,
        text: str,
        *,
        attended: bool = False,
        run_id: str | None = None,
        live: LiveValues | None = None,
    ) -> Turn:
        turn = self.prepare(options, attended, live).start(thread, text, run_id)
        if live:
            self._live[turn.run] = live
        return self._adopt(turn)

    def start_or_join(
        self,
        options: RunOptions,
        thread: str,
        text: str,
        *,
        attended: bool,
        live: LiveValues | None,
    ) -> Turn:
        """`start`, unless the thread has a run in progress that can take the message."""
        start = partial(self.start, options, thread, text, attended=attended, live=live)
        try:
            return start()
        except ThreadBusyError:
            running = self._store.run_in_progress(thread)
            if not running:
                raise
            held_to = thread_modes.current(self._store, thread)
            if not joining.may_join(options, RunOptions(**running.options), held_to):
                raise
        masked = self._settings().masker.text(text)
        return joining.Joiner(
            self._store, thread, masked, start, partial(self.playing, thread)
        ).turn

    def leave_message(self, thread: str, text: str) -> Callable[[], None]:
        """For a caller that already follows the run. Gives the way to take it back, if unread."""
        key = joining.leave(self._store, thread, self._settings().masker.text(well_formed(text)))
        return partial(self._store.notes(thread).delete, joining.UNREAD, key)

    def resume(self, record: RunRecord, *, attended: bool = False) -> Turn:
        """Carry on after a crash, a failure or a limit. A busy thread raises."""
        return self._adopt(self._prepare_again(record, attended).resume(record))

    def carry_on(self, answered: Request, *, attended: bool = False) -> Turn:
        """Carry on after an answer. A live run takes it up by itself, and this waits for that."""
        record = self.run_of(answered)
        launch = self._prepare_again(record, attended)
        while True:
            try:
                return self._adopt(launch.resume(record, answered))
            except ThreadBusyError:
                if waiting := self._waits_for_more(record):
                    return Turn.ended(waiting)
            time.sleep(_POLL_SECONDS)

    def carry_on_soon(self, answered: Request) -> None:
        """`carry_on` for a caller that follows the events, and must not wait for a busy thread."""
        if not self.is_busy(answered.thread):
            self.carry_on(answered)
            return
        with self._lock:
            self._carrying_on[answered.thread] += 1
        threading.Thread(target=self._carry_on_once_free, args=(answered,), daemon=True).start()

    def playing(self, thread: str) -> Turn | None:
        """The thread's run, if it is in progress in this process."""
        turn = self._turns.get(thread)
        return None if turn is None or turn.is_over else turn

    def is_busy(self, thread: str) -> bool:
        """Whether more events are to come without the user's doing, from any process."""
        return thread in self._carrying_on or self._store.thread(thread).status == "running"

    def prepare(
        self, options: RunOptions, attended: bool = False, live: LiveValues | None = None
    ) -> "Launch":
        """Check all that a run needs. It raises for any bad setting, and stores nothing."""
        from swarmdesk.runtime.launch import Launch

        return Launch(
            self._store, self._settings(), options, live or LiveValues(), attended=attended
        )

    def run_of(self, request: Request) -> RunRecord:
        if record := self._store.run(request.run):
            return record
        raise NotFoundError(f"Thread {request.thread} was deleted, so its run cannot go on.")

    def _prepare_again(self, record: RunRecord, attended: bool) -> "Launch":
        return self.prepare(RunOptions(**record.options), attended, self._live.get(record.id))

    def _adopt(self, turn: Turn) -> Turn:
        with self._lock:
            for each in self._turns.values():
                if each.is_over and each.result().status in ("done", "cancelled"):
                    self._live.pop(each.run, None)
            self._turns = {name: each for name, each in self._turns.items() if not each.is_over}
            if not turn.is_over:
                self._turns[turn.thread] = turn
        return turn

    def _carry_on_once_free(self, answered: Request) -> None:
        """A run in progress usually sees the answer itself, but may be just about to end."""
        try:
            while not self.closing.wait(_POLL_SECONDS) and not self._store.is_used(answered):
                status = self._store.thread(answered.thread).status
                if status == "waiting":
                    self.carry_on(answered)
                if status != "running":
                    return
        except NotFoundError:
            pass  # The thread was deleted meanwhile.
        except SwarmdeskError as error:
            logger.warning("Thread %s could not be carried on: %s", answered.thread, error)
        finally:
            with self._lock:
                self._carrying_on -= Counter([answered.thread])

    def _waits_for_more(self, record: RunRecord) -> RunFinished | None:
        """How things stand, if the live run has acted on all decisions and needs others."""
        requests = self._store.pending_requests(record.thread)
        pending = {each.call_id: each.id for each in requests}
        calls = self._store.run_calls(record.id) if pending else []
        inert = pending.keys() | {call.parent for call in calls}
        busy = (
            call.status in ("waiting", "started") and call.call_id not in inert for call in calls
        )
        if any(busy) or not any(call.call_id in pending for call in calls):
            return None
        from swarmdesk.models.budget import usage_of
        from swarmdesk.runtime.endings import EXIT_STATUS, actions_among, ids_by_kind

        return RunFinished(
            seq=self._store.last_seq(record.thread),
            thread=record.thread,
            run=record.id,
            agent=requests[0].agent,
            time=time.time(),
            status="waiting",
            text="",
            actions=self._settings().masker.data(
                actions_among(each for each in calls if each.has_ended)
            ),
            usage=usage_of(self._store.run_steps(record.id)),
            **ids_by_kind(requests),
            exit_status=EXIT_STATUS["waiting"],
        )
