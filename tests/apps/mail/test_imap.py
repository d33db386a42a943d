"""What is particular to IMAP and SMTP, against Dovecot and aiosmtpd."""

import socket
import threading

import pytest

from swarmdesk.apps.mail.delivery import confirm_from_sent
from swarmdesk.routines.registry import Routines
from swarmdesk.routines.worker import Worker
from swarmdesk.testing import call

from tests.apps import servers
from tests.apps.providers import written
from tests.apps.support import ANA, NOTE, id_of, ids_in, subjects_in, undone
from tests.support import wait_until

GERMAN = {"Sent": "Gesendet", "Drafts": "Entwürfe", "Trash": "Papierkorb", "Archive": "Ablage"}


def subjects(box, folder):
    return [each["Subject"] for each in box.dovecot.messages(box.me, folder)]


def test_folders_are_found_by_their_use_in_any_language(start_dovecot, connect_imap, use):
    with start_dovecot(GERMAN) as server:
        box = connect_imap(server=server)
        box.receive(ANA, "Keep")
        box.receive(ANA, "Lose")
        use("SendEmail", **NOTE)
        use("DraftEmail", **{**NOTE, "subject": "Draft"})
        use("OrganizeEmails", message_ids=[id_of(use, "Keep")], remove=["INBOX"])
        use("TrashEmails", message_ids=[id_of(use, "Lose")])
        found = [
            subjects(box, each) for each in ("Gesendet", "Entw&APw-rfe", "Ablage", "Papierkorb")
        ]
        assert found == [["Agenda"], ["Draft"], ["Keep"], ["Lose"]]
        assert subjects_in(use("FindEmails", query="in:sent")) == ["Agenda"]


def test_a_server_with_no_extensions_expunges_nothing_else(start_dovecot, connect_imap, use, desk):
    with start_dovecot({}, "imap_capability=IMAP4rev1\n") as server:
        box = connect_imap(server=server)
        marked = written(ANA, box.me, "Marked by another app", "Hello.")
        server.append(box.me, marked.as_bytes(), flags="\\Deleted")
        box.receive(ANA, "Bill")
        bill = id_of(use, "Bill")
        use("OrganizeEmails", message_ids=[bill], add=["Receipts"], remove=["INBOX"])
        assert box.place("Bill") == ("receipts", True)
        undone(desk)
        assert box.place("Bill") == ("inbox", True) and subjects(box, "Receipts") == []
        assert "Hello." in use("ReadEmail", message_id=bill)
        with server.client(box.me) as client:
            client.select("INBOX", readonly=True)
            assert client.search(None, "SUBJECT", "Marked")[1] != [b""]


def renumber(box):
    for each in box.dovecot.maildir(box.me).glob("dovecot*"):
        each.unlink()


def test_after_a_renumbering_an_id_finds_its_message_or_fails(imap, use):
    for subject in ("First", "Second", "Third"):
        imap.receive(ANA, subject, f"This is {subject}.")
    first, third = id_of(use, "First"), id_of(use, "Third")
    for path in imap.dovecot.maildir(imap.me).glob("*/*"):
        if path.is_file() and b"This is First" in path.read_bytes():
            path.unlink()
    renumber(imap)
    assert "This is Third." in use("ReadEmail", message_id=third)
    use("TrashEmails", message_ids=[first], fails=True)
    assert subjects(imap, "INBOX") == ["Second", "Third"]


@pytest.mark.parametrize("files_it", [False, True])
def test_one_copy_is_in_sent_and_bcc_is_not_delivered(imap, use, files_it):
    if files_it:
        imap.smtp.on_mail = lambda mail: imap.dovecot.append(imap.me, mail.content, "Sent")
    use("SendEmail", **NOTE, bcc=["boss@example.com"])
    (envelope,) = imap.smtp.envelopes
    assert envelope.rcpt_tos == [ANA, "boss@example.com"] and b"boss@" not in envelope.content
    assert subjects(imap, "Sent") == ["Agenda"]


def test_refused_recipients_are_named(imap, use):
    partly = use("SendEmail", **{**NOTE, "to": [ANA, "nobody@example.com"]})
    assert partly.startswith(f"Sent to {ANA}.") and "refused nobody@example.com" in partly
    wholly = use("SendEmail", **{**NOTE, "to": ["nobody@example.com"]}, fails=True)
    assert "nobody@example.com" in wholly and "No such user" in wholly
    assert len(imap.smtp.envelopes) == 1 and subjects(imap, "Sent") == ["Agenda"]


