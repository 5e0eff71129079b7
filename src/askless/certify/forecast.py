"""What a ladder would cost, under estimated risks. This chooses ladders; it proves nothing."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import gammainccinv

from askless.arrays import Floats
from askless.certify.ladder import rates_for

RUNGS = (1, 2, 3, 5, 7, 10, 14, 20, 28, 40, 56, 80, 112, 160)
POWERS = (0.0, 0.25, 0.5, 0.75, 1.0, 1.5)
LUCK = 4  # simulated walks for each scenario


@dataclass(frozen=True)
class Walk:
    """Rows from most to least confident: by row `rows[i]`, scenario s expects `faults[s, i]`."""

    rows: Floats
    faults: Floats

    def shortened(self, asked: float, factor: float) -> "Walk":
        """After the most doubtful rows are asked outright, and the other risks fall by `factor`."""
        rows = np.minimum(self.rows, max(0, self.rows[-1] - asked))
        return Walk(rows, factor * np.array([np.interp(rows, self.rows, f) for f in self.faults]))

    def costs(self, rates: Floats) -> Floats:
        """Questions in each simulated walk: on the rungs `rates`, and past them every row."""
        passed = np.cumsum(_luck(len(self.faults))[:, :, : len(rates)] / rates, axis=2)
        ends = [np.interp(p, f, self.rows) for p, f in zip(passed, self.faults, strict=True)]
        spans = np.diff(ends, axis=2, prepend=0, append=self.rows[-1])
        return np.asarray(spans @ np.append(rates, 1))

    def reach(self, rates: Floats, questions: float) -> float:
        """How many rows a typical walk passes with so many questions."""
        ends = np.interp(np.cumsum(1 / rates), self.faults.mean(axis=0), self.rows)
        ends = np.concatenate([[0], ends, self.rows[-1:]])
        spent = np.cumsum(np.diff(ends) * np.append(rates, 1))
        return float(np.interp(questions, np.append(0, spent), ends))


@lru_cache(maxsize=4)
def _luck(scenarios: int) -> Floats:
    return np.random.default_rng(0).exponential(size=(scenarios, LUCK, max(RUNGS)))


@lru_cache(maxsize=64)
def ladders(allowed: int, delta: float) -> dict[tuple[int, float], Floats]:
    """Rates for each number of rungs and power, with the missed faults taken as gamma-distributed."""
    shapes = [(rungs, power) for rungs in RUNGS for power in POWERS if rungs > 1 or power == 0]
    first, second = (
        np.array([np.sum(np.arange(1, k + 1) ** (-n * p)) for k, p in shapes]) for n in (1, 2)
    )
    low, high = np.full(len(shapes), -25.0), np.full(len(shapes), 25.0)
    for _ in range(30):
        middle = (low + high) / 2
        mean = first / np.exp(middle)
        variance = mean + second / np.exp(2 * middle)
        too_low = (mean > (allowed + 1) * delta) & (
            gammainccinv((mean + 0.5) ** 2 / variance, delta) * variance / (mean + 0.5)
            > allowed + 1
        )
        low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
    return {shape: rates_for(c, *shape) for shape, c in zip(shapes, np.exp(high), strict=True)}


def cheapest(walk: Walk, allowed: int, delta: float) -> tuple[float, tuple[int, float]]:
    """The lowest mean cost, and the rungs and power that give it."""
    if allowed == 0:
        return float(walk.rows[-1]), (1, 0.0)
    choices = ladders(allowed, delta).items()
    return min((float(walk.costs(rates).mean()), shape) for shape, rates in choices)
