"""Chooses a batch: to cover the pool, or to remove the most expected error."""

import numpy as np

from askless.base.arrays import Floats, Ints
from askless.models.geometry import squared_distances
from askless.models.kernel import Ridge

# Candidates for a batch, whose time is quadratic in them.
LEAST_LISTED, MOST_LISTED, LISTED_PER_QUESTION = 1000, 2000, 25
SEED_TRIALS, LLOYD_STEPS = 12, 8  # of greedy k-means++; more find no better centres
# An answer helps less with a row that is now predicted to be of another class.
ACROSS_CLASSES = 0.3
# Keeps the correlation of rows that the answers have already pinned down from being noise.
VARIANCE_FLOOR = 0.03
# An answer changes more than its uncertainty says: a sure row's answer hardly moves a model.
SURPRISE_POWER = 1.5


def cover(points: Floats, covered: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Up to `count` points, each in the middle of a region that is far from all of `covered`.

    This is k-means++ and a few of Lloyd's steps, with `covered` as centres that cannot move.
    """
    squares = squared_distances(points, covered if len(covered) else points[:1]).min(axis=1)
    reach = squares.copy() if len(covered) else np.full(len(points), np.inf)
    seeds = []
    for _ in range(min(count, len(points))):
        odds = squares.astype(np.float64) + 1e-12
        trials = rng.choice(len(points), SEED_TRIALS, p=odds / odds.sum())
        left = np.minimum(squares, squared_distances(points[trials], points))
        best = left.sum(axis=1).argmin()
        squares = left[best]
        seeds.append(trials[best])
    centres = points[seeds]
    for _ in range(LLOYD_STEPS):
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


def shortlist_size(rows: int, questions: int) -> int:
    """A quarter of the rows is always enough to hold the doubtful ones."""
    return max(LEAST_LISTED, min(MOST_LISTED, LISTED_PER_QUESTION * questions, rows // 4))


def shortlist(doubt: Floats, size: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """A Poisson sample of about `size` rows in proportion to `doubt`, and their weights."""
    chances = doubt.astype(np.float64) + 1e-12
    for _ in range(10):
        chances = np.minimum(1, chances * size / chances.sum())
    drawn = np.flatnonzero(rng.random(len(doubt)) < chances)
    return drawn, 1 / chances[drawn]


def influence(points: Floats, labels: Ints, process: Ridge) -> Floats:
    """The share of each point's uncertainty (columns) that an answer about another (rows) removes.

    It is the cube of their posterior correlation under the Gaussian process. Points beyond the
    `labels` are pending questions, and get a row but no column.
    """
    covariance = np.maximum(process.covariance(points), 0)
    spread = np.sqrt(np.diag(covariance) + VARIANCE_FLOOR)
    covariance /= spread
    covariance /= spread[:, None]
    covariance = covariance[:, : len(labels)]
    shares = covariance * covariance * covariance
    agree = labels == labels[:, None]
    shares[: len(labels)] *= np.where(agree, np.float32(1), np.float32(ACROSS_CLASSES))
    np.fill_diagonal(shares, 0)
    return np.asarray(shares)


def greedy(influence: Floats, doubt: Floats, errors: Floats, count: int) -> Ints:
    """The points whose answers would remove the most expected error, their own and others'.

    `errors` is the expected number among all the rows that a point stands for.
    """
    influence, pending = influence[: len(doubt)], influence[len(doubt) :]
    left = np.prod(1 - np.cbrt(np.minimum(pending, 1)), axis=0)
    errors, surprise = errors.astype(np.float32), doubt**SURPRISE_POWER
    taken: list[int] = []
    for _ in range(min(count, len(doubt))):
        gain = surprise * (influence @ (errors * left) + doubt * left)
        gain[taken] = -1
        taken.append(best := int(gain.argmax()))
        left *= 1 - np.cbrt(np.minimum(influence[best], 1))
        left[best] = 0
    return np.array(taken, dtype=np.int64)
