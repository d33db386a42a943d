"""Running the channels: one listener for each bot, however many processes would like to be it."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Self

from swarmdesk.core import framework
from swarmdesk.core.concurrency import backoff
from swarmdesk.core.errors import LeaseLostError, SwarmdeskError, ThreadBusyError, TransientError
from swarmdesk.core.secrets import process_masker
from swarmdesk.core.settings import Settings
from swarmdesk.core.text import well_formed
from swarmdesk.interfaces.channels import CHANNELS, channel_named
from swarmdesk.interfaces.channels.channel import Channel, TokenError, Update
from swarmdesk.interfaces.channels.conversation import Conversation
from swarmdesk.interfaces.channels.owners import Owners
from swarmdesk.interfaces.channels.reporter import Reporter
from swarmdesk.interfaces.channels.sender import Sender, StoppedError
from swarmdesk.runtime.desk import Desk
from swarmdesk.store.chats import HANDLED_DAYS, NEWS
from swarmdesk.store.notifications import Notification

STATE = "state"
"""The kind of the note `problem`, which says why a bot's listener does not hear."""
IDLE_SECONDS = 2.0
REVOKED_SECONDS = 30.0
_BUSY_SECONDS = 0.2
_SINCE = "since"
_DAY = 24 * 3600

logger = logging.getLogger(__name__)
Tell = Callable[[str], None]
"""Shows a problem to whoever started the process."""


class Listener:
    """Three threads: one hears and stores, one acts on what was stored, and one reports."""

    def __init__(self, desk: Desk, channel: Channel, tell: Tell = logger.debug) -> None:
        self._tell = tell
        self.stopping = threading.Event()
        self._desk = desk
        self._channel = channel
        self._chats = desk.chats(channel.identity)
        self._owners = Owners(desk, type(channel))
        self._sender = Sender(channel, self._chats, self.stopping)
        self._conversation = Conversation(desk, self._chats, self._sender, self._owners)
        self._reporter = Reporter(desk, self._chats, self._sender, self._owners)
        self._arrived, self._acted = threading.Event(), threading.Event()
        self._threads: list[threading.Thread] = []
        self._problem: str | None = ""
        self._failures = 0
        self._next_pruning = 0.0

    def start(self, *, only_hear: bool = False) -> None:
        """Raises ThreadBusyError if the bot has a listener. `only_hear` starts no run."""
        self._chats.claim()
        self.owners_since()
        # The first is not joined at the end, since a long poll cannot be cut short.
        threading.Thread(target=self._hear, daemon=True, name="channel-hear").start()
        if only_hear:
            return
        # Importing the framework takes seconds, which the first message need not wait for.
        threading.Thread(target=framework.prepare, daemon=True, name="warm-up").start()
        for loop in ((self._act, self._arrived), (self._report, self._acted)):
            thread = threading.Thread(target=self._repeat, args=loop, daemon=True, name="channel")
            self._threads.append(thread)
            thread.start()

    def stop(self) -> None:
        """Runs are not cancelled. The next listener carries on those that an exit cuts off."""
        for event in (self.stopping, self._arrived, self._acted):
            event.set()
        for thread in self._threads:
            thread.join(2)
        self._chats.release()
        self._channel.close()

    # What the channel calls

    def connected(self) -> None:
        self._failures = 0
        self._record_problem(None)

    def take(self, update: Update) -> None:
        if self.stopping.is_set():
            raise StoppedError
        if self._owners.pair(update):
            self._chats.add(update.key, None)
            self.owners_since()
            text = "Paired. Write, speak or send a file, and your agents get to work. See /help."
            with contextlib.suppress(SwarmdeskError):
                self._sender.heard_from(update.account)
                self._sender.say(f"paired {update.key}", update.account, text)
        elif update.account in self._owners.all() and not self._chats.knows(update.key):
            self._conversation.inbox.add(_masked(update))
            self._sender.heard_from(update.account)
            self._arrived.set()

    def owners_since(self) -> Mapping[str, float]:
        """What someone wrote before they were an owner is never acted on."""
        known, owners, now = self._chats.notes.all(_SINCE), self._owners.all(), time.time()
        self._chats.notes.update(_SINCE, dict.fromkeys(owners.keys() - known.keys(), now))
        for account in known.keys() - owners.keys():
            self._chats.notes.delete(_SINCE, account)
        oldest = now - HANDLED_DAYS * _DAY / 2
        return {account: max(known.get(account, now), oldest) for account in owners}

    # The loops

    def _hear(self) -> None:
        while not self.stopping.is_set():
            try:
                self._channel.listen(self, self.stopping)
            except (StoppedError, LeaseLostError):
                self.stopping.set()
            except Exception as error:
                if not self.stopping.is_set():
                    self.stopping.wait(self._pause_after(error))

    def _pause_after(self, error: Exception) -> float:
        self._failures += 1
        # A socket that drops now and then is no news.
        if self._failures > 2 or not isinstance(error, TransientError):
            with contextlib.suppress(SwarmdeskError):
                self._record_problem(error)
        if isinstance(error, TokenError):
            return REVOKED_SECONDS
        return backoff(min(self._failures, 10), getattr(error, "retry_after", None))

    def _record_problem(self, error: Exception | None) -> None:
        problem = process_masker.text(str(error) or repr(error)) if error else None
        if problem == self._problem:
            return
        self._chats.notes.set(STATE, "problem", problem)
        self._problem = problem
        if problem:
            _log(self._channel.title, error, self._tell)
        if isinstance(error, TokenError):
            notification = Notification(
                id=f"{self._channel.identity}-token-{time.strftime('%Y-%m-%d')}",
                kind="failed",
                title=f"{self._channel.title} is not connected",
                text=problem or "",
            )
            self._desk.notifications.add(notification)
            self._chats.notes.delete(NEWS, notification.id)  # It would arrive once it is untrue.

    def _act(self) -> bool:
        is_waiting = self._conversation.look()
        self._acted.set()
        return is_waiting

    def _report(self) -> bool:
        if time.monotonic() >= self._next_pruning:
            self._next_pruning = time.monotonic() + 3600
            self._chats.hold()
            self._chats.prune()
        return self._reporter.look()

    def _repeat(self, look: Callable[[], bool], wake: threading.Event) -> None:
        trouble = None
        while not self.stopping.is_set():
            wake.clear()
            try:
                is_busy, trouble = look(), None
            except (StoppedError, LeaseLostError):
                self.stopping.set()
                return
            except TokenError as error:
                with contextlib.suppress(SwarmdeskError):
                    self._record_problem(error)
                self.stopping.wait(REVOKED_SECONDS)
                continue
            except Exception as error:
                if str(error) != trouble and not self.stopping.is_set():
                    _log(self._channel.title, error, self._tell)
                is_busy, trouble = False, str(error)
            wake.wait(_BUSY_SECONDS if is_busy else IDLE_SECONDS)


