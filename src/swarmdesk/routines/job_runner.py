"""Playing one job: from its start, or from where the journal says another worker stopped."""

import contextlib
import logging
import threading
import time
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, Row, select

from swarmdesk.core.errors import StoreError, SwarmdeskError, ThreadBusyError, unexpected
from swarmdesk.core.principal import Principal
from swarmdesk.core.settings import Settings
from swarmdesk.events import RunFinished
from swarmdesk.models.budget import day_limit_reached
from swarmdesk.routines.job_results import finish
from swarmdesk.routines.jobs import OPEN, Jobs, live_jobs
from swarmdesk.routines.options import settings_for
from swarmdesk.routines.scheduler import name_for_its_mail
from swarmdesk.runtime.desk import Desk
from swarmdesk.runtime.options import RunOptions
from swarmdesk.runtime.turn import Turn
from swarmdesk.store.notifications import Notification
from swarmdesk.store.records import RunRecord
from swarmdesk.store.schema import jobs, routines

MOST_TAKEOVERS = 5
_BUSY_RETRY_SECONDS = 1.0
_CAP_RETRY_SECONDS = 60.0
_WATCH_SECONDS = 0.3
_CANCELLED = RunFinished(status="cancelled", text="")

logger = logging.getLogger(__name__)


def play(home: Desk, job_id: str, leaving: threading.Event) -> None:
    """Take a job as far as it goes. It stays open if it must wait, or if `leaving` is set."""
    _Play(home, job_id, leaving).go()


def play_to_the_end(home: Desk, job_id: str) -> None:
    """Play a job with no worker, waiting where a worker would queue it again."""
    while True:
        with contextlib.suppress(StoreError):  # Whoever follows the job reports it.
            play(home, job_id, threading.Event())
        if not Jobs(home).get(job_id).open:
            return
        time.sleep(_BUSY_RETRY_SECONDS)


def day_cap_reached(home: Desk, settings: Settings) -> Notification | None:
    """The one notification of the day, if today's work has reached one of its limits."""
    if (limit := day_limit_reached(settings, home.store)) is None:
        return None
    return Notification(
        id=f"cap-{settings.today()}-{limit.setting}-{limit.amount:g}",
        kind="limit",
        title="Routines have stopped for today",
        text=f"Today's work reached {limit}. They go on tomorrow, or once you raise {limit.setting}.",
    )


