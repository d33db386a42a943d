"""One program in the workspace: started under protection, and looked over when it ends."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from swarmdesk.call import Call
from swarmdesk.core.concurrency import in_thread
from swarmdesk.core.effects import Origin
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult
from swarmdesk.sandbox import system
from swarmdesk.sandbox.backends import choose_backend
from swarmdesk.sandbox.exposure import Exposure
from swarmdesk.sandbox.limits import limits_of
from swarmdesk.sandbox.process import Process
from swarmdesk.sandbox.program import Backend, Mount, Program
from swarmdesk.sandbox.protection import Protection
from swarmdesk.sandbox.standby import Standby
from swarmdesk.sandbox.sweep import Sweep
from swarmdesk.workspace import paths
from swarmdesk.workspace.code_changes import ALL_RECORDED, Watch

UNSANDBOXED = "[This ran without a sandbox.]"
_MOST_NAMED = 10


@dataclass(frozen=True, kw_only=True)
class Workload:
    """What a tool wants run. The session adds the mounts and the protection."""

    command: Sequence[str]
    folder: Path | None = None
    """The working folder, if not the workspace."""
    workspace_at: Sequence[Mount] | None = None
    """How the user's folders appear, if not each in its own place."""
    mounts: Sequence[Mount] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    network: bool = False
    ports: Mapping[int, int] = field(default_factory=dict)
    talks: bool = False


class Session:
    """A started program, with what is needed to tell what it read and changed."""

    def __init__(self, call: Call, workload: Workload) -> None:
        """It blocks, so use `spawn`."""
        self._call = call
        settings, network = call.settings, workload.network
        self.backend: Backend = choose_backend(settings)
        writable = workload.workspace_at
        if writable is None:
            writable = [Mount(each, each, "write") for each in settings.folders if each.is_dir()]
        self._folders = [mount.source for mount in writable]
        self._protection: Protection | None = None
        mounts: list[Mount] = []
        if self.backend.isolates:
            self._protection = Protection(settings, self._folders)
            programs = system.system_mounts(settings, self.backend, network=network)
            mounts = self._protection.mounts(
                [*programs, *_skill_mounts(self._call), *writable, *workload.mounts]
            )
        environment = system.environment(settings, self.backend, network=network)
        self._program = Program(
            command=workload.command,
            folder=workload.folder or settings.workspace,
            mounts=mounts,
            environment={**environment, **workload.environment},
            network=network,
            ports=workload.ports,
            limits=limits_of(settings),
        )
        self.is_exposed = network
        """Whether outside content has reached the program."""
        self.notes: list[str] = []
        self.process: Process
        self._standby: Standby | None = None
        self.watch_files(call)
        if call.stopped.is_set():  # Nobody waits for this session any more.
            self.look_over()

    @classmethod
    async def spawn(cls, call: Call, workload: Workload) -> Self:
        session = await in_thread(lambda: cls(call, workload))
        try:
            # Not in that thread, which a cancelled call abandons with all that it has made.
            if session._protection:
                session._standby = Standby(call.settings, session._protection.baseline)
            session.process = Process(
                session.backend.host_command(session._program), talks=workload.talks
            )
        except BaseException:
            await in_thread(lambda: session._finish(idle=False))
            raise
        if session._standby:
            session._standby.follow(session.process.id)
        return session

    @property
    def origin(self) -> Origin:
        # Without a sandbox there is no telling whether it used the network.
        return "app" if self.is_exposed or not self.backend.isolates else "files"

    def is_intact(self) -> bool:
        return self._protection is None or self._protection.is_intact()

    def watch_files(self, call: Call) -> None:
        """Watch afresh for changes, and for reads of outside content. It blocks."""

        def is_watchable(path: Path) -> bool:
            # A read through a read-only mount, or from a virtual machine, may leave no trace.
            kept = self._protection is None or self._protection.is_writable(path)
            return kept and not self.backend.image

        self._call = call
        if self._standby:
            self._standby.renew()
        # First, since keeping a copy of a file is a read of it.
        self._changes = Watch(call, self._folders) if self._folders else None
        self._exposure = Exposure(call, self._folders, is_watchable)

    def check_reads(self) -> None:
        self.is_exposed = self.is_exposed or self._exposure.has_read_outside_files()

    def look_over(self) -> None:
        """Deal with what the program has left in the workspace so far. It blocks."""
        try:
            self.check_reads()
            self._sweep()
        finally:
            if self._changes:
                self._changes.finish()
        if self.is_exposed or self._call.has_read_outside_content:
            self._exposure.mark_written(as_downloads=self.is_exposed)

    async def close(self, *, idle: bool = False) -> None:
        """What was read and written while a program was `idle` is not put down to it."""
        try:
            await self.process.stop()
        finally:
            await in_thread(lambda: self._finish(idle=idle))

    def result(self, *parts: str, is_error: bool = False, **metadata: object) -> ToolResult:
        notes, self.notes = self.notes, []
        notes += [self.process.excess] if self.process.excess else []
        text = "\n".join(part.rstrip("\n") for part in parts if part.strip()) or "[No output.]"
        lines = [text, *notes, *([] if self.backend.isolates else [UNSANDBOXED])]
        details = {"sandbox": self.backend.name, **metadata}
        is_recorded = self._changes is not None and self._changes.is_whole
        if is_recorded and self.backend.isolates and not self._program.network:
            details[ALL_RECORDED] = True
        return ToolResult("\n".join(lines), is_error, details, self.origin)

    def _finish(self, *, idle: bool) -> None:
        try:
            if idle:
                self._sweep()
            else:
                self.look_over()
        finally:
            if self._standby:
                self._standby.dismiss()

    def _sweep(self) -> None:
        if not self._protection:
            return
        sweep = Sweep(self._call.settings, self._protection.baseline, self._written_by_tools())
        if aside := sweep.run():
            names = [paths.display(self._call.settings, path) for path in aside[:_MOST_NAMED]]
            note = (
                "Code may not make files that git or Swarmdesk would later act on. "
                f"Set aside: {', '.join(names)}{' and more' if aside[_MOST_NAMED:] else ''}."
            )
            self.notes.append(f"[{note} WriteFile can make them, if the user approves.]")
            self._call.progress(note)

    def _written_by_tools(self) -> set[Path]:
        """The policy has judged these writes, which may have come while the program ran."""
        written = set()
        for call in list(self._call.journal.calls.values()):
            if call.effect == "edit" and call.status in ("started", "done"):
                for name, text in call.arguments.items():
                    if name in ("file_path", "destination") and isinstance(text, str):
                        with contextlib.suppress(ToolError):  # Any tool may use these names.
                            written.add(paths.resolve(self._call.settings, text))
        return written


