"""Python values as columns, and columns as values that a file format can hold."""

import json
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from askless.errors import InvalidData
from askless.schema import limits

EXACT_IN_A_FLOAT = 2**53
#: What a spreadsheet shows where a formula failed. None of them is a label.
ERRORS = (
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
    *("#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#PYTHON!", "#GETTING_DATA"),
)
MISSING = ["", "na", "n/a", "nan", "null", "none", "?", "-", ".", *map(str.lower, ERRORS)]
#: What a spreadsheet would run. A number, or a sign by itself, is harmless.
FORMULA = re.compile(
    r"(?s)(?![+-](?:\d*\.?\d+(?:[eE][+-]?\d+)?)?\Z)\s*[=+@\uff1d\uff0b\uff20\uff0d-]|[\t\r]"
)
OPENING = '{"":'
KEPT = (bool, datetime, date, time, timedelta, Decimal, bytes, list, dict)


def column_of(name: str, cells: Iterable[Any]) -> pl.Series:
    """Values of one kind keep it. A mix becomes text, which is parsed like a file's."""
    values = [c.tolist() if isinstance(c, np.generic | np.ndarray) else c for c in cells]
    values = [None if isinstance(v, float) and np.isnan(v) else v for v in values]
    present = [value for value in values if value is not None]
    kinds = {type(value) for value in present}
    if kinds <= {int, float}:
        limit = 2**63 if kinds == {int} else EXACT_IN_A_FLOAT
        if all(abs(value) < limit for value in present if isinstance(value, int)):
            return pl.Series(name, values, strict=False)
    elif len(kinds) == 1 and isinstance(present[0], KEPT):
        try:
            column = pl.Series(name, values, strict=False)
            if column.dtype != pl.Object and column.to_list() == values:
                return column
        except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            pass  # lists or objects that differ too much for one type
    return pl.Series(name, [_spelled(value) for value in values], dtype=pl.String)


def columns_of(rows: Sequence[dict[Any, Any]], source: object) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for row in rows for name in row)
    limits.check_columns(len(names), source)
    return {name: [row.get(name) for row in rows] for name in names}


def frame_of(rows: Sequence[dict[Any, Any]], source: object = "The data") -> pl.DataFrame:
    columns = columns_of(rows, source)
    return pl.DataFrame([column_of(str(name), values) for name, values in columns.items()])


def defused(text: str) -> str:
    """An apostrophe keeps a cell of a CSV file from running as a formula.

    >>> [defused(text) for text in ("=A1", "-1", "-", "-inf")]
    ["'=A1", '-1', '-', "'-inf"]
    """
    return f"'{text}" if FORMULA.match(text) else text


def undefused(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text, 1) else text


def _spelled(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, list | dict):
        value = json.dumps(value, default=str, ensure_ascii=False, skipkeys=True)
    text = value.hex() if isinstance(value, bytes) else str(value)
    return text if text.isascii() else text.encode(errors="replace").decode()


def spelled_out(frame: pl.DataFrame, *, nested: bool) -> pl.DataFrame:
    """Durations, bytes and, if `nested`, lists and objects as text, for formats without them."""
    return frame.with_columns(
        spelled(column)
        for column in frame.get_columns()
        if column.dtype in (pl.Duration, pl.Binary, pl.Object)
        or (nested and column.dtype.is_nested())
    )


def is_plain_vector(column: pl.Series) -> bool:
    """Polars encodes vectors ten times as fast as Python, but writes NaN and infinity as null."""
    dtype = column.dtype
    is_vector = isinstance(dtype, pl.List | pl.Array) and dtype.inner in (pl.Float32, pl.Float64)
    return is_vector and column.explode().is_finite().all()


def vectors_as_json(column: pl.Series) -> list[memoryview]:
    """The UTF-8 of plain vectors, none of them missing."""
    objects = _in_objects(column).cast(pl.Binary).to_list()
    return [memoryview(each)[len(OPENING) : -1] for each in objects]


def _in_objects(column: pl.Series) -> pl.Series:
    """Polars encodes only objects, so each cell stands between `OPENING` and a brace."""
    return column.to_frame("").to_struct(column.name).struct.json_encode()


def spelled(column: pl.Series) -> pl.Series:
    """Cells as text, with lists and objects in JSON."""
    if is_plain_vector(column):
        text = _in_objects(column).str.strip_prefix(OPENING).str.strip_suffix("}")
        return text.set(column.is_null(), None) if column.has_nulls() else text
    return pl.Series(column.name, map(_spelled, column.to_list()), dtype=pl.String)


def as_text(cells: pl.Series) -> pl.Series:
    """Cells as text, without the outer spaces and line-end styles that saving a file changes."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        values = [value if value is None else str(value) for value in cells.to_list()]
        cells = pl.Series(cells.name, values, dtype=pl.String)
    return (
        cells.cast(pl.String).str.strip_chars().str.replace_all(r"\r\n?", "\n").str.normalize("NFC")
    )


def column_of_pandas(name: str, column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(name, column.to_numpy(), nan_to_null=True)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "mM":
        unit = "ns" if "[ns]" in column.dtype.name else "us"  # Polars has no unit of seconds
        return pl.Series(name, column.dt.as_unit(unit).to_numpy())
    return column_of(name, column.astype(object).where(column.notna(), None))


def frame_of_pandas(data: Any) -> pl.DataFrame:
    """Column by column, as Polars's own conversion refuses columns of mixed types."""
    names = [str(name) for name in data.columns]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InvalidData(f"The data has several columns named {twice!r}. Rename all but one.")
    return pl.DataFrame([column_of_pandas(str(name), column) for name, column in data.items()])
