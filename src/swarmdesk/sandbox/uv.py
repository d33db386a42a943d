"""Finding the installer uv, and fetching it on the first need."""

import configparser
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs

from swarmdesk.call import Call
from swarmdesk.core.errors import ToolError
from swarmdesk.core.settings import Settings, builtin_agency

_INSTALL_SECONDS = 300
# What uv calls each of pip's settings.
_INDEX_SETTINGS = {
    "UV_DEFAULT_INDEX": None,
    "UV_INDEX": None,
    "UV_INDEX_URL": "PIP_INDEX_URL",
    "UV_EXTRA_INDEX_URL": "PIP_EXTRA_INDEX_URL",
    "UV_FIND_LINKS": "PIP_FIND_LINKS",
    "UV_NATIVE_TLS": None,
    "UV_OFFLINE": None,
}


def find_uv(settings: Settings) -> Path | None:
    """A uv that is already here, if there is one."""
    launcher = settings.environment.get("SWARMDESK_LAUNCHER")
    checkouts = [*([Path(launcher).parent] if launcher else []), builtin_agency()]
    folders = [
        *map(Path, os.get_exec_path()),
        Path(sys.executable).parent,
        *(checkout / ".tools" / "bin" for checkout in checkouts),
        _own(settings).parent,
    ]
    found = (folder / "uv" for folder in folders if folder.is_absolute())
    return next((program.resolve() for program in found if _is_binary(program)), None)


def ensure_uv(call: Call) -> None:
    """It blocks while uv is installed."""
    if find_uv(call.settings):
        return
    target = _own(call.settings)
    call.progress(f"Installing uv into {target.parent}, once.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        pip = [f"{scratch}/bin/python", "-I", "-m", "pip", "install", "--only-binary=:all:", "uv"]
        for command in ([sys.executable, "-I", "-m", "venv", scratch], pip):
            if call.stopped.is_set():
                return
            try:
                subprocess.run(
                    command, capture_output=True, text=True, check=True, timeout=_INSTALL_SECONDS
                )
            except (OSError, subprocess.SubprocessError) as error:
                said = str(getattr(error, "stderr", None) or error).strip().splitlines()[-1]
                raise ToolError(
                    f"uv could not be installed ({said}). The user can install it and put it on PATH."
                ) from error
        shutil.move(f"{scratch}/bin/uv", target)


def index_settings(settings: Settings) -> dict[str, str]:
    """Where the user gets their packages, as uv reads it."""
    variables = {}
    for name, pip_name in _INDEX_SETTINGS.items():
        if value := settings.get(name):
            variables[name] = value
        elif pip_name and (value := settings.get(pip_name)):
            variables[name] = ",".join(value.split()) if name == "UV_FIND_LINKS" else value
    # Else the name of a private package would be looked up on the public index.
    if variables.keys().isdisjoint(("UV_DEFAULT_INDEX", "UV_INDEX_URL")):
        if index := _pips_index(settings):
            variables["UV_INDEX_URL"] = index
    return variables


def _pips_index(settings: Settings) -> str | None:
    folders = [Path("/etc"), Path.home() / ".pip", platformdirs.user_config_path("pip")]
    files = [folder / "pip.conf" for folder in (*folders, Path.home() / ".config" / "pip")]
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read([*files, settings.get("PIP_CONFIG_FILE") or os.devnull], encoding="utf-8")
    except (configparser.Error, UnicodeError):
        raise ToolError(
            "pip.conf cannot be read. The user can check it: `pip config list`."
        ) from None
    for section in ("install", "global"):
        for option in ("index-url", "index_url"):
            if index := parser.get(section, option, fallback=None):
                return index
    return None


def _own(settings: Settings) -> Path:
    return settings.home / "bin" / "uv"


def _is_binary(program: Path) -> bool:
    """A version manager's shim is a script, which would not work in the sandbox."""
    try:
        with program.open("rb") as file:
            return os.access(program, os.X_OK) and file.read(2) != b"#!"
    except OSError:
        return False
