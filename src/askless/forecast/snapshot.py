"""What a job believes: its learner's fit, and how far that fit's doubts can be trusted."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property

import numpy as np

from askless.base.arrays import Floats, Ints
from askless.certify.targets import MaxError, Target, target_for
from askless.forecast.calibration import Calibration, Count, calibrate
from askless.forecast.cost import Walk
from askless.forecast.evidence import evidence_of
from askless.forecast.slips import suspicion
from askless.learners.protocol import Belief, Fit, Learner
from askless.schema.questions import ALONE, SKIPPED, UNKNOWN
from askless.store.state import State

# Chosen rows are harder than others of the same doubt, so each counts for less than a random one.
# A shape draws its batches by doubt alone, so they have no such bias.
CHOSEN_WEIGHT = 0.35
# As a search's yield dries up, its hit rate falls at least as this power of the rank, to a floor.
DEPLETION_POWER, DEPLETION_FLOOR = 3.5, 0.03


class Snapshot:
    """A snapshot: later answers do not change it. The learner is fitted on first use."""

    def __init__(self, state: State, learner: Learner | None) -> None:
        self.sought, self.target = state.sought, target_for(state.sought)
        self._learner, self._live = learner, state.live()
        self.evidence, self.answers, self._posed = evidence_of(state)
        self._chosen_weight = 1 if state.options.assume else CHOSEN_WEIGHT
        #: With two opinions: the rows that have one, and the chance that a second would uphold it.
        self._upheld: tuple[Ints, Floats] | None = None
        if state.options.opinions == 2:
            suspect = suspicion(state)
            self._upheld = suspect.rows, 1 - suspect.changes * suspect.torn
        self._delivered: Ints | None = None
        if state.delivered is not None:
            rows, labels = state.delivered
            self._delivered = np.full(len(state), UNKNOWN, np.int32)
            self._delivered[rows] = state.classes.current(labels)

    @cached_property
    def fit(self) -> Fit:
        assert self._learner is not None
        return self._learner.fit(self.evidence)

    @property
    def is_fitted(self) -> bool:
        return "fit" in vars(self)

    def judge(self, rows: Ints) -> Belief:
        """The fit's belief, but labels that were delivered stay, and no class has lapsed."""
        belief, labels = self.fit.judge(rows), self.evidence.labels
        if self._delivered is not None:
            old = self._delivered[rows]
            stays = np.isin(old, self._live) & (old != belief.labels)
            doubt = np.where(stays, np.maximum(belief.doubt, 1 - belief.doubt), belief.doubt)
            belief = replace(belief, labels=np.where(stays, old, belief.labels), doubt=doubt)
        is_lapsed = (belief.labels >= 0) & ~np.isin(belief.labels, self._live, kind="table")
        if not is_lapsed.any():
            return belief
        commonest = np.bincount(labels).argmax() if len(labels) else UNKNOWN
        doubt = np.where(is_lapsed, np.float32(0.9), belief.doubt)
        return replace(belief, labels=np.where(is_lapsed, commonest, belief.labels), doubt=doubt)

    def refuting(self) -> Ints:
        """The rows whose labels, perhaps with some comparisons, refute the assumption."""
        lines = self.evidence.log[list(self.fit.conflict)]
        return np.asarray(lines[lines[:, 1] == ALONE, 0])

    def contradiction(self, name: Callable[[int], Hashable]) -> list[tuple[Hashable, ...]]:
        """The names of the rows in each of the answers that together refute the assumption."""
        lines = self.evidence.log[list(self.fit.conflict), :2].tolist()
        return [tuple(name(row) for row in line if row != ALONE) for line in lines]

    @cached_property
    def errors(self) -> Calibration:
        """From a doubt to the chance that the label is wrong."""
        return self._calibrate(MaxError())

    @cached_property
    def faults(self) -> Calibration:
        """From `signal` to the chance of a fault: a wrong label, or for recall a sought row."""
        return self.errors if self.sought is None else self._calibrate(self.target)

    def signal(self, belief: Belief) -> Floats:
        return self.target.signal(belief)

    def _calibrate(self, target: Target) -> Calibration:
        signals, outcomes, relevance = [np.zeros(0)], [np.zeros(0, bool)], [np.zeros(0)]
        asked = [np.zeros(0, int)]
        for posed in self._posed:
            signal, answers = target.signal(posed), self.answers[posed.rows]
            usable = (answers >= 0) & (posed.labels != UNKNOWN) & ~np.isnan(signal)
            outcome = target.outcome(posed.labels, answers)
            signals.append(signal[usable])
            outcomes.append(outcome[usable])
            # Audit answers are a random draw from labels that stay, so they never grow stale.
            age = 1 if posed.reason == "audit" else posed.seen / max(1, len(self.evidence.rows))
            trust = self._chosen_weight if posed.reason == "learn" else 1
            relevance.append(np.full(usable.sum(), trust * min(1, age)))
            asked.append(posed.rows[usable])
        signal, is_fault, weights, rows = map(np.concatenate, (signals, outcomes, relevance, asked))
        if self._upheld is None:
            return calibrate(signal, is_fault, weights)
        # A contradiction is a fault only as far as a second answer would agree with it.
        upheld = np.ones(len(self.answers))
        upheld[self._upheld[0]] = self._upheld[1]
        faulty = weights * is_fault * upheld[rows]
        sides = np.repeat([True, False], len(signal))
        return calibrate(np.tile(signal, 2), sides, np.append(faulty, weights - faulty))

    @cached_property
    def checked(self) -> int:
        """How many of the learner's forecasts have met an answer."""
        return sum(int(((self.answers[p.rows] >= 0) & (p.labels >= 0)).sum()) for p in self._posed)

    @cached_property
    def skip_rate(self) -> float:
        """On the rows that were not chosen for their doubt. An audit counts a skip as a fault."""
        rows = [p.rows for p in self._posed if p.reason not in ("learn", "revise")]
        answers = self.answers[np.concatenate([np.zeros(0, int), *rows])]
        return float((answers == SKIPPED).sum() / ((answers != UNKNOWN).sum() + 10))

    @cached_property
    def search_yield(self) -> float:
        """For recall: the hit rate of the later half of the search, over that of the whole."""
        rows = [posed.rows for posed in self._posed if posed.reason == "learn"]
        answers = self.answers[np.concatenate([np.zeros(0, int), *rows])]
        hits = answers[answers >= 0] == self.sought
        if self.sought is None or not hits.any():
            return 1.0
        later = hits[len(hits) // 2 :]
        return min(1.0, float((later.sum() + 2) / (hits.mean() * len(later) + 2)))

    def depletion(self, signal: Floats, weights: Floats) -> Floats:
        """A factor on the risks of rows in falling order of `signal`, which stand for `weights`.

        A search only ever asks the top of its ranking. If the scores are nearly flat there,
        calibration alone would carry the top's hit rate on down the whole pool.
        """
        if self.search_yield == 1 or not len(signal):
            return np.ones(len(signal))
        seen, risks = max(1, len(self.evidence.rows)), self.faults.risk(signal)
        ranks = seen + np.cumsum(weights) - weights
        top = risks[ranks <= 1.1 * seen].mean()
        decay = (seen / ranks) ** (DEPLETION_POWER * (1 - self.search_yield))
        return np.asarray(np.minimum(1, top * np.maximum(DEPLETION_FLOOR, decay) / risks))

    def expected_faults(self, belief: Belief, weight: float) -> Floats:
        """Among the first 0, 1, 2, ... rows by falling signal, each standing for `weight`."""
        signal = np.sort(self.signal(belief))[::-1]
        factors = self.depletion(signal, np.full(len(signal), weight))
        return np.append(0, np.cumsum(weight * factors * self.faults.risk(signal)))

    def count_faults(self, signal: Floats, weights: Floats) -> Count:
        order = np.argsort(-signal, kind="stable")
        signal, weights = signal[order], weights[order]
        return self.faults.count(signal, weights * self.depletion(signal, weights))

    def order(self, belief: Belief) -> Ints:
        """Places in `belief` of the rows that could be faults, from most to least confident."""
        # Ties are shuffled, or on sorted input the first blocks would be no guide to the rest.
        shuffled = np.random.default_rng(0).permutation(len(belief.labels))
        order = shuffled[np.argsort(self.signal(belief)[shuffled], kind="stable")]
        return order[self.target.exposed(belief.labels[order])]

    def walk(self, belief: Belief, weight: float) -> Walk:
        """The audit's path through `belief`, each row of which stands for `weight` rows."""
        signal = self.signal(belief)[self.order(belief)]
        factors = self.depletion(signal[::-1], np.full(len(signal), weight))[::-1]
        return Walk.through(self.faults.scenarios(signal) * factors + self.skip_rate, weight)
