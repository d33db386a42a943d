"""Files in and out of the workspace."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Annotated

from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.responses import FileResponse, Response

from swarmdesk.core.errors import FieldError, NotFoundError, ToolError, UsageError, blaming
from swarmdesk.core.settings import Settings
from swarmdesk.core.text import one_line, printable, well_formed
from swarmdesk.formats.preview import Preview, preview
from swarmdesk.interfaces.web.context import Server
from swarmdesk.interfaces.web.user_actions import Done, act
from swarmdesk.workspace import paths

router = APIRouter(prefix="/files", tags=["files"])

_MOST_ENTRIES = 2_000
_BLOCK, _LONGEST_KEY = 4_000_000, 20_000
_BYTES = "application/octet-stream"
_BINARY = {"content": {_BYTES: {"schema": {"type": "string", "format": "binary"}}}}

GivenPath = Annotated[str, Query(max_length=1_000, description="Relative to the workspace.")]


class Entry(BaseModel):
    """A file or a folder of the workspace."""

    name: str
    path: str
    is_folder: bool
    size: int
    modified: float


class Listing(BaseModel):
    """A folder's entries, and how many did not fit."""

    entries: list[Entry] = Field(description="Folders first, then by name.")
    left_out: int = Field(description="How many more there are.")
    file: Entry | None = Field(None, description="Given where the path names a file.")


class Renaming(BaseModel, extra="forbid"):
    """A new name within the same folder."""

    name: str = Field(max_length=255)


@router.get("")
def list_files(server: Server, path: GivenPath = ".") -> Listing:
    """What a folder of the workspace holds."""
    settings = server.desk.settings
    with _explained(path):
        folder = _allowed(settings, path or ".")
        if folder == settings.workspace and not folder.exists():
            return Listing(entries=[], left_out=0, file=None)
        if folder.is_file():
            return Listing(entries=[], left_out=0, file=_entry(settings, folder))
        found = sorted(os.scandir(folder), key=lambda e: (not os.path.isdir(e), e.name.casefold()))
    entries = []
    for each in found[:_MOST_ENTRIES]:
        with contextlib.suppress(HTTPException, OSError):  # Protected, or a link to nowhere.
            _allowed(settings, each.path)
            entries.append(_entry(settings, Path(each.path)))
    return Listing(entries=entries, left_out=len(found[_MOST_ENTRIES:]), file=None)


@router.get("/content", response_class=Response, responses={200: _BINARY})
def download_file(server: Server, path: GivenPath) -> Response:
    """A file's own bytes, always as a download. One that holds a key is refused."""
    file = readable_file(server.desk.settings, path)
    return FileResponse(file, media_type=_BYTES, filename=well_formed(file.name))


@router.get("/preview", include_in_schema=False)
def preview_file(server: Server, path: GivenPath, part: int = 0) -> Preview:
    """One page or sheet, as text, rows or a picture."""
    file = readable_file(server.desk.settings, path)
    with _explained(path), file.open("rb") as opened:
        return preview(file, opened, part)


@router.patch("")
def rename_file(server: Server, path: GivenPath, renaming: Renaming) -> Done:
    """Give a file or a folder another name. Nothing is overwritten."""
    settings, name = server.desk.settings, renaming.name.strip()
    if not name.strip(".") or name != one_line(name) or {"/", os.sep} & set(name):
        raise FieldError("name", "That cannot name a file. Type a name with no slash in it.")
    with _explained(path), blaming("name"):
        source = _changeable(settings, path)
        target = _changeable(settings, str(source.with_name(name)))
        if os.path.lexists(target):
            raise UsageError(f"There is already a {name} here. Choose another name.")
        return act(
            server,
            f"Renaming {source.name}",
            "MoveFile",
            source=str(source),
            destination=str(target),
        )


@router.delete("")
def delete_file(server: Server, path: GivenPath) -> Done:
    """Delete a file, or a folder with all in it. It can be undone."""
    with _explained(path):
        target = _changeable(server.desk.settings, path)
        target.lstat()
    return act(server, f"Deleting {target.name}", "DeleteFile", path=str(target), recursive=True)


@router.post("", status_code=201, openapi_extra={"requestBody": _BINARY})
async def upload_file(server: Server, path: GivenPath, request: Request) -> Entry:
    """Save the request's body as a file. If the name is taken, the file gets a number."""
    settings = server.desk.settings
    with _explained(path):
        target = _allowed(settings, path)
        is_folder = path.endswith("/") or target in settings.folders or target.is_dir()
        if path != printable(path) or "\n" in path or is_folder:
            raise UsageError("That cannot name a file. Give a path such as uploads/notes.txt.")
        if paths.runs_by_itself(settings, target):
            raise HTTPException(403, "A file there would run by itself. Choose another folder.")
        # Gathered elsewhere first, so that a broken upload leaves nothing in the workspace.
        with tempfile.TemporaryFile() as gathered:
            try:
                async for chunk in request.stream():
                    gathered.write(chunk)
            except ClientDisconnect:
                raise UsageError("The upload was cut off. Send it again.") from None
            return _entry(settings, await run_in_threadpool(_save_anew, gathered, target))


def readable_file(settings: Settings, path: str) -> Path:
    """The file, if it may be handed out. Keys are never read back, and no copy is altered."""
    with _explained(path):
        file = _allowed(settings, path)
        if not file.is_file():
            raise FileNotFoundError
        with file.open("rb") as opened:
            text = ""
            while block := opened.read(_BLOCK):
                text = text[-_LONGEST_KEY:] + block.decode("utf-8", "replace")
                if settings.masker.text(text) != text:
                    raise HTTPException(
                        403,
                        f"{file.name} holds one of your keys or passwords, which are never handed "
                        f"out. It is unchanged in {file.parent}.",
                    )
    return file


def _allowed(settings: Settings, text: str) -> Path:
    try:
        path = paths.resolve(settings, text)
    except ToolError as error:
        raise UsageError(str(error)) from None
    if not paths.is_inside(settings, path) or paths.is_forbidden(settings, path):
        raise HTTPException(403, "That path is outside the workspace, or protected.")
    return path


def _changeable(settings: Settings, text: str) -> Path:
    """Where the path names a link, it is the link that changes."""
    _allowed(settings, text)
    path = paths.resolve_entry(settings, text)
    if not paths.is_inside(settings, path) or paths.runs_by_itself(settings, path):
        raise HTTPException(403, "That path is outside the workspace, or protected.")
    return path


def _save_anew(content: IO[bytes], wanted: Path) -> Path:
    wanted.parent.mkdir(parents=True, exist_ok=True)
    names = paths.numbered(wanted)
    while True:
        target = next(names)
        with contextlib.suppress(FileExistsError), target.open("xb") as file:
            content.seek(0)
            try:
                shutil.copyfileobj(content, file)
                file.flush()
            except OSError:
                target.unlink()
                raise
            return target


def _entry(settings: Settings, path: Path) -> Entry:
    status = path.stat()
    return Entry(
        name=well_formed(path.name),
        path=well_formed(paths.display(settings, path)),
        is_folder=path.is_dir(),
        size=status.st_size,
        modified=status.st_mtime,
    )


@contextlib.contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise NotFoundError(f"The workspace has nothing at {path!r}. Check the path.") from None
    except OSError as error:
        raise UsageError(f"Cannot use {path!r} ({error.strerror}). Check the path.") from error
