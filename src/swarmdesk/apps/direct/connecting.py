"""Connecting a direct account: find its servers, sign in, and only then save anything.

- A password goes to the system's keyring, else to `passwords.json` in the home, which only you can
  read. It is masked, and out of reach of tools and the sandbox.
- The servers of iCloud, Fastmail, Yahoo and Gmail are known. Others are found by autoconfig and
  DNS, which sends the address's domain to that domain and to Thunderbird's directory. A server that
  only DNS places in another domain must be confirmed.
- Certificates are always verified. `imap://` and `smtp://` must upgrade with STARTTLS, except on
  loopback.
"""

import re
from dataclasses import dataclass

from swarmdesk.apps.accounts import checked_name
from swarmdesk.apps.direct import logins
from swarmdesk.apps.direct.discovery import Found, find_servers
from swarmdesk.apps.direct.known import known_provider
from swarmdesk.apps.direct.logins import Login
from swarmdesk.apps.direct.servers import Server, WrongPasswordError
from swarmdesk.core.errors import FieldError, ToolError, UsageError, blaming
from swarmdesk.core.secrets import Masker
from swarmdesk.core.settings import Settings
from swarmdesk.core.text import one_line

_ADDRESS = re.compile(r"[^\s@<>,;:\"\\]+@[\w.-]+")


class RefusedPasswordError(ToolError):
    """The servers are right, and the password is not."""


@dataclass(frozen=True)
class Setup:
    """An account that still needs its password. Show `summary` before asking for it."""

    login: Login
    advice: str = ""
    doubtful: bool = False
    """The servers are in another domain, on the word of DNS alone. The user must confirm them."""

    @property
    def summary(self) -> str:
        servers = " and ".join(filter(None, (self.login.url, self.login.smtp)))
        return f"The password goes to {servers}. {self.advice}".strip()


def prepare(
    settings: Settings,
    app: str,
    address: str,
    *,
    user: str | None = None,
    url: str | None = None,
    smtp: str | None = None,
    name: str | None = None,
) -> Setup:
    """Work out the servers of an `imap` or `caldav` account. One that is connected keeps its own."""
    if settings.practice:
        raise UsageError("The practice office takes no real account. Leave out --practice.")
    address = address.strip()
    if not _ADDRESS.fullmatch(address):
        raise FieldError(
            "address", f"{one_line(address, 60)!r} is not an address such as you@example.com."
        )
    name = None if name is None else checked_name(name)
    own = [each for each in logins.stored(settings) if each.app == app]
    same = (each for each in own if each.address.casefold() == address.casefold())
    if known := next((each for each in same if url in (None, each.url)), None):
        found = Found(url=known.url, smtp=known.smtp, user=known.user)
    elif url and (smtp or app == "caldav"):
        found = Found(url=url)
    else:
        found = find_servers(app, address)
    login = Login(
        app=app,
        address=address,
        user=user or found.user or address,
        url=(url or found.url).strip(),
        smtp=(smtp or found.smtp).strip(),
        alias=name or (known.alias if known else None),
    )
    if any(each.name.casefold() == (name or "").casefold() and each.id != login.id for each in own):
        raise FieldError("name", f"Another {app} account is named {name}. Choose another name.")
    _check_servers(login)
    provider = known_provider(login.url)
    return Setup(login, found.advice or (provider.advice if provider else ""), found.doubtful)


def connect(settings: Settings, setup: Setup, password: str) -> bool:
    """Sign in, and save the account if that works. True if the keyring holds the password."""
    if not password or not password.isprintable():
        raise FieldError("password", "The password is empty, or holds a line break. Give it again.")
    login = setup.login
    try:
        sign_in(settings, login, password)
    except ToolError as error:
        cause = Masker({"PASSWORD": password} if len(password) > 5 else {}).text(str(error))
        cause = cause.replace(f", then run `{login.reconnect_command}`", ", and try again")
        kind = RefusedPasswordError if isinstance(error, WrongPasswordError) else ToolError
        raise kind(f"{cause} Nothing was saved.") from None
    return logins.save(settings, login, password)


def where_it_is_kept(in_keyring: bool) -> str:
    """For the user, once `connect` has saved the password."""
    place = (
        "the system's keyring"
        if in_keyring
        else "a file that only you can read, as there is no keyring"
    )
    return f"The password is in {place}."


def sign_in(settings: Settings, login: Login, password: str) -> None:
    """Try the password on each of the account's servers."""
    seconds = settings.number("SWARMDESK_APP_TIMEOUT")
    if login.app == "caldav":
        from swarmdesk.apps.scheduling.providers.dav import DavClient

        client = DavClient(login, lambda: password, seconds)
        try:
            client.collections()
        finally:
            client.close()
        return
    from swarmdesk.apps.mail.providers import imap_session, smtp

    imap_session.sign_in(login, password, seconds).shutdown()
    smtp.hang_up(smtp.sign_in(login, password, seconds))


def _check_servers(login: Login) -> None:
    if login.app == "imap":
        Server.parse(login.url, "imap")
        with blaming("smtp"):
            Server.parse(login.smtp, "smtp")
    elif not ((server := Server.parse(login.url, "http")).secure or server.is_loopback):
        raise UsageError(f"{login.url} would carry the password in the clear. Use https://.")
