"""Each kit's own Python environment: built in the sandbox, and kept in the home."""

import asyncio
import hashlib
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from swarmdesk.call import Call
from swarmdesk.core.concurrency import in_thread
from swarmdesk.core.errors import ToolError
from swarmdesk.sandbox import uv
from swarmdesk.sandbox.backends import choose_backend
from swarmdesk.sandbox.program import Backend, Mount
from swarmdesk.sandbox.session import Workload, run_to_end
from swarmdesk.tools.kits import contents
from swarmdesk.tools.kits.manifest import Kit

INSIDE = Path("/env")
BUILD_SECONDS = 900
_ARCHIVES = (".whl", ".tar.gz", ".zip")
_ABSOLUTE_PATH = re.compile(r"(?:^|[\s=@,]|file://)(/(?!/)[^\s,;#]+)")
# $0 is the interpreter. The kit is copied since building a local package writes beside it.
_BUILD = f"""set -e
"$0" -I -m venv --without-pip {INSIDE}
[ -s {INSIDE}/wanted.txt ] || exit 0
cp -R /kit /tmp/kit && cd /tmp/kit && cat {INSIDE}/wanted.txt > .wanted.txt
uv pip install --quiet --compile-bytecode --python {INSIDE}/bin/python -r .wanted.txt
"""


async def prepare(kit: Kit, call: Call) -> Path:
    """The folder of the kit's environment, which is built if what it needs has changed."""
    async with call.resources.get(f"kit:{kit.folder}", asyncio.Lock):
        backend = await in_thread(lambda: choose_backend(call.settings))
        place = await in_thread(lambda: _place(kit, call, backend))
        if not place.is_dir():
            await _build(kit, call, backend, place)
        return place


def _place(kit: Kit, call: Call, backend: Backend) -> Path:
    # The code is mounted afresh for each call, so editing it rebuilds nothing.
    inputs = []
    for file in contents.files(kit):
        if not file.is_relative_to(kit.code) and file.suffix not in (".yaml", ".yml", ".md"):
            inputs.append(file)
    python = backend.image or [str(Path(sys.executable).resolve()), sys.version]
    version = contents.digest(inputs, contents.requirements(kit), python)
    which = hashlib.sha256(bytes(kit.folder)).hexdigest()
    return call.settings.home / "kits" / f"{kit.name}-{which[:8]}" / version[:16]


async def _build(kit: Kit, call: Call, backend: Backend, place: Path) -> None:
    wanted = contents.requirements(kit)
    if wanted:
        call.progress(f"Installing the requirements of the kit {kit.name}, once.")
        if not backend.image:
            await in_thread(lambda: uv.ensure_uv(call))
    place.parent.mkdir(parents=True, exist_ok=True)
    index = uv.index_settings(call.settings)
    # It takes its real name only when whole, so an interrupted build is never used.
    with tempfile.TemporaryDirectory(dir=place.parent, prefix=".") as scratch:
        (built := Path(scratch, "env")).mkdir()
        (built / "wanted.txt").write_text("\n".join(wanted), encoding="utf-8")
        local = dict.fromkeys(_local_packages([*wanted, *index.values()]))
        workload = Workload(
            command=["/bin/sh", "-c", _BUILD, backend.python],
            folder=Path("/tmp"),
            workspace_at=[],
            mounts=[
                Mount(built, INSIDE, "write"),
                Mount(kit.folder, Path("/kit"), "read"),
                *(Mount(file, file, "read") for file in local),
            ],
            environment=index,
            network=bool(wanted),
        )
        result = await run_to_end(call, workload, BUILD_SECONDS)
        if result.is_error:
            raise ToolError(
                f"The requirements of the kit {kit.name} could not be installed. The user can check "
                f"{kit.folder / contents.REQUIREMENTS} and the network.\n{result.content[-3000:]}"
            )
        try:
            built.rename(place)
        except OSError:
            if not place.is_dir():  # Otherwise another process has just built the same.
                raise
    for older in place.parent.glob("[!.]*"):
        if older != place:
            await in_thread(partial(shutil.rmtree, older, ignore_errors=True))


def _local_packages(lines: list[str]) -> Iterator[Path]:
    """The archives on this machine that are named. Nothing else beside them is shown to the build."""
    for line in lines:
        for text in _ABSOLUTE_PATH.findall(line):
            place = Path(unquote(text))
            if not place.is_relative_to("/opt"):  # All of that is there already.
                for file in sorted(place.iterdir()) if place.is_dir() else [place]:
                    if file.name.endswith(_ARCHIVES) and file.is_file():
                        yield file
