"""What the end of a run says, and ending one that nobody is playing."""

from collections.abc import Iterable, Sequence
from typing import Any

from swarmdesk.core.secrets import Masker
from swarmdesk.events import RunFinished, Status
from swarmdesk.pipeline.outcomes import close_open_calls
from swarmdesk.store.journal import Journal
from swarmdesk.store.records import WITHDRAWN, Approval, CallRecord, Question, Request

EXIT_STATUS: dict[Status, int] = {
    "done": 0,
    "failed": 1,
    "waiting": 3,
    "limit": 4,
    "cancelled": 130,
}


def actions_of(journal: Journal) -> list[dict[str, Any]]:
    """What was done, from the journal and not from the model's words."""
    return actions_among(journal.calls.values())


def actions_among(calls: Iterable[CallRecord]) -> list[dict[str, Any]]:
    """The calls that were not reads, as `run_finished` lists them."""
    actions = []
    for call in calls:
        if not (call.is_action and (call.has_ended or call.status == "started")):
            continue
        action: dict[str, Any] = {
            "name": call.name,
            "outcome": call.status if call.has_ended else "unknown",
            "call_id": call.call_id,
            "agent": call.agent,
            "summary": call.summary or "",
        }
        if call.outcome == WITHDRAWN:
            action[WITHDRAWN] = True
        actions.append(action)
    return actions


def ids_by_kind(pending: Sequence[Request]) -> dict[str, Any]:
    """The fields by which an event names what waits."""
    return {
        "approval_ids": [each.id for each in pending if isinstance(each, Approval)],
        "question_ids": [each.id for each in pending if isinstance(each, Question)],
    }


def cancel_unplayed(journal: Journal, masker: Masker, cause: str) -> None:
    """What waited for approval never runs. `cause` ends the sentence that the model is told."""
    with journal.transaction():
        close_open_calls(journal, masker, cause)
        journal.set_status("cancelled")
        actions, status = actions_of(journal), EXIT_STATUS["cancelled"]
        journal.emit(RunFinished(status="cancelled", text="", actions=actions, exit_status=status))
