"""Calling a kit's function in the sandbox. Only JSON goes in, and only JSON and text come out."""

import asyncio
import contextlib
import socket
from dataclasses import replace
from pathlib import Path
from typing import Any

from swarmdesk.call import current_call
from swarmdesk.core.results import ToolResult, to_result
from swarmdesk.sandbox.program import Mount
from swarmdesk.sandbox.session import Workload, running, timed_out
from swarmdesk.tools.kits import agreement, environment
from swarmdesk.tools.kits.manifest import Entry, Kit
from swarmdesk.tools.spec import Arguments

_REPO = Path("/repo")
_GUEST = Path(__file__).with_name("guest.py")
_SPARE_SECONDS = 600
"""For fetching uv, and for looking over the workspace."""
_LAST_PRINTED = 2000


def longest_call(kit: Kit) -> float:
    """A call's timeout, with time for building the kit's environment first."""
    return kit.seconds + environment.BUILD_SECONDS + _SPARE_SECONDS


async def invoke(kit: Kit, entry: Entry, arguments: Arguments) -> ToolResult:
    """Build the environment if need be, and call the function in a new process."""
    call = current_call()
    agreement.remember(kit, call)
    built = await environment.prepare(kit, call)
    ports = _free_ports(kit.ports)
    workload = Workload(
        command=[
            f"{environment.INSIDE}/bin/python",
            "-P",
            "-c",
            _GUEST.read_text(encoding="utf-8"),
        ],
        folder=_REPO,
        workspace_at=[Mount(call.settings.workspace, _REPO, "write")],
        mounts=[Mount(built, environment.INSIDE, "read"), Mount(kit.code, Path("/tools"), "read")],
        network=True,
        ports={port: port for port in ports.values()},
        talks=True,
    )
    # The variables go in the message: in the environment, one such as LD_PRELOAD would act on the
    # sandbox's own program, outside it.
    variables = agreement.variables(kit, call.settings) | {k: str(v) for k, v in ports.items()}
    order = {"module": entry.module, "function": entry.function, "variables": variables}
    reply: dict[str, Any] = {"error": timed_out(kit.seconds)}
    async with running(call, workload) as session:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(kit.seconds):
                await session.process.send({**order, "arguments": arguments})
                reply = await session.process.receive() or {
                    "error": f"It ended with status {await session.process.wait()}, and no result."
                }
    printed = session.process.take_output()[-_LAST_PRINTED:]
    if "error" in reply:
        before = f"It printed:\n{printed}" if printed.strip() else ""
        return session.result(f"Error: {reply['error']}", before, is_error=True)
    notes = "".join(f"\n{note}" for note in session.notes)
    details = {"sandbox": session.backend.name} | ({"printed": printed} if printed else {})
    return replace(to_result(f"{reply.get('text')}{notes}"), metadata=details)


def _free_ports(declared: dict[str, int]) -> dict[str, int]:
    """The declared port where it is free, and else any that is."""
    ports = {}
    with contextlib.ExitStack() as held:
        for name, wanted in declared.items():
            try:
                server = socket.create_server(("127.0.0.1", wanted if wanted >= 1024 else 0))
            except OSError:
                server = socket.create_server(("127.0.0.1", 0))
            ports[name] = held.enter_context(server).getsockname()[1]
    return ports
