"""Models that read a table column by column: they find sharp rules and bear noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from askless.base.arrays import Floats, Ints
from askless.models.boosting import fit_boosted
from askless.models.discriminant import fit_discriminant, whitened_axes
from askless.models.forest import fit_forest
from askless.models.hedge import log_scores
from askless.models.network import fit_network

# Beyond so many classes the linear and boosted models are weak and slow; beyond the second
# number, each class has too few rows for a covariance.
FEW_CLASSES, SOME_CLASSES = 8, 32
LINEAR_C = 0.3  # a strong penalty, since this model is for the noisiest tables
UNLABELLED = 1500  # rows of the pool that give scales, and that EM runs on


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
    """A fitted classifier, of the columns or of their `steps`.

    A forest's votes are scores as they stand. Other models' log-odds are about right, and only
    need the scores' scale.
    """

    classifier: Any
    is_forest: bool = False
    steps: Steps | None = None

    def scores(self, columns: Floats) -> Floats:
        inputs = columns if self.steps is None else self.steps(columns)
        chances = np.asarray(self.classifier.predict_proba(inputs), dtype=np.float32)
        return chances if self.is_forest else log_scores(chances)


class TableModels:
    """Fits the models for one pool. `columns` are its distinct rows, in random order."""

    def __init__(self, columns: Floats, seed: int) -> None:
        self._sample, self._seed = columns[:UNLABELLED], seed
        self._steps, self._axes = Steps(columns), whitened_axes(self._sample)

    def fit(self, columns: Floats, labels: Ints, guesses: Floats) -> dict[str, ColumnModel]:
        """The models by name. `labels` run from 0 without a gap.

        `guesses` are another model's class probabilities for the pool's first `UNLABELLED` rows.
        """
        # Imported late, since a saved model does not need it and would take longer to load.
        from sklearn.linear_model import LogisticRegression

        classes, rng = labels.max() + 1, np.random.default_rng(self._seed)
        targets = np.eye(classes, dtype=np.float32)[labels]
        models = {
            "trees": ColumnModel(fit_forest(columns, targets, self._seed), is_forest=True),
            "network": ColumnModel(fit_network(columns, targets, self._sample, rng)),
        }
        if classes <= SOME_CLASSES:
            gaussians = fit_discriminant(columns, targets, self._sample, guesses, self._axes)
            models["discriminant"] = ColumnModel(gaussians)
        if classes <= FEW_CLASSES:
            models["boosted"] = ColumnModel(fit_boosted(columns, targets, rng))
            linear = LogisticRegression(C=LINEAR_C, tol=1e-3, max_iter=2000)
            models["linear"] = ColumnModel(linear.fit(columns, labels))
            additive = LogisticRegression(tol=1e-3, max_iter=2000)
            additive = additive.fit(self._steps(columns), labels)
            models["additive"] = ColumnModel(additive, steps=self._steps)
        return models
