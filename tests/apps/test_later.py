"""Reminders, follow-ups, mail for later, snoozes, rules and unsubscribing. None needs a model."""

import re
import time
from datetime import UTC, datetime, timedelta

import pytest

from swarmdesk.routines.registry import Routines
from swarmdesk.store import schema
from swarmdesk.testing import call
from swarmdesk.testing.server import HttpReply, LoopbackServer

from tests.apps.support import ANA, NOTE, id_of, ids_in, subjects_in, undone
from tests.routines.support import change, rows, work_off

JO = "jo@example.org"
SOON = "in 20 minutes"


@pytest.fixture
def when_due(desk):
    """Let all that waits come due, and give the titles of what the user is then told."""

    def run():
        before = {each.id for each in Routines(desk).notifications.unseen()}
        change(desk, schema.outbox, due=time.time())
        work_off(desk)
        return [
            each.title for each in Routines(desk).notifications.unseen() if each.id not in before
        ]

    return run


def new_id(text):
    return re.search(r"\b(todo|later|snooze|rule)-\w+", text)[0]


def ago(**time):
    return datetime.now(UTC) - timedelta(**time)


def test_a_reminder_needs_no_approval_and_outlives_its_thread(desk, play, model, when_due, use):
    assert play(call("Remind", text="Call the bank", when=SOON)).status == "done"
    assert "swarmdesk service install" in model.requests[-1].results[-1]
    desk.store.delete_thread("t")
    asked = len(model.requests)
    assert when_due() == ["Reminder: Call the bank"] and when_due() == []
    assert len(model.requests) == asked and "Call the bank" in use("ListTodos")


def test_a_todo_is_moved_closed_and_put_back(desk, use, when_due):
    todo = new_id(use("Remind", text="Pay rent"))
    assert "no date" in use("ListTodos")
    assert "Mon 2047-05-06 16:00" in use("UpdateTodo", id=todo, when="2047-05-06 16:00")
    use("UpdateTodo", id=todo, done=True)
    assert "no open to-do" in use("ListTodos") and when_due() == []
    undone(desk)
    assert when_due() == ["Reminder: Pay rent"]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Remind", {"text": "A", "when": "yesterday 3pm"}),
        ("Remind", {"text": "A", "when": SOON, "message_id": "nothing"}),
        ("UpdateTodo", {"id": "todo-0", "done": True}),
        ("SendEmail", {**NOTE, "send_at": "2020-01-01 10:00"}),
        ("SnoozeEmails", {"message_ids": ["nothing"], "until": SOON}),
        ("AddMailRule", {"query": " ", "add": ["Receipts"]}),
        ("CancelScheduled", {"id": "later-0"}),
    ],
)
def test_bad_input_changes_nothing(imap, desk, use, name, arguments):
    use(name, **arguments, fails=True)
    assert rows(desk, schema.outbox) == [] and imap.sent() == []


def test_follow_ups_leave_out_lists_and_machines(mailbox, use):
    mailbox.receive(ANA, "Question", when=ago(days=3))
    answered = mailbox.receive(ANA, "Answered", when=ago(days=3))
    mailbox.receive(mailbox.me, "Re: Answered", to=ANA, answers=answered, when=ago(days=2))
    offer = mailbox.receive(mailbox.me, "Offer", to=JO, when=ago(days=4))
    away = {"Auto-Submitted": "auto-replied"}
    mailbox.receive(JO, "Re: Offer", answers=offer, headers=away, when=ago(days=3))
    mailbox.receive("list@example.net", "News", headers={"List-Id": "<news.example.net>"})
    mailbox.receive("MAILER-DAEMON@example.net", "Returned mail")
    theirs, ours = use("FindFollowUps").split("You are waiting for")
    assert subjects_in(theirs) == ["Question"] and subjects_in(ours) == ["Offer", "Re: Answered"]


