"""The Settings page: the model, keys, preferences and saved rules. No key is ever read back."""

import re
import threading
from collections.abc import Callable, MutableMapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from swarmdesk.apps.times import working_hours
from swarmdesk.core import setting_names
from swarmdesk.core.config_files import read_toml, update_toml
from swarmdesk.core.errors import FieldError, NotFoundError, SwarmdeskError, blaming
from swarmdesk.core.settings import Settings
from swarmdesk.core.text import well_formed
from swarmdesk.interfaces import setup
from swarmdesk.interfaces.channels.quiet_hours import is_quiet
from swarmdesk.interfaces.web.context import WARMED_UP, Server
from swarmdesk.models import embedded
from swarmdesk.models.local_servers import running_models
from swarmdesk.models.spec import is_configured, model_spec

router = APIRouter(prefix="/settings", include_in_schema=False)

_CHECKS: dict[str, Callable[[Settings], object]] = {
    "user_name": str,
    "signature": str,
    "timezone": lambda settings: settings.timezone,
    "working_hours": working_hours,
    "quiet_hours": is_quiet,
    "mode": lambda settings: settings.mode,
    **{
        name: partial(Settings.number, name=f"SWARMDESK_{name.upper()}")
        for name in setting_names.LIMITS
    },
}
"""What the page can change, by its name in swarmdesk.toml, and what raises if its value is bad."""
_KEY_NAME = re.compile(r"(?!SWARMDESK_)[A-Z][A-Z0-9_]{0,80}_(KEY|TOKEN|SECRET)")
_USUAL_KEYS = ("COMPOSIO_API_KEY",)
_writing = threading.Lock()

Text = Annotated[str, Field(max_length=5_000)]


class Preference(BaseModel):
    """A setting's value. It is locked where the environment would override a change."""

    value: str
    locked: bool = Field(description="The environment or a flag sets it, and would win.")


class Key(BaseModel):
    """Whether a key is set. Its value never leaves the server."""

    name: str
    is_set: bool
    locked: bool


class ModelChoice(BaseModel, extra="forbid"):
    """A model to try and then save."""

    kind: Literal["openai", "provider", "server", "embedded"]
    model: Text = ""
    url: Text = ""
    key: Text = Field("", description="Empty keeps the saved one, unless the server is another.")
    anyway: bool = Field(False, description="Keep one that answers and calls no tool.")


class Shown(BaseModel):
    """All that the Settings page shows."""

    preferences: dict[str, Preference]
    keys: list[Key]
    model: str | None
    provider: str | None
    allow: list[str]
    effects: dict[str, str]


class NewKey(BaseModel, extra="forbid"):
    """A key to check and then save."""

    name: Text
    key: Text


@router.get("")
def read_settings(server: Server) -> Shown:
    """Values are given as they were written, so that a wrong one can be seen and mended."""
    settings = server.desk.settings
    chosen = replace(settings, toml=read_toml(settings.choices_file))
    saved = sorted(filter(_KEY_NAME.fullmatch, settings.env_values))
    return Shown(
        preferences={name: _preference(settings, name) for name in _CHECKS},
        keys=[
            Key(name=name, is_set=bool(settings.get(name)), locked=bool(_fixed(settings, name)))
            for name in dict.fromkeys([*_USUAL_KEYS, *saved])
        ],
        model=settings.model if is_configured(settings) else None,
        provider=_provider(settings),
        allow=chosen.strings("allow"),
        effects=dict(chosen.effects),
    )


@router.patch("", status_code=204)
def change_settings(server: Server, changes: dict[str, Text]) -> None:
    """Save all of these or none. An empty one goes back to its default."""
    settings, values = server.desk.settings, setup.Values()
    for name, text in changes.items():
        if name not in _CHECKS:
            raise FieldError(name, f"{name[:40]} cannot be changed here. Edit swarmdesk.toml.")
        variable = f"SWARMDESK_{name.upper()}"
        value = "\\n".join(well_formed(text).strip().splitlines()) or None
        check_savable(settings, {variable: value}, name)
        if value:
            with blaming(name):
                _CHECKS[name](setup.with_values(settings, {variable: value}))
        values[variable] = value
    save(settings, values)


@router.get("/models")
def list_models(server: Server) -> dict[str, Any]:
    """What can be chosen, with the models that servers on this machine offer now."""
    settings = server.desk.settings
    running = [{"server": s, "url": u, "model": m} for s, u, m in running_models(settings)]
    return {
        "openai": setup.openai_model(settings),
        "providers": setup.PROVIDERS,
        "running": running,
        "download": embedded.DEFAULT_SIZE,
        "has_openai_key": "OPENAI_API_KEY" in settings.env_values,
    }


@router.put("/model", dependencies=[WARMED_UP])
def choose_model(server: Server, choice: ModelChoice) -> list[str]:
    """Save a model once it has called a tool. Gives what was assumed about it."""
    from swarmdesk.runtime.model_trial import NoToolCallError, try_model

    notes: list[str] = []

    def check(candidate: Settings) -> None:
        try:
            notes.extend(try_model(candidate).notes)
        except NoToolCallError as error:
            if not choice.anyway:
                raise FieldError("anyway", str(error)) from None

    settings = server.desk.settings
    _save_if_proved(settings, _values_of(settings, choice), check)
    return notes


