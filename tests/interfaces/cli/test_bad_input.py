"""Each mistake gets one clear message, the contract's exit status and no traceback."""

import codecs
import re
import socket
from pathlib import Path

import pytest

from swarmdesk.core import environment, setting_names
from swarmdesk.core.config_files import read_env, update_env
from swarmdesk.core.errors import UsageError
from swarmdesk.core.settings import load_settings
from swarmdesk.interfaces.cli import console
from swarmdesk.testing import Fault, call

from tests.support import ROOT, swarmdesk

CLEAN = {"OPENAI_API_KEY": "sk-abc", "DEFAULT_MODEL": "é model"}
PLAIN = "OPENAI_API_KEY=sk-abc\nDEFAULT_MODEL=é model\n"


def assert_clear(result, status, *words):
    assert (result.status, result.out) == (status, "")
    assert "Traceback" not in result.err and "Unexpected" not in result.err
    assert all(word in result.err for word in words), result.err


def test_a_missing_key(cli):
    assert_clear(cli("run", "Hi"), 2, "OPENAI_API_KEY", ".env")
    assert cli("threads", "--json").lines == []


@pytest.mark.parametrize(
    ("name", "hint"), [("claude-sonnet-4-5", "=anthropic/claude"), ("qwen3:8b", "OPENAI_BASE_URL")]
)
def test_a_model_that_is_not_openais_is_not_sent_for_its_key(cli, name, hint):
    assert_clear(cli("run", "Hi", "--model", name), 2, hint)


def test_a_wrong_key_loses_nothing(model, cli, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-wrong-key")
    assert_clear(
        cli("run", "Hi", "--thread", "t"), 2, "key was refused", "OPENAI_API_KEY in your shell"
    )
    assert cli("doctor").status == 1
    monkeypatch.setenv("OPENAI_API_KEY", model.key)
    model.queue("Hello.")
    assert cli("resume", "t").out == "Hello.\n"
    assert cli("doctor").status == 0


def test_an_unknown_model(model, cli):
    model.queue(Fault(404, message="The model `gpt-0` does not exist"))
    assert_clear(cli("run", "Hi", "--model", "gpt-0"), 2, "gpt-0", "DEFAULT_MODEL")


def test_a_server_that_is_down(cli, monkeypatch, no_pauses):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{unlistening.getsockname()[1]}/v1")
        assert_clear(cli("run", "Hi"), 1, "Cannot reach", "127.0.0.1")


def test_an_unwritable_home(model, cli, tmp_path, monkeypatch):
    (tmp_path / "file").write_text("")
    monkeypatch.setenv("SWARMDESK_HOME", str(tmp_path / "file" / "home"))
    assert_clear(cli("run", "Hi"), 2, "SWARMDESK_HOME")


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("x = 1\ndef broken(:\n", ["agency.py, line 2", "SyntaxError"]),
        ("import not_installed\n", ["agency.py, line 1", "not_installed"]),
        ("def create_agency():\n    raise SystemExit('no')\n", ["agency.py, line 2"]),
        ("x = 1\n", ["create_agency"]),
    ],
)
def test_a_broken_agency(source, words, model, small, cli):
    small.write("agency.py", source)
    assert_clear(cli("run", "Hi", "--agency", small.folder), 2, *words)


