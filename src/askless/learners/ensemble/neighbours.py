"""Approximate k-NN search among the graph's nodes, for rows that are not nodes themselves."""

from dataclasses import dataclass, replace

import numpy as np

from askless.base.arrays import Floats, Ints, Sparse
from askless.features.encode import Views
from askless.models import graph
from askless.models.geometry import leading_axes, nearest

# Nodes per cell of the inverted index, nodes listed in a cell, and the principal axes searched.
CELL, CELL_REACH, SKETCH = 300, 1200, 64


@dataclass(frozen=True)
class Anchored:
    """Rows' features, and weights over their nearest nodes. A node is its own only anchor."""

    views: Views
    anchors: Sparse
    are_nodes: bool = False


class NeighbourIndex:
    """An inverted index. `nodes` are under the `metric`; `neighbours` lists each one's nearest."""

    def __init__(self, metric: Floats, nodes: Floats, neighbours: Ints) -> None:
        self._metric, self._nodes = metric, nodes
        self._axes = leading_axes(nodes, SKETCH)
        self._sketches = nodes @ self._axes
        self._centres = self._sketches[neighbours[::CELL]].mean(axis=1)
        self._cells = nearest(self._centres, self._sketches, min(CELL_REACH, len(nodes)))

    def attach(self, views: Views) -> Anchored:
        """Each row looks for its neighbours only around the centre that is nearest to it."""
        points = views.points @ self._metric
        sketches = points @ self._axes
        cells = nearest(sketches, self._centres, 1)[:, 0]
        found = np.empty((len(points), min(graph.NEIGHBOURS, len(self._nodes))), dtype=np.int32)
        for cell in np.unique(cells):
            here, around = np.flatnonzero(cells == cell), self._cells[cell]
            found[here] = around[nearest(sketches[here], self._sketches[around], found.shape[1])]
        return Anchored(replace(views, points=points), graph.links(points, self._nodes, found))
