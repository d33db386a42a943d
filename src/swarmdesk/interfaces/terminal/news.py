"""What happened while the user was away, and what comes due while the chat is open."""

from rich.text import Text

from swarmdesk.core.text import counted
from swarmdesk.interfaces.terminal import markdown, memories
from swarmdesk.interfaces.terminal.screen import Screen, age, brief
from swarmdesk.runtime.desk import Desk
from swarmdesk.store.notifications import Notification

_MOST_NOTICES = 6
_MOST_LINES = 6
_MARKS = {"result": ("✓", "good"), "failed": ("✗", "bad")}


class News:
    """Gathered behind the prompt. Nothing counts as seen until it has been told."""

    def __init__(self, screen: Screen, desk: Desk, *, but_for: str | None) -> None:
        """`but_for` is the thread that is about to be opened anyway."""
        self._screen = screen
        self._notifications = desk.notifications
        groups = _grouped(self._notifications.unseen())
        self._told: list[str] = []
        self.lines: list[Text] = []
        for group in groups[:_MOST_NOTICES]:
            self.lines += [*_lines(screen, group[-1], len(group) - 1), Text()]
            # Each result is news of its own, while failures in a row tell the same.
            self._told += [each.id for each in (group[-1:] if group[0].kind == "result" else group)]
        if rest := sum(map(len, groups)) - len(self._told):
            self.lines += screen.wrap(Text(f"`swarmdesk news` has {rest} more.", "quiet"))
        if waiting := sum(each.thread != but_for for each in desk.approvals()):
            text = f"{counted(waiting, 'action')} waiting for your approval: see /approvals."
            self.lines += screen.wrap(Text(text, "warning"))
        if asked := sum(each.thread != but_for for each in desk.questions()):
            text = f"{counted(asked, 'question')} waiting for your answer: see /approvals."
            self.lines += screen.wrap(Text(text, "warning"))
        if reminder := memories.reminder(desk):
            self.lines += screen.wrap(Text(reminder, "warning"))

    def tell(self) -> None:
        self._screen.print(self.lines)
        if self._told:
            self._notifications.mark_seen(self._told)


def has_news(desk: Desk) -> bool:
    """Whether there is something that cannot wait for the next start."""
    return bool(_timely(desk))


def tell_news(screen: Screen, desk: Desk) -> None:
    """Show the reminders that have come due."""
    found = _timely(desk)
    for notification in found:
        screen.print([Text(), *_lines(screen, notification, 0)])
    if found:
        desk.notifications.mark_seen(each.id for each in found)


def _timely(desk: Desk) -> list[Notification]:
    # A routine's results wait for the next start, and for the phone. These are the chat's own.
    return [
        each for each in desk.notifications.unseen() if each.routine is None and each.thread is None
    ]


def _grouped(notifications: list[Notification]) -> list[list[Notification]]:
    """A routine's repeats together, and problems first."""
    groups: dict[tuple[str, str], list[Notification]] = {}
    for notification in notifications:
        alike = notification.routine if notification.kind in ("result", "failed", "limit") else None
        if notification.kind != "waiting":  # The approvals speak for themselves.
            groups.setdefault((notification.kind, alike or notification.id), []).append(
                notification
            )
    return sorted(groups.values(), key=lambda group: group[0].kind == "result")


def _lines(screen: Screen, notification: Notification, earlier: int) -> list[Text]:
    mark = _MARKS.get(notification.kind, ("!", "warning"))
    when = age(notification.created) + (
        f", and {counted(earlier, 'time')} before" if earlier else ""
    )
    heading = screen.row(Text.assemble("  ", mark, " ", brief(notification.title, "bold")), when)
    body = [
        line for line in markdown.render(screen, notification.text, [], screen.width - 4) if line
    ]
    if notification.kind == "result" and len(body) > _MOST_LINES:
        body[_MOST_LINES:] = [Text("…", "quiet")]
    if notification.thread:
        body.append(brief(f"/threads {notification.thread}", "quiet"))
    return [heading, *(Text.assemble("    ", line) for line in body)]
