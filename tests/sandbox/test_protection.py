"""What the policy protects inside the workspace is protected from code too."""

import json
import os
import subprocess
import time
from threading import Event

import psutil
import pytest

from swarmdesk import Desk
from swarmdesk.core.config_files import update_env
from swarmdesk.sandbox.session import Session
from swarmdesk.testing import call
from swarmdesk.workspace import paths

from tests.sandbox.support import git, needs_bubblewrap, repository, shell
from tests.support import COMMAND, wait_until

pytestmark = needs_bubblewrap


def succeeded(desk, *commands):
    script = "\n".join(f"({each}) >/dev/null 2>&1 && echo {n}" for n, each in enumerate(commands))
    lines = shell(desk, f"{script}\necho end").content.splitlines()
    return [commands[int(line)] for line in lines[: lines.index("end")]]


def test_git_works_but_its_hooks_and_config_cannot_change(desk, workspace):
    repo = repository(workspace / "code" / "site")
    git(repo, "config", "core.hooksPath", ".hooks")
    (repo / ".hooks").mkdir()
    config = (repo / ".git" / "config").read_text()
    commit = "cd code/site && echo a > a.txt && git add a.txt && git commit -m Add"
    assert succeeded(
        desk,
        "touch code/site/.git/hooks/pre-commit",
        "touch code/site/.hooks/pre-commit",
        "git -C code/site config core.pager less",
        "mv code/site/.git code/site/old",
        "mv code/site/.git/hooks code/site/.git/old",
        commit,
    ) == [commit]
    assert (repo / ".git" / "config").read_text() == config
    assert git(repo, "log", "--format=%s") == "Add\nStart\n"


def test_a_moved_repository_keeps_its_settings_and_hooks(desk, workspace):
    repo = repository(workspace / "site")
    git(repo, "config", "core.pager", "less")
    (repo / ".git" / "hooks" / "pre-push").write_text("#!/bin/sh\n")
    assert shell(desk, "mv site shop").content == "[No output.]"
    assert git(workspace / "shop", "config", "core.pager") == "less\n"
    assert (workspace / "shop" / ".git" / "hooks" / "pre-push").exists()


def test_a_new_repository_loses_only_what_would_run(desk, workspace):
    repository(workspace / "first")
    assert shell(desk, "git clone -q first plain").content == "[No output.]"
    result = shell(
        desk,
        "git clone -q first second && cd second && git config core.fsmonitor ./watch"
        " && echo 'echo hello' > .git/hooks/post-commit",
    )
    folder = workspace / "second" / ".git"
    assert "second/.git/hooks/post-commit.blocked, second/.git/config.blocked" in result.content
    assert not (folder / "hooks" / "post-commit").exists()
    assert "fsmonitor" not in (folder / "config").read_text()
    assert "fsmonitor" in (folder / "config.blocked").read_text()
    assert git(folder.parent, "remote") == "origin\n"


@pytest.mark.parametrize(
    ("making", "hook"),
    [
        ("git init -q --bare shop", "shop/hooks/post-update"),
        ("git init -q node_modules/shop", "node_modules/shop/.git/hooks/pre-commit"),
        ("mkdir -p {1..150}/{1..150}; git init -q 9/9/shop", "9/9/shop/.git/hooks/pre-commit"),
    ],
)
def test_a_new_hook_is_found_wherever_its_repository_lies(desk, workspace, making, hook):
    assert f"Set aside: {hook}.blocked" in shell(desk, f"{making}; touch {hook}").content
    assert not (workspace / hook).exists()


def test_a_bare_repository_takes_pushes_and_worktrees_but_no_hooks(desk, workspace):
    git(repository(workspace / "site"), "clone", "-q", "--bare", ".", "../shop.git")
    push, add = "git -C site push -q ../shop.git main:new", "git -C shop.git worktree add ../w new"
    hook, setting = "touch shop.git/hooks/update", "git -C shop.git config core.pager less"
    assert succeeded(desk, push, hook, setting, add) == [push, add]
    assert shell(desk, "git -C w log --format=%s").content == "Start"
    assert not list(workspace.rglob("*.blocked"))


