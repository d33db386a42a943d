"""Leaving a mailing list, by the way that its mail names in List-Unsubscribe (RFC 2369 and 8058)."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qs, unquote, urlsplit

from swarmdesk.apps.accounts import own_id
from swarmdesk.apps.mail import compose
from swarmdesk.apps.mail.delivery import send_once
from swarmdesk.apps.mail.mailbox import open_mailbox
from swarmdesk.apps.mail.outgoing import Plan
from swarmdesk.apps.mail.records import Outgoing
from swarmdesk.apps.outcomes import approved_plan
from swarmdesk.call import current_call
from swarmdesk.core.concurrency import in_thread
from swarmdesk.core.effects import Intent, Preview
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult
from swarmdesk.core.text import one_line

_ONE_CLICK = "List-Unsubscribe=One-Click"
_ASKS = "The sender chose where this goes, and learns that the address is read."


@dataclass(frozen=True)
class _OneClick:
    """The plan where one request is enough: the address that was shown."""

    url: str


def unsubscribing(message_id: str, *, account: str | None = None) -> Intent:
    """Describes `unsubscribe`."""
    call = current_call()
    mailbox = open_mailbox(call, account, [message_id])
    mail = mailbox.fetch(own_id(message_id))
    ways = [
        re.sub(r"\s", "", each)
        for each in re.findall(r"<([^<>]+)>", mail.header("list-unsubscribe"))
    ]
    url = next((each for each in ways if each.lower().startswith(("https://", "http://"))), None)
    mailto = next((each for each in ways if each.lower().startswith("mailto:")), None)
    fields = {"List": mail.header("list-id") or mail.header("from")}
    if url and _ONE_CLICK.lower() in mail.header("list-unsubscribe-post").lower():
        preview = Preview("mail", "Unsubscribe", fields | {"Posts to": url})
        return mailbox.account.intent(
            call, preview, urls=[url], recipients={}, content=url, ask=_ASKS, plan=_OneClick(url)
        )
    if mailto is None:
        page = (
            f" Give the user its page, where a person must confirm: {one_line(url, 500)}"
            if url
            else ""
        )
        raise ToolError(f"That mail names no way to unsubscribe without a browser.{page}")
    parts = urlsplit(mailto)
    asked = {
        name.lower(): values[0]
        for name, values in parse_qs(parts.query.replace("+", "%2B")).items()
    }
    outgoing = Outgoing(
        to=compose.checked_addresses([unquote(parts.path)])[:1],
        subject=one_line(asked.get("subject", "unsubscribe"), 200),
        text=asked.get("body", "unsubscribe")[:500],
    )
    if not outgoing.to:
        raise ToolError(
            "That mail's unsubscribe address is empty. Unsubscribe on the sender's site."
        )
    fields |= {**compose.address_fields(outgoing.lines), "Subject": outgoing.subject}
    return mailbox.account.intent(
        call,
        Preview("mail", "Unsubscribe", fields, outgoing.text),
        urls=[],
        recipients=compose.as_recipients(outgoing.lines),
        content=compose.content_of(call.settings, outgoing),
        ask=_ASKS,
        plan=Plan(mailbox, outgoing),
    )


async def unsubscribe() -> ToolResult:
    """Make the one request, or send the one mail, that `unsubscribing` showed."""
    from swarmdesk.research.fetch.download import post_form

    call = current_call()
    if isinstance(call.intent.plan, _OneClick):
        await post_form(call.intent.plan.url, _ONE_CLICK.encode(), call)
        return ToolResult("Unsubscribed. The list may take a few days to stop.")
    plan = approved_plan(call, Plan)
    mailbox, outgoing = plan.mailbox, plan.outgoing
    await in_thread(
        lambda: send_once(call, mailbox, outgoing, lambda leaving: mailbox.send(outgoing, leaving))
    )
    return ToolResult("Sent the list a request to unsubscribe. It may ask for a confirmation.")
