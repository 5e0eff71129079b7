"""What existing models say of some rows, in the job's class numbers."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from askless.base.arrays import Floats, Ints
from askless.pool.predicted import Predicted, read_predicted, read_scores
from askless.schema.options import Options
from askless.schema.questions import UNKNOWN, Label
from askless.tables.table import Table

log = logging.getLogger("askless")

Numbering = Callable[[Label], int | None]


@dataclass(frozen=True)
class Advice:
    """`votes` is rows × models, `UNKNOWN` where one abstains.

    `sureness` is the rank of the first model's score on a normal scale, or NaN.
    """

    votes: Ints
    sureness: Floats

    def __len__(self) -> int:
        return len(self.votes)

    def __getitem__(self, rows: Ints | slice) -> "Advice":
        return Advice(self.votes[rows], self.sureness[rows])


class AdviceReader:
    """Reads the pool's table or another. Scores count only by their rank among the pool's."""

    def __init__(self, pool: Table, options: Options, number_of: Numbering) -> None:
        self._options, self._number_of = options, number_of
        scores = read_scores(pool, options.scores)
        self._scores = np.sort(scores[~np.isnan(scores)])

    def __call__(self, table: Table) -> Advice:
        votes = list(map(self._votes, read_predicted(table, self._options)))
        scores = read_scores(table, self._options.scores)
        below, up_to = (np.searchsorted(self._scores, scores, side) for side in ("left", "right"))
        sureness = ndtri((below + up_to + 1) / (2 * len(self._scores) + 2))
        return Advice(np.column_stack(votes), np.where(np.isnan(scores), np.nan, sureness))

    def _votes(self, column: Predicted) -> Ints:
        """Only rows from outside the pool can hold a class that the job has never met."""
        numbers = [None if label is None else self._number_of(label) for label in column.labels]
        for label, number in zip(column.labels, numbers, strict=True):
            if label is not None and number is None:
                log.warning("%r is no class of this job, so it counts as no prediction.", label)
        return np.array([UNKNOWN if n is None else n for n in numbers], np.int32)[column.places]
