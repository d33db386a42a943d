"""Taking back changes in apps."""

import copy
import time

import pytest

from swarmdesk.testing import call
from swarmdesk.testing.office import slack

from tests.apps.support import NOTE, changes, expire


def picture(office):
    with office.edit() as state:
        whole = copy.deepcopy({name: state[name] for name in ("mail", "events", "posts", "labels")})
    for message in whole["mail"]:
        message["labels"].sort()
    return whole


@pytest.mark.slow
def test_everything_that_can_be_undone_is(office, desk, play):
    before = picture(office)
    ending = play(*changes(office).values(), call("SendEmail", **NOTE), mode="full")
    assert {action["outcome"] for action in ending.actions} == {"done"}
    changed = picture(office)

    plan = desk.undo("t", lambda _plan: False)
    assert picture(office) == changed
    assert any("invitation that was seen cannot be taken back" in each.description for each in plan)

    *reversible, mail = desk.undo("t")
    assert {each.state for each in reversible} == {"undone"}, reversible
    assert (mail.state, "cannot be taken back" in mail.description) == ("left", True)
    after = picture(office)
    assert after["mail"].pop()["labels"] == ["SENT"]
    assert after == before


@pytest.mark.slow
def test_trashing_of_unknown_outcome_can_be_undone(office, desk, play):
    office.fail("GMAIL_MOVE_TO_TRASH", "break", after_acting=True)
    play(changes(office)["trash"], mode="full")
    assert len(office.mail("TRASH")) == 1
    desk.undo("t")
    assert office.mail("TRASH") == []


MEDDLING = {
    "draft": lambda state: state["mail"][-1].update(body="My own words."),
    "event": lambda state: state["events"][-1].update(location="Elsewhere"),
    "move": lambda state: state["events"][1].update(start=state["events"][2]["start"]),
    "post": lambda state: slack.add(
        state, "C0TEAM0001", "U0ANA00001", "Hi!", time.time(), state["posts"][-1]["ts"]
    ),
    "reply": lambda state: state["posts"][-1].update(text="Edited."),
}


@pytest.mark.parametrize("kind", MEDDLING)
@pytest.mark.slow
def test_what_someone_changed_since_is_left_alone(office, desk, play, kind):
    play(changes(office)[kind], mode="full")
    with office.edit() as state:
        MEDDLING[kind](state)
    before = picture(office)
    assert [each.state for each in desk.undo("t")] == ["left"]
    assert picture(office) == before


@pytest.mark.slow
def test_a_change_made_while_the_plan_is_shown_is_left_alone_too(office, desk, play):
    play(changes(office)["labels"])

    def meddle(_plan):
        office.mail(label)[0]["labels"].append("INBOX")
        return True

    (label,) = picture(office)["labels"].keys() - {"Label_1"}
    assert [each.state for each in desk.undo("t", meddle)] == ["undone", "failed", "failed"]
    assert len(office.mail(label)) == 1, "The new label stays while a message has it."


@pytest.mark.slow
def test_an_expired_account_loses_no_chance_to_undo(office, desk, play):
    play(call("DraftEmail", **NOTE))
    expire(office, "gmail")
    (item,) = desk.undo("t")
    assert item.state == "left" and "swarmdesk connect gmail" in item.description
    office.accounts[0]["status"] = "ACTIVE"
    assert [each.state for each in desk.undo("t")] == ["undone"]
