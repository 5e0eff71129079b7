"""Decides a pick's next step: learn which model leads, then prove that none is far ahead of it."""

import logging
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from askless.base.arrays import Ints
from askless.base.randomness import stream
from askless.base.text import some
from askless.certify.delta import share_of_delta
from askless.certify.targets import errors_allowed
from askless.errors import InvalidData
from askless.goals.pick.duel import Duel, draws, most_ahead, share_read
from askless.goals.pick.experts import Experts, Terms, Weighing
from askless.goals.pick.odds import Odds
from askless.goals.pick.online import ActiveHedge, Online
from askless.learners.protocol import Evidence
from askless.pool.predicted import NO_MATCH
from askless.schema.questions import UNKNOWN
from askless.schema.records import (
    Claimed,
    Estimated,
    Proposed,
    Ranked,
    Record,
    Staked,
)
from askless.store.state import State

log = logging.getLogger("askless")

# Learning ends between these numbers of answers, once the leader is this likely to be good enough.
LEAST_LEARNING, MOST_LEARNING, SURE = 30, 150, 0.9
SWITCH = 0.8  # standard deviations by which a model must lead to replace the candidate
# The forecast of an audit is cautious, and its answers inform the pick too. So the proof is tried
# unless it is forecast to take this many times what is left of the budget.
HOPELESS = 5


