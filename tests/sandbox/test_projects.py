"""Uv and Worktree."""

import pytest

from swarmdesk.core.settings import load_settings
from swarmdesk.sandbox import uv
from swarmdesk.sandbox.code import uv_needs_network
from swarmdesk.sandbox.uv import index_settings

from tests.sandbox.support import git, needs_bubblewrap, repository, require_uv, shell
from tests.support import execute, of_type, tool_result
from tests.tools.kits.support import make_wheel

pytestmark = needs_bubblewrap


@pytest.mark.slow
def test_uv_makes_a_project_installs_and_runs(desk, workspace):
    require_uv()
    wheel = make_wheel(workspace, "greeting", "WORD = 'hello'")
    assert not tool_result(desk, "Uv", uv_command="uv init app").is_error
    added = tool_result(desk, "Uv", uv_command=f"add --offline ../{wheel.name}", path="app")
    assert not added.is_error, added.content
    command = "run -q python -c 'import greeting; print(greeting.WORD)'"
    assert tool_result(desk, "Uv", uv_command=command, path="app").content == "hello"


@pytest.mark.parametrize(
    ("command", "online"),
    [
        ("add requests", True),
        ("uv pip install rich", True),
        ("run --with rich main.py", True),
        ("run python add.py", False),
        ("sync --offline", False),
        ("--version", False),
    ],
)
def test_uv_wants_the_network_only_to_download(command, online):
    assert uv_needs_network(command) == online


def test_a_download_asks_even_in_auto_mode(model, desk):
    model.queue(execute("Uv", uv_command="add requests"))
    assert desk.run("Go", mode="auto").result().status == "waiting"
    assert desk.approvals()[0].preview["body"] == "uv add requests"


@pytest.mark.slow
def test_uv_is_installed_on_the_first_need(desk, home, monkeypatch):
    is_binary = uv._is_binary
    monkeypatch.setattr(uv, "_is_binary", lambda path: home in path.parents and is_binary(path))
    turn = desk.run_tool("Uv", {"uv_command": "--version"})
    assert turn.result().text.startswith("uv "), turn.result()
    assert "Installing uv" in of_type(turn, "notice")[0].text
    assert of_type(desk.run_tool("Uv", {"uv_command": "--version"}), "notice") == []


@pytest.mark.slow
def test_a_worktree_is_added_used_and_removed(desk, workspace):
    repo = repository(workspace / "site")
    place = repo / ".worktrees" / "fix-login"

    def worktree(action):
        return tool_result(desk, "Worktree", action=action, branch="fix/login", path="site")

    added = worktree("add")
    assert str(place) in added.content and "Set aside" not in added.content
    assert git(repo, "status", "--porcelain") == ""
    (place / "a.txt").write_text("a")
    assert worktree("remove").is_error and (place / "a.txt").exists()
    assert not shell(desk, f"cd {place} && git add . && git commit -m Fix").is_error
    assert "[fix/login]" in worktree("list").content
    assert not worktree("remove").is_error and not place.exists()
    assert not worktree("add").is_error and (place / "a.txt").exists()


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ({"action": "add"}, "give `branch` a name"),
        ({"action": "add", "branch": "../up"}, "give `branch` a name"),
        ({"action": "add", "branch": "a", "base": "--force"}, "not a branch or a commit"),
        ({"path": ".."}, "not a folder in the workspace"),
        ({}, "not a git repository"),
    ],
)
@pytest.mark.slow
def test_a_bad_worktree_call_names_the_cause(desk, arguments, told):
    result = tool_result(desk, "Worktree", **arguments)
    assert result.is_error and told in result.content


def test_the_index_of_pips_settings_file_replaces_the_public_one(monkeypatch, tmp_path):
    (file := tmp_path / "pip.conf").write_text("[global]\nindex-url = http://127.0.0.1:1/simple\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(file))
    for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    assert index_settings(load_settings())["UV_INDEX_URL"] == "http://127.0.0.1:1/simple"
    monkeypatch.setenv("PIP_INDEX_URL", "http://127.0.0.1:2/simple")
    assert index_settings(load_settings())["UV_INDEX_URL"] == "http://127.0.0.1:2/simple"
