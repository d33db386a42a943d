"""`swarmdesk tool run`: one call that the user typed, with no model."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

from swarmdesk.catalogue.catalogue import Catalogue
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult
from swarmdesk.pipeline.call_request import CallRequest
from swarmdesk.pipeline.call_tree import ROOT
from swarmdesk.pipeline.pipeline import Pipeline
from swarmdesk.runtime.options import RunOptions

if TYPE_CHECKING:
    from swarmdesk.agency.blueprint import Blueprint, Member


def owner_of(tool: str, blueprint: "Blueprint") -> "Member":
    """The first agent that has the tool, or else can say why it is missing."""
    members = blueprint.members.values()
    owners = chain(
        (each for each in members if tool in each.catalogue.tools),
        (each for each in members if each.catalogue.may_have(tool)),
    )
    return next(owners, blueprint.member(None))


async def call_tool(pipeline: Pipeline, member: "Member", options: RunOptions) -> str:
    """The tool's whole result. Its error is raised."""
    from agency_swarm import MasterContext, ThreadManager
    from agents.tool_context import ToolContext

    from swarmdesk.runtime.runner import enter_run

    enter_run()
    name, call_id = options.tool or "", f"t{pipeline.journal.run}"
    shared = MasterContext(ThreadManager(), {}, pipeline.context.values)
    result = await pipeline.call(
        CallRequest(
            call_id=call_id,
            name=name,
            arguments=options.arguments,
            caller=_User(member.id, member.catalogue, options.principal.kind == "model"),
            activity=ROOT,
            framework_context=ToolContext(
                context=shared, tool_name=name, tool_call_id=call_id, tool_arguments="{}"
            ),
            typed_by_user=options.principal.is_person,
        )
    )
    if result.is_error:
        raise ToolError(result.content)
    return result.content


@dataclass(frozen=True)
class _User:
    """Stands in the pipeline where an agent would."""

    agent: str
    catalogue: Catalogue
    sees_images: bool = False
    depth: int = 0

    async def ask_copies(self, call_id: str, messages: Sequence[str]) -> list[ToolResult]:
        raise ToolError("This tool needs a model. Ask for it with `swarmdesk run`.")
