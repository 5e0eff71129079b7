"""Rows that stay where they are, in files or on a cluster, and are read a piece at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from askless.base.arrays import Ints
from askless.base.executor import Call, Runner, itself
from askless.errors import InvalidData

Rows: TypeAlias = Any  # a Polars frame or a NumPy array
#: Makes the task that reads these rows of one piece, with these columns.
Piece: TypeAlias = Callable[[Ints, Sequence[str]], Call]


class Stored:
    """Stands in for a frame as far as its names and single columns go. An array has no names."""

    def __init__(self, pieces: Sequence[Piece], sizes: Sequence[int], columns: list[str]) -> None:
        self.columns, self.width = columns, len(columns)
        self.largest_piece = max(sizes, default=0)
        self._pieces, self._starts = pieces, np.cumsum([0, *sizes])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, name: str) -> pl.Series:
        """A whole column, such as that of the ids or the known labels."""
        column: pl.Series = self.read(np.arange(len(self)), Runner(), [name])[name]
        return column.rechunk()

    def read(self, positions: Ints, runner: Runner, columns: Sequence[str] | None = None) -> Rows:
        """The pieces are read side by side, and only the rows asked for are kept."""
        task = self.fetch(positions, columns)
        return task.function(*runner.map(itself, task.inputs))

    def fetch(self, positions: Ints, columns: Sequence[str] | None = None) -> Call:
        """One task that reads the pieces in turn."""
        names = self.columns if columns is None else columns
        homes = np.searchsorted(self._starts, positions, side="right") - 1
        groups, order = by_home(homes)
        reads = [self._pieces[h](positions[at] - self._starts[h], names) for h, at in groups]
        return Call(partial(joined, order), reads or [self._pieces[0](positions, names)])


def by_home(homes: Ints) -> tuple[list[tuple[int, Ints]], Ints | None]:
    """Each home with the places that have it, and the order in which `joined` puts those back."""
    order = np.argsort(homes, kind="stable")
    runs = np.split(order, np.flatnonzero(np.diff(homes[order])) + 1)
    is_sorted = (np.diff(homes) >= 0).all()
    groups: list[tuple[int, Ints]] = [(int(homes[run[0]]), run) for run in runs if len(run)]
    return groups, None if is_sorted else np.argsort(order)


def joined(order: Ints | None, *parts: Rows) -> Rows:
    rows: Rows = parts[0]
    if len(parts) > 1:
        is_frame = isinstance(rows, pl.DataFrame)
        rows = pl.concat(parts, rechunk=True) if is_frame else np.concatenate(parts)
    return rows if order is None else rows[order]


def common_schema(frames: Sequence[pl.DataFrame], name: str) -> pl.Schema:
    """The columns of all these pieces, each of a type that can hold all of its cells."""
    try:
        return pl.concat([frame.clear() for frame in frames], how="diagonal_relaxed").schema
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0]
        raise InvalidData(f"The parts of {name} have columns that do not fit: {cause}") from error


def conformed(have: Sequence[str], wanted: Mapping[str, Any]) -> list[pl.Expr]:
    places = {name: place for place, name in enumerate(have)}
    return [
        (pl.nth(places[name]) if name in places else pl.repeat(None, pl.len()))
        .cast(dtype)
        .alias(name)
        for name, dtype in wanted.items()
    ]


@dataclass(frozen=True)
class Stamp:
    """A file as it was when the job opened. Rows read from another version could be other rows."""

    path: Path
    size: int
    time: int

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        status = path.stat()
        return cls(path.absolute(), status.st_size, status.st_mtime_ns)

    def checked(self) -> Path:
        if not self.path.is_file():
            raise InvalidData(
                f"{self.path} is gone. It must stay in place while the job is open, and Dask's "
                "workers must see it under that path. No answer is lost."
            )
        if Stamp.of(self.path) != self:
            raise InvalidData(
                f"{self.path} has changed while the job was open. No answer is lost: open it again."
            )
        return self.path
