"""What the agency's code tools call."""

from swarmdesk.workspace.code.commands import (
    TOOL_TIMEOUT,
    describe,
    run_shell,
    run_uv,
    uv_needs_network,
)
from swarmdesk.workspace.code.python import run_python
from swarmdesk.workspace.code.worktrees import run_worktree

__all__ = [
    "TOOL_TIMEOUT",
    "describe",
    "run_python",
    "run_shell",
    "run_uv",
    "run_worktree",
    "uv_needs_network",
]
