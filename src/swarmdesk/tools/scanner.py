"""Finding the tools of every format in a folder. One bad file never costs the others.

- A Python file gives its `BaseTool` classes, `@function_tool`s and `@swarmdesk.tool`s. If it has
  none, it gives its public functions, or those in `__all__`. Import a helper with `from ._helper
  import x`.
- All but Python files may also lie in the agent's folder. `mcp.json`, `skills/` and `kits/` beside
  `agency.py` are for every agent. `swarmdesk.Agent(tools=[...])` and `add_tool` take the same
  formats.
- Options, for `@swarmdesk.tool` or a class's `ToolConfig`: `effect`; `category`; `timeout`;
  `origin` (`web` for outside content, `files` for private data, `app` for both); `offered` (always
  in the prompt, or never); `requires` (a setting without which the tool is absent).
- A tool returns text, anything with a JSON form, a `ToolResult`, or a dict of `content`, `isError`
  and `metadata`. An exception, or a text that starts with `Error:`, is an error result. The model
  does not see `metadata`.
- A `null` for an optional argument counts as leaving it out, except where an app, MCP or OpenAPI
  action changes something: there it may mean "clear this", and is an error.
- In a class, `self._context.get(key)` and `.set(key, value)` keep values for the rest of the
  thread.
- Past 100 tools, search matches meaning too, with a model of 90 MB that is downloaded once. Without
  it, or without the extra `search`, it uses words alone.
"""

import contextlib
import inspect
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from swarmdesk.core.errors import UsageError
from swarmdesk.core.settings import Settings
from swarmdesk.tools.load_errors import explain, shown
from swarmdesk.tools.mcp import config
from swarmdesk.tools.openapi import loader
from swarmdesk.tools.python import importer, modules
from swarmdesk.tools.python.adapters import to_spec
from swarmdesk.tools.skills import Skill, read_skill
from swarmdesk.tools.spec import LoadError, ToolSpec

MCP = "mcp.json"
_SKILL = "SKILL.md"
_KITS = ("kit.yaml", "kit.yml")
_SCHEMA_FOLDERS = ("schemas", "openapi")
_NOT_SCANNED = ("_", ".", "test_")
_NEVER_TOOLS = {"node_modules", "conftest.py"}


@dataclass
class Found:
    """All that some folders hold, with what failed to load."""

    tools: list[ToolSpec] = field(default_factory=list)
    errors: list[LoadError] = field(default_factory=list)
    servers: list[config.ServerConfig] = field(default_factory=list)
    skills: list[Skill] = field(default_factory=list)
    documents: list[Path] = field(default_factory=list)
    """The folders of a `files_folder`."""

    def add(self, other: "Found") -> None:
        self.documents += other.documents
        self.tools += other.tools
        self.errors += other.errors
        self.servers += other.servers
        self.skills += other.skills


