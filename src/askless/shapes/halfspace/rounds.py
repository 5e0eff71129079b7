"""Sample, sort, infer: the rounds of Kane, Lovett, Moran and Zhang (2017).

A round labels a random sample of the open places and ranks each class by its distance from the
boundary. A sample of twice the inference dimension settles half of the open places on average.
In the plane it is enough to find each class's nearest point: the cone from there through the rest
of the class has that label. Such cones need no code here, since any label they give is forced.
"""

from dataclasses import dataclass

import numpy as np

from askless.shapes.halfspace.cone import Cone
from askless.shapes.halfspace.evidence import Evidence
from askless.shapes.halfspace.frontier import Frontier
from askless.shapes.halfspace.proof import Verdict, sweep

PLANAR_SAMPLE = 10
PROBES = 32


@dataclass(frozen=True)
class Round:
    """`probes` are further open places, which are not asked and so show what the round achieved."""

    sample: list[int]
    probes: list[int]
    planar: bool

    def question(self, evidence: Evidence, *, compare: bool) -> tuple[int, ...]:
        """The places to ask about next; empty once the round is over."""
        unasked = np.array(self.sample)[~np.isin(self.sample, evidence.spent)]
        if len(unasked):
            return (int(unasked[0]),)
        labels = dict(zip(evidence.known.tolist(), evidence.known_positive.tolist(), strict=True))
        for positive in (True, False) if compare else ():
            side = [place for place in self.sample if labels.get(place) is positive]
            if pair := self._unranked(side, positive, evidence):
                return pair
        return ()

    def _unranked(self, side: list[int], positive: bool, evidence: Evidence) -> tuple[int, ...]:
        """Replays a binary insertion sort, nearest first, up to the first pair not yet asked."""
        ranked: list[int] = []
        for place in side:
            start, stop = 0, min(len(ranked), 1) if self.planar else len(ranked)
            while start < stop:
                middle = (start + stop) // 2
                higher = evidence.compared.get((place, ranked[middle]))
                if higher is None:
                    return place, ranked[middle]
                start, stop = (middle + 1, stop) if higher == positive else (start, middle)
            ranked.insert(start, place)
        return ()


def draw(cone: Cone, frontier: Frontier, last: Round | None, rng: np.random.Generator) -> Round:
    """The next round. Its sample is empty if nothing in the window is open."""
    planar = len(cone.frame.columns) <= 2
    size = PLANAR_SAMPLE if planar else _sample_size(cone, last)
    found = frontier.open_among(cone, rng.permutation(frontier.window), size + PROBES)
    return Round(found[:size], found[size:], planar)


def _sample_size(cone: Cone, last: Round | None) -> int:
    """The inference dimension is unknown, so the sample doubles after a round that did little."""
    least: int = 4 * cone.normals.shape[1]
    if last is None:
        return least
    findings = sweep(cone, np.array(last.probes, dtype=np.intp))
    left = sum(len(finding.places) for finding in findings if finding.verdict is Verdict.OPEN)
    return max(least, len(last.sample) * (2 if left > 0.75 * PROBES else 1))
