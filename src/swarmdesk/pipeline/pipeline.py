"""The way of every tool call, whatever its source or agent.

Resolve, validate, consent, journal the start, run under a timeout, journal the outcome. A call
that the journal already holds is answered from it, which is all that resuming a run takes.
"""

import asyncio
import contextlib
import json
import math
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from sqlalchemy import Connection

from swarmdesk.call import Call, Resources, active_call
from swarmdesk.catalogue.catalogue import Catalogue, active_catalogue
from swarmdesk.core import failures
from swarmdesk.core.effects import Intent
from swarmdesk.core.errors import StoreError, SwarmdeskError, ToolError
from swarmdesk.core.results import EDITED, ToolResult, to_json, to_result
from swarmdesk.core.settings import Settings
from swarmdesk.core.text import one_line
from swarmdesk.pipeline import execution, misspelt_rules
from swarmdesk.pipeline.approvals import Consent, DeniedError, Permit, QueuedError
from swarmdesk.pipeline.call_request import CallRequest
from swarmdesk.pipeline.call_tree import Activities
from swarmdesk.pipeline.context_values import ContextValues
from swarmdesk.pipeline.execution import import_tool_modules
from swarmdesk.pipeline.host import CallHost
from swarmdesk.pipeline.outcomes import UNKNOWN, announce_outcome, record_call, record_outcome
from swarmdesk.policy.policy import Policy, repeat_of_the_day
from swarmdesk.policy.proposal import Proposal
from swarmdesk.store.journal import Journal
from swarmdesk.store.records import CallRecord, Edit, Outcome
from swarmdesk.tools import output
from swarmdesk.tools.json_in_text import decoded
from swarmdesk.tools.spec import Arguments, ToolSpec

FORWARDER = "ExecuteTool"


