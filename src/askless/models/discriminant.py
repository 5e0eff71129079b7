"""Semi-supervised quadratic discriminant analysis: one Gaussian a class, fitted by EM.

Unlabelled rows give it each class's shape, so where classes are near Gaussian it needs very few
answers. Elsewhere it is poor alone, but errs differently from the other models.
"""

from dataclasses import dataclass

import numpy as np

from askless.base.arrays import Floats, class_shares

AXES = 32  # the leading principal axes; a covariance in more would be mostly noise
EM_STEPS, ANSWER_WEIGHT = 8, 3  # an answered row counts for so many unlabelled ones
# A class's covariance is shrunk to the pooled one, as if by so many rows per axis. The pooled one
# gets a floor, since a one-hot column can be constant within every class.
SHRINKAGE, FLOOR = 3, 0.02


@dataclass(frozen=True)
class Discriminant:
    """`whitening` holds a matrix for each class, and `means` are under it already."""

    axes: Floats
    whitening: Floats
    means: Floats
    offsets: Floats

    def predict_proba(self, rows: Floats) -> Floats:
        return self.posterior(rows @ self.axes)

    def posterior(self, points: Floats) -> Floats:
        gaps = points @ self.whitening - self.means[:, None]
        return class_shares(self.offsets[:, None] - np.einsum("cij,cij->ci", gaps, gaps) / 2).T


def whitened_axes(sample: Floats) -> Floats:
    """The leading principal axes, scaled to variance 1. Those of no variance are left out."""
    centred = (sample - sample.mean(axis=0)).astype(np.float64)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(sample))
    kept = np.flatnonzero(variances > 1e-4 * variances[-1])[-AXES:]
    return np.asarray(axes[:, kept] / np.sqrt(variances[kept]), dtype=np.float32)


def fit_discriminant(
    rows: Floats, targets: Floats, sample: Floats, guesses: Floats, axes: Floats
) -> Discriminant:
    """`targets` are one-hot. EM starts from `guesses`, the class probabilities of the `sample`."""
    points, width = np.vstack([rows, sample]) @ axes, axes.shape[1]
    for _ in range(EM_STEPS):
        shares = np.vstack([ANSWER_WEIGHT * targets, guesses], dtype=np.float32).T
        sizes = shares.sum(axis=1)
        means = shares @ points / sizes[:, None]
        gaps = points - means[:, None]
        scatter = ((gaps * shares[:, :, None]).mT @ gaps).astype(np.float64)
        pooled = scatter.sum(axis=0) / sizes.sum() + FLOOR * np.eye(width)
        prior = SHRINKAGE * width
        covariances = (scatter + prior * pooled) / (sizes + prior)[:, None, None]
        whitening = np.linalg.cholesky(np.linalg.inv(covariances)).astype(np.float32)
        offsets = np.log(sizes) + np.log(np.diagonal(whitening, 0, 1, 2)).sum(axis=1)
        model = Discriminant(axes, whitening, (means[:, None] @ whitening)[:, 0], offsets)
        guesses = model.posterior(points[len(rows) :])
    return model
