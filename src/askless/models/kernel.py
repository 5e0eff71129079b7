"""Kernel ridge regression on one-hot labels, with a Laplace or a Matérn kernel."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from askless.base.arrays import Floats, Ints, Sparse, blocks
from askless.base.executor import in_parallel
from askless.models.geometry import squared_distances

WIDTH = 1.4  # the typical distance between two points at unit scale
TERM_WEIGHT = 0.3  # of the n-grams' linear kernel; embeddings tell more than words alone
BLOCK, CACHED_CELLS = 64, 25_000_000  # training points cached together, and 100 MB in all
CUSP = 0.01  # nearer to a training point than this, Laplace's kernel has no useful gradient


def one_hot(labels: Ints, classes: int) -> Floats:
    """Centred, so that a point far from all answers favours no class."""
    return np.asarray((labels[:, None] == np.arange(classes)) - np.float32(1 / classes))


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


def linear_kernel(terms: Sparse) -> Floats:
    """`terms @ terms.T`. The few frequent terms make most of the work, and are quicker dense."""
    frequent = terms.getnnz(axis=0) > terms.shape[0] / 25
    dense, rare = terms[:, frequent].toarray(), terms[:, ~frequent]
    return np.asarray(dense @ dense.T + (rare @ rare.T).toarray())


@dataclass(frozen=True)
class KernelModel:
    """The dual `weights` of the training `points`, and the primal ones of the n-grams."""

    points: Floats
    weights: Floats
    term_weights: Floats | None
    is_matern: bool

    def scores(self, points: Floats) -> Floats:
        """Without the n-grams' share."""
        scores = np.empty((len(points), self.weights.shape[1]), dtype=np.float32)
        kernel = matern if self.is_matern else laplace

        def score(block: slice) -> None:
            scores[block] = kernel(points[block], self.points) @ self.weights

        in_parallel(score, blocks(len(points), 1024))
        return scores

    def term_scores(self, terms: Sparse | None) -> Floats | float:
        return 0.0 if terms is None else np.asarray(TERM_WEIGHT * (terms @ self.term_weights))

    def gradients(self, points: Floats) -> Floats:
        """At each point, that of its best class's lead over the second. Laplace's kernel only."""
        values = laplace(points, self.points)
        ranked = np.argsort(-(values @ self.weights), axis=1)
        gaps = -np.log(np.maximum(values, 1e-30))
        pulls = np.where(gaps > CUSP, values, 0) / np.maximum(gaps, CUSP)
        pulls *= (self.weights[:, ranked[:, 0]] - self.weights[:, ranked[:, 1]]).T
        return np.asarray(pulls @ self.points - pulls.sum(axis=1, keepdims=True) * points)


class CachedKernel:
    """Scores the same points by one Laplace model after another, each with more training points.

    Kernel values are kept for whole blocks of training points, so that a score is the same to the
    last bit whatever was scored before.
    """

    def __init__(self, points: Floats) -> None:
        self._points = points
        self._blocks: dict[bytes, Floats] = {}

    def scores(self, model: KernelModel) -> Floats:
        cached = min(len(model.points), CACHED_CELLS // len(self._points)) // BLOCK * BLOCK
        rest = replace(model, points=model.points[cached:], weights=model.weights[cached:])
        scores, before, kept = rest.scores(self._points), self._blocks, {}
        for block in blocks(cached, BLOCK):
            key = model.points[block].tobytes()
            kept[key] = before[key] if key in before else laplace(self._points, model.points[block])
            scores += kept[key] @ model.weights[block]
        self._blocks = kept
        return scores


class Ridge:
    """Also the posterior of a Gaussian process. With `terms`, their linear kernel is added."""

    def __init__(
        self, points: Floats, ridge: float, terms: Sparse | None = None, is_matern: bool = False
    ) -> None:
        self._points, self._terms, self._is_matern = points, terms, is_matern
        self._kernel = matern if is_matern else laplace
        # In single precision, rounding can leave the kernel of near-equal points indefinite.
        precise = points.astype(np.float64)
        gram = self._kernel(precise, precise)
        np.fill_diagonal(gram, 1 + ridge)
        if terms is not None:
            gram += TERM_WEIGHT * linear_kernel(terms)
        self._factor = linalg.cholesky(gram, lower=True, overwrite_a=True, check_finite=False)

    def fit(self, targets: Floats) -> KernelModel:
        solved = linalg.cho_solve((self._factor, True), targets, check_finite=False)
        weights = np.ascontiguousarray(solved, dtype=np.float32)
        term_weights = None if self._terms is None else self._terms.T @ weights
        return KernelModel(self._points, weights, term_weights, self._is_matern)

    def covariance(self, points: Floats) -> Floats:
        """The posterior covariance of these points' scores."""
        known = linalg.solve_triangular(
            self._factor.astype(np.float32), self._kernel(points, self._points).T, lower=True
        )
        prior = self._kernel(points, points)
        np.fill_diagonal(prior, 1)
        return np.asarray(prior - known.T @ known)
