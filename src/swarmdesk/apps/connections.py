"""Which apps are connected, and the links that connect the others.

`manage_connections` serves the agents. The other functions serve the interfaces, and block.
"""

import threading
from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any

from swarmdesk.apps.accounts import DIRECT, PROVIDERS, checked_name, default_name
from swarmdesk.apps.composio import accounts as naming
from swarmdesk.apps.composio.accounts import SignIn
from swarmdesk.apps.composio.gateway import NO_KEY, ConnectedAccount, Gateway, gateway_of
from swarmdesk.apps.direct import logins
from swarmdesk.apps.direct.logins import Login
from swarmdesk.call import Call
from swarmdesk.core.config_files import update_env, update_toml
from swarmdesk.core.errors import NotFoundError, SwarmdeskError, UsageError
from swarmdesk.core.results import ToolResult, to_json
from swarmdesk.core.settings import Settings


@dataclass(frozen=True)
class Connection:
    """An account, as the user's list of them shows it."""

    app: str
    id: str
    name: str
    status: str
    default: bool
    """Whether it acts when no account is named."""


def manage_connections(
    call: Call, toolkits: Sequence[str], *, reinitiate_all: bool = False
) -> ToolResult:
    """Each toolkit's state, with a sign-in link where one is needed. With none, all accounts."""
    settings = call.settings
    direct = logins.stored(settings)
    if not toolkits:
        listed = [
            {"toolkit": each.app, "account": each.name, "status": "ACTIVE"} for each in direct
        ]
        if settings.get("COMPOSIO_API_KEY") or not direct:
            for each in gateway_of(call).accounts():
                listed.append(
                    {"toolkit": each.toolkit, "account": each.name, "status": each.status}
                )
        return ToolResult(to_json(listed) if listed else "No app is connected yet.")
    states: dict[str, dict[str, object]] = {}
    for name in toolkits:
        meant = {"mail": "imap", "email": "imap", "calendar": "caldav"}.get(
            name.lower(), name.lower()
        )
        names = [each.name for each in direct if each.app == meant]
        try:
            if names:
                states[meant] = {"status": "active", "accounts": names}
            elif name.lower() in DIRECT:  # A password must never pass through the model.
                states[meant] = {
                    "status": "needs sign-in",
                    "tell_the_user": f"Run swarmdesk connect {meant}",
                }
            elif (app := naming.app_slug(name)) not in states:
                states[app] = _state(gateway_of(call), app, again=reinitiate_all)
        except SwarmdeskError as error:
            states[name] = {"status": "failed", "error": str(error)}
    failed = any(state["status"] == "failed" for state in states.values())
    return ToolResult(to_json(states), is_error=failed)


def accounts(settings: Settings) -> list[Connection]:
    """Every account: the direct ones, and with a key those at Composio."""
    if not settings.get("COMPOSIO_API_KEY"):
        return direct_accounts(settings)
    direct = logins.stored(settings)
    with _gateway(settings) as gateway:
        found = sorted(gateway.accounts(), key=lambda each: (each.toolkit, not each.active))
        own = [_direct(settings, login, direct, found) for login in direct]
        return own + [_connection(gateway, account, found) for account in found]


def direct_accounts(settings: Settings) -> list[Connection]:
    """Those that are reached with a password. Nothing is asked of Composio."""
    direct = logins.stored(settings)
    return [_direct(settings, login, direct, []) for login in direct]


def begin_sign_in(
    settings: Settings, app: str, *, name: str | None = None, again: bool = False
) -> SignIn:
    """Begin a sign-in, unless the app (or its account called `name`) is connected already."""
    name = checked_name(name) if name else None
    with _gateway(settings) as gateway:
        return naming.start_sign_in(gateway, naming.app_slug(app), name, again=again)


def poll(settings: Settings, account_id: str) -> Connection:
    """One account, as it now stands."""
    for connection in accounts(settings):
        if connection.id == account_id:
            return connection
    raise no_such_account(account_id)


def no_such_account(account_id: str) -> NotFoundError:
    """The error for an id that no connection has."""
    return NotFoundError(f"There is no account {account_id}. See `swarmdesk connections`.")


def wait(
    settings: Settings,
    account_id: str,
    *,
    seconds: float = 600,
    stop: threading.Event | None = None,
) -> Connection:
    """Return once the user has signed in."""
    with _gateway(settings) as gateway:
        account = naming.await_sign_in(gateway, account_id, seconds, stop or threading.Event())
        if account is None:
            raise SwarmdeskError("The sign-in is not finished. Connect again to go on with it.")
        if not account.active:
            raise SwarmdeskError(
                f"The sign-in to {account.toolkit} ended as {account.status.lower()}. "
                "Connect again, and allow the access that it asks for."
            )
        return _connection(gateway, account, gateway.accounts())


