"""Asking a search service politely, and turning its failures into sentences."""

import asyncio
import contextlib
import html
import json
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from swarmdesk.call import Call
from swarmdesk.core.concurrency import in_thread
from swarmdesk.core.errors import ToolError
from swarmdesk.core.network import parse_retry_after, tls_context
from swarmdesk.core.settings import Settings
from swarmdesk.core.text import one_line

if TYPE_CHECKING:
    import httpx

_LONGEST_PAUSE = 2.0
_TAG = re.compile(r"</?[a-zA-Z][\w:-]*(?:\s[^<>]*)?/?>")
_NAMES_A_KEY = re.compile(r"subscription.token|api.?key", re.IGNORECASE)
_BLOCK_TAG = re.compile(r"</?(?:jats:)?(?:p|title|sec|br|li|div)\b[^<>]*>")


@dataclass
class _Queue:
    """Spaces out this process's requests to one service."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    next_start: float = 0.0


# A service counts requests by machine, so all of this process's runs share its queue.
_queues: dict[str, _Queue] = {}


@dataclass(frozen=True)
class Service:
    """A search service: its address, its key and how often it may be asked."""

    name: str
    url_setting: str
    default_url: str = ""
    key_setting: str = ""
    interval: float | None = None
    """Where set, requests go one at a time and start this many seconds apart."""
    advice: Mapping[int, str] = field(default_factory=dict)
    """What an HTTP status means at this service, where that is not the usual."""

    def key(self, settings: Settings) -> str:
        return settings.get(self.key_setting) or ""

    def get(
        self,
        call: Call,
        path: str,
        parameters: Mapping[str, Any],
        headers: Mapping[str, str] | None = None,
    ) -> bytes:
        import httpx

        base_url = call.settings.get(self.url_setting) or self.default_url
        url = base_url.rstrip("/").removesuffix(path) + path
        given = {name: value for name, value in parameters.items() if value not in (None, "")}
        try:
            with self._turn(call, url):
                reply = _client(call).get(url, params=given, headers=headers)
                if reply.status_code == 429 and (pause := _pause(reply)) <= _LONGEST_PAUSE:
                    _wait(call, max(pause, self.interval or 0))
                    reply = _client(call).get(url, params=given, headers=headers)
        except httpx.TimeoutException:
            raise ToolError(f"{self.name} did not answer in time.") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise ToolError(
                f"{self.name} could not be reached ({type(error).__name__}). "
                f"Check the network and {self.url_setting}."
            ) from None
        if not reply.is_success:
            raise ToolError(
                f"{self.name} answered HTTP {reply.status_code}: {self._explain(reply)}"
            )
        return reply.content

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """A reply of another shape than the documented one is a failure, not an empty result."""
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError, SyntaxError) as error:
            raise ToolError(
                f"{self.name} gave a reply that could not be read. Check {self.url_setting}."
            ) from error

    @contextlib.contextmanager
    def _turn(self, call: Call, url: str) -> Iterator[None]:
        if self.interval is None:
            yield
            return
        queue = _queues.setdefault(url, _Queue())
        with queue.lock:
            _wait(call, queue.next_start - time.monotonic())
            queue.next_start = time.monotonic() + self.interval
            yield

    def _explain(self, reply: "httpx.Response") -> str:
        status = reply.status_code
        if status in self.advice:
            return self.advice[status]
        if status == 429:
            return "it is limiting requests, or the quota is used up. Try later."
        # Brave answers a wrong key with 422, as it does a wrong query.
        is_refused = status in (401, 402, 403) or (
            status == 422 and _NAMES_A_KEY.search(reply.text)
        )
        if is_refused and self.key_setting:
            return f"it refused the key. Check {self.key_setting} and its plan."
        with contextlib.suppress(ValueError, AttributeError):
            body = json.loads(reply.content)
            if said := body.get("message") or body.get("error"):
                return remark(said.get("detail", said) if isinstance(said, dict) else said)
        return "try later." if status >= 500 else f"check {self.url_setting}."


def remark(said: object) -> str:
    """A service's own words. They may repeat the query, whose addresses nobody must vouch for."""
    return one_line(re.sub(r"(?i)https?://\S*", "(address)", str(said)), 200)


def plain(markup: object, width: int | None = None) -> str:
    """A title or a snippet as one line, without its highlighting."""
    text = _BLOCK_TAG.sub(" ", str(markup or ""))
    return one_line(html.unescape(_TAG.sub("", re.sub(r"<(jats:)?sup>", "^", text))), width)


async def side_by_side[T](jobs: Sequence[Callable[[], T]]) -> list[T | ToolError]:
    """Each job's result, or its failure."""

    def attempt(job: Callable[[], T]) -> T | ToolError:
        try:
            return job()
        except ToolError as error:
            return error

    return await asyncio.gather(*(in_thread(partial(attempt, job)) for job in jobs))


def _client(call: Call) -> "httpx.Client":
    import httpx

    return call.resources.get(
        "web.services",
        lambda: httpx.Client(
            headers={"User-Agent": "Swarmdesk"},
            timeout=call.settings.number("SWARMDESK_SEARCH_TIMEOUT"),
            verify=tls_context(),
        ),
    )


def _wait(call: Call, seconds: float) -> None:
    if call.stopped.wait(max(0.0, seconds)):
        raise ToolError("The search was stopped.")


def _pause(reply: "httpx.Response") -> float:
    """How long a throttled request should wait. Brave gives its shortest window first."""
    asked = (
        reply.headers.get("retry-after") or reply.headers.get("x-ratelimit-reset", "").split(",")[0]
    )
    seconds = parse_retry_after(asked)
    return float("inf") if seconds is None else seconds
