import json

import pytest

import swarmdesk
from swarmdesk.testing import call, run_tool

from tests.support import execute, outcomes
from tests.tools.support import TOOLS

BOOKING = '''
from __future__ import annotations
import enum
from dataclasses import dataclass
from datetime import date
from os.path import join
from typing import TYPE_CHECKING, Literal
from pydantic import BaseModel, Field

if TYPE_CHECKING:
    from nowhere import Receipt

class Room(enum.Enum):
    SINGLE = "single"
    SUITE = "suite"

class Guest(BaseModel):
    name: str
    friends: list[Guest] = []

@dataclass
class Card:
    number: int

async def book(day: date, /, guest: Guest, room: Room = Room.SINGLE, card: Card | None = None,
               meal: Literal["none", "half"] = "none", note: str = None,
               nights: int = Field(1, ge=1, description="How long."), json: bool = False) -> Receipt:
    """Book a room."""
    return [day.strftime("%A"), guest.name, room.name, card and card.number, meal, note, nights]

def _private(): ...
'''
STYLES = {
    "google": "Args:\n        part: The smaller one.\n\n    Returns:\n        A number.",
    "numpy": "Parameters\n    ----------\n    part : float\n        The smaller one.",
    "sphinx": ":param part: The smaller one.\n    :returns: A number.",
}


@pytest.mark.parametrize("style", STYLES)
def test_a_docstring_describes_the_tool_and_its_arguments(small, style):
    small.write(
        f"{TOOLS}/maths.py",
        f'def percent(part: float, whole: float = 100):\n    """Give a share.\n\n    It is exact.'
        f'\n\n    {STYLES[style]}\n    """\n',
    )
    tool = small.catalogue.tools["percent"]
    assert tool.description == "Give a share.\n\nIt is exact."
    assert tool.parameters == {
        "type": "object",
        "properties": {
            "part": {"type": "number", "description": "The smaller one."},
            "whole": {"type": "number", "default": 100},
        },
        "required": ["part"],
    }


def test_arguments_arrive_as_the_types_that_the_hints_name(small):
    small.write(f"{TOOLS}/hotel.py", BOOKING)
    given = {"day": "2027-03-13", "guest": {"name": "Ana"}}

    full = small.call("book", **given, room="suite", card={"number": 7}, note=None, nights=2)

    assert json.loads(full.content) == ["Saturday", "Ana", "SUITE", 7, "none", None, 2]
    assert json.loads(small.call("book", **given).content)[2:] == ["SINGLE", None, "none", None, 1]
    assert [t.name for t in small.catalogue.tools.values() if "hotel" in t.source] == ["book"]
    for wrong, expected in [
        ({"day": "soon"}, "day: Input should be a valid date"),
        ({"guest": {}}, "guest.name: is required (string)"),
        ({"room": "tent"}, "room: 'tent' is not one of ['single', 'suite']"),
        ({"card": {"number": "x"}}, "card.number: 'x' is not of type 'integer'"),
        ({"nights": 0}, "nights: 0 is less than the minimum of 1"),
        ({"nights": True}, "nights: True is not of type 'integer'"),
        ({"nihgts": 2}, "nihgts: no such argument"),
    ]:
        result = small.call("book", **given | wrong)
        assert result.is_error and expected in result.content


NULLS = {
    "function": "def edit(id: int, tags: list[str] = ['a'], owner: str | None = 'me'):\n"
    "    return [id, tags, owner]",
    "class": "from agency_swarm.tools import BaseTool\n"
    "class edit(BaseTool):\n"
    "    id: int\n    tags: list[str] = ['a']\n    owner: str | None = 'me'\n"
    "    def run(self): return [self.id, self.tags, self.owner]\n",
}
NULLS["validator"] = (
    f"from pydantic import field_validator\n{NULLS['class']}"
    "    listed = field_validator('tags', mode='before')(lambda tags: list(tags))"
)


@pytest.mark.parametrize("kind", NULLS)
def test_a_null_means_the_default_unless_the_tool_takes_one(small, kind):
    small.write(f"{TOOLS}/tickets.py", NULLS[kind])
    assert json.loads(small.call("edit", id=1, tags=None, owner=None).content) == [1, ["a"], None]
    wrong = small.call("edit", id=None, tags=None).content
    assert "id: " in wrong and "tags" not in wrong
    assert "no such argument" in small.call("edit", id=1, tag="b", tags=None).content
    inner = {"tool_name": "edit", "arguments": {"id": 2, "tags": None}, "return_fields": None}
    assert json.loads(small.call("ExecuteTool", **inner).content) == [2, ["a"], "me"]


