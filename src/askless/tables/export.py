"""Writes a table with its labels, a block at a time."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from askless.base.arrays import blocks
from askless.base.executor import Call, itself
from askless.base.progress import track
from askless.errors import InvalidOption
from askless.schema import limits
from askless.tables import cells, csv, files, json, parquet, ris, xlsx
from askless.tables.grid import Grid
from askless.tables.reader import Reader
from askless.tables.table import RESULT_COLUMNS, Table

#: The syntax of the formats whose rows can be written back from their own text.
SYNTAX = {".json": "json", ".jsonl": "json", ".ris": "ris"}
#: Enough rows to show whether a format can hold the columns' types.
TRIAL_ROWS = 16
#: The text of so many vectors is copied within the processor's cache, unlike that of a whole block.
VECTORS_AT_ONCE = 1024


def beside(frame: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    kept = [column for column in frame.get_columns() if column.name not in added.columns]
    return pl.DataFrame([*kept, *added.get_columns()])


def check(table: Table, path: Path) -> None:
    """Refuses a format that cannot hold these rows, before any question is spent."""
    if path.suffix.lower() == ".xlsx":
        xlsx.check_fits(len(table), 0, 0, xlsx.WRITE_ANOTHER)
        for rows in table.stretches():
            xlsx.fitted(table.part(np.arange(rows.start, rows.stop)).columns())
    top = table.part(np.arange(min(len(table), TRIAL_ROWS)))
    added = pl.DataFrame({name: [""] * TRIAL_ROWS for name in RESULT_COLUMNS})
    with tempfile.TemporaryDirectory() as folder:
        save(top, added[: len(top)], Path(folder, path.name), None)


def save(
    table: Table,
    added: pl.DataFrame,
    path: Path,
    scheduler: str | None,
    columns: Collection[str] | None = None,
) -> None:
    """All or nothing. `added` holds the result's columns; `columns` limits the table's own."""
    suffix, grid = path.suffix.lower(), table.grid or Grid(pl.DataFrame(), None)
    kept = [c for c in table.frame.columns if columns is None or c in columns]
    if suffix == ".ris" and not {"title", "abstract"} & set(map(str.lower, kept)):
        raise InvalidOption(
            f"{path.name}: only rows with a title or an abstract can be written as .ris."
        )
    # A row's own text holds every field, so it serves only if none is left out.
    is_whole = kept == grid.frame.columns and SYNTAX.get(suffix) == grid.syntax
    originals = grid.originals if is_whole else None
    if table.pandas is not None:
        table = Table(table.name, table.columns())
    reader = Reader(table, scheduler)

    def task(rows: slice) -> Call:
        texts = None if originals is None else originals[rows]
        encode = partial(_encode, suffix, columns, grid.repeats, added[rows], texts)
        return Call(encode, [reader.fetch(np.arange(rows.start, rows.stop))])

    tasks = map(task, track(table.stretches(), f"Writing {path.name}"))
    mixed = {name: true for name, true in grid.mixed.items() if name not in added.columns}
    try:
        with (
            closing(reader.runner.map(itself, tasks)) as parts,
            files.replacing(path) as draft,
        ):
            _join(parts, draft, grid.repeats, mixed)
    except (OSError, NotImplementedError, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InvalidOption(f"{path.name} cannot be written: {cause}") from error


def _encode(
    suffix: str,
    columns: Collection[str] | None,
    repeats: dict[str, str],
    added: pl.DataFrame,
    originals: pl.Series | None,
    part: Table,
) -> bytes | list[bytes] | pl.DataFrame:
    """A block of rows as `_join` takes it."""
    frame = beside(part.columns(), added)
    if columns is not None:
        frame = frame[[name for name in frame.columns if name in added or name in columns]]
    if suffix in (".csv", ".tsv"):
        for labels in frame[added.columns].select(pl.col(pl.String)):
            safe = {label: cells.defused(label) for label in labels.drop_nulls().unique()}
            frame = frame.with_columns(labels.replace(safe))
        is_first = part.origin is not None and part.origin[0] == 0
        header = [repeats.get(name, name) for name in frame.columns] if is_first else None
        rows = VECTORS_AT_ONCE if any(c.dtype.is_nested() for c in frame) else len(frame)
        separator = "\t" if suffix == ".tsv" else ","
        return [
            csv.encode_csv(frame[some], None if some.start else header, separator)
            for some in blocks(len(frame), rows)
        ]
    if suffix == ".ris":
        return "".join(ris.encode_ris(frame, originals)).encode()
    if originals is not None:
        return "".join(json.extend_objects(originals, added)).encode()
    if suffix in (".json", ".jsonl"):
        return json.encode_jsonl(frame)
    return parquet.storable(frame) if suffix == ".parquet" else frame


def _join(parts: Iterator[Any], path: Path, repeats: dict[str, str], mixed: dict[str, Any]) -> None:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        parquet.write_parquet(parts, path)
    elif suffix == ".xlsx":
        frame = next(parts)
        while len(frame) <= limits.SHEET_ROWS and (part := next(parts, None)) is not None:
            frame = frame.vstack(part)
        xlsx.write_xlsx(frame, [repeats.get(name, name) for name in frame.columns], path, mixed)
    else:
        texts = chain.from_iterable(parts) if suffix in (".csv", ".tsv") else parts
        with path.open("wb") as file:
            file.writelines(json.as_array(texts) if suffix == ".json" else texts)
