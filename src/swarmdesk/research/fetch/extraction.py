"""Reading whatever was downloaded: HTML, PDF, JSON or plain text."""

import json
import re
import threading
from dataclasses import replace
from functools import partial

from swarmdesk.core.errors import ToolError
from swarmdesk.core.text import one_line, well_formed
from swarmdesk.formats.files import FileError
from swarmdesk.formats.isolation import isolated
from swarmdesk.formats.passages import first_pages
from swarmdesk.formats.text import decode
from swarmdesk.research.citations.sources import Source
from swarmdesk.research.fetch.download import Download

MOST_CHARACTERS = 2_000_000
MOST_PDF_PAGES = 1_000
HTML_SECONDS = 30
_HTML = re.compile(
    r"(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+<(?:!doctype html|html|head|body)\b",
    re.IGNORECASE | re.DOTALL,
)
_DECLARATION = re.compile(r"<(?:meta|\?xml)[^<>]*>", re.IGNORECASE)
_OUR_MARKS = re.compile(r" \||~~|_\((\w+)\)")
_ESCAPES = re.compile(r"\\\\|\\/|(?:\\u(?!00[0-7])[0-9a-fA-F]{4})+")


def extract(got: Download, stopped: threading.Event) -> Source:
    """A download's text, cut to what a thread keeps."""
    page = _read(got, stopped)
    if len(page.text) > MOST_CHARACTERS:
        page = replace(page, remark=f"Only its first {MOST_CHARACTERS} characters were kept.")
    return replace(
        page,
        text=well_formed(page.text[:MOST_CHARACTERS]),
        all_text=well_formed(page.all_text[:MOST_CHARACTERS]),
    )


def _read(got: Download, stopped: threading.Event) -> Source:
    content_type = got.headers.get("content-type", "").lower()
    if got.body[:1024].lstrip().startswith(b"%PDF-") or (
        "pdf" in content_type and b"%PDF-" in got.body[:1024]
    ):
        return _read_pdf(got, stopped)
    # The page's own label comes first, since a server's is often just its default.
    labels = " ".join([*_DECLARATION.findall(got.body[:4096].decode("latin-1")), content_type])
    try:
        text = decode(got.body, labels).strip()
    except FileError:
        raise ToolError("That is a binary file. WebFetch reads HTML, PDF, JSON and text.") from None
    if not text:
        raise ToolError("The page is empty. Try another source.")
    if "json" in content_type:
        # Parsing and printing it again would change how its numbers are written.
        text = _ESCAPES.sub(_unescape, text)
        return Source(url=got.url, text=text, all_text=re.sub(r"\\[nrt]", " ", text))
    if ("html" in content_type and "<" in text) or _HTML.match(text):
        return _read_html(text, got.url, stopped)
    return Source(url=got.url, text=text.replace("\r\n", "\n"))


def _unescape(match: re.Match[str]) -> str:
    return match[0] if match[0] == "\\\\" else str(json.loads(f'"{match[0]}"'))


def _read_html(markup: str, url: str, stopped: threading.Event) -> Source:
    """In a process of its own: building a tree takes quadratic time for a tag's attributes."""
    try:
        page = isolated(partial(_article, markup, url), stopped, seconds=HTML_SECONDS)
    except FileError as error:
        cause = str(error).partition(". ")[0]
        raise ToolError(f"The page cannot be read. {cause}. Try another source.") from error
    if isinstance(page, str):
        raise ToolError(page)
    return page


def _article(markup: str, url: str) -> Source | str:
    """The page, or why it is refused."""
    from swarmdesk.research.fetch.articles import read_html

    try:
        return read_html(markup, url)
    except ToolError as error:
        return str(error)


def _read_pdf(got: Download, stopped: threading.Event) -> Source:
    try:
        pages, total, about = first_pages(got.body, MOST_PDF_PAGES, MOST_CHARACTERS, stopped)
    except FileError as error:
        states = {"encrypted": "needs a password", "damaged": "is damaged"}
        state = states.get(error.error_type, "takes too much time or memory to read")
        raise ToolError(f"The PDF {state}. Look for another copy.") from error
    if not any(pages):
        raise ToolError(
            "The PDF is a scan, with no text to read. Look for another copy, or have the user "
            "install Tesseract."
        )
    made = re.match(r"(?:D:)?(\d{4})(\d\d)(\d\d)", about.get("CreationDate", ""))
    return Source(
        url=got.url,
        title=one_line(about.get("Title", ""), 300),
        published="-".join(made.groups()) if made else "",
        text="\n\n".join(f"[Page {number}]\n{text}" for number, text in enumerate(pages, 1)),
        all_text=_OUR_MARKS.sub(
            lambda mark: mark[1] or ("" if mark[0] == "~~" else " "), "\n".join(pages)
        ),
        remark=f"Only {len(pages)} of its {total} pages were read." if len(pages) < total else "",
    )
