import gzip
import re
import zlib

import pytest

from swarmdesk.formats.text import decode
from swarmdesk.research.fetch import download
from swarmdesk.testing import call
from swarmdesk.testing.server import HangUp, HttpReply

from tests.formats.samples import pdf
from tests.research.support import BRIDGE, article, cite, statuses

RUSSIAN = (
    "Мост через реку был открыт весной, и с тех пор по нему каждый день ходят люди и поезда. " * 3
)
JAPANESE = "この橋は一九三二年に開通しました。それ以来、毎日多くの人々が利用しています。" * 3
FRENCH = "Le café près du pont était déjà fermé, à 5 € l’entrée."
LONG = [
    f"Section {n} tells how the workers riveted one more span of steel. " * 8 for n in range(60)
]


def test_a_page_comes_with_its_title_date_and_final_address(site, tool):
    final = site.article("/new", BRIDGE, BRIDGE[::-1], extra="<footer>Cookie settings</footer>")
    site.redirect("/middle", "new")
    text = tool("WebFetch", url=site.redirect("/old", "/middle"))
    assert text.startswith(f"# The bridge\n{final} (published 2024-03-05)\n\n{BRIDGE}")
    assert "Cookie" not in text
    assert "Cookie settings" in tool("WebFetch", url=final, show="all")


def test_an_article_cut_into_boxes_is_read_whole(site, tool):
    boxes = "".join(
        f'<div class="grid"><div class="article__body"><p>{a}</p><p>{b}</p></div></div><aside>Ad</aside>'
        for a, b in (LONG[:2], LONG[2:4], LONG[4:6])
    )
    text = tool(
        "WebFetch", url=site.serve("/", f"<html><body><article>{boxes}</article></body></html>")
    )
    assert list(dict.fromkeys(re.findall(r"Section (\d)", text))) == list("012345")


def test_no_paragraph_or_word_is_lost_to_its_markup(site, tool, ask):
    boxes = (
        f'<div style="border: 1px solid"><p>{LONG[1]}</p></div>'
        f'<div class="margin-bottom"><p>{LONG[2]}</p></div><header><p>{LONG[3]}</p></header>'
    )
    sentence = (
        'It was <span class="share-note">not</span> open on <b><time>5 May</time></b>, at '
        '<math alttext="x^2"><mi>x</mi><mn>2</mn></math> or <math><mn>7</mn></math> metres.'
    )
    url = site.article("/", LONG[0], f"{LONG[4]}</p>{boxes}<p>{sentence}", LONG[5])
    text = tool("WebFetch", thread="t", url=url)
    assert set(re.findall(r"Section (\d)", text)) == set("012345")
    assert "It was not open on **5 May**, at x^2 or 7 metres." in text
    assert statuses(ask(*[cite(url, "It was open on")] * 2)) == ["unverified"]


def test_markdown_that_opens_with_a_comment_is_not_taken_for_html(site, tool):
    notes = "<!-- toc -->\n# Notes\n\n- one <b>\n- two"
    assert tool("WebFetch", url=site.serve("/a", notes, "text/plain")).endswith(notes)
    page = site.serve("/b", f"<!-- saved -->\n{article(BRIDGE)}", "text/plain")
    assert tool("WebFetch", url=page).startswith("# The bridge")


def test_a_short_page_is_not_taken_for_a_wall(site, tool):
    page = (
        "<html><body><div>Open 9 to 5</div><script src='/a.js'></script><div>Tea: $3</div></body>"
    )
    text = tool("WebFetch", url=site.serve("/", page))
    assert "Open 9 to 5" in text and "Tea: $3" in text


def test_control_characters_do_not_stop_the_reading(site, tool):
    assert BRIDGE in tool(
        "WebFetch", url=site.article("/", BRIDGE, "a\x0b&#1;&#x1b;<u>b</u>&#12;c")
    )


def test_text_after_many_unclosed_tags_is_kept(site, tool):
    page = f"<html><body><p>{LONG[0]}</p>{'<div>' * 400}<p>{BRIDGE}</p>"
    assert BRIDGE in tool("WebFetch", url=site.serve("/", page), show="all")
    assert BRIDGE in tool("WebFetch", url=site.serve("/b", f"<p>A</p></body></html><p>{BRIDGE}"))
    assert "too deeply" in tool("WebFetch", url=site.serve("/c", f"<p>A{'<div>' * 3000}{BRIDGE}"))


def test_a_page_that_takes_too_long_to_parse_is_given_up(site, tool, monkeypatch):
    tag = f"<p {' '.join(f'a{number}=1' for number in range(400_000))}>"
    with monkeypatch.context() as patch:
        patch.setattr("swarmdesk.research.fetch.extraction.HTML_SECONDS", 2)
        assert "takes over 2 s" in tool("WebFetch", url=site.serve("/slow", f"<html>{tag}"))
    assert BRIDGE in tool("WebFetch", url=site.article("/"))


