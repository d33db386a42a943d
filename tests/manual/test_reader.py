"""The reader fails where a page is wrong."""

import pytest

from tests.manual.pages import NOT_RUN, PAGES, blocks

WRONG = {
    "```sh\nswarmdesk thread\n```": "no command",
    "```sh\nswarmdesk log nothing\n```": "no thread",
    "```sh\nswarmdesk threads  # exits 3\n```": "Exit 0",
    "```sh\ncp nothing elsewhere\n```": "nothing",
    "```sh\nswarmdesk serve --loud\n```": "unrecognized",
    "```sh\nmake install\n```": "Neither run nor listed",
    "```sh\ncurl https://example.invalid/\n```": "Nothing stands in",
    "```console\n$ printf 'a\\nb'\na\n```": "The page shows",
    "```console\n$ printf 'ab'\na\n...\n```": "The page shows",
    "```python\nprint(1)\n```\n\n```text\n2\n```": "The page shows",
    "```\nswarmdesk threads\n```": "neither run nor listed",
    "- In a list:\n\n  ```toml\n  mode = 'ask'\n  ```": "neither run nor listed",
    "Save this as `swarmdesk.toml`:\n\n```toml\nallow = ['Send(']\n```": "problem",
    "Save this as `researcher/tools/a.py`:\n\n```python\nimport nothing\n```": "problem",
}


@pytest.mark.parametrize(("text", "complaint"), WRONG.items())
def test_a_wrong_page_fails(reader, tmp_path, text, complaint):
    (page := tmp_path / "page.md").write_text(f"{text}\n")
    with pytest.raises(AssertionError, match=complaint):
        reader.read(page)


@pytest.mark.parametrize(("name", "start"), NOT_RUN)
def test_what_is_listed_as_not_run_is_in_the_manual(name, start):
    (page,) = (page for page in PAGES if page.name == name)
    assert any(line.startswith(start) for block in blocks(page) for line, _ in block.commands())
