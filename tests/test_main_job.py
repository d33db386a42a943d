"""The main job: delegate, find an action, ask, run it, write a file, answer, and go on later."""

import asyncio
import json

from swarmdesk import Desk
from swarmdesk.testing import call

from tests.support import (
    ISSUE,
    RESEARCHER,
    ROOT,
    delegate,
    execute,
    of_type,
    outcomes,
    script_main_job,
    swarmdesk,
    wait_until,
)


def test_the_main_job_across_processes(model, composio, workspace):
    script_main_job(model)

    first = swarmdesk("run", "File an issue about images", "--thread", "t", "--json")
    assert first.status == 3, first.err
    assert composio.executions == []
    (approval,) = swarmdesk("approvals", "--json").lines
    assert (approval["name"], approval["arguments"]) == ("GITHUB_CREATE_AN_ISSUE", ISSUE)

    second = swarmdesk("approve", approval["approval_id"], "--json")
    assert second.status == 0, second.err
    assert composio.executed("GITHUB_CREATE_AN_ISSUE") == [ISSUE]
    assert (workspace / "notes.md").read_text() == "Filed issue 7.\n"
    assert len(model.requests) == 6
    events = first.lines + second.lines
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert all({"v", "seq", "type", "thread", "run", "agent"} <= event.keys() for event in events)
    assert [event["name"] for event in events if event["type"] == "tool_call"] == [
        "send_message",
        "SearchTools",
        "GITHUB_CREATE_AN_ISSUE",
        "WriteFile",
    ]
    assert (events[-1]["status"], events[-1]["text"]) == ("done", "I filed issue 7.")

    model.queue("Number 7.")
    with Desk() as later:
        assert later.run("Which number?", thread="t").result().text == "Number 7."
    assert "Use WebP" in model.requests[-1].results[2]


def test_an_attended_run_stays_alive_for_the_decision(api, model, composio, desk):
    script_main_job(model)
    turn = desk.run("File an issue", attended=True)
    for event in turn:
        if event.type == "decisions_needed":
            desk.decide(event.approval_ids[0], approve=True)
    assert outcomes(turn.result()) == [("GITHUB_CREATE_AN_ISSUE", "done"), ("WriteFile", "done")]
    assert len(of_type(turn, "run_started")) == 1


def test_waiting_inside_a_delegation_repeats_nothing(api, model, composio, desk):
    def file_it_after_the_read(_request):
        wait_until(lambda: composio.executions)
        return execute("GITHUB_CREATE_AN_ISSUE", **ISSUE)

    model.queue([delegate("File it"), execute("GMAIL_FETCH_EMAILS")], "Done.")
    model.queue(file_it_after_the_read, "Filed.", when=RESEARCHER)

    waiting = desk.run("Go").result()
    assert waiting.status == "waiting"
    with Desk() as other:
        assert other.approve(waiting.approval_ids[0]).result().text == "Done."

    assert [each.slug for each in composio.executions] == [
        "GMAIL_FETCH_EMAILS",
        "GITHUB_CREATE_AN_ISSUE",
    ]
    assert len(model.requests) == 4
    assert model.requests[-1].results[0] == "Filed."


def test_both_instructions_reach_every_request_also_after_a_handoff(api, model, desk):
    model.queue(delegate("Look"), call("transfer_to_researcher"), "Back again.")
    model.queue("Found.", call("FindTools"), "I am the researcher.", when=RESEARCHER)

    ending = desk.run("Go", thread="t").result()
    assert ending.text == "I am the researcher."
    assert desk.run("And now?", thread="t").result().text == "Back again."

    agents = ["virtual_assistant", "researcher"] * 2 + ["researcher", "virtual_assistant"]
    for request, agent in zip(model.requests, agents, strict=True):
        assert (
            request.instructions.count((ROOT / "shared_instructions.md").read_text().strip()) == 1
        )
        assert (ROOT / agent / "instructions.md").read_text().strip() in request.instructions
        assert {
            "ManageConnections",
            "SearchTools",
            "FindTools",
            "ExecuteTool",
        } <= request.tools.keys()


def test_a_recipient_remembers_its_conversation_and_parallel_messages_stay_apart(model, desk):
    model.queue(
        delegate("first task"), "ok", [delegate("second task"), delegate("third task")], "ok"
    )
    model.queue("1", "2", "3", when=RESEARCHER)
    desk.run("a", thread="t").result()
    desk.run("b", thread="t").result()

    seen = {
        r.user_messages[-1].split()[0]: len(r.user_messages)
        for r in model.requests
        if RESEARCHER in r.instructions
    }
    assert seen == {"first": 1, "second": 2, "third": 1}
    assert sorted(model.requests[-1].results) == ["1", "2", "3"]


def test_a_thread_goes_on_under_another_api_and_model(model, desk, monkeypatch):
    model.queue(call("FindTools"), "one", call("FindTools"), "two", "three")
    for api, name in (("responses", "gpt-5.5"), ("chat", "other"), ("responses", "gpt-5.5")):
        monkeypatch.setenv("SWARMDESK_API", api)
        assert (
            desk.run("Go", thread="t", overrides={"DEFAULT_MODEL": name}).result().status == "done"
        )
    last = model.requests[-1]
    assert len(last.results) == 2
    assert not any("id" in item for item in last.items)


def test_async_callers_get_the_same_events(model, desk):
    model.queue("Hello there.")

    async def listen():
        turn = await desk.arun("Hi")
        return turn, [event async for event in turn]

    turn, events = asyncio.run(listen())
    assert events == list(turn) == desk.store.events(turn.thread)
    assert "".join(event.text for event in of_type(events, "text_delta")) == "Hello there."
    assert json.loads(json.dumps(events[-1].to_dict()))["type"] == "run_finished"


def test_the_answer_alone_goes_to_standard_output(model, small, cli):
    small.add_tool("Noisy", "print('noise'); return 'ok'", effect="read")
    model.queue(call("Noisy"), "The answer.")
    result = cli("run", "Go", "--agency", small.folder)
    assert (result.status, result.out) == (0, "The answer.\n")
