"""Recognises rows from one session to the next, so that no answer lands on another row."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import polars as pl
from scipy import sparse
from xxhash import xxh3_64_intdigest

from askless.arrays import Hashes, Ints, Matrix, blocks
from askless.pool.columns import as_text
from askless.pool.table import Table


def hash_texts(texts: Iterable[object]) -> Hashes:
    digests = (xxh3_64_intdigest(str(text).encode(errors="replace")) for text in texts)
    return np.fromiter(digests, np.uint64)


def hash_rows(matrix: Matrix) -> Hashes:
    """One hash per row of a dense or sparse matrix."""
    if sparse.issparse(matrix):
        cells = np.column_stack([matrix.indices, matrix.data]).astype("<f8")
        rows: Iterable[bytes] = (c.tobytes() for c in np.split(cells, matrix.indptr[1:-1]))
    else:
        rows = (row.tobytes() for block in blocks(len(matrix)) for row in np.asarray(matrix[block]))
    return np.fromiter(map(xxh3_64_intdigest, rows), np.uint64)


def contents(table: Table, columns: Sequence[str]) -> Hashes:
    """A hash of what each row holds. `1.50` in a file and 1.5 in a frame are the same cell."""
    if table.matrix is None:
        cells = [_hash_cells(table.frame[name]) for name in columns]
        return hash_rows(np.column_stack(cells or [np.zeros(len(table), np.uint64)]).astype("<u8"))
    if sparse.issparse(table.matrix):
        return hash_rows(table.matrix)
    parts = (table.dense(block).astype("<f8") for block in blocks(len(table)))
    return np.concatenate([hash_rows(part) for part in parts])


def _hash_cells(cells: pl.Series) -> Hashes:
    if isinstance(cells.dtype, pl.List | pl.Array) and cells.dtype.inner.is_numeric():
        rows = (np.array(row or [], dtype="<f8").tobytes() for row in cells.to_list())
        return np.fromiter(map(xxh3_64_intdigest, rows), np.uint64)
    text = as_text(cells.fill_nan(None) if cells.dtype.is_float() else cells).fill_null("")
    # Leading zeros and digits beyond a float's reach matter, so such cells stay text.
    numbers = text.cast(pl.Float64, strict=False)
    is_text = numbers.is_null() | text.str.contains(r"^[+-]?(0\d|\d{16,}$)")
    hashes = numbers.fill_null(0).to_numpy().astype("<f8").view(np.uint64)
    hashes[is_text.to_numpy()] = hash_texts(text.filter(is_text))
    return hashes


def match(
    old: tuple[Sequence[Hashable], Hashes], new: tuple[Sequence[Hashable], Hashes], *, by_id: bool
) -> tuple[Ints, bool]:
    """For each old row, given as ids and contents, its new position or -1; and if ids sufficed.

    A row is the same if its id and content are. Without `by_id` an id may be no more than a
    position, so the rows left over are then paired by content alone, copies in order.
    """
    (old_ids, before), (new_ids, now) = old, new
    same_ids = old_ids == new_ids or list(map(str, old_ids)) == list(map(str, new_ids))
    if same_ids and np.array_equal(before, now):
        return np.arange(len(before)), True
    by_text = {str(value): position for position, value in enumerate(new_ids)}
    positions = np.array([by_text.get(str(value), -1) for value in old_ids], dtype=np.int64)
    positions[now[positions] != before] = -1
    ids_suffice = by_id or bool((positions >= 0).all())
    if not ids_suffice:
        free: defaultdict[int, deque[int]] = defaultdict(deque)
        for position in np.setdiff1d(np.arange(len(now)), positions).tolist():
            free[int(now[position])].append(position)
        for row in np.flatnonzero(positions < 0):
            if twins := free[int(before[row])]:
                positions[row] = twins.popleft()
    return positions, ids_suffice
