"""Turns every kind of input into a `Table`."""

import logging
import os
import sys
from collections.abc import Iterator, Sized
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from askless.errors import InvalidData
from askless.schema import limits
from askless.tables import cells, csv, files, folders, json, xlsx
from askless.tables.dask import from_dask
from askless.tables.grid import Grid
from askless.tables.parquet import read_parquet
from askless.tables.stored import Stamp, Stored
from askless.tables.table import IMAGE_COLUMN, Table
from askless.tables.text import WESTERN, read_text

log = logging.getLogger("askless")

#: The formats of version 0.1, and the encodings that it could take their files for.
ONCE_READ: dict[str, list[str | None]] = {
    **{suffix: [None, WESTERN] for suffix in (".csv", ".tsv", ".jsonl", ".ndjson")},
    ".xlsx": [None],
}


def load(data: Any, scheduler: str | None = None, *, encoding: str | None = None) -> Table:
    """Takes a path, a frame, a dict of columns, an array, a sparse matrix or a list of strings."""
    if isinstance(data, Table):
        return data
    path = Path(data) if isinstance(data, str | os.PathLike) else None
    name = "the data" if path is None else str(path)
    if path is not None and data != "" and os.path.isdir(path):  # noqa: PTH112
        paths, are_images = folders.contents(path)
        if are_images:
            frame = pl.DataFrame({IMAGE_COLUMN: folders.names_in(path, paths)})
            table = Table(name, frame, path=path, key=IMAGE_COLUMN, base=path.absolute())
            return replace(table, digests=folders.digests(paths))
        data = read_parquet(path, paths)
    elif path is not None:
        data = files.read(path, encoding)
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    pandas = sys.modules.get("pandas")
    if isinstance(data, dict):
        has_index = pandas and any(isinstance(cells, pandas.Series) for cells in data.values())
        data = _from_columns(data, pandas if has_index else None)
    if isinstance(data, pl.Series) or (pandas and isinstance(data, pandas.Series)):
        data = data.to_frame()
    if isinstance(data, pl.DataFrame):
        table = Table(name, data, path=path)
    elif isinstance(data, Grid):
        table = Table(name, data.frame, path=path, grid=data, lines=data.lines)
    elif isinstance(data, Stored):
        table = Table(name, data, path=path, stored=data)
    elif hasattr(data, "to_delayed") and hasattr(data, "ndim"):
        table = from_dask(data, scheduler)
    elif pandas and isinstance(data, pandas.DataFrame):
        limits.check_columns(data.shape[1], name)
        table = Table(name, cells.frame_of_pandas(data), pandas=data.copy(deep=False))
    elif sparse.issparse(data):
        table = Table(name, pl.DataFrame(), sparse.csr_matrix(data, dtype=np.float64, copy=True))
        table.matrix.sum_duplicates()  # type: ignore[union-attr]
        table.matrix.eliminate_zeros()  # type: ignore[union-attr]
    elif isinstance(data, np.ndarray | list | tuple):
        table = _from_sequence(data, name, path)
    else:
        raise InvalidData(
            f"Rows cannot come as {type(data).__name__}. Pass a path, a pandas, Polars or Dask "
            "frame, a NumPy or Dask array, a SciPy sparse matrix or a list of strings."
        )
    if len(table) == 0 or (table.matrix is not None and table.matrix.shape[1] == 0):
        raise InvalidData(f"{name} is empty: it has no rows to label.")
    limits.check_columns(table.frame.width, name)
    if table.matrix is not None:
        limits.check_array(table.matrix.shape[1], name)
    elif isinstance(table.frame, pl.DataFrame):
        limits.check_cells(table.frame.iter_columns(), table.place)
    if path is None:
        return table
    stamp = None if table.matrix is None else Stamp.of(path)
    return replace(table, base=path.absolute().parent, stamp=stamp)


def earlier_readings(table: Table) -> Iterator[Table]:
    """The other ways in which version 0.1 may have read this file, for the jobs that it began.

    A reading whose `lines` are the table's has the same rows in the same order.
    """
    if (path := table.path) is None or not path.is_file():
        return
    suffix = path.suffix.lower()
    for encoding in ONCE_READ.get(suffix, []):
        log.addFilter(mute := lambda _: False)  # the present reading has given its notes
        try:
            if suffix == ".xlsx":
                grid = xlsx.read_xlsx(path, legacy=True)
            else:
                parse = csv.read_csv if suffix in (".csv", ".tsv") else json.read_jsonl
                grid = parse(read_text(path, encoding), path, legacy=True)
        except (OSError, ValueError):
            continue
        finally:
            log.removeFilter(mute)
        yield replace(table, frame=grid.frame, grid=grid, lines=grid.lines)


def _from_columns(columns: dict[Any, Any], pandas: Any) -> Any:
    """Columns that are pandas' own keep their index, which names the rows."""
    are_lists = all(
        isinstance(c, Sized) and not isinstance(c, str | dict) for c in columns.values()
    )
    if not are_lists or len(set(map(len, columns.values()))) > 1:
        raise InvalidData("A dict must map each column's name to a list, and all of one length.")
    if pandas:
        return pandas.DataFrame(columns)
    return pl.DataFrame([cells.column_of(str(name), column) for name, column in columns.items()])


def _from_sequence(data: Any, name: str, path: Path | None) -> Table:
    if not isinstance(data, np.ndarray) and all(isinstance(row, dict) for row in data):
        return Table(name, cells.frame_of(data))
    if not isinstance(data, np.ndarray):
        has_text = any(isinstance(item, str) for item in data)
        try:
            data = np.array(data, dtype=object if has_text else None)
        except ValueError as error:
            raise InvalidData(f"The rows of {name} differ in length.") from error
    if data.ndim == 0 or len(data) == 0:
        return Table(name, pl.DataFrame(), path=path)
    if data.dtype.kind in "biuf":
        return Table(name, pl.DataFrame(), np.asarray(data).reshape(len(data), -1), path=path)
    if data.dtype.names:
        columns = {part: data[part] for part in data.dtype.names}
    elif data.ndim == 1:
        columns = {"text": data}
    else:
        limits.check_columns(data.size // len(data), name)
        columns = {f"x{i}": column for i, column in enumerate(data.reshape(len(data), -1).T)}
    return Table(
        name, pl.DataFrame([cells.column_of(*item) for item in columns.items()]), path=path
    )
