"""Questions that take one key, and lists to pick from."""

import time
from collections.abc import Callable, Mapping, Sequence

from prompt_toolkit.keys import Keys
from rich.text import Text

from swarmdesk.interfaces.terminal.keyboard import ENTER, is_escape
from swarmdesk.interfaces.terminal.screen import FRAME_SECONDS, Screen, brief, plain

ESCAPE = "esc"
# Less than anyone needs to read a question, and more than the gap between two keys of a word.
PAUSE_SECONDS = 0.4
_WORDS = {"yes": "y", "no": "n"}
# An answer given twice, and what is left of "yes" once its first letter has answered.
STRAY_ANSWERS = ("y", "yes", "es", "n", "no")
_MOST_ROWS = 10
_NOTE_LINES = 3
_SET_ASIDE = "You were typing. Press Enter to set that aside, then answer."
_TOO_EARLY = "What you typed before the question is no answer. Answer now."
_NO_ANSWER = "That did not count as an answer. Press one of these keys."


def choose(
    screen: Screen,
    question: str,
    options: Mapping[str, str],
    *,
    about: Sequence[Text] = (),
    note: str = "",
    moot: Callable[[], bool] = lambda: False,
) -> str | None:
    """The key of one option, or ESCAPE. None once `moot` says that no answer is needed.

    Nothing typed before `about` is printed counts. After that a key counts if it comes alone,
    after a pause, and outside any sentence that the user was typing. An answer that comes in one
    piece with its Enter, as a script sends it, needs no pause. Other text is kept for the prompt.
    """
    keyboard = screen.keyboard
    answers = {}
    for key, label in options.items():
        answers[key] = answers[label] = key
    answers |= {word: key for word, key in _WORDS.items() if key in options}
    legend = [*_legend(screen, question, options), *_footnote(screen, note)]
    try:
        while keys := keyboard.poll(0):
            keyboard.hold(keys)
        hint = _TOO_EARLY if keyboard.typed else ""
        screen.print(about)
        last_key = time.monotonic()
        while not moot():
            listening = not keyboard.mid_sentence and time.monotonic() - last_key > PAUSE_SECONDS
            if keyboard.mid_sentence:
                screen.show([*screen.wrap(Text(_SET_ASIDE, "warning")), draft_line(screen)])
            elif listening:
                screen.show([*screen.wrap(Text(hint, "warning")), *legend] if hint else legend)
            else:
                screen.show([Text()])
            if not (keys := keyboard.poll(FRAME_SECONDS)):
                continue
            if listening and (is_escape(keys) or keys[0].key == Keys.ControlD):
                return ESCAPE
            answer = answers.get("".join(press.data for press in keys).strip().lower())
            entered = keys[-1].key in ENTER
            pasted = any(press.key == Keys.BracketedPaste for press in keys)
            if answer and not pasted and (listening or (entered and not keyboard.typed)):
                if entered and options[answer].startswith("deny"):
                    keyboard.unread(keys[-1:])  # It also answers the "Why not?" that follows.
                return answer
            if not keyboard.mid_sentence:
                hint = _NO_ANSWER
            keyboard.hold(keys)
            last_key = time.monotonic()
    finally:
        keyboard.drop_lines({*answers, *STRAY_ANSWERS})
        keyboard.unsend()
        screen.clear()
    return None


def confirm(screen: Screen, question: str) -> bool:
    """Take y or n, and swallow the rest of a typed-out yes or no."""
    answer = choose(screen, question, {"y": "yes", "n": "no"})
    # Whoever types the whole word must not find its other letters sent as a message.
    rest = {"y": "es\r", "n": "o\r"}.get(answer or "", "")
    while rest and (keys := screen.keyboard.poll(PAUSE_SECONDS)):
        typed = "".join(press.data for press in keys)
        if not rest.startswith(typed):
            screen.keyboard.unread(keys)
            break
        rest = rest.removeprefix(typed)
    return answer == "y"


def pick(
    screen: Screen, title: str, rows: Sequence[tuple[str, str]], *, start: int = 0
) -> int | None:
    """The index of a row, each a label and a remark. None if the user backs out."""
    at, number = start, ""
    screen.keyboard.unsend()
    try:
        while True:
            screen.show(_menu(screen, title, rows, at))
            keys = screen.keyboard.poll(FRAME_SECONDS)
            if is_escape(keys):
                return None
            for position, press in enumerate(keys):
                if press.key in ENTER:
                    screen.keyboard.unread(keys[position + 1 :])
                    return at
                if press.key == Keys.ControlD:
                    return None
                if press.key in (Keys.Up, Keys.ControlP, Keys.Down, Keys.ControlN):
                    step = -1 if press.key in (Keys.Up, Keys.ControlP) else 1
                    at, number = (at + step) % len(rows), ""
                elif press.key.isdecimal():
                    longer = number + press.key
                    number = longer if int(longer) <= len(rows) else press.key
                    at = int(number) - 1 if 0 < int(number) <= len(rows) else at
    finally:
        screen.clear()


def draft_line(screen: Screen) -> Text:
    """The end of what the user has typed ahead."""
    typed = screen.keyboard.typed.replace("\n", " ⏎ ")
    return Text.assemble(("› ", "key"), plain(typed[-(screen.width - 4) :]))


def _legend(screen: Screen, question: str, options: Mapping[str, str]) -> list[Text]:
    lines = screen.wrap(plain(question, "bold"))
    for key, label in options.items():
        option = Text.assemble((key, "key"), " ", plain(label))
        if lines[-1].cell_len + option.cell_len + 3 <= screen.width:
            lines[-1].append("   ").append(option)
        else:
            lines += screen.wrap(option)
    return lines


def _footnote(screen: Screen, note: str) -> list[Text]:
    lines = screen.wrap(plain(note, "quiet")) if note else []
    return lines if len(lines) <= _NOTE_LINES else [*lines[: _NOTE_LINES - 1], Text("  …", "quiet")]


def _menu(screen: Screen, title: str, rows: Sequence[tuple[str, str]], at: int) -> list[Text]:
    room = min(_MOST_ROWS, screen.height - 4)
    first = max(0, min(at - room // 2, len(rows) - room))
    labels = [brief(label) for label, _ in rows]
    remarks = [brief(remark, "quiet") for _, remark in rows]
    spare = screen.width - 9 - max(remark.cell_len for remark in remarks)
    column = min(max(label.cell_len for label in labels), max(spare, screen.width // 2))
    lines = [Text.assemble("  ", brief(title, "bold"))]
    for index in range(first, min(first + room, len(rows))):
        label, here = labels[index], index == at
        label.truncate(column, overflow="ellipsis", pad=True)
        label.stylize("key" if here else "")
        number = (f"{index + 1:>{len(str(len(rows)))}} ", "quiet")
        pointer = ("  › " if here else "    ", "key")
        lines.append(Text.assemble(pointer, number, label, "  ", remarks[index]))
    place = f"{at + 1} of {len(rows)} · " if len(rows) > room else ""
    return [*lines, Text(f"  {place}↑↓ or a number, then Enter · Esc goes back", "quiet")]
