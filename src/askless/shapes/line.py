"""Bisection and exploration along one column, where a site's number is also its rank."""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Callable
from heapq import heappop, heappush

import numpy as np

from askless.base.arrays import Floats, Ints, Mask
from askless.shapes.rules import runs_rule
from askless.shapes.search import NoiselessSearch
from askless.shapes.sites import Sites
from askless.shapes.solution import Fit


class LineSearch(NoiselessSearch):
    """A gap is the sites strictly between two others; -1 and `len(sites)` stand for the ends."""

    def __init__(self, sites: Sites) -> None:
        if len(sites.values) != 1:
            raise ValueError(f"This shape takes exactly one column, not {len(sites.values)}.")
        super().__init__(sites)
        self._marks = [-1, len(sites)]
        self._boundaries: list[tuple[int, int, int]] = []
        self._stretches = [(0, -1, len(sites))]

    @abstractmethod
    def chance(self, marks: Ints, positive: Mask, ranks: Floats) -> Floats:
        """The chance of a positive, given sorted labelled sites; 0 or 1 only where it is forced."""

    def is_positive(self, mark: int) -> bool:
        """The ends count as negative."""
        return 0 <= mark < len(self.sites) and bool(self.positive[mark])

    def neighbours(self, site: int) -> tuple[int, int]:
        """The nearest labelled site or end on each side."""
        place = bisect_left(self._marks, site)
        return self._marks[place - 1], self._marks[place + (self._marks[place] == site)]

    def learn(self, site: int, positive: bool) -> None:
        self._marks.insert(bisect_left(self._marks, site), site)
        for other in self.neighbours(site):
            if self.is_positive(other) != positive:
                low, high = sorted((site, other))
                heappush(self._boundaries, (low - high, low, high))

    def bisect(self) -> int | None:
        """Halves the widest gap between different labels."""
        while self._boundaries:
            _, low, high = self._boundaries[0]
            intact = self._marks[bisect_left(self._marks, low) + 1] == high
            if intact and (site := self.halve(low, high)) is not None:
                return site
            heappop(self._boundaries)
        return None

    def halve(self, low: int, high: int) -> int | None:
        """The middle of the longest open stretch, away from skips, which tend to cluster."""
        walls = self._walls(low, high)
        place = np.diff(walls).argmax()
        start, stop = walls[place : place + 2].tolist()
        return (start + stop) // 2 if stop - start > 1 else None

    def explore(self) -> int | None:
        """The middle row of the open stretch with most rows. Stretches are split only when due."""
        starts = self.sites.starts
        while self._stretches:
            _, low, high = self._stretches[0]
            walls = self._walls(low, high)
            if len(walls) == 2:
                middle = (starts[low + 1] + starts[high]) // 2
                return int(starts.searchsorted(middle, "right")) - 1
            heappop(self._stretches)
            for place in np.flatnonzero(np.diff(walls) > 1):
                start, stop = walls[place : place + 2].tolist()
                heappush(self._stretches, (int(starts[start + 1] - starts[stop]), start, stop))
        return None

    def _walls(self, low: int, high: int) -> Ints:
        closed = np.flatnonzero(~self.open[low + 1 : high]) + low + 1
        return np.concatenate([[low], closed, [high]])

    def fitter(self) -> Callable[[], Fit]:
        labelled = self.labelled
        return lambda: self._fit(np.sort(labelled))

    def _fit(self, marks: Ints) -> Fit:
        def chance(ranks: Floats) -> Floats:
            if not len(marks):
                return np.full(ranks.shape[1], 0.5)
            return self.chance(marks, self.positive[marks], ranks[0])

        chances = chance(self.sites.ranks.astype(float))
        rule = runs_rule(self.sites.values[0], chances > 0.5)
        return Fit(rule, (chances == 0) | (chances == 1), chance)
