"""How soon the chat's prompt appears and echoes a key, against importing agency-swarm."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

import pexpect

from swarmdesk.core.framework import quieten
from swarmdesk.testing import ScriptedModel

from benchmarks.measuring import isolate, seconds
from tests.support import COMMAND

ROUNDS = 5


def import_seconds(environment):
    command = [sys.executable, "-c", "import agency_swarm"]
    return seconds(lambda: subprocess.run(command, env=environment, check=True))


def chat_seconds(environment, folder):
    """To the prompt, and then for one key to be echoed while the framework loads."""
    began = time.perf_counter()
    child = pexpect.spawn(COMMAND[0], COMMAND[1:], env=environment, cwd=folder)
    child.delaybeforesend = None
    try:
        child.expect_exact("Ask for anything")
        shown = time.perf_counter()
        child.send("§")
        child.expect_exact("§".encode())
        return shown - began, time.perf_counter() - shown
    finally:
        child.close(force=True)


def main():
    with ScriptedModel() as model, tempfile.TemporaryDirectory() as folder:
        isolate(folder)
        quieten()  # Else the bare import may fetch a price list.
        environment = {**os.environ, **model.environment(), "TERM": "xterm-256color"}
        rounds = [
            (import_seconds(environment), *chat_seconds(environment, folder)) for _ in range(ROUNDS)
        ]
    framework, prompt, echo = map(statistics.median, zip(*rounds, strict=True))
    print(f"import agency_swarm     {framework:.2f} s")
    print(f"first prompt            {prompt:.2f} s, {prompt / framework:.2f} of that import")
    print(f"first key echoed after  {echo * 1000:.0f} ms")


if __name__ == "__main__":
    main()