@router.put("/keys", status_code=204, dependencies=[WARMED_UP])
def save_key(server: Server, given: NewKey) -> None:
    """Composio's is tried first. Others belong to tools, which report a bad one."""
    name = _key_name(given.name)
    with blaming("key"):
        if not (key := setup.pasted_key(name, given.key)):
            raise FieldError("key", "The key is empty. Paste it here.")
    check = setup.check_composio if name == "COMPOSIO_API_KEY" else str
    _save_if_proved(server.desk.settings, {name: key}, check)


@router.delete("/keys/{name}", status_code=204)
def remove_key(server: Server, name: str) -> None:
    """Take a key out of the saved settings."""
    settings, values = server.desk.settings, setup.Values({_key_name(name): None})
    check_savable(settings, values, "name")
    save(settings, values)


@router.delete("/allow", status_code=204)
def revoke_rule(server: Server, rule: str) -> None:
    """Ask again for what an "Always allow" let through."""

    def change(document: MutableMapping[str, Any]) -> None:
        rules = document.get("allow", [])
        if rules == rule:
            del document["allow"]
        elif isinstance(rules, str) or rule not in rules:
            raise NotFoundError("That rule is no longer saved.")
        while isinstance(rules, list) and rule in rules:
            rules.remove(rule)

    with _writing:
        update_toml(server.desk.settings.choices_file, change)


@router.delete("/effects", status_code=204)
def revoke_effect(server: Server, tool: str) -> None:
    """Give a tool back the effect that it declares."""
    with _writing:
        update_toml(
            server.desk.settings.choices_file, lambda toml: toml.get("effects", {}).pop(tool, None)
        )


def check_savable(settings: Settings, values: setup.Values, field: str) -> None:
    """Refuse what would be saved and then not hold."""
    for variable, value in values.items():
        if _fixed(settings, variable) not in (None, value):
            raise FieldError(
                field,
                f"{variable} was set where Swarmdesk was started, and that wins. "
                "Unset it there, and start Swarmdesk again.",
            )
        if value and ("${" in value or "\0" in value):
            raise FieldError(field, "A setting cannot hold ${, which stands for another's value.")


def save(settings: Settings, values: setup.Values) -> None:
    """What is removed goes from swarmdesk.toml too, or it would show through."""
    removed = {setting_names.key_of(name) for name, value in values.items() if value is None}

    def drop(document: MutableMapping[str, Any]) -> None:
        for key in removed:
            document.pop(key, None)

    with _writing:
        if removed & settings.toml.keys():
            update_toml(settings.toml_file, drop)
        setup.save(settings, values)


def _values_of(settings: Settings, choice: ModelChoice) -> setup.Values:
    if choice.kind == "embedded":
        return {"DEFAULT_MODEL": "local"}
    model, url = choice.model.strip(), choice.url.strip().rstrip("/")
    if not model or not model.isprintable():
        raise FieldError("model", "Type the model's name.")
    if choice.kind == "openai" and "/" in model:
        raise FieldError("model", "That is not one of OpenAI's. Choose its provider above.")
    if choice.kind == "server" and not re.fullmatch(r"https?://\S+", url):
        raise FieldError("url", "Write it in full, such as http://localhost:8000/v1.")
    with blaming("model"):
        variable = setup.key_variable(model) if choice.kind == "provider" else "OPENAI_API_KEY"
    with blaming("key"):
        key = setup.pasted_key(variable, choice.key)

    values = setup.NO_SERVER | {"DEFAULT_MODEL": model}
    if choice.kind == "server":
        values = setup.server_values(url, model)
    # A saved key goes only where it has gone before.
    moves = (settings.get("OPENAI_BASE_URL") or "").rstrip("/") != (values["OPENAI_BASE_URL"] or "")
    if not key and not (moves and variable == "OPENAI_API_KEY"):
        key = settings.get(variable) or ""
    if not key and choice.kind == "openai":
        raise FieldError("key", "OpenAI needs a key. Paste it here.")
    values[variable] = key or None
    if moves:  # The old server's key must not pass for OpenAI's.
        values.setdefault("OPENAI_API_KEY", None)
    return values


def _save_if_proved(
    settings: Settings, values: setup.Values, check: Callable[[Settings], object]
) -> None:
    check_savable(settings, values, "")
    candidate = setup.with_values(settings, values)
    try:
        check(candidate)
    except SwarmdeskError as error:
        cause = candidate.masker.text(str(error))
        raise FieldError(error.field or _field_in(cause), f"{cause} Nothing was saved.") from None
    save(settings, values)


def _field_in(cause: str) -> str:
    hints = {"url": "BASE_URL", "model": "DEFAULT_MODEL", "key": "key"}
    return next((field for field, hint in hints.items() if hint.lower() in cause.lower()), "")


def _key_name(text: str) -> str:
    name = text.strip().upper()
    if not _KEY_NAME.fullmatch(name):
        raise FieldError("name", "Give the name that its tool asks for, such as BRAVE_API_KEY.")
    return name


def _preference(settings: Settings, name: str) -> Preference:
    variable = f"SWARMDESK_{name.upper()}"
    default = setting_names.NUMBERS.get(variable)
    value = settings.get(variable) or ("" if default is None else f"{default:.10g}")
    return Preference(value=value.replace("\\n", "\n"), locked=bool(_fixed(settings, variable)))


def _fixed(settings: Settings, variable: str) -> str | None:
    return replace(settings, env_values={}, toml={}).get(variable)


def _provider(settings: Settings) -> str | None:
    try:
        return model_spec(settings).provider
    except SwarmdeskError:  # The page offers the choice, which mends it.
        return None
