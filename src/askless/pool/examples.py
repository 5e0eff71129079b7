"""The cells of answered rows, kept in the job file so that a later job can learn from them."""

import io
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from askless.base.arrays import Ints, Matrix
from askless.base.text import some
from askless.errors import InvalidData
from askless.pool.pool import Pool
from askless.schema.options import Options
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
    """A pool to learn on: these rows, then the examples. It is held in memory."""
    table, name = pool.table.in_memory(), pool.table.name
    if table.matrix is None and isinstance(examples, pl.DataFrame):
        own = pl.DataFrame([table.frame[column] for column in pool.learned_from])
        if not (shared := [column for column in own.columns if column in examples.columns]):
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
            both = Table(name, stacked([own, examples.select(shared)]), base=table.base)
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
        both = Table(name, pl.DataFrame(), stacked([table.matrix, examples]))
    chosen = options.features and [n for n in options.features if n in both.frame.columns]
    options = replace(options, id=None, known=None, ignore=None, features=chosen)
    larger = Pool(replace(both, spellings=table.spellings), options, cache, pool.scheduler)
    larger.positions = np.append(pool.positions, np.arange(len(table), len(both)))
    return larger
