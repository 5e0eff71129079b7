"""The neighbour graph, along which features are smoothed and scores spread."""

import numpy as np
from scipy import sparse

from askless.base.arrays import Floats, Ints, Sparse, blocks
from askless.base.executor import in_parallel
from askless.models.geometry import distances_to

NEIGHBOURS = 15
SLAB = 32  # columns smoothed at once, few enough to stay in the cache


def links(queries: Floats, points: Floats, candidates: Ints) -> Sparse:
    """Links each query to its nearest candidates, by weights that sum to 1."""
    squares = distances_to(queries, points, candidates)
    order = np.argsort(squares, axis=1, kind="stable")[:, :NEIGHBOURS]
    squares, ends = np.take_along_axis(squares, order, 1), np.take_along_axis(candidates, order, 1)
    weights = np.exp(-6 * squares / (squares[:, -1:] + 1e-12))
    weights /= weights.sum(axis=1, keepdims=True)
    starts = np.arange(0, weights.size + 1, weights.shape[1])
    return sparse.csr_matrix((weights.ravel(), ends.ravel(), starts), (len(queries), len(points)))


def walk(points: Floats, candidates: Ints) -> Sparse:
    """A random walk on the points, balanced so that hubs draw no more of it than others do."""
    weights = links(points, points, candidates)
    weights = weights + weights.T
    scale = np.ones(len(points), dtype=np.float32)
    for _ in range(10):
        scale = np.sqrt(scale / (weights @ scale))
    return (sparse.diags(1 / (weights @ scale)) @ weights @ sparse.diags(scale)).tocsr()


def smooth(values: Floats, steps: Sparse, reach: float, held: Ints | None = None) -> Floats:
    """Blends each point's values with those a few steps away. The points `held` keep theirs."""
    smoothed = np.empty_like(values)

    def blend(columns: slice) -> None:
        blended = start = np.ascontiguousarray(values[:, columns])
        own = (1 - reach) * start
        for _ in range(5):
            blended = steps @ blended
            blended *= reach
            blended += own
            if held is not None:
                blended[held] = start[held]
        smoothed[:, columns] = blended

    in_parallel(blend, blocks(values.shape[1], SLAB))
    return smoothed
