"""Connecting apps, and seeing and removing their accounts."""

import argparse
import contextlib
import getpass
import sys
from dataclasses import asdict

from swarmdesk.core.errors import UsageError
from swarmdesk.interfaces.channels import CHANNELS
from swarmdesk.interfaces.cli import console
from swarmdesk.interfaces.cli.commands import connect_channel, connect_mcp
from swarmdesk.interfaces.cli.options import Commands, open_desk

_APPS = (
    "imap or caldav with a password; telegram or slack-bot for your phone; mcp for an MCP server; "
    "or through Composio gmail, googlecalendar, outlook, slack…"
)
_DIRECT_FLAGS = ("address", "user", "imap", "smtp", "url", "password_stdin")


def register(commands: Commands) -> None:
    """Add `connect`, `connections` and `disconnect`."""
    parser = commands.add(
        "connect", connect, "Sign in to a mailbox, a calendar or an app.", json=True
    )
    parser.add_argument("app", help=_APPS)
    parser.add_argument("--name", help="a name for the account; a new name adds another account")
    parser.add_argument("--default", action="store_true", help="use it when none is named")
    parser.add_argument("--again", action="store_true", help="sign in even if it is connected")
    parser.add_argument("--no-wait", action="store_true", help="only print the link")
    direct = parser.add_argument_group("for imap and caldav")
    direct.add_argument("--address", help="your mail address, from which the servers are found")
    direct.add_argument("--user", help="the login, if it is not the address")
    direct.add_argument("--imap", metavar="URL", help="imaps://HOST:PORT, or imap:// for STARTTLS")
    direct.add_argument("--smtp", metavar="URL", help="smtps://HOST:PORT, or smtp:// for STARTTLS")
    direct.add_argument("--url", help="the calendar server's https:// address")
    direct.add_argument(
        "--password-stdin",
        "--token-stdin",
        action="store_true",
        help="read the password, or a bot's tokens, from a pipe",
    )
    # Else it would be taken for a short form of the flag above.
    direct.add_argument("--password", nargs="?", const="", help=argparse.SUPPRESS)

    commands.add("connections", list_connections, "Show each account and its state.", json=True)

    parser = commands.add("disconnect", disconnect, "Remove an app's account.", json=True)
    parser.add_argument("app", help=_APPS)
    parser.add_argument("--name", help="the account's name or id, where the app has several")


def connect(arguments: argparse.Namespace) -> int:
    """Sign in to an app, a chat channel or an MCP server. A password is never taken as a flag."""
    from swarmdesk.apps import connections

    if arguments.password is not None:
        raise UsageError("A password is never a flag, which others can see. Use --password-stdin.")
    if arguments.app.lower() in CHANNELS:
        return connect_channel.connect(arguments)
    if arguments.app.lower() == "mcp":
        return connect_mcp.connect(arguments)
    if arguments.app.lower() in ("imap", "caldav"):
        return _connect_directly(arguments, arguments.app.lower())
    if any(getattr(arguments, name) for name in _DIRECT_FLAGS):
        raise UsageError(
            f"{arguments.app} signs in through a link. For a password, connect imap or caldav."
        )
    with open_desk(arguments) as desk:
        settings = desk.settings
        sign_in = connections.begin_sign_in(
            settings, arguments.app, name=arguments.name, again=arguments.again
        )
        if sign_in.url is None:
            connection = connections.poll(settings, sign_in.account_id)
        else:
            if arguments.json:
                console.say_json(asdict(sign_in))
            else:
                console.say(f"Sign in to {sign_in.app} here: {sign_in.url}")
            if arguments.no_wait:
                if arguments.default:
                    console.tell("It is not the default yet. Sign in, then run this again.")
                return 0
            with _waiting_at(sign_in.url):
                connection = connections.wait(settings, sign_in.account_id)
        if arguments.default:
            connections.make_default(settings, connection, arguments.name)
            connection = connections.poll(desk.settings, connection.id)  # As just saved.
    if arguments.json:
        console.say_json(asdict(connection))
        return 0
    state = "is now connected" if sign_in.url else "is already connected"
    console.say(f"{connection.app} {state} as {connection.name}.")
    if not connection.default:
        console.tell("It is not the default. Choose one with --name NAME --default.")
    return 0


