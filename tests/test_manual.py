"""The manual's commands, examples, links and settings. docs/tools.md has a test of its own."""

import re
import shlex
import tomllib

import pytest

from swarmdesk.core.settings import NUMBERS
from swarmdesk.interfaces.cli import build_parser
from swarmdesk.testing import call
from swarmdesk.tools.rules import parse_rule

from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
SET_BY_SWARMDESK = {"SWARMDESK_LAUNCHER", "SWARMDESK_PRACTICE"}


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)[^\n]*\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [text for language, text in found if language in languages]


def commands(page):
    for line in "".join(blocks(page, "sh", "console")).replace("\\\n", " ").splitlines():
        if match := re.match(r"(?:\$ )?(?:swarmdesk|python3 run\.py(?! test)) (.+)", line):
            yield shlex.split(match[1], comments=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_rules_parse_and_links_lead_somewhere(page):
    parser = build_parser()
    for words in filter(None, commands(page)):
        assert parser.parse_args(words).handler
    for table in map(tomllib.loads, blocks(page, "toml")):
        assert all(map(parse_rule, [*table.get("allow", ()), *table.get("deny", ())]))
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", target.read_text())
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]


def test_every_setting_is_in_the_manual_with_its_default():
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    manual = "".join(page.read_text() for page in PAGES)
    used = set(re.findall(r'"(SWARMDESK_[A-Z_]*[A-Z])"', source)) - SET_BY_SWARMDESK
    assert sorted(name for name in used if name not in manual) == []
    for name, default in re.findall(
        r"\| `(\w+)` \| ([\d,]+) \|", (ROOT / "docs/settings.md").read_text()
    ):
        assert NUMBERS[name] == int(default.replace(",", ""))


def test_the_python_examples_run(model, capsys):
    clock = call("GetCurrentTime", timezone="Asia/Tokyo")
    model.otherwise = lambda request: request.results[-1] if request.results else clock
    for example in blocks(ROOT / "docs/python.md", "python"):
        exec(example, {})
    printed = capsys.readouterr().out
    assert "Asia/Tokyodone []" in printed and "'type': 'run_finished'" in printed


def test_the_readmes_three_uses(model, composio, agency, cli, monkeypatch):
    monkeypatch.chdir(agency.folder)
    (tool,) = blocks(ROOT / "README.md", "python")
    agency.write("virtual_assistant/tools/tip.py", tool)
    model.otherwise = "Nothing needs you."
    results = [
        cli(*words)
        for words in commands(ROOT / "README.md")
        if words and words[0] not in ("serve", "demo")
    ]
    assert [result.status for result in results] == [0] * len(results)
    assert {"Nothing needs you.\n", "12.6\n"} <= {result.out for result in results}
