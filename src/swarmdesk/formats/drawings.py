"""What Word, Excel and PowerPoint have in common: pictures, charts, diagrams and equations."""

from collections.abc import Iterator
from typing import Any

from swarmdesk.formats.package import Link, Package, attribute, child, link_id, name_of
from swarmdesk.formats.parts import marked, table_row

_MOST_POINTS = 200
_EQUATIONS = {
    "f": "({num})/({den})",
    "sSup": "{e}^({sup})",
    "sSub": "{e}_({sub})",
    "sSubSup": "{e}_({sub})^({sup})",
    "sPre": "_({sub})^({sup}){e}",
    "rad": "root_({deg})({e})",
    "nary": "{sign}_({sub})^({sup}) {e}",
    "func": "{fName} {e}",
    "limLow": "{e}_({lim})",
    "limUpp": "{e}^({lim})",
    "bar": "bar({e})",
    "acc": "{e}{sign}",
}
_SEPARATORS = {"m": "; ", "mr": ", ", "eqArr": "; "}


def picture(properties: Any) -> str:
    """A picture by its description for those who cannot see it, else by its name."""
    names = (attribute(properties, key) for key in ("descr", "alt", "title", "name"))
    name = " ".join(next(filter(None, names), "").split())
    return f"[picture: {name}]" if name else "[picture]"


def graphic(package: Package, links: dict[str, Link], frame: Any) -> Iterator[str]:
    """The charts, diagrams and embedded files within an element."""
    for each in frame.iter("{*}chart", "{*}relIds", "{*}oleObj", "{*}OLEObject"):
        link = links.get(attribute(each, "dm") or link_id(each))
        if name_of(each).lower().startswith("ole"):
            kind = each.get("progId") or each.get("ProgID") or "file"
            yield f"[embedded {kind}, left out]"
            return
        if link is None or link.target not in package:
            yield "[a chart or diagram that is missing from the file]"
        elif name_of(each) == "chart":
            yield from _chart(package.xml(link.target))
        else:
            texts = ("".join(p.itertext("{*}t")) for p in package.xml(link.target).iter("{*}p"))
            yield f"[diagram] {'; '.join(filter(None, texts))}"


def _chart(root: Any) -> Iterator[str]:
    title = child(root, "chart", "title")
    words = "" if title is None else "".join(title.itertext("{*}t", "{*}v", with_tail=False))
    label, shown = f"[chart: {words}]" if words else "[chart]", None
    # A sheet's own cells are read instead: the chart's copy of them may be stale.
    is_on_sheet = child(root, "externalData") is None and next(root.iter("{*}f"), None) is not None
    series = [] if is_on_sheet else list(root.iter("{*}ser"))
    if not series:
        sources = ", ".join(dict.fromkeys(each.text or "" for each in root.iter("{*}f")))
        yield f"{label} of {sources}" if sources else f"{label} Its data is left out."
    for each in series:
        if (categories := _points(each, "cat", "xVal")) != shown:
            shown = categories
            yield table_row([label, *categories])
        name = "".join(_points(each, "tx")) or each.findtext("{*}tx/{*}v", "")
        yield table_row([name, *_points(each, "val", "yVal")])


def _points(series: Any, *tags: str) -> list[str]:
    from swarmdesk.formats import number_formats

    points: dict[int, str] = {}
    for holder in series.iterchildren(*(f"{{*}}{tag}" for tag in tags)):
        shape = holder.findtext(".//{*}formatCode")
        for point in holder.iter("{*}pt"):
            value = point.findtext("{*}v", "")
            if shape and value.replace(".", "", 1).lstrip("-").isdecimal():
                value = number_formats.shown(float(value), shape)
            points.setdefault(int(point.get("idx", 0)), value)
    count = max(points, default=-1) + 1
    shown = [points.get(index, "") for index in range(min(count, _MOST_POINTS))]
    if count > _MOST_POINTS:
        shown.append(f"[{count - _MOST_POINTS:,} more left out]")
    return shown


def equation(element: Any) -> str:
    """An equation on one line, such as `(3)/(4)`."""
    name = name_of(element)
    if name == "t":
        return str(element.text or "")
    if name.endswith("Pr") or name == "del":
        return ""
    pieces = [
        (name_of(each), equation(each)) for each in element if not name_of(each).endswith("Pr")
    ]
    texts = [text for _, text in pieces]

    def sign(key: str, default: str) -> str:
        return attribute(child(element, f"{name}Pr", key), "val", default)

    if name == "d":
        return sign("begChr", "(") + sign("sepChr", "|").join(texts) + sign("endChr", ")")
    if name not in _EQUATIONS:
        return _SEPARATORS.get(name, "").join(texts)
    slots = dict.fromkeys(("num", "den", "e", "sup", "sub", "deg", "fName", "lim"), "") | dict(
        pieces
    )
    text = _EQUATIONS[name].format(**slots, sign=sign("chr", "∫" if name == "nary" else "\u0302"))
    return text.replace("root_()", "√").replace("_()", "").replace("^()", "")


def joined(runs: list[tuple[str, tuple[str, ...]]]) -> str:
    """Runs of text, each with its marks. Neighbours that are marked alike share one mark."""
    merged: list[tuple[list[str], tuple[str, ...]]] = []
    for text, marks in runs:
        if merged and (merged[-1][1] == marks or not text):
            merged[-1][0].append(text)
        else:
            merged.append(([text], marks))
    pieces: list[tuple[str, bool]] = []
    for texts, marks in merged:
        text = "".join(texts)
        if pieces and pieces[-1][1] and text[:1].isalnum():
            text = f" {text}"  # Or `10^6` and a `5` after it would read as `10^65`.
        for mark in marks:
            text = marked(text, mark)
        pieces.append((text, "raised" in marks and text[-1:].isalnum()))
    return "".join(text for text, _ in pieces)
