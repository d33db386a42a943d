"""Shell commands and uv."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

from swarmdesk.call import Call, current_call
from swarmdesk.core.concurrency import in_thread
from swarmdesk.core.effects import Intent, Preview
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult
from swarmdesk.sandbox import uv
from swarmdesk.sandbox.backends import choose_backend
from swarmdesk.sandbox.limits import LONGEST_TIMEOUT
from swarmdesk.sandbox.session import Workload, run_to_end
from swarmdesk.workspace import paths
from swarmdesk.workspace.code_changes import beyond_undo

TOOL_TIMEOUT = LONGEST_TIMEOUT + 900
"""For `ToolConfig.timeout`: above a call's own, which ends with the output so far."""
_LONGEST_COMMAND = 100_000
_BASH_OR_SH = 'command -v bash >/dev/null && exec bash -c "$0"; exec sh -c "$0"'
_WANTED_THE_NETWORK = re.compile(
    r"resolve host|name resolution|network is unreachable|network.{0,20} disabled|EAI_AGAIN"
    r"|Name or service not known|connection refused|n't connect to server",
    re.IGNORECASE,
)
_WAS_REFUSED = re.compile(r"Read-only file system|Device or resource busy")
_MET_A_LIMIT = re.compile(r"File (size limit|too large)|MemoryError|allocate memory|out of memory")
_FETCHES = re.compile(
    r"(add|remove|sync|lock|export|tree|build|publish|pip (install|sync|compile)|tool (run|install))\b"
    r"|run .*--with\b"
)


def describe(text: str, *, network: bool = False, path: str = ".") -> Intent:
    """The intent of running `text`, which is a command or a script."""
    call = current_call()
    backend = choose_backend(call.settings)
    fields = {
        "sandbox": backend.name,
        "network": "on" if network or not backend.isolates else "off",
    }
    if path != ".":
        fields["folder"] = path
    warnings = [] if backend.isolates else ["It can read and change all that you can."]
    reasons = ["It wants the network, and could send the workspace's files out."] if network else []
    if warning := beyond_undo(call):
        reasons.append(warning)
    return Intent(
        sandboxed=backend.isolates,
        ask=" ".join(reasons) or None,
        preview=Preview("command", "Run code", fields, text, warnings),
        urls=(),
    )


async def run_shell(command: str, timeout: float, *, network: bool = False) -> ToolResult:
    """Run a command in the workspace, under bash if there is one."""
    _check(command)
    workload = Workload(command=["/bin/sh", "-c", _BASH_OR_SH, command], network=network)
    return await _run(current_call(), workload, timeout)


def uv_needs_network(uv_command: str) -> bool:
    """Whether this uv command would download."""
    words = _uv_words(uv_command)
    local = {"--offline", "--no-index", "--help", "-h"}.intersection(words)
    return not local and bool(_FETCHES.match(" ".join(words)))


async def run_uv(uv_command: str, path: str, timeout: float, *, network: bool) -> ToolResult:
    """Run uv in a folder of the workspace, fetching uv first if it is missing."""
    call = current_call()
    words = _uv_words(uv_command)
    folder = workspace_folder(call, path)
    if not (await in_thread(lambda: choose_backend(call.settings))).image:
        await in_thread(lambda: uv.ensure_uv(call))
    # An index's address may hold a password, so it goes only where the user has approved.
    index = uv.index_settings(call.settings) if network else {}
    workload = Workload(command=["uv", *words], folder=folder, network=network, environment=index)
    return await _run(call, workload, timeout)


def workspace_folder(call: Call, text: str) -> Path:
    """The folder that a text names. It raises for one outside the workspace."""
    settings = call.settings
    folder = paths.resolve(settings, text)
    if not paths.is_inside(settings, folder) or not folder.is_dir():
        raise ToolError(f"{text} is not a folder in the workspace. Name one that is.")
    return folder


async def _run(call: Call, workload: Workload, timeout: float) -> ToolResult:
    result = await run_to_end(call, workload, min(timeout, LONGEST_TIMEOUT))
    if not result.is_error or result.metadata["sandbox"] == "none":
        return result
    if not workload.network and _WANTED_THE_NETWORK.search(result.content):
        hint = "The sandbox has no network. If it is needed, call again with network=true."
    elif _WAS_REFUSED.search(result.content):
        hint = "Only the workspace is writable, apart from git's config and hooks and the agency."
    elif _MET_A_LIMIT.search(result.content):
        hint = "The user can raise SWARMDESK_SANDBOX_MEMORY_MB or SWARMDESK_SANDBOX_FILE_MB."
    else:
        return result
    return replace(result, content=f"{result.content}\n[{hint}]")


def _uv_words(uv_command: str) -> list[str]:
    _check(uv_command)
    try:
        words = shlex.split(uv_command)
    except ValueError as error:
        raise ToolError(f"That is not a command for uv ({error}). Check its quotes.") from error
    return words[1:] if words[:1] == ["uv"] else words


def _check(command: str) -> None:
    if not command.strip() or "\0" in command:
        raise ToolError("The command is empty, or holds a NUL character. Give another.")
    if len(command.encode("utf-8", "replace")) > _LONGEST_COMMAND:
        raise ToolError(
            f"The command is over {_LONGEST_COMMAND:,} bytes. Save it as a script, and run that."
        )
