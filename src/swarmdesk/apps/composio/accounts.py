"""Naming Composio's accounts, choosing the one that acts, and signing in to one."""

import contextlib
import json
import re
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from swarmdesk.apps.accounts import PROVIDERS, default_name
from swarmdesk.apps.composio import wire
from swarmdesk.apps.composio.gateway import ConnectedAccount, Gateway, RefusedError
from swarmdesk.core.config_files import write_private
from swarmdesk.core.errors import ToolError, UsageError
from swarmdesk.core.settings import Settings
from swarmdesk.core.text import did_you_mean, one_line

SIGNING_IN = ("INITIALIZING", "INITIATED")
ADDRESSED = {*PROVIDERS["mail"], *PROVIDERS["calendar"]}
"""The apps whose accounts are known by a mail address."""
_LINK_SECONDS = 8 * 60  # Composio's links last ten minutes, and the user needs some of them.
_POLL_SECONDS = 1.0
_OTHER_NAMES = {
    "mail": "gmail",
    "googlemail": "gmail",
    "calendar": "googlecalendar",
    "gcal": "googlecalendar",
    "drive": "googledrive",
    "sheets": "googlesheets",
    "docs": "googledocs",
}
_WELL_KNOWN = (*_OTHER_NAMES.values(), "slack", "github", "notion", "outlook", "imap", "caldav")


@dataclass(frozen=True)
class SignIn:
    """A link at which the user connects an app, and the account that it will activate."""

    app: str
    account_id: str
    url: str | None
    """None where the account is connected already."""


def app_slug(name: str) -> str:
    """Composio's name for an app, from such spellings as `Google Calendar` or `calendar`."""
    slug = re.sub(r"\s+|^google[-_]", lambda m: m.group().strip().rstrip("-_"), name.lower())
    if not re.fullmatch(r"[a-z0-9_-]{1,100}", slug):
        raise UsageError(f"{one_line(name, 40)!r} is not an app. Name one such as gmail or slack.")
    return _OTHER_NAMES.get(slug, slug)


def apps_like(name: str, known: Sequence[str]) -> str:
    """A hint at the apps that a misspelt name may mean."""
    return did_you_mean(name, sorted({*known, *_WELL_KNOWN} - {name}), 2, 0.7)


def identity(gateway: Gateway, account: ConnectedAccount, *, look_up: bool = True) -> str | None:
    """Whose account it is, such as its address, where the app will say."""
    if known := _recall(gateway.settings).get(f"identity {account.id}"):
        return str(known)
    found = None
    if account.active and look_up:
        with contextlib.suppress(ToolError):
            found = _ask_identity(gateway, account)
    if found:
        with _remembering(gateway.settings) as memory:
            memory[f"identity {account.id}"] = found
    return found


def known_addresses(settings: Settings) -> list[str]:
    """The identities that were looked up before and are mail addresses."""
    known = (
        str(value) for name, value in _recall(settings).items() if name.startswith("identity ")
    )
    return [each for each in known if "@" in each and len(each.split()) == 1]


def label(gateway: Gateway, account: ConnectedAccount, *, look_up: bool = True) -> str:
    """The account as a person would know it."""
    if account.alias:
        return account.alias
    owner = identity(gateway, account, look_up=look_up)
    return f"{owner} ({account.id})" if owner else account.id


def named(
    gateway: Gateway, accounts: Sequence[ConnectedAccount], name: str
) -> ConnectedAccount | None:
    """The account with this id, name or address. An active one is preferred."""
    wanted, ordered = name.strip().casefold(), sorted(accounts, key=lambda each: not each.active)
    for account in ordered:
        if wanted in (account.id.casefold(), (account.alias or account.id).casefold()):
            return account
    for account in ordered:
        if owner := (identity(gateway, account) or "").casefold():
            if wanted in (owner, f"{owner} ({account.id.casefold()})"):
                return account
    return None


def choose(
    gateway: Gateway, app: str, wanted: str | None, argument: str
) -> ConnectedAccount | None:
    """The account that is to act, which may have expired. None if the app has no account."""
    wanted = wanted or default_name(gateway.settings, app)
    for recent in (True, False):
        accounts = gateway.accounts(app, recent=recent)
        active = [account for account in accounts if account.active]
        chosen = named(gateway, accounts, wanted) if wanted else next(iter(active), None)
        if not accounts:
            return None
        if chosen and chosen.active:
            break
    if not active or (chosen and (wanted or len(active) == 1)):
        return chosen or accounts[0]
    names = ", ".join(label(gateway, account) for account in active)
    if wanted:
        raise ToolError(f"{app} has no account named {wanted!r}. Its accounts are: {names}.")
    raise ToolError(
        f"{app} has several accounts and no default: {names}. Ask the user which one, and give it "
        f"as `{argument}`. They can set a default with `swarmdesk connect {app} --name NAME "
        "--default`."
    )


