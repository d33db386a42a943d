"""The agents, their flows and their tools."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from swarmdesk.agency.loader import load_agency
from swarmdesk.interfaces.web.context import Server

router = APIRouter(tags=["agency"])


class Member(BaseModel):
    """An agent, with its tools and rights."""

    id: str
    description: str
    tools: int
    rights: str = Field(description="The apps that it reaches, and its own rules.")


class Flow(BaseModel):
    """A way from one agent to another: a delegation or a handoff."""

    sender: str
    recipient: str
    kind: Literal["delegation", "handoff"]


class Team(BaseModel):
    """The agents and the ways between them."""

    agents: list[Member] = Field(description="The first gets the user's messages.")
    flows: list[Flow]


class ListedTool(BaseModel):
    """A tool, and the agents that have it."""

    name: str
    agents: list[str]
    description: str
    category: str
    effect: str
    offered: bool = Field(description="In every prompt. Other tools are found by search.")


class Catalogue(BaseModel):
    """Every tool, and the files that failed to load."""

    tools: list[ListedTool]
    errors: list[str] = Field(description="Each tool that did not load: its file, line and cause.")


@router.get("/agents")
def read_team(server: Server) -> Team:
    """The agents, and who may delegate or hand over to whom."""
    blueprint = load_agency(server.desk.settings)
    from agency_swarm import Handoff  # Only now, since loading prepares for the framework.

    flows = []
    for sender, recipient, kind in blueprint.flows:
        is_handoff = issubclass(kind, Handoff)
        flows.append(
            Flow(sender=sender, recipient=recipient, kind="handoff" if is_handoff else "delegation")
        )
    agents = [
        Member(
            id=member.id,
            description=member.template.description or "",
            tools=len(member.catalogue.tools),
            rights=member.rights.in_words(),
        )
        for member in blueprint.members.values()
    ]
    return Team(agents=agents, flows=flows)


@router.get("/tools")
def read_catalogue(server: Server) -> Catalogue:
    """Every agent's tools, and those that failed to load."""
    settings = server.desk.settings
    blueprint = load_agency(settings)
    listed: dict[tuple[str, str, bool], ListedTool] = {}
    for member in blueprint.members.values():
        offered = {tool.name for tool in member.catalogue.offered}
        for tool in member.catalogue.tools.values():
            entry = ListedTool(
                name=tool.name,
                agents=[],
                description=tool.description,
                category=tool.category,
                effect=tool.effect_under(settings),
                offered=tool.name in offered,
            )
            listed.setdefault((tool.name, tool.source, entry.offered), entry).agents.append(
                member.id
            )
    return Catalogue(tools=list(listed.values()), errors=[str(each) for each in blueprint.errors])
