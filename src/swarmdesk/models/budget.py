"""Limits on steps, tokens and dollars, for a run and for a day."""

import json
import shlex
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from swarmdesk.core.errors import LimitError
from swarmdesk.core.principal import Principal
from swarmdesk.core.settings import Settings
from swarmdesk.store.journal import Journal
from swarmdesk.store.records import StepRecord
from swarmdesk.store.store import Store

SAME_FAILURES = 4
_UNITS = {"STEPS": "model calls", "TOKENS": "tokens", "COST": "dollars"}


@dataclass(frozen=True)
class Limit:
    """A limit that was reached, with the setting that raises it."""

    setting: str
    amount: float
    unit: str

    def __str__(self) -> str:
        return f"its limit of {self.amount:,.10g} {self.unit}"


def day_limit_reached(settings: Settings, store: Store) -> Limit | None:
    """The first of the day's limits that all processes together have reached."""
    day = store.spending(since=settings.today().isoformat())
    steps = sum(row["steps"] for row in day)
    tokens = sum(row["tokens"] for row in day)
    cost = sum(row["cost"] for row in day)
    spent = {
        "SWARMDESK_MAX_DAY_STEPS": steps,
        "SWARMDESK_MAX_DAY_TOKENS": tokens,
        "SWARMDESK_MAX_DAY_COST": cost,
    }
    return _first_reached(settings, spent)


class Budget:
    """Counts from the store, so that it covers every agent, process and restart."""

    def __init__(self, settings: Settings, journal: Journal) -> None:
        self._settings = settings
        self._journal = journal
        self._in_flight = 0
        self._since = time.time()

    def begin_step(self, model: str) -> None:
        """Count a model call that is about to be made, or refuse it."""
        self._refuse_a_rut()
        run = usage_of(self._journal.steps)
        spent = {
            "SWARMDESK_MAX_STEPS": run["steps"] + self._in_flight,
            "SWARMDESK_MAX_RUN_TOKENS": run["input_tokens"] + run["output_tokens"],
            "SWARMDESK_MAX_RUN_COST": run["known_cost"],
        }
        self._refuse("This run", _first_reached(self._settings, spent))
        self._refuse("Today's work", day_limit_reached(self._settings, self._journal.store))
        self._journal.add_spending(self._today(), model, 1, 0, 0.0)
        self._in_flight += 1

    def end_step(self, model: str, tokens: int, cost: float | None) -> None:
        self._in_flight -= 1
        self._journal.add_spending(self._today(), model, 0, tokens, cost)

    def _today(self) -> str:
        return self._settings.today().isoformat()

    def _refuse(self, whose: str, limit: Limit | None) -> None:
        if limit and (routine := self._routine_that_sets(limit)):
            raise LimitError(
                f"{whose} reached {limit}, which the routine {routine} sets for itself. "
                f"Raise it with `swarmdesk routine edit {shlex.quote(routine)}`, and run it again."
            )
        if limit:
            raise LimitError(
                f"{whose} reached {limit}. "
                f"Raise {limit.setting}, then run `swarmdesk resume {self._journal.thread}`."
            )

    def _routine_that_sets(self, limit: Limit) -> str | None:
        run = self._journal.store.run(self._journal.run)
        if run is None or limit.setting not in run.options.get("overrides", {}):
            return None
        principal = Principal(**run.options.get("principal", {}))
        return principal.name if principal.kind == "routine" else None

    def _refuse_a_rut(self) -> None:
        """Stop a model that repeats one failing call and changes nothing in between."""
        failures: Counter[tuple[str | None, str, str]] = Counter()
        for call in reversed(self._journal.calls.values()):
            if call.created < self._since or (call.is_action and call.status == "done"):
                return
            if call.status in ("failed", "denied") and "." not in call.call_id:
                key = (call.parent, call.name, json.dumps(call.arguments, sort_keys=True))
                failures[key] += 1
                if failures[key] == SAME_FAILURES:
                    raise LimitError(
                        f"The model made the same failing call to {call.name} {SAME_FAILURES} times "
                        "and was stopped. Rephrase the request, or try a stronger model."
                    )


def usage_of(steps: Sequence[StepRecord]) -> dict[str, Any]:
    """A run's totals. `cost` is None if any model's price is unknown."""
    billed = [step for step in steps if step.model]
    known = sum(step.cost or 0.0 for step in billed)
    return {
        "steps": sum(step.kind in ("reply", "summary") for step in steps),
        "input_tokens": sum(step.input_tokens for step in billed),
        "output_tokens": sum(step.output_tokens for step in billed),
        "cost": None if any(step.cost is None for step in billed) else known,
        "known_cost": known,
    }


def _first_reached(settings: Settings, spent: Mapping[str, float]) -> Limit | None:
    for setting, amount in spent.items():
        limit = Limit(setting, settings.number(setting), _UNITS[setting.rpartition("_")[2]])
        # A limit of no dollars still admits a model that has cost nothing.
        if amount >= limit.amount and (amount or limit.unit != "dollars"):
            return limit
    return None
