"""The main text of an HTML page, with its title, date and links."""

import copy
import re
from collections import defaultdict
from itertools import chain
from typing import Any
from urllib.parse import urldefrag, urljoin

import lxml.html
import trafilatura
from lxml import etree

from swarmdesk.core.errors import ToolError
from swarmdesk.core.text import NOT_IN_XML, one_line
from swarmdesk.formats.html import to_text
from swarmdesk.research.citations.sources import Source
from swarmdesk.research.urls import is_web_url

Element = Any

MOST_ELEMENTS = 150_000
MOST_LINKS = 1_000
_MOST_SIFTED = 25_000
_LITTLE_TEXT = 400
_PHRASE = 60
_HIDDEN = "@hidden or @aria-hidden='true' or contains(translate(@style, ' ', ''), 'display:none')"
_INLINE_TAGS = (
    "a abbr b bdi cite code data del dfn em font i ins kbd mark q s small span strong sub"
)
_INLINE = {*_INLINE_TAGS.split(), "sup", "time", "tt", "u", "var", "wbr"}
_WANTS_SCRIPTS = re.compile(
    r"(enable|requires?|turn on|needs?|activate)\W+(\w+\W+){0,2}(javascript|js)\b"
    r"|javascript\W+(\w+\W+){0,2}(required|disabled|enabled|not available)"
    r"|checking your browser|just a moment\.\.\.|verify (that )?you are (a )?human",
    re.IGNORECASE,
)
_WANTS_LOGIN = re.compile(
    r"\b(log ?in|sign ?in|subscribe) to (continue|read|view|see)", re.IGNORECASE
)
_LOGIN_TITLE = re.compile(r"\s*(log|sign)[ -]?in\b", re.IGNORECASE)
_NOT_FREE = re.compile(r'"isAccessibleForFree"\s*:\s*"?false', re.IGNORECASE)


def read_html(markup: str, url: str) -> Source:
    """Keeps all of the text too, since a quote may lie outside the article."""
    tree = _parse(markup)
    all_text = _all_text(tree)
    if tree.xpath("count(//*)") > _MOST_SIFTED:  # The extractor would take many seconds.
        return Source(
            url=url,
            title=one_line(tree.findtext(".//title") or "", 300),
            text=all_text,
            links=_links(tree, url),
            remark="A very large page: this is all of its text, menus included.",
        )
    # A wider search takes any year on the page for its date.
    about = trafilatura.extract_metadata(copy.deepcopy(tree), url, extensive=False)
    title = one_line(about.title or tree.findtext(".//title") or "", 300)
    body = copy.deepcopy(tree)
    _drop_headline(body, title)
    _keep_sentences_whole(body)
    text = _main_text(body, url)
    if _join_split_body(body, text):
        text = max(text, _main_text(body, url), key=len)
    is_login = _LOGIN_TITLE.match(tree.findtext(".//title") or title)
    if len(text) < _LITTLE_TEXT * (3 if is_login else 1):
        _refuse_a_wall(tree, all_text, text)
        # The extractor looks for prose, and makes little of a price list or a notice.
        if len(text) < _LITTLE_TEXT / 3 or len(all_text) < _LITTLE_TEXT:
            text = max(text, all_text, key=len)
    heading, _, rest = text.partition("\n")
    if rest.strip() and _repeats(heading, title):
        title, text = one_line(heading.removeprefix("# ").replace("\\", ""), 300), rest.lstrip()
    is_teaser = len(text) < 1_500 and _NOT_FREE.search(markup)
    return Source(
        url=url,
        title=title,
        published=about.date or "",
        text=text,
        all_text=all_text,
        links=_links(tree, url),
        remark="Paywalled: perhaps incomplete." if is_teaser else "",
    )


def _parse(markup: str) -> Element:
    # Without `huge_tree`, whatever follows a few hundred unclosed tags is silently lost.
    parser = lxml.html.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    # Control characters, spelt out or not, are refused by lxml once the text is edited.
    markup = re.sub(r"&#(?:x0*(?:1?[0-8bcef]|1[9ad])|0*(?:[0-8]|1[124-9]|2\d|3[01]));", " ", markup)
    # Browsers read on past these, where the parser stops.
    markup = re.sub(r"(?i)</(?:body|html)\s*>", "", markup)
    try:
        tree = lxml.html.document_fromstring(NOT_IN_XML.sub(" ", markup).encode(), parser)
    except etree.ParserError as error:
        raise ToolError("The page is empty. Try another source.") from error
    if any("Excessive depth" in error.message for error in parser.error_log):
        raise ToolError("The page is nested too deeply to be read whole. Try another source.")
    if tree.xpath("count(//*)") > MOST_ELEMENTS:
        raise ToolError(
            f"The page is too large: it has over {MOST_ELEMENTS} elements. Look for a smaller version."
        )
    etree.strip_tags(tree, "u")  # Markdown has no underlining, so the tags would be shown.
    for formula in list(tree.iter("math")):
        _spell_out(formula)
    return tree


