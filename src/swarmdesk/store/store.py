"""The store: its history, and the few writes that are made from outside a run."""

import time
from typing import Any

from sqlalchemy import Connection, Executable, case

from swarmdesk.core.errors import ConflictError, NotFoundError, UsageError
from swarmdesk.core.principal import Principal
from swarmdesk.core.settings import Settings
from swarmdesk.store.database import Database
from swarmdesk.store.history import History
from swarmdesk.store.lease import Lease
from swarmdesk.store.notes import Notes
from swarmdesk.store.notifications import Notifications
from swarmdesk.store.outbox import Outbox
from swarmdesk.store.records import (
    DELETED_THREAD,
    Request,
)
from swarmdesk.store.schema import (
    THREAD_TABLES,
    calls,
    changes,
    jobs,
    requests,
    threads,
)

_CUT_OFF_SECONDS = 3600
"""How long a run's code may have gone on after its last record."""


class Store(History):
    """One home's database. A run writes to it through a `Journal`."""

    def __init__(self, settings: Settings) -> None:
        url = None if settings.practice else settings.get("SWARMDESK_DATABASE_URL")
        super().__init__(Database(settings.state_folder, url))
        self.outbox = Outbox(self.database)
        self.notifications = Notifications(self.database)
        self.shared_notes = Notes(self.database, "")
        self._lease_seconds = settings.number("SWARMDESK_LEASE_SECONDS")

    def close(self) -> None:
        self.database.close()

    def create_thread(self, thread: str, title: str, *, listed: bool = True) -> None:
        """Make the thread unless it exists."""
        now = time.time()
        insert = self.database.upsert(threads).on_conflict_do_nothing()
        self._change(insert.values(id=thread, title=title, listed=listed, created=now, updated=now))

    def rename_thread(self, thread: str, title: str) -> None:
        self._change(
            threads.update().where(threads.c.id == self.thread(thread).id).values(title=title)
        )

    def lease(self, thread: str) -> Lease:
        return Lease(self.database, thread, self._lease_seconds)

    def delete_thread(self, thread: str) -> None:
        """Its text stays in the files until the caller runs `database.erase_deleted`."""
        last_active = min(time.time(), self.thread(thread).updated + _CUT_OFF_SECONDS)
        lease = self.lease(thread)
        try:
            # Its runs can no longer say who wrote a memory, which workspace/trust.py must know.
            if last_active > self.shared_notes.get("store", "thread_deleted", 0):
                self.shared_notes.set("store", "thread_deleted", last_active)
            with self.database.write() as connection:
                lease.fence(connection)
                _keep_sends(connection, thread)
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

    def add_changes(
        self, thread: str, run: str, call_id: str, kind: str, entries: list[dict[str, Any]]
    ) -> None:
        """For changes that are found only after a crash, when their run has no journal open."""
        row = {"thread": thread, "run": run, "call_id": call_id, "kind": kind}
        if entries:
            rows = [row | {"data": entry, "created": time.time()} for entry in entries]
            with self.database.write(durable=True) as connection:
                connection.execute(changes.insert(), rows)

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

    def confirm(self, thread: str, call_id: str, evidence: str) -> bool:
        """Mark as done a call of unknown outcome, or one that a crash cut off. Else give False."""
        crashed = self.thread(thread).status == "interrupted"
        unclear = calls.c.status.in_(("unknown", "started") if crashed else ("unknown",))
        mine = calls.update().where(calls.c.thread == thread, calls.c.call_id == call_id, unclear)
        return self._change(mine.values(status="done", content=evidence))

    def advance(self, request_id: str, was: str, status: str, **answer: Any) -> bool:
        """Move a request on from the status `was`. Of several callers that race, one succeeds."""
        unmoved = requests.update().where(requests.c.id == request_id, requests.c.status == was)
        with self.database.write(durable=True) as connection:
            change = unmoved.values(status=status, decided=time.time(), answer=answer)
            return connection.execute(change).rowcount > 0

    def answer(self, request: Request, status: str, by: Principal, **answer: Any) -> None:
        """Record a request's answer. Of several that race, exactly one succeeds."""
        if not by.is_person:
            raise UsageError(f"Only the user can answer {request.kind} {request.id}.")
        still_open = requests.update().where(
            requests.c.id == request.id, requests.c.status == "pending"
        )
        values = {"answer": answer, "decided_by": str(by), "decided": time.time()}
        if not self._change(still_open.values(status=status, **values)):
            raise already_answered(self.request(type(request), request.id))

    def _change(self, statement: Executable) -> bool:
        with self.database.write() as connection:
            return connection.execute(statement).rowcount > 0


def _keep_sends(connection: Connection, thread: str) -> None:
    """What left the machine stays on record: to whom, when and on whose word, but not its text."""
    left = calls.c.status.in_(("done", "unknown", "started"))
    sends = calls.update().where(calls.c.thread == thread, calls.c.effect == "send", left)
    texts = dict.fromkeys(("content", "whole", "images", "details", "parent"))
    status = case((calls.c.status == "done", "done"), else_="unknown")
    connection.execute(
        sends.values(thread=DELETED_THREAD, run="", status=status, arguments={}, **texts)
    )


def already_answered(request: Request) -> ConflictError:
    """The error for a second answer."""
    who = f" by {request.decided_by}" if request.decided_by else ""
    return ConflictError(
        f"{request.kind.capitalize()} {request.id} was already {request.status}{who}. "
        f"See `swarmdesk log {request.thread}`."
    )
