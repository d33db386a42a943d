"""What comes in: an owner's message becomes a command, an answer or a run, in order."""

import contextlib
import logging
import time
from dataclasses import replace
from functools import partial

from swarmdesk.core.errors import (
    NotFoundError,
    StoreError,
    SwarmdeskError,
    ThreadBusyError,
    TransientError,
    UsageError,
    unexpected,
)
from swarmdesk.core.settings import Settings
from swarmdesk.core.text import counted, one_line
from swarmdesk.interfaces.channels import files, reporter, voice
from swarmdesk.interfaces.channels.channel import Attachment, RefusedError, UnreachableError
from swarmdesk.interfaces.channels.commands import HELP, command_in
from swarmdesk.interfaces.channels.decisions import Decisions
from swarmdesk.interfaces.channels.inbox import Entry, Inbox
from swarmdesk.interfaces.channels.owners import Owners
from swarmdesk.interfaces.channels.sender import Sender, StoppedError
from swarmdesk.routines.jobs import Jobs, stop_thread
from swarmdesk.runtime.desk import Desk
from swarmdesk.runtime.options import RunOptions, option_fields
from swarmdesk.store.chats import Chats
from swarmdesk.tools.output import marked
from swarmdesk.workspace import paths

_THREADS = "thread"
_TOGETHER_SECONDS = 1.0
"""An album, or a forward with its comment, arrives as several messages within this time."""
_EAGER_SECONDS = 300
_DOWNLOAD_ATTEMPTS = 5

logger = logging.getLogger(__name__)


