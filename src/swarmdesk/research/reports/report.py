"""`SaveReport`: checking a report's citations, and writing it to the workspace."""

from collections import Counter
from functools import partial
from pathlib import Path

from swarmdesk.call import Call, current_call
from swarmdesk.core.effects import Intent, Preview
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult
from swarmdesk.core.text import one_line, well_formed
from swarmdesk.formats.isolation import by_name, isolated
from swarmdesk.research.citations import checker
from swarmdesk.research.citations.links import scan
from swarmdesk.research.reports.html import to_html
from swarmdesk.research.reports.markdown import compose, parser
from swarmdesk.workspace import disk, paths
from swarmdesk.workspace.overwrite import save_download_at
from swarmdesk.workspace.seen import note_seen

_ENDINGS = (".md", ".html", ".docx", ".pdf")
_SAVED = "report"


def saving_report(file_path: str, title: str, content: str, *, overwrite: bool = False) -> Intent:
    """Describes `save_report`, and pins the file that it would replace."""
    call = current_call()
    settings = call.settings
    path = paths.resolve(settings, file_path)
    if path.suffix.lower() not in _ENDINGS:
        raise ToolError(f"The file's ending picks the format. Use one of: {', '.join(_ENDINGS)}.")
    name = paths.display(settings, path)
    fingerprint = disk.fingerprint(path) or ""
    if fingerprint == disk.FOLDER:
        raise ToolError(f"{name} is a folder. Give the path of a file.")
    if fingerprint and not overwrite:
        raise ToolError(f"{name} exists. Choose another name, or set overwrite to replace it.")
    is_anothers = fingerprint and fingerprint != call.notes.get(_SAVED, str(path))
    return Intent(
        writes=[path],
        urls=(),
        ask=f"It replaces {name}, which holds other work." if is_anothers else None,
        preview=Preview(title=f"Save the report {name}", fields={"Title": title}, body=content),
        pinned={"replaces": fingerprint},
    )


def save_report(title: str, content: str) -> ToolResult:
    """Write the file that `saving_report` described."""
    call = current_call()
    (path,) = call.intent.writes
    title, content = one_line(well_formed(title)), well_formed(content)
    found = scan(content)
    checked = checker.check(found.links, call.journal)
    data = _rendered(
        call, path, title, compose(title, content, found, checked, call.settings.timezone)
    )
    name = paths.display(call.settings, path)
    if replaced := call.intent.pinned["replaces"]:
        note_seen(call, path, replaced)  # That version may go, and no later one.
    save_download_at(call, path, data)
    call.notes.set(_SAVED, str(path), disk.digest(data))

    entries = checker.summary(checked)
    counts = Counter(entry["status"] for entry in entries)
    tally = ", ".join(f"{count} {status}" for status, count in counts.items()) or "none"
    text = f"Saved {name}. Citations: {tally}."
    if faults := checker.faults(checked):
        text += (
            f"\nThese are marked as unverified in it:\n{faults}\n"
            "Repair them and save once more with overwrite, or tell the user."
        )
    return ToolResult(text, metadata={"path": str(path), "citations": entries})


def _rendered(call: Call, path: Path, title: str, markdown: str) -> bytes:
    if path.suffix.lower() == ".pdf":
        tokens = parser().parse(markdown)
        for token in tokens:
            for inner in token.children or ():
                if inner.type == "softbreak":
                    inner.type, inner.content = "text", " "
        work = partial(by_name, "pdf_writer.from_tokens", tokens, {})
        return bytes(isolated(work, call.stopped))
    if path.suffix.lower() == ".docx":
        from swarmdesk.research.reports.word import to_word

        return to_word(title, markdown)
    return to_html(title, markdown) if path.suffix.lower() == ".html" else markdown.encode()
