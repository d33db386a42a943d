"""Steps, tokens, dollars and the length of results."""

import json
import re

import pytest

from swarmdesk import ToolResult
from swarmdesk.testing import call
from swarmdesk.tools.output import select_fields

from tests.support import RESEARCHER, delegate, of_type

BUSY = call("GetCurrentTime")


def test_steps_are_counted_across_agents_and_a_raised_limit_resumes(model, cli, monkeypatch):
    monkeypatch.setenv("SWARMDESK_MAX_STEPS", "3")
    model.queue(delegate("Look"), "Done.")
    model.queue(*[call("FindTools")] * 3, "Found.", when=RESEARCHER)
    stopped = cli("run", "Go", "--thread", "t")
    assert (stopped.status, stopped.out, len(model.requests)) == (4, "", 3)
    assert "SWARMDESK_MAX_STEPS" in stopped.err

    monkeypatch.setenv("SWARMDESK_MAX_STEPS", "6")
    assert cli("resume", "t").out == "Done.\n"


def test_dollars_are_counted_for_the_run_and_for_the_day(model, desk, home):
    (home / "swarmdesk.toml").write_text(
        'model = "m"\nmax_run_cost = 0.7\nmax_day_cost = 1\n[prices]\nm = { input = 400, output = 0 }\n'
    )
    model.tokens, model.otherwise = (1000, 10), BUSY
    first, second, third = (desk.run("Go").result() for _ in range(3))
    assert [each.status for each in (first, second, third)] == ["limit"] * 3
    assert [each.usage["cost"] for each in (first, second, third)] == pytest.approx([0.8, 0.4, 0])
    assert "SWARMDESK_MAX_DAY_COST" in third.error


def test_a_model_of_unknown_price_is_said_to_be_so_and_bound_by_tokens(model, desk):
    model.tokens, model.otherwise = (600, 0), BUSY
    turn = desk.run(
        "Go", overrides={"DEFAULT_MODEL": "mystery", "SWARMDESK_MAX_RUN_TOKENS": "1000"}
    )
    assert (turn.result().status, turn.result().usage["cost"], len(model.requests)) == (
        "limit",
        None,
        2,
    )
    assert "price of mystery is unknown" in of_type(turn, "notice")[0].text


def test_a_model_that_repeats_a_failing_call_is_stopped_early(model, desk):
    model.otherwise = call("ReadFile", file_path="missing.txt")
    ending = desk.run("Go").result()
    assert (ending.status, len(model.requests)) == ("limit", 4)


def test_a_long_result_is_cut_and_can_be_paged_to_its_end(model, agency):
    agency.add_tool("Flood", "return ''.join(f'{n},' for n in range(9000))", effect="read")

    def page(request):
        more = re.search(r'call_id "(\w+)" and offset (\d+)', request.results[-1])
        return call("ReadResult", call_id=more[1], offset=int(more[2])) if more else "ok"

    model.queue(call("Flood"))
    model.otherwise = page
    agency.desk.run("Go").result()
    pages = model.requests[-1].results
    assert all(len(each) <= 16_000 for each in pages)
    assert "".join(each.partition("\n[Cut")[0] for each in pages) == "".join(
        f"{n}," for n in range(9000)
    )


@pytest.mark.parametrize(
    ("fields", "kept"),
    [
        (["id"], {"id": 1}),
        (
            ["data.items.name", "items[1].name"],
            {"data.items.name": ["a", "b"], "items[1].name": "b"},
        ),
        (["id", "nope"], {"id": 1, "fields_not_found": ["nope"]}),
    ],
)
def test_return_fields(fields, kept):
    result = ToolResult(json.dumps({"id": 1, "items": [{"name": "a", "x": 0}, {"name": "b"}]}))
    assert json.loads(select_fields(result, fields).content) == kept
