"""The pairing of history, and keeping it inside the window."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmdesk.core.errors import UsageError
from swarmdesk.models import chat_api, responses_api
from swarmdesk.models.compaction import Conversation
from swarmdesk.models.spec import ModelSpec
from swarmdesk.models.wire import ModelRequest, function_call
from swarmdesk.store.records import StepRecord
from swarmdesk.testing import Fault, SeenRequest, call

from tests.support import of_type

RULE = "Only suggest, delete nothing"
results = st.none() | st.tuples(
    st.integers(0, 3000).map("r".__mul__), st.sampled_from([None, ["data:image/png;base64,"]])
)
calls = st.tuples(st.text(max_size=8), st.sampled_from(["{}", '{"a', "", "[]"]), results)
steps = st.lists(
    st.just("user") | st.tuples(st.integers(0, 900), st.lists(calls, max_size=3)), max_size=12
)


class KeptNotes(dict):
    def get(self, kind, key, default):
        return super().get((kind, key), default)

    def set(self, kind, key, value):
        self[kind, key] = value


@given(steps, st.sampled_from([3_000, 6_000, 100_000]), st.booleans())
def test_any_journal_gives_a_paired_history_with_the_users_words(shape, window, sees_images):
    records, known, said = [], {}, []
    for number, step in enumerate(["user", *shape], 1):
        if step == "user":
            said.append(f"message {number}")
            kind, items = "input", [{"role": "user", "content": said[-1]}]
        else:
            kind, items = "reply", [{"role": "assistant", "content": "w" * step[0] or "ok"}]
            for index, (name, arguments, result) in enumerate(step[1]):
                items.append(function_call(f"c{number}_{index}", name, arguments))
                known[f"c{number}_{index}"] = result
        records.append(
            StepRecord(
                id=number,
                conversation="c",
                path="p",
                position=number,
                kind=kind,
                agent="a",
                items=items,
            )
        )
    spec = ModelSpec(
        name="m",
        api="chat",
        window=window,
        price=None,
        sees_images=sees_images,
        reasons=False,
        timeout=1,
    )

    async def summarise(_request):
        return "A summary."

    conversation = Conversation("c", records, known.get, KeptNotes())
    request = asyncio.run(
        conversation.fit(ModelRequest(instructions="i", items=()), spec, summarise, print)
    )
    for name, api in (("chat", chat_api), ("responses", responses_api)):
        seen = SeenRequest(name, api.body(spec, request), 0)
        assert seen.fault() is None
        assert [text for text in seen.user_messages if text.startswith("message")] == said


@pytest.fixture
def small_window(monkeypatch):
    monkeypatch.setenv("SWARMDESK_CONTEXT_TOKENS", "12000")


def chat_at_length(desk, model, summariser, turns=8):
    model.otherwise = lambda request: "filler " * 900 if request.tools else summariser
    desk.run(RULE, thread="t").result()
    turns = [list(desk.run(f"Turn {number}", thread="t")) for number in range(turns)]
    assert all(events[-1].status == "done" for events in turns)
    assert all(request.size < 12_000 * 4 for request in model.requests)
    return [event for events in turns for event in events]


def test_old_results_give_way_before_anything_is_summarised(small_window, model, agency):
    agency.add_tool("Page", "return f'page {self.n} ' * 900", fields="n: int", effect="read")
    model.queue(*[call("Page", n=n) for n in range(8)], "ok")
    assert agency.desk.run(RULE, thread="t").result().text == "ok"
    last = model.requests[-1]
    assert "ReadResult" in last.results[0] and last.results[-1] == "page 7 " * 900
    assert all(request.tools and request.size < 12_000 * 4 for request in model.requests)
    assert agency.desk.log("t")[0].content == "page 0 " * 900


def test_the_users_words_outlive_a_summary_that_omits_them(small_window, model, desk):
    chat_at_length(desk, model, "They chatted.")
    last = model.requests[-1]
    assert "They chatted." in str(last.items)
    assert [text.partition("\n")[0] for text in last.user_messages] == [
        RULE,
        *(f"Turn {n}" for n in range(8)),
    ]
    assert sum(step.kind == "reply" for step in desk.store.steps("t")) == 9


def test_a_failed_summary_loses_nothing(small_window, model, desk, monkeypatch):
    events = chat_at_length(desk, model, Fault(400))
    assert "could not be summarised" in of_type(events, "notice")[0].text
    assert model.requests[-1].user_messages[0].startswith(RULE)

    monkeypatch.setenv("SWARMDESK_CONTEXT_TOKENS", "100000")
    desk.run("And now?", thread="t").result()
    assert str(model.requests[-1].items).count("filler") == 9 * 900


def test_a_window_smaller_than_we_knew_is_met_by_compacting(model, agency):
    agency.add_tool("Page", "return 'x' * 15000", effect="read")
    too_long = Fault(400, message="This model's maximum context length is 8192 tokens.")
    model.queue(call("Page"), call("Page"), too_long, "ok")
    assert agency.desk.run("Go").result().text == "ok"
    assert model.requests[-1].size < model.requests[-2].size - 10_000


def test_a_message_that_could_never_fit_is_refused_before_it_is_stored(small_window, model, desk):
    with pytest.raises(UsageError, match="too long"):
        desk.run("x" * 50_000)
    assert desk.threads() == []
