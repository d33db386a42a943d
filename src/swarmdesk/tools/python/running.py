"""Calling a tool's own code, in such a way that its timeout holds whatever the code does."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from swarmdesk.call import Call
from swarmdesk.core.concurrency import call_either
from swarmdesk.core.settings import builtin_agency
from swarmdesk.core.side_loop import SideLoop


async def call_tool_code(
    call: Call, function: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    """Sync code gets a thread, and async code of the user's the run's side loop."""
    if not inspect.iscoroutinefunction(function) or _is_built_in(function):
        return await call_either(function, *args, **kwargs)
    return await call.resources.get("side loop", SideLoop).run(lambda: function(*args, **kwargs))


def _is_built_in(function: Callable[..., Any]) -> bool:
    code = getattr(function, "__code__", None)
    return code is not None and code.co_filename.startswith(_built_in_folders())


@functools.cache
def _built_in_folders() -> tuple[str, ...]:
    names = ("virtual_assistant", "researcher", "shared_tools")
    return tuple(str(builtin_agency() / name) for name in names)