@pytest.mark.parametrize("answers", [True, False])
def test_a_chase_cancels_itself_once_answered(mailbox, use, when_due, answers):
    offer = mailbox.receive(mailbox.me, "Offer", to=ANA, when=ago(days=1))
    use("Remind", text="Chase", when=SOON, message_id=id_of(use, "Offer"), unless_answered_by=ANA)
    headers = {} if answers else {"Auto-Submitted": "auto-replied"}
    mailbox.receive(ANA, "Re: Offer", answers=offer, headers=headers)
    assert when_due() == ([] if answers else ["Reminder: Chase"])


def test_a_chase_outlives_what_was_written_before_the_users_last_mail(mailbox, use, when_due):
    offer = mailbox.receive(mailbox.me, "Offer", to=ANA, when=ago(days=3))
    question = mailbox.receive(ANA, "Re: Price?", answers=offer, when=ago(days=2))
    mailbox.receive(mailbox.me, "Re: Forty", to=ANA, answers=question, when=ago(days=1))
    use("Remind", text="Chase", when=SOON, message_id=id_of(use, "Offer"), unless_answered_by=ANA)
    assert when_due() == ["Reminder: Chase"]


def test_a_mail_for_later_goes_once_as_it_was_approved(
    mailbox, desk, ask, model, when_due, workspace
):
    (workspace / "offer.txt").write_text("40")
    asked = ask("SendEmail", **NOTE, attachments=["offer.txt"], send_at="2047-05-06 09:00")
    assert "Mon 2047-05-06 09:00" in str(asked.preview["fields"])
    desk.approve(asked.id).result()
    assert "set for Mon 2047-05-06 09:00" in desk.log(asked.thread)[-1].summary
    (workspace / "offer.txt").write_text("400")
    requests = len(model.requests)
    assert mailbox.sent() == []
    assert when_due() == ["A scheduled mail has gone"] and when_due() == []
    assert [each.files for each in mailbox.sent()] == [{"offer.txt": b"40"}]
    assert len(model.requests) == requests


@pytest.mark.parametrize("how", ["cancel", "undo"])
def test_a_mail_for_later_can_be_stopped(imap, desk, use, when_due, how):
    mail = new_id(use("SendEmail", **NOTE, send_at=SOON))
    if how == "cancel":
        assert ids_in(use("ListScheduled")) == [mail]
        use("CancelScheduled", id=mail)
    else:
        undone(desk)
    assert when_due() == [] and imap.sent() == []
    use("SendScheduledEmail", id=mail, fails=True)


@pytest.mark.parametrize("decision", ["approve", "deny"])
@pytest.mark.parametrize("doubt", ["badly overdue", "moved on"])
def test_a_mail_for_later_asks_again(imap, desk, use, when_due, monkeypatch, doubt, decision):
    lunch = imap.receive(ANA, "Lunch", when=ago(hours=1))
    mail = new_id(
        use("SendEmail", reply_to_message_id=id_of(use, "Lunch"), body="Yes.", send_at=SOON)
    )
    if doubt == "moved on":
        imap.receive(ANA, "Re: Lunch", "It is off.", answers=lunch)
    else:
        monkeypatch.setattr("swarmdesk.apps.mail.scheduled.OVERDUE_SECONDS", -3600)
    assert when_due() == ["A scheduled mail waits for your approval"] and imap.sent() == []
    (asked,) = desk.store.pending_requests(mail)
    assert doubt in asked.reason
    getattr(desk, decision)(asked.id).result()
    when_due(), when_due()
    assert len(imap.sent()) == (decision == "approve") and "No mail is" in use("ListScheduled")


def test_a_mail_for_later_whose_fate_is_unknown_is_not_sent_again(imap, use, when_due):
    use("SendEmail", **NOTE, send_at=SOON)
    imap.lose_the_reply(went=True)
    told = [title for _ in range(3) for title in when_due()]
    assert told == ["A scheduled mail may or may not have gone"] and len(imap.sent()) == 1


