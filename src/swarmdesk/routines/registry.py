"""Adding and managing routines. It needs only the store, so it works with no worker running."""

import contextlib
import secrets
import shlex
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, select

from swarmdesk.apps.direct import logins
from swarmdesk.core.errors import (
    ConflictError,
    FieldError,
    NotFoundError,
    ThreadBusyError,
    UsageError,
    blaming,
)
from swarmdesk.core.settings import zone_named
from swarmdesk.core.text import one_line
from swarmdesk.routines import rows
from swarmdesk.routines.jobs import OPEN, Job, Jobs, live_jobs, open_jobs, waiting_jobs
from swarmdesk.routines.options import (
    MAX_COST,
    MAX_STEPS,
    Home,
    checked_text,
    limits,
    run_options,
    settings_for,
)
from swarmdesk.routines.scheduler import add_routine_job
from swarmdesk.routines.triggers import Trigger, make_trigger
from swarmdesk.store.lease import live_workers
from swarmdesk.store.schema import jobs, notifications, routines

NO_WORKER = (
    "No worker is running, so nothing starts by itself yet. "
    "Start one with `swarmdesk worker` or `swarmdesk serve`."
)
_LONGEST_NAME, _LONGEST_TEXT = 64, 20_000
_TRIGGERS = ("cron", "at", "mail")
_EDITABLE = {
    *("name", "text", *_TRIGGERS, "timezone", "agent", "model", "mode", "allow", "deny"),
    *("max_cost", "max_steps"),
}


@dataclass(frozen=True, kw_only=True)
class Routine:
    """A routine with its next run and its last."""

    name: str
    text: str
    trigger: Trigger
    options: dict[str, Any]
    status: str = "active"
    """`active`, `waiting` (for an approval), `paused`, or `finished` (its one time has come)."""
    next_run: datetime | None = None
    """In the past if it was missed: it then runs as soon as there is a worker."""
    problem: str | None = None
    """Why it was paused, or why its mail cannot be checked."""
    last: Job | None = None

    def to_dict(self) -> dict[str, Any]:
        overrides = self.options["overrides"]
        return {
            "name": self.name,
            "text": self.text,
            "status": self.status,
            "schedule": self.trigger.in_words(),
            "cron": None,
            "at": None,
            "mail": None,
            self.trigger.kind: self.trigger.value,
            "timezone": self.trigger.timezone,
            "next_run": self.next_run and self.next_run.isoformat(),
            "problem": self.problem,
            **{name: value for name, value in self.options.items() if name != "overrides"},
            "model": overrides.get("DEFAULT_MODEL"),
            "max_cost": float(overrides[MAX_COST]) if MAX_COST in overrides else None,
            "max_steps": int(overrides[MAX_STEPS]) if MAX_STEPS in overrides else None,
            "last": self.last and self.last.to_dict(),
        }


