"""What reaches Composio, and what is made of its answers."""

import pytest

from swarmdesk.apps.composio import gateway as module
from swarmdesk.apps.composio.gateway import Gateway, NotConnectedError
from swarmdesk.core.errors import OutcomeUnknownError, ToolError
from swarmdesk.testing.composio import error_reply
from swarmdesk.testing.server import HttpReply

from tests.apps.support import requests_to


@pytest.fixture
def gateway(composio, desk):
    with Gateway(desk.settings) as opened:
        yield opened


@pytest.mark.parametrize(
    "reply",
    [
        {"result_type": "failed", "data": {}, "error": None},
        {"result_type": "blocked", "data": {}, "error": "policy"},
        {"result_type": "input_required", "input_requests": {"a": {}}},
        {"data": {}, "error": "refused"},
        {"data": {}, "error": None, "successful": False},
    ],
)
def test_only_a_completed_action_is_a_success(composio, gateway, reply):
    composio._act = lambda _execution: HttpReply(reply)
    with pytest.raises(ToolError) as raised:
        gateway.execute("GMAIL_SEND_EMAIL", {}, read=False)
    assert not isinstance(raised.value, OutcomeUnknownError)


def test_a_reply_with_no_result_type_and_no_error_is_a_success(composio, gateway):
    composio._act = lambda _execution: HttpReply({"data": {"id": 1}, "error": None})
    assert gateway.execute("GMAIL_SEND_EMAIL", {}, read=False) == {"id": 1}


def test_an_account_that_has_just_expired_is_not_connected(composio, gateway):
    composio._act = lambda _execution: error_reply(410, "ActionExecute_ConnectedAccountExpired", "")
    with pytest.raises(NotConnectedError):
        gateway.execute("GMAIL_FETCH_EMAILS", {}, read=True)


def test_a_lost_session_is_remade_once(composio, gateway):
    gateway.execute("GMAIL_SEND_EMAIL", {}, read=False)
    composio.sessions.clear()
    gateway.execute("GMAIL_SEND_EMAIL", {}, read=False)
    assert (len(composio.executions), len(requests_to(composio, "/session"))) == (2, 2)

    class Forgetful(dict):
        def __contains__(self, _session):
            return False

    composio.sessions = Forgetful()
    with pytest.raises(ToolError, match="Session not found"):
        gateway.execute("GMAIL_SEND_EMAIL", {}, read=False)
    assert len(requests_to(composio, "/session")) == 3


@pytest.mark.parametrize(
    ("fault", "unknown"), [(500, True), (408, True), ("break", True), (409, False), (429, False)]
)
def test_an_execution_is_never_resent(composio, gateway, fault, unknown):
    composio.fail("GMAIL_SEND_EMAIL", fault, retry_after=0)
    with pytest.raises(ToolError) as raised:
        gateway.execute("GMAIL_SEND_EMAIL", {}, read=False)
    assert isinstance(raised.value, OutcomeUnknownError) == unknown
    assert len(requests_to(composio, "/execute")) == 1


def test_a_read_waits_as_long_as_it_is_told_but_not_for_ever(composio, gateway, monkeypatch):
    pauses = []
    monkeypatch.setattr(module, "sleep", pauses.append)
    composio.fail("GMAIL_FETCH_EMAILS", 429, retry_after=7)
    assert gateway.execute("GMAIL_FETCH_EMAILS", {}, read=True)["messages"]
    composio.fail("GMAIL_FETCH_EMAILS", 429, retry_after=3600)
    with pytest.raises(ToolError, match="429"):
        gateway.execute("GMAIL_FETCH_EMAILS", {}, read=True)
    assert pauses == [7]


@pytest.mark.parametrize(("setting", "sent"), [("", False), ("true", None)])
def test_tools_that_are_charged_by_the_call_are_off_unless_turned_on(
    setting, sent, office, use, monkeypatch
):
    monkeypatch.setenv("COMPOSIO_INSTANT", setting)
    use("FindEmails")
    assert [session.get("instant") for session in office.sessions.values()] == [sent]
