"""Slack."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmdesk.apps.slack import posts
from swarmdesk.apps.slack.content import whole_text
from swarmdesk.testing import ActionError, call
from swarmdesk.testing.office import slack

from tests.apps.support import add_channels, expire, slugs
from tests.support import execute, outcomes


def test_a_reply_by_id_needs_no_look_up_and_keeps_its_timestamp(office, use):
    for account in office.accounts:
        account["alias"] = None
    use("SendSlackMessage", channel="C0TEAM0001", text="Q&A: 1 < 2", thread_ts="1800000000.000100")
    assert slugs(office) == ["SLACK_SEND_MESSAGE"]
    assert office.executed("SLACK_SEND_MESSAGE") == [
        {"channel": "C0TEAM0001", "markdown_text": "Q&A: 1 < 2", "thread_ts": "1800000000.000100"}
    ]


def test_unread_names_people_and_channels(office, use):
    unread = use("ReadSlack")
    assert "#team" in unread and "Ana Fictiva" in unread and "@robin the proofs" in unread
    assert "Did you see invoice 1042?" in unread and "kiln" not in unread


def refuse(_execution):
    raise ActionError("The token has expired.")


@pytest.mark.parametrize(
    "how",
    [
        lambda office: expire(office, "slack"),
        lambda office: office.add_action("SLACK_LIST_CONVERSATIONS", refuse),
        lambda office: office.add_action(
            "SLACK_FETCH_CONVERSATION_HISTORY", lambda _: {"ok": False, "error": "invalid_auth"}
        ),
    ],
)
def test_an_expired_token_says_how_to_reconnect(office, use, how):
    how(office)
    error = use("ReadSlack", fails=True)
    assert "swarmdesk connect slack" in error and "Nothing is unread" not in error


def test_an_empty_answer_is_not_an_empty_list(office, use):
    office.add_action("SLACK_LIST_CONVERSATIONS")
    assert "could not be read" in use("ReadSlack", fails=True)


def test_a_name_goes_to_slack_if_channels_cannot_be_searched(office, use, play):
    office.add_action("SLACK_FIND_CHANNELS")
    assert "ambiguous" in use("SendSlackMessage", fails=True, channel="ana", text="Hello")
    use("SendSlackMessage", channel="Team", text="Hello")
    assert (office.posts[-1]["channel"], office.posts[-1]["text"]) == ("C0TEAM0001", "Hello")
    post = call("SendSlackMessage", channel="#general", text="Hello")
    ending = play(post, mode="full", deny=["SendSlackMessage(channel=C0GENERAL1)"])
    assert ending.status == "waiting"


def test_a_channel_is_paged_and_the_rest_is_reachable(office, use):
    with office.edit() as state:
        for number in range(40):
            slack.add(state, "C0GENERAL1", "U0ANA00001", f"note {number}.", time.time())
    latest = use("ReadSlack", channel="General", limit=35)
    assert "note 5." in latest and "note 4." not in latest
    earlier = use("ReadSlack", channel="#general", before=latest.split('"')[-2])
    assert "note 4." in earlier and "note 5." not in earlier and "remain" not in earlier
    assert "More remain, of 40" in use("SearchSlack", query="note in:#general", limit=3)


def test_a_thread_a_search_and_a_person(office, use):
    thread = use("ReadSlack", channel="C0WEBSHOP1", thread_ts=office.posts[1]["ts"])
    assert thread.startswith("#web-shop") and "Please file it" in thread
    assert "#web-shop (C0WEBSHOP1) | Sam Notreal" in use("SearchSlack", query="postage")
    assert "Design | ana@larkspur.example" in use("FindSlackUser", name="Ana")


@pytest.mark.parametrize(
    ("name", "choices"), [("@sam", ["sam.p", "sam.n"]), ("web", ["#web-shop"])]
)
def test_an_unsure_name_lists_the_choices(office, use, name, choices):
    error = use("SendSlackMessage", fails=True, channel=name, text="Hello")
    assert all(each in error for each in choices)
    assert "SLACK_SEND_MESSAGE" not in slugs(office)


def test_a_direct_conversation_is_opened_only_after_approval(office, desk, ask):
    approval = ask("SendSlackMessage", channel="Ana", text="Hello")
    assert approval.preview["fields"]["To"] == "@ana (Ana Fictiva, U0ANA00001)"
    assert "SLACK_OPEN_DM" not in slugs(office)
    desk.approve(approval.id).result()
    assert office.posts[-1]["channel"] == "D0ANA00001"


def test_a_failure_before_the_post_is_not_an_unknown_outcome(office, play):
    office.fail("SLACK_OPEN_DM", 502)
    ending = play(call("SendSlackMessage", channel="@ana", text="Hello"), mode="full")
    assert outcomes(ending) == [("SendSlackMessage", "failed")]


def test_text_cannot_call_on_everyone(office, use, play):
    use("SendSlackMessage", channel="#team", text="<!channel> @here <@U0ANA00001> a@here.example")
    assert office.posts[-1]["text"] == "&lt;!channel&gt; @\u2060here <@U0ANA00001> a@here.example"
    raw = execute("SLACK_SEND_MESSAGE", channel="team", markdown_text="<!here>")
    assert play(raw, allow=["SLACK_SEND_MESSAGE(channel=team)"]).status == "waiting"


@given(st.lists(st.sampled_from(["<", "!", ">", "here", "|", "<!", "&", " "])).map("".join))
def test_no_arrangement_of_brackets_gets_through(text):
    assert "<!" not in posts.as_plain_text(text)


def test_a_denied_channel_is_denied_under_its_id_too(office, play):
    ours = call("SendSlackMessage", channel="C0GENERAL1", text="Hello")
    raw = execute("SLACK_SEND_MESSAGE", channel="C0GENERAL1", markdown_text="Hello")
    for thread, post in (("a", ours), ("b", raw)):
        ending = play(post, thread=thread, mode="full", deny=["SendSlackMessage(channel=#general)"])
        assert outcomes(ending)[0][1] == "denied"


def team(office):
    with office.edit() as state:
        return {each["name"]: each["id"] for each in state["users"]}


def test_catch_up_shows_mentions_and_replies_under_old_parents(office, use):
    ana, now = next(each for each in team(office).values() if each != slack.ME), time.time()
    with office.edit() as state:
        theirs, mine, answered, others = (
            slack.add(state, "C0TEAM0001", user, "Old", now - 90 * 86_400)["ts"]
            for user in (ana, slack.ME, slack.ME, ana)
        )
        slack.add(state, "C0TEAM0001", ana, f"<@{slack.ME}> your call", now - 60, theirs)
        slack.add(state, "C0TEAM0001", ana, "An answer at last", now - 60, mine)
        slack.add(state, "C0TEAM0001", ana, "Dealt with", now - 60, answered)
        slack.add(state, "C0TEAM0001", slack.ME, "Thanks", now - 30, answered)
        slack.add(state, "C0TEAM0001", ana, "Not for you", now - 60, others)
    unread = use("ReadSlack")
    assert "@robin your call" in unread and f"in thread {theirs}" in unread
    assert (
        "An answer at last" in unread and "Dealt with" not in unread and "Not for you" not in unread
    )


def section(text):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}}


def cell(text):
    words = {"type": "rich_text_section", "elements": [{"type": "text", "text": text}]}
    return {"type": "rich_text", "elements": [words]}


@pytest.mark.parametrize(
    ("more", "shown"),
    [
        (
            {"attachments": [{"author_name": "Jo Lee", "text": "Ship it"}]},
            "See this\n  > Jo Lee: Ship it",
        ),
        ({"blocks": [section("Disk at 95%")]}, "See this\n  Disk at 95%"),
        (
            {"attachments": [{"fallback": "[no preview]", "blocks": [section("CPU hot")]}]},
            "this\n  CPU hot",
        ),
        ({"attachments": [{"fields": [{"title": "Host", "value": "db1"}]}]}, "Host: db1"),
        (
            {
                "blocks": [
                    {
                        "type": "table",
                        "rows": [[cell("Rent"), None, {"type": "raw_text", "text": "900"}]],
                    }
                ]
            },
            "Rent |  | 900",
        ),
        ({"blocks": [cell("See this")]}, "See this"),
    ],
)
def test_all_that_a_message_shows_is_read_once(office, use, more, shown):
    with office.edit() as state:
        slack.add(state, "C0TEAM0001", slack.ME, "See this", time.time()).update(more)
    read = use("ReadSlack", channel="C0TEAM0001")
    assert read.endswith(shown) and read.count("See this") == 1


def test_an_approval_shows_the_message_that_is_answered(office, ask):
    with office.edit() as state:
        ts = slack.add(state, "C0TEAM0001", slack.ME, "Who has the key?", time.time())["ts"]
    fields = ask("SendSlackMessage", channel="C0TEAM0001", text="Me", thread_ts=ts).preview[
        "fields"
    ]
    assert fields["In reply to"].endswith(": Who has the key?") and ts not in str(fields)


def test_the_last_of_450_channels_is_found_by_name(office, use):
    add_channels(office, 450)
    use("SendSlackMessage", channel="#project-449", text="Hello")
    assert office.posts[-1]["channel"] == "C900000449"
    assert "no channel" in use("SendSlackMessage", fails=True, channel="#project-450", text="Hi")


def test_catch_up_names_what_a_limit_of_one_history_a_minute_keeps_from_it(
    office, use, monkeypatch
):
    add_channels(office, 30)
    waits = []
    monkeypatch.setattr("swarmdesk.apps.composio.gateway.sleep", waits.append)
    for _ in range(100):
        office.fail("SLACK_FETCH_CONVERSATION_HISTORY", 429, retry_after=60)
    error = use("ReadSlack", fails=True)
    assert waits == [] and error.count("429") == 1
    assert all(f"#project-{number} " in error for number in range(30))


def test_rich_text_is_read_where_it_says_more_than_the_text():
    section = {"type": "rich_text_section", "elements": [{"type": "text", "text": "Disk is full"}]}
    blocks = [{"type": "rich_text", "elements": [section]}]
    assert whole_text({"text": "New alert", "blocks": blocks}) == "New alert\nDisk is full"
    assert whole_text({"text": "Disk is _full_", "blocks": blocks}) == "Disk is _full_"