class Listeners:
    """Keeps a listener running for each channel that the settings name, as those change."""

    def __init__(self, desk: Desk, tell: Tell = logger.debug) -> None:
        self._tell = tell
        self._desk = desk
        self._running: dict[str, tuple[object, Listener]] = {}
        self._troubles: dict[str, str] = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._tend, daemon=True, name="channels")

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self.stop()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    def _tend(self) -> None:
        pause = 0.0
        while not self._stopping.wait(pause):
            pause = IDLE_SECONDS
            with contextlib.suppress(SwarmdeskError):  # Whatever else reads them reports it.
                settings = self._desk.settings
                for name in CHANNELS:
                    self._tend_one(name, settings)
        for _, listener in self._running.values():
            listener.stop()

    def _tend_one(self, name: str, settings: Settings) -> None:
        kind = channel_named(name)
        wanted = [settings.get(each) for each in (*kind.tokens, kind.variable("URL"))]
        if name in self._running:
            given, listener = self._running[name]
            if given == wanted and not listener.stopping.is_set():
                return
            del self._running[name]
            listener.stop()
        if not is_set_up(kind, settings):
            return
        process_masker.add(settings.masker)
        try:
            channel = kind(settings)
            if self._desk.chats(channel.identity).has_listener():
                return
            listener = Listener(self._desk, channel, self._tell)
            try:
                listener.start()
            except BaseException:
                listener.stop()
                raise
            self._running[name] = wanted, listener
        except ThreadBusyError:
            pass  # Another process was quicker, and this one stands by.
        except Exception as error:
            if self._troubles.get(name) != str(error):
                _log(kind.title, error, self._tell)
            self._troubles[name] = str(error)


def is_set_up(kind: type[Channel], settings: Settings) -> bool:
    """Whether a token is set. The practice office leaves alone a bot that was saved for real use."""
    if settings.practice:
        return any(name in settings.environment for name in kind.tokens)
    return any(settings.get(name) for name in kind.tokens)


def _masked(update: Update) -> Update:
    texts: dict[str, Any] = {}
    for name in ("text", "forwarded", "quoted", "name"):
        texts[name] = well_formed(process_masker.text(getattr(update, name)))
    return replace(update, **texts)


def _log(title: str, error: Exception | None, tell: Tell) -> None:
    with contextlib.suppress(OSError):  # The output may be on the disk that is full.
        tell(f"{title}: {error}")
    logger.warning("%s: %s", title, error, exc_info=not isinstance(error, SwarmdeskError))
