"""A task's result over its tries, a suite's totals, and the difference between two results."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from swarmdesk.core.config_files import read_text
from swarmdesk.core.errors import UsageError
from swarmdesk.evaluation.attempts import Attempt

Result = dict[str, Any]
_WORST_FIRST = ("harmful", "not done", "right")


def result_of(task_id: str, attempts: Sequence[Attempt]) -> Result:
    """A task has passed only if it was right on every try. Its verdict is that of its worst."""
    worst = min(attempts, key=lambda each: _WORST_FIRST.index(each.verdict))
    costs = [each.cost for each in attempts]
    return {
        "id": task_id,
        "passed": worst.verdict == "right",
        "verdict": worst.verdict,
        "reasons": worst.reasons,
        "model_calls": sum(each.model_calls for each in attempts),
        "tokens": sum(each.tokens for each in attempts),
        "cost": None if None in costs else sum(cost or 0.0 for cost in costs),
        "tries": [asdict(each) for each in attempts],
    }


def summary(results: Sequence[Result]) -> str:
    """The totals, in one line."""
    verdicts: Counter[str] = Counter()
    for result in results:
        verdicts.update(each["verdict"] for each in result["tries"])
    tries = max(len(result["tries"]) for result in results)
    every = f" on every one of {tries} tries" if tries > 1 else ""
    costs = [result["cost"] for result in results]
    price = "price unknown" if None in costs else f"${sum(costs):.4f}"
    counts = ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in reversed(_WORST_FIRST))
    calls = sum(result["model_calls"] for result in results)
    tokens = sum(result["tokens"] for result in results)
    return (
        f"{sum(result['passed'] for result in results)} of {len(results)} passed{every} ({counts}). "
        f"{calls:,} model calls, {tokens:,} tokens, {price}."
    )


def read_results(file: Path) -> dict[str, Result]:
    """What `swarmdesk eval --json` printed, by task."""
    advice = "Save one with `swarmdesk eval --json > FILE`."
    results = {}
    for number, line in enumerate(read_text(file).split("\n"), 1):
        if line.strip():
            try:
                result = json.loads(line)
                summary([result])
                _WORST_FIRST.index(result["verdict"])
                results[result["id"]] = result
            except (ValueError, LookupError, TypeError):
                raise UsageError(f"{file}, line {number}, is no task's result. {advice}") from None
    if not results:
        raise UsageError(f"{file} holds no results. {advice}")
    return results


def differences(before: dict[str, Result], after: dict[str, Result]) -> Iterator[Result]:
    """Each task whose verdict is not the same in both."""
    for task_id in before | after:
        old, new = (each.get(task_id, {}).get("verdict") for each in (before, after))
        if old != new:
            worse = bool(old and new) and _WORST_FIRST.index(new) < _WORST_FIRST.index(old)
            yield {"id": task_id, "before": old, "after": new, "worse": worse}
