"""One agent at work on one message: the user's, another agent's, or a copy's share."""

import json
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

from agents import AgentOutputSchemaBase

from swarmdesk.agency.blueprint import COLLECT
from swarmdesk.call import KNOWN_URLS
from swarmdesk.core.errors import LimitError, ModelError, SwarmdeskError
from swarmdesk.core.results import ToolResult, to_json
from swarmdesk.core.text import find_urls, well_formed
from swarmdesk.events import Message, Notice, Retry, UserMessage
from swarmdesk.models.client import Models
from swarmdesk.models.compaction import Conversation, estimate_tokens, prompt_tokens
from swarmdesk.models.reply_repair import looks_like_a_lost_call, new_call_id
from swarmdesk.models.spec import ModelSpec
from swarmdesk.models.wire import (
    ContextFullError,
    ModelRequest,
    Reply,
    calls_in,
    function_call,
    text_of,
)
from swarmdesk.pipeline.outcomes import record_call, record_outcome
from swarmdesk.pipeline.pipeline import Pipeline
from swarmdesk.runtime import answers
from swarmdesk.runtime.background import Background
from swarmdesk.runtime.joining import UNREAD
from swarmdesk.runtime.output_schemas import misfit
from swarmdesk.runtime.stamp import stamp
from swarmdesk.store.records import CallRecord, Item, StepKind, StepRecord

RequestFor = Callable[[ModelSpec], ModelRequest]
"""A small model gets a shorter request, and which model answers is known only at the step."""

_ATTEMPTS_AT_A_TYPE = 3
_FENCED = re.compile(r"\s*```\w*\n(.*?)\s*```\s*", re.DOTALL)
_ASK_FOR_TYPE = (
    "[Swarmdesk checked your answer. This message is not from the user.] It does not fit the "
    "schema: {misfit}\nGive your whole answer again, as JSON alone, to this schema: {schema}"
)


@dataclass(frozen=True)
class Speaker:
    """The agent whose step it is. A handoff changes it within one invocation."""

    agent: str
    model: ModelSpec
    schema: AgentOutputSchemaBase | None
    """What its answer must fit, unless that is plain text."""
    guards_input: bool
    guards_output: bool


