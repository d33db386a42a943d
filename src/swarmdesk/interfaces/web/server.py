"""Listening on a port until told to stop."""

import asyncio
import contextlib
import errno
import logging
import re
import secrets
import socket
import threading
from types import FrameType

import uvicorn

from swarmdesk.core.errors import SwarmdeskError, UsageError
from swarmdesk.interfaces.web.app import create_app
from swarmdesk.interfaces.web.context import Context
from swarmdesk.interfaces.web.guard import signed_in_path
from swarmdesk.runtime.desk import Desk

_OPEN_FILES = 10_240

logger = logging.getLogger(__name__)


class WebServer(uvicorn.Server):
    """Takes its port when it is made, so that `link` works from then on. `serve_forever` answers."""

    def __init__(self, desk: Desk, host: str = "127.0.0.1", port: int = 0) -> None:
        settings = desk.settings
        settings.check()
        _ = desk.history  # A database that cannot be opened is reported now.
        self.given_token = settings.get("SWARMDESK_TOKEN")
        if self.given_token and not re.fullmatch(r"[ -~]+", self.given_token):
            raise UsageError(
                "SWARMDESK_TOKEN holds a character that a browser cannot send. "
                "Use ASCII letters, digits and punctuation."
            )
        self.token = self.given_token or secrets.token_urlsafe(24)
        self.context = Context(desk)
        self.context.runs.closing.clear()  # An earlier server of this desk has set it.
        self._socket = _listen(host, port)
        shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        netloc = f"[{shown}]" if ":" in shown else shown
        self.origin = f"http://{netloc}:{self._socket.getsockname()[1]}"
        further = (settings.get("SWARMDESK_SERVE_HOSTS") or "").replace(",", " ").split()
        app = create_app(self.context, self.token, [shown, *further])
        super().__init__(
            uvicorn.Config(
                app,
                loop="asyncio",
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,
                server_header=False,
                proxy_headers=False,
                timeout_graceful_shutdown=1,
            )
        )

    @property
    def link(self) -> str:
        """The address that opens the app, token and all."""
        return self.origin + signed_in_path(self.token)

    def one_use_link(self) -> str:
        """For a browser's command line, where the token would stay on show to other users."""
        code = secrets.token_urlsafe(24)
        self.context.opening_codes.add(code)
        return f"{self.origin}/open/{code}"

    def serve_forever(self, *, with_worker: bool = False) -> None:
        """Runs in progress are not cancelled at the end: they can be resumed, approvals and all."""
        _allow_open_files()
        self.context.worker.expected = with_worker
        threading.Thread(target=self._warm_up, daemon=True, name="warm-up").start()
        with self._socket:
            self.run([self._socket])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Here and not after `run`, which ends by raising the signal that stopped it again.
        await super().shutdown(sockets)
        await asyncio.to_thread(self.context.close)

    def stop(self) -> None:
        self.context.runs.closing.set()
        self.should_exit = True

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.context.runs.closing.set()
        super().handle_exit(sig, frame)

    def _warm_up(self) -> None:
        """Importing the framework takes seconds, which the first message need not wait for."""
        from swarmdesk.agency.loader import load_agency
        from swarmdesk.pipeline.execution import import_tool_modules

        self.context.worker.start()
        try:
            import_tool_modules()
            load_agency(self.context.desk.settings)
        except SwarmdeskError as error:
            logger.warning("%s", error)  # Each request that needs the agency reports it again.
        finally:
            self.context.warmed_up.set()


def _allow_open_files() -> None:
    """Each run in progress takes about six, and the usual limit is 1,024."""
    with contextlib.suppress(ImportError, ValueError, OSError):  # Windows, or a stricter system.
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise UsageError(
            f"{port} is not a port. Choose one from 1 to 65535, or 0 for any free one."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=512)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UsageError(f"Port {port} is in use. Choose another with --port.") from error
        raise UsageError(
            f"Cannot listen on {host}, port {port} ({error.strerror}). Check --host and --port."
        ) from error
    # Connections inherit this. Without it each small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
