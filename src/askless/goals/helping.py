"""Which rows a helper sees, so that its calls and the questions together cost the least.

First comes a trial on rows that the oracle has answered. If the helper beats chance there, it
votes in rounds, for as long as a vote is expected to save more questions than it costs.
"""

import math
from dataclasses import dataclass

import numpy as np

from askless.base.arrays import Floats, Ints, Mask
from askless.base.randomness import stream
from askless.certify.claims import audit_in_force
from askless.goals.trial import Trial
from askless.learners.predicted.student import MOST_ROWS
from askless.learners.protocol import Fit
from askless.pool.pool import Pool
from askless.schema.options import DEFAULT_ERROR
from askless.schema.questions import UNKNOWN
from askless.schema.records import Delegated, Estimated
from askless.store.answers import COPIED
from askless.store.state import State

# The trial takes at most this share of the job's expected cost or of helper_budget, and these rows.
TRIAL_SHARE, TRIAL_OF_BUDGET, LEAST_TRIAL, MOST_TRIAL = 0.02, 0.2, 10, 200
# The student learns between rounds, so a round at most triples the votes. A round that adds less
# than the share LEAST_GROWTH is not worth the refit.
FIRST_ROUND, GROWTH, LEAST_GROWTH = 400, 2, 0.2
# Avoidable questions fall about as the student's labels to this power. Their sum with the votes'
# cost is then least where the votes cost this share of them.
ELASTICITY = 0.5
# An early forecast can be far too gloomy, so the votes never cost more than this many times the
# answers so far.
AHEAD_OF_ANSWERS = 2.5
# A round is sized on a random sample of so many rows.
PLANNED_ON = 2000
NEARLY_FREE = 1e-9


@dataclass(frozen=True)
class Prospect:
    """What the next round is chosen by. It holds no state, so any thread can choose."""

    pool: Pool
    seed: int
    cost: float
    #: The share of a row's questions that a vote on it saves.
    quality: float
    #: The forecast questions, less those of an audit that finds no error.
    avoidable: float
    is_seeking: bool
    answers: int
    votes: int
    room: int
    #: The rows that have neither an answer nor a frozen label, and those that have a vote.
    is_free: Mask
    is_voted: Mask

    def choose(self, fit: Fit) -> tuple[Ints, int]:
        """The next round's rows, if any, the most useful first; and the calls expected from now."""
        pool, free = self.pool, self.pool.shuffled[self.is_free[self.pool.shuffled]]
        sample, unvoted = np.sort(free[:PLANNED_ON]), np.flatnonzero(self.is_free & ~self.is_voted)
        weight = len(free) / len(sample)
        shares = question_shares(self._risks(fit, sample), self.avoidable / weight)
        direct = weight * (self.quality * shares[~self.is_voted[sample]] > self.cost).sum()
        worth = ELASTICITY * self.quality * self.avoidable
        teaching = min(MOST_ROWS, worth / self.cost) - self.votes
        affordable = AHEAD_OF_ANSWERS * self.answers / self.cost - self.votes
        expected = int(min(max(direct, teaching), len(unvoted), self.room))
        wanted = min(expected, affordable)
        if wanted < max(1, min(LEAST_GROWTH * self.votes, len(unvoted) / 2, self.room)):
            return unvoted[:0], 0
        count = int(min(wanted, max(FIRST_ROUND, GROWTH * self.votes)))
        if teaching < count:
            return unvoted[np.argsort(-self._risks(fit, unvoted), kind="stable")[:count]], expected
        # A student needs easy rows too, so these are drawn at random, with a lean towards doubt.
        rows = pool.sample_of(unvoted, self.answers)
        risks, rng = self._risks(fit, rows), stream(self.seed, "helper", self.votes)
        keys = rng.exponential(size=len(rows)) / (risks + risks.mean() / 4)
        return rows[np.argsort(keys)[:count]], expected

    def _risks(self, fit: Fit, rows: Ints) -> Floats:
        belief = fit.judge(rows)
        risks = belief.sought if self.is_seeking else belief.doubt
        return np.asarray(risks + 1e-9, float)


def question_shares(risks: Floats, questions: float) -> Floats:
    """Shares `questions` among rows in proportion to their risks, but at most one to a row.

    >>> question_shares(np.array([0.6, 0.1, 0.1]), 2).round(2).tolist()
    [1.0, 0.5, 0.5]
    """
    falling = np.sort(risks)[::-1]
    prices = (questions - np.arange(len(risks))) / np.cumsum(falling[::-1])[::-1]
    return np.asarray(np.minimum(1, prices.max() * risks))


def trial_rows(state: State, pool: Pool, estimate: Estimated) -> Ints:
    """Answered rows without a vote, whenever they would make the trial half as large again."""
    options, tried = state.options, Trial.of(state).calls
    total = max(estimate.total or len(state), state.told)
    most = min(MOST_TRIAL, TRIAL_SHARE * total / max(options.helper_cost, NEARLY_FREE))
    if options.helper_budget is not None:
        most = min(most, max(LEAST_TRIAL, TRIAL_OF_BUDGET * options.helper_budget))
    is_due = (state.answers >= 0) & (state.sheet.origins != COPIED) & ~voted(state)
    rows: Ints = pool.shuffled[is_due[pool.shuffled]][: max(0, min(int(most) - tried, room(state)))]
    return rows if len(rows) >= max(LEAST_TRIAL, tried / 2) else rows[:0]


def prospect(state: State, pool: Pool, estimate: Estimated) -> Prospect | None:
    """None if no vote could pay."""
    options, quality = state.options, Trial.of(state).kappa()
    is_free, is_voted = free(state), voted(state)
    if quality <= 0 or room(state) <= 0 or not (is_free & ~is_voted).any():
        return None
    left = is_free.sum() if estimate.total is None else estimate.total - state.told
    if options.certify and options.budget is None:
        target = options.max_error or options.margin or DEFAULT_ERROR
        left -= is_free.mean() * -math.log1p(-options.confidence) / target
    return Prospect(
        pool=pool,
        seed=options.seed,
        cost=max(options.helper_cost, NEARLY_FREE),
        quality=quality,
        avoidable=max(0.0, float(left)),
        is_seeking=state.sought is not None,
        answers=int((state.answers >= 0).sum()),
        votes=int(is_voted.sum()),
        room=room(state),
        is_free=is_free,
        is_voted=is_voted,
    )


def unfinished(state: State) -> Delegated | None:
    """What is left of the last round, if a run was stopped in it."""
    for last in reversed(state.delegated):
        if last.by == state.options.helper and last.reason != "failed":
            is_due = ~voted(state) & (free(state) | (last.reason == "trial"))
            rows = last.rows[is_due[last.rows]][: max(0, room(state))]
            return Delegated(rows, last.by, last.reason) if len(rows) else None
    return None


def room(state: State) -> int:
    """The calls that helper_budget leaves. Those of an earlier helper count."""
    budget = state.options.helper_budget
    return len(state) if budget is None else budget - sum(len(v.rows) for v in state.helped)


def free(state: State) -> Mask:
    """A vote can change only a label that no answer has settled and no audit has frozen."""
    is_free = state.answers == UNKNOWN
    if (audit := audit_in_force(state)) is not None:
        is_free[audit.walk.rows] = False
    return np.asarray(is_free)


def voted(state: State) -> Mask:
    is_voted = np.zeros(len(state), bool)
    for votes in state.helped:
        is_voted[votes.rows] |= votes.by == state.options.helper
    return is_voted
