"""Names that stand for one action, so that a deny rule cannot be dodged by taking another."""

_SEND_MAIL = ("SendEmail", "GMAIL_SEND_EMAIL")
_POST_TO_SLACK = ("SendSlackMessage", "SLACK_SEND_MESSAGE")
_FIND_MAIL = ("FindEmails", "GMAIL_FETCH_EMAILS")
_READ_MAIL = ("ReadEmail", "GMAIL_FETCH_MESSAGE_BY_MESSAGE_ID")
_DRAFT = ("DraftEmail", "GMAIL_CREATE_EMAIL_DRAFT")
_RELABEL = ("OrganizeEmails",)
_TRASH = ("TrashEmails", "GMAIL_MOVE_TO_TRASH")
_LIST_EVENTS = ("ListEvents", "GOOGLECALENDAR_EVENTS_LIST")
_CREATE_EVENT = ("CreateCalendarEvent", "GOOGLECALENDAR_CREATE_EVENT")
_CANCEL_EVENT = ("CancelCalendarEvent", "GOOGLECALENDAR_DELETE_EVENT")
_CHANGE_EVENT = ("MoveCalendarEvent", "AnswerInvitation", *_CANCEL_EVENT)
_SEARCH_SLACK = ("SearchSlack", "SLACK_SEARCH_MESSAGES")
_FIND_SLACK_USER = ("FindSlackUser", "SLACK_FIND_USERS")
_READ_SLACK = ("ReadSlack", "SLACK_FETCH_CONVERSATION_HISTORY")

LABEL_ACTIONS = (
    "GMAIL_ADD_LABEL_TO_EMAIL",
    "GMAIL_BATCH_MODIFY_MESSAGES",
    "GMAIL_MODIFY_THREAD_LABELS",
)

SAME_ACTION: tuple[tuple[str, ...], ...] = (
    _SEND_MAIL,
    _POST_TO_SLACK,
    _FIND_MAIL,
    _READ_MAIL,
    _DRAFT,
    _TRASH,
    _LIST_EVENTS,
    _CREATE_EVENT,
    _CANCEL_EVENT,
    _SEARCH_SLACK,
    _FIND_SLACK_USER,
    _READ_SLACK,
    ("SendDraft", "GMAIL_SEND_DRAFT"),
    ("ForwardEmail", "GMAIL_FORWARD_MESSAGE"),
    ("SaveAttachments", "GMAIL_GET_ATTACHMENT"),
    ("ListDrafts", "GMAIL_LIST_DRAFTS"),
    ("ListLabels", "GMAIL_LIST_LABELS"),
    ("FindContact", "GMAIL_SEARCH_PEOPLE"),
    ("FindFreeTime", "GOOGLECALENDAR_FIND_FREE_SLOTS", "GOOGLECALENDAR_FREE_BUSY_QUERY"),
)

# Denying any of the values denies the key too, but not the other way round.
A_KIND_OF: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("SendDraft", "ForwardEmail", "GMAIL_REPLY_TO_THREAD"), _SEND_MAIL),
    **dict.fromkeys(("GMAIL_LIST_MESSAGES", "GMAIL_LIST_THREADS"), _FIND_MAIL),
    "GMAIL_FETCH_MESSAGE_BY_THREAD_ID": _READ_MAIL,
    "GMAIL_UPDATE_DRAFT": _DRAFT,
    "OrganizeEmails": LABEL_ACTIONS,
    # These can add the label TRASH.
    **dict.fromkeys(LABEL_ACTIONS, _RELABEL + _TRASH),
    **dict.fromkeys(
        (
            "GMAIL_MOVE_THREAD_TO_TRASH",
            "GMAIL_DELETE_MESSAGE",
            "GMAIL_DELETE_THREAD",
            "GMAIL_BATCH_DELETE_MESSAGES",
        ),
        _TRASH,
    ),
    **dict.fromkeys(
        (
            "GOOGLECALENDAR_FIND_EVENT",
            "GOOGLECALENDAR_EVENTS_GET",
            "GOOGLECALENDAR_EVENTS_INSTANCES",
            "GOOGLECALENDAR_EVENTS_LIST_ALL_CALENDARS",
            "GOOGLECALENDAR_SYNC_EVENTS",
        ),
        _LIST_EVENTS,
    ),
    "GOOGLECALENDAR_QUICK_ADD": _CREATE_EVENT,
    **dict.fromkeys(("MoveCalendarEvent", "AnswerInvitation"), ("GOOGLECALENDAR_PATCH_EVENT",)),
    **dict.fromkeys(("GOOGLECALENDAR_PATCH_EVENT", "GOOGLECALENDAR_UPDATE_EVENT"), _CHANGE_EVENT),
    "GOOGLECALENDAR_BATCH_EVENTS": _CREATE_EVENT + _CHANGE_EVENT,
    "GOOGLECALENDAR_EVENTS_MOVE": ("MoveCalendarEvent",),
    "GOOGLECALENDAR_CLEAR_CALENDAR": _CANCEL_EVENT,
    **dict.fromkeys(
        (
            "SLACK_CHAT_POST_MESSAGE",
            "SLACK_SCHEDULE_MESSAGE",
            "SLACK_SEND_EPHEMERAL_MESSAGE",
            "SLACK_SEND_ME_MESSAGE",
            "SLACK_UPDATES_A_SLACK_MESSAGE",
            "SLACK_UPLOAD_OR_CREATE_A_FILE_IN_SLACK",
        ),
        _POST_TO_SLACK,
    ),
    "SLACK_FETCH_MESSAGE_THREAD_FROM_A_CONVERSATION": _READ_SLACK,
    "SLACK_SEARCH_ALL": _SEARCH_SLACK,
    "SLACK_FIND_USER_BY_EMAIL_ADDRESS": _FIND_SLACK_USER,
}

SAME_ARGUMENT: tuple[tuple[str, ...], ...] = (
    ("body", "message_body", "additional_text"),
    ("text", "markdown_text"),
    ("title", "summary"),
    ("start", "start_datetime", "start_time"),
    ("message_id", "message_ids", "messageIds"),
    ("calendar", "calendars", "calendar_id", "calendarId"),
    ("account", "_account"),
)


def names_of(tool: str) -> set[str]:
    """Every name under which a rule may refer to this tool."""
    names = {tool}.union(*(group for group in SAME_ACTION if tool in group))
    return names.union(*(A_KIND_OF.get(name, ()) for name in names))


def argument_names(argument: str) -> set[str]:
    return {argument}.union(*(group for group in SAME_ARGUMENT if argument in group))


def is_message(tool: str) -> bool:
    return not names_of(tool).isdisjoint(_SEND_MAIL + _POST_TO_SLACK)
