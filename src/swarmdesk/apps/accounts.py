"""The user's accounts, whoever provides them, and which of them acts.

- A tool acts as the account that its `account` argument names (`_account` for a Composio action),
  else the default, else the only active one. With several and no default, the assistant asks.
- `account="all"` searches every mailbox, or lists and clash-checks every calendar, and names one
  that fails. An id carries its account, so a reply leaves from the mailbox that got the mail.
- An expired default is never replaced by another account. An approval names the account, and holds
  for that one only.
- `swarmdesk connect` waits ten minutes for a Composio sign-in, and makes nothing new if the app is
  connected or its link is still open. A task that needs an app shows the link, and goes on if you
  sign in within 90 seconds.
"""

import contextlib
import contextvars
import hashlib
import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Protocol

from swarmdesk.call import Call, Resources
from swarmdesk.core.config_files import read_toml
from swarmdesk.core.effects import Intent, Preview
from swarmdesk.core.errors import FieldError, ToolError
from swarmdesk.core.settings import Settings
from swarmdesk.core.text import one_line, printable, squeezed

if TYPE_CHECKING:
    from swarmdesk.store.notes import Notes

Kind = Literal["mail", "calendar"]
ALL = "all"
# To add a provider, add a line here. Where several have a default account, the first one's counts.
PROVIDERS: dict[Kind, dict[str, str]] = {
    "mail": {
        "imap": "swarmdesk.apps.mail.providers.imap:ImapMailbox",
        "gmail": "swarmdesk.apps.mail.providers.gmail:GmailMailbox",
        "outlook": "swarmdesk.apps.mail.providers.outlook:OutlookMailbox",
    },
    "calendar": {
        "caldav": "swarmdesk.apps.scheduling.providers.caldav:CaldavCalendar",
        "googlecalendar": "swarmdesk.apps.scheduling.providers.google:GoogleCalendar",
        "outlook": "swarmdesk.apps.scheduling.providers.outlook:OutlookCalendar",
    },
}
DIRECT = ("imap", "caldav")
"""The providers that are reached with a password, and not through Composio."""
_TAG = "~"
_LONGEST_NAME = 64
_AT_ONCE = 6  # Gmail and Slack begin to refuse at about ten.


class NotConnectedError(ToolError):
    """There is no account that works."""


class Scope(Protocol):
    """What reaching an account needs. A tool's `Call` is one."""

    @property
    def settings(self) -> Settings: ...
    @property
    def resources(self) -> Resources: ...
    @property
    def shared_notes(self) -> "Notes": ...


@dataclass(frozen=True)
class _NoCall:
    """The scope of a command, of a worker, or of a service, which outlasts the call that opened it."""

    settings: Settings
    shared_notes: "Notes"
    resources: Resources = field(default_factory=Resources)


@contextlib.contextmanager
def outside_a_run(settings: Settings, shared_notes: "Notes") -> Iterator[Scope]:
    """A scope for the worker and the commands. Its connections close with it."""
    scope = _NoCall(settings, shared_notes)
    try:
        yield scope
    finally:
        for close in scope.resources.closers():
            close()


class Account(ABC):
    """One account of one app: how the user, their rules and undo know it."""

    app: str
    """The provider or Composio's toolkit, such as `imap` or `slack`."""

    @property
    @abstractmethod
    def id(self) -> str: ...

    @property
    @abstractmethod
    def name(self) -> str:
        """The user's name for it, or else its id."""

    @property
    @abstractmethod
    def owner(self) -> str | None:
        """Whose it is, such as its address. Finding out may cost a request."""

    @property
    @abstractmethod
    def label(self) -> str:
        """The account as a person would know it."""

    @abstractmethod
    def for_rules(self, call: Call) -> tuple[str, tuple[str, ...]]:
        """Its label in an approval, and each name by which a rule may know it."""

    @property
    def tag(self) -> str:
        """Ends the ids of its messages and events, so that each says which account has it."""
        return hashlib.sha256(f"{self.app} {self.name}".encode()).hexdigest()[:4]

    def intent(
        self, call: Call, preview: Preview, pinned: Mapping[str, str] | None = None, **rest: Any
    ) -> Intent:
        """An intent that names this account to the user and to rules, and holds the call to it."""
        if not self.id:
            return Intent(app=self.app, preview=preview, pinned=pinned or {}, **rest)
        label, names = self.for_rules(call)
        return Intent(
            app=self.app,
            preview=replace(preview, fields={"Account": f"{self.app}: {label}", **preview.fields}),
            pinned={"account": self.id, **(pinned or {})},
            facts={"account": [names], **rest.pop("facts", {})},
            **rest,
        )

    def check_rules(self, scope: Scope) -> None:
        """Raise if a deny rule keeps this read from the account, which its arguments need not name."""
        if isinstance(scope, Call) and scope.check_account and self.id:
            scope.check_account(self.for_rules(scope)[1])

    def record(self, call: Call, kind: str, **data: Any) -> None:
        """Keep what `apps.undo` needs."""
        call.record_change(f"app.{kind}", {"app": self.app, "account": self.id, **data})


