"""What every mail provider does alike."""

from datetime import UTC, datetime, timedelta

import pytest

from swarmdesk.testing import call

from tests.apps.providers import Seen
from tests.apps.support import ANA, NOTE, id_of, ids_in, subjects_in, undone
from tests.support import execute, outcomes

JO = "jo@example.org"
QUERIES = {
    "in:inbox": ["Rechnung für März", "Lunch", "Old invoice"],
    "from:ana": ["Lunch", "Old invoice"],
    "FROM:ana subject:invoice": ["Old invoice"],
    "cc:jo@example.org": ["Lunch"],
    "to:jo": ["My offer"],
    "is:unread": ["Rechnung für März", "Lunch"],
    "is:read in:inbox": ["Old invoice"],
    "in:sent": ["My offer"],
    "from:me": ["My offer"],
    "has:attachment": ["Old invoice"],
    "in:inbox -has:attachment": ["Rechnung für März", "Lunch"],
    "in:inbox -from:ana": ["Rechnung für März"],
    "newer_than:2h": ["Rechnung für März"],
    "older_than:7d": ["Old invoice"],
    "before:2021/01/01": ["Old invoice"],
    "after:2020/06/02 before:2020/06/04": ["Old invoice"],
    "after:2020/06/04 before:2021/01/01": [],
    '"at noon"': ["Lunch"],
    "from:zoe OR subject:offer": ["Rechnung für März", "My offer"],
    "is:unread from:ana OR from:zoe": ["Rechnung für März", "Lunch"],
    "subject:März": ["Rechnung für März"],
    "請求書": ["Rechnung für März"],
    '"(draft)"': ["My offer"],
    '"it\'s"': ["My offer"],
}


def ago(**time):
    return datetime.now(UTC) - timedelta(**time)


def test_the_query_language(mailbox, use):
    long_ago = datetime(2020, 6, 3, 12, tzinfo=UTC)
    mailbox.receive(ANA, "Old invoice", files={"a.pdf": b"%PDF"}, read=True, when=long_ago)
    mailbox.receive(mailbox.me, "My offer", "(draft) it's fair", to=JO, read=True, when=ago(days=2))
    mailbox.receive(f"Ana Silva <{ANA}>", "Lunch", "Come at noon.", cc=JO, when=ago(hours=3))
    mailbox.receive("zoe@example.net", "Rechnung für März", "請求書です", when=ago(minutes=5))
    assert {query: subjects_in(use("FindEmails", query=query)) for query in QUERIES} == QUERIES
    assert "'from:nobody'" in use("FindEmails", query="from:nobody")


def test_a_search_goes_on_from_its_token(mailbox, use):
    for number in range(13):
        mailbox.receive(ANA, f"No {number}", when=ago(days=20 - number))
    first = use("FindEmails", limit=11)
    rest = use("FindEmails", limit=11, page_token=first.split('"')[-2])
    assert subjects_in(first) + subjects_in(rest) == [f"No {n}" for n in range(12, -1, -1)]
    assert "More remain" not in rest


def test_a_thread_is_read_in_order_and_stays_unread(mailbox, use):
    first = mailbox.receive(ANA, "Rooms", "Which one?", when=ago(hours=3))
    second = mailbox.receive(
        mailbox.me, "Re: Rooms", "The blue.", to=ANA, answers=first, when=ago(hours=2)
    )
    mailbox.receive(ANA, "Re: Re: Rooms", "Booked.", answers=second, when=ago(hours=1))
    mailbox.receive(JO, "Rooms too", "Unrelated.")
    thread = use("ReadEmail", message_id=id_of(use, "Re: Re: Rooms"), whole_thread=True)
    bodies = [each.split("\n\n")[1] for each in thread.split("\n\n=====\n")]
    assert bodies == ["Which one?", "The blue.", "Booked."]
    assert mailbox.place("Rooms") == mailbox.place("Re: Re: Rooms") == ("inbox", True)


def test_a_mail_goes_once_and_only_after_approval(mailbox, desk, ask, use, workspace):
    (workspace / "plan.pdf").write_bytes(data := bytes(range(256)))
    approval = ask("SendEmail", **NOTE, cc=[JO], bcc=["boss@example.net"], attachments=["plan.pdf"])
    assert mailbox.sent() == mailbox.drafts() == []
    assert outcomes(desk.approve(approval.id).result()) == [("SendEmail", "done")]
    assert mailbox.sent() == [
        Seen([ANA], "Agenda", "Here it is.", [JO], ["boss@example.net"], {"plan.pdf": data})
    ]
    assert subjects_in(use("FindEmails", query="in:sent")) == ["Agenda"]


def test_a_reply_stays_in_its_thread(mailbox, use):
    thread = mailbox.receive(ANA, "Rooms", cc=JO)
    use("SendEmail", reply_to_message_id=id_of(use, "Rooms"), reply_all=True, body="Blue.")
    assert mailbox.sent() == [Seen([ANA], "Re: Rooms", "Blue.", [JO], answers=thread)]


def test_markdown_goes_as_html(mailbox, use):
    use("SendEmail", to=[ANA], subject="Bill", body="**Total:** 40 <b>\n\n- wax\n- 2*3*4 wicks")
    (sent,) = mailbox.sent()
    assert (
        "<strong>Total:</strong> 40 &lt;b&gt;" in sent.body and "<li>2*3*4 wicks</li>" in sent.body
    )


