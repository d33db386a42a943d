"""Files on their way into mail and out of it. Nothing is uploaded before the call may run."""

import hashlib
import mimetypes
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from swarmdesk.apps.accounts import own_id
from swarmdesk.apps.mail.mailbox import Mailbox, open_mailbox
from swarmdesk.apps.mail.records import File, Mail
from swarmdesk.apps.outcomes import approved_plan
from swarmdesk.call import current_call
from swarmdesk.core.effects import Intent, Preview
from swarmdesk.core.errors import ToolError
from swarmdesk.core.settings import Settings
from swarmdesk.formats.mail import Attachment
from swarmdesk.workspace import overwrite, paths

MOST_BYTES_OUT = 18_000_000  # The usual 25 MB, less what base64 adds.


@dataclass(frozen=True)
class LocalFile:
    """A file as it was when the user was shown it."""

    path: Path
    file: File
    shown: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.file.data).hexdigest()


@dataclass(frozen=True)
class _Saving:
    """The files that an approved call will save, and where."""

    mailbox: Mailbox
    mail: Mail
    attachments: Sequence[Attachment]
    folder: Path


def inspect(settings: Settings, names: Sequence[str]) -> list[LocalFile]:
    """Read the files that a mail is to carry."""
    room, found = MOST_BYTES_OUT, []
    for name in names:
        path, data = paths.resolve(settings, name), b""
        if not paths.is_forbidden(settings, path):  # Else not read: the policy refuses the call.
            data = _read(path, name, room + 1)
        room -= len(data)
        if room < 0:
            raise ToolError(
                f"With {name} the attachments pass the limit of {MOST_BYTES_OUT // 10**6} MB. "
                "Send a link instead."
            )
        kind, packing = mimetypes.guess_type(path.name)
        file = File(path.name, kind if kind and not packing else "application/octet-stream", data)
        found.append(
            LocalFile(path, file, f"{paths.display(settings, path)} ({len(data):,} bytes)")
        )
    return found


def saving_attachments(
    message_id: str, names: Sequence[str], folder: str, *, account: str | None = None
) -> Intent:
    """Describes `save_attachments`."""
    call = current_call()
    mailbox = open_mailbox(call, account, [message_id])
    mail = mailbox.fetch(own_id(message_id))
    saving = _Saving(mailbox, mail, _chosen(mail, names), paths.resolve(call.settings, folder))
    targets: list[Path] = []
    for attachment in saving.attachments:
        targets.append(
            overwrite.free_name(saving.folder / paths.safe_name(attachment.name), targets)
        )
    listed = ", ".join(paths.display(call.settings, target) for target in targets)
    preview = Preview(title="Save attachments", fields={"Files": listed})
    return mailbox.account.intent(call, preview, writes=targets, plan=saving)


def save_attachments(message_id: str, names: Sequence[str]) -> str:
    """Save the files that `saving_attachments` chose, each under a name that is free."""
    call = current_call()
    saving = approved_plan(call, _Saving)
    lines = []
    for attachment in saving.attachments:
        data = saving.mailbox.download(saving.mail, attachment)
        path = overwrite.save_new_download(
            call, saving.folder / paths.safe_name(attachment.name), data
        )
        lines.append(f"Saved {paths.display(call.settings, path)} ({len(data):,} bytes).")
    return "\n".join(lines)


def _read(path: Path, name: str, most: int) -> bytes:
    try:
        if not path.is_file():
            raise ToolError(f"There is no file {name} to attach. Check the path.")
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise ToolError(f"Cannot read {name}: {error.strerror}.") from error


def _chosen(mail: Mail, names: Sequence[str]) -> list[Attachment]:
    if not (present := mail.attachments):
        raise ToolError("That message has no attachments.")
    if missing := set(names) - {each.name for each in present}:
        listed = ", ".join(each.name for each in present)
        raise ToolError(f"The message has no {', '.join(sorted(missing))}. It has: {listed}.")
    return [each for each in present if not names or each.name in names]
