"""Reading scans with Tesseract, where it is installed."""

import io
import itertools
import subprocess
from collections.abc import Callable
from functools import cache, partial

from PIL import Image

from swarmdesk.formats import images, layout, programs
from swarmdesk.formats.isolation import SECONDS
from swarmdesk.formats.parts import Picture

LONGEST_SIDE = 3000
_SURE, _DOUBTFUL, _MOST_LANGUAGES = 80, 50, 4


def scanned(description: str, draw: Callable[[], Image.Image]) -> list[str | Picture]:
    """The picture, and after it whatever text can be made out in it."""
    shown = partial(_data_url, draw)
    if (program := programs.find("tesseract")) is None:
        return [Picture(f"{description}. For its text, install Tesseract", shown, is_unread=True)]
    page = io.BytesIO()
    images.flattened(draw(), LONGEST_SIDE).convert("L").save(page, "PPM")
    # Mode 3 finds the columns of a page, but drops an amount that stands alone.
    command = [program, "-", "-", "--psm", "6", "-l", _languages(program), "tsv"]
    done = subprocess.run(
        command, input=page.getvalue(), capture_output=True, timeout=SECONDS, check=False
    )
    if done.returncode:
        return [Picture(f"{description}, on which Tesseract failed", shown, is_unread=True)]
    lines = layout.lines(_words(done.stdout.decode("utf-8", "replace")))
    note = ["[Read by OCR, which can mistake figures. (?) marks a doubtful word.]"] if lines else []
    return [Picture(description, shown), *note, *lines]


def _data_url(draw: Callable[[], Image.Image]) -> str:
    return images.data_url(draw())


@cache
def _languages(program: str) -> str:
    listed = subprocess.run([program, "--list-langs"], capture_output=True, text=True, check=False)
    known = [name for name in listed.stdout.splitlines()[1:] if name not in ("osd", "snum")]
    return "+".join(known) if 0 < len(known) <= _MOST_LANGUAGES else "eng"


def _words(table: str) -> list[layout.Word]:
    rows = [row.split("\t") for row in table.splitlines()[1:]]
    found = [row for row in rows if row[0] == "5" and row[-1].strip()]
    if sum(float(row[10]) >= _SURE for row in found) * 3 < len(found):
        return []  # A photograph, in which it sees letters that are not there.
    words = []
    for number, (_, group) in enumerate(itertools.groupby(found, lambda row: row[2:5])):
        line = list(group)
        top = min(int(row[7]) for row in line)
        size = max(int(row[9]) for row in line) * 1.3
        for row in line:
            text = f"{row[11]}(?)" if float(row[10]) < _DOUBTFUL else row[11]
            left = int(row[6])
            words.append(layout.Word(text, left, left + int(row[8]), -top - size, size, number))
    return words
