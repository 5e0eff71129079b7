"""Chooses a batch: to cover the pool, or to settle the most doubt."""

import numpy as np

from askless.arrays import Floats, Ints
from askless.models.geometry import squared_distances
from askless.models.kernel import Ridge

SHORTLIST = 1500


def cover(points: Floats, covered: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Up to `count` points, each in the middle of a region that is far from all of `covered`.

    This is k-means++ and a few of Lloyd's steps, with `covered` as centres that cannot move.
    """
    squares = squared_distances(points, covered if len(covered) else points[:1]).min(axis=1)
    reach = squares.copy() if len(covered) else np.full(len(points), np.inf)
    seeds = []
    for _ in range(min(count, len(points))):
        odds = squares.astype(np.float64) + 1e-12
        trials = rng.choice(len(points), 12, p=odds / odds.sum())
        left = np.minimum(squares, squared_distances(points[trials], points))
        best = left.sum(axis=1).argmin()
        squares = left[best]
        seeds.append(trials[best])
    centres = points[seeds]
    for _ in range(8):
        gaps = squared_distances(points, centres)
        owner = np.where(gaps.min(axis=1) < reach, gaps.argmin(axis=1), -1)
        for centre in np.unique(owner[owner >= 0]):
            centres[centre] = points[owner == centre].mean(axis=0)
    return np.unique(squared_distances(centres, points).argmin(axis=1))


def shortlist(doubt: Floats, size: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """About `size` rows drawn by doubt, and how many rows each one stands for."""
    chances = doubt.astype(np.float64) + 1e-12
    for _ in range(10):
        chances = np.minimum(1, chances * size / chances.sum())
    drawn = np.flatnonzero(rng.random(len(doubt)) < chances)
    return drawn, 1 / chances[drawn]


def settle(
    points: Floats, doubt: Floats, stake: Floats, labels: Ints, fit: Ridge, count: int
) -> Ints:
    """Greedily, the points whose answers would remove the most doubt, their own and others'.

    `stake` is the doubt of all the rows that a point stands for. An answer settles another point as
    far as their scores still move together, and mostly so when both have the same label now.
    """
    covariance = np.maximum(fit.covariance(points), 0)
    spread = np.sqrt(np.diag(covariance) + 0.03)
    settles = (covariance / spread / spread[:, None]) ** 3
    settles *= np.where(labels == labels[:, None], 1, 0.3).astype(np.float32)
    np.fill_diagonal(settles, 0)
    stake = stake.astype(np.float32)
    taken: list[int] = []
    for _ in range(min(count, len(points))):
        gain = np.sqrt(doubt) * (settles @ stake + doubt)
        gain[taken] = -1
        taken.append(best := int(gain.argmax()))
        stake *= 1 - np.cbrt(np.minimum(settles[best], 1))
        stake[best] = 0
    return np.array(taken, dtype=np.int64)
