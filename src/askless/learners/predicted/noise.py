"""Stacks models that were fitted to noisy labels, and estimates the noise at the same time.

The true class follows a softmax of the models' weighted scores. The label follows from the true
class by a transition matrix. Both are fitted jointly, to cross-fitted scores (forward correction).
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse
from scipy.special import log_softmax, softmax

from askless.base.arrays import Floats, Ints

# Gaussian priors, as a mean and a standard deviation: on a model's weight; on a
# class's intercept; on the log-odds that a label is flipped; and on what one pair of classes adds
# to those.
WEIGHT, INTERCEPT, FLIP, PAIR = (0.0, 15.0), (0.0, 2.0), (-2.0, 1.0), (0.0, 1.0)
# Weak features look much like strong ones under heavy noise. This share of extra labels, counted
# as right, settles that in favour of little noise, and hardly moves an estimate that is identified.
BENEFIT_OF_DOUBT = 0.03
STEPS = 80


@dataclass(frozen=True)
class Stack:
    """`transitions` holds the chance of each label (columns) given the true class (rows)."""

    weights: Floats
    intercepts: Floats
    transitions: Floats

    def log_chances(self, scores: Floats) -> Floats:
        """Of each true class, from `scores`: rows × classes × models."""
        return np.asarray(log_softmax(scores @ self.weights + self.intercepts, axis=1))

    def posterior(self, log_chances: Floats, labels: Ints) -> Floats:
        """The chance of each true class, given a row's label too.

        Two classes that truly overlap look like two that are often confused. So each flip's
        chance is its geometric mean with that of an average flip.
        """
        transitions, kept = self.transitions, self.transitions.diagonal()
        transitions = np.sqrt(transitions * (1 - kept.mean()) / (len(kept) - 1))
        np.fill_diagonal(transitions, kept)
        return np.asarray(softmax(log_chances + np.log(transitions.T[labels]), axis=1))


def fit_stack(scores: Floats, labels: Ints) -> Stack:
    """The MAP estimate.

    >>> rng = np.random.default_rng(0)
    >>> truth, flipped = rng.integers(3, size=3000), rng.random(3000) < 0.3
    >>> labels = np.where(flipped & (truth == 0), 1, truth)
    >>> fit_stack(np.eye(3)[truth, :, None], labels).transitions.round(1)[0]
    array([0.7, 0.3, 0. ])
    """
    (count, classes, models), rows = scores.shape, np.arange(len(labels))
    # Only pairs that the models have seen confused get a parameter of their own.
    pairs = np.unique(scores.sum(axis=2).argmax(axis=1) * classes + labels)
    pairs = pairs[pairs % (classes + 1) > 0]
    sizes = models, classes, 1, len(pairs)
    means, spreads = np.repeat([WEIGHT, INTERCEPT, FLIP, PAIR], sizes, axis=0).T
    # A diagonal preconditioner: the parameters that every row bears on move in smaller steps.
    units = spreads / np.sqrt(1 + np.repeat([1, 1 / classes, 1, 0], sizes) * count / 20)

    def stack_at(steps: Floats) -> Stack:
        weights, intercepts, flip, own = np.split(means + steps * units, np.cumsum(sizes)[:-1])
        odds = np.full((classes, classes), flip - np.log(classes - 1))
        odds.flat[pairs] += own
        np.fill_diagonal(odds, 0)
        return Stack(weights.astype("f4"), intercepts.astype("f4"), softmax(odds, axis=1))

    def loss(steps: Floats) -> tuple[float, Floats]:
        stack = stack_at(steps)
        chances = np.exp(stack.log_chances(scores))
        joint = chances * stack.transitions.T[labels]
        likelihood = joint.sum(axis=1)
        posterior = joint / likelihood[:, None]
        excess = (chances - posterior).astype(np.float32)
        counts = (by_label @ posterior).T + np.diag(extra)
        by_odds = counts.sum(axis=1, keepdims=True) * stack.transitions - counts
        by_weights = excess.ravel() @ scores.reshape(-1, models)
        slopes = by_weights, excess.sum(axis=0), [-np.trace(by_odds)], by_odds.flat[pairs]
        moves = steps * units / spreads
        value = moves @ moves / 2 - np.log(likelihood).sum()
        value -= extra @ np.log(stack.transitions.diagonal())
        return value, (np.concatenate(slopes) + moves / spreads) * units

    by_label = sparse.csr_array((np.ones(count), (labels, rows)), (classes, count))
    extra = BENEFIT_OF_DOUBT * np.bincount(labels, minlength=classes)
    least = np.where(np.arange(len(means)) < models, 0, -np.inf)  # no weight below 0
    options = {"maxiter": STEPS, "gtol": 0.05}
    best = optimize.minimize(
        loss, 0 * means, jac=True, method="L-BFGS-B", bounds=optimize.Bounds(least), options=options
    )
    return stack_at(best.x)
