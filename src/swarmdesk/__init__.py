"""Swarmdesk: a team of agents that can be left alone with your accounts.

Names are imported on first use, so that importing the package costs nothing.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agency_swarm import Agency, Handoff, SendMessage

    from swarmdesk.apps import connections, mail, people, scheduling, slack
    from swarmdesk.call import current_call
    from swarmdesk.core import clock, events
    from swarmdesk.core.effects import Intent, Preview
    from swarmdesk.core.errors import OutcomeUnknownError, SwarmdeskError, ToolError
    from swarmdesk.core.results import ToolResult
    from swarmdesk.interfaces.cli import run_agency
    from swarmdesk.research import web
    from swarmdesk.routines import schedules
    from swarmdesk.runtime.agent import Agent
    from swarmdesk.runtime.desk import Desk
    from swarmdesk.runtime.turn import Turn
    from swarmdesk.tools import discovery, output
    from swarmdesk.tools.functions import tool
    from swarmdesk.workspace import code, files, memory, planning

__version__ = "0.1.0"

# Where each public name lives: a module, or `module:name`.
_PUBLIC = {
    "Agency": "agency_swarm:Agency",
    "Agent": "swarmdesk.runtime.agent:Agent",
    "Desk": "swarmdesk.runtime.desk:Desk",
    "Handoff": "agency_swarm:Handoff",
    "Intent": "swarmdesk.core.effects:Intent",
    "OutcomeUnknownError": "swarmdesk.core.errors:OutcomeUnknownError",
    "Preview": "swarmdesk.core.effects:Preview",
    "SendMessage": "agency_swarm:SendMessage",
    "SwarmdeskError": "swarmdesk.core.errors:SwarmdeskError",
    "ToolError": "swarmdesk.core.errors:ToolError",
    "ToolResult": "swarmdesk.core.results:ToolResult",
    "Turn": "swarmdesk.runtime.turn:Turn",
    "clock": "swarmdesk.core.clock",
    "connections": "swarmdesk.apps.connections",
    "current_call": "swarmdesk.call:current_call",
    "discovery": "swarmdesk.tools.discovery",
    "events": "swarmdesk.core.events",
    "files": "swarmdesk.workspace.files",
    "output": "swarmdesk.tools.output",
    "code": "swarmdesk.workspace.code",
    "memory": "swarmdesk.workspace.memory",
    "planning": "swarmdesk.workspace.planning",
    "mail": "swarmdesk.apps.mail",
    "scheduling": "swarmdesk.apps.scheduling",
    "slack": "swarmdesk.apps.slack",
    "people": "swarmdesk.apps.people",
    "web": "swarmdesk.research.web",
    "schedules": "swarmdesk.routines.schedules",
    "run_agency": "swarmdesk.interfaces.cli:run_agency",
    "tool": "swarmdesk.tools.functions:tool",
}
_NEED_THE_FRAMEWORK = {"Agency", "Agent", "Handoff", "SendMessage"}

__all__ = [
    "Agency",
    "Agent",
    "Desk",
    "Handoff",
    "Intent",
    "OutcomeUnknownError",
    "Preview",
    "SendMessage",
    "SwarmdeskError",
    "ToolError",
    "ToolResult",
    "Turn",
    "clock",
    "code",
    "connections",
    "current_call",
    "discovery",
    "events",
    "files",
    "mail",
    "memory",
    "output",
    "people",
    "planning",
    "run_agency",
    "schedules",
    "scheduling",
    "slack",
    "tool",
    "web",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _PUBLIC:
            raise AttributeError(f"module 'swarmdesk' has no attribute {name!r}")
        if name in _NEED_THE_FRAMEWORK:
            importlib.import_module("swarmdesk.core.framework").prepare()
        module, _, attribute = _PUBLIC[name].partition(":")
        found = importlib.import_module(module)
        return getattr(found, attribute) if attribute else found
