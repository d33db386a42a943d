"""Starting and continuing runs: check all that can be checked, take the thread, and play."""

import contextlib
import secrets
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from swarmdesk.agency.loader import load_agency
from swarmdesk.call import KNOWN_URLS, MARKS
from swarmdesk.core import environment
from swarmdesk.core.errors import ThreadBusyError, UsageError
from swarmdesk.core.secrets import process_masker
from swarmdesk.core.settings import Settings
from swarmdesk.core.text import find_urls, title_of
from swarmdesk.events import Event, Notice, RunFinished, RunStarted
from swarmdesk.pipeline import context_values
from swarmdesk.pipeline.outcomes import close_cut_off_calls, close_open_calls
from swarmdesk.pipeline.pipeline import Pipeline
from swarmdesk.policy.policy import Policy
from swarmdesk.runtime import direct_call
from swarmdesk.runtime.endings import cancel_unplayed
from swarmdesk.runtime.options import LiveValues, RunOptions
from swarmdesk.runtime.run import Run
from swarmdesk.runtime.turn import Turn
from swarmdesk.sandbox.standby import take_set_aside
from swarmdesk.store.journal import Journal, Rehearsal
from swarmdesk.store.lease import Lease
from swarmdesk.store.records import Approval, Edit, Request, RunRecord
from swarmdesk.store.store import Store
from swarmdesk.upkeep.ageing import tidy_if_due
from swarmdesk.workspace import secret_files

_FITS_ANY_WINDOW = 3_000
_TOLD = "told"


