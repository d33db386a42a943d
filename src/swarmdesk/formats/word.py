"""Word documents, as they read with their tracked changes accepted."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from swarmdesk.formats import drawings
from swarmdesk.formats.package import Package, attribute, child, link_id, name_of
from swarmdesk.formats.parts import Document, linked, table_row, whole
from swarmdesk.formats.word_lists import ListLabels

MARGINS = ("header", "footer", "footnotes", "endnotes")
SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
NOT_SHOWN = {"del", "moveFrom", "pPr", "rPr", "Fallback", "sdtPr", "rt"}
_REFERENCES = {"footnoteReference": "footnote", "endnoteReference": "endnote"}
_HEIGHTS = {"superscript": "raised", "subscript": "lowered"}
_OFF = ("0", "false", "off")
_HYPERLINK = re.compile(r'HYPERLINK\s+"([^"]+)"')
_TICKS = {"F0FC": "✓", "F0FB": "✗", "F0FE": "☑", "F0FD": "☒", "F0A8": "☐", "F06F": "☐"}
_IN_SYMBOL_FONT = re.compile("[!-~\xa1-\xff\uf020-\uf0ff]")
_Run = tuple[str, tuple[str, ...]]


@contextlib.contextmanager
def read(file: BinaryIO) -> Iterator[Document]:
    """The body, and then headers, footers, notes and comments."""
    package = Package(file)
    body = package.xml(package.main)
    tracked = next(body.iter("{*}ins", "{*}del"), None) is not None

    def lines() -> Iterator[str]:
        yield from _Reader(package, package.main).blocks(body)
        for kind in (*MARGINS, "comments"):
            names = package.related(package.main, kind)
            found = (_Reader(package, name).margin(kind, package.xml(name)) for name in names)
            lines_of_kind = itertools.chain.from_iterable(found)
            yield from dict.fromkeys(lines_of_kind)

    notes = ["It has tracked changes, which are shown as if accepted."] if tracked else []
    yield whole(lines(), *notes)


def _columns(element: Any, *steps: str) -> int:
    return min(int(attribute(child(element, *steps), "val", "0")), 64)


class _Reader:
    """Walks one part's XML. python-docx leaves out insertions, content controls and text boxes."""

    def __init__(self, package: Package, name: str) -> None:
        self._package, self._links = package, package.links(name)
        styles = package.related_xml(package.main, "styles")
        self._labels = ListLabels(styles, package.related_xml(package.main, "numbering"))
        found = () if styles is None else styles.iterchildren("{*}style")
        self._styles = {attribute(style, "styleId"): style for style in found}
        self._fields: list[str] = []  # The instructions of those that are open.
        self._paragraph_style = ""
        self._styled: dict[str, dict[str, str]] = {}

    def blocks(self, parent: Any) -> Iterator[str]:
        for element in parent:
            name = name_of(element)
            if name == "p":
                self._paragraph_style = attribute(child(element, "pPr", "pStyle"), "val")
                text = drawings.joined(list(self._runs(element, ()))).strip()
                if text or child(element, "pPr", "rPr", "del") is None:
                    prefix = self._labels.prefix(element)  # An empty clause has a number too.
                    yield text and prefix + text
            elif name == "tr":
                if child(element, "trPr", "del") is None:
                    skipped = [""] * _columns(element, "trPr", "gridBefore")
                    yield table_row([*skipped, *self._cells(element)])
            elif name == "altChunk":
                yield "[embedded content, left out]"
            elif name not in NOT_SHOWN:
                yield from self.blocks(element)

    def margin(self, kind: str, root: Any) -> Iterator[str]:
        for item in [root] if kind in ("header", "footer") else root:
            if text := " ".join(filter(None, self.blocks(item))):
                whose = attribute(item, "author") or attribute(item, "id")
                yield f"[{f'{kind.removesuffix("s")} {whose}'.strip()}] {text}"

    def _cells(self, parent: Any) -> Iterator[str]:
        for element in parent:
            if name_of(element) == "tc":
                yield " ".join(self.blocks(element))
                yield from [""] * (_columns(element, "tcPr", "gridSpan") - 1)
            else:
                yield from self._cells(element)

    def _runs(self, parent: Any, marks: tuple[str, ...], font: str = "") -> Iterator[_Run]:
        for element in parent:
            name = name_of(element)
            if name == "t":
                yield _in_font(font, element.text or ""), marks
            elif name == "r":
                look = self._look(element)
                if look.get("vanish", "0") in _OFF:
                    yield from self._runs(element, _marks(look), look.get("rFonts", ""))
                elif child(element, "t") is not None:
                    yield "[hidden text left out]", ()
            elif name not in NOT_SHOWN:
                text = self._special(name, element)
                yield from self._runs(element, marks) if text is None else [(text, ())]

    def _special(self, name: str, element: Any) -> str | None:
        """The text of what is neither a run nor only a holder of runs."""
        if name in SIGNS:
            return SIGNS[name]
        if name in _REFERENCES:
            return f"[{_REFERENCES[name]} {attribute(element, 'id')}]"
        if name in ("hyperlink", "fldSimple"):
            link, field = (
                self._links.get(link_id(element)),
                _HYPERLINK.search(attribute(element, "instr")),
            )
            address = link.target if link else field[1] if field else ""
            if link and attribute(element, "anchor"):
                address += f"#{attribute(element, 'anchor')}"
            return linked(drawings.joined(list(self._runs(element, ()))), address)
        if name in ("fldChar", "instrText"):
            return self._field(element)
        if name in ("drawing", "pict", "object"):
            return self._drawing(element)
        if name == "sym":
            return _symbol(attribute(element, "font"), attribute(element, "char").upper())
        return drawings.equation(element) if name == "oMath" else None

    def _field(self, element: Any) -> str:
        kind = attribute(element, "fldCharType")
        if kind == "begin":
            self._fields.append("")
            if (box := child(element, "ffData", "checkBox")) is not None:
                states = [*box.iterchildren("{*}checked"), *box.iterchildren("{*}default")]
                return "[x] " if states and attribute(states[0], "val") not in _OFF else "[ ] "
            if (choices := child(element, "ffData", "ddList")) is not None:
                chosen = int(attribute(child(choices, "result"), "val", "0"))
                entries = choices.findall("{*}listEntry")[chosen:]
                return attribute(entries[0], "val") if entries else ""
        elif self._fields and kind == "end":
            if address := _HYPERLINK.search(self._fields.pop()):
                return f" <{address[1]}>"
        elif self._fields:
            self._fields[-1] += element.text or ""
        return ""

    def _drawing(self, element: Any) -> str:
        lines = list(drawings.graphic(self._package, self._links, element))
        if not lines and next(element.iter("{*}blip", "{*}imagedata"), None) is not None:
            lines = [drawings.picture(next(element.iter("{*}docPr", "{*}shape"), None))]
        lines += [each.get("string", "") for each in element.iter("{*}textpath")]  # A watermark.
        style = self._paragraph_style
        boxed: list[str] = []
        for box in element.iter("{*}txbxContent"):
            boxed += self.blocks(box)
        self._paragraph_style = style
        return "\n".join(["", *lines, *boxed, ""]) if boxed or lines[1:] else "".join(lines)

    def _look(self, run: Any) -> dict[str, str]:
        own = _properties(run)
        return self._of_style(self._paragraph_style) | self._of_style(own.get("rStyle", "")) | own

    def _of_style(self, style_id: str) -> dict[str, str]:
        if style_id not in self._styled:
            self._styled[style_id] = {}  # Styles may be based on each other in a ring.
            style = self._styles.get(style_id)
            inherited = self._of_style(attribute(child(style, "basedOn"), "val"))
            self._styled[style_id] = inherited | _properties(style)
        return self._styled[style_id]


