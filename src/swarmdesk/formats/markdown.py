"""The Markdown that documents are made from."""

from collections.abc import Mapping
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from swarmdesk.core.text import NOT_IN_XML

Pictures = Mapping[str, bytes]
"""Image files, by the address that the Markdown gives."""


def tokens(markdown: str) -> list[Token]:
    """With tables and struck text. HTML stays text."""
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    return parser.parse(NOT_IN_XML.sub("", markdown))


def picture_addresses(markdown: str) -> dict[str, str]:
    """Each picture's address, and the path that it stands for."""
    paths = {}
    for token in tokens(markdown):
        for inline in token.children or ():
            if inline.type == "image":
                address = str(inline.attrs["src"])
                paths[address] = unquote(address)
    return paths


def table_rows(table: SyntaxTreeNode) -> list[list[SyntaxTreeNode]]:
    """The cells of each row, the headings first."""
    rows = []
    for section in table.children:
        rows += [row.children for row in section.children]
    return rows
