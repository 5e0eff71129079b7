"""Models that read a table column by column: they find sharp rules and bear noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from askless.base.arrays import Floats, Ints
from askless.models.hedge import LEAST_CHANCE, SHARPNESS

# The boosted and additive models cost one fit per class, and are weak where classes are many.
FEW_CLASSES = 8


class Steps:
    """Turns each column into steps at its quantiles, so a linear model can fit any curve to it."""

    def __init__(self, sample: Floats) -> None:
        shares = np.linspace(0, 1, 10)[1:-1]
        cuts = []
        for column in sample.T:
            levels = np.unique(column)
            both = [np.quantile(v, shares, method="lower") for v in (column, levels)]
            cuts.append(np.setdiff1d(both, levels[-1:]))
        self._columns = np.repeat(np.arange(len(cuts)), [len(c) for c in cuts])
        self._cuts = np.concatenate(cuts)
        self._heights = np.sqrt(4 / np.maximum(np.bincount(self._columns), 4))[self._columns]

    def __call__(self, columns: Floats) -> Floats:
        steps = (columns[:, self._columns] > self._cuts) * self._heights.astype(np.float32)
        return np.asarray(steps) if len(self._cuts) else np.zeros((len(columns), 1), np.float32)


@dataclass(frozen=True)
class ColumnModel:
    """A fitted scikit-learn classifier, of the columns or of their `steps`.

    A forest's votes are scores as they stand. Other models' log-odds are about right, and only
    need the scores' scale.
    """

    classifier: Any
    is_forest: bool = False
    steps: Steps | None = None

    def scores(self, columns: Floats) -> Floats:
        inputs = columns if self.steps is None else self.steps(columns)
        chances = np.asarray(self.classifier.predict_proba(inputs), dtype=np.float32)
        return chances if self.is_forest else np.log(chances + LEAST_CHANCE) / SHARPNESS


def fit_tables(columns: Floats, labels: Ints, steps: Steps, seed: int) -> dict[str, ColumnModel]:
    """The models by name. `labels` run from 0 without a gap."""
    forest = _fit(ExtraTreesClassifier(50, random_state=seed), columns, labels)
    models = {"trees": ColumnModel(forest, is_forest=True)}
    if labels.max() < FEW_CLASSES:
        boosted = HistGradientBoostingClassifier(
            max_iter=60,
            learning_rate=0.15,
            max_depth=3,
            min_samples_leaf=5,
            l2_regularization=3,
            max_features=0.3,
            early_stopping=False,
            random_state=seed,
        )
        models["boosted"] = ColumnModel(_fit(boosted, columns, labels))
        additive = _fit(LogisticRegression(tol=1e-3, max_iter=2000), steps(columns), labels)
        models["additive"] = ColumnModel(additive, steps=steps)
    return models


def _fit(model: Any, columns: Floats, labels: Ints) -> Any:
    # scikit-learn warns if most labels differ, as they do early on. A forest does not mind copies.
    copies = 2 if 2 * (labels.max() + 1) > len(labels) > 20 else 1
    return model.fit(np.repeat(columns, copies, axis=0), np.repeat(labels, copies))
