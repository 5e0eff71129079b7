"""Decides what each column is, and parses its cells accordingly."""

import os
import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from askless.base.arrays import Floats
from askless.errors import InvalidData
from askless.features.dates import SERIAL, are_serials, date_format, parse_dates
from askless.tables.cells import MISSING, as_text
from askless.tables.table import Table

Kind = Literal["number", "date", "category", "text", "vector", "image", "shown", "id", "constant"]

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|index|key)$|^unnamed|^column_1$)|[a-z]I[dD]$")
#: So many cells decide a format. More would cost time for each of hundreds of columns.
SAMPLE = 2000
#: A script that uses no spaces packs a sentence into one "word".
SEVERAL_WORDS = r"\s|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
#: Names, addresses and links seldom tell the class, and beside prose at full weight they blur it.
NAMES_WEIGHT = 1 / 3
UNIT = r"^[^\p{L}]*\d\s*([\p{L}°][\p{L}°/²³]{0,5})$"


@dataclass(frozen=True)
class Column:
    """`spelling` is how text cells are parsed: a date format, or a decimal mark and a unit.

    `width` is a vector's length, a text's mean length, or an image's usual side. `weight` is a
    text's share beside other texts.
    """

    name: str
    kind: Kind
    spelling: str = ""
    width: int = 1
    weight: float = 1.0

    @property
    def is_used(self) -> bool:
        return self.kind not in ("shown", "id", "constant")

    def numbers(self, table: Table) -> Floats:
        """A number, date or vector column as floats, one row per row, NaN where missing."""
        cells = table.column(self.name, "The model")
        if self.kind == "vector":
            values = _vectors(cells, self.width, table)
        elif self.kind == "date":
            dates = _dates(cells, self.spelling)
            parts = dates.dt.epoch("s"), dates.dt.month(), dates.dt.weekday(), dates.dt.hour()
            values = np.column_stack([part.cast(pl.Float64).to_numpy() for part in parts])
        else:
            values = parse_numbers(cells, self.spelling).to_numpy()[:, None]
        if len(infinite := np.argwhere(np.isinf(values))):
            raise InvalidData(
                f"{table.place(int(infinite[0, 0]))}, column {self.name!r}: the number is "
                "infinite. Put a finite number there, or leave the cell empty."
            )
        return values

    def texts(self, table: Table) -> pl.Series:
        return as_text(table.column(self.name, "The model")).str.normalize("NFKC").fill_null("")

    def files(self, table: Table) -> pl.Series:
        """The files that an image column names, "" for an empty cell."""
        cells = table.column(self.name, "The model").cast(pl.String).fill_null("")
        files = ["" if c.strip().lower() in MISSING else file_of(table, c) for c in cells.to_list()]
        return pl.Series(self.name, files, dtype=pl.String)


def file_of(table: Table, cell: str) -> str:
    """Outer spaces are a slip, unless the file's name really has them."""
    file = os.path.join(table.base, cell)  # noqa: PTH118
    return file if cell == cell.strip() or os.path.isfile(file) else file_of(table, cell.strip())  # noqa: PTH113


def parse_numbers(cells: pl.Series, spelling: str = ".") -> pl.Series:
    """Floats, null where a cell is not a number."""
    decimal, unit = spelling[:1] or ".", spelling[1:]
    if cells.dtype == pl.Duration:
        cells = cells.dt.total_milliseconds()
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return cells.cast(pl.Float64).fill_nan(None)
    if spelling == "." and cells.dtype == pl.String:
        plain = cells.cast(pl.Float64, strict=False)
        if plain.null_count() == cells.null_count():
            return plain.fill_nan(None)
    text = (
        as_text(cells)
        .str.strip_suffix(unit)
        .str.strip_chars_end()
        .str.normalize("NFKC")
        .str.replace("\u2212", "-")
        .str.replace(r"^\((.+)\)$|^(.*\d)-$", "-${1}${2}")  # as accountants write
        .str.replace_all(r"^(-?)[$€£¥]\s*|\s*[$€£¥%]$", "${1}")
    )
    group = r"[.\s']" if decimal == "," else r"[,\s']"
    grouped = text.str.contains(rf"^[+-]?[1-9]\d{{0,2}}({group}\d{{3}})+([{decimal}]\d*)?$")
    text = text.str.replace_all(group, "").zip_with(grouped.fill_null(False), text)
    if decimal == ",":
        text = text.str.replace(".", "x", literal=True).str.replace(",", ".", literal=True)
    return text.cast(pl.Float64, strict=False).fill_nan(None)


def _dates(cells: pl.Series, spelling: str) -> pl.Series:
    if cells.dtype.is_temporal():
        return cells.cast(pl.Datetime("us"))
    if spelling == SERIAL:
        return parse_dates(parse_numbers(cells, _number_spelling(as_text(cells)) or "."), SERIAL)
    text = as_text(cells)
    return parse_dates(text, spelling or date_format(text.drop_nulls()) or "%F")


def _vectors(cells: pl.Series, width: int, table: Table) -> Floats:
    if not cells.dtype.is_nested() and cells.null_count() < len(cells):
        raise InvalidData(
            f"{table.name}, column {cells.name!r}: the cells must be lists of numbers."
        )
    if isinstance(cells.dtype, pl.Array) and cells.dtype.size == width and not cells.has_nulls():
        return cells.cast(pl.Array(pl.Float32, width)).to_numpy()
    lists = cells.cast(pl.List(pl.Float32))
    lengths = lists.list.len()
    if len(odd := (lengths != width).arg_true()):
        raise InvalidData(
            f"{table.place(odd[0])}, column {cells.name!r}: a list of length {lengths[odd[0]]}, "
            f"where other rows have {width}. Make the lists equally long, or ignore the column."
        )
    return lists.fill_null([np.nan] * width).list.to_array(width).to_numpy()


