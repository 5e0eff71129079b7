"""Reads and writes xlsx files."""

import io
import logging
import re
import zipfile
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from askless.errors import InvalidData, InvalidOption
from askless.schema import limits
from askless.tables import cells
from askless.tables.grid import SAMPLE_RECORDS, Grid, find_header, grid_of

log = logging.getLogger("askless")

STRAYS = "Delete the stray cells, or save the rows as .csv."
WRITE_ANOTHER = "Write .csv or .parquet."
#: The significant digits of a sheet's numbers.
DIGITS = 15
#: Characters that count twice in a cell, whose length is in UTF-16 units.
TWO_UNITS = r"[\x{10000}-\x{10FFFF}]"
#: Excel has no dates before 1900, and programs disagree on that year's first two months.
FIRST_DAY = date(1900, 3, 1)
NUMBER_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
#: The day of a time that has none.
EPOCH = date(1899, 12, 31)
#: Version 0.1 took these for empty cells, in a column without other text.
ONCE_EMPTY = re.compile(
    r"|#N/A( N/A)?|#NA|-?1\.#(IND|QNAN)|-?(NaN|nan)|<NA>|N/?A|NULL|None|n/a|null"
)


def read_xlsx(path: Path, *, legacy: bool = False) -> Grid:
    """With `legacy`, the header and the cells of mixed columns are as version 0.1 read them."""
    try:
        filled = _filled_rows(path)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"{error}. {STRAYS * ('Cell limit' in str(error))}".strip()) from error
    if not filled:
        raise InvalidData(f"{path} is empty: no sheet has any cells.")
    top = [[_text(cell) or "" for cell in row] for row in islice(filled.values(), SAMPLE_RECORDS)]
    header, first = find_header(top, path, legacy=legacy)
    raw = list(zip(*list(filled.values())[first:], strict=True)) or [()] * len(header)
    values = [list(map(_value, column)) for column in raw]
    columns = list(map(_legacy_column, raw) if legacy else map(_column, values))
    mixed = {
        place: true
        for place, (column, true) in enumerate(zip(columns, values, strict=True))
        if column.dtype == pl.String and column.to_list() != true
    }
    return grid_of(header, columns, np.array(list(filled)[first:]), path, mixed=mixed)


def _filled_rows(path: Path) -> dict[int, list[Any]]:
    """The rows of the longest visible sheet that hold more than spaces and errors, by number."""
    with zipfile.ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist() if part.filename.endswith(".xml"))
    if size > limits.UNPACKED_BYTES:
        raise InvalidData(
            f"{path} unpacks to {size:,} bytes, and the limit is {limits.UNPACKED_BYTES:,}. "
            "Save the rows as .csv or .parquet."
        )
    with CalamineWorkbook.from_path(path) as book:
        sheets = [
            book.get_sheet_by_name(about.name, load_merged_cells=False)
            for about in book.sheets_metadata
            if (about.typ, about.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        ]
    if not (shown := [(sheet.end, sheet) for sheet in sheets if sheet.end]):
        return {}
    (last_row, last_column), sheet = max(shown, key=lambda pair: pair[0][0])
    if len(shown) > 1:
        log.warning("%s: reading %r, the longest of its sheets.", path, sheet.name)
    limits.check_columns(sheet.width, path)
    filled, empty = {}, 0
    for number, row in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True), 1):
        if (empty := empty + (gaps := row.count(None))) > limits.EMPTY_CELLS:
            raise InvalidData(
                f"{path} has cells as far as column {last_column + 1:,} and row {last_row + 1:,}, "
                f"and more than {limits.EMPTY_CELLS:,} empty ones before them, which is the limit. "
                + STRAYS
            )
        if gaps < len(row) and any((_text(cell) or "").strip() for cell in row):
            filled[number] = row
    return filled


