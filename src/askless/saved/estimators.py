"""Fitted scikit-learn classifiers in a form that a file can hold.

The kinds that the default learner uses become plain arrays, which no later scikit-learn can break.
Any other goes through skops, and is only certain to load in the version that saved it.
"""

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
    def of(cls, tree: Any) -> "TreeArrays":
        children = np.column_stack([tree.children_left, tree.children_right]).astype(np.int32)
        is_leaf = tree.feature < 0
        children[is_leaf, 0] = np.arange(is_leaf.sum())
        column = tree.feature.clip(-1).astype(np.int32)
        values = tree.value[is_leaf].reshape(is_leaf.sum(), -1)
        return cls(column, tree.threshold.copy(), children, values)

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

    @classmethod
    def of(cls, trees: list[Any]) -> "ForestArrays":
        return cls([TreeArrays.of(tree) for tree in trees])

    def predict_proba(self, rows: Floats) -> Floats:
        rows = rows.astype(np.float32)  # as scikit-learn compares them
        return np.asarray(sum(tree(rows) for tree in self.trees) / len(self.trees))


@dataclass(frozen=True)
class LinearArrays:
    weights: Floats
    intercept: Floats

    def predict_proba(self, rows: Floats) -> Floats:
        odds = rows @ self.weights.T + self.intercept
        return np.asarray(softmax(np.hstack([0 * odds, odds]) if odds.shape[1] == 1 else odds, 1))


def as_arrays(classifier: Any) -> ForestArrays | LinearArrays | None:
    """None unless it gives the same probabilities, which settings or a new version may prevent."""
    from sklearn import ensemble, linear_model

    arrays: ForestArrays | LinearArrays
    if type(classifier) in (ensemble.ExtraTreesClassifier, ensemble.RandomForestClassifier):
        arrays = ForestArrays.of([each.tree_ for each in classifier.estimators_])
    elif type(classifier) is linear_model.LogisticRegression:
        arrays = LinearArrays(classifier.coef_, classifier.intercept_)
    else:
        return None
    rows = np.random.default_rng(0).normal(size=(TRIAL_ROWS, classifier.n_features_in_))
    agrees = np.allclose(arrays.predict_proba(rows), classifier.predict_proba(rows), atol=1e-5)
    return arrays if agrees else None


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
