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

ROUNDS = 5


def import_seconds(environment):
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import agency_swarm"], env=environment, check=True)
    return time.perf_counter() - began


def chat_seconds(environment, folder):
    """To the prompt, and then for one key to be echoed while the framework loads."""
    began = time.perf_counter()
    child = pexpect.spawn(sys.executable, ["-P", "-m", "swarmdesk"], env=environment, cwd=folder)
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
    quieten()  # Else the bare import may fetch a price list.
    with ScriptedModel() as model, tempfile.TemporaryDirectory() as folder:
        places = {"SWARMDESK_HOME": f"{folder}/home", "SWARMDESK_WORKSPACE": f"{folder}/workspace"}
        environment = {**os.environ, **model.environment(), **places, "TERM": "xterm-256color"}
        rounds = [
            (import_seconds(environment), *chat_seconds(environment, folder)) for _ in range(ROUNDS)
        ]
    framework, prompt, echo = map(statistics.median, zip(*rounds, strict=True))
    print(f"import agency_swarm     {framework:.2f} s")
    print(f"first prompt            {prompt:.2f} s, {prompt / framework:.2f} of that import")
    print(f"first key echoed after  {echo * 1000:.0f} ms")


if __name__ == "__main__":
    main()
