"""Converting an agency that 0.1.0 copied into one that extends the built-in agents."""

import hashlib
import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from swarmdesk.agency.builtin import INSTRUCTIONS, SHARED_INSTRUCTIONS
from swarmdesk.agency.loader import load_agency
from swarmdesk.agency.python_source import PythonSource
from swarmdesk.agency.scaffolds import heir_source
from swarmdesk.agency.versions import file_versions
from swarmdesk.core.config_files import read_text
from swarmdesk.core.errors import SwarmdeskError, UsageError
from swarmdesk.core.settings import Settings, builtin_agency

_DIGESTS = Path(__file__).with_name("digests_0.1.0.json")
_AGENTS = ("virtual_assistant", "researcher")


@dataclass
class Plan:
    """What an upgrade would do, by paths within the agency."""

    removed: list[str] = field(default_factory=list)
    written: dict[str, bytes] = field(default_factory=dict)
    kept: dict[str, str] = field(default_factory=dict)
    """Why each stays."""
    left_out: list[str] = field(default_factory=list)


class Upgrade:
    """Untouched files go, edited ones stay, and deleted ones stay out."""

    def __init__(self, settings: Settings) -> None:
        if settings.agency == builtin_agency():
            raise UsageError(
                "This is the built-in agency, which is upgraded with Swarmdesk itself. "
                "Run this in a folder that `swarmdesk init` made."
            )
        self._settings = settings
        self._root = settings.agency
        self._digests: dict[str, str] = json.loads(_DIGESTS.read_bytes())
        self._errors = set(load_agency(settings).errors)
        self._imported = self._imported_names()
        self.plan = Plan()
        agents = [name for name in _AGENTS if self._can_extend(name)]
        if not agents:
            return
        shared = self._plan_tools("shared_tools") + self._plan_text(SHARED_INSTRUCTIONS)
        for name in agents:
            own = self._plan_tools(f"{name}/tools") + self._plan_text(f"{name}/{INSTRUCTIONS}")
            self._plan_agent(name, [*own, *shared])
        for name in filter(self._is_untouched, ("agency.py", ".env.example")):
            if (fresh := (builtin_agency() / name).read_bytes()) != (
                self._root / name
            ).read_bytes():
                self.plan.written[name] = fresh

    def apply(self) -> None:
        """Carry the plan out. If the agency then loads worse than before, all is put back."""
        plan, root = self.plan, self._root
        before = {name: (root / name).read_bytes() for name in (*plan.removed, *plan.written)}
        try:
            # Written first, so that wherever this is cut off the agents still have their tools.
            for name, content in sorted(plan.written.items(), key=lambda each: not each[1]):
                (root / name).write_bytes(content)
            for name in plan.removed:
                (root / name).unlink()
            if faults := set(load_agency(self._settings).errors) - self._errors:
                raise UsageError(" ".join(map(str, faults)))
        except (OSError, SwarmdeskError) as error:
            for name, content in before.items():
                if not (root / name).exists() or (root / name).read_bytes() != content:
                    (root / name).write_bytes(content)
            raise UsageError(f"The upgrade failed, and nothing was changed. {error}") from error
        for folder in {(root / name).parent for name in plan.removed}:
            left = [each for each in folder.iterdir() if each.name != "__pycache__"]
            is_bare = left == [folder / "__init__.py"] and not left[0].read_bytes()
            if is_bare and folder.parent.name == "tools" and not folder.is_symlink():
                shutil.rmtree(folder)

    def _can_extend(self, agent: str) -> bool:
        name = f"{agent}/{agent}.py"
        if not (self._root / name).is_file():
            return False
        source = PythonSource((self._root / name).read_bytes())
        calls = source.calls_of("Agent")
        for call in calls:
            if any(keyword.arg == "extends" for keyword in call.keywords):
                return False
        if len(calls) == 1 and "swarmdesk.Agent" in source.imports():
            return True
        self.plan.kept[f"{agent}/"] = f"{agent}.py does not make one swarmdesk.Agent"
        return False

    def _plan_tools(self, folder: str) -> list[str]:
        """Gives what was deleted: each tool, or its category where all of that has gone."""
        shipped = [PurePosixPath(name) for name in self._digests if name.startswith(f"{folder}/")]
        tools = [path for path in shipped if path.name != "__init__.py"]
        present = [path for path in tools if (self._root / path).is_file()]
        for path in present:
            if not self._is_untouched(str(path)):
                self.plan.kept[str(path)] = "you edited it, so it replaces the built-in tool"
            elif path.stem in self._imported:
                self.plan.kept[str(path)] = "a file of yours imports it"
            else:
                self.plan.removed.append(str(path))
        alive = {PurePosixPath(folder), *(path.parent for path in present)}
        deleted = [
            p.stem if p.parent in alive else p.parent.name for p in tools if p not in present
        ]
        deleted = list(dict.fromkeys(deleted))
        self.plan.left_out += deleted
        return deleted

    def _plan_text(self, name: str) -> list[str]:
        """Gives the file's name if the built-in text must not be added to it."""
        if self._is_untouched(name):
            self.plan.written[name] = b""
            return []
        if read_text(self._root / name):
            self.plan.kept[name] = "you edited it, so it replaces the built-in text"
        return [PurePosixPath(name).name]

    def _plan_agent(self, agent: str, exclude: list[str]) -> None:
        name = f"{agent}/{agent}.py"
        if self._is_untouched(name):
            self.plan.written[name] = heir_source(agent, exclude).encode()
            return
        source = PythonSource((self._root / name).read_bytes())
        [call] = source.calls_of("Agent")
        source.add_argument(call, f'extends="{agent}"')
        if any(keyword.arg == "instructions" for keyword in call.keywords):
            exclude = list(dict.fromkeys([*exclude, INSTRUCTIONS]))
            if self.plan.written.pop(f"{agent}/{INSTRUCTIONS}", None) is not None:
                self.plan.kept[f"{agent}/{INSTRUCTIONS}"] = f"{agent}.py sets the instructions"
        if exclude:
            source.add_argument(call, f"exclude={json.dumps(exclude)}")
        self.plan.written[name] = source.edited()

    def _is_untouched(self, name: str) -> bool:
        # Read as text, since git or an editor may have changed the line ends and nothing else.
        digest = hashlib.sha256(read_text(self._root / name).encode()).hexdigest()
        return digest.startswith(self._digests[name])

    def _imported_names(self) -> set[str]:
        names: set[str] = set()
        for file in map(Path, file_versions(self._settings, ())):
            try:
                imports = PythonSource(file.read_bytes()).imports() if file.suffix == ".py" else []
            except SyntaxError:
                continue  # It imports nothing as it stands.
            for dotted in imports:
                names.update(dotted.split("."))
        return names
