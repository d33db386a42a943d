"""Labels, archiving, marking read, and the trash."""

from collections import defaultdict
from collections.abc import Sequence

from swarmdesk.apps.accounts import each_at_once, own_id
from swarmdesk.apps.mail.mailbox import Mailbox, open_mailbox
from swarmdesk.apps.mail.providers.folders import FolderMailbox
from swarmdesk.apps.mail.records import PURGED
from swarmdesk.call import Call, current_call
from swarmdesk.core.effects import Intent, Preview
from swarmdesk.core.errors import OutcomeUnknownError, ToolError
from swarmdesk.core.text import one_line

_SYSTEM = ("INBOX", "UNREAD", "STARRED", "IMPORTANT", *PURGED)
_NOT_FOR_FILING = ("SENT", "DRAFT", "CHAT")


def list_labels(*, account: str | None = None) -> str:
    """The names of a mailbox's labels or folders."""
    return "\n".join(sorted(map(one_line, open_mailbox(current_call(), account).labels().values())))


def organize(
    message_ids: Sequence[str],
    *,
    add: Sequence[str] = (),
    remove: Sequence[str] = (),
    account: str | None = None,
) -> str:
    """Add and remove labels by name. A label that is new is made."""
    call = current_call()
    add, remove = checked_names(add, remove)
    mailbox = open_mailbox(call, account, message_ids)
    unread = relabel(call, mailbox, list(dict.fromkeys(map(own_id, message_ids))), add, remove)
    done = [f"{verb} {', '.join(n)}" for verb, n in (("added", add), ("removed", remove)) if n]
    text = f"Changed {len(set(message_ids))} message(s): {'; '.join(done)}."
    if isinstance(mailbox, FolderMailbox) and {name.upper() for name in add} - set(_SYSTEM):
        text += " This mailbox has folders, so they were moved there. Their ids are the same."
    if unread:
        text += " Some earlier labels could not be read, so undo will skip those."
    return text


def checked_change(
    mailbox: Mailbox, add: Sequence[str], remove: Sequence[str]
) -> tuple[dict[str, str], list[str], list[str]]:
    """The mailbox's labels, the names to add and the ids to remove, if it can make that change."""
    system = set(_SYSTEM) - ({"IMPORTANT"} if isinstance(mailbox, FolderMailbox) else set())
    known = {} if all(name.upper() in system for name in (*add, *remove)) else mailbox.labels()
    add, remove = checked_names([*map(mailbox.spelt, add)], [*map(mailbox.spelt, remove)])
    removed = [label_id(known, name) or _no_label(known, name) for name in remove]
    roles = {mailbox.role_of(label_id(known, name) or "") for name in add}
    if not roles.isdisjoint(_NOT_FOR_FILING + PURGED):
        raise ToolError("Mail cannot be filed in that folder. To delete it, use TrashEmails.")
    mailbox.label_change((), [label_id(known, name) or name for name in add], removed)
    return known, add, removed


def relabel(
    call: Call, mailbox: Mailbox, ids: Sequence[str], add: Sequence[str], remove: Sequence[str]
) -> bool:
    """Change labels by name, and keep what undo needs. True if some earlier ones were unreadable."""
    known, add, removed = checked_change(mailbox, add, remove)
    before = each_at_once(mailbox.glance, ids)
    added = [label_id(known, name) or _new_label(call, mailbox, known, name) for name in add]
    if set(added) & set(removed):
        raise ToolError("A label cannot be both added and removed.")
    # Each group is one request to Gmail, and one message elsewhere: a fault loses no record.
    groups: dict[str, list[tuple[str, bool, list[str], list[str]]]] = defaultdict(list)
    for mail_id, mail in zip(ids, before, strict=True):
        gained, lost = (
            mailbox.label_change(mail.labels, added, removed) if mail else (added, removed)
        )
        key = mail_id if isinstance(mailbox, FolderMailbox) else ""
        groups[key].append((mail_id, mail is not None, gained, lost))
    for group in groups.values():
        unknown = None
        try:
            mailbox.relabel([each[0] for each in group], added, removed)
        except OutcomeUnknownError as error:
            unknown = error  # Undo looks before it acts, so it is safe to offer.
        for mail_id, was_read, gained, lost in group:
            if gained or lost:
                names = {label: known.get(label, label) for label in (*gained, *lost)}
                change = {"added": gained, "removed": lost, "names": names}
                mailbox.account.record(call, "labels", id=mail_id, known=was_read, **change)
        if unknown:
            raise unknown
    return None in before


