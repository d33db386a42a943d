"""Who may call the server, and how much they may send."""

import re

import httpx
import pytest

from swarmdesk.interfaces.web import guard

from tests.interfaces.web.serving import Served


def test_every_described_route_needs_the_token(web):
    with httpx.Client(base_url=web.base_url, trust_env=False) as stranger:
        described = stranger.get("/openapi.json").json()["paths"]
        assert "post" in described["/api/threads/{id}/runs"]
        for path, methods in described.items():
            for method, operation in methods.items():
                assert operation["security"]
                assert stranger.request(method, re.sub(r"{\w+}", "x", path)).status_code == 401


def test_only_the_whole_token_as_a_bearer_counts(web):
    token = web.server.token
    for wrong in (
        "",
        "Bearer",
        f"Bearer {token[:-1]}",
        f"Bearer {token}x",
        f"Basic {token}",
        token,
    ):
        assert web.get("/api/threads", headers={"authorization": wrong}).status_code == 401
    assert web.get("/api/threads", headers={"authorization": b"Bearer \xe9"}).status_code == 401
    assert web.get("/api/threads", headers={"authorization": f"bearer {token}"}).status_code == 200


def test_the_browsers_link_holds_no_token_and_works_once(web):
    server = web.server
    once = server.one_use_link()
    assert server.token not in once
    with httpx.Client(trust_env=False) as browser:
        links = (f"{server.origin}/open/guess", once, once)
        led_to = [browser.get(link).headers["location"] for link in links]
    assert led_to == ["/", f"/#token={server.token}", "/"]


def test_the_token_is_random_unless_it_is_set(desk, web, monkeypatch):
    with Served(desk) as second:
        assert second.server.token != web.server.token
    monkeypatch.setenv("SWARMDESK_TOKEN", "a chosen token")
    with Served(desk) as third:
        assert third.server.link == f"{third.server.origin}/#token=a%20chosen%20token"
        assert third.read("/api/threads") == []


def test_host_and_origin_are_checked_even_with_the_token(web):
    def status(path="/api/threads", **headers):
        return web.get(path, headers=headers).status_code

    for host in ("other.example", "127.0.0.1.other.example", "other.example@localhost", "[", ""):
        assert status(host=host) == status("/", host=host) == 403
    for origin in ("https://other.example", "null", "http://127.0.0.1:1", "http://127.0.0.1"):
        assert status(origin=origin) == 403
    assert status(origin=web.server.origin) == 200
    assert status(host="localhost:9000", origin="http://localhost:9000") == 200


def test_a_proxy_s_name_can_be_added(desk, monkeypatch):
    monkeypatch.setenv("SWARMDESK_SERVE_HOSTS", "Desk.example, b.example")
    with Served(desk) as web:
        headers = {"host": "desk.example", "origin": "https://desk.example"}
        assert web.get("/api/threads", headers=headers).status_code == 200


@pytest.mark.parametrize("announced", [True, False])
def test_a_large_body_is_refused_whether_or_not_it_says_its_size(web, announced):
    body = b'{"text": "%s"}' % (b"x" * guard.LARGEST_BODY)
    reply = web.post(
        "/api/threads/t/runs",
        content=body if announced else iter([body]),
        headers={"content-type": "application/json"},
    )
    assert reply.status_code == 413
    assert web.read("/api/threads") == []


def test_the_page_may_load_nothing_from_elsewhere(web):
    policy = web.get("/").headers["content-security-policy"]
    sources = {source for directive in policy.split(";") for source in directive.split()[1:]}
    assert sources == {"'none'", "'self'", "'script'", "data:", "service-worker"}
    assert web.get("/static/js/main.js").headers["content-type"].startswith("text/javascript")
    assert web.get("/docs").status_code == 404


def test_a_key_is_masked_in_replies_also_where_it_was_stored_before_it_was_one(model, web, home):
    model.queue("It is hunter2-hunter2.")
    web.say("Remember hunter2-hunter2")
    (home / ".env").write_text("CRM_API_KEY=hunter2-hunter2\n")
    for path in ("", "/t", "/t/events", "/t/export", "/hunter2-hunter2"):
        text = web.get(f"/api/threads{path}").text
        assert "hunter2" not in text
        assert "[secret:CRM_API_KEY]" in text


def test_a_broken_settings_file_is_reported_until_it_is_mended(web, home):
    (home / "swarmdesk.toml").write_text("mode = ")
    reply = web.get("/api/overview")
    assert (reply.status_code, "swarmdesk.toml" in reply.json()["detail"]) == (400, True)
    (home / "swarmdesk.toml").write_text('mode = "plan"')
    assert web.read("/api/overview")["mode"] == "plan"
