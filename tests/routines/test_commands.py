"""The commands, with no worker running."""

import json
import signal
import subprocess
import sys
import threading
import time
from datetime import datetime

import pytest

from swarmdesk.routines.job_runner import play
from swarmdesk.store import schema
from swarmdesk.testing import Fault, call

from tests.routines.support import HOURLY, change, kinds, statuses, tick, work_off
from tests.support import COMMAND, outcomes, send, sent_to, wait_until


def test_a_routine_is_added_listed_paused_resumed_and_removed(cli):
    when = ("--cron", "15 7 * * 1-5", "--timezone", "Asia/Kolkata")
    added = cli("routine", "add", "brief", "Brief me", *when)
    assert added.status == 0
    assert "Every weekday at 07:15 (Asia/Kolkata)" in added.out
    assert "No worker is running" in added.err
    (listed,) = cli("routine", "list", "--json").lines
    assert (listed["name"], listed["next_run"][10:]) == ("brief", "T07:15:00+05:30")
    assert 0 < datetime.fromisoformat(listed["next_run"]).timestamp() - time.time() <= 3 * 86400
    assert "Every weekday" in cli("routine", "list").out
    assert cli("routine", "add", "brief", "Other", "--cron", HOURLY).status == 2

    (paused,) = cli("routine", "pause", "brief", "--json").lines
    assert (paused["status"], paused["next_run"], paused["text"]) == ("paused", None, "Brief me")
    (resumed,) = cli("routine", "resume", "brief", "--json").lines
    assert (resumed["status"], resumed["next_run"][10:]) == ("active", "T07:15:00+05:30")
    assert cli("routine", "remove", "brief").status == 0
    assert cli("routine", "list", "--json").out == ""
    for verb in ("pause", "resume", "run", "remove", "history"):
        gone = cli("routine", verb, "brief")
        assert (gone.status, "routine list" in gone.err) == (2, True)


@pytest.mark.parametrize(
    ("words", "example"),
    [
        *(
            (("a", "x", "--cron", line), "15 7 * * 1-5")
            for line in (
                "",
                "daily",
                "* * * *",
                "61 * * * *",
                "0 0 30 2 *",
                "R * * * *",
                "*/0 * * * *",
                "* * * * * * *",
                "@reboot",
            )
        ),
        (("a", "x", "--cron", HOURLY, "--timezone", "Mars/Olympus"), "Europe/Lisbon"),
        (("a", "x", "--cron", HOURLY, "--timezone", "../etc"), "Europe/Lisbon"),
        *(
            ((name, "x", "--cron", HOURLY), "Morning brief")
            for name in ("", " ", "..", "a" * 65, "a\x1b")
        ),
        (("a", "x"), "one trigger"),
        (("a", "x", "--cron", HOURLY, "--at", "2999-01-01"), "one trigger"),
        (("a", "x", "--at", "tomorrow"), "2027-03-12T09:00"),
        (("a", "x", "--at", "2001-01-01T09:00"), "has passed"),
        (("a", "x", "--mail", " "), "subject:invoice"),
        (("a", "x", "--mail", "subject:invoice"), "COMPOSIO_API_KEY"),
        (("a", " ", "--cron", HOURLY), "Brief me"),
        (("a", "x" * 20_001, "--cron", HOURLY), "name the file"),
        (("a", "x", "--cron", HOURLY, "--allow", "Send("), "SendEmail(to="),
        (("a", "x", "--cron", HOURLY, "--max-cost", "nan"), "0.50"),
        (("a", "x", "--cron", HOURLY, "--max-steps", "0"), "such as 20"),
        (("a", "x", "--cron", HOURLY, "--agent", "nobody"), "researcher"),
    ],
)
def test_bad_input_is_refused_with_an_example(cli, routines, words, example):
    result = cli("routine", "add", *words)
    assert (result.status, routines.all()) == (2, [])
    assert example in result.err


