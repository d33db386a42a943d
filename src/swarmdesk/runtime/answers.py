"""Checking an agent's answer before anyone relies on it."""

import json
from typing import TYPE_CHECKING, Any

from swarmdesk.models.repair import ASK_FOR_REAL_CALL, looks_like_a_lost_call
from swarmdesk.store.journal import Journal

if TYPE_CHECKING:
    from swarmdesk.research.citations import Citation

_ASK_FOR_REPAIR = """\
[Swarmdesk checked your answer. This message is not from the user.] These citations are unverified:
{faults}
Fetch the page or copy its exact words, cite another source that you have seen, or say that you \
could not confirm the claim. Then give your whole answer again, without mentioning this check. \
Whatever is still unverified will be marked for the reader."""


def objection(text: str, journal: Journal) -> str | None:
    """What the model must put right, if anything. It gets one chance for each answer."""
    if looks_like_a_lost_call(text):
        return ASK_FOR_REAL_CALL
    # An address that stands by itself is marked, but is not worth another call of the model.
    wrong = [
        each for each in _citations(text, journal) if each.fault and each.link.label is not None
    ]
    if not wrong:
        return None
    from swarmdesk.research.citations import faults

    return _ASK_FOR_REPAIR.format(faults=faults(wrong))


def for_reader(text: str, journal: Journal) -> tuple[str, list[dict[str, Any]]]:
    """The answer as the user gets it, and the status of each citation in it."""
    # A run without steps is `tool run`, whose text is a tool's result and no model's answer.
    found = _citations(text, journal) if journal.steps else []
    if not found:
        return text, []
    from swarmdesk.research.citations import marked, summary

    return text if _is_json(text) else marked(text, found), summary(found)


def _citations(text: str, journal: Journal) -> list["Citation"]:
    if "://" not in text:
        return []
    from swarmdesk.research.citations import citations_in

    return citations_in(text, journal)


def _is_json(text: str) -> bool:
    """A structured answer is read by a program, and a mark would change its values."""
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
