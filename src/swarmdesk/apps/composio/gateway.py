"""The one way to Composio. Nothing that executes or makes a link is ever sent twice."""

import hashlib
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from time import monotonic, sleep
from typing import Any, Self

from swarmdesk.apps.accounts import NotConnectedError, Scope
from swarmdesk.call import active_call
from swarmdesk.core.concurrency import LONGEST_WAIT, pause_before_rereading
from swarmdesk.core.errors import (
    OutcomeUnknownError,
    ToolError,
    TransientError,
    UnansweredError,
    UsageError,
)
from swarmdesk.core.network import parse_retry_after
from swarmdesk.core.settings import Settings

NO_KEY = (
    "Apps such as Google's and Slack need a Composio key. Get one at https://platform.composio.dev "
    "and set COMPOSIO_API_KEY in .env."
)
_MOST_PAGES = 200
_GLANCE_SECONDS = 15
_ACCOUNTS_KEEP_SECONDS = 20
_SLUG = re.compile(r"[A-Za-z0-9_]{1,200}")
_NOT_CONNECTED = re.compile(r"NoActiveConnection|ConnectedAccount(NotFound|Expired|Inactive)")
_SESSION_GONE = "ToolRouterV2_SessionNotFound"


class RefusedError(ToolError):
    """Composio answered with an error, and did nothing."""

    def __init__(self, message: str, status: int, slug: str) -> None:
        super().__init__(message)
        self.status = status
        self.slug = slug
        if status == 401:
            self.exit_status = UsageError.exit_status


@dataclass(frozen=True)
class ConnectedAccount:
    """A connected account, without the credential fields that Composio sends along."""

    id: str
    toolkit: str
    status: str
    alias: str | None
    created: str
    abandoned: bool = False
    """A link that ran out unused. Composio keeps each as an expired account."""

    @property
    def active(self) -> bool:
        return self.status == "ACTIVE"

    @property
    def name(self) -> str:
        return self.alias or self.id


