"""Positives in one run along a column, or in any number of runs."""

from collections.abc import Sequence

import numpy as np

from askless.base.arrays import Floats, Ints, Mask
from askless.shapes.line import LineSearch
from askless.shapes.search import SearchedShape
from askless.shapes.sites import Sites


class IntervalsSearch(LineSearch):
    def contradicting(self, site: int, positive: bool) -> Sequence[int]:
        return ()

    def chance(self, marks: Ints, positive: Mask, ranks: Floats) -> Floats:
        seen, hidden = self.ramps(marks, positive, ranks), self._hidden(marks, ranks)
        return np.asarray(seen + hidden * (1 - 2 * seen))

    def ramps(self, marks: Ints, positive: Mask, ranks: Floats) -> Floats:
        """The chance of a positive if the labels have shown every run."""
        return np.asarray(np.interp(ranks, np.r_[-1, marks, len(self.sites)], np.pad(positive, 1)))

    def _hidden(self, marks: Ints, ranks: Floats) -> Floats:
        """The chance of lying in a run that no label has touched.

        Take even odds that such a run exists, with ends anywhere in one gap. If the gaps are alike,
        it covers a point with chance ab/(a + b), where a and b are the shares of the pool between
        the point and the labels on its two sides.
        """
        shares, known = self.sites.share_below(ranks), self.sites.share_below(marks)
        known = np.r_[-1, known, 2]  # the pool's ends are no labels, so they reassure little
        after = known.searchsorted(shares)
        below, above = shares - known[after - 1], known[after] - shares
        return np.asarray(-np.expm1(-2 * below * above / (below + above)) / 2)


class IntervalSearch(IntervalsSearch):
    def __init__(self, sites: Sites) -> None:
        super().__init__(sites)
        self._span: tuple[int, int] | None = None  # the lowest and highest positive

    def contradicting(self, site: int, positive: bool) -> Sequence[int]:
        """A negative between two positives."""
        if self._span is None:
            return ()
        low, high = self._span
        if low < site < high:
            return () if positive else self._span
        edge = low if site < low else high
        fence = self.neighbours(edge)[site > edge]
        return (edge, fence) if positive and min(site, edge) < fence < max(site, edge) else ()

    def learn(self, site: int, positive: bool) -> None:
        super().learn(site, positive)
        if positive:
            low, high = self._span or (site, site)
            self._span = min(low, site), max(high, site)

    def explore(self) -> int | None:
        return None if self._span else super().explore()

    def chance(self, marks: Ints, positive: Mask, ranks: Floats) -> Floats:
        return (self.ramps if positive.any() else super().chance)(marks, positive, ranks)


class Interval(SearchedShape):
    """The positives lie between two cut-offs, or there are none.

    Splits the largest unasked stretch until a positive turns up, then bisects both ends: at most
    about 2/w + 2 log₂ m questions if a share w of m rows is positive.
    """

    search = IntervalSearch


class Intervals(SearchedShape):
    """The positives form an unknown number of runs.

    The unions of at most 1, 2, 3, ... intervals are nested classes. The learner for each bisects
    the boundaries it has seen and splits the largest unasked stretch while it has intervals to
    spare, so all that still fit want the same question and need not divide a budget. Nor does
    choosing among them cost questions: one trusted answer refutes a class that is too small, and
    the rule comes from the smallest class left.
    """

    search = IntervalsSearch
