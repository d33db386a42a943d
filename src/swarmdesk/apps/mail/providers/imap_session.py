"""One IMAP connection, its folders, and words for what goes wrong with it."""

import contextlib
import re
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from imapclient import IMAPClient
from imapclient.exceptions import (
    IMAPClientAbortError,
    IMAPClientError,
    LoginError,
)

from swarmdesk.apps.direct.logins import Login
from swarmdesk.apps.direct.servers import Server, WrongPasswordError, tls_context
from swarmdesk.apps.mail.providers.folders import ARCHIVE, ROLES
from swarmdesk.apps.mail.records import FLAGS
from swarmdesk.core.errors import OutcomeUnknownError, ToolError, TransientError
from swarmdesk.core.text import folded, one_line

_STALE_SECONDS = 30
_SPECIAL_USES = {
    b"\\sent": "SENT",
    b"\\drafts": "DRAFT",
    b"\\trash": "TRASH",
    b"\\junk": "SPAM",
    b"\\archive": ARCHIVE,
    b"\\all": ARCHIVE,
}
_NOT_A_PLACE = {b"\\noselect", b"\\nonexistent", b"\\flagged", b"\\important"}
# For a server that marks no special use. A missing folder is made under the first name.
_USUAL_NAMES = {
    "SENT": "Sent,Sent Items,Sent Messages,Sent Mail,Gesendet,Gesendete Elemente,Envoyés,"
    "Éléments envoyés,Enviados,Itens Enviados,Posta inviata,Verzonden,Отправленные",
    "DRAFT": "Drafts,Draft,Entwürfe,Brouillons,Borradores,Rascunhos,Bozze,Concepten,Черновики",
    "TRASH": "Trash,Deleted Items,Deleted Messages,Bin,Papierkorb,Gelöschte Elemente,Corbeille,"
    "Papelera,Lixeira,Cestino,Prullenbak,Корзина",
    "SPAM": "Junk,Spam,Junk E-mail,Junk Email,Bulk,Indésirables,Correo no deseado,Спам",
    ARCHIVE: "Archive,Archives,Archiv,Archivo,Arquivo,Archivio,Archief,Архив",
}


@dataclass(frozen=True)
class Folder:
    """`label` is its role, such as SENT, or else its path."""

    label: str
    path: str
    name: str
    role: str | None = None
    """Mail apps each make a Sent or a Trash of their own, so several folders may share one."""
    holds_everything: bool = False
    """Gmail's All Mail, which also has each message of the other folders."""


