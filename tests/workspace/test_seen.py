"""Only what reached the model counts as read."""

import re

import pytest

from swarmdesk.testing import call

from tests.support import execute

LEDGER = "".join(
    f"{number},payment to a supplier,{number * 7}.00,{'x' * 30}\n" for number in range(1000)
)
READ = call("ReadFile", file_path="ledger.txt")
WRITE = call("WriteFile", file_path="ledger.txt", content="new\n")


def next_page(request):
    found = re.search(r'call_id "(\S+)" and offset (\d+)', request.results[-1])
    return call("ReadResult", call_id=found[1], offset=int(found[2])) if found else WRITE


@pytest.mark.parametrize("read", [READ, execute("ReadManyFiles", file_paths=["a", "ledger.txt"])])
def test_a_result_that_was_cut_does_not_count(agent, files, workspace, read):
    files({"ledger.txt": LEDGER, "a": "a"})
    (shown, written), _ = agent(read, WRITE)
    assert written.metadata["error_type"] == "not_read"
    first_unread = int(re.search(r"offset (\d+)", written.content)[1])
    lines = LEDGER.splitlines()
    assert lines[first_unread - 2] in shown.content and lines[first_unread - 1] not in shown.content
    assert (workspace / "ledger.txt").read_text() == LEDGER


def test_paging_through_it_counts(desk, model, files, workspace):
    files({"ledger.txt": LEDGER})
    model.queue(READ, *[next_page] * 5, "Done.")
    desk.run("Go").result()
    assert (workspace / "ledger.txt").read_text() == "new\n"


def test_stretches_count_in_any_order_but_a_gap_does_not(agent, files):
    files({"ledger.txt": LEDGER})
    reads = [
        call("ReadFile", file_path="ledger.txt", offset=at, limit=200)
        for at in (801, 1, 601, 201, 401)
    ]
    results, _ = agent(*reads[:-1], WRITE, reads[-1], WRITE)
    assert "offset 401" in results[4].content and not results[6].is_error


def test_a_line_that_was_cut_counts_once_read_alone(agent, files):
    files({"ledger.txt": f"a\n{'b' * 3000}\nc\n"})
    alone = call("ReadFile", file_path="ledger.txt", offset=2, limit=1)
    results, _ = agent(READ, WRITE, alone, WRITE)
    assert [each.is_error for each in results] == [False, True, False, False]


def test_text_below_thousands_of_nested_elements_is_read(tool, files):
    files({"deep.html": "<div>" * 5000 + "Total: 4711"})
    assert "Total: 4711" in tool("ReadFile", file_path="deep.html").content


def test_a_page_as_it_is_shown_does_not_count_for_its_source(agent, files, workspace):
    files({"page.html": "<script>var total = 1</script>\n<p>Hi</p>\n"})
    write = call("WriteFile", file_path="page.html", content="<p>Bye</p>")
    (_, refused), _ = agent(call("ReadFile", file_path="page.html"), write)
    assert "Read on with raw set" in refused.content
    assert "total" in (workspace / "page.html").read_text()
    agent(call("ReadFile", file_path="page.html", raw=True), write)
    assert (workspace / "page.html").read_text() == "<p>Bye</p>"