def _connect_directly(arguments: argparse.Namespace, app: str) -> int:
    from swarmdesk.apps import connections
    from swarmdesk.apps.direct import connecting

    if arguments.url if app == "imap" else arguments.imap or arguments.smtp:
        raise UsageError(
            "--imap and --smtp are for `connect imap`, and --url for `connect caldav`."
        )
    asks = console.at_terminal() and not arguments.password_stdin
    if not (address := arguments.address or (asks and console.ask("Address: "))):
        raise UsageError(f"Give your address: swarmdesk connect {app} --address you@example.com")
    if not (asks or arguments.password_stdin):
        raise UsageError("There is no terminal to ask for the password at. Use --password-stdin.")
    with open_desk(arguments) as desk:
        given = {name: getattr(arguments, name) for name in ("user", "smtp", "name")}
        setup = connecting.prepare(
            desk.settings, app, address, url=arguments.imap or arguments.url, **given
        )
        console.tell(setup.summary)
        if setup.doubtful and not (asks and console.agrees("Are these your provider's? [y/N] ")):
            raise UsageError("Only DNS names those servers. If they are right, give them as flags.")
        password = getpass.getpass("Password: ") if asks else sys.stdin.readline().rstrip("\r\n")
        in_keyring = connecting.connect(desk.settings, setup, password)
        if arguments.default:
            connections.make_default(desk.settings, connections.poll(desk.settings, setup.login.id))
        connection = connections.poll(desk.settings, setup.login.id)
    if arguments.json:
        console.say_json(asdict(connection))
        return 0
    console.say(f"{app} is now connected as {connection.name}.")
    console.tell(connecting.where_it_is_kept(in_keyring))
    if not connection.default:
        console.tell("It is not the default. To make it that, connect again with --default.")
    return 0


def list_connections(arguments: argparse.Namespace) -> int:
    """Show the accounts, and say which apps have none that works."""
    from swarmdesk.apps import connections

    with open_desk(arguments) as desk:
        found = connections.accounts(desk.settings)
        phones = connect_channel.paired(desk)
    found = [*found, *phones]
    if arguments.json:
        for connection in found:
            console.say_json(asdict(connection))
    elif found:
        rows = [(c.app, c.name, c.status, "yes" if c.default else "", c.id) for c in found]
        console.say_table(("APP", "ACCOUNT", "STATE", "DEFAULT", "ID"), rows)
    else:
        console.tell("No app is connected. Begin with `swarmdesk connect imap`.")
        console.tell("For Google, Outlook, Slack and other apps, set COMPOSIO_API_KEY first.")
    for app in sorted({c.app for c in found} - {c.app for c in found if c.status == "ACTIVE"}):
        console.tell(f"{app} has no working account. Run `swarmdesk connect {app}`.")
    return 0


def disconnect(arguments: argparse.Namespace) -> int:
    """Remove an app's account, a chat channel or an MCP server's sign-in."""
    from swarmdesk.apps import connections

    if arguments.app.lower() in CHANNELS:
        return connect_channel.disconnect(arguments)
    if arguments.app.lower() == "mcp":
        return connect_mcp.disconnect(arguments)
    with open_desk(arguments) as desk:
        removed = connections.disconnect(desk.settings, arguments.app, arguments.name)
    if arguments.json:
        console.say_json(asdict(removed))
    else:
        console.say(f"Disconnected {removed.name} from {removed.app}.")
    return 0


def _waiting_at(url: str) -> contextlib.AbstractContextManager[object]:
    message = "Waiting for you to sign in. Ctrl-C stops waiting."
    if not console.at_terminal():
        console.tell(message)
        return contextlib.nullcontext()
    from rich.console import Console

    console.open_browser(url)
    return Console(stderr=True).status(message)