class Pipeline:
    """One run's way for tool calls, with what they share."""

    def __init__(
        self,
        settings: Settings,
        journal: Journal,
        policy: Policy,
        *,
        attended: bool = False,
        context: dict[str, Any] | None = None,
    ) -> None:
        self.settings = settings
        self.journal = journal
        self.policy = policy
        self.attended = attended
        self.activities = Activities()
        self.consent = Consent(policy, journal, self.activities)
        self.resources = Resources()
        self.context = ContextValues(journal.notes, context or {})

    async def call(self, request: CallRequest) -> ToolResult:
        """Give the call's whole result. What the model gets is in `journal.calls`."""
        with self.activities.running(request.call_id, request.activity):
            try:
                await self.activities.proceed(request.call_id)
                known = self.journal.calls.get(request.call_id)
                if known and known.has_ended:
                    result = self._replay(known)
                else:
                    # A task of its own keeps this call's context apart from its caller's.
                    result = await asyncio.create_task(self._attempt(request))
                await self._run_queued(request)
            except StoreError as error:
                await self.activities.stop(request.call_id, error)
            return result

    async def _attempt(self, request: CallRequest) -> ToolResult:
        host = CallHost(self, request)
        call = Call(
            id=request.call_id,
            agent=request.caller.agent,
            settings=self.settings,
            journal=self.journal,
            resources=self.resources,
            host=host,
            typed_by_user=request.typed_by_user,
            attended=self.attended,
            mode=self.policy.mode,
            principal=self.policy.principal,
            run_deny_rules=self.policy.further_deny_rules(request.caller.agent),
            skill_folders=request.caller.catalogue.skill_folders,
            framework_context=request.framework_context,
        )
        active_call.set(call)
        import_tool_modules()
        active_catalogue.set(request.caller.catalogue)
        outcome: Outcome
        tool = None
        try:
            tool, fields = await self._resolve(request, call)
            if tool.origin not in ("files", "web"):
                await misspelt_rules.correct(call, request.caller.catalogue, self.policy)
            propose = partial(self.propose, request.caller.catalogue, tool, call)
            permit = await self.consent.obtain(call, propose, wait=request.wait)
            outcome, result = _outcome_of(await self._execute(tool, permit, call), permit)
            result = replace(result, origin=result.origin or tool.origin or host.origin)
            if fields and not result.is_error:
                result = output.select_fields(result, fields)
            if permit.edited:
                edited = {**permit.proposal.arguments, **permit.proposal.revised}
                text = f"The user changed the arguments to {to_json(edited)}.\n{result.content}"
                result = replace(result, content=text, metadata={**result.metadata, EDITED: edited})
        except StoreError:
            raise
        except QueuedError as error:
            message = "This call needs the user's approval or answer. It was queued until then."
            return ToolResult(message, is_error=True, metadata={"queued": str(error)})
        except Exception as error:
            outcome, result = self._failure(request, error)
            if tool and not isinstance(error, SwarmdeskError):  # It may quote what the tool read.
                result = replace(result, origin=tool.origin)
        if host.queued:
            result = replace(result, metadata={**result.metadata, "queued_calls": host.queued})
        record = self.journal.calls[request.call_id]
        with self.journal.transaction(durable=record.effect == "send"):
            self.context.save()
            masker = self.settings.masker
            return record_outcome(
                self.journal, masker, record, outcome, result, announce=not host.queued
            )

    async def _resolve(self, request: CallRequest, call: Call) -> tuple[ToolSpec, list[str]]:
        """Journal the call, and find its tool. One made through ExecuteTool is the inner tool's."""
        name, arguments = request.name, {}
        fields: list[str] = []
        try:
            arguments = _as_object(request.arguments)
            while name == FORWARDER and (forwarder := request.caller.catalogue.tools.get(name)):
                if self.policy.forbids(FORWARDER, call.agent):
                    raise DeniedError(f"The user's rules deny {FORWARDER}.", "refused by policy")
                outer = {**arguments, "arguments": _as_object(arguments.get("arguments") or {})}
                forwarder.checked(outer := decoded(outer, forwarder.parameters))
                fields = fields or outer.get("return_fields") or []
                name, arguments = outer["tool_name"], outer["arguments"]
        finally:
            self._announce(request, one_line(name, 200), arguments)
        seconds = self.settings.number("SWARMDESK_TOOL_TIMEOUT")
        tool: ToolSpec = request.tool or await execution.within(
            seconds, lambda: request.caller.catalogue.resolve(call, name), call, self.activities
        )
        record = self.journal.calls[request.call_id]
        effect = record.effect or self.policy.effect_of(tool.name, tool.effect) or "send"
        self.journal.calls[request.call_id] = replace(record, name=tool.name, effect=effect)
        if refusal := request.caller.catalogue.refusal(tool.name, tool.category):
            raise DeniedError(refusal, "refused by policy")
        self.policy.check_deny_rules_for(tool)
        return tool, fields

    def _announce(self, request: CallRequest, name: str, arguments: Arguments) -> None:
        if request.call_id not in self.journal.calls:
            record = CallRecord(
                call_id=request.call_id,
                agent=request.caller.agent,
                parent=request.parent,
                name=name,
                arguments=arguments,
            )
            record_call(self.journal, record)

    async def propose(
        self, catalogue: Catalogue, tool: ToolSpec, call: Call, given: Edit
    ) -> Proposal:
        """What a call would do with these values. It raises if the tool cannot use them."""
        arguments, intent = tool.checked(given.arguments), Intent()
        call.revised = given.form
        if describe := tool.describe:
            intent = await self._timed(tool, lambda: describe(arguments), call)
        # A user's own tool may act in an app that neither its name nor its folder gives away.
        rights = catalogue.rights
        if intent.app and (refusal := rights.refusal(tool.name, intent.app, is_app=False)):
            raise DeniedError(refusal, "refused by policy")
        effect = self.policy.effect_of(tool.name, intent.effect or tool.effect)
        return Proposal(
            tool.name,
            arguments,
            effect or "send",
            intent,
            self.settings,
            call.agent,
            tool.origin,
            given.form,
            is_undeclared=effect is None,
        )

    async def _execute(self, tool: ToolSpec, permit: Permit, call: Call) -> object:
        proposal, before = permit.proposal, self.journal.calls[call.id]
        call.intent, call.revised = proposal.intent, proposal.revised
        call.refusal_of = lambda url: self.policy.refusal_of(proposal, url)
        if proposal.effect == "read" and self.policy.limits_by_account(proposal):
            call.check_account = partial(self._check_account, proposal)
        with self.journal.transaction(durable=proposal.effect == "send") as connection:
            if proposal.effect != "read":
                self.journal.store.database.check_room()
            if proposal.effect == "send" and not call.typed_by_user:
                self._refuse_if_overtaken(permit, connection)
            self.journal.put_call(replace(before, status="started", authority=permit.authority))

        def once() -> Awaitable[Any]:
            return self._timed(tool, lambda: tool.invoke(proposal.arguments), call)

        async with contextlib.AsyncExitStack() as turn:
            try:
                if tool.one_at_a_time:
                    await turn.enter_async_context(self.activities.in_turn(call.id, tool.name))
            except asyncio.CancelledError:
                with contextlib.suppress(StoreError):  # It never began, so nothing is unknown.
                    self.journal.put_call(before)
                raise
            return await (execution.with_retries(once) if proposal.effect == "read" else once())

    def _check_account(self, proposal: Proposal, names: tuple[str, ...]) -> None:
        if refusal := self.policy.refusal_for_account(proposal, names):
            raise DeniedError(refusal, "refused by policy")

    def _refuse_if_overtaken(self, permit: Permit, connection: Connection) -> None:
        """Another run may have started an equal send since the verdict."""
        self.journal.store.database.take_turn(connection, permit.proposal.sameness)
        for concern in repeat_of_the_day(permit.proposal, self.journal, self.policy.mode):
            if concern.key not in permit.accepted:
                raise DeniedError(f"{concern.text} So this one did not run.", "refused by policy")

    def _timed(
        self, tool: ToolSpec, work: Callable[[], Awaitable[Any]], call: Call
    ) -> Awaitable[Any]:
        seconds = tool.timeout or self.settings.number("SWARMDESK_TOOL_TIMEOUT")
        return execution.within(seconds, work, call, self.activities)

    def _failure(self, request: CallRequest, error: Exception) -> tuple[Outcome, ToolResult]:
        record = self.journal.calls[request.call_id]
        message = execution.explain(error)
        if isinstance(error, DeniedError):
            self.journal.calls[request.call_id] = replace(record, authority=error.authority)
            return "denied", ToolResult(message)
        acted = record.status == "started" and record.is_action
        if acted and failures.leaves_outcome_unknown(error):
            return "unknown", ToolResult(f"Error: {message}\n{UNKNOWN}")
        return "failed", ToolResult(f"Error: {message}")

    def _replay(self, record: CallRecord) -> ToolResult:
        stored = self.journal.store.whole_result(self.journal.thread, record.call_id)
        text, origin = stored or ("", None)
        return ToolResult(
            output.unmarked(text), record.status != "done", record.details or {}, origin
        )

    async def _run_queued(self, request: CallRequest) -> None:
        """Run, each alone, the calls that a script had to leave for approval, and report on them."""
        outer = self.journal.calls[request.call_id]
        details = dict(outer.details or {})
        queued = details.pop("queued_calls", None)
        if not queued:
            return
        content = outer.content or ""
        for call_id in queued:
            inner = self.journal.calls[call_id]
            await self.call(request.inner(call_id, inner.name, inner.arguments, wait=True))
            inner = self.journal.calls[call_id]
            content += (
                f"\n\nThe queued {inner.name} has since ended ({inner.status}): {inner.content}"
            )
        with self.journal.transaction():
            outer = self.journal.put_call(replace(outer, content=content, details=details))
            announce_outcome(self.journal, outer)


def _outcome_of(returned: object, permit: Permit) -> tuple[Outcome, ToolResult]:
    result = to_result(returned)
    if not result.is_error:
        return "done", result
    is_send = permit.proposal.effect == "send"
    if is_send and isinstance(returned, str) and failures.says_outcome_unknown(returned):
        return "unknown", replace(result, content=f"{returned}\n{UNKNOWN}")
    return "failed", result


def _as_object(arguments: object) -> Arguments:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(
                arguments.strip() or "{}", parse_constant=_finite, parse_float=_finite
            )
        except (ValueError, RecursionError) as error:
            raise ToolError(f"The arguments are not valid JSON ({error}). Call again.") from None
    if not isinstance(arguments, Mapping):
        raise ToolError("The arguments must be a JSON object. Call again.")
    return dict(arguments)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number
