"""`swarmdesk connect mcp`: signing in to a remote MCP server."""

import argparse
from typing import TYPE_CHECKING

from swarmdesk.core.errors import UsageError
from swarmdesk.interfaces.cli import console
from swarmdesk.interfaces.cli.options import open_desk

if TYPE_CHECKING:
    from swarmdesk.tools.mcp.server_tools import McpServer


def connect(arguments: argparse.Namespace) -> int:
    """Show the link, wait for the browser, and list the server's tools with the new token."""
    import asyncio

    from swarmdesk.apps.direct.connecting import where_it_is_kept
    from swarmdesk.tools.mcp.server_tools import gather
    from swarmdesk.tools.mcp.sign_in import sign_in

    server = _server(arguments)

    def show(link: str) -> None:
        if arguments.json:
            console.say_json({"app": "mcp", "name": server.name, "url": link})
        else:
            console.say(f"Sign in to {server.name} here: {link}")
        console.tell("Waiting for you to sign in. Ctrl-C stops waiting.")
        if console.at_terminal():
            console.open_browser(link)

    in_keyring = asyncio.run(sign_in(server.config, show))
    tools, faults = gather([server], live=True, patient=True)
    if faults:
        console.tell(f"You are signed in, but: {faults[0]}")
    elif arguments.json:
        console.say_json({"app": "mcp", "name": server.name, "tools": len(tools)})
    else:
        console.say(f"{server.name} is now connected. Its tools: {len(tools)}.")
    console.tell(where_it_is_kept(in_keyring).replace("password", "token", 1))
    return int(bool(faults))


def disconnect(arguments: argparse.Namespace) -> int:
    """Forget a server's tokens."""
    from swarmdesk.tools.mcp.grants import Grants

    server = _server(arguments)
    Grants(server.config).forget()
    if arguments.json:
        console.say_json({"app": "mcp", "name": server.name})
    else:
        console.say(f"Forgot the sign-in to {server.name}. You can also revoke it at the service.")
    return 0


def _server(arguments: argparse.Namespace) -> "McpServer":
    from swarmdesk.agency.loader import load_agency

    with open_desk(arguments) as desk:
        members = load_agency(desk.settings).members.values()
    found: dict[str, McpServer] = {}
    for member in members:
        found |= {each.name: each for each in member.catalogue.servers if each.config.signs_in}
    if not found:
        raise UsageError('No mcp.json has a server with a "url" and no Authorization header.')
    name = arguments.name or (next(iter(found)) if len(found) == 1 else "")
    if name not in found:
        raise UsageError(f"Give --name one of: {', '.join(found)}.")
    return found[name]
