"""Files that by convention hold secrets. Once one has been met, its values are masked in every run."""

import contextlib
import fnmatch
import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from swarmdesk.call import Call
from swarmdesk.core.errors import ToolError
from swarmdesk.core.secrets import SHORTEST_SECRET, Masker, find_secrets
from swarmdesk.formats import text as encodings
from swarmdesk.formats.files import MB, FileError
from swarmdesk.store.notes import Notes
from swarmdesk.workspace import disk

KNOWN = "file.secret"
"""The kind of the shared notes that name these files, and copies of them. They hold no values."""
_NAMES = (
    *(".env", ".env~", ".env.*", ".env-*", ".env_*", "*.env", ".envrc", ".dev.vars", ".flaskenv"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "*.pem", "*.key", "*.p8", "*.ppk"),
    *(".netrc", "_netrc", ".pgpass", ".git-credentials", ".npmrc", ".pypirc", ".my.cnf"),
    *("credentials", "*credentials*.json", "credentials.*", "*service[-_]account*.json"),
    *("*serviceaccount*.json", "client_secret*.json", "token.json", "*adminsdk*.json"),
    *("secrets.toml", "secrets.y*ml", "secrets.json", "*.tfvars", "kubeconfig*"),
    *(".s3cfg", ".boto", "rclone.conf", "*accesskeys*.csv", "*_credentials.csv", "rootkey*.csv"),
)
_NAME = re.compile("|".join(map(fnmatch.translate, _NAMES)), re.IGNORECASE)
_IN_FOLDERS = tuple(
    os.path.normpath(each) for each in ("/.kube/config", "/.docker/config.json", "/.aws/config")
)
_SAMPLES = (".example", ".sample", ".template", ".dist", ".pub", ".py", ".js", ".ts", ".md")
_KEY_SUFFIXES = ("", ".json", ".txt", ".asc", ".priv", ".private", ".rsa", ".bak", ".old")
_LARGEST_KEY, _LARGEST_MEMBER, _MOST_MEMBERS = 16_384, 65_536, 10_000
_ZIP_START = b"PK\x03\x04"
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])([\w.-]{1,100})["']?[ \t]*[=:][ \t]*"""
    r"""(?:"((?:[^"\\]|\\.){0,8000})"|'([^']{0,8000})'|([^\s{\[][^\r\n]*))"""
)
_COMMENT = re.compile(r"\s#")
_NAMES_A_PLACE = re.compile(r"_(file|path|dir|token_uri)$|^token_uri$", re.IGNORECASE)
_LOGIN_PASSWORD = re.compile(r"(?<!\S)password[ \t]+(?![=:])\"?([^\s\"]+)")
_POSTGRES_PASSWORD = re.compile(r"^[^:\n#]+:(?:\d+|\*):[^:\n]+:[^:\n]+:([^\r\n]+)", re.MULTILINE)
_SHORT_PASSWORD = re.compile(
    r"""\b(\w{0,60}(?:PASSWORD|PASSWD|_PASS|_PWD?|_PIN|SECRET))[ \t]*=[ \t]*"""
    r"""(["']?)(?!true|false|null|none)[^\s"']{3,5}\2(?=\s|$)""",
    re.IGNORECASE,
)
_AWS_ROW = re.compile(r"\b(?:AKIA|ASIA)[A-Z0-9]{16},([A-Za-z0-9/+]{40})")
_URL_PASSWORD = re.compile(r"://[^/:@\s]{0,200}:([^@\s/]{1,500})@")
_KEY_BODY = re.compile(
    r"PRIVATE KEY(?: BLOCK)?-----(.*?)(?:-----END|\Z)|Private-Lines: \d+(.*?)(?:Private-MAC|\Z)",
    re.DOTALL,
)
_KEY_LINE = re.compile(r"[A-Za-z0-9+/=]{8,}")
_MASK = re.compile(r"\[secret:[^\]\s]+\]")
_STOCK_VALUES = {
    *("password", "postgres", "secret", "example", "default", "required", "optional"),
    *("enabled", "disabled", "production", "development", "localhost"),
}
"""Masked, these would hide ordinary words and protect nothing."""


def holds_secrets(path: str | Path) -> bool:
    """Judged by its name alone."""
    name = str(path).rpartition(os.sep)[2]
    if str(path).endswith(_IN_FOLDERS):
        return True
    return bool(_NAME.match(name)) and not name.lower().endswith(_SAMPLES)


def guard(call: Call, files: Iterable[str | Path], *, named: str = "") -> None:
    """Mask from now on the secrets of those among `files` that hold any.

    `named` is the name by which the one file was asked for, which may be that of a link.
    """
    for file in files:
        if _may_hold_secrets(str(file)) or holds_secrets(named):
            _adopt(call, Path(os.path.realpath(file)))


def is_guarded(call: Call, path: Path) -> bool:
    """Whether the file has been found to hold secrets, or is a copy of one that has."""
    return bool(call.shared_notes.get(KNOWN, str(path)))


