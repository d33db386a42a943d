"""Searching the text of files."""

import contextlib
import io
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, takewhile
from pathlib import Path

from swarmdesk.call import Call, current_call
from swarmdesk.core.results import ToolResult
from swarmdesk.core.text import well_formed
from swarmdesk.formats import DOCUMENT_SUFFIXES, patterns, text
from swarmdesk.formats.files import FileError
from swarmdesk.workspace import changes, disk, paths, secret_files
from swarmdesk.workspace.candidates import Query, candidates
from swarmdesk.workspace.directories import existing_folder
from swarmdesk.workspace.extracts import Extracts
from swarmdesk.workspace.provenance import Provenance
from swarmdesk.workspace.results import judged, shown, typed, with_typed_errors
from swarmdesk.workspace.walk import GlobPattern, Walk

_WIDTH = 400
_SECONDS_FOR_NEW_DOCUMENTS = 45
_Finder = Callable[[str], int]
"""Gives the place of the first match in a line, or -1."""


@with_typed_errors
def grep(
    pattern: str,
    path: str | None = None,
    *,
    regex: bool = False,
    ignore_case: bool = False,
    glob: str | None = None,
    context: int = 0,
    limit: int = 100,
) -> ToolResult:
    """The lines that match, in text files and inside documents."""
    call = current_call()
    if not pattern or any(char in pattern for char in "\r\n\0"):
        raise FileError("invalid", "Give a pattern of one line: files are searched line by line.")
    query = Query(pattern, regex, ignore_case)
    search = _Search(call, Extracts(call), query, _finder(query), context, limit)
    root = judged(call, path or ".")
    notes = []
    with contextlib.closing(search.extracts):
        if not root.is_file():
            walk = Walk(call, existing_folder(call, root))
            search.scan_all(walk, _chosen(walk, candidates(call, walk, query), glob))
            notes = walk.notes()
        elif not search.scan(root, named=True):
            raise FileError("binary", f"{shown(call, root)} is not a text file. Try ReadFile.")
    notes += search.notes()
    if search.count > limit:
        notes.append(f"[Only the first {limit} matches. Narrow the search, or raise limit.]")
    nothing = "No matches. Pictures and .gitignored files are not searched."
    if not regex and any(sign in pattern for sign in ("|", ".*", "\\", "^", "[")):
        nothing += " The pattern was taken literally: for a regular expression, set regex."
    quoted = [*search.files, *list(search.gaps)[:5]]
    return typed(
        "text",
        well_formed("\n".join([*(search.lines or [nothing]), *notes])),
        "app" if search.quotes_mail else Provenance(call).origin(quoted),
        matches=min(search.count, limit),
        files=[shown(call, file) for file in search.files],
    )


