"""How to draw the next round: each row's weight, and how many draws the margin still needs.

Nothing here affects coverage, since all of it is fixed before the draws that it governs.
"""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class Progress:
    """For each figure that the margin applies to, and each placing of its interval: the distances
    of the two ends from the estimate, in rows, and the shortfalls of the bettors against them.

    A figure is a class's count in a group, or a model's hits of all classes (class -1).
    """

    sets: Ints
    classes: Ints
    distances: Floats
    shortfalls: Floats

    @classmethod
    def of(cls, sample: Sample, noise: Floats, margin: float, models: list[int]) -> "Progress":
        """`noise` is groups by classes."""
        sets, figures, parts = sample.sets, [], []
        for group in range(sets.groups):
            counts = sample.counts(group)
            ranked = np.argsort(-noise[group, : len(counts.size)], kind="stable")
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

    def needs(self, table: Floats, masses: Floats) -> Floats:
        """The draws that each set's figures still need, if it has these `moments`, and is drawn
        from together with rows of this mass."""
        needs = np.zeros(len(masses))
        is_there = self.sets < len(masses)
        for place in np.flatnonzero(is_there):
            number, code = self.sets[place], self.classes[place]
            part = table[1:, number] if code < 0 else table[1:, number, [code]]
            (noise, spread), mass = part[:2].sum(axis=1), masses[number]
            reach = mass * part[2:].max(axis=1)[:, None]
            sides = self.shortfalls[:, place], self.distances[:, place]
            draws = draws_needed(*sides, mass * spread, reach).max(axis=0).min()
            draws /= 1 + draws * depletion(noise, spread, mass)
            needs[number] = max(needs[number], draws)
        return needs


@dataclass(frozen=True)
class Design:
    """`weights` is for all rows, and `needs` for each group, were it drawn from alone."""

    weights: Floats
    needs: Floats
    horizon: float


def design(
    sample: Sample, rows: Ints, forecast: Forecaster, margin: float, models: list[int]
) -> Design:
    """For draws among `rows`. The margin applies to the groups' shares and to these `models`."""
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
    needs = np.minimum(progress.needs(table, masses), sizes)
    allocation = np.maximum(needs, LEAST_ALLOCATION * max(1, needs.sum()) * sizes / len(rows))
    weights[rows] *= (allocation / np.maximum(masses, 1e-100))[groups]
    horizon = allocation.sum() * (needs.sum() > 0)
    if models:
        table = np.zeros((5, len(sets), classes))
        for number in map(sets.hits, models):
            table[:, number] = moments(sets, number, rows, weights, forecast)
        accuracies = progress.needs(table, np.full(len(sets), allocation.sum()))[sets.groups :]
        horizon = max(horizon, accuracies.max())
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