class Gateway:
    """A run's client of Composio: accounts, sign-in links, search and execution."""

    def __init__(self, settings: Settings) -> None:
        key = settings.get("COMPOSIO_API_KEY")
        if not key:
            raise ToolError(NO_KEY)
        self.settings = settings
        self.user = settings.get("COMPOSIO_USER_ID") or "default"
        self._client = _client(settings, key)
        self._session_id: str | None = None
        self._session_lock = threading.Lock()
        self._tools: dict[str, dict[str, Any]] = {}
        self._accounts: tuple[float, list[ConnectedAccount]] = (0.0, [])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._client.close()

    def accounts(
        self, toolkit: str | None = None, *, recent: bool = False
    ) -> list[ConnectedAccount]:
        """The user's accounts, newest first. `recent` accepts a list fetched a moment ago."""
        fetched, known = self._accounts
        if not (recent and known and monotonic() - fetched < _ACCOUNTS_KEEP_SECONDS):
            known = sorted(self._fetch_accounts(), key=lambda each: each.created, reverse=True)
            self._accounts = (monotonic(), known)
        return [each for each in known if toolkit in (None, each.toolkit)]

    def _fetch_accounts(self) -> list[ConnectedAccount]:
        items = self._pages(self._client.connected_accounts.list, user_ids=[self.user])
        return [_account_in(item) for item in items]

    def remove(self, account_id: str) -> None:
        _send(lambda: self._client.connected_accounts.delete(account_id))

    def unname(self, account_id: str) -> None:
        self._read(lambda: self._client.connected_accounts.patch(account_id, alias=""))

    def toolkits(self) -> list[str]:
        return [item["slug"] for item in self._pages(self._client.toolkits.list, limit=1000)]

    def link(self, toolkit: str, alias: str | None = None) -> dict[str, Any]:
        """Start a sign-in. The reply holds `redirect_url` and `connected_account_id`."""
        link = self._client.tool_router.session.link
        body = {"toolkit": toolkit} | ({"alias": alias} if alias else {})
        reply = self._in_session(lambda session: link(session, **body), read=False)
        self.forget_accounts()
        return reply

    def forget_accounts(self) -> None:
        # Composio does not promise that an open session sees an account linked later.
        self._session_id = None
        self._accounts = (0.0, [])

    def upload_place(self, slug: str, name: str, mimetype: str, data: bytes) -> dict[str, Any]:
        """Where to put a file for an action. The reply holds `key` and `new_presigned_url`."""
        return self._read(
            lambda: self._client.files.create_presigned_url(
                filename=name,
                md5=hashlib.md5(data, usedforsecurity=False).hexdigest(),
                mimetype=mimetype,
                tool_slug=slug,
                toolkit_slug=slug.partition("_")[0].lower(),
            )
        )

    def search(self, queries: Sequence[Mapping[str, str]]) -> dict[str, Any]:
        search = self._client.tool_router.session.search
        reply = self._in_session(lambda session: search(session, queries=queries), read=True)
        if reply.get("success") is False:
            raise ToolError(f"Composio's search failed: {reply.get('error') or 'no reason given'}.")
        return reply

    def tool(self, slug: str) -> dict[str, Any] | None:
        if slug not in self._tools:
            if not _SLUG.fullmatch(slug):
                return None
            try:
                self._tools[slug] = self._read(lambda: self._client.tools.retrieve(slug))
            except RefusedError as error:
                if error.status == 404:
                    return None
                raise
        return self._tools[slug]

    def tools(self, **filters: Any) -> Iterator[dict[str, Any]]:
        """Tools by `toolkit_slug`, `tool_slugs` or `scopes`, fetched a page at a time."""
        for item in self._pages(self._client.tools.list, **filters):
            self._tools[item["slug"]] = item
            yield item

    def execute(
        self,
        slug: str,
        arguments: Mapping[str, Any],
        *,
        read: bool,
        account: str | None = None,
        glance: bool = False,
        longest_wait: float = LONGEST_WAIT,
    ) -> Any:
        """Run an action and give its data. Only a `read` is tried again after a fault.

        A `glance` is a read that the caller can do without: it gets one short attempt.
        """
        execute = self._client.tool_router.session.execute
        body: dict[str, Any] = {"tool_slug": slug, "arguments": dict(arguments)}
        body |= {"account": account} if account else {}
        if glance:
            body["timeout"] = min(_GLANCE_SECONDS, self._client.timeout)
        try:
            reply = self._in_session(
                lambda at: execute(at, **body), read=read and not glance, longest_wait=longest_wait
            )
        except RefusedError as error:
            if _NOT_CONNECTED.search(error.slug):
                self.forget_accounts()
                raise NotConnectedError(str(error)) from error
            raise
        result = "failed" if reply.get("successful") is False else reply.get("result_type")
        if result == "completed" or (result is None and "data" in reply and not reply.get("error")):
            return reply.get("data")
        if result is None and not reply.get("error"):
            unclear = ToolError if read else OutcomeUnknownError
            raise unclear(f"Composio's reply to {slug} does not say what happened.")
        cause = reply.get("error") or reply.get("input_requests") or reply.get("data")
        state = {"blocked": "was blocked", "input_required": "needs more input"}.get(str(result))
        raise ToolError(f"{slug} {state or 'failed'}: {cause or 'no reason given'}")

    def _in_session(
        self, request: Callable[[str], Any], *, read: bool, longest_wait: float = LONGEST_WAIT
    ) -> dict[str, Any]:
        send = partial(self._read, longest_wait=longest_wait) if read else _send
        session = self._session()
        try:
            return send(lambda: request(session))
        except RefusedError as error:
            if error.slug != _SESSION_GONE:
                raise
        # The request was refused whole, so repeating it cannot double it.
        self._session_id = None
        session = self._session()
        return send(lambda: request(session))

    def _session(self) -> str:
        with self._session_lock:
            session = self._session_id
            if session is None:
                may_charge = (self.settings.get("COMPOSIO_INSTANT") or "").lower() == "true"
                reply = self._read(
                    lambda: self._client.tool_router.session.create(
                        user_id=self.user,
                        workbench={"enable": False},
                        manage_connections={"enable": False},
                        execute={"enable_multi_execute": False},
                        # Without this a session ignores `account`, and uses the newest one.
                        multi_account={"enable": True, "max_accounts_per_toolkit": 10},
                        # Instant tools are charged by the call, and are on unless refused.
                        extra_body={} if may_charge else {"instant": False},
                    )
                )
                session = self._session_id = str(reply["session_id"])
            return session

    def _pages(self, request: Callable[..., Any], **query: Any) -> Iterator[dict[str, Any]]:
        for _ in range(_MOST_PAGES):
            page = self._read(lambda: request(**query))
            if not isinstance(page.get("items"), list):
                raise ToolError("Composio's reply holds no list. Try again later.")
            yield from page["items"]
            if not page.get("next_cursor"):
                return
            query["cursor"] = page["next_cursor"]
        raise ToolError(
            f"Composio's list did not end after {_MOST_PAGES} pages. Narrow the request."
        )

    def _read(
        self, request: Callable[[], Any], longest_wait: float = LONGEST_WAIT
    ) -> dict[str, Any]:
        attempt = 1
        while True:
            try:
                return _send(request)
            except TransientError as error:
                pause = pause_before_rereading(attempt, error.retry_after)
                if pause is None or pause > longest_wait:
                    # No longer transient or unknown: a failed look-up leaves a send plainly unsent.
                    raise UnansweredError(str(error)) from None
            sleep(pause)
            attempt += 1


