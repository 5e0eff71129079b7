"""Writes a table with its labels, a block at a time."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from askless.base.progress import track
from askless.base.tasks import Call, given
from askless.tables import files
from askless.tables.reader import Reader
from askless.tables.table import RESULT_COLUMNS, Table


def beside(frame: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    kept = [column for column in frame.get_columns() if column.name not in added.columns]
    return pl.DataFrame([*kept, *added.get_columns()])


def save(table: Table, added: pl.DataFrame, path: Path, scheduler: str | None) -> None:
    """All or nothing. `added` holds the result's columns."""
    encode, mixed = partial(_encode, path), table.grid.mixed if table.grid else {}
    mixed = {name: cells for name, cells in mixed.items() if name not in added.columns}
    if table.pandas is not None or mixed:
        table = Table(table.name, table.columns())
    reader = Reader(table, scheduler)
    tasks = (
        Call(_both, [reader.fetch(np.arange(rows.start, rows.stop)), given(added[rows])])
        for rows in track(table.stretches(), f"Writing {path.name}")
    )
    with closing(reader.runner), closing(reader.runner.map(encode, tasks)) as parts:
        files.join(parts, path, mixed)


def _both(part: Table, added: pl.DataFrame) -> tuple[pl.DataFrame, bool]:
    assert part.origin is not None
    return beside(part.columns(), added), bool(part.origin[0] == 0)


def _encode(path: Path, block: tuple[pl.DataFrame, bool]) -> Any:
    return files.encode(block[0], path, added=RESULT_COLUMNS[0], is_first=block[1])
