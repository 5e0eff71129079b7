"""A halfspace as a short inequality in the columns' own units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal

import numpy as np

from askless.base.arrays import Floats, Mask
from askless.shapes.halfspace.whitening import EPSILON
from askless.shapes.rules import Rule, digits_of

DIGITS = range(1, 18)


@dataclass(frozen=True)
class Inequality:
    """A point is positive if its dot product with `slopes` reaches `cut`."""

    slopes: Floats
    cut: float

    def holds(self, points: Floats) -> Mask:
        return np.asarray(points @ self.slopes >= self.cut)

    def words(self, names: Sequence[str]) -> str:
        sign = np.sign(self.slopes[self.slopes != 0][0])
        terms = [
            ("+ " if slope > 0 else "- ")
            + ("" if abs(slope) == 1 else f"{digits_of(abs(slope))}*")
            + name
            for slope, name in zip(sign * self.slopes, names, strict=True)
            if slope
        ]
        return f"{' '.join(terms)[2:]} {'>=' if sign > 0 else '<='} {digits_of(sign * self.cut)}"


def simplest(points: Floats, labels: Mask, slopes: Floats) -> Inequality | Rule:
    """An inequality near these slopes that gives the labels, with few terms and few digits.

    >>> points = np.array([[0.0, 0], [3, 0], [0, 1], [1, 1], [2, 1], [4, 1], [5, 2], [3, 2]])
    >>> simplest(points, points @ [1, -2] >= 1, np.array([0.503, -0.98])).words(["a", "b"])
    'a - 2*b >= 1'
    """
    if labels.all() or not labels.any() or not slopes.any():
        return Rule([[]] if labels.all() else [])
    with np.errstate(over="ignore", invalid="ignore"):  # a candidate that overflows is rejected
        influence = np.abs(slopes) * np.ptp(points / 2, axis=0)
        slopes = slopes / np.abs(slopes[np.argmax(influence)])
        if _cut(points, labels, slopes) is None:
            points, labels = _separable(points, labels, slopes)
        for rounded in _roundings(_fewest_terms(points, labels, slopes, influence), influence):
            if (cut := _cut(points, labels, rounded)) is not None:
                return Inequality(rounded, cut)
        return Inequality(slopes, float((points @ slopes)[labels].min()))


def _separable(points: Floats, labels: Mask, slopes: Floats) -> tuple[Floats, Mask]:
    """Leaves out the negatives that tie with a positive: the oracle's rounding decided those."""
    scores = points @ slopes
    kept = labels | (scores < scores[labels].min() - 1e-7 * np.ptp(scores))
    return (points, labels) if labels[kept].all() else (points[kept], labels[kept])


def _fewest_terms(points: Floats, labels: Mask, slopes: Floats, influence: Floats) -> Floats:
    """Drops as many of the weakest terms as can go together."""
    weakest = np.argsort(influence)
    for count in range(len(slopes) - 1, 0, -1):
        fewer = slopes.copy()
        fewer[weakest[:count]] = 0
        if _cut(points, labels, fewer) is not None:
            return fewer
    return slopes


def _roundings(slopes: Floats, influence: Floats) -> Iterator[Floats]:
    """Ever finer versions, scaled so that the smallest weight or the strongest term's is 1."""
    units = np.abs(slopes[slopes != 0]).min(), abs(slopes[np.argmax(influence)])
    for digits in DIGITS:
        for unit in units:
            yield np.array([float(f"{slope:.{digits}g}") for slope in slopes / unit])


def _cut(points: Floats, labels: Mask, slopes: Floats) -> float | None:
    """The shortest number that the positives reach and the negatives do not, if there is one."""
    scores = points @ slopes
    if not np.isfinite(scores).all() or scores[~labels].max() >= scores[labels].min():
        return None
    noise = _noise(points, slopes)
    low, high = float((scores + noise)[~labels].max()), float((scores - noise)[labels].min())
    if not low < high:
        return None
    if low < 0 <= high:
        return 0.0
    top = Decimal(repr(high))
    steps = (Decimal(1).scaleb(top.adjusted() + 1 - digits) for digits in DIGITS)
    cuts = (float(top.quantize(step, ROUND_FLOOR)) for step in steps)
    return next((cut for cut in cuts if low < cut <= high), high)


def _noise(points: Floats, slopes: Floats) -> Floats:
    """How much a score can depend on the order in which a reader adds its terms."""
    used, weights = points[:, slopes != 0], slopes[slopes != 0]
    sizes = np.abs(used) @ np.abs(weights)
    whole = (weights % 1 == 0).all() and (used % 1 == 0).all() and sizes.max() < 2**53
    return np.asarray(sizes * (0 if whole else 2 * (len(weights) - 1) * EPSILON))
