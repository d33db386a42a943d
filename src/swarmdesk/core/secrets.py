"""Keeping the values of keys out of results, events, errors and logs.

- Swarmdesk's keys and passwords, and every value in `.env` whose name or look is that of a secret,
  appear as `[secret:NAME]` in results, events, errors and logs.
- So do those in a project's `.env`, private keys, `.netrc` and cloud credentials, once a tool or
  code meets the file. Editing such a file keeps its real values, and any other call that would
  write a mask is refused.
- Not masked: a value under six characters, unless it stands beside its name as in `DB_PASSWORD=`
  in such a file; a secret that a tool has encoded, and what a tool's child
  process writes straight to the terminal.
"""

import json
import re
import threading
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

# Shorter values, such as the "none" given to a local server, would mask ordinary words.
SHORTEST_SECRET = 6
_SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|COOKIE|WEBHOOK)S?(_|$)"
    r"|(^|_)(PW|PWD|PAT|SK|AUTH|DSN|SALT|PEPPER)$|(?<!BY)(?<!COM)PASS$",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*+:([^@\s]{1,2000}+)@")
_QUERY_SECRET = re.compile(r"[?&][\w-]*(?:key|token|secret|password)=([^&#\s]+)", re.IGNORECASE)
_CONNECTION_SECRET = re.compile(r"; ?\w{0,20}(?:key|secret|password|pwd)=([^;]+)", re.IGNORECASE)
_WEBHOOK_SECRET = re.compile(r"^https?://(?=\S*hook)\S*/([\w-]{20,})/?$")
_RANDOM_LOOKING = re.compile(
    r"(?=.*\d)(?=.*[A-Za-z])[\w+=-]{20,}"
    r"|(?=.*\d)(?=.*[A-Z])[A-Za-z\d+][A-Za-z\d+/]{39}(?:[A-Za-z\d+/]*==?)?"  # Base64, as at AWS.
    r"|(?:eyJ[\w-]+|SG)(?:\.[\w-]+){2}"  # A JSON Web Token, or SendGrid's key.
    r"|(?:[sr]k_(?:live|test)_|sk-|gh[pos]_|xox[abp]-)[\w-]{10,}"
)
_PLAIN_NAME = re.compile(r"(MODEL|_ID|HOME|HOSTS?|TIMEZONE)$")
_PLACEHOLDERS = {"ollama", "lm-studio", "not-needed", "changeme", "swarmdesk"}


def find_secrets(values: Mapping[str, str]) -> dict[str, str]:
    """Those of the variables that hold a secret, judged by name and by the look of the value."""
    secrets = {}
    for name, value in values.items():
        if password := _URL_PASSWORD.search(value):
            secrets[name] = unquote(password.group(1))
        elif _SECRET_NAME.search(name):
            if not name.endswith("_TOKENS"):
                secrets[name] = value
        elif in_query := _QUERY_SECRET.search(value):
            secrets[name] = unquote(in_query.group(1))
        elif part := _CONNECTION_SECRET.search(value) or _WEBHOOK_SECRET.search(value):
            secrets[name] = part.group(1)
        elif _RANDOM_LOOKING.fullmatch(value) and not _PLAIN_NAME.search(name):
            secrets[name] = value
    return {name: value for name, value in secrets.items() if _is_worth_masking(value)}


def _is_worth_masking(value: str) -> bool:
    return len(value) >= SHORTEST_SECRET and value not in _PLACEHOLDERS


class Masker:
    """Replaces each secret, also in its JSON and URL spellings, with `[secret:NAME]`."""

    _lock = threading.Lock()

    def __init__(self, secrets: Mapping[str, str]) -> None:
        self._masks = _longest_first(_masks_of(secrets))

    def learn(self, secrets: Mapping[str, str]) -> None:
        """Mask these too, here and in the logs. A value that is known keeps its mask."""
        for masker in (self, process_masker):
            with self._lock:
                masker._masks = _longest_first(_masks_of(secrets) | masker._masks)

    def text(self, text: str) -> str:
        for secret, mask in self._masks.items():
            text = text.replace(secret, mask)
        return text

    def data(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, Mapping):
            return {self.data(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.data(item) for item in value]
        return value

    def mask_in(self, text: str) -> str | None:
        return next((mask for mask in self._masks.values() if mask in text), None)

    def split_stream(self, text: str) -> tuple[str, str]:
        """Split streamed text into what is safe to show and a tail that may begin a secret."""
        text = self.text(text)
        held = 0
        for secret in self._masks:
            for size in range(held + 1, min(len(secret), len(text) + 1)):
                if text.endswith(secret[:size]):
                    held = size
        return text[: len(text) - held], text[len(text) - held :]


class _GrowingMasker(Masker):
    """Masks the secrets of every agency that this process has loaded."""

    def add(self, other: Masker) -> None:
        with self._lock:
            self._masks = _longest_first(self._masks | other._masks)

    def clear(self) -> None:
        self._masks = {}


def _masks_of(secrets: Mapping[str, str]) -> dict[str, str]:
    masks = {}
    for name, value in secrets.items():
        for spelling in (value, json.dumps(value)[1:-1], quote(value, safe="")):
            masks[spelling] = f"[secret:{name}]"
    return masks


def _longest_first(masks: Mapping[str, str]) -> dict[str, str]:
    return {secret: masks[secret] for secret in sorted(masks, key=len, reverse=True)}


process_masker = _GrowingMasker({})
"""For logs and prints, which belong to no one run: a process may play runs of several agencies."""
