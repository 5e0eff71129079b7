"""Forecasts the questions to a certificate: the planner's model, at this pool's pace of learning.

The constants were fitted to full runs; `benchmarks/forecast.py` checks them.
"""

from dataclasses import dataclass

import numpy as np

from askless.base.arrays import Floats
from askless.certify.targets import errors_allowed
from askless.forecast import pacing
from askless.forecast.calibration import Calibration
from askless.forecast.cost import Walk
from askless.lab.diagnosis.findings import Estimate
from askless.lab.diagnosis.reading import Reading

# A fall in error of LUCK or less is within what a pilot sees by chance. Beyond that, risks fall as
# answers ** -rate, where the rate is PACE times the fall as a share of the error that is left.
LUCK, PACE, FASTEST = 0.045, 8.0, 1.6
# So few answers leave the calibration near its prior: too gloomy about a clean pool, and too
# hopeful about a noisy one. The estimated errors at which the cost is corrected, and by how much.
ERRORS, CORRECTIONS = (0.01, 0.04), (0.65, 1.35)
# The range reaches this factor either side of the forecast, and further with fewer answers.
SPREAD, ENOUGH_ANSWERS, WIDEST = 1.7, 150, 4.0


def learning_rate(reading: Reading) -> float:
    """From how far the error fell while the answers doubled. Zero if no fall can be told.

    The trial measures that fall without bias, on few rows. The labels that changed show it on every
    row, but only as the models see it. So each counts for half.
    """
    risks, rivals = reading.risks, max(1, int(np.count_nonzero(reading.counts)) - 1)
    # Where the new label is wrong, the old one is a likelier rival than the others.
    gains = (reading.before != reading.belief.labels) * (1 - risks - risks / np.sqrt(rivals))
    falls = [gains.mean()]
    if trial := reading.trial:
        falls.append(np.mean(trial.before != trial.answers) - trial.wrong / len(trial.answers))
    rate = np.clip(PACE * (np.mean(falls) - LUCK) / risks.mean(), 0, FASTEST)
    return float(rate * reading.belief.learnable)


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
        allowed = errors_allowed(max_error, self.rows)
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
        share = 1 - (1 - share) ** np.interp(risks.mean(), ERRORS, CORRECTIONS)
        bounds = self.least(max_error)
        total = min(max(bounds.low, self.asked + share * self.free), bounds.high)
        spread = min(WIDEST, SPREAD * max(1, ENOUGH_ANSWERS / max(1, seen)) ** 0.35)
        spread **= 1 - 0.7 * share**2  # a job that asks most rows has little room to surprise
        # The least is a mean, which an audit's coins can undercut.
        audit = bounds.low - self.asked
        lucky = bounds.low - 2 * np.sqrt(audit * (1 - audit / self.free))
        low, high = max(lucky, self.asked, total / spread), min(bounds.high, total * spread)
        return Estimate(round(total), round(low), round(high))