def trashing(message_ids: Sequence[str], *, account: str | None = None) -> Intent:
    """Describes `trash`."""
    call = current_call()
    mailbox = open_mailbox(call, account, message_ids)
    ids = list(dict.fromkeys(map(own_id, message_ids)))

    def entry(mail_id: str) -> str:
        if (mail := mailbox.glance(mail_id)) is None:
            return f"{mail_id} (it could not be read)"
        return one_line(f"{mail.header('from')}: {mail.subject}", 200)

    title, body = f"Move {len(ids)} message(s) to the trash", "\n".join(each_at_once(entry, ids))
    return mailbox.account.intent(
        call,
        Preview("mail", title, {}, body, ["Most providers empty the trash after 30 days."]),
        content=" ".join(["trash", *sorted(ids)]),
    )


def trash(message_ids: Sequence[str]) -> str:
    """Move messages to the trash, from which undo takes them back."""
    call = current_call()
    mailbox = open_mailbox(call, ids=message_ids)
    ids = list(dict.fromkeys(map(own_id, message_ids)))
    for done, (mail_id, mail) in enumerate(
        zip(ids, each_at_once(mailbox.glance, ids), strict=True)
    ):
        had = list(mail.labels) if mail else []
        if "TRASH" in had:
            continue
        try:
            mailbox.trash(mail_id)
        except ToolError as error:
            kind = OutcomeUnknownError if isinstance(error, OutcomeUnknownError) else ToolError
            if kind is OutcomeUnknownError:
                mailbox.account.record(call, "trash", id=mail_id, had=had)
            raise kind(
                f"The first {done} of {len(ids)} went to the trash. {mail_id}: {error}"
            ) from None
        mailbox.account.record(call, "trash", id=mail_id, had=had)
    return f"Moved {len(ids)} message(s) to the trash."


def checked_names(add: Sequence[str], remove: Sequence[str]) -> tuple[list[str], list[str]]:
    """The labels to add and to remove, if filing may touch them."""
    add = [name.strip() for name in add if name.strip()]
    remove = [name.strip() for name in remove if name.strip()]
    if not add and not remove:
        raise ToolError("Give a label to add or to remove.")
    for name in (*add, *remove):
        if name.upper().removesuffix("S") in _NOT_FOR_FILING:
            raise ToolError(f"Only the mailbox itself sets the label {name}. Leave it out.")
        if not name.isprintable():
            raise ToolError("A label's name is one line of text.")
    for name in add:
        if name.upper() in PURGED:
            raise ToolError(
                f"Mail with the label {name} gets deleted. Use TrashEmails, which asks."
            )
        if name.upper() in ("READ", "ARCHIVE", "ARCHIVED"):
            raise ToolError("To archive, remove INBOX. To mark as read, remove UNREAD.")
    return add, remove


def label_id(known: dict[str, str], name: str) -> str | None:
    """The id of the label with this name, in any letter case."""
    is_system = name.upper() in _SYSTEM
    if is_system and name.upper() != "IMPORTANT":  # Many people have a folder of that name.
        return name.upper()
    for label, its_name in known.items():
        if name.casefold() in (label.casefold(), its_name.casefold()):
            return label
    return name.upper() if is_system else None


def _no_label(known: dict[str, str], name: str) -> str:
    raise ToolError(f"There is no label {name!r}. There are: {', '.join(known.values())}.")


def _new_label(call: Call, mailbox: Mailbox, known: dict[str, str], name: str) -> str:
    label = mailbox.create_label(name)
    known[label] = name
    mailbox.account.record(call, "label", id=label, name=name)
    if mailbox.role_of(label) in PURGED:  # A folder with a trash's name is taken for one.
        raise ToolError("Mail cannot be filed in that folder. To delete it, use TrashEmails.")
    return label
