"""Skills: folders with a `SKILL.md`, listed by name and read when the model asks."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from swarmdesk.core.errors import ToolError
from swarmdesk.core.text import did_you_mean, one_line
from swarmdesk.tools.load_errors import shown
from swarmdesk.tools.manifests import ManifestError, parse_yaml, read_manifest
from swarmdesk.tools.python.functions import from_function, tool
from swarmdesk.tools.spec import ToolSpec

_HEADER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_LIST_BYTES = 900
_MOST_FILES = 100


@dataclass(frozen=True)
class Skill:
    """A `SKILL.md` and its folder."""

    name: str
    description: str
    body: str
    folder: Path
    source: str


def read_skill(file: Path, root: Path) -> Skill:
    """A skill from its header and its body."""
    text = read_manifest(file)
    header = _HEADER.match(text)
    if header is None and text.lstrip().startswith("---"):
        raise ManifestError("Its header never ends. Close it with a line of ---.", 1)
    fields = _fields(header.group(1)) if header else {}
    body = text[header.end() if header else 0 :].strip()
    if not body:
        raise ManifestError("It holds no instructions. Write them below the header.", 1)
    return Skill(
        name=one_line(str(fields.get("name") or file.parent.name), 64),
        description=one_line(str(fields.get("description") or body.splitlines()[0].lstrip("# "))),
        body=body,
        folder=file.parent,
        source=shown(file, root),
    )


def skills_tool(skills: Mapping[str, Skill]) -> ToolSpec:
    """`LoadSkill`, whose description lists these skills."""

    @tool(name="LoadSkill", description=_description(skills), effect="read", offered=True)
    def load(name: str = "", file: str = "") -> str:
        if not name:
            return "\n".join(f"{each.name}: {each.description}" for each in skills.values())
        if name not in skills:
            hint = did_you_mean(name, skills) or "Give no name to list them."
            raise ToolError(f"There is no skill named {name!r}. {hint}")
        return _read(skills[name], file)

    return from_function(load, category="skills", source="skills")


def _fields(header: str) -> Mapping[str, object]:
    try:
        fields = parse_yaml(f"\n{header}") or {}
    except ManifestError:
        # `description: Use when: ...` is not YAML, but other programs take it and so it is common.
        fields = dict(re.findall(r"(?m)^(name|description):[ \t]*([^\s\[{\"'].*)", header))
        if len(fields) < 2:
            raise
    if not isinstance(fields, dict):
        raise ManifestError("Its header must hold `name:` and `description:`.", 2)
    return fields


def _description(skills: Mapping[str, Skill]) -> str:
    """As much of each skill's purpose as the prompt has room for."""
    start = "Before a task that a skill covers, load its instructions, or with `file` a file of it."
    for width in (300, 150, 80, 40):
        lines = "".join(f"\n- {s.name}: {one_line(s.description, width)}" for s in skills.values())
        if len(json.dumps(lines)) <= _LIST_BYTES:
            return start + lines
    names = one_line(", ".join(skills), _LIST_BYTES)
    return f"{start} No name lists all {len(skills)}, with their purposes.\n{names}"


def _read(skill: Skill, file: str) -> str:
    folder = skill.folder.resolve()
    files = {}
    for found in sorted(folder.rglob("*")):
        name = found.relative_to(folder).as_posix()
        is_hidden = "/." in f"/{name}"
        if found.is_file() and not found.is_symlink() and not is_hidden:
            files[name] = found
    others = ", ".join([name for name in files if name != "SKILL.md"][:_MOST_FILES])
    if not file:
        place = f"They lie in {folder}, where RunShell and RunPython can read and run them."
        return f"{skill.body}\n\nIts files, for `file`: {others}\n{place}" if others else skill.body
    if (path := files.get(file.removeprefix("./"))) is None:
        raise ToolError(f"{skill.name} has no file {file!r}. It has: {others or 'no other'}.")
    if "\0" in (text := read_manifest(path)):
        raise ToolError(f"{file} is not text. It lies at {path}.")
    return text
