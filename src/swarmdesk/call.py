"""The tool call in progress, as the tool's own code sees it."""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError, Future
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from swarmdesk.core.effects import Intent, Mode
from swarmdesk.core.errors import UsageError
from swarmdesk.core.principal import USER, Principal
from swarmdesk.core.results import ToolResult
from swarmdesk.core.settings import Settings
from swarmdesk.events import Notice

if TYPE_CHECKING:
    from swarmdesk.store.journal import Journal
    from swarmdesk.store.notes import Notes

MARKS = "mark"
"""The kind of the notes `outside`, `private` and `planning`, which the policy reads."""
CHOSEN_MODE = "mode"
"""The mark that holds the mode which the user last chose for the thread, and its run then."""
KNOWN_URLS = "url"
"""The kind of the notes that hold the URLs which the user, a search or a page supplied."""


class Host(Protocol):
    """What the layers above do for a running tool."""

    @property
    def sees_images(self) -> bool:
        """Whether the calling agent's model can be shown images."""

    @property
    def depth(self) -> int:
        """How many delegations lie between the user and the calling agent."""

    async def call_tool(self, name: str, arguments: Mapping[str, Any]) -> ToolResult:
        """Run another tool through the pipeline, and give its whole result.

        If it needs approval and nobody attends, the result is an error whose metadata has
        `queued`. It then runs alone once approved, before the model hears of the outer call.
        """

    async def ask_copies(self, messages: Sequence[str]) -> list[ToolResult]:
        """Put each message to a copy of the calling agent with a context of its own, in parallel."""

    def ask_user(self, text: str, choices: Sequence[str], *, free: bool) -> Future[str]:
        """From any thread: store a question, and give the answer to come."""

    @property
    def context(self) -> dict[str, Any]:
        """The values that the run was given, and those that its tools have set."""


class Resources:
    """Things that last as long as the run, such as an interpreter or a client."""

    def __init__(self) -> None:
        self._held: dict[str, Any] = {}
        self._lock = threading.RLock()

    def get[T](self, key: str, make: Callable[[], T]) -> T:
        """The resource called `key`, made on first use. Its `close()` is called at the end."""
        with self._lock:
            if key not in self._held:
                self._held[key] = make()
            resource: T = self._held[key]
            return resource

    def closers(self) -> list[Callable[[], object]]:
        return [each.close for each in reversed(self._held.values()) if hasattr(each, "close")]


@dataclass(kw_only=True)
class Call:
    """What a running tool can reach: its settings, its judged intent, its thread and the user."""

    id: str
    agent: str
    settings: Settings
    journal: "Journal"
    resources: Resources
    host: Host
    typed_by_user: bool = False
    """True under `swarmdesk tool run`, where no model is involved."""
    attended: bool = False
    """Whether someone is watching the run, and can act on a notice."""
    mode: Mode = "ask"
    principal: Principal = USER
    """Who asked for the run."""
    run_deny_rules: Sequence[str] = ()
    """Those that the run was given, beside the settings' own."""
    intent: Intent = field(default_factory=Intent)
    """What the policy judged and the user saw. Set by the time the tool runs."""
    revised: Mapping[str, Any] = field(default_factory=dict)
    """The values of the intent's `form` that the user has set, to be taken as they are."""
    refusal_of: Callable[[str], str | None] = lambda _url: None
    """Why the user's rules forbid this call to go on to a URL, as after a redirect."""
    check_account: Callable[[tuple[str, ...]], None] | None = None
    """Set for a read that a deny rule limits by account. It raises for one of these names."""
    stopped: threading.Event = field(default_factory=threading.Event)
    """Set on a timeout or Ctrl-C. Blocking code should look at it, and start nothing after it."""
    skill_folders: Sequence[Path] = ()
    """The agent's, which its code can read in the sandbox."""
    framework_context: Any = None

    @property
    def thread(self) -> str:
        return self.journal.thread

    @property
    def is_scripted(self) -> bool:
        """Whether another tool made this call, so that its result does not go to the model."""
        return self.id.rpartition(".")[0] in self.journal.calls

    @property
    def made_at(self) -> datetime:
        """When the call was first made. `in 20 minutes` counts from then, whenever it is approved."""
        record = self.journal.calls.get(self.id)
        return datetime.fromtimestamp(record.created, UTC) if record else datetime.now(UTC)

    @property
    def notes(self) -> "Notes":
        """Values kept with this thread, across turns and restarts."""
        return self.journal.notes

    @property
    def shared_notes(self) -> "Notes":
        """Values kept for all threads."""
        return self.journal.store.shared_notes

    @property
    def deny_rules(self) -> list[str]:
        """For deciding whether a call can be judged without some look-up."""
        return [*self.settings.strings("deny"), *self.run_deny_rules]

    @property
    def has_read_outside_content(self) -> bool:
        return bool(self.notes.get(MARKS, "outside"))

    @property
    def context(self) -> dict[str, Any]:
        """The values that the run was given, and those that its tools have set."""
        return self.host.context

    def ask(self, question: str, choices: Sequence[str] = (), *, free: bool = False) -> str:
        """Ask the user and wait. With `choices` the answer is one of them, unless `free`.

        Ask before you change anything: if the run stops to wait, the tool starts again from its
        beginning once there is an answer.
        """
        with contextlib.suppress(RuntimeError):
            asyncio.get_running_loop()
            raise UsageError("An async tool must ask with `await call.aask(...)`.")
        try:
            return self.host.ask_user(question, choices, free=free).result()
        except CancelledError:
            # Unlike its namesake this one passes `except Exception`, so the tool goes no further.
            raise asyncio.CancelledError from None

    async def aask(self, question: str, choices: Sequence[str] = (), *, free: bool = False) -> str:
        """`ask` for an async tool."""
        return await asyncio.wrap_future(self.host.ask_user(question, choices, free=free))

    def progress(self, text: str) -> None:
        """Tell the user what is going on."""
        self.journal.emit(Notice(agent=self.agent, parent=self.id, text=text))

    def record_change(self, kind: str, data: dict[str, Any]) -> None:
        """Keep what `swarmdesk undo` needs. `kind` is `<undoer>.<what>`, such as `file.write`."""
        self.journal.add_change(self.id, kind, data)


active_call: ContextVar[Call] = ContextVar("swarmdesk_call")


def current_call() -> Call:
    """The call that the running tool is serving."""
    try:
        return active_call.get()
    except LookupError:
        raise UsageError(
            "This tool works only inside Swarmdesk. Try it with `swarmdesk tool run NAME`."
        ) from None
