"""What every shape offers. Rows are places in the float64 array of points that it was given."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from askless.base.arrays import Floats, Mask


@dataclass(frozen=True)
class Labelled:
    """`positive` is None if the row was skipped."""

    row: int
    positive: bool | None


@dataclass(frozen=True)
class Compared:
    """Whether `left` is at least as positive as `right`; None if the oracle could not tell."""

    left: int
    right: int
    at_least: bool | None


Fact: TypeAlias = Labelled | Compared


class DecisionRule(Protocol):
    """A fitted shape as a few numbers. It holds nothing of the pool, so it can be saved."""

    def holds(self, points: Floats) -> Mask: ...

    def words(self, names: Sequence[str]) -> str:
        """Given the columns' names, such as `score >= 0.4172`."""


class Solution(Protocol):
    """What follows from some facts. Later calls to `solve` do not change it."""

    @property
    def conflict(self) -> Sequence[int]:
        """Places of a few facts that cannot all hold under the shape; nothing else then counts."""

    @property
    def question(self) -> tuple[int, ...]:
        """One row to label, or two to compare, never asked before; empty if nothing is left."""

    @property
    def settled(self) -> bool:
        """Whether further questions would only explore for unseen regions, or have stalled."""

    def forced(self) -> Mask:
        """Per row: does every shape that fits the facts give it the label that `judge` does?"""

    def judge(self, points: Floats) -> tuple[Mask, Floats]:
        """For any points: whether the fitted rule calls each positive, and the chance it errs."""

    def rule(self) -> DecisionRule: ...


class Shape(Protocol):
    def solve(self, facts: Sequence[Fact]) -> Solution:
        """Depends only on the facts, in order, and the seed; quick if they extend the last."""
