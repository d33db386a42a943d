"""The Python API. The command line, the chat and the server are all built on it."""

import asyncio
import re
import secrets
import threading
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from swarmdesk.core import framework
from swarmdesk.core.config_files import update_toml
from swarmdesk.core.effects import EFFECTS, MODES, Effect, Mode, strictest
from swarmdesk.core.errors import FieldError, UsageError
from swarmdesk.core.principal import USER, Principal
from swarmdesk.core.results import to_json
from swarmdesk.core.settings import Settings, load_settings, one_of
from swarmdesk.core.text import one_line, well_formed
from swarmdesk.pipeline.context_values import encoded
from swarmdesk.runtime import thread_modes
from swarmdesk.runtime.live_runs import LiveRuns
from swarmdesk.runtime.options import LiveValues, RunOptions, option_fields
from swarmdesk.runtime.turn import Turn
from swarmdesk.store.chats import Chats
from swarmdesk.store.history import History
from swarmdesk.store.notes import Notes
from swarmdesk.store.notifications import Notifications
from swarmdesk.store.records import Approval, CallRecord, Question, ThreadRecord
from swarmdesk.store.store import Store, already_answered

if TYPE_CHECKING:
    from swarmdesk.runtime.overview import Overview
    from swarmdesk.runtime.undo import UndoItem
    from swarmdesk.runtime.upkeep import Upkeep
    from swarmdesk.workspace.memories import Memories

_THREAD_ID = re.compile(r"\w[\w.:@-]{0,127}")