def test_verbose_shows_the_traceback(model, small, cli):
    small.write("agency.py", "1 / 0\n")
    assert "Traceback" in cli("run", "Hi", "--agency", small.folder, "--verbose").err


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["run", "  "], "empty"),
        (["run", "Hi", "--agent", "nobody"], "researcher"),
        (["run", "Hi", "--allow", "Tool(to"], "not a rule"),
        (["run", "Hi", "--thread", "../x"], "cannot name a thread"),
        (["run", "Hi", "--workspace", "/"], "whole home"),
        (["run", "Hi", "--agency", "nowhere"], "swarmdesk init"),
        (["approve", "nope"], "swarmdesk approvals"),
        (["resume", "nope"], "swarmdesk threads"),
        (["log", "nope"], "swarmdesk threads"),
        (["tool", "run", "GetCurrentTime", "--args", "{"], "JSON"),
        (["run", "Hi", "--deny", "SendEmial"], "Did you mean SendEmail?"),
        (["run", "Hi", "--deny", "send_email(to=*)"], "Did you mean SendEmail?"),
        (["run", "Hi", "--deny", "WriteFile(path=*.key)"], "Did you mean file_path?"),
        (["routine", "add", "a", "Go", "--cron", "0 7 * * *", "--deny", "SendMail"], "SendEmail?"),
        (["routine", "add", "a", "Go"], "--cron"),
        (["run", "What", "is", "on"], "in quotes"),
        (["What is on?"], 'swarmdesk run "TEXT"'),
        (["docter"], "Did you mean doctor?"),
        (["tool", "list"], "swarmdesk tools"),
        (["tool", "run", "Glob", '{"pattern": "*"}'], "--args"),
        (["undo"], "swarmdesk threads"),
        (["threads", "--limit", "x"], "swarmdesk threads --help"),
    ],
)
def test_wrong_usage(words, hint, model, cli):
    assert_clear(cli(*words), 2, hint)
    assert model.requests == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SWARMDESK_MAX_STEPS", "many"),
        ("SWARMDESK_MAX_DAY_COST", "nan"),
        ("SWARMDESK_API", "grpc"),
        ("OPENAI_BASE_URL", "localhost:1"),
        ("SWARMDESK_TIMEZONE", "Mars"),
    ],
)
def test_a_bad_setting(name, value, model, cli, monkeypatch):
    monkeypatch.setenv(name, value)
    assert_clear(cli("run", "Hi"), 2, value)


@pytest.mark.parametrize(
    ("file", "line", "meant"),
    [
        ("swarmdesk.toml", 'mod = "plan"', "mode"),
        ("swarmdesk.toml", "max_day_costs = 1", "max_day_cost"),
        ("swarmdesk.toml", 'deny = ["SendEmial"]', "SendEmail"),
        ("swarmdesk.toml", 'denied = ["SendEmail"]', "deny"),
        ("swarmdesk.toml", 'dney = ["SendEmail"]', "deny"),
        ("swarmdesk.toml", 'SWARMDESK_MODE = "plan"', "mode"),
        ("swarmdesk.toml", 'swarmdesk_mode = "plan"', "mode"),
        (".env", "SWARMDESK_MAX_DAY_CSOT=5", "SWARMDESK_MAX_DAY_COST"),
        (".env", "SWARMDESK_DENY=SendEmail", "deny in swarmdesk.toml"),
    ],
)
def test_a_misspelt_guard_stops_the_run(model, cli, home, file, line, meant):
    (home / file).write_text(line)
    assert_clear(cli("run", "Hi"), 2, f"Did you mean {meant}?")
    assert model.requests == []


def test_a_misspelt_rule_hides_no_broken_tool_from_the_doctor(small, cli):
    small.write("swarmdesk.toml", 'deny = ["FindTool"]')
    small.write("helper/tools/broken.py", "1 / 0\n")
    said = cli("doctor", "--agency", small.folder).out
    assert "Did you mean FindTools?" in said and "broken.py" in said


def test_other_names_and_rules_are_let_be(model, cli, home):
    rules = ["NOTION_DELETE_PAGE", "git_push", "Send*", "sendemail", "SendDraft(subject=*pay*)"]
    settings = f'deny = {rules}\nshop_mode = "x"\ngmail_account = "work"\ntime_zone = "UTC"'
    settings += '\nidentity = "Ana"\nagency = "Acme"\nentry = "x"\ndensity = 2'
    (home / "swarmdesk.toml").write_text(settings)
    model.queue("Hello.")
    assert cli("run", "Hi").out == "Hello.\n"
    doubts = [
        each["text"] for each in cli("doctor", "--json").lines if "no setting" in each["text"]
    ]
    assert len(doubts) == 1 and "Did you mean timezone?" in doubts[0]


def test_every_setting_that_is_read_is_known():
    pinned = (ROOT / "tests/compatibility/surface.txt").read_text()
    read = {name.lower() for name in re.findall(r"setting SWARMDESK_(\w+)", pinned)}
    assert read and read <= set(setting_names.SETTINGS)


def test_a_choice_may_be_in_any_case(desk, monkeypatch):
    monkeypatch.setenv("SWARMDESK_MODE", "AUTO")
    assert desk.settings.mode == "auto"


def test_a_mistyped_workspace_is_not_made_in_silence(cli, tmp_path):
    (tmp_path / "Invoices").mkdir()
    listing = ("tool", "run", "ListDirectory", "--workspace")
    assert "new workspace. Did you mean Invoices?" in cli(*listing, tmp_path / "Invioces").err
    assert cli(*listing, tmp_path / "Invoices").err == ""


