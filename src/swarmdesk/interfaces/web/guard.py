"""What every request passes first: Host, Origin, the token and the size of its body.

- The opening link carries the token after a `#`, and the page keeps it in local storage. The
  browser is started with a link that works once, since other users can see its command line.
- Another site's `Origin`, or a `Host` that is neither loopback nor listed, is refused even with the
  token. A body may be 2 MB, and an upload 100 MB.
- HTML from a model, a mail or a page is shown as written, and an image becomes a link. The page
  loads nothing from another origin.
- File routes reach only the workspace and further `folders`. A preview runs no script. A download
  is the file's own bytes, or is refused if a key stands in them.
- The browser must be from mid-2024 or later. It keeps an unsent message or a half-edited approval
  for 30 days, and shows notifications only while the app is open.
"""

import hmac
import ipaddress
from collections.abc import Collection
from urllib.parse import quote, urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LARGEST_BODY = 2_000_000
LARGEST_UPLOAD = 100_000_000
UPLOAD_PATH = "/api/files"
MCP_PATH = "/mcp"

# With Trusted Types the browser refuses every way of turning a string into HTML. The one policy
# gives the service worker's address, and nothing else.
_CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; manifest-src 'self'; worker-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types service-worker"
)
_HEADERS = {
    "content-security-policy": _CONTENT_POLICY,
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
    "referrer-policy": "no-referrer",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}


class Guard:
    """The token travels in a header and never in a cookie, which other local ports would get too."""

    def __init__(self, app: ASGIApp, token: str, hosts: Collection[str]) -> None:
        self._app = app
        self._token = token.encode()
        self._hosts = {host.lower() for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        private = scope["path"].startswith(("/api/", MCP_PATH))
        is_upload = scope["path"] == UPLOAD_PATH and scope["method"] == "POST"
        largest = LARGEST_UPLOAD if is_upload else LARGEST_BODY
        received = 0

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                headers["cache-control"] = "no-store" if private else "no-cache"
            await send(message)

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > largest:
                raise _too_large(largest)
            return message

        refusal = self._refusal(Headers(scope=scope), largest, private=private)
        if refusal is None:
            if private and not is_upload:
                # curl and urllib label a body as a form, and no form could carry the token.
                MutableHeaders(scope=scope)["content-type"] = "application/json"
            return await self._app(scope, receive_within_limit, send_with_headers)
        reply = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        await reply(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers, largest: int, *, private: bool) -> HTTPException | None:
        host = headers.get("host", "").lower()
        name = _name_in(host)
        if not is_loopback(name) and name not in self._hosts:
            return HTTPException(
                403, "This server does not answer to that name. Add it to SWARMDESK_SERVE_HOSTS."
            )
        origin = headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return HTTPException(403, "Pages of other sites may not call this server.")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        known = hmac.compare_digest(given.strip().encode("latin-1"), self._token)
        if private and not (known and scheme.lower() == "bearer"):
            return HTTPException(
                401,
                "The token is missing or wrong. Send `Authorization: Bearer TOKEN`, "
                "or open the link that `swarmdesk serve` printed.",
                {"www-authenticate": "Bearer"},
            )
        length = headers.get("content-length", "")
        return _too_large(largest) if length.isdecimal() and int(length) > largest else None


def signed_in_path(token: str) -> str:
    """The token is in the fragment, which a browser sends to no server."""
    return f"/#token={quote(token, safe='')}"


def is_loopback(name: str) -> bool:
    """Judged by the name alone, with no look-up."""
    try:
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _name_in(host: str) -> str:
    try:
        parts = urlsplit(f"//{host}")
    except ValueError:
        return ""
    return (parts.hostname or "") if parts.netloc == host and "@" not in host else ""


def _too_large(largest: int) -> HTTPException:
    return HTTPException(
        413,
        f"The request is larger than {largest // 1_000_000} MB. "
        "Put the content in a file in the workspace, and name the file.",
    )
