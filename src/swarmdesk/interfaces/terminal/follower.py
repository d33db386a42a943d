"""Following one turn on the screen, from its start to its cost."""

import queue
import threading
import time
from collections.abc import Callable, Sequence

from swarmdesk import events
from swarmdesk.interfaces.terminal.activity import Activity
from swarmdesk.interfaces.terminal.answering import ask_questions
from swarmdesk.interfaces.terminal.approvals import Approvals
from swarmdesk.interfaces.terminal.keyboard import is_escape
from swarmdesk.interfaces.terminal.questions import STRAY_ANSWERS, draft_line
from swarmdesk.interfaces.terminal.screen import FRAME_SECONDS, Screen, in_background
from swarmdesk.runtime.desk import Desk
from swarmdesk.runtime.turn import Turn

_STOP_SECONDS = 3.0
_BELL_SECONDS = 20  # By then the user may be in another window.


class Follower:
    """Starts a turn in the background, since that can take seconds, and draws its events."""

    def __init__(
        self,
        screen: Screen,
        desk: Desk,
        *,
        is_news: Callable[[events.Event], bool],
        printed: Callable[[], list[str]],
    ) -> None:
        self.turn: Turn | None = None
        self._screen = screen
        self._desk = desk
        self._is_news = is_news
        self._printed = printed
        self._activity = Activity(screen)
        self._events: queue.SimpleQueue[events.Event] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._give_up_at = float("inf")
        self._asked = False
        self._left: dict[str, Callable[[], None]] = {}
        """The lines that were typed during the turn and left for it, and how to take each back."""

    def follow(
        self,
        prepare: Callable[[], object],
        start: Callable[[], Turn],
        earlier: Sequence[events.Event] = (),
    ) -> events.RunFinished | None:
        """None if it was stopped before it began, or would not stop. `earlier` is its past."""
        for event in earlier:
            if not isinstance(event, events.Notice):
                self._activity.take(event)
        if earlier:
            self._activity.pause(earlier[-1].time)
        feeding = in_background(lambda: self._feed(prepare, start))
        ending = None
        try:
            while ending is None and time.monotonic() < self._give_up_at:
                if feeding.done() and self._events.empty():
                    feeding.result()
                    break
                try:
                    ending = self._step()
                except KeyboardInterrupt:
                    self._stop()
        except BaseException:
            # The terminal has gone, or drawing failed. What waits must go on waiting.
            if self.turn:
                self.turn.detach()
            raise
        finally:
            self._screen.clear()
            self._take_back()
        self._screen.print(self._activity.close(ending))
        if ending is None and not self.turn:
            self._screen.say("Stopped before it was sent.", "warning")
        elif ending is None and self.turn:
            self._screen.complain(f"A tool would not stop. See `swarmdesk log {self.turn.thread}`.")
        if self._asked:
            self._screen.keyboard.drop_lines(STRAY_ANSWERS)
        if ending is None or ending.status != "done":
            self._screen.keyboard.unsend()
        return ending

    def _feed(self, prepare: Callable[[], object], start: Callable[[], Turn]) -> None:
        prepare()
        if self._stopping.is_set():
            return
        self.turn = start()
        if self._stopping.is_set():
            self.turn.cancel()
        for event in self.turn:
            self._events.put(event)

    def _step(self) -> events.RunFinished | None:
        screen, activity = self._screen, self._activity
        for line in self._printed():
            activity.note(line, "quiet")
        while not self._events.empty():
            event = self._events.get()
            if self._is_news(event):
                activity.take(event)
            if isinstance(event, events.UserMessage):
                self._forget_delivered(event.text)
            if isinstance(event, events.RunFinished):
                return event
            if isinstance(event, events.DecisionsNeeded) and not self._stopping.is_set():
                self._ask(event)
        state = "Stopping" if self._stopping.is_set() else "" if self.turn else "Starting"
        final, live = activity.frame(state)
        screen.show([*live, draft_line(screen)] if screen.keyboard.typed else live, after=final)
        keys = screen.keyboard.poll(FRAME_SECONDS)
        if is_escape(keys):
            self._stop()
        else:
            screen.keyboard.hold(keys)
            self._leave_typed_lines()
        return None

    def _leave_typed_lines(self) -> None:
        """A line stays held until the agent has read it, so one that comes too late is not lost."""
        if self.turn is None or self._stopping.is_set():
            return
        for line in self._screen.keyboard.entered_lines:
            if line.startswith("/"):  # What follows a command may depend on it.
                return
            if line.lower() not in STRAY_ANSWERS and line not in self._left:
                self._left[line] = self._desk.runs.leave_message(self.turn.thread, line)

    def _forget_delivered(self, text: str) -> None:
        for line in list(self._left):
            if self._desk.settings.masker.text(line) == text:
                del self._left[line]
                self._screen.keyboard.drop_lines({line.lower()})

    def _take_back(self) -> None:
        while self._left:
            self._left.popitem()[1]()

    def _ask(self, event: events.DecisionsNeeded) -> None:
        assert self.turn is not None
        self._asked = True
        if self._activity.seconds > _BELL_SECONDS:
            self._screen.console.bell()
        self._screen.clear()
        self._screen.print(self._activity.frame()[0])
        self._take_back()
        decided = Approvals(self._screen, self._desk).ask(event.approval_ids)
        if decided and ask_questions(self._screen, self._desk, event.question_ids):
            self._activity.unpause(time.time())
        else:
            self.turn.detach()

    def _stop(self) -> None:
        self._stopping.set()
        if self.turn:
            self.turn.cancel()
        patience = _STOP_SECONDS if self.turn else 0
        self._give_up_at = min(self._give_up_at, time.monotonic() + patience)
