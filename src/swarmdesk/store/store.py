"""Reading the store, and the few writes that are made from outside a run."""

import json
import time
from typing import Any

from sqlalchemy import ColumnElement, Executable, Select, Text, cast, func, select

from swarmdesk.core.effects import Origin
from swarmdesk.core.errors import ConflictError, NotFoundError
from swarmdesk.core.events import Event, RunFinished, event_from_dict
from swarmdesk.core.settings import Settings
from swarmdesk.store.database import Database
from swarmdesk.store.lease import Lease, is_held, lapsed
from swarmdesk.store.notes import Notes
from swarmdesk.store.records import (
    Approval,
    CallRecord,
    Change,
    RunRecord,
    StepRecord,
    ThreadRecord,
    from_row,
)
from swarmdesk.store.schema import (
    THREAD_TABLES,
    approvals,
    calls,
    changes,
    events,
    jobs,
    runs,
    spending,
    steps,
    threads,
)

# A cut result's whole text can be megabytes, so it is fetched only when it is asked for.
_CALLS = select(*(column for column in calls.c if column.name != "whole")).order_by(calls.c.id)


class Store:
    def __init__(self, settings: Settings) -> None:
        url = None if settings.practice else settings.get("SWARMDESK_DATABASE_URL")
        self.database = Database(settings.state_folder, url)
        self.shared_notes = Notes(self.database, "")
        self._lease_seconds = settings.number("SWARMDESK_LEASE_SECONDS")

    def close(self) -> None:
        self.database.close()

    # Threads

    def create_thread(self, thread: str, title: str, *, listed: bool = True) -> None:
        """Make the thread unless it exists."""
        now = time.time()
        insert = self.database.upsert(threads).on_conflict_do_nothing()
        self._change(insert.values(id=thread, title=title, listed=listed, created=now, updated=now))

    def lease(self, thread: str) -> Lease:
        return Lease(self.database, thread, self._lease_seconds)

    def thread(self, thread: str) -> ThreadRecord:
        for found in self._threads(threads.c.id == thread, limit=1):
            return found
        raise NotFoundError(f"There is no thread {thread!r}. List them with `swarmdesk threads`.")

    def threads(self, limit: int | None = 50, search: str | None = None) -> list[ThreadRecord]:
        """The latest threads, or those whose title, messages or answers hold `search`."""
        wanted: ColumnElement[bool] = threads.c.listed.is_(True)
        if search:
            wanted &= threads.c.title.icontains(search, autoescape=True) | threads.c.id.in_(
                select(runs.c.thread).where(
                    _holds(runs.c.text, search) | _holds(runs.c.answer, search)
                )
            )
        return self._threads(wanted, limit)

    def delete_thread(self, thread: str) -> None:
        self.thread(thread)
        lease = self.lease(thread)
        try:
            # Its runs can no longer say who wrote a memory, which workspace/trust.py must know.
            self.shared_notes.set("store", "thread_deleted", time.time())
            with self.database.write() as connection:
                lease.fence(connection)
                for table in THREAD_TABLES:
                    connection.execute(table.delete().where(table.c.thread == thread))
                # A job's row stays, since it is what keeps a mail from starting a second run.
                emptied = jobs.update().values(text="", error=None, cancelling=True)
                connection.execute(emptied.where(jobs.c.thread == thread))
                connection.execute(threads.delete().where(threads.c.id == thread))
        finally:
            lease.release()

    def notes(self, thread: str) -> Notes:
        return Notes(self.database, thread)

    # The journal

    def run(self, run: str) -> RunRecord | None:
        return next(iter(self._all(RunRecord, select(runs).where(runs.c.id == run))), None)

    def runs(self, thread: str) -> list[RunRecord]:
        query = select(runs).where(runs.c.thread == thread).order_by(runs.c.created)
        return self._all(RunRecord, query)

    def runs_open_at(self, moment: float) -> list[tuple[str, float | None]]:
        """The thread and the end of each run that had begun by then, and had not ended."""
        still_open = runs.c.finished.is_(None) | (runs.c.finished >= moment)
        query = select(runs.c.thread, runs.c.finished).where(runs.c.created <= moment, still_open)
        return self._rows(query)

    def step_paths(self, thread: str) -> list[str]:
        query = select(steps.c.path).where(steps.c.thread == thread).distinct()
        return [row.path for row in self._rows(query)]

    def steps(self, thread: str, conversation: str | None = None) -> list[StepRecord]:
        query = select(steps).where(steps.c.thread == thread).order_by(steps.c.id)
        if conversation is not None:
            query = query.where(steps.c.conversation == conversation)
        return self._all(StepRecord, query)

    def run_steps(self, run: str) -> list[StepRecord]:
        return self._all(StepRecord, select(steps).where(steps.c.run == run).order_by(steps.c.id))

    def calls(self, thread: str) -> list[CallRecord]:
        return self._all(CallRecord, _CALLS.where(calls.c.thread == thread))

    def run_calls(self, run: str) -> list[CallRecord]:
        return self._all(CallRecord, _CALLS.where(calls.c.run == run))

    def results(self, thread: str) -> dict[str, tuple[str, list[str] | None]]:
        """The text and images that the model got for each call."""
        query = select(calls.c.call_id, calls.c.content, calls.c.images)
        rows = self._rows(query.where(calls.c.thread == thread))
        return {call_id: (text, images) for call_id, text, images in rows if text is not None}

    def unknown_actions(self, thread: str) -> list[CallRecord]:
        query = _CALLS.where(calls.c.thread == thread, calls.c.effect == "send")
        return self._all(CallRecord, query.where(calls.c.status == "unknown"))

    def latest_actions(self, limit: int) -> list[tuple[str, CallRecord]]:
        """Each call that was not a read, after its thread: newest first, and without its result."""
        light = (column for column in calls.c if column.name not in ("whole", "content", "images"))
        query = select(*light).where(calls.c.effect != "read").order_by(calls.c.id.desc())
        return [(row.thread, from_row(CallRecord, row)) for row in self._rows(query.limit(limit))]

    def uncut_calls(self, thread: str) -> list[CallRecord]:
        """Its calls, each with all of its result as its content, and without images."""
        query = select(*(column for column in calls.c if column.name != "images"))
        rows = self._rows(query.where(calls.c.thread == thread).order_by(calls.c.id))
        return [from_row(CallRecord, row, content=row.whole or row.content) for row in rows]

    def whole_result(self, thread: str, call_id: str) -> tuple[str, Origin | None] | None:
        query = select(calls.c.whole, calls.c.content, calls.c.origin)
        rows = self._rows(query.where(calls.c.thread == thread, calls.c.call_id == call_id))
        return next(((row.whole or row.content, row.origin) for row in rows if row.content), None)

    def settle(self, thread: str, call_id: str, outcome: str) -> None:
        """Record what the user found out about a call of unknown outcome."""
        mine = calls.update().where(calls.c.thread == thread, calls.c.call_id == call_id)
        found = "it took effect" if outcome == "done" else "it did not take effect"
        values = {"status": outcome, "content": f"The user checked this call afterwards: {found}."}
        settled = self._change(mine.where(calls.c.status == "unknown").values(values))
        if not settled and self.thread(thread).status == "interrupted":
            lease = self.lease(thread)  # Only with no live run is a started action a cut-off one.
            try:
                cut_off = mine.where(calls.c.status == "started", calls.c.effect != "read")
                settled = self._change(cut_off.values(values))
            finally:
                lease.release()
        if not settled:
            raise NotFoundError(
                f"Thread {thread} has no call {call_id} of unknown outcome. "
                f"See `swarmdesk log {thread}`."
            )

    def events(self, thread: str, after: int = 0, limit: int | None = None) -> list[Event]:
        query = select(events.c.data).where(events.c.thread == thread, events.c.seq > after)
        rows = self._rows(query.order_by(events.c.seq).limit(limit))
        return [event_from_dict(row.data) for row in rows]

    def ending(self, run: RunRecord) -> RunFinished | None:
        """The latest `run_finished` event of a run."""
        query = select(events.c.data).where(events.c.thread == run.thread)
        with self.database.read() as connection:
            for (data,) in connection.execute(query.order_by(events.c.seq.desc())):
                event = event_from_dict(data) if data["run"] == run.id else None
                if isinstance(event, RunFinished):
                    return event
        return None

    def last_seq(self, thread: str) -> int:
        query = select(func.max(events.c.seq)).where(events.c.thread == thread)
        return self._rows(query)[0][0] or 0

    def changes(self, thread: str) -> list[Change]:
        query = select(changes).where(changes.c.thread == thread).order_by(changes.c.id)
        return self._all(Change, query)

    def spending(self, since: str) -> list[dict[str, Any]]:
        """Steps, tokens and dollars for each day and model, from the ISO date `since`."""
        query = select(spending).where(spending.c.day >= since).order_by(spending.c.day)
        return [row._asdict() for row in self._rows(query)]

    # Approvals

    def pending_approvals(self, thread: str | None = None) -> list[Approval]:
        query = select(approvals).where(approvals.c.status == "pending")
        if thread is not None:
            query = query.where(approvals.c.thread == thread)
        return self._all(Approval, query.order_by(approvals.c.created))

    def approval(self, approval_id: str) -> Approval:
        for found in self._all(Approval, select(approvals).where(approvals.c.id == approval_id)):
            return found
        raise NotFoundError(
            f"There is no approval {approval_id!r}. List them with `swarmdesk approvals`."
        )

    def approvals_for(self, thread: str, call_id: str) -> list[Approval]:
        mine = (approvals.c.thread == thread, approvals.c.call_id == call_id)
        return self._all(Approval, select(approvals).where(*mine).order_by(approvals.c.created))

    def decide(
        self,
        approval_id: str,
        *,
        approved: bool,
        by: str,
        edited: dict[str, Any] | None = None,
        note: str | None = None,
    ) -> None:
        """Record a decision. Of several that race, exactly one succeeds."""
        still_open = (approvals.c.id == approval_id, approvals.c.status == "pending")
        decision = approvals.update().where(*still_open)
        status = "approved" if approved else "denied"
        values = {"edited": edited, "note": note, "decided_by": by, "decided": time.time()}
        if not self._change(decision.values(status=status, **values)):
            raise already_decided(self.approval(approval_id))

    def _threads(self, wanted: ColumnElement[bool], limit: int | None) -> list[ThreadRecord]:
        query = (
            select(threads, lapsed(self.database), runs.c.status)
            .outerjoin(runs, runs.c.id == threads.c.last_run)
            .where(wanted)
            .order_by(threads.c.updated.desc())
            .limit(limit)
        )
        return [
            from_row(ThreadRecord, row, status="interrupted")
            if row.status == "running" and not is_held(row)
            else from_row(ThreadRecord, row)
            for row in self._rows(query)
        ]

    def _all[T](self, kind: type[T], query: Select[Any]) -> list[T]:
        return [from_row(kind, row) for row in self._rows(query)]

    def _rows(self, query: Executable) -> list[Any]:
        with self.database.read() as connection:
            return list(connection.execute(query))

    def _change(self, statement: Executable) -> bool:
        with self.database.write() as connection:
            return connection.execute(statement).rowcount > 0


def already_decided(approval: Approval) -> ConflictError:
    who = f" by {approval.decided_by}" if approval.decided_by else ""
    return ConflictError(
        f"Approval {approval.id} was already {approval.status}{who}. "
        f"See `swarmdesk log {approval.thread}`."
    )


def _holds(column: ColumnElement[Any], words: str) -> ColumnElement[bool]:
    return cast(column, Text).icontains(json.dumps(words)[1:-1], autoescape=True)