def test_the_commands_import_neither_dbos_nor_the_framework():
    script = """
import sys
from swarmdesk.interfaces.cli.main import main
assert main(["routine", "add", "a", "x", "--cron", "0 * * * *", "--allow", "Tool"]) == 0
assert main(["routine", "list"]) == main(["run", "--background", "x"]) == main(["news"]) == 0
assert not {"dbos", "agency_swarm", "openai"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_run_needs_no_worker_and_remembers_agency_and_workspace(
    model, agency, cli, tmp_path, routines
):
    agency.add_tool("Own", "return 'from the agency'", effect="read")
    there = tmp_path / "there"
    places = ("--agency", agency.folder, "--workspace", there)
    assert cli("routine", "add", "a", "Go", "--cron", HOURLY, *places).status == 0
    model.queue([call("Own"), call("WriteFile", file_path="n.md", content="x")], "Done.")
    result = cli("routine", "run", "a")
    assert (result.status, result.out) == (0, "Done.\n")
    assert model.requests[-1].results[0] == "from the agency"
    assert (there / "n.md").read_text() == "x"
    (run,) = cli("routine", "history", "a", "--json").lines
    assert (run["status"], run["answer"], run["cause"]) == ("done", "Done.", "manual")
    assert kinds(routines) == []


def test_a_routine_of_the_built_in_agency_stays_so_in_an_agencys_folder(
    model, small, routines, monkeypatch
):
    routines.add("a", "Go", cron=HOURLY)
    small.write("shared_instructions.md", "These are another agency's words.")
    monkeypatch.chdir(small.folder)
    model.queue("Done.")
    tick(small.desk)
    assert "another agency" not in model.requests[0].instructions


def test_a_background_run_waits_for_a_worker_and_is_followed_later(model, desk, cli):
    handed = cli("run", "--background", "Think", "--thread", "t")
    assert (handed.status, handed.out, model.requests) == (0, "t\n", [])
    assert "No worker is running" in handed.err
    assert cli("run", "--background", "Again", "--thread", "t").status == 1
    assert [job["status"] for job in cli("jobs", "--json").lines] == ["queued"]

    model.queue("Thought.")
    work_off(desk)
    assert "Thought." in cli("news").out
    assert cli("news").out == ""
    assert cli("follow", "t").out == "Thought.\n"
    assert cli("follow", "t", "--json").lines == [each.to_dict() for each in desk.store.events("t")]
    assert cli("cancel", "t").status == 2
    assert cli("follow", "other").status == 2


def test_times_are_shown_in_the_users_zone_or_the_routines(desk, routines, cli, monkeypatch):
    monkeypatch.setenv("SWARMDESK_TIMEZONE", "Asia/Kolkata")
    routines.add("a", "Go", cron=HOURLY, timezone="America/Chicago")
    tick(desk)
    for table in (schema.jobs, schema.notifications):
        change(desk, table, created=datetime.fromisoformat("2027-01-12T13:15Z").timestamp())
    assert "2027-01-12 07:15" in cli("routine", "history", "a").out
    assert "2027-01-12 18:45" in cli("jobs").out
    assert "2027-01-12 18:45" in cli("news").out


def test_a_cancelled_run_never_starts(model, desk, cli):
    (job,) = cli("run", "--background", "Think", "--json").lines
    assert cli("cancel", job["thread"], "--json").lines[0]["status"] == "cancelled"
    work_off(desk)
    assert (model.requests, cli("follow", job["thread"]).status) == ([], 130)


def test_cancelling_or_removing_withdraws_what_waits(model, composio, desk, routines, cli):
    model.otherwise = send()
    job = routines.jobs.submit("Mail Ana")
    routines.add("a", "Mail Ana", cron=HOURLY)
    tick(desk)
    assert (len(desk.approvals()), cli("follow", job.thread).status) == (2, 3)
    cli("cancel", job.thread)
    cli("routine", "remove", "a")
    assert (desk.approvals(), sent_to(composio), kinds(routines)) == ([], [], [])
    assert outcomes(list(routines.jobs.follow(job.id))[-1]) == [("GMAIL_SEND_EMAIL", "denied")]
    assert [each.status for each in routines.jobs.recent()] == ["cancelled"] * 2


def test_a_run_that_cannot_start_says_why(desk, routines, cli):
    routines.add("a", "Go", cron=HOURLY)
    tick(desk)
    (job,) = routines.history("a")
    followed = cli("follow", job.thread)
    assert (followed.status, statuses(routines, "a")) == (1, ["failed"])
    assert "OPENAI_API_KEY" in followed.err


def test_doctor_names_a_missing_worker_and_a_bad_webhook(model, routines, cli, monkeypatch):
    def problems():
        found = cli("doctor", "--json").lines
        ours = (each for each in found if each["check"] in ("routines", "notifications"))
        return " ".join(each["text"] for each in ours if each["state"] == "problem")

    assert problems() == ""
    routines.add("a", "Go", cron=HOURLY)
    monkeypatch.setenv("SWARMDESK_NOTIFY_WEBHOOK", "example.com/hook")
    found = problems()
    assert "No worker is running" in found
    assert "SWARMDESK_NOTIFY_WEBHOOK is not a web address" in found


def test_a_run_that_was_killed_with_no_worker_is_carried_on_by_the_next(model, desk, routines, cli):
    routines.add("a", "Go", cron=HOURLY)
    job = routines.run("a")
    change(desk, schema.jobs, status="running")
    model.queue("Done.")
    assert cli("routine", "run", "a").out == "Done.\n"
    assert [each.id for each in routines.history("a")] == [job.id]


@pytest.mark.slow
@pytest.mark.parametrize(("words", "left"), [("routine run a", "cancelled"), ("follow", "running")])
def test_ctrl_c_cancels_a_run_of_ones_own_but_not_one_that_is_followed(
    model, desk, routines, words, left
):
    model.queue(Fault("stall"))
    routines.add("a", "Go", cron=HOURLY)
    leaving = threading.Event()
    if words == "follow":
        job = routines.run("a")
        words += f" {job.thread}"
        playing = threading.Thread(target=play, args=(desk, job.id, leaving))
        playing.start()
    with subprocess.Popen([*COMMAND, *words.split(), "--json"], stdout=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["type"] == "run_started"
        wait_until(lambda: model.requests)
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 130
        assert b"run_started" not in process.stdout.read()
    assert statuses(routines, "a") == [left]
    if left == "running":
        routines.jobs.cancel(job.id)
        playing.join()


def test_deleting_a_thread_erases_its_background_task(model, desk, routines, cli):
    job = routines.jobs.submit("A private matter")
    assert cli("delete", job.thread).status == 0
    work_off(desk)
    assert (model.requests, routines.jobs.get(job.id).status) == ([], "cancelled")
    assert "private" not in cli("jobs", "--json").out
