"""Fitted scikit-learn classifiers in a form that a file can hold.

The kinds that the default learner uses become plain arrays, which no later scikit-learn can break.
Any other goes through skops, and is only certain to load in the version that saved it.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from scipy.special import softmax

from askless.base.arrays import Floats, Ints
from askless.errors import ModelError

#: The inner parts of common classifiers, beyond what skops trusts by itself. None can call out.
TRUSTED = [
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._dist_metrics.ManhattanDistance64",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
]
TRIAL_ROWS = 200


@dataclass(frozen=True)
class TreeArrays:
    """Per node: a row goes to its second child if its `column` is above the `threshold`.

    A leaf has the column -1, and its first child is its row of `values`.
    """

    column: Ints
    threshold: Floats
    children: Ints
    values: Floats

    @classmethod
    def of(cls, column: Ints, threshold: Floats, children: Ints, values: Floats) -> "TreeArrays":
        """From `values` for every node."""
        is_leaf, children = column < 0, children.astype(np.int32)
        children[is_leaf, 0] = np.arange(is_leaf.sum())
        return cls(column.clip(-1).astype(np.int32), threshold.copy(), children, values[is_leaf])

    def __call__(self, rows: Floats) -> Floats:
        nodes, going = np.zeros(len(rows), np.int32), np.arange(len(rows))
        for _ in range(len(self.column)):
            if not len(going := going[self.column[nodes[going]] >= 0]):
                break
            at = nodes[going]
            is_above = rows[going, self.column[at]] > self.threshold[at]
            nodes[going] = self.children[at, is_above.view(np.int8)]
        return np.asarray(self.values[self.children[nodes, 0]])


@dataclass(frozen=True)
class ForestArrays:
    trees: list[TreeArrays]

    def predict_proba(self, rows: Floats) -> Floats:
        rows = rows.astype(np.float32)  # as scikit-learn compares them
        return np.asarray(sum(tree(rows) for tree in self.trees) / len(self.trees))


@dataclass(frozen=True)
class BoostedArrays:
    """Each round has a tree for each class, or for two classes only one."""

    baseline: Floats
    rounds: list[list[TreeArrays]]

    def predict_proba(self, rows: Floats) -> Floats:
        steps = (np.column_stack([tree(rows) for tree in trees]) for trees in self.rounds)
        return _probabilities(sum(steps, self.baseline))


@dataclass(frozen=True)
class LinearArrays:
    weights: Floats
    intercept: Floats

    def predict_proba(self, rows: Floats) -> Floats:
        return _probabilities(rows @ self.weights.T + self.intercept)


def _probabilities(odds: Floats) -> Floats:
    return np.asarray(softmax(np.hstack([0 * odds, odds]) if odds.shape[1] == 1 else odds, axis=1))


def as_arrays(classifier: Any) -> Any:
    """None unless it gives the same probabilities, which settings or a new version may prevent."""
    from sklearn import ensemble, linear_model

    converters: dict[type, Callable[[Any], Any]] = {
        ensemble.ExtraTreesClassifier: _forest,
        ensemble.RandomForestClassifier: _forest,
        ensemble.HistGradientBoostingClassifier: _boosted,
        linear_model.LogisticRegression: lambda own: LinearArrays(own.coef_, own.intercept_),
    }
    with suppress(KeyError, AttributeError, ValueError):
        arrays = converters[type(classifier)](classifier)
        rows = np.random.default_rng(0).normal(size=(TRIAL_ROWS, classifier.n_features_in_))
        if np.allclose(arrays.predict_proba(rows), classifier.predict_proba(rows), atol=1e-5):
            return arrays
    return None


def _forest(forest: Any) -> ForestArrays:
    trees = []
    for tree in (each.tree_ for each in forest.estimators_):
        children = np.column_stack([tree.children_left, tree.children_right])
        trees.append(TreeArrays.of(tree.feature, tree.threshold, children, tree.value[:, 0]))
    return ForestArrays(trees)


def _boosted(model: Any) -> BoostedArrays:
    def tree(nodes: Any) -> TreeArrays:
        column = np.where(nodes["is_leaf"], -1, nodes["feature_idx"])
        children = np.column_stack([nodes["left"], nodes["right"]])
        return TreeArrays.of(column, nodes["num_threshold"], children, nodes["value"])

    rounds = [[tree(each.nodes) for each in trees] for trees in model._predictors]
    return BoostedArrays(model._baseline_prediction, rounds)


def dumps(classifier: Any) -> bytes:
    """Refuses now what `loads` would refuse later."""
    skops = import_module("skops.io")
    try:
        data: bytes = skops.dumps(classifier)
        if not (foreign := sorted({*skops.get_untrusted_types(data=data)}.difference(TRUSTED))):
            return data
        cause = f"loading it would have to run {foreign[0]}"
    except Exception as error:  # whatever the classifier's own code raises
        cause = str(error).strip().rstrip(".")
    raise ModelError(
        f"The model {type(classifier).__name__} cannot be saved: {cause}. Use a classifier made "
        "of scikit-learn's own parts, or model='default'."
    )


def loads(data: bytes) -> Any:
    return import_module("skops.io").loads(data, trusted=TRUSTED)
