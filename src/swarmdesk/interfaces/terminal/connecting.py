"""/connect: the connected apps, and signing in to another."""

from contextlib import closing

from rich.text import Text

from swarmdesk.apps.gateway import Gateway
from swarmdesk.interfaces import first_start
from swarmdesk.interfaces.terminal.screen import Screen, address, brief
from swarmdesk.runtime.desk import Desk


def connect(screen: Screen, desk: Desk, app: str) -> None:
    if not desk.settings.get("COMPOSIO_API_KEY"):
        if not first_start.ask_for_composio_key(screen, desk.settings):
            return
    with closing(screen.wait("Asking Composio", lambda: Gateway(desk.settings))) as gateway:
        if app:
            url = screen.wait("Asking Composio", lambda: gateway.link(app.lower())["redirect_url"])
            screen.say("Sign in here:")
            screen.print([Text.assemble("  ", address(url))])
            return
        accounts = screen.wait("Asking Composio", gateway.accounts)
    screen.print(
        screen.columns((brief(a.toolkit), brief(f"{a.name} {a.status}")) for a in accounts)
    )
