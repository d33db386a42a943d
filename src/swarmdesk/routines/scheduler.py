"""What happens when a routine's time comes. Each step is safe to repeat and to race.

- A missed routine runs once. Each mail that came meanwhile, or during a pause, gets its run. A slot
  is skipped while the last run is going or waits for approval; mail waits its turn.
- When the clocks change, a time that comes twice runs the first time, and a skipped 02:30 runs at
  03:30.
- A mail routine's run is given only the message's id. Sent mail and drafts match only if the query
  asks for them. A mail that comes to match over an hour after it arrived starts nothing. After five
  failed checks you are told.
- Reaching `--max-cost` or `--max-steps` is a failure. Three failures in a row pause the routine. At
  the day's cap, routines are held until the day turns.
- A stopped worker gives its runs 20 seconds, and the next carries on the rest. One that dies or
  freezes is replaced when its lease ends.
- Runs are timed and queued by DBOS, in `queue.db` or PostgreSQL's `dbos` schema. The queue holds
  only ids and times, and is refilled if lost. Workers log to `swarmdesk.log` in the home.
"""

import contextlib
import hashlib
import json
import logging
import re
import secrets
import time
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, select

from swarmdesk.apps.accounts import outside_a_run, own_id
from swarmdesk.core.errors import NotFoundError, StoreError, SwarmdeskError, ToolError
from swarmdesk.core.settings import Settings
from swarmdesk.core.text import one_line
from swarmdesk.routines import rows
from swarmdesk.routines.job_results import tell_of_later_approvals
from swarmdesk.routines.jobs import Cause, add_job, live_jobs, open_jobs, waiting_jobs
from swarmdesk.routines.options import Home, settings_for
from swarmdesk.routines.triggers import Trigger
from swarmdesk.store.database import Database
from swarmdesk.store.notifications import Notification
from swarmdesk.store.schema import notifications, routines

FAILED_POLLS_TO_TELL = 5
LOOK_BACK_SECONDS = 3600
"""Gmail indexes some mail late, so each poll overlaps the last."""
_OWN_MAIL = re.compile(r"(?<![^\s({])(?:in|is|label):(sent|draft)s?(?![^\s)}])", re.IGNORECASE)
_ABOUT = "\n\nThis is about the new mail whose message_id is "
_NOT_OWN = {"sent": "-in:sent", "draft": "-in:drafts"}

logger = logging.getLogger(__name__)


def fire(home: Home, routine_id: str, due: float) -> None:
    """Act on the slot `due`, if it is still the routine's next. Slots missed since are dropped."""
    database = home.store.database
    slot = (routines.c.id == routine_id, routines.c.status == "active", routines.c.due == due)
    with database.read() as connection:
        routine = connection.execute(select(routines).where(*slot)).first()
    if routine is None:
        return
    trigger = Trigger(**routine.trigger)
    if trigger.kind == "mail":
        _poll(home, routine)
        return
    following = trigger.times_after(max(due, time.time()))
    step = {"due": following[0].timestamp()} if following else {"due": None, "status": "finished"}
    with database.write() as connection:
        if not rows.leave_slot(connection, routine, **step):
            return
        if trigger.kind == "at" or not (
            open_jobs(connection, routine_id)
            or waiting_jobs(connection, routine_id)
            or live_jobs(database, connection, routine_id)
        ):
            add_routine_job(database, connection, routine, "schedule", due=due)
        else:
            tell_of_later_approvals(home, connection, routine)


def add_routine_job(
    database: Database,
    connection: Connection,
    routine: Row[Any],
    cause: Cause,
    *,
    due: float | None = None,
    message: str | None = None,
) -> str:
    """Queue a run in a thread of its own, and give its id."""
    trigger, text = Trigger(**routine.trigger), routine.text
    job_id = secrets.token_hex(8) if message is None else _mail_job_id(routine, message)
    # Only the id is given: the mail reaches the model through a tool, marked as outside content.
    if message is not None:
        text += f"{_ABOUT}{json.dumps(message)}."
    elif trigger.kind == "mail":
        text += f"\n\nThis is about the latest mail that matches: {trigger.value}"
    moment = datetime.fromtimestamp(due or time.time(), trigger.zone)
    stem = "-".join(re.findall(r"[\w.]+", routine.name)).lstrip(".") or "routine"
    thread = f"{stem}-{moment:%Y%m%d-%H%M%S}-{job_id[:6]}"
    add_job(database, connection, job_id, thread, routine.id, cause, text, routine.options)
    return job_id


