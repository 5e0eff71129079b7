"""A Parquet file, or a folder of them, as one table.

Polars holds a whole row group at once, which can be gigabytes. So large data goes through
PyArrow, which reads and writes a few pages at a time.
"""

import io
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import unquote

import numpy as np
import polars as pl

from askless.base.arrays import Ints, blocks
from askless.base.executor import Call, threads
from askless.errors import InvalidData
from askless.tables.cells import spelled
from askless.tables.stored import Stamp, Stored, common_schema, conformed

#: Bytes up to which files are read whole, and of one piece of larger ones.
WHOLE_UP_TO, PIECE = 2**25, 2**24
MOST_ROWS, ROWS_AT_ONCE = 2**17, 2048
NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(root: Path, paths: Sequence[Path]) -> pl.DataFrame | Stored:
    """The files' rows in this order: in memory if they are few, else left where they are."""
    files = [_File(Stamp.of(path), _keys(path.relative_to(root))) for path in paths]
    is_small = sum(file.stamp.size for file in files) <= WHOLE_UP_TO
    frames = [file.whole() if is_small else file.columns() for file in files]
    schema = common_schema(frames, str(root))
    if is_small:
        return pl.concat([frame.select(conformed(frame.columns, schema)) for frame in frames])
    pieces, sizes = [], []
    for file in files:
        for block in file.pieces():
            pieces.append(partial(file.task, schema, block.start))
            sizes.append(block.stop - block.start)
    return Stored(pieces, sizes, schema.names()) if pieces else pl.DataFrame(schema=schema)


def storable(frame: pl.DataFrame) -> pl.DataFrame:
    """Python objects, 128-bit integers and structs without fields become text."""
    odd = (
        c for c in frame.get_columns() if re.search(r"Struct\(\{\}\)|Int128|^Object", str(c.dtype))
    )
    return frame.with_columns(map(spelled, odd))


def write_parquet(parts: Iterator[pl.DataFrame], path: Path) -> None:
    import pyarrow.parquet  # type: ignore[import-untyped]

    first = next(parts)
    plain = [name for name, dtype in first.schema.items() if not dtype.is_float()]
    with pyarrow.parquet.ParquetWriter(path, first.to_arrow().schema, use_dictionary=plain) as out:
        for part in chain([first], parts):
            out.write_table(part.to_arrow())


def _keys(path: Path) -> dict[str, str | None]:
    pairs = (map(unquote, folder.partition("=")) for folder in path.parts[:-1])
    return {name: None if v == NO_VALUE else v for name, sign, v in pairs if sign and name}


@dataclass(frozen=True)
class _File:
    """`keys` are the columns that folder names such as `year=2024` stand for."""

    stamp: Stamp
    keys: dict[str, str | None]

    def whole(self) -> pl.DataFrame:
        with self._reading() as path:
            return self._with_keys(pl.read_parquet(path, glob=False, hive_partitioning=False))

    def columns(self) -> pl.DataFrame:
        with self._reading() as path:
            schema = pl.scan_parquet(path, glob=False, hive_partitioning=False).collect_schema()
        return self._with_keys(pl.DataFrame(schema=schema))

    def pieces(self) -> list[slice]:
        with self._reading() as path, _open(path) as file:
            if (top := next(file.iter_batches(256, use_threads=False), None)) is None:
                return []
            size = int(np.clip(PIECE * len(top) // max(top.nbytes, 1), 1, MOST_ROWS))
            return blocks(file.metadata.num_rows, size)

    def task(self, schema: pl.Schema, start: int, rows: Ints, columns: Sequence[str]) -> Call:
        return Call(partial(self._read, {name: schema[name] for name in columns}, start + rows))

    def _read(self, wanted: dict[str, pl.DataType], rows: Ints) -> pl.DataFrame:
        if not wanted or not len(rows):
            return pl.DataFrame(schema=wanted)
        distinct, places = np.unique(rows, return_inverse=True)
        with self._reading(), _Cursor.near(self.stamp, list(wanted), distinct) as cursor:
            found = self._with_keys(cursor.take(distinct))
            found = found.select(conformed(found.columns, wanted))
        if distinct[-1] - distinct[0] >= 2 * len(distinct):
            # Texts point into the buffers that they came in, and would keep all of those alive.
            found = pl.DataFrame.deserialize(io.BytesIO(found.serialize()))
        return found if np.array_equal(rows, distinct) else found[places]

    def _with_keys(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(
            pl.repeat(value, pl.len(), dtype=pl.String).alias(name)
            for name, value in self.keys.items()
            if name not in frame.columns
        )

    @contextmanager
    def _reading(self) -> Iterator[Path]:
        path = self.stamp.checked()
        try:
            yield path
        except (OSError, ValueError, NotImplementedError, pl.exceptions.PolarsError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InvalidData(f"{path} cannot be read as .parquet: {cause}") from error


def _open(path: Path) -> Any:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(path, buffer_size=2**18, pre_buffer=False)


class _Cursor:
    """A row group can be decoded only from its start, so the next read carries on from the last.

    `pyarrow.dataset`'s `take` starts again each time: a pass over one row group of 100,000 vectors
    took it 3.1 s against 0.24 s, and the gap grows with the group.
    """

    _idle: ClassVar[list["_Cursor"]] = []
    _lock = threading.Lock()

    def __init__(self, stamp: Stamp, columns: list[str]) -> None:
        self._what, self._file = (stamp, columns), _open(stamp.path)
        facts, names = self._file.metadata, self._file.schema_arrow.names
        sizes = [facts.row_group(group).num_rows for group in range(facts.num_row_groups)]
        self._ends = np.cumsum([0, *sizes])
        self._columns = [name for name in names if name in columns] or names[:1]
        self._batches: Iterator[Any] = iter(())
        self._batch: Any = None
        self._start = self._stop = self._end = 0  # of the batch, and the end of its row group

    @classmethod
    @contextmanager
    def near(cls, stamp: Stamp, columns: list[str], rows: Ints) -> Iterator["_Cursor"]:
        with cls._lock:
            fits = [c for c in cls._idle if c._what == (stamp, columns) and c._reaches(rows[0])]
            if cursor := max(fits, key=lambda cursor: cursor._start, default=None):
                cls._idle.remove(cursor)
        yield (cursor := cursor or cls(stamp, columns))
        # Each holds a page of every column: one for each thread will do, till its group is read.
        with cls._lock:
            if cursor._stop == cursor._end:
                done = cursor._what, cursor._end
                cls._idle[:] = [other for other in cls._idle if (other._what, other._end) != done]
            elif len(rows) > 1:
                cls._idle[:] = [*cls._idle, cursor][-threads() :]

    def _reaches(self, row: int) -> bool:
        return self._start <= row < self._end

    def take(self, rows: Ints) -> pl.DataFrame:
        """Rows in rising order."""
        parts = []
        while len(rows):
            self._advance(int(rows[0]))
            here, rows = np.split(rows, [np.searchsorted(rows, self._stop)])
            batch = pl.DataFrame(self._batch)
            parts.append(batch if len(here) == len(batch) else batch[here - self._start])
        return pl.concat(parts, rechunk=True)

    def _advance(self, row: int) -> None:
        if not self._reaches(row):
            group = int(np.searchsorted(self._ends, row, side="right")) - 1
            self._stop, self._end = self._ends[group : group + 2].tolist()
            self._batches = self._file.iter_batches(
                ROWS_AT_ONCE, [group], self._columns, use_threads=False
            )
        while self._stop <= row:
            self._batch = next(self._batches)
            self._start, self._stop = self._stop, self._stop + len(self._batch)
