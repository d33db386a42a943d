"""Changing a Word or PowerPoint file in place: replacing text, and adding paragraphs and rows."""

import difflib
import io
import re
from collections.abc import Sequence
from typing import Any

from swarmdesk.core.text import NOT_IN_XML, counted
from swarmdesk.formats import runs
from swarmdesk.formats.files import FileError
from swarmdesk.formats.package import Package, attribute, child, for_editing, made, name_of
from swarmdesk.formats.slides import slide_names
from swarmdesk.formats.word import MARGINS

_ON = ("1", "true", "on")
_Match = tuple[str, runs.Story, re.Match[str]]


def replaced(data: bytes, old: str, new: str, every: bool, tracked: bool) -> tuple[bytes, str]:
    """The changed file, and what was done in words."""
    editor = _Editor(data, tracked)
    old, new = _tidy(old), _tidy(new)
    if not old.strip() or old == new:
        raise FileError(
            "invalid", "old_string is empty or the same as new_string. Nothing was changed."
        )
    if not editor.find(old):
        old, new = _without_our_marks(old), _without_our_marks(new)
    matches = editor.require(old, every)
    for name, story, match in reversed([*matches, *editor.find(old, copies=True)]):
        editor.package.changed(name)
        story.replace(match.start(), match.end(), new, editor.revisions)
    return editor.saved(f"Replaced it in {counted(len(matches), 'place')}")


def extended(
    data: bytes, after: str, paragraphs: Sequence[str], rows: Sequence[Sequence[str]], tracked: bool
) -> tuple[bytes, str]:
    """Add paragraphs and table rows after the one that holds `after`, else at the end."""
    editor = _Editor(data, tracked)
    lines = []
    for paragraph in paragraphs:
        lines += _tidy(paragraph).split("\n")
    if not lines and not rows:
        raise FileError("invalid", "Give paragraphs or rows to add.")
    name, anchor = editor.package.main, None
    if after := _tidy(after).strip():
        after = after if editor.find(after) else _without_our_marks(after).strip()
        ((name, story, match),) = editor.require(after, every=False)
        anchor = story.paragraph_at(match.end() - 1)
    elif not editor.is_word:
        raise FileError("invalid", "Say where on a slide: set after to some text that is there.")
    root = editor.package.changed(name)
    if rows:
        found = (
            root.findall("{*}body/{*}tbl/{*}tr")[::-1]
            if anchor is None
            else anchor.iterancestors("{*}tr")
        )
        if (row := next(iter(found), None)) is None:
            raise FileError(
                "invalid", "There is no table there. Set after to text in one of its rows."
            )
        _add_rows(row, rows, editor.revisions)
    if lines:
        _add_paragraphs(editor, root, None if rows else anchor, lines)
    return editor.saved(f"Added {counted(len(lines), 'paragraph')} and {counted(len(rows), 'row')}")


class _Editor:
    """An opened Office file, whose parts are changed in memory until it is saved."""

    def __init__(self, data: bytes, tracked: bool) -> None:
        self.package = package = for_editing(io.BytesIO(data), ("docx", "pptx"))
        self.is_word = runs.is_word(package.xml(package.main))
        if self.is_word:
            names = [package.main]
            for kind in MARGINS:
                names += package.related(package.main, kind)
            tracked = _must_track(package) or tracked
        elif tracked:
            raise FileError(
                "invalid", "PowerPoint has no tracked changes. Leave track_changes out."
            )
        else:
            slides = slide_names(package)
            names = list(slides)
            for slide in slides:
                names += package.related(slide, "notesSlide")
        roots = {name: package.xml(name) for name in names}
        self.revisions = runs.Revisions(list(roots.values())) if tracked else None
        self._stories: list[tuple[str, bool, runs.Story]] = []
        for name, root in roots.items():
            # A text box is stored twice, the second time for old versions of Word.
            by_box: dict[Any, list[Any]] = {}
            for paragraph in root.iter("{*}p"):
                by_box.setdefault(
                    next(paragraph.iterancestors("{*}txbxContent", "{*}sp"), None), []
                ).append(paragraph)
            for paragraphs in by_box.values():
                is_copy = next(paragraphs[0].iterancestors("{*}Fallback"), None) is not None
                self._stories.append((name, is_copy, runs.Story(paragraphs)))

    def find(self, text: str, *, copies: bool = False) -> list[_Match]:
        wanted = re.compile("[ \xa0]".join(map(re.escape, re.split("[ \xa0]", text))))
        matches: list[_Match] = []
        for name, is_copy, story in self._stories:
            if is_copy == copies:
                matches += [(name, story, match) for match in wanted.finditer(story.text)]
        return matches

    def require(self, text: str, every: bool) -> list[_Match]:
        matches = self.find(text) if text.strip() else []
        if not matches:
            lines = []
            for _, _, story in self._stories:
                lines += [line[:300] for line in story.text.split("\n")]
            near = difflib.get_close_matches(text[:300], lines[:5000], 1, 0.4)
            raise FileError(
                "no_match",
                "That text is not in the document. Give its words without list numbers or marks "
                f"such as ^ and ~~. {f'The nearest paragraph: {near[0]}' if near else ''}",
            )
        if matches[1:] and not every:
            raise FileError(
                "several_matches",
                f"That text is in the document {len(matches)} times. Add the text around it to pick "
                "one, or in EditFile set replace_all.",
            )
        return matches

    def saved(self, summary: str) -> tuple[bytes, str]:
        if self.revisions:
            summary += ", as tracked changes"
        return self.package.saved(), f"{summary}."


