"""Convex risk minimisation over linear and kernel classes, as a scikit-learn classifier."""

from collections.abc import Callable
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils import check_array, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from askless.base.arrays import Floats, blocks
from askless.errors import InvalidData, InvalidOption
from askless.models.losses import loss_named
from askless.models.risk import Risk

KERNELS = ("linear", "rbf", "poly")


class ConvexClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Minimises C · (sum of losses) + |f|²/2, for each class against the rest.

    `loss` is a name in `LOSSES`. `kernel` is "linear", "rbf", "poly", or a function from two
    matrices of rows to their kernel matrix. `C=math.inf` drops the penalty; the intercept never has
    one. A kernel class is spanned by at most `landmarks` rows, so it is exact up to that many.
    A fit that does not reach `tol` within `max_iter` steps raises `ModelError`.

    >>> ring = [[-2.0], [-1.5], [-0.2], [0.3], [1.5], [2.0]]
    >>> sides = ["out", "out", "in", "in", "out", "out"]
    >>> ConvexClassifier("hinge", kernel="rbf", C=10).fit(ring, sides).predict([[0], [3]]).tolist()
    ['in', 'out']
    """

    def __init__(
        self,
        loss: str = "logistic",
        *,
        kernel: str | Callable[[Any, Any], Any] = "linear",
        C: float = 1.0,
        gamma: float | str = "scale",
        degree: int = 3,
        fit_intercept: bool = True,
        landmarks: int = 1000,
        tol: float = 1e-5,
        max_iter: int = 100_000,
        random_state: Any = 0,
    ) -> None:
        self.loss = loss
        self.kernel = kernel
        self.C = C
        self.gamma = gamma
        self.degree = degree
        self.fit_intercept = fit_intercept
        self.landmarks = landmarks
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        loss = loss_named(self.loss)
        self._check_options()
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        if (largest := abs(X).max()) > 1e150:
            raise InvalidData(f"A cell of size {largest:.3g} cannot be squared. Scale the columns.")
        weights = _checked_weights(sample_weight, len(y))
        X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InvalidData(f"The labels hold only one class, {y[0]}. A fit needs two or more.")
        X, codes, weights = _merged(X, codes, weights)
        columns = np.arange(len(self.classes_)) if len(self.classes_) > 2 else np.array([1])
        signs = np.where(codes[:, None] == columns, 1.0, -1.0)
        shares, ridge = weights / weights.sum(), 1 / (self.C * weights.sum())

        if self.kernel != "linear":
            basis = self._span(X, shares)
            X = self._kernel(X) @ basis
        risk = Risk(X, signs, shares, ridge, bool(self.fit_intercept))
        coef, self.intercept_ = risk.minimise(loss, self.tol, self.max_iter)
        self.n_iter_ = risk.steps
        if self.kernel == "linear":
            self.coef_ = coef
        else:
            self.dual_coef_ = coef @ basis.T
        return self

    def decision_function(self, X: Any) -> Floats:
        """One score per class; with two classes, only the second one's."""
        check_is_fitted(self, "intercept_")
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        if self.kernel == "linear":
            scores = X @ self.coef_.T
        else:
            parts = blocks(X.shape[0])
            scores = np.vstack([self._kernel(X[part]) @ self.dual_coef_.T for part in parts])
        shifted: Floats = scores + self.intercept_
        return shifted.ravel() if len(self.classes_) == 2 else shifted

    def predict(self, X: Any) -> Any:
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]

    @available_if(lambda self: self.loss != "hinge")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """The loss's link of each score, scaled to sum to 1. The hinge has no link."""
        scores, link = self.decision_function(X), loss_named(self.loss).link
        assert link is not None
        if scores.ndim == 1:
            return np.column_stack([link(-scores), link(scores)])
        chances = link(scores) + 1e-9 * softmax(scores, axis=1)  # a clipped link leaves ties
        scaled: Floats = chances / chances.sum(axis=1, keepdims=True)
        return scaled

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _span(self, X: Any, shares: Floats) -> Floats:
        """Chooses the landmarks, and returns an orthonormal basis of the functions they span."""
        squares = X.power(2) if sparse.issparse(X) else (X - shares @ X) ** 2
        centre = X.T @ shares if sparse.issparse(X) else np.zeros(1)
        spread = float((squares.T @ shares).sum() - centre @ centre)
        self.gamma_ = (1 / spread if spread > 0 else 1.0) if self.gamma == "scale" else self.gamma
        chosen = check_random_state(self.random_state).permutation(X.shape[0])[: self.landmarks]
        self.landmarks_ = X[chosen]
        values, vectors = linalg.eigh(self._kernel(self.landmarks_), driver="evd")
        if values[0] < -1e-6 * np.abs(values).max():
            raise InvalidOption(
                f"The kernel has the eigenvalue {values[0]:.3g} on these rows, so the risk is not "
                "convex. Use a positive semi-definite kernel."
            )
        kept = values > 1e-12 * values[-1]
        basis: Floats = vectors[:, kept] / np.sqrt(values[kept])
        return basis

    def _kernel(self, X: Any) -> Any:
        if callable(self.kernel):
            return check_array(self.kernel(X, self.landmarks_), input_name="kernel")
        shape = {"gamma": self.gamma_, "degree": self.degree}
        return pairwise_kernels(X, self.landmarks_, self.kernel, filter_params=True, **shape)

    def _check_options(self) -> None:
        if not callable(self.kernel) and self.kernel not in KERNELS:
            raise InvalidOption(
                f"{self.kernel!r} is not a kernel. Choose from {', '.join(KERNELS)}, or pass a "
                "function of two matrices."
            )
        numbers = ["C", "tol"] + ([] if self.gamma == "scale" else ["gamma"])
        for name in [*numbers, "degree", "landmarks", "max_iter"]:
            value: Any = getattr(self, name)
            kind, word = (Real, "number") if name in numbers else (Integral, "whole number")
            if not (isinstance(value, kind) and float(value) > 0):
                raise InvalidOption(f"{name} is {value!r}, but must be a {word} above 0.")


def _checked_weights(given: Any, count: int) -> Floats:
    if given is None:
        return np.ones(count)
    weights: Floats = check_array(
        given, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (count,):
        raise InvalidData(f"sample_weight has shape {weights.shape}, but there are {count} rows.")
    if (weights < 0).any() or not weights.any():
        raise InvalidData("A sample_weight may not be negative, nor may every weight be zero.")
    return weights


def _merged(X: Any, codes: Any, weights: Floats) -> tuple[Any, ...]:
    """One weighted row for all copies, in a fixed order: the fit then depends on neither."""
    if sparse.issparse(X):
        X = sparse.csr_array(X).sorted_indices()
        cells = [X.indices[a:b].tobytes() + X.data[a:b].tobytes() for a, b in pairwise(X.indptr)]
        keys = np.array(cells, dtype=object)
    else:
        keys = np.ascontiguousarray(X).view(f"V{X.itemsize * X.shape[1]}").ravel()
    ranks = np.unique(keys, return_inverse=True)[1]
    _, first, group = np.unique(
        ranks * (codes.max() + 1) + codes, return_index=True, return_inverse=True
    )
    return X[first], codes[first], np.bincount(group, weights)
