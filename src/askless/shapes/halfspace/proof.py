"""Deciding which labels the constraints force. The solver only suggests; every proof is checked."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from askless.base.arrays import Floats, Ints, Mask, blocks
from askless.shapes.halfspace.cone import Cone
from askless.shapes.halfspace.faces import forced_on_face, on_face
from askless.shapes.halfspace.frame import lengths
from askless.shapes.halfspace.mixing import combine, in_use, inverse

WORK = 100_000  # products spent on trying one proof on other points: about the cost of finding it
FEW_DIMENSIONS = 8  # with more, one point's proof seldom serves another


class Verdict(Enum):
    FORCED = auto()
    EDGE = auto()  # within rounding of being forced: the boundary may pass right through it
    OPEN = auto()


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    places: Ints
    positive: Mask


def screen(cone: Cone, places: Ints, *, refined: bool = False) -> tuple[Finding, Ints]:
    """The places that are far enough from the boundary to need no solver, and the rest."""
    positive = cone.guess(places)
    floor = cone.envelope.refined_floor if refined else cone.envelope.floor
    clear = floor(cone.signed(places, positive)) > cone.frame.fuzz[places]
    return Finding(Verdict.FORCED, places[clear], positive[clear]), places[~clear]


def sweep(cone: Cone, places: Ints, *, faces: bool = False) -> Iterator[Finding]:
    """Verdicts on all places, lazily. One that is not FORCED starts with the first undecided.

    With `faces`, places on the edge get a closer and slower look, which may show them forced.
    """
    prover = _Prover(cone)
    size = cone.normals.shape[1]
    for block in blocks(len(places), max(32, WORK // size**2)):
        left = places[block]
        if size > FEW_DIMENSIONS and block.start:  # most callers stop within the first block
            clear, left = screen(cone, left, refined=True)
            yield clear
        positive = cone.guess(left)
        targets = cone.signed(left, positive)
        while len(left):
            verdict, alike, support = prover.decide(targets, cone.frame.fuzz[left])
            if faces and verdict is Verdict.EDGE:
                safe = forced_on_face(cone, support, left, positive)
                verdict, alike = (Verdict.FORCED, safe) if safe[0] else (verdict, _first(safe))
            yield Finding(verdict, left[alike], positive[alike])
            left, positive, targets = left[~alike], positive[~alike], targets[~alike]


def _first(like: Mask | Floats) -> Mask:
    return np.asarray(np.arange(len(like)) == 0)


class _Prover:
    """Writes a target as a mix of normals plus a little of the anchor, whose score has a floor.

    That little must outweigh the fuzz of the normals, the target's own, and the mix's residual.
    """

    def __init__(self, cone: Cone) -> None:
        self.cone = cone
        self.core = cone.normals[cone.core]
        floor = float(cone.envelope.floor(cone.centre.weights[None])[0])
        self.anchor = cone.centre.weights / floor if floor > 1e-12 else None

    def decide(self, targets: Floats, fuzz: Floats) -> tuple[Verdict, Mask, Ints]:
        """The first target's verdict, all targets that share its reason, and the normals in it."""
        support, miss, slop = self._fit(targets[0], fuzz[0])
        if np.linalg.norm(miss) > slop:
            return Verdict.OPEN, self._refuted(miss, targets, fuzz) | _first(fuzz), support
        if self.anchor is not None:
            proven = self._proven(support, targets, fuzz, self.anchor)
            if not proven[0]:  # it may lie on a face of this support, yet deep inside the cone
                wider = self._fit(targets[0] - 4 * slop * self.anchor, fuzz[0])[0]
                proven = self._proven(wider, targets, fuzz, self.anchor)
            if proven[0]:
                return Verdict.FORCED, proven, support
        return Verdict.EDGE, on_face(self.cone, support, targets, fuzz) | _first(fuzz), support

    def _fit(self, target: Floats, fuzz: float) -> tuple[Ints, Floats, float]:
        """The normals in the nearest mix, its residual, and the residual that rounding explains."""
        cone, chosen, normals = self.cone, self.cone.core, self.core
        while True:
            mix = combine(normals, target)
            miss, slop = mix @ normals - target, 4 * float(mix @ cone.fuzz[chosen] + fuzz)
            if len(chosen) == len(cone.normals) or np.linalg.norm(miss) <= slop:
                return chosen[in_use(mix)], miss, slop
            chosen, normals = np.arange(len(cone.normals)), cone.normals

    def _refuted(self, weights: Floats, targets: Floats, fuzz: Floats) -> Mask:
        """The residual of a best mix is itself a halfspace that fits the facts."""
        weights = weights / np.linalg.norm(weights)
        breach = -(self.cone.normals @ weights).min(initial=0)
        return np.asarray(targets @ weights < -4 * fuzz - 1e4 * breach * lengths(targets))

    def _proven(self, support: Ints, targets: Floats, fuzz: Floats, anchor: Floats) -> Mask:
        normals, blur = self.cone.normals[support], self.cone.fuzz[support]
        unmix = inverse(normals)
        mixes = targets @ unmix
        margin = 4 * (np.abs(mixes) @ blur + lengths(mixes @ normals - targets) + fuzz)
        mixes = np.maximum(mixes - np.outer(margin, anchor @ unmix), 0)
        residual = lengths(mixes @ normals + np.outer(margin, anchor) - targets)
        return np.asarray(margin > mixes @ blur + residual + fuzz)
