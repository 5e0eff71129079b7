"""Turns a learner's doubts into risks, by how its earlier doubts turned out. Estimates only."""

from dataclasses import dataclass

import numpy as np

from askless.arrays import Floats, Ints, Mask

EDGES = np.linspace(-12, 12, 97)
LOGITS = np.concatenate([EDGES[:1], (EDGES[1:] + EDGES[:-1]) / 2, EDGES[-1:]])
CURVES, SCENARIOS = 2000, 24


@dataclass(frozen=True)
class Calibration:
    """`curves` holds equally plausible maps from doubt to risk, given at each of `LOGITS`."""

    curves: Floats

    def risk(self, doubt: Floats) -> Floats:
        return np.interp(_logit(doubt), LOGITS, self.curves.mean(axis=0))

    def scenarios(self, doubt: Floats) -> Floats:
        return np.array([np.interp(_logit(doubt), LOGITS, curve) for curve in self.curves])


def calibrate(doubt: Floats, faulty: Mask, relevance: Floats) -> Calibration:
    """A posterior over logistic curves with a floor, for the faults that no model foresees.

    Rows are chosen by their doubt, so conditioning on it removes the bias of that choice. Where
    no row was asked, the curves disagree, and a plan must do well under all of them.
    """
    rng = np.random.default_rng(0)
    shift = rng.normal(0, 0.6, (CURVES, 1))
    slope = np.exp(rng.normal(0, 0.35, (CURVES, 1)))
    floor = np.exp(rng.uniform(np.log(1e-4), np.log(2e-2), (CURVES, 1)))
    curves = floor + (1 - 2 * floor) / (1 + np.exp(-shift - slope * LOGITS))
    bins: Ints = np.searchsorted(EDGES, _logit(doubt))
    bad, good = (np.bincount(bins, relevance * side, len(LOGITS)) for side in (faulty, ~faulty))
    likelihood = np.log(curves) @ bad + np.log1p(-curves) @ good
    mass = np.cumsum(np.exp(likelihood - likelihood.max()))
    return Calibration(
        curves[np.searchsorted(mass, (np.arange(SCENARIOS) + 0.5) / SCENARIOS * mass[-1])]
    )


def _logit(doubt: Floats) -> Floats:
    doubt = np.clip(doubt.astype(np.float64), 1e-9, 1 - 1e-9)
    return np.asarray(np.log(doubt / (1 - doubt)))
