"""Making the request of an OpenAPI operation. Nothing but a GET is ever sent twice."""

import base64
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from swarmdesk.call import current_call
from swarmdesk.core.errors import OutcomeUnknownError, ToolError, TransientError
from swarmdesk.core.network import parse_retry_after
from swarmdesk.core.results import ToolResult
from swarmdesk.core.secrets import SHORTEST_SECRET, Masker
from swarmdesk.core.settings import Settings
from swarmdesk.tools.output import KEPT_LIMIT
from swarmdesk.tools.spec import Arguments

FORM = "application/x-www-form-urlencoded"
_SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|"}
_MOST_REDIRECTS = 5


@dataclass(frozen=True)
class Api:
    """What all operations of one file share."""

    name: str
    headers: Mapping[str, str]
    query: Mapping[str, Any]

    @property
    def prefix(self) -> str:
        """Of the names of its settings."""
        return self.name.upper().replace("-", "_")


@dataclass(frozen=True)
class Key:
    """A credential: the settings that may hold it, and where it goes in a request."""

    variables: Sequence[str]
    place: str
    name: str
    scheme: str = ""

    def value(self, settings: Settings) -> str | None:
        return next(filter(None, map(settings.get, self.variables)), None)


@dataclass(frozen=True)
class Parameter:
    """An argument, and how it is written into the path, the query or a header."""

    argument: str
    name: str
    place: str
    style: str = ""
    explode: bool = False


@dataclass(frozen=True, kw_only=True)
class Operation:
    """All that is needed to make one operation's request."""

    api: Api
    method: str
    server: str
    path: str
    parameters: Sequence[Parameter]
    media_type: str | None
    whole_body: str | None
    """The argument that is the body. Without one, the body is all that is not a parameter."""
    keys: Sequence[Sequence[Key]]

    def check_settings(self, settings: Settings) -> tuple[str, Sequence[Key]]:
        """The server's address and the keys to use, or an error that names what to set."""
        variable = f"{self.api.prefix}_BASE_URL"
        server = settings.get(variable) or self.server
        if not server.startswith(("http://", "https://")):
            raise ToolError(f"The {self.api.name} API has no address. Set {variable} in .env.")
        usable = []
        for option in self.keys:
            if all(key.value(settings) for key in option):
                usable.append(option)
        if self.keys and not usable and not (self.api.headers or self.api.query):
            names = " and ".join(key.variables[0] for key in self.keys[0])
            raise ToolError(f"The {self.api.name} API needs a key. Set {names} in .env.")
        return server.rstrip("/"), max(usable, key=len, default=())


async def send(operation: Operation, arguments: Arguments) -> ToolResult:
    """Make the request. A status of 400 or more is an error result."""
    settings = current_call().settings
    server, keys = operation.check_settings(settings)
    request, masker = _request(settings, operation, arguments, server, keys)
    name = f"The {operation.api.name} API"
    try:
        # The pipeline times the call.
        async with httpx.AsyncClient(timeout=httpx.Timeout(None, connect=20)) as client:
            response = await client.send(request, stream=True)
            for _ in range(_MOST_REDIRECTS):
                onward = response.next_request
                # Another host must not get the key, and a send is never repeated.
                if request.method != "GET" or not onward or _origin(onward) != _origin(request):
                    break
                await response.aclose()
                response = await client.send(onward, stream=True)
            text = masker.text(await _text_of(response))
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        raise TransientError(f"{name} at {request.url.host} cannot be reached: {error}") from error
    except httpx.LocalProtocolError:
        raise ToolError("A header's value is not allowed in HTTP. Nothing was sent.") from None
    except httpx.HTTPError as error:
        raise OutcomeUnknownError(
            f"{name} broke off its answer ({type(error).__name__})."
        ) from None
    status = response.status_code
    # A 303 answers a send that has succeeded.
    if response.is_success or (status == 303 and request.method != "GET"):
        return ToolResult(text or f"{status} {response.reason_phrase}", metadata={"status": status})
    message = f"{name} answered {status} {response.reason_phrase}."
    pause = parse_retry_after(response.headers.get("retry-after"))
    if status == 429:
        raise TransientError(f"{message} Try again shortly.", pause)
    if status >= 500 or status == 408:
        raise OutcomeUnknownError(message, pause)
    if status in (401, 403) and keys:
        message += f" Check {' and '.join(key.variables[0] for key in keys)}."
    elif response.is_redirect:
        message += f" The redirect was not followed: check {operation.api.prefix}_BASE_URL."
    # A result, not an exception, so that the server's words are marked as outside content.
    return ToolResult(f"Error: {message}\n{text}".strip(), True, {"status": status})


