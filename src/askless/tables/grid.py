"""A table as a spreadsheet holds it: where its header is, and what must be kept for writing it."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from statistics import median
from typing import Any

import polars as pl

from askless.base.arrays import Ints
from askless.errors import InvalidData
from askless.tables.cells import MISSING, column_of

log = logging.getLogger("askless")

SAMPLE_RECORDS = 200
MOST_TITLES = 20
#: A number, a date or a time, however it is spelled.
FIGURE = re.compile(r"\W{0,3}\d[\d\WTE]*")

Records = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Grid:
    """`lines` has the line or sheet row on which each row of `frame` starts.

    A sheet's column can mix numbers, dates and text, which a frame's cannot. `mixed` has the true
    cells of such columns. Job files know rows by the cells of `frame`, so those must not change.
    """

    frame: pl.DataFrame
    lines: Ints
    #: What the spreadsheet that saved the file expects in a CSV.
    separator: str = ","
    mixed: dict[str, list[Any]] = field(default_factory=dict)

    def column(self, name: str) -> pl.Series:
        return column_of(name, self.mixed[name]) if name in self.mixed else self.frame[name]

    def whole(self) -> pl.DataFrame:
        """The frame with nothing lost: mixed columns are text."""
        return self.frame.with_columns(map(self.column, self.mixed))


def header_position(records: Records, path: Path) -> int:
    """Which record is the header. None of them is blank."""
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in records]
    at = _below_titles(records, filled)
    # Export details or the names of groups of columns fill several cells, but leave gaps.
    for place in range(at + 1, min(len(records), MOST_TITLES)):
        if max(filled[:place]) + 2 <= filled[place] == max(filled):
            is_fuller = median(filled[place:]) > max(filled[:place])
            at = place if is_fuller and heads_figures(records[place:]) else at
            break
    if at:
        log.warning(
            "%s: the header is %.200r; what stands above it is left out.", path, list(records[at])
        )
    names = [name.strip() for name in records[at]]
    if all(map(FIGURE.fullmatch, names)) and names != list(map(str, range(len(names)))):
        log.warning(
            "%s: the first row, %.80r, is taken for the header. If it is data, put a row of "
            "names above it.",
            path,
            names,
        )
    return at


def _below_titles(records: Records, filled: list[int]) -> int:
    """Titles fill one cell where the table fills several."""
    at = next((i for i, count in enumerate(filled) if count > 1), 0)
    # A footer may be narrower than the table.
    below = records[at : -1 if filled[-1] == 1 and len(records) > at + 2 else None]
    is_table = len({len(cells) for cells in below}) == 1 and len(below) > 1
    if at == 0 or not is_table or sum(count > 1 for count in filled[at:]) < 0.9 * len(below):
        return 0
    if filled[at] < max(filled) or all(len(c) > 1 and not c[0].strip() for c in records[:at]):
        return 0
    return at


def heads_figures(records: Records) -> bool:
    """Whether the first record is all words, one of them over a column of numbers or dates."""
    if any(FIGURE.fullmatch(cell.strip()) for cell in records[0]):
        return False
    for name, *cells in zip_longest(*records, fillvalue=""):
        figures = [FIGURE.fullmatch(cell.strip()) for cell in cells if cell.strip()]
        if re.search(r"[^\W\d]", name) and len(figures) >= 3 and all(figures[:-1]):
            return name.strip().lower() not in MISSING
    return False


def filled_rows(frame: pl.DataFrame) -> pl.Series:
    """For each row of a frame of text, whether any cell holds more than spaces."""
    blank = pl.int_range(len(frame), eager=True)
    for cells in frame.iter_columns():
        if not len(blank := blank.filter(cells[blank].str.strip_chars().fill_null("") == "")):
            break
    return pl.repeat(True, len(frame), eager=True).scatter(blank, False)


def names_of(header: Sequence[str], columns: Sequence[pl.Series], path: Path) -> dict[int, str]:
    """A name for each column that has a name or a cell, by its position."""
    names = {
        at: name.strip() or f"column_{at + 1}"
        for at, (column, name) in enumerate(zip(columns, header, strict=True))
        if name.strip() or column.null_count() < len(column)
    }
    for name, count in Counter(names.values()).items():
        if count > 1:
            raise InvalidData(f"{path} has {count} columns named {name!r}. Rename all but one.")
    return names
