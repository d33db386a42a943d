"""A deny rule with a slip in an app's or a server's action is named, and still protects."""

import sys

import pytest

from swarmdesk.agency.blueprint import COLLECT

from tests.support import ISSUE, execute, of_type, send, sent_to
from tests.tools.test_mcp import SERVER, declare


@pytest.mark.parametrize("rule", ["GITHUB_CREAT_AN_ISSUE", "GITHUB_CRAETE_*"])
def test_an_apps_action(desk, model, composio, rule):
    model.queue(send(), execute("GITHUB_CREATE_AN_ISSUE", **ISSUE), "Done.")
    turn = desk.run("Go", mode="full", deny=[rule, "GMAIL_FETCH_*"])
    (notice,) = of_type(turn, "notice")
    assert rule in notice.text and "mean GITHUB_CREATE_" in notice.text
    assert sent_to(composio) and not composio.executed("GITHUB_CREATE_AN_ISSUE")


def test_a_slip_in_the_apps_own_name(desk, model, composio):
    model.queue(send(), "Done.")
    turn = desk.run("Go", mode="full", deny=["GMIAL_SEND_EMAIL"])
    assert "mean GMAIL_SEND_EMAIL" in of_type(turn, "notice")[0].text
    assert not sent_to(composio)


def test_a_name_like_no_tools_is_named(cli, desk, model, home):
    fine = f'"RunShell", "Write*", "send_message", "GITHUB_DELETE_*", "ProductSearch", "{COLLECT}"'
    home.mkdir(exist_ok=True)
    (home / "swarmdesk.toml").write_text(
        f'deny = ["Bash", "Mail*", {fine}]\n[effects]\nWriteFlie = "send"\nReadFile = "read"'
    )
    model.queue("Hello.")
    told = [each.text for each in of_type(desk.run("Hi"), "notice")]
    assert len(told) == 3
    assert all(
        name in text for name, text in zip(("Bash", "Mail*", "WriteFlie"), told, strict=True)
    )
    assert [e["text"] for e in cli("doctor", "--json").lines if e["check"] == "rules"] == told


def test_the_doctor_names_it(cli, model, composio, home):
    (home / "swarmdesk.toml").write_text('deny = ["GITHUB_BURN_IT", "GITHUB_CREATE_AN_ISSUE"]')
    (finding,) = (each for each in cli("doctor", "--json").lines if each["check"] == "rules")
    assert "GITHUB_BURN_IT names no known action" in finding["text"]


def test_a_servers_action(small, model, tmp_path):
    arguments = ["-IS", str(SERVER), str(tmp_path / "log")]
    declare(small, tank={"command": sys.executable, "args": arguments})
    model.queue(execute("tank_picture"), "Done.")
    turn = small.desk.run("Go", mode="full", deny=["tank_pictur"])
    assert "mean tank_picture" in of_type(turn, "notice")[0].text
    assert of_type(turn, "tool_result")[0].outcome == "denied"