def _request(
    settings: Settings, operation: Operation, arguments: Arguments, server: str, keys: Sequence[Key]
) -> tuple[httpx.Request, Masker]:
    path, rest = operation.path, dict(arguments)
    pairs: dict[str, list[tuple[str, str]]] = {"query": [], "header": [], "cookie": []}
    for parameter in operation.parameters:
        value = rest.pop(parameter.argument, None)
        if parameter.place == "path":
            if (text := _joined(value)) in ("", ".", ".."):
                raise ToolError(f"{parameter.argument} cannot be {text!r}. Nothing was sent.")
            path = path.replace(f"{{{parameter.name}}}", quote(text, safe=","))
        elif value is not None:
            pairs[parameter.place] += _pairs(parameter, value)
    pairs["query"] += [(name, _text(value)) for name, value in operation.api.query.items()]
    pairs["header"] += operation.api.headers.items()
    secrets = {}
    for name, value in operation.api.headers.items():
        if name.lower() not in ("accept", "content-type", "user-agent"):
            secrets[name] = value.rpartition(" ")[2]
    for key in keys:
        value = secrets[key.variables[0]] = key.value(settings) or ""
        if key.scheme == "Basic":
            value = secrets["BASIC_AUTH"] = base64.b64encode(value.encode()).decode()
        pairs[key.place].append((key.name, f"{key.scheme} {value}".strip()))
    if cookies := "; ".join(f"{name}={quote(v, safe='=+/')}" for name, v in pairs["cookie"]):
        pairs["header"].append(("Cookie", cookies))
    headers = {"accept": b"application/json, */*;q=0.5", "user-agent": b"swarmdesk"}
    headers |= {name.lower(): value.encode() for name, value in pairs["header"]}
    body = rest.get(operation.whole_body) if operation.whole_body else rest
    content = _content(operation.media_type, body, headers)
    query = f"?{urlencode(pairs['query'])}" if pairs["query"] else ""
    encoded = [(name.encode(), value) for name, value in headers.items()]
    request = httpx.Request(operation.method, server + path + query, headers=encoded, **content)
    return request, Masker({n: v for n, v in secrets.items() if len(v) >= SHORTEST_SECRET})


def _content(media_type: str | None, body: Any, headers: dict[str, bytes]) -> dict[str, Any]:
    if media_type is None or body is None:
        return {}
    if media_type.startswith((FORM, "multipart/")) and isinstance(body, dict):
        fields: list[tuple[str, str]] = []
        for name, value in body.items():
            fields += _pairs(Parameter(name, name, "body", "deepObject", True), value)
        if media_type.startswith("multipart/"):
            return {"files": [(name, (None, value)) for name, value in fields]}
        headers["content-type"] = FORM.encode()
        return {"content": urlencode(fields)}
    headers["content-type"] = b"application/json" if "*" in media_type else media_type.encode()
    is_json = b"json" in headers["content-type"]
    return {"content": json.dumps(body) if is_json else _text(body)}


def _pairs(parameter: Parameter, value: Any) -> Iterator[tuple[str, str]]:
    name, style = parameter.name, parameter.style
    if style == "json":
        yield name, json.dumps(value)
    elif isinstance(value, dict) and style == "deepObject":
        yield from ((f"{name}[{key}]", _text(each)) for key, each in value.items())
    elif isinstance(value, dict) and parameter.explode:
        yield from ((key, _text(each)) for key, each in value.items())
    elif isinstance(value, list) and parameter.explode:
        yield from ((name, _text(each)) for each in value)
    else:
        yield name, _joined(value, _SEPARATORS.get(style, ","))


def _joined(value: Any, separator: str = ",") -> str:
    if isinstance(value, dict):
        value = list(chain.from_iterable(value.items()))
    return separator.join(map(_text, value)) if isinstance(value, list) else _text(value)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _origin(request: httpx.Request) -> tuple[str, bytes]:
    return request.url.scheme, request.url.netloc


async def _text_of(response: httpx.Response) -> str:
    body, cut = bytearray(), ""
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > KEPT_LIMIT:
            cut = f"[Only the first {KEPT_LIMIT:,} bytes of this answer were read.]\n"
            break
    await response.aclose()
    if b"\0" in body[:4096] and not response.charset_encoding:
        return f"[Binary data of type {response.headers.get('content-type', 'unknown')}]"
    return cut + body[:KEPT_LIMIT].decode(response.encoding or "utf-8", "replace")
