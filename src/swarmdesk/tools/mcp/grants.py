"""What the user has allowed at a remote server: kept like passwords, and renewed as it expires."""

import hashlib
import json
import time
from collections.abc import AsyncGenerator
from dataclasses import asdict, dataclass, field, replace

import httpx

from swarmdesk.core import passwords
from swarmdesk.core.concurrency import in_thread
from swarmdesk.core.errors import ToolError
from swarmdesk.tools.mcp.config import ServerConfig

_SECRETS = ("refresh_token", "access_token", "client_secret")
_EARLY_SECONDS = 30


class SignInError(ToolError):
    """The server did not take the request, because of who we are."""


@dataclass(frozen=True)
class Grant:
    """Tokens, and all that renewing them takes."""

    access_token: str = field(default="", repr=False)
    refresh_token: str = field(default="", repr=False)
    client_secret: str = field(default="", repr=False)
    expires: float | None = None
    scope: str = ""
    client_id: str = ""
    uses_basic: bool = False
    token_endpoint: str = ""
    resource: str = ""
    challenge: str = ""
    """What the server last asked for, which the next sign-in must meet."""


class Grants:
    """One server's grant. It is bound to the URL, so an edited entry gets no token."""

    def __init__(self, config: ServerConfig) -> None:
        from filelock import FileLock

        self._config = config
        self._home = config.home
        place = hashlib.sha256(f"{config.home} {config.url}".encode()).hexdigest()
        self._key = f"mcp-{place[:16]}"
        # A refresh token may be good for one use, and several processes hold it.
        self.lock = FileLock(config.home / "mcp.lock")

    def load(self) -> Grant:
        if not (facts := passwords.load(self._home, self._key, fresh=True)):
            return Grant()
        secrets = {
            name: passwords.load(self._home, f"{self._key}-{name}", fresh=True) or ""
            for name in _SECRETS
        }
        return Grant(**json.loads(facts) | secrets)

    def save(self, grant: Grant) -> bool:
        """True if the keyring took it. Each secret is a password of its own, and so is masked."""
        facts = asdict(grant)
        with self.lock:
            for name in _SECRETS:
                if secret := facts.pop(name):
                    self._config.masker.learn({f"MCP_{name.upper()}": secret})
                    passwords.save(self._home, f"{self._key}-{name}", secret)
                else:
                    passwords.forget(self._home, f"{self._key}-{name}")
            return passwords.save(self._home, self._key, json.dumps(facts))

    def forget(self) -> None:
        with self.lock:
            for key in (self._key, *(f"{self._key}-{name}" for name in _SECRETS)):
                passwords.forget(self._home, key)

    def token(self, refused: str | None = None) -> str:
        """A token to send, if there is one. `refused` is one that the server has turned down."""

        def is_spent(grant: Grant) -> bool:
            has_expired = grant.expires is not None and time.time() > grant.expires - _EARLY_SECONDS
            return bool(grant.refresh_token) and (has_expired or grant.access_token == refused)

        grant = self.load()
        if is_spent(grant):
            with self.lock:
                grant = self.load()  # It may have been renewed while we waited.
                if is_spent(grant):
                    grant = self._renewed(grant)
                    self.save(grant)
        return grant.access_token

    def note_challenge(self, challenge: str) -> None:
        with self.lock:
            if (grant := self.load()).challenge != challenge:
                self.save(replace(grant, challenge=challenge))

    def _renewed(self, grant: Grant) -> Grant:
        form = {"grant_type": "refresh_token", "refresh_token": grant.refresh_token}
        form |= {"client_id": grant.client_id, "resource": grant.resource}
        form |= {"client_secret": "" if grant.uses_basic else grant.client_secret}
        try:
            reply = httpx.post(
                grant.token_endpoint,
                data={name: value for name, value in form.items() if value},
                auth=(grant.client_id, grant.client_secret) if grant.uses_basic else None,
                headers={"accept": "application/json"},
                timeout=30,
            )
            if reply.status_code in (400, 401):  # It has lapsed, or the user has revoked it.
                return replace(grant, access_token="", refresh_token="")
            given = reply.raise_for_status().json()
            lasts = given.get("expires_in")
            return replace(
                grant,
                access_token=given["access_token"],
                refresh_token=given.get("refresh_token") or grant.refresh_token,
                expires=time.time() + float(lasts) if lasts else None,
            )
        except (httpx.HTTPError, ValueError, LookupError) as error:
            cause = f"its sign-in could not be renewed ({type(error).__name__}). Try again later"
            raise SignInError(cause) from None


class GrantAuth(httpx.Auth):
    """For a run, where nobody is at a browser.

    The SDK's provider would forget the expiry at a restart, lose a refresh token that is not
    replaced, and answer a refused token with a new sign-in.
    """

    def __init__(self, config: ServerConfig) -> None:
        self._grants = Grants(config)
        self._command = f"`swarmdesk connect mcp --name {config.name}`"

    async def async_auth_flow(
        self, request: httpx.Request
    ) -> AsyncGenerator[httpx.Request, httpx.Response]:
        if token := await in_thread(self._grants.token):
            request.headers["authorization"] = f"Bearer {token}"
        reply = yield request
        if reply.status_code == 401:
            renewed = await in_thread(lambda: self._grants.token(refused=token))
            if renewed and renewed != token:
                request.headers["authorization"] = f"Bearer {renewed}"
                reply = yield request
        challenge = reply.headers.get("www-authenticate", "")
        needs_more = reply.status_code == 403 and "insufficient_scope" in challenge
        if reply.status_code == 401 or needs_more:
            await in_thread(lambda: self._grants.note_challenge(challenge))
            need = "more permissions" if needs_more else "a sign-in"
            raise SignInError(f"it needs {need} ({reply.status_code}). Run {self._command}")
