"""Which files can be read and written, and how one is replaced safely."""

import os
import secrets
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import rmtree
from typing import Any

import numpy as np
import polars as pl

from askless.errors import AsklessError, InvalidData, InvalidOption
from askless.tables import csv, json, ris, xlsx
from askless.tables.grid import Grid
from askless.tables.parquet import read_parquet
from askless.tables.text import format_of, read_text

#: What SQLite and the cache keep beside a job file.
COMPANIONS = ("-cache", "-journal", "-wal", "-shm")


def _read_txt(text: str, path: Path) -> Grid:
    """PubMed and several publishers export references as .txt."""
    return (ris.read_references if ris.START.match(text.lstrip()) else csv.read_lines)(text, path)


#: These take the decoded text, so their files may be gzipped.
TEXT_READERS: dict[str, Callable[[str, Path], Grid]] = {
    ".csv": csv.read_csv,
    ".tsv": csv.read_csv,
    ".tab": csv.read_csv,
    ".txt": _read_txt,
    ".json": json.read_json,
    ".jsonl": json.read_jsonl,
    ".ndjson": json.read_jsonl,
    ".ris": ris.read_references,
    ".nbib": ris.read_references,
}
BINARY_READERS: dict[str, Callable[[Path], Any]] = {
    ".xlsx": xlsx.read_xlsx,
    ".parquet": lambda path: read_parquet(path.parent, [path]),
    ".npy": lambda path: np.load(path, mmap_mode="r", allow_pickle=False),
}
READERS = (*TEXT_READERS, *BINARY_READERS)
#: The formats that can hold any table, and all that can be written.
WRITERS = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")
OUTPUTS = (*WRITERS, ".json", ".ris")


def read(path: Path, encoding: str | None = None) -> Any:
    """A grid, a Polars frame, a memory-mapped array, or the pieces of a large Parquet file."""
    suffix = format_of(path)
    if not os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises on a very long name)
        hint = "" if suffix in READERS else " To give a text as a row, put it in a list."
        raise InvalidData(f"There is no file {path!s:.200}.{hint}")
    if suffix not in TEXT_READERS and path.suffix.lower() not in BINARY_READERS:
        raise InvalidData(f"{path}: askless reads {', '.join(READERS)} files. Save it as one.")
    try:
        if suffix in TEXT_READERS:
            return TEXT_READERS[suffix](read_text(path, encoding), path)
        return BINARY_READERS[suffix](path)
    except AsklessError:
        raise
    except (
        OSError,
        EOFError,
        ValueError,
        TypeError,
        zlib.error,
        pl.exceptions.PolarsError,
    ) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InvalidData(f"{path} cannot be read as {suffix}: {cause}") from error


def refuse_overwriting(path: Path, source: Path | None, job: Path | None) -> None:
    kept = [("input", source), ("job file", job)]
    kept += [("job's own file", Path(f"{job}{ending}")) for ending in COMPANIONS if job]
    for role, other in kept:
        if other is not None and _same_file(path, other):
            raise InvalidOption(
                f"{path} is the {role}, which is never overwritten. Choose another."
            )


def check_destination(
    path: Path, source: Path | None, job: Path | None, suffixes: Collection[str] = OUTPUTS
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


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the place of `path`, with its permissions, once it is whole."""
    # On Windows, files from `tempfile`'s folders keep an owner-only ACL wherever they move. On
    # other systems the folder hides the draft until it has the permissions of the file it replaces.
    folder = path.with_name(f".askless-{secrets.token_hex(8)}")
    folder.mkdir(0o777 if os.name == "nt" else 0o700)
    try:
        yield (draft := folder / path.name)
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        rmtree(folder, ignore_errors=True)
