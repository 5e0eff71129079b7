"""The cells of answered rows, kept in the job file so that a later job can learn from them."""

import io
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from askless.base.arrays import Ints, Matrix
from askless.base.executor import Call, given
from askless.base.text import some
from askless.errors import InvalidData
from askless.pool.pool import Pool
from askless.schema.options import Options
from askless.tables.stored import Piece, Stored
from askless.tables.table import Table

log = logging.getLogger("askless")

#: Down a chain of jobs, only the latest answers are handed on. More would slow every refit.
MOST_EXAMPLES = 10_000
#: Rows by their columns, or as a dense or a sparse matrix.
Cells = pl.DataFrame | Matrix


def cells_of(pool: Pool, rows: Ints) -> Cells:
    """What the models learn from, and nothing that is ignored. An image is kept by its path."""
    part = pool.take(rows)
    if part.matrix is not None:
        return part.matrix
    files = [c.files(part).alias(c.name) for c in pool.columns if c.kind == "image"]
    frame = pl.DataFrame([part.frame[name] for name in pool.learned_from]).with_columns(files)
    return frame.select(name for name in frame.columns if frame[name].dtype != pl.Object)


def packed(cells: Cells) -> tuple[str, Ints]:
    """The form, and the bytes of an Arrow or a NumPy file."""
    buffer = io.BytesIO()
    if isinstance(cells, pl.DataFrame):
        form = "frame"
        cells.write_ipc(buffer, compression="zstd")
    elif sparse.issparse(cells):
        form = "sparse"
        sparse.save_npz(buffer, cells)
    else:
        form = "dense"
        np.save(buffer, cells)
    return form, np.frombuffer(buffer.getvalue(), np.uint8)


def unpacked(form: str, content: Ints) -> Cells:
    buffer = io.BytesIO(content.tobytes())
    if form == "frame":
        return pl.read_ipc(buffer)
    return sparse.load_npz(buffer) if form == "sparse" else np.load(buffer, allow_pickle=False)


def stacked(parts: Sequence[Cells]) -> Cells:
    if all(isinstance(part, pl.DataFrame) for part in parts):
        return pl.concat(parts, how="diagonal_relaxed")
    return sparse.vstack(parts, "csr") if any(map(sparse.issparse, parts)) else np.vstack(parts)


def with_examples(pool: Pool, examples: Cells, options: Options, cache: Path | None) -> Pool:
    """A pool to learn on: these rows, then the examples."""
    table, name = pool.table, pool.table.name
    if table.matrix is None and isinstance(examples, pl.DataFrame):
        own = pool.learned_from
        if not (shared := [column for column in own if column in examples.columns]):
            raise InvalidData(
                f"{name} has none of the columns that the earlier job learned from "
                f"({', '.join(examples.columns[:6])}). Name them alike, or leave start_from out."
            )
        if lost := [column for column in examples.columns if column not in shared]:
            log.warning("The earlier job also learned from %s, which %s lacks.", some(lost), name)
        for column in (c.name for c in pool.columns if c.kind == "image" and c.name in shared):
            if lost := [file for file in examples[column] if file and not Path(file).is_file()]:
                raise InvalidData(
                    f"The earlier job keeps its images by their paths, and {lost[0]} is gone. Put "
                    "them back, or leave start_from out."
                )
        try:
            both = _followed_by(table, examples.select(shared), own)
        except pl.exceptions.PolarsError as error:
            raise InvalidData(
                f"The columns of {name} are unlike the earlier job's: {error}"
            ) from error
    elif (
        table.matrix is None
        or isinstance(examples, pl.DataFrame)
        or table.matrix.shape[1] != examples.shape[1]
    ):
        raise InvalidData(
            f"The rows of {name} have another form or width than the earlier job's. Give them "
            "alike, or leave start_from out."
        )
    else:
        both = _followed_by(table, examples, [])
    chosen = options.features and [n for n in options.features if n in both.frame.columns]
    options = replace(options, id=None, known=None, ignore=None, features=chosen)
    larger = Pool(replace(both, spellings=table.spellings), options, cache, pool.scheduler)
    larger.positions = np.append(pool.positions, np.arange(len(table), len(both)))
    return larger


def _followed_by(table: Table, examples: Cells, columns: list[str]) -> Table:
    """Rows on disk stay there, and a large array is not copied."""
    is_frame, is_dense = table.matrix is None, not sparse.issparse(table.matrix)
    is_large_array = not is_frame and is_dense and len(table) > table.block_rows
    if (table.stored is None and not is_large_array) or sparse.issparse(examples):
        whole = table.in_memory()
        if is_frame:
            own = pl.DataFrame([whole.frame[column] for column in columns])
            return Table(table.name, stacked([own, examples]), base=table.base)
        return Table(table.name, pl.DataFrame(), stacked([whole.matrix, examples]))
    last = stacked([_cells(table.part(np.arange(1), columns)), examples])[1:]
    kind = last.schema if isinstance(last, pl.DataFrame) else last.dtype

    def own_piece(start: int, rows: Ints, names: Sequence[str]) -> Call:
        return Call(partial(_as, kind), [table.fetch(start + rows, names, elsewhere=False)])

    def last_piece(rows: Ints, names: Sequence[str]) -> Call:
        return given(last[rows][list(names)] if isinstance(last, pl.DataFrame) else last[rows])

    stretches = table.stretches()
    pieces: list[Piece] = [partial(own_piece, stretch.start) for stretch in stretches]
    sizes = [stretch.stop - stretch.start for stretch in stretches]
    stored = Stored([*pieces, last_piece], [*sizes, len(last)], columns)
    both = Table(table.name, stored, stored=stored, is_dask=table.is_dask, base=table.base)
    if isinstance(last, pl.DataFrame):
        return both
    stand_in = np.broadcast_to(last[0], (len(stored), last.shape[1]))
    return replace(both, frame=pl.DataFrame(), matrix=stand_in)


def _cells(part: Table) -> Cells:
    return part.columns() if part.matrix is None else part.matrix


def _as(kind: Any, part: Table) -> Cells:
    """The part's cells, in the types that the examples fit too."""
    if isinstance(cells := _cells(part), pl.DataFrame):
        return cells.cast({name: kind[name] for name in cells.columns})
    return cells.astype(kind, copy=False)
