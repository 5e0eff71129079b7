"""Probabilistic bisection: thresholds and intervals from answers of which some are wrong."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

import numpy as np

from askless.base.arrays import Floats, Ints, Mask
from askless.shapes.intervals import IntervalSearch
from askless.shapes.line import LineSearch
from askless.shapes.posterior import (
    RATES,
    Posterior,
    Tally,
    best_interval,
    best_threshold,
    interval_posterior,
    threshold_posterior,
)
from askless.shapes.protocol import Labelled
from askless.shapes.rules import runs_rule
from askless.shapes.search import SearchedShape
from askless.shapes.sites import Sites
from askless.shapes.solution import AxisSolution, Fit
from askless.shapes.threshold import ThresholdSearch

# Asking stops once no row left to ask has this much doubt, and so few of them are likely wrong.
DOUBT = 0.02
ERRORS = 0.5
FALSE_ALARM = 1e-3  # the chance that noise alone is taken to refute the shape


class NoisySearch:
    noiseless: ClassVar[type[LineSearch]]
    posterior: ClassVar[Callable[[Tally], Posterior]]
    best: ClassVar[Callable[[Floats | Ints], Mask]]
    may_be_missed: ClassVar[bool]

    def __init__(self, sites: Sites) -> None:
        self._sites = sites
        self._exact = self.noiseless(sites)
        self._answers: list[tuple[int, Labelled]] = []
        self._votes = np.zeros((2, len(sites)), dtype=int)  # negative, positive
        self._any_positive = False

    def take(self, place: int, fact: Labelled) -> None:
        self._exact.take(place, fact)
        if fact.positive is not None:
            self._answers.append((place, fact))
            self._votes[int(fact.positive), self._sites.of_row[fact.row]] += 1
            self._any_positive |= bool(fact.positive)

    def solution(self) -> AxisSolution:
        if self.may_be_missed and not self._any_positive:
            # Until a positive is known there is nothing to weigh, and the plain search is quicker.
            plain, answers, count = self._exact.solution(), self._answers, len(self._answers)
            if plain.question:
                return replace(
                    plain, make_fit=lambda: self._fit_without_positives(plain, answers[:count])
                )
        marks = np.flatnonzero(~self._exact.open)
        negatives, positives = self._votes[:, marks]
        tally = Tally(marks, positives, negatives, len(self._sites))
        posterior = type(self).posterior(tally)
        exact = None if self._exact.conflict else self._exact.fitter()
        conflict = () if exact else self._conflict(tally)
        site, likeliest = self._most_doubtful(tally, posterior)
        question = () if conflict else self._exact.question(site)
        settled = not conflict and (site is None or (self.may_be_missed and likeliest < 0.5))
        return AxisSolution(
            conflict, question, settled, self._sites, lambda: self._fit(posterior, exact)
        )

    def _most_doubtful(self, tally: Tally, posterior: Posterior) -> tuple[int | None, float]:
        """The site to ask about, if one is worth it, and the highest chance of a positive."""
        walls = tally.walls
        least, most = posterior.extremes()
        blocks = np.flatnonzero(np.diff(walls) > 1)
        candidates = tally.marks[self._exact.unasked[tally.marks] > 0]
        if len(blocks):
            block = blocks[np.maximum(least - 0.5, 0.5 - most)[blocks].argmin()]
            candidates = np.concatenate([np.arange(walls[block] + 1, walls[block + 1]), candidates])
        likeliest = max(most[blocks].max(initial=0), posterior.chance(tally.marks).max(initial=0))
        doubts = 0.5 - np.abs(posterior.chance(candidates) - 0.5)
        if not len(doubts) or (doubts.max() < DOUBT and posterior.expected_errors() < ERRORS):
            return None, likeliest
        return int(candidates[doubts.argmax()]), likeliest

    def _conflict(self, tally: Tally) -> tuple[int, ...]:
        """An answer that noise cannot explain, with those that it contradicts."""
        calls = type(self).best(tally.positives - tally.negatives)
        wrong = np.where(calls, tally.negatives, tally.positives)
        suspects = np.flatnonzero(_implausible(wrong, tally.positives + tally.negatives - wrong))
        if not len(suspects):
            return ()
        suspect = suspects[len(suspects) // 2]
        marks = tally.marks.searchsorted(self._sites.of_row[[f.row for _, f in self._answers]])
        agrees = calls[marks] == [fact.positive for _, fact in self._answers]
        # No shape fits one more answer than the best one does, so these must conflict.
        witness = self.noiseless(self._sites)
        for index in (*np.flatnonzero(agrees), np.argmax((marks == suspect) & ~agrees)):
            witness.take(*self._answers[index])
        return tuple(sorted(witness.conflict))

    def _fit_without_positives(
        self, plain: AxisSolution, answers: list[tuple[int, Labelled]]
    ) -> Fit:
        sites = self._sites.of_row[[fact.row for _, fact in answers]]
        marks, negatives = np.unique(sites, return_counts=True)
        tally = Tally(marks, np.zeros_like(marks), negatives, len(self._sites))
        return self._fit(type(self).posterior(tally), plain.make_fit)

    def _fit(self, posterior: Posterior, exact: Callable[[], Fit] | None) -> Fit:
        def chance(ranks: Floats) -> Floats:
            return posterior.chance(ranks[0])

        if exact:
            return replace(exact(), chance=chance)
        sites = self._sites
        calls = type(self).best((2 * posterior.chance(sites.ranks[0]) - 1) * sites.sizes)
        return Fit(runs_rule(sites.values[0], calls), np.zeros(len(sites), dtype=bool), chance)


def _implausible(wrong: Ints, right: Ints) -> Mask:
    """The marks with wrong answers in a stretch that has too many for the highest rate of noise.

    A likelihood ratio test against a stretch of the other class, and against one of coin flips. Its
    bar rises with the number of places where a stretch could start.
    """
    noise = RATES.max()
    for rate in (0.95, 0.5):
        evidence = wrong * np.log(rate / noise) + right * np.log((1 - rate) / (1 - noise))
        stretch = best_interval(evidence)
        if evidence[stretch].sum() > np.log(len(wrong) / FALSE_ALARM):
            return stretch & (wrong > 0)
    return np.zeros(len(wrong), dtype=bool)


class NoisyThresholdSearch(NoisySearch):
    noiseless = ThresholdSearch
    posterior = threshold_posterior
    best = best_threshold
    may_be_missed = False


class NoisyIntervalSearch(NoisySearch):
    noiseless = IntervalSearch
    posterior = interval_posterior
    best = best_interval
    may_be_missed = True


class NoisyThreshold(SearchedShape):
    """A `Threshold` whose answers are wrong independently, at an unknown rate of up to 0.3.

    Keeps a posterior over the cut-off, its direction and the rate, and asks about the row whose
    chance of being positive is nearest a half.
    """

    search = NoisyThresholdSearch


class NoisyInterval(SearchedShape):
    """An `Interval` whose answers are wrong independently, at an unknown rate of up to 0.3.

    Works like `NoisyThreshold`, with a posterior over pairs of cut-offs.
    """

    search = NoisyIntervalSearch
