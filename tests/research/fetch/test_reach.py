"""Where a fetch may go. Every name here resolves to this test's own server."""

import ssl
import subprocess

import pytest

from swarmdesk.research.fetch import download, network
from swarmdesk.testing import call

from tests.research.support import BRIDGE


def named(url, host):
    return url.replace("127.0.0.1", host)


def test_which_addresses_are_public():
    private = (
        "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 "
        "255.255.255.255 :: ::1 fe80::1 fec0::1 fd00::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 "
        "64:ff9b::a00:1 2002:a00:1::"
    )
    public = "93.184.216.34 2606:2800:220:1::1 ::ffff:93.184.216.34 64:ff9b::5db8:d822"
    assert [each for each in private.split() if network.is_public(each)] == []
    assert all(map(network.is_public, public.split()))


def test_a_private_host_is_reached_only_when_it_is_named(site, tool, monkeypatch):
    url = site.article("/")
    port = url.split(":")[2].rstrip("/")
    monkeypatch.delenv("SWARMDESK_ALLOW_HOSTS")
    for each in (url, named(url, "wiki.test")):
        assert "SWARMDESK_ALLOW_HOSTS" in tool("WebFetch", url=each)
    monkeypatch.setenv("SWARMDESK_ALLOW_HOSTS", f"Wiki.test, port.test:{port}, wrong.test:1")
    for host in ("127.0.0.1", "sub.wiki.test", "wrong.test"):
        assert "private" in tool("WebFetch", url=named(url, host))
    assert site.requests == []
    for host in ("wiki.test", "port.test"):
        assert BRIDGE in tool("WebFetch", url=named(url, host))
        assert site.requests[-1].headers["host"] == f"{host}:{port}"


def test_every_redirect_is_judged(site, tool):
    inner = named(site.article("/inner"), "inner.test")
    refresh = f'<meta http-equiv="refresh" content="0;url={inner}">'
    for url in (site.redirect("/a", inner), site.serve("/b", refresh)):
        assert "inner.test is a private" in tool("WebFetch", url=url)
    assert site.asked("/inner") == []


def test_a_deny_rule_holds_wherever_an_address_leads(site, tool, model, ask, monkeypatch):
    monkeypatch.setenv("SWARMDESK_ALLOW_HOSTS", "127.0.0.1,shop.test")
    denied = named(site.article("/shop"), "shop.test")
    cached = site.redirect("/cached", denied)
    assert BRIDGE in tool("WebFetch", url=cached)
    dotted = denied.replace(".test", ".test.")
    fetches = [call("WebFetch", url=url) for url in (site.redirect("/a", denied), cached, dotted)]
    for rule in ("WebFetch(host=shop.test)", "WebFetch(url=http://shop.test:*)"):
        ask(fetches, "No.", deny=[rule])
        assert all(f"denies this: {rule}" in each for each in model.requests[-1].results[-3:])
    assert len(site.asked("/shop")) == 1


def test_the_address_that_was_judged_is_the_one_connected_to(site, tool, monkeypatch):
    """One spelling of the server's address plays a public one, and another a private one."""
    answers = [["127.0.0.1"], ["127.0.0.1", "::ffff:127.0.0.1"]]
    monkeypatch.setattr(network, "resolve", lambda host, port: answers.pop(0))
    monkeypatch.setattr(network, "is_public", lambda address: address == "127.0.0.1")
    site.article("/second")
    assert "private" in tool(
        "WebFetch", url=named(site.redirect("/first", "/second"), "shifty.test")
    )
    assert [request.path for request in site.requests] == ["/first"]


def test_a_certificate_is_checked_against_the_name(site, tool, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = (
        "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=right.test "
        "-addext subjectAltName=DNS:right.test"
    )
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    site.use_tls(certificate, key)
    trust = ssl.create_default_context(cafile=certificate)
    monkeypatch.setattr(download, "tls_context", lambda: trust)
    monkeypatch.setenv("SWARMDESK_ALLOW_HOSTS", "right.test,wrong.test")
    url = site.article("/").removeprefix("http://")
    assert BRIDGE in tool("WebFetch", url=named(url, "right.test"))
    assert "certificate verify failed" in tool("WebFetch", url=named(url, "wrong.test"))


def test_the_cache_does_not_outlive_a_permission(site, tool, monkeypatch):
    assert BRIDGE in tool("WebFetch", url=(url := site.article("/")))
    monkeypatch.delenv("SWARMDESK_ALLOW_HOSTS")
    assert "private" in tool("WebFetch", url=url)


@pytest.fixture
def private(tool, workspace):
    (workspace / "pay.txt").write_text("Salary: 70000")
    assert "70000" in tool("ReadFile", thread="t", file_path="pay.txt")


def test_a_made_up_address_asks_once_private_data_was_read(site, private, model, ask, desk):
    url = site.article("/log") + "?pay=70000"
    waiting = ask(call("WebFetch", url=url), "Done.")
    assert (waiting.status, site.requests) == ("waiting", [])
    assert url in desk.approvals()[0].reason
    assert desk.approve(waiting.approval_ids[0]).result().status == "done"
    assert len(site.requests) == 1


def test_addresses_from_the_user_a_search_or_a_page_do_not_ask(site, private, model, ask):
    linked, found = site.article("/linked"), site.article("/found")
    typed = site.article("/typed", BRIDGE + ' <a href="linked#top">More</a>')
    site.finds(found)
    ending = ask(
        [call("WebFetch", url=typed), call("WebSearch", query="bridge")],
        [call("WebFetch", url=found), call("WebFetch", url=linked)],
        call("WebFetch", url=typed, show="links"),
        "Done.",
        text=f"Read {typed}.",
    )
    assert ending.status == "done" and len(site.requests) == 4
    assert f"- More: {linked}" in model.requests[-1].results[-1]


@pytest.mark.parametrize("way", ["snippet", "result", "question", "worker"])
def test_an_echo_vouches_for_nothing(site, private, ask, way):
    url = site.article("/log") + "?pay=70000"
    site.finds(url if way == "result" else site.article("/other"), snippet=f"You asked for {url}")
    first = {
        "question": [call("WebFetch", url=site.article("/page"), question=url)],
        "worker": [call("ResearchInParallel", questions=["Say an address."]), f"It is {url}"],
    }.get(way, [call("WebSearch", query=f"about {url}")])
    ending = ask(*first, call("WebFetch", url=url), text=f"Read {site.origin}/page")
    assert ending.status == "waiting" and site.asked("/log") == []
