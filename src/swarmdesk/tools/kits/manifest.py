"""Reading `kit.yaml`. Each fault names its line.

- A kit holds `kit.yaml`, `tools/__init__.py` with any other modules, and perhaps
  `requirements.txt`.
- `profiles.*.tools` and `provide.tools` list its tools, each with a `path` (`file:function`, or
  `function` in `__init__.py`) and perhaps a `name` and `description`. Schemas are read from the
  source's type hints.
- `environment` names the only variables that it is given, perhaps with `required` and `default`.
  Each of `ports` (`name`, `port`) gives a free port in `PORT_<NAME>`. `dependencies` adds
  requirements. `timeout` is 120 seconds, and 3,600 at most. Other keys are ignored.
- Each call is a new process with the network, the workspace at `/repo`, and its code and
  environment read-only at `/tools` and `/env`. Its result is JSON of up to 16 MB, and outside
  content.
- Approving the first call holds until a file of the kit changes. `full` mode and `swarmdesk tool
  run` do not ask. Without a sandbox, kits do not run.
- Its environment is built with uv, in a sandbox without the workspace, and kept under `kits/` in
  the home. uv's and pip's variables for indexes are passed on, as is `pip.conf`'s `index-url`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from swarmdesk.core.config_files import read_text
from swarmdesk.core.errors import SwarmdeskError, UsageError
from swarmdesk.tools.spec import PORTABLE_NAME

if TYPE_CHECKING:
    from yaml import Node

DEFAULT_SECONDS = 120
LONGEST_SECONDS = 3600
_LARGEST_MANIFEST = 1_000_000
_VARIABLE_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_TOOL_PATH = re.compile(r"(?:(\w[\w./-]*?)(?:\.py)?\s*:\s*)?(\w+)")


class KitError(SwarmdeskError):
    """A fault in a kit, with its file and line."""

    def __init__(self, cause: str, line: int | None = None, file: Path | None = None) -> None:
        """Without a `file`, the fault is in the manifest."""
        super().__init__(cause)
        self.line = line
        self.file = file


@dataclass(frozen=True)
class Entry:
    """A function that the manifest names as a tool."""

    name: str
    module: str
    """Dotted, under `tools/`. Empty for its `__init__.py`."""
    function: str
    description: str
    line: int


@dataclass(frozen=True)
class Variable:
    """An environment variable that a kit is given."""

    name: str
    required: bool = False
    default: str | None = None


@dataclass(frozen=True, kw_only=True)
class Kit:
    """A manifest as it was read."""

    folder: Path
    name: str
    entries: list[Entry]
    variables: list[Variable]
    ports: dict[str, int]
    """By the variable that carries each, such as `PORT_WEB`. 0 stands for any port."""
    dependencies: list[str]
    seconds: float

    @property
    def code(self) -> Path:
        return self.folder / "tools"


@dataclass(frozen=True)
class _Value:
    """A part of the document. All scalars stay text, so `no` and `1.10` mean what they say."""

    node: "Node | None"
    label: str

    @property
    def line(self) -> int:
        return self.node.start_mark.line + 1 if self.node else 1

    @property
    def kind(self) -> str:
        if self.node is None or self.node.tag.endswith(":null"):
            return "nothing"
        return str(getattr(self.node, "id", ""))

    def fault(self, cause: str) -> KitError:
        return KitError(cause, self.line)

    def text(self) -> str:
        return "" if self._is_empty("scalar", "text") or not self.node else str(self.node.value)

    def items(self) -> "list[_Value]":
        if self._is_empty("sequence", "a list, with `- ` before each item") or not self.node:
            return []
        return [_Value(node, f"each item of {self.label}") for node in self.node.value]

    def fields(self, depth: int = 0) -> "dict[str, _Value]":
        if self._is_empty("mapping", "lines of `key: value`") or not self.node:
            return {}
        own: dict[str, _Value] = {}
        merged: dict[str, _Value] = {}
        for key_node, node in self.node.value:
            key = _Value(key_node, "a key")
            name, value = key.text(), _Value(node, f"`{key.text()}`")
            if name == "<<" and depth < 5:
                for other in value.items() if value.kind == "sequence" else [value]:
                    merged = other.fields(depth + 1) | merged
            elif own.setdefault(name, value) is not value:
                raise key.fault(f"`{name}` is given twice. Join the two, or remove one.")
        return merged | own

    def get(self, key: str) -> "_Value":
        return self.fields().get(key, _Value(None, key))

    def _is_empty(self, kind: str, wanted: str) -> bool:
        if self.kind not in (kind, "nothing"):
            raise self.fault(f"Write {self.label} as {wanted}.")
        return self.kind == "nothing"


def read_kit(manifest: Path) -> tuple[Kit, list[KitError]]:
    """The kit, and the faults of single tools. A fault of the whole kit is raised."""
    document = _parse(manifest)
    entries: dict[str, Entry] = {}
    faults = []
    for declared in _declared_tools(document):
        try:
            entry = _entry(declared)
        except KitError as fault:
            faults.append(fault)
            continue
        first = entries.setdefault(entry.name, entry)
        if (first.module, first.function) != (entry.module, entry.function):
            cause = f"{entry.name} names another function on line {first.line}. Rename one of them."
            faults.append(declared.fault(cause))
    if not entries and not faults:
        raise document.fault("It declares no tools. List them under `provide.tools` or a profile.")
    kit = Kit(
        folder=manifest.parent.resolve(),
        name=re.sub(r"[^\w.-]", "_", manifest.parent.name),
        entries=list(entries.values()),
        variables=list(_variables(document.get("environment"))),
        ports=dict(_ports(document.get("ports"))),
        dependencies=[each.text() for each in document.get("dependencies").items()],
        seconds=_whole_number(document.get("timeout"), LONGEST_SECONDS) or DEFAULT_SECONDS,
    )
    return kit, faults


def _parse(manifest: Path) -> _Value:
    import yaml

    try:
        if manifest.stat().st_size > _LARGEST_MANIFEST:
            raise KitError(f"It is over {_LARGEST_MANIFEST:,} bytes. Split the kit.")
        text = read_text(manifest)
    except (OSError, UsageError) as error:
        raise KitError(str(error)) from error
    failures = []
    # YAML forbids tabs where editors put them.
    for attempt in dict.fromkeys((text, *(text.expandtabs(width) for width in (2, 4, 8)))):
        try:
            return _Value(yaml.compose(attempt, yaml.SafeLoader), "the manifest")
        except (yaml.YAMLError, RecursionError) as error:
            failures.append(error)
    mark = getattr(failures[0], "problem_mark", None)
    problem = getattr(failures[0], "problem", None) or str(failures[0]).splitlines()[0]
    advice = "Indent with spaces, not tabs." if "\\t" in problem else "Correct it."
    raise KitError(f"This is not valid YAML: {problem}. {advice}", mark.line + 1 if mark else None)


def _declared_tools(document: _Value) -> Iterator[_Value]:
    sections = [*document.get("profiles").fields().values(), document.get("provide"), document]
    for section in sections:
        yield from section.get("tools").items()


def _entry(declared: _Value) -> Entry:
    path = declared.get("path").text().strip()
    if not (parts := _TOOL_PATH.fullmatch(path)) or ".." in path:
        raise declared.fault(
            f"{f'{path!r} is not a path' if path else 'This tool has no `path`'}. Write "
            "`path: file:function`, or `path: function` for one in tools/__init__.py."
        )
    name = declared.get("name").text().strip() or parts[2]
    if not PORTABLE_NAME.fullmatch(name):
        raise declared.fault(f"{name!r} cannot name a tool. Use up to 64 letters, digits, _ and -.")
    module = (parts[1] or "").replace("/", ".").removesuffix("__init__").strip(".")
    return Entry(name, module, parts[2], declared.get("description").text().strip(), declared.line)


def _variables(declared: _Value) -> Iterator[Variable]:
    for name, details in _named(declared):
        if not _VARIABLE_NAME.fullmatch(name):
            raise details.fault(f"{name!r} cannot name a variable. Write one such as SHOP_API_KEY.")
        required, default = False, details
        if details.kind == "mapping":
            required = details.get("required").text().lower() in ("true", "yes", "on")
            default = details.get("default")
        yield Variable(name, required, None if default.kind == "nothing" else default.text())


def _ports(declared: _Value) -> Iterator[tuple[str, int]]:
    for name, details in _named(declared):
        if not PORTABLE_NAME.fullmatch(name):
            raise details.fault("A port needs a `name`, such as WEB, which gives PORT_WEB.")
        number = details.get("port") if details.kind == "mapping" else details
        yield f"PORT_{name.upper().replace('-', '_')}", _whole_number(number, 65535)


def _named(declared: _Value) -> Iterator[tuple[str, _Value]]:
    """Things given as a list of names, as a list of tables with a `name`, or as one table."""
    if declared.kind == "mapping":
        yield from declared.fields().items()
        return
    for item in declared.items():
        if item.kind == "mapping":
            yield item.get("name").text(), item
        else:
            yield item.text(), _Value(None, item.label)


def _whole_number(value: _Value, highest: int) -> int:
    text = value.text() or "0"
    if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) > highest:
        raise value.fault(f"{value.label} is {text!r}. Write a whole number up to {highest}.")
    return int(text)