def _spell_out(formula: Element) -> None:
    """The extractor would leave a hole where a formula or its number stood."""
    source = formula.get("alttext") or formula.xpath("string(.//annotation)")
    words = source or " ".join(formula.itertext())
    formula.clear(keep_tail=True)
    formula.tag, formula.text = "span", " ".join(words.split())


def _main_text(tree: Element, url: str) -> str:
    """Not with `favor_precision`, which drops paragraphs for their borders or their class names."""
    found = trafilatura.extract(
        copy.deepcopy(tree),
        url,
        output_format="markdown",
        include_comments=False,
    )
    return found or ""


def _drop_headline(tree: Element, title: str) -> None:
    """The title is given apart from the text, so the headline and its subtitle are not repeated."""
    for heading in tree.xpath("//h1[ancestor::header]"):
        if _repeats(f"# {heading.text_content()}", title):
            for each in heading.xpath(".|following-sibling::*[1][self::h2]"):
                each.drop_tree()
            return


def _keep_sentences_whole(tree: Element) -> None:
    """The extractor drops elements by tag or class, even a date or a "not" in mid-sentence."""
    for element in list(tree.iter("span", "time", "button", "label", "output")):
        block = next((each for each in element.iterancestors() if each.tag not in _INLINE), None)
        if block is None or block.tag not in ("p", "li", "td", "dd"):
            continue
        has_own_words = (block.text or "").strip() or any((c.tail or "").strip() for c in block[:3])
        if has_own_words and len(element.text_content()) <= _PHRASE and not element.xpath(_HIDDEN):
            element.tag = "span"
            element.attrib.clear()


def _join_split_body(tree: Element, found: str) -> bool:
    """Publishers cut an article into like boxes between adverts, and the extractor may take one."""
    letters = _letters(found)
    for article in tree.iter("article"):
        boxes: defaultdict[str, list[Element]] = defaultdict(list)
        for box in article.xpath("descendant::*[self::div or self::section][@class][p]"):
            if next(box.iterancestors("article")) is article:
                boxes[box.get("class")].append(box)
        for alike in boxes.values():
            longest = map(_longest_paragraph, alike)
            taken = {_letters(text) in letters for text in longest if len(text) > 200}
            around = chain.from_iterable(box.iterancestors() for box in alike)
            if taken == {True, False} and set(alike).isdisjoint(around):
                for box in alike[1:]:
                    alike[0].extend(list(box))
                return True
    return False


def _repeats(heading: str, title: str) -> bool:
    """Whether the text's first line is the title over again, perhaps in other words."""
    words, known = (set(re.findall(r"\w+", each.casefold())) for each in (heading, title))
    is_close = heading.startswith("# ") and len(words & known) * 2 > len(words)
    return is_close or _letters(heading) == _letters(title) != ""


def _longest_paragraph(box: Any) -> str:
    return max((str(paragraph.text_content()) for paragraph in box.findall("p")), key=len)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)


def _all_text(tree: Element) -> str:
    tree = copy.deepcopy(tree)
    etree.strip_elements(tree, "noscript", with_tail=False)
    return to_text(lxml.html.tostring(tree, encoding="unicode"), bare=True).replace("\n\n", "\n")


def _refuse_a_wall(tree: Element, all_text: str, text: str) -> None:
    is_bare = len(all_text) < 5 * _LITTLE_TEXT
    has_password = tree.xpath("//input[translate(@type, 'PASWORD', 'pasword')='password']")
    if (is_bare and has_password) or (len(text) < 200 and _WANTS_LOGIN.search(text or all_text)):
        raise ToolError("The page needs a login, which WebFetch does not have. Try another source.")
    notices = " ".join(each.text_content() for each in tree.xpath("//noscript|//title"))
    has_scripts = tree.xpath("//script[@src or not(contains(@type, 'json'))]")
    is_shell = len(all_text) < 150 and (
        _WANTS_SCRIPTS.search(f"{notices} {all_text}")
        or (has_scripts and len(re.sub(r"(?i)loading|please wait|\W", "", all_text)) < 10)
    )
    if is_shell or (len(text) < 200 and _WANTS_SCRIPTS.search(text)):
        raise ToolError(
            "The page needs JavaScript, which WebFetch does not run. Try another source."
        )
    if not all_text and not text:
        raise ToolError("The page has no text. Try another source.")


def _links(tree: Element, url: str) -> list[tuple[str, str]]:
    """Those in paragraphs first, since they are the ones that the text relies on."""
    base = next(iter(tree.xpath("//base/@href")), "")
    found: dict[str, str] = {}
    for anchor in (*tree.xpath("//a[@href][ancestor::p]"), *tree.xpath("//a[@href]")):
        try:
            target = urldefrag(urljoin(urljoin(url, base), anchor.get("href").strip())).url
        except ValueError:
            continue
        if is_web_url(target) and target != url and len(target) < 2_000 and not found.get(target):
            found[target] = one_line(anchor.text_content(), 100)
        if len(found) == MOST_LINKS:
            break
    return list(found.items())
