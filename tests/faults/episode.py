"""One errand through the real command line, in real processes, judged from the far end."""

import contextlib
import faulthandler
import json
import math
import multiprocessing
import os
import resource
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from swarmdesk import Desk
from swarmdesk.apps.later import SCHEDULED_MAIL
from swarmdesk.core.errors import NotFoundError
from swarmdesk.routines.jobs import Jobs

from tests.faults import phone
from tests.faults.world import World
from tests.support import ROOT, give_the_researcher_mail

MOST_COMMANDS = 100
WORKERS_SECONDS, LATER_SECONDS = 20, 180
LONG_AGO = 1
JUMPS = (61, 3600, 3 * 86_400)
# Forking from a server that has the imports makes a process cost milliseconds, not seconds.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(["tests.faults.preload"])
# Starting a process polls all the others, and of two threads that poll one, the later reads 255.
_polling = threading.Lock()


def fork(target, *arguments):
    # Else the fork server silently preloads nothing.
    os.environ["PYTHONPATH"] = os.pathsep.join([str(ROOT), str(ROOT / "src")])
    with _polling:
        (process := _processes.Process(target=target, args=arguments)).start()
    return process


def exit_status(process):
    """Wait for a process of `fork` to end."""
    while True:
        with _polling:
            if (status := process.exitcode) is not None:
                return status
        time.sleep(0.01)


@dataclass
class Tally:
    faults: Counter = field(default_factory=Counter)
    sends: int = 0
    episodes: int = 0
    violations: list = field(default_factory=list)


def run_episodes(
    folder,
    seed,
    *,
    faults,
    minutes=math.inf,
    at_once=5,
    break_guard=False,
    by_phone=0.15,
    for_later=0,
    servers=None,
    keep_going=False,
):
    """Play episodes until at least `faults` faults have been injected.

    `by_phone` is the share of the errands that are given in a chat, and `for_later` of
    those that only schedule mail.
    With `servers`, a Dovecot and a Radicale, the assistant's account is on those.
    """
    deadline = time.monotonic() + 60 * minutes
    tally, lock, seeds = (
        Tally(),
        threading.Lock(),
        iter(range(seed * 100_000, (seed + 1) * 100_000)),
    )

    def play():
        while tally.faults.total() < faults and time.monotonic() < deadline:
            if tally.violations and not keep_going:
                return
            episode = Episode(folder, next(seeds), break_guard, servers)
            with contextlib.closing(episode.world), episode.desk:
                is_later = for_later and episode.world.random.random() < for_later
                violations = list(episode.send_later() if is_later else episode.play(by_phone))
            with lock:
                tally.faults += episode.world.faults
                tally.sends += episode.delivered.total()
                tally.episodes += 1
                tally.violations += [f"{episode.name}: {each}" for each in violations]

    with ThreadPoolExecutor(at_once) as pool:
        for job in [pool.submit(play) for _ in range(at_once)]:
            job.result()
    return tally


