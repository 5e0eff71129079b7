"""Extremely randomised trees.

scikit-learn's forest spends four fifths of a small fit on checking its input again for each tree,
so its trees are grown one by one here.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from askless.base.arrays import Floats

TREES = 50  # more are no better in a blend
# The squared error of one-hot targets is Gini's impurity. A regression tree starts sooner than a
# classification tree, but its time grows with the classes.
REGRESSED_CELLS = 5000


@dataclass(frozen=True)
class Forest:
    trees: list[Any]  # scikit-learn's, without their estimators

    def predict_proba(self, rows: Floats) -> Floats:
        rows = np.ascontiguousarray(rows, np.float32)
        votes = sum(tree.predict(rows) for tree in self.trees)
        return np.asarray(np.reshape(votes, (len(rows), self.trees[0].value[0].size)) / TREES)


def fit_forest(rows: Floats, targets: Floats, seed: int) -> Forest:
    """`targets` are one-hot.

    >>> fit_forest(np.eye(3), np.eye(3), 0).predict_proba(np.eye(3)[:1]).tolist()
    [[1.0, 0.0, 0.0]]
    """
    # Imported late, since a saved model does not need it and would take a second longer to load.
    from sklearn import config_context
    from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

    kind, outputs = ExtraTreeRegressor, targets
    # A classification tree also warns if most labels differ, as they do early on.
    if targets.size > REGRESSED_CELLS and len(targets) >= 2 * targets.shape[1]:
        kind, outputs = ExtraTreeClassifier, targets.argmax(axis=1)
    rows = np.asfortranarray(rows, np.float32)
    model = kind(max_features="sqrt", random_state=np.random.RandomState(seed))
    with config_context(skip_parameter_validation=True):
        return Forest([model.fit(rows, outputs, check_input=False).tree_ for _ in range(TREES)])
