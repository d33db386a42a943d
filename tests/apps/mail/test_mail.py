"""Gmail, from finding a message to sending the answer."""

import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmdesk.apps.mail.providers.gmail import mail_in
from swarmdesk.apps.mail.watching import matching_ids
from swarmdesk.core.errors import ToolError
from swarmdesk.formats import mail_text
from swarmdesk.formats.html import to_text
from swarmdesk.testing import call

from tests.apps.support import ANA, NOTE, message, new_sent, requests_to, slugs
from tests.support import execute, outcomes

PARAGRAPHS = "First.\n\nSecond,\nin two lines.\n\nThird."


def test_twenty_large_newsletters_fit_a_small_window(office, model, play, use, monkeypatch):
    monkeypatch.setenv("SWARMDESK_CONTEXT_TOKENS", "32000")
    page = "<html><body>" + "<p>Lamp oil is dear again this week.</p>" * 1500 + "<p>The end.</p>"
    ids = [office.receive("news@example.org", f"Issue {n}", page, html=True) for n in range(20)]

    assert play(call("FindEmails", query="from:news@example.org")).text == "Done."

    (result,) = model.requests[-1].results
    assert len(result) < 8000 and "<p>" not in result
    assert all(each in result for each in ids)
    assert "cut short: ReadEmail" in result
    assert use("ReadEmail", message_id=ids[0]).endswith("The end.")


def test_a_search_pages_until_its_limit_and_says_what_remains(office, use):
    def short_pages(execution):
        start = int(execution.arguments.get("page_token", 0))
        page = [{"messageId": f"m{n}"} for n in range(start, 7)][:2]
        page = page[: execution.arguments["max_results"]]
        after = start + len(page)
        return {"messages": page, "nextPageToken": str(after) if after < 7 else ""}

    office.add_action("GMAIL_FETCH_EMAILS", short_pages)
    first = use("FindEmails", limit=5)
    assert first.startswith("5 found") and 'page_token "5"' in first
    rest = use("FindEmails", limit=5, page_token="5")
    assert "m6" in rest and "More remain" not in rest


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({}, "No message matches"),
        ({"response_data": {"messages": [{"messageId": "m", "preview": "Hi"}]}}, "Hi"),
        ({"messages": [{"messageId": "m", "preview": {"body": "Tom &amp; Jo"}}]}, "Tom & Jo"),
        ({"messages": [{"id": "m", "messageText": "<p>Only HTML</p>", "payload": None}]}, "Only"),
    ],
)
def test_each_known_shape_of_a_list_is_read(office, use, data, expected):
    office.add_action("GMAIL_FETCH_EMAILS", lambda _: data)
    assert expected in use("FindEmails")


@pytest.mark.parametrize("data", [None, {"error": "quota"}, {"messages": "none"}])
def test_a_fault_is_never_an_empty_inbox(office, use, data):
    office.add_action("GMAIL_FETCH_EMAILS", lambda _: data)
    assert "No message" not in use("FindEmails", fails=True)


def test_a_trigger_gets_every_matching_id(office, desk):
    ids = {office.receive(ANA, "Order", "One more.") for _ in range(501)}
    assert set(matching_ids(desk.settings, desk.store.shared_notes, "subject:order")) == ids
    office.fail("GMAIL_FETCH_EMAILS", 403)
    with pytest.raises(ToolError):
        matching_ids(desk.settings, desk.store.shared_notes, "subject:order")


def test_a_thread_is_read_in_order_with_its_history_folded(office, use):
    last = office.mail()[-1]["id"]
    thread = use("ReadEmail", message_id=last, whole_thread=True)
    assert (
        thread.index("first proofs") < thread.index("Tell me when") < thread.index("proofs are in")
    )
    assert thread.count("Tell me when") == 1 and "quoted lines folded" in thread
    assert "> Good. Tell me when." in use("ReadEmail", message_id=last, quoted=True)


def test_html_becomes_text():
    source = (
        "<style>p{}</style><h1>Hi&nbsp;there</h1><ul><li>a<li><a href='https://x.example/b'>b</a></ul>"
        "<div>On Monday, Jo wrote:</div><blockquote>old<br>words</blockquote>"
    )
    text = to_text(source)
    assert (
        text.startswith("# Hi there\n\n- a\n- [b](https://x.example/b)")
        and "> old\n> words" in text
    )
    assert "words" not in mail_text.fold_quotes(text)


def test_answers_between_quotes_are_not_folded():
    text = "> Tea?\nYes.\n> Cake?\nNo."
    assert mail_text.fold_quotes(text) == text


@given(st.lists(st.sampled_from(["Hello,", "One line.\nAnother.", "Bye"]), min_size=1, max_size=6))
def test_paragraphs_survive_the_way_through_html(paragraphs):
    body = "\n\n".join(paragraphs)
    assert to_text(mail_text.with_paragraphs(body)) == body


def test_a_line_break_tag_does_not_cost_the_paragraphs():
    html = mail_text.with_paragraphs("One.\n\nTwo.\n\nBye,<br>\nRobin")
    assert html == "<p>One.</p><p>Two.</p><p>Bye,<br>Robin</p>"


