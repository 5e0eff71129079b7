"""Positives inside one axis-aligned box.

A box in d columns has 2d faces. Listing each point's ranks and then their negatives (`_outward`)
turns every face into an upper bound, so a box is one vector, its `reach`.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from askless.base.arrays import Floats, Ints, Mask
from askless.shapes.faces import Faces
from askless.shapes.rules import Rule, boxes_rule
from askless.shapes.search import NoiselessSearch, SearchedShape, marked
from askless.shapes.sites import Sites
from askless.shapes.solution import Fit

CANDIDATES = 512  # sites scored per question, which bounds its time
# The prior odds that a face bounds nothing are the squared number of columns over this.
UNBOUNDED_ODDS = 40


def _outward(ranks: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([ranks, -ranks])


class BoxSearch(NoiselessSearch):
    def __init__(self, sites: Sites) -> None:
        super().__init__(sites)
        self._points = _outward(sites.ranks)
        self._reach: Ints | None = None  # of the smallest box around the positives
        self._holders = np.zeros(len(self._points), dtype=int)  # the positive on each face
        self._disputed = sites.random_order  # in random order, so that its start is a fair sample
        self._region_as_of: tuple[Ints | None, int] = (
            None,
            0,
        )  # the reach and the negatives it reflects
        self._ends = self._points.max(axis=1)

    def _negatives(self, labelled: Ints) -> Ints:
        return labelled[~self.positive[labelled]]

    def contradicting(self, site: int, positive: bool) -> Sequence[int]:
        """A negative within the box around some positives."""
        if self._reach is None:
            return ()
        point = self._points[:, site]
        if not positive:
            return self._around(point, np.full(len(point), True)) if self._covers(point) else ()
        if self._covers(point):
            return ()
        negatives = self._negatives(self.labelled)
        stretched = np.maximum(self._reach, point)
        caught = negatives[(self._points[:, negatives] <= stretched[:, None]).all(axis=0)]
        if not len(caught):
            return ()
        negative = self._points[:, caught[0]]
        return [int(caught[0]), *self._around(negative, point < negative)]

    def _covers(self, point: Ints) -> bool:
        return self._reach is not None and bool((point <= self._reach).all())

    def _around(self, point: Ints, faces: Mask) -> list[int]:
        """A few positives that between them reach the point on all of these faces."""
        reaches = self._points[:, self._holders] >= point[:, None]
        chosen = []
        while faces.any():
            best = reaches[faces].sum(axis=0).argmax()
            chosen.append(int(self._holders[best]))
            faces = faces & ~reaches[:, best]
        return chosen

    def learn(self, site: int, positive: bool) -> None:
        if positive:
            point = self._points[:, site]
            self._reach = point if self._reach is None else np.maximum(self._reach, point)
            self._holders[point == self._reach] = site

    def _disagreement_region(self, reach: Ints, negatives: Ints) -> Ints:
        """The sites on which boxes that fit the labels still disagree."""
        old_reach, count = self._region_as_of
        points = self._points[:, negatives]
        past = points > reach[:, None]
        # A negative says something new only if it is new, or the box has overtaken it on a face.
        news = np.arange(len(negatives)) >= count
        if old_reach is not None:
            news |= (past != (points > old_reach[:, None])).any(axis=0)
        disputed = self._disputed
        nearness = np.maximum(points - reach[:, None], 0).sum(axis=0)
        for place in np.flatnonzero(news)[np.argsort(nearness[news])]:  # the nearest drop most
            # To take in a site behind a negative, the box would have to take in the negative.
            behind = np.ones(len(disputed), dtype=bool)
            for face in np.flatnonzero(past[:, place]):
                behind &= self._points[face].take(disputed) >= points[face, place]
            disputed = disputed[~behind]
        if old_reach is not reach:
            disputed = disputed[(self._points.take(disputed, 1) > reach[:, None]).any(axis=0)]
        self._disputed, self._region_as_of = disputed, (reach, len(negatives))
        return disputed

    def _faces(self, reach: Ints, negatives: Ints) -> Faces:
        # Slack beyond the pool's end stands for a face that bounds nothing.
        columns = len(self.sites.values)
        spare = (
            np.tile([len(values) for values in self.sites.values], 2) * columns**2 / UNBOUNDED_ODDS
        )
        excess = self._points[:, negatives] - reach[:, None]
        return Faces(excess.astype(float), self._ends - reach + 1 + spare)

    def bisect(self) -> int | None:
        """The disputed site whose label is hardest to guess."""
        if self._reach is None:
            return None
        negatives = self._negatives(self.labelled)
        disputed = self._disagreement_region(self._reach, negatives)
        sample = disputed[self.open[disputed]][:CANDIDATES]
        if not len(sample):
            return None
        excess = self._points[:, sample] - self._reach[:, None]
        chances = self._faces(self._reach, negatives).chance(excess)
        return int(sample[np.abs(chances - 0.5).argmin()])

    def explore(self) -> int | None:
        return self.random_site() if self._reach is None else None

    def fitter(self) -> Callable[[], Fit]:
        reach, labelled = self._reach, self.labelled
        if reach is None:
            return lambda: self._empty_fit(labelled)
        negatives = self._negatives(labelled)
        disputed = self._disagreement_region(reach, negatives)
        return lambda: self._fit(reach, negatives, ~marked(self.sites, disputed))

    def _empty_fit(self, negatives: Ints) -> Fit:
        def chance(ranks: Floats) -> Floats:
            """Laplace's rule of succession."""
            return np.where(self.sites.among(negatives, ranks), 0, 1 / (len(negatives) + 2))

        return Fit(Rule([]), marked(self.sites, negatives), chance)

    def _fit(self, reach: Ints, negatives: Ints, forced: Mask) -> Fit:
        faces = self._faces(reach, negatives)
        grown = _grown(reach, faces.medians(), self._points[:, negatives])
        inside = np.flatnonzero((self._points <= grown[:, None]).all(axis=0))
        known = np.flatnonzero(forced)

        def chance(ranks: Floats) -> Floats:
            chances = faces.chance(_outward(ranks) - reach[:, None])
            unsure = np.flatnonzero((chances > 0) & (chances < 1))
            chances[unsure[self.sites.among(known, ranks[:, unsure])]] = 0
            return chances

        return Fit(boxes_rule(self.sites, [inside]), forced, chance)


def _grown(reach: Ints, slack: Floats, negatives: Ints) -> Ints:
    """Moves each face out by its slack, or as far as it can go without taking in a negative."""
    grown = reach.copy()
    for face in np.argsort(slack):
        grown[face] += int(slack[face])
        caught = (negatives <= grown[:, None]).all(axis=0)
        if caught.any():
            grown[face] = negatives[face, caught].min() - 1
    return grown


class Box(SearchedShape):
    """The positives lie inside an axis-aligned box, or there are none.

    Asks at random until a positive turns up. From then on it asks only where boxes that fit the
    answers disagree (CAL), and there about the row whose chance of being inside is nearest a half.
    """

    search = BoxSearch
