"""Servers that refuse a history which others accept, or that quietly cut it."""

import json
from itertools import pairwise

import pytest

from swarmdesk.models import chat_api
from swarmdesk.models.spec import OPENAI_URL, model_spec
from swarmdesk.models.wire import ModelRequest
from swarmdesk.testing import Fault, call
from swarmdesk.testing.server import HttpReply

from tests.servers import Answering
from tests.support import of_type

pytestmark = pytest.mark.usefixtures("no_pauses")


def refusal(message):
    return HttpReply({"error": {"message": message}}, 400)


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (400, "Unexpected role 'user' after role 'tool'"),
        (500, "Conversation roles must alternate user/assistant/user/assistant/..."),
    ],
)
def test_a_thread_goes_on_after_a_failure_where_roles_must_alternate(status, words, model, desk):
    def strict(request):
        roles = [message["role"] for message in request.body["messages"]]
        wrong = {("user", "user"), ("tool", "user")} & set(pairwise(roles))
        return Fault(status, message=words) if wrong else "Fine."

    model.queue(call("GetCurrentTime"), Fault(400), Fault(400))
    model.otherwise = strict
    endings = [desk.run(text, thread="t").result() for text in ("One", "Two", "Three")]
    assert [each.status for each in endings] == ["failed", "failed", "done"]
    assert [text.split()[0] for text in model.requests[-1].user_messages] == ["One", "Two", "Three"]


def test_reasoning_that_the_provider_no_longer_accepts_is_left_out(desk, monkeypatch):
    def handle(request):
        if "sealed" in request.body.decode():
            return refusal("The encrypted content gAAA...DQ== could not be verified.")
        thought = {"type": "reasoning", "encrypted_content": "sealed"}
        return HttpReply({"output": [thought, {"type": "message", "content": [{"text": "Hi."}]}]})

    with Answering(handle) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.origin)
        monkeypatch.setenv("SWARMDESK_API", "responses")
        assert [desk.run("Go", thread="t").result().text for _ in range(3)] == ["Hi."] * 3


def test_an_image_that_the_provider_refuses_is_left_out(api, model, small, monkeypatch):
    monkeypatch.setenv("SWARMDESK_VISION", "1")
    body = "from swarmdesk import ToolResult; return ToolResult('', images=['data:image/png;,'])"
    small.add_tool("Snap", body, effect="read")
    model.queue(call("Snap"))
    model.otherwise = lambda request: (
        Fault(400, message="You uploaded an unsupported image.")
        if "data:image" in str(request.body)
        else request.user_messages[-1]
    )
    assert "left out" in small.desk.run("Go").result().text


def test_a_refusal_that_no_change_would_meet_is_not_tried_again(model, desk):
    model.queue(Fault(400, message="Invalid image."))
    assert (desk.run("Go").result().status, len(model.requests)) == ("failed", 1)


@pytest.mark.parametrize(("loaded", "warnings"), [(4096, 1), (65536, 0), (None, 0)])
def test_a_window_that_ollama_would_cut_in_silence_is_named(loaded, warnings, desk, monkeypatch):
    def handle(request):
        if request.path == "/api/ps":
            running = {"models": [{"name": "small:latest", "context_length": loaded}]}
            return HttpReply(running) if loaded else HttpReply(b"Not found", 404)
        choice = {"message": {"content": "Hi."}, "finish_reason": "stop"}
        return HttpReply({"system_fingerprint": "fp_ollama", "choices": [choice]})

    with Answering(handle) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.origin}/v1")
        turn = desk.run("Go", overrides={"DEFAULT_MODEL": "small"})
        assert turn.result().text == "Hi."
    assert sum("OLLAMA_CONTEXT_LENGTH" in each.text for each in of_type(turn, "notice")) == warnings


def test_openai_gets_the_name_for_a_limit_that_all_its_models_take(desk):
    request = ModelRequest(instructions="", items=(), options={"max_tokens": 5})

    def limits(url):
        body = chat_api.body(model_spec(desk.settings, "m", api="chat", base_url=url), request)
        return [name for name in body if name.startswith("max_")]

    assert (limits(OPENAI_URL), limits("other")) == (["max_completion_tokens"], ["max_tokens"])


@pytest.mark.slow
def test_through_litellm_ollama_gets_its_window_and_a_missing_model_is_named(desk, monkeypatch):
    windows = []

    def handle(request):
        if request.path != "/api/chat":
            return HttpReply({})
        if request.json()["model"] == "missing":
            return HttpReply({"error": "model 'missing' not found"}, 404)
        windows.append(request.json()["options"].get("num_ctx"))
        said = {"role": "assistant", "content": "Hi."}
        line = {"model": "small", "message": said, "done": True, "done_reason": "stop"}
        return HttpReply(stream=[json.dumps(line).encode() + b"\n"])

    with Answering(handle) as server:
        monkeypatch.setenv("OLLAMA_API_BASE", server.origin)
        found, missing = (
            desk.run("Go", overrides={"DEFAULT_MODEL": f"ollama_chat/{name}"}).result()
            for name in ("small", "missing")
        )
    assert (found.text, windows, missing.exit_status) == ("Hi.", [32_000], 2)
    assert "not found" in missing.error


@pytest.mark.slow
def test_through_litellm_keep_alives_do_not_hide_a_stall(desk, monkeypatch):
    def keep_alive():
        while not server.closing.wait(0.02):
            yield b": waiting\n\n"

    with Answering(lambda _request: HttpReply(stream=keep_alive())) as server:
        monkeypatch.setenv("HOSTED_VLLM_API_BASE", server.origin)
        overrides = {"DEFAULT_MODEL": "hosted_vllm/small", "SWARMDESK_MODEL_TIMEOUT": "0.5"}
        with desk.run("Go", overrides=overrides) as turn:
            assert "No reply" in turn.result(60).error
