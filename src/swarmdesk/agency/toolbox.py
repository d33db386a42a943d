"""Gathering one agent's tools: the shared ones, its folder's, and those it was given in code."""

import glob
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from agency_swarm import Agency, Agent
from agents import WebSearchTool

from swarmdesk.agency.broken_tools import fault_behind
from swarmdesk.agency.builtin import Inheritance
from swarmdesk.agency.unsupported import refused_options
from swarmdesk.catalogue.catalogue import Catalogue
from swarmdesk.catalogue.discovery import FINDERS
from swarmdesk.catalogue.documents import documents_tool
from swarmdesk.core.settings import Settings
from swarmdesk.policy.rights import Rights
from swarmdesk.tools import function_tools
from swarmdesk.tools.load_errors import explain, shown
from swarmdesk.tools.mcp.server_tools import McpServer
from swarmdesk.tools.python import modules
from swarmdesk.tools.python.adapters import to_spec
from swarmdesk.tools.python.functions import declaration_of
from swarmdesk.tools.scanner import MCP, Found, Scanner
from swarmdesk.tools.skills import skills_tool
from swarmdesk.tools.spec import LoadError


def shared_tools(agency: Agency, settings: Settings) -> Found:
    """The tools, servers, skills and documents that every agent gets."""
    root, scanner = settings.agency, Scanner(settings)
    scanner.read_servers(root / MCP)
    for name in filter(None, ("shared_tools", agency.shared_tools_folder)):
        scanner.scan_tools(root / name)
    for name in ("skills", "kits"):
        scanner.scan_manifests(root / name)
    scanner.found.errors += refused_options(agency, settings.entry_name)
    if given := agency.shared_files_folder:
        _add_documents(root / given, "shared_files_folder", scanner.found)
    return scanner.found


def catalogue_for(
    agent: Agent,
    folder: Path | None,
    shared: Found,
    inheritance: Inheritance,
    room: int,
    rights: Rights,
) -> Catalogue:
    """The agent's tools. One of the agency's own replaces the built-in one of that name."""
    found, settings = Found(), inheritance.settings
    found.add(shared)
    found.add(_own_tools(agent, folder, settings))
    _add_given_tools(agent, found, settings.agency)
    found = _on_top_of(inheritance.tools_of(agent), found)
    wanted = {"AskUser"}
    if any(isinstance(tool, WebSearchTool) for tool in given_tools(agent)):
        wanted |= {"WebSearch", "WebFetch"}
    wanted -= {*getattr(agent, "exclude", ()), *(tool.name for tool in found.tools)}
    found.tools += inheritance.named(wanted)
    if found.documents:
        found.tools.append(documents_tool(list(dict.fromkeys(found.documents))))
    if skills := _by_name(found.skills, "skill", found.errors):
        found.tools.append(skills_tool(skills))
    configs = _by_name(found.servers, "MCP server", found.errors).values()
    servers = [McpServer(config, settings) for config in configs]
    unset = [t for t in found.tools if t.requires and not any(map(settings.get, t.requires))]
    absent = {t.name: f"{t.name} needs {' or '.join(t.requires)}. Set it in .env." for t in unset}
    tools = [tool for tool in found.tools if not tool.requires or tool not in unset]
    folders = [skill.folder.resolve() for skill in skills.values()]
    build = partial(Catalogue, rights=rights, servers=servers, absent=absent, skill_folders=folders)
    catalogue = build(tools, found.errors, room)
    if catalogue.index() and catalogue.tools.keys().isdisjoint(FINDERS):
        # An agency that was not made by `init` has no way to the tools outside its prompt.
        tools += [tool for tool in inheritance.shared_tools.tools if tool.name in FINDERS]
        catalogue = build(tools, found.errors, room)
    return catalogue


def given_tools(agent: Agent) -> list[object]:
    """The tools that an agent was given in code."""
    return [*getattr(agent, "given_tools", ()), *agent.tools]


