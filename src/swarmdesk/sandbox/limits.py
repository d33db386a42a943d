"""How much of the machine one sandboxed program may take."""

import contextlib
import os
import re
from dataclasses import dataclass

from swarmdesk.core.settings import Settings
from swarmdesk.formats.files import MB

LONGEST_TIMEOUT = 3600
_COUNTS_BY_NAMESPACE = (5, 14)
"""Before this Linux, all the user's other processes count against a program's limit."""


@dataclass(frozen=True)
class Limits:
    """Sizes are in bytes. `memory` and `processes` hold for all of a program's processes together."""

    memory: int
    processes: int
    file_size: int

    def shell_prefix(self) -> list[str]:
        """Words to put before a command, so that the kernel holds each process to the limits."""
        script = f"ulimit -c 0; ulimit -d {self.memory // 1024}; ulimit -f {self.file_size // 512}"
        release = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
        if release >= _COUNTS_BY_NAMESPACE:
            # This counts threads too, so it only slows a fork bomb until `excess` finds it.
            tasks = 4 * self.processes
            script += f"; ulimit -u {tasks} || ulimit -p {tasks}"
        return ["/bin/sh", "-c", f'{{ {script}; }} 2>/dev/null; exec "$@"', "sh"]

    def excess(self, pid: int) -> str | None:
        """What to say if the processes below `pid` are over a limit. It blocks."""
        import psutil

        try:
            family = psutil.Process(pid).children(recursive=True)
        except psutil.Error:
            return None
        if len(family) > self.processes:
            return f"[Stopped: over {self.processes} processes (SWARMDESK_SANDBOX_PROCESSES).]"
        # The first measure is cheap, but counts shared pages once for each process.
        for measure in (lambda p: p.memory_info().rss, lambda p: p.memory_full_info().pss):
            used = 0
            for process in family:
                with contextlib.suppress(psutil.Error):
                    used += measure(process)  # type: ignore[no-untyped-call]
            if used <= self.memory:
                return None
        return f"[Stopped: over {self.memory // MB:,} MB of memory (SWARMDESK_SANDBOX_MEMORY_MB).]"


def limits_of(settings: Settings) -> Limits:
    """The limits that the settings give."""
    return Limits(
        memory=int(settings.number("SWARMDESK_SANDBOX_MEMORY_MB") * MB),
        processes=int(settings.number("SWARMDESK_SANDBOX_PROCESSES")),
        file_size=int(settings.number("SWARMDESK_SANDBOX_FILE_MB") * MB),
    )
