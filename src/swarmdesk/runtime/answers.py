"""Checking an agent's answer before anyone relies on it."""

import json
from itertools import chain
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from swarmdesk.models.reply_repair import ASK_FOR_REAL_CALL, looks_like_a_lost_call
from swarmdesk.store.journal import Journal

if TYPE_CHECKING:
    from swarmdesk.research.citations.checker import Citation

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
    in_files = _in_files(journal)
    if not wrong and not any(each.fault for each in chain(*in_files.values())):
        return None
    from swarmdesk.research.citations.checker import faults

    lists = [faults(wrong), *_faults_by_file(in_files, "In {}, which you should edit:")]
    return _ASK_FOR_REPAIR.format(faults="\n".join(filter(None, lists)))


def for_reader(text: str, journal: Journal) -> tuple[str, list[dict[str, Any]]]:
    """The answer as the user gets it, and the status of each citation in it."""
    # A run without steps is `tool run`, whose text is a tool's result and no model's answer.
    found = _citations(text, journal) if journal.steps else []
    in_files = _in_files(journal) if journal.steps else {}
    everything = list(chain(found, *in_files.values()))
    if not everything:
        return text, []
    from swarmdesk.research.citations.checker import marked, summary

    if not _is_json(text):
        notes = _faults_by_file(in_files, "Unverified citations in {}:")
        text = "\n\n".join(filter(None, [marked(text, found), *notes]))
    return text, summary(everything)


def _in_files(journal: Journal) -> dict[str, list["Citation"]]:
    """Only the answer to the user speaks for the run's files: a call is waiting for any other."""
    calls = journal.calls.values()
    if any(call.status == "started" for call in calls) or not any(c.is_action for c in calls):
        return {}
    from swarmdesk.research.citations.documents import citations_by_file

    return citations_by_file(journal)


def _faults_by_file(in_files: dict[str, list["Citation"]], heading: str) -> list[str]:
    from swarmdesk.research.citations.checker import faults

    sections = []
    for path, found in in_files.items():
        if lines := faults(found):
            sections.append(f"{heading.format(PurePath(path).name)}\n{lines}")
    return sections


def _citations(text: str, journal: Journal) -> list["Citation"]:
    if "://" not in text:
        return []
    from swarmdesk.research.citations.checker import citations_in

    return citations_in(text, journal)


def _is_json(text: str) -> bool:
    """A structured answer is read by a program, and a mark would change its values."""
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
