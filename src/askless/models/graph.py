"""The k-NN graph, along which features are smoothed and labels propagated."""

import numpy as np
from scipy import sparse

from askless.base.arrays import Floats, Ints, Sparse, blocks
from askless.base.executor import in_parallel
from askless.models.geometry import distances_to

# Edges per node. Their weights fall to exp(-DECAY) at the last, so the nearest few count most.
NEIGHBOURS, DECAY = 15, 6
SINKHORN_STEPS, DIFFUSION_STEPS = 10, 5  # enough for either to settle, roughly
SLAB = 32  # columns smoothed at once, few enough to stay in the cache


def links(queries: Floats, points: Floats, candidates: Ints) -> Sparse:
    """Links each query to its nearest candidates, by weights that sum to 1."""
    squares = distances_to(queries, points, candidates)
    order = np.argsort(squares, axis=1, kind="stable")[:, :NEIGHBOURS]
    squares, ends = np.take_along_axis(squares, order, 1), np.take_along_axis(candidates, order, 1)
    weights = np.exp(-DECAY * squares / (squares[:, -1:] + 1e-12))
    weights /= weights.sum(axis=1, keepdims=True)
    starts = np.arange(0, weights.size + 1, weights.shape[1])
    return sparse.csr_matrix((weights.ravel(), ends.ravel(), starts), (len(queries), len(points)))


def walk(points: Floats, candidates: Ints) -> Sparse:
    """A random walk's transitions, doubly stochastic so that hubs draw no more than others."""
    weights = links(points, points, candidates)
    weights = weights + weights.T
    scale = np.ones(len(points), dtype=np.float32)
    for _ in range(SINKHORN_STEPS):
        scale = np.sqrt(scale / (weights @ scale))
    return (sparse.diags(1 / (weights @ scale)) @ weights @ sparse.diags(scale)).tocsr()


def smooth(values: Floats, transitions: Sparse, reach: float, held: Ints | None = None) -> Floats:
    """Personalised PageRank: a share `reach` comes from neighbours. Points `held` are clamped."""
    smoothed = np.empty_like(values)

    def blend(columns: slice) -> None:
        blended = start = np.ascontiguousarray(values[:, columns])
        own = (1 - reach) * start
        for _ in range(DIFFUSION_STEPS):
            blended = transitions @ blended
            blended *= reach
            blended += own
            if held is not None:
                blended[held] = start[held]
        smoothed[:, columns] = blended

    in_parallel(blend, blocks(values.shape[1], SLAB))
    return smoothed
