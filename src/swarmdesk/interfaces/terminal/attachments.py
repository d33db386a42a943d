"""Files that go with a message. The agents get a path in the workspace, and read it themselves."""

import filecmp
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from swarmdesk.core.errors import UsageError
from swarmdesk.core.settings import Settings
from swarmdesk.interfaces.terminal.prompt import dropped_file
from swarmdesk.workspace import paths

FOLDER = "attachments"
LARGEST = 100_000_000
# The web app words it alike, in composer.js.
NOTE = "[Attached file, to open with ReadFile: {}]"
_MENTION = re.compile(r'(?<!\S)@(?:"([^"\n\0]{1,500})"|([^\s\0]{1,500}))')


def checked(settings: Settings, typed: str) -> Path:
    """The file that the user means: by the current folder, or else by the workspace."""
    name = os.path.expanduser(dropped_file(typed) or typed.strip("'\""))
    places = (folder / name for folder in (Path.cwd(), settings.workspace))
    path = next((place.resolve() for place in places if os.path.exists(place)), None)
    if path is None:
        raise UsageError(f"There is no file {typed}. Tab completes a path.")
    if not path.is_file():
        raise UsageError(f"{typed} is not a file. Attach files one at a time.")
    if paths.is_forbidden(settings, path):
        raise UsageError(f"{typed} holds Swarmdesk's keys or records, so it cannot be attached.")
    if not paths.is_inside(settings, path) and path.stat().st_size > LARGEST:
        raise UsageError(f"{typed} is over {LARGEST // 10**6} MB. Move it into the workspace.")
    return path


def mentioned(settings: Settings, text: str) -> list[Path]:
    """The workspace's files that are named with @. Pasted text must not pull in any others."""
    found = []
    for quoted, bare in _MENTION.findall(text):
        for name in (quoted or bare, bare.rstrip(".,;:!?)")):
            path = Path(os.path.realpath(settings.workspace / name))
            if os.path.isfile(path) and paths.is_inside(settings, path):
                found.append(path)
                break
    return found


def with_files(settings: Settings, text: str, files: Sequence[Path]) -> str:
    """The message as the agent gets it. Files from elsewhere are copied into the workspace."""
    names = [
        paths.display(settings, _within_reach(settings, path)) for path in dict.fromkeys(files)
    ]
    return "\n".join([text, "", *map(NOTE.format, names)]) if names else text


def _within_reach(settings: Settings, path: Path) -> Path:
    if paths.is_inside(settings, path):
        return path
    folder = settings.workspace / FOLDER
    names = paths.numbered(folder / path.name)
    try:
        while os.path.lexists(copy := next(names)):
            if copy.is_file() and filecmp.cmp(path, copy, shallow=False):
                return copy
        folder.mkdir(parents=True, exist_ok=True)
        return Path(shutil.copy(path, copy))
    except OSError as error:
        raise UsageError(
            f"Cannot copy {path} to {folder} ({error.strerror}). /attach alone removes it."
        ) from error