class Planner:
    """Keeps caches only: each step is a function of the journal and the predictions."""

    def __init__(self, state: State, experts: Experts) -> None:
        self.state, self.experts = state, experts
        self._duel: Duel | None = None

    def next_step(self, wanted: int) -> list[Record]:
        """The records that take a pick with no open question one step on; none when it is done."""
        state = self.state
        if state.ranking is not None and state.ranking.is_final:
            return []
        # A caller may ask for more at once, but not so many that most would be wasted.
        count = max(min(wanted, max(16, state.told // 2)), 1 + state.told // 200)
        step = _Step(self, max(1, min(count, state.room)))
        step.check_classes()
        plan = step.plan()
        if plan.claim:
            return plan.claim
        if state.room <= 0 or not len(plan.rows):
            return [replace(step.ranking(plan), is_final=True)]
        questions = Proposed([[row] for row in plan.rows.tolist()], plan.reason)
        total = None if plan.left is None else state.told + round(min(plan.left, state.room))
        return [step.ranking(plan), Estimated(None, total), questions]

    def standing(self) -> tuple[Ranked, Weighing]:
        """The ranking now, and the fit that gives its pick's labels. Nothing is recorded."""
        step, ranking = _Step(self, 1), self.state.ranking
        if ranking is None or not ranking.is_final:
            ranking = step.ranking(step.plan())
        step.fit.leader = ranking.best
        return ranking, step.fit

    def enter_race(self) -> None:
        """Gives the race the terms of the last claim."""
        claim, stake, terms = self.state.claims[-1], self.state.stake, self.experts.terms
        assert stake is not None
        if terms is None or terms.before is not stake.before:
            order = partial(draws, claim, stake, self.state.options.seed)
            self.experts.terms = Terms(claim.delta, stake.before, order)

    def duel(self) -> Duel:
        claim, stake = self.state.claims[-1], self.state.stake
        assert stake is not None
        if self._duel is None or self._duel.claim is not claim:
            self._duel = Duel(claim, stake, self.experts.contention, self.state.options.seed)
        return self._duel


@dataclass(frozen=True)
class _Plan:
    """`bound` is the most rows by which another model is ahead of `best`, where that is proved."""

    best: int
    rows: Ints
    reason: str = "learn"
    left: float | None = None
    bound: int | None = None
    claim: list[Record] | None = None
    candidate: int | None = None


NOTHING = np.zeros(0, int)


class _Step:
    def __init__(self, planner: Planner, count: int) -> None:
        self.planner, self.count, self.state = planner, count, planner.state
        self.experts, self.contention = planner.experts, planner.experts.contention
        self.options, self.answers = self.state.options, self.state.answers
        self.evidence = Evidence(self.state.sheet.log(copies=True))
        self.fit = self.experts.fit(self.evidence)
        self.stack = self.fit.stack
        self.odds = Odds(self.stack, stream(self.options.seed, "leaderboard"))
        self.allowed = errors_allowed(self.options.within, len(self.state))
        self.run: Online | None = None

    def check_classes(self) -> None:
        """If answers and predictions name their classes differently, all models seem equal."""
        given = Evidence(self.state.sheet.log()).labels  # copies are not further answers
        predicted = list(self.experts.code_of.values())
        if len(given) >= min(NO_MATCH, len(self.state)) and not np.isin(given, predicted).any():
            names = np.array([repr(label) for label in self.state.classes.labels])
            raise InvalidData(
                f"The answers ({some(names[np.unique(given)].tolist())}) are never "
                f"a class that a model predicts ({some(names[predicted].tolist())}). "
                "Name the classes alike in both."
            )

    def plan(self) -> _Plan:
        if self.options.method != "stacking":
            return self._online()
        if self.options.certify and self._is_claimed():
            return self._audit(self._candidate())
        leader, told = self.stack.leader, len(self.evidence.log)
        enough = self.allowed if self.options.certify or self.options.budget is None else 0
        if self._most_behind(leader) <= enough:
            return _Plan(leader, NOTHING)
        rows, left = self.fit.telling(self.answers == UNKNOWN, self.count), None
        if not len(rows):
            return _Plan(leader, NOTHING, bound=self._most_behind(leader))
        if self.options.certify:
            left = self._forecast(leader, self._delta / 2)
            is_sure = self.odds.chance_within(leader, enough) >= SURE
            is_ready = told >= (LEAST_LEARNING if is_sure else MOST_LEARNING)
            # A budget that cannot buy the proof is spent on the pick.
            if is_ready and self.state.room > 0 and left <= HOPELESS * self.state.room:
                return self._claim(leader)
        return _Plan(leader, rows, left=left if told >= LEAST_LEARNING / 2 else None)

    def _online(self) -> _Plan:
        is_race = self.options.method == "race"
        if is_race and not self._is_claimed():
            stake = Staked(np.flatnonzero(self.answers != UNKNOWN), np.zeros(0))
            return _Plan(self.stack.leader, NOTHING, claim=[self._claimed(), stake])
        if is_race:
            self.planner.enter_race()
        self.run = run = self.experts.run(self.answers)
        if len(rows := run.due(self.answers, self.count)):
            if isinstance(run, ActiveHedge) and not len(self.state.sheet.questions):
                log.info("ActiveHedge reads every row in doubt. The method race asks fewer.")
            best = run.alive[self.stack.ahead[run.alive].argmax()]
            return _Plan(int(best), rows)
        if is_race:
            lead = most_ahead(self.contention, self.answers, run.leader)[run.alive].max()
            return _Plan(run.leader, NOTHING, bound=int(lead))
        if not self.options.certify or self._most_behind(run.leader) <= self.allowed:
            return _Plan(run.leader, NOTHING)
        # ActiveHedge's own proof takes L* on trust, and a certificate takes nothing on trust.
        return self._audit(run.leader) if self._is_claimed() else self._claim(run.leader)

    def _goal(self) -> dict[str, Any]:
        """A race is run to the end whatever `within` is, so that is no part of its claim."""
        options = self.options
        within = None if options.method == "race" else options.within
        return {
            "within": within,
            "confidence": options.confidence,
            "predictions": self.experts.digest,
        }

    def _is_claimed(self) -> bool:
        """Whether the last claim promises what the options ask for, about these predictions."""
        if not self.state.claims:
            return False
        old, new = self.state.claims[-1].goal, self._goal()
        if old["predictions"] != new["predictions"] or old["confidence"] < new["confidence"]:
            return False
        if old["within"] is None or new["within"] is None:
            return old["within"] is new["within"]
        return bool(old["within"] == new["within"] or self._is_finished(old["within"]))

    def _is_finished(self, within: float) -> bool:
        """A looser target needs no new claim once a tighter one is proved."""
        is_looser = within < self.options.within
        return is_looser and self._audit(self._candidate()).bound is not None

    @property
    def _delta(self) -> float:
        return share_of_delta(self.options.confidence, len(self.state.claims) + 1)

    def _claimed(self) -> Claimed:
        return Claimed(
            number=self.state.last_claim + 1,
            goal=self._goal(),
            rows=len(self.state),
            budget=self.options.budget,
            delta=self._delta,
            positive=None,
            target=self.options.within,
            allowed=self.allowed,
            rates=[],
            size=0,
        )

    def _claim(self, favourite: int) -> _Plan:
        """Half of delta goes to the favourite, and most of the rest to its likely successors."""
        others = self.odds.chances + 0.25 / len(self.odds.chances)
        others[favourite] = 0
        levels = 0.5 * others / others.sum()
        levels[favourite] = 0.5
        stake = Staked(np.flatnonzero(self.answers != UNKNOWN), self._delta * levels)
        return _Plan(favourite, NOTHING, claim=[self._claimed(), stake])

    def _candidate(self) -> int:
        assert self.state.stake is not None
        held = self.state.candidate
        held = int(self.state.stake.levels.argmax()) if held is None else held
        mean, deviation = self.stack.gaps(held)
        leader = self.stack.leader
        return leader if mean[leader] > SWITCH * deviation[leader] else held

    def _audit(self, candidate: int) -> _Plan:
        duel = self.planner.duel()
        while True:
            rivals, due = duel.review(self.answers, candidate, self.count)
            if len(due):
                left = self._forecast(candidate, duel.stake.levels[candidate], rivals)
                return _Plan(self.stack.leader, due, "audit", left, candidate=candidate)
            leads = most_ahead(self.contention, self.answers, candidate)[rivals]
            # All rows that these rivals need are in. They are better, or skips leave it open.
            if not (self.stack.right[rivals] > self.stack.right[candidate]).any():
                break
            candidate = int(rivals[self.stack.right[rivals].argmax()])
        if not len(duel.review(self.answers, self.stack.leader, 1)[0]):
            candidate, leads = self.stack.leader, NOTHING
        bound = int(leads.max(initial=duel.claim.allowed))
        return _Plan(candidate, NOTHING, bound=bound, candidate=candidate)

    def _most_behind(self, model: int) -> int:
        return int(most_ahead(self.contention, self.answers, model).max())

    def _forecast(self, candidate: int, level: float, rivals: Ints | None = None) -> float:
        """The questions that the audit may still take: each row is read if any rival needs it."""
        experts, distances = self.experts, self.contention.distances[candidate]
        shares = share_read(self.stack.gaps(candidate)[0], distances, self.allowed, level)
        done = 0
        if rivals is None:
            rivals = np.flatnonzero(distances > self.allowed)
        else:
            done = len(self.evidence.log) - len(self.planner.duel().stake.before)
        sample = experts.sample
        differs = sample[:, rivals] != sample[:, [candidate]]
        total = (differs * shares[rivals]).max(axis=1, initial=0).mean() * len(experts.contested)
        return float(max(total - done, total / 10))

    def ranking(self, plan: _Plan) -> Ranked:
        best, run, odds = plan.best, self.run, self.odds
        certain = self._most_behind(best)
        is_exact = certain <= (self.allowed if plan.bound is None else plan.bound)
        return Ranked(
            best=best,
            right=self.stack.right,
            gaps=odds.gaps(best).astype(np.float32),
            chances=odds.chances.astype(np.float32),
            bound=certain if is_exact else plan.bound,
            is_exact=is_exact,
            regret=run.regret_against(best) if run and best in run.alive else None,
            candidate=plan.candidate,
        )
