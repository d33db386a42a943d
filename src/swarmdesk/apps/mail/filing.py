"""Filing that happens later with no model: snoozes, and standing rules."""

import secrets
import time
from collections.abc import Sequence

from swarmdesk.apps import later, times
from swarmdesk.apps.accounts import own_id
from swarmdesk.apps.mail import labels
from swarmdesk.apps.mail.mailbox import open_mailbox
from swarmdesk.call import current_call
from swarmdesk.core.effects import Intent, Preview
from swarmdesk.core.errors import ToolError
from swarmdesk.store.outbox import Entry

SNOOZED = "Snoozed mail"  # Gmail keeps the plain word for itself.


def snooze(message_ids: Sequence[str], until: str, *, account: str | None = None) -> str:
    """Take mail out of the inbox, to come back unread."""
    call = current_call()
    due = times.later(until, call.settings.timezone)
    ids = list(dict.fromkeys(map(own_id, message_ids)))
    mailbox = open_mailbox(call, account, message_ids)
    for mail_id in ids:
        mailbox.glance(mail_id) or mailbox.fetch(mail_id)  # An unknown id must change nothing.
    data = {
        "app": mailbox.account.app,
        "account": mailbox.account.id,
        "ids": ids,
        "since": time.time(),
    }
    entry = Entry(
        id=f"snooze-{secrets.token_hex(4)}", kind=later.SNOOZE, due=due.timestamp(), data=data
    )
    # The way back is stored first, so that no crash leaves mail hidden for good.
    notes = later.put(call, entry, f"the snooze of {len(ids)} message(s)")
    labels.relabel(call, mailbox, ids, [SNOOZED], ["INBOX"])
    when = times.spell(due, call.settings.timezone)
    return "\n".join([f"Snoozed {len(ids)} message(s) until {when}. Id: {entry.id}", *notes])


def adding_rule(
    query: str, *, add: Sequence[str] = (), remove: Sequence[str] = (), account: str | None = None
) -> Intent:
    """Describes `add_rule`. It is tried now, so that a rule which cannot work is never stored."""
    call = current_call()
    if not query.strip():
        raise ToolError(
            "The query is empty, so the rule would file all mail. Give one such as from:shop."
        )
    add, remove = labels.checked_names(add, remove)
    mailbox = open_mailbox(call, account)
    mailbox.search(query, 1)
    labels.checked_change(mailbox, add, remove)
    fields = {"New mail that matches": query, "Gets": ", ".join(add), "Loses": ", ".join(remove)}
    return mailbox.account.intent(
        call,
        Preview("routine", "Add a filing rule", {name: v for name, v in fields.items() if v}),
        ask="A rule files mail from now on, while you are away, and so can hide it from you.",
    )


def add_rule(query: str, *, add: Sequence[str] = (), remove: Sequence[str] = ()) -> str:
    """File each mail that arrives from now on and matches."""
    call = current_call()
    account = open_mailbox(call).account
    add, remove = labels.checked_names(add, remove)
    data = {"app": account.app, "account": account.id, "query": query, "add": add, "remove": remove}
    entry = Entry(
        id=f"rule-{secrets.token_hex(4)}", kind=later.MAIL_RULE, data={**data, "since": time.time()}
    )
    does = [
        f"{verb} {', '.join(names)}" for verb, names in (("add", add), ("remove", remove)) if names
    ]
    summary = f"the rule to {' and '.join(does)} where {query}"
    notes = later.put(call, entry, summary)
    text = f"Added {summary}. It files new mail only; OrganizeEmails files what is there. Id: {entry.id}"
    return "\n".join([text, *notes])