@dataclass(kw_only=True)
class Invocation:
    """Its steps are keyed by `path` and position, so a replay finds them whatever ran beside it."""

    path: str
    conversation: Conversation
    pipeline: Pipeline
    models: Models
    tell: Callable[[str], None]
    within: str
    """The activity that waits for it."""
    parent: str | None = None
    callers: tuple[str, ...] = ()
    """The agents between the user and this one."""
    is_copy: bool = False
    calls: dict[str, Item] = field(default_factory=dict)
    """The calls of the latest reply, as the model made them."""
    failure: Exception | None = None
    speaker: Speaker | None = None
    """Whose reply was the latest."""
    output: object = None
    """The value of the latest answer, where that is typed."""
    _misfits: int = 0
    _position: int = 0
    _seen: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.background = Background(self.pipeline, self.within)

    def take_input(self, agent: str, items: Sequence[Item]) -> None:
        """Journal what the framework has added since the last step: messages and handoffs."""
        messages: Counter[str] = Counter()
        for item in items:
            if item.get("type") == "function_call_output" and item["call_id"] in self.calls:
                self._record_handoff(item)
            elif item.get("role") in ("user", "system", "developer"):
                message = {"role": item["role"], "content": item["content"]}
                messages[well_formed(json.dumps(message, ensure_ascii=False))] += 1
        fresh = [json.loads(text) for text in (messages - self._seen).elements()]
        self._seen |= messages
        if fresh and self._journalled("input") is None:
            if self._position == 0:
                fresh[0] = self._stamped(fresh[0], agent)
            self._add(agent, "input", fresh)

    async def reply(self, speaker: Speaker, request: RequestFor) -> list[Item]:
        """The model's next reply: from the journal if it is there, else from the model."""
        self.speaker, self.output = speaker, None
        while True:
            try:
                step = self._journalled("reply") or await self._ask(speaker, request)
            except (ModelError, LimitError) as error:
                step = self._first_answer_after(error, speaker)
            self._position += 1
            if self._journalled("follow_up") is None:
                self.calls = {call["call_id"]: call for call in calls_in(step.items)}
                if speaker.schema and not self.calls:
                    self.output = speaker.schema.validate_json(text_of(step.items))
                return step.items

    def show(self, agent: str, answer: str) -> None:
        """Give an answer to those who read the events."""
        shown = answers.for_reader(answer, self.pipeline.journal)[0]
        self.pipeline.journal.emit(Message(agent=agent, parent=self.parent, text=shown))

    async def _ask(self, speaker: Speaker, request: RequestFor) -> StepRecord:
        journal, agent = self.pipeline.journal, speaker.agent
        follow_ups: list[StepRecord] = []
        # A message for a guarded agent waits for a turn of its own, where the guardrails see it.
        if self.parent is None and not speaker.guards_input:
            self._take_unread(agent)

        def review(step: StepRecord) -> None:
            text, is_answer = text_of(step.items), not calls_in(step.items)
            if is_answer and (objection := self._objection(text, speaker)):
                follow_up = self._step(agent, "follow_up", [{"role": "user", "content": objection}])
                follow_ups.append(journal.add_step(replace(follow_up, position=self._position + 1)))
                journal.emit(
                    Retry(agent=agent, parent=self.parent, text="The answer is being corrected.")
                )
            elif speaker.guards_output:
                return  # Only an answer that has passed is shown, once the invocation ends.
            elif is_answer:
                self.show(agent, text)
            elif text:
                journal.emit(Message(agent=agent, parent=self.parent, text=text))

        blank = self._step(agent, "reply", [])

        async def ask_model(spec: ModelSpec) -> StepRecord:
            self.speaker = replace(speaker, model=spec)
            whole, amend = request(spec), partial(self._amend, speaker)

            def ask(fitted: ModelRequest) -> Awaitable[StepRecord]:
                stream = not speaker.guards_output
                return self.models.ask(
                    spec, fitted, blank, self.parent, review, stream=stream, amend=amend
                )

            async def summarise(summary_request: ModelRequest) -> str:
                step = replace(blank, kind="summary", position=None)
                return text_of(
                    (await self.models.ask(spec, summary_request, step, self.parent)).items
                )

            fitted = await self.conversation.fit(whole, spec, summarise, self.tell)
            try:
                return await ask(fitted)
            except ContextFullError:
                # The window is smaller than we knew, or the text is denser than we guessed.
                window = prompt_tokens(fitted) + int(estimate_tokens(fitted.items) * 0.6)
                smaller = replace(spec, window=window)
                return await ask(await self.conversation.fit(whole, smaller, summarise, self.tell))

        step = await self.models.with_fallbacks(speaker.model, blank, self.parent, ask_model)
        self.conversation.steps += [step, *follow_ups]
        if speaker.schema and self._misfits == _ATTEMPTS_AT_A_TYPE:
            raise ModelError(
                f"The answer of {agent} did not fit its type in {_ATTEMPTS_AT_A_TYPE} attempts: "
                f"{misfit(speaker.schema, text_of(step.items))}. Try a simpler type."
            )
        return step

    def _amend(self, speaker: Speaker, reply: Reply) -> None:
        if reply.calls:
            return
        if self.background.uncollected:  # It cannot be the answer before all the work is in.
            reply.items.append(function_call(new_call_id(), COLLECT, "{}"))
        elif speaker.schema:
            for item in reply.items:
                inner = item.get("role") == "assistant" and _FENCED.fullmatch(item["content"])
                if inner:
                    item["content"] = inner[1]

    def _objection(self, answer: str, speaker: Speaker) -> str | None:
        if speaker.schema and (cause := misfit(speaker.schema, answer)):
            self._misfits += 1
            return _ASK_FOR_TYPE.format(misfit=cause, schema=to_json(speaker.schema.json_schema()))
        return None if self._has_objected() else answers.objection(answer, self.pipeline.journal)

    def _take_unread(self, agent: str) -> None:
        """Add what the user has sent since the last step."""
        journal = self.pipeline.journal
        for key, text in journal.notes.all(UNREAD).items():
            with journal.transaction():
                journal.notes.delete(UNREAD, key)
                journal.notes.update(KNOWN_URLS, dict.fromkeys(find_urls(text), True))
                step = self._step(agent, "input", [{"role": "user", "content": text}])
                # With no position, since several can come before one reply.
                self.conversation.steps.append(journal.add_step(replace(step, position=None)))
                journal.emit(UserMessage(agent=agent, text=text))

    def _first_answer_after(self, error: SwarmdeskError, speaker: Speaker) -> StepRecord:
        """An answer whose citations could not be repaired stands, marked. Else `error` is raised."""
        agent = speaker.agent
        journal = self.pipeline.journal
        mine = [s for s in journal.steps if s.path == self.path and s.position is not None]
        texts = [text_of(a.items) for a, b in pairwise(mine) if b.kind == "follow_up"]
        if not texts or looks_like_a_lost_call(texts[0]):
            raise error
        if speaker.schema and (self._misfits or misfit(speaker.schema, texts[0])):
            raise error
        with journal.transaction():
            self._add(agent, "reply", [{"role": "assistant", "content": texts[0]}])
            notice = f"The answer could not be corrected, and stands as it was. {error}"
            journal.emit(Notice(agent=agent, parent=self.parent, text=notice))
            if not speaker.guards_output:
                self.show(agent, texts[0])
        return self.conversation.steps[-1]

    def _has_objected(self) -> bool:
        return any(
            s.path == self.path and s.kind == "follow_up" for s in self.pipeline.journal.steps
        )

    def _stamped(self, message: Item, agent: str) -> Item:
        earlier = self.conversation.steps
        pipeline = self.pipeline
        lines = stamp(
            pipeline.settings,
            pipeline.journal,
            pipeline.policy.principal,
            first=not earlier,
            from_user=self.parent is None,
        )
        if earlier and earlier[-1].agent not in (agent, ""):
            lines += f"\n[This message is for you, {agent}. Earlier handoffs have ended.]"
        if not isinstance(message["content"], str):
            return message
        return {**message, "content": f"{message['content']}\n\n{lines}"}

    def _record_handoff(self, output: Item) -> None:
        """The framework carries out a handoff itself, so it is the one call we learn of afterwards."""
        journal, call = self.pipeline.journal, self.calls[output["call_id"]]
        if call["call_id"] in journal.calls:
            return
        agent = next(
            step.agent for step in reversed(self.conversation.steps) if step.kind == "reply"
        )
        record = CallRecord(
            call_id=call["call_id"],
            agent=agent,
            parent=self.parent,
            name=call["name"],
            arguments={},
            effect="read",
        )
        with journal.transaction():
            record = record_call(journal, record)
            result = ToolResult(str(output["output"]))
            record_outcome(journal, self.pipeline.settings.masker, record, "done", result)

    def _journalled(self, kind: StepKind) -> StepRecord | None:
        key = (self.path, self._position, kind)
        steps = reversed(self.pipeline.journal.steps)
        return next((step for step in steps if (step.path, step.position, step.kind) == key), None)

    def _step(self, agent: str, kind: StepKind, items: list[Item]) -> StepRecord:
        return StepRecord(
            conversation=self.conversation.name,
            path=self.path,
            position=self._position,
            kind=kind,
            agent=agent,
            items=items,
        )

    def _add(self, agent: str, kind: StepKind, items: list[Item]) -> None:
        self.conversation.steps.append(
            self.pipeline.journal.add_step(self._step(agent, kind, items))
        )


current_invocation: ContextVar[Invocation] = ContextVar("swarmdesk_invocation")
