"""Settings: flags win over the environment, that over `.env`, and that over `swarmdesk.toml`."""

import contextlib
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from swarmdesk.core import passwords, setting_names
from swarmdesk.core.config_files import read_env, read_toml
from swarmdesk.core.effects import EFFECTS, MODES, Effect, Mode
from swarmdesk.core.environment import real_environment
from swarmdesk.core.errors import UsageError
from swarmdesk.core.secrets import SHORTEST_SECRET, Masker, find_secrets
from swarmdesk.core.setting_names import NUMBERS, SETTINGS

DEFAULT_MODEL = "gpt-5.6-terra"
_OUR_PREFIXES = ("SWARMDESK_", "OPENAI_", "COMPOSIO_")
_PLAIN_WORD = re.compile(r"[A-Za-z_]{1,19}")
_SECRET_SUFFIXES = ("_API_KEY", "_TOKEN", "_SECRET", "_SECRET_KEY", "_ACCESS_KEY", "_PASSWORD")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings of one moment, and the folders that they lead to."""

    agency: Path
    entry_name: str = "agency.py"
    builtin: bool
    workspace: Path
    home: Path
    overrides: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Flags, by the name of the variable that each stands for."""
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    env_values: Mapping[str, str] = field(default_factory=dict, repr=False)
    toml: Mapping[str, Any] = field(default_factory=dict, repr=False)
    config_folder: Path
    """Where `.env` and `swarmdesk.toml` are."""

    def get(self, name: str) -> str | None:
        """One setting. In the TOML file `SWARMDESK_MAX_STEPS` is spelt `max_steps`."""
        for source in (self.overrides, self.environment, self.env_values):
            if value := source.get(name, "").strip():
                return value
        stored = self.toml.get(setting_names.key_of(name), "")
        return (",".join(map(str, stored)) if isinstance(stored, list) else str(stored)) or None

    def number(self, name: str, default: float | None = None) -> float:
        text = self.get(name)
        if text is None:
            return NUMBERS[name] if default is None else default
        with contextlib.suppress(ValueError):
            value = float(text.removeprefix("$"))
            if math.isfinite(value) and value >= 0:
                return value
        raise UsageError(f"{name} is {text!r}. Set it to a plain number, such as 20 or 0.5.")

    def section(self, name: str) -> Mapping[str, Any]:
        table = self.toml.get(name, {})
        if not isinstance(table, dict):
            raise UsageError(f"`{name}` in {self.toml_file} must be a table. Write it as [{name}].")
        return table

    def strings(self, name: str) -> list[str]:
        """A list in the TOML file."""
        values = self.toml.get(name, [])
        values = [values] if isinstance(values, str) else values
        if not isinstance(values, list) or not all(isinstance(each, str) for each in values):
            raise UsageError(f'`{name}` in {self.toml_file} must be a list: {name} = ["..."].')
        return values

    def today(self) -> date:
        return datetime.now(self.timezone).date()

    def with_overrides(self, overrides: Mapping[str, str]) -> "Settings":
        return replace(self, overrides={**self.overrides, **overrides})

    @property
    def entry(self) -> Path:
        """The file that builds the agency."""
        return self.agency / self.entry_name

    @property
    def named_agency(self) -> str | None:
        """What `--agency` must be given for this agency. None for the built-in one."""
        if self.builtin:
            return None
        return str(self.agency if self.entry_name == "agency.py" else self.entry)

    @property
    def env_file(self) -> Path:
        return self.config_folder / ".env"

    @property
    def toml_file(self) -> Path:
        return self.config_folder / "swarmdesk.toml"

    @property
    def practice(self) -> bool:
        return (self.get("SWARMDESK_PRACTICE") or "").lower() in ("1", "true", "yes", "on")

    @property
    def practice_folder(self) -> Path:
        return self.home / "practice"

    @property
    def state_folder(self) -> Path:
        """Where threads are kept. Those of the practice office are kept apart."""
        return self.practice_folder if self.practice else self.home

    @property
    def choices_file(self) -> Path:
        """Where "allow always" is saved. What is allowed in practice must not hold for real."""
        return self.state_folder / "swarmdesk.toml" if self.practice else self.toml_file

    @property
    def model(self) -> str:
        return self.get("DEFAULT_MODEL") or DEFAULT_MODEL

    @property
    def mode(self) -> Mode:
        return one_of(MODES, self.get("SWARMDESK_MODE") or "ask", "The mode")

    @cached_property
    def effects(self) -> dict[str, Effect]:
        return {
            tool: one_of(EFFECTS, effect, f"The effect of {tool} in {self.toml_file}")
            for tool, effect in self.section("effects").items()
        }

    @cached_property
    def folders(self) -> list[Path]:
        """The workspace, then any further folders that the agents may use."""
        if self.get("SWARMDESK_EVALUATION"):  # A model on trial gets none of the user's real files.
            return [self.workspace]
        further = [self.config_folder / Path(each).expanduser() for each in self.strings("folders")]
        return [self.workspace, *map(_checked_workspace, further)]

    @cached_property
    def timezone(self) -> ZoneInfo:
        if name := self.get("SWARMDESK_TIMEZONE"):
            return zone_named(name)
        import tzlocal

        try:
            return ZoneInfo(tzlocal.get_localzone_name() or "UTC")
        except (LookupError, ValueError) as error:
            raise UsageError(
                "This machine's time zone is unclear. Set SWARMDESK_TIMEZONE, such as Europe/Lisbon."
            ) from error

    @cached_property
    def masker(self) -> Masker:
        ours = {}
        for name, value in {**self.environment, **self.overrides}.items():
            is_named_so = name.startswith(_OUR_PREFIXES) or name.endswith(_SECRET_SUFFIXES)
            if is_named_so or name in self.env_values:
                ours[name] = value
        secrets: dict[str, str] = {}
        for source in (ours, self.env_values, _texts_in(self.toml)):
            for name, value in find_secrets(source).items():
                # A value that another source overrides is still a secret.
                if value not in secrets.values():
                    secrets[f"{name}_" if name in secrets else name] = value
        for number, password in enumerate(passwords.every(self.home), 1):
            if len(password) >= SHORTEST_SECRET:
                secrets[f"ACCOUNT_PASSWORD_{number}"] = password
        return Masker(secrets)

    def check(self) -> None:
        """Refuse a bad value now, and not in the middle of a run."""
        for name in NUMBERS:
            self.number(name)
        _ = self.mode, self.effects, self.folders, self.timezone
        # A misplaced `deny` would silently protect nothing.
        for key, value in self.toml.items():
            if isinstance(value, dict) and ("deny" in value or "allow" in value):
                raise UsageError(
                    f"`{key}` in {self.toml_file} is not where rules go. Put `allow = [...]` and "
                    "`deny = [...]` at the top of the file, above any [table]."
                )
            if isinstance(value, dict) and (guard := _misplaced_guard(key, value)):
                raise UsageError(
                    f"`{guard}` in {self.toml_file} has no effect under [{key}]. "
                    "Put it at the top of the file, above any [table]."
                )
        for name, problem in self.misspellings():
            if setting_names.is_guard(name):
                raise UsageError(problem)

    def misspellings(self) -> Iterator[tuple[str, str]]:
        """Each setting that was probably meant, and what to tell the user."""
        for name, meant in setting_names.misspelt(
            self.toml, {**self.environment, **self.env_values}
        ):
            yield meant, f"{name} in {self.source_of(name)} is no setting. Did you mean {meant}?"

    def source_of(self, name: str) -> str:
        """Where a setting comes from, or else where to put it."""
        if self.environment.get(name, "").strip():
            return "your shell's environment"
        in_toml = (
            name not in self.env_values and {name, setting_names.key_of(name)} & self.toml.keys()
        )
        return str(self.toml_file if in_toml else self.env_file)


