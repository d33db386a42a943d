"""Composio's own mail, calendar and Slack actions, held to the standard of our tools.

Each is described with whatever our tool would look up: the people it really reaches, and what
makes it a repeat.
"""

import contextlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from swarmdesk.apps import times
from swarmdesk.apps.accounts import PROVIDERS
from swarmdesk.apps.aliases import names_of, plain_slug
from swarmdesk.apps.composio.client import App, Json
from swarmdesk.apps.mail import compose, delivery, outgoing
from swarmdesk.apps.mail.mailbox import Mailbox, mailbox_of
from swarmdesk.apps.mail.records import PURGED, Outgoing
from swarmdesk.apps.scheduling import booking
from swarmdesk.apps.scheduling.calendar import Calendar, calendar_of
from swarmdesk.apps.scheduling.records import PRIMARY, Event
from swarmdesk.apps.slack import posts
from swarmdesk.apps.slack.directory import Directory
from swarmdesk.call import Call
from swarmdesk.core.addresses import addresses, recipients_in
from swarmdesk.core.effects import Intent, Preview
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import to_json
from swarmdesk.formats import mail_text
from swarmdesk.formats.html import to_text

_BODIES = ("body", "message_body")
_EVENT_CHANGES = {
    "MoveCalendarEvent",
    "UpdateCalendarEvent",
    "CancelCalendarEvent",
    "AnswerInvitation",
}


def describe(call: Call, app: App, slug: str, arguments: Json) -> Intent:
    """A raw action that is no read."""
    names = names_of(slug)
    if "SendDraft" in names:
        draft_id = _first_text(arguments, "draft_id", "message_id")
        return outgoing.describe_draft(call, mailbox_of(call, app), draft_id)
    shown = {name: v if isinstance(v, str) else to_json(v) for name, v in arguments.items()}
    if "Account" in shown:  # It must not pose as the line that names who acts.
        shown["Account (an argument)"] = shown.pop("Account")
    preview = Preview(title=slug, fields=shown)
    if "SendEmail" in names:
        return _mail(call, mailbox_of(call, app), slug, arguments, preview)
    if "SendSlackMessage" in names:
        return _post(call, app, arguments, preview)
    if "CreateCalendarEvent" in names and (event := calendar_of(call, app).booked_by(arguments)):
        return app.intent(call, preview, content=booking.content(event), plan=event)
    if names & _EVENT_CHANGES and "event_id" in arguments:
        return _event_change(call, calendar_of(call, app), arguments, preview)
    added = to_json([arguments.get(name) for name in ("add_label_ids", "addLabelIds")]).upper()
    if "OrganizeEmails" in names and any(f'"{label}"' in added for label in PURGED):
        return app.intent(call, preview, ask="Gmail deletes mail with that label after 30 days.")
    return app.intent(call, preview)


def run(call: Call, app: App, slug: str, arguments: Json) -> Any:
    """Run what `describe` showed."""
    if arguments.get("is_html") is True and app.app in PROVIDERS["mail"]:
        bodies = [name for name in _BODIES if isinstance(arguments.get(name), str)]
        arguments = arguments | {
            name: mail_text.with_paragraphs(arguments[name]) for name in bodies
        }

    def action() -> Any:
        return app.execute(slug, arguments, read=False)

    plan = call.intent.plan
    if isinstance(plan, outgoing.Plan):
        return delivery.watched(call, plan.mailbox, plan.outgoing, action)
    if slug == "SLACK_SEND_MESSAGE" and isinstance(arguments.get("channel"), str):
        return posts.post_once(call, app, action, arguments)
    if isinstance(plan, Event):
        calendar = calendar_of(call, app)
        reply = booking.create_once(call, calendar, plan, action)
        invited = bool(recipients_in(arguments))
        booking.record_created(
            call, calendar, calendar.created_by(reply, plan), plan, invited=invited
        )
        return reply
    return action()


