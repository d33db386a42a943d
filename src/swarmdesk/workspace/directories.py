"""Listing a folder, and finding files by name."""

import contextlib
import os
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from swarmdesk.call import Call, current_call
from swarmdesk.core.effects import Intent
from swarmdesk.core.results import ToolResult
from swarmdesk.core.text import printable, well_formed
from swarmdesk.formats.files import FileError
from swarmdesk.workspace import paths
from swarmdesk.workspace.results import judged, shown, size_in_words, typed, with_typed_errors
from swarmdesk.workspace.walk import GlobPattern, Walk

MOST_LISTED = 1000
_WILD = re.compile(r"[*?\[{]")


@with_typed_errors
def list_directory(path: str = ".", depth: int = 1) -> ToolResult:
    """Entries with their sizes. Below the first level, `.gitignore` is honoured."""
    call = current_call()
    root = existing_folder(call, judged(call, path))
    # One folder is shown as it is. Only a deeper listing needs sparing from node_modules.
    walk = Walk(call, root, ignore=depth > 1)
    found = walk.entries(lambda folder: walk.relative(folder).count("/") + 1 < depth)
    items = _items(call, found, MOST_LISTED + 1)
    lines = [_line(item) for item in items[:MOST_LISTED]] or [f"{shown(call, root)} is empty."]
    if items[MOST_LISTED:]:
        lines.append(f"[Only the first {MOST_LISTED:,}. Use Glob, or list a folder further in.]")
    return _file_list([*lines, *walk.notes()], items[:MOST_LISTED])


def globbing(pattern: str, path: str | None = None) -> Intent:
    """Describes `glob`."""
    call = current_call()
    folder, _ = _rooted(pattern, path)
    return Intent(reads=[paths.resolve(call.settings, folder)], urls=())


@with_typed_errors
def glob(pattern: str, path: str | None = None) -> ToolResult:
    """The files that fit a pattern, newest first."""
    call = current_call()
    folder, rest = _rooted(pattern, path)
    walk = Walk(call, existing_folder(call, judged(call, folder)))
    wanted = GlobPattern(rest)
    found = []
    for entry in walk.entries(lambda below: wanted.may_match_below(walk.relative(below))):
        if wanted.matches(walk.relative(entry.path)) and not entry.is_dir():
            found.append(entry)
    items = _items(call, sorted(found, key=_modified, reverse=True), MOST_LISTED)
    lines = [_name(item) for item in items]
    if len(found) > MOST_LISTED:
        lines.append(f"[The newest {MOST_LISTED:,} of {len(found):,}. Narrow the pattern.]")
    if not items:
        deeper = "" if "**" in rest else f" For sub-folders too: **/{rest}"
        lines = [f"No files match, leaving out any that .gitignore names.{deeper}"]
    return _file_list([*lines, *walk.notes()], items)


def existing_folder(call: Call, path: Path) -> Path:
    """The path if it is a folder. The workspace itself is made if it is missing."""
    if path == call.settings.workspace:
        path.mkdir(parents=True, exist_ok=True)
    path.lstat()
    if not path.is_dir():
        raise FileError(
            "not_a_folder", f"{shown(call, path)} is a file. Give a folder, or use ReadFile."
        )
    return path


def _rooted(pattern: str, path: str | None) -> tuple[str, str]:
    """A pattern that begins with `/`, `~` or `..` names its own folder, which must be judged."""
    if not pattern.startswith(("/", "~/", "../")):
        return path or ".", pattern
    parts = pattern.split("/")
    fixed = next((at for at, part in enumerate(parts) if _WILD.search(part)), len(parts) - 1)
    folder = os.path.expanduser("/".join(parts[:fixed]) or "/")
    return os.path.join(path or ".", folder), "/".join(parts[fixed:])


def _modified(entry: os.DirEntry[str]) -> int:
    with contextlib.suppress(FileNotFoundError):
        return entry.stat(follow_symlinks=False).st_mtime_ns
    return 0


def _items(call: Call, entries: Iterable[os.DirEntry[str]], most: int) -> list[dict[str, Any]]:
    settings = call.settings
    is_forbidden = paths.forbidden_test(settings)
    allowed = (each for each in entries if not is_forbidden(Path(each.path)))
    items = []
    for entry in islice(allowed, most):
        with contextlib.suppress(FileNotFoundError):  # It went while the folder was being read.
            status = entry.stat(follow_symlinks=False)
            kind = "link" if entry.is_symlink() else "folder" if entry.is_dir() else "file"
            modified = datetime.fromtimestamp(status.st_mtime, settings.timezone)
            items.append(
                {
                    "path": well_formed(shown(call, Path(entry.path))),
                    "kind": kind,
                    "size": status.st_size if kind == "file" else None,
                    "modified": modified.isoformat(timespec="seconds"),
                }
            )
    return items


def _name(item: dict[str, Any]) -> str:
    return printable(item["path"]).replace("\n", "\\n")


def _line(item: dict[str, Any]) -> str:
    if item["kind"] != "file":
        return _name(item) + ("/" if item["kind"] == "folder" else " (link)")
    return f"{_name(item)} ({size_in_words(item['size'])}, {item['modified'][:10]})"


def _file_list(lines: Sequence[str], items: Sequence[dict[str, Any]]) -> ToolResult:
    return typed("file_list", "\n".join(lines), items=items)
