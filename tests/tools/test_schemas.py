import asyncio
import json
from functools import partial

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swarmdesk
from swarmdesk.core.errors import ToolError
from swarmdesk.tools import schemas
from swarmdesk.tools.composio import action_spec
from swarmdesk.tools.python.functions import from_function
from swarmdesk.tools.schema_dialects import map_subschemas

from benchmarks.tool_search import read_bfcl
from tests.support import execute, public_data
from tests.tools.support import TOOLS

KEYWORDS = ["type", "items", "properties", "required", "enum", "anyOf", "oneOf", "allOf", "$ref"]
KEYWORDS += ["default", "pattern", "minimum", "exclusiveMinimum", "nullable", "description", "a"]
ANYTHING = st.recursive(
    st.sampled_from(
        [None, True, 1, float("inf"), "array", "dict", "#", "#/properties/a", "(", "a"]
    ),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYWORDS), inner, max_size=3)
    ),
    max_leaves=8,
)


def assert_providers_accept(schema):
    def visit(node):
        assert isinstance(node, dict) and "$ref" not in node
        assert "array" not in node.get("type", ()) or isinstance(node["items"], dict)
        assert set(node.get("required", ())) <= set(node.get("properties", ()))
        return map_subschemas(node, visit)

    visit(json.loads(json.dumps(schema, allow_nan=False)))
    assert schema["type"] == "object"
    assert not schema.keys() & {"anyOf", "oneOf", "allOf", "enum", "not"}


@given(st.dictionaries(st.sampled_from(KEYWORDS), ANYTHING, max_size=4))
def test_any_schema_is_shown_in_a_form_that_providers_accept(schema):
    for whole in (schema, {"properties": {"a": schema}}):
        assert_providers_accept(schemas.for_model(whole))
    jsonschema.Draft202012Validator.check_schema(schemas.for_model(whole))


def test_arguments_named_like_keywords_are_kept():
    properties = {name: {"type": "string"} for name in ("title", "type", "required", "items")}
    assert schemas.for_model({"properties": properties})["properties"] == properties


def test_references_that_multiply_stay_small():
    levels = {f"l{n}": {"anyOf": [{"$ref": f"#/$defs/l{n + 1}"}] * 4} for n in range(30)}
    schema = {"$defs": {**levels, "l30": {}}, "properties": {"a": {"$ref": "#/$defs/l0"}}}
    assert len(json.dumps(schemas.for_model(schema))) < 50_000


def test_names_that_providers_refuse_are_reached_through_execute_tool(small, model):
    small.write(
        f"{TOOLS}/odd.py",
        """
        import swarmdesk

        def echo(**arguments):
            return arguments

        for name, argument in [("math.gcd", "a"), ("x" * 70, "a"), ("odata", "$top")]:
            swarmdesk.tool(echo, name=name, effect="read", parameters={"properties": {argument: {}}})
        """,
    )
    calls = [execute("math.gcd", a=1), execute("math_gcd", a=2), execute("odata", **{"$top": 3})]
    model.queue(calls, "Done.")

    small.desk.run("Go.").result()

    assert list(model.requests[0].tools) == ["ExecuteTool", "FindTools", "SearchTools", "AskUser"]
    assert "math.gcd" in model.requests[0].instructions
    assert model.requests[1].results == ['{"a": 1}', '{"a": 2}', '{"$top": 3}']


@pytest.mark.public_data
def test_all_recorded_composio_schemas_load():
    files = public_data("composio/tools").glob("*.json")
    actions = [action for file in files for action in json.loads(file.read_text())]
    assert len(actions) > 1200
    for action in actions:
        tool = action_spec(action)
        assert_providers_accept(tool.parameters)
        written = action["input_parameters"]
        assert tool.parameters["properties"].keys() == written.get("properties", {}).keys()
        if written.get("required"):
            with pytest.raises(ToolError, match="is required"):
                tool.validate({})


def first_choice(allowed):
    """BFCL lists the allowed values of each argument, at every depth."""
    if isinstance(allowed, list):
        return [first_choice(each) for each in allowed]
    if not isinstance(allowed, dict):
        return allowed
    given = {name: [v for v in values if v not in ("", None)] for name, values in allowed.items()}
    return {name: first_choice(values[0]) for name, values in given.items() if values}


@pytest.mark.public_data
def test_all_bfcl_schemas_load_and_their_gold_calls_arrive_unchanged(desk):
    async def echo(**arguments):
        return arguments

    cases, refused = read_bfcl(public_data("bfcl")), {}
    for case in cases:
        tools = {f["name"]: from_function(swarmdesk.tool(echo, **f)) for f in case["function"]}
        for tool in tools.values():
            assert_providers_accept(tool.parameters)
        [(name, allowed)] = case["gold"].items()
        tool, gold = tools[name], first_choice(allowed)
        try:
            arrived = desk.overview.look(partial(asyncio.run, tool.invoke(tool.validate(gold))))
        except ToolError as error:
            refused[case["id"]] = str(error)
            continue
        assert json.dumps({key: arrived[key] for key in gold}) == json.dumps(gold)
        for argument in tool.parameters.get("required", ()):
            with pytest.raises(ToolError, match=f"{argument}: is required"):
                tool.validate({key: value for key, value in gold.items() if key != argument})
            if kind := tool.parameters["properties"][argument].get("type"):
                with pytest.raises(ToolError, match=f"{argument}: .* not of type '{kind}'"):
                    tool.validate(gold | {argument: 5 if kind == "string" else "five"})
    assert len(cases) == 600
    assert list(refused) == ["simple_python_307"], "Only that gold call breaks its own schema."
    assert "True is not of type 'string'" in refused["simple_python_307"]
