"""Sending a notification to the desktop and to the user's webhook.

- The webhook gets each notification at most once, with the answer itself, so choose one that may
  see your mail.
- Its JSON has `v`, `text` (escaped for a chat service), `unfurl_links` and `unfurl_media` (false),
  and `notice`: `id`, `kind`, `title`, `text`, `routine`, `thread` and `created`.
- A first failure is not sent if the routine has two more tries within two hours.
"""

import html
import shutil
import subprocess
import sys
import time
from urllib.parse import urlsplit

from swarmdesk.core.concurrency import LONGEST_WAIT, backoff
from swarmdesk.core.errors import SwarmdeskError, UsageError
from swarmdesk.core.network import parse_retry_after
from swarmdesk.core.settings import Settings
from swarmdesk.core.text import one_line
from swarmdesk.routines.options import Home
from swarmdesk.store.notifications import Notification
from swarmdesk.store.outbox import Entry

WEBHOOK = "SWARMDESK_NOTIFY_WEBHOOK"
DESKTOP = "SWARMDESK_NOTIFY_DESKTOP"
_ATTEMPTS = 4
_SECONDS = 10
# The texts are arguments, so that nothing in them is read as AppleScript.
_APPLESCRIPT = (
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
)


def deliver(home: Home, entry: Entry) -> None:
    """Send a notification wherever the user asked, at most once. A failure is told in another."""
    notifications, settings = home.store.notifications, home.settings
    if (notification := notifications.take_for_push(entry.id)) is None:
        return
    for where, send in (("desktop", _to_desktop), ("webhook", _to_webhook)):
        try:
            send(settings, notification)
        except SwarmdeskError as error:
            failure = Notification(
                id=f"push-{where}-{time.strftime('%Y-%m-%d')}",
                kind="failed",
                title="A notification was not delivered",
                text=settings.masker.text(str(error)),
            )
            with home.store.database.write() as connection:
                notifications.post(connection, failure, push=False)


def webhook_url(settings: Settings) -> str | None:
    """None if it is not set. It raises for one that is no web address."""
    if not (url := settings.get(WEBHOOK)):
        return None
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname:
            return url
    except ValueError:
        pass
    raise UsageError(f"{WEBHOOK} is not a web address. Write it as https://example.com/hook.")


def desktop_program(settings: Settings) -> str | None:
    """What shows a notification here, if the user wants that. It raises if that is missing."""
    if (settings.get(DESKTOP) or "0").lower() in ("0", "false", "no", "off"):
        return None
    name = "osascript" if sys.platform == "darwin" else "notify-send"
    if program := shutil.which(name):
        return program
    raise UsageError(
        f"Desktop notifications need the program {name}. Install it, or unset {DESKTOP}."
    )


def _to_desktop(settings: Settings, notification: Notification) -> None:
    if not (program := desktop_program(settings)):
        return
    title, body = f"Swarmdesk: {one_line(notification.title)}", one_line(notification.text, 240)
    if program.endswith("osascript"):
        words = ["-e", _APPLESCRIPT, title, body]
    else:
        # The body is read as markup, and its backslashes as escapes.
        words = [
            "--app-name=Swarmdesk",
            "--",
            title,
            html.escape(body, quote=False).replace("\\", "\\\\"),
        ]
    try:
        subprocess.run(
            [program, *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise SwarmdeskError(
            f"{program} showed no notification ({type(error).__name__}). "
            f"Run the worker in your desktop session, or unset {DESKTOP}."
        ) from error


def _to_webhook(settings: Settings, notification: Notification) -> None:
    if not (url := webhook_url(settings)):
        return
    import httpx

    # `text` suits a chat's incoming webhook, where an answer must not mention people or load links.
    payload = {
        "v": 1,
        "text": html.escape(f"{notification.title}\n{notification.text}", quote=False),
        "unfurl_links": False,
        "unfurl_media": False,
        "notice": notification.to_dict(),
    }
    for attempt in range(1, _ATTEMPTS + 1):
        retry_after = None
        try:
            reply = httpx.post(url, json=payload, timeout=_SECONDS)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            cause = f"could not be reached ({type(error).__name__})"
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = f"gave no answer ({type(error).__name__})"
            break  # It may have arrived.
        else:
            if reply.is_success:
                return
            cause = f"answered {reply.status_code}"
            retry_after = parse_retry_after(reply.headers.get("retry-after"))
            if reply.status_code not in (429, 503) or (retry_after or 0) > LONGEST_WAIT:
                break
        if attempt < _ATTEMPTS:
            time.sleep(backoff(attempt, retry_after))
    raise SwarmdeskError(f"Your webhook {cause}. Check {WEBHOOK}.")
