"""Showing and saving a file's new contents. What is shown is worked out by the code that then writes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from swarmdesk.call import Call
from swarmdesk.core.effects import Intent, Preview
from swarmdesk.core.results import ToolResult
from swarmdesk.formats.files import MB, FileError, size_of
from swarmdesk.workspace import changes, disk, edits, overwrite, paths, secret_files, seen
from swarmdesk.workspace.results import (
    as_file_error,
    judged,
    shown,
    typed,
)

_RESULT_DIFF = 4000


@dataclass(frozen=True)
class Draft:
    """What a file is about to hold, and what the model is then told."""

    data: bytes
    summary: str
    source: str | None = None
    """For a document, the text that it is made from, which is shown in place of a diff."""


Compose = Callable[[Path, bytes | None], Draft]


def intent(call: Call, file_path: str, verb: str, make: Compose) -> Intent:
    """For a call that will `carry_out` the same."""
    settings = call.settings
    path = paths.resolve(settings, file_path)
    title = f"{verb} {shown(call, path)}"
    pinned = {}
    if paths.is_forbidden(settings, path):
        return Intent(writes=[path], urls=())
    secret_files.guard(call, [path], named=file_path)
    try:
        now = disk.fingerprint(path)
        pinned["file"] = now or ""
        old = _replaceable_bytes(call, path, now)
        draft = make(path, old)
        preview = Preview("diff", title, body=_diff(call, path, old, draft))
    except (FileError, OSError) as error:
        # The policy speaks first: even an error tells something of a file that it might refuse.
        preview = Preview("diff", title, warnings=[f"It will fail. {as_file_error(call, error)}"])
    guarded = secret_files.is_guarded(call, path)
    return Intent(writes=[path], urls=(), preview=preview, pinned=pinned, restores_secrets=guarded)


def carry_out(
    call: Call, file_path: str, make: Compose, *, keeps_old_text: bool = False
) -> ToolResult:
    """Save the draft, undoably, unless the file has changed since it was read or shown."""
    path = judged(call, file_path, writing=True)
    if file_path.endswith("/"):
        raise FileError("not_a_file", f"{file_path} names a folder. Give the path of a file in it.")
    with changes.exclusively(call):
        now = disk.fingerprint(path)
        old = _replaceable_bytes(call, path, now)
        as_shown = call.intent.pinned.get("file", now or "") == (now or "")
        # Another call of the same step may have written it, which the agent then knows of.
        if not as_shown and now != seen.last_seen(call, path):
            raise FileError(
                "changed", f"{shown(call, path)} has just changed. Read it, then try again."
            )
        draft = make(path, old)
        if old and call.intent.restores_secrets:
            secret_files.check_still_hidden(old, draft.data)
        if draft.data != old:
            overwrite.save(
                call, path, draft.data, keeps_old_text=keeps_old_text and old is not None
            )
    diff = call.settings.masker.text(_diff(call, path, old, draft))[:_RESULT_DIFF]
    return typed("text", draft.summary, path=str(path), size=len(draft.data), diff=diff)


def _replaceable_bytes(call: Call, path: Path, fingerprint: str | None) -> bytes | None:
    overwrite.check_replaceable(call, path, fingerprint)
    if fingerprint is None:
        return None
    with disk.open_file(path) as file:
        if size_of(file) > disk.HASHED_BYTES:
            raise FileError(
                "too_large",
                f"{shown(call, path)} is over {disk.HASHED_BYTES // MB} MB, the most that can be "
                "changed here. Use code, or write a new file.",
            )
        return file.read()


def _diff(call: Call, path: Path, old: bytes | None, draft: Draft) -> str:
    if draft.source is not None:
        return draft.source
    return edits.diff(shown(call, path), old or b"", draft.data)