@contextlib.asynccontextmanager
async def running(call: Call, workload: Workload) -> AsyncIterator[Session]:
    """However the block is left, the program's whole process tree ends."""
    session = await Session.spawn(call, workload)
    try:
        yield session
    finally:
        await session.close()


async def run_to_end(call: Call, workload: Workload, seconds: float) -> ToolResult:
    """The program's output, with its exit status in the metadata: None if it ran out of time."""
    status = None
    async with running(call, workload) as session:
        with contextlib.suppress(TimeoutError):
            status = await asyncio.wait_for(session.process.wait(), seconds)
    ending = f"[Exit status {status}.]" if status else ""
    if status is None:
        ending = timed_out(seconds)
    result = session.result(session.process.take_output(), ending, exit_status=status)
    return replace(result, is_error=status != 0)


def timed_out(seconds: float) -> str:
    """The line that ends the output of such a program."""
    return f"[Timed out after {seconds:g} s. It was stopped, with all that it had started.]"


def _skill_mounts(call: Call) -> list[Mount]:
    """Each skill's folder, to read, less any keys that lie in it."""
    mounts = []
    for folder in call.skill_folders:
        if folder.is_dir() and not paths.is_inside(call.settings, folder):
            keys = [file for file in folder.rglob(".env*") if not file.is_symlink()]
            mounts += [Mount(folder, folder, "read"), *(Mount(f, f, "hidden") for f in keys)]
    return mounts
