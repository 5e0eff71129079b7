"""Temperature scaling of the blend's doubts, so that their mean is the pool's likely error.

Questions lie on the boundary, where a label is wrong about half the time however noisy the pool
is. So they cannot set the temperature, and a fixed one is often off by a factor of three. The
error is instead predicted from the pool, by a regression that `benchmarks/calibration.py` refits.
"""

import numpy as np
from scipy.special import expit, logit

from askless.base.arrays import Floats, Ints, Mask
from askless.learners.ensemble import memos
from askless.learners.protocol import Evidence

MOST_FAIR = 200  # bounds the time of scoring them
LEAST_SAMPLE = 30  # unanswered rows that it takes to describe the pool
# A row is contested at this doubt. A member's vote against the blend counts for a quarter as much:
# that is the only sign of a region that the blend has wholly wrong.
CONTESTED, DISSENT = 0.35, 0.25
# For the log-odds of the error: an intercept, then a weight for each of `signs`.
WEIGHTS = np.array([-0.08, 0.72, -0.32, 0.73])
CLEAN = 0.01  # the signs level off as the error nears zero, so at this prediction it is halved
PIVOT = 1.0  # the log-odds of doubt that no temperature moves
SLOPES = np.geomspace(0.15, 2.5, 16)


def signs(labels: Ints, doubt: Floats, dissent: Floats, evidence: Evidence) -> Floats:
    """The log-odds of three shares, each smoothed by a small prior.

    They are the contested rows, given the members' weight in `dissent` on each; the rows outside
    the largest class, since a boundary hides more errors of a rare class; and the recent questions
    whose answers the blend did not foresee.
    """
    wrong = asked = 0.0
    for batch in evidence.past:
        if batch.memos.shape[1] and not evidence.seeking:  # a search does not ask on the boundary
            is_told, recency = batch.labels >= 0, min(1, batch.seen / len(evidence.rows))
            wrong += recency * (memos.recall(batch.memos)[0][:, 0] != batch.labels)[is_told].sum()
            asked += recency * is_told.sum()
    contested = np.minimum(1, (doubt > CONTESTED) + DISSENT * dissent).sum()
    counts = np.array([contested, len(labels) - np.bincount(labels).max()])
    return np.asarray(logit([*((counts + 1) / (len(labels) + 2)), (wrong + 4) / (asked + 8)]))


def representative(evidence: Evidence) -> tuple[Ints, Ints]:
    """The first answered rows that were not chosen for their doubt, and their classes."""
    fair = [batch for batch in evidence.past if not batch.memos.shape[1]]
    rows = np.concatenate([np.zeros(0, int), *(batch.rows for batch in fair)])
    labels = np.concatenate([np.zeros(0, int), *(batch.labels for batch in fair)])
    return rows[labels >= 0][:MOST_FAIR], labels[labels >= 0][:MOST_FAIR]


def slope_for(
    labels: Ints, doubt: Floats, dissent: Floats, evidence: Evidence, overruled: Mask
) -> float:
    """The inverse temperature, from the blend's labels and raw doubts on a sample of the pool.

    `overruled` marks the `representative` answers that the blend takes for noise. The error is at
    least their share, which is the only sign of noise far from the boundary.
    """
    if len(labels) < LEAST_SAMPLE:
        return 1.0
    error = expit(WEIGHTS[0] + WEIGHTS[1:] @ signs(labels, doubt, dissent, evidence))
    error = max(error * error / (error + CLEAN), overruled.sum() / (len(overruled) + 10))
    means = np.minimum.accumulate([scaled(doubt, slope).mean() for slope in SLOPES])
    return float(np.interp(-error, -means, SLOPES))


def scaled(doubt: Floats, slope: float) -> Floats:
    """
    >>> scaled(np.array([0.01, 0.5, 0.9]), 0.5).round(2).tolist()
    [0.14, 0.62, 0.83]
    """
    odds = logit(np.clip(doubt, 1e-30, 1 - 1e-6))
    return np.asarray(expit(PIVOT + slope * (odds - PIVOT)), doubt.dtype)
