"""Errors as replies: a status, and in `detail` one sentence with the cause and the next step.

- Except in an upload, a body is read as JSON, and unknown fields are refused.
- An error is `{"detail": ...}`, with `field` where one value is wrong: 400 or 422 for a wrong value
  or shape, 401 or 403 for what is not allowed, 404, 409 for a busy thread or a decided approval,
  413, and 502 or 503 where a service or the database failed.
- An event's `id` is its `seq`. A run goes on when its client leaves. Repeating the same `POST` with
  `Last-Event-ID` gets the rest of the run, and starts no second one.
"""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.responses import JSONResponse, Response

from swarmdesk.core import errors
from swarmdesk.core.text import well_formed

_STATUSES = (
    (errors.NotFoundError, 404),
    (errors.ConflictError, 409),
    (errors.ThreadBusyError, 409),
    (errors.UsageError, 400),
    (errors.StoreError, 503),
    (errors.ToolError, 502),
)


class Problem(BaseModel):
    """The body of every error. `field` names the input at fault, if one is."""

    detail: str
    field: str | None = Field(None, description="The value that is wrong, where it is one.")


_MEANINGS = {
    400: "A wrong value or setting.",
    401: "The token is missing or wrong.",
    403: "The Host, the Origin or a path is not allowed.",
    404: "There is no such thing.",
    409: "The thread is busy, or someone else got there first.",
    413: "The request is too large.",
    422: "The request does not have the described shape.",
    502: "An outside service failed.",
    503: "The database failed.",
}
_CONTENT = {"application/json": {"schema": Problem.model_json_schema()}}
DESCRIPTIONS: dict[int | str, dict[str, Any]] = {
    status: {"description": meaning, "content": {**_CONTENT}}
    for status, meaning in _MEANINGS.items()
}


def install(app: FastAPI, reply: type[JSONResponse]) -> None:
    """Have the app answer every exception with a `Problem`."""

    def problem(status: int, detail: str, field: str | None = None) -> Response:
        place = {"field": well_formed(field)} if field else {}
        return reply({"detail": well_formed(detail), **place}, status)

    @app.exception_handler(errors.SwarmdeskError)
    def known(_request: Request, error: errors.SwarmdeskError) -> Response:
        status = next((status for kind, status in _STATUSES if isinstance(error, kind)), 400)
        return problem(status, str(error), error.field)

    @app.exception_handler(RequestValidationError)
    def malformed(_request: Request, error: RequestValidationError) -> Response:
        faults = (
            f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5]
        )
        names = [each for each in error.errors()[0]["loc"][1:] if isinstance(each, str)]
        return problem(422, f"{'; '.join(faults)}. See /openapi.json.", next(iter(names), None))

    @app.exception_handler(Exception)
    def unexpected(_request: Request, error: Exception) -> Response:
        return problem(500, f"Unexpected {type(error).__name__}. See swarmdesk.log in the home.")
