"""A request to OpenAI, or to a server that speaks its API."""

import asyncio
import json
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from typing import Any

import httpx
import openai
from pydantic_core import to_json

from swarmdesk.core.network import tls_context
from swarmdesk.models.dialects import Body
from swarmdesk.models.faults import ReportedError
from swarmdesk.models.spec import ModelSpec


class Endpoint:
    """One model's address. OpenAI's client gives the headers, but is slow to build a request."""

    def __init__(self, spec: ModelSpec) -> None:
        self.http = openai.DefaultAsyncHttpxClient(
            verify=tls_context(), timeout=httpx.Timeout(spec.timeout, connect=10)
        )
        client = openai.AsyncOpenAI(
            base_url=spec.base_url, api_key=spec.key or "none", http_client=self.http
        )
        given = {**client.auth_headers, **client.default_headers}
        self.headers = {name: value for name, value in given.items() if isinstance(value, str)}
        route = "responses" if spec.api == "responses" else "chat/completions"
        self._url = client.base_url.join(route)
        self._timeout = spec.timeout

    async def events(self, body: Body) -> AsyncGenerator[Mapping[str, Any]]:
        """The events of a streamed reply. One that reports an error raises."""
        async with aclosing(await self._post(body)) as response:
            if not response.is_success:
                await response.aread()
                raise _refusal(response)
            if response.headers.get("content-type", "").startswith("application/json"):
                whole = await response.aread()
                if not whole.lstrip().startswith(b"data:"):
                    yield {**_checked(json.loads(whole)), "done": True}
                    return
            async with aclosing(_server_sent_events(response)) as arriving:
                while True:
                    # Keep-alive comments would hold off the socket's own timeout for ever.
                    async with asyncio.timeout(self._timeout):
                        event = await anext(arriving, None)
                    if event is None:
                        return
                    yield _checked(event)

    async def _post(self, body: Body) -> httpx.Response:
        content = to_json(body)  # Several times as fast as the standard library's.
        request = self.http.build_request("POST", self._url, content=content, headers=self.headers)
        try:
            return await self.http.send(request, stream=True)
        except OSError as error:  # httpx lets a fault of TLS through as it is.
            raise httpx.NetworkError(str(error), request=request) from error


def _refusal(response: httpx.Response) -> openai.APIStatusError:
    text = response.text.strip()
    try:
        body = json.loads(text)
    except ValueError:
        body = text
    message = text or f"Error code: {response.status_code}"
    return openai.APIStatusError(message, response=response, body=body)


async def _server_sent_events(response: httpx.Response) -> AsyncGenerator[Any]:
    # The client's own reader drops the connection at the last event, so each step would reconnect.
    unfinished, data = b"", b""
    async for chunk in response.aiter_bytes():
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"error:"):
                raise ReportedError(line[6:].decode(errors="replace"))
            if line.startswith(b"data:"):
                data += line[5:].strip()
            # Some servers leave out the blank line between events.
            if (event := _event(data)) is not None:
                data = b""
                yield event
            elif data and not line.strip():
                raise ValueError("an event is not JSON")
    if (event := _event(data + unfinished.removeprefix(b"data:").strip())) is not None:
        yield event


def _event(data: bytes) -> Any:
    try:
        return {"done": True} if data == b"[DONE]" else json.loads(data) if data else None
    except ValueError:
        return None


def _checked(event: Mapping[str, Any]) -> Mapping[str, Any]:
    if fault := event.get("error") or (event.get("response") or {}).get("error"):
        raise ReportedError(fault)
    if "error" in (event.get("type"), event.get("object")):
        raise ReportedError(event)
    return event
