"""`--practice`: the real agents against an office on loopback."""

from swarmdesk.core.errors import UsageError
from swarmdesk.runtime.desk import Desk


def practice_desk(real: Desk) -> Desk:
    raise UsageError("This version has no practice office. Leave out --practice.")
