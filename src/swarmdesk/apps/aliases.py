"""Names that stand for one action, so that a deny rule cannot be dodged by taking another."""

_SEND_MAIL = ("SendEmail", "GMAIL_SEND_EMAIL")
_POST_TO_SLACK = ("SendSlackMessage", "SLACK_SEND_MESSAGE")

SAME_ACTION: tuple[tuple[str, ...], ...] = (
    _SEND_MAIL,
    _POST_TO_SLACK,
    ("SendDraft", "GMAIL_SEND_DRAFT"),
    ("DraftEmail", "GMAIL_CREATE_EMAIL_DRAFT"),
    ("FindEmails", "GMAIL_FETCH_EMAILS"),
    ("ReadEmail", "GMAIL_FETCH_MESSAGE_BY_MESSAGE_ID"),
    ("ListEvents", "GOOGLECALENDAR_EVENTS_LIST"),
    ("CreateCalendarEvent", "GOOGLECALENDAR_CREATE_EVENT"),
)

# Narrower actions: denying the value denies the key too, but not the other way round.
A_KIND_OF: dict[str, tuple[str, ...]] = {
    "SendDraft": _SEND_MAIL,
    "GMAIL_REPLY_TO_THREAD": _SEND_MAIL,
    "GMAIL_FORWARD_MESSAGE": _SEND_MAIL,
    "SLACK_CHAT_POST_MESSAGE": _POST_TO_SLACK,
    "SLACK_SCHEDULE_MESSAGE": _POST_TO_SLACK,
    "SLACK_SEND_EPHEMERAL_MESSAGE": _POST_TO_SLACK,
    "SLACK_SEND_ME_MESSAGE": _POST_TO_SLACK,
}

SAME_ARGUMENT: tuple[tuple[str, ...], ...] = (
    ("body", "message_body", "additional_text"),
    ("text", "markdown_text"),
    ("title", "summary"),
)


def names_of(tool: str) -> set[str]:
    """Every name under which a rule may refer to this tool."""
    names = {tool}.union(*(group for group in SAME_ACTION if tool in group))
    return names.union(*(A_KIND_OF.get(name, ()) for name in names))


def argument_names(argument: str) -> set[str]:
    return {argument}.union(*(group for group in SAME_ARGUMENT if argument in group))


def is_message(tool: str) -> bool:
    return not names_of(tool).isdisjoint(_SEND_MAIL + _POST_TO_SLACK)
