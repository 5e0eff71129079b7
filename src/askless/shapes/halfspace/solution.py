"""What follows from one list of facts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from askless.base.arrays import Floats, Mask, blocks
from askless.shapes.halfspace.cone import Cone
from askless.shapes.halfspace.proof import Finding, Verdict, screen, sweep
from askless.shapes.halfspace.search import Search
from askless.shapes.halfspace.wording import describe

SHARPNESS = 2.5  # log-odds per unit of certainty, about calibrated on Gaussian pools
LEAST_DOUBT = 1e-6  # for a label that is likely but not forced


@dataclass(frozen=True)
class HalfspaceSolution:
    cone: Cone
    search: Search
    conflict: tuple[int, ...]

    @property
    def question(self) -> tuple[int, ...]:
        places, evidence = () if self.conflict else self.search.question, self.cone.evidence
        avoid = evidence.skipped if len(places) == 1 else frozenset()
        rows = (evidence.pool.row(place, avoid) for place in places)
        return tuple(row for row in rows if row is not None)

    @property
    def settled(self) -> bool:
        """A search that has taken twice what halving the rows would, per weight, has stalled."""
        rows, weights = self.cone.frame.vectors.shape
        return not self.question or len(self.cone.evidence.known) > 2 * weights * np.log2(rows)

    def forced(self) -> Mask:
        return self._known[0][self.cone.evidence.pool.places]

    def judge(self, points: Floats) -> tuple[Mask, Floats]:
        points = np.asarray(points, dtype=np.float64)
        positive, doubt = np.empty(len(points), dtype=bool), np.empty(len(points))
        for block in blocks(len(points), 65536):
            positive[block], doubt[block] = self._estimate(self.cone.frame.embed(points[block]))
        # On the boundary itself a dot product cannot be relied on to repeat what is known.
        found, places = self.cone.evidence.pool.find(points)
        known, labels = self._known
        positive[found] = labels[places]
        doubt[found] *= ~known[places]
        return positive, doubt

    def rule(self, names: Sequence[str]) -> str:
        frame = self.cone.frame
        points = self.cone.evidence.pool.points[:, frame.columns]
        slopes = frame.slopes(self.cone.centre.weights)
        return describe(points, self._known[1], slopes, [names[int(i)] for i in frame.columns])

    def _estimate(self, vectors: Floats) -> tuple[Mask, Floats]:
        centre = self.cone.centre
        count, size = centre.normals.shape
        certainty = centre.certainty(vectors)
        # Spread along the weights themselves flips no label, yet caps certainty near √(2·count).
        sideways = np.sqrt(np.maximum(1 - certainty**2 / (2 * count + 1), 1e-9))
        # Each constraint narrows the barrier's bowl, even if it rules out nothing new.
        odds = SHARPNESS * certainty / sideways / np.sqrt(1 + count / size)
        return vectors @ centre.weights >= 0, np.maximum(expit(-odds), LEAST_DOUBT)

    @cached_property
    def _known(self) -> tuple[Mask, Mask]:
        """Per place: whether its label is forced, and that label or else the best guess."""
        cone, frontier = self.cone, self.search.frontier
        labels = cone.guess(np.arange(len(cone.frame.vectors)))
        known = np.zeros(len(labels), dtype=bool)
        if not self.conflict:
            for finding in frontier.forced:
                known[finding.places], labels[finding.places] = True, finding.positive
            known[cone.evidence.known] = True
            for finding in self._overlooked(~known):
                known[finding.places], labels[finding.places] = True, finding.positive
        labels[cone.evidence.known] = cone.evidence.known_positive
        return known, labels

    def _overlooked(self, unknown: Mask) -> Iterator[Finding]:
        """The search proves no more than it must to find a question. This proves the rest."""
        clear, rest = screen(self.cone, np.flatnonzero(unknown))
        yield clear
        for finding in sweep(self.cone, rest, faces=True):
            if finding.verdict is Verdict.FORCED:
                yield finding
