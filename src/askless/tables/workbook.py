"""Reads and writes xlsx files."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, time, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from askless.errors import InvalidData, InvalidOption
from askless.schema import limits
from askless.tables import cells, sheet_xml
from askless.tables.grid import SAMPLE_RECORDS, Grid, filled_rows, header_position, names_of

log = logging.getLogger("askless")
logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it warns of every empty column


def read_workbook(path: Path) -> Grid:
    import fastexcel

    try:
        sheet_xml.check_size(path)
        book = fastexcel.read_excel(path)
        load = partial(book.load_sheet, header_row=None, skip_rows=0)
        sheets = (load(number, dtypes="string") for number in range(len(book.sheet_names)))
        shown = [sheet for sheet in sheets if sheet.height and sheet.visible == "visible"]
        if not shown:
            raise InvalidData(f"{path} is empty: no sheet has any cells.")
        sheet = max(shown, key=lambda sheet: sheet.total_height)
        if len(shown) > 1:
            log.warning("%s: reading %r, the longest of its sheets.", path, sheet.name)
        limits.check_columns(sheet.width, path)
        name, texts = sheet.name, sheet.to_polars()
        first = sheet.selected_columns[0].absolute_index
        errors: dict[int, dict[int, str]] = defaultdict(dict)
        for column, row, text in sheet_xml.error_cells(path, name):
            errors[column - first][row] = text
        del sheet, shown
        return _grid(texts, errors, partial(load, name, schema_sample_rows=None), path)
    except (fastexcel.FastExcelError, *sheet_xml.DAMAGE) as error:
        raise ValueError(error) from error


def _grid(
    texts: pl.DataFrame, errors: Mapping[int, Mapping[int, str]], load: Any, path: Path
) -> Grid:
    filled = filled_rows(texts).arg_true().to_numpy().astype(np.int64)
    if not len(filled):
        raise InvalidData(f"{path} is empty: no sheet has any cells.")
    top = texts[filled[:SAMPLE_RECORDS]].fill_null("").rows()
    at = header_position(top, path)
    start, rows = int(filled[at]) + 1, filled[at + 1 :]
    if not len(rows):
        return Grid(pl.DataFrame(), rows)

    def body(kind: str | None = None) -> list[pl.Series]:
        frame: pl.DataFrame = load(skip_rows=start, dtypes=kind).to_polars()
        return frame[rows - start].get_columns()

    spelled, typed = texts[rows].get_columns(), body()
    names = names_of(top[at], spelled, path)
    frame = pl.DataFrame([_as_typed(typed[place]).alias(name) for place, name in names.items()])
    mixed = {}
    if suspects := [place for place in names if _may_mix(typed[place], spelled[place])]:
        views = spelled, body("boolean"), body("float"), body("datetime")
        for place in suspects:
            values = list(map(_cell, *(view[place].to_list() for view in views)))
            if values != frame[names[place]].to_list() or typed[place].dtype != pl.String:
                mixed[names[place]] = values
    for place in errors.keys() & names.keys():
        values = mixed.get(names[place]) or frame[names[place]].to_list()
        mixed[names[place]] = list(map(errors[place].get, rows.tolist(), values))
    return Grid(frame, rows + 1, mixed=mixed)


def _may_mix(typed: pl.Series, texts: pl.Series) -> bool:
    """The reader gives a column one type. Among numbers it drops `NA`, and turns TRUE into 1."""
    if typed.dtype == pl.String:
        return texts.str.contains(r"^(true|false|-?(0|[1-9]\d*)(\.\d+)?|[\d-]{10} [\d:.]+)$").any()
    has_booleans = typed.dtype != pl.Boolean and texts.is_in(["true", "false"]).any()
    return has_booleans or typed.null_count() > texts.null_count()


def _cell(text: str | None, truth: bool | None, number: float | None, moment: Any) -> Any:
    """A cell from its four readings. Only numbers and booleans have a truth value."""
    if truth is not None and number is not None:
        is_whole = number.is_integer() and abs(number) < cells.EXACT_IN_A_FLOAT
        return truth if text in ("true", "false") else int(number) if is_whole else number
    if moment is None or number is not None:
        return text
    return (
        moment.time()
        if moment.year < 1900
        else moment
        if moment.time() != time()
        else moment.date()
    )


def _as_typed(column: pl.Series) -> pl.Series:
    """A sheet keeps 7 as 7.0, and a date or a time of day as a moment."""
    if column.dtype.is_float():
        is_whole = (column == column.round()) & (column.abs() < cells.EXACT_IN_A_FLOAT)
        return column.cast(pl.Int64) if is_whole.all() else column
    if column.dtype == pl.Datetime:
        if (column.dt.year() < 1900).all():
            return column.dt.time()
        if (column == column.dt.truncate("1d")).all():
            return column.dt.date()
    return column


def check_fits(rows: int, columns: int, longest: int, way_out: str) -> None:
    """A sheet would drop what does not fit, without a word."""
    if rows > limits.SHEET_ROWS or columns > limits.SHEET_COLUMNS or longest > limits.SHEET_CELL:
        raise InvalidOption(
            f"A sheet holds {limits.SHEET_ROWS:,} rows, {limits.SHEET_COLUMNS:,} columns and "
            f"{limits.SHEET_CELL:,} characters in a cell, and these rows need more. {way_out}"
        )


def longest_cell(frame: pl.DataFrame) -> int:
    texts = (column for column in frame.iter_columns() if column.dtype == pl.String)
    lengths = (column.str.len_chars().fill_null(0).to_numpy() for column in texts)
    return max((int(some.max(initial=0)) for some in lengths), default=0)


def write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> Any:
    """Text as text: never a formula or a link, nor the markup that XlsxWriter takes `<r>` for."""
    if re.fullmatch(r"(?s)<r>.*</r>", text):
        return sheet.write_rich_string(row, column, "<", "r", text[2:], *filter(None, [style]))
    return sheet.write_string(row, column, text, style)


def write_workbook(frame: pl.DataFrame, path: Path, mixed: Mapping[str, Sequence[Any]]) -> None:
    """`mixed` has the true cells of columns that the frame holds as text."""
    import xlsxwriter

    waits = [column for column in frame.iter_columns() if column.dtype == pl.Duration]
    frame = (
        cells.spelled_out(frame, nested=True)
        .with_columns(waits)
        .with_columns(
            column.cast(pl.String)
            for column in frame.get_columns()
            if column.dtype in (pl.Categorical, pl.Enum)
            or (column.dtype.is_integer() and (column.cast(pl.Float64).abs() >= 1e15).any())
        )
    )
    check_fits(len(frame), frame.width, longest_cell(frame), "Write .csv or .parquet.")
    settings = {
        "nan_inf_to_errors": True,
        "remove_timezone": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
    }
    with xlsxwriter.Workbook(path, settings) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, write_text)
        for kind, spelling in ((date, "yyyy-mm-dd"), (time, "hh:mm:ss"), (timedelta, "[h]:mm:ss")):
            style = book.add_format({"num_format": spelling})
            sheet.add_write_handler(kind, lambda s, *cell, f=style: s.write_datetime(*cell[:3], f))
        sheet.write_row(0, 0, frame.columns)
        columns = [mixed.get(column.name) or column.to_list() for column in frame.iter_columns()]
        for number, row in enumerate(zip(*columns, strict=True), start=1):
            sheet.write_row(number, 0, row)
        for place, column in enumerate(frame.iter_columns()):
            if column.dtype.is_temporal() or column.name in mixed:
                sheet.set_column(place, place, 19)  # a date that does not fit shows as ####
