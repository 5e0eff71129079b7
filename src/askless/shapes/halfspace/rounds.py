"""Sample, sort, infer: the rounds of Kane, Lovett, Moran and Zhang (2017).

A round labels a random sample of the open places and ranks each class by its distance from the
boundary. A sample of twice the inference dimension settles half of the open places on average.
In the plane it is enough to find each class's nearest point: the cone from there through the rest
of the class has that label. Such cones need no code here, since any label they give is forced.
"""

from dataclasses import dataclass

import numpy as np

from askless.shapes.halfspace.constraints import Constraints
from askless.shapes.halfspace.frontier import Frontier
from askless.shapes.halfspace.proof import Verdict, sweep
from askless.shapes.halfspace.version_space import VersionSpace

PLANAR_SAMPLE = 10  # twice the inference dimension of halfplanes
HELD_OUT = 32  # places that measure what a round inferred


@dataclass(frozen=True)
class Round:
    """`held_out` are further open places: not asked, so they show what the round achieved."""

    sample: list[int]
    held_out: list[int]
    planar: bool

    def question(self, constraints: Constraints, *, compare: bool) -> tuple[int, ...]:
        """The places to ask about next; empty once the round is over."""
        unasked = np.array(self.sample)[~np.isin(self.sample, constraints.spent)]
        if len(unasked):
            return (int(unasked[0]),)
        labels = dict(
            zip(constraints.known.tolist(), constraints.known_positive.tolist(), strict=True)
        )
        for positive in (True, False) if compare else ():
            side = [place for place in self.sample if labels.get(place) is positive]
            if pair := self._unranked(side, positive, constraints):
                return pair
        return ()

    def _unranked(
        self, side: list[int], positive: bool, constraints: Constraints
    ) -> tuple[int, ...]:
        """Replays a binary insertion sort, nearest first, up to the first pair not yet asked."""
        ranked: list[int] = []
        for place in side:
            start, stop = 0, min(len(ranked), 1) if self.planar else len(ranked)
            while start < stop:
                middle = (start + stop) // 2
                higher = constraints.compared.get((place, ranked[middle]))
                if higher is None:
                    return place, ranked[middle]
                start, stop = (middle + 1, stop) if higher == positive else (start, middle)
            ranked.insert(start, place)
        return ()


def draw(
    space: VersionSpace, frontier: Frontier, last: Round | None, rng: np.random.Generator
) -> Round:
    """The next round. Its sample is empty if nothing in the window is open."""
    planar = len(space.whitening.columns) <= 2
    size = PLANAR_SAMPLE if planar else _sample_size(space, last)
    found = frontier.open_among(space, rng.permutation(frontier.window), size + HELD_OUT)
    return Round(found[:size], found[size:], planar)


def _sample_size(space: VersionSpace, last: Round | None) -> int:
    """The inference dimension is unknown, so the sample doubles after a round that did little."""
    least: int = 4 * space.normals.shape[1]
    if last is None:
        return least
    decisions = sweep(space, np.array(last.held_out, dtype=np.intp))
    left = sum(len(decided.places) for decided in decisions if decided.verdict is Verdict.OPEN)
    return max(least, len(last.sample) * (2 if left > 0.75 * HELD_OUT else 1))
