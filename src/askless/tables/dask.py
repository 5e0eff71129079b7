"""A Dask array or frame as a table, with a piece for each of its partitions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from askless.base.arrays import Ints
from askless.base.executor import Call, itself
from askless.errors import InvalidData
from askless.tables import hashing
from askless.tables.cells import frame_of_pandas
from askless.tables.cluster import runner_for
from askless.tables.stored import Rows, Stored, common_schema, conformed
from askless.tables.table import Table

NAME = "the data"
SPOT_CHECKS = 32


def from_dask(data: Any, scheduler: str | None) -> Table:
    """Computes each partition once, to learn its size, its columns and how to recognise it."""
    if not hasattr(data, "chunks"):
        return _from_frame(data.to_frame() if data.ndim == 1 else data, scheduler)
    if data.dtype.kind not in "biuf" or data.ndim == 0:
        raise InvalidData(
            f"A Dask array must hold rows of numbers, not {data.dtype}. Use a Dask frame."
        )
    if np.isnan(data.shape).any():
        data = data.copy().compute_chunk_sizes()
    data = data.rechunk(dict.fromkeys(range(1, data.ndim), -1))
    data = data.reshape(len(data), int(np.prod(data.shape[1:])))
    if not data.size:
        return Table(NAME, pl.DataFrame())
    parts = _culled(data.rechunk({1: -1}).to_delayed().ravel())
    prints = _on_each(_fingerprint, parts, scheduler)
    pieces = [partial(_piece, *pair, None, None) for pair in zip(parts, prints, strict=True)]
    stored = Stored(pieces, [rows for rows, _ in prints], [])
    return Table(NAME, pl.DataFrame(), data, stored=stored, is_dask=True)


def _from_frame(data: Any, scheduler: str | None) -> Table:
    parts = _culled(data.to_delayed())
    prints, tops, indexes = zip(*_on_each(_describe, parts, scheduler), strict=True)
    index, key = indexes[0].append(list(indexes[1:])), None
    schema = dict(common_schema(tops, NAME))
    # Partitions that were read from files each count from 0, and such an index names no row.
    if index.is_unique and not np.array_equal(index, np.arange(len(index))):
        key = str(index.name or "index")
        while key in schema:
            key += "_"
        schema = {key: frame_of_pandas(index.to_frame()).dtypes[0], **schema}
    pieces = [partial(_piece, *pair, schema, key) for pair in zip(parts, prints, strict=True)]
    stored = Stored(pieces, [rows for rows, _ in prints], list(schema))
    return Table(NAME, stored, stored=stored, key=key, is_dask=True)


def _culled(parts: Sequence[Any]) -> list[Any]:
    """Each with only its own share of the graph, which is sent anew with every task."""
    from dask.delayed import Delayed
    from dask.optimization import cull

    graph = dict(parts[0].dask)
    return [Delayed(part.key, cull(graph, [part.key])[0]) for part in parts]  # type: ignore[no-untyped-call]


def _on_each(function: Callable[[Any], Any], parts: list[Any], scheduler: str | None) -> list[Any]:
    tasks = (Call(itself, [part]) for part in parts)
    return list(runner_for(scheduler, is_dask=True).map(function, tasks))


def _describe(part: Any) -> tuple[tuple[int, bytes], pl.DataFrame, Any]:
    return _fingerprint(part), frame_of_pandas(part).clear(), part.index.to_flat_index()


def _fingerprint(part: Any) -> tuple[int, bytes]:
    """A partition's size, and the hashes of a few of its rows."""
    if not hasattr(part, "iloc") and not isinstance(part, np.ndarray):
        raise InvalidData(f"A Dask array's chunks must be NumPy arrays, not {type(part).__name__}.")
    if not len(part):
        return 0, b""
    spots = np.linspace(0, len(part) - 1, SPOT_CHECKS).astype(int)
    if hasattr(part, "iloc"):
        table = Table(NAME, frame_of_pandas(part.iloc[spots]))
    else:
        table = Table(NAME, pl.DataFrame(), part[spots])
    return len(part), hashing.contents(table, table.frame.columns).tobytes()


def _piece(
    part: Any,
    seen: tuple[int, bytes],
    schema: dict[str, Any] | None,
    key: str | None,
    rows: Ints,
    columns: Sequence[str],
) -> Call:
    wanted = None if schema is None else {name: schema[name] for name in columns}
    return Call(partial(_read, seen, wanted, key, rows), [part])


def _read(
    seen: tuple[int, bytes], wanted: dict[str, Any] | None, key: str | None, rows: Ints, part: Any
) -> Rows:
    if _fingerprint(part) != seen:
        raise InvalidData(
            "A Dask partition gave other rows, or another order, when it was computed again, so "
            "answers could land on the wrong rows. Write the data to Parquet, and pass that folder."
        )
    if wanted is None:
        return part[rows]
    part = part.iloc[rows, [str(name) in wanted for name in part.columns]]
    if key in wanted:
        part = part.assign(**{key: part.index.to_flat_index()})
    frame = frame_of_pandas(part)
    return frame.select(conformed(frame.columns, wanted))
