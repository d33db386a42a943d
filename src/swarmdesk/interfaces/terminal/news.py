"""What happened while the user was away, for the start of the chat."""

from rich.text import Text

from swarmdesk.interfaces.terminal.screen import Screen, counted
from swarmdesk.runtime.desk import Desk


def gather(screen: Screen, desk: Desk, *, but_for: str | None) -> list[Text]:
    """`but_for` is the thread that is about to be opened anyway."""
    lines = []
    if waiting := [each for each in desk.approvals() if each.thread != but_for]:
        text = f"{counted(len(waiting), 'action')} waiting for your approval: see /approvals."
        lines += screen.wrap(Text(text, "warning"))
    return lines
