"""Reading and writing text files in the workspace."""

from itertools import islice

from swarmdesk.call import current_call
from swarmdesk.core.effects import Intent, Preview
from swarmdesk.core.errors import ToolError
from swarmdesk.workspace import paths
from swarmdesk.workspace.saving import save_download

__all__ = ["read", "reading", "save_download", "write", "writing"]


def reading(file_path: str) -> Intent:
    return Intent(reads=[paths.resolve(current_call().settings, file_path)], urls=())


def writing(file_path: str, content: str) -> Intent:
    path = paths.resolve(current_call().settings, file_path)
    return Intent(writes=[path], preview=Preview("diff", f"Write {path}", body=content))


def read(file_path: str, offset: int = 1, limit: int = 2000) -> str:
    path = paths.resolve(current_call().settings, file_path)
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            lines = islice(enumerate(file, 1), offset - 1, offset - 1 + limit)
            return (
                "".join(f"{number}\t{line}" for number, line in lines) or "There is no text there."
            )
    except OSError as error:
        raise ToolError(f"Cannot read {file_path}: {error.strerror}.") from error


def write(file_path: str, content: str) -> str:
    path = paths.resolve(current_call().settings, file_path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8", newline="")
    except OSError as error:
        raise ToolError(f"Cannot write {file_path}: {error.strerror}.") from error
    return f"Wrote {file_path}."
