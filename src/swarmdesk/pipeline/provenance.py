"""Where each recipient's address came from, and whether it mimics one that the user knows."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import replace

from swarmdesk.apps import accounts
from swarmdesk.call import Call
from swarmdesk.core.effects import Preview
from swarmdesk.core.errors import ToolError
from swarmdesk.core.principal import Principal
from swarmdesk.core.text import folded
from swarmdesk.policy.proposal import Proposal

FIELD = "Addresses"
_ADDRESS = re.compile(r"[\w.+'=-]{1,100}@[\w-]{1,100}(?:\.[\w-]{1,100}){1,8}")
_RECENT_SENDS = 500
_RECENT_MAILS = 50
_MOST_LOOKED_UP = 10
_ALIKE = (("rn", "m"), ("vv", "w"), ("0", "o"), ("1", "l"), ("i", "l"))


def with_sources(call: Call, proposal: Proposal) -> Preview:
    """The preview to show. What is added can change by itself, so it is no part of the consent."""
    preview = proposal.preview
    if look_up := proposal.intent.more_fields:
        preview = replace(preview, fields={**preview.fields, **look_up()})
    addresses = [each for each in proposal.destinations if _ADDRESS.fullmatch(each)]
    if proposal.effect != "send" or not addresses:
        return preview
    store = call.journal.store
    typed, outside = set[str](), set[str]()
    for run in store.runs(call.thread):
        outside |= _addresses_in(run.text)
        if Principal(**run.options.get("principal", {})).wrote_the_message:
            own_words = run.options.get("own_words")  # Set where the message quotes someone else.
            typed |= _addresses_in(run.text if own_words is None else own_words)
    for earlier in store.uncut_calls(call.thread):
        if earlier.origin in ("app", "web"):
            outside |= _addresses_in(earlier.content or "")
    own = {each.casefold() for each in accounts.own_addresses(call.settings)}
    written = store.recent_recipients(_RECENT_SENDS)
    unchecked = False
    # Our own mail and calendar tools have reached the account anyway. A raw action has not.
    may_look_up = proposal.intent.plan is not None and not proposal.name.isupper()
    if (strangers := set(addresses) - typed - own - written) and may_look_up:
        try:
            written |= _in_sent_mail(call, strangers)
        except ToolError:
            unchecked = True
    sources = {
        "you typed it": typed,
        "your own": own,
        "you have written to it before": written,
        "appears only in outside content": outside,
    }
    lines, warnings = [], []
    for address in addresses:
        found = (text for text, known in sources.items() if address in known)
        source = next(found, "you did not type it, and no mail or page here shows it")
        lines.append(f"{address}: {source}")
        if address not in written | own and (twin := look_alike(address, typed | own | written)):
            warnings.append(f"{address} looks like {twin}, but is another address.")
    lines += ["Your sent mail could not be checked."] if unchecked else []
    fields = {**preview.fields, FIELD: "\n".join(lines)}
    return replace(preview, fields=fields, warnings=[*preview.warnings, *warnings])


def look_alike(address: str, known: Iterable[str]) -> str | None:
    """A known address that a reader could take this one for."""
    name, _, domain = address.rpartition("@")
    for other in sorted(each for each in known if each != address):
        other_name, _, other_domain = other.rpartition("@")
        if name == other_name:
            same_owner = domain.partition(".")[0] == other_domain.partition(".")[0]
            is_alike = same_owner or other_domain in domain or _slips(domain, other_domain) <= 2
        else:
            is_alike = domain == other_domain and len(name) > 4 and _slips(name, other_name) <= 1
        if is_alike or _as_it_looks(address) == _as_it_looks(other):
            return other
    return None


def _addresses_in(text: str) -> set[str]:
    found: set[str] = set()
    for word in text.casefold().split():
        if "@" in word:
            found.update(each.lstrip("'") for each in _ADDRESS.findall(word[:1000]))
    return found


def _in_sent_mail(call: Call, strangers: set[str]) -> set[str]:
    """Those of them that the user has written to and, if one is left, their recent recipients."""
    found = set[str]()

    def search(query: str, limit: int) -> None:
        for account in accounts.connected(call, "mail"):
            page = accounts.service(call, "mail", account).search(query, limit, headers=True)
            for mail in page.mails:
                found.update(map(str.casefold, [*mail.addresses("to"), *mail.addresses("cc")]))

    for address in sorted(strangers)[:_MOST_LOOKED_UP]:
        search(f'in:sent to:"{address}"', 3)
    if strangers - found:
        search("in:sent", _RECENT_MAILS)
    return found


def _as_it_looks(address: str) -> str:
    text = folded(address)
    for written, read in _ALIKE:
        text = text.replace(written, read)
    return text


def _slips(one: str, other: str) -> int:
    """How many letters differ."""
    edits = difflib.SequenceMatcher(None, one, other).get_opcodes()
    return sum(max(b - a, d - c) for kind, a, b, c, d in edits if kind != "equal")
