"""Gets at a table's rows: a few at once, or all of them in a pass."""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from askless.base.arrays import Ints
from askless.base.executor import Call
from askless.base.progress import track
from askless.tables.cluster import runner_for
from askless.tables.stored import Rows, by_home, joined
from askless.tables.table import Table

T = TypeVar("T")

ROWS_KEPT = 100_000


class Reader:
    """One row of a stored table costs a whole piece, so the rows that were taken are kept."""

    def __init__(self, table: Table, scheduler: str | None = None) -> None:
        self.table = table
        self.runner = runner_for(scheduler, is_dask=table.is_dask)
        self._lock = threading.Lock()
        self._kept: list[Rows] = []
        self._places: dict[int, tuple[int, int]] = {}

    def fetch(self, positions: Ints, columns: Sequence[str] | None = None) -> Call:
        """A task whose value is these rows, as a table in memory."""
        return self.table.fetch(positions, columns, elsewhere=self.runner.is_remote)

    def take(self, positions: Ints, *, keep: bool = True) -> Table:
        table = self.table
        if table.stored is None:
            return table.part(positions)
        with self._lock:
            if len(self._places) > ROWS_KEPT:
                self._kept, self._places = [], {}
            kept, places = self._kept, self._places
            found = [places.get(position, (-1, 0)) for position in positions.tolist()]
        homes, offsets = np.array(found, dtype=np.int64).reshape(-1, 2).T
        groups, order = by_home(homes)
        parts = [kept[home][offsets[at]] for home, at in groups if home >= 0]
        if len(lacking := positions[homes < 0]) or not parts:
            parts.insert(0, table.stored.read(lacking, self.runner))
            with self._lock:
                if keep:
                    places.update((p, (len(kept), i)) for i, p in enumerate(lacking.tolist()))
                    kept.append(parts[0])
        return table.holding(positions, joined(order, *parts))

    def scan(
        self, function: Callable[[Table], T], columns: Sequence[str] | None, title: str
    ) -> Iterator[T]:
        """`function` of one stretch of the table after another."""
        stretches = track(self.table.stretches(), title)
        tasks = (self.fetch(np.arange(rows.start, rows.stop), columns) for rows in stretches)
        return self.runner.map(function, tasks)
