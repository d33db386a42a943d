"""Git worktrees, kept in `.worktrees/` of their repository so that they lie in the workspace."""

import re
from typing import Literal

from swarmdesk.call import current_call
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult
from swarmdesk.sandbox.code.commands import workspace_folder
from swarmdesk.sandbox.session import Workload, run_to_end

Action = Literal["list", "add", "remove"]

_SECONDS = 300
_BRANCH = re.compile(r"\w[\w.+-]*(/\w[\w.+-]*)*")
# $1 is the branch, $2 its folder and $3 the base. No `prune`: to git in the sandbox, the user's
# worktrees outside the workspace look deleted.
_AT_THE_TOP = """set -e
common=$(git rev-parse --git-common-dir)
cd "$common/.."
"""
_SCRIPTS: dict[Action, str] = {
    "list": "",
    "add": """mkdir -p .worktrees
[ -e .worktrees/.gitignore ] || echo '*' > .worktrees/.gitignore
if [ -z "$3" ] && git show-ref --quiet --verify "refs/heads/$1"
then git worktree add "$2" "$1"
else git worktree add --no-track -b "$1" "$2" "${3:-HEAD}"
fi
""",
    "remove": 'git worktree remove "$2"\n',
}
_LIST = "git worktree list | sed 's/ prunable$/ (outside the workspace, or deleted)/'"


async def run_worktree(
    action: Action, path: str, branch: str | None, base: str | None
) -> ToolResult:
    """List, add or remove a worktree, with git in the sandbox."""
    if action != "list" and not _BRANCH.fullmatch(branch or ""):
        raise ToolError(f"To {action} a worktree, give `branch` a name such as fix-login.")
    if base and (base.startswith("-") or "\0" in base):
        raise ToolError(f"{base!r} is not a branch or a commit. Give `base` one that exists.")
    place = f".worktrees/{(branch or '').replace('/', '-')}"
    script = _AT_THE_TOP + _SCRIPTS[action] + _LIST
    command = ["/bin/sh", "-c", script, "worktree", branch or "", place, base or ""]
    call = current_call()
    workload = Workload(command=command, folder=workspace_folder(call, path))
    return await run_to_end(call, workload, _SECONDS)
