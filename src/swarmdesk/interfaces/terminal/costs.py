"""/cost: what a thread and the day have cost."""

from swarmdesk.core.text import counted
from swarmdesk.interfaces.terminal.screen import dollars
from swarmdesk.runtime.desk import Desk


def costs(desk: Desk, thread_id: str | None) -> dict[str, str]:
    """The lines to show, by their labels."""
    settings, history = desk.settings, desk.history
    steps = [step for step in history.steps(thread_id or "") if step.model]
    days = history.spending(since=settings.today().isoformat())
    thread = _spending(
        sum(step.cost or 0.0 for step in steps),
        sum(step.input_tokens + step.output_tokens for step in steps),
        sum(step.input_tokens + step.output_tokens for step in steps if step.cost is None),
    )
    today = _spending(
        sum(day["cost"] for day in days),
        sum(day["tokens"] for day in days),
        sum(day["unpriced_tokens"] for day in days),
    )
    turn = dollars(settings.number("SWARMDESK_MAX_RUN_COST"))
    day = dollars(settings.number("SWARMDESK_MAX_DAY_COST"))
    return {"This thread": thread, "Today": today, "Limits": f"{turn} a turn, {day} a day"}


def _spending(cost: float, tokens: int, unpriced: int) -> str:
    if not unpriced:
        return f"{dollars(cost)} for {counted(tokens, 'token')}"
    known = f"{_spending(cost, tokens - unpriced, 0)}, and " if tokens > unpriced else ""
    return f"{known}{counted(unpriced, 'token')} at an unknown price"
