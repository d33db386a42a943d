"""Asking the user, and making sure that what runs is what they were shown.

- If the draft, file or account has changed since it was shown, you are asked again. An invalid edit
  leaves the approval open.
- Of several people or processes that decide one approval, the first wins. A run that is open in a
  chat acts on a decision made elsewhere.
- A new message on a waiting thread withdraws its approvals. Those calls never run.
"""

import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial

from swarmdesk.call import Call
from swarmdesk.core.concurrency import in_thread
from swarmdesk.core.effects import Preview
from swarmdesk.core.errors import ToolError, UsageError
from swarmdesk.events import ApprovalRequested
from swarmdesk.pipeline import names
from swarmdesk.pipeline.call_tree import Activities
from swarmdesk.pipeline.provenance import with_sources
from swarmdesk.policy.policy import Policy, Verdict
from swarmdesk.policy.proposal import Proposal
from swarmdesk.store.journal import Journal
from swarmdesk.store.records import Approval, CallRecord, Edit

Propose = Callable[[Edit], Awaitable[Proposal]]


class DeniedError(ToolError):
    """The policy or the user said no."""

    def __init__(self, message: str, authority: str) -> None:
        super().__init__(message)
        self.authority = authority


class QueuedError(ToolError):
    """A script's call needs approval, and nobody is there to give it."""


@dataclass(frozen=True)
class Permit:
    """Leave to run a call as proposed, and who or what gave it."""

    proposal: Proposal
    authority: str
    edited: bool = False
    accepted: Sequence[str] = ()
    """The keys of the concerns that the user was shown."""


class Consent:
    """Takes a proposed call to the policy and, where that asks, to the user."""

    def __init__(self, policy: Policy, journal: Journal, activities: Activities) -> None:
        self._policy = policy
        self._journal = journal
        self._activities = activities

    async def obtain(self, call: Call, propose: Propose, *, wait: bool) -> Permit:
        """Return once the call may run. The caller must journal its start before it next awaits."""
        call_id, typed = call.id, call.typed_by_user
        while True:
            record = self._journal.calls[call_id]
            history = []
            if record.status == "waiting":
                history = self._journal.store.requests_for(Approval, self._journal.thread, call_id)
            last = history[-1] if history else None
            if last and last.status == "denied":
                reason = f" Their reason: {last.note}" if last.note else ""
                raise DeniedError(
                    f"The user denied this call, so it did not run.{reason}",
                    f"denied by {last.decided_by}",
                )

            proposal, still_as_shown, prefix = await self._current(record, last, propose)
            await self._activities.proceed(call_id)
            verdict = self._policy.judge(proposal, call_id, self._journal, typed=typed)
            if verdict.concerns:  # "Always" may have saved its rule after this run woke.
                self._policy.reload()
                verdict = self._policy.judge(proposal, call_id, self._journal, typed=typed)
            self._keep(record, proposal)
            if verdict.refusal:
                raise DeniedError(verdict.refusal, "refused by policy")
            if last is None and not verdict.concerns:
                return Permit(proposal, verdict.authority)
            if last and still_as_shown and set(verdict.keys) <= set(last.concerns):
                if last.status == "approved":
                    edited = any(approval.edited is not None for approval in history)
                    return Permit(proposal, f"approved by {last.decided_by}", edited, last.concerns)
                if last.status == "pending":
                    await self._wait(last.id, call_id, wait=wait)
                    continue
            shown = await in_thread(partial(with_sources, call, proposal))
            approval_id = self._ask(call_id, proposal, shown, verdict, prefix)
            await self._wait(approval_id, call_id, wait=wait)

    async def _current(
        self, record: CallRecord, last: Approval | None, propose: Propose
    ) -> tuple[Proposal, bool, str]:
        """The call as it would run now, whether `last` showed that, and if not, why not."""
        proposal = await propose(Edit(record.arguments, last.revised if last else {}))
        if last is None:
            return proposal, False, ""
        unchanged = proposal.fingerprint == last.fingerprint
        if last.status == "approved" and last.edited is not None:
            try:
                edited = await propose(Edit(last.edited, last.edited_form))
            except (ToolError, UsageError) as error:
                return proposal, False, f"Your edit could not be used ({error})."
            # An edit that points at another draft or account brings in things that were not shown.
            unchanged = unchanged and edited.intent.pinned == proposal.intent.pinned
            proposal = edited
        return proposal, unchanged, "" if unchanged else "It has changed since it was shown."

    def _keep(self, record: CallRecord, proposal: Proposal) -> None:
        has_own_name = proposal.recipients or proposal.intent.writes
        about = "" if has_own_name else names.about(self._journal.notes, proposal.arguments)
        # In memory only: the write that follows, of a start, a question or a refusal, stores it.
        self._journal.calls[record.call_id] = replace(
            record,
            arguments=proposal.arguments,
            effect=proposal.effect,
            summary=about or proposal.summary,
            app=proposal.app,
            destinations=proposal.destinations,
            fingerprint=proposal.sameness if proposal.effect == "send" else None,
        )

    def _ask(
        self, call_id: str, proposal: Proposal, shown: Preview, verdict: Verdict, prefix: str
    ) -> str:
        journal, masker = self._journal, proposal.settings.masker
        record = journal.calls[call_id]
        rule = self._policy.rule_to_offer(proposal, verdict)
        if (asker := self._policy.principal).kind == "model":
            prefix = f"{prefix} Another agent asks for this: {asker}."
        approval = Approval(
            id=secrets.token_hex(4),
            thread=journal.thread,
            run=journal.run,
            call_id=call_id,
            agent=record.agent,
            name=proposal.name,
            arguments=masker.data(proposal.arguments),
            reason=masker.text(f"{prefix} {verdict.reason}".strip()),
            preview=masker.data(asdict(shown)),
            rule=rule if rule and masker.text(rule) == rule else None,
            undeclared=proposal.is_undeclared,
            concerns=verdict.keys,
            fingerprint=proposal.fingerprint,
            form=masker.data(dict(proposal.intent.form)),
            revised=dict(proposal.revised),
        )
        with journal.transaction():
            journal.withdraw_requests(call_id)
            journal.put_call(replace(record, status="waiting"))
            journal.add_request(approval)
            journal.emit(
                ApprovalRequested(
                    agent=record.agent,
                    parent=record.parent,
                    approval_id=approval.id,
                    call_id=call_id,
                    name=approval.name,
                    arguments=approval.arguments,
                    reason=approval.reason,
                    preview=approval.preview,
                )
            )
        return approval.id

    async def _wait(self, approval_id: str, call_id: str, *, wait: bool) -> None:
        if not wait:
            raise QueuedError(approval_id)
        await self._activities.await_answer(call_id, approval_id)
