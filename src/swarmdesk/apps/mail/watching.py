"""Noticing new mail with no run and no model."""

import threading
import time
from collections.abc import Callable
from itertools import chain
from typing import TYPE_CHECKING

from swarmdesk.apps import accounts
from swarmdesk.apps.direct.logins import Login
from swarmdesk.apps.mail.mailbox import Mailbox
from swarmdesk.core.errors import ToolError
from swarmdesk.core.settings import Settings

if TYPE_CHECKING:
    from swarmdesk.store.notes import Notes

_IDLE_SECONDS = 9 * 60  # Routers drop a silent line long before the protocol's 29 minutes.


def matching_ids(settings: Settings, shared_notes: "Notes", query: str) -> list[str]:
    """The id of every match, newest first: in the default mailbox, or with no default in each."""

    def ids(mailbox: Mailbox) -> list[str]:
        return [mailbox.shown_id(each) for each in mailbox.ids(query)]

    has_default = any(accounts.default_name(settings, app) for app in accounts.PROVIDERS["mail"])
    with accounts.outside_a_run(settings, shared_notes) as scope:
        found, failures = accounts.each_account(
            scope, "mail", None if has_default else accounts.ALL, ids
        )
    if failures:  # Or the next check would begin after the mail that was missed.
        raise ToolError(" ".join(failures))
    return list(chain.from_iterable(listed for _, listed in found))


def watch_inbox(
    settings: Settings, login: Login, stop: threading.Event, arrived: Callable[[], None]
) -> bool:
    """Call `arrived` for new mail until `stop` is set. False at once if the server has no IDLE."""
    from swarmdesk.apps.mail.providers.imap_session import Session

    session = Session(
        login, lambda: login.password(settings), settings.number("SWARMDESK_APP_TIMEOUT")
    )
    try:
        with session.use() as client:
            if not client.has_capability("IDLE"):
                return False
            client.select_folder("INBOX", readonly=True)
            arrived()  # For what came while there was no line.
            while not stop.is_set():
                client.idle()
                renew, news = time.monotonic() + _IDLE_SECONDS, list[tuple[object, ...]]()
                while not (news or stop.is_set() or time.monotonic() > renew):
                    asked = time.monotonic()
                    if not (news := client.idle_check(0.5)) and time.monotonic() - asked < 0.1:
                        break  # The line has closed, which ending the wait then reports.
                if any(b"EXISTS" in each for each in [*news, *client.idle_done()[1]]):
                    arrived()
        return True
    finally:
        session.close()
