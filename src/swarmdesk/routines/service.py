"""Keeping a worker running as the user's own systemd or launchd service."""

import plistlib
import shutil
import subprocess
import sys
from pathlib import Path

from swarmdesk.core.config_files import write_private
from swarmdesk.core.errors import UsageError
from swarmdesk.core.settings import Settings

NAME = "swarmdesk"
LABEL = "swarmdesk.worker"


def unit_file(settings: Settings) -> Path:
    """Where this system's service manager looks for it."""
    if sys.platform == "darwin":
        return Path.home() / "Library" / "LaunchAgents" / f"{LABEL}.plist"
    config = Path(settings.environment.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return config / "systemd" / "user" / f"{NAME}.service"


def install(settings: Settings) -> Path:
    """Write the unit, and start it now and at each login. It holds no key."""
    if settings.practice:
        raise UsageError("The practice office needs no service. Leave out --practice.")
    manager, path = _manager(), unit_file(settings)
    command = [sys.executable, "-P", "-m", "swarmdesk", "worker"]
    command += ["--workspace", str(settings.workspace)]
    command += ["--agency", settings.named_agency] if settings.named_agency else []
    variables = {"SWARMDESK_HOME": str(settings.home), "PATH": settings.environment.get("PATH", "")}
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and not (kept := path.with_name(f"{path.name}.before")).exists():
        shutil.copy(path, kept)  # The user may have written it by hand.
    if manager == "launchctl":
        plist = {"Label": LABEL, "ProgramArguments": command, "EnvironmentVariables": variables}
        write_private(
            path,
            plistlib.dumps(
                {**plist, "RunAtLoad": True, "KeepAlive": True, "ExitTimeOut": 30}
            ).decode(),
        )
        subprocess.run([manager, "unload", path], capture_output=True, check=False)
        _run(manager, "load", "-w", str(path))
    else:
        write_private(path, _systemd_unit(command, variables))
        for words in (("daemon-reload",), ("enable", NAME), ("restart", NAME)):
            _run(manager, "--user", *words)
    return path


def left_behind(settings: Settings) -> list[str]:
    """The settings that only this shell has, which the service would go without."""
    passed_on = {
        "SWARMDESK_HOME",
        "SWARMDESK_WORKSPACE",
        "SWARMDESK_LAUNCHER",
        *settings.env_values,
    }
    unseen = []
    for name in sorted(settings.environment.keys() - passed_on):
        if name.startswith("SWARMDESK_") or name.endswith(("_API_KEY", "DEFAULT_MODEL")):
            unseen.append(name)
    return unseen


def remove(settings: Settings) -> None:
    """Stop the service, and delete its unit."""
    path = unit_file(settings)
    if not path.exists():
        raise UsageError("No service is installed. `swarmdesk service install` sets one up.")
    if (manager := _manager()) == "launchctl":
        _run(manager, "unload", str(path))
    else:
        _run(manager, "--user", "disable", "--now", NAME)
    path.unlink()


def _systemd_unit(command: list[str], variables: dict[str, str]) -> str:
    def quoted(word: str) -> str:
        for sign, escaped in (("\\", "\\\\"), ('"', '\\"'), ("%", "%%"), ("\n", "\\n")):
            word = word.replace(sign, escaped)
        return f'"{word}"'

    start = " ".join(map(quoted, command)).replace("$", "$$")
    environment = " ".join(quoted(f"{name}={value}") for name, value in variables.items())
    return (
        "[Unit]\nDescription=Swarmdesk's reminders, routines and mail for later\n\n"
        f"[Service]\nExecStart={start}\nEnvironment={environment}\n"
        "KillMode=mixed\nRestart=always\nRestartSec=10\n\n[Install]\nWantedBy=default.target\n"
    )


def _manager() -> str:
    name = "launchctl" if sys.platform == "darwin" else "systemctl"
    if not shutil.which(name):
        raise UsageError(
            f"This system has no {name}. Have its own service manager run `swarmdesk worker`."
        )
    return name


def _run(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=120)
    if done.returncode:
        raise UsageError(
            f"`{' '.join(command)}` failed: {done.stderr.strip() or done.returncode}. "
            "Run this from your own login, or keep `swarmdesk worker` running by hand."
        )
