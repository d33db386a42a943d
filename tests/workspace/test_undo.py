"""Undo gives back what was there, and never takes away what the user did since."""

import os
import random
import time

import pytest

from swarmdesk.testing import call
from swarmdesk.workspace import disk

from tests.formats.samples import snapshot
from tests.support import execute


def read(name):
    return call("ReadFile", file_path=name)


def write(name, content):
    return call("WriteFile", file_path=name, content=content)


def states(items):
    return [(item.state, item.description) for item in items]


def test_every_kind_of_change_is_taken_back(agent, files, workspace, desk):
    files({"a.txt": b"one\r\n", "old/b.sh": "b", "old/deep/c": "c", "keep/d": "d"})
    (workspace / "old" / "b.sh").chmod(0o755)
    (workspace / "old" / "empty").mkdir()
    (workspace / "old" / "link").symlink_to("b.sh")
    before = snapshot(workspace)
    results, _ = agent(
        read("a.txt"),
        call("EditFile", file_path="a.txt", old_string="one", new_string="two"),
        execute("MoveFile", source="a.txt", destination="new/place/"),
        write("new/place/a.txt", "three"),
        write("new/place/a.txt", "four"),
        execute("CopyFile", source="old", destination="keep"),
        execute("DeleteFile", path="old", recursive=True),
        execute("MoveFile", source="keep", destination="old"),
        write("old/report.docx", "# Title"),
        call("SaveMemory", key="tea", value="Green."),
    )
    assert [result.content for result in results if result.is_error] == []
    assert (workspace / "old/old/deep/c").read_text() == "c"
    assert {item.state for item in desk.undo("t")} == {"undone"}
    assert snapshot(workspace) == before
    assert desk.undo("t") == []


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_any_run_of_changes_is_taken_back(agent, files, workspace, desk, seed):
    files({"a": "1", "d/a": "2", "d/e/b": "3"})
    before, pick = snapshot(workspace), random.Random(seed).choice
    names = ["a", "b", "d", "d/a", "d/e", "f", "f/a"]
    steps = []
    for number in range(14):
        one, other = pick(names), pick(names)
        steps += pick(
            [
                [read(one), write(one, str(number))],
                [execute("MoveFile", source=one, destination=other)],
                [execute("CopyFile", source=one, destination=other)],
                [execute("DeleteFile", path=one, recursive=True)],
            ]
        )
    agent(*steps)
    assert snapshot(workspace) != before
    desk.undo("t")
    assert snapshot(workspace) == before


def test_what_the_user_changed_is_left_and_named(agent, files, workspace, cli):
    files({"gone": "old", "from": "moved"})
    agent(
        write("a", "1"),
        write("a", "2"),
        write("b", "1"),
        execute("DeleteFile", path="gone"),
        execute("MoveFile", source="from", destination="to"),
    )
    mine = {"a": "mine", "gone": "mine", "to": "mine"}
    files(mine)
    result = cli("undo", "t")
    assert {path.name: path.read_text() for path in workspace.iterdir()} == mine
    for name in mine:
        assert result.out.count(f"{name} has been changed since, so it is left alone.") == 1


def test_a_change_by_the_user_between_two_edits_is_kept(agent, files, workspace, desk):
    agent(write("a", "first"), lambda: files({"a": "mine"}), read("a"), write("a", "second"))
    assert [item.state for item in desk.undo("t")] == ["undone", "left"]
    assert (workspace / "a").read_text() == "mine"


def test_a_change_made_while_the_plan_is_shown_is_kept(tool, files, workspace, desk):
    tool("WriteFile", file_path="a", content="theirs")
    (item,) = desk.undo("t", lambda _plan: files({"a": "mine"}) or True)
    assert item.state == "failed" and (workspace / "a").read_text() == "mine"


def test_undo_does_not_follow_a_folder_that_became_a_link(tool, files, workspace, desk, tmp_path):
    files({"d/a": "old"})
    tool("DeleteFile", path="d/a")
    (workspace / "d").rmdir()
    (workspace / "d").symlink_to(tmp_path / "cwd")
    assert [item.state for item in desk.undo("t")] == ["left"]
    assert list((tmp_path / "cwd").iterdir()) == []


@pytest.mark.slow
def test_the_copy_and_the_record_come_before_the_change(tool, files, workspace, desk, monkeypatch):
    files({"a": "old"})
    real_put = disk.put

    def put_then_fail(path, *args, **options):
        real_put(path, *args, **options)
        if path == workspace / "a":
            raise OSError(5, "Input/output error")

    with monkeypatch.context() as patch:
        patch.setattr(disk, "put", put_then_fail)
        assert tool("WriteFile", file_path="a", content="new").is_error
    assert states(desk.undo("t")) == [("undone", "Restore a.")]
    assert (workspace / "a").read_text() == "old"


@pytest.mark.slow
@pytest.mark.usefixtures("trash")
def test_copies_are_private_and_pruned_by_age_and_size(tool, files, home, desk, monkeypatch):
    monkeypatch.setenv("SWARMDESK_UNDO_MB", "1")
    files({name: name * 400_000 for name in "abcd"} | {"e": "e" * 2_000_000})

    def kept():
        return sorted(copy.read_text()[0] for copy in (home / "undo").glob("*/*"))

    tool("DeleteFile", path="a")
    assert all(
        path.stat().st_mode & 0o077 == 0 for path in [home / "undo", *home.glob("undo/**/*")]
    )
    (folder,) = (path for path in (home / "undo").iterdir() if path.is_dir())
    os.utime(folder, (0, time.time() - 31 * 86_400))
    tool("DeleteFile", path="b")
    assert kept() == ["b"]
    tool("DeleteFile", path="c")
    tool("DeleteFile", path="d")
    assert kept() == ["c", "d"]
    for name in "dc":
        assert states(desk.undo("t")) == [("undone", f"Restore {name}.")]
    assert states(desk.undo("t")) == [
        ("left", f"{name} cannot be restored: its old copy has been pruned, or was in no backup.")
        for name in "ba"
    ]
    assert tool("DeleteFile", path="e").metadata["error_type"] == "too_large"


LOSSES = [
    ("CopyFile", {"source": "a", "destination": "d/b"}, "exists"),
    ("MoveFile", {"source": "a", "destination": "d/b"}, "exists"),
    ("MoveFile", {"source": "d", "destination": "d/inner"}, "invalid"),
    ("MoveFile", {"source": "absent", "destination": "x"}, "not_found"),
    ("DeleteFile", {"path": "d"}, "not_empty"),
    ("DeleteFile", {"path": ".", "recursive": True}, "invalid"),
    ("WriteFile", {"file_path": "d", "content": ""}, "not_a_file"),
    ("WriteFile", {"file_path": "x.odt", "content": "text"}, "unsupported"),
]


def test_what_would_lose_something_is_refused(tool, files, workspace):
    for name, arguments, error_type in LOSSES:
        files({"a": "1", "d/b": "2"})
        before = snapshot(workspace)
        assert tool(name, **arguments).metadata["error_type"] == error_type
        assert snapshot(workspace) == before


@pytest.mark.parametrize("name", ["SWARMDESK_UNDO_DAYS", "SWARMDESK_UNDO_MB"])
def test_a_bad_setting_is_named_before_anything_changes(cli, workspace, monkeypatch, name):
    monkeypatch.setenv(name, "plenty")
    done = cli("tool", "run", "WriteFile", "--args", '{"file_path": "a", "content": "x"}')
    assert done.status == 2 and name in done.err
    assert not (workspace / "a").exists()
