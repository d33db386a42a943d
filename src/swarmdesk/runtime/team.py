"""The agents of one run: a fresh `Agency`, since overlapping runs corrupt a shared one."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

from agency_swarm import Agency, SendMessage, ThreadManager
from agents import (
    AgentOutputSchema,
    AgentOutputSchemaBase,
    AgentsException,
    InputGuardrailTripwireTriggered,
    OutputGuardrailTripwireTriggered,
)
from agents.tool_context import ToolContext

from swarmdesk.agency.agent_model import options_of
from swarmdesk.agency.blueprint import COLLECT, Blueprint, Member
from swarmdesk.call import current_call
from swarmdesk.catalogue.catalogue import Catalogue
from swarmdesk.core.errors import LimitError, ModelError, StoreError, SwarmdeskError, ToolError
from swarmdesk.core.results import ToolResult, to_result
from swarmdesk.events import Notice
from swarmdesk.models.client import Models
from swarmdesk.models.compaction import Conversation
from swarmdesk.models.spec import ModelSpec
from swarmdesk.models.transcript import Result
from swarmdesk.models.wire import ModelRequest, calls_in
from swarmdesk.pipeline.call_request import CallRequest
from swarmdesk.pipeline.call_tree import ROOT
from swarmdesk.pipeline.pipeline import Pipeline
from swarmdesk.runtime import answers
from swarmdesk.runtime.background import is_background
from swarmdesk.runtime.bridge import UNLISTED, ChosenSchema, JournalledModel, PipelinedAgent, Step
from swarmdesk.runtime.flows import delegation_spec, handoff_tool, whole_message
from swarmdesk.runtime.invocation import Invocation, Speaker, current_invocation
from swarmdesk.runtime.output_schemas import OutputSchema
from swarmdesk.runtime.prompt import as_offered, joined, surroundings
from swarmdesk.runtime.runner import enter_run
from swarmdesk.runtime.short_prompt import shortened
from swarmdesk.runtime.side_agents import SideAgents
from swarmdesk.store.records import USER_CONVERSATION, Item
from swarmdesk.tools.spec import Arguments, ToolSpec

DEEPEST_DELEGATION = 6
MOST_COPIES = 8
_KEPT_FROM_TEMPLATE = (
    "name",
    "description",
    "model_settings",
    "output_guardrails",
    "tool_use_behavior",
    "reset_tool_choice",
    "validation_attempts",
    "raise_input_guardrail_error",
    "handoff_reminder",
    "hooks",
)
_NO_RESPONSE = ("Error: Failed to get response", "Error getting response from the agent")
_PLAIN_TEXT = AgentOutputSchema(str)
_CONTEXT_VALUE = re.compile(r"\{\{\s*context\.(\w+)\s*\}\}")


class Team:
    """Joins the framework's agents to one run's models and pipeline."""

    def __init__(
        self, blueprint: Blueprint, pipeline: Pipeline, models: Models, output_type: Any = None
    ) -> None:
        self._run_schema = None if output_type is None else OutputSchema(output_type)
        self._blueprint = blueprint
        self._pipeline = pipeline
        self._journal = pipeline.journal
        self._models = models
        self._surroundings: dict[str, str] = {}
        self._earlier_results = self._journal.store.results(self._journal.thread)
        self._agents = {name: self._agent_for(member) for name, member in blueprint.members.items()}
        self._agency = Agency(
            *self._agents.values(),
            communication_flows=[
                (self._agents[a], self._agents[b], kind) for a, b, kind in blueprint.flows
            ],
        )
        self._agency.user_context = pipeline.context.values
        self._delegations: dict[str, dict[str, ToolSpec]] = {}
        for name, member in blueprint.members.items():
            state = self._agency.get_agent_runtime_state(member.template.name)
            tools = state.send_message_tools.values()
            self._delegations[name] = {
                tool.name: delegation_spec(tool, partial(self._delegate, member, tool))
                for tool in tools
            }
            names = [*(tool.name for tool in member.catalogue.offered), *self._delegations[name]]
            names += [COLLECT] if self._delegations[name] else []
            self._agents[name].route(names, partial(self._dispatch, member))

    async def answer(self, member: Member, text: str) -> tuple[str, object]:
        """The answer to the user's message, and its value where it is typed."""
        enter_run(SideAgents(self._pipeline, self._models).model_for)
        invocation = self._invocation("entry", USER_CONVERSATION, within=ROOT)
        answer = await self._perform(invocation, member, lambda: self._respond(member, text))
        return answer, invocation.output

    async def ask_copies(
        self, member: Member, call_id: str, messages: Sequence[str]
    ) -> list[ToolResult]:
        asker = current_invocation.get()
        if asker.is_copy or len(messages) > MOST_COPIES:
            raise ToolError(
                f"Work can be split once, in at most {MOST_COPIES} parts. Do this yourself."
            )

        async def work(invocation: Invocation, message: str) -> ToolResult:
            try:
                return ToolResult(
                    await self._perform(invocation, member, lambda: self._respond(member, message))
                )
            except SwarmdeskError as error:
                return ToolResult(str(error), is_error=True)

        jobs = []
        for number, message in enumerate(messages, 1):
            path = f"{call_id}/{number}"
            self._pipeline.activities.expect(path, call_id)
            invocation = self._invocation(
                path,
                path,
                within=call_id,
                parent=path,
                callers=(*asker.callers, member.id),
                is_copy=True,
            )
            jobs.append(work(invocation, message))
        return await asyncio.gather(*jobs)

    def _agent_for(self, member: Member) -> PipelinedAgent:
        template = member.template
        given: Any = template.output_type or _PLAIN_TEXT
        own = given if isinstance(given, AgentOutputSchemaBase) else AgentOutputSchema(given)

        def schema() -> AgentOutputSchemaBase:
            to_the_user = current_invocation.get().parent is None
            return self._run_schema if self._run_schema and to_the_user else own

        return PipelinedAgent(
            output_type=ChosenSchema(schema),
            # Beside the model, as is the default, a guardrail would come too late to stop a tool.
            input_guardrails=[replace(g, run_in_parallel=False) for g in template.input_guardrails],
            model=JournalledModel(partial(self._reply, member)),
            instructions=template.instructions if callable(template.instructions) else None,
            **{name: getattr(template, name) for name in _KEPT_FROM_TEMPLATE},
        )

    def _invocation(self, path: str, conversation: str, **place: Any) -> Invocation:
        journal = self._journal
        steps = [
            s for s in journal.store.steps(journal.thread, conversation) if s.position is not None
        ]
        return Invocation(
            path=path,
            conversation=Conversation(conversation, steps, self._result_of, journal.notes),
            pipeline=self._pipeline,
            models=self._models,
            tell=lambda text: journal.emit(Notice(text=text)),
            **place,
        )

    def _result_of(self, call_id: str) -> Result | None:
        call = self._journal.calls.get(call_id)
        if call is None or call.content is None:
            return self._earlier_results.get(call_id)
        return call.content, call.images

    async def _respond(self, member: Member, text: str) -> object:
        agent = self._agents[member.id]
        context = self._agency.get_agent_context(agent.name, ThreadManager())
        return (await agent.get_response(text, agency_context=context)).final_output

    async def _perform(
        self, invocation: Invocation, first: Member, work: Callable[[], Awaitable[object]]
    ) -> str:
        """Run an invocation. The framework blurs a failure into text, so ours is raised instead."""
        current_invocation.set(invocation)
        answer = ""
        with self._pipeline.activities.running(invocation.path, invocation.within):
            try:
                answer = to_result(await work()).content
            except Exception as error:
                invocation.failure = invocation.failure or _cause_of(error)
            await invocation.background.finish(invocation.path)
        if invocation.failure:
            raise invocation.failure
        speaker = invocation.speaker
        # With no speaker, an input guardrail has answered in the agent's place.
        if (speaker is None or speaker.guards_output) and not answer.startswith(_NO_RESPONSE):
            invocation.show(speaker.agent if speaker else first.id, answer)
        return answer

    async def _reply(self, member: Member, step: Step) -> list[Item]:
        invocation, activities = current_invocation.get(), self._pipeline.activities
        handoffs = [each for each in step.handoffs if self._may_hand_off(member, invocation, each)]
        try:
            await activities.proceed(invocation.path)
            invocation.take_input(member.id, step.items[len(step.reminders) :])
            speaker = Speaker(
                agent=member.id,
                model=member.model(self._pipeline.settings),
                schema=None if step.output_schema.is_plain_text() else step.output_schema,
                guards_input=bool(member.template.input_guardrails),
                guards_output=bool(member.template.output_guardrails),
            )
            items = await invocation.reply(speaker, partial(self._request, member, step, handoffs))
        except (LimitError, StoreError) as error:
            await activities.stop(invocation.path, error)
        except Exception as error:
            invocation.failure = error
            raise
        handoff_names = {each.tool_name for each in handoffs}
        withheld = {each.tool_name for each in step.handoffs} - handoff_names
        for call in calls_in(items):
            if call["name"] not in handoff_names:
                activities.expect(call["call_id"], invocation.path)
        return [
            {**item, "name": UNLISTED} if item.get("name") in withheld else item for item in items
        ]

    def _may_hand_off(self, member: Member, invocation: Invocation, handoff: Any) -> bool:
        """Not back to an agent that is waiting for this one's answer, and not against a rule."""
        waiting = (
            invocation.is_copy
            or self._blueprint.member(handoff.agent_name).id in invocation.callers
        )
        return not waiting and not self._pipeline.policy.forbids(handoff.tool_name, member.id)

    def _request(
        self, member: Member, step: Step, handoffs: Sequence[Any], spec: ModelSpec
    ) -> ModelRequest:
        if member.id not in self._surroundings:
            self._surroundings[member.id] = surroundings(member, self._pipeline.settings)
        parts = (
            self._with_context(self._blueprint.shared_instructions),
            self._with_context(member.instructions),
            step.instructions,
            member.catalogue.index(),
            self._surroundings[member.id],
            *step.reminders,
        )
        delegations = self._team_tools(member, current_invocation.get()).values()
        tools = as_offered([*member.catalogue.offered, *delegations])
        tools += map(handoff_tool, handoffs)
        whole = ModelRequest(
            instructions=joined(*parts),
            items=(),
            tools=tools,
            options=options_of(member.template, step.settings),
            output_schema=step.answer_format(),
            cache_key=f"swarmdesk-{member.id}",
        )
        return shortened(whole, member.catalogue) if spec.is_small else whole

    def _with_context(self, instructions: str) -> str:
        """Fill in each `{{ context.NAME }}`. One that the run was not given is empty."""
        values = self._pipeline.context.values
        return _CONTEXT_VALUE.sub(
            lambda name: to_result(values.get(name[1], "")).content, instructions
        )

    def _team_tools(self, member: Member, invocation: Invocation) -> dict[str, ToolSpec]:
        delegations = {} if invocation.is_copy else self._delegations[member.id]
        return {**delegations, COLLECT: invocation.background.collector()} if delegations else {}

    async def _dispatch(self, member: Member, context: ToolContext[Any], _arguments: str) -> str:
        invocation = current_invocation.get()
        call = invocation.calls[context.tool_call_id]
        sees_images = bool(invocation.speaker and invocation.speaker.model.sees_images)
        tool = self._team_tools(member, invocation).get(call["name"])
        if call["name"] == COLLECT:  # After a handoff, even an agent that cannot delegate collects.
            tool = invocation.background.collector()
        request = CallRequest(
            call_id=call["call_id"],
            name=call["name"],
            arguments=call["arguments"],
            caller=_Caller(self, member, sees_images, len(invocation.callers)),
            activity=invocation.path,
            parent=invocation.parent,
            tool=tool,
            framework_context=context,
        )
        if tool and is_background(call):
            await invocation.background.begin_task(request)
        else:
            await self._pipeline.call(request)
        return self._journal.calls[call["call_id"]].content or ""

    async def _delegate(
        self, sender: Member, tool: SendMessage, arguments: Arguments
    ) -> ToolResult:
        call, asker = current_call(), current_invocation.get()
        if len(asker.callers) >= DEEPEST_DELEGATION:
            raise ToolError("This task has been passed on too many times. Do it yourself.")
        recipient = self._blueprint.member(arguments["recipient_agent"])
        if arguments.get("background"):
            return ToolResult(f"Started task {call.id}. Go on; {COLLECT} gives its answer.")
        # Only a step's first message to an agent continues their conversation; others run beside it.
        rivals = (each for each in asker.calls.values() if _is_message_to(each, recipient))
        goes_on = next((each["call_id"] for each in rivals), None) == call.id
        invocation = self._invocation(
            f"{call.id}/",
            f"{asker.conversation.name}>{recipient.id}" if goes_on else call.id,
            within=call.id,
            parent=call.id,
            callers=(*asker.callers, sender.id),
        )
        sent = json.dumps(
            {**arguments, "message": whole_message(arguments), "additional_instructions": ""}
        )
        fresh = replace(call.framework_context.context, thread_manager=ThreadManager())
        context = ToolContext(
            context=fresh, tool_name=tool.name, tool_call_id=call.id, tool_arguments=sent
        )
        try:
            answer = await self._perform(
                invocation, recipient, lambda: tool.on_invoke_tool(context, sent)
            )
        except SwarmdeskError as error:
            raise ToolError(f"{recipient.id} could not finish. {error}") from error
        answer, _ = answers.for_reader(answer, self._journal)  # The sender sees the marks too.
        return ToolResult(answer, is_error=answer.startswith(_NO_RESPONSE))


@dataclass(frozen=True)
class _Caller:
    """An agent of this run, as the pipeline sees it."""

    team: Team
    member: Member
    sees_images: bool
    depth: int

    @property
    def agent(self) -> str:
        return self.member.id

    @property
    def catalogue(self) -> Catalogue:
        return self.member.catalogue

    async def ask_copies(self, call_id: str, messages: Sequence[str]) -> list[ToolResult]:
        return await self.team.ask_copies(self.member, call_id, messages)


def _is_message_to(call: Item, recipient: Member) -> bool:
    try:
        name = json.loads(call["arguments"])["recipient_agent"]
        return name == recipient.template.name and not is_background(call)
    except (ValueError, KeyError, TypeError):
        return False


def _cause_of(error: Exception) -> Exception:
    """What the framework has wrapped, once for each agent that the failure passed through."""
    if isinstance(error, InputGuardrailTripwireTriggered | OutputGuardrailTripwireTriggered):
        said = error.guardrail_result.output.output_info
        return ModelError(f"A guardrail of the agent stopped the answer: {said}")
    is_wrapper = type(error) is AgentsException and isinstance(error.__cause__, Exception)
    return _cause_of(cast(Exception, error.__cause__)) if is_wrapper else error
