"""`swarmdesk mcp`."""

import argparse
import signal

from swarmdesk.interfaces.cli import console
from swarmdesk.interfaces.cli.options import Commands, open_desk


def register(commands: Commands) -> None:
    """Add `mcp`."""
    commands.add("mcp", mcp, "Serve the agency to another agent, over MCP on standard input.")


def mcp(arguments: argparse.Namespace) -> int:
    """Serve the agency to another model on standard input and output, until that closes."""
    import asyncio

    from swarmdesk.interfaces.mcp.transports import serve_stdio

    with open_desk(arguments) as desk:
        desk.settings.check()
        if console.at_terminal():
            console.tell("This waits for an MCP client. Give yours the command `swarmdesk mcp`.")
        # Python's own handler would wait for the next line of input.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        asyncio.run(serve_stdio(desk))
    return 0