def test_a_very_large_page_is_given_unsifted(site, tool):
    extra = f"{'<br>' * 25_000}<footer>Cookie settings</footer>"
    text = tool("WebFetch", url=site.article("/", extra=extra))
    assert "very large" in text and text.endswith(f"{BRIDGE}\nCookie settings")


def test_pdf_json_and_text_are_read(site, tool, ask):
    report = pdf(
        [(50, 700, "Sales rose in the inter-"), (50, 686, "national market.")],
        [(50, 700, "Costs fell.")],
        info="/Title (Annual report) /CreationDate (D:20230405120000Z)",
    )
    url = site.serve("/r", report, "binary/x")
    text = tool("WebFetch", thread="t", url=url)
    assert text.startswith(f"# Annual report\n{url} (published 2023-04-05)")
    assert text.endswith("[Page 2]\nCosts fell.")
    assert statuses(ask(cite(url, "the international market. Costs fell"))) == ["quoted"]

    data = site.serve("/d", r'{"name": "Zo\u00eb \ud83d\ude00", "price": 1.10}', "application/json")
    assert tool("WebFetch", url=data).endswith('{"name": "Zoë 😀", "price": 1.10}')
    assert tool("WebFetch", url=site.serve("/t", "a <b> c\r\nd", "text/plain")).endswith(
        "a <b> c\nd"
    )


@pytest.mark.parametrize(
    ("text", "real", "header", "meta"),
    [
        (FRENCH, "utf-8", "iso-8859-1", ""),
        (FRENCH, "cp1252", "utf-8", "utf-8"),
        (FRENCH, "cp1252", "iso-8859-1", ""),
        (FRENCH, "utf-16", "utf-8", ""),
        (FRENCH, "utf-8", "utf-16", ""),
        (FRENCH, "cp1252", "nonsense", "base64"),
        (RUSSIAN, "cp1251", "iso-8859-1", "windows-1251"),
        (RUSSIAN, "cp1251", "utf-8", ""),
        (RUSSIAN, "koi8-r", "koi8-r", ""),
        (JAPANESE, "shift_jis", "", ""),
        (JAPANESE, "iso2022_jp", "iso-2022-jp", ""),
    ],
    ids=lambda value: value[:12],
)
def test_a_wrong_charset_is_seen_through(text, real, header, meta):
    page = f'<meta charset="{meta}"><p>{text}</p>'
    assert decode(page.encode(real), f"charset={meta} charset={header}") == page


def test_compression_is_undone_however_it_is_labelled(site, tool):
    page = article(BRIDGE).encode()
    cases = [
        (gzip.compress(page), "gzip"),
        (gzip.compress(page), "identity"),
        (page, "gzip"),
        (zlib.compress(page), "deflate"),
        (zlib.compress(page, wbits=-15), "deflate"),
    ]
    for number, (body, label) in enumerate(cases):
        assert BRIDGE in tool(
            "WebFetch", url=site.serve(f"/{number}", body, content_encoding=label)
        )


def test_what_cannot_be_read_is_named(site, tool):
    def cut_off():
        yield b"<p>The start"
        raise HangUp

    site.routes["/cut"] = HttpReply(stream=cut_off())
    form = (
        "<html><body><h1>Welcome</h1><form><input name=u><input type=Password></form></body></html>"
    )
    shell = "<html><body><div id=root></div><script src=/app.js></script></body></html>"
    notice = (
        "<html><body><noscript>You need to enable JavaScript.</noscript><p>Acme maps app</p></body>"
    )
    cases = {
        site.serve("/401", "", status=401): "needs a login",
        site.serve("/form", form): "needs a login",
        site.serve("/terms", f"<title>Sign in</title>{form}<p>{LONG[0]}"): "needs a login",
        site.serve("/shell", shell): "needs JavaScript",
        site.serve("/notice", notice): "needs JavaScript",
        site.serve("/check", "", status=403, cf_mitigated="challenge"): "JavaScript",
        site.origin + "/missing": "HTTP 404",
        site.origin + "/cut": "connection to 127.0.0.1 failed",
        site.serve("/empty", ""): "empty",
        site.serve("/png", b"x", "image/png"): "binary image",
        site.serve("/zip", bytes(range(256)), "application/zip"): "binary file",
        site.serve("/gz", gzip.compress(BRIDGE.encode())[:-20]): "cut off",
        site.serve("/bad.pdf", b"%PDF-1.4 no"): "damaged",
        site.serve("/scan.pdf", pdf([])): "scan",
        site.redirect("/loop", "/loop"): "redirects more than 10",
        site.redirect("/away", "file:///notes.txt"): "not a web address",
        "file:///notes.txt": "not a web address",
        site.origin.replace("//", "//ana:pw@"): "holds a login",
        "http://no-such-host.invalid": "was not found",
    }
    for url, cause in cases.items():
        result = tool("WebFetch", url=url)
        assert result.startswith("FAILED") and cause in result, url
    assert len(site.asked("/loop")) == 11


