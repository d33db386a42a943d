"""Settings as people really type them."""

import pytest

from swarmdesk.core.errors import UsageError
from swarmdesk.core.secrets import find_secrets
from swarmdesk.core.settings import load_settings


@pytest.mark.parametrize("key", ["identity", "agency", "entry"])
def test_a_key_of_the_users_own_is_no_misspelling(home, key):
    (home / "swarmdesk.toml").write_text(f'{key} = "mine"\n')
    load_settings().check()
    assert not list(load_settings().misspellings())


def test_the_mode_may_be_in_capitals(monkeypatch):
    monkeypatch.setenv("SWARMDESK_MODE", "AUTO")
    assert load_settings().mode == "auto"


def test_a_deny_rule_for_no_tool_is_named(cli, model):
    done = cli("run", "Go", "--deny", "SendEmial")
    assert done.status == 2 and "Did you mean SendEmail?" in done.err


def test_a_mistyped_workspace_is_not_made_in_silence(cli, tmp_path):
    (tmp_path / "invoices").mkdir()
    done = cli("tool", "run", "GetCurrentTime", "--workspace", tmp_path / "invoicse")
    assert "does not exist" in done.err and "invoices" in done.err


def test_nor_is_one_that_is_mistyped_in_the_settings(cli, tmp_path, monkeypatch):
    (tmp_path / "invoices").mkdir()
    for mistyped in ("invoicse", "Docments/invoices"):
        monkeypatch.setenv("SWARMDESK_WORKSPACE", str(tmp_path / mistyped))
        assert "does not exist" in cli("tool", "run", "GetCurrentTime").err


@pytest.mark.parametrize(
    ("file", "text", "advice"),
    [
        ("swarmdesk.toml", "[swarmdesk]\nmax_steps = 5", "above any"),
        ("swarmdesk.toml", '[my_tool]\ncolour = "red"\nmode = "plan"', "above any"),
        ("swarmdesk.toml", "[my_tool]\nmax_day_cost = 1", "above any"),
        ("swarmdesk.toml", 'disallowed_tools = ["SendEmail"]', "Did you mean deny"),
        (".env", "swarmdesk_mode=plan", "Did you mean SWARMDESK_MODE"),
    ],
)
def test_a_guard_that_would_have_no_effect_is_refused(home, file, text, advice):
    (home / file).write_text(text)
    with pytest.raises(UsageError, match=advice):
        load_settings().check()


def test_a_table_of_the_users_own_keeps_its_names_and_has_its_keys_masked(home):
    own = '[my_tool]\nmode = "auto"\nmax_steps = 3\napi-key = "plum-tree"\ncolour = "purple"'
    (home / "swarmdesk.toml").write_text(own)
    settings = load_settings()
    settings.check()
    assert settings.masker.text("purple plum-tree") == "purple [secret:MY_TOOL_API_KEY]"


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("DBPASS", "{}", "Tr0ub4dor3"),
        ("MYSQL_ROOT_PW", "{}", "winterfell"),
        ("HASH_SALT", "{}", "pepperpot"),
        ("STRIPE", "{}", "sk_test_" + "abcDEFghiJKL"),
        ("AWS", "{}", "aB3dE5fG7hI9j/K1lM3nO/5pqR7sT9uV1wX3yZ5a"),
        ("SENDGRID", "{}", "SG.aB3dE5fG7hI9jK1l.qR7sT9uV1wX3yZ5a"),
        ("DATABASE", "Server=db;User Id=sa;Password={};Encrypt=true", "two words"),
        ("ALERTS", "https://hooks.example.com/services/T0A/B0B/{}", "xYz123abc456def789ghi012"),
    ],
)
def test_secrets_are_found_as_projects_really_name_them(name, value, secret):
    assert find_secrets({name: value.format(secret)}) == {name: secret}


def test_ordinary_values_are_no_secrets():
    ordinary = {
        "PROXY_BYPASS": "intranet",
        "TASK": "reindex",
        "DATA": "/srv/Projects2024/Quarterly/Reports/Final",
        "SHEET": "https://docs.example.com/d/1aB3dE5fG7hI9jK1lM3nO5pqR7",
        "DATABASE": "Server=db;Database=orders",
    }
    assert find_secrets(ordinary) == {}
