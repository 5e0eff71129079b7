"""What a job needs of a learner.

A fit depends on its evidence and the seed alone. So undoing, correcting and resuming need nothing
from a learner, and looking at a result changes no later question.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from askless.base.arrays import Floats, Ints, Mask
from askless.schema.questions import ALONE, UNKNOWN
from askless.tables.table import Table


@dataclass(frozen=True)
class Recollection:
    """Memos that the learner left about `rows` after `seen` answers, and the labels that came."""

    memos: Floats
    labels: Ints
    seen: int
    rows: Ints


@dataclass(frozen=True)
class Votes:
    """A helper's labels as they came, `UNKNOWN` where it abstained; and its confidence or NaN."""

    rows: Ints
    labels: Ints
    confidence: Floats


@dataclass(frozen=True)
class Evidence:
    """All that a learner ever sees of the truth.

    `log` has a line for each answer, oldest first: a row, `ALONE` and its class; or two rows and
    whether the first is at least as positive (1 or 0). The answer may also be `SKIPPED`.
    `positive` is a class, `UNKNOWN` until it has a number. With `seeking` its rows are to be found.
    The `pending` rows have been asked about, and their answers are on the way.
    """

    log: Ints
    past: Sequence[Recollection] = ()
    positive: int = UNKNOWN
    seeking: bool = False
    pending: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    #: For each declared class, its name and any description.
    names: Mapping[int, str] = field(default_factory=dict)
    helped: Votes | None = None

    @cached_property
    def _labelled(self) -> Ints:
        return np.asarray(self.log[(self.log[:, 1] == ALONE) & (self.log[:, 2] >= 0)])

    @property
    def rows(self) -> Ints:
        return self._labelled[:, 0]

    @property
    def labels(self) -> Ints:
        return self._labelled[:, 2]

    @cached_property
    def comparisons(self) -> Ints:
        return np.asarray(self.log[self.log[:, 1] != ALONE])


@dataclass(frozen=True)
class Belief:
    """Per row: a label, the chance that it is wrong, and when seeking, that it is positive.

    `learnable` is how fast more answers would lower doubt, if 1 is the default learner's pace.
    """

    labels: Ints
    doubt: Floats
    sought: Floats
    learnable: float = 1.0


@dataclass(frozen=True)
class Contenders:
    """Per row: its few likeliest classes, best first, and the logarithms of their chances."""

    classes: Ints
    log_chances: Floats


@dataclass(frozen=True)
class Proposal:
    """Rows to label, with a memo to be kept for each, and pairs of rows to compare."""

    rows: Ints
    memos: Floats
    pairs: Sequence[tuple[int, int]] = ()


class Theory(Protocol):
    """An assumed shape that the answers still allow. It chooses its questions one at a time."""

    @property
    def question(self) -> tuple[int, ...]:
        """One row or two; empty once no answer could narrow the shape further."""

    @property
    def settled(self) -> bool:
        """Whether an audit may be cheaper than the questions that are left."""

    @property
    def positive(self) -> int:
        """The class that the rule describes, `UNKNOWN` before it is seen."""

    def inferred(self) -> Mask:
        """Per row of the pool: whether the shape forces the label that `judge` gives it."""

    def rule(self) -> str: ...


class Predictor(Protocol):
    """Holds only data, and no pool. Its classes and attributes are the format of a saved model."""

    def predict(self, table: Table) -> Belief: ...


class Fit(Protocol):
    @property
    def theory(self) -> Theory | None: ...

    @property
    def conflict(self) -> Sequence[int]:
        """Lines of the log that together refute the assumed shape."""

    def judge(self, rows: Ints) -> Belief:
        """Labels are `UNKNOWN` until there is an answer to go by."""

    def propose(self, rows: Ints, count: int) -> Proposal:
        """New questions about `rows`: at least one, and no more than `count` labels would cost."""

    def likely(self, row: int, count: int) -> Ints:
        """Up to `count` classes that the row may well have."""

    def predict(self, table: Table) -> Ints:
        """Labels for rows from outside the pool."""

    def predictor(self) -> Predictor: ...


class Learner(Protocol):
    def check(self) -> None:
        """Raises `InvalidData` or `InvalidOption` if this learner cannot read the pool."""

    def fit(self, evidence: Evidence) -> Fit: ...
