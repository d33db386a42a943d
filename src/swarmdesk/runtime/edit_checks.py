"""Trying the user's edit of a waiting call, so that a slip in it does not use up the approval."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

from swarmdesk.call import Call, active_call
from swarmdesk.catalogue.catalogue import Catalogue, active_catalogue
from swarmdesk.core.addresses import addresses, is_recipient_field
from swarmdesk.core.errors import FieldError, StoreError, UsageError
from swarmdesk.pipeline.execution import explain
from swarmdesk.pipeline.pipeline import Pipeline
from swarmdesk.runtime.lone_calls import lone_call
from swarmdesk.store.records import Approval, Edit

_ADDRESS = re.compile(r"[^\s@]+@[^\s@.]+(\.[^\s@.]+)+")
_FOR_THE_MODEL = re.compile(
    r" (Find one with \w+|Do not try another way|Call again|Correct them and call again)\."
)


def check_edit(pipeline: Pipeline, catalogue: Catalogue, approval: Approval, edit: Edit) -> None:
    """Raise if the tool or a rule would refuse the edit, naming the field where it is one."""
    values = edit.arguments | edit.form
    changed = {name: v for name, v in values.items() if v != approval.values.get(name)}
    for name in approval.form.keys() - edit.form.keys():
        changed.pop(name, None)  # An argument that was left for the tool to look up.
    for name, value in changed.items():
        _check_addresses(approval, name, value)
    if (fault := _fault(pipeline, catalogue, approval, edit)) is None:
        return
    message = f"{_FOR_THE_MODEL.sub('', fault)} The approval is still open."
    for name, value in changed.items():
        alone = approval.edit(None, {name: value})
        if alone and _fault(pipeline, catalogue, approval, alone) == fault:
            raise FieldError(name, message)
    raise UsageError(message)


def _check_addresses(approval: Approval, name: str, value: object) -> None:
    """A tool that we did not write may pass any text on as an address."""
    before = list(addresses(approval.values.get(name)))
    held_addresses = all(map(_ADDRESS.fullmatch, before)) if before else name in ("cc", "bcc")
    if not (is_recipient_field(name) and held_addresses):
        return
    for each in addresses(value):
        if not _ADDRESS.fullmatch(each):
            message = f"{each[:80]!r} is not an email address. The approval is still open."
            raise FieldError(name, message)


def _fault(pipeline: Pipeline, catalogue: Catalogue, approval: Approval, edit: Edit) -> str | None:
    async def attempt(call: Call) -> str | None:
        active_catalogue.set(catalogue)
        try:
            tool = await catalogue.resolve(call, approval.name)
        except Exception:
            return None  # Such as a delegation, which only its run knows. That checks it again.
        try:
            proposal = await pipeline.propose(catalogue, tool, call, edit)
        except StoreError:
            raise
        except Exception as error:
            return pipeline.settings.masker.text(explain(error))
        return pipeline.policy.judge(
            proposal, approval.call_id, pipeline.journal, typed=True
        ).refusal

    # In a thread of its own, since the caller's may have an event loop.
    with (
        lone_call(pipeline.settings, pipeline.journal, approval.call_id, approval.agent) as context,
        ThreadPoolExecutor(1) as pool,
    ):
        return pool.submit(context.run, asyncio.run, attempt(context[active_call])).result()
