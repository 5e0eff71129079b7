"""A table's cells as numbers, categories, texts and files, before any scale is fitted."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from askless.base.arrays import Floats, Ints, Sparse
from askless.base.text import some
from askless.errors import InvalidData
from askless.features.columns import Column
from askless.tables.table import Table

#: A narrower sparse matrix is a table with many zeros, and not counts of terms.
SPARSE_ABOVE = 256


@dataclass(frozen=True)
class Parsed:
    """Some rows. Once the encoders have run, `embeddings` has an array for each image column,
    and then one for all the text.
    """

    rows: int
    numbers: Floats | None = None
    counts: Sparse | None = None
    vectors: Sequence[Floats] = ()
    categories: Sequence[pl.Series] = ()
    texts: Sequence[pl.Series] = ()
    images: Sequence[pl.Series] = ()
    embeddings: Sequence[Floats] = ()
    #: Of each column of `texts`.
    weights: Sequence[float] = (1.0,)

    def __getitem__(self, rows: Ints | slice) -> "Parsed":
        def cut(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return [part[rows] for part in value]
            return None if value is None else value[rows]

        count = len(range(self.rows)[rows] if isinstance(rows, slice) else rows)
        by_row = {k: cut(v) for k, v in vars(self).items() if k not in ("rows", "weights")}
        return Parsed(count, **by_row, weights=self.weights)


class Parser:
    """Parses any rows of one layout. It holds no rows, so it can be sent to a worker."""

    def __init__(self, table: Table, columns: Sequence[Column]) -> None:
        self._columns = columns
        self.width = None if table.matrix is None else int(table.matrix.shape[1])
        self._is_sparse = sparse.issparse(table.matrix) and (self.width or 0) > SPARSE_ABOVE
        self.names = [column.name for column in columns if column.is_used]
        self.texts, self.images = self._of("text"), self._of("image")

    def _of(self, *kinds: str) -> list[Column]:
        return [column for column in self._columns if column.kind in kinds]

    def __call__(self, table: Table) -> Parsed:
        if self.width != (None if table.matrix is None else table.matrix.shape[1]):
            like = f"an array of {self.width} columns" if self.width else "a table"
            raise InvalidData(f"The new rows must be like the labelled ones: {like}.")
        if self._is_sparse:
            return Parsed(len(table), counts=sparse.csr_matrix(table.matrix))
        if table.matrix is not None:
            return Parsed(len(table), table.dense(slice(None)))
        return Parsed(
            len(table),
            self._numbers(table),
            vectors=[column.numbers(table) for column in self._of("vector")],
            categories=[column.texts(table) for column in self._of("category")],
            texts=[column.texts(table).str.strip_chars() for column in self.texts],
            images=[column.files(table) for column in self.images],
            weights=[column.weight for column in self.texts],
        )

    def check(self, table: Table) -> None:
        """Raises what parsing these rows would."""
        self._numbers(table)
        for column in self._of("vector"):
            column.numbers(table)

    def _numbers(self, table: Table) -> Floats | None:
        if not (columns := self._of("number", "date")):
            return None
        cells = [table.column(column.name, "The model") for column in columns]
        if all(column.dtype.is_float() for column in cells):  # often hundreds: all in one call
            values = pl.DataFrame(cells).to_numpy(order="c")
            if values.shape[1] == len(self._of("number")) and not np.isinf(values).any():
                return values
        return np.hstack([column.numbers(table) for column in columns])

    def describe(self, how: dict[str, str]) -> str:
        """Which columns are used in one line, with `how` for those kinds that have a choice."""
        if self.width is not None:
            return f"Using {self.width:,} columns, {'sparse' if self._is_sparse else how['array']}."
        names = defaultdict(list)
        for column in self._columns:
            names[column.kind].append(column.name)
        titles = how | {
            "category": "categories",
            "constant": "the same in every row",
            "shown": "images, which are only shown",
        }
        listed = {k: f"{some(v)} as {titles.get(k, k + 's')}" for k, v in names.items()}
        unused = [listed.pop(kind) for kind in ("id", "constant", "shown") if kind in listed]
        used = "; ".join(listed.values()) or "no column"
        return f"Using {used}." + (f" Leaving out {'; '.join(unused)}." if unused else "")
