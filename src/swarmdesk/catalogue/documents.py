"""An agent's `files_folder`, searched on this machine. The framework would upload it."""

import contextlib
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from textwrap import wrap
from typing import Any

from swarmdesk.call import Call, current_call
from swarmdesk.catalogue.index import Index
from swarmdesk.core.results import ToolResult
from swarmdesk.formats.passages import Contents
from swarmdesk.tools.python.functions import from_function, tool
from swarmdesk.tools.spec import ToolSpec
from swarmdesk.workspace.extracts import Extracts

_PASSAGE_CHARACTERS = 900
_PASSAGES_SHOWN = 8
_GAPS_SHOWN = 5


@dataclass(frozen=True)
class _Passage:
    """In the shape that the index takes: its place is its name, and its text its description."""

    name: str
    description: str
    is_mail: bool
    parameters: Mapping[str, Any] = field(default_factory=dict)


def documents_tool(folders: Sequence[Path]) -> ToolSpec:
    """The tool that searches these folders, as they are at each call."""
    library = _Library(folders)

    @tool(name="SearchDocuments", effect="read", offered=True, timeout=600)
    def search(query: str) -> ToolResult:
        """Search the documents that you were given, by key words. Cite the file and page."""
        return library.search(current_call(), query)

    return from_function(search, category="documents", source="files_folder")


class _Library:
    """The index is made again when a file has changed, from texts that are kept on disk."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._lock = threading.Lock()
        self._versions: object = None
        self._gaps: list[str] = []

    def search(self, call: Call, query: str) -> ToolResult:
        with self._lock:
            files = dict(self._files())
            versions = [(path, path.stat().st_mtime_ns, path.stat().st_size) for path in files]
            if versions != self._versions:
                self._index = Index(
                    self._read(call, files), call.settings.home / "cache" / "documents"
                )
                self._versions = versions
            found, gaps = self._index.search(query, _PASSAGES_SHOWN), self._gaps
        parts = [f"[{passage.name}]\n{passage.description}" for passage in found]
        parts = parts or [f"Nothing in the {len(files)} document(s) matches. Try other words."]
        parts += [f"Not searched: {gap}" for gap in gaps[:_GAPS_SHOWN]]
        parts += [f"And {len(gaps) - _GAPS_SHOWN} more."] if gaps[_GAPS_SHOWN:] else []
        holds_mail = any(passage.is_mail for passage in found)
        return ToolResult("\n\n".join(parts), origin="app" if holds_mail else "files")

    def _files(self) -> Iterator[tuple[Path, str]]:
        for folder in self._folders:
            for path in sorted(folder.rglob("*")):
                name = path.relative_to(folder).as_posix()
                if path.is_file() and not path.is_symlink() and "/." not in f"/{name}":
                    yield path, name

    def _read(self, call: Call, files: Mapping[Path, str]) -> list[_Passage]:
        passages: list[_Passage] = []
        self._gaps = []
        with contextlib.closing(Extracts(call)) as extracts:
            for path, name in files.items():
                contents = extracts.kept(path) or extracts.read(path)
                passages += _passages_of(name, contents)
                self._gaps += [f"{name}: {gap}" for gap in contents.gaps]
        return passages


def _passages_of(name: str, contents: Contents) -> Iterator[_Passage]:
    for page, lines in groupby(contents.passages, lambda line: line.page):
        place = f"{name}, {contents.unit} {page}" if page else name
        text = "\n".join(line.text for line in lines)
        for part in wrap(
            text, _PASSAGE_CHARACTERS, replace_whitespace=False, break_on_hyphens=False
        ):
            yield _Passage(place, part, contents.holds_mail)
