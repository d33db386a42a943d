"""Each fault is recovered or reported. None is shown as an answer, and none spoils the thread."""

import asyncio

import pytest

from swarmdesk.models import chat_api
from swarmdesk.testing import Fault, ScriptedModel, call
from swarmdesk.testing.server import HttpReply

from tests.support import RESEARCHER, delegate, of_type, outcomes

pytestmark = pytest.mark.usefixtures("no_pauses")
TAGGED = (
    '<tool_call>\n{"name": "GMAIL_SEND_EMAIL", '
    '"arguments": {"recipient_email": "a@example.com"}}\n</tool_call>'
)


@pytest.mark.parametrize("kind", [429, 503, "break", "close"])
def test_a_passing_fault_is_retried(kind, api, model, desk):
    model.queue(Fault(kind, "Half an ans wer that is cut"), "Whole.")
    turn = desk.run("Go")
    assert [event.text for event in of_type(turn, "message")] == [turn.result().text] == ["Whole."]
    assert len(of_type(turn, "retry")) == 1


@pytest.mark.parametrize(
    "fault", [Fault(500), Fault("close"), Fault("length"), Fault("stall"), ""], ids=str
)
def test_a_lasting_fault_is_reported_and_the_thread_goes_on(fault, api, model, desk):
    model.otherwise = fault
    patience = {"SWARMDESK_MODEL_TIMEOUT": "0.05"} if fault == Fault("stall") else {}
    turn = desk.run("Go", thread="t", overrides=patience)
    assert (turn.result().status, turn.result().text, of_type(turn, "message")) == (
        "failed",
        "",
        [],
    )

    model.otherwise = "Fine."
    assert desk.run("Again", thread="t").result().text == "Fine."
    assert "does not arrive" not in str(model.requests[-1].body)


def test_a_call_cut_for_length_does_not_run(api, model, desk, workspace):
    model.queue(Fault("length", call("WriteFile", file_path="a.txt", content="half")))
    assert desk.run("Go").result().status == "failed"
    assert not (workspace / "a.txt").exists()


def test_a_long_retry_after_is_reported_not_waited_for(model, desk):
    model.queue(Fault(429, retry_after=3600))
    assert (desk.run("Go").result().status, len(model.requests)) == ("failed", 1)


def test_resume_after_a_failure_repeats_no_tool(model, desk):
    model.queue(call("WriteFile", file_path="a.txt", content="x"), Fault(400), "Done.")
    assert desk.run("Go", thread="t").result().status == "failed"
    turn = desk.resume("t")
    assert (outcomes(turn.result()), of_type(turn, "tool_result")) == ([("WriteFile", "done")], [])


def test_a_failed_recipient_is_an_error_to_its_sender_also_on_replay(model, composio, desk):
    model.queue(delegate("Look"), TAGGED, "Done.")
    model.queue(Fault(400, message="No."), when=RESEARCHER)
    desk.approve(desk.run("Go").result().approval_ids[0]).result()
    assert model.requests[-1].results[0].startswith("Error: researcher could not finish")
    assert len(model.requests) == 4


def test_malformed_calls_get_errors_that_the_model_can_act_on(api, model, desk):
    broken = [
        call("ReadFile", '{"file_path": "a'),
        call("ReadFile", "[1]"),
        call("Read File!"),
        call("ReadFile", path="a"),
        call("send_message", "{}"),
    ]
    model.queue(broken, "ok")
    assert desk.run("Go").result().status == "done"
    expected = ["not valid JSON", "JSON object", "Did you mean ReadFile", "path", "recipient_agent"]
    for result, words in zip(model.requests[-1].results, expected, strict=True):
        assert result.startswith("Error") and words in result


def test_calls_that_share_an_id_keep_their_own_results(api, model, desk):
    model.call_id = "call_0"
    zones = ["Asia/Tokyo", "Europe/Oslo", "Africa/Cairo"]
    model.queue(
        [call("GetCurrentTime", timezone=zone) for zone in zones[:2]],
        call("GetCurrentTime", timezone=zones[2]),
        "ok",
    )
    desk.run("Go").result()
    assert [result.split()[-1] for result in model.requests[-1].results] == zones


def test_a_call_written_as_text_goes_through_the_usual_checks(model, composio, desk):
    model.queue(f"<think>Hm.</think>\n{TAGGED}")
    assert desk.run("Go").result().status == "waiting"
    assert composio.executions == []


def test_a_call_after_prose_is_asked_for_again(model, desk):
    model.queue(f"I will send it.\n{TAGGED}", "I cannot.")
    assert [event.text for event in of_type(desk.run("Go"), "message")] == ["I cannot."]


@pytest.mark.parametrize(
    "text",
    [
        f"It looks like this:\n{TAGGED}",
        f"```\n{TAGGED}\n```",
        f"{TAGGED} is the form.",
        '{"name": "Ana", "arguments": {}}',
    ],
)
def test_a_quoted_call_stays_text(text, model, desk):
    model.queue(text)
    turn = desk.run("Explain")
    assert (turn.result().text, of_type(turn, "tool_call")) == (text, [])


def test_a_server_that_does_not_stream(api, model, desk, monkeypatch):
    def whole(request):
        body = request.body.replace(b'"stream":true', b'"stream":false')
        return ScriptedModel.handle(model, type(request)(**{**vars(request), "body": body}))

    monkeypatch.setattr(model, "handle", whole)
    model.queue(call("GetCurrentTime"), "Noon.")
    assert desk.run("Go").result().text == "Noon."
    assert model.requests[-1].body["stream"] is False


@pytest.mark.parametrize(
    "reply",
    [
        HttpReply(b"<html>", headers={"content-type": "text/html"}),
        HttpReply([1]),
        HttpReply({"error": "busy"}),
    ],
)
def test_a_server_that_is_no_model(reply, model, desk, monkeypatch):
    monkeypatch.setattr(model, "handle", lambda _request: reply)
    ending = desk.run("Go").result()
    assert ending.status == "failed" and "Unexpected" not in ending.error


def test_calls_without_distinct_indexes_and_signed_thoughts_are_kept():
    async def chunks():
        for delta in (
            {"thinking_blocks": [{"type": "thinking", "thinking": "a"}]},
            {"thinking_blocks": [{"type": "thinking", "thinking": "b", "signature": "s"}]},
            {
                "tool_calls": [
                    {
                        "index": 0,
                        "function": {"name": "A", "arguments": "{}"},
                        "extra_content": {"k": 1},
                    }
                ]
            },
            {"tool_calls": [{"index": 0, "function": {"name": "B", "arguments": {"n": 1}}}]},
        ):
            yield {"choices": [{"delta": delta}]}
        yield {"choices": [{"delta": {}, "finish_reason": "stop"}]}

    thought, first, second = asyncio.run(chat_api.read(chunks(), print)).items
    assert thought["chat_fields"]["thinking_blocks"] == [
        {"type": "thinking", "thinking": "ab", "signature": "s"}
    ]
    assert (first["chat_fields"], second["name"], second["arguments"]) == (
        {"extra_content": {"k": 1}},
        "B",
        '{"n": 1}',
    )
