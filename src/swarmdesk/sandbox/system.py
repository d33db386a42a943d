"""What a program gets from this machine: its system, read-only, and an environment without keys."""

import contextlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from swarmdesk.core.config_files import read_text, write_private
from swarmdesk.core.settings import Settings
from swarmdesk.sandbox.program import Backend, Mount
from swarmdesk.sandbox.uv import find_uv

_SYSTEM = ("/usr", "/opt", "/nix/store", "/var/lib/texmf", "/var/cache/fontconfig")
_ALWAYS_THERE = tuple(map(Path, ("/bin", "/sbin", "/lib", "/lib64")))
# Not all of /etc, which also holds passwords, host keys and services' settings.
_ETC = """alternatives ld.so.* passwd group nsswitch.conf hosts host.conf resolv.conf gai.conf
    localtime timezone os-release protocols services mime.types magic terminfo fonts papersize
    ssl/certs ssl/cert.pem ssl/openssl.cnf pki/tls/certs pki/tls/cert.pem pki/ca-trust
    ca-certificates crypto-policies java* python3* perl R texmf ImageMagick* libreoffice"""
_PARTS_OF_A_PREFIX = ("bin", "lib", "lib64", "include", "pyvenv.cfg")
_OURS = Path("/run/swarmdesk")
_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"
_USER_VARIABLES = ("HOME", "USER", "LOGNAME", "TMPDIR", "LANG", "SSH_AUTH_SOCK")
_CERTIFICATES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")


def system_mounts(settings: Settings, backend: Backend, *, network: bool) -> list[Mount]:
    """The machine's programs and libraries, uv, and the user's name for git."""
    mounts = []
    if identity := _git_identity_file(settings):
        mounts.append(Mount(identity, _OURS / "gitconfig", "read"))
    if backend.image:
        return mounts
    if uv := find_uv(settings):
        mounts.append(Mount(uv, _OURS / "bin" / "uv", "read"))
    # A service's account may have its home in /opt.
    places = [
        Path(each) for each in _SYSTEM if each == "/usr" or not Path.home().is_relative_to(each)
    ]
    places += _etc()
    extra = []
    for prefix in _python_prefixes():
        extra += [prefix / part for part in _PARTS_OF_A_PREFIX]
    if network:
        extra += map(Path, _given(settings, _CERTIFICATES).values())
    for place in extra:
        covered = (*places, *_ALWAYS_THERE, *settings.folders)
        if place.is_absolute() and not any(map(place.is_relative_to, covered)):
            places.append(place)
    # A kit has its workspace elsewhere, and still needs an interpreter that lies in it.
    for place in extra:
        if place == place.resolve() and any(map(place.is_relative_to, settings.folders)):
            places.append(place)
    return mounts + [Mount(place.resolve(), place, "read") for place in places if place.exists()]


def environment(settings: Settings, backend: Backend, *, network: bool) -> dict[str, str]:
    """A program's variables. None is inherited that could hold a key."""
    variables = {
        "HOME": "/tmp",
        "LANG": "C.UTF-8",
        "TZ": settings.timezone.key,
        "TERM": "dumb",
        "NO_COLOR": "1",
        "PAGER": "cat",
        "GIT_TERMINAL_PROMPT": "0",
        "MPLBACKEND": "Agg",
        "PYTHONUNBUFFERED": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    if network or not backend.isolates:
        variables |= _given(settings, (*_PROXIES, *map(str.lower, _PROXIES)))
        variables |= {} if backend.image else _given(settings, _CERTIFICATES)
    interpreter = Path(sys.executable).parent
    if not backend.isolates:
        uv = find_uv(settings)
        path = [interpreter, settings.environment.get("PATH", _PATH), *([uv.parent] if uv else [])]
        return variables | _given(settings, _USER_VARIABLES) | {"PATH": ":".join(map(str, path))}
    # uv's cache and its downloaded interpreters would not outlast the program.
    variables |= {"UV_LINK_MODE": "copy", "UV_PYTHON_DOWNLOADS": "never"}
    variables["GIT_CONFIG_GLOBAL"] = str(_OURS / "gitconfig")
    if not network:
        variables["UV_OFFLINE"] = "1"
    if not backend.image:
        variables["PATH"] = f"{interpreter}:{_OURS / 'bin'}:{_PATH}"
    return variables


def _given(settings: Settings, names: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name in names if (value := settings.environment.get(name))}


@cache
def _etc() -> list[Path]:
    found = []
    for pattern in _ETC.split():
        found += sorted(Path("/etc").glob(pattern))
    return found


def _python_prefixes() -> Iterator[Path]:
    """The environment, its base, and each installation on the chain of links between them."""
    yield from map(Path, (sys.prefix, sys.base_prefix))
    program = Path(sys.executable)
    while program.is_symlink():
        program = Path(os.path.normpath(program.parent / program.readlink()))
        yield program.parent.parent
    yield program.resolve().parent.parent


def _git_identity_file(settings: Settings) -> Path | None:
    """The user's name and address and no more of their git settings, so that commits are theirs."""
    if not (text := _git_identity(settings.environment.get("HOME"))):
        return None
    file = settings.home / "sandbox" / "gitconfig"
    if read_text(file) != text:
        write_private(file, text)
    return file


@cache
def _git_identity(_home: str | None) -> str:
    lines = []
    if git := shutil.which("git"):
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            command = [
                git,
                "config",
                "--global",
                "--includes",
                "--get-regexp",
                r"^user\.(name|email)$",
            ]
            found = subprocess.run(command, capture_output=True, text=True, cwd="/", timeout=10)
            for line in found.stdout.splitlines():
                key, _, value = line.removeprefix("user.").partition(" ")
                escaped = value.replace("\\", "\\\\").replace('"', '\\"')
                lines.append(f'\t{key} = "{escaped}"\n')
    return "[user]\n" + "".join(lines) if lines else ""