class Routines:
    """The routines of a `Desk`. `jobs` are their runs, and the background runs."""

    def __init__(self, home: Home) -> None:
        self.jobs = Jobs(home)
        self.notifications = home.store.notifications
        self._home = home
        self._database = home.store.database

    def workers(self) -> list[str]:
        """The ids of the workers that are alive."""
        return live_workers(self._database)

    def draft(
        self,
        name: str,
        text: str,
        *,
        cron: str | None = None,
        at: str | None = None,
        mail: str | None = None,
        timezone: str | None = None,
        agent: str | None = None,
        model: str | None = None,
        mode: str | None = None,
        allow: Sequence[str] = (),
        deny: Sequence[str] = (),
        max_cost: float | None = None,
        max_steps: int | None = None,
        replacing: Routine | None = None,
    ) -> Routine:
        """The routine that `add` would store, or the error that it would raise."""
        name, now = _checked_name(name), time.time()
        settings = settings_for(self._home, replacing.options) if replacing else self._home.settings
        with blaming("timezone"):
            zone = settings.timezone if timezone is None else zone_named(timezone)
        trigger, given = replacing and replacing.trigger, {"cron": cron, "at": at, "mail": mail}
        # One that stays as it is may well have passed.
        if not trigger or (given[trigger.kind], zone.key) != (trigger.value, trigger.timezone):
            with blaming(next((kind for kind in given if given[kind] is not None), "cron")):
                trigger = make_trigger(zone, now, line=cron, at=at, mail=mail)
        has_mailbox = any(each.app == "imap" for each in logins.stored(settings))
        if trigger.kind == "mail" and not (has_mailbox or settings.get("COMPOSIO_API_KEY")):
            raise UsageError(
                "A mail trigger needs a mailbox. Run `swarmdesk connect imap`, or set "
                "COMPOSIO_API_KEY and run `swarmdesk connect gmail`."
            )
        overrides = limits(max_cost, max_steps) | ({"DEFAULT_MODEL": model} if model else {})
        with self._database.read() as connection:
            if name != (replacing and replacing.name) and _exists(connection, name):
                raise _taken(name)
        with blaming("text"):
            text = checked_text(settings, text, _LONGEST_TEXT)
        return Routine(
            name=name,
            text=text,
            trigger=trigger,
            options=run_options(
                settings, agent=agent, mode=mode, allow=allow, deny=deny, overrides=overrides
            ),
            next_run=next(iter(trigger.times_after(now)), None),
        )

    def revision(self, name: str, /, **changes: Any) -> Routine:
        """The routine that `edit` would store. `changes` are any of the arguments of `draft`."""
        old = self.get(name)
        kept = {key: value for key, value in old.to_dict().items() if key in _EDITABLE}
        if any(changes.get(kind) is not None for kind in _TRIGGERS):
            kept |= dict.fromkeys(_TRIGGERS)
        return self.draft(**kept | changes, replacing=old)

    def edit(self, name: str, /, **changes: Any) -> Routine:
        """Change a routine, and keep its history. A run that has begun goes on as it began."""
        new, now = self.revision(name, **changes), time.time()
        values: dict[str, Any] = {"name": new.name, "text": new.text, "options": new.options}
        with self._database.write() as connection:
            row = _locked_row(connection, name)
            if new.name != row.name and _exists(connection, new.name):
                raise _taken(new.name)
            if asdict(new.trigger) != row.trigger:
                values |= {
                    "trigger": asdict(new.trigger),
                    "due": new.next_run.timestamp() if new.next_run else now,
                    "ticket": None,
                    "status": "paused" if row.status == "paused" else "active",
                    # A new query must not start a run for each mail that came before it.
                    "created": now,
                    "failed_polls": 0,
                    "problem": row.problem if row.status == "paused" else None,
                }
            rows.update(connection, row, **values)
            queued = (jobs.c.routine == row.id, jobs.c.status == "queued", ~jobs.c.begun)
            for job in connection.execute(select(jobs).where(*queued)).all():
                text = new.text + job.text.removeprefix(row.text)
                revised = jobs.update().where(jobs.c.id == job.id)
                connection.execute(revised.values(text=text, options=new.options))
            told = notifications.update().where(notifications.c.routine == row.name)
            connection.execute(told.values(routine=new.name))
        return self.get(new.name)

    def add(self, name: str, text: str, **options: Any) -> Routine:
        """Store a routine. See `draft` for the options."""
        routine, now = self.draft(name, text, **options), time.time()
        insert = self._database.upsert(routines).values(
            id=secrets.token_hex(8),
            name=routine.name,
            text=routine.text,
            trigger=asdict(routine.trigger),
            options=routine.options,
            status="active",
            due=routine.next_run.timestamp() if routine.next_run else now,
            created=now,
        )
        with self._database.write() as connection:
            if not connection.scalar(insert.on_conflict_do_nothing().returning(routines.c.id)):
                raise _taken(name)
        return routine

    def all(self) -> list[Routine]:
        with self._database.read() as connection:
            found = connection.execute(select(routines).order_by(routines.c.name)).all()
        return [self._routine(row) for row in found]

    def get(self, name: str) -> Routine:
        with self._database.read() as connection:
            row = _row(connection, name)
        return self._routine(row)

    def pause(self, name: str) -> Routine:
        """Start nothing more. A run in progress goes on."""
        with self._database.write() as connection:
            row = _locked_row(connection, name)
            if row.status == "active":
                rows.update(connection, row, status="paused", ticket=None)
        return self.get(name)

    def resume(self, name: str) -> Routine:
        """Go on from the next slot. Mail that came meanwhile, and a one time that passed, run now."""
        with self._database.write() as connection:
            row = _locked_row(connection, name)
            if row.status == "finished":
                raise UsageError(
                    f"{name} has had its one run. "
                    f"Repeat it with `swarmdesk routine run {shlex.quote(name)}`."
                )
            if row.status == "paused":
                trigger = Trigger(**row.trigger)
                due = (
                    trigger.times_after(time.time())[0].timestamp()
                    if trigger.kind == "cron"
                    else row.due
                )
                rows.update(
                    connection, row, status="active", due=due, ticket=None, failures=0, problem=None
                )
                rows.clear_notifications(connection, row, notifications.c.kind == "paused")
        return self.get(name)

    def run(self, name: str) -> Job:
        """Hand the workers one run now, even of a paused routine."""
        # A run that is held up, for want of a worker or of budget, becomes this one.
        held_up = ("queued",) if self.workers() else OPEN
        busy = ConflictError(
            f"{name} has a run in progress. See `swarmdesk routine history {shlex.quote(name)}`."
        )
        with self._database.write() as connection:
            row = _locked_row(connection, name)
            of_mail = row.trigger["kind"] == "mail"
            if not of_mail and waiting_jobs(connection, row.id):
                raise ConflictError(f"{name} waits for your approval. See `swarmdesk approvals`.")
            if live_jobs(self._database, connection, row.id):
                raise busy
            adopt = jobs.update().where(
                jobs.c.routine == row.id, jobs.c.status.in_(held_up), jobs.c.cause != "mail"
            )
            adopt = adopt.values(cause="manual", status="queued", not_before=0, ticket=None)
            job_id = connection.scalar(adopt.returning(jobs.c.id))
            if job_id is None:
                if not of_mail and open_jobs(connection, row.id):
                    raise busy
                job_id = add_routine_job(self._database, connection, row, "manual")
        return self.jobs.get(job_id)

    def remove(self, name: str) -> None:
        """Delete a routine and cancel what it has not finished. Its threads stay."""
        with self._database.write() as connection:
            row = _locked_row(connection, name)
            unfinished = {*open_jobs(connection, row.id), *waiting_jobs(connection, row.id)}
            connection.execute(routines.delete().where(routines.c.id == row.id))
        for job_id in unfinished:
            # It may have ended, or be in the user's hands.
            with contextlib.suppress(ConflictError, ThreadBusyError):
                self.jobs.cancel(job_id)

    def history(self, name: str, limit: int | None = 20, before: float | None = None) -> list[Job]:
        """Its runs, or those made `before` a time, latest first."""
        with self._database.read() as connection:
            row = _row(connection, name)
        own = jobs.c.routine == row.id
        return self.jobs.find(own if before is None else own & (jobs.c.created < before), limit)

    def _routine(self, row: Row[Any]) -> Routine:
        trigger = Trigger(**row.trigger)
        with self._database.read() as connection:
            held = (
                trigger.kind == "cron"
                and row.status == "active"
                and waiting_jobs(connection, row.id)
            )
        timed = row.status == "active" and trigger.kind != "mail"
        return Routine(
            name=row.name,
            text=row.text,
            trigger=trigger,
            options=row.options,
            status="waiting" if held else row.status,
            next_run=datetime.fromtimestamp(row.due, trigger.zone) if timed else None,
            problem=row.problem,
            last=next(iter(self.jobs.find(jobs.c.routine == row.id, 1)), None),
        )


def _row(connection: Connection, name: str) -> Row[Any]:
    if row := connection.execute(select(routines).where(routines.c.name == one_line(name))).first():
        return row
    raise NotFoundError(
        f"There is no routine {name[:70]!r}. List them with `swarmdesk routine list`."
    )


def _locked_row(connection: Connection, name: str) -> Row[Any]:
    """A write that changes nothing is the one row lock that both databases have."""
    same = routines.update().where(routines.c.name == one_line(name))
    connection.execute(same.values(name=routines.c.name))
    return _row(connection, name)


def _exists(connection: Connection, name: str) -> bool:
    return connection.scalar(select(routines.c.id).where(routines.c.name == name)) is not None


def _checked_name(given: str) -> str:
    name = one_line(given)
    if name != " ".join(given.split()) or not name.strip(".") or len(name) > _LONGEST_NAME:
        raise FieldError(
            "name",
            f"{name[:70]!r} cannot name a routine. Use up to {_LONGEST_NAME} characters, "
            "such as Morning brief.",
        )
    return name


def _taken(name: str) -> ConflictError:
    error = ConflictError(f"There is already a routine {name}. Choose another name, or edit it.")
    error.field = "name"
    return error