class Scanner:
    """Collects into `found`. No folder is read twice, whatever links lead to it."""

    def __init__(self, settings: Settings) -> None:
        self.found = Found()
        self._settings = settings
        self._root = settings.agency
        self._seen = {os.path.realpath(settings.workspace), os.path.realpath(settings.home)}
        self._seen_tools: set[int] = set()
        self._unfinished: list[tuple[type, Path]] = []

    def scan_tools(self, folder: Path) -> None:
        """A tools folder: Python files, OpenAPI files and all that `scan_manifests` finds."""
        for here, files in self._walk(folder):
            category = (*here.relative_to(folder).parts, "general")[0]
            self._read_apis(here, files)
            # A server's own program may lie beside its mcp.json, and would serve when imported.
            programs = set(chain.from_iterable(server.files for server in self.found.servers))
            code = [here / n for n in files if n.endswith(".py") and here / n not in programs]
            if code:
                with importer.siblings_importable(here):
                    package = importer.import_package(self._root, here, self.found.errors)
                    for file in code:
                        with self._reporting(file):
                            self._read_module(package, file, category)
        for kind, file in self._unfinished:
            if not kind.__subclasses__():  # Else it is a base for other tools.
                self._adopt(kind, file, "general")
        self._unfinished.clear()

    def scan_manifests(self, folder: Path) -> None:
        """A folder whose Python files are not tools: kits, skills, MCP servers and OpenAPI files."""
        for here, files in self._walk(folder):
            if here == folder or here.relative_to(folder).parts[0] in _SCHEMA_FOLDERS:
                self._read_apis(here, files)

    def scan_agent(self, folder: Path) -> None:
        if not any((folder / name).is_file() for name in _KITS):
            self.read_servers(folder / MCP)
            self.scan_tools(folder / "tools")
        self.scan_manifests(folder)

    def scan_stock_apis(self, folder: Path, headers: Any, query: Any) -> None:
        """A stock agent's `schemas_folder`, with its `api_headers` and `api_params`."""
        self._seen.add(os.path.realpath(folder))
        for file in sorted(folder.glob("[!.]*")):
            self._read_api(file, headers=headers.get(file.name), query=query.get(file.name))

    def read_servers(self, file: Path) -> None:
        if file.is_file() and self._first_visit(file):
            with self._reporting(file):
                servers, errors = config.read_servers(file, self._settings)
                self.found.add(Found(servers=servers, errors=errors))

    def _walk(self, top: Path) -> Iterator[tuple[Path, list[str]]]:
        """Each ordinary folder with its files. Kits, skills and servers are read on the way."""
        if not top.is_dir():
            return

        def unreadable(error: OSError) -> None:
            self.found.errors.append(explain(error, self._root, Path(error.filename)))

        for name, folders, files in os.walk(top, onerror=unreadable, followlinks=True):
            here = Path(name)
            folders[:] = sorted(filter(_is_scanned, folders))
            if "pyvenv.cfg" in files or not self._first_visit(here):
                folders.clear()
            elif kit := next((name for name in _KITS if name in files), None):
                folders.clear()
                self._read_kit(here / kit)
            elif _SKILL in files:
                folders.clear()
                with self._reporting(here / _SKILL):
                    self.found.skills.append(read_skill(here / _SKILL, self._root))
            else:
                self.read_servers(here / MCP)
                yield here, sorted(filter(_is_scanned, files))

    def _read_module(self, package: str, file: Path, category: str) -> None:
        module = importer.import_file(package, file)
        tools = modules.tools_in(module)
        for tool in tools:
            if inspect.isabstract(tool):
                self._unfinished.append((tool, file))
            elif id(tool) not in self._seen_tools:
                self._seen_tools.add(id(tool))
                self._adopt(tool, file, category)
        for kind in () if tools else modules.would_be_tools(module):
            with self._reporting(file, modules.place_of(kind)[1]):
                raise UsageError(
                    f"{kind.__name__} is not a tool. Derive it from agency_swarm.tools.BaseTool, "
                    "or start the file's name with _ if it is a helper."
                )

    def _adopt(self, tool: Any, file: Path, category: str) -> None:
        home, line = modules.place_of(tool)
        if home != file:
            line = modules.line_within(tool, file)
        with self._reporting(file, line):
            source = shown(file, self._root)
            self.found.tools.append(to_spec(tool, category=category, source=source, line=line))

    def _read_kit(self, manifest: Path) -> None:
        with self._reporting(manifest):
            from swarmdesk.tools.kits import load_kit

            self.found.add(Found(*load_kit(self._root, manifest)))

    def _read_apis(self, folder: Path, files: list[str]) -> None:
        for name in files:
            if name.endswith((".json", ".yaml", ".yml")) and name != MCP:
                self._read_api(folder / name)

    def _read_api(self, file: Path, **fixed: Any) -> None:
        with self._reporting(file):
            if loader.is_api_file(file):
                self.found.add(Found(*loader.load_api(file, self._settings, **fixed)))

    def _first_visit(self, path: Path) -> bool:
        real = os.path.realpath(path)
        first = real not in self._seen
        self._seen.add(real)
        return first

    @contextlib.contextmanager
    def _reporting(self, file: Path, line: int | None = None) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            self.found.errors.append(explain(error, self._root, file, line))


def _is_scanned(name: str) -> bool:
    return not name.startswith(_NOT_SCANNED) and name not in _NEVER_TOOLS