def make_default(settings: Settings, connection: Connection, name: str | None = None) -> None:
    """Save the choice under `name`, which outlives a new sign-in, or else under the id."""
    app = connection.app
    # Another provider's default would still win if it came first.
    earlier = []
    for apps in map(list, PROVIDERS.values()):
        if app in apps:
            earlier += apps[: apps.index(app)]
    for each in () if settings.practice else (*earlier, app):
        variable = f"SWARMDESK_{each.upper()}_ACCOUNT"
        if settings.environment.get(variable, "").strip():
            raise UsageError(
                f"{variable} was set where Swarmdesk was started, and that wins. Unset it there."
            )
    _forget_defaults(settings, [*earlier, app])
    choice = {f"{app}_account": name or connection.id}
    update_toml(settings.choices_file, lambda document: document.update(choice))


def disconnect(settings: Settings, app: str, account: str | None = None) -> Connection:
    """Remove an account, and with it any default that named it."""
    app = naming.app_slug(app)
    return (
        _remove_login(settings, app, account) if app in DIRECT else _remove(settings, app, account)
    )


def _remove_login(settings: Settings, app: str, name: str | None) -> Connection:
    direct = logins.stored(settings)
    if not (own := [each for each in direct if each.app == app]):
        raise NotFoundError(f"{app} is not connected. See `swarmdesk connections`.")
    meant = [each for each in own if name is None or _is_named(each, name)]
    if len(meant) != 1:
        names = ", ".join(each.label for each in own)
        raise UsageError(f"Say which {app} account to remove, with --name. They are: {names}.")
    removed = _direct(settings, meant[0], direct, [])
    logins.remove(settings, meant[0])
    if _is_named(meant[0], default_name(settings, app) or ""):
        _forget_defaults(settings, [app])
    return removed


def _remove(settings: Settings, app: str, account: str | None) -> Connection:
    with _gateway(settings) as gateway:
        everything = gateway.accounts()
        own = [each for each in everything if each.toolkit == app]
        if not own:
            hint = naming.apps_like(app, [each.toolkit for each in everything])
            raise NotFoundError(f"{app} is not connected. {hint or 'See `swarmdesk connections`.'}")
        chosen = naming.named(gateway, own, account) if account else own[0]
        if chosen is None or (account is None and len(own) > 1):
            names = ", ".join(f"{each.name} ({each.status.lower()})" for each in own)
            raise UsageError(f"Say which {app} account to remove, with --name. They are: {names}.")
        removed = _connection(gateway, chosen, own)
        was_default = naming.named(gateway, own, default_name(settings, app) or "") == chosen
        gateway.remove(chosen.id)
        if was_default:
            _forget_defaults(settings, [app])
        return removed


def _state(gateway: Gateway, app: str, *, again: bool) -> dict[str, object]:
    if url := naming.start_sign_in(gateway, app, again=again).url:
        return {"status": "needs sign-in", "give_the_user_this_link": url}
    active = [each.name for each in gateway.accounts(app, recent=True) if each.active]
    return {"status": "active", "accounts": active}


def _forget_defaults(settings: Settings, apps: Sequence[str]) -> None:
    def change(document: MutableMapping[str, Any]) -> None:
        for app in apps:
            document.pop(f"{app}_account", None)

    if any(default_name(settings, app) for app in apps):
        update_toml(settings.choices_file, change)
    variables = {f"SWARMDESK_{app.upper()}_ACCOUNT" for app in apps} & settings.env_values.keys()
    if variables and not settings.practice:
        update_env(settings.env_file, dict.fromkeys(variables))


def _is_named(login: Login, name: str) -> bool:
    return name.strip().casefold() in (each.casefold() for each in login.names)


def _is_default(settings: Settings, app: str, *, is_named: bool, working: Sequence[str]) -> bool:
    """`working` holds the app of each working account. Mail and calendar have one default each."""
    for rivals in [list(apps) for apps in PROVIDERS.values() if app in apps] or [[app]]:
        deciding = next((each for each in rivals if default_name(settings, each)), None)
        if (
            is_named
            if deciding == app
            else not deciding and [e for e in working if e in rivals] == [app]
        ):
            return True
    return False


def _working(direct: Sequence[Login], others: Sequence[ConnectedAccount]) -> list[str]:
    return [each.app for each in direct] + [each.toolkit for each in others if each.active]


def _direct(
    settings: Settings, login: Login, direct: Sequence[Login], others: Sequence[ConnectedAccount]
) -> Connection:
    is_named = _is_named(login, default_name(settings, login.app) or "")
    default = _is_default(settings, login.app, is_named=is_named, working=_working(direct, others))
    return Connection(login.app, login.id, login.label, "ACTIVE", default)


def _connection(
    gateway: Gateway, account: ConnectedAccount, among: Sequence[ConnectedAccount]
) -> Connection:
    settings, own = gateway.settings, [each for each in among if each.toolkit == account.toolkit]
    wanted = default_name(settings, account.toolkit)
    is_named = bool(wanted) and naming.named(gateway, own, wanted or "") == account
    working = _working(logins.stored(settings), among) if account.active else []
    default = _is_default(settings, account.toolkit, is_named=is_named, working=working)
    owner = naming.identity(gateway, account)
    name = f"{account.alias} ({owner})" if account.alias and owner else owner or account.name
    return Connection(account.toolkit, account.id, name, account.status, default)


def _gateway(settings: Settings) -> Gateway:
    if not settings.get("COMPOSIO_API_KEY"):
        raise UsageError(NO_KEY)
    return Gateway(settings)