def named_folder(agent: Agent, option: str, folder: Path | None, root: Path) -> Path | None:
    """The framework resolves these against the file that made the agent, and keeps no record."""
    given = getattr(agent, option, None)
    places = (base / given for base in (folder, root) if base and given)
    return next((place.resolve() for place in places if place.is_dir()), None)


def _on_top_of(inherited: Found, own: Found) -> Found:
    # A replacement that is broken must not silently give way to what it replaces.
    replaced = {tool.name for tool in own.tools} | {Path(error.file).stem for error in own.errors}
    inherited.tools = [tool for tool in inherited.tools if tool.name not in replaced]
    inherited.add(own)
    return inherited


def _own_tools(agent: Agent, folder: Path | None, settings: Settings) -> Found:
    scanner, root = Scanner(settings), settings.agency
    if apis := named_folder(agent, "schemas_folder", folder, root):
        scanner.scan_stock_apis(apis, agent.api_headers or {}, agent.api_params or {})
    tools = named_folder(agent, "tools_folder", folder, root)
    if tools and tools != root / "shared_tools":
        scanner.scan_tools(tools)
    if folder == root:
        scanner.scan_tools(root / "tools")
    elif folder:
        scanner.scan_agent(folder)
    scanner.found.errors += refused_options(agent, f"the agent {agent.name}")
    if agent.files_folder:
        documents = named_folder(agent, "files_folder", folder, root) or agent.files_folder_path
        _add_documents(Path(documents or agent.files_folder), "files_folder", scanner.found)
    return scanner.found


def _add_documents(folder: Path, option: str, found: Found) -> None:
    """Once the framework has uploaded a folder, its name ends in the id of the vector store."""
    named = (folder, *sorted(folder.parent.glob(f"{glob.escape(folder.name)}_vs_*")))
    if existing := [each.resolve() for each in named if each.is_dir()]:
        found.documents += existing
    else:
        found.errors.append(LoadError(str(folder), None, f"This {option} does not exist. Make it."))


def _add_given_tools(agent: Agent, found: Found, root: Path) -> None:
    """One that is also in a folder is offered once, with the guards that the agent put on it."""
    place = f"the agent {agent.name}"
    known = {tool.name: number for number, tool in reversed(list(enumerate(found.tools)))}
    failed = {error.file for error in found.errors}
    for given in given_tools(agent):
        if isinstance(given, WebSearchTool):
            continue
        if stood_in := fault_behind(given):
            name, fault = stood_in
            if name not in known and fault.file not in failed:
                found.errors.append(fault)
            continue
        file, line = modules.place_of(given)
        source = shown(file, root) if file else place
        try:
            name = _name_of(given)
            first = found.tools[known[name]] if name in known else None
            if first is None and file and source in failed:
                continue
            if (
                first
                and (file is None or source == first.source)
                and not function_tools.is_guarded(given)
            ):
                continue
            category = first.category if first else "general"
            tool = to_spec(given, source=source, line=line, category=category)
        except Exception as error:
            found.errors.append(LoadError(source, line, explain(error, root, root).cause))
            continue
        if tool.name in known and source in (place, found.tools[known[tool.name]].source):
            found.tools[known[tool.name]] = tool
        else:
            known.setdefault(tool.name, len(found.tools))
            found.tools.append(tool)


def _name_of(tool: Any) -> str:
    declaration = declaration_of(tool)
    declared = declaration.options.get("name") if declaration else None
    return str(getattr(tool, "name", None) or declared or getattr(tool, "__name__", ""))


def _by_name(items: Iterable[Any], kind: str, errors: list[LoadError]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for item in items:
        if (first := named.setdefault(item.name, item)) is not item:
            cause = f"The {kind} {item.name} is already defined in {first.source}. Rename one."
            errors.append(LoadError(item.source, getattr(item, "line", None), cause))
    return named
