"""Deleting a thread takes its text out of the database's files, while they are still open."""

from swarmdesk.store import full_text
from swarmdesk.store.schema import run_words
from swarmdesk.testing import call


def test_no_file_holds_the_text(desk, model, home, workspace):
    (workspace / "a.txt").write_text("marmalade " * 3000)
    model.queue(call("ReadFile", file_path="a.txt", limit=1), "It is about marmalade.")
    desk.run("Is it about marmalade?", thread="t").result()

    def holders():
        return [file.name for file in home.rglob("*.db*") if b"marmalade" in file.read_bytes()]

    desk.delete_thread("t")
    assert holders() == []


def test_the_search_index_outlives_years_of_deleting(desk):
    database = desk.store.database
    with database.write() as connection:
        for number in range(2100):
            for run in ("kept", "deleted"):
                row = {"thread": run, "run": str(number), "words": f"{run}{number}"}
                connection.execute(run_words.insert(), row)
            connection.execute(run_words.delete().where(run_words.c.thread == "deleted"))
            full_text.drop_deleted_words(connection)
    assert desk.store.runs_with(["kept2099"], 5, "") == [("kept", "2099")]
    assert desk.store.runs_with(["deleted"], 5, "") == []
