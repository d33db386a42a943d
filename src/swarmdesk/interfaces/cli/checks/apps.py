"""The accounts and the Composio key. With `--apps`, each account is tried."""

import argparse
from collections.abc import Iterator
from typing import Any

from swarmdesk.apps.composio import actions, wire
from swarmdesk.apps.composio.client import App
from swarmdesk.apps.composio.gateway import NO_KEY, ConnectedAccount, Gateway
from swarmdesk.apps.direct import connecting, logins
from swarmdesk.apps.direct.logins import Login
from swarmdesk.apps.times import working_hours
from swarmdesk.core.errors import ToolError
from swarmdesk.core.settings import Settings
from swarmdesk.core.text import one_line
from swarmdesk.interfaces.cli.checks import Finding
from swarmdesk.runtime.desk import Desk


def apps(desk: Desk, arguments: argparse.Namespace) -> Iterator[Finding]:
    """Which accounts are connected and, with `--apps`, whether each answers."""
    settings = desk.settings
    working_hours(settings)
    direct = logins.stored(settings)
    yield from (_sign_in(settings, login, really=arguments.apps) for login in direct)
    if not settings.get("COMPOSIO_API_KEY"):
        hint = "" if direct else " Other mail needs none: run `swarmdesk connect imap`."
        yield Finding("apps", "problem" if arguments.apps and not direct else "note", NO_KEY + hint)
        return
    if not arguments.apps:
        yield Finding("apps", "note", "A Composio key is set. `doctor --apps` tries each app.")
        return
    with Gateway(settings) as gateway:
        accounts = gateway.accounts()
        if not accounts:
            yield Finding("apps", "note", "No app is connected. Try `swarmdesk connect gmail`.")
        for name in sorted({account.toolkit for account in accounts}):
            own = [account for account in accounts if account.toolkit == name]
            if active := [account for account in own if account.active]:
                yield from (_read(gateway, account) for account in active)
                yield from _schemas(gateway, name)
            else:
                state = own[0].status.lower()
                yield Finding(name, "problem", f"It is {state}. Run `swarmdesk connect {name}`.")


def _sign_in(settings: Settings, login: Login, *, really: bool) -> Finding:
    try:
        password = login.password(settings)
        if not really:
            return Finding(
                login.app, "note", f"{login.label} is connected. `doctor --apps` tries it."
            )
        connecting.sign_in(settings, login, password)
    except ToolError as error:
        return Finding(login.app, "problem", f"{login.label}: {one_line(str(error), 500)}")
    return Finding(login.app, "ok", f"{login.label} signs in")


def _read(gateway: Gateway, account: ConnectedAccount) -> Finding:
    name = account.toolkit
    try:
        ours = wire.toolkits().get(name)
        if (read := ours.identity[:2] if ours else _some_read(gateway, name)) is None:
            return Finding(name, "note", f"{account.name} is connected, and has no plain read.")
        App(gateway, name, account).execute(*read, read=True)
    except ToolError as error:
        return Finding(name, "problem", f"{account.name}: {one_line(str(error), 400)}")
    return Finding(name, "ok", f"{account.name} answered {read[0]}")


def _some_read(gateway: Gateway, name: str) -> tuple[str, dict[str, Any]] | None:
    """An action that only reads and needs no arguments, best one about the user."""
    plain = []
    for action in gateway.tools(toolkit_slug=name, include_deprecated=False, limit=1000):
        required = (action.get("input_parameters") or {}).get("required")
        if actions.effect_of(action) == "read" and not required:
            plain.append(action["slug"])
    about_the_user = ("AUTHENTICATED_USER", "PROFILE", "ABOUT", "_ME")
    plain.sort(key=lambda slug: (not slug.endswith(about_the_user), len(slug)))
    return (plain[0], {}) if plain else None


def _schemas(gateway: Gateway, name: str) -> Iterator[Finding]:
    if name not in wire.toolkits():
        return
    ours = wire.toolkits()[name].actions
    live = {each["slug"]: each for each in gateway.tools(tool_slugs=",".join(ours), limit=100)}
    faults = []
    for slug, action in ours.items():
        if slug not in live:
            faults.append(f"{slug} no longer exists")
            continue
        for change in wire.drift(action, live[slug].get("input_parameters") or {}):
            faults.append(f"{slug} has changed: {change}")
    for fault in sorted(faults):
        yield Finding(name, "problem", f"{fault}. Upgrade Swarmdesk, or report this.")
    if not faults:
        yield Finding(name, "ok", f"{len(ours)} actions take the arguments that Swarmdesk sends")
