"""Kernel ridge regression on one-hot labels, with a Laplace or a Matérn kernel."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from askless.base.arrays import Floats, Sparse, blocks
from askless.base.executor import in_parallel
from askless.models.geometry import squared_distances

Kernel = Callable[[Floats, Floats], Floats]

WIDTH = 1.4  # the typical distance between two points at unit scale
TERM_WEIGHT = 0.3


def laplace(a: Floats, b: Floats) -> Floats:
    values = squared_distances(a, b)
    np.sqrt(values, out=values)
    values *= -1 / WIDTH
    return np.asarray(np.exp(values, out=values))


def matern(a: Floats, b: Floats) -> Floats:
    """Smoother than Laplace's at short range, which suits points that a graph has denoised."""
    gaps = squared_distances(a, b)
    np.sqrt(gaps, out=gaps)
    gaps *= -2 / WIDTH
    values = np.exp(gaps)
    values *= np.subtract(1, gaps, out=gaps)
    return np.asarray(values)


def _overlaps(terms: Sparse) -> Floats:
    """`terms @ terms.T`. The few frequent terms make most of the work, and are quicker dense."""
    frequent = terms.getnnz(axis=0) > terms.shape[0] / 25
    dense, rare = terms[:, frequent].toarray(), terms[:, ~frequent]
    return np.asarray(dense @ dense.T + (rare @ rare.T).toarray())


class Ridge:
    """Also the posterior of a Gaussian process. With `terms`, their linear kernel is added."""

    def __init__(
        self, points: Floats, ridge: float, terms: Sparse | None = None, kernel: Kernel = laplace
    ) -> None:
        self._kernel = kernel
        self.points = points
        self._terms = terms
        # In single precision, rounding can leave the kernel of near-equal points indefinite.
        precise = points.astype(np.float64)
        gram = kernel(precise, precise)
        np.fill_diagonal(gram, 1 + ridge)
        if terms is not None:
            gram += TERM_WEIGHT * _overlaps(terms)
        self._factor = linalg.cholesky(gram, lower=True, overwrite_a=True, check_finite=False)

    def weights(self, targets: Floats) -> Floats:
        solved = linalg.cho_solve((self._factor, True), targets, check_finite=False)
        return np.ascontiguousarray(solved, dtype=np.float32)

    def scores(self, weights: Floats, points: Floats, terms: Sparse | None = None) -> Floats:
        scores = np.empty((len(points), weights.shape[1]), dtype=np.float32)

        def score(block: slice) -> None:
            scores[block] = self._kernel(points[block], self.points) @ weights

        in_parallel(score, blocks(len(points), 1024))
        if self._terms is not None:
            scores += TERM_WEIGHT * (terms @ (self._terms.T @ weights))
        return scores

    def covariance(self, points: Floats) -> Floats:
        """What is still unknown about the scores of these points, given the training points."""
        known = linalg.solve_triangular(
            self._factor.astype(np.float32), self._kernel(points, self.points).T, lower=True
        )
        prior = self._kernel(points, points)
        np.fill_diagonal(prior, 1)
        return np.asarray(prior - known.T @ known)

    def slopes(self, weights: Floats, points: Floats) -> Floats:
        """At each point, the direction in which its best class gains on the second (Laplace)."""
        values = laplace(points, self.points)
        ranked = np.argsort(-(values @ weights), axis=1)
        gaps = -np.log(np.maximum(values, 1e-30))
        pulls = np.where(gaps > 0.01, values, 0) / np.maximum(gaps, 0.01)
        pulls *= (weights[:, ranked[:, 0]] - weights[:, ranked[:, 1]]).T
        return np.asarray(pulls @ self.points - pulls.sum(axis=1, keepdims=True) * points)
