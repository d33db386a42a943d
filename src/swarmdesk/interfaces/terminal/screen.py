"""The screen: lines that stay in the scrollback, and under them a live part that is redrawn.

Everything is drawn from `Text`, which Rich never reads as markup. Other people's words become
`Text` through `plain` or `brief`, which spell out control characters.
"""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future

from rich.console import Console, Group
from rich.live import Live
from rich.style import Style
from rich.text import Text
from rich.theme import Theme

from swarmdesk.core.text import counted, one_line, printable
from swarmdesk.interfaces.terminal.keyboard import Keyboard, is_escape

FRAME_SECONDS = 0.06
_WIDEST = 100
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_THEME = Theme(
    {
        "accent": "cyan",
        "key": "bold cyan",
        "quiet": "dim",
        "good": "green",
        "warning": "yellow",
        "bad": "red",
        "agent": "bold magenta",
        "markdown.code": "cyan",
        "markdown.block_quote": "italic",
        "markdown.list": "none",
        "markdown.item.bullet": "dim",
        "markdown.item.number": "dim",
        "markdown.link_url": "underline",
        "markdown.table.border": "dim",
        "markdown.table.header": "bold",
        "markdown.h1": "bold underline",
        **{f"markdown.h{level}": "bold" for level in range(2, 7)},
    }
)


class Screen:
    """All drawing in the chat goes through this."""

    def __init__(self, keyboard: Keyboard) -> None:
        self.keyboard = keyboard
        self.console = Console(
            file=keyboard.stdout,
            force_terminal=True,
            force_interactive=True,
            theme=_THEME,
            markup=False,
            emoji=False,
            highlight=False,
        )
        self._live: Live | None = None
        self._shown: Sequence[Text] = ()
        self.after_gap = True
        self._measure()

    @property
    def width(self) -> int:
        return max(20, min(self.console.width - 1, _WIDEST))

    @property
    def height(self) -> int:
        return max(6, self.console.height)

    def wrap(self, text: Text, first: Text | str = "  ", rest: Text | str = "") -> list[Text]:
        """Fold a text to the screen, behind a margin that no line of it can escape."""
        first = Text(first) if isinstance(first, str) else first
        rest = (Text(rest) if isinstance(rest, str) else rest) or Text(" " * first.cell_len)
        lines = text.wrap(self.console, max(8, self.width - first.cell_len), overflow="fold")
        folded = [Text.assemble(rest if n else first, line) for n, line in enumerate(lines)]
        for line in folded:
            line.rstrip()
        return folded

    def row(self, left: Text, right: str = "") -> Text:
        """One line, cut to fit, with `right` at the far edge."""
        line = left.copy()
        taken = len(right) + 2 if right else 0
        line.truncate(self.width - taken, overflow="ellipsis", pad=bool(right))
        return line.append(f"  {right}", "quiet") if right else line

    def columns(self, rows: Iterable[tuple[Text, Text]], margin: Text | str = "  ") -> list[Text]:
        """Labels, with their values folded in a column beside them."""
        rows = list(rows)
        widest = max((label.cell_len for label, _ in rows), default=0)
        room = min(widest, self.width // 3) + 2
        blank = Text.assemble(margin, " " * room)
        lines = []
        for label, value in rows:
            if label.cell_len + 2 > room:
                lines += [*self.wrap(label, margin, margin), *self.wrap(value, blank, blank)]
            else:
                first = Text.assemble(margin, label, " " * (room - label.cell_len))
                lines += self.wrap(value, first, blank)
        return lines

    def print(self, lines: Sequence[Text]) -> None:
        """Add to the scrollback. An empty line is a gap, and gaps do not pile up."""
        kept = []
        for line in lines:
            if line or not self.after_gap:
                kept.append(line)
            self.after_gap = not line
        if kept:
            self._measure()
            self.console.print(Text("\n").join(kept), soft_wrap=True)

    def gap(self) -> None:
        self.print([Text()])

    def say(self, text: str, style: str = "") -> None:
        self.print(self.wrap(plain(text, style)))

    def praise(self, text: str) -> None:
        self.print(self.wrap(plain(text), Text("  ✓ ", "good")))

    def complain(self, text: str) -> None:
        self.print(self.wrap(plain(text), Text("  ✗ ", "bad")))

    def show(self, lines: Sequence[Text], after: Sequence[Text] = ()) -> None:
        """Replace the live part, having added `after` to the scrollback in the same frame."""
        self._measure()
        lines = [self.row(line) for line in lines[-(self.height - 1) :]]
        if self._live is None:
            self.keyboard.output.enable_bracketed_paste()
            self.keyboard.output.flush()
            self._live = Live(
                console=self.console,
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()
        with self.console:
            if lines != self._shown:
                self._shown = lines
                self._live.update(Group(*lines), refresh=True)
            self.print(after)

    def clear(self) -> None:
        """Take the live part away."""
        if self._live is not None:
            self._live.update(Text())
            self._live.stop()
        self._live, self._shown = None, ()

    def wait[T](self, label: str, work: Callable[[], T]) -> T:
        """Do slow work behind a spinner. Ctrl-C or Esc abandons it, and raises."""
        result = in_background(work)
        began = time.monotonic()
        try:
            while not result.done():
                keys = self.keyboard.poll(FRAME_SECONDS / 2)
                if is_escape(keys):
                    raise KeyboardInterrupt
                self.keyboard.hold(keys)
                if time.monotonic() - began > 0.15:
                    self.show([Text.assemble("  ", spinner(), " ", brief(label, "quiet"))])
        finally:
            self.clear()
        return result.result()

    def _measure(self) -> None:
        size = self.keyboard.output.get_size()
        self.console.size = (size.columns, size.rows)


def in_background[T](work: Callable[[], T]) -> Future[T]:
    """In a daemon thread, which unlike a pool's does not hold up the program's end."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return result


def plain(text: str, style: str = "") -> Text:
    """Someone else's text, safe to draw."""
    return Text.assemble((printable(text).expandtabs(4), style))


def brief(text: str, style: str = "") -> Text:
    """The start of a text, on one line."""
    return Text.assemble((one_line(text[: 4 * _WIDEST]), style))


def address(url: str) -> Text:
    """A URL that stays clickable when folded. Only a URL's own spelling is ever made a link."""
    text = plain(url)
    if url.startswith(("http://", "https://")) and url.isascii() and url.isprintable():
        text.stylize(Style(link=url))
    return text


def spinner() -> Text:
    """The frame for this moment."""
    return Text.assemble((_SPINNER[int(time.monotonic() * 10) % len(_SPINNER)], "accent"))


def duration(seconds: float) -> str:
    """Seconds as `2.5s` or `1m 05s`."""
    if seconds < 59.95:
        return f"{max(seconds, 0):.1f}s"
    return f"{round(seconds) // 60}m {round(seconds) % 60:02}s"


def age(timestamp: float) -> str:
    """How long ago, in the largest unit that fits."""
    minutes = int(time.time() - timestamp) // 60
    for size, unit in ((24 * 60, "day"), (60, "hour"), (1, "minute")):
        if minutes >= size:
            return f"{counted(minutes // size, unit)} ago"
    return "just now"


def dollars(amount: float) -> str:
    """With four decimals where two would show nothing."""
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"
