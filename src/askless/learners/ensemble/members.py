"""Fits the default learner's models. Each gives every class a score from about 0 to 1."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from askless.base.arrays import Floats, Ints, Sparse
from askless.learners.ensemble.neighbours import Placed
from askless.learners.ensemble.nodes import Atlas
from askless.models import graph
from askless.models.geometry import SCALE_SAMPLE, leading_axes, reweighed, unit_scale
from askless.models.kernel import Ridge, matern
from askless.models.trees import Scorer, Steps, fit_tables

Member = Callable[[Placed], Floats]
Fitter = Callable[[Placed, Ints, int], Member]

KERNEL_ROWS = 4000
TREE_CELLS = 400_000  # rows × classes, since every node of a tree keeps a count for each class
FIRST_METRIC, METRIC_GROWTH = 16, 1.25
# Once labels have stretched the metric, its weakest axes cost time and tell little.
# With half as many, small clusters of text were lost, and cost a tenth more questions.
LEAST_AXES, AXES_PER_CLASS = 160, 2


@dataclass(frozen=True)
class Terrain:
    """A walk on the nodes, and the nodes smoothed along it."""

    steps: Sparse
    points: Floats


class Members:
    def __init__(self, atlas: Atlas, seed: int) -> None:
        self.atlas = atlas
        self._seed = seed
        self._terrains: dict[bytes, Terrain] = {}

    def terrain(self, rows: Ints, labels: Ints) -> Terrain:
        """The graph under a metric that stretches the directions in which the label changes.

        The metric is learned anew each time the answers have grown by a quarter.
        """
        used, step = 0, FIRST_METRIC
        while step <= min(len(rows), KERNEL_ROWS):
            used, step = step, int(step * METRIC_GROWTH)
        rows, labels = rows[:used], np.unique(labels[:used], return_inverse=True)[1]
        key = np.concatenate([rows, labels]).tobytes()
        if (terrain := self._terrains.get(key)) is None:
            points = self.atlas.nodes.points
            if labels.any():
                ridge = Ridge(self.atlas.place(rows).views.points, 0.03)
                slopes = ridge.slopes(ridge.weights(_centred(labels)), points[:2000])
                metric = reweighed(slopes, power=0.75, floor=0.18)
                if (width := LEAST_AXES + AXES_PER_CLASS * (labels.max() + 1)) < len(metric):
                    metric = metric @ leading_axes(points[:SCALE_SAMPLE] @ metric, width)
                points = points @ metric
            steps = graph.walk(points, self.atlas.candidates)
            points = graph.smooth(points, steps, 0.8)
            points -= points.mean(axis=0)
            points *= unit_scale(points)
            terrain = Terrain(steps, points)
            self._terrains = {key: terrain}
        return terrain

    def fit(
        self, rows: Ints, labels: Ints, terrain: Terrain, supplied: Fitter | None = None
    ) -> tuple[dict[str, Member], Ridge]:
        """The models, and the graph model's ridge. `labels` run from 0 to 1 or more."""
        atlas, targets = self.atlas, _centred(labels)
        placed = atlas.place(rows)
        kept = _spread_over_classes(labels, KERNEL_ROWS)
        views = placed.views[kept]
        smoothed = Ridge(placed.anchors[kept] @ terrain.points, 0.03, kernel=matern)
        if supplied is not None:
            return {"supplied": supplied(placed, labels, self._seed)}, smoothed

        direct = Ridge(views.points, 0.1 if views.terms is None else 0.05, views.terms)
        weights = direct.weights(targets[kept])

        def kernel(new: Placed) -> Floats:
            return direct.scores(weights, new.views.points, new.views.terms)

        scores = smoothed.scores(smoothed.weights(targets[kept]), terrain.points)
        nodes = atlas.node_of[rows]
        held, at, answers = np.unique(nodes[nodes >= 0], return_inverse=True, return_counts=True)
        scores[held] = 0
        np.add.at(scores, held[at], targets[nodes >= 0] / answers[at, None])
        scores = graph.smooth(scores, terrain.steps, 0.7, held)

        members: dict[str, Member] = {
            "graph": lambda new: new.anchors @ scores,
            "kernel": kernel,
        }
        classes = targets.shape[1]
        if placed.views.columns is not None and classes**2 <= TREE_CELLS / 2:
            kept = _spread_over_classes(labels, TREE_CELLS // classes)
            tables = fit_tables(placed.views.columns[kept], labels[kept], self._steps, self._seed)
            members |= {name: _on_columns(scorer) for name, scorer in tables.items()}
        return members, smoothed

    @cached_property
    def _steps(self) -> Steps:
        assert self.atlas.nodes.columns is not None
        return Steps(self.atlas.nodes.columns)


def _on_columns(scorer: Scorer) -> Member:
    def member(new: Placed) -> Floats:
        assert new.views.columns is not None
        return scorer(new.views.columns)

    return member


def _centred(labels: Ints) -> Floats:
    """One-hot targets, shifted so that a point far from all answers favours no class."""
    classes = int(labels.max()) + 1
    return np.asarray((labels[:, None] == np.arange(classes)) - np.float32(1 / classes))


def _spread_over_classes(labels: Ints, limit: int) -> Ints:
    """At most `limit` places, evenly spaced in time, with the first few of every class."""
    if len(labels) <= limit:
        return np.arange(len(labels))
    order = np.argsort(labels, kind="stable")
    rank = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    firsts = order[rank < max(1, limit // (2 * (labels.max() + 1)))]
    others = np.setdiff1d(order, firsts)
    spaced = np.linspace(0, len(others) - 1, max(0, limit - len(firsts))).astype(int)
    return np.union1d(firsts, others[spaced])
