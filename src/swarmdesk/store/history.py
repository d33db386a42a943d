"""Reading what was recorded."""

from collections.abc import Collection, Sequence
from typing import Any, Literal

from sqlalchemy import ColumnElement, Executable, Select, and_, bindparam, case, false, func, select

from swarmdesk.core.effects import Origin
from swarmdesk.core.errors import NotFoundError
from swarmdesk.events import Event, RunFinished, event_from_dict
from swarmdesk.store import full_text
from swarmdesk.store.database import Database
from swarmdesk.store.lease import is_held, lapsed
from swarmdesk.store.notifications import is_nothing_to_report
from swarmdesk.store.records import (
    Approval,
    CallRecord,
    Change,
    Request,
    RunRecord,
    StepRecord,
    ThreadRecord,
    from_row,
)
from swarmdesk.store.schema import (
    calls,
    changes,
    events,
    jobs,
    requests,
    routines,
    run_words,
    runs,
    spending,
    steps,
    threads,
)

# A cut result's whole text can be megabytes, so it is fetched only when it is asked for.
MOST_SEARCH_WORDS = 24
_CALLS = select(*(column for column in calls.c if column.name != "whole")).order_by(calls.c.id)
# Built once, since every step asks it.
_SPENDING = select(spending).where(spending.c.day >= bindparam("since")).order_by(spending.c.day)


