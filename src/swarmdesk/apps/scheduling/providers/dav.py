"""The HTTP of CalDAV: finding an account's calendars, and reading and writing what they hold."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote, urljoin, urlsplit
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import httpx

from swarmdesk.apps.direct.logins import Login
from swarmdesk.apps.direct.servers import Server, WrongPasswordError, tls_context
from swarmdesk.apps.times import Span
from swarmdesk.core.errors import OutcomeUnknownError, ToolError, TransientError
from swarmdesk.core.text import one_line

_NAMES = {"d": "DAV:", "c": "urn:ietf:params:xml:ns:caldav"}
_XMLNS = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in _NAMES.items())
_OF_A_PRINCIPAL = (
    "<d:resourcetype/><d:current-user-principal/>"
    "<c:calendar-home-set/><c:calendar-user-address-set/>"
)
_OF_A_CALENDAR = (
    "<d:resourcetype/><d:displayname/><c:supported-calendar-component-set/>"
    "<d:current-user-privilege-set/>"
)
_LIKELY_DEFAULTS = ("default", "personal", "home", "calendar")
_READS = ("GET", "PROPFIND", "REPORT", "OPTIONS")
_MOST_REDIRECTS = 5


class StaleError(ToolError):
    """Someone else changed the event first."""

    def __init__(self) -> None:
        super().__init__(
            "Someone else has changed that event meanwhile, so nothing was changed. Read it again."
        )


@dataclass(frozen=True)
class Collection:
    """One calendar."""

    url: str
    name: str
    writable: bool


@dataclass(frozen=True)
class Resource:
    """One stored file: an event, or a series with its changed occurrences."""

    url: str
    etag: str
    text: str


@dataclass(frozen=True)
class _Principal:
    """Where an account's calendars are, and the addresses that the server knows it by."""

    home: str
    addresses: tuple[str, ...]