def load_settings(
    agency: str | Path | None = None,
    workspace: str | Path | None = None,
    overrides: Mapping[str, str] | None = None,
    *,
    builtin: bool = False,
) -> Settings:
    """Read the settings. `builtin` picks the built-in agency whatever the current folder holds."""
    overrides = dict(overrides or {})
    environment = real_environment()
    builtin = builtin or (agency is None and not Path("agency.py").is_file())
    folder = builtin_agency() if builtin else Path(agency or ".").expanduser().resolve()
    entry = folder if folder.suffix == ".py" and not folder.is_dir() else folder / "agency.py"
    folder = entry.parent
    if not entry.is_file():
        raise UsageError(
            f"{folder} has no {entry.name}. Make an agency with `swarmdesk init DIR`, "
            "or name the file that builds it: --agency DIR/swarm.py."
        )

    given_home = overrides.get("SWARMDESK_HOME") or environment.get("SWARMDESK_HOME", "").strip()
    home = Path(given_home).expanduser().resolve() if given_home else _default_home()
    config_folder = home if builtin else folder
    settings = Settings(
        agency=folder,
        entry_name=entry.name,
        builtin=builtin,
        workspace=Path.home() / "Swarmdesk" if builtin else folder / "workspace",
        home=home,
        config_folder=config_folder,
        overrides=overrides,
        environment=environment,
        env_values=read_env(config_folder / ".env"),
        toml=read_toml(config_folder / "swarmdesk.toml"),
    )
    if not given_home and not builtin and (configured := settings.get("SWARMDESK_HOME")):
        home = (folder / Path(configured).expanduser()).resolve()
    if workspace is None and (configured := settings.get("SWARMDESK_WORKSPACE")):
        workspace = config_folder / Path(configured).expanduser()
    chosen = _checked_workspace(Path(workspace or settings.workspace).expanduser())
    return replace(settings, home=home, workspace=chosen)


