"""Turns a learner's doubts into risks, by how its earlier doubts turned out. Estimates only."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit

from askless.base.arrays import Floats, Mask

EDGES = np.linspace(-12, 12, 97)
LOGITS = np.concatenate([EDGES[:1], (EDGES[1:] + EDGES[:-1]) / 2, EDGES[-1:]])
CURVES, SCENARIOS = 4000, 24


@dataclass(frozen=True)
class Calibration:
    """`curves` holds equally plausible maps from doubt to risk, given at each of `LOGITS`."""

    curves: Floats

    def risk(self, doubt: Floats) -> Floats:
        return np.asarray(np.interp(_logit(doubt), LOGITS, self.curves.mean(axis=0)))

    def scenarios(self, doubt: Floats) -> Floats:
        logits = _logit(doubt)
        return np.array([np.interp(logits, LOGITS, curve) for curve in self.curves])


def calibrate(doubt: Floats, faulty: Mask, relevance: Floats) -> Calibration:
    """A posterior over logistic curves with a floor, for the faults that no model foresees.

    Rows are chosen by their doubt, so conditioning on it removes the bias of that choice. Where
    no row was asked, the curves disagree, and a plan must do well under all of them.
    """
    curves, log_prior, log_bad, log_good = _prior()
    bins = np.searchsorted(EDGES, _logit(doubt))
    bad, good = (np.bincount(bins, relevance * side, len(LOGITS)) for side in (faulty, ~faulty))
    posterior = log_prior + log_bad @ bad + log_good @ good
    mass = np.cumsum(np.exp(posterior - posterior.max()))
    quantiles = (np.arange(SCENARIOS) + 0.5) / SCENARIOS
    return Calibration(curves[np.searchsorted(mass, quantiles * mass[-1])])


@cache
def _prior() -> tuple[Floats, Floats, Floats, Floats]:
    """Curves from hopeful to gloomy. A few stray far, for learners whose doubts mean little."""
    rng = np.random.default_rng(0)
    strays = rng.random((CURVES, 1)) < 0.25
    spread = np.where(strays, 3.5, 1)
    shift = rng.normal(0, 0.4, (CURVES, 1)) * spread
    slope = np.exp(0.2 + rng.normal(0, 0.28, (CURVES, 1)) * spread)
    floor = np.exp(rng.uniform(np.log(1e-4), np.log(np.where(strays, 0.3, 0.007))))
    # Questions crowd at the highest doubts, which can be off in their own way. Without this bend,
    # they would settle the slope for all the rows that nobody asks about.
    bend = rng.normal(0, 0.4, (CURVES, 1)) * np.clip(LOGITS + 1.5, 0, 2)
    curves = floor + (1 - 2 * floor) * expit(shift + slope * LOGITS + bend)
    order = np.argsort(curves[:, LOGITS < 0].sum(axis=1))
    curves, log_prior = curves[order], np.where(strays[order, 0], np.log(0.1), 0)
    return curves, log_prior, np.log(curves), np.log1p(-curves)


def _logit(doubt: Floats) -> Floats:
    doubt = np.clip(doubt.astype(np.float64), 1e-9, 1 - 1e-9)
    return np.asarray(np.log(doubt / (1 - doubt)))