class History:
    """Threads, runs, calls, events and requests as they were recorded. Nothing here writes."""

    def __init__(self, database: Database) -> None:
        self.database = database

    # Threads

    def thread(self, thread: str) -> ThreadRecord:
        for found in self._threads(threads.c.id == thread, limit=1):
            return found
        raise NotFoundError(f"There is no thread {thread!r}. List them with `swarmdesk threads`.")

    def threads(self, limit: int | None = 50, search: str | None = None) -> list[ThreadRecord]:
        """The latest threads, or those whose title holds `search` or whose runs hold its words."""
        wanted: ColumnElement[bool] = threads.c.listed.is_(True)
        if search:
            each_word = []
            for word in full_text.words_in(search)[:MOST_SEARCH_WORDS]:
                found = full_text.runs_with([word], embedded=self.database.embedded)
                each_word.append(threads.c.id.in_(select(found.order_by(None).subquery().c.thread)))
            in_runs = and_(*each_word) if each_word else false()
            wanted &= threads.c.title.icontains(search, autoescape=True) | in_runs
        return self._threads(wanted, limit)

    def runs_with(self, words: Sequence[str], limit: int, but_for: str) -> list[tuple[str, str]]:
        """The thread and id of the latest runs that hold all these words, outside one thread."""
        query = full_text.runs_with(words, embedded=self.database.embedded)
        return self._rows(query.where(run_words.c.thread != but_for).limit(limit))

    def recent_recipients(self, limit: int) -> set[str]:
        """Everyone whom the latest sends reached."""
        sent = select(calls.c.destinations).where(calls.c.fingerprint.is_not(None))
        latest = sent.where(calls.c.status == "done").order_by(calls.c.id.desc()).limit(limit)
        reached: set[str] = set()
        for row in self._rows(latest):
            reached.update(row.destinations or ())
        return reached

    def last_answer(self, run: str) -> RunRecord | None:
        """The latest finished run before this one, of the same routine."""
        routine = select(jobs.c.routine).where(jobs.c.id == run).correlate(None).scalar_subquery()
        earlier = select(runs).join(jobs, jobs.c.id == runs.c.id).where(jobs.c.routine == routine)
        done = earlier.where(jobs.c.status == "done", runs.c.answer.is_not(None))
        found = self._all(RunRecord, done.order_by(jobs.c.created.desc()).limit(50))
        return next((each for each in found if not is_nothing_to_report(each.answer or "")), None)

    # The journal

    def run(self, run: str) -> RunRecord | None:
        return next(iter(self._all(RunRecord, select(runs).where(runs.c.id == run))), None)

    def run_in_progress(self, thread: str) -> RunRecord | None:
        for record in self._threads(threads.c.id == thread, limit=1):
            if record.status == "running":
                return self.run(record.last_run or "")
        return None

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

    def equal_sends(self, sameness: str, since: float, run: str) -> list[tuple[str, CallRecord]]:
        """Each such send that went or may have, after its thread, oldest first.

        Those of `run` are left out, and so are those of its routine, whose job is to repeat.
        """
        routine = select(jobs.c.routine).where(jobs.c.id == run).correlate(None).scalar_subquery()
        query = (
            _CALLS.outerjoin(jobs, (jobs.c.id == calls.c.run) & (jobs.c.routine == routine))
            .where(calls.c.fingerprint == sameness, calls.c.created >= since, calls.c.run != run)
            .where(calls.c.status.in_(("done", "started", "unknown")), jobs.c.id.is_(None))
        )
        return [(row.thread, from_row(CallRecord, row)) for row in self._rows(query)]

    def latest_actions(self, limit: int) -> list[tuple[str, CallRecord]]:
        """Each call that was not a read, after its thread: newest first. Results are left out.

        Only a call that was not done has its result, which gives the reason.
        """
        light = (column for column in calls.c if column.name not in ("whole", "content", "images"))
        reason = case((calls.c.status != "done", calls.c.content)).label("content")
        query = select(*light, reason).where(calls.c.effect != "read").order_by(calls.c.id.desc())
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

    def undo_states(self, of_threads: Collection[str]) -> dict[str, str]:
        """For each call that recorded changes: `undone` if all are, and else `possible`."""
        left = func.count() - func.count(changes.c.undone)
        query = select(changes.c.call_id, left).where(changes.c.thread.in_(of_threads))
        rows = self._rows(query.group_by(changes.c.call_id))
        return {call_id: "possible" if remaining else "undone" for call_id, remaining in rows}

    def run_changes(self, run: str) -> list[Change]:
        return self._all(Change, select(changes).where(changes.c.run == run).order_by(changes.c.id))

    def last_change(self) -> int:
        return self._rows(select(func.max(changes.c.id)))[0][0] or 0

    def changes_after(self, change: int) -> list[Change]:
        query = select(changes).where(changes.c.id > change).order_by(changes.c.id)
        return self._all(Change, query)

    def spending(self, since: str) -> list[dict[str, Any]]:
        """Steps, tokens and dollars for each day and model, from the ISO date `since`."""
        with self.database.read() as connection:
            return [row._asdict() for row in connection.execute(_SPENDING, {"since": since})]

    def spending_by(self, what: Literal["thread", "routine"], since: float) -> list[dict[str, Any]]:
        """The same for each thread or routine that still exists, of runs begun since then."""
        tokens = steps.c.input_tokens + steps.c.output_tokens
        names = (
            (threads.c.id, threads.c.title)
            if what == "thread"
            else (routines.c.id, routines.c.name)
        )
        query = select(
            names[0].label("id"),
            names[1].label("name"),
            func.sum(case((steps.c.kind.in_(("reply", "summary")), 1), else_=0)).label("steps"),
            func.sum(tokens).label("tokens"),
            func.sum(case((steps.c.cost.is_(None), tokens), else_=0)).label("unpriced_tokens"),
            func.coalesce(func.sum(steps.c.cost), 0).label("cost"),
        ).select_from(steps)
        if what == "thread":
            query = query.join(threads, threads.c.id == steps.c.thread)
        else:
            query = query.join(jobs, jobs.c.id == steps.c.run)
            query = query.join(routines, routines.c.id == jobs.c.routine)
        recent = steps.c.run.in_(select(runs.c.id).where(runs.c.created >= since))
        query = query.where(recent, steps.c.model != "").group_by(*names)
        return [row._asdict() for row in self._rows(query)]

    # Requests

    def pending_requests(self, thread: str | None = None) -> list[Request]:
        """All that waits for an answer, of every kind, oldest first."""
        wanted = requests.c.status == "pending"
        return self._requests(wanted if thread is None else wanted & (requests.c.thread == thread))

    def pending_approvals(self, thread: str | None = None) -> list[Approval]:
        return [each for each in self.pending_requests(thread) if isinstance(each, Approval)]

    def request[R: Request](self, kind: type[R], request_id: str) -> R:
        for found in self._requests(requests.c.id == request_id):
            if isinstance(found, kind):
                return found
            command = "approve" if isinstance(found, Approval) else "answer"
            raise NotFoundError(f"{request_id} is no {kind.kind}. Use `swarmdesk {command}`.")
        raise NotFoundError(
            f"There is no {kind.kind} {request_id!r}. List them with `swarmdesk approvals`."
        )

    def any_request(self, request_id: str) -> Request:
        for found in self._requests(requests.c.id == request_id):
            return found
        raise NotFoundError(f"Nothing waits as {request_id!r}. See `swarmdesk approvals`.")

    def approval(self, approval_id: str) -> Approval:
        return self.request(Approval, approval_id)

    def requests_for[R: Request](self, kind: type[R], thread: str, call_id: str) -> list[R]:
        """What one call has asked, in order."""
        found = self._requests((requests.c.thread == thread) & (requests.c.call_id == call_id))
        return [each for each in found if isinstance(each, kind)]

    def waits(self, thread: str, since: float) -> list[tuple[str, float, float | None]]:
        """For each request since then, in order: its call, and when it was made and answered."""
        query = select(requests.c.call_id, requests.c.created, requests.c.decided)
        query = query.where(requests.c.thread == thread, requests.c.created >= since)
        return self._rows(query.order_by(requests.c.created))

    def is_used(self, request: Request) -> bool:
        """Whether the call has gone on from this request, to its work or to a later request."""
        status = select(calls.c.status).where(calls.c.call_id == request.call_id)
        if [row.status for row in self._rows(status)] != ["waiting"]:
            return True
        return self.requests_for(Request, request.thread, request.call_id)[-1].id != request.id

    def _requests(self, wanted: ColumnElement[bool]) -> list[Request]:
        # Calls that are described at once ask in any order, so a run's are put in that of its calls.
        first_of_run = func.min(requests.c.created).over(partition_by=requests.c.run)
        query = select(requests).outerjoin(calls, calls.c.call_id == requests.c.call_id)
        query = query.where(wanted).order_by(first_of_run, calls.c.id, requests.c.created)
        return [Request.from_row(row) for row in self._rows(query)]

    def _threads(self, wanted: ColumnElement[bool], limit: int | None) -> list[ThreadRecord]:
        query = (
            select(threads, lapsed(self.database), runs.c.status)
            .outerjoin(runs, runs.c.id == threads.c.last_run)
            .where(wanted)
            .order_by(threads.c.updated.desc())
            .limit(limit)
        )
        found = []
        for row in self._rows(query):
            was_cut_off = row.status == "running" and not is_held(row)
            found.append(
                from_row(ThreadRecord, row, status="interrupted" if was_cut_off else row.status)
            )
        return found

    def _all[T](self, kind: type[T], query: Select[Any]) -> list[T]:
        return [from_row(kind, row) for row in self._rows(query)]

    def _rows(self, query: Executable) -> list[Any]:
        with self.database.read() as connection:
            return list(connection.execute(query))
