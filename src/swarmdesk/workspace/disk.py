"""Opening and replacing files safely. Every path given here has had its links resolved."""

import contextlib
import hashlib
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from swarmdesk.formats.files import MB, FileError

HASHED_BYTES = 32 * MB
"""A larger file is known by its size and time, so that five lines of a log cost no pass over it."""
FOLDER = "folder"
LINK = "link:"
# Without O_NONBLOCK, opening a named pipe waits for ever.
_READ = os.O_RDONLY | sum(getattr(os, f, 0) for f in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


def check_unmoved(path: Path) -> None:
    """Refuse a path whose folder has become a link since the path was judged."""
    if os.path.realpath(path.parent) != str(path.parent):
        raise FileError("changed", f"{path.parent} has become a link. Look at it, then try again.")


def open_file(path: Path) -> BinaryIO:
    """Open a plain file for reading. It raises for a folder, a pipe or a device."""
    descriptor = os.open(path, _READ)
    try:
        opened = os.fstat(descriptor)
        if stat.S_ISDIR(opened.st_mode):
            raise FileError("not_a_file", f"{path} is a folder. See into it with ListDirectory.")
        if not stat.S_ISREG(opened.st_mode):
            raise FileError("not_a_file", f"{path} is a device, pipe or socket, not a file.")
        check_unmoved(path)
        if not os.path.samestat(opened, os.lstat(path)):
            raise FileError("changed", f"{path} was replaced as it was opened. Try again.")
    except BaseException:
        os.close(descriptor)
        raise
    return os.fdopen(descriptor, "rb")


def digest(data: bytes) -> str:
    """The fingerprint of these contents."""
    return hashlib.sha256(data).hexdigest()


def fingerprint(path: Path) -> str | None:
    """What is at a path, in a form that changes when it does. None where there is nothing."""
    try:
        mode = os.lstat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(mode):
        return LINK + os.readlink(path)
    if stat.S_ISDIR(mode):
        return FOLDER
    with open_file(path) as file:
        return fingerprint_of(file)


def fingerprint_of(file: BinaryIO) -> str:
    """A digest of the contents, or of a very large file's size and time."""
    status = os.fstat(file.fileno())
    if status.st_size > HASHED_BYTES:
        return f"{status.st_size}@{status.st_mtime_ns // 10**9}"
    hashed = hashlib.sha256()
    while block := file.read(MB):
        hashed.update(block)
    file.seek(0)
    return hashed.hexdigest()


def put(
    path: Path, content: bytes | BinaryIO, *, mode: int | None = None, time_ns: int | None = None
) -> None:
    """Write a whole file or nothing. One that is replaced hands on its owner and permissions."""
    check_unmoved(path)
    temporary = path.with_name(f".swarmdesk-{secrets.token_hex(6)}.tmp")
    replaces = path.is_file() and not path.is_symlink()
    # Until it has its final permissions, it must not show a private file's text to others.
    first_mode = 0o600 if replaces or mode is not None else 0o666
    try:
        with open(temporary, "xb", opener=lambda at, how: os.open(at, how, first_mode)) as file:
            if isinstance(content, bytes):
                file.write(content)
            else:
                shutil.copyfileobj(content, file, MB)
            file.flush()
            os.fsync(file.fileno())
        if replaces:
            _inherit(path, temporary)
        if mode is not None:
            os.chmod(temporary, mode)
        if time_ns is None:
            os.utime(temporary)
        else:
            os.utime(temporary, ns=(time_ns, time_ns))
        check_unmoved(path)
        os.replace(temporary, path)
    except OSError as error:
        error.filename = str(path)  # The temporary name would mean nothing to the user.
        raise
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def missing_folders(path: Path) -> list[Path]:
    """The folders that must be made for `path` to exist, innermost first."""
    return [folder for folder in path.parents if not os.path.lexists(folder)]


def make_folders(path: Path) -> None:
    """Make the folders above a path."""
    check_unmoved(path)
    path.parent.mkdir(parents=True, exist_ok=True)


def entries(folder: str | Path) -> list[os.DirEntry[str]]:
    """It also fails for a folder whose names can be read, but not what they stand for."""
    os.stat(os.path.join(folder, "."))
    with os.scandir(folder) as found:
        return list(found)


def tree(root: Path) -> Iterator[Path]:
    """`root` and all below it, each folder before its contents. Links are not followed."""
    waiting = [root]
    while waiting:
        path = waiting.pop()
        yield path
        if path.is_dir() and not path.is_symlink():
            waiting += sorted(path.iterdir(), reverse=True)


def _inherit(old: Path, new: Path) -> None:
    status = old.stat()
    if hasattr(os, "chown"):
        with contextlib.suppress(PermissionError):  # Only root may give a file away.
            os.chown(new, status.st_uid, status.st_gid)
    with contextlib.suppress(PermissionError):  # Some mounted drives have no permissions.
        shutil.copystat(old, new)