def test_size_is_limited_before_and_after_inflating(site, tool, monkeypatch):
    monkeypatch.setattr(download, "MOST_BYTES", 10_000)
    site.routes["/endless"] = HttpReply(stream=iter(lambda: b"x" * 1000, None))
    packed = site.serve("/packed", gzip.compress(b"x" * 10**6), content_encoding="gzip")
    for url in (site.serve("/big", b"x" * 10_001), site.origin + "/endless", packed):
        assert "too large" in tool("WebFetch", url=url)


def test_a_page_that_trickles_runs_out_of_time(site, tool, monkeypatch):
    def trickle():
        while not site.closing.wait(0.02):
            yield b"x"

    monkeypatch.setenv("SWARMDESK_FETCH_TIMEOUT", "0.3")
    site.routes["/"] = HttpReply(stream=trickle())
    assert "within 0.3 seconds" in tool("WebFetch", url=site.origin)


def test_a_busy_server_is_tried_again(site, tool):
    replies = [HttpReply(b"", 503, {"retry-after": "0"}), HttpReply(b"Here now.")]
    site.routes["/"] = lambda _: replies.pop(0)
    assert tool("WebFetch", url=site.origin).endswith("Here now.")


def test_a_refresh_tag_is_followed_and_a_cookie_lasts_one_fetch(site, tool):
    site.serve("/on", '<meta http-equiv="refresh" content="0; URL=\'/page\'">')
    site.article("/page")
    assert BRIDGE in tool("WebFetch", url=site.redirect("/", "/on", set_cookie="seen=1"))
    tool("WebFetch", url=site.origin + "/page")
    assert [each.headers.get("cookie") for each in site.asked("/page")] == ["seen=1", None]


def test_a_page_that_reloads_itself_is_read(site, tool):
    site.serve("/queue", '<meta http-equiv="refresh" content="5;url=/queue"><p>12 are waiting.')
    url = site.serve("/", '<meta content="0; url=/queue" http-equiv="refresh">')
    assert tool("WebFetch", url=url).endswith("12 are waiting.")


def test_a_long_page_is_paged_without_loss_from_one_download(site, model, ask, tool):
    url = site.article("/long", *LONG)

    def go_on(seen):
        cut = re.search(r"WebFetch with offset (\d+)", seen.results[-1])
        return call("WebFetch", url=url, offset=int(cut[1])) if cut else "Read."

    model.otherwise = go_on
    ask(call("WebFetch", url=url))
    parts = model.requests[-1].results
    assert len(parts) == 3 and not any("ReadResult" in part for part in parts)
    assert all("".join(parts).count(paragraph.strip()) == 1 for paragraph in LONG)
    whole = tool("WebFetch", url=url)
    assert all(paragraph.strip() in whole for paragraph in LONG)
    assert "smaller offset" in tool("WebFetch", url=url, offset=10**6)
    assert len(site.requests) == 1


def test_a_question_narrows_a_long_page(site, tool):
    url = site.article("/long", *LONG[:45], BRIDGE, *LONG[45:])
    text = tool("WebFetch", url=url, question="When did the trams stop?")
    assert BRIDGE in text and len(text) < 2_000
    assert "No passage" in tool("WebFetch", url=url, question="zebras")


def test_the_cache_gives_way_to_a_refresh_the_server_and_a_deleted_thread(site, tool, desk):
    url = site.serve("/a", "one", "text/plain")
    tool("WebFetch", thread="first", url=url)
    site.serve("/a", "two", "text/plain")
    assert tool("WebFetch", url=f"{url}#part").endswith("one")
    desk.store.delete_thread("first")
    assert tool("WebFetch", url=url).endswith("two")
    site.serve("/a", "three", "text/plain", cache_control="no-store")
    assert tool("WebFetch", url=url, refresh=True).endswith("three")
    site.serve("/a", "four", "text/plain")
    assert tool("WebFetch", url=url).endswith("four")


def test_a_secret_on_a_page_is_not_stored(site, tool, desk, monkeypatch):
    monkeypatch.setenv("BRAVE_API_KEY", "brave-key-123456")
    tool("WebFetch", thread="t", url=site.article("/", BRIDGE, "It says brave-key-123456."))
    stored = str(desk.store.notes("t").all("source.page"))
    assert "1932" in stored and "brave-key-123456" not in stored
