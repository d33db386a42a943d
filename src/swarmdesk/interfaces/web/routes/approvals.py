"""The inbox: calls that wait for consent, and deciding them."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from swarmdesk.core.effects import Effect
from swarmdesk.core.errors import ConflictError
from swarmdesk.core.text import one_line, printable, well_formed
from swarmdesk.interfaces.web.context import Server
from swarmdesk.store.records import Approval

router = APIRouter(prefix="/approvals", tags=["approvals"])


class Preview(BaseModel):
    """The action as it should be shown. Control and direction characters are spelt out."""

    kind: str
    title: str
    fields: dict[str, str]
    body: str
    warnings: list[str]


class WaitingApproval(BaseModel):
    """An approval as the inbox shows it, with control characters spelt out."""

    approval_id: str
    thread: str
    thread_title: str
    run: str
    call_id: str
    agent: str
    name: str
    arguments: dict[str, Any]
    values: dict[str, Any] = Field(description="The arguments, and all else that can be edited.")
    reason: str
    preview: Preview
    rule: str | None = Field(description="The narrow rule that `always` would save, if any can.")
    undeclared: bool = Field(description="The tool declares no effect, so one may be given.")
    created: float


# A misspelt field must not pass for consent to the call as it stands.
class Consent(BaseModel, extra="forbid"):
    """An approval's answer, with any edits, and what to remember of it."""

    arguments: dict[str, Any] | None = Field(None, description="Replaces all the call's arguments.")
    changes: dict[str, Any] | None = Field(None, description="Replaces some of its `values`.")
    always: bool = Field(False, description="Also save the approval's `rule`.")
    effect: Effect | None = Field(None, description="Classifies a tool that is `undeclared`.")


class Several(BaseModel, extra="forbid"):
    """The approvals that the user has seen. One that came since is not among them."""

    ids: list[str] = Field(min_length=1, max_length=1_000)


class Denial(BaseModel, extra="forbid"):
    """A refusal. The model is told the reason."""

    reason: str | None = Field(None, max_length=10_000, description="What the model is told.")


class Decided(BaseModel):
    """Where to follow the run that now goes on."""

    thread: str
    run: str
    last_seq: int = Field(description="Follow the thread's events after this to see the run go on.")


@router.get("")
def list_approvals(server: Server) -> list[WaitingApproval]:
    """All that waits, oldest first."""
    waiting = server.desk.approvals()
    threads = {approval.thread for approval in waiting}
    titles = {thread: server.desk.history.thread(thread).title for thread in threads}
    return [shown(approval, titles[approval.thread]) for approval in waiting]


@router.post("/approve", status_code=204)
def approve_several(server: Server, several: Several) -> None:
    """Approve these calls as they stand, and then carry their runs on."""
    desk = server.desk
    for approval in map(desk.history.approval, several.ids):
        if approval.status != "pending":
            raise ConflictError(
                "One of them was decided meanwhile, so none was approved. Look again."
            )
    decided = []
    try:
        for each in dict.fromkeys(several.ids):
            decided.append(desk.decide(each, approve=True))
    finally:
        for approval in {each.run: each for each in decided}.values():
            server.runs.carry_on_soon(approval)


@router.post("/{id}/approve")
def approve(server: Server, id: str, consent: Consent | None = None) -> Decided:
    """Approve a call, perhaps edited, and carry its run on. After a refused edit it still waits."""
    return _decide(server, id, dict(consent or {}), approve=True)


@router.post("/{id}/deny")
def deny(server: Server, id: str, denial: Denial | None = None) -> Decided:
    """Deny a call, and carry its run on."""
    reason = well_formed(denial.reason) if denial and denial.reason else None
    return _decide(server, id, {"reason": reason}, approve=False)


def shown(approval: Approval, thread_title: str) -> WaitingApproval:
    """An approval in the form that the page gets."""
    preview = approval.preview
    readable: dict[str, Any] = {
        "thread_title": thread_title,
        "values": approval.values,
        "name": one_line(approval.name),
        "reason": one_line(approval.reason),
        "preview": Preview(
            kind=preview["kind"],
            title=one_line(preview["title"]),
            fields={printable(name): printable(text) for name, text in preview["fields"].items()},
            body=printable(preview["body"]),
            warnings=[one_line(warning) for warning in preview["warnings"]],
        ),
    }
    return WaitingApproval(**approval.to_dict() | readable)


def _decide(server: Server, id: str, options: dict[str, Any], *, approve: bool) -> Decided:
    approval = server.desk.history.approval(id)
    last_seq = server.desk.history.last_seq(approval.thread)
    server.runs.carry_on_soon(server.desk.decide(id, approve=approve, **options))
    return Decided(thread=approval.thread, run=approval.run, last_seq=last_seq)
