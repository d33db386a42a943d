"""What only the page needs. These routes are no part of the public API."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

import swarmdesk
from swarmdesk.core.effects import Mode
from swarmdesk.interfaces.web import markup
from swarmdesk.interfaces.web.context import Server
from swarmdesk.interfaces.web.routes.memories import memories_of
from swarmdesk.models.spec import is_configured
from swarmdesk.store.records import Approval, Request

router = APIRouter(include_in_schema=False)

_MOST_NEWS = 20


class Overview(BaseModel):
    """What the page's frame shows: the set-up, and how much waits."""

    version: str
    model: str
    configured: bool = Field(description="Whether a way to reach a model has been chosen.")
    mode: Mode
    practice: bool
    timezone: str
    waiting: int = Field(description="How many things in the inbox wait for the user.")
    news: dict[str, str] = Field(description="The latest of them by id, each in a few words.")


class Texts(BaseModel, extra="forbid"):
    """Markdown to be turned into trees."""

    texts: list[Annotated[str, Field(max_length=200_000)]] = Field(max_length=100)


@router.get("/overview")
def read_overview(server: Server) -> Overview:
    """The settings that the page shows, and the size of the inbox."""
    settings = server.desk.settings
    notifications = server.routines.notifications.unseen()
    # The page shows a routine's notifications of one kind as one, and approvals as themselves.
    news = {
        (each.routine or each.id, each.kind) for each in notifications if each.kind != "waiting"
    }
    unconfirmed = sum(not memory.confirmed for memory in memories_of(server).all())
    requests = server.desk.history.pending_requests()
    titles = {each.id: each.title for each in notifications[-_MOST_NEWS:] if each.kind != "waiting"}
    titles |= {each.id: _title(each) for each in requests[-_MOST_NEWS:]}
    return Overview(
        news=titles,
        version=swarmdesk.__version__,
        model=settings.model,
        configured=is_configured(settings),
        mode=settings.mode,
        practice=settings.practice,
        timezone=settings.timezone.key,
        waiting=len(requests) + len(news) + unconfirmed,
    )


@router.post("/markdown")
def parse_markdown(given: Texts) -> list[list[markup.Node]]:
    """Each text as a tree of elements, with HTML left as text and images turned into links."""
    return [markup.to_tree(text) for text in given.texts]


def _title(request: Request) -> str:
    if isinstance(request, Approval):
        return f"Waiting for your approval: {request.preview['title'] or request.name}"
    return "An agent has a question for you"
