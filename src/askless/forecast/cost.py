"""What a ladder would cost, under estimated risks. This chooses ladders; it proves nothing."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import gammainccinv

from askless.base.arrays import Floats, Ints
from askless.certify.ladder import rates_for
from askless.forecast.calibration import SCENARIOS

RUNGS = (1, 2, 3, 5, 8, 12, 18, 27, 40, 60, 90, 140)
POWERS = (0.0, 0.3, 0.6, 1.0, 1.5)
SHAPES = [(rungs, power) for rungs in RUNGS for power in POWERS if rungs > 1 or power == 0]
WALK_POINTS = 200

# For each scenario and a few walks of it: the faults met on each rung, as a share of the mean.
# Every rung gets the same evenly spaced quantiles, so that few walks give a steady average.
_QUANTILES = -np.log((np.arange(SCENARIOS * 4) + 0.5) / (SCENARIOS * 4))
_LUCK = np.random.default_rng(0).permuted(np.tile(_QUANTILES, (max(RUNGS), 1)), axis=1)
_LUCK = _LUCK.T.reshape(SCENARIOS, 4, -1)


class Ladders:
    """Several ladders, laid end to end so that they are all simulated at once."""

    def __init__(self, ladders: list[Floats]) -> None:
        passed = [np.cumsum(_LUCK[:, :, : len(rates)] / rates, axis=2) for rates in ladders]
        # A last step that saves nothing keeps a ladder with no rung left from being empty.
        self.passed = np.concatenate([np.pad(p, ((0, 0), (0, 0), (0, 1))) for p in passed], axis=2)
        self.savings = np.concatenate([np.diff(np.append(rates, [1, 1])) for rates in ladders])
        self.starts: Ints = np.cumsum([0] + [len(rates) + 1 for rates in ladders[:-1]])


@dataclass(frozen=True)
class Walk:
    """Rows from most to least confident: by row `rows[i]`, scenario s expects `faults[s, i]`."""

    rows: Floats
    faults: Floats

    @classmethod
    def through(cls, risks: Floats, weight: float) -> "Walk":
        """`risks` is scenarios × rows, and each row stands for `weight` rows."""
        # Risk gathers in the last rows, so that is where the points are dense.
        marks = np.unique(np.round(risks.shape[1] * (1 - np.linspace(0, 1, WALK_POINTS) ** 2)))
        faults = np.cumsum(np.pad(risks, ((0, 0), (1, 0))), axis=1)
        return cls(weight * marks, weight * faults[:, marks.astype(int)])

    def shortened(self, asked: float, factor: float) -> "Walk":
        """After the most doubtful rows are asked outright, and the other risks fall by `factor`."""
        rows = np.minimum(self.rows, max(0, self.rows[-1] - asked))
        return Walk(rows, factor * np.array([np.interp(rows, self.rows, f) for f in self.faults]))

    def costs(self, ladders: Ladders) -> Floats:
        """Questions in each simulated walk (rows) on each ladder (columns).

        Asking every row is the most; each rung saves its step in rate on the rows before its end.
        """
        pairs = zip(ladders.passed, self.faults, strict=True)
        ends = np.vstack([np.interp(passed, faults, self.rows) for passed, faults in pairs])
        return np.asarray(
            self.rows[-1] - np.add.reduceat(ends * ladders.savings, ladders.starts, 1)
        )

    def reach(self, rates: Floats, questions: float) -> float:
        """How many rows a typical walk passes with so many questions."""
        ends = np.interp(np.cumsum(1 / rates), self.faults.mean(axis=0), self.rows)
        ends = np.concatenate([[0], ends, self.rows[-1:]])
        spent = np.cumsum(np.diff(ends) * np.append(rates, 1))
        return float(np.interp(questions, np.append(0, spent), ends))


@lru_cache(maxsize=16)
def _ladders(allowed: int, delta: float) -> Ladders:
    """One ladder of each shape, near enough for planning: the missed faults are taken as gamma."""
    first, second = (
        np.array([np.sum(np.arange(1, k + 1) ** (-n * p)) for k, p in SHAPES]) for n in (1, 2)
    )
    low, high = np.full(len(SHAPES), -25.0), np.full(len(SHAPES), 25.0)
    for _ in range(16):
        middle = (low + high) / 2
        mean = first / np.exp(middle)
        variance = mean + second / np.exp(2 * middle)
        quantile = gammainccinv((mean + 0.5) ** 2 / variance, delta) * variance / (mean + 0.5)
        too_low = (mean > (allowed + 1) * delta) & (quantile > allowed + 1)
        low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
    return Ladders([rates_for(c, *shape) for shape, c in zip(SHAPES, np.exp(high), strict=True)])


def cheapest(walk: Walk, allowed: int, delta: float) -> tuple[float, tuple[int, float]]:
    """The lowest mean cost, and the rungs and power that give it."""
    if allowed == 0:
        return float(walk.rows[-1]), SHAPES[0]
    costs = walk.costs(_ladders(allowed, delta)).mean(axis=0)
    return float(costs.min()), SHAPES[costs.argmin()]
