"""Our table of actions and our stand-in, against what was recorded of Composio."""

import ast
import json

import httpx
import jsonschema
import pytest

from swarmdesk.apps.composio import wire
from swarmdesk.testing import ActionError
from swarmdesk.testing.office.server import ACTIONS

from tests.apps.support import NOTE, add_channels, changes, requests_to
from tests.support import ROOT, public_data

pytestmark = pytest.mark.public_data


def recorded(name):
    return json.loads(public_data(f"composio/{name}.json").read_text())


def validate(value, schema):
    # `jsonschema.validate` would first check the schema itself, which takes seconds for these.
    jsonschema.Draft202012Validator(schema).validate(value)


@pytest.fixture(scope="module")
def schemas():
    apps = ("gmail", "googlecalendar", "slack", "github")
    return {each["slug"]: each for app in apps for each in recorded(f"tools/{app}")}


def test_the_table_agrees_with_the_recorded_schemas(schemas):
    for slug, action in ACTIONS.items():
        assert list(wire.drift(action, schemas[slug]["input_parameters"])) == [], slug
        if tags := schemas[slug].get("tags"):
            assert action.read == ("readOnlyHint" in tags), slug


def test_the_table_holds_every_action_that_our_code_runs_by_name():
    named = {
        node.args[0].value
        for file in (ROOT / "src/swarmdesk/apps").rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Call)
        and getattr(node.func, "attr", None) in ("read", "write", "glance", "pages")
        and node.args
        and isinstance(node.args[0], ast.Constant)
        and str(node.args[0].value).isupper()
    }
    assert len(named) > 25 and named <= wire.all_actions().keys()


@pytest.mark.slow
def test_the_values_that_our_tools_send_fit_the_recorded_schemas(
    schemas, office, desk, play, use, workspace
):
    play(*changes(office).values(), mode="full")
    desk.undo("t")
    (workspace / "a.txt").write_text("a")
    invoice = next(each["id"] for each in office.mail() if each["files"])
    use("SendEmail", **NOTE, cc=["jo@example.org"], attachments=["a.txt", "a.txt"])
    use("SendEmail", reply_to_message_id=invoice, reply_all=True, body="Yes.")
    use("ForwardEmail", message_id=invoice, to=NOTE["to"])
    use("DraftEmail", **NOTE, attachments=["a.txt"])
    use("ListDrafts")
    use("DraftEmail", draft_id=office.mail("DRAFT")[0]["draft"], body="Revised.")
    everything = {"title": "A", "location": "", "reminder_minutes": [5], "video": True}
    use(
        "UpdateCalendarEvent",
        event_id=office.events[1]["id"],
        add_attendees=NOTE["to"],
        **everything,
    )
    use("SendDraft", draft_id=office.mail("DRAFT")[0]["draft"])
    use("ReadEmail", message_id=invoice, whole_thread=True)
    use("SaveAttachments", message_id=invoice)
    use("FindContact", name="Ana")
    use("FindFreeTime", start="next week", attendees=NOTE["to"])
    use("AnswerInvitation", event_id=office.events[3]["id"], response="accepted")
    use("ReadSlack")
    use("SearchSlack", query="kiln")
    use("SendSlackMessage", channel="@ana", text="Hello")
    add_channels(office, 250)
    use("ReadSlack", channel="#project-249")

    sent = [request.json() for request in requests_to(office, "/execute")]
    ours = ACTIONS.keys() & wire.all_actions().keys()
    assert ours - {each["tool_slug"] for each in sent} <= {"SLACK_TEST_AUTH"}
    for each in sent:
        schema = schemas[each["tool_slug"]]["input_parameters"]
        # Some were recorded as Composio's SDK shows them, with a path in place of the upload.
        if schema["properties"].get("attachment", {}).get("format") == "path":
            upload = schemas["GMAIL_SEND_EMAIL"]["input_parameters"]["properties"]["attachment"]
            schema = {**schema, "properties": {**schema["properties"], "attachment": upload}}
        validate(each["arguments"], {**schema, "additionalProperties": False})


def with_nulls(node):
    """OpenAPI's `nullable`, as JSON Schema spells it."""
    if isinstance(node, list):
        return [with_nulls(each) for each in node]
    if not isinstance(node, dict):
        return node
    plain = {key: with_nulls(value) for key, value in node.items()}
    return {"anyOf": [plain, {"type": "null"}]} if node.get("nullable") is True else plain


@pytest.mark.slow
def test_the_stand_in_is_asked_and_answers_as_composio_is_and_does(composio, desk):
    models, spec = recorded("api-schemas-client-2.0.0rc19"), recorded("openapi-v3.1-2026-04")

    def fits(value, name):
        validate(value, {"$ref": f"#/$defs/{name}", "$defs": models["$defs"]})

    def refuse(_execution):
        raise ActionError

    composio.add_action("GMAIL_DELETE_DRAFT", refuse)
    desk.run_tool("FindEmails").result()
    fits(requests_to(composio, "/session")[0].json(), "PostV31ToolRouterSessionBody")
    in_session = "PostV31ToolRouterSessionBySessionId"
    fits(requests_to(composio, "/execute")[0].json(), f"{in_session}ExecuteBody")

    base, headers = f"{composio.origin}/api/v3.1", {"x-api-key": composio.key}
    with httpx.Client(base_url=base, headers=headers, trust_env=False) as client:
        session = client.post("/tool_router/session", json={"user_id": "default"}).json()
        fits(session, "PostV31ToolRouterSessionResponse")
        for route, body in (
            ("Search", {"queries": [{"use_case": "create an issue"}]}),
            ("Link", {"toolkit": "gmail"}),
            ("Execute", {"tool_slug": "GMAIL_FETCH_EMAILS"}),
            ("Execute", {"tool_slug": "GMAIL_DELETE_DRAFT"}),
        ):
            path = f"/tool_router/session/{session['session_id']}/{route.lower()}"
            fits(client.post(path, json=body).json(), f"{in_session}{route}Response")
        fits(client.get("/tools").json(), "ToolsPaginated")
        fits(client.get("/tools/GMAIL_SEND_EMAIL").json(), "Tool")
        fits(client.get("/tools/NOTHING").json(), "Error")
        for path in ("/connected_accounts", "/toolkits"):
            reply = spec["paths"][f"/api/v3.1{path}"]["get"]["responses"]["200"]
            schema = reply["content"]["application/json"]["schema"]
            whole = with_nulls({**schema, "components": spec["components"]})
            jsonschema.Draft4Validator(whole).validate(client.get(path).json())
        removed = client.delete(f"/connected_accounts/{composio.accounts[0]['id']}").json()
        fits(removed, "DeleteV31ConnectedAccountsByNanoidResponse")