def _mail(call: Call, mailbox: Mailbox, slug: str, arguments: Json, preview: Preview) -> Intent:
    body = _first_text(arguments, *_BODIES, "additional_text", "comment")
    topic = _first_text(arguments, "thread_id", "message_id", "subject")
    recipients = recipients_in(arguments)
    fields = dict(preview.fields)
    doubt = None
    if "REPLY" in slug:
        if last := mailbox.answered_by(arguments):
            fields["In the thread"], topic = last.subject, last.thread or topic
        if recipients.keys().isdisjoint(("recipient_email", "to")):
            # With nobody named, the answer may go to whoever the thread says.
            implied = compose.reply_addresses(last) if last else []
            if last and "ALL" in slug:
                implied += [*last.addresses("to"), *last.addresses("cc")]
            recipients["recipient_email"] = [(each,) for each in implied]
            fields["To"] = ", ".join(implied) or "not known"
            if not implied:
                doubt = "The thread could not be read, so its people are not known."
    elif "FORWARD" in slug:
        with contextlib.suppress(ToolError):
            fields |= outgoing.forwarded_fields(mailbox.fetch(topic))
    elif not recipients and plain_slug(slug).startswith("OUTLOOK_"):
        doubt = "It can make mail go out, and nobody can tell to whom."
    text = to_text(body) if arguments.get("is_html") else body
    everyone = []
    for people in recipients.values():
        everyone += [spellings[0] for spellings in people]
    warnings = times.date_warnings(f"{topic}\n{body}", call.settings.timezone)
    sent = Outgoing(to=everyone, subject=_first_text(arguments, "subject"), text=text)
    return mailbox.account.intent(
        call,
        replace(preview, kind="mail", fields=fields, warnings=warnings),
        recipients=recipients,
        content=compose.content(call.settings, topic, text),
        insist=doubt,
        plan=outgoing.Plan(mailbox, sent),
    )


def _post(call: Call, app: App, arguments: Json, preview: Preview) -> Intent:
    directory = Directory(app, call.notes)
    recipients = recipients_in(arguments)
    fields = dict(preview.fields)
    doubt = None
    for name in recipients.keys() & {"channel", "channel_id", "channels"}:
        places = []
        for given in (each.strip().lstrip("#") for each in str(arguments.get(name)).split(",")):
            place, unnamed = posts.for_rules(call, directory, directory.channel(given))
            places.append(place)
            doubt = doubt or unnamed
        if isinstance(arguments.get(name), str):
            recipients[name] = [place.spellings for place in places]
            fields[name] = ", ".join(map(str, places))
    text = _first_text(arguments, "markdown_text", "text")
    warnings = times.date_warnings(text, call.settings.timezone)
    whole = to_json(arguments)
    crowd = posts.CALLS_EVERYONE.search(whole) or '"type": "broadcast"' in whole
    return app.intent(
        call,
        replace(preview, kind="message", fields=fields, warnings=warnings),
        recipients=recipients,
        content=posts.content(text or whole, arguments.get("thread_ts")),
        ask="It alerts everyone in the channel." if crowd else None,
        insist=doubt,
    )


def _event_change(call: Call, calendar: Calendar, arguments: Json, preview: Preview) -> Intent:
    name = arguments.get("calendar_id") or PRIMARY
    event = None
    with contextlib.suppress(ToolError):
        event = calendar.find(name, str(arguments.get("event_id")), call.settings.timezone)
    if event is None:
        warning = "The event could not be read, so its guests are not known."
        return calendar.account.intent(call, replace(preview, warnings=[warning]))
    everyone = dict.fromkeys(
        [*addresses(arguments.get("attendees")), *map(str.lower, event.addresses)]
    )
    fields = {**preview.fields, "Event": f"{event.title}, {event.when}"}
    fields |= {"Guests": ", ".join(everyone)} if everyone else {}
    return calendar.account.intent(
        call,
        replace(preview, kind="event", fields=fields),
        recipients={**recipients_in(arguments), "attendees": [(each,) for each in everyone]},
    )


def _first_text(arguments: Mapping[str, Any], *names: str) -> str:
    return next((str(arguments[name]) for name in names if arguments.get(name)), "")
