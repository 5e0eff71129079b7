"""A measuring job's figures, each with its interval. They follow from the journal alone."""

from collections.abc import Callable, Hashable, Iterable
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np

from askless.base.arrays import Floats
from askless.certify.interval import Interval
from askless.errors import InvalidOption
from askless.goals.measure.claims import same_groups, same_model
from askless.goals.measure.sample import (
    Counts,
    Sample,
    differences,
    recalls,
    sampling_margins,
    shares,
)
from askless.schema.questions import Label
from askless.store.answers import ASKED
from askless.store.state import State

ByClass = dict[Label, Interval]

#: Estimates add up to about 1 as they are, so the search for their scale can end here.
LARGEST_FACTOR = 100


class Figures:
    """Later answers do not change them. Each is worked out on first use.

    Every claim about the same rows has its say, since the confidence covers them all: an interval
    is what all of their intervals have in common.
    """

    def __init__(self, state: State) -> None:
        *earlier, last = state.surveys
        surveys = [last, *(s for s in earlier if s.rounds and len(s.claim.parts) == len(state))]
        self._samples, answers = [Sample.of(state, survey) for survey in surveys], state.answers
        self._claim, self.by = last.claim, state.options.by
        self.models, self.rows = state.options.accuracy_of or [], len(state)
        classes = deepcopy(state.classes)
        if state.options.predicted:
            classes.respell(np.unique(answers[state.sheet.origins == ASKED]))
        predicted = np.setdiff1d(self._samples[0].sets.codes, state.retired)
        codes = [*state.offered(), *predicted.tolist()]
        self._labels = {code: classes.labels[code] for code in codes}

    @cached_property
    def sizes(self) -> dict[Label | None, int]:
        """The rows in each group."""
        sizes = np.bincount(self._claim.parts[:, 0]).tolist()
        return dict(zip(self._claim.groups, sizes, strict=True)) if self.by else {}

    @cached_property
    def shares(self) -> ByClass:
        """Each class's share of all rows."""

        def overall(sample: Sample) -> Floats:
            counts = reduce(add, map(sample.counts, range(sample.sets.groups)))
            return shares(counts, sample.claim.delta)

        table = self._by_class(overall(sample) for sample in self._samples)
        if self.by and len(self._grouped) == len(self._samples):
            parts = [(self.sizes[group] / self.rows, own) for group, own in self.groups.items()]
            table = _with_values(table, lambda c: sum(part * own[c].value for part, own in parts))
        return _adding_up(table)

    @cached_property
    def groups(self) -> dict[Label | None, ByClass]:
        """For each group of `by`, each class's share of its rows."""
        return {
            group: _adding_up(
                self._by_class(shares(s.counts(number), s.claim.delta) for s in self._grouped)
            )
            for number, group in enumerate(self.sizes)
        }

    def difference(self, group: Hashable, other: Hashable) -> ByClass:
        """Each class's share in one group of `by`, less its share in another."""
        groups: list[Hashable] = list(self.sizes)
        if group not in groups or other not in groups or group == other:
            raise InvalidOption(
                f"A difference takes two of the groups {groups}, not {group!r} and {other!r}."
            )
        numbers = groups.index(group), groups.index(other)
        table = self._by_class(
            differences(s.counts(numbers[0]), s.counts(numbers[1]), s.claim.delta)
            for s in self._grouped
        )
        first, second = (list(self.groups.values())[number] for number in numbers)
        return _with_values(table, lambda label: first[label].value - second[label].value)

    @cached_property
    def accuracy(self) -> dict[str, Interval]:
        """For each column of `accuracy_of`, the share of all rows on which the oracle agrees."""

        def of(hits: Counts, _: Counts, delta: float) -> Floats:
            return shares(hits.summed(), delta, np.array([self.rows]))

        return {name: _common(self._about(name, of))[0] for name in self.models}

    @cached_property
    def precision(self) -> dict[str, ByClass]:
        """For each column, and each class that it predicts."""

        def of(hits: Counts, _: Counts, delta: float) -> Floats:
            return shares(hits, delta)

        return {name: self._by_class(self._about(name, of)) for name in self.models}

    @cached_property
    def recall(self) -> dict[str, ByClass]:
        """For each column, and each class that some row may have."""
        return {name: self._by_class(self._about(name, recalls)) for name in self.models}

    @cached_property
    def widest(self) -> float:
        """The largest half-width among the figures that the margin applies to."""
        tables: list[dict[Any, Interval]] = [self.shares, *self.groups.values(), self.accuracy]
        return max((i.margin for table in tables for i in table.values()), default=0.5)

    @cached_property
    def reducible(self) -> float:
        """As `widest`, for the claim in force, and without the part that skipped rows cause."""
        sample, delta = self._samples[0], self._claim.delta
        groups = [sample.counts(number)[list(self._labels)] for number in range(sample.sets.groups)]
        margins = [sampling_margins(counts, delta) for counts in (*groups, reduce(add, groups))]
        for name in self.models:
            hits = sample.counts(sample.sets.hits(self._claim.models.index(name)))
            margins.append(sampling_margins(hits.summed(), delta, np.array([self.rows])))
        return float(np.nanmax(np.hstack(margins)))

    @property
    def _grouped(self) -> list[Sample]:
        return [sample for sample in self._samples if same_groups(sample.claim, self._claim)]

    def _about(self, name: str, of: Callable[[Counts, Counts, float], Floats]) -> list[Floats]:
        tables = []
        for sample in self._samples:
            if same_model(claim := sample.claim, self._claim, name):
                sets, model = sample.sets, claim.models.index(name)
                hits, misses = sample.counts(sets.hits(model)), sample.counts(sets.misses(model))
                tables.append(of(hits, misses, claim.delta))
        return tables

    def _by_class(self, tables: Iterable[Floats]) -> ByClass:
        """A class is left out where the figure has no meaning, as a share of no rows has not."""
        intervals = _common(list(tables))
        return {
            label: intervals[code]
            for code, label in self._labels.items()
            if not np.isnan(intervals[code].high)
        }


def _with_values(table: ByClass, value_of: Callable[[Label], float]) -> ByClass:
    """With other estimates, where there are any, each kept within its interval."""
    values = {label: value_of(label) for label in table}
    return table | {
        label: replace(old, value=min(max(float(values[label]), old.low), old.high))
        for label, old in table.items()
        if not np.isnan(values[label])
    }


def _adding_up(table: ByClass) -> ByClass:
    """Scales the estimates of all classes' shares to a sum of 1, each within its interval."""
    values, low, high = np.reshape([(i.value, i.low, i.high) for i in table.values()], (-1, 3)).T

    def excess(factor: float) -> float:
        return float(np.clip(factor * values, low, high).sum() - 1)

    if not excess(0) <= 0 <= excess(LARGEST_FACTOR):  # no estimates, or a false bound
        return table
    from scipy.optimize import brentq  # slow to import, and every command loads this module

    factor = brentq(excess, 0, LARGEST_FACTOR)
    return _with_values(table, lambda label: factor * table[label].value)


def _common(tables: list[Floats]) -> list[Interval]:
    """Each table has lines of values, lows and highs. The value is that of the narrowest."""
    values, lows, highs = np.stack(tables, axis=1)
    value = values[np.nansum(highs - lows, axis=1).argmin()]
    # Bounds can cross only where one of them is false.
    low, high = np.sort([lows.max(axis=0), highs.min(axis=0)], axis=0)
    lines = np.column_stack([np.clip(value, low, high), low, high]) + 0.0
    return [Interval(*line) for line in lines.tolist()]
