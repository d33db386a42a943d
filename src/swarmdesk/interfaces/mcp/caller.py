"""What another model may do with the agency: start runs of its own, and read how they stand."""

import contextlib
import threading
import time
from collections.abc import Mapping
from typing import Any

from swarmdesk.core.errors import NotFoundError, ThreadBusyError, UsageError
from swarmdesk.core.principal import Principal
from swarmdesk.core.results import to_json
from swarmdesk.core.text import one_line, well_formed
from swarmdesk.runtime.desk import Desk, checked_thread
from swarmdesk.runtime.options import RunOptions, option_fields
from swarmdesk.runtime.turn import Turn
from swarmdesk.store.records import RunRecord

_GIVEN_PRIVATE = ("mcp", "given private data")
_REMEMBERED_SECONDS = 24 * 3600
_OPEN = ("running", "waiting", "interrupted")


class Caller:
    """One client's session. Nothing here decides, answers or withdraws a request."""

    def __init__(self, desk: Desk, name: str) -> None:
        self._desk = desk
        self._history = desk.history
        self._principal = Principal("model", one_line(well_formed(name), 40), "MCP")
        self._tool_threads: list[str] = []
        self._lock = threading.Lock()

    def ask(self, text: str, thread: str | None) -> Turn:
        if not text.strip():
            raise UsageError("`text` is empty. Say what you want.")
        thread = checked_thread(thread or None)
        if not all(map(_is_a_models, self._history.runs(thread)[:1])):
            raise UsageError(f"Thread {thread} is the user's own. Name another, or none.")
        with self._lock:
            if not self._is_free(thread):
                raise ThreadBusyError(
                    f"Thread {thread} is at work, or waits for the user. Call `outcome` with the "
                    f"id {self._history.thread(thread).last_run}, or use another thread."
                )
            return self._desk.runs.start(self._options(), thread, well_formed(text))

    def call(self, tool: str, arguments: Mapping[str, Any]) -> Turn:
        """A session's calls share a thread, and so what was read, unless it is still in use."""
        options = self._options(tool=tool, arguments=dict(arguments))
        text = well_formed(f"{self._principal}: {tool} {to_json(arguments)}")
        with self._lock:
            for thread in filter(self._is_free, self._tool_threads):
                with contextlib.suppress(ThreadBusyError):
                    return self._desk.runs.start(options, thread, text)
            thread = f"mcp-{checked_thread(None)}"
            self._tool_threads.append(thread)
            return self._desk.runs.start(options, thread, text)

    def look_up(self, name: str) -> RunRecord:
        """A model's run, by its id or its approval's. One that a crash cut off is carried on."""
        with contextlib.suppress(NotFoundError):
            name = self._history.any_request(name).run
        record = self._history.run(name)
        if record is None or not _is_a_models(record):
            raise NotFoundError("There is no such call. Give the id that its result named.")
        thread = self._history.thread(record.thread)
        is_answered = thread.status == "waiting" and not self._history.pending_requests(thread.id)
        if thread.last_run == record.id and (thread.status == "interrupted" or is_answered):
            with contextlib.suppress(ThreadBusyError):
                self._desk.runs.resume(record)
        return record

    def note_delivery(self, record: RunRecord) -> None:
        """A caller keeps what it has read across threads and sessions, so its URLs stay suspect."""
        origins = {call.origin for call in self._history.run_calls(record.id)}
        if record.options["tool"] is None or origins & {"app", "files"}:
            self._desk.shared_notes.set(*_GIVEN_PRIVATE, time.time())

    def _options(self, **call: Any) -> RunOptions:
        given = self._desk.shared_notes.get(*_GIVEN_PRIVATE, 0)
        return RunOptions(
            **option_fields(self._desk.settings),
            **call,
            principal=self._principal,
            knows_private=time.time() < given + _REMEMBERED_SECONDS,
        )

    def _is_free(self, thread: str) -> bool:
        """A new run would withdraw what waits for the user."""
        try:
            return self._history.thread(thread).status not in _OPEN
        except NotFoundError:
            return True


def _is_a_models(record: RunRecord) -> bool:
    return RunOptions(**record.options).principal.kind == "model"
