"""Distances, nearest neighbours, and changes of metric."""

import numpy as np

from askless.base.arrays import Floats, Ints, blocks
from askless.base.executor import in_parallel
from askless.features.axes import principal_axes

SCALE_SAMPLE = 4000  # enough points for variances and principal axes
CACHED = 500_000  # numbers that stay in a core's cache between two passes


def squared_distances(a: Floats, b: Floats) -> Floats:
    squares = a @ (-2 * b).T
    squares += np.einsum("ij,ij->i", a, a)[:, None]
    squares += np.einsum("ij,ij->i", b, b)
    return np.asarray(np.maximum(squares, 0, out=squares))


def nearest(queries: Floats, points: Floats, count: int) -> Ints:
    """The `count` points nearest each query, in no order.

    The points are dealt into short stacks. The nearest all lie in the stacks with the least minima,
    which spares a selection over every point. That takes half the time of scikit-learn's brute
    search, for which the first question would wait.

    >>> line = np.arange(1000.0)[:, None]
    >>> sorted(nearest(np.array([[17.2]]), line, 3)[0].tolist())
    [16, 17, 18]
    """
    depth = max(1, int((len(points) / count) ** 0.5 / 2))
    stacks = -(-len(points) // depth)
    padding = depth * stacks - len(points)
    halves, padded = np.einsum("ij,ij->i", points, points) / 2, points
    if padding:
        halves = np.pad(halves, (0, padding), constant_values=np.inf)
        padded = np.pad(points, ((0, padding), (0, 0)))
    found = np.empty((len(queries), count), dtype=np.int32)

    def search(block: slice) -> None:
        gaps = queries[block] @ padded.T
        np.subtract(halves, gaps, out=gaps)
        minima = gaps.reshape(-1, depth, stacks).min(axis=1)
        best = np.argpartition(minima, count - 1, axis=1)[:, :count]
        places = (best[:, :, None] + stacks * np.arange(depth)).reshape(len(gaps), -1)
        kept = np.argpartition(np.take_along_axis(gaps, places, 1), count - 1, axis=1)[:, :count]
        found[block] = np.take_along_axis(places, kept, 1)

    in_parallel(search, blocks(len(queries), 256))
    return found


def distances_to(queries: Floats, points: Floats, neighbours: Ints) -> Floats:
    """Squared distances from each query to the points that its row of `neighbours` names."""
    squares = np.empty(neighbours.shape, dtype=np.float32)

    def measure(block: slice) -> None:
        steps = points.take(neighbours[block], axis=0)
        steps -= queries[block, None]
        np.vecdot(steps, steps, out=squares[block])

    in_parallel(measure, blocks(len(queries), 1 + CACHED // neighbours[:1].size // points.shape[1]))
    return squares


def unit_scale(points: Floats) -> float:
    """The factor that puts the points at a mean squared distance of 1 from their centre.

    They must be in random order, as the first ones stand for all.
    """
    return 1 / (float(np.sqrt(points[:SCALE_SAMPLE].var(axis=0, dtype=np.float64).sum())) or 1)


def standardised(points: Floats) -> Floats:
    """From points at unit scale to columns whose mean variance is 1, as linear models expect."""
    return np.asarray(points * np.sqrt(points.shape[1]), dtype=np.float64)


def leading_axes(points: Floats, count: int) -> Floats:
    """Up to `count` principal axes, as columns. The first points stand for all."""
    return principal_axes(points[:SCALE_SAMPLE] - points[:SCALE_SAMPLE].mean(axis=0), count)


def reweighed(directions: Floats, power: float, floor: float) -> Floats:
    """A linear map that stretches (`power` > 0) or shrinks the axes along which `directions` lie.

    `floor` is added to their variances, in units of the mean, so that no axis is lost or blown up.
    """
    variances, axes = np.linalg.eigh((directions.T @ directions).astype(np.float64))
    weights = np.maximum(variances, 0) ** abs(power)
    weights = weights / (weights.mean() or 1) + floor
    return np.asarray(axes * weights ** (np.sign(power) / 2), dtype=np.float32)
