import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from swarmdesk.research.citations import quotes
from swarmdesk.research.citations.links import scan

from tests.research.support import altered, cite, f1, public_articles, statuses, true_quotes
from tests.support import public_data

URL = "https://a.example/x"


@pytest.mark.parametrize(
    ("quote", "text"),
    [
        ('he said "it\'s fine" - twice...', "He said “it’s ﬁne”—twice…"),
        ("rose 5-10% in a year", "rose\u00a05–10 %\n in a  ye\u00adar"),
        ("a bold claim about AT&T", "a **bo**ld [claim](https://x.example) about <i>AT&amp;T</i>"),
        ("snake_case [1] is 2*3", r"snake\_case \[1\] is 2\*3"),
        ("fell to -5 degrees", "fell to −5 degrees"),
        ("about 10⁶ cells of H2O", "about 10<sup>6</sup> cells of H<sub>2</sub>O"),
        ("opened in 1932. It is long", r"opened in 1932.<sup>\[12\]</sup> It is long"),
        ("it opened. It is long", "it opened.<sup>3,4</sup> It is long"),
        ("twenty five paid 10\u202f000 each", "twenty-five paid 10 000 each"),
        ("500 people", "in 2019 500 people"),
        ("the work of Google", "the work of Google’s team"),
        ("café", "cafe\u0301"),
        ("一九三二年に開通", "この橋は一九三二年に開通しました。"),
    ],
)
def test_typography_spacing_and_markup_are_forgiven(quote, text):
    assert quotes.is_in(quote, text)


@pytest.mark.parametrize(
    ("quote", "text"),
    [
        ("5 million people", "15 million people"),
        ("5 million people", "2.5 million people"),
        ("5 percent", "up .5 percent"),
        ("it cost 1,000", "it cost 1,000,000"),
        ("it cost 10", "it cost 10 000"),
        ("500 people", "7\u00a0500 people"),
        ("five people died", "Twenty-five people died"),
        ("5 km of land", "5 km<sup>2</sup> of land"),
        ("it cost 1.000", "it cost 1,000"),
        ("grew by 15", "grew by 1.5"),
        ("fell to 5 degrees", "fell to -5 degrees"),
        ("5 degrees", "to −5 degrees"),
        ("it cost €5", "it cost $5"),
        ("p > 0.05", "p < 0.05"),
        ("106 cells", "10⁶ cells"),
        ("106 cells", "10<sup>6</sup> cells"),
        ("is 23", "is 2*3"),
        ("see note [13]", "see note [12]"),
        ("they can", "they can’t"),
        ("safe to drink", "unsafe to drink"),
        ("toxic paint", "non-toxic paint"),
        ("it is now here", "it is nowhere"),
        ("it is ... safe", "it is not safe"),
        ("written in C", "written in C#"),
        ("Jon Smith", "John Smith"),
        ("कम", "काम"),
        ("...", "anything..."),
    ],
)
def test_a_changed_word_or_number_is_not(quote, text):
    assert not quotes.is_in(quote, text)


@pytest.mark.public_data
def test_the_public_articles_are_read_and_their_quotes_told_from_altered_ones(
    site, tool, model, ask
):
    pairs, true, false = [], [], []
    for name, page, gold in public_articles(public_data("articles")):
        url = site.serve(f"/{name}.html", page)
        pairs.append((tool("WebFetch", thread="t", url=url), gold))
        true += [cite(url, quote) for quote in true_quotes(gold)]
        false += [cite(url, wrong) for quote in true_quotes(gold) for wrong in altered(quote)]
    assert f1(pairs) >= 0.95
    model.otherwise = "\n\n".join(true)
    passed = statuses(ask())
    assert len(passed) > 400 and passed.count("quoted") / len(passed) >= 0.99
    model.otherwise = "\n\n".join(false)
    refused = statuses(ask())
    assert len(refused) > 400 and set(refused) == {"unverified"}


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (f'[a]({URL} "he said "no" (twice) today")', [(URL, 'he said "no" (twice) today')]),
        (f"[a]({URL} 'it is') and [b]({URL} “so”)", [(URL, "it is"), (URL, "so")]),
        (f'[[1]](<{URL}> "a\nb")', [(URL, "a\nb")]),
        (f"[a]({URL}_(b)) ({URL}_(c)).", [(f"{URL}_(b)", ""), (f"{URL}_(c)", "")]),
        (f'[a][n] and [N].\n\n[n]: {URL} "words"', [(URL, "words")] * 2),
        (f"[1]: {URL}", [(URL, "")]),
        (f"See <{URL}>, **{URL}**.", [(URL, "")] * 2),
        (f"`{URL}` ![i]({URL}) [f](notes.md)\n```\n[a]({URL})\n```", []),
        (f"- a\n    - [b]({URL})", [(URL, "")]),
        (f'Wow![a]({URL} "q") ` [b]({URL} "x ` y")', [(URL, "q")]),
        (f'[`a`]({URL} "the `b` flag")', [(URL, "the `b` flag")]),
    ],
)
def test_links_are_found_however_they_are_written(text, found):
    assert [(link.url, link.quote) for link in scan(text).links] == found


@given(st.lists(st.text("ab \"'()[]\\*<>:", min_size=1), min_size=1, max_size=3))
def test_well_formed_citations_are_read_as_a_markdown_parser_reads_them(titles):
    text = " and ".join(cite(URL, title) for title in titles)
    tokens = MarkdownIt().parseInline(text)[0].children
    expected = [token.attrs["title"] for token in tokens if token.type == "link_open"]
    assert [link.quote for link in scan(text).links] == expected == titles
