"""What a job needs of a learner.

A fit depends on its evidence and the seed alone. So undoing, correcting and resuming need nothing
from a learner, and looking at a result changes no later question.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from askless.arrays import Floats, Ints, Mask
from askless.pool.table import Table


@dataclass(frozen=True)
class Recollection:
    """Memos that the learner left after `seen` answers, and the labels that then came."""

    memos: Floats
    labels: Ints
    seen: int


@dataclass(frozen=True)
class Evidence:
    """The answered rows, oldest first: all that a learner ever sees of the truth.

    `sought` is the class to be found if the goal is recall, and `UNKNOWN` until it has a number.
    """

    rows: Ints
    labels: Ints
    past: Sequence[Recollection]
    sought: int | None


@dataclass(frozen=True)
class Belief:
    """Per row: a label, the chance that it is wrong, and the chance of the sought class.

    `inferred` marks the labels that follow from the answers under a stated assumption.
    """

    labels: Ints
    doubt: Floats
    sought: Floats
    inferred: Mask


class Fit(Protocol):
    def judge(self, rows: Ints) -> Belief:
        """Labels are `UNKNOWN` until there is an answer to go by."""

    def propose(self, rows: Ints, count: int) -> tuple[Ints, Floats]:
        """From 1 to `count` different rows out of `rows`, and a memo to be kept with each."""

    def likely(self, row: int, count: int) -> Ints:
        """Up to `count` classes that the row may well have."""

    def predict(self, table: Table) -> Ints:
        """Labels for rows from outside the pool."""


class Learner(Protocol):
    def fit(self, evidence: Evidence) -> Fit: ...
