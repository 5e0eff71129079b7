"""Existing models' predictions as votes, in the job's class numbers."""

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
class Votes:
    """`classes` is rows × models, `UNKNOWN` where one abstains.

    `scores` is the first model's confidence, rank-transformed to a standard normal, or NaN.
    """

    classes: Ints
    scores: Floats

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, rows: Ints | slice) -> "Votes":
        return Votes(self.classes[rows], self.scores[rows])


class VoteReader:
    """Reads the pool's table or another. Scores count only by their rank among the pool's."""

    def __init__(self, pool: Table, options: Options, number_of: Numbering) -> None:
        self._options, self._number_of = options, number_of
        scores = read_scores(pool, options.scores)
        self._scores = np.sort(scores[~np.isnan(scores)])

    def __call__(self, table: Table) -> Votes:
        votes = list(map(self._votes, read_predicted(table, self._options)))
        scores = read_scores(table, self._options.scores)
        below, up_to = (np.searchsorted(self._scores, scores, side) for side in ("left", "right"))
        normal = ndtri((below + up_to + 1) / (2 * len(self._scores) + 2))
        return Votes(np.column_stack(votes), np.where(np.isnan(scores), np.nan, normal))

    def _votes(self, column: Predicted) -> Ints:
        """Only rows from outside the pool can hold a class that the job has never met."""
        numbers = [None if label is None else self._number_of(label) for label in column.labels]
        for label, number in zip(column.labels, numbers, strict=True):
            if label is not None and number is None:
                log.warning("%r is no class of this job, so it counts as no prediction.", label)
        return np.array([UNKNOWN if n is None else n for n in numbers], np.int32)[column.places]