class DavClient:
    """The password goes only over TLS or to loopback, and only within the account's own domain."""

    def __init__(self, login: Login, password: Callable[[], str], seconds: float) -> None:
        self._login = login
        self._password = password
        self._server = Server.parse(login.url, "http")
        self._http = httpx.Client(
            verify=tls_context(), timeout=seconds, trust_env=not self._server.is_loopback
        )
        self._auth: httpx.Auth | None = None
        self._collections: list[Collection] | None = None
        self._lock = threading.RLock()

    def close(self) -> None:
        self._http.close()

    @property
    def addresses(self) -> set[str]:
        """The user's own."""
        return {each.casefold() for each in (self._login.address, *self._principal.addresses)}

    @cached_property
    def schedules(self) -> bool:
        """Whether the server sends invitations and answers by itself."""
        reply = self._request("OPTIONS", self._principal.home, tolerate=(403, 404, 405, 501))
        return "calendar-auto-schedule" in reply.headers.get("dav", "")

    def collections(self) -> list[Collection]:
        """The calendars that hold events, the primary one first."""
        with self._lock:
            if self._collections is None:
                listed = self._propfind(self._principal.home, _OF_A_CALENDAR, depth=1)
                found = [_collection(url, each) for url, each in listed if _holds_events(each)]
                self._collections = sorted(found, key=self._rank)
            return self._collections

    def make_calendar(self) -> None:
        """For a new account, on a server that gives it none."""
        self._request("MKCALENDAR", urljoin(self._principal.home, "calendar/"))
        self._collections = None

    def between(self, collection: Collection, span: Span) -> list[Resource]:
        start, end = (f"{each:%Y%m%dT%H%M%SZ}" for each in span)
        body = (
            f"<c:calendar-query {_XMLNS}><d:prop><d:getetag/><c:calendar-data/></d:prop><c:filter>"
            '<c:comp-filter name="VCALENDAR"><c:comp-filter name="VEVENT">'
            f'<c:time-range start="{start}" end="{end}"/>'
            "</c:comp-filter></c:comp-filter></c:filter></c:calendar-query>"
        )
        found = []
        for url, each in self._multistatus(self._xml("REPORT", collection.url, body, 1)):
            if url.rstrip("/") != collection.url.rstrip("/"):
                found.append(
                    Resource(url, _text(each, "d:getetag"), _text(each, "c:calendar-data"))
                )
        return found

    def get(self, url: str) -> Resource | None:
        reply = self._request("GET", url, tolerate=(404, 410))
        # A proxy that compresses weakens the tag, which If-Match then never matches.
        etag = reply.headers.get("etag", "").removeprefix("W/")
        return (
            Resource(url, etag, reply.content.decode(errors="replace"))
            if reply.is_success
            else None
        )

    def put(self, url: str, data: bytes, etag: str | None) -> None:
        """`etag` is that of the state being replaced, or None for a new event."""
        guard = {"If-None-Match": "*"} if etag is None else {"If-Match": etag or "*"}
        self._request("PUT", url, data, {"Content-Type": "text/calendar; charset=utf-8", **guard})

    def delete(self, resource: Resource) -> None:
        self._request("DELETE", resource.url, headers={"If-Match": resource.etag or "*"})

    @cached_property
    def _principal(self) -> _Principal:
        for start in (self._login.url, urljoin(self._login.url, "/.well-known/caldav")):
            for url, found in self._propfind(start, _OF_A_PRINCIPAL, tolerant=True)[:1]:
                is_calendar = found.find(".//d:resourcetype/c:calendar", _NAMES) is not None
                given = url
                if principal := _text(found, "d:current-user-principal/d:href"):
                    url, found = self._propfind(urljoin(url, principal), _OF_A_PRINCIPAL)[0]
                if (home := _text(found, "c:calendar-home-set/d:href")) or is_calendar:
                    listed = found.iterfind(".//c:calendar-user-address-set/d:href", _NAMES)
                    addresses = [(each.text or "").lower() for each in listed]
                    return _Principal(
                        _as_folder(urljoin(url, home) if home else given),
                        tuple(
                            a.removeprefix("mailto:") for a in addresses if a.startswith("mailto:")
                        ),
                    )
        raise ToolError(
            f"There is no calendar server at {self._login.url}. Give its CalDAV address with --url."
        )

    def _rank(self, collection: Collection) -> tuple[object, ...]:
        path = unquote(urlsplit(collection.url).path).rstrip("/")
        was_named = path == unquote(urlsplit(self._login.url).path).rstrip("/")
        names = (path.rpartition("/")[2].lower(), collection.name.lower())
        is_likely = any(name in _LIKELY_DEFAULTS for name in names)
        return not was_named, not collection.writable, not is_likely, collection.url

    def _propfind(
        self, url: str, wanted: str, depth: int = 0, *, tolerant: bool = False
    ) -> list[tuple[str, Element]]:
        body = f"<d:propfind {_XMLNS}><d:prop>{wanted}</d:prop></d:propfind>"
        reply = self._xml(
            "PROPFIND", url, body, depth, (400, 403, 404, 405, 501) if tolerant else ()
        )
        if tolerant and reply.status_code != 207:
            return []
        if not (found := list(self._multistatus(reply))):
            raise ToolError(f"{self._server.host} said nothing of {url}. Check the address.")
        return found

    def _xml(
        self, method: str, url: str, body: str, depth: int, tolerate: tuple[int, ...] = ()
    ) -> httpx.Response:
        headers = {"Content-Type": "application/xml; charset=utf-8", "Depth": str(depth)}
        return self._request(method, url, body.encode(), headers, tolerate=tolerate)

    def _multistatus(self, reply: httpx.Response) -> Iterator[tuple[str, Element]]:
        try:
            root = ElementTree.fromstring(reply.content)
        except ElementTree.ParseError:
            root = None
        if root is None or root.tag != "{DAV:}multistatus":
            raise ToolError(
                f"{self._server.host}'s answer is not CalDAV. Check the server's address."
            )
        for each in root.iterfind("d:response", _NAMES):
            yield urljoin(str(reply.url), each.findtext("d:href", "", _NAMES).strip()), each

    def _request(
        self,
        method: str,
        url: str,
        content: bytes = b"",
        headers: dict[str, str] | None = None,
        *,
        tolerate: tuple[int, ...] = (),
    ) -> httpx.Response:
        # Sent unasked, since some servers never challenge.
        self._auth = self._auth or httpx.BasicAuth(self._login.user, self._password())
        for _ in range(_MOST_REDIRECTS):
            reply = self._send(method, self._trusted(url), content, headers)
            wants_digest = reply.headers.get("www-authenticate", "").lower().startswith("digest")
            if reply.has_redirect_location:
                url = urljoin(url, reply.headers["location"])
            elif (
                reply.status_code == 401
                and wants_digest
                and isinstance(self._auth, httpx.BasicAuth)
            ):
                self._auth = httpx.DigestAuth(self._login.user, self._password())
            elif reply.is_success or reply.status_code in tolerate:
                return reply
            else:
                raise self._refusal(method, reply)
        raise ToolError(f"{self._server.host} redirects without end. Check the server's address.")

    def _send(
        self, method: str, url: str, content: bytes, headers: dict[str, str] | None
    ) -> httpx.Response:
        try:
            return self._http.request(
                method, url, content=content, headers=headers, auth=self._auth
            )
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
            raise ToolError(self._server.trouble(error)) from None
        except httpx.HTTPError as error:
            of_a_read = ToolError if isinstance(error, httpx.TimeoutException) else TransientError
            kind = of_a_read if method in _READS else OutcomeUnknownError
            raise kind(self._server.trouble(error)) from None

    def _trusted(self, url: str) -> str:
        there, here = Server.parse(url, "http"), self._server
        # iCloud sends each user on to a sibling host, such as p12-caldav.icloud.com.
        domains = {self._login.address.rpartition("@")[2].lower(), here.host}
        domains |= {"icloud.com"} if here.host.endswith(".icloud.com") else set()
        is_ours = any(f".{there.host}".endswith(f".{domain}") for domain in domains)
        if (is_ours and there.secure) or (there.is_loopback and there.host == here.host):
            return url
        raise ToolError(
            f"{here.host} points on to {one_line(url, 120)}, so the password was not sent there. If "
            "that is your provider's https address, connect with it as --url."
        )

    def _refusal(self, method: str, reply: httpx.Response) -> ToolError:
        host, status = self._server.host, reply.status_code
        words = f"{status} {reply.reason_phrase}"
        if status == 401:
            return WrongPasswordError(self._login, host, words)
        if status == 412 or (status == 404 and method == "DELETE"):
            return StaleError()
        if status == 507:
            return ToolError(f"The calendar is full ({words}). Free some space, and try again.")
        if status in (429, 503):
            return TransientError(f"{host} is busy ({words}). Try again shortly.")
        if status >= 500:
            kind = TransientError if method in _READS else OutcomeUnknownError
            return kind(f"{host} failed ({words}). Try again later.")
        return ToolError(
            f"{host} refused that ({words}). Check that the calendar is the user's own."
        )


def _holds_events(found: Element) -> bool:
    kinds = [
        e.get("name") for e in found.iterfind(".//c:supported-calendar-component-set/*", _NAMES)
    ]
    is_calendar = found.find(".//d:resourcetype/c:calendar", _NAMES) is not None
    return is_calendar and (not kinds or "VEVENT" in kinds)


def _collection(url: str, found: Element) -> Collection:
    rights = [each.tag for each in found.iterfind(".//d:privilege/*", _NAMES)]
    writable = not rights or any(tag.endswith(("}write", "}all", "}bind")) for tag in rights)
    name = _text(found, "d:displayname") or unquote(url.rstrip("/").rpartition("/")[2])
    return Collection(_as_folder(url), one_line(name, 80), writable)


def _text(found: Element, path: str) -> str:
    return found.findtext(f".//{path}", "", _NAMES).strip()


def _as_folder(url: str) -> str:
    return url if url.endswith("/") else f"{url}/"