class _Play:
    """One worker's attempt at one job."""

    def __init__(self, home: Desk, job_id: str, leaving: threading.Event) -> None:
        self._home = home
        self._store = home.store
        self._id = job_id
        self._leaving = leaving

    def go(self) -> None:
        self._store.database.check_room()
        # Claimed first, so that a cancellation either comes before this or is seen by `_watch`.
        if not self._change(jobs.c.status.in_(OPEN), status="running"):
            return
        job = self._row()
        try:
            self._advance(job)
        except ThreadBusyError:
            self._hand_back(_BUSY_RETRY_SECONDS)
        except StoreError:
            raise
        except Exception as error:
            if not isinstance(error, SwarmdeskError):
                logger.exception("Job %s could not start.", self._id)
            self._fail(str(error if isinstance(error, SwarmdeskError) else unexpected(error)))

    def _advance(self, job: Row[Any]) -> None:
        record = self._store.run(job.id)
        if record is None:
            if job.cancelling or job.begun:  # If it had begun, its thread has been deleted.
                finish(self._home, job.id, _CANCELLED)
            elif self._may_start(job):
                self._watch(self._start(job), job)
        elif record.status != "running":
            self._finish_from_journal(record, job)
        elif Jobs(self._home).is_live(job.thread) or self._routine_is_busy(job):
            self._hand_back(_BUSY_RETRY_SECONDS)
        elif job.cancelling:
            Jobs(self._home).close_run(record)
            finish(self._home, job.id, _CANCELLED)
        elif job.takeovers >= MOST_TAKEOVERS:
            self._fail(
                f"The run was cut off {MOST_TAKEOVERS + 1} times, so it may be what stops the workers. "
                f"See `swarmdesk log {job.thread}`, or try `swarmdesk resume {job.thread}`."
            )
        else:
            self._resume(job)

    def _may_start(self, job: Row[Any]) -> bool:
        if job.cause in ("schedule", "mail"):
            with self._store.database.read() as connection:
                status = connection.scalar(
                    select(routines.c.status).where(routines.c.id == job.routine)
                )
            if status is None or (status == "paused" and job.cause == "schedule"):
                finish(self._home, job.id, _CANCELLED)
                return False
            if status == "paused":
                self._hand_back(0)  # It gets no new ticket until the routine is resumed.
                return False
            if cap := day_cap_reached(self._home, settings_for(self._home, job.options)):
                with self._store.database.write() as connection:
                    self._home.store.notifications.post(connection, cap)
                self._hand_back(_CAP_RETRY_SECONDS)
                return False
        if self._routine_is_busy(job):
            self._hand_back(_BUSY_RETRY_SECONDS)
            return False
        return True

    def _routine_is_busy(self, job: Row[Any]) -> bool:
        """The queue keeps a routine's jobs apart, but knows nothing of one that the user carries on."""
        if job.routine is None:
            return False
        with self._store.database.read() as connection:
            return bool(live_jobs(self._store.database, connection, job.routine))

    def _start(self, job: Row[Any]) -> Turn:
        options = RunOptions(**job.options)
        if job.routine:
            with self._store.database.read() as connection:
                name = connection.scalar(
                    select(routines.c.name).where(routines.c.id == job.routine)
                )
            options = replace(options, principal=Principal("routine", name or ""))
        turn = self._home.runs.start(options, job.thread, job.text, run_id=job.id)
        self._change(begun=True)
        if job.cause == "mail":
            naming = (self._home, job, options.principal.name)
            threading.Thread(target=name_for_its_mail, args=naming, daemon=True).start()
        return turn

    def _resume(self, job: Row[Any]) -> None:
        self._home.runs.prepare(RunOptions(**job.options))
        # Loading took a while, in which a worker that was only frozen may have ended the run.
        record = self._store.run(job.id)
        if record is None or record.status != "running":
            self._hand_back(0)
            return
        turn = self._home.runs.resume(record)
        self._change(begun=True, takeovers=jobs.c.takeovers + 1)
        self._watch(turn, job)

    def _watch(self, turn: Turn, job: Row[Any]) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                turn.result(_WATCH_SECONDS)
                break
            if self._leaving.is_set():
                self._hand_back(0, takeovers=0)
                return
            with contextlib.suppress(StoreError):  # The run reports it.
                if self._row().cancelling:
                    turn.cancel()
        # A run that lost its lease or its database ends without a word in the journal.
        record = self._store.run(job.id)
        if record is None or record.status == "running":
            self._hand_back(_BUSY_RETRY_SECONDS)
        else:
            self._finish_from_journal(record, job)

    def _finish_from_journal(self, record: RunRecord, job: Row[Any]) -> None:
        if record.status == "waiting" and self._row().cancelling:
            Jobs(self._home).close_run(record)
        ending = self._store.ending(record) or _CANCELLED
        cap = None
        if ending.status == "limit" and job.cause in ("schedule", "mail"):
            cap = day_cap_reached(self._home, settings_for(self._home, job.options))
        finish(self._home, job.id, ending, cap)

    def _fail(self, error: str) -> None:
        error = self._home.settings.masker.text(error)
        finish(self._home, self._id, RunFinished(status="failed", text="", error=error))

    def _hand_back(self, seconds: float, **values: object) -> None:
        """Free this worker, and have the job queued again."""
        values |= {"status": "queued", "ticket": None, "not_before": time.time() + seconds}
        self._change(jobs.c.status.in_(OPEN), **values)

    def _row(self) -> Row[Any]:
        with self._store.database.read() as connection:
            return connection.execute(select(jobs).where(jobs.c.id == self._id)).one()

    def _change(self, *conditions: ColumnElement[bool], **values: object) -> bool:
        change = jobs.update().where(jobs.c.id == self._id, *conditions).values(**values)
        with self._store.database.write() as connection:
            return connection.execute(change).rowcount > 0
