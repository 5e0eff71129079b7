"""What a ladder would cost, under estimated risks. This chooses ladders; it proves nothing."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import gammainccinv

from askless.base.arrays import Floats, Ints
from askless.certify.ladder import rates_for, smallest_scale
from askless.forecast.calibration import SCENARIOS

Shape = tuple[int, float]  # a ladder's rungs, and the power of the rung by which its odds grow


def _grid(rungs: tuple[int, ...], powers: tuple[float, ...]) -> tuple[Shape, ...]:
    return tuple((k, power) for k in rungs for power in powers if k > 1 or power == 0)


# Every plan prices the coarse grid several times. The fine one is priced once, for the claim.
COARSE = _grid((1, 2, 4, 8, 16, 32, 64, 128), (0, 0.5, 1, 2))
FINE = _grid((1, 2, 3, 4, 6, 8, 11, 16, 22, 32, 45, 64, 90, 128, 180), (0, 0.3, 0.6, 1, 1.5, 2, 3))
EXACT_UP_TO = 8  # allowed faults; for more, a gamma distribution is close enough for planning
WALK_POINTS = 200
# An audit that runs out of rungs and is restarted costs about this many times a typical one.
RESTARTED = 4

# For each scenario and a few walks of it: the faults met on each rung, as a share of the mean.
# Every rung gets the same evenly spaced quantiles, so that few walks give a steady average.
_QUANTILES = -np.log((np.arange(SCENARIOS * 4) + 0.5) / (SCENARIOS * 4))
_LUCK = np.random.default_rng(0).permuted(np.tile(_QUANTILES, (FINE[-1][0], 1)), axis=1)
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


def _scales(shapes: tuple[Shape, ...], allowed: int, delta: float) -> Floats:
    """`smallest_scale` for many shapes at once, with the missed faults taken as gamma."""
    first, second = (
        np.array([np.sum(np.arange(1.0, k + 1) ** (-n * p)) for k, p in shapes]) for n in (1, 2)
    )
    low, high = np.full(len(shapes), -25.0), np.full(len(shapes), 25.0)
    for _ in range(16):
        middle = (low + high) / 2
        mean = first / np.exp(middle)
        variance = mean + second / np.exp(2 * middle)
        quantile = gammainccinv((mean + 0.5) ** 2 / variance, delta) * variance / (mean + 0.5)
        too_low = (mean > (allowed + 1) * delta) & (quantile > allowed + 1)
        low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
    return np.asarray(np.exp(high))


@lru_cache(maxsize=32)
def _ladders(grid: tuple[Shape, ...], allowed: int, delta: float) -> tuple[list[Shape], Ladders]:
    """Many more rungs than allowed faults would ask nearly every row, so those are left out."""
    shapes = [shape for shape in grid if shape[0] <= 3 * allowed + 2]
    scales = (
        np.array([smallest_scale(allowed, *shape, delta) for shape in shapes])
        if allowed <= EXACT_UP_TO
        else _scales(tuple(shapes), allowed, delta)
    )
    return shapes, Ladders([rates_for(c, *shape) for shape, c in zip(shapes, scales, strict=True)])


def cheapest(
    walk: Walk,
    allowed: int,
    delta: float,
    grid: tuple[Shape, ...] = COARSE,
    *,
    may_restart: bool = False,
) -> tuple[float, Shape]:
    """The lowest mean cost, and the shape that gives it."""
    if allowed == 0:
        return float(walk.rows[-1]), grid[0]
    shapes, ladders = _ladders(grid, allowed, delta)
    costs = walk.costs(ladders)
    if may_restart:
        costs = np.minimum(costs, RESTARTED * np.median(costs, axis=0).min())
    means = costs.mean(axis=0)
    return float(means.min()), shapes[means.argmin()]
