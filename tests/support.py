"""Helpers that the tests share."""

import json
import shutil
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from swarmdesk import Desk
from swarmdesk.interfaces.commands.scaffold import AGENCY_FILES
from swarmdesk.testing import call

ROOT = Path(__file__).resolve().parents[1]
COMMAND = [sys.executable, "-P", "-m", "swarmdesk"]
RESEARCHER = "You are the researcher"


@dataclass
class CommandResult:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


class Agency:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        for name in AGENCY_FILES:
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, folder / name)
            else:
                shutil.copy2(ROOT / name, folder / name)
        self.desk = Desk(folder)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def add_tool(self, name, body, *, fields="", effect=None, agent="virtual_assistant", **config):
        """A BaseTool whose `run` has this body."""
        config = {"effect": effect, **config}
        return self.write(
            f"{agent}/tools/{name}.py",
            "from agency_swarm.tools import BaseTool\n\n"
            f'class {name}(BaseTool):\n    """A tool for a test."""\n'
            + textwrap.indent(textwrap.dedent(fields), "    ")
            + "\n    class ToolConfig:\n"
            + "".join(f"        {key} = {value!r}\n" for key, value in config.items())
            + "    def run(self):\n"
            + textwrap.indent(textwrap.dedent(body), "        "),
        )


def swarmdesk(*words, stdin=""):
    """Run a command in a process of its own. This costs seconds: prefer the `cli` fixture."""
    done = subprocess.run([*COMMAND, *map(str, words)], input=stdin, capture_output=True, text=True)
    return CommandResult(done.returncode, done.stdout, done.stderr)


def execute(tool_name, **arguments):
    return call("ExecuteTool", tool_name=tool_name, arguments=arguments)


def delegate(message, to="researcher"):
    return call("send_message", recipient_agent=to, message=message)


def of_type(events, kind):
    return [event for event in events if event.type == kind]


def outcomes(ending):
    return [(action["name"], action["outcome"]) for action in ending.actions]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.01)


def public_data(name):
    """A file or folder of the public data sets, which are kept beside the checkout."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"The public data set {name} is not beside the checkout.")
    return path


def send(to="ana@example.com", body="Hello", **more):
    return execute("GMAIL_SEND_EMAIL", recipient_email=to, subject="Hi", body=body, **more)


def sent_to(composio):
    return [arguments["recipient_email"] for arguments in composio.executed("GMAIL_SEND_EMAIL")]
