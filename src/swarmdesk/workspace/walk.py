"""Walking folders as git sees them, and matching paths against glob patterns."""

import contextlib
import fnmatch
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from swarmdesk.call import Call
from swarmdesk.core.errors import ToolError
from swarmdesk.formats.files import MB, FileError
from swarmdesk.workspace import changes, disk

if TYPE_CHECKING:
    from pathspec import Pattern

_Rules = tuple[tuple[int, list["Pattern"]], ...]
"""Each .gitignore that applies, innermost first: the length of its folder's path, and its lines."""
_AS_FOLDER, _AS_FILE, _AS_EITHER = "/\0d", "/\0f", "/\0?"
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_MOST_ALTERNATIVES = 256


class Walk:
    """The entries below a folder, less `.git` and what .gitignore files leave out."""

    def __init__(self, call: Call, root: Path, *, ignore: bool = True) -> None:
        self._call = call
        self.root = str(root)
        self.unreadable: list[str] = []
        self._ignore = ignore
        self._rules: dict[str, _Rules | None] = {}
        rules: _Rules = ()
        tops = [top for top in call.settings.folders if root.is_relative_to(top)]
        for folder in reversed([root, *root.parents]):
            if folder == root or any(folder.is_relative_to(top) for top in tops):
                # Whoever names an ignored folder wants to see into it.
                outer = () if _ignores(rules, f"{folder}/") else rules
                rules = self._with_own(str(folder), outer)
        self._rules[self.root] = rules

    def entries(
        self, descend: Callable[[str], bool] = lambda _folder: True
    ) -> Iterator[os.DirEntry[str]]:
        """In order of name, each folder before its contents. Links are given, but not followed."""
        waiting = self._listed(self.root)
        while waiting:
            entry = waiting.pop()
            yield entry
            if entry.is_dir(follow_symlinks=False) and descend(entry.path):
                changes.check_not_stopped(self._call)
                try:
                    waiting += self._listed(entry.path)
                except OSError:
                    self.unreadable.append(entry.path)

    def includes(self, file: str) -> bool:
        """Whether the walk would reach this file."""
        rules = self._rules_in(os.path.dirname(file))
        return rules is not None and os.path.basename(file) != ".git" and not _ignores(rules, file)

    def relative(self, path: str) -> str:
        return path[len(self.root) :].lstrip(os.sep).replace(os.sep, "/")

    def notes(self) -> list[str]:
        names = ", ".join(self.relative(path) or path for path in self.unreadable[:5])
        return [f"[{len(self.unreadable)} could not be read: {names}]"] if names else []

    def _listed(self, folder: str) -> list[os.DirEntry[str]]:
        rules = self._rules_in(folder) or ()
        kept = []
        for entry in disk.entries(folder):
            path = f"{entry.path}/" if entry.is_dir(follow_symlinks=False) else entry.path
            if entry.name != ".git" and not _ignores(rules, path):
                kept.append(entry)
        return sorted(kept, key=lambda entry: entry.name, reverse=True)

    def _rules_in(self, folder: str) -> _Rules | None:
        """None for a folder that is left out."""
        if folder not in self._rules:
            outer = self._rules_in(os.path.dirname(folder))
            if outer is None or os.path.basename(folder) == ".git" or _ignores(outer, f"{folder}/"):
                self._rules[folder] = None
            else:
                self._rules[folder] = self._with_own(folder, outer)
        return self._rules[folder]

    def _with_own(self, folder: str, outer: _Rules) -> _Rules:
        file = os.path.join(folder, ".gitignore")
        if not self._ignore or not os.path.isfile(file):
            return outer
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

        patterns: list[Pattern] = []
        with contextlib.suppress(OSError, ToolError), disk.open_file(Path(file)) as opened:
            for line in opened.read(MB).decode("utf-8-sig", "replace").splitlines():
                with contextlib.suppress(ValueError, re.error):  # As git skips a malformed line.
                    if line.strip("!/ ") and not line.startswith("#"):
                        patterns.append(GitIgnoreSpecPattern(_for_entry_alone(line)))
        return ((len(os.path.join(folder, "")), patterns[::-1]), *outer)


def _for_entry_alone(line: str) -> str:
    """pathspec lets a line that matches a folder decide for all in it, while git asks afresh for
    each entry. So lines and paths are given a last part that no real name can match."""
    line = re.sub(r"(?<!\\) +$", "", line)
    body = line.removeprefix("!").removesuffix("/")
    body = body if "/" in body else f"**/{body}"
    if body.endswith("/**"):
        body += "/*"
    negation = "!" if line.startswith("!") else ""
    return negation + body + (_AS_FOLDER if line.endswith("/") else _AS_EITHER)


def _ignores(rules: _Rules, path: str) -> bool:
    for start, patterns in rules:
        entry = path[start:].replace(os.sep, "/")
        entry = entry[:-1] + _AS_FOLDER if entry.endswith("/") else entry + _AS_FILE
        for pattern in patterns:
            if pattern.match_file(entry):
                return bool(pattern.include)
    return False


class GlobPattern:
    """`*`, `?`, `[abc]`, `{a,b}`, and `**` for any depth. Case is ignored: PDFs are often .PDF."""

    def __init__(self, pattern: str) -> None:
        self._alternatives: list[list[re.Pattern[str] | None]] = []
        for alternative in _expanded(re.sub(r"(?<![^/])\*\*(?=[^/*])", "**/*", pattern)):
            parts = [part for part in alternative.split("/") if part not in ("", ".")]
            self._alternatives.append([None if part == "**" else _matcher(part) for part in parts])

    def matches(self, relative: str) -> bool:
        names = relative.split("/")
        return any(len(parts) in _reached(parts, names) for parts in self._alternatives)

    def may_match_below(self, relative: str) -> bool:
        names = relative.split("/")
        return any(_reached(parts, names) - {len(parts)} for parts in self._alternatives)


def _reached(parts: list[re.Pattern[str] | None], names: list[str]) -> set[int]:
    """The places in a pattern at which it can stand once it has taken these names."""

    def with_skips(places: set[int]) -> set[int]:
        for at, part in enumerate(parts):
            if part is None and at in places:
                places.add(at + 1)
        return places

    places = with_skips({0})
    for name in names:
        ahead = ((at, parts[at]) for at in places if at < len(parts))
        places = with_skips({at + bool(part) for at, part in ahead if not part or part.match(name)})
    return places


def _expanded(pattern: str) -> list[str]:
    done: list[str] = []
    waiting = [pattern]
    while waiting:
        if len(done) + len(waiting) > _MOST_ALTERNATIVES:
            raise FileError("invalid", "The pattern has too many {a,b} choices. Simplify it.")
        text = waiting.pop()
        if braces := _BRACES.search(text):
            head, tail = text[: braces.start()], text[braces.end() :]
            waiting += [head + choice + tail for choice in braces.group(1).split(",")]
        else:
            done.append(text)
    return done


def _matcher(part: str) -> re.Pattern[str]:
    return re.compile(fnmatch.translate(part), re.IGNORECASE)
