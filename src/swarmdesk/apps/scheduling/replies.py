"""Cancelling an event, and answering an invitation."""

from swarmdesk.apps.outcomes import approved_plan
from swarmdesk.apps.scheduling import clashes, invitations, targets
from swarmdesk.apps.scheduling.targets import Plan, Reach
from swarmdesk.call import current_call
from swarmdesk.core.effects import Intent
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult


def cancelling(
    event_id: str, calendar: str, *, applies_to: Reach = "this", account: str | None = None
) -> Intent:
    """Describes `cancel`."""
    call = current_call()
    target = targets.find_target(
        call, event_id, calendar, account, call.settings.timezone, applies_to
    )
    cautions = [] if target.calendar.restores or target.splits else ["Undo cannot bring it back."]
    return targets.describe(call, "Cancel an event", Plan(target), {}, cautions=cautions)


def cancel(event_id: str, calendar: str) -> ToolResult:
    """Cancel what `cancelling` showed."""
    call = current_call()
    plan = approved_plan(call, Plan)
    target, event = plan.target, plan.target.changed
    if target.splits:
        saved = targets.end_series(call, plan)
    else:
        saved = plan.once(call, lambda: target.calendar.delete(event), lambda now: now is None)
        targets.record_change(call, target.calendar, event, None, saved)
    when = f", {event.when}" if target.was_read and not event.recurrence else ""
    return plan.result(f"Cancelled {target.name}{when}.", saved.warning)


def answering(
    event_id: str, response: str, calendar: str, *, note: str = "", account: str | None = None
) -> Intent:
    """Describes `answer`."""
    call = current_call()
    target = targets.find_target(call, event_id, calendar, account, call.settings.timezone)
    event = target.event
    fields = {"Answer": response}
    warnings: list[str] = []
    if target.was_read and event.response is None:
        raise ToolError(
            "The user is not on that event's guest list, so there is nothing to answer."
        )
    if target.was_read and response != "declined":
        warnings, _ = clashes.warnings_for(call, target.calendar, event, but=event.id)
    if note and not target.calendar.takes_notes():
        mailbox = invitations.sender_for(call, target.calendar.account.owner)
        if mailbox is None or not event.organizer:
            raise ToolError(
                "This calendar passes on no note, and it cannot go by mail to the organizer. "
                "Answer without one, or connect a mailbox."
            )
        fields["The note goes"] = f"by mail from {mailbox.account.label} to {event.organizer}"
    return targets.describe(
        call, "Answer an invitation", Plan(target, warnings=warnings), fields, body=note
    )


def answer(event_id: str, response: str, calendar: str, *, note: str = "") -> ToolResult:
    """Give the answer that `answering` showed."""
    call = current_call()
    plan = approved_plan(call, Plan)
    opened, event = plan.target.calendar, plan.target.event
    by_mail = bool(note) and not opened.takes_notes()
    saved = plan.once(
        call,
        lambda: opened.answer(event, response, "" if by_mail else note),
        lambda now: now is not None and now.response == response,
    )
    # No answer can be unsaid, only changed.
    if event.response not in (None, "needsAction", response):
        about = {"id": event.id, "calendar": event.calendar, "title": event.title}
        opened.account.record(call, "answer", **about, before=event.response, after=response)
    trouble = ""
    if by_mail:
        mailbox = invitations.sender_for(call, opened.account.owner)
        trouble = invitations.mail(
            mailbox, [event.organizer or ""], response.capitalize(), event, note
        )
    when = f", {event.when}" if plan.target.was_read else ""
    return plan.result(f"Answered {plan.target.name}{when}: {response}.", saved.warning, trouble)
