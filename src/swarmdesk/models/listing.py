"""The list of prices, windows and abilities that agency-swarm carries."""

import importlib.util
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from swarmdesk.core.errors import UsageError
from swarmdesk.core.settings import Settings

Facts = Mapping[str, Any]
"""What is known of a model, under the names that LiteLLM's list uses."""

_GEMINI_ALIAS = re.compile(r"gemini-(flash|flash-lite|pro)-latest")
_LONGEST_ENTRY = 20_000


@dataclass(frozen=True)
class Price:
    """Dollars for each token."""

    input: float
    output: float
    cached: float
    cache_write: float

    def of(self, input_tokens: int, output_tokens: int, cached: int, written: int) -> float:
        """Tokens read from the cache and written to it are counted among the input."""
        fresh = max(0, input_tokens - cached - written)
        cache = cached * self.cached + written * self.cache_write
        return fresh * self.input + cache + output_tokens * self.output


FREE = Price(0, 0, 0, 0)


def listed(name: str, *, has_provider: bool = False) -> Facts:
    """Empty for a model that the list does not know."""
    name = current_name(name).replace("/responses/", "/")
    return _entry(name) or (has_provider and _entry(name.partition("/")[2])) or {}


@cache
def current_name(name: str) -> str:
    """The newest listed model that one of Google's aliases stands for. Its own entry is stale."""
    if not (alias := _GEMINI_ALIAS.search(name)):
        return name
    family = rf'"gemini/(gemini-(\d+(?:\.\d+)?)-{alias[1]}(?:-preview)?)":'
    members = re.finditer(family, _list_file().read_text(encoding="utf-8"))
    newest = max(members, key=lambda each: (float(each[2]), -len(each[1])))
    return name.replace(alias[0], newest[1])


def price_of(settings: Settings, name: str, facts: Facts) -> Price | None:
    """The user's own price for a model, else the listed one."""
    if (given := settings.section("prices").get(name)) is not None:
        try:
            rates = [given["input"], given["output"]]
            rates += [given.get(key, given["input"]) for key in ("cached", "cache_write")]
            return Price(*(float(each) / 1e6 for each in rates))
        except (KeyError, TypeError, ValueError):
            raise UsageError(
                f"The price of {name} in {settings.toml_file} is unclear. "
                f'Write "{name}" = {{ input = 2.0, output = 8.0 }}, in dollars a million tokens.'
            ) from None
    # The list gives 0 where it does not know, so 0 is never taken for free.
    if not (per_token := facts.get("input_cost_per_token")):
        return FREE if facts.get("is_free") else None
    return Price(
        per_token,
        facts.get("output_cost_per_token") or per_token,
        facts.get("cache_read_input_token_cost") or per_token,
        facts.get("cache_creation_input_token_cost") or per_token,
    )


@lru_cache(256)
def _entry(name: str) -> Facts:
    """Only this entry is parsed: the whole list would add 5 MB to every run."""
    content = _list_file().read_bytes()
    key = f"{json.dumps(name)}: {{".encode()
    if (start := content.rfind(key)) < 0:
        return {}
    start += len(key) - 1
    rest = content[start : start + _LONGEST_ENTRY]
    facts: Facts = json.JSONDecoder().raw_decode(rest.decode(errors="ignore"))[0]
    return facts


def _list_file() -> Path:
    """Found without importing the framework."""
    package = importlib.util.find_spec("agency_swarm")
    assert package is not None and package.origin is not None
    return Path(package.origin).parent / "data" / "model_prices_and_context_window.json"
