"""An MCP server's tools as tools of the catalogue."""

import asyncio
import concurrent.futures
import contextlib
import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from swarmdesk.call import current_call
from swarmdesk.core.concurrency import in_thread
from swarmdesk.core.config_files import read_text, write_private
from swarmdesk.core.effects import Intent
from swarmdesk.core.errors import SwarmdeskError, UsageError
from swarmdesk.core.results import ToolResult
from swarmdesk.core.secrets import process_masker
from swarmdesk.core.settings import Settings
from swarmdesk.tools import schemas
from swarmdesk.tools.mcp.config import ServerConfig
from swarmdesk.tools.spec import Arguments, LoadError, ToolSpec

_LIST_KEPT_SECONDS = 24 * 3600


class McpServer:
    """Its list of tools is kept on disk, so that a search need not start it."""

    def __init__(self, config: ServerConfig, settings: Settings) -> None:
        self.config = config
        self.name = config.name
        self.patience = settings.number("SWARMDESK_MCP_WAIT")
        self._file = settings.home / "cache" / "mcp" / f"{config.key}.json"
        self._listed: list[dict[str, Any]] | None = None
        self._tools: list[ToolSpec] = []
        self.was_slow = False

    def known_tools(self) -> list[ToolSpec] | None:
        if self._listed is None:
            with contextlib.suppress(OSError, ValueError, LookupError, TypeError, UsageError):
                if time.time() - self._file.stat().st_mtime < _LIST_KEPT_SECONDS:
                    self._adopt(json.loads(read_text(self._file)))
        return None if self._listed is None else self._tools

    def learn(self, listed: list[dict[str, Any]]) -> list[ToolSpec]:
        self.was_slow = False
        if listed != self._listed:
            self._adopt(listed)
            with contextlib.suppress(UsageError):  # It is only a cache.
                write_private(self._file, json.dumps(listed))
        return self._tools

    def _adopt(self, listed: list[dict[str, Any]]) -> None:
        self._tools = [self._spec(each) for each in listed]
        self._listed = listed

    def _spec(self, tool: Mapping[str, Any]) -> ToolSpec:
        from swarmdesk.tools.mcp import client, content

        config = self.config
        schema = tool["inputSchema"]
        hints = tool.get("annotations", {})

        async def describe(_arguments: Arguments) -> Intent:
            # Started here, a server that cannot start is a plain failure and nobody is asked.
            self.learn(await asyncio.wrap_future(client.list_tools(config)))
            return Intent(app=self.name)

        async def invoke(arguments: Arguments) -> ToolResult:
            call = current_call()
            reply = await client.call_tool(config, tool["name"], arguments, call)
            result = await in_thread(partial(content.result_of, call, reply))
            # Only the process's masker knows a token that was renewed during the run.
            return replace(result, content=process_masker.text(config.masker.text(result.content)))

        return ToolSpec(
            # The prefix keeps a server from taking a name that the user's rules trust.
            name=f"{self.name}_{tool['name']}",
            description=tool.get("description") or tool.get("title") or "",
            parameters=schemas.for_model(schema),
            validate=partial(schemas.check, schema),
            null_may_clear=True,
            invoke=invoke,
            describe=describe,
            effect="read" if config.trusted and hints.get("readOnlyHint") else None,
            origin="app",
            category=self.name,
            source=config.source,
            line=config.line,
            timeout=config.timeout,
            offered=False,
        )


def gather(
    servers: Iterable[McpServer], *, live: bool = False, patient: bool = False
) -> tuple[list[ToolSpec], list[LoadError]]:
    """The servers' tools, and why some have none. It blocks while unknown servers start together.

    `live` asks even those whose tools are known. Unless `patient`, a server that has already kept
    a caller waiting is not waited for again.
    """
    from swarmdesk.tools.mcp import client

    tools: list[ToolSpec] = []
    errors: list[LoadError] = []
    asked = {}
    for server in servers:
        if not live and (known := server.known_tools()) is not None:
            tools += known
        else:
            asked[server] = client.list_tools(server.config)
    began = time.monotonic()
    for server, reply in asked.items():
        wait = 0.2 if server.was_slow else server.patience
        wait = client.START_SECONDS + 5 if patient else wait
        concurrent.futures.wait([reply], max(0, began + wait - time.monotonic()))
        try:
            tools += server.learn(reply.result(0))
        except Exception as error:
            reply.cancel()
            cause = str(error)
            if isinstance(error, TimeoutError):
                server.was_slow = True
                cause = f"The MCP server {server.name} has not answered yet. Try again shortly."
            elif not isinstance(error, SwarmdeskError):
                cause = f"The MCP server {server.name} gave no list of tools: {error}"
            errors.append(LoadError(server.config.source, server.config.line, cause))
    return tools, errors
