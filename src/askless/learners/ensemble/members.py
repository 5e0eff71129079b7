"""Fits the default learner's models. Each gives every class a score from about 0 to 1."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from askless.base.arrays import Floats, Ints, Mask, Sparse, class_shares
from askless.learners.ensemble.class_names import PriorMean, zero_shot
from askless.learners.ensemble.neighbours import Anchored
from askless.learners.ensemble.pool_graph import PoolGraph
from askless.models.geometry import leading_axes, reweighed, unit_scale
from askless.models.graph import smooth, walk
from askless.models.hedge import SHARPNESS, log_scores
from askless.models.kernel import CachedKernel, KernelModel, Ridge, one_hot
from askless.models.self_training import LinearDiscriminant, SelfTrainer
from askless.models.tables import UNLABELLED, ColumnModel, TableModels

Member = Callable[[Anchored], Floats]
Fitter = Callable[[Anchored, Ints, int], Member]

KERNEL_ROWS = 4000  # bounds the cubic cost of kernel ridge
TABLE_ROWS = 20_000  # keeps a refit of the table models to a few seconds
TREE_CELLS = 400_000  # rows × classes, since every node of a tree keeps a count for each class
# The table models would outvote a class that has only a name, so they wait until it must be rare.
ANSWERS_PER_CLASS = 4
# Ridge penalties. Smoothed features are less noisy than raw ones, and n-grams add to the diagonal.
SMOOTHED_RIDGE, RAW_RIDGE, TEXT_RIDGE = 0.03, 0.1, 0.05
# The share of a node's features, and of its scores, that diffusion takes from its neighbours.
FEATURE_DIFFUSION, SCORE_DIFFUSION = 0.8, 0.7
# Learning the metric reads the whole graph, so it waits until the answers have grown this much.
FIRST_METRIC, METRIC_GROWTH = 16, 1.4
# Gradients at so many nodes, from as many answers, set the metric. The floor keeps unused axes.
GRADIENT_SAMPLE, METRIC_POWER, METRIC_FLOOR = 2000, 0.75, 0.18
# The floor rises with the unknowns (axes × classes) for each answer. Otherwise a few answers would
# flatten the axes that part the classes which they have not shown yet. Many classes share their
# axes, so beyond a few only those with one answer count, as a sign of unseen ones.
FLOOR_PER_UNKNOWN, CLASSES_COUNTED = 0.2, 9
# The metric's weakest axes cost time and tell little, but small clusters of text need most of them.
LEAST_AXES, VARIANCE_KEPT = 32, 0.99
# Self-training reads so many nodes: fewer of a table, whose models take longer to score them.
TABLE_SAMPLE, VECTOR_SAMPLE = 1500, 4000
GUESS_SHARPNESS = 2  # soft guesses would pull the classes' means together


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
    """`at_nodes` holds the `model`'s scores of the nodes, without the n-grams' share.

    `prior` is the nodes' prior mean, if the model was fitted to what that leaves.
    """

    model: KernelModel
    at_nodes: Floats
    prior: Floats | None

    def __call__(self, rows: Anchored) -> Floats:
        views = rows.views
        dense = rows.anchors @ self.at_nodes if rows.are_nodes else self.model.scores(views.points)
        scores = dense + self.model.term_scores(views.terms)
        return np.asarray(scores if self.prior is None else scores + rows.anchors @ self.prior)


@dataclass(frozen=True)
class ColumnMember:
    """The `model` knows the classes that are `seen`, and gives the others its mean score."""

    model: ColumnModel
    seen: Mask

    def __call__(self, rows: Anchored) -> Floats:
        assert rows.views.columns is not None
        known = self.model.scores(rows.views.columns)
        scores = np.repeat(known.mean(axis=1, keepdims=True), len(self.seen), axis=1)
        scores[:, self.seen] = known
        return scores


@dataclass(frozen=True)
class SelfTrainedMember:
    model: LinearDiscriminant

    def __call__(self, rows: Anchored) -> Floats:
        return log_scores(self.model.predict_proba(rows.views.points))


class Members:
    """Fits the models on one graph, and keeps what stays the same from one fit to the next."""

    def __init__(self, graph: PoolGraph, seed: int) -> None:
        self.graph = graph
        self.seed = seed
        self._node_kernel = CachedKernel(graph.nodes.points)
        self._diffusions: dict[bytes, Diffusion] = {}
        self._named: tuple[Mapping[int, str], PriorMean | None] = {}, None

    def prior(self, names: Mapping[int, str], rows: Ints, labels: Ints) -> PriorMean | None:
        """What the classes' names say of each node, as far as the answers bear it out."""
        if (named := self._named)[0] != names:
            self._named = named = names, zero_shot(self.graph, names)
        return named[1] and named[1].fitted(self.graph, rows, labels)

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
        kept = stratified(labels, GRADIENT_SAMPLE)
        ridge = Ridge(self.graph.anchor(rows[kept]).views.points, SMOOTHED_RIDGE)
        model = ridge.fit(one_hot(labels[kept], labels.max() + 1))
        classes = min(labels.max(), CLASSES_COUNTED + (np.bincount(labels) == 1).sum())
        floor = METRIC_FLOOR + FLOOR_PER_UNKNOWN * points.shape[1] * classes / len(labels)
        metric = reweighed(model.gradients(points[:GRADIENT_SAMPLE]), METRIC_POWER, floor)
        sample = points[:GRADIENT_SAMPLE] @ metric
        axes = leading_axes(sample, len(metric))
        variances = np.cumsum((sample @ axes).var(axis=0))
        width = max(LEAST_AXES, 1 + int((variances < VARIANCE_KEPT * variances[-1]).sum()))
        return np.asarray(metric @ axes[:, :width])

    def process(self, rows: Ints, labels: Ints, diffusion: Diffusion) -> Ridge:
        """The Gaussian process on the smoothed features, for the graph model and acquisition."""
        anchors = self.graph.anchor(rows[stratified(labels, KERNEL_ROWS)]).anchors
        return Ridge(anchors @ diffusion.points, SMOOTHED_RIDGE, is_matern=True)

    def fit(
        self, rows: Ints, labels: Ints, diffusion: Diffusion, process: Ridge, prior: Floats | None
    ) -> dict[str, Member]:
        """`labels` count from 0. Only classes that the `prior` mean covers may be missing."""
        answered, kept = self.graph.anchor(rows), stratified(labels, KERNEL_ROWS)
        targets = one_hot(labels, labels.max() + 1 if prior is None else prior.shape[1])
        residuals = (targets if prior is None else targets - answered.anchors @ prior)[kept]
        scores = process.fit(residuals).scores(diffusion.points)
        if prior is not None:
            scores += prior
        views = answered.views[kept]
        raw = Ridge(views.points, RAW_RIDGE if views.terms is None else TEXT_RIDGE, views.terms)
        model = raw.fit(residuals)
        kernel = KernelMember(model, self._node_kernel.scores(model), prior)
        graph = GraphMember(self._propagated(scores, rows, targets, diffusion))
        seen = np.bincount(labels, minlength=targets.shape[1]) > 0
        members: dict[str, Member] = {"graph": graph, "kernel": kernel}
        is_ready = seen.all() or len(rows) >= ANSWERS_PER_CLASS * len(seen)
        if (
            answered.views.columns is not None
            and is_ready
            and 1 < seen.sum() ** 2 <= TREE_CELLS / 2
        ):
            labels = (np.cumsum(seen) - 1)[labels]
            kept = stratified(labels, min(TABLE_ROWS, TREE_CELLS // seen.sum()))
            guesses = softmax(SHARPNESS * kernel(self.graph.first(UNLABELLED))[:, seen], axis=1)
            tables = self._tables.fit(answered.views.columns[kept], labels[kept], guesses)
            members |= {name: ColumnMember(model, seen) for name, model in tables.items()}
        return members

    @cached_property
    def sample(self) -> Anchored:
        """The nodes on which the members are compared and self-trained."""
        is_table = self.graph.nodes.columns is not None
        return self.graph.first(TABLE_SAMPLE if is_table else VECTOR_SAMPLE)

    def self_trained(self, rows: Ints, labels: Ints, odds: Floats) -> Member:
        """From the log-odds that the other members give the `sample`."""
        kept, guesses = stratified(labels, KERNEL_ROWS), class_shares(GUESS_SHARPNESS * odds.T).T
        points = self.graph.anchor(rows[kept]).views.points
        return SelfTrainedMember(self._trainer.fit(points, labels[kept], guesses))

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
    def _trainer(self) -> SelfTrainer:
        return SelfTrainer(self.sample.views.points)

    @cached_property
    def _tables(self) -> TableModels:
        assert self.graph.nodes.columns is not None
        return TableModels(self.graph.nodes.columns, self.seed)


def stratified(labels: Ints, limit: int) -> Ints:
    """At most `limit` indices, evenly spaced in time, with the first few of every class."""
    if len(labels) <= limit:
        return np.arange(len(labels))
    order = np.argsort(labels, kind="stable")
    rank = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    firsts = order[rank < max(1, limit // (2 * (labels.max() + 1)))]
    others = np.setdiff1d(order, firsts)
    spaced = np.linspace(0, len(others) - 1, max(0, limit - len(firsts))).astype(int)
    return np.union1d(firsts, others[spaced])
