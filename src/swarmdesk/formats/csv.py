"""CSV and its kin, shown with commas whatever they were saved with. Lines keep their numbers."""

import contextlib
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

from swarmdesk.formats import text
from swarmdesk.formats.files import FileError
from swarmdesk.formats.parts import Document, Line, Part, sheet_row

_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_SEPARATING_COMMA = re.compile(r"(?<!\d),\S|,[^\d\s]")
_SAMPLED_ROWS = 100


@contextlib.contextmanager
def read(file: BinaryIO) -> Iterator[Document]:
    """Rows with commas, read from the file only as they are asked for."""
    encoding = text.encoding_of(file)
    opened = encoding.open(file)
    sample = opened.read(text.SAMPLE)
    opened.seek(len(encoding.bom))
    declared = _DECLARED.match(sample)
    separator = declared.group(1) if declared else separator_of(sample)
    notes = [f"Read as {encoding.codec}."] if encoding.is_guess else []
    if separator != ",":
        name = _SEPARATORS.get(separator, repr(separator))
        notes.append(f"Shown with commas, but the file has {name}. To edit it, read with raw.")
    yield Document([Part(lambda: _lines(opened, separator, bool(declared)))], notes=notes)


def separator_of(sample: str) -> str:
    """The one that cuts most rows into the same number of cells, so that a title cannot mislead."""

    def agreement(separator: str) -> tuple[int, bool, int]:
        rows = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
        with contextlib.suppress(csv.Error):
            widths = Counter(len(row) for row in islice(rows, _SAMPLED_ROWS) if len(row) > 1)
            # At a tie the comma loses if it may be a decimal sign or punctuation throughout.
            likely = separator != "," or bool(_SEPARATING_COMMA.search(sample))
            return max(((n, likely, width) for width, n in widths.items()), default=none)
        return none

    none = (0, False, 0)
    best = max(_SEPARATORS, key=agreement)
    filled = sum(bool(line.strip()) for line in sample.split("\n")[:_SAMPLED_ROWS])
    return best if agreement(best)[0] * 3 > filled else ","


def _lines(opened: io.TextIOWrapper, separator: str, declared: bool) -> Iterator[Line]:
    source = (line + "\n" for _, line in text.numbered_lines(opened))
    rows, number = csv.reader(source, delimiter=separator, skipinitialspace=True), 1
    try:
        for row in rows:
            if (line := sheet_row(row)) and not (declared and number == 1):
                yield number, line
            number = rows.line_num + 1
    except csv.Error as error:
        raise FileError(
            "damaged",
            f"The row at line {number} cannot be read ({error}): a quote may be left open. "
            "Read it with raw.",
        ) from None
