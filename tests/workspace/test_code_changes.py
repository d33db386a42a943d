"""What code changes is undone like any edit, and a deleted file is never destroyed."""

import os
import subprocess
import time

import pytest

from swarmdesk.testing import call

from tests.sandbox.support import git, needs_bubblewrap, repository
from tests.support import COMMAND, wait_until

pytestmark = needs_bubblewrap
START = {"draft.txt": "only copy", "d/a": "1", "d/e/b": "2", "run.sh": "true"}


def state(folder):
    found = {}
    for path in folder.rglob("*"):
        content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        found[str(path.relative_to(folder))] = content, path.lstat().st_mode
    return found


@pytest.mark.parametrize(
    "command",
    [
        "rm draft.txt",
        "echo more >> d/a; mkdir -p x/y; echo new > x/y/z; ln -s d link; chmod +x run.sh; false",
        "mv d moved; rm draft.txt; mkdir draft.txt; echo a > draft.txt/a",
        "rm -r d; echo file > d",
    ],
)
def test_a_command_is_undone(tool, files, workspace, desk, command):
    files(START)
    before = state(workspace)
    tool("RunShell", command=command)
    assert state(workspace) != before
    tool("RunShell", command="ls")
    assert {item.state for item in desk.undo("t")} == {"undone"}
    assert state(workspace) == before


def test_scripts_and_file_tools_are_undone_together(agent, files, workspace, desk):
    files(START)
    before = state(workspace)
    agent(
        call("RunPython", code="open('d/a', 'w').write('first')"),
        call("WriteFile", file_path="new", content="by a tool"),
        call("RunPython", code="import os; os.remove('new'); os.remove('d/a')"),
        call("RunPython", code="call_tool('DeleteFile', path='draft.txt')"),
        mode="auto",
    )
    assert not (workspace / "draft.txt").exists()
    assert {item.state for item in desk.undo("t")} == {"undone"}
    assert state(workspace) == before


def test_a_later_edit_by_the_user_is_left(tool, files, workspace, desk):
    files(START)
    tool("RunShell", command="echo code > d/a; rm draft.txt")
    files({"d/a": "mine"})
    assert sorted(item.state for item in desk.undo("t")) == ["left", "undone"]
    assert (workspace / "d/a").read_text() == "mine" and (workspace / "draft.txt").exists()


def test_undoing_a_commit_leaves_a_sound_repository(tool, workspace, desk):
    repository(workspace)
    tool("RunShell", command="echo a > a && git add a && git commit -qm Second")
    desk.undo("t")
    git(workspace, "fsck")
    assert git(workspace, "log", "--format=%s") == "Start\n"


def test_what_is_too_large_to_keep_asks_first(agent, files, desk, monkeypatch):
    monkeypatch.setenv("SWARMDESK_UNDO_MB", "1")
    files({"film.mov": "f" * 2_000_000, "draft.txt": "small"})
    _, ending = agent(call("RunShell", command="rm *"), mode="auto")
    (approval,) = desk.approvals()
    assert ending.status == "waiting" and "film.mov cannot be undone" in approval.reason
    desk.approve(approval.id).result()
    assert [(item.state, item.description) for item in desk.undo("t")] == [
        ("undone", "Restore draft.txt."),
        ("left", "film.mov cannot be restored: it was too large to keep a copy of."),
    ]


@pytest.mark.slow
def test_a_command_cut_off_by_a_crash_is_undone(files, workspace, desk, model):
    files(START)
    model.queue(call("RunShell", command="rm draft.txt; sleep 100"))
    process = subprocess.Popen([*COMMAND, "run", "Go", "--thread", "t", "--mode", "auto"])
    try:
        wait_until(lambda: not (workspace / "draft.txt").exists())
    finally:
        process.kill()
        process.wait()
    desk.undo("t")
    assert (workspace / "draft.txt").read_text() == "only copy"


def test_pruning_hands_deleted_files_to_the_trash(tool, files, home, trash):
    files(START)
    tool("RunShell", command="rm -r d; echo edited > run.sh")
    tool("DeleteFile", path="draft.txt")
    for folder in (home / "undo").glob("*/"):
        os.utime(folder, (0, time.time() - 31 * 86_400))
    tool("WriteFile", file_path="later", content="x")
    kept = {name: content for name, (content, _) in state(trash).items() if content}
    assert kept == {"draft.txt": b"only copy", "d/a": b"1", "d/e/b": b"2"}
    assert [folder.name for folder in (home / "undo").glob("*/")] == ["mirror"]


def test_deleting_a_thread_hands_its_deleted_files_to_the_trash(tool, files, desk, home, trash):
    files(START)
    tool("DeleteFile", path="draft.txt")
    desk.delete_thread("t")
    assert [(each.name, each.read_text()) for each in trash.iterdir()] == [
        ("draft.txt", "only copy")
    ]
    assert not list((home / "undo").glob("*/*"))


def test_a_link_with_the_name_of_a_folder_of_packages_is_put_back(tool, files, desk, workspace):
    files(START)
    (workspace / ".venv").symlink_to("d")
    tool("RunShell", command="rm .venv; mkdir .venv")
    desk.undo("t")
    assert os.readlink(workspace / ".venv") == "d"


def test_undo_names_the_packages_that_it_cannot_bring_back(tool, files, desk, workspace):
    files(START | {"node_modules/left-pad/index.js": "1"})
    tool("RunShell", command="rm -r node_modules draft.txt; mkdir -p .venv/lib")
    assert {(each.state, each.description) for each in desk.undo("t")} == {
        ("undone", "Restore draft.txt."),
        ("left", "node_modules cannot be restored: packages are not kept. Install them again."),
    }
    assert not (workspace / "node_modules").exists()
