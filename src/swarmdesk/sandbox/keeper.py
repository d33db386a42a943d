"""A script that runs a command, and ends all that it started when it or Swarmdesk ends.

Usage: keeper.py LIFELINE ON_END_JSON COMMAND... The lifeline is a pipe whose other end only
Swarmdesk holds, so it closes even on `kill -9`.
"""

import contextlib
import ctypes
import json
import os
import signal
import subprocess
import sys
import threading

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_NOT_STARTED = 127


def main(lifeline: str, on_end: str, *command: str) -> int:
    """The command's exit status, as a shell would give it."""
    if sys.platform == "linux":  # Orphans come to us, so that a daemon cannot slip away.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        child = subprocess.Popen(command, process_group=0)
    except OSError as error:
        print(f"Cannot start {command[0]}: {error.strerror}.", file=sys.stderr)
        return _NOT_STARTED

    def watch() -> None:
        os.read(int(lifeline), 1)
        end_descendants(child.pid)

    threading.Thread(target=watch, daemon=True).start()
    status = child.wait()
    end_descendants(child.pid)
    if status < 0 and (last := json.loads(on_end)):
        subprocess.run(last, stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    return status if status >= 0 else 128 - status


def end_descendants(group: int) -> None:
    """Kill all that this process has started, until no more appear."""
    ended: set[psutil.Process] = set()
    while fresh := set(psutil.Process().children(recursive=True)) - ended:
        for process in fresh:
            with contextlib.suppress(psutil.Error):
                process.kill()
        ended |= fresh
    with contextlib.suppress(OSError):
        os.killpg(group, signal.SIGKILL)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
