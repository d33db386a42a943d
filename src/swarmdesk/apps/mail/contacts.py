"""Finding an address from a name."""

from collections import Counter
from collections.abc import Iterator

from swarmdesk.apps.accounts import NotConnectedError
from swarmdesk.apps.mail.mailbox import Mailbox, open_mailbox
from swarmdesk.call import current_call
from swarmdesk.core.errors import ToolError
from swarmdesk.core.text import folded, one_line

_SHOWN = 10


def find_contact(name: str, *, account: str | None = None) -> str:
    """The addresses that fit a name, from the address book and from recent mail."""
    call = current_call()
    mailbox = open_mailbox(call, account)
    own_name = call.settings.get("SWARMDESK_USER_NAME")
    means_the_user = folded(name) in ("me", "myself", folded(own_name or "me"))
    if means_the_user and (address := mailbox.account.owner):
        return f"{own_name or 'The user'} <{address}> (the user)"
    names: dict[str, str] = {}
    failures = []
    try:
        contacts = mailbox.contacts(name)
    except NotConnectedError:
        raise
    except ToolError as error:
        contacts, failures = [], [f"Contacts could not be searched: {error}"]
    mails: Counter[str] = Counter()
    for person, address in _in_mail(mailbox, name):
        mails[address.lower()] += 1
        names[address.lower()] = names.get(address.lower()) or person
    saved = {address.lower(): person for person, address in contacts or ()}
    names |= {address: person or names.get(address, "") for address, person in saved.items()}
    lines = []
    for address in sorted(names, key=lambda each: (each not in saved, -mails[each]))[:_SHOWN]:
        sources = [] if contacts is None else [f"{'in' if address in saved else 'not in'} contacts"]
        sources += [f"in {mails[address]} recent mail(s)"] if mails[address] else []
        lines.append(f"{one_line(f'{names[address]} <{address}>', 200)} ({', '.join(sources)})")
    if len(names) > 1:
        lines.append(f"{len(names)} addresses match. Unless one is plainly meant, ask the user.")
    return "\n".join([*(lines or [f"Nobody matches {name!r}. Ask the user."]), *failures])


def _in_mail(mailbox: Mailbox, name: str) -> Iterator[tuple[str, str]]:
    words = name.replace('"', " ").split()
    # Word by word, since "Ana Silva" may be written "Silva, Ana" or ana.silva@.
    sender = " ".join(f'from:"{word}"' for word in words)
    recipient = " ".join(f'to:"{word}"' for word in words)
    query = f"({sender}) OR ({recipient})" if len(words) > 1 else f"{sender} OR {recipient}"
    for mail in mailbox.search(query, 25).mails:
        for person, address in (*mail.people("from"), *mail.people("to"), *mail.people("cc")):
            if all(word in folded(f"{person} {address}") for word in folded(name).split()):
                yield person, address
