"""Bayesian calibration: from a learner's doubt to the chance of a fault. Estimates only."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit, ndtri

from askless.base.arrays import Floats, Ints, Mask

EDGES = np.linspace(-12, 12, 97)  # of the bins of log-odds in which answers are counted
LOGITS = np.concatenate([EDGES[:1], (EDGES[1:] + EDGES[:-1]) / 2, EDGES[-1:]])
CURVES, SCENARIOS = 4000, 24  # draws from the prior, and from the posterior
COVERAGE = 0.9
# The curve moves as the models learn, which its posterior cannot show. This much spread, in the
# log-odds of a fault, makes the ranges cover as often as they should on the tuning pools.
DRIFT = 0.45


@dataclass(frozen=True)
class Count:
    """A number of faults: the expected one, and a range that holds it with chance `COVERAGE`."""

    likely: float
    low: float
    high: float


@dataclass(frozen=True)
class Calibration:
    """`curves` holds equally plausible maps from doubt to risk, given at each of `LOGITS`."""

    curves: Floats

    def risk(self, doubt: Floats) -> Floats:
        return np.asarray(np.interp(_logit(doubt), LOGITS, self.curves.mean(axis=0)))

    def scenarios(self, doubt: Floats) -> Floats:
        """Curves × rows."""
        return np.asarray(self.curves[:, _bins(doubt)])

    def count(self, doubt: Floats, weights: Floats) -> Count:
        """The faults among rows with these doubts, each of which stands for `weights` rows."""
        totals = self.curves @ np.bincount(_bins(doubt), weights, len(LOGITS))
        if not (likely := float(weights @ self.risk(doubt))):
            return Count(0, 0, 0)
        # Logit-normal, with the variances of the posterior, of the drift and of the rows' own luck.
        rows = weights.sum()
        odds = _logit((totals + 0.5) / (rows + 1))
        slack = ndtri((1 + COVERAGE) / 2) * np.sqrt(odds.var() + DRIFT**2 + 1 / (likely + 2))
        ends = (rows + 1) * expit(odds.mean() + np.array([-slack, slack])) - 0.5
        return Count(likely, *np.clip(ends, [0, likely], [likely, rows]).tolist())


def calibrate(doubt: Floats, faulty: Mask, relevance: Floats) -> Calibration:
    """A posterior over Platt curves with a floor, from forecasts made before their answers came.

    Rows are chosen by their doubt, so conditioning on it removes the bias of that choice. Where
    no row was asked, the curves disagree, and a plan must do well under all of them.
    """
    curves, log_prior, log_bad, log_good = _prior()
    bins = _bins(doubt)
    bad, good = (np.bincount(bins, relevance * side, len(LOGITS)) for side in (faulty, ~faulty))
    posterior = log_prior + log_bad @ bad + log_good @ good
    mass = np.cumsum(np.exp(posterior - posterior.max()))
    quantiles = (np.arange(SCENARIOS) + 0.5) / SCENARIOS
    return Calibration(curves[np.searchsorted(mass, quantiles * mass[-1])])


@cache
def _prior() -> tuple[Floats, Floats, Floats, Floats]:
    """Curves about the identity, from the lowest to the highest.

    A quarter of the draws, with a thirtieth of the mass, are a heavy tail, for learners whose
    doubts mean little. The floor is for the faults that no model foresees.
    """
    rng = np.random.default_rng(0)
    is_tail = rng.random((CURVES, 1)) < 0.25
    spread = np.where(is_tail, 3.5, 1)
    shift = rng.normal(0, 0.4, (CURVES, 1)) * spread
    slope = np.exp(rng.normal(0, 0.28, (CURVES, 1)) * spread)
    floor = np.exp(rng.uniform(np.log(1e-4), np.log(np.where(is_tail, 0.3, 0.007))))
    # Questions crowd at the highest doubts, which can be off in their own way. Without this bend,
    # they would settle the slope for all the rows that nobody asks about.
    bend = rng.normal(0, 0.4, (CURVES, 1)) * np.clip(LOGITS + 1.5, 0, 2)
    curves = floor + (1 - 2 * floor) * expit(shift + slope * LOGITS + bend)
    order = np.argsort(curves[:, LOGITS < 0].sum(axis=1))
    curves, log_prior = curves[order], np.where(is_tail[order, 0], np.log(0.1), 0)
    return curves, log_prior, np.log(curves), np.log1p(-curves)


def _bins(doubt: Floats) -> Ints:
    return np.searchsorted(EDGES, _logit(doubt))


def _logit(doubt: Floats) -> Floats:
    doubt = np.clip(doubt.astype(np.float64), 1e-9, 1 - 1e-9)
    return np.asarray(np.log(doubt / (1 - doubt)))
