"""Chooses a batch: to cover the pool, or to settle the most doubt."""

import numpy as np

from askless.base.arrays import Floats, Ints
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


def farthest(points: Floats, covered: Floats, count: int) -> Ints:
    """Up to `count` points, each the farthest from `covered` and from those before it."""
    squares, taken = squared_distances(points, covered).min(axis=1), []
    for _ in range(count):
        taken.append(best := int(squares.argmax()))
        squares = np.minimum(squares, squared_distances(points, points[[best]])[:, 0])
    return np.unique(taken)


def shortlist(doubt: Floats, size: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """About `size` rows drawn by doubt, and how many rows each one stands for."""
    chances = doubt.astype(np.float64) + 1e-12
    for _ in range(10):
        chances = np.minimum(1, chances * size / chances.sum())
    drawn = np.flatnonzero(rng.random(len(doubt)) < chances)
    return drawn, 1 / chances[drawn]


def settles(points: Floats, labels: Ints, fit: Ridge) -> Floats:
    """How far an answer about each point (rows) would settle each other one (columns).

    That is as far as their scores still move together, and mostly so if their labels agree now.
    Points beyond the `labels` have been asked about already, and get a row but no column.
    """
    covariance = np.maximum(fit.covariance(points), 0)
    spread = np.sqrt(np.diag(covariance) + 0.03)
    covariance /= spread
    covariance /= spread[:, None]
    covariance = covariance[:, : len(labels)]
    effects = covariance * covariance * covariance
    effects[: len(labels)] *= np.where(labels == labels[:, None], np.float32(1), np.float32(0.3))
    np.fill_diagonal(effects, 0)
    return np.asarray(effects)


def greedy(effects: Floats, doubt: Floats, stake: Floats, count: int) -> Ints:
    """The points whose answers would remove the most doubt, their own and others'.

    `stake` is the doubt of all the rows that a point stands for.
    """
    effects, pending = effects[: len(doubt)], effects[len(doubt) :]
    left = np.prod(1 - np.cbrt(np.minimum(pending, 1)), axis=0)
    stake, surprise = stake.astype(np.float32), doubt**1.5
    taken: list[int] = []
    for _ in range(min(count, len(doubt))):
        gain = surprise * (effects @ (stake * left) + doubt * left)
        gain[taken] = -1
        taken.append(best := int(gain.argmax()))
        left *= 1 - np.cbrt(np.minimum(effects[best], 1))
        left[best] = 0
    return np.array(taken, dtype=np.int64)
