"""One account of one app, as our tools use it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from swarmdesk.apps.accounts import Account, NotConnectedError, Scope, approved_account
from swarmdesk.apps.composio import accounts
from swarmdesk.apps.composio.gateway import ConnectedAccount, Gateway, gateway_of
from swarmdesk.call import Call, active_call
from swarmdesk.core.concurrency import LONGEST_WAIT
from swarmdesk.core.errors import OutcomeUnknownError, SwarmdeskError, ToolError

Json = dict[str, Any]
_MOST_PAGES = 200
_SIGN_IN_SECONDS = 90  # Within a tool's time limit.
_ACCOUNT_BY_ADDRESS = re.compile(r"\baccount\s*=[^,]*@")
_SIGNED_OUT = re.compile(
    r"token[_ ](is |has |been )*(expired|revoked)|invalid_(auth|grant)\b|not_authed|account_inactive"
    r"|UNAUTHENTICATED|invalid (authentication )?credentials|\b401\W{1,3}(client error\W+)?unauth",
    re.IGNORECASE,
)
# The app's own server failed or fell silent behind Composio, perhaps after doing the work.
_APP_FAULT = re.compile(
    r"timed out|\btimeout\b|backendError|internal_error|fatal_error|internal server error"
    r"|bad gateway|connection (reset|aborted)|(status|code|HTTP)\W{0,4}50[0234]\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Empty:
    """An empty text or list that is to be sent, since it clears a field."""

    value: object


def clearing(value: object) -> object:
    """The value as an argument that is sent even if it is empty. None is still left out."""
    return Empty(value) if value in ("", []) else value


@dataclass(frozen=True)
class App(Account):
    """An account at Composio, and the way to run its actions."""

    gateway: Gateway
    app: str
    account: ConnectedAccount | None
    """None for an app that needs no sign-in."""
    longest_wait: float = LONGEST_WAIT
    """A read that is told to wait longer than this fails at once."""

    @property
    def id(self) -> str:
        return self.account.id if self.account else ""

    @property
    def name(self) -> str:
        return self.account.name if self.account else self.app

    @property
    def owner(self) -> str | None:
        return accounts.identity(self.gateway, self.account) if self.account else None

    @property
    def label(self) -> str:
        return accounts.label(self.gateway, self.account) if self.account else self.app

    def for_rules(self, call: Call) -> tuple[str, tuple[str, ...]]:
        assert self.account is not None
        owner = accounts.identity(self.gateway, self.account, look_up=self._owner_matters(call))
        denied = (rule for rule in call.deny_rules if _ACCOUNT_BY_ADDRESS.search(rule))
        if not owner and self.app in accounts.ADDRESSED and (rule := next(denied, None)):
            raise ToolError(
                f"{self.app} would not say whose account this is, which the user's rule {rule} "
                "needs. Try again later."
            )
        label = accounts.label(self.gateway, self.account, look_up=False)
        return label, tuple(filter(None, (self.account.name, owner, self.account.id)))

    def read(self, slug: str, **arguments: Any) -> Json:
        return self._answer(slug, self.execute(slug, given(arguments), read=True))

    def glance(self, slug: str, **arguments: Any) -> Json | None:
        """A read that the job can do without: None if it fails."""
        try:
            return self._answer(slug, self.execute(slug, given(arguments), read=True, glance=True))
        except ToolError:
            return None

    def write(self, slug: str, **arguments: Any) -> Json:
        return unwrapped(self.execute(slug, given(arguments), read=False))

    def pages(self, slug: str, token_argument: str, **arguments: Any) -> Iterator[Json]:
        seen: set[str] = set()
        for _ in range(_MOST_PAGES):
            page = self.read(slug, **arguments)
            yield page
            if not (token := next_token(page)):
                return
            if token in seen:
                break
            seen.add(token)
            arguments[token_argument] = token
        raise ToolError(f"{self.app}'s list does not end. Narrow the request.")

    def execute(self, slug: str, arguments: Json, *, read: bool, glance: bool = False) -> Any:
        """The action's data as it came. A refusal by the app raises, however it is wrapped."""
        try:
            data = self.gateway.execute(
                slug,
                arguments,
                read=read,
                account=self.id or None,
                glance=glance,
                longest_wait=self.longest_wait,
            )
            if cause := _refusal_in(data):
                raise ToolError(f"{slug} failed: {cause}")
        except NotConnectedError:
            if glance:
                raise
            raise NotConnectedError(_how_to_connect(self.gateway, self.app)) from None
        except ToolError as error:
            if type(error) is not ToolError:
                raise
            if _SIGNED_OUT.search(str(error)):
                raise NotConnectedError(
                    f"{self.app} no longer accepts its sign-in ({error}). To reconnect, call "
                    f'ManageConnections with toolkits ["{self.app}"] and reinitiate_all, or run '
                    f"`swarmdesk connect {self.app} --again`."
                ) from None
            if not read and _APP_FAULT.search(str(error)):
                raise OutcomeUnknownError(str(error)) from None
            raise
        return data

    def _answer(self, slug: str, data: object) -> Json:
        # Only Gmail answers with nothing at all where nothing matches.
        if not isinstance(data, dict) or not (data or self.app == "gmail"):
            raise ToolError(f"{self.app}'s answer to {slug} could not be read. Try again later.")
        return unwrapped(data)

    def _owner_matters(self, call: Call) -> bool:
        """Whose account it is costs a request, which serves only an approval or a rule."""
        if any("account" in rule for rule in call.deny_rules):
            return True
        if call.typed_by_user:
            return False
        active = [each for each in self.gateway.accounts(self.app, recent=True) if each.active]
        return call.mode != "full" or len(active) > 1