def start_sign_in(
    gateway: Gateway, app: str, name: str | None = None, *, again: bool = False
) -> SignIn:
    """A link for the app, unless it is connected. A link that is still open is given again."""
    accounts = gateway.accounts(app)
    wanted = name or default_name(gateway.settings, app)
    same = named(gateway, accounts, wanted) if wanted else None
    current = same if name or same else next((each for each in accounts if each.active), None)
    if current and current.active and not again:
        return SignIn(app, current.id, None)
    if same and same.active and not name:
        same = None  # An account that works gives up its name only when the user names it.
    name = same.alias if same else name
    key = f"link {gateway.settings.get('COMPOSIO_BASE_URL')} {gateway.user} {app} {name}"
    with _remembering(gateway.settings) as memory:
        earlier = memory.get(key)
        if earlier and time.time() - earlier["made"] < _LINK_SECONDS:
            if any(a.id == earlier["account"] and a.status in SIGNING_IN for a in accounts):
                return SignIn(app, earlier["account"], earlier["url"])
        for account in accounts:
            if account.abandoned:  # Or a routine would leave one behind at each run.
                with contextlib.suppress(ToolError):
                    gateway.remove(account.id)
        if same and same.alias:
            # No two accounts of an app may share a name, so the new one takes it over.
            with contextlib.suppress(ToolError):
                gateway.unname(same.id)
        reply = _link(gateway, app, name)
        account_id, url = str(reply.get("connected_account_id")), reply.get("redirect_url")
        if not url:
            raise ToolError(f"Composio gave no sign-in link for {app}. Try again later.")
        memory[key] = {"account": account_id, "url": url, "made": time.time()}
    return SignIn(app, account_id, url)


def await_sign_in(
    gateway: Gateway, account_id: str, seconds: float, stop: threading.Event
) -> ConnectedAccount | None:
    """The account once it has left the sign-in, or None if time ran out or `stop` was set."""
    deadline = time.monotonic() + seconds
    while True:
        account = next((each for each in gateway.accounts() if each.id == account_id), None)
        if account and account.status not in SIGNING_IN:
            gateway.forget_accounts()
            return account
        if time.monotonic() >= deadline or stop.wait(_POLL_SECONDS):
            return None


def _link(gateway: Gateway, app: str, name: str | None) -> dict[str, Any]:
    try:
        return gateway.link(app, name)
    except RefusedError as error:
        if error.status not in (400, 404, 422):
            raise
        known: list[str] = []
        with contextlib.suppress(ToolError):
            known = gateway.toolkits()
        if app in (*known, *_WELL_KNOWN):
            raise
        hint = apps_like(app, known) or "The apps are listed at https://composio.dev/toolkits."
        cause = f"Composio has no app named {app!r}." if known else f"{error}."
        raise UsageError(f"{cause} {hint}") from error


def _ask_identity(gateway: Gateway, account: ConnectedAccount) -> str | None:
    toolkit = wire.toolkits().get(account.toolkit)
    if toolkit is None:
        return None
    slug, arguments, keys = toolkit.identity
    data = gateway.execute(slug, arguments, read=True, account=account.id, glance=True)
    data = (data.get("response_data") or data) if isinstance(data, dict) else {}
    answers = [str(data[key]) for key in keys if data.get(key)]
    return (
        one_line(" at ".join(answers[:1] if account.toolkit in ADDRESSED else answers), 100) or None
    )


def _recall(settings: Settings) -> dict[str, Any]:
    # Only a cache: whatever is lost is asked for again.
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(json.loads((settings.state_folder / "accounts.json").read_bytes()))
    return {}


@contextlib.contextmanager
def _remembering(settings: Settings) -> Iterator[dict[str, Any]]:
    from filelock import FileLock

    path = settings.state_folder / "accounts.json"
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with FileLock(path.with_suffix(".lock")):
        memory = _recall(settings)
        yield memory
        write_private(path, json.dumps(memory))
