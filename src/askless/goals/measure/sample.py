"""Replays a claim's draws on the answers as they stand, as estimates of counts.

Nothing here is state. After a correction or an undo, the same draws, chances and forecasts meet
other answers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from askless.base.arrays import Floats, Ints, blocks
from askless.certify.betting import Estimates, lower_bounds, lower_ratios, sum_before
from askless.goals.measure.sets import Sets
from askless.schema.questions import UNKNOWN
from askless.schema.records import Drawn
from askless.store.state import State
from askless.store.survey import Survey

# Drawing without replacement makes later draws worth more. Stakes allow for that only so far.
MOST_DEPLETED = 0.9


@dataclass(frozen=True)
class Counts:
    """Some counts of rows, each among `size` rows, and for certain from `low` to `high`.

    A skipped row could be of any class. So `least` estimates the counts with every skipped row left
    out, and `most` with every one counted in. `centre` holds a point estimate of each of the two.
    """

    least: Estimates
    most: Estimates
    low: Floats
    high: Floats
    size: Floats
    centre: Floats

    def __getitem__(self, counts: Any) -> "Counts":
        arrays = (array[..., counts] for array in (self.low, self.high, self.size, self.centre))
        return Counts(self.least[counts], self.most[counts], *arrays)

    def __add__(self, other: "Counts") -> "Counts":
        """For counts among disjoint rows."""
        return Counts(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def summed(self) -> "Counts":
        """One count, where these are among disjoint rows."""
        arrays = (self.low, self.high, self.size, self.centre)
        sums = (array.sum(axis=-1, keepdims=True) for array in arrays)
        return Counts(self.least.summed(), self.most.summed(), *sums)

    @staticmethod
    def beside(all_: "Sequence[Counts]") -> "Counts":
        least, most, *arrays = zip(*(vars(counts).values() for counts in all_), strict=True)
        return Counts(Estimates.beside(least), Estimates.beside(most), *map(np.hstack, arrays))

    @property
    def value(self) -> Floats:
        """Takes the skipped rows to be like the others. NaN where no row has an answer.

        Where the answers are all alike, so is the estimate: it is never the forecast's alone.
        """
        least, most = self.centre
        estimate = least * ratio(self.size, self.size - (most - least))
        is_none, is_all = self.low == 0, self.high == self.size
        cases = [self.size == 0, is_none & is_all, is_none, is_all]
        return np.select(cases, [0, np.nan, 0, self.size], estimate)

    def bounds(self, delta: float) -> tuple[Floats, Floats]:
        return _bounds(self.least, self.most, self.low, self.high, delta)


def shares(counts: Counts, delta: float, among: Floats | None = None) -> Floats:
    """Three lines: the value, the lower bound and the upper bound of each count's share."""
    among = counts.size if among is None else among
    low, high = counts.bounds(delta)
    # Counts are whole numbers.
    return ratio(np.array([counts.value, np.ceil(low - 1e-6), np.floor(high + 1e-6)]), among)


def sampling_margins(counts: Counts, delta: float, among: Floats | None = None) -> Floats:
    """The half-widths of `shares`, less what is due to skipped rows."""
    _, low, high = shares(counts, delta, among)
    skipped = np.nan_to_num(counts.centre[1] - counts.centre[0])
    return np.asarray((high - low - ratio(skipped, counts.size if among is None else among)) / 2)


def differences(first: Counts, second: Counts, delta: float) -> Floats:
    """As `shares`, for the shares in one group less those in another."""
    a, b = 1 / first.size, 1 / second.size
    least, most = first.least * a + -second.most * b, first.most * a + -second.least * b
    low, high = first.low * a - second.high * b, first.high * a - second.low * b
    return np.array([first.value * a - second.value * b, *_bounds(least, most, low, high, delta)])


def recalls(hits: Counts, misses: Counts, delta: float) -> Floats:
    """As `shares`, for `hits / (hits + misses)`."""
    both = Estimates.beside([hits.least, misses.least]), Estimates.beside([misses.most, hits.most])
    found, missed = np.split(lower_ratios(*both, delta / 2), 2)
    low = np.fmax(found, ratio(hits.low, hits.low + misses.high))
    high = np.fmin(1 - missed, ratio(hits.high, hits.high + misses.low))
    right, wrong = (np.where(counts.low > 0, counts.centre[0], 0) for counts in (hits, misses))
    return np.array([ratio(right, right + wrong), low, high])


def _bounds(
    least: Estimates, most: Estimates, low: Floats, high: Floats, delta: float
) -> tuple[Floats, Floats]:
    both = Estimates.beside([least, -most]), np.append(low, -high), np.append(high, -low)
    below, above = np.split(lower_bounds(*both, delta / 2), 2)
    return below, -above


def ratio(above: Any, below: Any) -> Floats:
    """NaN where `below` is not positive."""
    return np.asarray(above / np.where(below > 0, below, np.nan))


