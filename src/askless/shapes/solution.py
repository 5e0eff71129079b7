"""The solution that every axis-aligned shape returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from askless.base.arrays import Floats, Mask
from askless.shapes.rules import Rule
from askless.shapes.sites import Sites


@dataclass(frozen=True)
class Fit:
    """`forced` is per site; `chance` takes ranks (columns × points) to the chance of a positive."""

    rule: Rule
    forced: Mask
    chance: Callable[[Floats], Floats]


@dataclass(frozen=True)
class AxisSolution:
    """A `Solution` that leaves all work on the whole pool until somebody wants its result.

    `settled` says that the rule is narrowed to neighbouring rows as far as the answers show, so
    that any further question only searches for something unseen.
    """

    conflict: Sequence[int]
    question: tuple[int, ...]
    settled: bool
    sites: Sites
    make_fit: Callable[[], Fit]

    @cached_property
    def _fit(self) -> Fit:
        return self.make_fit()

    def forced(self) -> Mask:
        return self._fit.forced[self.sites.of_row] & (not self.conflict)

    def judge(self, points: Floats) -> tuple[Mask, Floats]:
        positive = self._fit.rule.holds(points)
        chance = self._fit.chance(self.sites.rank(points))
        return positive, np.clip(np.where(positive, 1 - chance, chance), 0, 0.5)

    def rule(self) -> Rule:
        return self._fit.rule