def test_the_user_hears_of_a_refused_recipient_whatever_the_model_says(imap, model, cli):
    model.queue(call("SendEmail", **NOTE, cc=["nobody@example.com"]), "All have it.")
    asked = cli("run", "Send it")
    assert "  Text:\n  | Here it is." in asked.err
    approval = asked.err.partition("swarmdesk approve ")[2].partition("`")[0]
    assert "did not go to nobody@example.com" in cli("approve", approval).err


def test_a_refusal_of_the_data_is_a_plain_failure(imap, play):
    imap.smtp.faults.append("552 5.3.4 Message too big")
    ending = play(call("SendEmail", **NOTE), mode="full")
    assert [each["outcome"] for each in ending.actions] == ["failed"]
    assert subjects(imap, "Sent") == []


def test_an_unknown_send_that_shows_in_sent_is_settled(imap, desk, play):
    imap.lose_the_reply(went=True)
    play(call("SendEmail", **NOTE), mode="full")
    assert not confirm_from_sent(desk.settings, desk.store, "t")
    assert [each.status for each in desk.store.calls("t")] == ["unknown"]
    imap.dovecot.append(imap.me, imap.smtp.envelopes[0].content, "Sent")
    assert confirm_from_sent(desk.settings, desk.store, "t")
    assert [each.status for each in desk.store.calls("t")] == ["done"]
    assert len(imap.smtp.envelopes) == 1


def test_a_server_that_stalls_after_the_data_leaves_it_unknown(imap, play, monkeypatch):
    monkeypatch.setenv("SWARMDESK_APP_TIMEOUT", "3")
    imap.smtp.faults.append("stall")
    ending = play(call("SendEmail", **NOTE), mode="full")
    assert [each["outcome"] for each in ending.actions] == ["unknown"]
    assert len(imap.smtp.envelopes) == 1


def test_a_run_signs_in_once(imap, use, play):
    imap.receive(ANA, "Lunch")
    lunch = id_of(use, "Lunch")
    wait_until(lambda: imap.dovecot.sign_ins(imap.me) >= 3)  # To connect, to deliver, to find.
    before = imap.dovecot.sign_ins(imap.me)
    steps = (
        call("FindEmails", query="lunch"),
        call("ReadEmail", message_id=lunch),
        call("DraftEmail", reply_to_message_id=lunch, body="Yes."),
    )
    assert play(*steps).status == "done"
    assert imap.dovecot.sign_ins(imap.me) - before == 1 and len(imap.drafts()) == 1


def test_a_full_mailbox(start_dovecot, connect_imap, use):
    quota = (
        "mail_plugins=quota\nplugin {\nquota=maildir\nquota_rule=*:bytes=100\nquota_grace=0\n}\n"
    )
    with start_dovecot(settings=quota) as server:
        box = connect_imap(server=server)
        assert "The mailbox is full" in use("DraftEmail", **NOTE, fails=True)
        assert "No copy could be put in Sent" in use("SendEmail", **NOTE)
        assert len(box.smtp.envelopes) == 1


@pytest.mark.parametrize(("hangs", "cause"), [(True, "did not answer in time"), (False, "broke")])
def test_a_server_that_hangs_or_drops_the_line(connect, monkeypatch, hangs, cause):
    monkeypatch.setenv("SWARMDESK_APP_TIMEOUT", "1")
    with socket.create_server(("127.0.0.1", 0)) as server:
        if not hangs:
            threading.Thread(target=lambda: server.accept()[0].close(), daemon=True).start()
        host = f"127.0.0.1:{server.getsockname()[1]}"
        result = connect(
            "imap", "--address", ANA, "--imap", f"imap://{host}", "--smtp", f"smtp://{host}"
        )
    assert result.status and cause in result.err and "Nothing was saved" in result.err


def test_a_server_that_has_gone_is_not_an_empty_inbox(start_dovecot, connect_imap, use):
    with start_dovecot() as server:
        connect_imap(server=server)
    assert "refused the connection" in use("FindEmails", fails=True)


@pytest.mark.parametrize(
    "data",
    [
        b"\xff\xfe not a message",
        b'From: "<\r\nTo: :;@\r\nDate: never\r\nSubject: =?nope?b?!?=\r\nMessage-ID: <\r\n\r\nx',
        b"Content-Type: multipart/mixed; boundary*=\r\n\r\n--\r\n",
    ],
)
def test_one_bad_message_hides_no_other(imap, use, data):
    imap.receive(ANA, "Before")
    imap.dovecot.append(imap.me, data)
    imap.receive(ANA, "After")
    listed = use("FindEmails")
    assert {"Before", "After"} < set(subjects_in(listed)) and len(ids_in(listed)) == 3
    assert all(use("ReadEmail", message_id=each) for each in ids_in(listed))
    assert "Before" in use("FindFollowUps")


