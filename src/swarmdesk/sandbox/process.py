"""A running program: its output, the messages that it exchanges with us, and its end."""

import asyncio
import contextlib
import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from swarmdesk.core.concurrency import in_thread
from swarmdesk.core.errors import ToolError
from swarmdesk.sandbox.capture import Capture
from swarmdesk.sandbox.limits import Limits
from swarmdesk.sandbox.program import HostCommand

MESSAGE_LIMIT = 16_000_000
_CHUNK = 1 << 16
_LAST_OUTPUT_SECONDS = 0.25
_WATCH_SECONDS = 0.25
_KEEPER = Path(__file__).with_name("keeper.py")


class Process:
    """Make it on the run's loop: bubblewrap dies with the thread that started it.

    A program that `talks` exchanges lines of JSON on standard input and output, which every backend
    can carry, and prints to standard error.
    """

    def __init__(self, wanted: HostCommand, *, talks: bool = False) -> None:
        self.output = Capture()
        self._loop = asyncio.get_running_loop()
        self._lifeline: int | None = None
        self._popen = self._spawn(wanted, talks)
        self._stopped = False
        self._messages = asyncio.StreamReader(limit=MESSAGE_LIMIT)
        self._unread = 0
        self._held = b""
        self._marker = b""
        self._marked = asyncio.Event()
        self._drained = asyncio.Event()
        self._pipes: dict[IO[bytes], Callable[[bytes], None]] = {}
        if self._popen.stdout:
            self._pipes[self._popen.stdout] = self._take_message if talks else self._take_output
        if self._popen.stderr:
            self._pipes[self._popen.stderr] = self._take_output
        for pipe in self._pipes:
            self._loop.add_reader(pipe, self._read, pipe)
        self.excess: str | None = None
        """What to say, if the program was stopped at a limit."""
        limits = wanted.watched_for
        self._watch = self._loop.create_task(self._hold_to(limits)) if limits else None

    @property
    def id(self) -> int:
        return self._popen.pid

    def is_alive(self) -> bool:
        return self._popen.poll() is None

    async def wait(self) -> int:
        """The exit status, as a shell would give it."""
        status = await in_thread(self._popen.wait)
        return status if status >= 0 else 128 - status

    async def send(self, message: object) -> None:
        """A program that has ended is found out by `receive`."""

        def write() -> None:
            rest = memoryview(json.dumps(message).encode() + b"\n")
            with contextlib.suppress(OSError, ValueError):
                while rest and self._popen.stdin:
                    rest = rest[self._popen.stdin.write(rest) :]

        await in_thread(write)

    async def receive(self) -> dict[str, Any] | None:
        """The program's next message, or None once it has ended."""
        try:
            line = await self._messages.readuntil()
            message = json.loads(line)
        except asyncio.IncompleteReadError:
            return None
        except (ValueError, RecursionError):
            message = None
        self._unread -= len(line)
        if not isinstance(message, dict):
            raise ToolError("The code wrote to Swarmdesk's own channel. Print instead.")
        return message

    def expect_marker(self, marker: str) -> asyncio.Event:
        """The event is set once the program has printed `marker`, which is left out of its output."""
        self._marker = marker.encode()
        self._marked.clear()
        return self._marked

    def take_output(self) -> str:
        """All that was printed since the last time."""
        taken, self.output = self.output, Capture()
        return taken.text()

    async def stop(self) -> None:
        """End the whole tree, and collect what it had printed."""
        self._kill()
        if self._watch:
            self._watch.cancel()
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_LAST_OUTPUT_SECONDS):
                    await self._drained.wait()
                    await self.wait()
        finally:
            for pipe in list(self._pipes):
                self._drop(pipe)
            if self._popen.stdin:
                self._popen.stdin.close()

    async def _hold_to(self, limits: Limits) -> None:
        while not self.excess:
            await asyncio.sleep(_WATCH_SECONDS)
            if not self.is_alive():
                return
            self.excess = await in_thread(lambda: limits.excess(self._popen.pid))
        self._kill()

    def _spawn(self, wanted: HostCommand, talks: bool) -> "subprocess.Popen[bytes]":
        command, descriptors = list(wanted.command), list(wanted.descriptors)
        if wanted.on_end is not None:
            watched, self._lifeline = os.pipe()
            descriptors.append(watched)
            keeper = [sys.executable, "-I", str(_KEEPER), str(watched), json.dumps(wanted.on_end)]
            command = keeper + command
        try:
            return subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE if talks else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if talks else subprocess.STDOUT,
                cwd=wanted.folder,
                env=wanted.environment,
                pass_fds=descriptors,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            if self._lifeline is not None:
                os.close(self._lifeline)
            raise ToolError(f"The command could not be started ({error}).") from error
        finally:
            for descriptor in descriptors:
                os.close(descriptor)

    def _kill(self) -> None:
        if self._stopped:
            return
        self._stopped = True
        if self._lifeline is not None:
            os.close(self._lifeline)
        else:
            with contextlib.suppress(OSError):
                os.killpg(self._popen.pid, signal.SIGKILL)

    def _read(self, pipe: IO[bytes]) -> None:
        if data := os.read(pipe.fileno(), _CHUNK):
            self._pipes[pipe](data)
        else:
            self._drop(pipe)

    def _drop(self, pipe: IO[bytes]) -> None:
        self._loop.remove_reader(pipe)
        pipe.close()
        if self._pipes.pop(pipe) == self._take_message:
            self._messages.feed_eof()
        else:
            self.output.add(self._held)
            self._held = b""
            self._marked.set()
        if not self._pipes:
            self._drained.set()

    def _take_message(self, data: bytes) -> None:
        self._unread += len(data)
        if self._unread <= MESSAGE_LIMIT:
            self._messages.feed_data(data)
        elif self._messages.exception() is None:
            limit = MESSAGE_LIMIT // 1_000_000
            self._messages.set_exception(
                ToolError(f"The code sent over {limit} MB at once. Write it to a file instead.")
            )

    def _take_output(self, data: bytes) -> None:
        if self._marker:
            before, found, after = (self._held + data).partition(self._marker)
            if found:
                data, self._held, self._marker = before + after, b"", b""
                self._marked.set()
            else:  # The end may be the first part of the marker.
                data, self._held = before[: -len(self._marker)], before[-len(self._marker) :]
        self.output.add(data)
