"""What the agency's mail tools call. Each `...ing` function describes the call named like it."""

from swarmdesk.apps.mail.attachments import save_attachments, saving_attachments
from swarmdesk.apps.mail.contacts import find_contact
from swarmdesk.apps.mail.letters import Letter
from swarmdesk.apps.mail.outgoing import (
    draft,
    drafting,
    forward,
    forwarding,
    send,
    send_draft,
    sending,
    sending_draft,
)
from swarmdesk.apps.mail.reading import find, list_drafts, read
from swarmdesk.apps.mail.sorting import list_labels, organize, trash, trashing

__all__ = [
    "Letter",
    "draft",
    "drafting",
    "find",
    "find_contact",
    "forward",
    "forwarding",
    "list_drafts",
    "list_labels",
    "organize",
    "read",
    "save_attachments",
    "saving_attachments",
    "send",
    "send_draft",
    "sending",
    "sending_draft",
    "trash",
    "trashing",
]
