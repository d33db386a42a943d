"""A stand-in for Composio's API, with the actions and accounts that a test gives it."""

import itertools
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from swarmdesk.testing.server import HangUp, HttpReply, HttpRequest, LoopbackServer

Json = dict[str, Any]
_PREFIX = "/api/v3.1"
_VERSION = "20260721_00"


class ActionError(Exception):
    """Raised by an action's handler: the app refused, and Composio reports `failed`."""


@dataclass(frozen=True)
class Execution:
    """An action that reached the stand-in."""

    slug: str
    arguments: Json
    account: str


@dataclass(frozen=True)
class _Fault:
    """How the next execution of an action is to fail."""

    kind: int | Literal["stall", "break"]
    after_acting: bool
    retry_after: float | None


class ComposioStandIn(LoopbackServer):
    """Serves Composio's API on loopback, to the real SDK."""

    def __init__(self) -> None:
        self.key = "ak_stand_in_0123456789"
        self.user = "default"
        self.page_size = 50
        self.actions: dict[str, Json] = {}
        self.accounts: list[Json] = []
        self.sessions: dict[str, Json] = {}
        self.executions: list[Execution] = []
        """The actions that reached their app."""
        self.requests: list[HttpRequest] = []
        self.files: dict[str, bytes] = {}
        """What was uploaded, or can be downloaded, by key."""
        self._signed_types: dict[str, str] = {}
        self._handlers: dict[str, Callable[[Execution], Any]] = {}
        self._faults: dict[str, deque[_Fault]] = {}
        self._ids = itertools.count(1)
        self._lock = threading.RLock()
        super().__init__()

    def environment(self) -> dict[str, str]:
        """The settings that point Swarmdesk at this stand-in."""
        return {
            "COMPOSIO_BASE_URL": self.origin,
            "COMPOSIO_API_KEY": self.key,
            "COMPOSIO_USER_ID": self.user,
        }

    def add_action(
        self,
        slug: str,
        handler: Callable[[Execution], Any] = lambda _execution: {},
        *,
        description: str = "",
        parameters: Mapping[str, Any] | None = None,
        tags: Sequence[str] = (),
        scopes: Sequence[str] = (),
        toolkit: str | None = None,
    ) -> None:
        toolkit = toolkit or slug.partition("_")[0].lower()
        name = slug.replace("_", " ").capitalize()
        versions = {"version": _VERSION, "available_versions": [_VERSION], "is_deprecated": False}
        self._handlers[slug] = handler
        self.actions[slug] = {
            "slug": slug,
            "name": name,
            "description": description or name,
            "toolkit": {"slug": toolkit, "name": toolkit, "logo": ""},
            "input_parameters": dict(parameters or {"type": "object", "properties": {}}),
            "output_parameters": {},
            "no_auth": False,
            "scopes": list(scopes),
            "tags": list(tags),
            "deprecated": {"displayName": name, "toolkit": {"logo": ""}, **versions},
            **versions,
        }

    def connect(self, toolkit: str, *, status: str = "ACTIVE", alias: str | None = None) -> str:
        """Add an account, and give its id."""
        taken = {account["id"] for account in self.accounts}
        number = next(each for each in self._ids if f"ca_{each}" not in taken)
        now = datetime.now(UTC).isoformat()
        token = {"status": status, "access_token": f"account-token-{number}"}
        config = {
            "id": f"ac_{toolkit}",
            "auth_scheme": "OAUTH2",
            "is_composio_managed": True,
            "is_disabled": False,
        }
        self.accounts.append(
            {
                "id": f"ca_{number}",
                "word_id": f"{toolkit}-{number}",
                "alias": alias,
                "user_id": self.user,
                "toolkit": {"slug": toolkit},
                "auth_config": config,
                "status": status,
                "status_reason": None,
                "is_disabled": False,
                "created_at": now,
                "updated_at": now,
                "state": {"authScheme": "OAUTH2", "val": token},
                "data": token,
            }
        )
        return f"ca_{number}"

    def fail(
        self,
        slug: str,
        kind: int | Literal["stall", "break"],
        *,
        after_acting: bool = False,
        retry_after: float | None = None,
    ) -> None:
        """Make the next execution of `slug` answer with a status, never answer, or hang up."""
        self._faults.setdefault(slug, deque()).append(_Fault(kind, after_acting, retry_after))

    def executed(self, slug: str) -> list[Json]:
        """The arguments of each execution of one action."""
        return [each.arguments for each in self.executions if each.slug == slug]

    def handle(self, request: HttpRequest) -> HttpReply:
        self.requests.append(request)
        if request.path.startswith("/sign-in/"):
            return self._sign_in(request.path.rpartition("/")[2])
        if request.path.startswith("/files/"):
            return self._transfer(request)
        if request.headers.get("x-api-key") != self.key:
            return error_reply(401, "APIKey_InvalidAPIKey", "Invalid API key")
        match request.method, request.path.removeprefix(_PREFIX).strip("/").split("/"):
            case "POST", ["tool_router", "session"]:
                return self._create_session(request.json())
            case "POST", ["tool_router", "session", session, _] if session not in self.sessions:
                return error_reply(404, "ToolRouterV2_SessionNotFound", "Session not found")
            case "POST", ["tool_router", "session", _, "search"]:
                return self._search(request.json()["queries"])
            case "POST", ["tool_router", "session", _, "execute"]:
                return self._execute(request.json())
            case "POST", ["tool_router", "session", _, "link"]:
                return self._link(request.json())
            case "GET", ["tools"]:
                return self.page(self._listed(request.query), request.query)
            case "GET", ["tools", slug] if slug in self.actions:
                return HttpReply(self.actions[slug])
            case "GET", ["tools", slug]:
                return error_reply(404, "Tool_ToolNotFound", f"Tool {slug} not found")
            case "GET", ["connected_accounts"]:
                return self.page(self._accounts(request.query), request.query)
            case "PATCH" | "DELETE", ["connected_accounts", account_id]:
                return self._change_account(account_id, request)
            case "GET", ["toolkits"]:
                slugs = sorted({action["toolkit"]["slug"] for action in self.actions.values()})
                return self.page([_toolkit(slug) for slug in slugs], request.query)
            case "POST", ["files", "upload", "request"]:
                return self._upload_place(request.json()["mimetype"])
        return error_reply(404, "NotFound", f"No route {request.method} {request.path}")

    def page(self, items: Sequence[Json], query: Mapping[str, str]) -> HttpReply:
        start, size = (
            int(query.get("cursor", 0)),
            min(int(query.get("limit", 1000)), self.page_size),
        )
        return HttpReply(
            {
                "items": items[start : start + size],
                "next_cursor": str(start + size) if start + size < len(items) else None,
                "total_items": len(items),
                "total_pages": -(-len(items) // size),
                "current_page": start // size + 1,
            }
        )

    def _create_session(self, body: Json) -> HttpReply:
        session = f"trs_{next(self._ids)}"
        self.sessions[session] = body
        config = {
            "user_id": body["user_id"],
            "instant": False,
            "preload": {"tools": []},
            "search": {},
            "execute": {},
        }
        mcp = {"type": "http", "url": f"{self.origin}/mcp"}
        return HttpReply(
            {
                "session_id": session,
                "mcp": mcp,
                "tool_router_tools": [],
                "config": config,
                "config_version": 1,
            },
            201,
        )

    def _link(self, body: Json) -> HttpReply:
        if body["toolkit"] not in {action["toolkit"]["slug"] for action in self.actions.values()}:
            return error_reply(400, "Toolkit_NotFound", f"Toolkit {body['toolkit']} not found")
        account = self.connect(body["toolkit"], status="INITIALIZING", alias=body.get("alias"))
        link = f"{self.origin}/sign-in/{account}"
        return HttpReply(
            {"link_token": f"lk_{account}", "redirect_url": link, "connected_account_id": account},
            201,
        )

    def _sign_in(self, account_id: str) -> HttpReply:
        for account in self.accounts:
            if account["id"] == account_id:
                account["status"] = account["data"]["status"] = "ACTIVE"
        return HttpReply(
            b"Signed in. You can close this page.", headers={"content-type": "text/plain"}
        )

    def _change_account(self, account_id: str, request: HttpRequest) -> HttpReply:
        account = next((each for each in self.accounts if each["id"] == account_id), None)
        if account is None:
            return error_reply(404, "ConnectedAccount_NotFound", "No such account")
        if request.method == "DELETE":
            self.accounts.remove(account)
            return HttpReply({"success": True})
        account["alias"] = request.json().get("alias") or None
        return HttpReply({"success": True, "id": account_id, "status": account["status"]})

    def _upload_place(self, mimetype: str) -> HttpReply:
        key = f"upload-{next(self._ids)}"
        self._signed_types[key] = mimetype
        url = f"{self.origin}/files/{key}"
        links = {"new_presigned_url": url, "newPresignedUrl": url}
        storage = {"type": "new", "metadata": {"storage_backend": "s3"}}
        return HttpReply({"id": key, "key": key, **links, **storage})

    def _transfer(self, request: HttpRequest) -> HttpReply:
        key = request.path.removeprefix("/files/")
        if request.method == "PUT":
            if request.headers.get("content-type") != self._signed_types.get(key):
                return HttpReply(b"<Error><Code>SignatureDoesNotMatch</Code></Error>", 403)
            self.files[key] = request.body
            return HttpReply(b"")
        return HttpReply(self.files[key]) if key in self.files else HttpReply(b"", 404)

    def _accounts(self, query: Mapping[str, str]) -> list[Json]:
        def wanted(name: str, value: str) -> bool:
            return name not in query or value in query[name].split(",")

        def fits(account: Json) -> bool:
            return (
                wanted("user_ids", account["user_id"])
                and wanted("toolkit_slugs", account["toolkit"]["slug"])
                and wanted("statuses", account["status"])
            )

        return list(filter(fits, self.accounts))

    def _active(self, toolkit: str) -> list[Json]:
        return self._accounts(
            {"user_ids": self.user, "toolkit_slugs": toolkit, "statuses": "ACTIVE"}
        )

    def _listed(self, query: Mapping[str, str]) -> list[Json]:
        if "tool_slugs" in query:
            slugs = query["tool_slugs"].split(",")
            return [self.actions[slug] for slug in slugs if slug in self.actions]
        scopes = set(filter(None, query.get("scopes", "").split(",")))
        listed = []
        for action in self.actions.values():
            in_toolkit = query.get("toolkit_slug") in (None, action["toolkit"]["slug"])
            if in_toolkit and (not scopes or scopes.intersection(action["scopes"])):
                listed.append(action)
        return listed

    def _search(self, queries: Sequence[Json]) -> HttpReply:
        results, schemas = [], {}
        for index, query in enumerate(queries, 1):
            wanted = _words(query["use_case"])
            scores = {
                slug: len(wanted & _words(f"{slug} {a['description']}"))
                for slug, a in self.actions.items()
            }
            best = [
                slug for slug in sorted(scores, key=lambda slug: -scores[slug]) if scores[slug]
            ][:6]
            for slug in best:
                action = self.actions[slug]
                schemas[slug] = {
                    "tool_slug": slug,
                    "toolkit": action["toolkit"]["slug"],
                    "description": action["description"],
                    "input_schema": action["input_parameters"],
                    "hasFullSchema": True,
                }
            toolkits = sorted({schemas[slug]["toolkit"] for slug in best})
            slugs = {"primary_tool_slugs": best[:1], "related_tool_slugs": best[1:]}
            results.append(
                {"index": index, "use_case": query["use_case"], "toolkits": toolkits, **slugs}
            )
        statuses = []
        for name in sorted({schema["toolkit"] for schema in schemas.values()}):
            status = {"toolkit": name, "description": name, "status_message": ""}
            statuses.append({**status, "has_active_connection": bool(self._active(name))})
        now = {
            "current_time_utc": datetime.now(UTC).isoformat(),
            "current_time_utc_epoch_seconds": time.time(),
        }
        return HttpReply(
            {
                "success": True,
                "error": None,
                "results": results,
                "tool_schemas": schemas,
                "toolkit_connection_statuses": statuses,
                "time_info": {**now, "message": ""},
                "session": {"id": "search", "generate_id": False, "instructions": ""},
                "next_steps_guidance": [],
            }
        )

    def _execute(self, body: Json) -> HttpReply:
        slug = body["tool_slug"]
        if slug not in self.actions:
            return error_reply(404, "Tool_ToolNotFound", f"Tool {slug} not found")
        active = self._active(self.actions[slug]["toolkit"]["slug"])
        chosen = [
            each for each in active if body.get("account") in (None, each["id"], each["alias"])
        ]
        if not chosen:
            return error_reply(400, "ToolRouterV2_NoActiveConnection", "No active connection")
        with self._lock:
            fault = self._faults[slug].popleft() if self._faults.get(slug) else None
            if fault is None:
                return self._act(Execution(slug, body.get("arguments") or {}, chosen[-1]["id"]))
            if fault.after_acting:
                self._act(Execution(slug, body.get("arguments") or {}, chosen[-1]["id"]))
        if isinstance(fault.kind, int):
            headers = {} if fault.retry_after is None else {"retry-after": f"{fault.retry_after:g}"}
            return HttpReply({"message": "A scripted fault"}, fault.kind, headers)
        if fault.kind == "stall":
            self.closing.wait()
        raise HangUp

    def _act(self, execution: Execution) -> HttpReply:
        log = {"log_id": f"log_{next(self._ids)}"}
        try:
            data = self._handlers[execution.slug](execution)
        except ActionError as error:
            return HttpReply(
                {"result_type": "failed", "data": {}, "error": str(error) or None, **log}
            )
        self.executions.append(execution)
        return HttpReply({"result_type": "completed", "data": data, "error": None, **log})


def error_reply(status: int, slug: str, message: str) -> HttpReply:
    """A refusal in the shape of Composio's own."""
    return HttpReply(
        {"error": {"message": message, "code": status, "slug": slug, "status": status}}, status
    )


def _toolkit(slug: str) -> Json:
    dates = dict.fromkeys(("created_at", "updated_at"), "2026-01-01T00:00:00Z")
    counts = {"categories": [], "triggers_count": 0, "tools_count": 0}
    meta = {"description": slug, "logo": "", "version": _VERSION, **dates, **counts}
    old = {"is_local_toolkit": False, "deprecated": {"toolkitId": slug}}
    return {"slug": slug, "name": slug, "meta": meta, **old}


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{3,}", text.lower()))
