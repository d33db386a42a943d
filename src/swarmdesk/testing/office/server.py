"""The office behind Composio's API, and the state that its apps share."""

import contextlib
import functools
import json
import threading
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from swarmdesk.apps.composio import wire
from swarmdesk.core.config_files import write_private
from swarmdesk.testing.composio import ActionError, ComposioStandIn, Execution, Json
from swarmdesk.testing.office import calendar, content, github, gmail, slack
from swarmdesk.testing.server import HttpReply, HttpRequest

_APPS = {"GMAIL": gmail, "GOOGLECALENDAR": calendar, "SLACK": slack, "GITHUB": github}
ACTIONS = {
    slug: each for slug, each in wire.all_actions().items() if slug.partition("_")[0] in _APPS
}
ACTIONS |= github.ACTIONS
_FORMAT = 1
_FRESH_SECONDS = 7 * 24 * 3600


class Office(ComposioStandIn):
    """With a `file`, every process that opens it sees one office. Without, it lives in memory.

    An office whose week has passed starts afresh.
    """

    address = gmail.ME
    """The user's own."""

    def __init__(self, file: Path | None = None, timezone: str = "UTC") -> None:
        super().__init__()
        self.key = "ak_practice_office"
        self._file = file
        self._timezone = timezone
        self._state: Json = {}
        self._state_lock = threading.RLock()
        for slug, action in ACTIONS.items():
            prefix, _, name = slug.partition("_")
            handler = functools.partial(self._run, getattr(_APPS[prefix], name.lower()))
            creates = "CREATE" in name or name.startswith(("SEND", "REPLY", "FORWARD"))
            tag = "readOnlyHint" if action.read else "createHint" if creates else "updateHint"
            self.add_action(
                slug, handler, description=action.summary, parameters=action.schema, tags=[tag]
            )
        with self.edit() as state:
            if state.get("format") != _FORMAT or time.time() - state["made"] > _FRESH_SECONDS:
                self._furnish(state)
            self.accounts = state["accounts"]

    def reset(self) -> None:
        """Put everything back as it was at first, dated from today."""
        with self.edit() as state:
            self._furnish(state)
        self.executions.clear()

    @contextlib.contextmanager
    def edit(self) -> Iterator[Json]:
        """The whole state, to read or to change as someone else would."""
        with self._state_lock:
            if self._file is None:
                yield self._state
                return
            from filelock import FileLock

            self._file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with FileLock(self._file.with_suffix(".lock")):
                before, state = "", {}
                with contextlib.suppress(FileNotFoundError, ValueError):
                    before = self._file.read_text(encoding="utf-8")
                    state = json.loads(before)
                yield state
                if (after := json.dumps(state)) != before:
                    write_private(self._file, after)

    def mail(self, label: str = "INBOX") -> list[Json]:
        """The messages with a label, such as `SENT`, `DRAFT` or `TRASH`, oldest first."""
        return [each for each in self._list("mail") if label in each["labels"]]

    @property
    def events(self) -> list[Json]:
        return self._list("events")

    @property
    def posts(self) -> list[Json]:
        return self._list("posts")

    @property
    def issues(self) -> list[Json]:
        return self._list("issues")

    def receive(self, sender: str, subject: str, body: str, **more: Any) -> str:
        """Deliver a mail, and give its id. `more`: `reply_to`, `cc`, `html`, `thread`, `headers`."""
        with self.edit() as state:
            fields = {"sender": sender, "subject": subject, "body": body, **more}
            return str(gmail.add(state, **{"labels": ["INBOX", "UNREAD"], **fields})["id"])

    def handle(self, request: HttpRequest) -> HttpReply:
        about_accounts = any(
            word in request.path for word in ("/connected_accounts", "/link", "/sign-in/")
        )
        if self._file is None or not about_accounts:
            return super().handle(request)
        with self.edit() as state:
            self.accounts = state["accounts"]
            return super().handle(request)

    def _list(self, name: str) -> list[Json]:
        with self.edit() as state:
            return list(state[name])

    def _furnish(self, state: Json) -> None:
        self.accounts = []
        for prefix in _APPS:
            self.connect(prefix.lower(), alias="practice")
        state.clear()
        state.update(format=_FORMAT, made=time.time(), timezone=self._timezone)
        state.update(accounts=self.accounts)
        content.furnish(state, datetime.now(ZoneInfo(self._timezone)))

    def _run(self, handler: Callable[[Json, Json], Json], execution: Execution) -> Json:
        import jsonschema

        schema = ACTIONS[execution.slug].schema
        for fault in jsonschema.Draft202012Validator(schema).iter_errors(execution.arguments):
            raise ActionError(f"Invalid request data: {fault.message}")
        with self.edit() as state:
            try:
                reply = handler(state, gmail.with_uploads(execution.arguments, self.files))
            except (ValueError, LookupError) as error:
                raise ActionError(f"Invalid request data: {error}") from error
        return gmail.with_download(reply, self.files, self.origin)