class Conversation:
    """Acts on one bot's inbox."""

    def __init__(self, desk: Desk, chats: Chats, sender: Sender, owners: Owners) -> None:
        self.inbox = Inbox(chats, sender.channel.identity)
        self._desk = desk
        self._chats = chats
        self._sender = sender
        self._channel = sender.channel
        self._owners = owners
        self._decisions = Decisions(desk, chats, sender, owners)

    def look(self) -> bool:
        """Act on each entry that can be acted on. True if one may get its turn at any moment."""
        held: dict[str, Entry] = {}
        while entry := next((each for each in self.inbox.entries() if each.key not in held), None):
            if waiting := self._attempt(entry, {each.thread for each in held.values()}):
                held[entry.key] = waiting
            else:
                self.inbox.finish(entry)
        return any(time.time() < each.arrived + _EAGER_SECONDS for each in held.values())

    def _attempt(self, entry: Entry, blocked: set[str]) -> Entry | None:
        """One update's failure is told to its sender, and holds up no other."""
        try:
            return self._handle(entry, blocked)
        except (StoreError, StoppedError):
            raise
        except Exception as error:
            if not isinstance(error, SwarmdeskError):
                logger.exception("A message from %s could not be handled.", self._channel.title)
            cause = error if isinstance(error, SwarmdeskError) else unexpected(error)
            self._say(entry, str(cause), "failed")
            return None

    def _handle(self, entry: Entry, blocked: set[str]) -> Entry | None:
        """Gives the entry back if its turn has not come."""
        update = entry.update
        if self._desk.history.run(entry.run):
            return None  # A crash came between its run's start and its removal.
        if not update.is_private:
            self._say(entry, "I answer only here, where others cannot read along.")
        elif update.button:
            self._decisions.press(entry)
        elif update.unreadable:
            text = (
                f"I cannot read {update.unreadable}. Send text, a file, a picture or a voice note."
            )
            self._say(entry, text)
        elif command := command_in(update.text):
            return self._command(entry, *command, blocked)
        else:
            return self._message(self._transcribed(entry), blocked)
        return None

    # Commands

    def _command(self, entry: Entry, name: str, rest: str, blocked: set[str]) -> Entry | None:
        if name == "new":
            thread = self._new_thread(entry)
            if rest:
                update = replace(entry.update, text=rest)
                return self._message(
                    self.inbox.revise(entry, update=update, thread=thread), blocked
                )
            self._say(entry, "This is a new thread. The earlier one stays in the web app.")
        elif name == "stop":
            self._say(entry, self._stop(entry))
        elif name == "undo":
            self._decisions.offer_undo(entry, self._thread_for(entry))
        elif name in ("help", "start"):
            self._say(entry, HELP)
        else:
            self._say(entry, f"There is no command /{name}.\n\n{HELP}")
        return None

    def _stop(self, entry: Entry) -> str:
        queued = [e for e in self.inbox.entries() if e.is_queued and e.account == entry.account]
        for each in queued:
            self.inbox.finish(each)
        history, stopped = self._desk.history, False
        runs = reporter.watched_runs(self._chats, entry.account)
        with contextlib.suppress(NotFoundError):
            runs.append(history.thread(self._thread_for(entry)).last_run or "")
        for record in filter(None, map(history.run, dict.fromkeys(runs))):
            if record.status in ("running", "waiting"):
                stopped = True
                try:
                    Jobs(self._desk).close_run(record)
                except ThreadBusyError:
                    stop_thread(self._desk, record.thread)
        dropped = f" {counted(len(queued), 'queued message')} will not be run." if queued else ""
        return ("Stopped." if stopped else "Nothing is in progress.") + dropped

    # Messages

    def _message(self, entry: Entry, blocked: set[str]) -> Entry | None:
        if not entry.thread:
            entry = replace(entry, thread=self._thread_for(entry))
            if request := self._decisions.answered_by(entry):
                entry = self.inbox.revise(entry, thread=request.thread, request=request.id)
        if entry.request:
            self._decisions.answer(entry)
            return None
        if entry.update.is_in_album and time.time() < entry.arrived + _TOGETHER_SECONDS:
            return entry
        if entry.thread not in blocked and self._is_free(entry):
            entry = self._with_companions(entry)
            with contextlib.suppress(ThreadBusyError):
                self._start(entry)
                return None
        if not entry.is_queued:
            entry = self.inbox.revise(entry, is_queued=True)
            is_part_of_another = entry.thread in blocked and _is_companion(entry)
            if not (is_part_of_another or self._is_free(entry)):
                self._say(entry, "Queued until the current run has ended. /stop ends it.", "queued")
        return entry

    def _thread_for(self, entry: Entry) -> str:
        about = (
            self._chats.about(entry.account, entry.update.reply_to) if entry.update.reply_to else {}
        )
        thread: str | None = about.get("thread") or self._chats.notes.get(_THREADS, entry.account)
        return thread or self._new_thread(entry)

    def _new_thread(self, entry: Entry) -> str:
        thread = f"{self._channel.title.lower()}-{entry.run[:8]}"
        self._chats.notes.set(_THREADS, entry.account, thread)
        return thread

    def _is_free(self, entry: Entry) -> bool:
        """A new run withdraws what waits for approval, which a message written earlier must not."""
        try:
            thread = self._desk.history.thread(entry.thread)
        except NotFoundError:
            return True
        if thread.status not in ("waiting", "interrupted"):
            return thread.status != "running"
        pending = self._desk.history.pending_requests(entry.thread)
        if thread.status == "interrupted" or not pending:  # Ours is about to be carried on.
            return thread.last_run not in reporter.watched_runs(self._chats, entry.account)
        written = [each.arrived for each in self.inbox.entries() if each.thread == entry.thread]
        return max([entry.arrived, *written]) > pending[-1].created

    def _with_companions(self, entry: Entry) -> Entry:
        """Make one message of those that the user sent as one."""
        update, absorbed, last = entry.update, [], entry.arrived
        for each in self.inbox.entries():
            if each.arrived <= entry.arrived or each.account != entry.account:
                continue
            if not (each.update.is_private and _is_companion(each)):
                break
            if each.arrived > last + _TOGETHER_SECONDS:
                break
            update = replace(
                update,
                text="\n".join(filter(None, [update.text, each.update.text])),
                forwarded="\n\n".join(filter(None, [update.forwarded, each.update.forwarded])),
                attachments=[*update.attachments, *each.update.attachments],
            )
            absorbed.append(each)
            last = each.arrived
        return self.inbox.revise(entry, absorbed, update=update) if absorbed else entry

    def _start(self, entry: Entry) -> None:
        update, settings = entry.update, self._desk.settings
        fields = option_fields(settings)
        if not entry.thread.startswith(f"{self._channel.title.lower()}-"):
            fields |= self._setting_of(entry.thread)
        options = RunOptions(**fields, principal=self._owners.principal(update))
        outside = []
        if update.quoted and not self._chats.about(entry.account, update.reply_to):
            outside.append(f"[In reply to]\n{marked(update.quoted)}")
        if update.forwarded:
            outside.append(f"[Forwarded]\n{marked(update.forwarded)}")
        for attachment in update.attachments:
            outside.append(self._received(attachment, options.settings(settings)))
        if outside:
            options = replace(options, own_words=update.text)
        text = "\n\n".join(filter(None, [update.text, *outside]))
        if not text.strip():
            raise UsageError("The message is empty. Say what you want.")
        reporter.watch(self._chats, entry.run, entry.account, update.reply_to)
        self._desk.runs.start(options, entry.thread, text, run_id=entry.run)

    def _setting_of(self, thread: str) -> dict[str, object]:
        """A thread that began elsewhere, such as a routine's, keeps its agency and its limits."""
        runs = self._desk.history.runs(thread)
        kept = ("agency", "workspace", "agent", "deny")
        return {name: runs[-1].options[name] for name in kept if runs and name in runs[-1].options}

    def _received(self, attachment: Attachment, settings: Settings) -> str:
        content = self._download(attachment)
        if attachment.is_voice:  # The user's own has become their text by now.
            return f"[Forwarded voice note]\n{marked(voice.transcribe(settings, content))}"
        path = files.save(self._desk, settings, attachment.name, content)
        return f"[Attached file, to open with ReadFile: {paths.display(settings, path)}]"

    def _transcribed(self, entry: Entry) -> Entry:
        update = entry.update
        spoken = [each for each in update.attachments if each.is_voice]
        if not spoken or update.forwarded:
            return entry
        settings = self._desk.settings
        heard = " ".join(voice.transcribe(settings, self._download(each)) for each in spoken)
        self._say(entry, f"I heard: {heard}", "heard")
        others = [each for each in update.attachments if not each.is_voice]
        text = settings.masker.text(f"{update.text}\n{heard}".strip())
        return self.inbox.revise(entry, update=replace(update, text=text, attachments=others))

    def _download(self, attachment: Attachment) -> bytes:
        name, largest = one_line(attachment.name, 80), self._channel.largest_download
        advice = "Nothing was run. Put it in the workspace on your computer, and name it here."
        if attachment.size > largest:
            limit = f"a bot on {self._channel.title} can take {largest // 10**6} MB"
            raise UsageError(f"{name} is too large: {limit}. {advice}")
        try:
            download = partial(self._channel.download, attachment)
            return self._sender.patiently(download, _DOWNLOAD_ATTEMPTS)
        except (RefusedError, TransientError) as error:
            raise UsageError(f"{name} could not be fetched. {error} {advice}") from error

    def _say(self, entry: Entry, text: str, purpose: str = "") -> None:
        with contextlib.suppress(UnreachableError):
            self._sender.say(f"{entry.run} {purpose}", entry.account, text)


def _is_companion(entry: Entry) -> bool:
    return bool(entry.update.is_in_album or entry.update.forwarded)