class Sample:
    """The draws of one claim, as far as the first that has no answer.

    `merged` maps each class number to the one that stands for it now, and `codes` are the present
    numbers of the claim's `labels`.
    """

    def __init__(self, survey: Survey, answers: Ints, merged: Ints, codes: Ints) -> None:
        self.claim = survey.claim
        # Once every row is answered the figures are certain, and no bet may cut into them.
        self._rounds = list(survey.rounds) if (answers == UNKNOWN).any() else []
        self.sets = Sets(self.claim.parts, len(self.claim.groups), codes)
        self._answers, self._merged, self._classes = answers, merged, len(merged)

    @classmethod
    def of(cls, state: State, survey: Survey, classes: int = 0) -> "Sample":
        """With counts for at least so many `classes`, whether or not they have appeared."""
        known = len(state.classes.labels)
        merged = np.append(state.classes.current(np.arange(known)), np.arange(known, classes))
        codes = np.array(list(map(state.classes.find, survey.claim.labels)), int)
        return cls(survey, state.answers.copy(), merged, codes)

    @cached_property
    def _answered(self) -> Ints:
        return np.flatnonzero(self._answers >= 0)

    def counts(self, number: int) -> Counts:
        """Each class's count in one of the sets."""
        none = Estimates(*np.zeros((6, 0, self._classes)))
        known, stretches = np.zeros((2, self._classes)), [(none, none)]
        for drawn in self._rounds:
            rows = drawn.rows[np.logical_and.accumulate(self._answers[drawn.rows] != UNKNOWN)]
            known = known + self._tally(number, drawn.known)
            values = self._values(number, rows)
            least, most = (
                self._estimates(number, drawn, *side) for side in zip(known, values, strict=True)
            )
            stretches.append((least, most))
            known = known + values.sum(axis=1)
            if len(rows) < len(drawn.rows):
                break
        least, most = map(Estimates.joined, zip(*stretches, strict=True))
        size = self.sets.sizes(number, self._classes).astype(float)
        low, seen = self._tally(number, self._answered)[0], np.zeros(self._classes)
        for block in blocks(len(self._answered)):
            seen += self.sets.inside(number, self._answered[block], self._classes).sum(axis=0)
        high = size - seen + low
        return Counts(least, most, low, high, size, self._centre(number, least, most, low, high))

    def _centre(
        self, number: int, least: Estimates, most: Estimates, low: Floats, high: Floats
    ) -> Floats:
        """The estimates, weighed by their precision: alike for all classes, so that they add up."""
        weights = 1 / (least.variance.sum(axis=1) + 1e-6)
        sums = np.array([weights @ (side.forecast + side.residual) for side in (least, most)])
        centre = np.where(low == high, low, np.clip(ratio(sums, weights.sum()), low, high))
        unknown = self.sets.within_reach(number, np.flatnonzero(self._answers == UNKNOWN))
        return centre if len(unknown) else np.array([low, high])

    def _values(self, number: int, rows: Ints) -> Floats:
        """What each row adds to each count: without the rows that have no class, then with."""
        answers, inside = self._answers[rows, None], self.sets.inside(number, rows, self._classes)
        is_class = answers == np.arange(self._classes)
        return np.array([inside & is_class, inside & (is_class | (answers < 0))], dtype=float)

    def _tally(self, number: int, rows: Ints) -> Floats:
        rows = self.sets.within_reach(number, rows)
        sums = (self._values(number, rows[block]).sum(axis=1) for block in blocks(len(rows)))
        return sum(sums, np.zeros((2, self._classes)))

    def _estimates(self, number: int, drawn: Drawn, known: Floats, values: Floats) -> Estimates:
        """Each is the rows known so far, the forecast for the others, and one scaled residual."""
        count = len(values)
        chances, (total, noise, spread, drop, rise) = self._forecast(number, drawn, count)
        weights, step = drawn.weights[:count, None], np.arange(count)[:, None]
        mass, left = drawn.mass - sum_before(weights), drawn.horizon - step
        rate = depletion(noise, spread, drawn.mass)
        remaining = np.maximum(1 - step * rate, 1 - MOST_DEPLETED)
        variance = mass * spread * remaining
        return Estimates(
            forecast=known + sum_before(values) + total - sum_before(chances),
            residual=(values - chances) * mass / weights,
            drop=drop * mass,
            rise=rise * mass,
            variance=variance,
            ahead=variance * left / np.maximum(1 - left * rate / remaining, 1 - MOST_DEPLETED),
        )

    def _forecast(self, number: int, drawn: Drawn, count: int) -> tuple[Floats, Floats]:
        """A round's chances and moments, for the classes as they are now.

        Its last column stands for any class that was yet to come. Merged classes pool their
        forecasts. But where a class's set has changed otherwise than by pooling, the forecast
        covers other rows than the count does, and the class goes without one.
        """
        columns = np.minimum(np.arange(self._classes), drawn.chances.shape[1] - 1)
        inside = replace(self.sets, codes=drawn.codes).inside(
            number, drawn.rows[:count], self._classes
        )
        chances = drawn.chances[:count, columns] * inside
        moments, then, now = drawn.moments[:, number][:, columns], drawn.codes, self.sets.codes
        if not self.sets.is_misses(number):
            chances, then = self._pooled(np.add, chances), self._merged[then]
            pooled = self._pooled(np.add, moments[:4]), self._pooled(np.maximum, moments[4:])
            moments = np.vstack(pooled)
        if number >= self.sets.groups:
            changed = np.append(then[then != now], now[then != now])
            chances[:, changed] = moments[0, changed] = moments[3, changed] = 0
            moments[4, changed] = 1 / drawn.least_weight
        return chances, moments

    def _pooled(self, way: np.ufunc, by_class: Floats) -> Floats:
        if np.array_equal(self._merged, np.arange(self._classes)):
            return by_class
        pooled = np.zeros(by_class.shape)
        way.at(pooled.T, self._merged, by_class.T)
        return pooled


def depletion(noise: Floats, spread: Floats, mass: float) -> Floats:
    """The share of a count's uncertainty that one draw settles for good."""
    return np.asarray(noise / (mass * spread + 1e-100))
