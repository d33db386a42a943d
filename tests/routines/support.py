"""Doing a worker's steps by hand, for the tests that need no DBOS and no waiting."""

import threading
import time

from sqlalchemy import select

from swarmdesk.routines.deliveries import deliver
from swarmdesk.routines.job_runner import play
from swarmdesk.routines.jobs import Jobs
from swarmdesk.routines.scheduler import fire
from swarmdesk.store import schema
from swarmdesk.testing.server import HttpReply, LoopbackServer

HOURLY = "0 * * * *"


class Webhook(LoopbackServer):
    def __init__(self):
        self.received = []
        self.statuses = []
        super().__init__()

    def handle(self, request):
        if self.statuses:
            return HttpReply({}, self.statuses.pop(0), {"retry-after": "0"})
        self.received.append(request.json())
        return HttpReply({})


def change(desk, table, **values):
    with desk.store.database.write() as connection:
        connection.execute(table.update().values(**values))


def rows(desk, table):
    with desk.store.database.read() as connection:
        return connection.execute(select(table)).all()


def come_due(desk):
    """Let every routine's next slot come now."""
    change(desk, schema.routines, due=time.time())
    for routine in rows(desk, schema.routines):
        fire(desk, routine.id, routine.due)


def work_off(desk):
    for job in reversed(Jobs(desk).unfinished()):
        play(desk, job.id, threading.Event())
    for entry in rows(desk, schema.outbox):
        if entry.due <= time.time():
            deliver(desk, entry.id)


def tick(desk, times=1):
    for _ in range(times):
        come_due(desk)
        work_off(desk)


def statuses(routines, name):
    return [job.status for job in reversed(routines.history(name, None))]


def kinds(routines):
    return [notice.kind for notice in routines.notifications.unseen()]
