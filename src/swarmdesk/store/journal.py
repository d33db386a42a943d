"""The writer of one run. Whatever happens is committed here before the run moves on."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, Executable, bindparam

from swarmdesk.core.errors import StoreError
from swarmdesk.core.secrets import Masker
from swarmdesk.events import Event, event_from_dict
from swarmdesk.store import full_text, schema
from swarmdesk.store.database import Database
from swarmdesk.store.lease import Lease
from swarmdesk.store.notes import Notes
from swarmdesk.store.records import CallRecord, Request, RunRecord, StepRecord
from swarmdesk.store.store import Store

_FIXED_IN_CALL = {"call_id", "run", "parent", "agent", "created"}
"""Setting these again would rewrite their indexes."""
_INSERT_CALL = schema.calls.insert()
_INSERT_EVENT = schema.events.insert()
_INSERT_STEP = schema.steps.insert()
_UPDATE_CALL = schema.calls.update().where(schema.calls.c.call_id == bindparam("this_call"))


class Journal:
    """Fenced by the thread's lease, and safe to use from tools' threads.

    After one failed write it refuses all others, so that nothing can happen off the record.
    """

    def __init__(
        self,
        store: Store,
        lease: "Lease | _NoLease",
        run: str,
        masker: Masker,
        listener: Callable[[Event], None],
    ) -> None:
        self.store = store
        self.thread = lease.thread
        self.run = run
        self.notes = Notes(store.database, self.thread, self.transaction)
        self.calls = {call.call_id: call for call in store.run_calls(run)}
        self.steps = store.run_steps(run)
        self.failure: StoreError | None = None
        self._lease = lease
        self._masker = masker
        self._listener = listener
        self._seq = store.last_seq(self.thread)
        self._lock = threading.RLock()
        self._connection: Connection | None = None
        self._unsent: list[Event] = []

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[Connection]:
        """Group writes so that all or none are kept. Their events go out after the commit."""
        with self._lock:
            if self._connection is not None:
                yield self._connection
                return
            if self.failure:
                raise self.failure
            seq, known_calls = self._seq, dict(self.calls)
            try:
                with self.store.database.write(durable=durable) as connection:
                    self._lease.fence(connection)
                    self._connection = connection
                    yield connection
            except BaseException as error:
                self._seq, self.calls = seq, known_calls
                if isinstance(error, StoreError):
                    self.failure = error
                raise
            finally:
                self._connection = None
                committed, self._unsent = self._unsent, []
            for event in committed:
                self._listener(event)

    def emit(self, event: Event) -> None:
        with self.transaction() as connection:
            data = self._stamp(event)
            row = {"thread": self.thread, "seq": data["seq"], "data": data}
            connection.execute(_INSERT_EVENT, row)
            self._unsent.append(event_from_dict(data))

    def emit_unrecorded(self, event: Event) -> None:
        """Tell the listener how the run ended when the store can no longer be written."""
        with self._lock:
            self._listener(event_from_dict(self._stamp(event)))

    def begin_run(self, run: RunRecord) -> None:
        thread = schema.threads.update().where(schema.threads.c.id == self.thread)
        with self.transaction() as connection:
            connection.execute(schema.runs.insert(), vars(run))
            connection.execute(thread.values(last_run=run.id))

    def set_status(self, status: str, answer: str | None = None) -> None:
        finished = None if status in ("running", "waiting") else time.time()
        run = schema.runs.update().where(schema.runs.c.id == self.run)
        with self.transaction() as connection:
            connection.execute(run.values(status=status, answer=answer, finished=finished))
            if status != "running":
                full_text.index_run(connection, self.run)

    def add_step(self, step: StepRecord) -> StepRecord:
        row = {**vars(step), "thread": self.thread, "run": self.run, "created": time.time()}
        del row["id"]
        with self.transaction() as connection:
            key: Any = connection.execute(_INSERT_STEP, row).inserted_primary_key
        self.steps.append(step := replace(step, run=self.run, id=key[0]))
        return step

    def put_call(self, call: CallRecord, whole: str | None = None) -> CallRecord:
        """Store a call, or its new state. `whole` is the full text of a result that was cut."""
        call = replace(call, run=self.run, created=call.created or time.time())
        row = vars(call) | ({"whole": whole} if whole else {})
        with self.transaction() as connection:
            if call.call_id in self.calls:
                state = {name: value for name, value in row.items() if name not in _FIXED_IN_CALL}
                connection.execute(_UPDATE_CALL, {**state, "this_call": call.call_id})
            else:
                connection.execute(_INSERT_CALL, {**row, "thread": self.thread})
            self.calls[call.call_id] = call
        return call

    def add_request(self, request: Request) -> None:
        with self.transaction() as connection:
            row = {**request.to_row(), "created": time.time()}
            connection.execute(schema.requests.insert(), row)

    def withdraw_requests(self, call_id: str) -> None:
        """Withdraw what a call is still asking."""
        table = schema.requests
        mine = table.update().where(table.c.thread == self.thread, table.c.call_id == call_id)
        pending = mine.where(table.c.status == "pending")
        with self.transaction() as connection:
            connection.execute(pending.values(status="withdrawn", decided=time.time()))

    def add_change(self, call_id: str, kind: str, data: dict[str, Any]) -> None:
        row = {"thread": self.thread, "run": self.run, "call_id": call_id, "created": time.time()}
        with self.transaction() as connection:
            connection.execute(schema.changes.insert(), {**row, "kind": kind, "data": data})

    def mark_undone(self, change_id: int) -> None:
        change = schema.changes.update().where(schema.changes.c.id == change_id)
        with self.transaction() as connection:
            connection.execute(change.values(undone=time.time()))

    def add_spending(
        self, day: str, model: str, steps: int, tokens: int, cost: float | None
    ) -> None:
        amounts = {
            "steps": steps,
            "tokens": tokens,
            "unpriced_tokens": tokens if cost is None else 0,
            "cost": cost or 0.0,
        }
        add = self.store.database.prepared(_adding_to_spending)
        with self.transaction() as connection:
            connection.execute(add, {"day": day, "model": model, **amounts})

    def _stamp(self, event: Event) -> dict[str, Any]:
        self._seq += 1
        place = {"seq": self._seq, "thread": self.thread, "run": self.run, "time": time.time()}
        data = {name: self._masker.data(value) for name, value in vars(event).items()}
        return {"v": 1, "type": event.type, **data, **place}


@dataclass(frozen=True)
class _NoLease:
    """For a rehearsal, which writes nothing that lasts."""

    thread: str

    def fence(self, _connection: Connection) -> None:
        pass


class Rehearsal(Journal):
    """For looking at what a call would do while its thread may be busy. It keeps no write."""

    def __init__(self, store: Store, thread: str, run: str, masker: Masker) -> None:
        super().__init__(store, _NoLease(thread), run, masker, lambda _event: None)

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[Connection]:
        with suppress(_RollBackError), super().transaction() as connection:
            yield connection
            raise _RollBackError

    def emit(self, event: Event) -> None:
        pass


class _RollBackError(Exception):
    """Raised to leave a transaction without a commit."""


def _adding_to_spending(database: Database) -> Executable:
    table = schema.spending
    insert, amounts = database.upsert(table), [each for each in table.c if not each.primary_key]
    statement: Executable = insert.on_conflict_do_update(
        index_elements=list(table.primary_key),
        set_={each.name: each + insert.excluded[each.name] for each in amounts},
    )
    return statement
