"""The parts of the Today page. Each is read from the tools' own code, with no model and no record."""

import time
from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel

from swarmdesk.apps import accounts
from swarmdesk.call import current_call
from swarmdesk.core.results import ToolResult
from swarmdesk.interfaces.web.context import WARMED_UP, Context, Server
from swarmdesk.interfaces.web.user_actions import Done, act

router = APIRouter(prefix="/today", include_in_schema=False)

_OVERDUE_SECONDS = 3 * 86_400
_WARNING = "Warning: "


class Part(BaseModel):
    """One card of the page. A failure is a warning, never an empty list alone."""

    connected: bool = True
    items: list[dict[str, Any]] = []
    warnings: list[str] = []


@router.get("/meetings", dependencies=[WARMED_UP])
def read_meetings(server: Server) -> Part:
    """Those of every calendar, but for the ones that the user has declined."""
    from swarmdesk.apps.scheduling.agenda import list_events

    today = server.desk.settings.today().isoformat()
    part = _read(server, "calendar", lambda: list_events(today, account=accounts.ALL))
    part.items = [each for each in part.items if each["response"] != "declined"]
    return part


@router.get("/mail", dependencies=[WARMED_UP])
def read_mail(server: Server) -> Part:
    """Mail that waits for the user's answer, and the user's own that has had none for three days."""
    from swarmdesk.apps.mail.follow_ups import find_follow_ups

    def is_due(mail: dict[str, Any]) -> bool:
        sent = datetime.fromisoformat(mail["time"]).timestamp() if mail["time"] else 0
        return bool(mail["waiting"] == "them" or sent < time.time() - _OVERDUE_SECONDS)

    part = _read(server, "mail", find_follow_ups)
    part.items = list(filter(is_due, part.items))
    return part


@router.get("/todos")
def read_todos(server: Server) -> Part:
    """To-dos and reminders, soonest first."""
    names = ("id", "text", "due", "message_id", "unless_answered_by")
    items = []
    for todo in server.desk.overview.todos():
        items.append({name: getattr(todo, name) for name in names})
    return Part(items=items)


@router.get("/scheduled")
def read_scheduled(server: Server) -> Part:
    """Mail that is due to go or to come back, and filing rules."""
    return Part(items=[asdict(each) for each in server.desk.overview.scheduled()])


@router.post("/todos/{id}/done")
def close_todo(server: Server, id: str) -> Done:
    """Tick a to-do off, as an action that can be undone."""
    return act(server, "Ticking off a to-do", "UpdateTodo", id=id, done=True)


@router.delete("/scheduled/{id}", status_code=204)
def cancel_scheduled(server: Server, id: str) -> None:
    """Withdraw something that was set for later."""
    server.desk.overview.withdraw(id)
    server.worker.nudge()


def _read(server: Context, kind: accounts.Kind, work: Callable[[], ToolResult]) -> Part:
    def read() -> Part:
        call = current_call()
        # Asked first, since a tool that finds no account would begin a sign-in.
        if not accounts.any_connected(call, kind):
            return Part(connected=False)
        result = work()
        warnings = [line for line in result.content.splitlines() if line.startswith(_WARNING)]
        return Part(
            items=[dict(each) for each in result.records or ()],
            warnings=[line.removeprefix(_WARNING) for line in warnings],
        )

    return server.desk.overview.look(read)
