"""An approval, drawn as the thing itself. Nothing in it is cut, and no line can leave its margin."""

from collections.abc import Mapping
from typing import Any

from rich.text import Text

from swarmdesk.core.text import one_line
from swarmdesk.interfaces.terminal.screen import Screen, brief, plain
from swarmdesk.store.records import Approval

_KINDS = {
    "mail": "Mail",
    "event": "Calendar",
    "message": "Message",
    "command": "Command",
    "diff": "File change",
    "plan": "Plan",
    "routine": "Routine",
}
_DIFF = {"+": "good", "-": "bad", "@": "accent"}
_EDGE = Text("  │ ", "warning")
# In code it matters whether a line ends or is merely folded.
_FOLD = Text.assemble(_EDGE, ("↪ ", "quiet"))


def card(
    screen: Screen, approval: Approval, place: str = "", preview: Mapping[str, Any] | None = None
) -> list[Text]:
    """`place` is its number among several. `preview` stands in for the approval's own."""
    preview = preview or approval.preview
    title = one_line(preview["title"] or _KINDS.get(preview["kind"], approval.name))
    heading = Text.assemble((f"{place}  " if place else "", "warning"), (title, "bold"))
    fields = screen.columns(
        ((plain(one_line(k), "quiet"), plain(str(v))) for k, v in preview["fields"].items()), _EDGE
    )
    lines = [*screen.wrap(heading, Text("  ╭ ", "warning"), _EDGE), *fields]
    if preview["body"]:
        lines += [_rule(screen), *_body(screen, preview["kind"], preview["body"])]
    lines.append(_rule(screen))
    if len(lines) > screen.height - 8:
        note = f"This is {len(lines)} lines long. Scroll up to read all of it."
        lines += screen.wrap(Text(note, "warning"), _EDGE, _EDGE)
        lines += fields if len(fields) < screen.height // 2 else []
    for warning in preview["warnings"]:
        lines += screen.wrap(plain(one_line(warning), "bold yellow"), _EDGE + "! ", _EDGE + "  ")
    lines += screen.wrap(plain(one_line(approval.reason)), _EDGE, _EDGE)
    origin = brief(f"{approval.name}, asked by {approval.agent}", "quiet")
    return [*lines, *screen.wrap(origin, Text("  ╰ ", "warning"))]


def quoted(screen: Screen, title: str, body: str, remark: str) -> list[Text]:
    """A card for a text that is not a call."""
    return [
        *screen.wrap(brief(title, "bold"), Text("  ╭ ", "warning"), _EDGE),
        *_body(screen, "text", body),
        *screen.wrap(Text(remark, "quiet"), Text("  ╰ ", "warning")),
    ]


def _rule(screen: Screen) -> Text:
    return Text(f"  ├{'─' * (screen.width - 3)}", "warning")


def _body(screen: Screen, kind: str, body: str) -> list[Text]:
    text = plain(body.removesuffix("\n"))
    if kind not in ("diff", "command"):
        return screen.wrap(text, _EDGE, _EDGE)
    lines = []
    for line in text.split(allow_blank=True):
        line.stylize(_DIFF.get(line.plain[:1], "") if kind == "diff" else "bold")
        first, *rest = line.wrap(screen.console, screen.width - _FOLD.cell_len, overflow="fold")
        lines += [Text.assemble(_EDGE, first), *(Text.assemble(_FOLD, part) for part in rest)]
    return lines
