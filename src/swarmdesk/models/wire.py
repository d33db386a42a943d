"""What goes to a model and what comes back, whichever API carries it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from swarmdesk.core.errors import ModelError
from swarmdesk.store.records import Item

OnText = Callable[[str], None]


@dataclass(frozen=True, kw_only=True)
class ModelRequest:
    """One step's instructions, conversation and tools."""

    instructions: str
    items: Sequence[Item]
    tools: Sequence[Mapping[str, Any]] = ()
    """Each with `name`, `description` and `parameters`."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The agent's model settings, under agency-swarm's names."""
    output_schema: Mapping[str, Any] | None = None
    cache_key: str | None = None
    examples: Sequence[Item] = ()
    """Made-up turns, for a model that was not trained to call tools."""


@dataclass
class Reply:
    """A model's whole reply, with what it cost."""

    items: list[Item] = field(default_factory=list)
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    written_tokens: int = 0
    """Those of the input that were written to the provider's cache."""
    cost: float | None = None
    """In dollars, where the provider says."""
    cut_off: str | None = None
    """Why it is not whole, if it is not."""
    server: str = ""
    """What the server calls itself in `system_fingerprint`, if anything."""

    @property
    def text(self) -> str:
        return text_of(self.items)

    @property
    def calls(self) -> list[Item]:
        return calls_in(self.items)


class UnavailableError(ModelError):
    """This provider cannot answer now, though another might."""


class PassingModelError(UnavailableError):
    """A fault that another attempt may not meet."""


class BusyError(PassingModelError):
    """The provider is limited, overloaded or out of reach, and waiting may mend that."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class ModelSettingsError(ModelError):
    """The provider refused the key or the model's name."""

    exit_status = 2
    kind = "settings"


class ContextFullError(ModelError):
    """The request is longer than the model's window."""


def text_of(items: Sequence[Item]) -> str:
    """What the assistant said in these items."""
    return "\n\n".join(item["content"] for item in items if item.get("role") == "assistant")


def calls_in(items: Sequence[Item]) -> list[Item]:
    """The tool calls among these items."""
    return [item for item in items if item.get("type") == "function_call"]


def function_call(call_id: str, name: str, arguments: str) -> Item:
    """A tool call as an item, with its arguments as JSON text."""
    return {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments}