class Service:
    """What a mailbox and a calendar share: an account, and ids that carry it."""

    def __init__(self, scope: Scope, account: Account) -> None:
        self.scope: Scope = _NoCall(scope.settings, scope.shared_notes, scope.resources)
        self.account = account

    def shown_id(self, own_id: str) -> str:
        """The id for the model. That of a lone Composio account is left as its app knows it."""
        kinds = [kind for kind, apps in PROVIDERS.items() if self.account.app in apps]
        alone = self.account.app not in DIRECT and all(
            len(connected(self.scope, kind)) <= 1 for kind in kinds
        )
        return own_id if alone or not own_id else f"{own_id}{_TAG}{self.account.tag}"


def own_id(shown_id: str) -> str:
    """An id as its provider knows it."""
    return split_id(shown_id)[0]


def split_id(shown_id: str) -> tuple[str, str | None]:
    """The provider's id, and the tag of its account if it has one."""
    own, _, tag = shown_id.strip().rpartition(_TAG)
    return (own, tag) if own and len(tag) == 4 else (shown_id.strip(), None)


def checked_name(name: str) -> str:
    """What the user wants to call an account."""
    name = squeezed(name)
    if not 0 < len(name) <= _LONGEST_NAME or name != printable(name) or name.casefold() == ALL:
        raise FieldError(
            "name",
            f"{one_line(name, 40)!r} cannot name an account. Use up to {_LONGEST_NAME} characters, "
            "such as work.",
        )
    return name


def default_name(settings: Settings, app: str) -> str | None:
    """The account that the user has made an app's default."""
    if settings.practice:  # The practice office has none of the user's own accounts.
        return read_toml(settings.choices_file).get(f"{app}_account")
    return settings.get(f"SWARMDESK_{app.upper()}_ACCOUNT")


def connected(scope: Scope, kind: Kind) -> list[Account]:
    """Every working account of a kind."""
    return [*_direct(scope, kind), *_through_composio(scope, kind)]


def any_connected(scope: Scope, kind: Kind) -> bool:
    """Composio is asked only if there is no direct account."""
    return _first(scope, kind, bool) is not None


def own_addresses(settings: Settings) -> list[str]:
    """The user's addresses, as far as they are known without a request."""
    from swarmdesk.apps.direct import logins

    found = [login.address for login in logins.stored(settings)]
    if settings.get("COMPOSIO_API_KEY"):
        from swarmdesk.apps.composio.accounts import known_addresses

        found += known_addresses(settings)
    return list(dict.fromkeys(found))


def approved_account(scope: Scope, apps: Container[str]) -> tuple[str, str] | None:
    """The app and the id of the account that a call is held to, if it is one of `apps`."""
    if not isinstance(scope, Call):
        return None
    app, account_id = scope.intent.app, scope.intent.pinned.get("account")
    return (app, account_id) if app and app in apps and account_id is not None else None


def choose(scope: Scope, kind: Kind, name: str | None = None, ids: Iterable[str] = ()) -> Account:
    """The account that was approved, else that of the ids, the one named, the default or the only."""
    if approved := approved_account(scope, PROVIDERS[kind]):
        return reopen(scope, *approved)
    tags = {tag for _, tag in map(split_id, ids) if tag}
    if len(tags) > 1:
        raise ToolError("These ids are from different accounts. Make one call for each account.")
    name = None if name and name.strip().casefold() == ALL and tags else name
    if not tags:
        return _named(scope, kind, name) if name else _usual(scope, kind)
    tagged = _first(scope, kind, lambda each: each.tag in tags)
    if tagged is None:
        raise NotConnectedError(
            "That id is from an account that is not connected now. Search again for a new id, "
            "or see `swarmdesk connections`."
        )
    if name and _named(scope, kind, name).id != tagged.id:
        raise ToolError(f"That id is from {tagged.label}, not {name}. Leave `account` out.")
    return tagged


def reopen(scope: Scope, app: str, account_id: str) -> Account:
    """The account that an approval or a stored change names."""
    if app not in DIRECT:
        from swarmdesk.apps.composio.client import open_app

        return open_app(scope, app, account_id or None, offer_sign_in=False)
    from swarmdesk.apps.direct import logins

    for login in logins.stored(scope.settings):
        if login.id == account_id:
            return login
    raise NotConnectedError(f"That account is no longer connected. Run `swarmdesk connect {app}`.")


def service(scope: Scope, kind: Kind, account: Account) -> Any:
    """The account's mailbox or calendar. One is kept for the scope, so a run signs in once."""
    account.check_rules(scope)
    module, _, name = PROVIDERS[kind][account.app].partition(":")
    provider = getattr(importlib.import_module(module), name)
    return scope.resources.get(f"{kind} {account.id}", lambda: provider(scope, account))


