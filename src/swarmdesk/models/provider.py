"""One attempt at one model call, in the form that its provider takes."""

import asyncio
import re
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any

from swarmdesk.core.concurrency import in_thread
from swarmdesk.core.settings import Settings
from swarmdesk.models import (
    chat_api,
    dialects,
    embedded,
    ollama,
    responses_api,
    schema_calls,
    through_litellm,
    workarounds,
)
from swarmdesk.models.description import described
from swarmdesk.models.dialects import Body
from swarmdesk.models.faults import WIRE_FAULTS, Complaint, complaint_in, explain
from swarmdesk.models.over_http import Endpoint
from swarmdesk.models.reply_repair import calls_from_text
from swarmdesk.models.spec import ModelSpec, assumptions
from swarmdesk.models.wire import ModelRequest, OnText, PassingModelError, Reply

_DRAIN_SECONDS = 0.2
_MOST_WORKAROUNDS = 8
# As Ollama, vLLM, llama.cpp and OpenRouter say it.
_TAKES_NO_TOOLS = re.compile(
    r"does not support tools|enable-auto-tool-choice|requires --jinja|that support tool use"
)


class Provider:
    """The connection to one model, for the length of a run."""

    def __init__(self, spec: ModelSpec, settings: Settings) -> None:
        self.spec = spec
        """With what the provider says of the model, once it is `ready`."""
        self._settings = settings
        self._endpoint: Endpoint | None = None
        self._history_workarounds: list[workarounds.HistoryWorkaround] = []
        self._body_workarounds: list[workarounds.BodyWorkaround] = []
        self._readying = asyncio.Lock()
        self._is_ready = self._window_checked = self._has_failed = False
        self._window_warning: str | None = None

    async def close(self) -> None:
        if self._endpoint is not None:
            await self._endpoint.http.aclose()

    async def ready(self) -> ModelSpec:
        async with self._readying:
            if not self._is_ready:
                await self._connect()
                self._is_ready = True
        return self.spec

    def notes(self) -> list[str]:
        """What the user should know of this model and its server, as far as that has shown."""
        spec = self.spec
        notes = [*assumptions(spec, self._settings), *filter(None, [self._window_warning])]
        if (
            dialects.loses_reasoning(spec)
            or dialects.without_reasoning_effort in self._body_workarounds
        ):
            way = "set SWARMDESK_API=responses"
            if spec.api == "litellm":
                way = f"name it {spec.name.replace('/', '/responses/', 1)}"
            notes.append(
                f"{spec.name} takes tools on Chat Completions only with its reasoning off, so it is "
                f"off. To keep it, {way}."
            )
        return notes

    async def ask(self, request: ModelRequest, on_text: OnText) -> Reply:
        await self.ready()
        if self._has_failed:  # A server that was still loading its model could not describe it.
            self._has_failed = False
            await self._describe(self.spec)
        while True:
            plainer, known = request, self._workaround_count
            for apply in self._history_workarounds:
                plainer = replace(plainer, items=list(apply(plainer.items)))
            body = self._body(plainer)
            try:
                reply = await self._exchange(plainer, body, on_text)
            except WIRE_FAULTS as error:
                complaint = complaint_in(error)
                if "tool_use_failed" in complaint.everything:
                    return _refused_call(complaint, request)
                # A request that ran beside this one may have found the workaround already.
                if known == self._workaround_count and not self._work_around(
                    complaint, plainer, body
                ):
                    self._has_failed = True
                    raise explain(error, self.spec, self._settings) from error
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise PassingModelError(
                    f"The reply from {self.spec.provider} could not be read ({error!r}). "
                    "Check OPENAI_BASE_URL and SWARMDESK_API."
                ) from error
            else:
                await self._check_window(reply)
                return reply

    def _body(self, request: ModelRequest) -> Body:
        if self.spec.api == "responses":
            body = responses_api.body(self.spec, request)
        elif self.spec.lacks_tools and request.tools:
            body = chat_api.body(self.spec, schema_calls.without_tools(request))
        else:
            body = dialects.adapted(chat_api.body(self.spec, request), self.spec)
        for apply in self._body_workarounds:
            body = apply(body)
        return body

    async def _exchange(self, request: ModelRequest, body: Body, on_text: OnText) -> Reply:
        api = responses_api if self.spec.api == "responses" else chat_api
        by_schema = self.spec.lacks_tools and request.tools
        async with aclosing(self._events(body)) as events:
            reply: Reply = await api.read(events, (lambda _json: None) if by_schema else on_text)
            # Reading to the end lets the next step use the same connection.
            with suppress(*WIRE_FAULTS):
                async with asyncio.timeout(_DRAIN_SECONDS):
                    async for _ in events:
                        pass
        if by_schema and not reply.cut_off:
            reply.items = schema_calls.items_in(reply.text)
        # Other providers want plain reasoning back only with the calls that it led to.
        if not reply.calls and "deepseek" not in self.spec.name.lower():
            reply.items = [item for item in reply.items if "chat_fields" not in item]
        return reply

    def _events(self, body: Body) -> AsyncGenerator[Mapping[str, Any]]:
        if self._endpoint is None:
            return through_litellm.chunks(self.spec, self._settings, body)
        return self._endpoint.events(body)

    @property
    def _workaround_count(self) -> int:
        return len(self._history_workarounds) + len(self._body_workarounds) + self.spec.lacks_tools

    def _work_around(self, complaint: Complaint, request: ModelRequest, body: Body) -> bool:
        """Whether a change was found that meets the complaint. It holds for the rest of the run."""
        words = complaint.everything
        if complaint.status in (401, 429) or self._workaround_count >= _MOST_WORKAROUNDS:
            return False
        if _TAKES_NO_TOOLS.search(words) and "tools" in body and self.spec.api != "responses":
            self.spec = replace(self.spec, lacks_tools=True)
        elif change := workarounds.for_body(words, body):
            self._body_workarounds.append(change)
        elif plainer := workarounds.for_history(words, request.items):
            self._history_workarounds.append(plainer)
        else:
            return False
        return True

    async def _check_window(self, reply: Reply) -> None:
        if reply.server == ollama.SERVER_ID and self._endpoint and not self._window_checked:
            self._window_checked = True
            self._window_warning = await ollama.window_warning(self._endpoint, self.spec)

    async def _describe(self, spec: ModelSpec) -> None:
        """`spec` has the address at which the model is really served."""
        if not spec.is_known:
            found = await in_thread(lambda: described(spec, self._settings))
            self.spec = replace(found, base_url=self.spec.base_url, key=self.spec.key)

    async def _connect(self) -> None:
        spec = self.spec
        if spec.api == "local":
            url, key = await in_thread(lambda: embedded.serve(self._settings, self.spec))
            spec = replace(spec, base_url=url, key=key)
        await self._describe(spec)
        if spec.api != "litellm":
            self._endpoint = Endpoint(spec)


def _refused_call(complaint: Complaint, request: ModelRequest) -> Reply:
    """Groq keeps back a call that does not fit its tool. Our own check tells the model why."""
    written = str(complaint.body.get("failed_generation") or "")
    if calls := calls_from_text(written.strip(), None):
        return Reply(items=calls)
    raise PassingModelError("The model made a tool call that could not be read. Try another model.")