def open_app(
    scope: Scope,
    name: str,
    account: str | None = None,
    *,
    argument: str = "account",
    offer_sign_in: bool = True,
) -> App:
    """The app under the account that was approved, else the one named, else the default."""
    gateway = gateway_of(scope)
    if approved := approved_account(scope, [name]):
        _, account = approved
    chosen = accounts.choose(gateway, name, account, argument)
    if not (chosen and chosen.active):
        if not offer_sign_in:
            raise NotConnectedError(_signed_out(name))
        chosen = _signed_in(gateway, name, chosen.alias if chosen else None)
    app = App(gateway, name, chosen)
    app.check_rules(scope)
    return app


def _signed_in(gateway: Gateway, name: str, alias: str | None) -> ConnectedAccount:
    """The account, if someone attends and signs in now. Else it raises with the way to connect."""
    call = _call_to_offer_sign_in()
    if call and call.attended:
        sign_in = accounts.start_sign_in(gateway, name, alias)
        if sign_in.url:
            call.progress(f"Sign in to {name}, and the task will go on: {sign_in.url}")
        chosen = accounts.await_sign_in(gateway, sign_in.account_id, _SIGN_IN_SECONDS, call.stopped)
        if chosen and chosen.active:
            return chosen
    raise NotConnectedError(_how_to_connect(gateway, name, alias))


def given(arguments: Mapping[str, Any]) -> Json:
    """The arguments that hold something. `Empty` sends an empty value on purpose."""
    kept = {name: value for name, value in arguments.items() if value not in (None, "", [], ())}
    return {name: v.value if isinstance(v, Empty) else v for name, v in kept.items()}


def unwrapped(data: Any) -> Json:
    """Some replies nest under `response_data`."""
    if not isinstance(data, dict):
        return {}
    inner = data.get("response_data")
    return {**data, **inner} if isinstance(inner, dict) else data


def next_token(page: Json) -> str | None:
    """The cursor of the next page, wherever this app puts it."""
    for place in (page, page.get("response_metadata") or {}):
        for name in ("nextPageToken", "next_page_token", "next_cursor"):
            if place.get(name):
                return str(place[name])
    return None


def records(page: Json, *names: str) -> list[Json]:
    """The list under the first of `names` that is there. Google leaves an empty one out."""
    found: object = next((page[name] for name in names if page.get(name) is not None), [])
    if not isinstance(found, list) or not all(isinstance(each, dict) for each in found):
        raise ToolError(f"The app's list of {names[0]} could not be read. Try again later.")
    return found


def all_records(pages: Iterable[Json], *names: str) -> Iterator[Json]:
    """The `records` of each page in turn."""
    for page in pages:
        yield from records(page, *names)


def _refusal_in(data: Any) -> object:
    """Slack reports a failure inside a reply that Composio may pass on as a success."""
    reply = unwrapped(data)
    if reply.get("ok") is False or reply.get("successful") is False:
        return reply.get("error") or "no reason given"
    only_a_fault = reply.keys() <= {
        "error",
        "http_error",
        "message",
        "status_code",
        "response_data",
    }
    return only_a_fault and (reply.get("error") or reply.get("http_error"))


def _signed_out(app: str) -> str:
    return f"{app} is not connected, or its sign-in has expired. Run `swarmdesk connect {app}`."


def _call_to_offer_sign_in() -> Call | None:
    """A mailbox or calendar serves all the calls of a run, and its sign-in may run out in any."""
    return active_call.get(None)


def _how_to_connect(gateway: Gateway, app: str, alias: str | None = None) -> str:
    if _call_to_offer_sign_in() is None:
        return _signed_out(app)
    state = f"{app} is not connected, or its sign-in has expired."
    try:
        url = accounts.start_sign_in(gateway, app, alias).url
    except SwarmdeskError:
        url = None
    if url is None:
        return (
            f'{state} To reconnect, call ManageConnections with toolkits ["{app}"] and '
            f"reinitiate_all, or run `swarmdesk connect {app} --again`."
        )
    return (
        f"{state} Give the user this link to connect it, and call again once they have signed in: "
        f"{url} (ManageConnections or `swarmdesk connect {app}` gives a fresh one.)"
    )
