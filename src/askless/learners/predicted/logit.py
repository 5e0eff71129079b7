"""A conditional logit over each row's candidate classes, with a Gaussian prior."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize
from scipy.special import log_softmax

from askless.base.arrays import Floats, Ints, Sparse

CURVATURE = 0.15  # a typical p (1 - p)


@dataclass(frozen=True)
class Choices:
    """`offsets` is candidates × rows, and -inf where a row has fewer candidates.

    `features` has a row for each cell of `offsets`.
    """

    offsets: Floats
    features: Sparse

    def log_chances(self, weights: Floats) -> Floats:
        odds = self.offsets + (self.features @ weights).reshape(self.offsets.shape)
        return np.asarray(log_softmax(odds, axis=0))


def fit_choices(
    choices: Choices, chosen: Ints, relevance: Floats, means: Floats, spreads: Floats
) -> Floats:
    """The MAP weights, given the candidate that was right in each row, weighted by `relevance`.

    >>> from scipy import sparse
    >>> first = Choices(np.zeros((2, 400)), sparse.csr_matrix(np.repeat([[1.0], [0]], 400, 0)))
    >>> quarter = (np.arange(400) % 4 == 0).astype(int)
    >>> np.exp(fit_choices(first, quarter, np.ones(400), np.zeros(1), np.full(1, 99))).round(2)
    array([3.])
    """
    rows, features = np.arange(len(chosen)), choices.features
    # A diagonal preconditioner, which saves most of the steps.
    units = (spreads**-2.0 + CURVATURE * np.asarray(features.power(2).sum(axis=0)).ravel()) ** -0.5

    def loss(steps: Floats) -> tuple[float, Floats]:
        moves = steps * units
        logs = choices.log_chances(means + moves)
        excess = np.exp(logs)
        excess[chosen, rows] -= 1
        slope = features.T @ (excess * relevance).ravel() + moves / spreads**2
        return ((moves / spreads) ** 2).sum() / 2 - relevance @ logs[chosen, rows], slope * units

    options = {"gtol": 0.02, "maxiter": 300}
    best = optimize.minimize(loss, 0 * means, jac=True, method="L-BFGS-B", options=options)
    return np.asarray(means + best.x * units)
