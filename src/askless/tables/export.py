"""Writes a table with its labels, a block at a time."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from askless.base.executor import Call, itself
from askless.base.progress import track
from askless.tables import files
from askless.tables.reader import Reader
from askless.tables.table import RESULT_COLUMNS, Table


def beside(frame: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    kept = [column for column in frame.get_columns() if column.name not in added.columns]
    return pl.DataFrame([*kept, *added.get_columns()])


def save(table: Table, added: pl.DataFrame, path: Path, scheduler: str | None) -> None:
    """All or nothing. `added` holds the result's columns."""
    mixed = table.grid.mixed if table.grid else {}
    mixed = {name: cells for name, cells in mixed.items() if name not in added.columns}
    if table.pandas is not None or mixed:
        table = Table(table.name, table.columns())
    reader = Reader(table, scheduler)
    tasks = (
        Call(partial(_encode, path, added[rows]), [reader.fetch(np.arange(rows.start, rows.stop))])
        for rows in track(table.stretches(), f"Writing {path.name}")
    )
    with closing(reader.runner), closing(reader.runner.map(itself, tasks)) as parts:
        files.join(parts, path, mixed)


def _encode(path: Path, added: pl.DataFrame, part: Table) -> Any:
    assert part.origin is not None
    frame = beside(part.columns(), added)
    return files.encode(frame, path, added=RESULT_COLUMNS[0], is_first=bool(part.origin[0] == 0))
