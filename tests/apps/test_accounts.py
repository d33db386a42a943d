"""Connecting, and choosing among accounts."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from swarmdesk.apps import connections
from swarmdesk.core.errors import SwarmdeskError
from swarmdesk.testing import call

from tests.apps.support import ANA, NOTE, expire, new_sent, requests_to, sign_in
from tests.support import execute, of_type, outcomes, wait_until

RAW_NOTE = {"recipient_email": ANA, "subject": "Agenda", "body": "Here it is."}


@pytest.fixture
def two(office):
    """The ids of two active mailboxes, by name."""
    office.accounts.clear()
    return {name: office.connect("gmail", alias=name) for name in ("work", "home")}


def test_connect_waits_for_the_sign_in_and_names_the_account(office, cli):
    office.accounts.clear()

    def user():
        wait_until(lambda: office.accounts)
        sign_in(f"{office.origin}/sign-in/{office.accounts[0]['id']}")

    with ThreadPoolExecutor() as pool:
        signed_in = pool.submit(user)
        result = cli("connect", "Gmail")
        signed_in.result()
    assert result.status == 0 and "/sign-in/" in result.out
    assert "gmail is now connected as robin@larkspur.example" in result.out


def test_connecting_twice_creates_nothing_new(office, cli, use):
    expire(office, "slack")
    first, second = (cli("connect", "slack", "--no-wait", "--json").lines[0] for _ in range(2))
    assert first == second and first["url"] in use("ManageConnections", toolkits=["slack"])
    assert len(requests_to(office, "/link")) == 1


def test_a_default_is_not_dropped_in_silence(office, cli):
    command = ("connect", "slack", "--name", "new", "--default", "--no-wait", "--json")
    first = cli(*command)
    assert "not the default yet" in first.err
    sign_in(first.out)
    assert cli(*command).lines[0]["default"]


def test_links_that_ran_out_do_not_pile_up(office, desk):
    expire(office, "slack")
    reason = "Connection initiation did not complete within 10 minutes"
    for _ in range(3):
        connections.begin_sign_in(desk.settings, "slack")
        office.accounts[-1].update(status="EXPIRED", status_reason=reason)
    assert [each["toolkit"]["slug"] for each in office.accounts].count("slack") == 2


def test_an_active_account_is_used_though_a_newer_one_has_expired(office, cli, use):
    active = office.accounts[0]["id"]
    office.connect("gmail", status="EXPIRED")
    assert all("already connected" in cli("connect", "gmail").out for _ in range(2))
    use("SendEmail", **NOTE)
    assert (office.executions[-1].account, requests_to(office, "/link")) == (active, [])
    states = [
        each["status"] for each in cli("connections", "--json").lines if each["app"] == "gmail"
    ]
    assert states == ["ACTIVE", "EXPIRED"]


def test_a_new_sign_in_takes_over_the_name_of_an_expired_default(office, two, use, monkeypatch):
    monkeypatch.setenv("SWARMDESK_GMAIL_ACCOUNT", "work")
    office.accounts[0]["status"] = "EXPIRED"
    error = use("SendEmail", fails=True, **NOTE)
    assert new_sent(office) == [], "Another account must not step in."
    sign_in(error)
    use("SendEmail", **NOTE)
    assert office.executions[-1].account not in two.values()


def test_a_failed_sign_in_is_reported(office, desk):
    with pytest.raises(SwarmdeskError, match="ended as failed"):
        connections.wait(desk.settings, office.connect("slack", status="FAILED"))


def test_a_misspelt_app_gets_a_suggestion(office, cli):
    for command in ("connect", "disconnect"):
        result = cli(command, "gmial")
        assert result.status == 2 and "Did you mean gmail?" in result.err


def test_without_a_key_the_commands_say_how_to_get_one(cli):
    assert "connect imap" in cli("connections").err
    result = cli("connect", "gmail")
    assert result.status == 2 and "COMPOSIO_API_KEY" in result.err


def test_disconnect_removes_only_the_account_that_is_named(office, two, cli):
    assert cli("disconnect", "gmail").status == 2
    assert cli("disconnect", "gmail", "--name", "home").status == 0
    assert [each["id"] for each in office.accounts] == [two["work"]]


@pytest.mark.parametrize(
    ("name", "arguments", "key"),
    [("SendEmail", NOTE, "account"), ("GMAIL_SEND_EMAIL", RAW_NOTE, "_account")],
)
def test_two_accounts_need_a_choice_or_a_default(
    office, two, desk, cli, use, ask, name, arguments, key
):
    error = use(name, fails=True, **arguments)
    assert "work" in error and "home" in error and f"`{key}`" in error
    use(name, **arguments, **{key: "home"})
    assert office.executions[-1].account == two["home"]

    cli("connect", "gmail", "--name", "work", "--default")
    approval = ask(name, **arguments)
    assert approval.preview["fields"]["Account"] == "gmail: work"
    desk.approve(approval.id).result()
    assert office.executions[-1].account == two["work"]


def test_an_approval_holds_only_for_the_account_that_it_named(office, two, desk, ask, monkeypatch):
    monkeypatch.setenv("SWARMDESK_GMAIL_ACCOUNT", "work")
    approval = ask("SendEmail", **NOTE)
    monkeypatch.setenv("SWARMDESK_GMAIL_ACCOUNT", "home")
    assert desk.approve(approval.id).result().status == "waiting"
    assert new_sent(office) == []


def test_an_attended_task_goes_on_after_the_sign_in(office, model, desk):
    expire(office, "gmail")
    model.queue(call("SendEmail", **NOTE), "Sent.")
    turn = desk.run("Go", mode="full", attended=True)
    for event in turn:
        if event.type == "notice" and "Sign in" in event.text:
            sign_in(event.text)
    assert outcomes(turn.result()) == [("SendEmail", "done")]
    assert len(model.requests) == 2


def test_manage_connections_pages_gives_links_and_shows_no_token(office, use):
    office.page_size = 2
    expire(office, "github")
    listed = use("ManageConnections")
    assert len(json.loads(listed)) == 4
    states = use("ManageConnections", toolkits=["gmail", "github"], session_id="../label")
    assert [each["status"] for each in json.loads(states).values()] == ["active", "needs sign-in"]
    assert "/sign-in/" in use("ManageConnections", toolkits=["gmail"], reinitiate_all=True)
    assert "account-token" not in listed + states
    assert not any("label" in request.path for request in office.requests)
    assert "Did you mean slack" in use("ManageConnections", fails=True, toolkits=["slak"])


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("FindEmails", {"query": "in:inbox"}), ("ReadSlack", {}), ("GMAIL_FETCH_EMAILS", {})],
)
def test_a_deny_rule_holds_for_a_read_that_names_no_account(office, desk, model, tool, arguments):
    model.queue(execute(tool, **arguments), "Done.")
    (result,) = of_type(desk.run("Go", deny=[f"{tool}(account=practice)"]), "tool_result")
    assert result.outcome == "denied"


def test_a_search_of_all_accounts_leaves_out_the_denied_one(two, desk, model):
    model.queue(call("FindEmails", query="in:inbox", account="all"), "Done.")
    (result,) = of_type(desk.run("Go", deny=["FindEmails(account=home)"]), "tool_result")
    assert not result.is_error and "is left out: The user's rule denies this" in result.content