def guard_copy(call: Call, source: Path, target: Path) -> None:
    """Say that `source` is about to be copied or moved: its secrets stay so under another name."""
    if _may_hold_secrets(str(source)) or is_guarded(call, source):
        _adopt(call, source)
    if holds_secrets(source) or is_guarded(call, source):
        call.shared_notes.set(KNOWN, str(target), True)


def recall(notes: Notes, masker: Masker) -> None:
    """Teach a new run's masker the secrets of the files that earlier runs have met."""
    for name in notes.all(KNOWN):
        masker.learn(_secrets_at(Path(name)))


def unmasked(call: Call, path: Path, text: str) -> str:
    """`text` with the file's real values in place of their masks."""
    masker = call.settings.masker
    if not masker.mask_in(text):
        return text
    values: dict[str, set[str]] = {}
    for value in _secrets_at(path).values():
        values.setdefault(masker.text(value), set()).add(value)

    def real(mask: re.Match[str]) -> str:
        found = values.get(mask.group(), set())
        if len(found) != 1:
            raise FileError(
                "invalid",
                f"{mask.group()} stands for a secret that is not this file's own, so it cannot be "
                "written here. Edit only the other parts of the file.",
            )
        return next(iter(found))

    return _MASK.sub(real, text)


def check_still_hidden(old: bytes, new: bytes) -> None:
    """Refuse a change after which a secret would stand in the file without being known as one."""
    text = _decoded(new)
    masked = Masker(_secrets_in(text)).text(text)
    for name, value in _secrets_in(_decoded(old)).items():
        if value in masked:
            raise FileError(
                "invalid",
                f"After this change the value of {name} would no longer be masked. Keep it under "
                "a name that says it is a secret, such as one that ends in _KEY.",
            )


def _may_hold_secrets(path: str) -> bool:
    """Private keys go by any name, so a small file that could be one is looked into."""
    suffix = os.path.splitext(path)[1].lower()
    if holds_secrets(path) or suffix == ".zip":
        return True
    if suffix in _KEY_SUFFIXES:
        with contextlib.suppress(OSError, ToolError):
            status = os.stat(path)
            if stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_KEY:
                with disk.open_file(Path(path)) as file:
                    return b"PRIVATE KEY" in file.read(_LARGEST_KEY)
    return False


def _adopt(call: Call, path: Path) -> None:
    if secrets := _secrets_at(path):
        call.settings.masker.learn(secrets)
        if not is_guarded(call, path):
            call.shared_notes.set(KNOWN, str(path), True)


def _secrets_at(path: Path) -> dict[str, str]:
    # What cannot be opened here cannot be opened by the tool either.
    with contextlib.suppress(OSError, ToolError), disk.open_file(path) as file:
        head = file.read(MB)
        if head.startswith(_ZIP_START):
            return _secrets_in("\n".join(_secret_members(file)))
        return _secrets_in(_decoded(head))
    return {}


def _secret_members(file: BinaryIO) -> Iterator[str]:
    """The texts of the files of secrets in a zip. What cannot be unpacked reaches no model."""
    import zipfile

    room = MB
    with contextlib.suppress(Exception), zipfile.ZipFile(file) as archive:
        for member in archive.infolist()[:_MOST_MEMBERS]:
            # The other methods unpack without a bound, however little is asked for.
            is_bounded = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            if room > 0 and is_bounded and holds_secrets(os.path.normpath(f"/{member.filename}")):
                with contextlib.suppress(Exception), archive.open(member) as opened:
                    room -= len(data := opened.read(min(room, _LARGEST_MEMBER)))
                    yield _decoded(data)


def _decoded(data: bytes) -> str:
    encoding = encodings.detect(data)
    return data[len(encoding.bom) :].decode(encoding.codec, "replace") if encoding else ""


def _secrets_in(text: str) -> dict[str, str]:
    secrets: dict[str, str] = {}
    known = set(_STOCK_VALUES)
    for name, value in _candidates(text):
        if len(value) >= SHORTEST_SECRET and value not in known and not value.startswith("${"):
            known.add(value)
            secrets[f"{name}_{len(secrets) + 1}" if name in secrets else name] = value
    return secrets


def _candidates(text: str) -> Iterator[tuple[str, str]]:
    # A key is masked line by line, since it is also read and searched that way.
    for bodies in _KEY_BODY.findall(text):
        for line in "".join(bodies).replace("\\n", "\n").split():
            if _KEY_LINE.fullmatch(line):
                yield "PRIVATE_KEY", line
    for name, double_quoted, single_quoted, bare in _ASSIGNMENT.findall(text):
        value = double_quoted or single_quoted or _COMMENT.split(bare)[0].strip()
        if not _NAMES_A_PLACE.search(name) and "-----BEGIN" not in value:
            yield from find_secrets({re.sub(r"\W", "_", name): value}).items()
    for setting in _SHORT_PASSWORD.finditer(text):  # Alone, it would be found in ordinary words.
        yield setting[1], setting[0].rstrip()
    for key in _AWS_ROW.findall(text):
        yield "AWS_SECRET_ACCESS_KEY", key
    for pattern in (_LOGIN_PASSWORD, _POSTGRES_PASSWORD, _URL_PASSWORD):
        for password in pattern.findall(text):
            yield "PASSWORD", password
