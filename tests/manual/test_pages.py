"""Each page's blocks are run. A page that needs a scene set has a test of its own name."""

import configparser
import json
import os
import plistlib
import shutil
from datetime import date
from pathlib import Path

import pytest

from swarmdesk import Desk
from swarmdesk.core.settings import load_settings
from swarmdesk.models.spec import model_spec
from swarmdesk.testing import call

from tests.manual.pages import PAGES, blocks
from tests.research.support import cite
from tests.routines.support import Webhook, work_off
from tests.sandbox.support import needs_bubblewrap, require_uv
from tests.support import ROOT

DOCS = ROOT / "docs"
REAL_HOME = os.path.expanduser("~")


def sign_out_of_gmail(office):
    office.accounts[:] = [each for each in office.accounts if each["toolkit"]["slug"] != "gmail"]


def test_readme(reader, model, office):
    sign_out_of_gmail(office)
    model.queue("Nothing needs you.", when="What needs my attention?")
    reader.read(ROOT / "README.md")
    for line in ("Nothing needs you.\n", "12.6\n", "gmail is now connected"):
        assert line in reader.printed


def test_getting_started(reader, model, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.delenv("SWARMDESK_API")
    reader.real["http://localhost:11434/v1"] = model.url
    reader.read(DOCS / "getting-started.md")
    assert Path.cwd().name == "my-agency"
    assert {(each.api, each.body["model"]) for each in model.requests} == {("chat", "qwen3:8b")}


@pytest.mark.slow
def test_chat(reader, model):
    model.queue("Two meetings.", "None.")
    reader.read(DOCS / "chat.md")
    assert Path("agenda.txt").read_text() == "Two meetings.\nNone.\n"
    assert len(model.requests[-1].user_messages) == 2


@pytest.mark.slow
def test_web(reader, model):
    model.queue("Two meetings.")
    reader.read(DOCS / "web.md")
    with Desk() as desk:
        assert [(thread.id, thread.status) for thread in desk.threads()] == [("plans", "done")]


def test_safety(reader, model, office):
    letter = {"subject": "Price list", "body": "Could you send your price list?"}
    model.queue(call("SendEmail", to=["orders@example.org"], **letter), "Sent.")
    before = len(office.mail("SENT"))
    reader.read(DOCS / "safety.md")
    assert [mail["subject"] for mail in office.mail("SENT")[before:]] == ["Your prices"]


def test_settings(reader):
    reader.read(DOCS / "settings.md")
    settings = load_settings()
    assert (settings.model, settings.mode) == ("qwen3:8b", "auto")
    assert settings.number("SWARMDESK_MAX_DAY_COST") == 5
    assert settings.folders[1:] == [Path.home().resolve() / "Documents/Invoices"]
    assert model_spec(settings).price is not None


@pytest.mark.slow
def test_apps(reader, office):
    sign_out_of_gmail(office)
    reader.read(DOCS / "apps.md")
    assert load_settings().get("SWARMDESK_GMAIL_ACCOUNT") == "work"
    assert "Invoice 1042" in reader.printed


def test_workspace(reader, model):
    Path("workspace").mkdir(exist_ok=True)
    Path("workspace/sales.csv").write_text("Month,Sales\nMay,500\nJune,700\nTotal,1200\n")
    report = call("WriteFile", file_path="sales.docx", content="# Sales\n\n1,200 in all.")
    model.queue(call("ReadFile", file_path="sales.csv"), report, "It is in sales.docx.")
    model.queue(call("SaveMemory", key="fridays", value="No meetings on Fridays."), "Noted.")
    reader.read(DOCS / "workspace.md")
    assert [file.name for file in Path("workspace").rglob("*.*") if file.is_file()] == ["sales.csv"]


@needs_bubblewrap
def test_sandbox(reader):
    def run_as_a_script(code):
        with Desk() as desk:
            ending = desk.run_tool("RunPython", {"code": code}).result()
        assert (ending.status, ending.text) == ("done", "5")  # The office's unread mail.

    reader.meanings["python"] = run_as_a_script
    reader.read(DOCS / "sandbox.md")
    assert Path("workspace/notes.txt").exists()


def test_research(reader, model, site, monkeypatch):
    monkeypatch.setenv("SEARXNG_URL", site.origin)
    monkeypatch.setenv("SWARMDESK_ALLOW_HOSTS", "127.0.0.1")
    reader.real["https://example.org"] = site.origin
    site.finds(url := site.article("/bridge"))
    answer = f"It {cite(url, 'was opened to traffic on 19 March 1932', 'opened in 1932')}."
    report = call("SaveReport", file_path="bridge.docx", title="The bridge", content=answer)
    model.queue(call("WebSearch", query="bridge"), call("WebFetch", url=url), report, answer)
    reader.read(DOCS / "research.md")
    assert "did not carry trams" in reader.printed
    assert Path("workspace/bridge.docx").exists()


@pytest.mark.slow
def test_tools(reader, site, monkeypatch):
    if not shutil.which("npx") and not os.environ.get("CI"):
        pytest.skip("Node.js is not installed.")
    monkeypatch.setenv("HOME", REAL_HOME)  # npx keeps its settings and downloads there.
    monkeypatch.setenv("SWARMDESK_MCP_WAIT", "90")
    shutil.copytree(ROOT / "examples", "examples")
    reader.real["https://library.example.com"] = site.origin
    site.serve("/books", '["Emma"]', "application/json")
    reader.read(DOCS / "tools.md")
    (request,) = site.requests
    assert (request.query, request.headers["x-key"]) == ({"author": "Austen"}, "your-key")


@pytest.mark.slow
@needs_bubblewrap
def test_kits(reader):
    require_uv()
    shutil.copytree(ROOT / "examples", "examples")
    reader.read(DOCS / "kits.md")
    assert "2027-03-10,other,12.50" in Path("workspace/expenses.csv").read_text()


@pytest.mark.slow
def test_routines(reader, model, postgres, monkeypatch):
    def start(program, *arguments):
        assert program.endswith("/swarmdesk/.venv/bin/swarmdesk")
        reader.type(" ".join(["swarmdesk", *arguments]))

    def start_unit(text):
        (unit := configparser.RawConfigParser()).read_string(text)
        start(*unit["Service"]["ExecStart"].split())

    def compare_with_a_real_notice(text):
        def steady(post):
            varying = ("id", "thread", "created")
            return post | {"notice": post["notice"] | {k: type(post["notice"][k]) for k in varying}}

        reader.type("swarmdesk routine run brief --background")
        with Desk() as desk:
            work_off(desk)
        assert steady(json.loads(text)) in map(steady, webhook.received)

    reader.meanings = {
        "ini": start_unit,
        "xml": lambda text: start(*plistlib.loads(text.encode())["ProgramArguments"]),
        "json": compare_with_a_real_notice,
    }
    reader.real["2030-03-12"] = f"{date.today().year + 1}-03-12"  # noqa: DTZ011
    reader.real["postgresql://user:password@host:5432/name"] = postgres.new_url()
    model.otherwise = "Two meetings today."
    with Webhook() as webhook:
        monkeypatch.setenv("SWARMDESK_NOTIFY_WEBHOOK", webhook.origin)
        reader.read(DOCS / "routines.md")
    with Desk() as desk:
        assert not desk.store.database.embedded
        assert desk.store.thread("unread").status == "done"


def test_python(reader, model):
    Path("workspace").mkdir(exist_ok=True)
    reader.read(DOCS / "python.md")
    model.queue(call("CountLines", name="../agency.py"), when="Count")
    with Desk() as desk:
        assert desk.run("Count").result().status == "waiting"
    assert "Asia/Tokyo" in reader.printed and "'type': 'run_finished'" in reader.printed


def has_a_test(page):
    return f"test_{page.stem.lower().replace('-', '_')}" in globals()


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(blocks(page)) and not has_a_test(page)],
    ids=lambda page: page.name,
)
def test_any_other_page(reader, page):
    reader.read(page)
