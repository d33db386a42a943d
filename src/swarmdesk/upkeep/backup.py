"""A consistent copy of a live home, in one file that holds no passwords or keys.

- A backup is not encrypted. `restore` verifies it, and works on either database and under any user
  name. What was waiting or due asks again, since it may have gone since. Stop the old machine's
  worker first.
- Before each migration the records are saved in the home's `backups/`, for 30 days. A damaged
  database, or one from a later version, is named and left untouched.
- A deleted thread's text leaves SQLite's files, but not backups or PostgreSQL's logs. The record of
  a send outlives its thread, without its text.
- Each cache is held to 256 MB, and routines' news to 30 days.
"""

import contextlib
import json
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomlkit
from sqlalchemy import select

from swarmdesk.core import passwords, setting_names
from swarmdesk.core.config_files import read_text
from swarmdesk.core.errors import StoreError, UsageError
from swarmdesk.core.secrets import find_secrets
from swarmdesk.core.settings import Settings
from swarmdesk.store import archive
from swarmdesk.store.notes import Notes
from swarmdesk.store.schema import changes as changes_table
from swarmdesk.store.store import Store
from swarmdesk.workspace import changes, paths, secret_files
from swarmdesk.workspace.memories import Memories

_LOGINS = "servers.json"
ACCOUNT_FILES = ("accounts.json", _LOGINS)
TOML = "swarmdesk.toml"
_LAST = ("store", "last_backup")
_PLAIN_VARIABLES = {
    *map(setting_names.variable_of, setting_names.SETTINGS),
    *("OPENAI_BASE_URL", "COMPOSIO_USER_ID", "COMPOSIO_BASE_URL", "COMPOSIO_INSTANT"),
}
# Restored, these would lead back to the old records.
_OF_THIS_PLACE = ("SWARMDESK_HOME", "SWARMDESK_DATABASE_URL")
_COMMENTED_OUT = re.compile(r"""^[ \t]*#[# \t]*([\w.-]+) *= *["'](.+)["'].*\n?""", re.MULTILINE)


def back_up(settings: Settings, store: Store, file: Path) -> list[str]:
    """Write the backup. Gives what it leaves out, which must be entered again after a restore."""
    if file.exists() and not archive.is_backup(file):
        raise UsageError(f"{file} exists and is no backup. Name a new file, such as backup.zip.")
    if file.exists() and not last_backup(store):  # As on a new laptop, when `restore` was meant.
        raise UsageError(
            f"{file} is the backup of another home, so it was not replaced. "
            "Name a new file, or use `swarmdesk restore` to fill this home from it."
        )
    if not file.parent.is_dir():
        raise UsageError(f"There is no folder {file.parent}. Make it, or name another.")
    Memories(settings, store).all()  # Who wrote each can be told only on this machine.
    began, home = time.time(), settings.state_folder
    variables, toml, left_out = _plain_settings(settings)
    members: dict[str, Path | str] = {TOML: toml} if toml else {}
    members |= {name: home / name for name in ACCOUNT_FILES if (home / name).is_file()}
    facts: dict[str, Any] = {
        "created": began,
        "home": str(settings.home),
        "workspace": str(settings.workspace),
        "agency": None if settings.builtin else str(settings.agency),
        "practice": settings.practice,
        "variables": variables,
        "enter_again": [*left_out, *_passwords(settings)],
    }
    try:
        with archive.scratch(home) as folder:
            with store.database.read():  # It puts the database's failures into words.
                archive.snapshot(store.database.engine, folder / archive.RECORDS)
            with changes.lock(settings):
                members |= _undo_copies(settings, store, folder)
            archive.write(file, {archive.RECORDS: folder / archive.RECORDS, **members}, **facts)
    except OSError as error:
        raise StoreError(
            f"The backup was not written ({error.strerror}). "
            f"Check the space and permissions of {file.parent} and {home}."
        ) from error
    note_backup(store.shared_notes, file, began)
    return list(facts["enter_again"])


def note_backup(shared_notes: Notes, file: Path, made: float) -> None:
    """Record the home's latest backup: one that it wrote, or the one that it was restored from."""
    shared_notes.set(*_LAST, {"time": made, "file": str(file)})


def last_backup(store: Store) -> dict[str, Any] | None:
    """The `time` and `file` of the latest."""
    found: dict[str, Any] | None = store.shared_notes.get(*_LAST)
    return found


def _undo_copies(settings: Settings, store: Store, folder: Path) -> dict[str, Path]:
    """The copies that the snapshot in `folder` refers to, but for those of files of secrets."""
    guarded, copies = store.shared_notes.all(secret_files.KNOWN), {}
    with archive.opened(folder / archive.RECORDS) as records:
        of_files = select(changes_table.c.data).where(changes_table.c.kind == changes.CHANGE)
        for data in records.scalars(of_files.where(changes_table.c.undone.is_(None))):
            if not data.get("copy") or data["path"] in guarded:
                continue
            copy = changes.copies_folder(settings) / data["copy"]
            if copy.is_file() and not secret_files.holds_secrets(data["path"]):
                copies[f"{paths.COPIES}/{data['copy']}"] = copy
    # A link keeps a copy that is pruned while the file is being written.
    for number, (name, copy) in enumerate(copies.items()):
        with contextlib.suppress(OSError):  # Some drives have no hard links.
            os.link(copy, folder / str(number))
            copies[name] = folder / str(number)
    return copies


def _plain_settings(settings: Settings) -> tuple[dict[str, str], str, list[str]]:
    """The variables and the TOML text that may be kept, and the names of those that may not.

    A user's own agency has its settings in its folder, which they copy as a whole.
    """

    def is_plain(name: str, value: object) -> bool:
        text = str(value)
        return name not in _OF_THIS_PLACE and settings.masker.text(text) == text

    variables, left_out = {}, []
    for name, value in settings.env_values.items():
        if name in _PLAIN_VARIABLES and is_plain(name, value):
            variables[name] = value
        else:
            left_out.append(name)
    toml = tomlkit.parse(read_text(settings.toml_file))
    for key, value in settings.toml.items():
        if not is_plain(setting_names.variable_of(key), value):
            del toml[key]
            left_out.append(f"{key} in {TOML}")
    left_out += [name for name in _keys_in_use(settings) if name not in left_out]
    if not settings.builtin:
        return {}, "", left_out
    text = _COMMENTED_OUT.sub(_unless_secret, tomlkit.dumps(toml))
    return variables, settings.masker.text(text), left_out


def _unless_secret(setting: re.Match[str]) -> str:
    """A key that is commented out may still work."""
    line, name, value = setting.group(0, 1, 2)
    return "" if find_secrets({name: value}) else line


def _keys_in_use(settings: Settings) -> Iterator[str]:
    for name, value in settings.environment.items():
        is_ours = name.startswith("SWARMDESK_") or name.endswith("_API_KEY")
        if is_ours and settings.masker.text(value) != value:
            yield name


def _passwords(settings: Settings) -> list[str]:
    logins = json.loads(read_text(settings.state_folder / _LOGINS) or "[]")
    named = [f"the {each['app']} password of {each['address']}" for each in logins]
    if any(key.startswith("mcp-") for key in passwords.saved_keys(settings.state_folder)):
        named.append("the sign-ins to MCP servers")
    return named
