"""How to draw the next round: each row's weight, and how many draws the margin still needs.

Nothing here affects coverage, since all of it is fixed before the draws that it governs.
"""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from askless.base.arrays import Floats, Ints, blocks
from askless.certify.betting import Estimates, draws_needed, shortfall
from askless.goals.measure.draws import CELLS, Forecaster, moments
from askless.goals.measure.sample import Counts, Sample, depletion

# A row's weight is the root of its doubt, but at least one of these shares of the mean root. The
# lowest keeps errors among confident rows within reach; the highest gives a plain sample.
FLOORS = np.array([0.2, 0.3, 0.45, 0.65, 0.9, 1.3, 2.0, 1e3])
# Where an interval may lie about its estimate: the distance of its lower end, in margins.
PLACINGS = np.linspace(0.05, 1.95, 20)
# Progress is followed for about this many shares, those with the most variance.
FOLLOWED = 48
# A group that needs no more draws keeps this share of its even chance, for the other figures' sake.
LEAST_ALLOCATION = 0.15
# The set of all groups together. Its intervals can be twice as wide as theirs, which end at 0 or 1.
OVERALL = -1


@dataclass(frozen=True)
class Progress:
    """For each figure that the margin applies to, and each placing of its interval: the distances
    of the two ends from the estimate, in rows, and the shortfalls of the bettors against them.

    A figure is a class's count in a group or in all of them (set `OVERALL`), or a model's hits of
    all classes (class -1).
    """

    sets: Ints
    classes: Ints
    distances: Floats
    shortfalls: Floats

    @classmethod
    def of(cls, sample: Sample, noise: Floats, margin: float, models: list[int]) -> "Progress":
        """`noise` is groups by classes."""
        sets, figures, parts = sample.sets, [], []
        grouped = {group: (sample.counts(group), noise[group]) for group in range(sets.groups)}
        if sets.groups > 1:
            grouped[OVERALL] = reduce(add, (c for c, _ in grouped.values())), noise.sum(axis=0)
        for group, (counts, variances) in grouped.items():
            ranked = np.argsort(-variances[: len(counts.size)], kind="stable")
            followed = ranked[: max(3, FOLLOWED // sets.groups)]
            figures += [(group, code) for code in followed]
            parts.append(counts[followed])
        for model in models:
            figures.append((sets.hits(model), -1))
            parts.append(sample.counts(sets.hits(model)).summed())
        counts, (numbers, classes) = Counts.beside(parts), np.array(figures).T
        half = margin * np.where(classes < 0, len(sets.parts), counts.size)[:, None]
        distances = np.array([half * PLACINGS, half * PLACINGS[::-1]])
        least, most = np.where(
            np.isnan(counts.centre), (counts.low + counts.high) / 2, counts.centre
        )
        ends = np.vstack([least[:, None] - distances[0], -most[:, None] - distances[1]])
        both = Estimates.beside([counts.least, -counts.most])
        left = shortfall(both, ends, sample.claim.delta / 2)
        left[ends <= np.append(counts.low, -counts.high)[:, None]] = 0
        return cls(numbers, classes, distances, left.reshape(distances.shape))

    def need(self, number: int, table: Floats, mass: float) -> float:
        """The draws that a set's figures still need, if it has these `moments`, and is drawn from
        together with rows of this mass."""
        need = 0.0
        for place in np.flatnonzero(self.sets == number):
            code = self.classes[place]
            part = table[1:] if code < 0 else table[1:, [code]]
            noise, spread = part[:2].sum(axis=1)
            reach = mass * part[2:].max(axis=1)[:, None]
            sides = self.shortfalls[:, place], self.distances[:, place]
            draws = draws_needed(*sides, mass * spread, reach).max(axis=0).min()
            draws /= 1 + draws * depletion(noise, spread, mass)
            need = max(need, draws)
        return need


@dataclass(frozen=True)
class Design:
    """`weights` is for all rows, and `needs` has the draws that each group still needs."""

    weights: Floats
    needs: Floats
    horizon: float


def design(
    sample: Sample, rows: Ints, forecast: Forecaster, margin: float, models: list[int]
) -> Design:
    """For draws among `rows`. The margin applies to all shares and to these `models`."""
    sets, weights = sample.sets, np.zeros(len(sample.sets.parts))
    groups, classes = sets.parts[rows, 0], forecast(rows[:0]).shape[1]
    doubt, noise = np.empty(len(rows)), np.zeros((sets.groups, classes))
    for block in blocks(len(rows), CELLS // classes):
        chances = forecast(rows[block])
        variances = chances * (1 - chances)
        doubt[block] = variances.sum(axis=1)
        noise += np.transpose([np.bincount(groups[block], v, sets.groups) for v in variances.T])
    sizes = np.bincount(groups, minlength=sets.groups)
    binding = 0.5 if models else noise.sum(axis=0).max() / noise.sum()
    weights[rows] = _weights(binding * doubt, margin, sample.claim.delta)

    progress = Progress.of(sample, noise, margin, models)
    table = np.stack([moments(sets, g, rows, weights, forecast) for g in range(sets.groups)], 1)
    masses = np.bincount(groups, weights[rows], sets.groups).astype(float)
    needs = np.minimum(
        [progress.need(g, table[:, g], masses[g]) for g in range(sets.groups)], sizes
    )
    pooled = np.vstack([table[:3].sum(axis=1), table[3:].max(axis=1)])
    overall = progress.need(OVERALL, pooled, masses.sum())
    needs = np.maximum(needs, np.minimum(overall * masses / masses.sum(), sizes))
    allocation = np.maximum(needs, LEAST_ALLOCATION * max(1, needs.sum()) * sizes / len(rows))
    weights[rows] *= (allocation / np.maximum(masses, 1e-100))[groups]
    horizon = allocation.sum() * (needs.sum() > 0)
    for number in map(sets.hits, models):
        table = moments(sets, number, rows, weights, forecast)
        horizon = max(horizon, progress.need(number, table, allocation.sum()))
    return Design(weights, needs, min(horizon, len(rows)))


def _weights(variances: Floats, margin: float, delta: float) -> Floats:
    """Weights in proportion to the root of the variance give the least variance. But the bettors
    must allow for the largest residual, which is that of the lightest row."""
    roots = np.sqrt(variances + 1e-12)
    roots /= roots.mean()

    def cost(floor: float) -> float:
        weights = np.maximum(roots, floor)
        variance, reach = (
            weights.mean() * (variances / weights).mean(),
            weights.mean() / weights.min(),
        )
        return float(draws_needed(np.log(2 / delta), margin, variance, reach))

    return np.asarray(np.maximum(roots, min(FLOORS, key=cost)))
