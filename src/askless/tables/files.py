"""Reads a pool from a file, and writes a table to one."""

import io
import json
import os
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from askless.errors import InvalidData, InvalidOption
from askless.schema import limits
from askless.tables import cells, xlsx
from askless.tables.csv import read_csv, read_text
from askless.tables.parquet import read_parquet, write_parquet

#: What SQLite and the cache keep beside a job file.
COMPANIONS = ("-cache", "-journal", "-wal", "-shm")

Mixed = Mapping[str, Sequence[Any]]


def _read_jsonl(path: Path, encoding: str | None) -> pl.DataFrame:
    rows = []
    for number, line in enumerate(io.StringIO(read_text(path, encoding), newline=None), start=1):
        if not line.strip():
            continue
        try:
            rows.append(json.loads(line))
        except json.JSONDecodeError as error:
            raise InvalidData(f"{path}, line {number}: not JSON ({error.msg}).") from error
        except RecursionError:
            raise InvalidData(f"{path}, line {number}: nested too deeply. Flatten it.") from None
        if not isinstance(rows[-1], dict):
            raise InvalidData(f"{path}, line {number}: each line must be one JSON object.")
    return cells.frame_of(rows, path)


READERS: dict[str, Callable[[Path, str | None], Any]] = {
    ".csv": read_csv,
    ".tsv": read_csv,
    ".xlsx": lambda path, _: xlsx.read_xlsx(path),
    ".parquet": lambda path, _: read_parquet(path.parent, [path]),
    ".jsonl": _read_jsonl,
    ".ndjson": _read_jsonl,
    ".npy": lambda path, _: np.load(path, mmap_mode="r", allow_pickle=False),
}


def read(path: Path, encoding: str | None = None) -> Any:
    """A grid, a Polars frame, a memory-mapped array, or the pieces of a large Parquet file."""
    suffix = path.suffix.lower()
    if not os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises on a very long name)
        hint = "" if suffix in READERS else " To give a text as a row, put it in a list."
        raise InvalidData(f"There is no file {path!s:.200}.{hint}")
    if suffix not in READERS:
        raise InvalidData(f"{path}: askless reads {', '.join(READERS)} files. Save it as one.")
    try:
        return READERS[suffix](path, encoding)
    except InvalidData:
        raise
    except (
        OSError,
        EOFError,
        LookupError,
        ValueError,
        TypeError,
        pl.exceptions.PolarsError,
    ) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InvalidData(f"{path} cannot be read as {suffix}: {cause}") from error


def _csv(frame: pl.DataFrame, is_first: bool, separator: str = ",") -> bytes:
    cells.spelled_out(frame, nested=True).write_csv(
        buffer := io.BytesIO(), separator=separator, include_header=is_first
    )
    return buffer.getvalue()


def _jsonl(frame: pl.DataFrame, *_: object) -> bytes:
    cells.spelled_out(frame, nested=False).write_ndjson(buffer := io.BytesIO())
    return buffer.getvalue()


def _join_text(parts: Iterator[bytes], path: Path, _: Mixed) -> None:
    with path.open("wb") as file:
        file.writelines(parts)


def _join_xlsx(parts: Iterator[pl.DataFrame], path: Path, mixed: Mixed) -> None:
    frames, rows = [], 0
    while rows <= limits.SHEET_ROWS and (part := next(parts, None)) is not None:
        frames.append(part)
        rows += len(part)
    xlsx.write_xlsx(pl.concat(frames), path, mixed)


#: For each format: how a block of rows is encoded, and how the blocks are joined in a file.
WRITERS: dict[str, tuple[Callable[..., Any], Callable[[Any, Path, Mixed], None]]] = {
    ".csv": (_csv, _join_text),
    ".tsv": (lambda frame, is_first: _csv(frame, is_first, "\t"), _join_text),
    ".xlsx": (lambda frame, *_: frame, _join_xlsx),
    ".parquet": (lambda frame, *_: frame, lambda parts, path, _: write_parquet(parts, path)),
    ".jsonl": (_jsonl, _join_text),
}


def refuse_overwriting(path: Path, source: Path | None, job: Path | None) -> None:
    kept = [("input", source), ("job file", job)]
    kept += [("job's own file", Path(f"{job}{ending}")) for ending in COMPANIONS if job]
    for role, other in kept:
        if other is not None and _same_file(path, other):
            raise InvalidOption(
                f"{path} is the {role}, which is never overwritten. Choose another."
            )


def check_destination(
    path: Path, source: Path | None, job: Path | None, suffixes: Collection[str] = WRITERS
) -> None:
    """Refuses a path that cannot or must not be written, before any question is spent."""
    refuse_overwriting(path, source, job)
    if source and path.suffix.lower() == ".parquet" and source.resolve() in path.resolve().parents:
        raise InvalidOption(f"{path} would become part of the input {source}. Write it elsewhere.")
    if path.suffix.lower() not in suffixes:
        raise InvalidOption(f"{path}: the name must end in one of {', '.join(suffixes)}.")
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InvalidOption(
            f"{path} cannot be written. Name a file in a folder that you can write."
        )


def _same_file(a: Path, b: Path) -> bool:
    return (
        a.samefile(b) if a.exists() and b.exists() else os.path.realpath(a) == os.path.realpath(b)
    )


def encode(frame: pl.DataFrame, path: Path, *, added: str, is_first: bool) -> Any:
    """A block of rows as `join` takes it. No cell of the column `added` can run as a formula."""
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv") and frame[added].dtype == pl.String:
        safe = {label: cells.defused(label) for label in frame[added].drop_nulls().unique()}
        frame = frame.with_columns(frame[added].replace(safe))
    return WRITERS[suffix][0](frame, is_first)


def join(parts: Iterator[Any], path: Path, mixed: Mixed) -> None:
    """Writes all or nothing. A sheet takes the cells of the `mixed` columns from there."""
    try:
        with replacing(path) as draft:
            WRITERS[path.suffix.lower()][1](parts, draft, mixed)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InvalidOption(f"{path} cannot be written: {error}") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the place of `path`, with its permissions, once it is whole."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".askless-") as folder:
        draft = Path(folder, path.name)
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
