import html

import docx
import lxml.html
import pypdf
import pytest
from markdown_it import MarkdownIt

from swarmdesk.testing import call

from tests.research.support import BRIDGE, STUDY, cite, statuses
from tests.support import RESEARCHER, delegate

MARKUP = "<script>go()</script> ![x](//t.example/p.png) [y](javascript:go()) *z* | &amp;"


def save(name, content="Text.", **more):
    return call("SaveReport", file_path=name, title="Bridges", content=content, **more)


def read_back(path):
    """The report's text, and the addresses that it links to or loads."""
    if path.suffix == ".pdf":
        pages = pypdf.PdfReader(path).pages
        links = {each["/A"]["/URI"] for page in pages for each in page.get("/Annots", ())}
        return " ".join(word for page in pages for word in page.extract_text().split()), links
    if path.suffix == ".docx":
        document = docx.Document(path)
        cells = [cell.text for table in document.tables for row in table.rows for cell in row.cells]
        links = {each.target_ref for each in document.part.rels.values() if each.is_external}
        return "\n".join([*(each.text for each in document.paragraphs), *cells]), links
    text = path.read_text()
    lenient = MarkdownIt("commonmark").enable("table")
    lenient.validateLink = lambda _: True
    page = lxml.html.fromstring(lenient.render(text) if path.suffix == ".md" else text)
    assert page.xpath("//script|//img") == []
    return page.text_content(), set(page.xpath("//@href|//@src"))


@pytest.mark.parametrize("name", ["r.md", "r.html", "out/r.docx", "r.pdf"])
def test_sources_are_numbered_and_a_pages_text_stays_text(site, model, ask, workspace, name):
    url = site.article("/b(1)", BRIDGE, html.escape(MARKUP), title=html.escape(f"T {MARKUP}"))
    content = (
        f"# Bridges\n\n{cite(url, '19 March 1932', 'It opened')}, {cite(url, MARKUP, 'oddly')}.\n\n"
        f"Wow!{cite(url, '19 March 1932', '7')}\n\n"
        f"Copied: {MARKUP}\x01 [r]\n\n[r]: //t.example/r\n\n"
        f"| Height |\n|---|\n| {cite(STUDY, words='140 m')} |\n\n```\nleft <open>"
    )
    ask(call("WebFetch", url=url), save(name, content), "Saved.")

    text, links = read_back(workspace / name)
    assert "It opened [1a], oddly [1b]." in text and "140 m [2, unverified]" in text
    assert "1a, quoted: “19 March 1932”" in text and f"1b, quoted: “{MARKUP}”" in text
    assert "published 2024-03-05" in text and "unverified (this source was never seen)" in text
    assert "Copied: <script>go()</script>" in text and "left <open>" in text
    assert "Wow! [1a]" in text
    assert links == {url.replace("(1)", "%281%29")}
    result = model.requests[-1].results[-1]
    assert "2 quoted, 1 unverified" in result and STUDY in result


def test_a_word_report_has_its_title_and_what_is_unverified_in_colour(ask, workspace):
    ask(save("r.docx", f"## Height\n\n**Tall**: {cite(STUDY, words='140 m')}."), "Saved.")
    document = docx.Document(workspace / "r.docx")
    styles = [(each.style.name, each.text) for each in document.paragraphs]
    assert [styles[0], styles[2]] == [("Title", "Bridges"), ("Heading 1", "Height")]
    coloured = [run.text for each in document.paragraphs for run in each.runs if run.font.color.rgb]
    assert coloured and all("unverified" in text for text in coloured)


def test_a_report_replaces_only_its_own_draft_unasked_and_can_be_undone(
    model, ask, desk, workspace
):
    ask(
        save("r.md", "One."), save("r.md", "Two."), save("r.md", "Three.", overwrite=True), "Saved."
    )
    assert "r.md exists" in model.requests[-1].results[1]
    assert "Three." in (workspace / "r.md").read_text()

    (workspace / "r.md").write_text("My own edits.")
    waiting = ask(save("r.md", "Four.", overwrite=True), "Saved.")
    assert (waiting.status, (workspace / "r.md").read_text()) == ("waiting", "My own edits.")
    desk.approve(waiting.approval_ids[0]).result()
    assert "Four." in (workspace / "r.md").read_text()
    desk.undo("t")
    assert (workspace / "r.md").read_text() == "My own edits."


def test_where_a_report_may_not_go(model, ask, workspace):
    (workspace / "folder.md").mkdir()
    ask([save("r.odt"), save("folder.md", overwrite=True)], "No.")
    unknown, folder = model.requests[-1].results
    assert ".docx" in unknown and "is a folder" in folder
    assert ask(save("../outside.md")).status == "waiting"
    assert not (workspace.parent / "outside.md").exists()


def test_a_report_written_with_the_file_tools_is_checked(site, model, desk, workspace):
    url = site.article("/bridge")
    desk.run_tool("WebFetch", {"url": url}, thread="t").result()
    content = f"{cite(url, '19 March 1933')} {cite(STUDY)}"
    model.queue(
        call("WriteFile", file_path="r.md", content=content),
        delegate("Anything else?"),
        "Saved.",
        call("EditFile", file_path=str(workspace / "r.md"), old_string="1933", new_string="1932"),
        "Saved.",
    )
    model.queue("No.", when=RESEARCHER)
    ending = desk.run("Write it up.", thread="t").result()
    assert "1933" in model.requests[-1].user_messages[-1]
    assert ending.text == (
        f"Saved.\n\nUnverified citations in r.md:\n- {STUDY}: this source was never seen"
    )
    assert statuses(ending) == ["quoted", "unverified"]
    assert (workspace / "r.md").read_text() == content.replace("1933", "1932")


def test_a_plain_link_in_a_note_or_in_code_is_no_citation(model, desk):
    files = {"notes.md": cite(STUDY), "a.py": cite(STUDY, "words")}
    model.queue([call("WriteFile", file_path=k, content=v) for k, v in files.items()], "Saved.")
    ending = desk.run("Note it.").result()
    assert (ending.text, statuses(ending), len(model.requests)) == ("Saved.", [], 2)