def each_account[S: Service, R](
    scope: Scope, kind: Kind, name: str | None, work: Callable[[S], R]
) -> tuple[list[tuple[S, R]], list[str]]:
    """Do `work` on one account or, for `all`, on each. Gives the results, and what failed."""
    if (name or "").strip().casefold() != ALL:
        one = service(scope, kind, choose(scope, kind, name))
        return [(one, work(one))], []
    accounts: list[Account] = _direct(scope, kind)
    failures: list[str] = []
    try:
        accounts += _through_composio(scope, kind, expired=failures.append)
    except ToolError as error:
        failures.append(f"The accounts at Composio could not be listed: {error}")

    if len(accounts) < 2 and not (failures and accounts):  # One account's error needs no name.
        return each_account(scope, kind, accounts[0].id if accounts else None, work)

    def attempt(account: Account) -> tuple[S, R] | None:
        try:
            opened = service(scope, kind, account)
            return opened, work(opened)
        except ToolError as error:
            failures.append(f"{account.label} failed, and is left out: {error}")
            return None

    results = [each for each in each_at_once(attempt, accounts) if each]
    if not results:
        raise ToolError(" ".join(failures))
    return results, failures


def each_at_once[T, R](work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map`, a few at a time."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        futures = [pool.submit(contextvars.copy_context().run, work, item) for item in items]
        return [future.result() for future in futures]


def _usual(scope: Scope, kind: Kind) -> Account:
    for app in PROVIDERS[kind]:
        if name := default_name(scope.settings, app):
            return _named(scope, kind, name, app)
    accounts = connected(scope, kind)
    if len(accounts) == 1:
        return accounts[0]
    if not accounts:
        return _sign_in(scope, kind, None)
    raise ToolError(
        f"There are several {kind} accounts and no default: {_labels(accounts)}. Ask the user "
        f'which one, and give it as `account`; to search or list, give "{ALL}". They can set a '
        f"default with `swarmdesk connect {accounts[0].app} --name NAME --default`."
    )


def _named(scope: Scope, kind: Kind, name: str, app: str | None = None) -> Account:
    wanted = name.strip().casefold()
    if wanted == ALL:
        raise ToolError("This acts on one account. Name it, or leave `account` out.")
    tests: tuple[Callable[[Account], bool], ...] = (
        lambda each: wanted in (each.id.casefold(), each.name.casefold()),
        lambda each: wanted in ((each.owner or "").casefold(), each.label.casefold()),
    )
    for accounts in (_direct, _through_composio):
        candidates = [each for each in accounts(scope, kind) if app in (None, each.app)]
        for test in tests:
            if found := next(filter(test, candidates), None):
                return found
    return _sign_in(scope, kind, name)


def _sign_in(scope: Scope, kind: Kind, name: str | None) -> Account:
    """No working account fits. Where one has expired, or there is none, Composio gives a link."""
    working = connected(scope, kind)
    if scope.settings.get("COMPOSIO_API_KEY"):
        from swarmdesk.apps.composio import accounts as composio
        from swarmdesk.apps.composio.client import open_app
        from swarmdesk.apps.composio.gateway import gateway_of

        gateway = gateway_of(scope)
        apps = [app for app in PROVIDERS[kind] if app not in DIRECT]
        known = [each for each in gateway.accounts() if each.toolkit in apps]
        meant = composio.named(gateway, known, name) if name else next(iter(known), None)
        if meant or not working:
            return open_app(scope, meant.toolkit if meant else apps[0], name)
    if working:
        raise ToolError(f"No {kind} account is named {name!r}. There are: {_labels(working)}.")
    raise NotConnectedError(_none(kind))


def _none(kind: Kind) -> str:
    direct, google, _ = PROVIDERS[kind]
    return (
        f"No {kind} account is connected. The user can run `swarmdesk connect {direct}` with an "
        f"address and a password, or set COMPOSIO_API_KEY (https://platform.composio.dev) and "
        f"connect {google} or outlook."
    )


def _first(scope: Scope, kind: Kind, test: Callable[[Account], bool]) -> Account | None:
    """Composio is asked only if no direct account fits."""
    found = next(filter(test, _direct(scope, kind)), None)
    return found or next(filter(test, _through_composio(scope, kind)), None)


def _direct(scope: Scope, kind: Kind) -> list[Account]:
    from swarmdesk.apps.direct import logins

    return [each for each in logins.stored(scope.settings) if each.app in PROVIDERS[kind]]


def _through_composio(
    scope: Scope, kind: Kind, expired: Callable[[str], None] | None = None
) -> list[Account]:
    if not scope.settings.get("COMPOSIO_API_KEY"):
        return []
    from swarmdesk.apps.composio.client import App
    from swarmdesk.apps.composio.gateway import gateway_of

    gateway = gateway_of(scope)
    known = [each for each in gateway.accounts(recent=True) if each.toolkit in PROVIDERS[kind]]
    for each in known if expired else ():
        superseded = any(other.active and other.toolkit == each.toolkit for other in known)
        if expired and not (each.active or each.abandoned) and (each.alias or not superseded):
            expired(f"{each.name} is left out: run `swarmdesk connect {each.toolkit}` to sign in.")
    return [App(gateway, each.toolkit, each) for each in known if each.active]


def _labels(accounts: Sequence[Account]) -> str:
    return ", ".join(account.label for account in accounts)
