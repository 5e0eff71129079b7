"""One hidden score behind labels and comparisons: logistic regression joined with Bradley-Terry."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from askless.base.arrays import Floats, Mask, Sparse

# Prior spreads of the weights, in log-odds, for points at unit scale and terms of unit length.
POINT_SPREAD, TERM_SPREAD, BIAS_SPREAD = 5.0, 2.5, 5.0
# A comparison's log-odds per unit of a label's, and how far that may differ between oracles.
USUAL_SLOPE, SLOPE_SPREAD = 0.5, 0.35
SLOPES = np.linspace(0.1, 1.5, 29)


@dataclass(frozen=True)
class Utility:
    """A linear score of the points and the n-grams: the log-odds of the positive class."""

    weights: Floats

    def scores(self, points: Floats, terms: Sparse | None) -> Floats:
        return _scores(self.weights, _design(points), terms)


@dataclass(frozen=True)
class Ranking:
    """Laplace's approximation of the posterior. `covariance` leaves the n-grams' weights out."""

    utility: Utility
    covariance: Floats
    slope: float

    def score_covariance(self, points: Floats) -> Floats:
        design = _design(points)
        return np.asarray(design @ self.covariance @ design.T)


def fit_ranking(points: Floats, terms: Sparse | None, labels: Sparse, pairs: Sparse) -> Ranking:
    """Each row of `labels` and `pairs` holds signs that should make the scores sum above 0.

    Comparisons count as far as they agree with what the labels alone say. That is high where
    raters share an order but not a cut-off, and low where the order is about something else.
    """
    design = _design(points)
    weights = _minimise(design, terms, labels)
    slope = USUAL_SLOPE
    if pairs.shape[0]:
        gaps = pairs @ _scores(weights, design, terms)
        surprise = np.array([np.logaddexp(0, -each * gaps).sum() for each in SLOPES])
        slope = float(softmax(-surprise - ((SLOPES - slope) / SLOPE_SPREAD) ** 2 / 2) @ SLOPES)
        labels = sparse.vstack([labels, slope * pairs], format="csr")
        weights = _minimise(design, terms, labels)
    chances = expit(labels @ _scores(weights, design, terms))
    links = labels.T @ labels.multiply((chances * (1 - chances))[:, None])
    hessian = design.T @ (links @ design) + np.eye(design.shape[1])
    return Ranking(Utility(weights), np.linalg.inv(hessian), slope)


def _design(points: Floats) -> Floats:
    scaled = POINT_SPREAD * points.astype(float)
    return np.pad(scaled, ((0, 0), (0, 1)), constant_values=BIAS_SPREAD)


def _scores(weights: Floats, design: Floats, terms: Sparse | None) -> Floats:
    width = design.shape[1]
    scores = design @ weights[:width]
    return np.asarray(scores if terms is None else scores + TERM_SPREAD * (terms @ weights[width:]))


def _minimise(design: Floats, terms: Sparse | None, answers: Sparse) -> Floats:
    def objective(weights: Floats) -> tuple[float, Floats]:
        margins = answers @ _scores(weights, design, terms)
        pull = -(answers.T @ expit(-margins))
        slopes = [design.T @ pull] + ([] if terms is None else [TERM_SPREAD * (terms.T @ pull)])
        loss = np.logaddexp(0, -margins).sum() + weights @ weights / 2
        return float(loss), np.concatenate(slopes) + weights

    from scipy import optimize  # slow to import, and only comparisons need it

    start = np.zeros(design.shape[1] + (0 if terms is None else terms.shape[1]))
    return np.asarray(optimize.minimize(objective, start, jac=True, method="L-BFGS-B", tol=1e-6).x)


def worthwhile_pairs(
    slope: float, scores: Floats, covariance: Floats, barred: Mask, price: float, most: int
) -> list[tuple[int, int]]:
    """Greedily, the pairs whose comparison tells over `price` times as much as the best label.

    What a question tells is the variance that it would remove from all of `scores`. No row is
    used twice, and no pair that is `barred`.
    """

    def sharpness(slope: float, means: Floats, variances: Floats) -> Floats:
        chances = expit(slope * means / np.sqrt(1 + np.pi / 8 * slope**2 * variances))
        precision = slope**2 * chances * (1 - chances)
        return np.asarray(precision / (1 + precision * variances))

    def of_differences(matrix: Floats) -> Floats:
        return np.asarray(np.maximum(np.diag(matrix)[:, None] + np.diag(matrix) - 2 * matrix, 0))

    pairs: list[tuple[int, int]] = []
    barred, gaps = barred.copy(), scores[:, None] - scores
    while len(pairs) < most:
        reach = covariance @ covariance
        of_pair = sharpness(slope, gaps, of_differences(covariance)) * ~barred
        gains = of_pair * of_differences(reach)
        left, right = divmod(int(gains.argmax()), len(scores))
        label_gains = sharpness(1, scores, np.diag(covariance)) * np.diag(reach)
        if gains[left, right] <= price * label_gains.max():
            break
        pairs.append((left, right))
        barred[[left, right]] = barred[:, [left, right]] = True
        column = covariance[left] - covariance[right]
        covariance = covariance - np.outer(column, column * of_pair[left, right])
    return pairs
