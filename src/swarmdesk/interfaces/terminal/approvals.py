"""Asking for the decisions that a turn waits for.

- `y` allows a call once, `a` also saves the rule that is shown, `e` edits it, `n` denies it with a
  reason, and `c` saves the effect of a tool that declares none. Esc leaves it waiting.
- So that typing cannot answer by accident, a key counts only after the approval has appeared and
  you have paused. A script can send a whole line as soon as it appears.
- A call's line shows `✓` done, `✗` failed, `⊘` denied, `?` unknown or `○` unfinished. `NO_COLOR`
  turns colours off.
"""

from collections.abc import Sequence
from typing import Any

from rich.text import Text

from swarmdesk.core.errors import UsageError
from swarmdesk.core.text import one_line
from swarmdesk.interfaces.terminal.argument_editor import edit
from swarmdesk.interfaces.terminal.cards import card
from swarmdesk.interfaces.terminal.prompt import ask_text
from swarmdesk.interfaces.terminal.questions import ESCAPE, choose
from swarmdesk.interfaces.terminal.screen import Screen
from swarmdesk.runtime.desk import Desk
from swarmdesk.store.records import Approval

_EFFECTS = {
    "r": ("read", "only reads"),
    "u": ("edit", "makes private changes that can be undone"),
    "x": ("run", "runs code"),
    "s": ("send", "sends, or cannot be undone"),
}


class Approvals:
    """Shows cards and takes keys. A decision made elsewhere ends the question."""

    def __init__(self, screen: Screen, desk: Desk) -> None:
        self._screen = screen
        self._desk = desk

    def ask(self, ids: Sequence[str]) -> bool:
        """Show them all, and record the answers. False if the user leaves any for later."""
        screen = self._screen
        waiting = [
            each for each in map(self._desk.history.approval, ids) if each.status == "pending"
        ]
        several = len(waiting) > 1
        places = [f"{n} of {len(waiting)}" if several else "" for n in range(1, len(waiting) + 1)]
        cards = [
            [Text(), *card(screen, *pair), Text()] for pair in zip(waiting, places, strict=True)
        ]
        if several:
            every_line = []
            for lines in cards:
                every_line += lines
            answer = self._ask_all(waiting, every_line)
            if answer != "o":
                return answer != ESCAPE
        for approval, place, lines in zip(waiting, places, cards, strict=True):
            question = f"Allow {place}?" if several else "Allow?"
            if not self._ask_one(approval, question, lines if self._is_open(approval) else ()):
                return False
        return True

    def _ask_all(self, waiting: Sequence[Approval], about: Sequence[Text]) -> str | None:
        options = {"y": "allow all", "o": "one by one", "n": "deny all", ESCAPE: "later"}
        while True:
            answer = choose(
                self._screen,
                f"Allow these {len(waiting)}?",
                options,
                about=about,
                moot=lambda: not all(map(self._is_open, waiting)),
            )
            about = ()
            if answer not in ("y", "n"):
                return answer or "o"
            reason = self._reason() if answer == "n" else ""
            if reason is not None:
                for approval in waiting:
                    self._decide(approval, approve=answer == "y", reason=reason or None)
                said = "Allowed" if answer == "y" else "Denied"
                which = "both" if len(waiting) == 2 else f"all {len(waiting)}"
                self._tell(f"{said} {which}. {reason}")
                return answer

    def _ask_one(self, approval: Approval, question: str, about: Sequence[Text]) -> bool:
        options = {"y": "once", "a": "always", "e": "edit", "n": "deny"}
        note = f"Always saves the rule {one_line(approval.rule)}" if approval.rule else ""
        if not approval.rule:
            del options["a"]
        if approval.undeclared:
            options["c"] = "classify this tool"
        options[ESCAPE] = "later"
        while True:
            answer = choose(
                self._screen,
                question,
                options,
                about=about,
                note=note,
                moot=lambda: not self._is_open(approval),
            )
            about = ()
            if answer == ESCAPE:
                return False
            if answer is None:
                self._tell(f"Already {self._desk.history.approval(approval.id).status} elsewhere.")
                return True
            if answer == "e":
                self._edit(approval)
            elif chosen := self._decision(approval, answer):
                said, decision = chosen
                if self._decide(approval, **decision):
                    self._tell(said)
            else:
                continue
            if not self._is_open(approval):
                return True

    def _edit(self, approval: Approval) -> None:
        """An edit that is refused is kept, for the user to correct."""
        values = None
        while (
            self._is_open(approval) and (values := edit(self._screen, approval, values)) is not None
        ):
            kept = {name: value for name, value in approval.arguments.items() if name in values}
            if self._decide(approval, approve=True, arguments=kept, changes=values):
                self._tell("Allowed as edited.")

    def _decision(self, approval: Approval, key: str) -> tuple[str, dict[str, Any]] | None:
        """What to tell the user and the desk, or None if they backed out of a second step."""
        if key == "y":
            return "Allowed once.", {"approve": True}
        if key == "a":
            said = f"Allowed, now and always: {one_line(approval.rule or '')}"
            return said, {"approve": True, "always": True}
        if key == "n" and (reason := self._reason()) is not None:
            said = f"Denied: {reason}" if reason else "Denied."
            return said, {"approve": False, "reason": reason or None}
        if key == "c":
            question = f"Allow it, and remember that {one_line(approval.name)}…"
            options = {key: meaning for key, (_, meaning) in _EFFECTS.items()} | {ESCAPE: "back"}
            if (answer := choose(self._screen, question, options)) in _EFFECTS:
                effect = _EFFECTS[str(answer)][0]
                return f"Allowed, and saved as “{effect}”.", {"approve": True, "effect": effect}
        return None

    def _reason(self) -> str | None:
        hint = "what to do instead, or just Enter"
        reason = ask_text(self._screen.keyboard, "Why not?", hint=hint)
        # An "o" is what is left of "no" once its first letter has answered.
        return "" if reason == "o" else reason and reason.strip()

    def _decide(self, approval: Approval, **decision: Any) -> bool:
        try:
            self._desk.decide(approval.id, **decision)
        except UsageError as error:
            self._screen.complain(str(error))
            return False
        return True

    def _is_open(self, approval: Approval) -> bool:
        return self._desk.history.approval(approval.id).status == "pending"

    def _tell(self, text: str) -> None:
        self._screen.say(text, "accent")
        self._screen.gap()
