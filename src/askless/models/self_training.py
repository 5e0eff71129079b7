"""Linear discriminant analysis, self-trained on other models' guesses about unlabelled rows.

In many dimensions a few answers place a class's mean badly. The errors of thousands of guesses
largely cancel, so their means lie better than the answers' own.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from askless.base.arrays import Floats, Ints, class_shares

EM_STEPS = 2  # more drift towards the pool's clusters, which need not be its classes
SHRINKAGE = 0.1  # of the within-class covariance towards a sphere, in units of its mean variance


@dataclass(frozen=True)
class LinearDiscriminant:
    """A line of `weights` for each class."""

    weights: Floats
    offsets: Floats

    def predict_proba(self, points: Floats) -> Floats:
        return class_shares(self.weights @ points.T + self.offsets[:, None]).T


class SelfTrainer:
    def __init__(self, sample: Floats) -> None:
        self._sample, self._centre = sample, sample.mean(axis=0, dtype=np.float64)
        centred = sample - self._centre
        self._scatter = centred.T @ centred

    def fit(self, points: Floats, labels: Ints, guesses: Floats) -> LinearDiscriminant:
        """`points` have `labels`. `guesses` are the class probabilities of the sample's rows.

        >>> truth = np.arange(2000) % 2
        >>> rows = np.random.default_rng(0).normal(size=(2000, 40)) + 0.8 * truth[:, None]
        >>> guessed = truth ^ (np.arange(2000) % 5 < 2)  # wrong on two rows in five
        >>> model = SelfTrainer(rows).fit(rows[:2], truth[:2], np.eye(2)[guessed * 1])
        >>> bool((model.predict_proba(rows).argmax(axis=1) == truth).mean() > 0.8)
        True
        """
        classes, width = guesses.shape[1], points.shape[1]
        known, counts = np.zeros((classes, width)), np.bincount(labels, minlength=classes)
        np.add.at(known, labels, points)
        for _ in range(EM_STEPS):
            guessed = guesses.sum(axis=0, dtype=np.float64) + 1e-6
            sums = guesses.T @ self._sample - guessed[:, None] * self._centre
            within = (self._scatter - (sums.T / guessed) @ sums) / len(guesses)
            within += (SHRINKAGE * within.trace() / width + 1e-6) * np.eye(width)
            sizes = guessed + counts
            means = (sums + known - counts[:, None] * self._centre) / sizes[:, None]
            weights = linalg.cho_solve(linalg.cho_factor(within), means.T).T
            offsets = np.log(sizes) - np.vecdot(weights, means / 2 + self._centre)
            model = LinearDiscriminant(weights.astype(np.float32), offsets.astype(np.float32))
            guesses = model.predict_proba(self._sample)
        return model
