"""Whether the agency's MCP servers start."""

import argparse
from collections.abc import Iterator

from swarmdesk.agency.loader import load_agency
from swarmdesk.core.errors import UsageError
from swarmdesk.interfaces.cli.checks import Finding
from swarmdesk.runtime.desk import Desk


def mcp(desk: Desk, _arguments: argparse.Namespace) -> Iterator[Finding]:
    """Start each server, and count its tools."""
    try:
        members = load_agency(desk.settings).members.values()
    except UsageError:
        return  # The check of the agency reports it.
    from swarmdesk.tools.mcp.server_tools import gather

    servers = {}
    for member in members:
        for server in member.catalogue.servers:
            servers[server.config.key] = server
    tools, faults = gather(servers.values(), live=True)
    for name in dict.fromkeys(tool.category for tool in tools):
        yield Finding("mcp", "ok", f"{name} ({sum(tool.category == name for tool in tools)} tools)")
    for fault in faults:
        yield Finding("mcp", "problem", str(fault))
