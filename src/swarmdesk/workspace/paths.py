"""Where a path really leads, and which places are protected."""

import contextlib
import os
from pathlib import Path

from swarmdesk.core.errors import ToolError
from swarmdesk.core.settings import Settings

_DATABASE_ENDINGS = (".db", ".db-wal", ".db-shm", ".db-journal")
_AGENCY_FOLDERS = {"tools", "shared_tools", "skills", "kits", ".venv", ".tools", "__pycache__"}
_AGENCY_SUFFIXES = {".py", ".pyc", ".pth", ".so"}
_AGENCY_FILES = {
    "swarmdesk.toml",
    "pyproject.toml",
    "requirements.txt",
    "instructions.md",
    "shared_instructions.md",
    "mcp.json",
}


def resolve(settings: Settings, text: str) -> Path:
    """The real place of a path that is absolute or relative to the workspace."""
    if not text.strip() or "\0" in text:
        raise ToolError("That is not a path. Give one such as notes/plan.md.")
    return Path(os.path.realpath(settings.workspace / os.path.expanduser(text)))


def display(settings: Settings, path: Path) -> str:
    inside = path.is_relative_to(settings.workspace)
    return str(path.relative_to(settings.workspace) if inside else path)


def is_inside(settings: Settings, path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in settings.folders)


def is_forbidden(settings: Settings, path: Path) -> bool:
    """Whether it is our keys or our database, under any name."""
    keys = {settings.env_file, settings.home / ".env", settings.agency / ".env"}
    # Names are folded because macOS finds `.env` under `.ENV`.
    folded = Path(str(path).casefold())
    if any(folded == Path(os.path.realpath(each).casefold()) for each in keys):
        return True
    in_home = folded.is_relative_to(str(settings.home).casefold())
    if in_home and folded.name.endswith(_DATABASE_ENDINGS):
        return True
    with contextlib.suppress(OSError):
        if path.is_file() and path.stat().st_nlink > 1:
            ours = [*keys, *settings.home.glob("*.db*")]
            return any(each.exists() and path.samefile(each) for each in ours)
    return False


def runs_by_itself(settings: Settings, path: Path) -> bool:
    """Whether writing there changes what git or Swarmdesk will later do, unasked."""
    folded = Path(str(path).casefold())
    if ".git" in folded.parts:
        return True
    for root in (settings.agency, settings.home):
        workspace_is_apart = root in settings.workspace.parents
        if workspace_is_apart and path.is_relative_to(settings.workspace):
            continue
        if folded.is_relative_to(prefix := str(root).casefold()):
            parts = folded.relative_to(prefix).parts
            if root == settings.home or _AGENCY_FOLDERS.intersection(parts):
                return True
            if folded.suffix in _AGENCY_SUFFIXES or folded.name in _AGENCY_FILES:
                return True
    return False
