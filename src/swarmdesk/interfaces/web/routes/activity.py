"""What was done and what it cost, across all threads."""

import contextlib
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from swarmdesk.core.errors import NotFoundError
from swarmdesk.core.setting_names import LIMITS
from swarmdesk.interfaces.export import log_entry
from swarmdesk.interfaces.web.context import Context, Server
from swarmdesk.store.records import CallRecord

router = APIRouter(tags=["activity"])

_AMOUNTS = ("steps", "tokens", "unpriced_tokens", "cost")


class LoggedCall(BaseModel):
    """An action of any thread, with who allowed it and whether it can be undone."""

    call_id: str
    thread: str = Field(description="Empty for a send whose thread was deleted.")
    thread_title: str
    run: str
    parent: str | None
    agent: str
    name: str
    arguments: dict[str, Any]
    effect: str | None
    summary: str | None
    authority: str | None = Field(description="The mode, the rule or the person that allowed it.")
    outcome: str
    reason: str | None = Field(description="Why it was denied or failed, as the model was told.")
    undo: Literal["possible", "undone"] | None
    time: float


class Spent(BaseModel):
    """Steps, tokens and dollars under one name."""

    name: str = Field(description="An ISO date, a model, a thread's title or a routine.")
    steps: int
    tokens: int
    unpriced_tokens: int = Field(description="Tokens of unknown price, which `cost` leaves out.")
    cost: float


class SpentIn(Spent):
    """The same for a thread or a routine, which the page links to."""

    id: str


class Spending(BaseModel):
    """Recent costs, summed in several ways, beside the limits."""

    days: list[Spent] = Field(description="Every day of the period, oldest first.")
    models: list[Spent]
    threads: list[SpentIn] = Field(description="The twenty that cost most.")
    routines: list[SpentIn]
    day_limit: float
    limits: dict[str, float] = Field(description="Every cap, by its name in swarmdesk.toml.")


@router.get("/actions")
def list_actions(
    server: Server, limit: Annotated[int, Query(ge=1, le=10_000)] = 100
) -> list[LoggedCall]:
    """The latest calls that were not reads, newest first."""
    return logged(server, server.desk.history.latest_actions(limit))


@router.get("/spending")
def read_spending(server: Server, days: Annotated[int, Query(ge=1, le=366)] = 30) -> Spending:
    """Model calls, tokens and dollars, by day in the user's zone, and by model, thread and routine."""
    settings = server.desk.settings
    today = settings.today()
    dates = [(today - timedelta(back)).isoformat() for back in reversed(range(days))]
    rows = server.desk.history.spending(since=dates[0])

    def total(column: str, name: str) -> Spent:
        own = [row for row in rows if row[column] == name]
        amounts = {}
        for amount in _AMOUNTS:
            amounts[amount] = sum(row[amount] for row in own)
        return Spent(name=name, **amounts)

    def dearest(what: Literal["thread", "routine"]) -> list[SpentIn]:
        since = datetime.fromisoformat(dates[0]).replace(tzinfo=settings.timezone).timestamp()
        found = [SpentIn(**row) for row in server.desk.history.spending_by(what, since)]
        return sorted(found, key=lambda each: (-each.cost, -each.tokens))

    models = sorted({row["model"] for row in rows})
    return Spending(
        threads=dearest("thread")[:20],
        routines=dearest("routine"),
        limits={name: settings.number(f"SWARMDESK_{name.upper()}") for name in LIMITS},
        days=[total("day", date) for date in dates],
        models=[total("model", model) for model in models],
        day_limit=settings.number("SWARMDESK_MAX_DAY_COST"),
    )


def logged(server: Context, calls: Sequence[tuple[str, CallRecord]]) -> list[LoggedCall]:
    """Calls, each given after its thread, as they now stand."""
    history, threads, entries = server.desk.history, {}, []
    for name in dict(calls):
        with contextlib.suppress(NotFoundError):
            threads[name] = history.thread(name)
    undo_states = history.undo_states(threads)
    for name, call in calls:
        thread = threads.get(name)
        entry = log_entry(call.as_it_stands(thread) if thread else call, undo_states)
        place = {
            "thread": thread.id if thread else "",
            "thread_title": thread.title if thread else "",
        }
        entries.append(LoggedCall.model_validate(entry | place))
    return entries