def _value(cell: Any) -> Any:
    """A sheet keeps 7 as 7.0."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < cells.EXACT_IN_A_FLOAT else cell
    return cell.value if isinstance(cell, CellError) else None if cell == "" else cell


def _column(values: list[Any]) -> pl.Series:
    if set(map(type, values)) - {type(None)} == {date, datetime}:
        values = list(map(_moment, values))
    column = cells.column_of("", values)
    # The unit shows in a cell's text, by which job files know their rows.
    return column.dt.cast_time_unit("ms") if column.dtype == pl.Datetime else column


def _moment(cell: Any) -> Any:
    if isinstance(cell, time):
        return datetime.combine(EPOCH, cell)
    return datetime.combine(cell, time()) if type(cell) is date else cell


def _text(cell: Any) -> str | None:
    """A cell as the name of a column. Job files hold these names, so the spelling is fixed."""
    if isinstance(cell, float):
        return f"{cell:.9f}".rstrip("0").rstrip(".")
    if isinstance(cell := _moment(cell), datetime):
        return cell.isoformat(" ", "milliseconds").removesuffix(".000")
    if cell is None or isinstance(cell, CellError):
        return None
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def _legacy_column(raw: Sequence[Any]) -> pl.Series:
    values = [
        None if isinstance(c, CellError) or ONCE_EMPTY.fullmatch(str(c)) else _value(c) for c in raw
    ]
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) > 1 and kinds <= {bool, int, float}:
        return _column([int(value) if isinstance(value, bool) else value for value in values])
    if len(kinds) > 1 and kinds <= {date, datetime, time}:
        return _column(list(map(_moment, values)))
    if len(kinds) == 1 and kinds != {str}:
        return _column(values)
    return pl.Series(list(map(_text, raw)), dtype=pl.String)


def check_fits(rows: int, columns: int, longest: int, way_out: str) -> None:
    """A sheet would drop what does not fit, without a word."""
    if rows > limits.SHEET_ROWS or columns > limits.SHEET_COLUMNS or longest > limits.SHEET_CELL:
        raise InvalidOption(
            f"A sheet holds {limits.SHEET_ROWS:,} rows, {limits.SHEET_COLUMNS:,} columns and "
            f"{limits.SHEET_CELL:,} characters in a cell, and these rows need more. {way_out}"
        )


def fitted(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame in types that a sheet holds without loss. Refuses one that is too large."""
    waits = [column for column in frame.iter_columns() if column.dtype == pl.Duration]
    frame = cells.spelled_out(frame, nested=True).with_columns(waits)
    frame = frame.with_columns(c.cast(pl.String) for c in frame.iter_columns() if _needs_text(c))
    texts = (column.str for column in frame.iter_columns() if column.dtype == pl.String)
    lengths = (text.len_chars() + text.count_matches(TWO_UNITS) for text in texts)
    longest = max((int(some.fill_null(0).to_numpy().max(initial=0)) for some in lengths), default=0)
    check_fits(len(frame), frame.width, longest, WRITE_ANOTHER)
    return frame


def _needs_text(column: pl.Series) -> bool:
    if column.dtype.is_decimal():
        return any(Decimal(f"{value:.{DIGITS}g}") != value for value in column.drop_nulls())
    if column.dtype.is_integer():
        return bool((column.cast(pl.Float64).abs() >= 10**DIGITS).any())
    return column.dtype in (pl.Categorical, pl.Enum)


def write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> Any:
    """Text as text: never a formula or a link, nor the markup that XlsxWriter takes `<r>` for."""
    check_fits(row, column + 1, len(text.encode("utf-16-le")) // 2, WRITE_ANOTHER)
    if re.fullmatch(r"(?s)<r>.*</r>", text):
        return sheet.write_rich_string(row, column, "<", "r", text[2:], *filter(None, [style]))
    return sheet.write_string(row, column, text, style)


def _write_moment(style: Any, sheet: Any, row: int, column: int, cell: Any, *_: Any) -> Any:
    if isinstance(cell, date) and cell.toordinal() < FIRST_DAY.toordinal():
        return sheet.write_string(row, column, str(cell))
    return sheet.write_datetime(row, column, cell, style)


def write_xlsx(
    frame: pl.DataFrame, header: Sequence[str], path: Path, mixed: Mapping[str, Sequence[Any]]
) -> None:
    """`mixed` has the true cells of columns that the frame holds as text."""
    import xlsxwriter

    frame = fitted(frame)
    # In memory, since XlsxWriter leaves its temporary files and archive open if the disk fails.
    settings = ("in_memory", "use_zip64", "nan_inf_to_errors", "remove_timezone")
    with xlsxwriter.Workbook(buffer := io.BytesIO(), dict.fromkeys(settings, True)) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, write_text)
        for kind, spelling in NUMBER_FORMATS.items():
            style = book.add_format({"num_format": spelling})
            sheet.add_write_handler(kind, partial(_write_moment, style))
        sheet.write_row(0, 0, header)
        columns = [mixed.get(column.name) or column.to_list() for column in frame.iter_columns()]
        for number, row in enumerate(zip(*columns, strict=True), start=1):
            sheet.write_row(number, 0, row)
        for place, column in enumerate(frame.iter_columns()):
            if column.dtype.is_temporal() or column.name in mixed:
                sheet.set_column(place, place, 19)  # a date that does not fit shows as ####
    path.write_bytes(buffer.getbuffer())
