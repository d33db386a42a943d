"""A report as Markdown. The other formats are made from this one."""

import re
from collections.abc import Sequence
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING
from urllib.parse import quote

from swarmdesk.core.text import one_line, printable
from swarmdesk.research.citations.checker import MARK, Citation
from swarmdesk.research.citations.links import Scan
from swarmdesk.research.urls import host_name, page_key

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MEANINGS = {
    "quoted": "the words are in the page as it was fetched, which does not prove that they "
    "support the claim",
    "read": "the page was fetched, and no words were quoted",
    "listed": "the address was seen, but the page was not fetched",
    "unverified": "the source was never seen, or the words are not in it",
}
# What would start raw HTML, an image, or a link that was not checked.
_ACTIVE = re.compile(r"\\.|(<(?=[a-zA-Z/!?])|(?<=\])[(:])", re.DOTALL)


def parser() -> "MarkdownIt":
    """It takes no HTML and no pictures, so that a report loads nothing."""
    from markdown_it import MarkdownIt

    markdown = MarkdownIt("commonmark", {"html": False})
    return markdown.enable(["table", "strikethrough"]).disable("image")


def compose(title: str, body: str, found: Scan, citations: Sequence[Citation], zone: tzinfo) -> str:
    """The report with numbered citations, and its sources with their quotes and statuses."""
    by_source: dict[str, dict[str, Citation]] = {}
    for each in citations:
        by_source.setdefault(page_key(each.link.url), {}).setdefault(each.link.quote, each)
    numbers = {}
    for number, (key, cited) in enumerate(by_source.items(), 1):
        for place, words in enumerate(cited):
            numbers[key, words] = f"{number}{_letter(place) if len(cited) > 1 else ''}"
    text = _with_numbers(body, found, citations, numbers).strip("\n")
    heading, _, rest = text.partition("\n")
    if heading.strip("# ").casefold() == title.strip().casefold():
        text = rest.strip("\n")
    if _swallows_what_follows(text):
        text += "\n" + re.findall(r"(?m)^ {0,3}(`{3,}|~{3,})", text)[-1]
    parts = [f"# {_as_text(title)}", f"*{datetime.now(zone):%Y-%m-%d}*", text]
    if citations:
        parts.append("## Sources")
        for number, (key, cited) in enumerate(by_source.items(), 1):
            quotes = [(numbers[key, words], each) for words, each in cited.items()]
            parts.append(_source(number, quotes, zone))
        used = {each.status for each in citations}
        legend = (f"*{name}*: {meaning}." for name, meaning in _MEANINGS.items() if name in used)
        parts += ["---", " ".join(["Each citation was checked by code.", *legend])]
    return printable("\n\n".join(parts)) + "\n"


def _with_numbers(
    body: str, found: Scan, citations: Sequence[Citation], numbers: dict[tuple[str, str], str]
) -> str:
    changes = [(start, end, body[start:end]) for start, end in found.code]
    changes += [(start, end, "") for start, end in found.definitions]
    for each in citations:
        link = each.link
        number = numbers[page_key(link.url), link.quote]
        words = _as_text(host_name(link.url)) if link.label is None else _inert(link.label)
        if words.strip("\\[]^ ").isdecimal():  # The model's own numbering would contradict ours.
            words = ""
        note = (
            f"**\\[{number}, unverified\\]**" if each.fault else _link(f"\\[{number}\\]", link.url)
        )
        mark = MARK.match(body, link.end)
        # Straight after an exclamation mark, the number's link would be read as an image.
        gap = " " if words or body[link.start - 1 : link.start].strip() else ""
        changes.append((link.start, mark.end() if mark else link.end, f"{words}{gap}{note}"))
    parts, position = [], 0
    for start, end, replacement in sorted(changes):
        parts += [_inert(body[position:start]), replacement]
        position = max(position, end)
    return "".join([*parts, _inert(body[position:])])


def _source(number: int, cited: Sequence[tuple[str, Citation]], zone: tzinfo) -> str:
    first = cited[0][1]
    url, source = first.link.url, first.source
    facts = [_link(_as_text(url), url) if source else _as_text(url)]
    if source:
        facts.insert(0, f"**{_as_text(source.title)}**" if source.title else "")
        facts.append(f"published {source.published}" if source.published else "")
        facts.append(f"seen {datetime.fromtimestamp(source.seen, zone):%Y-%m-%d}")
    lines = [f"{number}. {', '.join(filter(None, facts))}"]
    for label, each in cited:
        status = f"**unverified** ({each.fault})" if each.fault else f"*{each.status}*"
        words = f": “{_as_text(each.link.quote)}”" if each.link.quote else ""
        indent = " " * len(f"{number}. ")
        lines.append(f"{indent}- {f'{label}, ' if len(cited) > 1 else ''}{status}{words}")
    return "\n".join(lines)


def _swallows_what_follows(text: str) -> bool:
    """Whether a code fence was left open."""
    return parser().parse(f"{text}\n\n---")[-1].type == "fence"


def _letter(place: int) -> str:
    return chr(ord("a") + place) if place < 26 else f".{place + 1}"


def _link(words: str, url: str) -> str:
    return f"[{words}]({quote(url, safe=":/?#@!$&'*+,;=%")})"


def _as_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~]|&(?=#?\w+;)", r"\\\g<0>", one_line(text))


def _inert(markdown: str) -> str:
    return _ACTIVE.sub(lambda match: f"\\{match[1]}" if match[1] else match[0], markdown)
