"""Plans a measuring job's next round of draws.

The draws also train the learner. Rows chosen for that alone would teach it more, but bound nothing,
and in the benchmark's tuning pools they cost more questions than they saved.
"""

import math
from functools import cached_property
from typing import Protocol, cast

import numpy as np

from askless.base.arrays import Floats, Ints
from askless.base.randomness import coins
from askless.forecast.snapshot import Snapshot
from askless.goals.measure.chances import calibrate, no_contenders
from askless.goals.measure.claims import unanswered
from askless.goals.measure.design import Design, design
from askless.goals.measure.draws import draw
from askless.goals.measure.sample import Sample
from askless.learners.protocol import Contenders, Fit
from askless.schema.questions import UNKNOWN
from askless.schema.records import Drawn, Estimated, Posed, Proposed, Record
from askless.store.state import State

# A round has this many questions, or this share of those so far. Each one reads every row, so a
# pool of more than LARGE rows has fewer rounds.
LEAST_ROUND, GROWTH = 20, 0.25
LARGE, LARGE_GROWTH = 100_000, 1.0
# Towards the end, a round takes this share of the draws that are left, so that the next can make up
# for luck. The last takes them all, once they are this few, or this share of the questions so far.
APPROACH, LAST_ROUND, LAST_SHARE = 0.6, 12, 0.05
# The plan is for the widest interval, and overshoots. Aiming at this many margins evens that out.
AIM = 1.04
# Where the margin needs this many times the budget, the groups' parts of it are planned for a wider
# one, found in so many steps. Otherwise small groups would get far too little.
WIDENED, WIDENINGS = 1.5, 3
# A group of which all but so few rows would be drawn is simply asked about in full.
NEARLY_ALL = 4


class _Forecaster(Fit, Protocol):
    """The fits of the default learner and of that for predicted labels, once they have a model."""

    def contenders(self, rows: Ints) -> Contenders: ...

    def memos(self, rows: Ints) -> Floats: ...


def next_step(state: State, snapshot: Snapshot, wanted: int) -> list[Record]:
    """For a job that is not done, and has no open question."""
    survey = state.surveys[-1]
    if state.unspent <= 0:
        return []
    if len(due := unanswered(survey, state.answers)):
        return [Proposed([[row] for row in due[: state.unspent].tolist()], "draw")]
    return _Round(state, snapshot, wanted).plan()


class _Round:
    def __init__(self, state: State, snapshot: Snapshot, wanted: int) -> None:
        self.state, evidence = state, snapshot.evidence
        self.fit = cast(_Forecaster, snapshot.fit)
        self.survey, self.seen = state.surveys[-1], len(evidence.rows)
        has_votes = bool(state.options.predicted)
        self.has_model = has_votes or len(np.unique(evidence.labels)) > 1
        self.free = np.flatnonzero(state.answers == UNKNOWN)
        self.calibration = calibrate(state, self.seen)
        self.sample = Sample.of(state, self.survey, self.calibration.intercepts.shape[1])
        growth = GROWTH if len(state) <= LARGE else LARGE_GROWTH
        # A caller may ask for more at once, but not so many more that learning would suffer.
        self.pace = max(LEAST_ROUND, int(growth * state.told), min(wanted, max(50, state.told)))

    @cached_property
    def _all_contenders(self) -> Contenders:
        return self.fit.contenders(self.free) if self.has_model else no_contenders(len(self.free))

    def contenders(self, rows: Ints) -> Contenders:
        places, all_ = np.searchsorted(self.free, rows), self._all_contenders
        return Contenders(all_.classes[places], all_.log_chances[places])

    def forecast(self, rows: Ints) -> Floats:
        return self.calibration(self.contenders(rows), self.sample.sets.parts[rows, 0])

    def plan(self) -> list[Record]:
        state, options = self.state, self.state.options
        assert options.margin is not None
        models = [self.survey.claim.models.index(name) for name in options.accuracy_of or []]
        margin = AIM * options.margin
        planned = design(self.sample, self.free, self.forecast, margin, models)
        horizon, room = math.ceil(planned.horizon), state.unspent
        if self.survey.is_drawn:  # the plan was carried out, and fell short
            horizon = min(max(horizon, LAST_ROUND, int(LAST_SHARE * state.told)), len(self.free))
        for _ in range(WIDENINGS if len(planned.needs) > 1 else 0):
            if planned.horizon > WIDENED * room:
                margin = min(0.5, margin * math.sqrt(planned.horizon / room))
                planned = design(self.sample, self.free, self.forecast, margin, models)
        if horizon <= min(room, 2 * self.pace) and len(rows := self._in_small_groups(planned)):
            return [self._posed(rows[:room], "group"), self._estimate(horizon)]
        left = min(horizon, room)
        is_last = left <= max(LAST_ROUND, LAST_SHARE * state.told)
        count = left if is_last else min(self.pace, math.ceil(APPROACH * left))
        drawn = self._draw(planned.weights, count, left, is_final=count == horizon)
        return [drawn, self._posed(drawn.rows, "draw"), self._estimate(left)] if count else [drawn]

    def _in_small_groups(self, planned: Design) -> Ints:
        groups = self.sample.sets.parts[self.free, 0]
        spared = np.bincount(groups, minlength=len(planned.needs)) - planned.needs
        is_small = (planned.needs > 0) & (spared <= NEARLY_ALL)
        return np.asarray(self.free[is_small[groups]])

    def _draw(self, weights: Floats, count: int, left: int, is_final: bool) -> Drawn:
        state, rows = self.state, self.free
        uniforms = coins(state.options.seed, self.survey.claim.number, rows, self._key(rows))
        sets, earlier = self.sample.sets, self.survey.rounds
        fields = draw(sets, earlier, rows, uniforms, count, weights, self.forecast)
        contenders = self.contenders(fields["rows"])
        assert state.options.margin is not None
        return Drawn(
            **fields,
            horizon=left,
            margin=state.options.margin,
            is_final=is_final,
            contenders=contenders.classes.astype(np.int32),
            log_chances=contenders.log_chances.astype(np.float32),
            seen=self.seen,
        )

    def _key(self, rows: Ints) -> Ints:
        """All that could have come from an earlier job's answers. If any of it has, the draws must
        not be that job's, for they would fall on exactly the rows that were put right."""
        contenders, state = self.contenders(rows), self.state
        levels = np.round(16 * np.exp(contenders.log_chances[:, 0]))
        contents = state.contents[rows].view(np.int64)
        parts = self.sample.sets.parts[rows].ravel(), contenders.classes[:, 0], levels, contents
        return np.hstack([state.task_began, *(part.astype(np.int64) for part in parts)])

    def _posed(self, rows: Ints, reason: str) -> Posed:
        belief = self.fit.judge(rows)
        memos = self.fit.memos(rows) if self.has_model else np.zeros((len(rows), 0), np.float32)
        numbers = rows.astype(np.int32), belief.labels.astype(np.int32)
        return Posed(*numbers, belief.doubt, belief.sought, self.seen, reason, memos)

    def _estimate(self, left: int) -> Estimated:
        return Estimated(None, self.state.told + left)
