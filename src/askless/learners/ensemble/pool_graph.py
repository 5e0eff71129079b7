"""The k-NN graph of the rows held in memory, and how all other rows attach to it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from xxhash import xxh3_128_digest

from askless.base.arrays import Floats, Ints, blocks
from askless.base.executor import in_parallel
from askless.base.progress import track
from askless.features.cache import Cache
from askless.features.encode import Views
from askless.features.space import FeatureSpace
from askless.learners.ensemble.neighbours import Anchored, NeighbourIndex
from askless.models.geometry import SCALE_SAMPLE, distances_to, nearest, reweighed, unit_scale
from askless.pool.pool import Pool
from askless.tables.table import Table

# Neighbours found once for each node. A learned metric picks the graph's edges among them.
CANDIDATES = 40
# Steps from so many nodes to their two nearest are whitened, gently: the floor is thrice the mean.
METRIC_SAMPLE, WHITENING_FLOOR = 20_000, 3
BLOCK = 2048  # rows scored at once

Arrays = tuple[NDArray[Any], ...]
Work = Callable[[Anchored], Arrays]


class PoolGraph:
    """The nodes are the distinct rows of the pool's sample."""

    def __init__(self, pool: Pool, space: FeatureSpace) -> None:
        self.pool, self.space = pool, space
        groups, first = np.unique(pool.feature_groups[space.rows], return_index=True)
        # Groups are numbered at random, so the first nodes are a fair sample.
        node_of_group = np.full(pool.feature_groups.max() + 1, -1)
        node_of_group[groups] = np.arange(len(groups))
        self.node_of: Ints = node_of_group[pool.feature_groups]
        views = space.views(space.rows[first])
        points = views.points
        self.candidates = _neighbours(points, space.cache)
        # Near neighbours mostly share a class, so the ways in which they differ matter least.
        some, near = points[:METRIC_SAMPLE], self.candidates[:METRIC_SAMPLE]
        order = np.argsort(distances_to(some, points, near), axis=1)[:, :2]
        steps = points[np.take_along_axis(near, order, 1)] - some[:, None]
        self._metric = reweighed(steps.reshape(-1, points.shape[1]), -1, WHITENING_FLOOR)
        self._metric *= unit_scale(points[:SCALE_SAMPLE] @ self._metric)
        self.nodes = replace(views, points=points @ self._metric)

    def __len__(self) -> int:
        return len(self.nodes)

    def first(self, count: int) -> Anchored:
        """A fair sample of the nodes."""
        views = self.nodes[:count]
        anchors = sparse.eye(len(views), len(self), dtype=np.float32, format="csr")
        return Anchored(views, anchors, are_nodes=True)

    def anchor(self, rows: Ints) -> Anchored:
        """Rows of the pool."""
        nodes = self.node_of[rows]
        inside = np.flatnonzero(nodes >= 0)
        shape = len(rows), len(self)
        anchors = sparse.csr_matrix((np.ones(len(inside), "f4"), (inside, nodes[inside])), shape)
        if len(inside) == len(rows):
            return Anchored(self.nodes[nodes], anchors, are_nodes=True)
        anchored = self.index.attach(self.space.views(rows))
        outside = sparse.diags((nodes < 0).astype(np.float32))
        return Anchored(anchored.views, anchors + outside @ anchored.anchors)

    def map(self, work: Work, rows: Ints | Table) -> Arrays:
        """`work` on rows of the pool or of another table, block by block, its arrays joined."""
        if isinstance(rows, Table):
            return _joined([work(self.index.attach(v)) for v in self.space.views_of(rows)])
        is_outside = self.node_of[rows] < 0
        held = rows[~is_outside]
        parts = in_parallel(lambda block: work(self.anchor(held[block])), blocks(len(held), BLOCK))
        if not is_outside.any():
            return _joined(parts)
        parts += self.space.map(partial(_attached, self.index, work), rows[is_outside])
        order = np.argsort(np.argsort(is_outside, kind="stable"))
        return tuple(array[order] for array in _joined(parts))

    @cached_property
    def index(self) -> NeighbourIndex:
        return NeighbourIndex(self._metric, self.nodes.points, self.candidates)


def _attached(index: NeighbourIndex, work: Work, views: Views) -> Arrays:
    return work(index.attach(views))


def _joined(parts: list[Arrays]) -> Arrays:
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _neighbours(points: Floats, cache: Cache) -> Ints:
    """Each point's nearest others; a lone point has only itself. Cached, for a quick resume."""
    count = min(CANDIDATES + 1, len(points))
    key = b"k-NN %d of %d " % (count, len(points)) + xxh3_128_digest(points.tobytes())
    if (stored := cache.read([key]).get(key)) is None:
        parts = track(np.array_split(points, 1 + len(points) // 4096), "Mapping the pool")
        stored = np.vstack([nearest(part, points, count) for part in parts], dtype="<i4").tobytes()
        cache.write({key: stored})
    found = np.frombuffer(stored, "<i4").reshape(len(points), count)
    itself_last = np.argsort(found == np.arange(len(points))[:, None], axis=1, kind="stable")
    return np.take_along_axis(found, itself_last[:, : max(1, count - 1)], 1)
