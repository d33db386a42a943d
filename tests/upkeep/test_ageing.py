"""A home stays bounded, and outlives a full disk."""

import os
import subprocess
import sys
import time

import pytest

from swarmdesk.store.notifications import Notification
from swarmdesk.store.schema import notifications, threads
from swarmdesk.upkeep import ageing

from tests.sandbox.support import needs_bubblewrap
from tests.support import send, sent_to


def age(desk, days):
    with desk.store.database.write() as connection:
        connection.execute(threads.update().values(updated=time.time() - days * 86_400))
        connection.execute(notifications.update().values(created=time.time() - days * 86_400))


def test_threads_go_only_after_a_period_that_the_user_set(desk, model, composio, monkeypatch):
    model.queue("x" * 1_000_000, send(), "Hello.")
    desk.run("Go", thread="old").result()
    desk.run("Go", thread="waiting").result()
    age(desk, 1000)
    desk.run("Go", thread="new").result()
    assert ageing.tidy(desk.settings, desk.store) == 0
    desk.store.database.erase_deleted()
    before = desk.store.database.size()
    monkeypatch.setenv("SWARMDESK_KEEP_DAYS", "365")
    desk.store.shared_notes.delete("store", "tidied")
    desk.run_tool("GetCurrentTime").result()
    assert {thread.id for thread in desk.threads()} == {"waiting", "new"}
    assert desk.store.database.size() < before - 2_000_000


def test_old_results_and_the_cache_are_bounded(desk, home, monkeypatch):
    with desk.store.database.write() as connection:
        for kind in ("result", "unknown"):
            desk.store.notifications.post(
                connection, Notification(id=kind, kind=kind, title="", text="")
            )
    age(desk, 31)
    monkeypatch.setattr(ageing, "CACHE_BYTES", 150)
    (home / "cache").mkdir()
    for number in range(3):
        (home / "cache" / str(number)).write_bytes(bytes(100))
        os.utime(home / "cache" / str(number), (number, number))
    ageing.tidy(desk.settings, desk.store)
    assert [each.id for each in desk.store.notifications.unseen()] == ["unknown"]
    assert os.listdir(home / "cache") == ["2"]


FILLED = """
import contextlib, sys
from swarmdesk import Desk

with Desk() as desk:
    filler = desk.settings.home / "filler"
    waiting = desk.run("Go", thread="t").result()
    with contextlib.suppress(OSError), open(filler, "wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    filler.open("ab").truncate(filler.stat().st_size - int(sys.argv[1]))
    try:
        print(desk.approve(waiting.approval_ids[0]).result().error)
    except Exception as error:
        print(error)
    print(desk.log("t")[0].status)
    filler.unlink()
    turn = desk.approve(waiting.approval_ids[0]) if desk.approvals() else desk.resume("t")
    print(turn.result().status)
"""


@needs_bubblewrap
@pytest.mark.slow
@pytest.mark.parametrize("left", [0, 500_000])
def test_a_full_disk_stops_a_run_before_its_next_action(model, composio, home, left):
    model.queue(send(), "Sent.")
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", "8000000", "--tmpfs", home]
    command = [*small_disk, sys.executable, "-c", FILLED, str(left)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    error, status, ending = done.stdout.splitlines()
    assert "is full" in error and (status, ending) == ("waiting", "done")
    assert len(sent_to(composio)) == 1
