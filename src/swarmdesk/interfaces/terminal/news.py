"""What happened while the user was away, for the start of the chat."""

from rich.text import Text

from swarmdesk.interfaces.terminal import markdown
from swarmdesk.interfaces.terminal.screen import Screen, age, brief, counted
from swarmdesk.routines.notices import Notice, Notices
from swarmdesk.runtime.desk import Desk

_MOST_NOTICES = 6
_MOST_LINES = 6
_MARKS = {"result": ("✓", "good"), "failed": ("✗", "bad")}


def tell(screen: Screen, desk: Desk, *, but_for: str | None) -> None:
    """`but_for` is the thread that is about to be opened anyway."""
    _routines(screen, Notices(desk))
    if waiting := [each for each in desk.approvals() if each.thread != but_for]:
        text = f"{counted(len(waiting), 'action')} waiting for your approval: see /approvals."
        screen.say(text, "warning")


def _routines(screen: Screen, notices: Notices) -> None:
    """The latest of each kind for each routine, problems first. The rest stay unseen."""
    groups: dict[tuple[str, str], list[Notice]] = {}
    for notice in notices.unseen():
        alike = notice.routine if notice.kind in ("result", "failed", "limit") else None
        if notice.kind != "waiting":  # The approvals speak for themselves.
            groups.setdefault((notice.kind, alike or notice.id), []).append(notice)
    ordered = sorted(groups.values(), key=lambda group: group[0].kind == "result")
    for group in ordered[:_MOST_NOTICES]:
        screen.print([*_lines(screen, group[-1], len(group) - 1), Text()])
        notices.mark_seen(notice.id for notice in group)
    if rest := sum(map(len, ordered[_MOST_NOTICES:])):
        screen.say(f"`swarmdesk news` has {rest} more.", "quiet")


def _lines(screen: Screen, notice: Notice, earlier: int) -> list[Text]:
    mark = _MARKS.get(notice.kind, ("!", "warning"))
    when = age(notice.created) + (f", and {counted(earlier, 'time')} before" if earlier else "")
    heading = screen.row(Text.assemble("  ", mark, " ", brief(notice.title, "bold")), when)
    body = [line for line in markdown.render(screen, notice.text, [], screen.width - 4) if line]
    if notice.kind == "result" and len(body) > _MOST_LINES:
        body[_MOST_LINES:] = [Text("…", "quiet")]
    if notice.thread:
        body.append(brief(f"/threads {notice.thread}", "quiet"))
    return [heading, *(Text.assemble("    ", line) for line in body)]
