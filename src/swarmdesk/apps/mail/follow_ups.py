"""Who is waiting for the user's answer, and whose answer the user is waiting for."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from swarmdesk.apps.accounts import ALL, each_account
from swarmdesk.apps.mail import messages
from swarmdesk.apps.mail.mailbox import Mailbox
from swarmdesk.apps.mail.records import Mail
from swarmdesk.call import current_call
from swarmdesk.core.results import ToolResult

_MOST_READ = 300
_NOBODY = re.compile(
    r"(mailer-daemon|postmaster|bounces?|notifications?|newsletters?|.*(no|do-?not)[-_.]?reply)([-+].*)?@",
    re.IGNORECASE,
)
_BY_A_MACHINE = re.compile(
    r"(automatic reply|auto(matic)?[- ]?(reply|response)|out of (the )?office|undeliverable"
    r"|delivery status notification|(updated )?invitation:|accepted:|declined:|tentative:|cancelled:)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Open:
    """One mailbox's unanswered conversations."""

    theirs: Sequence[Mail]
    """The last mail of each conversation in which someone waits for the user."""
    ours: Sequence[Mail]
    notes: Sequence[str]


def find_follow_ups(*, days: int = 14, limit: int = 20, account: str | None = None) -> ToolResult:
    """Both lists, from the last mail of each recent conversation. Archiving a mail drops it."""

    call = current_call()
    open_in = partial(_open_conversations, days=days)
    found, warnings = each_account(call, "mail", account or ALL, open_in)
    theirs, ours = [], []
    for mailbox, unanswered in found:
        theirs += [(mailbox, mail) for mail in unanswered.theirs]
        ours += [(mailbox, mail) for mail in unanswered.ours]
        warnings += unanswered.notes
    lines, records = [], []
    for waiting, heading, items in (
        ("them", "Waiting for your answer", theirs),
        ("user", "You are waiting for", ours),
    ):
        items.sort(key=lambda item: item[1].order)
        lines.append(f"{heading} ({len(items) or 'none'} in the last {days} days):")
        lines += [messages.entry(*item, with_account=len(found) > 1) for item in items[:limit]]
        lines += ["More remain: raise limit."] if len(items) > limit else []
        records += [{**messages.record(*item), "waiting": waiting} for item in items]
    lines += [f"Warning: {each}" for each in warnings]
    return ToolResult("\n".join(lines), records=records)


def is_automatic(mail: Mail) -> bool:
    """A list's mail, an automatic reply or a bounce: it neither asks for an answer nor is one."""
    if any(name in mail.mime for name in ("List-Id", "List-Unsubscribe", "X-Autoreply")):
        return True
    if mail.header("auto-submitted").lower() not in ("", "no"):
        return True
    is_bulk = mail.header("precedence").lower() in ("bulk", "list", "junk", "auto_reply")
    sender = next(iter(mail.addresses("from")), "")
    return is_bulk or not sender or bool(_NOBODY.match(sender) or _BY_A_MACHINE.match(mail.subject))


def _open_conversations(mailbox: Mailbox, days: int) -> _Open:
    queries = (f"newer_than:{days}d in:sent", f"newer_than:{days}d -in:sent -in:drafts")
    pages = [mailbox.search(query, _MOST_READ, headers=True) for query in queries]
    notes = [page.note for page in pages if page.note]
    if any(page.token for page in pages):
        notes.append(
            f"Only the newest {_MOST_READ} mails each way were looked at. Give fewer days."
        )
    sent, received = pages
    mine = {(mailbox.account.owner or "").casefold()} - {""}
    for mail in sent.mails:
        mine.update(each.casefold() for each in mail.addresses("from"))
    theirs, ours = [], []
    for conversation in _conversations([*sent.mails, *received.mails]):
        if not (spoken := [mail for mail in conversation if not is_automatic(mail)]):
            continue
        last = max(spoken, key=lambda mail: (mail.order, len(mail.references)))
        to = {each.casefold() for each in last.addresses("to")}
        if "SENT" in last.labels or last.addresses("from")[0].casefold() in mine:
            if any(not _NOBODY.match(each) for each in to - mine):
                ours.append(last)
        elif "INBOX" in last.labels and (to & mine or not mine):
            theirs.append(last)
    return _Open(theirs, ours, notes)


def _conversations(mails: Iterable[Mail]) -> list[list[Mail]]:
    """Joined by the provider's thread and by Message-IDs, since some apps name only the last one."""
    leader: dict[str, str] = {}

    def head(key: str) -> str:
        while leader.setdefault(key, key) != key:
            key = leader[key]
        return key

    listed = list(mails)
    for mail in listed:
        for key in filter(None, (mail.thread, mail.message_id, *mail.references)):
            leader[head(key)] = head(mail.id)
    groups = defaultdict(list)
    for mail in listed:
        groups[head(mail.id)].append(mail)
    return list(groups.values())
