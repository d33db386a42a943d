import json

import pytest

from swarmdesk.testing.server import HttpReply

from tests.servers import Service
from tests.support import ROOT, execute, outcomes
from tests.tools.support import TOOLS

KEY = "shop-key-0123456789"
SHOP = """
openapi: 3.0.3
servers: [{url: "ORIGIN/{version}", variables: {version: {default: v1}}}]
security: [{bearer: []}]
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    inQuery: {type: apiKey, in: query, name: key, x-env: TILL}
  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}}
  schemas:
    Item:
      allOf:
        - {properties: {id: {type: integer, readOnly: true}}, required: [id]}
        - required: [title]
          properties:
            title: {type: string}
            note: {type: string, nullable: true}
            parts: {type: array, items: {$ref: "#/components/schemas/Item"}}
paths:
  /items:
    post:
      operationId: items/add
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Item"}}}}
    put:
      operationId: replace
      requestBody: {content: {application/json: {schema: {type: array}}}}
  /items/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getItem
      parameters:
        - {name: tag, in: query, schema: {type: array, items: {type: string}}}
        - {name: on, in: query, schema: {type: string, enum: [2027-03-13, no]}}
        - {name: X-Trace, in: header, schema: {type: string}}
    delete: {security: [{inQuery: []}]}
  /login:
    post:
      operationId: login
      security: []
      requestBody:
        content: {application/x-www-form-urlencoded: {schema: {properties: {user: {}}}}}
    get:
      parameters: [{$ref: "other.yaml#/a"}]
"""


@pytest.fixture
def shop(small):
    with Service() as service:
        small.write(f"{TOOLS}/shop.openapi.yaml", SHOP.replace("ORIGIN", service.origin))
        small.write(".env", f"SHOP_API_KEY={KEY}\nTILL=till-value")
        yield service


def test_arguments_go_where_the_file_says(small, shop):
    read = small.call("getItem", id="a/b?c", tag=["x & y"], on="2027-03-13", **{"X-Trace": "7"})
    small.call("items_add", title="Tea", note=None, parts=[{"title": "Leaf"}])
    small.call("replace", body=[1])
    small.call("delete_items_id", id="9")
    small.call("login", user="a&b")

    get, add, replace, delete, login = shop.requests
    assert (get.path, get.query) == ("/v1/items/a%2Fb%3Fc", {"tag": "x & y", "on": "2027-03-13"})
    assert (get.headers["x-trace"], get.headers["authorization"]) == ("7", f"Bearer {KEY}")
    assert KEY not in read.content and read.content.startswith("<outside_data>")
    assert add.json() == {"title": "Tea", "note": None, "parts": [{"title": "Leaf"}]}
    assert (replace.method, replace.json()) == ("PUT", [1])
    assert (delete.method, delete.query) == ("DELETE", {"key": "till-value"})
    assert login.body == b"user=a%26b" and "authorization" not in login.headers
    [error] = small.errors
    assert "line 36: GET /login: other.yaml#/a is not an object in this file" in error


def test_a_wrong_call_or_a_missing_key_sends_nothing(small, shop):
    assert "title: is required" in small.call("items_add").content
    assert "titel: no such argument" in small.call("items_add", title="a", titel="b").content
    assert small.call("getItem", id="..").is_error
    assert "Nothing was sent" in small.call("getItem", id="1", **{"X-Trace": "a\r\nB: c"}).content
    small.write(".env", "")
    assert "Set SHOP_API_KEY in .env" in small.call("getItem", id="1").content
    assert shop.requests == []


def test_a_get_is_a_read_and_the_rest_ask(small, shop, model):
    model.queue(execute("getItem", id="1"), execute("items_add", title="Tea"))
    assert small.desk.run("Go.").result().status == "waiting"
    assert [request.method for request in shop.requests] == ["GET"]


def test_only_a_get_is_tried_again(small, shop):
    busy = HttpReply({}, 503, {"retry-after": "0"})
    shop.replies += [busy, HttpReply({"id": 1}), busy, HttpReply({"why": "Too dear"}, 422)]
    assert json.loads(small.desk.run_tool("getItem", {"id": "1"}).result().text) == {"id": 1}
    lost, refused = (small.desk.run_tool("items_add", {"title": t}).result() for t in "ab")
    assert outcomes(lost) + outcomes(refused) == [("items_add", "unknown"), ("items_add", "failed")]
    assert "422" in refused.error and "Too dear" in refused.error and len(shop.requests) == 4


def test_a_redirect_never_takes_the_key_to_another_host(small, shop):
    with Service() as other:
        shop.replies += [HttpReply({}, 302, {"location": to}) for to in ("/moved", other.origin)]
        assert "redirect was not followed" in small.call("getItem", id="1").content
    assert [request.path for request in shop.requests] == ["/v1/items/1", "/moved"]
    assert other.requests == []


def test_the_example_works_saved_with_tabs_and_a_bom(small):
    text = (ROOT / "examples/library.yaml").read_text().replace("  ", "\t").replace("\n", "\r\n")
    (small.folder / "helper/library.yaml").write_bytes(text.encode("utf-8-sig"))
    with Service() as library:
        small.write(".env", f"LIBRARY_TOKEN={KEY}\nLIBRARY_BASE_URL={library.origin}")
        assert not small.call("find_books", author="Eliot").is_error
    assert (library.requests[0].query, library.requests[0].headers["x-key"]) == (
        {"author": "Eliot"},
        KEY,
    )


def test_a_path_kept_in_another_file_costs_no_other(small):
    paths = "  /a: {$ref: a.yaml}\n  /b: {get: {operationId: b}}\n"
    small.write(f"{TOOLS}/two.yaml", f"openapi: 3.1.0\npaths:\n{paths}")
    assert "b" in small.catalogue.tools
    assert small.errors == [f"{TOOLS}/two.yaml, line 3: /a: a.yaml is not an object in this file."]