def name_for_its_mail(home: Home, job: Row[Any], routine: str) -> None:
    """Else all the threads of a mail routine would have one title."""
    from swarmdesk.apps.mail.mailbox import open_mailbox

    message = json.loads(job.text.rpartition(_ABOUT)[2].removesuffix("."))
    settings = settings_for(home, job.options)
    # The run itself reports a mail that cannot be read.
    with (
        contextlib.suppress(ToolError, NotFoundError),
        outside_a_run(settings, home.store.shared_notes) as scope,
    ):
        mailbox = open_mailbox(scope, ids=[message])
        mail = mailbox.glance(own_id(message)) or mailbox.fetch(own_id(message))
        title = settings.masker.text(f"{mail.subject or 'No subject'} · {routine}")
        home.store.rename_thread(job.thread, one_line(title, 200))


def poll_seconds(settings: Settings) -> float:
    """The time between two looks at a mailbox."""
    return max(1.0, settings.number("SWARMDESK_MAIL_POLL_SECONDS"))


def _poll(home: Home, routine: Row[Any]) -> None:
    database, began = home.store.database, time.time()
    settings, messages = home.settings, []
    step: dict[str, Any] = {"polled": began, "failed_polls": 0, "problem": None}
    try:
        settings = settings_for(home, routine.options)
        messages = _matching_mail(home, settings, routine)
    except StoreError:
        raise
    except Exception as error:
        logger.warning(
            "Could not check mail for %s.",
            routine.name,
            exc_info=not isinstance(error, SwarmdeskError),
        )
        step = {
            "failed_polls": routine.failed_polls + 1,
            "problem": settings.masker.text(str(error)),
        }
    due = time.time() + poll_seconds(home.settings)
    with database.write() as connection:
        if not rows.leave_slot(connection, routine, due=due, **step):
            return
        for message in messages:
            add_routine_job(database, connection, routine, "mail", message=message)
        if routine.failed_polls and not step["failed_polls"]:
            rows.clear_notifications(connection, routine, notifications.c.id.startswith("poll-"))
        if step["failed_polls"] == FAILED_POLLS_TO_TELL:
            notification = Notification(
                id=f"poll-{routine.id}-{routine.polled or 0:.0f}",
                kind="failed",
                routine=routine.name,
                title=f"{routine.name} cannot check your mail",
                text=f"{step['problem']}\nIt keeps trying, and then catches up on what came.",
            )
            home.store.notifications.post(connection, notification)


def _matching_mail(home: Home, settings: Settings, routine: Row[Any]) -> list[str]:
    """The ids of the messages since the last poll, oldest first."""
    from swarmdesk.apps.mail.watching import matching_ids

    query = routine.trigger["value"]
    since = max(routine.created, (routine.polled or 0) - LOOK_BACK_SECONDS)
    # A routine that answers mail must not be started by its own draft or reply.
    asked = {kind.lower() for kind in _OWN_MAIL.findall(query)}
    own = [term for kind, term in _NOT_OWN.items() if kind not in asked]
    # The query is last, so that a quote or an OR that it leaves open cannot take in these terms.
    whole = " ".join([f"after:{int(since)}", *own, query])
    return matching_ids(settings, home.store.shared_notes, whole)[::-1]


def _mail_job_id(routine: Row[Any], message: str) -> str:
    # Without its account's tag, which an id gains when a second account is connected.
    return hashlib.sha256(f"{routine.id} {own_id(message)}".encode()).hexdigest()[:24]
