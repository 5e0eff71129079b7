"""What follows from one list of facts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from askless.base.arrays import Floats, Mask, blocks
from askless.shapes.halfspace.proof import Decided, Verdict, screen, sweep
from askless.shapes.halfspace.rule import simplest
from askless.shapes.halfspace.search import Search
from askless.shapes.halfspace.version_space import VersionSpace
from askless.shapes.protocol import DecisionRule

SHARPNESS = 2.5  # log-odds per unit of certainty, about calibrated on Gaussian pools
LEAST_DOUBT = 1e-6  # for a label that is likely but not forced


@dataclass(frozen=True)
class HalfspaceSolution:
    space: VersionSpace
    search: Search
    conflict: tuple[int, ...]

    @property
    def question(self) -> tuple[int, ...]:
        places, constraints = () if self.conflict else self.search.question, self.space.constraints
        avoid = constraints.skipped if len(places) == 1 else frozenset()
        rows = (constraints.pool.row(place, avoid) for place in places)
        return tuple(row for row in rows if row is not None)

    @property
    def settled(self) -> bool:
        """A search that has taken twice what halving the rows would, per weight, has stalled."""
        rows, weights = self.space.vectors.shape
        return not self.question or len(self.space.constraints.known) > 2 * weights * np.log2(rows)

    def forced(self) -> Mask:
        return self._known[0][self.space.pool.places]

    def judge(self, points: Floats) -> tuple[Mask, Floats]:
        points = np.asarray(points, dtype=np.float64)
        positive, doubt = np.empty(len(points), dtype=bool), np.empty(len(points))
        for block in blocks(len(points), 65536):
            positive[block], doubt[block] = self._estimate(
                self.space.whitening.embed(points[block])
            )
        # On the boundary itself a dot product cannot be relied on to repeat what is known.
        found, places = self.space.pool.find(points)
        known, labels = self._known
        positive[found] = labels[places]
        doubt[found] *= ~known[places]
        return positive, doubt

    def rule(self) -> DecisionRule:
        whitening, points = self.space.whitening, self.space.pool.points
        slopes = np.zeros(points.shape[1])
        slopes[whitening.columns] = whitening.slopes(self.space.centre.weights)
        return simplest(points, self._known[1], slopes)

    def _estimate(self, vectors: Floats) -> tuple[Mask, Floats]:
        centre = self.space.centre
        count, size = centre.normals.shape
        certainty = centre.certainty(vectors)
        # Spread along the weights themselves flips no label, yet caps certainty near √(2·count).
        sideways = np.sqrt(np.maximum(1 - certainty**2 / (2 * count + 1), 1e-9))
        # Each constraint steepens the log barrier, even if it rules out nothing new.
        odds = SHARPNESS * certainty / sideways / np.sqrt(1 + count / size)
        return vectors @ centre.weights >= 0, np.maximum(expit(-odds), LEAST_DOUBT)

    @cached_property
    def _known(self) -> tuple[Mask, Mask]:
        """Per place: whether its label is forced, and that label or else the best guess."""
        space, frontier = self.space, self.search.frontier
        labels = space.guess(np.arange(len(space.vectors)))
        known = np.zeros(len(labels), dtype=bool)
        if not self.conflict:
            for decided in frontier.forced:
                known[decided.places], labels[decided.places] = True, decided.positive
            known[space.constraints.known] = True
            for decided in self._overlooked(~known):
                known[decided.places], labels[decided.places] = True, decided.positive
        labels[space.constraints.known] = space.constraints.known_positive
        return known, labels

    def _overlooked(self, unknown: Mask) -> Iterator[Decided]:
        """The search proves no more than it must to find a question. This proves the rest."""
        clear, rest = screen(self.space, np.flatnonzero(unknown))
        yield clear
        for decided in sweep(self.space, rest, faces=True):
            if decided.verdict is Verdict.FORCED:
                yield decided
