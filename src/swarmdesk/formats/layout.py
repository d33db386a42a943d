"""Lines and tables from words at places, which is all that a PDF or a scan holds."""

import bisect
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from swarmdesk.formats.parts import marked

_CELL_GAP, _WORD_GAP = 0.8, 0.12  # In heights of the text, as are all distances here.
_PROSE_LENGTH, _MOST_COLUMNS = 25, 60
_LIST_LABEL = re.compile(r"[•◦▪●■–*\uf000-\uf0ff-]|\(?\w{1,3}\)|\w{1,3}\.|\d+(\.\d)+\.?")
_AMOUNT = re.compile(r"\W{0,3}\d[\d.,' ]*\W{0,3}(?:[A-Z]{2,3})?")


@dataclass
class Word:
    """Text on one baseline. `line` counts lines in the order in which they were drawn."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    line: int
    is_struck: bool = False
    is_joined: bool = False
    """Whether it follows the word before with no space."""


@dataclass(eq=False)
class _Cell:
    """Words with no wide gap between them, and the baseline and size of the largest."""

    words: list[Word]
    left: float
    right: float
    baseline: float
    size: float

    def takes(self, word: Word) -> bool:
        size = max(self.size, word.size)
        gap = max(word.left - self.right, self.left - word.right)
        is_script = min(self.size, word.size) < 0.9 * size
        is_level = abs(word.baseline - self.baseline) < (0.6 if is_script else 0.45) * size
        return is_level and gap < _CELL_GAP * size

    def add(self, word: Word) -> None:
        self.words.append(word)
        self.left, self.right = min(self.left, word.left), max(self.right, word.right)
        if word.size > self.size * 1.05:
            self.baseline, self.size = word.baseline, word.size

    @property
    def text(self) -> str:
        runs: list[tuple[str, list[str]]] = []
        for before, word in zip([None, *self.words], self.words, strict=False):
            touches = before and abs(word.left - before.right) < _WORD_GAP * self.size
            is_new_line = before and before.line != word.line
            space = "" if not before or word.is_joined or (touches and is_new_line) else " "
            mark = self._mark(word)
            if not runs or runs[-1][0] != mark:
                runs.append((mark, []))
            runs[-1][1].append(space + word.text)
        return "".join(marked("".join(run), mark) if mark else "".join(run) for mark, run in runs)

    def _mark(self, word: Word) -> str:
        rise = (word.baseline - self.baseline) / self.size
        if word.is_struck:
            return "struck"
        if word.size > 0.9 * self.size and abs(rise) < 0.2:
            return ""
        return "raised" if rise > 0.12 else "lowered" if rise < -0.06 else ""


@dataclass
class _Column:
    """The cells that stand under one another, and how far they reach sideways."""

    left: float
    right: float
    cells: dict[int, list[_Cell]] = field(default_factory=dict)
    """By row."""


_Row = list[_Cell]
Spans = list[tuple[float, float]]
"""The left and right edges of columns."""


def lines(words: Sequence[Word], earlier: Callable[[], Spans] = list) -> list[str]:
    """The text in reading order. In a table every row has a ` | ` for each column, filled or not.

    `earlier` gives the columns of a table that may go on here without its headings.
    """
    found: list[str] = []
    for block in _blocks(_ordered_rows(words)):
        found += _table(block, earlier)
    return found


def widest_table(words: Sequence[Word]) -> Spans:
    """The columns of the table that has most."""
    blocks = (
        rows for rows in _blocks(_ordered_rows(words)) if 1 < max(map(len, rows)) <= _MOST_COLUMNS
    )
    columns = max((_with_headings(_columns(rows)) for rows in blocks), key=len, default=[])
    return [(column.left, column.right) for column in columns]


def _ordered_rows(words: Sequence[Word]) -> list[_Row]:
    cells: list[_Cell] = []
    for word in words:
        if cells and cells[-1].takes(word):
            cells[-1].add(word)
        else:
            cells.append(_Cell([word], word.left, word.right, word.baseline, word.size))
    rows = _rows(sorted(cells, key=lambda cell: -cell.baseline))
    if sum(map(_joins_columns_of_prose, rows)) >= max(3, len(rows) / 8):
        rows = _rows(cells)
    return rows


def _rows(cells: Sequence[_Cell]) -> list[_Row]:
    rows: list[_Row] = []
    for cell in cells:
        first = rows[-1][0] if rows else None
        if first and abs(first.baseline - cell.baseline) < 0.55 * min(first.size, cell.size):
            rows[-1].append(cell)
        else:
            rows.append([cell])
    return [_mended(sorted(row, key=lambda cell: cell.left)) for row in rows]


def _mended(row: _Row) -> _Row:
    """Join what stands together but was drawn apart, as a word in another font can be."""
    mended = row[:1]
    for cell in row[1:]:
        gap = (cell.left - mended[-1].right) / cell.size
        is_item = len(row) == 2 and gap < 4 and _LIST_LABEL.fullmatch(row[0].text)
        is_sentence = gap < 1.3 and _is_prose(mended[-1]) and mended[-1].words[-1].text[-1] == "."
        if -0.2 < gap < 0.4 or is_item or (is_sentence and cell.words[0].text[0].isalpha()):
            last = mended[-1]
            mended[-1] = _Cell(
                last.words + cell.words, last.left, cell.right, last.baseline, last.size
            )
        else:
            mended.append(cell)
    return mended


def _joins_columns_of_prose(row: _Row) -> bool:
    drawn_at = [cell.words[0].line for cell in row if _is_prose(cell)]
    return bool(drawn_at) and max(drawn_at) - min(drawn_at) > 3


def _is_prose(cell: _Cell, times: int = 1) -> bool:
    return sum(len(word.text) + 1 for word in cell.words) > _PROSE_LENGTH * times


def _blocks(rows: list[_Row]) -> Iterator[list[_Row]]:
    """Runs of rows that may share columns. Headings and wrapped cells do not end one."""
    block: list[_Row] = []
    singles = 0
    for row in rows:
        singles = singles + 1 if len(row) == 1 else 0
        if block:
            drop = (block[-1][0].baseline - row[0].baseline) / row[0].size
            is_title = singles and row[0].size > 1.3 * block[0][0].size
            is_prose = singles > 1 and all(
                _is_prose(cell, 2) and cell.left < block[0][0].left + cell.size
                for cell in (block[-1][0], row[0])
            )
            if not 0 < drop < 6 or singles > 8 or is_title or is_prose:
                yield block
                block = []
        if block or len(row) > 1:
            block.append(row)
        else:
            yield [row]
    if block:
        yield block


def _table(rows: list[_Row], earlier: Callable[[], Spans]) -> Iterator[str]:
    widest = max(map(len, rows))
    if widest == 1 or widest > _MOST_COLUMNS:
        for row in rows:
            yield " | ".join(cell.text for cell in row)
        return
    columns = _with_headings(_columns(rows))
    if any(map(_holds_amounts, columns)):
        columns = _continued(columns, earlier())
    for number, row in enumerate(rows):
        cells = [column.cells.get(number, []) for column in columns]
        if len(row) == 1 and (cells[0] or not any(cells)):
            yield row[0].text
        else:
            texts = []
            for in_column in cells:
                texts.append(" ".join(cell.text for cell in in_column).replace("|", "\\|"))
            yield " | ".join(texts).rstrip()


def _columns(rows: list[_Row]) -> list[_Column]:
    """The fullest rows set the columns, and the cells of the others fall under them."""
    columns: list[_Column] = []
    for number, row in sorted(enumerate(rows), key=lambda pair: -len(pair[1])):
        for cell in row:
            met = [each for each in columns if each.left < cell.right and cell.left < each.right]
            free = [each for each in met if number not in each.cells]
            if len(row) == 1 and (len(met) > 1 or not (met or _AMOUNT.fullmatch(cell.text))):
                continue
            if free:
                is_amount = len(free) > 1 and _AMOUNT.fullmatch(cell.text)
                column = free[-1] if is_amount else free[0]
            else:
                column = _Column(cell.left, cell.right)
                bisect.insort(columns, column, key=lambda each: each.left)
            if len(met) == 1 and len(row) > 1:
                column.left, column.right = (
                    min(column.left, cell.left),
                    max(column.right, cell.right),
                )
            column.cells.setdefault(number, []).append(cell)
    return columns


def _with_headings(columns: list[_Column]) -> list[_Column]:
    """Join a heading to the values beside it, where one is set left and the others right."""
    joined = columns[:1]
    for column in columns[1:]:
        last = joined[-1]
        is_heading = _stands_above(last, column) or (
            _stands_above(column, last) and not _holds_amounts(last)
        )
        if is_heading and last.cells.keys().isdisjoint(column.cells):
            joined[-1] = _Column(last.left, column.right, last.cells | column.cells)
        else:
            joined.append(column)
    return joined


def _continued(columns: list[_Column], spans: Spans) -> list[_Column]:
    """If these lie under an earlier table's columns, keep those of them that are empty here."""
    continued = [_Column(left, right) for left, right in spans]
    for column in columns:
        met = [each for each in continued if each.left < column.right and column.left < each.right]
        if len(met) != 1 or met[0].cells:
            return columns
        met[0].cells = column.cells
    return continued if len(columns) > 2 else columns


def _stands_above(heading: _Column, values: _Column) -> bool:
    is_short = len(heading.cells) <= 2 and not _holds_amounts(heading)
    return is_short and max(heading.cells) < min(values.cells)


def _holds_amounts(column: _Column) -> bool:
    return any(_AMOUNT.fullmatch(cells[0].text) for cells in column.cells.values())
