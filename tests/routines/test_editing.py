"""Editing a routine, its name, and news that no longer holds."""

import json
import time

import pytest

from swarmdesk.core.errors import ConflictError
from swarmdesk.store import schema
from swarmdesk.testing import Fault, call

from tests.routines.support import HOURLY, change, come_due, kinds, statuses, tick, work_off
from tests.support import SEND, execute, send, wait_until


def test_an_edit_changes_what_is_named_and_keeps_the_history(url, model, desk, routines, cli):
    model.otherwise = "Calm."
    routines.add("brief", "Brief me", cron=HOURLY, mode="plan", max_cost=1, deny=["RunShell"])
    tick(desk)
    words = ("--name", "Robin's brief", "--cron", "0 8 * * 1", "--timezone", "Asia/Tokyo", "--json")
    edited = json.loads(cli("routine", "edit", "brief", *words).out)
    kept = [edited[name] for name in ("text", "mode", "max_cost", "deny")]
    assert kept == ["Brief me", "plan", 1, ["RunShell"]]
    assert edited["next_run"].endswith("T08:00:00+09:00")
    tick(desk)
    assert statuses(routines, "Robin's brief") == ["done", "done"]
    assert {each.routine for each in routines.notifications.unseen()} == {"Robin's brief"}


@pytest.mark.parametrize("name", ["Robin's brief", "a/b: 100%", "朝のまとめ", "☀", ".x", "é" * 64])
def test_any_name_runs_in_a_thread_that_can_be_answered(model, desk, routines, name):
    model.otherwise = "Calm."
    routines.add(name, "Brief me", cron=HOURLY)
    tick(desk)
    assert desk.run("More", thread=routines.get(name).last.thread).result().status == "done"


def test_a_refused_edit_changes_nothing(routines):
    before = [routines.add(name, "Go", cron=HOURLY) for name in "ab"]
    with pytest.raises(ConflictError):
        routines.edit("a", name="b", text="Other")
    assert routines.all() == before


def test_a_stricter_mode_binds_a_run_that_is_queued(model, composio, desk, routines):
    model.queue(send())
    routines.add("a", "Old", cron=HOURLY, mode="full")
    come_due(desk)
    routines.edit("a", mode="ask", text="New")
    work_off(desk)
    assert (statuses(routines, "a"), composio.executed(SEND)) == (["waiting"], [])
    assert model.requests[0].user_messages[0].startswith("New")


def test_a_finished_routine_runs_again_only_with_a_new_time(model, desk, routines):
    model.otherwise = "Calm."
    routines.add("a", "Go", at="2999-01-01T09:00")
    passed = {"kind": "at", "value": "2020-01-01T09:00:00+00:00", "timezone": "Europe/Lisbon"}
    change(desk, schema.routines, trigger=passed)
    tick(desk)
    assert routines.edit("a", text="Other").status == "finished"
    assert routines.edit("a", at="2999-02-01T09:00").status == "active"


def test_a_new_query_starts_no_run_for_older_mail(office, desk, routines):
    routines.add("a", "File it", mail="subject:zinvoice")
    office.receive("x@example.org", "Zbill", "?", time=time.time() + 1)
    time.sleep(2.1)  # Mail is searched by whole seconds.
    routines.edit("a", mail="subject:zbill")
    come_due(desk)
    assert routines.history("a") == []


def test_an_agent_s_edit_always_asks_and_cannot_drop_a_deny_rule(model, desk, routines):
    routines.add("a", "Go", cron=HOURLY, deny=["RunShell"])
    model.queue(execute("ChangeRoutine", name="a", action="edit", mode="full"), "Changed.")
    (waiting,) = desk.run("Loosen it", mode="full", deny=["RunPython"]).result().approval_ids
    assert "Anything, without asking" in desk.approvals()[0].preview["fields"]["It may"]
    desk.approve(waiting).result()
    options = routines.get("a").options
    assert (options["mode"], options["deny"]) == ("full", ["RunShell", "RunPython"])


def test_news_of_a_failure_goes_once_the_routine_has_recovered(model, desk, routines):
    model.queue(Fault(401), "Calm.", *[Fault(401)] * 3)
    routines.add("a", "Go", cron=HOURLY)
    tick(desk)
    assert kinds(routines) == ["failed"]
    tick(desk)
    assert kinds(routines) == ["result"]
    tick(desk, 3)
    assert kinds(routines) == ["result", "paused"]
    routines.resume("a")
    assert kinds(routines) == ["result"]


def test_news_of_unchecked_mail_goes_once_it_is_checked(office, desk, routines):
    routines.add("a", "Go", mail="subject:zbill")
    for _ in range(5):
        office.fail("GMAIL_FETCH_EMAILS", 400)
        come_due(desk)
    assert kinds(routines) == ["failed"]
    come_due(desk)
    assert kinds(routines) == []


def test_a_mail_routine_s_thread_is_named_for_its_mail(model, office, desk, routines):
    model.otherwise = "Filed."
    routines.add("Bills", "File it", mail="subject:zbill")
    office.receive("x@example.org", "Zbill for May", "?", time=time.time() + 1)
    tick(desk)
    wait_until(lambda: [each.title for each in desk.threads()] == ["Zbill for May · Bills"])


def test_a_routine_s_own_limit_is_named_as_such(model, desk, routines):
    model.otherwise = call("GetCurrentTime")
    routines.add("Robin's brief", "Go", cron=HOURLY, max_steps=1)
    tick(desk)
    error = routines.get("Robin's brief").last.error
    assert "1 model calls, which the routine" in error and "SWARMDESK" not in error