def test_a_nested_body_is_decoded_in_its_own_charset():
    part = {
        "mimeType": "text/plain",
        "headers": [{"name": "Content-Type", "value": 'text/plain; charset="koi8-r"'}],
        "body": {"data": base64.urlsafe_b64encode("привет".encode("koi8-r")).decode().rstrip("=")},
    }
    assert mail_in({"payload": {"mimeType": "multipart/mixed", "parts": [part]}}).text == "привет"


def test_sending_a_mail_takes_two_model_calls_and_an_issue_three(office, model, play):
    assert outcomes(play(call("SendEmail", **NOTE), mode="full")) == [("SendEmail", "done")]
    assert (len(model.requests), slugs(office)) == (2, ["GMAIL_SEND_EMAIL"])
    assert [(each["to"], each["body"]) for each in new_sent(office)] == [(ANA, NOTE["body"])]
    assert "outside_data" not in model.requests[-1].results[0]

    search = call("SearchTools", queries=[{"use_case": "create a GitHub issue"}])
    create = execute("GITHUB_CREATE_AN_ISSUE", owner="larkspur", repo="shop", title="Wicks")
    play(search, create, mode="full")
    assert "GITHUB_CREATE_AN_ISSUE" in model.requests[-1].results[1]
    assert (len(model.requests), office.issues[-1]["title"]) == (5, "Wicks")


@pytest.mark.parametrize("named", [{}, {"to": [ANA], "subject": "Another subject"}])
def test_a_reply_stays_in_its_thread_and_honours_reply_to(office, desk, ask, named):
    original = office.receive(f"Ana <{ANA}>", "Rooms", "Which?", reply_to="desk@example.com")
    approval = ask("SendEmail", reply_to_message_id=original, body="The blue one.", **named)
    assert approval.preview["fields"]["To"] == "desk@example.com"
    assert "Reply-To" in approval.preview["warnings"][0]

    desk.approve(approval.id).result()
    (sent,) = new_sent(office)
    assert (sent["thread"], sent["to"], sent["subject"]) == (
        original,
        "desk@example.com",
        "Re: Rooms",
    )


def test_a_rule_for_the_sender_does_not_cover_their_reply_to(office, play):
    original = office.receive(ANA, "Rooms", "Which?", reply_to="desk@example.org")
    reply = call("SendEmail", to=[ANA], reply_to_message_id=original, body="Blue.")
    assert play(reply, allow=[f"SendEmail(to={ANA})"]).status == "waiting"


def test_reply_all_copies_everyone_but_the_user(office, use):
    original = office.receive(ANA, "Rooms", "Which?", cc='"Day, Jo" <jo@example.com>')
    use("DraftEmail", reply_to_message_id=original, reply_all=True, body="Blue.")
    (draft,) = office.mail("DRAFT")
    assert (draft["thread"], draft["to"], draft["cc"]) == (original, ANA, "jo@example.com")


def test_three_paragraphs_sent_as_html_stay_three(office, use):
    use("SendEmail", to=[ANA], subject="A", body=PARAGRAPHS, is_html=True)
    use("GMAIL_SEND_EMAIL", recipient_email=ANA, subject="B", body=PARAGRAPHS, is_html=True)
    use("SendEmail", to=[ANA], subject="C", body=PARAGRAPHS)
    ours, raw, plain = new_sent(office)
    assert to_text(ours["body"]) == to_text(raw["body"]) == PARAGRAPHS
    assert (plain["html"], plain["body"]) == (False, PARAGRAPHS)


def test_the_signature_or_else_the_name_is_added_once(office, use, monkeypatch):
    monkeypatch.setenv("SWARMDESK_USER_NAME", "Robin Sample")
    for body in ("Yes.", "Yes.\nRobin"):
        use("SendEmail", to=[ANA], body=body)
    monkeypatch.setenv("SWARMDESK_SIGNATURE", "Robin\\nL & L")
    use("SendEmail", to=[ANA], body="Yes.")
    use("SendEmail", to=[ANA], body="<p>Yes.</p>", is_html=True)
    assert [each["body"] for each in new_sent(office)] == [
        "Yes.\n\nRobin Sample",
        "Yes.\nRobin",
        "Yes.\n\nRobin\nL & L",
        "<p>Yes.</p><p>Robin<br>L &amp; L</p>",
    ]


@pytest.mark.parametrize("to", [["Ana"], [f"{ANA}\r\nBcc: x@example.org"], ["a@b@example.com"], []])
def test_a_bad_address_sends_nothing(office, use, to):
    use("SendEmail", fails=True, **NOTE | {"to": to})
    assert office.executions == []


