"""One shape for every kind of input: a frame of columns, or a matrix."""

import mmap
import os
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from askless.base.arrays import Hashes, Ints, Matrix, blocks
from askless.base.executor import Call, Runner
from askless.errors import InvalidData, InvalidOption
from askless.schema.spellings import Spellings
from askless.tables import cells
from askless.tables.grid import Grid
from askless.tables.stored import Rows, Stamp, Stored

RESULT_COLUMNS = ("askless_label", "askless_source", "askless_confidence")
IMAGE_COLUMN = "image"
BLOCK_ROWS, BLOCK_CELLS = 8192, 2**22
MAPPED_AT_ONCE = 2**25


@dataclass(frozen=True)
class Table:
    """The user's rows. A matrix has no named columns, so its `frame` has none."""

    name: str
    frame: pl.DataFrame | Stored
    matrix: Matrix | None = None
    pandas: Any = None
    path: Path | None = None
    #: For a part of a table, each row's position in the whole.
    origin: Ints | None = None
    #: Where the rows are, if `frame` or `matrix` only stands in for them.
    stored: Stored | None = None
    is_dask: bool = False
    #: The `.npy` file behind `matrix`.
    stamp: Stamp | None = None
    #: The column of ids, where the rows bring their own.
    key: str | None = None
    #: Where relative paths of images start.
    base: Path = field(default_factory=Path.cwd)
    #: For a folder of images, a hash of each file.
    digests: Hashes | None = None
    #: For a file that was read whole, what `frame` cannot hold of it.
    grid: Grid | None = None
    #: The line of the file, or row of the sheet, on which each row starts.
    lines: Ints | None = None
    #: How the columns of labels that were read so far spell their classes.
    spellings: Spellings = field(default_factory=Spellings)

    def __len__(self) -> int:
        if self.origin is not None:
            return len(self.origin)
        return len(self.frame) if self.matrix is None else int(self.matrix.shape[0])

    @property
    def separator(self) -> str:
        return "," if self.grid is None else self.grid.separator

    def column(self, name: str, option: str) -> pl.Series:
        if name in self.frame.columns:
            return self.frame[name]
        have = ", ".join(self.frame.columns[:20]) + (", ..." if self.frame.width > 20 else "")
        raise InvalidOption(
            f"{option} names the column {name!r}, which {self.name} does not have. "
            + (f"Its columns: {have}." if have else "An array has no named columns.")
        )

    def ids(self, column: str | None) -> Sequence[Hashable]:
        """The `id` column if named, else the index or the images' paths, else the positions."""
        column = self.key if column is None else column
        if column is not None:
            ids, origin = self.column(column, "id").to_list(), f"id column {column!r}"
            if self.pandas is not None:  # the user's own objects, such as UUIDs
                ids = self.pandas.iloc[:, self.frame.columns.index(column)].to_list()
            if self.frame[column].dtype.is_nested():
                raise InvalidData(f"{self.name}: the {origin} must hold one value in each cell.")
        elif self.pandas is not None:
            ids, origin = self.pandas.index.to_list(), "index"
        else:
            return range(len(self))
        first: dict[Hashable, int] = {}
        for row, value in enumerate(ids):
            if value is None or type(value).__name__ == "NAType" or value != value:
                raise InvalidData(f"{self.place(row)}: the {origin} is empty. Give it an id.")
            if first.setdefault(value, row) != row:
                way = "Name another column" if column else "Call reset_index(drop=True) on it"
                raise InvalidData(
                    f"{self.place(row)}: the {origin} repeats {value!r}. Ids must differ. {way}."
                )
        return ids

    def place(self, row: int) -> str:
        """Names a row in a message: by its line in the file if it has one, else by its number."""
        if self.lines is not None:
            return f"{self.name}, line {self.lines[row]}"
        row = row if self.origin is None else int(self.origin[row])
        if self.path is not None and self.matrix is None:
            return f"{self.name}, row {row + 1}"
        return f"{self.name}, row {row} (counting from 0)"

    def fields(self, names: Sequence[str] | None) -> list[str] | None:
        """The columns that the names stand for: a JSON object's fields, or a name's repeats."""
        if names is None or (grid := self.grid) is None:
            return None if names is None else list(names)
        nested, found = self.frame.columns if grid.syntax == "json" else [], []
        for name in names:
            fields = [column for column in nested if column.startswith(f"{name}.")]
            found += fields if fields and name not in nested else [name]
            found += [repeat for repeat, first in grid.repeats.items() if first == name]
        return list(dict.fromkeys(found))

    def columns(self) -> pl.DataFrame:
        """The rows as a frame, after a pandas index of note. A sparse matrix gives none."""
        if self.stored is not None or isinstance(self.frame, Stored):
            return self.in_memory().columns()
        if self.matrix is not None and not sparse.issparse(self.matrix):
            names = [f"x{i}" for i in range(self.matrix.shape[1])]
            return pl.from_numpy(self.matrix, names, orient="row")
        if self.pandas is None or self.pandas.index.to_list() == list(range(len(self))):
            return self.frame
        levels: list[pl.Series] = []
        for number, name in enumerate(self.pandas.index.names):
            values = self.pandas.index.get_level_values(number).to_series()
            level = cells.column_of_pandas("index", values)
            name = str(name or "index")
            while name in self.frame.columns or any(name == other.name for other in levels):
                name += "_"
            levels.append(level.alias(name))
        return pl.DataFrame([*levels, *self.frame.get_columns()])

    def dense(self, rows: Ints | slice) -> Any:
        block = self._matrix_rows(rows)
        return block.toarray() if sparse.issparse(block) else np.asarray(block)

    def _matrix_rows(self, rows: Ints | slice) -> Matrix:
        """Pages of a mapped file count as memory in use, so they are let go as they are read."""
        assert self.matrix is not None
        if self.stored is not None:
            return self.stored.read(np.arange(len(self))[rows], Runner())
        if isinstance(rows, slice) or (mapping := _mapping(self.matrix)) is None:
            return self.matrix[rows]
        stretch = rows // max(1, MAPPED_AT_ONCE // abs(self.matrix.strides[0] or 1))
        order = np.argsort(stretch, kind="stable")
        cuts = np.flatnonzero(np.diff(stretch[order])) + 1
        if not len(cuts):
            block = self.matrix[rows]
            mapping.madvise(mmap.MADV_DONTNEED)
            return block
        block = np.empty((len(rows), self.matrix.shape[1]), self.matrix.dtype)
        for near in np.split(order, cuts):
            block[near] = self._matrix_rows(rows[near])
        return block

    @property
    def block_rows(self) -> int:
        """How many rows are worked on at once. It depends on the rows, not on where they are."""
        is_dense = self.matrix is not None and not sparse.issparse(self.matrix)
        width = self.matrix.shape[1] if self.matrix is not None and is_dense else self.frame.width
        return int(np.clip(BLOCK_CELLS // max(width, 1), 64, BLOCK_ROWS))

    def stretches(self, rows: int | None = None) -> list[slice]:
        """Cuts so many rows, or all, into the runs of whole blocks that one task reads."""
        per_piece = 1 if self.stored is None else self.stored.largest_piece // self.block_rows
        return blocks(len(self) if rows is None else rows, self.block_rows * max(1, per_piece))

    def part(self, positions: Ints, columns: Sequence[str] | None = None) -> "Table":
        """These rows in memory, with these columns or all."""
        if self.matrix is not None:
            return self.holding(positions, self._matrix_rows(positions))
        if isinstance(frame := self.frame, Stored):
            return self.holding(positions, frame.read(positions, Runner(), columns))
        if columns is not None:
            frame = pl.DataFrame([frame[name] for name in columns])
        is_run = len(positions) and bool((np.diff(positions) == 1).all())
        if frame.width:
            frame = frame.slice(int(positions[0]), len(positions)) if is_run else frame[positions]
        return self.holding(positions, frame)

    def in_memory(self) -> "Table":
        if self.stored is None:
            return self
        return replace(self.part(np.arange(len(self))), origin=None, key=self.key)

    def holding(self, positions: Ints, rows: Rows) -> "Table":
        """A part made of `rows`, which refers to nothing else of this table."""
        frame, matrix = (rows, None) if isinstance(rows, pl.DataFrame) else (pl.DataFrame(), rows)
        lines = None if self.lines is None else self.lines[positions]
        return Table(
            self.name, frame, matrix, path=self.path, origin=positions, base=self.base, lines=lines
        )

    def fetch(self, positions: Ints, columns: Sequence[str] | None, *, elsewhere: bool) -> Call:
        """`part`, as a task. One that runs `elsewhere` reads the files there, if there are any."""
        hold = partial(self.holding(positions, pl.DataFrame()).holding, positions)
        if self.stored is not None:
            return Call(hold, [self.stored.fetch(positions, columns)])
        if elsewhere and self.stamp is not None:
            return Call(hold, [Call(partial(_read_npy, self.stamp, positions))])
        return Call(partial(self.part, positions, columns), here=True)


def _read_npy(stamp: Stamp, positions: Ints) -> Matrix:
    array = np.load(path := stamp.checked(), mmap_mode="r")
    return Table(str(path), pl.DataFrame(), array.reshape(len(array), -1)).dense(positions)


def _mapping(array: Any) -> mmap.mmap | None:
    """A large file behind the array, unless its pages may hold changes that it does not."""
    while isinstance(array, np.ndarray):
        if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap):
            is_large = array.nbytes > MAPPED_AT_ONCE
            return array.base if is_large and array.mode != "c" and os.name == "posix" else None
        array = array.base
    return None
