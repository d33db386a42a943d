"""The far ends of the wire, on loopback, for Swarmdesk's tests and for yours."""

from swarmdesk.testing.composio import ActionError, ComposioStandIn, Execution
from swarmdesk.testing.model import ScriptedModel, SeenRequest
from swarmdesk.testing.office import Office
from swarmdesk.testing.replies import Fault, Slow, call
from swarmdesk.testing.tools import run_tool

__all__ = [
    "ActionError",
    "ComposioStandIn",
    "Execution",
    "Fault",
    "Office",
    "ScriptedModel",
    "SeenRequest",
    "Slow",
    "call",
    "run_tool",
]
