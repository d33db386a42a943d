"""Reading `mcp.json`.

- `command`, `args`, `cwd`: a server on standard input and output. It starts in the folder of
  `mcp.json`, outside the sandbox. Beside its `env`, it inherits only `HOME`, `LOGNAME`, `PATH`,
  `SHELL`, `TERM` and `USER`.
- `url`, `headers`: a server on streamable HTTP, or with `"type": "sse"` on the older transport. It
  may redirect only within its host. `oauth` takes `clientId`, `clientSecret` and `callbackPort`,
  where you must register `http://127.0.0.1:PORT/callback` yourself.
- `trustReadOnlyHints` makes a read of each tool that the server calls read-only. `timeout` is in
  seconds, or from 1000 up in milliseconds. `disabled` leaves the server out.
- `${NAME}`, `${NAME:-default}` and `${workspaceFolder}` are filled in. Comments and trailing commas
  are allowed.
- A tool is named `SERVER_TOOL`, and gives outside content. Audio and files are saved in
  `attachments/`, and `SERVER_read_resource` reads resources.
- A server starts when first needed, and anew if it dies or hangs. Its list of tools is kept for a
  day, or until `swarmdesk tools` asks again.
"""

import hashlib
import json
import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from swarmdesk.core.secrets import Masker, find_secrets
from swarmdesk.core.settings import Settings
from swarmdesk.tools.load_errors import shown
from swarmdesk.tools.manifests import ManifestError, line_of, parse_json, read_manifest
from swarmdesk.tools.spec import LoadError

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_KINDS: dict[str, tuple[Any, str]] = {
    "command": (str, "a text"),
    "url": (str, "a text"),
    "cwd": (str, "a text"),
    "args": (list, "a list"),
    "env": (dict, "an object"),
    "headers": (dict, "an object"),
    "oauth": (dict, "an object"),
    "timeout": (int | float, "a number of seconds"),
    "trustReadOnlyHints": (bool, "true or false"),
}


@dataclass(frozen=True, kw_only=True)
class ServerConfig:
    """One server, with its variables filled in."""

    name: str
    source: str
    line: int | None
    command: tuple[str, ...]
    """Empty for a server at a URL."""
    cwd: Path
    env: Mapping[str, str] = field(repr=False)
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    oauth: Mapping[str, str] = field(repr=False)
    home: Path
    sse: bool
    timeout: float | None
    trusted: bool
    """Whether the user believes its read-only hints."""
    files: tuple[Path, ...]
    """The programs that its command names."""
    masker: Masker
    key: str
    """Equal for two entries that reach the same server, running the same program."""

    @property
    def signs_in(self) -> bool:
        """Whether OAuth applies: the server is remote, and the entry gives no token of its own."""
        return bool(self.url) and "authorization" not in map(str.lower, self.headers)


def read_servers(file: Path, settings: Settings) -> tuple[list[ServerConfig], list[LoadError]]:
    """The file's servers, and an error for each entry that is at fault."""
    text = read_manifest(file)
    document = parse_json(text)
    entries = (
        document.get("mcpServers", document.get("servers")) if isinstance(document, dict) else 0
    )
    if not isinstance(entries, dict):
        raise ManifestError('It must have the form {"mcpServers": {"NAME": {...}}}.', 1)
    servers, errors = [], []
    for name, entry in entries.items():
        line = line_of(text, name)
        try:
            if not (isinstance(entry, dict) and entry.get("disabled") is True):
                servers.append(_server(name, entry, file, line, settings))
        except ManifestError as error:
            cause = f"The MCP server {name} {error}"
            errors.append(LoadError(shown(file, settings.agency), line, cause))
    return servers, errors


def _server(
    name: str, entry: Any, file: Path, line: int | None, settings: Settings
) -> ServerConfig:
    if not isinstance(entry, dict) or bool(entry.get("command")) == bool(entry.get("url")):
        raise ManifestError('needs either a "command" or a "url".')
    entry = {key: value for key, value in entry.items() if value is not None}
    for key, (kind, expected) in _KINDS.items():
        if key in entry and not isinstance(entry[key], kind):
            raise ManifestError(f'needs {expected} for "{key}".')
    _check_values(entry)
    used: dict[str, str] = {}

    def value_of(match: re.Match[str]) -> str:
        variable, default = match.groups()
        value = str(settings.workspace) if variable == "workspaceFolder" else settings.get(variable)
        if value is None and default is None:
            raise ManifestError(f"needs {variable}. Set it in .env.")
        used[variable] = value or default
        return used[variable]

    def expand(value: object) -> str:
        return _VARIABLE.sub(value_of, value if isinstance(value, str) else json.dumps(value))

    words = [entry["command"], *entry.get("args", ())] if entry.get("command") else []
    command = tuple(os.path.expanduser(expand(word)) for word in words)
    cwd = file.parent / os.path.expanduser(expand(entry.get("cwd", ".")))
    env = {key: expand(value) for key, value in entry.get("env", {}).items()}
    headers = {key: expand(value) for key, value in entry.get("headers", {}).items()}
    oauth = {key: expand(value) for key, value in entry.get("oauth", {}).items()}
    url = expand(entry.get("url", ""))
    if url and not url.startswith(("http://", "https://")):
        raise ManifestError('needs a "url" that starts with http:// or https://.')
    programs = (cwd / word for word in command if word.endswith((".py", ".js", ".mjs", ".ts")))
    files = tuple(Path(os.path.normpath(each)) for each in programs if os.path.isfile(each))
    identity = [command, str(cwd), env, url, headers, [each.stat().st_mtime_ns for each in files]]
    identity.append(str(settings.home))  # Which holds the sign-in.
    credentials = {
        "MCP_AUTH" if key.lower() == "authorization" else key: value.rpartition(" ")[2]
        for key, value in headers.items()
    }
    timeout = entry.get("timeout", 0)
    return ServerConfig(
        name=re.sub(r"[^\w-]+", "_", name, flags=re.ASCII),
        source=shown(file, settings.agency),
        line=line,
        command=command,
        cwd=cwd,
        env=env,
        url=url,
        headers=headers,
        oauth=oauth,
        home=settings.home,
        sse=entry.get("type", entry.get("transport")) == "sse",
        # Some programs that read this file count in milliseconds.
        timeout=timeout / 1000 if timeout >= 1000 else max(timeout, 0) or None,
        trusted=entry.get("trustReadOnlyHints", False),
        files=files,
        masker=Masker(find_secrets({**credentials, **oauth, **env, **used})),
        key=hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32],
    )


def _check_values(entry: Mapping[str, Any]) -> None:
    timeout = entry.get("timeout", 0)
    if isinstance(timeout, bool) or not -math.inf < timeout < 1e15:
        raise ManifestError('needs a number of seconds for "timeout".')
    if None in entry.get("args", ()):
        raise ManifestError('has a null in "args". Give it a value, or remove it.')
    for key in ("env", "headers", "oauth"):
        for name, value in entry.get(key, {}).items():
            if value is None:
                raise ManifestError(
                    f'has null for {name} in "{key}". Give it a value, or remove it.'
                )
    port = entry.get("oauth", {}).get("callbackPort", 0)
    if type(port) is not int or not 0 <= port < 2**16:
        raise ManifestError('needs a port\'s number for "callbackPort".')