def test_shared_options_and_help_may_come_first(cli, tmp_path):
    assert (
        cli("--verbose", "--workspace", tmp_path / "w", "tool", "run", "ListDirectory").status == 0
    )
    assert (tmp_path / "w").is_dir()
    assert cli("help", "undo").out.startswith("usage: swarmdesk undo")


def test_a_sub_folder_of_an_agency_is_not_taken_for_it_in_silence(small, cli, monkeypatch):
    monkeypatch.chdir(small.folder / "helper")
    assert f"For the one in {small.folder}" in cli("threads").err
    assert "built-in" not in cli("threads", "--agency", "..").err


def test_a_missing_package_comes_with_the_command_that_installs_it(small):
    small.write("helper/tools/frame.py", "import not_installed\n")
    assert "`swarmdesk install`" in small.errors[0]


def test_a_refused_composio_key(composio, cli, monkeypatch):
    monkeypatch.setenv("COMPOSIO_API_KEY", "wrong-key")
    assert_clear(cli("connect", "gmail"), 2, "COMPOSIO_API_KEY")


def test_a_tools_error_under_tool_run(cli):
    assert cli("tool", "run", "GetCurrentTime").status == 0
    assert cli("tool", "run", "GetCurrentTime", "--args", '{"timezone": "Mars"}').status == 1
    assert cli("tool", "run", "NoSuchTool").status == 1


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + PLAIN.encode(),
        PLAIN.replace("\n", "\r\n").encode(),
        PLAIN.replace("\n", "\r\n").encode("utf-16"),
        PLAIN.encode("utf-16-le"),
        PLAIN.encode("utf-16-be"),
        PLAIN.encode("cp1252"),
        "# keys\nexport OPENAI_API_KEY='sk-abc' # mine\n\nDEFAULT_MODEL = \"é model\"".encode(),
        f"EMPTY=\nNOTE= # none\n{PLAIN}".encode(),
    ],
)
def test_a_dotenv_reads_like_a_clean_one(saved, tmp_path):
    (tmp_path / ".env").write_bytes(saved)
    assert read_env(tmp_path / ".env") == CLEAN
    update_env(tmp_path / ".env", {"NEW": "it's \\ #1"})
    assert read_env(tmp_path / ".env") == {**CLEAN, "NEW": "it's \\ #1"}


def test_a_broken_line_of_a_dotenv_is_named(tmp_path):
    (tmp_path / ".env").write_text("A=1\n\nOPENAI_API_KEY: sk-abc def\n")
    with pytest.raises(UsageError, match="Line 3"):
        read_env(tmp_path / ".env")


def test_the_order_of_the_sources(small, monkeypatch):
    def steps(**flags):
        loaded = load_settings(small.folder, overrides=flags)
        environment.export(loaded)
        return loaded.number("SWARMDESK_MAX_STEPS")

    assert steps() == 100
    small.write("swarmdesk.toml", "max_steps = 1\n")
    assert steps() == 1
    for value in (2, 3):
        small.write(".env", f"SWARMDESK_MAX_STEPS={value}\n")
        assert steps() == value
    monkeypatch.setenv("SWARMDESK_MAX_STEPS", "")
    assert steps() == 3
    monkeypatch.setenv("SWARMDESK_MAX_STEPS", "4")
    assert (steps(), steps(SWARMDESK_MAX_STEPS="5")) == (4, 5)


def test_a_dotenv_never_overrides_the_real_environment(model, small, monkeypatch):
    small.write(".env", "GREETING=from the file\nOTHER=only in the file\n")
    source = (small.folder / "agency.py").read_text()
    small.write("agency.py", f"import dotenv\ndotenv.load_dotenv(override=True)\n{source}")
    small.add_tool(
        "Env",
        "import os; return os.environ['GREETING'] + ', ' + os.environ['OTHER']",
        effect="read",
    )
    monkeypatch.setenv("GREETING", "real")
    monkeypatch.chdir(small.folder)
    model.queue(call("Env"), lambda request: request.results[-1])
    assert swarmdesk("run", stdin="Go").out == "real, only in the file\n"


def test_output_to_a_full_disk_is_no_bug(cli, monkeypatch):
    monkeypatch.setattr(console, "say_json", lambda _value: Path("/dev/full").write_text("x"))
    told = cli("tools", "--json")
    assert told.status == 1
    assert "no room to write the output" in told.err and "Unexpected" not in told.err
