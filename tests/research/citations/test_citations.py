import json

import pytest

from swarmdesk import Desk
from swarmdesk.testing import call

from tests.research.support import STUDY, cite, statuses
from tests.support import RESEARCHER, delegate, execute, of_type

OPENED = "opened to traffic on 19 March 1932"


def test_search_finds_nothing_and_the_model_cites_a_study(site, model, cli):
    site.finds()
    answer = f"Tea cures colds, {cite(STUDY, words='a study')} says."
    model.queue(call("WebSearch", query="tea colds"), answer, answer)
    result = cli("run", "Does tea cure colds?", "--agent", "researcher")
    assert result.status == 0
    assert f"({STUDY}) [unverified: this source was never seen] says." in result.out
    assert len(model.requests) == 3 and STUDY in model.requests[-1].user_messages[-1]


def test_each_status(site, model, ask):
    page, listed = site.article("/bridge"), "https://listed.example/a"
    moved = site.redirect("/old", page)
    site.finds(listed, snippet="Tolls rose in May.")
    cases = {
        cite(page, OPENED): "quoted",
        cite(f"{moved}#history", OPENED.upper()): "quoted",
        cite(page): "read",
        cite(listed): "listed",
        cite(listed, "Tolls rose"): "listed",
        cite("https://typed.example/b"): "listed",
        cite(listed, "Tolls fell"): "unverified",
        cite(page, OPENED.replace("1932", "1933")): "unverified",
        cite(f"{page}?id=2"): "unverified",
        cite(f"{site.origin}/missing"): "unverified",
    }
    fetches = [call("WebFetch", url=url) for url in (moved, f"{site.origin}/missing")]
    answer = "\n".join(cases)
    ending = ask(
        [*fetches, call("WebSearch", query="a")],
        answer,
        answer,
        text="See https://typed.example/b.",
    )
    assert statuses(ending) == list(cases.values())
    assert ending.text.count("[unverified: ") == 4
    assert ending.citations[0] == {
        "url": page,
        "status": "quoted",
        "quote": OPENED,
        "title": "The bridge",
    }


def test_the_model_can_repair_by_fetching(site, model, ask, desk):
    answer = cite(url := site.article("/bridge"), OPENED)
    ending = ask(answer, call("WebFetch", url=url), answer)
    assert (ending.text, statuses(ending)) == (answer, ["quoted"])
    assert [event.text for event in of_type(desk.store.events("t"), "message")] == [answer]


def test_the_record_serves_another_agent_and_a_later_process(site, model, desk):
    url = site.article("/bridge")
    model.queue(delegate("When?"), cite(url, OPENED))
    model.queue(call("WebFetch", url=url), cite(url, OPENED), when=RESEARCHER)
    assert statuses(desk.run("When?", thread="t").result()) == ["quoted"]

    site.article("/bridge", "The page has since been rewritten, and says nothing of the opening.")
    model.queue(cite(url, OPENED) + cite(url, "since been rewritten"), *[cite(url, OPENED)] * 2)
    with Desk() as later:
        later.run_tool("WebFetch", {"url": url, "refresh": True}, thread="t").result()
        assert statuses(later.run("Again?", thread="t").result()) == ["quoted", "quoted"]
        assert statuses(later.run("When?", thread="other").result()) == ["unverified"]


@pytest.mark.slow
def test_an_address_in_another_tools_result_is_listed(model, composio, desk):
    mail = {"body": '<a href="https://shop.example/o?id=1&amp;k=2">Your order has shipped</a>'}
    composio.add_action("GMAIL_GET_ORDER", lambda _: mail, tags=["readOnlyHint"])
    url = "https://shop.example/o?id=1&k=2"
    model.queue(
        execute("GMAIL_GET_ORDER"), call("WriteFile", file_path="a", content=url), cite(url)
    )
    assert statuses(desk.run("Where is my order?").result()) == ["listed"]


def test_an_address_that_only_a_model_wrote_is_never_listed(model, desk):
    told, saved, echoed = (f"https://{name}.example/" for name in ("told", "saved", "echoed"))
    answer = " ".join(map(cite, (told, saved, echoed)))

    def page_the_answer(seen):
        return call("ReadResult", call_id=next(i["call_id"] for i in seen.items if "call_id" in i))

    model.queue(
        delegate("Look"),
        page_the_answer,
        call("WriteFile", file_path="a.md", content=saved),
        [call("ReadFile", file_path="a.md"), call("GetCurrentTime", timezone=echoed)],
        answer,
        answer,
    )
    model.queue(cite(told), cite(told), when=RESEARCHER)
    assert statuses(desk.run("Go").result()) == ["unverified"] * 3
    seen = "".join(model.requests[-1].results)
    assert seen.count(told) == 2 and saved in seen and echoed in seen


def test_a_bare_address_is_marked_without_another_call_and_code_is_left_alone(model, ask):
    ending = ask(f"See {STUDY}. Run `curl {STUDY}/2`.")
    assert (
        ending.text
        == f"See {STUDY} [unverified: this source was never seen]. Run `curl {STUDY}/2`."
    )
    assert len(model.requests) == 1
    assert ask(ending.text).text == ending.text


def test_a_structured_answer_and_a_tools_own_text_are_not_marked(site, ask, tool):
    answer = json.dumps({"source": STUDY})
    ending = ask(answer)
    assert (ending.text, statuses(ending)) == (answer, ["unverified"])
    text = cite(STUDY, "words")
    assert tool("WebFetch", url=site.serve("/a.md", text, "text/markdown")).endswith(text)


def test_an_address_that_a_failed_call_gave_is_listed(model, desk):
    model.queue(call("FindEmails"), lambda request: request.results[-1])
    ending = desk.run("Any mail?").result()
    assert "https://platform.composio.dev" in ending.text and statuses(ending) == ["listed"]