def test_a_null_that_may_mean_clear_it_is_not_dropped_from_an_apps_change(small, composio):
    schema = {"type": "object", "properties": {"milestone": {"type": "string"}}}
    for slug, tag in (("GITHUB_UPDATE", "updateHint"), ("GITHUB_LIST", "readOnlyHint")):
        composio.add_action(slug, lambda _: {"ok": True}, parameters=schema, tags=[tag])
        small.call(slug, milestone=None)
    assert [(each.slug, each.arguments) for each in composio.executions] == [("GITHUB_LIST", {})]


def test_a_hand_written_schema_is_checked_and_gives_defaults(small):
    small.write(
        f"{TOOLS}/social.py",
        """
        import swarmdesk

        @swarmdesk.tool(name="greet", category="social", effect="read", parameters={
            "type": "object",
            "properties": {
                "from": {"type": "string"},
                "style": {"enum": ["casual", "formal"], "default": "casual"},
                "extra": {"type": "object", "properties": {"loud": {"default": False}}},
            },
            "required": ["from"],
        })
        def greeting(**arguments):
            return swarmdesk.ToolResult(repr(arguments), metadata={"count": len(arguments)})

        @swarmdesk.tool
        def fail():
            raise ValueError("No ink.")

        def helper(): ...
        """,
    )
    result = small.call("greet", **{"from": "Ana", "extra": {"any": 1}})
    assert (
        result.content == "{'from': 'Ana', 'extra': {'any': 1, 'loud': False}, 'style': 'casual'}"
    )
    assert (result.is_error, result.metadata) == (False, {"count": 3})
    assert "from: 5 is not of type 'string'" in small.call("greet", **{"from": 5}).content
    assert "is not of type 'string'" in small.call("greet", **{"from": ["x" * 900]}).content
    assert small.call("fail").content == "Error: ValueError: No ink."
    assert "helper" not in small.catalogue.tools
    assert "social" in json.loads(small.call("FindTools").content)["categories"]

    tried = run_tool("greet", {"from": "Bo"}, agency=small.folder)
    assert (tried.is_error, tried.metadata) == (False, {"count": 2}) and "Bo" in tried.content
    assert run_tool("fail", agency=small.folder).is_error


def test_a_decorated_function_is_still_a_function():
    assert swarmdesk.tool(effect="read")(lambda a, b=2: a * b)(4) == 8
    with pytest.raises(TypeError, match="no option efect"):
        swarmdesk.tool(efect="read")


def test_functions_are_passed_to_an_agent_or_registered(small, model):
    small.write(
        "agency.py",
        """
        from swarmdesk import Agency, Agent, tool

        def double(number: int):
            return number * 2

        def create_agency():
            helper = Agent(folder="helper", tools=[double])
            helper.add_tool(tool(double, name="twice", effect="read"))
            return Agency(helper)
        """,
    )
    model.queue(call("twice", number=4), execute("double", number=1), "Done.")

    ending = small.desk.run("Go.").result()

    assert model.requests[1].results == ["8"]
    assert ending.status == "waiting", "A tool that declares no effect counts as a send."
    assert outcomes(ending) == []


def test_sync_tools_of_every_kind_run_side_by_side(small, model):
    small.write(f"{TOOLS}/_gate.py", "import threading\ngate = threading.Barrier(40, timeout=60)")
    small.write(
        f"{TOOLS}/plain.py", "from ._gate import gate\ndef plain(n: int): return gate.wait()"
    )
    small.write(
        f"{TOOLS}/stock.py",
        """
        from agency_swarm import function_tool
        from ._gate import gate

        @function_tool
        def stock(n: int):
            return gate.wait()
        """,
    )
    small.write("swarmdesk.toml", '[effects]\nplain = "read"\nstock = "read"')
    model.queue([call("plain" if n < 3 else "stock", n=n) for n in range(40)], "Done.")

    small.desk.run("Go.").result()

    assert sorted(map(int, model.requests[1].results)) == list(range(40))


def test_a_results_fields_may_come_as_a_dict(small):
    small.write(f"{TOOLS}/echo.py", "def echo(value): return value")
    small.add_tool("Sold", "return {'content': 'Sold out.', 'is_error': True}")
    failed = small.call("echo", value={"content": "No.", "isError": True, "metadata": {"n": 1}})
    assert (failed.content, failed.is_error, failed.metadata) == ("No.", True, {"n": 1})
    assert small.call("Sold").is_error
    for data in ({"content": "A page."}, {"content": "A log.", "isError": True, "line": 3}):
        assert json.loads(small.call("echo", value=data).content) == data


def test_a_text_in_an_annotation_describes_the_argument(small):
    small.write(f"{TOOLS}/a.py", "import typing\ndef a(n: typing.Annotated[int, 'How many.']): ...")
    assert small.catalogue.tools["a"].parameters["properties"]["n"]["description"] == "How many."


def test_a_users_test_never_opens_the_real_database(small):
    small.write(f"{TOOLS}/one.py", "def one(): return 1")
    small.write(".env", "SWARMDESK_DATABASE_URL=refused-if-opened")
    assert run_tool("one", agency=small.folder).content == "1"