def _must_track(package: Package) -> bool:
    settings = package.related_xml(package.main, "settings")
    protection, tracking = child(settings, "documentProtection"), child(settings, "trackRevisions")
    allowed = attribute(protection, "edit") if attribute(protection, "enforcement") in _ON else ""
    if allowed in ("readOnly", "comments"):
        raise FileError(
            "permission", "It is protected against editing. The user can lift that in Word."
        )
    return allowed == "trackedChanges" or (
        tracking is not None and attribute(tracking, "val", "1") in _ON
    )


def _tidy(text: str) -> str:
    return NOT_IN_XML.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))


def _without_our_marks(text: str) -> str:
    """Text that was copied from a reading, as the document holds it: a cell is a paragraph."""
    lines = []
    for line in text.split("\n"):
        if " |" in line or "| " in line:
            lines += [
                cell.strip() for cell in line.strip().removeprefix("|").removesuffix("|").split("|")
            ]
        else:
            lines.append(re.sub(r"^(#+ )?( *- |\d+(\.\d+)*\. )?", "", line))
    return re.sub(r"\[([^\[\]]*)\]\([^()\s]*\)", r"\1", "\n".join(lines))


def _paragraph_like(model: Any, beside: Any, text: str, revisions: runs.Revisions | None) -> Any:
    """`model` may be None, for plain text."""
    paragraph = made(beside, "p")
    paragraph.extend(runs.copied_look(child(model, "pPr")))
    plain = [] if model is None else model.findall("{*}r")
    longest = max(plain, key=lambda run: len(run.findtext("{*}t", "")), default=None)
    if text:
        paragraph.append(runs.new_run(beside, text, child(longest, "rPr"), revisions))
    if revisions:
        revisions.mark_paragraph(paragraph, "ins")
    return paragraph


def _add_paragraphs(editor: _Editor, root: Any, anchor: Any, lines: list[str]) -> None:
    if anchor is None:
        if not editor.is_word:
            raise FileError("invalid", "On a slide, add paragraphs and rows in separate calls.")
        root = editor.package.changed(editor.package.main)
        anchor = [each for each in child(root, "body") if name_of(each) != "sectPr"][-1:]
        if not anchor:
            blank = made(root, "p")
            child(root, "body").insert(0, blank)
            anchor = [blank]
        anchor = anchor[0]
    model = anchor if name_of(anchor) == "p" and not _is_heading(editor, anchor) else None
    for line in reversed(lines):
        anchor.addnext(_paragraph_like(model, anchor, line, editor.revisions))


def _is_heading(editor: _Editor, paragraph: Any) -> bool:
    style_id = attribute(child(paragraph, "pPr", "pStyle"), "val")
    styles = editor.package.related_xml(editor.package.main, "styles") if style_id else None
    for style in () if styles is None else styles.iterchildren("{*}style"):
        if attribute(style, "styleId") == style_id:
            return attribute(child(style, "name"), "val").lower().startswith(("heading", "title"))
    return False


def _add_rows(anchor: Any, rows: Sequence[Sequence[str]], revisions: runs.Revisions | None) -> None:
    is_header = next(anchor.itersiblings("{*}tr", preceding=True), None) is None
    model = next(anchor.itersiblings("{*}tr"), anchor) if is_header else anchor
    cells = model.xpath("*[local-name()='tc'] | *[local-name()='sdt']/*/*[local-name()='tc']")
    for values in reversed(rows):
        if len(values) > len(cells):
            raise FileError(
                "invalid", f"The table's rows have {len(cells)} cells, not {len(values)}."
            )
        row = made(model, "tr", **({} if runs.is_word(model) else {"h": model.get("h", "0")}))
        row.extend(runs.copied_look(child(model, "trPr")))
        if revisions:
            if not len(row):
                row.append(made(model, "trPr"))
            row[0].append(revisions.mark(model, "ins"))
        for cell, value in zip(cells, [*values, *[""] * len(cells)], strict=False):
            row.append(_cell_like(cell, _tidy(value), revisions))
        anchor.addnext(row)


def _cell_like(model: Any, text: str, revisions: runs.Revisions | None) -> Any:
    first, look = next(model.iter("{*}p"), None), runs.copied_look(child(model, "tcPr"))
    paragraphs = [_paragraph_like(first, model, line, revisions) for line in text.split("\n")]
    if runs.is_word(model):
        cell = made(model, "tc")
        cell.extend([*look, *paragraphs])
        return cell
    spans = {key: model.get(key) for key in ("gridSpan", "hMerge") if model.get(key)}
    body = made(model, "txBody")
    body.extend([made(model, "bodyPr"), *paragraphs])
    cell = made(model, "tc", **spans)
    cell.extend([body, *look])
    return cell
