"""The application: the API, and the static files of the page that uses it."""

import json
import mimetypes
from collections.abc import Collection
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from starlette.responses import FileResponse, JSONResponse, RedirectResponse
from starlette.routing import Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

import swarmdesk
from swarmdesk.interfaces.mcp.transports import HttpEndpoint
from swarmdesk.interfaces.web import errors
from swarmdesk.interfaces.web.context import Context
from swarmdesk.interfaces.web.guard import MCP_PATH, Guard, signed_in_path
from swarmdesk.interfaces.web.routes import (
    activity,
    agency,
    approvals,
    channels,
    connections,
    files,
    memories,
    page,
    questions,
    routines,
    settings,
    threads,
    today,
)

_STATIC = Path(__file__).with_name("static")
_SUBJECTS = (
    threads,
    approvals,
    questions,
    files,
    memories,
    routines,
    connections,
    agency,
    activity,
    page,
    settings,
    today,
    channels,
)


def create_app(context: Context, token: str, hosts: Collection[str] = ()) -> ASGIApp:
    """`hosts` are the names that it answers to besides those of loopback."""

    class MaskedJson(JSONResponse):
        """A reply in which no secret stands."""

        def render(self, content: Any) -> bytes:
            return json.dumps(context.masker().data(content), separators=(",", ":")).encode()

    app = FastAPI(
        title="Swarmdesk",
        version=swarmdesk.__version__,
        summary="Threads, approvals, files and routines of one agency.",
        default_response_class=MaskedJson,
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        # The stock pages of documentation load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
    )
    app.state.context = context
    errors.install(app, MaskedJson)
    for subject in _SUBJECTS:
        app.include_router(
            subject.router,
            prefix="/api",
            responses=errors.DESCRIPTIONS,
            # This only describes the token. The guard checks it, before any body is read.
            dependencies=[Depends(HTTPBearer(auto_error=False))],
        )

    # Without GET, since the server says nothing unasked.
    app.router.routes.append(
        Route(MCP_PATH, HttpEndpoint(context.desk), methods=["POST", "DELETE"])
    )

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    def index() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    @app.get("/open/{code}", include_in_schema=False)
    async def open_once(code: str) -> RedirectResponse:
        if code not in context.opening_codes:
            return RedirectResponse("/", 303)
        context.opening_codes.remove(code)
        return RedirectResponse(signed_in_path(token), 303)

    # Some systems register scripts as plain text, and browsers refuse to run such a module.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/static", StaticFiles(directory=_STATIC))
    return Guard(app, token, hosts)
