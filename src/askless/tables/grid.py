"""The rows of a file that is read whole, and how a spreadsheet's header is found."""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from statistics import median
from typing import Any, Literal

import polars as pl

from askless.base.arrays import Ints
from askless.base.text import some
from askless.errors import InvalidData
from askless.tables.cells import MISSING

log = logging.getLogger("askless")

SAMPLE_RECORDS = 200
MOST_TITLES = 20
#: A number, a date or a time, however it is spelled.
FIGURE = re.compile(r"\W{0,3}\d[\d\WTE]*")
YEAR = re.compile(r"(19|20)\d\d\b")
#: Fewer numbers than this are often in rising order by chance.
LEAST_SERIES = 5
#: The shapes of a figure, and of a cell with at least so many words.
NUMBER, PROSE, PROSE_WORDS = "9", "prose", 4

Records = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Grid:
    """A file's rows, and what else must be kept to name them and to write them back."""

    frame: pl.DataFrame
    #: The line of the file, or row of the sheet, on which each row starts.
    lines: Ints | None
    syntax: Literal["cells", "json", "ris"] = "cells"
    #: Each row's own text in that syntax.
    originals: pl.Series | None = None
    #: What the spreadsheet that saved the file expects in a CSV.
    separator: str = ","
    #: The true cells of a sheet's columns that mix types, and so are text in `frame`.
    mixed: dict[str, list[Any]] = field(default_factory=dict)
    #: The names in the file of the columns that repeat another's.
    repeats: dict[str, str] = field(default_factory=dict)


def grid_of(
    header: Sequence[str],
    columns: Sequence[pl.Series],
    lines: Ints,
    path: Path,
    *,
    separator: str = ",",
    mixed: Mapping[int, list[Any]] | None = None,
) -> Grid:
    """Columns with neither a name nor a cell are left out. A name's second use gets `_2`.

    `mixed` goes by position.
    """
    named: dict[str, pl.Series] = {}
    by_name, repeats, taken, uses = {}, {}, set(map(str.strip, header)), Counter[str]()
    for place, (name, column) in enumerate(zip(map(str.strip, header), columns, strict=True)):
        if not name and column.null_count() == len(column):
            continue
        free = name = name or f"column_{place + 1}"
        if name in named and name.startswith("askless_"):
            raise InvalidData(f"{path} has several columns named {name!r}. Delete all but one.")
        while free in named or (free != name and free in taken):
            uses[name] += 1
            free = f"{name}_{uses[name] + 1}"
        named[free] = column.alias(free)
        if mixed and place in mixed:
            by_name[free] = mixed[place]
        if free != name:
            repeats[free] = name
    if repeats:
        log.warning("%s repeats names of columns. Here the repeats are %s.", path, some([*repeats]))
    frame = pl.DataFrame(list(named.values()))
    return Grid(frame, lines, separator=separator, mixed=by_name, repeats=repeats)


def find_header(records: Records, path: Path, *, legacy: bool) -> tuple[Sequence[str], int]:
    """The names, and the position of the first row. No record is blank."""
    at = _header_position(records)
    header = records[at]
    if at:
        log.warning("%s: the header is %.200r; what stands above it is left out.", path, header)
    if legacy:
        return header, at + 1
    # Qualtrics puts the questions' wording, and then its own ids, under the names.
    for below, record in enumerate(records[at + 1 : at + 3], start=at + 1):
        if record[0].startswith('{"ImportId":'):
            log.warning("%s: Qualtrics's further lines of header are left out.", path)
            return header, below + 1
    if _is_data(records[at:], path):
        return [""] * len(header), at
    return header, at + 1


def _is_data(records: Records, path: Path) -> bool:
    """Whether each cell of the first record has a shape that recurs further down its column."""
    names, below = [name.strip() for name in records[0]], records[1:]
    shapes = [
        shape
        for place, shape in enumerate(map(_shape, names))
        if any(_shape(row[place]) == shape for row in below if place < len(row))
    ]
    is_numbered = [*filter(None, names)] == [str(n) for n in range(sum(map(bool, names)))]
    if is_numbered or records[0] in below or 2 * len(shapes) < len(names):
        return False
    # Years and wavelengths head columns in rising order, and a survey's questions head texts.
    numbers = [tuple(map(int, re.findall(r"\d{1,9}", name))) for name in names]
    is_series = len(names) >= LEAST_SERIES or all(map(YEAR.match, names))
    is_counted = numbers == [(n + 1,) for n in range(max(2, len(names)))]
    is_rising = is_counted or (is_series and numbers == sorted(set(numbers)))
    kinds = set(shapes) - {""}
    is_data = (
        len(shapes) == len(names)
        and any(shape == PROSE or NUMBER in shape for shape in kinds)
        and kinds != {PROSE}
        and not (kinds == {NUMBER} and is_rising)
    )
    if is_data:
        note = "is like the others, so it is data, and the columns are column_1 and so on"
    else:
        note = "is taken for the header. If it is data, put a row of names above it"
    if kinds:
        log.warning("%s: the first row (%.80s) %s.", path, some(names, 3), note)
    return is_data


def _shape(cell: str) -> str:
    """
    >>> _shape("-1.5"), _shape("INV-0042"), _shape("where is my parcel"), _shape("billing")
    ('9', 'INV-9', 'prose', 'billing')
    """
    if FIGURE.fullmatch(cell := cell.strip()):
        return NUMBER
    return PROSE if len(cell.split()) >= PROSE_WORDS else re.sub(r"\d+", NUMBER, cell)


def _header_position(records: Records) -> int:
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in records]
    at = _below_titles(records, filled)
    # Export details or the names of groups of columns fill several cells, but leave gaps.
    for place in range(at + 1, min(len(records), MOST_TITLES)):
        if max(filled[:place]) + 2 <= filled[place] == max(filled):
            is_fuller = median(filled[place:]) > max(filled[:place])
            at = place if is_fuller and heads_figures(records[place:]) else at
            break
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
