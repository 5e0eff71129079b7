"""Fits the default learner's models. Each gives every class a score from about 0 to 1."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from askless.base.arrays import Floats, Ints, Sparse
from askless.learners.ensemble.neighbours import Anchored
from askless.learners.ensemble.pool_graph import PoolGraph
from askless.models.geometry import SCALE_SAMPLE, leading_axes, reweighed, unit_scale
from askless.models.graph import smooth, walk
from askless.models.kernel import KernelModel, Ridge
from askless.models.trees import ColumnModel, Steps, fit_tables

Member = Callable[[Anchored], Floats]
Fitter = Callable[[Anchored, Ints, int], Member]

KERNEL_ROWS = 4000  # bounds the cubic cost of kernel ridge
TREE_CELLS = 400_000  # rows × classes, since every node of a tree keeps a count for each class
# Ridge penalties. Smoothed features are less noisy than raw ones, and n-grams add to the diagonal.
SMOOTHED_RIDGE, RAW_RIDGE, TEXT_RIDGE = 0.03, 0.1, 0.05
# The share of a node's features, and of its scores, that diffusion takes from its neighbours.
FEATURE_DIFFUSION, SCORE_DIFFUSION = 0.8, 0.7
# Learning the metric reads the whole graph, so it waits until the answers have grown this much.
FIRST_METRIC, METRIC_GROWTH = 16, 1.25
# Gradients at so many nodes set the metric. The floor keeps axes that no answer has used yet.
GRADIENT_SAMPLE, METRIC_POWER, METRIC_FLOOR = 2000, 0.75, 0.18
# The metric's weakest axes cost time and tell little, but small clusters of text need this many.
LEAST_AXES, AXES_PER_CLASS = 160, 2


@dataclass(frozen=True)
class Diffusion:
    """A random walk's transition matrix on the k-NN graph, and the features smoothed by it."""

    transitions: Sparse
    points: Floats


@dataclass(frozen=True)
class GraphMember:
    """Scores on the graph's nodes. Any other row averages those of its anchors."""

    scores: Floats

    def __call__(self, rows: Anchored) -> Floats:
        return np.asarray(rows.anchors @ self.scores)


@dataclass(frozen=True)
class KernelMember:
    model: KernelModel

    def __call__(self, rows: Anchored) -> Floats:
        return self.model.scores(rows.views.points, rows.views.terms)


@dataclass(frozen=True)
class ColumnMember:
    model: ColumnModel

    def __call__(self, rows: Anchored) -> Floats:
        assert rows.views.columns is not None
        return self.model.scores(rows.views.columns)


class Members:
    """Fits the models on one graph, and keeps what stays the same from one fit to the next."""

    def __init__(self, graph: PoolGraph, seed: int) -> None:
        self.graph = graph
        self._seed = seed
        self._diffusions: dict[bytes, Diffusion] = {}

    def diffusion(self, rows: Ints, labels: Ints) -> Diffusion:
        """Under a metric that stretches the directions in which the label changes.

        The metric is the average gradient outer product of a kernel model of the answers.
        """
        used, step = 0, FIRST_METRIC
        while step <= min(len(rows), KERNEL_ROWS):
            used, step = step, int(step * METRIC_GROWTH)
        rows, labels = rows[:used], np.unique(labels[:used], return_inverse=True)[1]
        key = np.concatenate([rows, labels]).tobytes()
        if (diffusion := self._diffusions.get(key)) is None:
            points = self.graph.nodes.points
            if labels.any():
                points = points @ self._metric(rows, labels)
            transitions = walk(points, self.graph.candidates)
            points = smooth(points, transitions, FEATURE_DIFFUSION)
            points -= points.mean(axis=0)
            points *= unit_scale(points)
            diffusion = Diffusion(transitions, points)
            self._diffusions = {key: diffusion}
        return diffusion

    def _metric(self, rows: Ints, labels: Ints) -> Floats:
        points = self.graph.nodes.points
        model = Ridge(self.graph.anchor(rows).views.points, SMOOTHED_RIDGE).fit(_centred(labels))
        metric = reweighed(model.gradients(points[:GRADIENT_SAMPLE]), METRIC_POWER, METRIC_FLOOR)
        if (width := LEAST_AXES + AXES_PER_CLASS * (labels.max() + 1)) < len(metric):
            return np.asarray(metric @ leading_axes(points[:SCALE_SAMPLE] @ metric, width))
        return metric

    def fit(
        self, rows: Ints, labels: Ints, diffusion: Diffusion, supplied: Fitter | None = None
    ) -> tuple[dict[str, Member], Ridge]:
        """The models, and the graph model's Gaussian process. `labels` run from 0 to 1 or more."""
        answered, targets = self.graph.anchor(rows), _centred(labels)
        kept = _stratified(labels, KERNEL_ROWS)
        views = answered.views[kept]
        smoothed = Ridge(answered.anchors[kept] @ diffusion.points, SMOOTHED_RIDGE, is_matern=True)
        if supplied is not None:
            return {"supplied": supplied(answered, labels, self._seed)}, smoothed

        scores = smoothed.fit(targets[kept]).scores(diffusion.points)
        raw = Ridge(views.points, RAW_RIDGE if views.terms is None else TEXT_RIDGE, views.terms)
        members: dict[str, Member] = {
            "graph": GraphMember(self._propagated(scores, rows, targets, diffusion)),
            "kernel": KernelMember(raw.fit(targets[kept])),
        }
        classes, columns = targets.shape[1], answered.views.columns
        if columns is not None and classes**2 <= TREE_CELLS / 2:
            kept = _stratified(labels, TREE_CELLS // classes)
            tables = fit_tables(columns[kept], labels[kept], self._steps, self._seed)
            members |= {name: ColumnMember(model) for name, model in tables.items()}
        return members, smoothed

    def _propagated(
        self, scores: Floats, rows: Ints, targets: Floats, diffusion: Diffusion
    ) -> Floats:
        """Label propagation from `scores`, with each answered node clamped to its answers' mean."""
        nodes = self.graph.node_of[rows]
        held, at, answers = np.unique(nodes[nodes >= 0], return_inverse=True, return_counts=True)
        scores[held] = 0
        np.add.at(scores, held[at], targets[nodes >= 0] / answers[at, None])
        return smooth(scores, diffusion.transitions, SCORE_DIFFUSION, held)

    @cached_property
    def _steps(self) -> Steps:
        assert self.graph.nodes.columns is not None
        return Steps(self.graph.nodes.columns)


def _centred(labels: Ints) -> Floats:
    """One-hot targets, shifted so that a point far from all answers favours no class."""
    classes = int(labels.max()) + 1
    return np.asarray((labels[:, None] == np.arange(classes)) - np.float32(1 / classes))


def _stratified(labels: Ints, limit: int) -> Ints:
    """At most `limit` indices, evenly spaced in time, with the first few of every class."""
    if len(labels) <= limit:
        return np.arange(len(labels))
    order = np.argsort(labels, kind="stable")
    rank = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    firsts = order[rank < max(1, limit // (2 * (labels.max() + 1)))]
    others = np.setdiff1d(order, firsts)
    spaced = np.linspace(0, len(others) - 1, max(0, limit - len(firsts))).astype(int)
    return np.union1d(firsts, others[spaced])