def test_approving_a_draft_shows_it_as_it_now_is(office, desk, use, ask):
    saved = use("DraftEmail", to=[ANA], subject="Visit", body="Come on Friday 13 March 2027.")
    assert "Saturday" in saved
    (draft,) = office.mail("DRAFT")
    assert draft["draft"] in use("ListDrafts")
    first = ask("SendDraft", draft_id=draft["draft"])
    assert "2027-03-13 is a Saturday" in first.preview["warnings"][0]

    draft.update(bcc="jo@example.org", body="Come any day.")
    (second_id,) = desk.approve(first.id).result().approval_ids
    second = desk.store.approval(second_id).preview
    assert (second["fields"]["Bcc"], second["body"]) == ("jo@example.org", "Come any day.")
    assert new_sent(office) == []
    assert outcomes(desk.approve(second_id).result()) == [("SendDraft", "done")]
    assert new_sent(office) == [draft]


def test_an_attachment_is_uploaded_only_after_approval_and_as_shown(office, desk, ask, workspace):
    (workspace / "plan.txt").write_text("one")
    approval = ask("SendEmail", **NOTE, attachments=["plan.txt"])
    assert approval.preview["fields"]["Attachments"] == "plan.txt (3 bytes)"

    (workspace / "plan.txt").write_text("two")
    (again,) = desk.approve(approval.id).result().approval_ids
    assert requests_to(office, "/upload/request") == []
    desk.approve(again).result()
    assert new_sent(office)[0]["files"] == {"plan.txt": base64.b64encode(b"two").decode()}


def test_a_reply_with_several_files_stays_in_its_thread(office, use, workspace):
    for name in "ab":
        (workspace / name).write_text(name)
    original = office.receive(ANA, "Files?", "Please.")
    use("SendEmail", reply_to_message_id=original, body="Both.", attachments=["a", "b"])
    (sent,) = new_sent(office)
    assert (sent["thread"], list(sent["files"]), office.mail("DRAFT")) == (original, ["a", "b"], [])


def test_keys_and_oversized_files_are_not_attached(office, use, home, workspace):
    (home / ".env").write_text("A=b")
    with (workspace / "film").open("wb") as film:
        film.truncate(19_000_000)
    assert "no tool may touch" in use("SendEmail", fails=True, **NOTE, attachments=[f"{home}/.env"])
    assert "18 MB" in use("SendEmail", fails=True, **NOTE, attachments=["film"])
    assert (office.executions, office.files) == ([], {})


def test_a_sender_cannot_choose_where_an_attachment_is_saved(office, use, workspace):
    data = base64.b64encode(b"figures").decode()
    received = office.receive(ANA, "Files", "Two.", files={"../../.a.txt": data, "a.txt": data})
    use("SaveAttachments", message_id=received)
    saved = {each.name: each.read_bytes() for each in (workspace / "attachments").iterdir()}
    assert saved == {"a.txt": b"figures", "a (2).txt": b"figures"}


def test_a_forward_shows_what_it_passes_on(office, desk, ask):
    invoice = next(each for each in office.mail() if each["files"])
    approval = ask("ForwardEmail", message_id=invoice["id"], to=[ANA], body="For you.")
    assert approval.preview["fields"]["Attachments"] == "invoice-1042.csv"
    assert "May I pay it" in approval.preview["body"]
    desk.approve(approval.id).result()
    assert new_sent(office)[0]["files"] == invoice["files"]


def test_several_messages_are_filed_in_one_call_unasked(office, play, use):
    ids = [each["id"] for each in office.mail("UNREAD")]
    filing = call("OrganizeEmails", message_ids=ids, add=["receipts"], remove=["INBOX", "unread"])
    assert outcomes(play(filing)) == [("OrganizeEmails", "done")]
    assert {tuple(message(office, each)["labels"]) for each in ids} == {("Label_1",)}
    assert "Receipts" in use("ListLabels")


@pytest.mark.parametrize("label", ["TRASH", " spam", "SENT", "Drafts"])
def test_a_label_change_cannot_delete_or_send(office, use, label):
    use("OrganizeEmails", fails=True, message_ids=[office.mail()[0]["id"]], add=[label])
    assert office.executions == []


def test_trashing_asks_and_lists_the_messages(office, ask):
    approval = ask("TrashEmails", message_ids=[office.mail()[0]["id"]])
    assert "Kiln serviced" in approval.preview["body"]
    assert office.mail("TRASH") == []


def test_a_person_is_found_in_contacts_and_in_past_mail(office, use):
    assert use("FindContact", name="cleo").startswith("Cleo Imaginary <cleo@moonfair.example>")
    both = use("FindContact", name="Sam Pretend")
    assert "(in contacts, in 1 recent mail(s))" in both and "ask the user" not in both
    assert "ask the user" in use("FindContact", name="Sam")
    office.fail("GMAIL_SEARCH_PEOPLE", 403)
    assert "Contacts could not be searched" in use("FindContact", name="Ben")


def test_attachments_saved_at_once_keep_their_own_names(office, play, workspace):
    contents = {f"invoice {number}".encode() for number in range(4)}
    files = [{"a.txt": base64.b64encode(each).decode()} for each in contents]
    mails = [office.receive(ANA, "Invoice", "Here.", files=each) for each in files]
    play([call("SaveAttachments", message_id=each) for each in mails])
    assert {each.read_bytes() for each in (workspace / "attachments").iterdir()} == contents
