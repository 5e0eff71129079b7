"""One cut-off on one column."""

from collections.abc import Sequence

import numpy as np

from askless.base.arrays import Floats, Ints, Mask
from askless.shapes.line import LineSearch
from askless.shapes.search import SearchedShape
from askless.shapes.sites import Sites


class ThresholdSearch(LineSearch):
    def __init__(self, sites: Sites) -> None:
        super().__init__(sites)
        self._spans: dict[bool, tuple[int, int]] = {}  # each class's lowest and highest site

    def contradicting(self, site: int, positive: bool) -> Sequence[int]:
        """Three labels that alternate along the column."""
        same, other = self._spans.get(positive), self._spans.get(not positive)
        if other and other[0] < site < other[1]:
            return other
        if same and other and (same[0] < other[0]) != (site < other[0]):
            return same[0], other[0]
        return ()

    def learn(self, site: int, positive: bool) -> None:
        low, high = self._spans.get(positive, (site, site))
        self._spans[positive] = min(low, site), max(high, site)

    def bisect(self) -> int | None:
        spans = sorted(self._spans.values())
        if len(spans) == 2:
            return self.halve(spans[0][1], spans[1][0])
        end = len(self.sites)
        low, high = spans[0] if spans else (end, end)
        below, above = self.open[:low], self.open[high + 1 :]
        # While the cut could lie on either side, the lowest site tells which.
        if below.any() and (not spans or above.any()):
            return int(below.argmax())
        return self.halve(-1, low) if below.any() else self.halve(high, end)

    def explore(self) -> None:
        """A threshold has nowhere to hide."""

    def chance(self, marks: Ints, positive: Mask, ranks: Floats) -> Floats:
        if positive.any() != positive.all():
            return np.asarray(np.interp(ranks, marks, positive))
        cuts = len(self.sites) - (marks[-1] - marks[0])
        beyond = np.abs(ranks - np.clip(ranks, marks[0], marks[-1])) / cuts
        return np.asarray(1 - beyond if positive[0] else beyond)


class Threshold(SearchedShape):
    """The positives lie on one side of a cut-off, or all rows are of one class.

    One label at the low end gives the direction, and bisection the cut-off: at most
    1 + ⌈log₂ m⌉ questions for m distinct values.
    """

    search = ThresholdSearch