class Desk:
    """An agency with its workspace and its stored threads. Safe to share between threads.

    `overrides` are settings by their variables' names, and win over all other sources.
    """

    def __init__(
        self,
        agency: str | Path | None = None,
        workspace: str | Path | None = None,
        *,
        overrides: Mapping[str, str] | None = None,
    ) -> None:
        first = load_settings(agency, workspace, overrides)
        self._agency = first.named_agency
        self._workspace = Path(workspace).expanduser().resolve() if workspace else None
        self._overrides = {**(overrides or {}), "SWARMDESK_HOME": str(first.home)}
        self._store: Store | None = None
        self._runs: LiveRuns | None = None
        self._lock = threading.RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the database, as leaving a `with` block does."""
        if self._store is not None:
            self._store.close()

    @property
    def settings(self) -> Settings:
        """Read afresh each time, so that an edit to `.env` or `swarmdesk.toml` needs no restart."""
        return load_settings(
            self._agency, self._workspace, self._overrides, builtin=self._agency is None
        )

    @property
    def store(self) -> Store:
        with self._lock:
            if self._store is None:
                self._store = Store(self.settings)
            return self._store

    @property
    def history(self) -> History:
        """What was recorded, for reading. Interfaces use this, and never `store`."""
        return self.store

    @property
    def notifications(self) -> Notifications:
        return self.store.notifications

    @property
    def shared_notes(self) -> Notes:
        """Small values that are kept for the whole home."""
        return self.store.shared_notes

    def chats(self, bot: str) -> Chats:
        """The records of one chat bot."""
        return Chats(self.store, bot)

    @property
    def memories(self) -> "Memories":
        from swarmdesk.workspace.memories import Memories

        return Memories(self.settings, self.store)

    @property
    def overview(self) -> "Overview":
        from swarmdesk.runtime.overview import Overview

        return Overview(self.settings, self.store)

    @property
    def upkeep(self) -> "Upkeep":
        from swarmdesk.runtime.upkeep import Upkeep

        return Upkeep(self.settings, self.store)

    @property
    def runs(self) -> LiveRuns:
        with self._lock:
            if self._runs is None:
                self._runs = LiveRuns(self.store, lambda: self.settings)
            return self._runs

    def run(
        self,
        text: str,
        *,
        thread: str | None = None,
        agent: str | None = None,
        mode: str | None = None,
        allow: Sequence[str] = (),
        deny: Sequence[str] = (),
        attended: bool = False,
        overrides: Mapping[str, str] | None = None,
        principal: Principal = USER,
        output_type: Any = None,
        context: Mapping[str, Any] | None = None,
    ) -> Turn:
        """Start a turn. A bad setting raises here, before anything is stored.

        Where it needs an approval or an answer the run ends as `waiting`. An `attended` one instead
        emits `decisions_needed` and stays alive until `decide` or `reply` is called.

        `output_type` is a type or a JSON Schema, and the ending's `output` is the validated value.
        Tools and instructions can read `context`. If the thread has a run in progress, the message
        joins it, unless it asks for another mode, agent or rule: that raises.
        """
        if not text.strip():
            raise UsageError('The message is empty. Say what you want, such as "What is on today?"')
        if thread and not mode and (chosen := self.chosen_mode(checked_thread(thread))):
            mode = strictest(chosen, self.settings.mode)
        thread = checked_thread(thread)
        fields = option_fields(
            self.settings, agent=agent, mode=mode, allow=allow, deny=deny, overrides=overrides
        )
        if not isinstance(context, Mapping | None):
            raise UsageError('`context` takes values by name, such as {"client": "Acme"}.')
        live = LiveValues(output_type, dict(context or {}))
        if output_type is not None:
            framework.prepare()
            from swarmdesk.runtime.output_schemas import OutputSchema

            fields["output_schema"] = OutputSchema(output_type).schema
        options = RunOptions(**fields, principal=principal, context=encoded(live.context))
        given = live if output_type is not None or context else None
        return self.runs.start_or_join(
            options, thread, well_formed(text), attended=attended, live=given
        )

    async def arun(self, text: str, **options: Any) -> Turn:
        """`run` for async code: the first start imports the framework, which takes seconds."""
        return await asyncio.to_thread(lambda: self.run(text, **options))

    def run_tool(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        agent: str | None = None,
        thread: str | None = None,
        principal: Principal = USER,
    ) -> Turn:
        """Run one tool with no model. The ending's text is its whole result.

        A person's call asks nothing. Any other principal's is judged as an agent's would be.
        """
        options = RunOptions(
            **option_fields(self.settings, agent=agent),
            tool=name,
            arguments=dict(arguments or {}),
            principal=principal,
        )
        text = well_formed(f"{name} {to_json(arguments or {})}")
        return self.runs.start(options, checked_thread(thread), text)

    def resume(self, thread: str, *, attended: bool = False) -> Turn:
        """Carry on the thread's last run after a crash, a failure or a limit, repeating nothing."""
        record = self.store.run(self.store.thread(thread).last_run or "")
        if record is None:
            raise UsageError(f"Thread {thread} has no run to resume. Send it a message.")
        return self.runs.resume(record, attended=attended)

    def approve(
        self,
        approval_id: str,
        *,
        arguments: Mapping[str, Any] | None = None,
        changes: Mapping[str, Any] | None = None,
        always: bool = False,
        effect: str | None = None,
        attended: bool = False,
    ) -> Turn:
        """Approve, and carry the run on. See `decide` for the options."""
        approval = self.decide(
            approval_id,
            approve=True,
            arguments=arguments,
            changes=changes,
            always=always,
            effect=effect,
        )
        return self.runs.carry_on(approval, attended=attended)

    def deny(self, approval_id: str, *, reason: str | None = None, attended: bool = False) -> Turn:
        """Deny, and carry the run on. The model is told the reason."""
        approval = self.decide(approval_id, approve=False, reason=reason)
        return self.runs.carry_on(approval, attended=attended)

    def decide(
        self,
        approval_id: str,
        *,
        approve: bool,
        arguments: Mapping[str, Any] | None = None,
        changes: Mapping[str, Any] | None = None,
        reason: str | None = None,
        always: bool = False,
        effect: str | None = None,
        by: Principal = USER,
    ) -> Approval:
        """Record a decision and no more. An attended run picks it up, and `resume` any other.

        `arguments` replace the call's, and `changes` replace only some of the approval's `values`.
        An edit that the tool or a rule would refuse raises, and leaves the approval open. `always`
        saves the approval's narrow rule, and `effect` classifies a tool that declares none.
        """
        approval = self.store.approval(approval_id)
        if approval.status != "pending":
            raise already_answered(approval)
        if always and (arguments is not None or changes or not approve):
            raise UsageError(
                '"Always" covers a call as it was shown, so it cannot go with an edit or a denial. '
                "Leave one of them out."
            )
        if always and approval.rule is None:
            raise UsageError("No rule can be saved for this call. Approve it once instead.")
        if effect is not None and not approval.undeclared:
            raise UsageError(
                f"{approval.name} declares its effect. Change it under [effects] in swarmdesk.toml."
            )
        chosen = one_of(EFFECTS, effect, "The effect") if effect else None
        edit = approval.edit(arguments, changes or {}) if approve else None
        options = RunOptions(**self.runs.run_of(approval).options)
        if edit:
            self.runs.prepare(options).check_edit(approval, edit)
        elif approve and not self.runs.is_busy(approval.thread):
            self.runs.prepare(options)  # A broken set-up must not use up the approval.
        status = "approved" if approve else "denied"
        edited = {"edited": edit.arguments, "edited_form": edit.form} if edit else {}
        self.store.answer(approval, status, by, note=reason, **edited)
        if always or chosen:
            self._remember(approval, options, approval.rule if always else None, chosen)
        return approval

    def answer(self, question_id: str, text: str, *, attended: bool = False) -> Turn:
        """Answer a question, and carry its run on."""
        return self.runs.carry_on(self.reply(question_id, text), attended=attended)

    def reply(self, question_id: str, text: str, *, by: Principal = USER) -> Question:
        """Record an answer and no more, as `decide` does. A choice may be given by its number."""
        question = self.store.request(Question, question_id)
        if question.status != "pending":
            raise already_answered(question)
        options = RunOptions(**self.runs.run_of(question).options)
        answer = options.settings(self.settings).masker.text(question.meant_by(well_formed(text)))
        if not self.runs.is_busy(question.thread):
            self.runs.prepare(options)  # A broken set-up must not use up the question.
        self.store.answer(question, "answered", by, answer=answer)
        return question

    def questions(self, thread: str | None = None) -> list[Question]:
        """The questions that wait for the user, oldest first."""
        return [each for each in self.store.pending_requests(thread) if isinstance(each, Question)]

    def approvals(self, thread: str | None = None) -> list[Approval]:
        """What waits for the user, oldest first."""
        return self.store.pending_approvals(thread)

    def threads(self, limit: int | None = 50, search: str | None = None) -> list[ThreadRecord]:
        """The latest first. With `search`, only those that hold its words."""
        return self.store.threads(limit, search)

    def rename_thread(self, thread: str, title: str) -> None:
        if not (title := one_line(self.settings.masker.text(well_formed(title)), 200)):
            raise FieldError("title", "The name is empty. Type one.")
        self.store.rename_thread(thread, title)

    def choose_mode(self, thread: str, mode: str) -> None:
        """A stricter mode binds the thread's run in progress, and later runs that name none."""
        thread_modes.choose(self.store, thread, one_of(MODES, mode, "The mode"))

    def chosen_mode(self, thread: str) -> Mode | None:
        """What was last given to `choose_mode`, if anything."""
        return thread_modes.chosen(self.store, thread)

    def mode_of(self, thread: str) -> Mode | None:
        """The mode in which a chat should go on with this thread."""
        return thread_modes.current(self.store, thread)

    def delete_thread(self, thread: str) -> None:
        from swarmdesk.workspace.pruning import delete_thread

        delete_thread(self.settings, self.store, thread)

    def settle(self, thread: str, call_id: str, outcome: str) -> None:
        """Record what the user found out about a call of unknown outcome."""
        self.store.settle(thread, call_id, outcome)

    def log(self, thread: str) -> list[CallRecord]:
        """Every tool call of a thread, in order, with its authority and outcome."""
        record = self.store.thread(thread)
        return [call.as_it_stands(record) for call in self.store.calls(thread)]

    def undo(
        self,
        thread: str,
        confirm: "Callable[[list[UndoItem]], bool] | None" = None,
        *,
        run: str | None = None,
        call: str | None = None,
    ) -> "list[UndoItem]":
        """Take back `call`, `run`, or the latest run that can be. `confirm` sees the plan first."""
        from swarmdesk.runtime.undo import undo

        return undo(self.store, self.settings, thread, confirm or (lambda _plan: True), run, call)

    def _remember(
        self, approval: Approval, options: RunOptions, rule: str | None, effect: Effect | None
    ) -> None:
        settings = options.settings(self.settings)

        def change(document: MutableMapping[str, Any]) -> None:
            if rule and rule not in settings.strings("allow"):
                if isinstance(document.get("allow"), list):
                    document["allow"].append(rule)
                else:
                    document["allow"] = [*settings.strings("allow"), rule]
            if effect:
                document.setdefault("effects", {})
                document["effects"][approval.name] = effect

        update_toml(settings.choices_file, change)


def checked_thread(thread: str | None) -> str:
    """The id if it is well formed, or a new one for None."""
    if thread is not None and not _THREAD_ID.fullmatch(thread):
        raise UsageError(
            f"{thread[:40]!r} cannot name a thread. Use up to 128 letters, digits, dots and dashes."
        )
    return thread or secrets.token_hex(4)
