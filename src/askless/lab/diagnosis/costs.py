"""Forecasts the questions to a certificate: the planner's model, at this pool's pace of learning.

`benchmarks/forecast.py` checks the forecast against full runs.
"""

from dataclasses import dataclass

import numpy as np

from askless.base.arrays import Floats
from askless.certify.targets import errors_allowed
from askless.forecast import pacing
from askless.forecast.calibration import Calibration
from askless.forecast.cost import Walk
from askless.forecast.snapshot import Snapshot
from askless.lab.diagnosis.findings import Estimate
from askless.lab.diagnosis.holdout import Observed
from askless.learners.protocol import Belief

# A fall in error of LUCK or less is within what a pilot sees by chance. Beyond that, risks fall as
# answers ** -rate, where the rate is PACE times the fall as a share of the error that is left.
LUCK, PACE, FASTEST = 0.045, 8.0, 1.6
# A search that has only begun learns this much faster than the planner assumes of a mature one.
SEARCH_PACE = 2.0
# The range reaches this factor either side of the forecast, and further with fewer answers.
SPREAD, ENOUGH_ANSWERS, WIDEST = 1.7, 150, 4.0


def learning_rate(observed: Observed) -> float:
    """From how far the error fell while the answers doubled. Zero if no fall can be told.

    The holdout measures that fall without bias, on few rows. The labels that changed show it on
    every row, but only as the models see it. So each counts for half.
    """
    risks, rivals = observed.risks, max(1, int(np.count_nonzero(observed.counts)) - 1)
    # Where the new label is wrong, the old one is a likelier rival than the others.
    gains = (observed.before != observed.belief.labels) * (1 - risks - risks / np.sqrt(rivals))
    falls = [gains.mean()]
    if holdout := observed.holdout:
        falls.append(
            np.mean(holdout.before != holdout.answers) - holdout.wrong / len(holdout.answers)
        )
    rate = np.clip(PACE * (np.mean(falls) - LUCK) / risks.mean(), 0, FASTEST)
    return float(rate * observed.belief.learnable)


@dataclass(frozen=True)
class Forecaster:
    """For a job with `free` of its `rows` left to label, after `asked` questions.

    `most` more questions would label them all.
    """

    rows: int
    free: int
    asked: int
    most: int
    delta: float

    def least(self, max_error: float) -> Estimate:
        """Without evidence: even labels that are all right need an audit of this mean size."""
        return self._audit(errors_allowed(max_error, self.rows))

    def _audit(self, allowed: int) -> Estimate:
        audit = self.free * (1 - self.delta ** (1 / (allowed + 1))) if allowed else self.free
        return Estimate(None, self.asked + min(round(audit), self.most), self.asked + self.most)

    def likely(
        self, max_error: float, doubt: Floats, calibration: Calibration, seen: int, rate: float
    ) -> Estimate:
        """`doubt` is that of a fair sample of the free rows, after `seen` answers."""
        risks = calibration.scenarios(np.sort(doubt))
        walk = Walk.through(risks, self.free / len(doubt))
        pace = max(4, seen // 10), rate / pacing.LEARNING_RATE
        prospect = pacing.Prospect(walk, self.free, max(1, seen), *pace)
        allowed = errors_allowed(max_error, self.rows)
        share = min(1, pacing.plan_claim(prospect, lambda _: allowed, self.delta).left / self.free)
        return self._ranged(share, self.least(max_error), seen)

    def for_recall(
        self, min_recall: float, snapshot: Snapshot, belief: Belief, positives: Estimate
    ) -> Estimate:
        """`belief` is about a fair sample of the free rows."""
        seen, weight = len(snapshot.evidence.rows), self.free / len(belief.labels)
        found = int((snapshot.answers == snapshot.sought).sum())
        # The ranking says where the positives lie, and the random rows how many there are.
        gains = snapshot.expected_faults(belief, weight)
        scale = ((positives.likely or 0) - found) / max(gains[-1], 1e-9)
        walk = snapshot.walk(belief, weight)
        walk = Walk(walk.rows, scale * walk.faults)

        def allowed(asked: int) -> int:
            more = scale * gains[min(round(asked / weight), len(gains) - 1)]
            return snapshot.target.allowed(min_recall, snapshot.answers, int(more))

        prospect = pacing.Prospect(walk, self.free, seen, max(4, seen // 10), SEARCH_PACE, True)
        share = min(1, pacing.plan_claim(prospect, allowed, self.delta).left / self.free)
        return self._ranged(share, self.least_for_recall(min_recall, positives), seen)

    def least_for_recall(self, min_recall: float, positives: Estimate) -> Estimate:
        """Even a perfect ranking leaves an audit, which is the larger the fewer the positives."""
        return self._audit(int(positives.high * (1 - min_recall) / min_recall))

    def _ranged(self, share: float, bounds: Estimate, seen: int) -> Estimate:
        """`share` of the free rows is forecast to be asked."""
        total = min(max(bounds.low, self.asked + share * self.free), bounds.high)
        spread = min(WIDEST, SPREAD * max(1, ENOUGH_ANSWERS / max(1, seen)) ** 0.35)
        spread **= 1 - 0.7 * share**2  # a job that asks most rows has little room to surprise
        # The least is a mean, which an audit's coins can undercut.
        audit = bounds.low - self.asked
        lucky = bounds.low - 2 * np.sqrt(audit * max(0, 1 - audit / self.free))
        low, high = max(lucky, self.asked, total / spread), min(bounds.high, total * spread)
        return Estimate(round(total), round(low), round(high))
