"""A pool's numbers in their own units, so that a rule about them can be put into words."""

import logging
from dataclasses import dataclass

import numpy as np

from askless.base.arrays import Floats
from askless.base.text import some
from askless.errors import InvalidData, InvalidOption
from askless.features.columns import Column
from askless.pool.pool import Pool
from askless.tables.cells import EXACT_IN_A_FLOAT
from askless.tables.table import Table

log = logging.getLogger("askless")

MAX_COLUMNS = 1000


@dataclass(frozen=True)
class NumberColumns:
    """Reads points from any table. `purpose` names the option that needs them, for messages."""

    columns: list[Column]
    names: list[str]
    purpose: str

    def of(self, table: Table) -> Floats:
        if self.columns:
            points = np.hstack([column.numbers(table) for column in self.columns], dtype=float)
        elif table.matrix is not None and table.matrix.shape[1] == len(self.names):
            points = np.asarray(table.dense(slice(None)), dtype=float)
        else:
            raise InvalidData(f"The new rows must be an array of {len(self.names)} columns.")
        if not np.isfinite(points).all():
            row, column = np.argwhere(~np.isfinite(points))[0]
            raise InvalidData(
                f"{table.place(int(row))}, column {self.names[column]!r}: {self.purpose} needs a "
                "finite number in every row. Fill it in, or drop the assumption."
            )
        return points


class Coordinates:
    """The pool's `points`, and the `reader` that made them."""

    def __init__(self, pool: Pool, purpose: str, *, single: bool) -> None:
        table, self._purpose = pool.table, purpose
        self._columns = [column for column in pool.columns if column.kind in ("number", "vector")]
        if table.matrix is not None:
            self.names = [f"x{i}" for i in range(table.matrix.shape[1])]
        else:
            self.names = [
                column.name if column.kind == "number" else f"{column.name}[{i}]"
                for column in self._columns
                for i in range(column.width)
            ]
        if not 1 <= len(self.names) <= (1 if single else MAX_COLUMNS):
            need = "one column" if single else f"1 to {MAX_COLUMNS:,} columns"
            have = self.describe() if self.names else "none"
            way_out = "Choose with features" if table.matrix is None else "Pass only those"
            raise InvalidOption(
                f"{purpose} needs {need} of numbers; {table.name} has {have}. {way_out}."
            )
        self.reader = NumberColumns(self._columns, self.names, purpose)
        self.points = self.reader.of(table)[pool.positions]
        self._refuse_rounded(table)
        if unused := [c.name for c in pool.columns if c.kind in ("category", "text", "date")]:
            log.warning(
                "%s reads only numbers, and so assumes that %s cannot change a label.",
                purpose,
                some(unused),
            )

    def _refuse_rounded(self, table: Table) -> None:
        """Floats merge neighbouring whole numbers as large as nanosecond timestamps."""
        if table.matrix is not None:
            whole = [table.matrix.dtype.kind in "iu"] * len(self.names)
        else:
            types = [table.frame[c.name].dtype for c in self._columns for _ in range(c.width)]
            whole = [not (dtype.is_float() or dtype.is_nested()) for dtype in types]
        huge = np.flatnonzero((np.abs(self.points).max(axis=0) > EXACT_IN_A_FLOAT) & whole)
        if len(huge):
            raise InvalidData(
                f"{table.name}, column {self.names[huge[0]]!r}: {self._purpose} cannot tell whole "
                "numbers above 2**53 apart. Subtract the smallest, or use a coarser unit."
            )

    def describe(self) -> str:
        return some(self.names)