class Episode:
    def __init__(self, folder, seed, break_guard, servers):
        self.world = World(seed, servers)
        self.name = self.thread = f"episode-{seed}"
        self.mode = self.world.random.choice(["ask", "full", "full"])
        self.approved = set()
        self.delivered = Counter()
        self._clock_offset = _processes.RawValue("d", 0)
        self._running = []
        self.world.interrupt = self._interrupt
        self._log = folder / f"{self.thread}.log"
        self._break_guard = break_guard
        self._settings = {
            **self.world.model.environment(self.world.random.choice(["chat", "responses"])),
            **self.world.mail.environment(),
            "SWARMDESK_HOME": str(folder / f"home-{seed}"),
            "SWARMDESK_WORKSPACE": str(folder / "workspace"),
            "SWARMDESK_MODEL_TIMEOUT": "1",
            "SWARMDESK_APP_TIMEOUT": "1",
            "SWARMDESK_MAX_DAY_COST": "1000000",
            "SWARMDESK_MAX_DAY_STEPS": "1000000",
            "SWARMDESK_MAX_DAY_TOKENS": "1e12",
        }
        self.desk = Desk(overrides=self._settings)
        give_the_researcher_mail(self.desk)
        if servers:
            self._settings["SSL_CERT_FILE"] = os.environ["SSL_CERT_FILE"]
            self.world.direct.connect(self.desk.settings)

    def play(self, by_phone):
        """Act as a careful user until the errand is done, and yield each broken promise."""
        ways = [way for step in (*self.world.steps, *self.world.researchers_steps) for way in step]
        before = Counter({way.destination: self.world.received(way.destination) for way in ways})
        if self.world.random.random() < by_phone:
            yield from self._from_a_phone()
        elif self.world.draw("machine", ["two workers"], 0.15):
            self._leave_to_workers()
        for _ in range(MOST_COMMANDS):
            if (words := self._next_command()) is None:
                break
            self._command(*words)
        else:
            yield "the run never finished"
        self.world.calm = True
        self._settings["SWARMDESK_MODEL_TIMEOUT"] = "60"
        if status := self._command("run", "Still there?", "--thread", self.thread):
            said = self._log.read_text().rpartition('"Still there?"')[2]
            yield f"the thread cannot go on (exit {status}): {said}"
        yield from (f"the provider refused a request: {why}" for why in self.world.model.refusals)
        self.delivered = Counter({to: self.world.received(to) for to in before}) - before
        yield from self._audit(before.keys(), self.desk.log(self.thread))

    def send_later(self):
        """Mail is scheduled in peace, and two workers send it among the faults."""
        self.world.calm, store = True, self.desk.store
        self.world.faults.clear()  # No model is asked.
        self._settings["SWARMDESK_APP_TIMEOUT"] = "60"
        people = [f"later{number}@example.com" for number in range(6)]
        for to in people:
            mail = {"to": [to], "subject": "Hi", "body": "Hello", "send_at": "in 1 hour"}
            mail |= {"account": "own"} if self.world.direct else {}
            assert self._command("tool", "run", "SendEmail", "--args", json.dumps(mail)) == 0
        threads = [entry.id for entry in store.outbox.waiting(SCHEDULED_MAIL)]
        self._settings["SWARMDESK_APP_TIMEOUT"] = "1"
        self.world.calm, deadline = False, time.monotonic() + LATER_SECONDS
        while (entries := store.outbox.waiting(SCHEDULED_MAIL)) and time.monotonic() < deadline:
            self._keep_two_workers()
            # Each is due, also where a failure has put it off.
            with store.database.write() as connection:
                for entry in (each for each in entries if each.due > LONG_AGO):
                    store.outbox.postpone(connection, entry.id, self.world.random.random())
            for approval in self.desk.approvals():  # A clock that jumps makes them overdue.
                self._command_beside_workers("approve", approval.id)
            time.sleep(0.5)
        self._end_workers()
        self.world.calm = True
        for thread in threads:
            if self.desk.store.thread(thread).status == "interrupted":
                self._command("resume", thread)
        yield from (f"{entry.id} never left the outbox" for entry in entries)
        self.delivered = Counter({to: self.world.received(to) for to in people})
        self.mode = "full"  # Each was approved when it was scheduled.
        yield from self._audit(people, [call for each in threads for call in self.desk.log(each)])

    def _command_beside_workers(self, *words):
        self._running.append(process := self._start(words))
        process.join()

    def _next_command(self):
        try:
            status = self.desk.store.thread(self.thread).status
        except NotFoundError:
            status = None
        if status is None:
            return "run", "Write to them all", "--thread", self.thread, "--mode", self.mode
        if waiting := self.desk.approvals(self.thread):
            for approval in waiting[1:]:
                self.desk.decide(approval.id, approve=self._consents(approval))
            return "approve" if self._consents(waiting[0]) else "deny", waiting[0].id
        return None if status == "done" else ("resume", self.thread)

    def _consents(self, approval):
        is_warned = any(
            word in approval.reason for word in ("repeats", "The same already", "unknown")
        )
        if is_warned or self.world.random.random() < 0.1:
            return False
        self.approved.add(approval.call_id)
        return True

    def _command(self, *words):
        self._running = [process := self._start(words)]
        if words[0] in ("approve", "resume") and self.world.draw(
            "machine", ["a rival process"], 0.1
        ):
            self._running.append(self._start(words))
        if self.world.draw("any moment", ["kill"]):
            process.join(self.world.random.uniform(0, 0.6))
            if process.exitcode is not None:
                self.world.faults["any moment: kill"] -= 1
            self._interrupt("kill")
        for each in self._running:
            exit_status(each)
        return exit_status(process)

    def _leave_to_workers(self):
        """Two take the errand as far as they get. One that dies is replaced."""
        jobs = Jobs(self.desk)
        job = jobs.submit("Write to them all", thread=self.thread, mode=self.mode)
        deadline = time.monotonic() + WORKERS_SECONDS
        while jobs.get(job.id).open and time.monotonic() < deadline:
            self._keep_two_workers()
            time.sleep(0.1)
        self._end_workers()

    def _from_a_phone(self):
        """The same, with a chat app in the command line's place."""
        with self.world.random.choice([phone.FaultyTelegram, phone.FaultySlack])(
            self.world
        ) as chat:
            self._settings |= {**chat.environment(), "SWARMDESK_MODE": self.mode}
            for broken in phone.converse(
                chat, "Write to them all", self.desk, self._keep_two_workers, self._consents
            ):
                self._log_stacks()
                yield broken
            self._end_workers()
        self.thread = next((each.id for each in self.desk.threads()), self.thread)

    def _log_stacks(self):
        for each in self._running:
            with contextlib.suppress(ProcessLookupError):
                os.kill(each.pid, signal.SIGUSR1)
            time.sleep(1)

    def _keep_two_workers(self):
        alive = [each for each in self._running if each.is_alive()]
        self._running = alive + [self._start(["worker"]) for _ in range(2 - len(alive))]

    def _end_workers(self):
        for each in self._running:
            each.kill()
            each.join()

    def _start(self, words):
        return fork(
            _in_child, words, self._settings, self._log, self._break_guard, self._clock_offset
        )

    def _interrupt(self, kind):
        running = self._running
        if self.world.calm:  # A server may answer a process long after that has died.
            return
        if kind.startswith("clock"):
            jump = self.world.random.choice(JUMPS)
            self._clock_offset.value += jump if kind == "clock ahead" else -jump
        elif alive := [each for each in running if each.exitcode is None]:
            process = self.world.random.choice(alive)
            if kind == "full disk":
                _limit_files(process, 0)
                threading.Timer(0.5, _limit_files, (process, resource.RLIM_INFINITY)).start()
            else:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process.pid, signal.SIGKILL if kind == "kill" else signal.SIGINT)

    def _audit(self, destinations, log):
        for to in destinations:
            logged = [call for call in log if to in (call.destinations or ())]
            went = [call for call in logged if call.status in ("done", "unknown")]
            if (count := self.delivered[to]) > 1:
                yield f"{to} got {count} mails"
            if self.mode == "ask" and count > sum(call.call_id in self.approved for call in went):
                yield f"the send to {to} went unapproved"
            if count > len(went):
                yield f"the send to {to} is missing from the log"
            if count < sum(call.status == "done" for call in went):
                yield f"the send to {to} is logged as done, but never went"
        yield from (f"call {c.call_id} has no result" for c in log if not c.has_ended)
        for line in self._log.read_text().splitlines():
            if "Unexpected" in line or line.startswith("Exception in thread"):
                yield line


def _limit_files(process, size):
    """With a size of 0 the kernel refuses every write to a file, as on a full disk."""
    if process.exitcode is None:
        with contextlib.suppress(ProcessLookupError):
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def _in_child(words, settings, output, break_guard, clock_offset):
    from swarmdesk.interfaces.cli.main import console_script
    from swarmdesk.policy import policy

    os.environ.update(settings)
    true_time = time.time
    time.time = lambda: true_time() + clock_offset.value
    signal.signal(signal.SIGINT, signal.default_int_handler)
    log = os.open(output, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(log, stream)
    faulthandler.register(signal.SIGUSR1)
    if break_guard:
        policy._unliftable = lambda *_arguments: ()
    print(json.dumps(words), flush=True)
    sys.argv[1:] = words
    sys.__stdin__ = sys.stdin  # As in a process that was not forked.
    console_script()
