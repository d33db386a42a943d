"""Recording how a job ended, counting its routine's failures, and telling the user once."""

import shlex
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row, select

from swarmdesk.core.text import one_line
from swarmdesk.events import RunFinished
from swarmdesk.routines import rows
from swarmdesk.routines.jobs import OPEN
from swarmdesk.routines.options import Home
from swarmdesk.routines.triggers import Trigger
from swarmdesk.store.notifications import Kind, Notification, Notifications, is_nothing_to_report
from swarmdesk.store.records import Request
from swarmdesk.store.schema import jobs, notifications, requests, routines

FAILURES_TO_PAUSE = 3
_SOON_SECONDS = 2 * 3600
_FAILURES = notifications.c.kind.in_(("failed", "limit"))
_WAITS = "waits for your approval"


def finish(home: Home, job_id: str, ending: RunFinished, cap: Notification | None = None) -> None:
    """Of several workers that race, one does it. `cap` is given if the day's limit ended the run."""
    news = home.store.notifications
    end = jobs.update().where(jobs.c.id == job_id, jobs.c.status.in_(OPEN))
    with home.store.database.write() as connection:
        values = {"status": ending.status, "error": ending.error}
        job = connection.execute(end.values(values).returning(jobs)).first()
        if job is None:
            return
        of_job = select(routines).where(routines.c.id == job.routine).with_for_update()
        routine = connection.execute(of_job).first()
        told = {
            notification.kind: notification
            for notification in _notifications(home, job, routine, ending)
        }
        if cap:
            news.post(connection, cap)
            if job.cause == "schedule" and routine and routine.trigger["kind"] == "cron":
                del told["limit"]
        elif routine and ending.status in ("failed", "limit") and job.cause != "manual":
            _count_failure(connection, news, routine, told.pop(ending.status))
        elif routine and ending.status in ("done", "waiting"):
            rows.update(connection, routine, failures=0)
            if routine.trigger["kind"] != "mail":  # A mail that failed is still not dealt with.
                rows.clear_notifications(connection, routine, _FAILURES)
        for notification in told.values():
            news.post(connection, notification)


def tell_of_later_approvals(home: Home, connection: Connection, routine: Row[Any]) -> None:
    """A run that the user carried on may wait again, with no worker there to say so."""
    later = connection.execute(
        select(requests, notifications.c.id.label("told"))
        .join(jobs, jobs.c.id == requests.c.run)
        .join(notifications, notifications.c.id == jobs.c.id + "-waiting")
        .where(jobs.c.routine == routine.id, requests.c.status == "pending")
        .where(requests.c.created > notifications.c.created)
        .order_by(requests.c.created)
    ).all()
    if not later:
        return
    last = later[-1]
    connection.execute(
        notifications.update().where(notifications.c.id == last.told).values(seen=True)
    )
    notification = Notification(
        id=f"{last.told}-{last.id}",
        kind="waiting",
        routine=routine.name,
        thread=last.thread,
        title=f"{routine.name} {_WAITS}",
        text=_how_to_decide([Request.from_row(row) for row in later], routine),
    )
    home.store.notifications.post(connection, notification)


def _how_to_decide(pending: Sequence[Request], routine: Row[Any] | None) -> str:
    lines = [each.how_to_answer() for each in pending]
    if routine and routine.trigger["kind"] == "cron":
        lines.append("The routine does not run again until you decide.")
    return "\n".join(lines)


def _notifications(
    home: Home, job: Row[Any], routine: Row[Any] | None, ending: RunFinished
) -> Iterator[Notification]:
    who = routine.name if routine else f"“{one_line(job.text, 50)}”"

    def notification(kind: Kind, title: str, text: str) -> Notification:
        name = routine.name if routine else None
        return Notification(
            id=f"{job.id}-{kind}",
            kind=kind,
            routine=name,
            thread=job.thread,
            title=f"{who} {title}",
            text=text,
        )

    if unknown := [action for action in ending.actions if action["outcome"] == "unknown"]:
        lines = []
        for action in unknown:
            command = f"swarmdesk settle {job.thread} {action['call_id']} done"
            lines.append(
                f"{action['name']}: {action['summary']}. Check, then run `{command}` (or `failed`)."
            )
        yield notification("unknown", "cannot tell whether an action took effect", "\n".join(lines))
    match ending.status:
        case "done" if (
            routine and is_nothing_to_report(ending.text) and not _has_sent(home, job.id)
        ):
            pass
        case "done":
            yield notification("result", "is done", ending.text)
        case "waiting":
            pending = home.store.pending_requests(job.thread)
            yield notification("waiting", _WAITS, _how_to_decide(pending, routine))
        case "failed":
            yield notification("failed", "failed", ending.error or "")
        case "limit":
            yield notification("limit", "reached a limit", ending.error or "")


def _count_failure(
    connection: Connection, news: Notifications, routine: Row[Any], failure: Notification
) -> None:
    """A schedule's row of failures is one notification. Each mail is its own work, so it has its own."""
    failures = routine.failures + 1
    scheduled = routine.trigger["kind"] == "cron"
    rows.update(connection, routine, failures=failures)
    if failures >= FAILURES_TO_PAUSE and routine.status == "active":
        rows.update(connection, routine, status="paused", ticket=None, problem=failure.text)
        if scheduled:
            rows.clear_notifications(connection, routine, _FAILURES)
        paused = replace(
            failure,
            kind="paused",
            title=f"{routine.name} is paused after {failures} failures",
            text=f"{failure.text}\nOnce that is mended, run "
            f"`swarmdesk routine resume {shlex.quote(routine.name)}`.",
        )
        news.post(connection, paused)
    elif not scheduled:
        news.post(connection, failure)
    elif failures == 1:
        # What will soon have worked or been paused is not worth a message of its own.
        now = time.time()
        last_try = Trigger(**routine.trigger).times_after(now, FAILURES_TO_PAUSE - 1)[-1]
        news.post(connection, failure, push=last_try.timestamp() > now + _SOON_SECONDS)


def _has_sent(home: Home, run: str) -> bool:
    """What left the machine is always told, whatever the model makes of it."""
    return any(call.effect == "send" for call in home.store.run_calls(run))
