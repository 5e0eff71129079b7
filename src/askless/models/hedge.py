"""Hedge: exponential weights over experts."""

import numpy as np
from scipy.special import log_softmax, softmax

from askless.arrays import Floats, Ints, blocks

BLENDS = 600
# Log-odds per unit of score. Questions lie near the boundary and say little about it, so it is
# fixed; the job's calibration corrects it.
SHARPNESS = 7.0


def hedge(losses: Floats, rate: float) -> Floats:
    """Each expert's weight, from its total loss so far.

    >>> hedge(np.array([0.0, 1.0]), np.log(3)).round(2).tolist()
    [0.75, 0.25]
    """
    return np.asarray(softmax(-rate * losses, axis=-1))


def blend(scores: Floats, truth: Ints, relevance: Floats, prior: Floats) -> Floats:
    """The models' weights, which sum to 1, learned from forecasts made in advance.

    `scores` is forecasts × classes × models. The experts are blends of the models, each with its
    own sharpness, so Hedge can do better than the best single model. Under the log loss, a rate of
    1 is the best one.
    """
    rng = np.random.default_rng(0)
    sharpness = np.exp(rng.uniform(np.log(3), np.log(14), (BLENDS, 1)))
    experts = (rng.dirichlet(0.7 * prior, BLENDS) * sharpness).astype(np.float32)
    losses = np.zeros(BLENDS)
    for block in blocks(len(truth), 1024):
        chances = log_softmax(scores[block] @ experts.T, axis=1)
        losses -= relevance[block] @ chances[np.arange(len(chances)), truth[block]]
    weights = hedge(losses, 1) @ experts
    return np.asarray(weights / weights.sum(), dtype=np.float32)
