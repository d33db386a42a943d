"""PowerPoint, by slide: text, tables, the data of charts, comments and the speaker's notes."""

import contextlib
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

from swarmdesk.formats import drawings
from swarmdesk.formats.package import Link, Package, attribute, child, link_id, name_of
from swarmdesk.formats.parts import Document, Line, Part, linked, numbered, ordinal, table_row

_NUMBERINGS = {"alphaLc": "lowerLetter", "alphaUc": "upperLetter"}
_NUMBERINGS |= {"romanLc": "lowerRoman", "romanUc": "upperRoman"}


@contextlib.contextmanager
def read(file: BinaryIO) -> Iterator[Document]:
    """A part for each slide."""
    package = Package(file)
    yield Document([Part(partial(_lines, package, name)) for name in slide_names(package)], "Slide")


def slide_names(package: Package) -> list[str]:
    """In the order in which they are shown."""
    links, listed = package.links(package.main), package.xml(package.main)
    return [links[link_id(each)].target for each in listed.iterfind("{*}sldIdLst/{*}sldId")]


def _lines(package: Package, name: str) -> Iterator[Line]:
    slide = package.xml(name)
    texts = ["[This slide is hidden.]"] if slide.get("show") in ("0", "false") else []
    texts += _shapes(package, package.links(name), slide)
    for notes in package.related(name, "notesSlide"):
        for shape in package.xml(notes).iter("{*}sp"):
            if attribute(child(shape, "nvSpPr", "nvPr", "ph"), "type") not in ("sldNum", "dt"):
                if text := "\n".join(_paragraphs(package.links(notes), shape)).strip():
                    texts.append(f"[notes] {text}")
    return numbered([*texts, *_comments(package, name)])


def _shapes(package: Package, links: dict[str, Link], parent: Any) -> Iterator[str]:
    for shape in parent:
        name = name_of(shape)
        if name in ("sp", "pic"):
            properties = next(shape.iter("{*}cNvPr"), None)
            click = child(properties, "hlinkClick")
            text = (
                drawings.picture(properties)
                if name == "pic"
                else "\n".join(_paragraphs(links, shape))
            )
            yield linked(text, _address(links, click))
        elif name == "graphicFrame":
            for row in shape.iter("{*}tr"):
                yield table_row(" ".join(_paragraphs(links, cell)) for cell in row.iter("{*}tc"))
            yield from drawings.graphic(package, links, shape)
        elif name != "Fallback":
            yield from _shapes(package, links, shape)


def _paragraphs(links: dict[str, Link], shape: Any) -> Iterator[str]:
    counts: dict[int, int] = {}
    for paragraph in shape.iter("{*}p"):
        text = drawings.joined([_run(links, each) for each in paragraph])
        level = min(int(attribute(child(paragraph, "pPr"), "lvl", "0")), 8)
        numbering, label = child(paragraph, "pPr", "buAutoNum"), ""
        if text.strip():
            counts = {at: n for at, n in counts.items() if at < level + (numbering is not None)}
            if numbering is not None:
                counts[level] = counts.get(level, int(numbering.get("startAt", 1)) - 1) + 1
                style = _NUMBERINGS.get(numbering.get("type", "")[:7], "")
                label = f"{ordinal(counts[level], style)}. "
        yield "  " * level + label + text


def _run(links: dict[str, Link], run: Any) -> tuple[str, tuple[str, ...]]:
    name, look = name_of(run), child(run, "rPr")
    if name not in ("r", "fld"):
        equations = map(drawings.equation, run.iter("{*}oMath"))
        return "\n" if name == "br" else " ".join(equations), ()
    rise = float(attribute(look, "baseline", "0").rstrip("%"))
    marks = []
    if rise:
        marks.append("raised" if rise > 0 else "lowered")
    if attribute(look, "strike", "noStrike") != "noStrike":
        marks.append("struck")
    text = linked(run.findtext("{*}t", ""), _address(links, child(look, "hlinkClick")))
    return text, tuple(marks)


def _address(links: dict[str, Link], click: Any) -> str:
    link = None if click is None else links.get(link_id(click))
    return link.target if link and link.is_external else ""


def _comments(package: Package, slide: str) -> Iterator[str]:
    for name in package.related(slide, "comments"):
        authors: dict[str, str] = {}
        for kind in ("commentAuthors", "authors"):
            for part in package.related(package.main, kind):
                authors |= {each.get("id"): each.get("name") for each in package.xml(part)}
        for comment in package.xml(name).iter("{*}cm", "{*}reply"):
            texts = [each.text or "" for each in comment.iterfind("{*}txBody//{*}t")]
            text = comment.findtext("{*}text") or "".join(texts)
            yield f"[comment {authors.get(comment.get('authorId'), '')}] {text}"
