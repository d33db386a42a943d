"""The examples of docs/tools.md and of examples/, run as a reader would."""

import re
import runpy
import shlex
import shutil

import pytest

from tests.support import ROOT
from tests.tools.support import TOOLS

BLOCK = re.compile(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)


@pytest.mark.slow
def test_the_page_works_from_top_to_bottom(agency, cli, monkeypatch):
    monkeypatch.chdir(agency.folder)
    commands = 0
    for language, title, text in BLOCK.findall((ROOT / "docs/tools.md").read_text()):
        if title.startswith("test_"):
            runpy.run_path(agency.write(title, text))["test_greet"]()
        elif title:
            example = ROOT / "examples" / title.removeprefix("virtual_assistant/tools/")
            assert agency.write(title, text).read_text() == example.read_text()
        else:
            assert language == "console"
            for command, shown in re.findall(r"(?m)^\$ swarmdesk (.*)\n((?:[^$].*\n)*)", text):
                result, commands = cli(*shlex.split(command)), commands + 1
                assert result.status == shown.startswith("Error"), result
                assert result.out == shown or not shown
    assert commands >= 9


def test_every_example_loads(small):
    shutil.copytree(ROOT / "examples", small.folder / TOOLS)
    assert small.errors == []
    expected = {"Shout", "count_words", "time_between", "greet", "find_books", "LoadSkill"}
    assert expected <= small.catalogue.tools.keys()
    assert [server.name for server in small.catalogue.servers] == ["notes"]
    assert small.call("count_words", text="a b c").content == "3"