class Launch:
    """A run that is ready to play. Making one stores nothing, and raises for any bad setting."""

    def __init__(
        self, store: Store, base: Settings, options: RunOptions, live: LiveValues, *, attended: bool
    ) -> None:
        self._store = store
        self._options = options
        self._live = live
        self._attended = attended
        self.settings = options.settings(base)
        secret_files.recall(store.shared_notes, self.settings.masker)
        process_masker.add(self.settings.masker)
        self.settings.check()
        self._policy = Policy(
            self.settings, options.mode, options.allow, options.deny, options.principal
        )
        self._blueprint = load_agency(self.settings)
        self._member = self._blueprint.member(options.agent)
        if options.tool is None:
            self._model = self._member.model(self.settings)
        elif options.agent is None:
            self._member = direct_call.owner_of(options.tool, self._blueprint)
        try:
            self.settings.workspace.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(
                f"Cannot make the workspace {self.settings.workspace} ({error.strerror}). "
                "Choose another with --workspace."
            ) from error

    def start(self, thread: str, text: str, run_id: str | None = None) -> Turn:
        self._blueprint.check_rules(self.settings, self._options.allow, self._options.deny)
        text = self.settings.masker.text(text)
        if self._options.tool is None and len(text) > _FITS_ANY_WINDOW:
            self._refuse_oversized(text)
        is_listed = self._options.tool is None or self._options.principal.kind == "model"
        self._store.create_thread(thread, title_of(text), listed=is_listed)
        # A mask in a folder or a deny rule would change what the run means once it is carried on.
        options = asdict(replace(self._options, agent=self._options.agent or self._member.id))
        for name in ("overrides", "arguments", "context", "own_words"):
            options[name] = self.settings.masker.data(options[name])
        record = RunRecord(
            run_id or secrets.token_hex(8), thread, text, options, "running", time.time()
        )
        return self._play(self._lease(record), record, resumed=False)

    def resume(self, record: RunRecord, after: Request | None = None) -> Turn:
        """Play a run again. `after` is the request whose answer is the reason."""
        lease = self._lease(record)
        try:
            record = self._store.run(record.id) or record
            superseded = self._store.thread(record.thread).last_run != record.id
            # A live run may have taken the answer up by itself, and has since come to its end.
            overtaken = after and record.status != "running" and self._store.is_used(after)
            is_over = superseded or overtaken or record.status == "done"
            ending = self._store.ending(record) if is_over else None
        except BaseException:
            lease.release()
            raise
        if ending is None:
            return self._play(lease, record, resumed=True)
        lease.release()
        return Turn.ended(ending)

    def check_edit(self, approval: Approval, edit: Edit) -> None:
        """Raise if the waiting call could not run as edited."""
        from swarmdesk.runtime.edit_checks import check_edit

        journal = Rehearsal(self._store, approval.thread, approval.run, self.settings.masker)
        member = self._blueprint.members.get(approval.agent, self._member)
        release = environment.hold(self.settings)
        try:
            pipeline = Pipeline(self.settings, journal, self._policy)
            check_edit(pipeline, member.catalogue, approval, edit)
        finally:
            release()

    def _lease(self, record: RunRecord) -> Lease:
        lease = self._store.lease(record.thread)
        lease.keep_apart(record.id)
        return lease

    def _play(self, lease: Lease, record: RunRecord, *, resumed: bool) -> Turn:
        turn = Turn(record.thread, record.id, lambda name: run.signal(name))

        held = contextlib.ExitStack()
        held.callback(lease.release)

        def deliver(event: Event) -> None:
            if trace:
                trace(event)
            if isinstance(event, RunFinished):
                held.close()  # First, so that whoever hears of the end can start the next run.
                if event.output is not None:
                    event = replace(event, output=run.output)
            turn._publish(event)

        try:
            held.callback(environment.hold(self.settings))
            trace = _tracing(self.settings)
            if not resumed:
                if self._store.run(record.id):
                    raise ThreadBusyError(f"Run {record.id} was started by another process.")
                self._close_last_run(lease)
            journal = Journal(self._store, lease, record.id, self.settings.masker, deliver)
            self._open(journal, record, resumed=resumed)
            context = {**self._blueprint.context, **self._given_context()}
            pipeline = Pipeline(
                self.settings, journal, self._policy, attended=self._attended, context=context
            )
        except BaseException:
            held.close()
            raise
        pipeline.resources.get("tidying", lambda: _TidyAtEnd(self.settings, self._store))
        run = Run(pipeline, self._member.id)
        if self._options.tool is None:
            run.play(lambda: self._answer(run, record))
        else:
            run.play(lambda: direct_call.call_tool(pipeline, self._member, self._options))
        return turn

    def _given_context(self) -> dict[str, Any]:
        return {**context_values.decoded(self._options.context), **self._live.context}

    def _refuse_oversized(self, text: str) -> None:
        """Since the user's words are never dropped, one oversized message would end the thread."""
        from swarmdesk.models.description import described

        if len(text) > (most := described(self._model, self.settings).window * 3):
            raise UsageError(
                f"The message is too long for {self._model.name} (about {most:,} characters at "
                "most). Save it as a file in the workspace, and name the file."
            )

    def _close_last_run(self, lease: Lease) -> None:
        """A new message ends whatever the last run left open. What waited for approval never runs."""
        last = self._store.run(self._store.thread(lease.thread).last_run or "")
        if last is None or last.status in ("done", "cancelled"):
            return
        journal = Journal(self._store, lease, last.id, self.settings.masker, lambda _event: None)
        cause = "the user sent a new message first."
        if last.status in ("running", "waiting"):
            cancel_unplayed(journal, self.settings.masker, cause)
        else:
            with journal.transaction():
                close_open_calls(journal, self.settings.masker, cause)

    def _open(self, journal: Journal, record: RunRecord, *, resumed: bool) -> None:
        agent = self._member.id
        if not resumed and self._store.unknown_actions(journal.thread):
            from swarmdesk.apps.mail.delivery import confirm_from_sent

            confirm_from_sent(self.settings, self._store, journal.thread)
        with journal.transaction():
            if resumed:
                journal.set_status("running")
            else:
                journal.begin_run(record)
                context_values.forget(journal.notes, self._given_context())
                self._mark_sources(journal, record.text)
            journal.emit(RunStarted(agent=agent, text=record.text, resumed=resumed))
            close_cut_off_calls(
                journal, self.settings.masker, "Swarmdesk stopped while this call was in progress."
            )
            idle = self._blueprint.idle_settings(self.settings, self._options.deny)
            for text in (*self._blueprint.notices, *idle):
                if not journal.notes.get(_TOLD, text):
                    journal.notes.set(_TOLD, self.settings.masker.text(text), True)
                    journal.emit(Notice(agent=agent, text=text))
            if names := take_set_aside(self.settings):
                text = (
                    "Code that was cut off had made files that git or Swarmdesk would later act "
                    f"on. Set aside: {', '.join(names)}."
                )
                journal.emit(Notice(agent=agent, text=text))
            for call in self._store.unknown_actions(journal.thread):
                text = f"The outcome of an earlier {call.name} ({call.summary}) is still unknown."
                journal.emit(Notice(agent=agent, text=text))

    def _mark_sources(self, journal: Journal, text: str) -> None:
        """Only the user's own words vouch for a URL. Any others are outside content."""
        options = self._options
        own_words = options.own_words if options.principal.wrote_the_message else ""
        urls = find_urls(text if own_words is None else own_words)
        journal.notes.update(KNOWN_URLS, dict.fromkeys(urls, True))
        if own_words is not None:
            journal.notes.set(MARKS, "outside", True)
        if options.own_words is not None or options.knows_private:
            journal.notes.set(MARKS, "private", True)

    async def _answer(self, run: Run, record: RunRecord) -> str:
        from swarmdesk.models.client import Models
        from swarmdesk.runtime.team import Team

        pipeline = run.pipeline
        models = pipeline.resources.get("models", lambda: Models(self.settings, pipeline.journal))
        output_type = self._live.output_type or self._options.output_schema
        team = Team(self._blueprint, pipeline, models, output_type)
        text, run.output = await team.answer(self._member, record.text)
        return text


@dataclass(frozen=True)
class _TidyAtEnd:
    """For a home that no worker looks after."""

    settings: Settings
    store: Store

    def close(self) -> None:
        tidy_if_due(self.settings, self.store)


def _tracing(settings: Settings) -> Callable[[Event], None] | None:
    """What makes spans of a run's events, if the settings name a receiver."""
    base = settings.get("OTEL_EXPORTER_OTLP_ENDPOINT")
    url = settings.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
    if not (url := url or (base and f"{base.rstrip('/')}/v1/traces")):
        return None
    from swarmdesk.runtime import traces

    return traces.listener(settings, url)
