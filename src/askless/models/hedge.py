"""Hedge: exponential weights over experts."""

from functools import cache

import numpy as np
from scipy.special import softmax

from askless.base.arrays import Floats, Ints, blocks

# Random blends that stand for all. Their sharpness is log-uniform in this range. Their weights are
# Dirichlet at these multiples of the prior: the low one lets a single model take all the weight.
BLENDS, SHARPNESS_RANGE, CONCENTRATIONS = 600, (3, 14), (0.15, 0.7)
# Log-odds per unit of score. Questions lie near the boundary and say little about it, so it is
# fixed; temperature scaling and the job's calibration correct it.
SHARPNESS = 7.0
# Added to a probability before its logarithm, so that no one model can rule a class out.
LEAST_CHANCE = 0.002


def log_scores(chances: Floats) -> Floats:
    """Class probabilities on the scale of the models' scores."""
    return np.asarray(np.log(chances + LEAST_CHANCE) / SHARPNESS)


def hedge(losses: Floats, rate: float) -> Floats:
    """Each expert's weight, from its total loss so far.

    >>> hedge(np.array([0.0, 1.0]), np.log(3)).round(2).tolist()
    [0.75, 0.25]
    """
    return np.asarray(softmax(-rate * losses, axis=-1))


def tuned_rate(mistakes: float, experts: int) -> float:
    """The rate that keeps `regret_bound`, if the best expert makes at most so many mistakes."""
    return float(np.log1p(np.sqrt(2 * np.log(experts) / max(mistakes, 1))))


def regret_bound(mistakes: float, experts: int) -> float:
    """√(2 L* ln N) + ln N: the most by which tuned Hedge's loss exceeds the best expert's.

    >>> round(regret_bound(270, 78), 1)
    52.9
    """
    return float(np.sqrt(2 * max(mistakes, 1) * np.log(experts)) + np.log(experts))


class Hedge:
    """Hedge over time. `loss` adds up what its weights lost, each time before they were updated.

    Without `mistakes`, a bound on the best expert's, the rate is AdaHedge's: ln N over the sum of
    the gaps between that loss and the mix loss.
    """

    def __init__(self, experts: int, mistakes: float | None = None) -> None:
        self.losses: Floats = np.zeros(experts)
        self.loss = 0.0
        self._tuned = None if mistakes is None else tuned_rate(mistakes, experts)
        self._gaps = 1e-6  # as good as an infinite rate: follow the leaders

    @property
    def rate(self) -> float:
        return self._tuned or float(np.log(max(2, len(self.losses))) / self._gaps)

    @property
    def weights(self) -> Floats:
        return hedge(self.losses, self.rate)

    def update(self, losses: Floats) -> None:
        rate, before = self.rate, self.losses
        lost = float(self.weights @ losses)
        self.losses = before + losses
        mixed = (
            np.logaddexp.reduce(-rate * before) - np.logaddexp.reduce(-rate * self.losses)
        ) / rate
        self.loss += lost
        self._gaps += max(0.0, lost - mixed)


def blend(scores: Floats, truth: Ints, relevance: Floats, prior: Floats) -> Floats:
    """The models' weights, learned from forecasts made in advance. Their sum is the sharpness.

    `scores` is forecasts × classes × models. The experts are blends of the models, each with its
    own sharpness, so Hedge can do better than the best single model. Under the log loss, a rate of
    1 is the best one.
    """
    experts, losses = _blends(tuple(prior.tolist())), np.zeros(BLENDS)
    for block in blocks(len(truth), 128):
        odds = scores[block] @ experts.T
        odds -= odds.max(axis=1, keepdims=True)
        true = odds[np.arange(len(odds)), truth[block]]
        losses += relevance[block] @ (np.log(np.exp(odds, out=odds).sum(axis=1)) - true)
    return np.asarray(hedge(losses, 1) @ experts, dtype=np.float32)


@cache
def _blends(prior: tuple[float, ...]) -> Floats:
    rng = np.random.default_rng(0)
    low, high = np.log(SHARPNESS_RANGE)
    sharpness = np.exp(rng.uniform(low, high, (BLENDS, 1)))
    count = BLENDS // len(CONCENTRATIONS)
    shares = [rng.dirichlet(each * np.array(prior), count) for each in CONCENTRATIONS]
    return np.asarray(np.vstack(shares) * sharpness, np.float32)