def builtin_agency() -> Path:
    """The agency that the wheel carries, or in a checkout the one at its top level."""
    package = Path(__file__).resolve().parents[1]
    packaged = package / "_agency"
    return packaged if packaged.is_dir() else package.parents[1]


def zone_named(name: str) -> ZoneInfo:
    """An IANA zone, or an error that gives an example."""
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError) as error:
        raise UsageError(
            f"{name!r} is not a time zone. Use an IANA name, such as Europe/Lisbon."
        ) from error


def one_of[T: str](choices: Sequence[T], value: object, what: str) -> T:
    """The choice that a value spells in any case, or an error that lists them."""
    for choice in choices:
        if isinstance(value, str) and choice == value.strip().lower():
            return choice
    raise UsageError(f"{what} is {value!r}. Choose one of: {', '.join(choices)}.")


def _texts_in(table: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """A TOML table's texts at any depth, each named like a variable."""
    texts = {}
    for key, value in table.items():
        name = prefix + key.upper().replace("-", "_")
        if isinstance(value, str):
            # A tool's own `sort_key = "customer"` must not hide that word everywhere.
            if not (prefix and name.endswith("KEY") and _PLAIN_WORD.fullmatch(value)):
                texts[name] = value
        elif isinstance(value, dict):
            texts |= _texts_in(value, f"{name}_")
    return texts


def _misplaced_guard(name: str, table: Mapping[str, Any]) -> str | None:
    """A guard that a table swallowed. One for a user's own tool may have a `mode` or `max_steps`."""
    is_for_us = name in ("swarmdesk", "settings", "limits", "prices")
    for key, value in table.items():
        is_a_limit = key.startswith(("max_run_", "max_day_"))
        is_unmistakable = is_a_limit or (key, value) == ("mode", "plan")
        if key in SETTINGS and SETTINGS[key].guard and (is_for_us or is_unmistakable):
            return key
    return None


def _default_home() -> Path:
    import platformdirs

    return platformdirs.user_data_path("swarmdesk", appauthor=False).resolve()


def _checked_workspace(folder: Path) -> Path:
    folder = folder.resolve()
    if Path.home().resolve().is_relative_to(folder):
        raise UsageError(
            f"The workspace {folder} holds your whole home folder. "
            "Choose a narrower one, such as ~/Swarmdesk."
        )
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"The workspace {folder} is a file. Choose a folder.")
    return folder
