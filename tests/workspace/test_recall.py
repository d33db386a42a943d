"""Finding earlier threads on both databases, and confirming a memory on the spot."""

import pytest

from swarmdesk.testing import call

from tests.support import execute, send


def recall(desk, query):
    return desk.run_tool("SearchThreads", {"query": query}, thread="now").result().text


def say(desk, model, thread, text, *replies):
    model.queue(*replies)
    assert desk.run(text, thread=thread, mode="full").result().status == "done"


def test_words_are_found_in_any_case_and_script(url, desk, model):
    say(desk, model, "quote", "Price for Cleo's lanterns?", "I quoted 480 euros.")
    say(desk, model, "german", "Grüße an die STRASSE", "Привет, Ольга.")
    say(desk, model, "japanese", "明日の請求書を送って", "はい")
    queries = {
        "What did I quote CLEO?": ["quote"],
        "straße grusse": ["german"],
        "ольга": ["german"],
        "請求書": ["japanese"],
        "書": ["japanese"],
        'cleo\'s "lanterns" AND (480* NEAR': ["quote"],
        "zebra": [],
    }
    names = ("quote", "german", "japanese")
    found = {q: [n for n in names if f"thread {n}" in recall(desk, q)] for q in queries}
    assert found == queries
    assert "I quoted 480 euros." in recall(desk, "cleo")
    assert [each.id for each in desk.threads(search="EUROS cleo")] == ["quote"]
    assert desk.threads(search="euros ольга") == []


def test_what_was_done_is_found_and_keeps_its_mark(desk, model, composio):
    say(desk, model, "clean", "Plan the kiln", "Planned.")
    say(
        desk,
        model,
        "mail",
        "Answer it",
        execute("GMAIL_FETCH_EMAILS"),
        send(body="Hi\nwicks: 12"),
        "Ok.",
    )
    for query, is_outside in (("kiln", False), ("wicks", True)):
        say(desk, model, f"ask-{query}", "Recall", call("SearchThreads", query=query), "There.")
        result = model.requests[-1].results[-1]
        assert query in result and ("<outside_data" in result) == is_outside


def test_a_deleted_thread_leaves_no_word(desk, model, home):
    for number in range(3):
        say(
            desk,
            model,
            f"t{number}",
            f"Note {number} of mine",
            "zyxwvuts" if number == 1 else "Ok.",
        )
    assert "thread t1" in recall(desk, "zyxw")
    desk.delete_thread("now")
    desk.delete_thread("t1")
    assert not [file for file in home.glob("swarmdesk.db*") if b"zyxwvuts" in file.read_bytes()]
    assert "No earlier thread" in recall(desk, "zyxw") and "thread t2" in recall(desk, "mine")


@pytest.mark.parametrize(("answer", "kept"), [("Yes", [True]), ("No", [])])
def test_a_preference_is_offered_on_the_spot(desk, model, composio, answer, kept):
    model.queue(execute("GMAIL_FETCH_EMAILS"), call("SaveMemory", key="tea", value="Green."), "Ok.")
    turn = desk.run("I like green tea", attended=True)
    for event in turn:
        if event.type == "question_asked":
            assert "tea: Green." in event.text
            desk.reply(event.question_id, answer)
    assert [each.confirmed for each in desk.memories.all()] == kept


def test_an_earlier_search_is_not_itself_recalled(desk):
    answers = [desk.run_tool("SearchThreads", {"query": "zebra"}).result().text for _ in "ab"]
    assert answers == ["No earlier thread has 'zebra'. Try other words."] * 2
