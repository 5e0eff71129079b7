"""Hashes of rows. Job files recognise their rows by them, so they never change."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from xxhash import xxh3_64_intdigest

from askless.base.arrays import Hashes, Matrix, blocks
from askless.errors import InvalidData
from askless.schema import limits
from askless.tables.cells import as_text
from askless.tables.table import Table


def hash_texts(texts: Iterable[object]) -> Hashes:
    digests = (xxh3_64_intdigest(str(text).encode(errors="replace")) for text in texts)
    return np.fromiter(digests, np.uint64)


def hash_rows(matrix: Matrix) -> Hashes:
    """One hash per row of a dense or sparse matrix."""
    if sparse.issparse(matrix):
        cells = np.column_stack([matrix.indices, matrix.data]).astype("<f8")
        rows: Iterable[Any] = np.split(cells.ravel(), 2 * matrix.indptr[1:-1])
    else:
        whole = np.ascontiguousarray(matrix)
        rows = whole.view(f"V{whole.shape[1] * whole.itemsize}").ravel().tolist()
    return np.fromiter(map(xxh3_64_intdigest, rows), np.uint64)


def _hash_floats(matrix: Matrix) -> Hashes:
    """In steps whose float64 copies stay in the processor's cache."""
    steps = blocks(len(matrix), 1 + 2**14 // max(1, matrix.shape[1]))
    return np.concatenate([hash_rows(matrix[step].astype("<f8")) for step in steps])


def contents(table: Table, columns: Sequence[str]) -> Hashes:
    """A hash of what each row holds. `1.50` in a file and 1.5 in a frame are the same cell."""
    if table.matrix is not None:
        return (hash_rows if sparse.issparse(table.matrix) else _hash_floats)(table.matrix)
    return _combined([_hash_cells(table.frame[name]) for name in columns], len(table))


def _combined(cells: list[Hashes], rows: int) -> Hashes:
    return hash_rows(np.column_stack(cells or [np.zeros(rows, np.uint64)]).astype("<u8"))


def inspected(
    sets: Sequence[Sequence[str]], check: Callable[[Table], None], part: Table
) -> list[Hashes]:
    """`contents` for each set of columns, and a check, in one reading of the rows."""
    check(part)
    if part.matrix is not None:
        return [contents(part, [])] * len(sets)
    limits.check_cells((part.frame[name] for name in part.frame.columns), part.place)
    cells = {name: _hash_cells(part.frame[name]) for name in part.frame.columns}
    return [_combined([cells[name] for name in names], len(part)) for names in sets]


def check_finite(table: Table) -> None:
    matrix = table.matrix
    if matrix is not None and np.isinf(matrix.data if sparse.issparse(matrix) else matrix).any():
        cells = sparse.coo_matrix(matrix.astype(np.float64))
        first = np.argmax(np.isinf(cells.data))
        raise InvalidData(
            f"{table.place(cells.row[first])}, column {cells.col[first]}: the number is "
            "infinite. Put a finite number there, or NaN for a missing one."
        )


def _hash_cells(cells: pl.Series) -> Hashes:
    dtype = cells.dtype
    if isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric():
        return _hash_lists(cells.cast(pl.List(dtype.inner)))
    if dtype in (pl.Float32, pl.Float64) or dtype.is_integer():
        # The number that the cell's text spells, without the text where that can be done.
        plain = cells.cast(pl.String) if dtype == pl.Float32 else cells
        values = plain.cast(pl.Float64).to_numpy().astype("<f8")
        if not (np.abs(values) >= 1e15).any():
            return np.where(np.isnan(values), hash_texts([""]), values.view(np.uint64))
    text = as_text(cells.fill_nan(None) if dtype.is_float() else cells).fill_null("")
    # Leading zeros and digits beyond a float's reach matter, so such cells stay text.
    numbers = text.cast(pl.Float64, strict=False)
    is_text = numbers.is_null() | text.str.contains(r"^[+-]?(0\d|\d{16,}$)")
    hashes = numbers.fill_null(0).to_numpy().astype("<f8").view(np.uint64)
    hashes[is_text.to_numpy()] = hash_texts(text.filter(is_text).to_list())
    return hashes


def _hash_lists(lists: pl.Series) -> Hashes:
    lengths = lists.list.len()
    if lengths.n_unique() == 1 and (width := lengths[0]):
        values = lists.list.to_array(width).to_numpy()
        if values.dtype.kind in "iuf" and not np.isnan(values).any():
            return _hash_floats(values)
    rows = (np.array(row or [], dtype="<f8").tobytes() for row in lists.to_list())
    return np.fromiter(map(xxh3_64_intdigest, rows), np.uint64)
