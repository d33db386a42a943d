"""`swarmdesk serve`."""

import argparse

from swarmdesk.interfaces.cli import console
from swarmdesk.interfaces.cli.options import Commands, open_desk

DEFAULT_PORT = 8642


def register(commands: Commands) -> None:
    """Add `serve`."""
    parser = commands.add("serve", serve, "Serve the web app and the HTTP API, and run routines.")
    parser.add_argument(
        "--port",
        type=int,
        default=DEFAULT_PORT,
        metavar="N",
        help=f"0 takes any free one (default: {DEFAULT_PORT})",
    )
    parser.add_argument(
        "--host", default="127.0.0.1", metavar="ADDRESS", help="where to listen (default: loopback)"
    )
    parser.add_argument("--no-open", action="store_true", help="do not open a browser")
    parser.add_argument("--no-worker", action="store_true", help="leave routines to other workers")


def serve(arguments: argparse.Namespace) -> int:
    """Run the web app, the API, the chat channels and by default a worker, until stopped."""
    from swarmdesk.interfaces.channels.listener import Listeners
    from swarmdesk.interfaces.web.guard import is_loopback
    from swarmdesk.interfaces.web.server import WebServer
    from swarmdesk.models.spec import is_configured

    server = WebServer(open_desk(arguments), arguments.host, arguments.port)
    # A token that the user chose is a lasting secret, so it stays out of a service's log.
    if server.given_token and not console.at_terminal():
        console.say(f"Swarmdesk is at {server.origin}/ and takes the token in SWARMDESK_TOKEN.")
    else:
        console.say(f"Swarmdesk is at {server.link}")
    if not is_loopback(arguments.host):
        console.tell(
            "Other machines can reach this port, and nothing is encrypted. "
            "Put a proxy with TLS in front, or use an SSH tunnel instead."
        )
    if not is_configured(server.context.desk.settings):
        console.tell("No model is set yet. Open the link to choose one.")
    if console.at_terminal():
        console.tell("Press Ctrl-C to stop.")
        if not arguments.no_open:
            console.open_browser(server.one_use_link())
    with Listeners(server.context.desk, console.tell):
        server.serve_forever(with_worker=not arguments.no_worker)
    return 0