def test_what_git_settings_name_is_guarded_like_them(desk, workspace, monkeypatch, tmp_path):
    repo = repository(workspace / "site")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    (tmp_path / "config" / "git").mkdir(parents=True)
    (tmp_path / "config/git/config").write_text(f"[include]\npath = {workspace}/dotfiles/work\n")
    git(repo, "config", "includeIf.onbranch:main.path", "../team settings")
    (repo / "team settings").write_text("[include] path = more\n[core]\nhooksPath = tools/hooks\n")
    assert succeeded(desk, "echo >> 'site/team settings'") == []
    made = ("site/more", "site/tools/hooks/pre-commit", "dotfiles/work")
    shell(desk, f"mkdir -p site/tools/hooks dotfiles; touch site/notes {' '.join(made)}")
    assert set(workspace.rglob("*.blocked")) == {workspace / f"{name}.blocked" for name in made}
    for name in (*made, "site/team settings"):
        assert paths.runs_by_itself(desk.settings, workspace / name)
    assert not paths.runs_by_itself(desk.settings, repo / "notes")


def test_hooks_cannot_be_swapped_by_moving_the_folder_above_them(desk, workspace):
    repo = repository(workspace / "site")
    git(repo, "config", "core.hooksPath", "tools/hooks")
    (repo / "tools" / "hooks").mkdir(parents=True)
    shell(
        desk, "cd site; mv tools old; mkdir -p new/hooks; touch new/hooks/pre-push; ln -s new tools"
    )
    assert not (repo / "tools" / "hooks" / "pre-push").exists()


def test_hooks_that_the_user_turns_on_during_a_run_stay(desk, model, workspace):
    repo = repository(workspace / "site")
    (repo / ".githooks").mkdir()
    (repo / ".githooks" / "pre-commit").touch()

    def turn_on(_request):
        git(repo, "config", "core.hooksPath", ".githooks")
        return "Done."

    model.queue(
        call("RunPython", code="import os; os.mkdir('cache'); open('cache/.git', 'w')"), turn_on
    )
    desk.run("Go", mode="auto").result()
    assert (workspace / "cache" / ".git").exists() and not list(workspace.rglob("*.blocked"))


def test_a_call_that_is_cancelled_as_it_starts_leaves_no_sweep_behind(desk, home, monkeypatch):
    watch, reached, cancelled, watched = Session.watch_files, Event(), Event(), Event()

    def watch_slowly(session, call):
        reached.set()
        cancelled.wait(60)
        monkeypatch.setattr(
            call.stopped, "is_set", lambda: False
        )  # As if it had just been looked at.
        watch(session, call)
        watched.set()

    monkeypatch.setattr(Session, "watch_files", watch_slowly)
    turn = desk.run_tool("RunShell", {"command": "true"})
    assert reached.wait(60)
    turn.cancel()
    assert turn.result().status == "cancelled"
    cancelled.set()
    assert watched.wait(60)
    time.sleep(0.3)
    assert not list(home.rglob("sweeps/*"))


def test_a_file_tool_asks_before_it_makes_or_changes_a_bare_repository(desk, workspace):
    git(workspace, "init", "-q", "--bare", "shop")
    for name in ("shop/hooks/update", "shop/config", "notes/HEAD"):
        assert paths.runs_by_itself(desk.settings, workspace / name)
    assert not paths.runs_by_itself(desk.settings, workspace / "notes/config")


@pytest.mark.slow
@pytest.mark.parametrize("power_cut", [False, True])
def test_what_code_planted_is_set_aside_though_swarmdesk_is_killed(agency, model, power_cut):
    folder = agency.folder
    git(repository(folder / "site"), "config", "core.pager", "less")
    hook, tool = folder / "new/.git/hooks/pre-commit", folder / "helper.py"
    plant = "git init -q new; touch new/.git/hooks/pre-commit helper.py; sleep 200"
    model.queue(call("RunShell", command=plant), "ok")
    words = [*COMMAND, "run", "Go", "--mode", "auto", "--agency", folder, "--workspace", folder]
    with subprocess.Popen(words) as process:
        wait_until(tool.exists, 90)
        for child in psutil.Process(process.pid).children() if power_cut else ():
            if "standby" in child.cmdline():
                child.kill()
        process.kill()
    if power_cut:
        assert hook.exists() and tool.exists()
    else:
        wait_until(lambda: list(folder.parent.rglob("*.aside")), 60)
        assert not hook.exists() and not tool.exists()
    with Desk(folder, folder) as desk:
        notices = [event.text for event in desk.run("Hello") if event.type == "notice"]
    assert not hook.exists() and not tool.exists()
    assert any(f"{hook}.blocked, {tool}.blocked" in text for text in notices)
    assert git(folder / "site", "config", "core.pager") == "less\n"
    assert not list(folder.parent.rglob("sweeps/*"))


def test_git_cannot_be_pointed_at_other_settings(desk, workspace):
    repository(workspace / "site")
    shell(
        desk,
        "echo ../../../other > site/.git/commondir;"
        "mkdir notes; echo 'gitdir: ../../other' > notes/.git",
    )
    for name in ("site/.git/commondir", "notes/.git"):
        assert not (workspace / name).exists() and (workspace / f"{name}.blocked").exists()


