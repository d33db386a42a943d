"""A check of citations must never cost the reader an answer."""

import pytest

from swarmdesk.testing import Fault, call

from tests.research.support import STUDY, cite, statuses
from tests.support import RESEARCHER, delegate

ANSWER = f"Tea helps, {cite(STUDY)}"
MARKED = f"{ANSWER} [unverified: this source was never seen]"


@pytest.mark.parametrize("tries_a_tool", [False, True])
def test_the_first_answer_stands_when_the_repair_fails(api, site, model, ask, tries_a_tool):
    site.finds()
    ending = ask(ANSWER, *[call("WebSearch", query="tea")] * tries_a_tool, Fault(400))
    assert (ending.status, ending.text, statuses(ending)) == ("done", MARKED, ["unverified"])
    assert ask("You are welcome.").status == "done"


@pytest.mark.slow
def test_the_first_answer_stands_at_a_limit(model, ask, monkeypatch):
    monkeypatch.setenv("SWARMDESK_MAX_STEPS", "1")
    assert ask(ANSWER).text == MARKED
    assert len(model.requests) == 1


def test_the_agent_that_asked_sees_the_mark_and_passes_on_only_one(model, desk):
    model.queue(delegate("Does tea help?"))
    model.queue(ANSWER, ANSWER, when=RESEARCHER)
    model.otherwise = lambda seen: seen.results[0]
    assert desk.run("Does tea help?").result().text == MARKED
    assert model.requests[-1].results == [MARKED]


def test_workers_that_meet_the_same_dead_page_are_not_in_a_rut(site, model, ask):
    model.otherwise = lambda seen: "Gone." if seen.results else call("WebFetch", url=site.origin)
    ending = ask(call("ResearchInParallel", questions=[f"{n}?" for n in range(8)]))
    assert (ending.status, ending.text) == ("done", "Gone.")
