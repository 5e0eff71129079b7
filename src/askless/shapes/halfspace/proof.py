"""Deciding which labels the constraints force. The solver only suggests; every proof is checked."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from askless.base.arrays import Floats, Ints, Mask, blocks
from askless.shapes.halfspace.conic import combine, in_use, inverse
from askless.shapes.halfspace.faces import forced_on_face, on_face
from askless.shapes.halfspace.version_space import VersionSpace
from askless.shapes.halfspace.whitening import lengths

WORK = 100_000  # products spent on trying one proof on other points: about the cost of finding it
FEW_DIMENSIONS = 8  # with more, one point's proof seldom serves another


class Verdict(Enum):
    FORCED = auto()
    EDGE = auto()  # within rounding of being forced: the boundary may pass right through it
    OPEN = auto()


@dataclass(frozen=True)
class Decided:
    verdict: Verdict
    places: Ints
    positive: Mask


def screen(space: VersionSpace, places: Ints, *, refined: bool = False) -> tuple[Decided, Ints]:
    """The places that are far enough from the boundary to need no solver, and the rest."""
    positive = space.guess(places)
    lower_bound = space.ellipsoid.tighter_bound if refined else space.ellipsoid.lower_bound
    clear = lower_bound(space.signed(places, positive)) > space.whitening.rounding[places]
    return Decided(Verdict.FORCED, places[clear], positive[clear]), places[~clear]


def sweep(space: VersionSpace, places: Ints, *, faces: bool = False) -> Iterator[Decided]:
    """Verdicts on all places, lazily. One that is not FORCED starts with the first undecided.

    With `faces`, places on the edge get a closer and slower look, which may show them forced.
    """
    prover = _Prover(space)
    size = space.normals.shape[1]
    for block in blocks(len(places), max(32, WORK // size**2)):
        left = places[block]
        if size > FEW_DIMENSIONS and block.start:  # most callers stop within the first block
            clear, left = screen(space, left, refined=True)
            yield clear
        positive = space.guess(left)
        targets = space.signed(left, positive)
        while len(left):
            verdict, alike, support = prover.decide(targets, space.whitening.rounding[left])
            if faces and verdict is Verdict.EDGE:
                safe = forced_on_face(space, support, left, positive)
                verdict, alike = (Verdict.FORCED, safe) if safe[0] else (verdict, _first(safe))
            yield Decided(verdict, left[alike], positive[alike])
            left, positive, targets = left[~alike], positive[~alike], targets[~alike]


def _first(like: Mask | Floats) -> Mask:
    return np.asarray(np.arange(len(like)) == 0)


class _Prover:
    """Writes a target as a conic combination of normals plus a little of an interior vector.

    That vector, the anchor, must outweigh the residual and all rounding errors.
    """

    def __init__(self, space: VersionSpace) -> None:
        self.space = space
        self.core = space.normals[space.core]
        lower_bound = float(space.ellipsoid.lower_bound(space.centre.weights[None])[0])
        self.anchor = space.centre.weights / lower_bound if lower_bound > 1e-12 else None

    def decide(self, targets: Floats, rounding: Floats) -> tuple[Verdict, Mask, Ints]:
        """The first target's verdict, all targets that share its reason, and the normals in it."""
        support, miss, tolerance = self._fit(targets[0], rounding[0])
        if np.linalg.norm(miss) > tolerance:
            return Verdict.OPEN, self._refuted(miss, targets, rounding) | _first(rounding), support
        if self.anchor is not None:
            proven = self._proven(support, targets, rounding, self.anchor)
            if not proven[0]:  # it may lie on a face of this support, yet deep inside the cone
                wider = self._fit(targets[0] - 4 * tolerance * self.anchor, rounding[0])[0]
                proven = self._proven(wider, targets, rounding, self.anchor)
            if proven[0]:
                return Verdict.FORCED, proven, support
        return (
            Verdict.EDGE,
            on_face(self.space, support, targets, rounding) | _first(rounding),
            support,
        )

    def _fit(self, target: Floats, rounding: float) -> tuple[Ints, Floats, float]:
        """The normals in the nearest mix, its residual, and the residual that rounding explains."""
        space, chosen, normals = self.space, self.space.core, self.core
        while True:
            mix = combine(normals, target)
            miss, tolerance = (
                mix @ normals - target,
                4 * float(mix @ space.rounding[chosen] + rounding),
            )
            if len(chosen) == len(space.normals) or np.linalg.norm(miss) <= tolerance:
                return chosen[in_use(mix)], miss, tolerance
            chosen, normals = np.arange(len(space.normals)), space.normals

    def _refuted(self, weights: Floats, targets: Floats, rounding: Floats) -> Mask:
        """The residual of a best mix is itself a halfspace that fits the facts."""
        weights = weights / np.linalg.norm(weights)
        breach = -(self.space.normals @ weights).min(initial=0)
        return np.asarray(targets @ weights < -4 * rounding - 1e4 * breach * lengths(targets))

    def _proven(self, support: Ints, targets: Floats, rounding: Floats, anchor: Floats) -> Mask:
        normals, errors = self.space.normals[support], self.space.rounding[support]
        solver = inverse(normals)
        mixes = targets @ solver
        margin = 4 * (np.abs(mixes) @ errors + lengths(mixes @ normals - targets) + rounding)
        mixes = np.maximum(mixes - np.outer(margin, anchor @ solver), 0)
        residual = lengths(mixes @ normals + np.outer(margin, anchor) - targets)
        return np.asarray(margin > mixes @ errors + residual + rounding)