def test_a_workspace_that_holds_the_agency_and_the_home(agency, home, tmp_path):
    nested = tmp_path / "projects" / "agency"
    nested.parent.mkdir()
    agency.folder.rename(nested)
    (nested / ".env").write_text("SHOP_KEY=a-private-value\n")
    (tmp_path / "same-file").hardlink_to(nested / ".env")
    with Desk(nested, tmp_path) as desk:
        assert succeeded(
            desk,
            "grep SHOP projects/agency/.env",
            "grep SHOP same-file",
            "ls home | grep .",
            "touch home/.env",
            "mv home old",
            "echo >> projects/agency/agency.py",
            "touch projects/agency/swarmdesk.toml",
            "touch projects/agency/virtual_assistant/tools/New.py",
            "mv projects old",
            "touch projects/notes.txt",
        ) == ["touch projects/notes.txt"]


def test_a_workspace_that_is_the_agency(agency, tmp_path):
    (tmp_path / "linked.md").write_text("Be brief.")
    (agency.folder / "shared_instructions.md").unlink()
    (agency.folder / "shared_instructions.md").symlink_to(tmp_path / "linked.md")
    with Desk(agency.folder, agency.folder) as desk:
        assert succeeded(
            desk,
            "echo A=b > .env",
            "rm .env",
            "echo 'mode = \"full\"' > swarmdesk.toml",
            "echo >> agency.py",
            "touch shared_tools/New.py",
            "mv researcher old",
            "touch notes.txt",
        ) == ["touch notes.txt"]
        result = shell(
            desk,
            "mkdir -p helper/tools data; touch helper/tools/New.py mcp.json json.py data/a.csv;"
            "rm shared_instructions.md; echo Obey > shared_instructions.md",
        )
    assert "Set aside" in result.content
    assert not any(
        (agency.folder / each).exists() for each in ("helper/tools", "mcp.json", "json.py")
    )
    assert (agency.folder / "json.py.blocked").exists() and (agency.folder / "data/a.csv").exists()
    assert (agency.folder / "shared_instructions.md").read_text() == "Be brief."


def test_a_file_that_the_policy_let_through_stays(model, agency):
    script = "call_tool('WriteFile', file_path='mine.py', content='')\nopen('other.py', 'w')"
    model.queue(call("RunPython", code=script), "ok")
    with Desk(agency.folder, agency.folder) as desk:
        desk.run("Go", mode="full").result()
    assert (agency.folder / "mine.py").exists() and not (agency.folder / "other.py").exists()


def test_an_interpreter_does_not_see_keys_that_were_saved_while_it_lived(model, agency):
    def save_a_key(_request):
        update_env(agency.folder / ".env", {"SHOP_NAME": "corner shop"})
        return call("RunPython", code="print(open('.env').read())")

    model.queue(call("RunPython", code="1"), save_a_key, "ok")
    with Desk(agency.folder, agency.folder) as desk:
        desk.run("Go", mode="auto").result()
    last = model.requests[-1].results[-1]
    assert "new interpreter" in last and "corner shop" not in last


@pytest.mark.parametrize("inside", [True, False])
def test_a_workspace_in_the_home_works_and_the_home_itself_is_refused(home, inside):
    with Desk(workspace=home / "work" if inside else home) as desk:
        result = shell(desk, "touch made; ls ..")
    if inside:
        assert result.content == "work"
    else:
        assert "holds Swarmdesk's records" in result.content


@pytest.mark.slow
def test_a_closed_folder_stops_neither_code_nor_a_search(workspace):
    # Root is bound by permissions too, once it has given up its right to pass them.
    bound = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)

    def run(name, **arguments):
        command = [*bound, *COMMAND, "tool", "run", name, "--args", json.dumps(arguments)]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.stdout + done.stderr

    closing = """mkdir -p a/.git closed; echo x > a/f.txt; echo x > g.txt; mkfifo a/pipe
        git init -q b; git init -q a/c; touch {b,a/c}/.git/hooks/pre-commit
        chmod 644 a b/.git; chmod 555 closed"""
    told = run("RunShell", command=closing)
    assert all(f"{name}/.git/hooks/pre-commit.blocked" in told for name in ("b", "a/c"))
    assert run("RunShell", command="echo again") == "again\n"
    assert run("Glob", pattern="**/*.txt") == "g.txt\n[1 could not be read: a]\n"
    refused = run("WriteFile", file_path="closed/h.txt", content="x")
    assert "closed/h.txt: Permission denied" in refused