class Session:
    """Shared by a run's calls, one at a time. It signs in again only if the line was lost."""

    def __init__(self, login: Login, password: Callable[[], str], seconds: float) -> None:
        self._login = login
        self._password = password
        self._seconds = seconds
        self._server = Server.parse(login.url, "imap")
        self._client: IMAPClient | None = None
        self._used = 0.0
        self._lock = threading.RLock()
        self._folders: dict[str, Folder] | None = None
        self._delimiter = "/"
        self._refusal: WrongPasswordError | None = None

    def close(self) -> None:
        if self._client:
            with contextlib.suppress(OSError, IMAPClientError):
                self._client.shutdown()
        self._client = None

    @contextlib.contextmanager
    def use(self, *, changing: bool = False) -> Iterator[IMAPClient]:
        """With `changing`, a line that breaks leaves the outcome unknown."""
        with self._lock:
            client = self._ready()
            try:
                yield client
            except (OSError, IMAPClientAbortError) as error:
                self.close()
                unclear = ToolError if isinstance(error, TimeoutError) else TransientError
                kind = OutcomeUnknownError if changing else unclear
                raise kind(self._server.trouble(error)) from None
            except IMAPClientError as error:
                self._folders = None  # One may have been renamed or deleted.
                raise self._explained(error) from None
            finally:
                self._used = time.monotonic()

    def folders(self) -> dict[str, Folder]:
        """By label, the inbox first and the trash last."""
        with self.use() as client:
            if self._folders is None:
                self._folders = self._list(client)
            return self._folders

    def folder(self, label: str) -> Folder:
        """A special folder that is missing is made."""
        with self._lock:
            if label not in self.folders() and label in _USUAL_NAMES:
                self.create(_USUAL_NAMES[label].partition(",")[0])
            if label not in self.folders():
                raise ToolError(f"There is no folder {label!r} now. See ListLabels.")
            return self.folders()[label]

    def spelt(self, name: str) -> str:
        """The name that a folder made as `name` has. The server's own separator nests it too."""
        self.folders()
        parts = [each.strip() for each in name.replace(self._delimiter, "/").split("/")]
        return re.sub(r"(?i)^inbox/", "", "/".join(filter(None, parts)))

    def create(self, name: str) -> str:
        """Make a folder, and give its path. A slash nests it."""
        self.folders()
        with self.use(changing=True) as client:
            spaces = client.namespace().personal if client.has_capability("NAMESPACE") else None
            path = (spaces[0][0] if spaces else "") + name.replace("/", self._delimiter)
            client.create_folder(path)
            self._folders = None
            with contextlib.suppress(IMAPClientError):  # Or some mail apps would not show it.
                client.subscribe_folder(path)
            return str(path)

    def delete(self, label: str) -> None:
        path = self.folder(label).path
        with self.use(changing=True) as client:
            client.select_folder("INBOX", readonly=True)  # Some servers keep an open folder.
            client.delete_folder(path)
            self._folders = None
            with contextlib.suppress(IMAPClientError):
                client.unsubscribe_folder(path)

    def _ready(self) -> IMAPClient:
        if self._client and time.monotonic() - self._used > _STALE_SECONDS:
            try:
                self._client.noop()
            except (OSError, IMAPClientError):
                self.close()
        if self._refusal:  # Servers lock an account after a few wrong passwords.
            raise self._refusal
        if self._client is None:
            try:
                self._client = sign_in(self._login, self._password(), self._seconds)
            except WrongPasswordError as error:
                self._refusal = error
                raise
            self._used = time.monotonic()
        return self._client

    def _list(self, client: IMAPClient) -> dict[str, Folder]:
        names: dict[str, str] = {}
        marked = {"INBOX": "INBOX"}
        everything = None
        for given_flags, delimiter, given_path in client.list_folders():
            flags, path = {flag.lower() for flag in given_flags}, str(given_path)
            self._delimiter = delimiter.decode() if delimiter else "/"
            if flags & _NOT_A_PLACE:
                continue
            path = "INBOX" if path.upper() == "INBOX" else path
            names[path] = path.replace(self._delimiter, "/").removeprefix("INBOX/")
            everything = path if b"\\all" in flags else everything
            for flag in flags & _SPECIAL_USES.keys():
                marked[path] = _SPECIAL_USES[flag]
        roles = _usual_roles(names) | marked
        # Of those that share a role, the one that the server marks is the one that is written to.
        ranked = sorted(roles, key=lambda path: (path not in marked, path == everything))
        first_of_role = {roles[path]: path for path in reversed(ranked)}
        label_of = {path: role for role, path in first_of_role.items()}
        trash = tuple(f"{path}{self._delimiter}" for path in roles if roles[path] == "TRASH")
        roles |= {path: "TRASH" for path in names if path.startswith(trash) and path not in roles}
        folders = []
        for path, name in names.items():
            label = label_of.get(path) or _label(path)
            folders.append(Folder(label, path, name, roles.get(path), path == everything))
        rank = {"INBOX": -1, "SENT": 1, "DRAFT": 1, ARCHIVE: 2, "SPAM": 3, "TRASH": 3}
        return {each.label: each for each in sorted(folders, key=lambda f: rank.get(f.label, 0))}

    def _explained(self, error: Exception) -> ToolError:
        host, words = self._server.host, one_line(str(error).partition("\n")[0], 200)
        if "quota" in words.lower():
            return ToolError(f"The mailbox is full ({words}). Free some space, and try again.")
        if "badcharset" in words.lower():
            return ToolError(f"{host} searches only for ASCII. Use a word without other letters.")
        return ToolError(f"{host} refused that ({words}). Correct what it names, or try later.")


def _usual_roles(names: dict[str, str]) -> dict[str, str]:
    """The roles that folders' names suggest, by path."""
    by_name = {folded(name): path for path, name in names.items()}
    roles = {}
    for role, usual in _USUAL_NAMES.items():
        for name in folded(usual).split(","):
            if name in by_name:
                roles[by_name[name]] = role
    return roles


def _label(path: str) -> str:
    """An ordinary folder named SPAM or UNREAD must not pass for the label."""
    return f"{path} (folder)" if path in (*ROLES, *FLAGS, "IMPORTANT") else path


def sign_in(login: Login, password: str, seconds: float) -> IMAPClient:
    """A connection that is ready for commands."""
    server, client = Server.parse(login.url, "imap"), None
    try:
        client = IMAPClient(
            server.host, server.port, ssl=server.secure, ssl_context=tls_context(), timeout=seconds
        )
        client.normalise_times = False
        offered, locked = map(client.has_capability, ("STARTTLS", "LOGINDISABLED"))
        if server.needs_starttls(offered=offered, signs_in_without=not locked):
            client.starttls(tls_context())
        if f"{login.user}{password}".isascii() and " " not in login.user:
            client.login(login.user, password)
        else:
            client.plain_login(login.user, password)
    except (OSError, IMAPClientError, ToolError) as error:
        if client:
            with contextlib.suppress(OSError):
                client.shutdown()
        if isinstance(error, ToolError):
            raise
        dropped = isinstance(error.__context__, IMAPClientAbortError)
        if isinstance(error, LoginError) and not dropped and "UNAVAILABLE" not in str(error):
            reply = str(error).removeprefix("b'").removesuffix("'")
            raise WrongPasswordError(login, server.host, reply) from None
        raise ToolError(server.trouble(error)) from None
    return client
