import threading

from swarmdesk import Desk
from swarmdesk.testing import Fault, call

from tests.research.support import STUDY, cite, statuses
from tests.support import ISSUE, RESEARCHER, delegate, execute, of_type


def split(*questions, **more):
    return call("ResearchInParallel", questions=questions, **more)


def test_five_are_under_way_at_once_each_in_its_own_context(site, model, ask, desk):
    names, together = [f"Q{n}?" for n in range(5)], threading.Barrier(5, timeout=60)
    url = site.article("/bridge")
    finding = cite(url, "19 March 1932")

    def fetch_once_all_have_started(_seen):
        together.wait()
        return call("WebFetch", url=url)

    for name in names:
        model.queue(fetch_once_all_have_started, f"{name} {finding}", when=name)
    ending = ask(split(*names, background="In Sydney."), finding, text="The whole question.")

    assert statuses(ending) == ["quoted"] and len(site.requests) == 1
    (result,) = model.requests[-1].results
    assert all(f"## {n}. {name}\n\n{name} {finding}" in result for n, name in enumerate(names, 1))
    for request in model.requests[1:-1]:
        (task,) = request.user_messages
        assert "In Sydney." in task and sum(name in task for name in names) == 1
        assert not any(name.startswith("transfer") for name in request.tools)
    events = desk.store.events("t")
    outer, *inner = of_type(events, "tool_call")
    assert {event.parent for event in inner} == {f"{outer.call_id}/{n}" for n in range(1, 6)}
    progress = [e.text for e in of_type(events, "notice") if e.parent == outer.call_id]
    assert (progress[0], progress[-1]) == (
        "Researching 1 of 5: Q0?",
        "5 of 5 questions were answered.",
    )


def test_one_that_fails_does_not_sink_the_rest(model, ask, desk):
    model.queue(Fault(400, message="Too odd."), Fault(400), when="Bad?")
    model.queue("Fine.", when="Good?")
    assert ask(split("Bad?", "Good?"), split("Bad?"), "Partly.").text == "Partly."
    some, none = of_type(desk.store.events("t"), "tool_result")
    assert "still open" in some.content and "Too odd" in some.content and "Fine." in some.content
    assert (some.is_error, none.is_error) == (False, True)


def test_an_invented_source_is_marked_and_stays_unverified(model, ask):
    made_up = cite(STUDY)
    model.queue(made_up, when="Why?")
    model.otherwise = made_up
    assert statuses(ask(split("Why?"))) == ["unverified"]
    assert "[unverified: " in model.requests[-1].results[0]


def test_an_approval_inside_a_worker_is_asked_once_and_replayed(site, model, composio, desk):
    url = site.article("/bridge")
    model.queue(delegate("Look"), cite(url, "134 metres"))
    model.queue(
        execute("GITHUB_CREATE_AN_ISSUE", **ISSUE), "Filed.", when="File it.\n\nThis is one part"
    )
    model.queue(call("WebFetch", url=url), "Read.", when="Read it.\n\nThis is one part")
    model.queue(split("File it.", "Read it."), "Both done.", when=RESEARCHER)

    waiting = desk.run("Go", thread="t").result()
    assert (waiting.status, composio.executions) == ("waiting", [])
    (approval,) = waiting.approval_ids
    with Desk() as other:
        assert statuses(other.approve(approval).result()) == ["quoted"]
    assert composio.executed("GITHUB_CREATE_AN_ISSUE") == [ISSUE]
    assert (len(model.requests), len(site.requests)) == (8, 1)
    (result,) = model.requests[-2].results
    assert "Filed." in result and "Read." in result


def test_workers_share_the_runs_rules_and_steps(site, model, ask, monkeypatch):
    monkeypatch.setenv("SWARMDESK_MAX_STEPS", "8")
    model.otherwise = lambda seen: call("WebFetch", url=f"{site.origin}/{len(seen.results)}")
    ending = ask(split("A?", "B?", "C?"), deny=["WebFetch"])
    assert (ending.status, len(model.requests), site.requests) == ("limit", 8, [])


def test_work_is_split_only_once_and_only_with_a_model(model, ask, tool):
    model.queue(split("Deeper?"), lambda seen: seen.results[0], when="Deep?")
    ask(split("Deep?"), "Done.")
    assert "split once" in model.requests[-1].results[0]
    assert "needs a model" in tool("ResearchInParallel", questions=["A?"])


def test_cancelling_stops_every_worker(model, desk):
    started = threading.Barrier(3, timeout=60)

    def stall(_seen):
        started.wait()
        return Fault("stall")

    model.queue(split("A?", "B?"), stall, stall)
    turn = desk.run("Go", agent="researcher")
    started.wait()
    turn.cancel()
    assert turn.result().status == "cancelled"
