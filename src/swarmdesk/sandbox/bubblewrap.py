"""The backend for Linux: an empty root, into which only what a program needs is mounted."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from swarmdesk.core.errors import ToolError
from swarmdesk.sandbox.program import HostCommand, Mount, Program

# No --new-session: the process is started in a session of its own already, and staying in that
# group lets one signal reach the sandbox's init, even before --die-with-parent is armed.
_ISOLATION = ("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent")
_KERNEL_FOLDERS = ("--dev", "/dev", "--proc", "/proc", "--remount-ro", "/proc")
_LINKS_INTO_USR = ("/bin", "/sbin", "/lib", "/lib32", "/lib64")
_SCRATCH = Path("/tmp")


class Bubblewrap:
    """Runs a program in namespaces of its own, on this machine's system."""

    name = "bubblewrap"
    isolates = True
    python = sys.executable
    image = None

    def fault(self) -> str | None:
        if sys.platform != "linux":
            return "bubblewrap needs Linux."
        if not (program := shutil.which("bwrap")):
            return "bubblewrap is not installed: install the package `bubblewrap`."
        return _trial(program)

    def host_command(self, program: Program) -> HostCommand:
        bwrap = shutil.which("bwrap") or "bwrap"
        words = [
            bwrap,
            *_ISOLATION,
            *(["--share-net"] if program.network else []),
            *_KERNEL_FOLDERS,
        ]
        if b"--size" in _options(bwrap):  # What is written to /tmp is held in memory.
            words += ["--size", str(program.limits.memory)]
        words += ["--tmpfs", str(_SCRATCH)]
        for name in _LINKS_INTO_USR:
            is_link = os.path.islink(name)
            words += ["--symlink", os.readlink(name)] if is_link else ["--ro-bind-try", name]
            words.append(name)
        sealed = _scaffolding(program)
        for folder in sealed:
            words += ["--tmpfs", folder]
        descriptors: list[int] = []
        _allow_open_files(len(program.mounts))
        try:
            for mount in program.mounts:
                source, target = str(mount.source), str(mount.target)
                option = "--bind" if mount.access == "write" else "--ro-bind"
                if mount.access == "hidden" and mount.source.is_dir():
                    words += ["--tmpfs", target]
                    sealed.append(target)
                elif mount.access == "hidden":
                    words += ["--ro-bind", os.devnull, target]
                elif mount.contested and b"--bind-fd" in _options(bwrap):
                    descriptors.append(_hold(mount))
                    words += [f"{option}-fd", str(descriptors[-1]), target]
                else:
                    words += [option, source, target]
        except BaseException:
            for descriptor in descriptors:
                os.close(descriptor)
            raise
        for folder in (*sealed, "/"):
            words += ["--remount-ro", folder]
        words += [
            "--chdir",
            str(program.folder),
            "--",
            *program.limits.shell_prefix(),
            *program.command,
        ]
        return HostCommand(
            words, program.environment, descriptors=descriptors, watched_for=program.limits
        )


def _scaffolding(program: Program) -> list[str]:
    """Folders of /tmp that only lead to mounts. A write there must fail, not seem to work."""
    targets = {mount.target for mount in program.mounts}
    tops = {Path(*target.parts[:3]) for target in targets if _SCRATCH in target.parents}
    return sorted(map(str, tops - targets))


def _allow_open_files(count: int) -> None:
    """Each repository takes three, and the usual limit is 1,024."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < 4 * count:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(4 * count, hard), hard))


def _hold(mount: Mount) -> int:
    """Open the source, making sure that no link has been put in its way since it was found."""
    descriptor = os.open(mount.source, os.O_PATH)
    if os.readlink(f"/proc/self/fd/{descriptor}") != str(mount.source):
        os.close(descriptor)
        raise ToolError(f"{mount.source} moved while the sandbox was starting. Try again.")
    return descriptor


@cache
def _options(program: str) -> bytes:
    return subprocess.run([program, "--help"], capture_output=True).stdout


@cache
def _trial(program: str) -> str | None:
    command = [program, *_ISOLATION, "--ro-bind", "/", "/", *_KERNEL_FOLDERS, "/bin/sh", "-c", ":"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not start ({error})."
    if done.returncode == 0:
        return None
    return (
        f"bubblewrap does not start ({done.stderr.strip()}): allow it unprivileged user "
        "namespaces, which on Ubuntu takes an AppArmor profile for bwrap."
    )