def gateway_of(scope: Scope) -> Gateway:
    """The one gateway of a run, or of the worker's task.

    The first use imports the SDK, so call it off the event loop.
    """
    return scope.resources.get("composio", lambda: Gateway(scope.settings))


def _account_in(item: Mapping[str, Any]) -> ConnectedAccount:
    was_never_used = "initiation did not complete" in str(item.get("status_reason"))
    return ConnectedAccount(
        id=item["id"],
        toolkit=item["toolkit"]["slug"].lower(),
        status="INACTIVE" if item.get("is_disabled") else item["status"],
        alias=item.get("alias"),
        created=item.get("created_at") or "",
        abandoned=item["status"] == "EXPIRED" and was_never_used,
    )


def _client(settings: Settings, key: str) -> Any:
    # Importing the SDK makes this folder, by default in the user's own home.
    os.environ.setdefault("COMPOSIO_CACHE_DIR", str(settings.home / "composio"))
    from composio import Composio

    sdk: Any = Composio(
        api_key=key,
        base_url=settings.get("COMPOSIO_BASE_URL") or "https://backend.composio.dev",
        timeout=max(1, round(settings.number("SWARMDESK_APP_TIMEOUT"))),
        max_retries=0,
        allow_tracking=False,
    )
    # The SDK's higher layers resend executions and report telemetry; this client does neither.
    return sdk.client


def _send(request: Callable[[], Any]) -> dict[str, Any]:
    import httpx
    from composio_client import APIConnectionError, APIStatusError

    call = active_call.get(None)  # One gateway serves all the calls of a run, some at once.
    if call is not None and call.stopped.is_set():
        raise ToolError("The call was stopped before this request was sent.")
    try:
        reply: dict[str, Any] = request().to_dict(mode="json", warnings=False)
    except APIStatusError as error:
        raise _explain(error.status_code, error.body, error.response.headers) from error
    except APIConnectionError as error:
        if isinstance(error.__cause__, httpx.ConnectError | httpx.ConnectTimeout):
            raise TransientError("Composio cannot be reached. Check the network.") from error
        raise OutcomeUnknownError("Composio did not answer in time, or the line broke.") from error
    except (AttributeError, ValueError) as error:
        raise OutcomeUnknownError("Composio's reply could not be read.") from error
    return reply


def _explain(status: int, body: object, headers: Mapping[str, str]) -> ToolError:
    fault = body.get("error", body) if isinstance(body, dict) else None
    fault = fault if isinstance(fault, dict) else {"message": fault}
    detail = " ".join(str(fault[key]) for key in ("message", "errors") if fault.get(key))
    message = f"Composio answered {status}: {detail or 'no reason given'}"
    pause = parse_retry_after(headers.get("retry-after"))
    if status == 429:
        return TransientError(f"{message}. Try again shortly.", pause)
    if status >= 500 or status == 408:
        return OutcomeUnknownError(message, pause)
    if status in (401, 403):
        message += ". Check COMPOSIO_API_KEY and its permissions."
    return RefusedError(message, status, str(fault.get("slug")))