def _properties(holder: Any) -> dict[str, str]:
    found = child(holder, "rPr")
    return {
        name_of(each): attribute(each, "ascii" if name_of(each) == "rFonts" else "val")
        for each in (() if found is None else found)
    }


def _marks(look: dict[str, str]) -> tuple[str, ...]:
    marks = [_HEIGHTS.get(look.get("vertAlign", ""), "")]
    shift = look.get("position", "")
    if shift.lstrip("-").isdecimal() and abs(int(shift)) >= 6:
        marks = ["raised" if int(shift) > 0 else "lowered"]
    if any(look.get(key, "0") not in _OFF for key in ("strike", "dstrike")):
        marks.append("struck")
    return tuple(filter(None, marks))


def _in_font(font: str, text: str) -> str:
    """In Symbol an m shows as µ, which makes milligrams of micrograms if it is read as it is stored."""
    if font != "Symbol" and "dings" not in font:
        return text
    return _IN_SYMBOL_FONT.sub(lambda found: _symbol(font, f"F0{ord(found[0]) & 0xFF:02X}"), text)


def _symbol(font: str, code: str) -> str:
    if font == "Symbol":
        from reportlab.pdfbase.rl_codecs import RL_Codecs

        RL_Codecs.register()
        return bytes([int(code, 16) & 0xFF]).decode("symbol", "replace")
    if font == "Wingdings" and code in _TICKS:
        return _TICKS[code]
    return "[symbol]" if code.startswith("F0") or "dings" in font else chr(int(code, 16))