def test_attachments_are_saved_and_forwarded(mailbox, use, workspace):
    mailbox.receive(ANA, "Invoice", "Please pay.", files={"März.pdf": b"%PDF\0"})
    use("SaveAttachments", message_id=(invoice := id_of(use, "Invoice")))
    assert (workspace / "attachments/März.pdf").read_bytes() == b"%PDF\0"
    use("ForwardEmail", message_id=invoice, to=[JO], body="Yours.")
    (sent,) = mailbox.sent()
    assert (sent.to, sent.subject, sent.files) == ([JO], "Fwd: Invoice", {"März.pdf": b"%PDF\0"})
    assert sent.body.startswith("Yours.") and sent.body.endswith("Please pay.")


def test_a_draft_is_revised_in_place_and_sent(mailbox, desk, use, workspace):
    (workspace / "a.bin").write_bytes(b"\0a")
    thread = mailbox.receive(ANA, "Rooms")
    saved = use(
        "DraftEmail", reply_to_message_id=id_of(use, "Rooms"), body="Red.", attachments=["a.bin"]
    )
    first = Seen([ANA], "Re: Rooms", "Red.", files={"a.bin": b"\0a"}, answers=thread)
    draft_id = saved.split("draft_id: ")[1]

    assert draft_id in use("DraftEmail", draft_id=draft_id, body="Blue.", cc=[JO])
    assert mailbox.drafts() == [revised := Seen(**vars(first) | {"body": "Blue.", "cc": [JO]})]
    undone(desk)
    assert mailbox.drafts() == [first] and draft_id in use("ListDrafts")

    use("DraftEmail", draft_id=draft_id, body="Blue.", cc=[JO])
    use("SendDraft", draft_id=draft_id)
    assert (mailbox.sent(), mailbox.drafts()) == ([revised], [])
    assert "no draft" in use("SendDraft", fails=True, draft_id=draft_id)


def test_a_draft_is_undone(mailbox, desk, use):
    use("DraftEmail", **NOTE)
    undone(desk)
    assert mailbox.drafts() == []


def test_filing_and_trashing_keep_the_id_and_are_undone(mailbox, desk, use):
    mailbox.receive(ANA, "Receipt", "Paid.")
    receipt = id_of(use, "Receipt")
    use("OrganizeEmails", message_ids=[receipt], remove=["INBOX"])
    assert mailbox.place("Receipt") == ("archive", True)
    undone(desk)

    use("OrganizeEmails", message_ids=[receipt], add=["Receipts"], remove=["inbox", "UNREAD"])
    assert mailbox.place("Receipt") == ("receipts", False)
    assert ids_in(use("FindEmails", query="label:receipts")) == [receipt]
    assert use("ReadEmail", message_id=receipt).endswith("Paid.")
    undone(desk)
    assert mailbox.place("Receipt") == ("inbox", True)

    use("TrashEmails", message_ids=[receipt])
    assert mailbox.place("Receipt")[0] == "trash" and "No message" in use(
        "FindEmails", query="Paid"
    )
    assert ids_in(use("FindEmails", query="in:trash")) == [receipt]
    undone(desk)
    assert mailbox.place("Receipt") == ("inbox", True)


def test_a_person_is_found_in_past_mail(mailbox, use):
    mailbox.receive(f'"Silva, Ana" <{ANA}>', "Hi")
    assert ANA in use("FindContact", name="ana silva")


@pytest.mark.parametrize("name", ["ReadEmail", "SaveAttachments", "Unsubscribe"])
def test_an_unknown_id_is_an_error(mailbox, use, name):
    error = use(name, fails=True, message_id="1f-00000000")
    assert "no message" in error or "not found" in error


def test_a_repeat_asks(mailbox, play):
    assert (
        play(call("SendEmail", **NOTE), call("SendEmail", **NOTE), mode="full").status == "waiting"
    )
    assert len(mailbox.sent()) == 1


def test_a_lost_reply_is_unknown_and_never_retried(mailbox, play):
    mailbox.lose_the_reply(went=False)
    ending = play(call("SendEmail", **NOTE), call("SendEmail", **NOTE), mode="full")
    assert (ending.status, outcomes(ending), mailbox.sent()) == (
        "waiting",
        [("SendEmail", "unknown")],
        [],
    )


def test_a_deny_rule_holds_for_every_way_of_sending(mailbox, use, play):
    mailbox.receive(ANA, "Hi")
    received = id_of(use, "Hi")
    draft_id = use("DraftEmail", to=[JO], bcc=[ANA], body="Hello.").split("draft_id: ")[1]
    ways = [
        call("SendEmail", reply_to_message_id=received, body="Hello."),
        call("SendEmail", **NOTE, send_at="tomorrow 9:00"),
        call("SendDraft", draft_id=draft_id),
        execute("ForwardEmail", message_id=received, to=[ANA]),
    ]
    ending = play(ways, mode="full", deny=[f"SendEmail(to={ANA})"])
    assert ([outcome for _, outcome in outcomes(ending)], mailbox.sent()) == (["denied"] * 4, [])