def classify(cells: pl.Series, *, chosen: bool, alone: bool = False, rows: int = 0) -> Column:
    """What a column is, judged by its cells, which may be a sample of so many `rows`.

    One that is chosen, or alone, is never an id.
    """
    chosen, rows = chosen or alone, rows or len(cells)
    name, dtype = cells.name, cells.dtype
    if isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric():
        lengths = cells.cast(pl.List(dtype.inner)).list.len().drop_nulls()
        width = max(lengths.mode(), default=0)
        if width and (lengths == width).sum() >= 0.9 * len(lengths):  # else they are tags
            return Column(name, "vector", width=width)
    if dtype == pl.Date or dtype == pl.Datetime:
        return Column(name, "date" if cells.n_unique() > 1 else "constant")
    if dtype.is_numeric() or dtype == pl.Boolean or dtype == pl.Duration:
        return _numeric(Column(name, "number"), parse_numbers(cells), chosen, rows)

    text = as_text(cells)
    values = text.unique()
    if len(values) == 1:
        return Column(name, "constant")
    missing = values.filter(values.str.to_lowercase().is_in(MISSING))
    present = text.filter(~text.is_in(missing.implode())).drop_nulls()
    if present.is_empty():
        return Column(name, "category")
    sample = present.gather_every(1 + len(present) // SAMPLE)
    is_code = sample.str.contains(r"^0\d+$").any()
    if not is_code and (spelling := _number_spelling(sample)):
        numbers = parse_numbers(text, spelling)
        return _numeric(Column(name, "number", spelling), numbers, chosen, rows)
    if spelling := date_format(sample, present):
        return Column(name, "date", spelling)

    distinct = present.n_unique()
    phrases = sample.str.contains(SEVERAL_WORDS).sum() / len(sample)
    if distinct == len(present) and phrases < 0.5 and not chosen:
        serial = sample.str.contains(r"^[\w.:#-]*\d[\w.:#-]*$").sum() >= 0.9 * len(sample)
        if serial or ID_NAME.search(name):
            return Column(name, "id")
    is_prose = sample.str.count_matches(r"\s+").sum() >= (0.5 if alone else 3) * len(sample)
    is_varied = distinct > min(100, len(present) / 2) and not is_code
    if is_prose or (is_varied and not _repeats(present, rows / len(cells))):
        width = int(text.str.len_chars().sum()) // len(text)
        is_names = phrases < 0.5 or _lists_names(sample)
        return Column(name, "text", width=width, weight=NAMES_WEIGHT if is_names else 1.0)
    return Column(name, "category")


def _repeats(sample: pl.Series, scale: float) -> bool:
    """Whether values come five times each, on average, in a column `scale` times as long.

    The values that the sample missed are estimated from those seen once and twice (Chao, 1984).
    """
    counts = sample.unique_counts()
    once, twice = int((counts == 1).sum()), int((counts == 2).sum())
    missed = once**2 * (scale - 1) / max(2 * twice * scale + once, 1)
    return len(counts) + missed < scale * len(sample) / 5


def _lists_names(sample: pl.Series) -> bool:
    """As authors and addresses do: mostly capitalised words or numbers, a few at a time."""
    words, capitalised, commas = (
        int(sample.str.head(500).str.count_matches(pattern).sum())
        for pattern in (r"\S+", r"(^|\s)[\p{Lu}\d]", r"[,;]\s")
    )
    return capitalised > 0.6 * words and words < 4 * (commas + len(sample))


def _number_spelling(sample: pl.Series) -> str | None:
    """The decimal mark and the unit with which 95% of the cells are numbers."""
    if not sample.cast(pl.Float64, strict=False).has_nulls():
        return "," if _has_thousands_points(sample) else "."
    units = sample.str.extract(UNIT).drop_nulls()
    unit = units[0] if units.n_unique() == 1 and len(units) >= 0.95 * len(sample) else ""
    unread = {mark + unit: parse_numbers(sample, mark + unit).null_count() for mark in ".,"}
    best = min(unread, key=unread.__getitem__)
    return best if unread[best] <= 0.05 * len(sample) else None


def _has_thousands_points(sample: pl.Series) -> bool:
    """1.230 beside 950: whoever wrote a decimal with that last zero would have written 950.000."""
    if not sample.str.contains(r"^-?\d{1,3}$|^-?[1-9]\d{0,2}\.\d{3}$").all():
        return False
    hundreds = sample.filter(sample.str.contains(r"^[1-9]\d\d$"))
    return hundreds.n_unique() >= 3 and sample.str.contains(r"\.\d\d0$").any()


def _numeric(column: Column, values: pl.Series, chosen: bool, rows: int) -> Column:
    """An id is whole, never repeats, and is named like one or counts the rows."""
    distinct = values.n_unique()
    if distinct == 1:
        return Column(column.name, "constant")
    if not chosen and are_serials(column.name, values):
        return Column(column.name, "date", SERIAL)
    if not chosen and distinct == len(values) and (values == values.round()).all():
        counts_rows = len(values) >= 20 and np.ptp(values.drop_nulls().to_numpy()) < rows
        if counts_rows or ID_NAME.search(column.name):
            return Column(column.name, "id")
    return column
