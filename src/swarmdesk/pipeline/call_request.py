"""What the pipeline is given: a call, and the agent that makes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from swarmdesk.catalogue.catalogue import Catalogue
from swarmdesk.core.results import ToolResult
from swarmdesk.tools.spec import ToolSpec


class Caller(Protocol):
    """The agent that makes a call."""

    @property
    def agent(self) -> str: ...
    @property
    def catalogue(self) -> Catalogue: ...
    @property
    def sees_images(self) -> bool: ...
    @property
    def depth(self) -> int: ...
    async def ask_copies(self, call_id: str, messages: Sequence[str]) -> list[ToolResult]: ...


@dataclass(frozen=True, kw_only=True)
class CallRequest:
    """A call as it enters the pipeline."""

    call_id: str
    name: str
    arguments: str | Mapping[str, Any]
    caller: Caller
    activity: str
    """The activity that waits for this call."""
    parent: str | None = None
    tool: ToolSpec | None = None
    """Given for a tool that is not in the catalogue, such as a delegation."""
    framework_context: Any = None
    typed_by_user: bool = False
    wait: bool = True
    """False queues a call that needs approval, instead of waiting for it."""

    def inner(
        self, call_id: str, name: str, arguments: Mapping[str, Any], *, wait: bool
    ) -> "CallRequest":
        """A call that this one's tool makes."""
        return CallRequest(
            call_id=call_id,
            name=name,
            arguments=arguments,
            caller=self.caller,
            activity=self.call_id,
            parent=self.call_id,
            framework_context=self.framework_context,
            # The user typed the script, but not the calls that it works out.
            typed_by_user=False,
            wait=wait,
        )
