"""Finds lines that belong to a spreadsheet's table but are not rows: totals, units and headers.

They are refused and never dropped, and only on evidence that a real row would hardly give. All
but a repeated header are sought at the table's ends alone, so a real row can be moved to be read.
"""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from askless.base.arrays import Ints
from askless.errors import InvalidData
from askless.features.columns import parse_numbers
from askless.tables.cells import MISSING, as_text
from askless.tables.grid import FIGURE, SAMPLE_RECORDS, Grid

TOTAL = re.compile(
    r"(?i)((grand |sub-?)?totals?|total g[eé]n[eé]ral|totale|totaal|sum|summe|somme|suma"
    r"|gesamt(summe|ergebnis)?|ergebnis|average|mean|итого|合計|合计|总计):?"
)
UNIT = re.compile(
    r"[(\[].{1,20}[)\]]|[$€£¥%‰]|°[CF]?|(?i:usd|eur|gbp|chf|[kmµ]?g|[kcm]m|ml|ms|sec|min|lbs?|pcs"
    r"|[km]?hz|k?pa|kwh?|ppm|mph|years?|days?|hours?|percent|\w{1,4}/\w{1,3}|m[23²³])|[mstlhKNVAW]"
)
FOOTER = re.compile(r"(?i)```|\(\d+ rows?( affected)?\)")
LEAST_ROWS, LAST_ROWS = 3, 3


def refuse_strays(grid: Grid, rows: Ints, name: str) -> None:
    """Only `rows` are held against the file, so that a job goes on with the rows that it has."""
    if grid.syntax != "cells" or grid.lines is None:
        return
    for row, what, way_out in _strays(grid.frame):
        if row in rows:
            cells = ", ".join(filter(None, _cells(grid.frame, row)))
            raise InvalidData(
                f"{name}, line {grid.lines[row]} ({cells:.60}) looks like {what}, not a row to "
                f"label. Delete it{way_out}."
            )


def _strays(frame: pl.DataFrame) -> Iterator[tuple[int, str, str]]:
    if len(frame) <= LEAST_ROWS or frame.width < 2:
        return
    for row in _repeated_headers(frame):
        yield row, "the header again", ""
    move = ", or if it is a row, move it to the middle of the table"
    if what := _second_header(frame.head(SAMPLE_RECORDS)):
        yield 0, what, move
    for row in range(max(LEAST_ROWS, len(frame) - LAST_ROWS), len(frame)):
        cells = list(filter(None, _cells(frame, row)))
        if len(cells) == 1 and FOOTER.fullmatch(cells[0]):
            yield row, "a footer", move
        elif _is_total(frame, row):
            yield row, "a row of totals", move


def _cells(frame: pl.DataFrame, row: int) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in frame.row(row)]


def _repeated_headers(frame: pl.DataFrame) -> list[int]:
    """As in files that were joined. Names such as 0 and 1 could be a row's own values."""
    if any(dtype != pl.String for dtype in frame.dtypes) or FIGURE.fullmatch(frame.columns[-1]):
        return []
    rows = pl.int_range(len(frame), eager=True)
    for cells in frame.iter_columns():
        if not len(rows := rows.filter(cells[rows].str.strip_chars(" \ufeff") == cells.name)):
            break
    # Where the cells are often the names, as in answers to "yes" and "no", it is no header.
    return rows.to_list() if (cells == cells.name).sum() <= len(rows) < len(frame) / 3 else []


def _second_header(top: pl.DataFrame) -> str | None:
    """The first row has no figure, and words where the rows below have nothing but figures."""
    first = _cells(top, 0)
    if any(map(FIGURE.fullmatch, first)):
        return None
    said = {at: cell for at, cell in enumerate(first) if cell.lower() not in MISSING}
    words = [cell for at, cell in said.items() if _are_figures(top[1:, at])]
    units = [word for word in words if UNIT.fullmatch(word)]
    if units and (len(units) > 1 or all(map(UNIT.fullmatch, said.values()))):
        return "a row of units"
    return "a second header" if len(set(words)) == len(words) >= 3 else None


def _are_figures(cells: pl.Series) -> bool:
    present = [cell for cell in as_text(cells).drop_nulls() if cell.lower() not in MISSING]
    return len(present) >= LEAST_ROWS and all(map(FIGURE.fullmatch, present))


def _is_total(frame: pl.DataFrame, row: int) -> bool:
    """Figures after a word such as Total or none, which add up or leave full columns empty."""
    cells = {at: cell for at, cell in enumerate(_cells(frame, row)) if cell}
    is_named = bool(cells and TOTAL.fullmatch(cells[min(cells)]))
    figures = list(cells)[is_named:]
    if not all(FIGURE.fullmatch(cells[at]) for at in figures):
        return False
    gaps = sum(at not in cells and not frame[:row, at].has_nulls() for at in range(frame.width))
    sums = (_is_sum(frame[: row + 1, at]) for at in figures)
    if is_named:
        is_usual = (as_text(frame[:row, min(cells)]) == cells[min(cells)]).any()
        return not is_usual and (gaps >= 2 or any(sums))
    return gaps >= 1 and row >= 10 and bool(figures) and all(sums)


def _is_sum(cells: pl.Series) -> bool:
    for mark in ".,":
        numbers = parse_numbers(cells, mark).to_numpy()
        above, last = np.nan_to_num(numbers[:-1]), numbers[-1]
        stands_out = np.count_nonzero(above) >= LEAST_ROWS and abs(last) > np.abs(above).max()
        if stands_out and np.isclose(above.sum(), last, rtol=1e-4, atol=0.011):
            return True
    return False
