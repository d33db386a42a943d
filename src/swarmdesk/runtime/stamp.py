"""What changes from turn to turn goes into the user's message, so that the prompt can be cached."""

from swarmdesk.core import clock
from swarmdesk.core.settings import Settings
from swarmdesk.store.journal import Journal


def stamp(settings: Settings, journal: Journal, *, first: bool) -> str:
    """The lines added to a message. `first` is the message that opens a conversation."""
    return f"[Now: {clock.now(settings)}]"
