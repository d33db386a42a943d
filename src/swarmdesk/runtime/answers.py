"""Checking an agent's answer before anyone relies on it."""

from typing import Any

from swarmdesk.models.repair import ASK_FOR_REAL_CALL, looks_like_a_lost_call
from swarmdesk.store.journal import Journal


def objection(text: str, journal: Journal) -> str | None:
    """What the model must put right, if anything. It gets one chance for each answer."""
    return ASK_FOR_REAL_CALL if looks_like_a_lost_call(text) else None


def for_reader(text: str, journal: Journal) -> tuple[str, list[dict[str, Any]]]:
    """The answer as the user gets it, and the status of each citation in it."""
    return text, []
