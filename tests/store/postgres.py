"""A real PostgreSQL server on a free loopback port."""

import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path


def programs():
    """The folder of the newest PostgreSQL's programs, or None."""
    debian = sorted(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda p: float(p.parts[-3])
    )
    found = debian[-1] if debian else shutil.which("initdb")
    return found and Path(found).parent


class Postgres(contextlib.AbstractContextManager):
    def __init__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="swarmdesk-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self._run("initdb", "--username=desk", "--auth=trust", "--no-sync")
        self.start()

    def __exit__(self, *_exception):
        self.stop("immediate")
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync=off -c max_connections=200"
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def new_url(self):
        """The address of a database that does not exist yet."""
        return f"postgresql://desk@127.0.0.1:{self.port}/desk_{secrets.token_hex(4)}"

    def _run(self, program, *words):
        command = [programs() / program, "--pgdata=data", *words]
        done = subprocess.run(
            command, cwd=self._folder, user=self._user, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
