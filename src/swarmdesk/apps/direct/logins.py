"""The direct accounts that the user has connected. Their passwords are kept apart."""

import contextlib
import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from swarmdesk.apps.accounts import Account, NotConnectedError
from swarmdesk.call import Call
from swarmdesk.core import passwords
from swarmdesk.core.config_files import read_text, write_private
from swarmdesk.core.errors import UsageError
from swarmdesk.core.settings import Settings

FILE = "servers.json"


@dataclass(frozen=True, kw_only=True)
class Login(Account):
    """An account on an IMAP or CalDAV server."""

    app: str
    address: str
    user: str
    url: str
    smtp: str = ""
    alias: str | None = None

    @property
    def id(self) -> str:
        """The same after connecting again, so that undo and approvals still find it."""
        digest = hashlib.sha256(f"{self.address.casefold()} {self.url}".encode()).hexdigest()
        return f"{self.app}_{digest[:8]}"

    @property
    def name(self) -> str:
        return self.alias or self.address

    @property
    def owner(self) -> str:
        return self.address

    @property
    def label(self) -> str:
        return f"{self.alias} ({self.address})" if self.alias else self.address

    @property
    def tag(self) -> str:
        return self.id[-4:]

    @property
    def names(self) -> tuple[str, ...]:
        return self.name, self.address, self.id

    def for_rules(self, call: Call) -> tuple[str, tuple[str, ...]]:
        return self.label, self.names

    def password(self, settings: Settings) -> str:
        if password := passwords.load(settings.home, self.id, fresh=True):
            return password
        raise NotConnectedError(
            f"The password of {self.address} cannot be read. Unlock the system's keyring, or run "
            f"`{self.reconnect_command}`."
        )

    @property
    def reconnect_command(self) -> str:
        return f"swarmdesk connect {self.app} --address {self.address} --again"


def stored(settings: Settings) -> list[Login]:
    """In the order that they were connected. The practice office has none."""
    if settings.practice:
        return []
    path = settings.home / FILE
    try:
        return [Login(**each) for each in json.loads(read_text(path) or "[]")]
    except (ValueError, TypeError):
        raise UsageError(
            f"{path} is damaged. Delete it, and connect your accounts again."
        ) from None


def save(settings: Settings, login: Login, password: str) -> bool:
    """Add an account, or replace it. True if the keyring holds its password."""
    with _changing(settings) as logins:
        in_keyring = passwords.save(settings.home, login.id, password)
        logins[:] = [*(each for each in logins if each.id != login.id), login]
    return in_keyring


def remove(settings: Settings, login: Login) -> None:
    """Forget an account and its password."""
    with _changing(settings) as logins:
        logins[:] = [each for each in logins if each.id != login.id]
        passwords.forget(settings.home, login.id)


@contextlib.contextmanager
def _changing(settings: Settings) -> Iterator[list[Login]]:
    from filelock import FileLock

    path = settings.home / FILE
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with FileLock(path.with_suffix(".lock")):
        logins = stored(settings)
        yield logins
        write_private(path, json.dumps([asdict(each) for each in logins], indent=1))
