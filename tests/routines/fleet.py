"""Workers in processes of their own, and the proof that losing some sends nothing twice."""

import contextlib
import os
import re
import signal
import subprocess
import threading
from collections import Counter

from swarmdesk.routines.registry import Routines
from swarmdesk.store import schema
from swarmdesk.testing import Slow

from tests.routines.support import rows
from tests.support import COMMAND, outcomes, send, sent_to, wait_until


class Fleet(contextlib.AbstractContextManager):
    def __init__(self, count=0, **environment):
        self.processes = []
        self._environment = environment
        self.add(count)

    def __exit__(self, *_exception):
        for process in self.processes:
            process.kill()
            process.wait()
            process.stderr.close()

    def add(self, count=1):
        """Start workers, and wait until they take work."""
        options = {"env": os.environ | self._environment, "stderr": subprocess.PIPE, "text": True}
        started = [subprocess.Popen([*COMMAND, "worker"], **options) for _ in range(count)]
        self.processes += started
        for process in started:
            line = process.stderr.readline()
            assert " is running on " in line, line

    def by_id(self, pid):
        return next(process for process in self.processes if process.pid == pid)


def prove(desk, model, composio, runs):
    """Each run sends one mail. Mid-send, one worker is killed and another frozen past its lease.

    The model is at its worst: told that the outcome is unknown, it sends again.
    """
    routines, lock, frozen = Routines(desk), threading.Lock(), []
    blows = {runs // 4: signal.SIGKILL, runs // 2: signal.SIGSTOP}
    arrivals = iter(range(10 * runs))
    struck = []

    def reply(request):
        if request.results and "unknown" not in request.results[-1]:
            return "Sent."
        return Slow(0.1, send(re.search(r"\S+@example.com", request.user_messages[0]).group()))

    def holders():
        return {t.id: t.holder_process["pid"] for t in rows(desk, schema.threads) if t.holder}

    def receive(execution):
        with lock:
            arrived = next(arrivals)
            pid = holders().get(execution.arguments["recipient_email"].partition("@")[0])
            if blows and arrived >= min(blows) and pid and pid not in struck:
                blow = blows.pop(min(blows))
                struck.append(pid)
                fleet.by_id(pid).send_signal(blow)
                if blow == signal.SIGSTOP:
                    frozen.append(pid)
        return {"id": "sent"}

    model.otherwise = reply
    composio.add_action("GMAIL_SEND_EMAIL", receive, tags=["createHint"])
    with Fleet(3, SWARMDESK_LEASE_SECONDS="6") as fleet:
        jobs = [
            routines.jobs.submit(f"Mail r{n}@example.com now", thread=f"r{n}", mode="full")
            for n in range(runs)
        ]
        wait_until(lambda: frozen, 900)
        poll(lambda: frozen[0] not in holders().values())
        fleet.by_id(frozen[0]).send_signal(signal.SIGCONT)
        poll(lambda: len(routines.workers()) == 2 and not routines.jobs.unfinished())
        # A clean exit shows that the thawed worker has done all that it was going to.
        fleet.by_id(frozen[0]).terminate()
        assert fleet.by_id(frozen[0]).wait(120) == 0

    received = Counter(sent_to(composio))
    reported = {each.thread for each in routines.notifications.unseen() if each.kind == "unknown"}
    ended = Counter()
    for job in jobs:
        ending = desk.store.ending(desk.store.run(job.id))
        ended[ending.status] += 1
        if ending.status == "done":
            assert outcomes(ending) == [("GMAIL_SEND_EMAIL", "done")], ending
            assert received[f"{job.thread}@example.com"] == 1
        else:
            assert (ending.status, outcomes(ending)) == (
                "waiting",
                [("GMAIL_SEND_EMAIL", "unknown")],
            ), ending
            assert job.thread in reported
    return {
        "done": ended["done"],
        "unknown": ended["waiting"],
        "mails": received.total(),
        "sent twice": sum(count > 1 for count in received.values()),
    }


def poll(condition, seconds=900):
    """`wait_until` for a condition that costs a query."""
    wait_until(condition, seconds, every=0.1)
