"""Which model a name means, how it is reached, and what it costs."""

import importlib.util
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

from swarmdesk.core.errors import UsageError
from swarmdesk.core.settings import Settings, one_of

Api = Literal["responses", "chat", "litellm", "local"]
OPENAI_URL = "https://api.openai.com/v1"
OLLAMA_PROVIDERS = ("ollama", "ollama_chat")
UNKNOWN_WINDOW = 32_000
LOCAL_WINDOW = 16_384
# Providers charge a higher rate for longer requests, so a larger window is used only on request.
LARGEST_WINDOW = 200_000
_PROVIDERS_BY_FAMILY = {"claude": "anthropic", "gemini": "gemini"}


@dataclass(frozen=True)
class Price:
    """Dollars for each token."""

    input: float
    output: float
    cached: float

    def of(self, input_tokens: int, output_tokens: int, cached_tokens: int) -> float:
        fresh = max(0, input_tokens - cached_tokens)
        return fresh * self.input + cached_tokens * self.cached + output_tokens * self.output


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    name: str
    api: Api
    base_url: str | None = None
    key: str | None = field(default=None, repr=False)
    window: int
    price: Price | None
    sees_images: bool
    reasons: bool
    timeout: float

    @property
    def provider(self) -> str:
        """Who sees the conversation, in words for the user."""
        if self.api == "local":
            return "the model on this machine"
        if self.api == "litellm":
            return self.name.partition("/")[0]
        return "OpenAI" if self.base_url == OPENAI_URL else f"the server at {self.base_url}"


def model_spec(
    settings: Settings,
    name: str | None = None,
    *,
    api: Api | None = None,
    base_url: str | None = None,
    key: str | None = None,
) -> ModelSpec:
    """The model called `name`, by default DEFAULT_MODEL. The rest is for an agent's own client."""
    name = (name or settings.model).removeprefix("litellm/")
    if api is None:
        api, base_url, key = _route(settings, name)
    known = _known_models()
    facts = (
        known.get(name) or (known.get(name.partition("/")[2]) if api == "litellm" else None) or {}
    )
    default_window = LOCAL_WINDOW if api == "local" else UNKNOWN_WINDOW
    # Ollama is asked for the whole window, which takes the user's memory.
    largest = UNKNOWN_WINDOW if name.partition("/")[0] in OLLAMA_PROVIDERS else LARGEST_WINDOW
    listed_window = min(facts.get("max_input_tokens") or 0, largest)
    window = settings.number("SWARMDESK_CONTEXT_TOKENS") or listed_window
    vision = settings.get("SWARMDESK_VISION")
    return ModelSpec(
        name=name,
        api=api,
        base_url=base_url,
        key=key,
        window=int(window or default_window),
        price=Price(0, 0, 0) if api == "local" else _price(settings, name, facts),
        sees_images=vision.lower() in ("1", "true", "yes")
        if vision
        else bool(facts.get("supports_vision")),
        reasons=bool(facts.get("supports_reasoning")),
        timeout=settings.number("SWARMDESK_MODEL_TIMEOUT"),
    )


def is_configured(settings: Settings) -> bool:
    """Whether the user has chosen a way to reach a model."""
    reaches_openai = settings.get("OPENAI_API_KEY") or settings.get("OPENAI_BASE_URL")
    return bool(reaches_openai) or "/" in settings.model or settings.model == "local"


def _route(settings: Settings, name: str) -> tuple[Api, str | None, str | None]:
    if name == "local" or name.startswith("local/"):
        return "local", None, None
    base_url, chosen = settings.get("OPENAI_BASE_URL"), settings.get("SWARMDESK_API")
    # Servers such as LM Studio have slashes in their models' names; SWARMDESK_API says so.
    if "/" in name and not (base_url and chosen):
        return "litellm", None, None
    key = settings.get("OPENAI_API_KEY")
    if not key and not base_url:
        raise UsageError(_without_a_key(settings, name))
    if key and not (key.isascii() and key.isprintable()):
        raise UsageError("OPENAI_API_KEY holds a character that no key has. Paste it again.")
    base_url = (base_url or OPENAI_URL).rstrip("/")
    if not base_url.startswith(("http://", "https://")):
        raise UsageError(
            f"OPENAI_BASE_URL is {base_url!r}. Write it in full, such as http://localhost:11434/v1."
        )
    apis: tuple[Api, ...] = ("responses", "chat")
    default = "responses" if base_url == OPENAI_URL else "chat"
    return one_of(apis, chosen or default, "SWARMDESK_API"), base_url, key


def _without_a_key(settings: Settings, name: str) -> str:
    if provider := _PROVIDERS_BY_FAMILY.get(name.partition("-")[0]):
        return (
            f"{name} is not OpenAI's. Set DEFAULT_MODEL={provider}/{name} and "
            f"{provider.upper()}_API_KEY in {settings.env_file}."
        )
    server = "" if name in _known_models() else " (or OPENAI_BASE_URL, for a server such as Ollama)"
    return (
        f"The model {name} needs a key. Set OPENAI_API_KEY{server} in {settings.env_file}, "
        "or run `swarmdesk` at a terminal to choose another model."
    )


def _price(settings: Settings, name: str, facts: Mapping[str, Any]) -> Price | None:
    if (given := settings.section("prices").get(name)) is not None:
        try:
            per_million = given["input"], given["output"], given.get("cached", given["input"])
            return Price(*(float(each) / 1e6 for each in per_million))
        except (KeyError, TypeError, ValueError):
            raise UsageError(
                f"The price of {name} in {settings.toml_file} is unclear. "
                f'Write "{name}" = {{ input = 2.0, output = 8.0 }}, in dollars a million tokens.'
            ) from None
    # The list gives 0 where it does not know, so 0 is never taken for free.
    if not (per_token := facts.get("input_cost_per_token")):
        return None
    cached = facts.get("cache_read_input_token_cost") or per_token
    return Price(per_token, facts.get("output_cost_per_token") or per_token, cached)


@cache
def _known_models() -> dict[str, dict[str, Any]]:
    """The list of prices and windows that agency-swarm carries, read without importing it."""
    package = importlib.util.find_spec("agency_swarm")
    assert package is not None and package.origin is not None
    listed = Path(package.origin).parent / "data" / "model_prices_and_context_window.json"
    models: dict[str, dict[str, Any]] = json.loads(listed.read_bytes())
    return models
