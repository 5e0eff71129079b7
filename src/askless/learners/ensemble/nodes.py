"""The rows that the default learner holds in memory, and how all others attach to them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from askless.base.arrays import Floats, Ints, blocks
from askless.base.executor import in_parallel
from askless.base.progress import track
from askless.features.encode import Views
from askless.features.sample import Survey
from askless.learners.ensemble.neighbours import Chart, Placed
from askless.models.geometry import SCALE_SAMPLE, distances_to, nearest, reweighed, unit_scale
from askless.pool.pool import Pool
from askless.tables.table import Table

CANDIDATES = 40
METRIC_SAMPLE = 20_000

Arrays = tuple[NDArray[Any], ...]
Work = Callable[[Placed], Arrays]


class Atlas:
    """The nodes are the distinct rows of the pool's sample; `mass` counts each one's copies."""

    def __init__(self, pool: Pool, survey: Survey) -> None:
        self.pool, self.survey = pool, survey
        groups, first, self.mass = np.unique(
            pool.feature_groups[survey.rows], return_index=True, return_counts=True
        )
        # Groups are numbered at random, so the first nodes are a fair sample.
        node_of_group = np.full(pool.feature_groups.max() + 1, -1)
        node_of_group[groups] = np.arange(len(groups))
        self.node_of: Ints = node_of_group[pool.feature_groups]
        views = survey.views(survey.rows[first])
        points = views.points
        self.candidates = _neighbours(points)
        # Near neighbours mostly share a class, so the ways in which they differ matter least.
        some, near = points[:METRIC_SAMPLE], self.candidates[:METRIC_SAMPLE]
        order = np.argsort(distances_to(some, points, near), axis=1)[:, :2]
        steps = points[np.take_along_axis(near, order, 1)] - some[:, None]
        self._metric = reweighed(steps.reshape(-1, points.shape[1]), power=-1, floor=3)
        self._metric *= unit_scale(points[:SCALE_SAMPLE] @ self._metric)
        self.nodes = replace(views, points=points @ self._metric)

    def __len__(self) -> int:
        return len(self.mass)

    def place(self, rows: Ints) -> Placed:
        """Rows of the pool."""
        nodes = self.node_of[rows]
        inside = np.flatnonzero(nodes >= 0)
        shape = len(rows), len(self)
        anchors = sparse.csr_matrix((np.ones(len(inside), "f4"), (inside, nodes[inside])), shape)
        if len(inside) == len(rows):
            return Placed(self.nodes[nodes], anchors)
        placed = self._chart.attach(self.survey.views(rows))
        outside = sparse.diags((nodes < 0).astype(np.float32))
        return Placed(placed.views, anchors + outside @ placed.anchors)

    def map(self, work: Work, rows: Ints | Table) -> Arrays:
        """`work` on rows of the pool or of another table, block by block, its arrays joined."""
        if isinstance(rows, Table):
            return _joined([work(self._chart.attach(v)) for v in self.survey.views_of(rows)])
        is_outside = self.node_of[rows] < 0
        held = rows[~is_outside]
        parts = in_parallel(lambda block: work(self.place(held[block])), blocks(len(held), 2048))
        if not is_outside.any():
            return _joined(parts)
        parts += self.survey.map(partial(_attached, self._chart, work), rows[is_outside])
        order = np.argsort(np.argsort(is_outside, kind="stable"))
        return tuple(array[order] for array in _joined(parts))

    @cached_property
    def _chart(self) -> Chart:
        return Chart(self._metric, self.nodes.points, self.candidates)


def _attached(chart: Chart, work: Work, views: Views) -> Arrays:
    return work(chart.attach(views))


def _joined(parts: list[Arrays]) -> Arrays:
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _neighbours(points: Floats) -> Ints:
    """Each point's nearest others; a lone point has only itself."""
    count = min(CANDIDATES + 1, len(points))
    parts = np.array_split(points, 1 + len(points) // 4096)
    found = np.vstack([nearest(part, points, count) for part in track(parts, "Mapping the pool")])
    itself_last = np.argsort(found == np.arange(len(points))[:, None], axis=1, kind="stable")
    return np.take_along_axis(found, itself_last[:, : max(1, count - 1)], 1)
