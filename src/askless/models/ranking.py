"""One hidden score behind labels and comparisons: logistic regression joined with Bradley-Terry."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import optimize
from scipy.special import expit

from askless.arrays import Floats, Ints, Mask, Sparse

# Prior spreads of the weights, in log-odds, for points at unit scale and terms of unit length.
POINT_SPREAD, TERM_SPREAD, BIAS_SPREAD = 8.0, 4.0, 8.0
# How sharply each kind of answer follows the score. Raters whose cut-offs differ blunt the labels.
LABEL_SLOPES, PAIR_SLOPES = (0.5, 1.0), (0.2, 0.45, 0.7, 1.1)


@dataclass(frozen=True)
class Ranking:
    """A Gaussian approximation to the posterior. `covariance` leaves the terms' weights out."""

    weights: Floats
    covariance: Floats
    label_slope: float
    pair_slope: float

    def scores(self, points: Floats, terms: Sparse | None) -> Floats:
        return _scores(self.weights, _design(points), terms)

    def score_covariance(self, points: Floats) -> Floats:
        design = _design(points)
        return np.asarray(design @ self.covariance @ design.T)


def fit_ranking(points: Floats, terms: Sparse | None, answers: Sparse, is_pair: Mask) -> Ranking:
    """Each row of `answers` holds signs that, applied to the points' scores, should sum above 0.

    The slopes are those under which the answers are likeliest.
    """
    design, best = _design(points), None
    weights: Floats = np.zeros(design.shape[1])
    for slopes in product(LABEL_SLOPES, PAIR_SLOPES if is_pair.any() else [0.7]):
        scaled = answers.multiply(np.array(slopes)[is_pair.astype(int), None]).tocsr()
        weights, loss = _minimise(design, None, scaled, weights)
        chances = expit(scaled @ (design @ weights))
        links = scaled.T @ scaled.multiply((chances * (1 - chances))[:, None])
        hessian = design.T @ (links @ design) + np.eye(design.shape[1])
        # With few answers, stay near 0.7: a difference has twice a label's variance.
        surprise = (
            loss + np.linalg.slogdet(hessian)[1] / 2 + 2 * np.log(slopes[1] / slopes[0] / 0.7) ** 2
        )
        if best is None or surprise < best[0]:
            best = surprise, slopes, scaled, weights, hessian
    assert best is not None
    _, slopes, scaled, weights, hessian = best
    if terms is not None:
        weights = _minimise(design, terms, scaled, np.pad(weights, (0, terms.shape[1])))[0]
    return Ranking(weights, np.linalg.inv(hessian), *slopes)


def _design(points: Floats) -> Floats:
    return np.pad(
        POINT_SPREAD * points.astype(float), ((0, 0), (0, 1)), constant_values=BIAS_SPREAD
    )


def _scores(weights: Floats, design: Floats, terms: Sparse | None) -> Floats:
    width = design.shape[1]
    scores = design @ weights[:width]
    return np.asarray(scores if terms is None else scores + TERM_SPREAD * (terms @ weights[width:]))


def _minimise(
    design: Floats, terms: Sparse | None, answers: Sparse, start: Floats
) -> tuple[Floats, float]:
    def objective(weights: Floats) -> tuple[float, Floats]:
        margins = answers @ _scores(weights, design, terms)
        pull = -(answers.T @ expit(-margins))
        slopes = [design.T @ pull] + ([] if terms is None else [TERM_SPREAD * (terms.T @ pull)])
        loss = np.logaddexp(0, -margins).sum() + weights @ weights / 2
        return float(loss), np.concatenate(slopes) + weights

    found = optimize.minimize(objective, start, jac=True, method="L-BFGS-B", tol=1e-5)
    return found.x, float(found.fun)


def cheapest_pairs(
    ranking: Ranking,
    scores: Floats,
    covariance: Floats,
    barred: Mask,
    price: float,
    budget: float,
    cost: float,
) -> Ints:
    """Spends `budget` greedily on the question with the most information per cost; gives the pairs.

    A label costs 1 and a comparison `cost`, but a comparison must beat a label as if it cost
    `price`. `barred` marks the pairs that may not be asked, and is updated.
    """

    def precision(slope: float, means: Floats, variances: Floats) -> Floats:
        chances = expit(slope * means / np.sqrt(1 + np.pi / 8 * slope**2 * variances))
        return np.asarray(slope**2 * chances * (1 - chances))

    pairs, gaps = [], scores[:, None] - scores
    labelled = np.zeros(len(scores), dtype=bool)
    while budget >= min(1, cost):
        own = np.diag(covariance)
        apart = np.maximum(own[:, None] + own - 2 * covariance, 0)
        of_label = precision(ranking.label_slope, scores, own) * ~labelled
        of_pair = precision(ranking.pair_slope, gaps, apart) * ~barred
        row = int((of_label * own).argmax())
        left, right = divmod(int((of_pair * apart).argmax()), len(scores))
        label_gain = np.log1p(of_label[row] * own[row])
        if np.log1p(of_pair[left, right] * apart[left, right]) > price * label_gain:
            pairs.append((left, right))
            barred[[left, right]] = barred[:, [left, right]] = True
            column = covariance[left] - covariance[right]
            sharpness, variance, budget = of_pair[left, right], apart[left, right], budget - cost
        else:
            labelled[row] = True
            column, sharpness, variance, budget = (
                covariance[row],
                of_label[row],
                own[row],
                budget - 1,
            )
        covariance = covariance - np.outer(column, column * sharpness / (1 + sharpness * variance))
    return np.array(pairs, dtype=np.int64).reshape(-1, 2)
