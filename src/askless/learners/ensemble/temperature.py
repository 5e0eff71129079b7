"""Temperature scaling of the blend's doubts, so that their mean is the pool's likely error.

Questions lie on the boundary, where a label is wrong about half the time however noisy the pool
is. So they cannot set the temperature, and a fixed one is often off by a factor of three. The
error is instead predicted from the pool, by a regression that `benchmarks/calibration.py` refits.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from askless.base.arrays import Floats, Ints, Mask
from askless.learners.ensemble import memos
from askless.learners.protocol import Evidence

MOST_FAIR = 200  # bounds the time of scoring them
LEAST_SAMPLE = 30  # unanswered rows that it takes to describe the pool
# A row is contested at the first doubt, and doubtful at the second. A member's vote against the
# blend counts for a quarter of a contest: it is the only sign of a region that is wholly wrong.
CONTESTED, DOUBTFUL, DISSENT = 0.35, 0.1, 0.25
# For the log-odds of the error: an intercept, then a weight for each of `signs`.
WEIGHTS = np.array([0.25, 0.22, 0.27, -0.27, -0.1, 0.46, -1.19, 1.35, 0.39])
# The signs level off as the error nears zero, so the regression is of the error plus the first.
OFFSET, LEAST_ERROR = 0.002, 0.0003
FITTED_ANSWERS = 30, 600  # the regression has seen no other numbers of answers
# The regression leans high, which is the safer side early on, but later delays the audit. So this
# much comes off its log-odds for each unit by which `_youth` has fallen below the second number.
TAKEN_BACK, YOUNG = 0.25, 1.5
PIVOT = 1.0  # the log-odds of doubt that no temperature moves
SLOPES = np.geomspace(0.15, 4, 18)


@dataclass(frozen=True)
class PoolView:
    """For a fair sample of the unanswered rows: the blend's `labels`, its raw `doubt`, and the
    members' weight in `dissent` from it. `sharpness` is what Hedge has learned from the answers.
    """

    labels: Ints
    doubt: Floats
    dissent: Floats
    sharpness: float


def signs(view: PoolView, evidence: Evidence) -> Floats:
    """The log-odds of five shares, the log of the sharpness, and two terms that fade with answers.

    The shares are the contested rows; the doubtful ones; the dissent; the rows outside the largest
    class, since a boundary hides more errors of a rare class; and the recent questions whose
    answers the blend did not foresee. Early on the contested rows say more.
    """
    wrong = asked = 0.0
    for batch in evidence.past:
        if batch.memos.shape[1] and not evidence.seeking:  # a search does not ask on the boundary
            is_told, recency = batch.labels >= 0, min(1, batch.seen / len(evidence.rows))
            wrong += recency * (memos.recall(batch.memos)[0][:, 0] != batch.labels)[is_told].sum()
            asked += recency * is_told.sum()
    rows, doubt = len(view.labels), view.doubt
    contested = np.minimum(1, (doubt > CONTESTED) + DISSENT * view.dissent).sum()
    minority = rows - np.bincount(view.labels).max()
    counts = np.array([contested, (doubt > DOUBTFUL).sum(), view.dissent.sum(), minority])
    shares = np.append((counts + 1) / (rows + 2), (wrong + 4) / (asked + 8))
    youth = _youth(evidence)
    return np.append(logit(shares), [np.log(view.sharpness), youth, youth * logit(shares[0])])


def _youth(evidence: Evidence) -> float:
    """1 after a hundred answers, and half that after four hundred."""
    return float(np.sqrt(100 / np.clip(len(evidence.rows), *FITTED_ANSWERS)))


def representative(evidence: Evidence) -> tuple[Ints, Ints]:
    """The first answered rows that were not chosen for their doubt, and their classes."""
    fair = [batch for batch in evidence.past if not batch.memos.shape[1]]
    rows = np.concatenate([np.zeros(0, int), *(batch.rows for batch in fair)])
    labels = np.concatenate([np.zeros(0, int), *(batch.labels for batch in fair)])
    return rows[labels >= 0][:MOST_FAIR], labels[labels >= 0][:MOST_FAIR]


def slope_for(view: PoolView, evidence: Evidence, overruled: Mask) -> float:
    """The inverse temperature.

    `overruled` marks the `representative` answers that the blend takes for noise. The error is at
    least their share, which is the only sign of noise far from the boundary.
    """
    if len(view.labels) < LEAST_SAMPLE:
        return 1.0
    odds = WEIGHTS[0] + WEIGHTS[1:] @ signs(view, evidence)
    error = expit(odds - TAKEN_BACK * max(0, YOUNG - _youth(evidence))) - OFFSET
    error = max(error, LEAST_ERROR, overruled.sum() / (len(overruled) + 10))
    means = np.minimum.accumulate([scaled(view.doubt, slope).mean() for slope in SLOPES])
    return float(np.interp(-error, -means, SLOPES))


def scaled(doubt: Floats, slope: float) -> Floats:
    """
    >>> scaled(np.array([0.01, 0.5, 0.9]), 0.5).round(2).tolist()
    [0.14, 0.62, 0.83]
    """
    odds = logit(np.clip(doubt, 1e-30, 1 - 1e-6))
    return np.asarray(expit(PIVOT + slope * (odds - PIVOT)), doubt.dtype)
