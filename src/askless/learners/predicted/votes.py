"""Existing models' predictions as votes, in the job's class numbers."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from askless.base.arrays import Floats, Ints, blocks
from askless.pool.predicted import Predicted, predicted_classes, read_predicted, read_scores
from askless.schema.classes import Classes
from askless.schema.options import Options
from askless.schema.questions import UNKNOWN, Label
from askless.tables.table import Table

log = logging.getLogger("askless")

Numbering = Callable[[Label], int | None]

# Up to so many quantiles stand for the pool's scores, which keeps a saved model small.
QUANTILES = 100_000


@dataclass(frozen=True)
class Votes:
    """`classes` is rows × models, `UNKNOWN` where one abstains.

    `scores` is the first model's confidence, rank-transformed to a standard normal, or NaN.
    """

    classes: Ints
    scores: Floats

    @classmethod
    def none(cls, rows: int) -> "Votes":
        return cls(np.zeros((rows, 0), np.int32), np.full(rows, np.nan))

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, rows: Ints | slice) -> "Votes":
        return Votes(self.classes[rows], self.scores[rows])

    def widened(self, models: int) -> "Votes":
        """With more models, which abstain."""
        more = (0, 0), (0, models - self.classes.shape[1])
        return Votes(np.pad(self.classes, more, constant_values=UNKNOWN), self.scores)

    def plurality(self) -> Ints:
        """Each row's commonest vote. A tie goes to the earlier model."""
        winners = np.empty(len(self), self.classes.dtype)
        for block in blocks(len(self), 1024):
            classes = self.classes[block]
            support = (classes[:, :, None] == classes[:, None]).sum(axis=2) * (classes != UNKNOWN)
            winners[block] = classes[np.arange(len(classes)), support.argmax(axis=1)]
        return winners


def normal_scores(scores: Floats, among: Floats) -> Floats:
    """The ranks of `scores` `among` sorted others, as quantiles of a standard normal.

    >>> normal_scores(np.array([0.5, 0.9, np.nan]), np.array([0.1, 0.5, 0.9])).round(2)
    array([0.  , 0.67,  nan])
    """
    below, up_to = (np.searchsorted(among, scores, side) for side in ("left", "right"))
    return np.where(np.isnan(scores), np.nan, ndtri((below + up_to + 1) / (2 * len(among) + 2)))


class VoteReader:
    """Reads the pool's table or another. Scores count only by their rank among the pool's."""

    def __init__(self, pool: Table, scores: Floats, options: Options, number_of: Numbering) -> None:
        # Only these, since a saved model holds them.
        self._options = Options(
            predicted=options.predicted, scores=options.scores, classes=options.classes
        )
        self.columns = options.predicted or []
        named = [*predicted_classes(pool, options), *(options.classes or [])]
        self._numbered = [(label, n) for label in named if (n := number_of(label)) is not None]
        scores = np.sort(scores[~np.isnan(scores)])
        self._scores = scores[:: 1 + len(scores) // QUANTILES]

    def __call__(self, table: Table) -> Votes:
        if not self.columns:
            return Votes.none(len(table))
        votes = list(map(self._votes, read_predicted(table, self._options)))
        scores = normal_scores(read_scores(table, self._options.scores), self._scores)
        return Votes(np.column_stack(votes), scores)

    def _votes(self, column: Predicted) -> Ints:
        """Only rows from outside the pool can hold a class that no model predicted in it."""
        classes = Classes()
        known = {classes.add(label): number for label, number in self._numbered}
        numbers = [UNKNOWN] * len(column.labels)
        for place, label in enumerate(column.labels):
            if label is not None and (code := classes.find(label)) is not None:
                numbers[place] = known[code]
            elif label is not None:
                log.warning(
                    "%r was never predicted in this job, so it counts as no prediction.", label
                )
        return np.array(numbers, np.int32)[column.places]
