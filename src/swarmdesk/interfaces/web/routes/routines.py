"""Routines, their runs, and the notifications that they leave."""

import threading
import time
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from swarmdesk.core.effects import Mode
from swarmdesk.interfaces.web.context import Server
from swarmdesk.store.notifications import Notification

router = APIRouter(tags=["routines"])


class NewRoutine(BaseModel, extra="forbid"):
    """It takes exactly one of `cron`, `at` and `mail`."""

    name: str = Field(examples=["morning-brief"])
    text: str = Field(examples=["Brief me on my mail and meetings."])
    cron: str | None = Field(None, max_length=200, examples=["15 7 * * 1-5"])
    at: str | None = Field(None, max_length=100, description="One time, in ISO 8601.")
    mail: str | None = Field(None, max_length=1_000, description="A Gmail query for new mail.")
    timezone: str | None = Field(None, max_length=100)
    agent: str | None = None
    mode: Mode | None = None
    allow: list[str] = []
    deny: list[str] = []
    max_cost: float | None = Field(None, ge=0, le=1e9, description="Dollars for each run.")
    max_steps: int | None = Field(None, ge=1, le=1_000_000)


class RoutineChange(NewRoutine):
    """What is left out stays as it is. A new trigger takes the place of the old one."""

    name: str = ""
    text: str = ""


class Schedule(BaseModel):
    """A trigger in words, with its next times."""

    schedule: str = Field(description="The trigger in words.")
    next_runs: list[datetime]


class RoutineRun(BaseModel):
    """One run of a routine, and how it ended."""

    id: str
    thread: str
    cause: str
    status: str
    answer: str | None
    error: str | None
    created: float
    finished: float | None


class StoredRoutine(BaseModel):
    """A routine with all that can be edited, and its last run."""

    name: str
    text: str
    status: str = Field(description="`active`, `waiting`, `paused` or `finished`.")
    schedule: str
    cron: str | None
    at: str | None
    mail: str | None
    timezone: str
    next_run: str | None
    problem: str | None
    agent: str | None
    mode: Mode
    allow: list[str]
    deny: list[str]
    max_cost: float | None
    max_steps: int | None
    last: RoutineRun | None


class RoutineList(BaseModel):
    """The routines, and why none would start if that is so."""

    routines: list[StoredRoutine]
    problem: str | None = Field(description="Why none of them starts by itself, if none does.")


class Seen(BaseModel, extra="forbid"):
    """The notifications that the user has read."""

    ids: list[Annotated[str, Field(max_length=200)]] = Field(max_length=50_000)


@router.get("/routines")
def list_routines(server: Server) -> RoutineList:
    """Every routine, by name."""
    return RoutineList(
        routines=[StoredRoutine(**each.to_dict()) for each in server.routines.all()],
        problem=server.worker.problem(),
    )


@router.post("/routines", status_code=201)
def add_routine(server: Server, routine: NewRoutine) -> StoredRoutine:
    """Store a routine."""
    added = server.routines.add(**dict(routine))
    server.worker.nudge()
    return StoredRoutine(**added.to_dict())


@router.post("/routine-preview", include_in_schema=False)  # For the page's form alone.
def preview_routine(server: Server, routine: NewRoutine) -> Schedule:
    """Check a routine and give its next three times, storing nothing."""
    trigger = server.routines.draft(**dict(routine)).trigger
    return Schedule(schedule=trigger.in_words(), next_runs=trigger.times_after(time.time(), 3))


@router.patch("/routines/{name:path}")
def edit_routine(server: Server, name: str, change: RoutineChange) -> StoredRoutine:
    """Change a routine, and keep its history."""
    edited = server.routines.edit(name, **change.model_dump(exclude_unset=True))
    server.worker.nudge()
    return StoredRoutine(**edited.to_dict())


@router.delete("/routines/{name:path}", status_code=204)
def remove_routine(server: Server, name: str) -> None:
    """Delete a routine and cancel what it has not finished. Its threads stay."""
    server.routines.remove(name)


@router.post("/routines/{name:path}/pause")
def pause_routine(server: Server, name: str) -> StoredRoutine:
    """Start nothing more. A run in progress goes on."""
    return StoredRoutine(**server.routines.pause(name).to_dict())


@router.post("/routines/{name:path}/resume")
def resume_routine(server: Server, name: str) -> StoredRoutine:
    """Go on from the next slot."""
    return StoredRoutine(**server.routines.resume(name).to_dict())


@router.post("/routines/{name:path}/run", status_code=202)
def run_routine(server: Server, name: str) -> RoutineRun:
    """Hand the workers one run now."""
    job = server.routines.run(name)
    if server.desk.settings.practice and not server.routines.workers():
        from swarmdesk.routines.job_runner import play_to_the_end

        threading.Thread(target=play_to_the_end, args=(server.desk, job.id), daemon=True).start()
    server.worker.nudge()
    return RoutineRun(**job.to_dict())


@router.get("/routines/{name:path}/history")
def read_history(
    server: Server,
    name: str,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 20,
    before: Annotated[
        float | None, Query(allow_inf_nan=False, description="The last `created` seen.")
    ] = None,
) -> list[RoutineRun]:
    """A routine's runs, latest first."""
    return [RoutineRun(**job.to_dict()) for job in server.routines.history(name, limit, before)]


@router.get("/notices")
def list_notifications(server: Server) -> list[Notification]:
    """Results, waiting approvals and failures that the user has not seen, oldest first."""
    return server.routines.notifications.unseen()


@router.post("/notices/seen", status_code=204)
def mark_seen(server: Server, seen: Seen) -> None:
    """Take notifications off the list."""
    server.routines.notifications.mark_seen(seen.ids)