def test_snoozed_mail_comes_back_unread(mailbox, use, when_due):
    mailbox.receive(ANA, "Lunch", read=True)
    use("SnoozeEmails", message_ids=[id_of(use, "Lunch")], until=SOON)
    assert mailbox.place("Lunch") == ("snoozed mail", False)
    assert when_due() == ["Snoozed mail is back"] and mailbox.place("Lunch") == ("inbox", True)


def test_mail_that_is_snoozed_anew_keeps_the_new_time(imap, desk, use):
    imap.receive(ANA, "Lunch", read=True)
    lunch = [id_of(use, "Lunch")]
    first = new_id(use("SnoozeEmails", message_ids=lunch, until=SOON))
    use("SnoozeEmails", message_ids=lunch, until="in 3 days")
    with desk.store.database.write() as connection:
        desk.store.outbox.postpone(connection, first, 0)
    work_off(desk)
    assert imap.place("Lunch")[0] == "snoozed mail" and desk.store.outbox.get(first) is None


def test_a_rule_that_could_never_file_is_refused(imap, use):
    assert "one folder" in use("AddMailRule", query="from:shop", add=["A", "B"], fails=True)
    assert "no label" in use("AddMailRule", query="from:shop", remove=["Nowhere"], fails=True)


def test_a_snooze_is_undone(mailbox, desk, use, when_due):
    mailbox.receive(ANA, "Lunch", read=True)
    use("SnoozeEmails", message_ids=[id_of(use, "Lunch")], until=SOON)
    undone(desk)
    assert when_due() == [] and mailbox.place("Lunch") == ("inbox", False)


def test_a_rule_asks_and_then_files_new_mail(mailbox, desk, ask, use, when_due):
    mailbox.receive(ANA, "Old receipt", when=ago(hours=1))
    rule = ask("AddMailRule", query="subject:receipt", add=["Receipts"], remove=["INBOX"])
    desk.approve(rule.id).result()
    mailbox.receive(ANA, "New receipt", when=ago(seconds=-2))
    mailbox.receive(ANA, "Lunch")
    assert when_due() == []
    places = [mailbox.place(each)[0] for each in ("Old receipt", "New receipt", "Lunch")]
    assert places == ["inbox", "receipts", "inbox"]
    use("CancelScheduled", id=new_id(use("ListScheduled")))
    mailbox.receive(ANA, "Last receipt", when=ago(seconds=-2))
    assert when_due() == [] and mailbox.place("Last receipt")[0] == "inbox"


class ListServer(LoopbackServer):
    def __init__(self):
        self.requests = []
        super().__init__()

    def handle(self, request):
        self.requests.append(request)
        return HttpReply({})


def test_unsubscribing_by_one_click_asks_and_obeys_the_host_limits(
    mailbox, desk, use, ask, monkeypatch
):
    with ListServer() as server:
        headers = {
            "List-Unsubscribe": f"<{server.origin}/u/7>",
            "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
        }
        mailbox.receive("list@example.net", "News", headers=headers)
        news = id_of(use, "News")
        monkeypatch.delenv("SWARMDESK_ALLOW_HOSTS", raising=False)
        assert "SWARMDESK_ALLOW_HOSTS" in use("Unsubscribe", message_id=news, fails=True)
        monkeypatch.setenv("SWARMDESK_ALLOW_HOSTS", "127.0.0.1")
        asked = ask("Unsubscribe", message_id=news)
        assert server.requests == []
        desk.approve(asked.id).result()
        assert [(each.method, each.path) for each in server.requests] == [("POST", "/u/7")]


def test_unsubscribing_by_mail(mailbox, use):
    leave = {
        "List-Unsubscribe": "<mailto:leave+7@example.net?subject=stop%20it&bcc=eve@example.net>"
    }
    mailbox.receive("list@example.net", "News", headers=leave)
    mailbox.receive(ANA, "Lunch")
    use("Unsubscribe", message_id=id_of(use, "News"))
    assert [(m.to, m.bcc, m.subject) for m in mailbox.sent()] == [
        (["leave+7@example.net"], [], "stop it")
    ]
    assert "no way to unsubscribe" in use("Unsubscribe", message_id=id_of(use, "Lunch"), fails=True)
