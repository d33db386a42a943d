"""What the agency's memory tools call.

- A memory is `.memory/KEY.md` in the workspace. Each new thread is given the start of the newest,
  about 1,200 bytes in all, and then counts as having read private data.
- One needs confirming if a tool or code wrote it after outside content, if you wrote it while such
  a thread ran or over an unconfirmed one, or if it was written in the practice office.
- Your own edits are told by the file's change time. Windows has none, so there they always need
  confirming.
"""

import re
import shlex

from swarmdesk.call import Call, current_call
from swarmdesk.core.effects import Intent, Preview
from swarmdesk.core.results import ToolResult
from swarmdesk.core.text import well_formed
from swarmdesk.formats.files import FileError
from swarmdesk.workspace import changes, disk, operations
from swarmdesk.workspace.memories import LONGEST, Memories, Memory
from swarmdesk.workspace.overwrite import save as save_file
from swarmdesk.workspace.recall import search_threads
from swarmdesk.workspace.results import check_judged, typed, with_typed_errors

__all__ = ["changing", "forget", "save", "search", "search_threads"]

_MOST_FOUND = 10
_LONGEST_OFFERED = 1000


def changing(key: str, value: str | None = None) -> Intent:
    """For saving `value` under a key or, without one, for forgetting the key."""
    path = _memories(current_call()).path_of(key)
    title = f"{'Forget' if value is None else 'Remember'} {path.stem}"
    return Intent(writes=[path], urls=(), preview=Preview(title=title, body=value or ""))


@with_typed_errors
def save(key: str, value: str) -> ToolResult:
    """Store a memory. After outside content, later threads get it only with the user's word."""
    call = current_call()
    path = _memories(call).path_of(key)
    data = well_formed(value).encode()
    check_judged(call, path, writing=True)
    if not value.strip() or len(data) > LONGEST:
        raise FileError("invalid", f"A memory must hold some text, and under {LONGEST // 1024} KB.")
    agreed = _offer(call, path.stem, value)
    if agreed is False:
        return typed("text", "Not saved: the user does not want it remembered.", key=path.stem)
    with changes.exclusively(call):
        before = disk.fingerprint(path)
        if before == disk.FOLDER:
            raise FileError("not_a_file", f"{path} is a folder. Use another key.")
        save_file(call, path, data)
    if agreed and (saved := _memories(call).get(key)).fingerprint == disk.digest(data):
        _memories(call).confirm(saved)
    confirmed = _memories(call).get(key).confirmed
    done = f"Saved the memory {path.stem}{', in place of the old one' if before else ''}."
    if not confirmed:
        done += (
            " This thread has read outside content, so later threads will not get it until the user "
            f"runs `swarmdesk memory confirm {shlex.quote(path.stem)}`. Tell them so."
        )
    return typed("text", done, key=path.stem, path=str(path), confirmed=confirmed)


@with_typed_errors
def forget(key: str) -> ToolResult:
    """Delete a memory, so that undo can bring it back."""
    call = current_call()
    path = _memories(call).path_of(key)
    check_judged(call, path, writing=True)
    with changes.exclusively(call):
        if not path.is_file():
            raise FileError("not_found", f"There is no memory {key!r}. Find it with SearchMemory.")
        operations.remove(call, [path])
    return typed("text", f"Forgot {path.stem}.", key=path.stem)


@with_typed_errors
def search(query: str = "") -> ToolResult:
    """The memories with most of the query's words, a word in the key counting double."""
    call = current_call()
    words = set(re.findall(r"[^\W_]+", query.casefold()))

    def score(memory: Memory) -> int:
        key, text = memory.key.casefold(), memory.text.casefold()
        return sum(len(word) * (2 * (word in key) + (word in text)) for word in words)

    every = _memories(call).all()
    found = sorted((each for each in every if score(each) or not words), key=score, reverse=True)
    given = found[:_MOST_FOUND]
    sections = [
        f"## {each.key}{'' if each.confirmed else ' (not confirmed by the user)'}\n{each.text}"
        for each in given
    ]
    others = [each.key for each in every if each.confirmed and each not in given]
    if not given:
        sections.append("No memory matches." if every else "There are no memories.")
    if others and len(given) in (0, _MOST_FOUND):
        sections.append(f"Other keys: {', '.join(others[:100])}")
    return typed(
        "text",
        "\n\n".join(sections),
        "files" if all(each.confirmed for each in given) else "app",
        memories=[{"key": each.key, "confirmed": each.confirmed} for each in given],
    )


def _offer(call: Call, key: str, value: str) -> bool | None:
    """Ask a user who is there to vouch for what outside content may have shaped. Else None."""
    is_there = call.attended or call.principal.kind == "channel"
    if not (is_there and call.has_read_outside_content) or len(value) > _LONGEST_OFFERED:
        return None
    return call.ask(f"Remember this in later threads?\n{key}: {value}", ["Yes", "No"]) == "Yes"


def _memories(call: Call) -> Memories:
    return Memories(call.settings, call.journal.store)
