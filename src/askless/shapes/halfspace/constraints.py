"""Facts as statements of one kind: this place scores at least as high as that one."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from askless.base.arrays import Ints, Mask
from askless.shapes.halfspace.distinct import Distinct
from askless.shapes.halfspace.order import ZERO, Order
from askless.shapes.protocol import Fact, Labelled

NO_ANSWER = -1


def encode(facts: Sequence[Fact]) -> Ints:
    """A line for each fact: two rows, and whether the first scores at least as high."""
    lines = [
        (fact.row, ZERO, fact.positive)
        if isinstance(fact, Labelled)
        else (fact.left, fact.right, fact.at_least)
        for fact in facts
    ]
    table = [(left, right, NO_ANSWER if said is None else said) for left, right, said in lines]
    return np.array(table, dtype=np.intp).reshape(-1, 3)


class Constraints:
    """Answered fact `sources[i]` puts `high[i]` at or above `low[i]`; above it if `strict[i]`."""

    def __init__(self, table: Ints, pool: Distinct) -> None:
        self.pool = pool
        rows, others, self._said = table.T
        self._is_label = others == ZERO
        self._left = pool.places[rows]
        self._right = np.where(self._is_label, ZERO, pool.places[others])
        answered = self._said != NO_ANSWER
        self.sources = np.flatnonzero(answered)
        self.strict: Mask = self._said[answered] == 0
        left, right = self._left[answered], self._right[answered]
        self.high: Ints = np.where(self.strict, right, left)
        self.low: Ints = np.where(self.strict, left, right)
        self.order = Order(self.high, self.low, self.strict)
        self.known, self.known_positive = self.order.labels()
        self.answers: Mask = ~self.strict[right == ZERO]  # to label questions, in order
        self.skipped = set(rows[self._is_label & ~answered].tolist())

    @cached_property
    def spent(self) -> Ints:
        """Places whose label is known, or cannot be asked because all their rows were skipped."""
        places = set(self.pool.places[list(self.skipped)].tolist())
        barred = [place for place in places if self.pool.row(place, self.skipped) is None]
        return np.append(self.known, np.array(barred, dtype=np.intp))

    @cached_property
    def compared(self) -> dict[tuple[int, int], bool]:
        """For each pair that was asked, in both orders: whether the first may be ranked higher."""
        ranks = {}
        table = np.column_stack([self._left, self._right, self._said])
        for left, right, said in table[~self._is_label].tolist():
            ranks[left, right], ranks[right, left] = said != 0, said == 0
        return ranks

    @property
    def one_class(self) -> bool:
        return bool(self.answers.all() or not self.answers.any())

    @property
    def streak(self) -> int:
        """How many of the latest labels are alike."""
        return _run(self.answers)

    @property
    def since_label(self) -> int:
        """How many comparisons were asked after the last label."""
        return 0 if self._is_label[-1:].all() else _run(self._is_label)

    @property
    def comparisons_work(self) -> bool:
        """False while most comparisons go unanswered. Each doubling of the labels earns a retry."""
        said = self._said[~self._is_label]
        untold = int((said == NO_ANSWER).sum())
        return untold < 2 * (len(said) - untold) + len(self.answers).bit_length()


def _run(values: Mask) -> int:
    changes = np.flatnonzero(values != values[-1:])
    return len(values) - 1 - int(changes.max(initial=-1))