@dataclass
class _Search:
    """One search's matches so far, and what it could not read."""

    call: Call
    extracts: Extracts
    query: Query
    find: _Finder
    context: int
    limit: int
    count: int = 0
    lines: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    gaps: dict[Path, str] = field(default_factory=dict)
    postponed: int = 0
    quotes_mail: bool = False

    def notes(self) -> list[str]:
        notes = []
        for path, gap in self.gaps.items():
            notes.append(f"[Not searched in full: {shown(self.call, path)}. {gap}]")
        if notes[5:]:
            notes[5:] = [f"[And {len(notes) - 5} more documents.]"]
        if self.postponed:
            notes.append(f"[{self.postponed} documents are not read yet. Call again to go on.]")
        return notes

    def scan_all(self, walk: Walk, files: Iterable[str]) -> None:
        is_forbidden = paths.forbidden_test(self.call.settings)
        for file in files:
            changes.check_not_stopped(self.call)
            try:
                path = Path(file)
                if not is_forbidden(path):
                    self.scan(path)
            except FileNotFoundError:
                continue
            except OSError:
                walk.unreadable.append(file)
            if self.count > self.limit:
                return

    def scan(self, path: Path, *, named: bool = False) -> bool:
        """Add the file's matches. False if it is not text."""
        secret_files.guard(self.call, [path])
        if path.name.lower().endswith(DOCUMENT_SUFFIXES):
            self._scan_document(path)
            return True
        with disk.open_file(path) as file:
            head = file.read(text.SAMPLE)
            encoding = text.detect(head)
            # As for rg, only a byte-order mark tells UTF-16 from binary data.
            if encoding is None or (b"\0" in head and len(encoding.bom) != 2 and not named):
                return False
            with encoding.open(file) as opened:
                if len(head) == text.SAMPLE or self._may_match(opened, len(encoding.bom)):
                    lines = text.numbered_lines(opened)
                    self._add(path, lines if named else takewhile(_is_text, lines))
        return True

    def _scan_document(self, path: Path) -> None:
        contents = self.extracts.kept(path)
        if contents is None and self.extracts.seconds_spent > _SECONDS_FOR_NEW_DOCUMENTS:
            self.postponed += 1
            return
        contents = contents or self.extracts.read(path)
        before = self.count
        if contents.gaps:
            self.gaps[path] = contents.gaps[0]
        for page, passages in groupby(contents.passages, lambda passage: passage.page):
            lines = ((passage.line, passage.text) for passage in passages)
            self._add(path, lines, f" ({contents.unit} {page})" if page else "")
        self.quotes_mail |= contents.holds_mail and self.count > before

    def _may_match(self, opened: io.TextIOWrapper, start: int) -> bool:
        if self.query.regex:
            return True
        found = self.find(opened.read()) >= 0
        opened.seek(start)
        return found

    def _add(self, path: Path, lines: Iterator[tuple[int, str]], page: str = "") -> None:
        before: deque[tuple[int, str]] = deque(maxlen=self.context)
        name, last_shown, last_match = "", 0, 0
        for number, line in lines:
            if number % 50_000 == 0:
                changes.check_not_stopped(self.call)
            if number != last_match and (place := self.find(line)) >= 0:
                self.count += 1
                if self.count > self.limit:
                    return
                if not name:
                    name = shown(self.call, path) + page
                    if path not in self.files[-1:]:
                        self.files.append(path)
                adjoins = last_shown and number - len(before) <= last_shown + 1
                if self.context and self.lines and not adjoins:
                    self.lines.append("--")
                for at, earlier in before:
                    self.lines.append(f"{name}-{at}-{_cut(self.call, earlier, 0)}")
                self.lines.append(f"{name}:{number}:{_cut(self.call, line, place)}")
                before.clear()
                last_shown = last_match = number
            elif last_match and last_shown < number <= last_match + self.context:
                self.lines.append(f"{name}-{number}-{_cut(self.call, line, 0)}")
                last_shown = number
            elif number > last_shown:
                before.append((number, line))


def _is_text(numbered: tuple[int, str]) -> bool:
    """A search of a folder, as rg's does, leaves a file where it turns binary."""
    return "\0" not in numbered[1]


def _chosen(walk: Walk, files: Iterator[str], glob: str | None) -> Iterator[str]:
    if not glob:
        return files
    excludes = glob.startswith("!")
    glob = glob.removeprefix("!")
    named = GlobPattern(glob if "/" in glob else f"**/{glob}")
    return (file for file in files if named.matches(walk.relative(file)) != excludes)


def _finder(query: Query) -> _Finder:
    if not query.regex and not query.ignore_case:
        return lambda line: line.find(query.pattern)
    source = query.pattern if query.regex else re.escape(query.pattern)
    return patterns.finder(source, ignore_case=query.ignore_case)


def _cut(call: Call, line: str, place: int) -> str:
    if len(line) <= _WIDTH:
        return line
    line = call.settings.masker.text(line)  # Half a secret would no longer be masked.
    start = max(0, min(place, len(line)) - _WIDTH // 4)
    end = start + _WIDTH
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
