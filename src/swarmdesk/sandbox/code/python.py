"""RunPython: an interpreter that lasts through the run, whose scripts can call tools."""

import asyncio
import secrets
import time
from pathlib import Path
from typing import Any

from swarmdesk.call import MARKS, Call, current_call
from swarmdesk.core.concurrency import in_thread
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult
from swarmdesk.core.side_loop import on_run_loop
from swarmdesk.sandbox.backends import choose_backend
from swarmdesk.sandbox.limits import LONGEST_TIMEOUT
from swarmdesk.sandbox.session import Session, Workload, timed_out

MOST_TOOL_CALLS = 2000
STATE_LOST = "[This is a new interpreter: earlier variables and imports are gone.]"
_STARTED = "python.started"
"""The kind of the notes that say which agents have had an interpreter in a thread."""
_KERNEL = Path(__file__).with_name("kernel.py")
_TICK = 0.1


@on_run_loop
async def run_python(code: str, timeout: float) -> ToolResult:
    """Run code in this agent's interpreter, which is started on first use."""
    call = current_call()
    interpreter = call.resources.get(f"python:{call.agent}", Interpreter)
    return await interpreter.run(call, code, min(timeout, LONGEST_TIMEOUT))


class Interpreter:
    """One agent's Python process. Scripts take turns in it."""

    def __init__(self) -> None:
        self._session: Session | None = None
        self._script: _Script | None = None
        self._turn = asyncio.Lock()

    async def run(self, call: Call, code: str, seconds: float) -> ToolResult:
        await self._take_turn(call)
        try:
            session, notice = await self._ready(call)
            self._script = script = _Script(call, session, seconds)
            try:
                failed, loss = await script.run(code)
            except BaseException:
                await self.close(idle=False)
                raise
            if loss:
                await self.close(idle=False)
                loss += "\n[The interpreter's variables and imports are lost.]"
            else:
                await in_thread(session.look_over)
            output = session.process.take_output()
            return session.result(notice, output, loss, *script.queued, is_error=failed)
        finally:
            self._script = None
            self._turn.release()

    async def close(self, *, idle: bool = True) -> None:
        session, self._session = self._session, None
        if session:
            await session.close(idle=idle)

    async def _take_turn(self, call: Call) -> None:
        """Never wait for a script that waits for the user or for us: the run would look busy."""
        acquiring = asyncio.ensure_future(self._turn.acquire())
        try:
            while not (await asyncio.wait([acquiring], timeout=_TICK))[0]:
                other = self._script
                if other and (call.id.startswith(f"{other.call.id}.") or other.waits_for_user()):
                    raise ToolError(
                        "This did not run, since the interpreter is busy with a script that waits "
                        "for a tool. Run it again when that one has ended."
                    )
        except BaseException:
            if not acquiring.cancel():
                self._turn.release()
            raise

    async def _ready(self, call: Call) -> tuple[Session, str]:
        session = self._session
        if session and session.process.is_alive() and session.is_intact():
            await in_thread(lambda: session.watch_files(call))
            return session, ""
        await self.close()
        backend = await in_thread(lambda: choose_backend(call.settings))
        command = [backend.python, "-P", "-c", _KERNEL.read_text(encoding="utf-8")]
        self._session = await Session.spawn(call, Workload(command=command, talks=True))
        notice = STATE_LOST if call.notes.get(_STARTED, call.agent) else ""
        call.notes.set(_STARTED, call.agent, True)
        return self._session, notice


class _Script:
    """One call's code as it runs, and the tools that it calls."""

    def __init__(self, call: Call, session: Session, seconds: float) -> None:
        self.call = call
        self.queued: list[str] = []
        """What to tell the model of each call that was left for approval."""
        self._session = session
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds
        self._made = 0
        self._marks: dict[str, bool] = {}

    async def run(self, code: str) -> tuple[bool, str]:
        """Whether it failed, and why the interpreter is of no more use, if it is not."""
        process, marker = self._session.process, secrets.token_hex(16)
        printed = process.expect_marker(marker)
        answer: dict[str, Any] = {"code": code, "marker": marker}
        while True:
            try:
                if (left := self._deadline - time.monotonic()) <= 0:
                    raise TimeoutError
                async with asyncio.timeout(left):
                    await process.send(answer)
                    if (message := await process.receive()) is None:
                        return True, f"[The interpreter ended with status {await process.wait()}.]"
                    if "tool" not in message:
                        await printed.wait()
                        return bool(message.get("failed")), ""
            except TimeoutError:
                return True, timed_out(self._seconds)
            except ToolError as error:
                return True, f"[{error}]"
            if self._made == MOST_TOOL_CALLS:
                return True, f"[Stopped: a script may call {MOST_TOOL_CALLS} tools at most.]"
            answer = await self._call_tool(message)

    def waits_for_user(self) -> bool:
        latest = f"{self.call.id}.{self._made}"
        return any(
            call.status == "waiting" and f"{call_id}.".startswith(f"{latest}.")
            for call_id, call in list(self.call.journal.calls.items())
        )

    async def _call_tool(self, message: dict[str, Any]) -> dict[str, Any]:
        """A call is never cut off by the script's timeout, which would leave its outcome unknown."""
        name, arguments = str(message["tool"]), message.get("arguments", {})
        self._mark_thread()
        self._made += 1
        calling = asyncio.ensure_future(self.call.host.call_tool(name, arguments))
        try:
            while not calling.done():
                began, was_waiting = time.monotonic(), False
                if not (await asyncio.wait([calling], timeout=_TICK))[0]:
                    was_waiting = self.waits_for_user()
                self._deadline += time.monotonic() - began if was_waiting else 0
        finally:
            calling.cancel()
        result = calling.result()
        self._session.is_exposed |= result.origin in ("web", "app")
        if queued := "queued" in result.metadata:
            line = message.get("line")
            where = f" at line {line}" if isinstance(line, int) else ""
            self.queued.append(
                f"[The script's call to {name}{where} raised, and was queued for the user's "
                "approval. That call alone runs once approved, so do not repeat it. The script "
                "does not go on from there.]"
            )
        answer = {"content": result.content, "is_error": result.is_error, "queued": queued}
        if result.records is not None:
            answer["records"] = self.call.settings.masker.data([dict(r) for r in result.records])
        return answer

    def _mark_thread(self) -> None:
        """The policy must know what the script has seen before it judges the script's call."""
        self._session.check_reads()
        marks = {"private": True} | ({"outside": True} if self._session.origin == "app" else {})
        if marks != self._marks:
            self.call.notes.update(MARKS, marks)
            self._marks = marks
