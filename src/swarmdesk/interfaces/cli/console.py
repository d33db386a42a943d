"""Plain output. Results go to standard output, and all else to standard error."""

import contextlib
import io
import json
import os
import re
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, tzinfo
from typing import Any, TextIO, cast

from swarmdesk.core.text import one_line, printable
from swarmdesk.interfaces import logs

_reserved: list[TextIO] = []


class _Masked:
    """A stream that hides secrets in whatever is printed to it."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(logs.masked(text))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextlib.contextmanager
def reserved_output() -> Iterator[None]:
    """Send whatever tools and libraries print to standard error, so that results stay parseable.

    Secrets are masked there, since under a service manager it is a log.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    _reserved.append(sys.stdout)
    try:
        masked = cast(TextIO, _Masked(sys.stderr))
        with contextlib.redirect_stdout(masked), contextlib.redirect_stderr(masked):
            yield
    finally:
        _reserved.pop()


def stdout() -> TextIO:
    """The real standard output."""
    return _reserved[-1] if _reserved else sys.stdout


def say(text: str = "") -> None:
    """Print a result to standard output, with control characters spelt out."""
    print(printable(text), file=stdout(), flush=True)


def say_json(value: object) -> None:
    """Print one line of JSON to standard output."""
    print(json.dumps(value, default=str), file=stdout(), flush=True)


def say_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print rows in columns, each cell on one line."""
    lines = [list(map(one_line, row)) for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def tell(text: str = "") -> None:
    """Print to standard error what is for the user and not for a pipe."""
    print(printable(text), file=sys.stderr, flush=True)


def advise(text: str, *, practice: bool) -> None:
    """Tell a text of ours. In practice, the commands that it names must stay in that office."""
    tell(re.sub(r"(`swarmdesk [^`]+)`", r"\1 --practice`", text) if practice else text)


def ask(prompt: str) -> str:
    """Read one line. It raises EOFError at the end of the input."""
    print(printable(prompt), end="", file=sys.stderr, flush=True)
    return input().strip()


def agrees(question: str) -> bool:
    """Ask, and take anything but a yes for a no."""
    return ask(question).lower() in ("y", "yes")


def confirm(question: str) -> bool:
    """A script has said what it wants by giving the command, so only a person is asked."""
    return not at_terminal() or agrees(f"{question} [y/N] ")


def open_browser(url: str) -> None:
    """Where there is a screen. Without one, Linux would start a text browser in this terminal."""
    import webbrowser

    has_screen = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    if url.startswith(("https://", "http://")) and (has_screen or sys.platform != "linux"):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def discard_typed_ahead() -> None:
    """So that nothing typed before a question was shown can answer it."""
    if sys.platform != "win32" and sys.stdin.isatty():
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def at_terminal() -> bool:
    """Whether a person can see a question and answer it."""
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def local_time(timestamp: float, zone: tzinfo) -> str:
    """A time to the minute, as lists show it."""
    return datetime.fromtimestamp(timestamp, zone).strftime("%Y-%m-%d %H:%M")


class _LastingInput(io.TextIOWrapper):
    """A stream that lasts as long as the process."""

    def __init__(self, original: TextIO) -> None:
        super().__init__(original.buffer, original.encoding, original.errors)
        self._original = original  # Were it collected, it would close the buffer that both read.

    def close(self) -> None:
        """Stay open."""


def keep_input_open() -> None:
    """Python's `exit()` first closes standard input, so one in a tool would end the chat."""
    if sys.stdin is not None:
        sys.stdin = _LastingInput(sys.stdin)
