"""The typed results of the file tools, and the paths that a call was allowed."""

import errno
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from swarmdesk.call import Call, current_call
from swarmdesk.core.effects import Origin
from swarmdesk.core.results import ToolResult
from swarmdesk.formats.files import MB, FileError
from swarmdesk.workspace import paths

_OS_ERRORS = {
    errno.ENOENT: ("not_found", "Check the name, or find it with Glob."),
    errno.ENOTDIR: ("not_found", "A part of the path is a file, not a folder."),
    errno.EEXIST: ("exists", "A part of the path is a file, not a folder."),
    errno.EACCES: ("permission", "Tell the user, who can change its permissions."),
    errno.EPERM: ("permission", "Tell the user, who can change its permissions."),
    errno.ENOSPC: ("disk_full", "Tell the user, who can free some space."),
}


def typed(kind: str, content: str, origin: Origin | None = None, **metadata: Any) -> ToolResult:
    """`kind` is `text`, `code`, `file_list`, `files`, `media` or `error`."""
    return ToolResult(content, metadata={"type": kind, **metadata}, origin=origin)


def as_file_error(call: Call, error: FileError | OSError) -> FileError:
    """The system's error as a sentence with a next step."""
    if isinstance(error, FileError):
        return error
    error_type, advice = _OS_ERRORS.get(error.errno or 0, ("os", "Check the path."))
    name = error.filename2 or error.filename
    place = f"{shown(call, Path(str(name)))}: " if name else ""
    cause = "It does not exist" if error.errno == errno.ENOENT else error.strerror or error
    return FileError(error_type, f"{place}{cause}. {advice}")


def with_typed_errors[**P](tool: Callable[P, ToolResult]) -> Callable[P, ToolResult]:
    """Have a file tool return its errors as results that say their type."""

    @functools.wraps(tool)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> ToolResult:
        call = current_call()
        try:
            return tool(*args, **kwargs)
        except (FileError, OSError) as cause:
            return error_result(call, cause)

    return guarded


def error_result(call: Call, cause: FileError | OSError) -> ToolResult:
    """A failure as the file tools report it, with its kind in the metadata."""
    error = as_file_error(call, cause)
    metadata = {"type": "error", "error_type": error.error_type, "message": str(error)}
    return ToolResult(f"Error: {error}", is_error=True, metadata=metadata)


def judged(call: Call, text: str, *, writing: bool = False, follow: bool = True) -> Path:
    """Where `text` leads, provided that this is still a place which the policy allowed."""
    path = (paths.resolve if follow else paths.resolve_entry)(call.settings, text)
    check_judged(call, path, writing=writing)
    return path


def check_judged(call: Call, path: Path, *, writing: bool) -> None:
    """Raise unless the policy saw this very path."""
    intent = call.intent
    if path not in intent.writes and (writing or path not in intent.reads):
        raise FileError(
            "changed",
            f"This call was not checked for {shown(call, path)}: a link or folder has changed "
            "meanwhile, or the tool's describe_call leaves it out. Call again.",
        )


def shown(call: Call, path: Path) -> str:
    """A path as results write it."""
    return paths.display(call.settings, path)


def size_in_words(size: int) -> str:
    """In bytes, KB or MB."""
    if size < 1024:
        return f"{size} B"
    return f"{size / 1024:.0f} KB" if size < MB else f"{size / MB:,.1f} MB"
