"""Taking back a run's changes. The code that made each change plans how."""

import importlib
import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from swarmdesk.core.errors import NotFoundError, ToolError
from swarmdesk.core.settings import Settings
from swarmdesk.core.undo import UndoStep
from swarmdesk.pipeline import names
from swarmdesk.runtime.lone_calls import lone_call
from swarmdesk.runtime.options import RunOptions
from swarmdesk.store.journal import Journal
from swarmdesk.store.records import USER_CONVERSATION, CallRecord, Change, RunRecord, StepRecord
from swarmdesk.store.store import Store
from swarmdesk.workspace.changes import lock
from swarmdesk.workspace.code_changes import ALL_RECORDED, record_cut_off

# By the first part of a change's kind. Each has `plan(changes) -> list[UndoStep]`, given newest first.
UNDOERS = {
    "file": "swarmdesk.workspace.undo",
    "app": "swarmdesk.apps.undo",
    "later": "swarmdesk.apps.later",
}
_LOGGED_AS = "undo"


@dataclass(frozen=True)
class UndoItem:
    """One step of an undo: `planned`, `undone`, `left` or `failed`."""

    description: str
    state: str
    """`planned`, `undone`, `left` (it cannot be taken back) or `failed`."""
    run: str = ""


def undo(
    store: Store,
    base: Settings,
    thread: str,
    confirm: Callable[[list[UndoItem]], bool],
    run_id: str | None = None,
    call_id: str | None = None,
) -> list[UndoItem]:
    """Undo one call or one run, if `confirm` accepts the plan.

    By default it is the latest run of which anything can be taken back. What later runs did that
    cannot is named in the plan too.
    """
    store.thread(thread)
    lease = store.lease(thread)
    try:
        with lock(base):
            record_cut_off(base, store)
        changes, plan = store.changes(thread), list[UndoItem]()
        for run, calls in _candidates(store, thread, changes, run_id, call_id):
            settings = RunOptions(**run.options).settings(base)
            journal = Journal(store, lease, run.id, settings.masker, lambda _event: None)
            own = [
                each for each in changes if each.run == run.id and call_id in (None, each.call_id)
            ]
            with lone_call(settings, journal, _LOGGED_AS) as context:
                steps = context.run(_plan, own, calls)
                planned = []
                for step in steps:
                    text = settings.masker.text(step.description)
                    planned.append(UndoItem(text, "planned" if step.apply else "left", run.id))
                planned = _named(journal, planned)
                if not any(step.apply for step in steps):
                    plan += planned
                    continue
                if not confirm(plan + planned):
                    return plan + planned
                done = [context.run(_apply, step, journal, settings) for step in steps]
            _tell_the_model(journal, done)
            return plan + _named(journal, done)
        confirm(plan)
        return plan
    finally:
        lease.release()


def _candidates(
    store: Store, thread: str, changes: Sequence[Change], run_id: str | None, call_id: str | None
) -> Iterator[tuple[RunRecord, list[CallRecord]]]:
    """Each run that has something to take back or to name, with its calls, latest first."""
    runs = [each for each in store.runs(thread) if run_id in (None, each.id)]
    calls = [each for each in store.calls(thread) if call_id in (None, each.call_id)]
    if (not runs and run_id) or (not calls and call_id):
        wanted = f"call {call_id}" if runs else f"run {run_id}"
        raise NotFoundError(f"Thread {thread} has no {wanted}. See `swarmdesk log {thread}`.")
    for run in reversed(runs):
        own_calls = [call for call in calls if call.run == run.id]
        own = [each for each in changes if each.run == run.id and call_id in (None, each.call_id)]
        if any(not change.undone for change in own) or (
            any(map(_took_effect, own_calls)) and not own
        ):
            yield run, own_calls


def _named(journal: Journal, items: Sequence[UndoItem]) -> list[UndoItem]:
    """For the user, who knows a mail by its subject. The model is told its id."""
    return [
        replace(each, description=names.named(journal.notes, each.description)) for each in items
    ]


def _took_effect(call: CallRecord) -> bool:
    if (call.details or {}).get(ALL_RECORDED):
        return False
    return (
        call.is_action and call.status in ("done", "unknown", "started") and call.name != _LOGGED_AS
    )


def _plan(changes: list[Change], calls: Sequence[CallRecord]) -> list[UndoStep]:
    def undoer(change: Change) -> str:
        return change.kind.partition(".")[0]

    remaining = sorted((change for change in reversed(changes) if not change.undone), key=undoer)
    steps: list[UndoStep] = []
    for name, group in groupby(remaining, undoer):
        steps += importlib.import_module(UNDOERS[name]).plan(list(group))
    covered = {change.call_id for change in changes}
    for call in calls:
        if _took_effect(call) and call.call_id not in covered:
            steps.append(UndoStep(f"{call.name} ({call.summary}) cannot be taken back."))
    return steps


def _apply(step: UndoStep, journal: Journal, settings: Settings) -> UndoItem:
    description = settings.masker.text(step.description)
    if step.apply is None:
        return UndoItem(description, "left", journal.run)
    record = CallRecord(
        call_id=f"u{secrets.token_hex(6)}",
        agent="user",
        name=_LOGGED_AS,
        arguments={},
        effect="edit",
        summary=names.named(journal.notes, description),
        authority="typed by the user",
        status="started",
    )
    record = journal.put_call(record)
    try:
        step.apply()
    except (ToolError, OSError) as error:
        reason = settings.masker.text(str(error))
        journal.put_call(replace(record, status="failed", content=reason))
        return UndoItem(f"{description} It failed: {reason}", "failed", journal.run)
    with journal.transaction():
        for change_id in step.changes:
            journal.mark_undone(change_id)
        journal.put_call(replace(record, status="done", content=description))
    return UndoItem(description, "undone", journal.run)


def _tell_the_model(journal: Journal, items: Sequence[UndoItem]) -> None:
    if undone := [item.description for item in items if item.state == "undone"]:
        note = {"role": "user", "content": "\n".join(["[The user ran undo:]", *undone])}
        path = f"undo-{secrets.token_hex(4)}"
        journal.add_step(
            StepRecord(
                conversation=USER_CONVERSATION,
                path=path,
                position=0,
                kind="follow_up",
                agent="",
                items=[note],
            )
        )