@pytest.mark.parametrize("query", ["category:social", "is:important", "in:nowhere"])
def test_an_operator_that_cannot_be_honoured_is_an_error(imap, use, query):
    imap.receive(ANA, "Lunch")
    assert query.partition(":")[2] in use("FindEmails", query=query, fails=True)


def test_words_of_a_query_stay_words(imap, use):
    imap.receive(ANA, "Lunch")
    for query in ('subject:"x\\" ALL"', "x) ALL", '"{5}"', "subject:*"):
        assert "Lunch" not in use("FindEmails", query=query)
    assert "line break" in use("FindEmails", query="x\r\nA1 DELETE Sent", fails=True)


def test_a_password_may_hold_any_character(connect, dovecot, smtp, use):
    urls = ("--imap", f"imap://127.0.0.1:{dovecot.port}", "--smtp", f"smtp://127.0.0.1:{smtp.port}")
    result = connect("imap", "--address", servers.ODD_USER, *urls, password=servers.ODD_PASSWORD)
    assert result.status == 0, result.err
    assert use("SendEmail", **NOTE).startswith("Sent to")


def test_a_mail_routine_is_woken_by_the_server(imap, desk, model, monkeypatch):
    monkeypatch.setenv("SWARMDESK_MAIL_POLL_SECONDS", "3600")
    model.otherwise = "Noted."
    routines = Routines(desk)
    routines.add("bills", "Note the bill.", mail="subject:bill")
    with Worker(desk):
        wait_until(lambda: imap.dovecot.sign_ins(imap.me) >= 3, 60)
        imap.receive(ANA, "Lunch")
        imap.receive(ANA, "Your bill")
        wait_until(routines.notifications.unseen, 60)
    assert len(routines.history("bills", None)) == 1
    assert imap.place("Your bill") == ("inbox", True)


def test_every_folder_of_a_use_counts(imap, use):
    folders = ("Sent", "Sent Messages", "Deleted Messages", "Trash.Old", "Junk", "SPAM", "UNREAD")
    for name in folders:
        imap.dovecot.append(imap.me, written(ANA, imap.me, name, "Hello.").as_bytes(), name)
    for query, found in {
        "in:sent": {"Sent", "Sent Messages"},
        "in:trash": {"Deleted Messages", "Trash.Old"},
        "in:spam": {"Junk", "SPAM"},
        "-in:sent": {"UNREAD"},
    }.items():
        assert set(subjects_in(use("FindEmails", query=query))) == found
    filing = {"message_ids": [id_of(use, "UNREAD")], "add": ["Deleted Messages"]}
    assert "TrashEmails" in use("OrganizeEmails", **filing, fails=True)


def test_folders_as_people_name_them(imap, use):
    imap.dovecot.append(imap.me, written(ANA, imap.me, "Bill", "Hello.").as_bytes(), "Important")
    bill = id_of(use, "Bill")
    for name in ("shop.com", "Important", "shop.com", "Bills/2047/"):
        use("OrganizeEmails", message_ids=[bill], add=[name])
        assert ids_in(use("FindEmails", query=f"in:{name}")) == [bill]


def test_queries_as_people_type_them(imap, use):
    imap.receive(ANA, "Café f(x) from: here")
    imap.receive("ben@example.org", "Other", read=True)
    for query in ('café "f(x)"', "is: unread", "from:*@example.com", 'subject: "from: here"'):
        assert subjects_in(use("FindEmails", query=query)) == ["Café f(x) from: here"], query


def test_a_reply_to_ones_own_filed_mail_goes_to_its_recipient(imap, use):
    imap.dovecot.append(imap.me, written(imap.me, ANA, "Offer", "Hello.").as_bytes(), "Clients")
    use("SendEmail", reply_to_message_id=id_of(use, "Offer"), body="Any news?")
    assert imap.smtp.envelopes[0].rcpt_tos == [ANA]


def test_a_revised_draft_stays_a_reply_in_any_language(imap, use):
    draft = written(imap.me, ANA, "AW: Angebot", "Ja.", answers="<offer@example.com>")
    imap.dovecot.append(imap.me, draft.as_bytes(), "Drafts")
    use("DraftEmail", draft_id=id_of(use, "Angebot"), body="Gern.")
    (revised,) = imap.dovecot.messages(imap.me, "Drafts")
    assert revised["In-Reply-To"] == "<offer@example.com>"
