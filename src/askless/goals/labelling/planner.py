"""Decides a job's next step: learn, start an audit, or take the audit further."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from askless.base.arrays import Floats, Ints
from askless.base.randomness import stream
from askless.certify import sample
from askless.certify.audit import NO_ROWS, Audit
from askless.certify.claims import audit_in_force, is_checked
from askless.certify.delta import is_restart, next_delta, split_delta
from askless.forecast import pacing
from askless.forecast.drift import CHECK, PROBE
from askless.forecast.slips import suspicion
from askless.forecast.snapshot import Snapshot
from askless.goals.labelling.estimates import estimate
from askless.goals.labelling.repeats import Repeats, repeats
from askless.goals.labelling.revision import as_added, class_probes, to_ask_again
from askless.learners.protocol import Belief, Theory
from askless.pool.pool import Pool
from askless.schema.questions import UNKNOWN
from askless.schema.records import Claimed, Estimated, Frozen, GivenUp, Posed, Proposed, Record
from askless.store.state import State

# Batches grow by this share of the answers, so that refits cost a fixed share of the time.
FIRST_BATCH, LEAST_BATCH, GROWTH = 20, 4, 0.1
SPOT_CHECKS = 20  # enough random rows to refute a shape that is a tenth wrong, nine times in ten
RANDOM_PROBES = 10  # of new rows, beside those that are typical of a class
RESTART_MARGIN = 1.2  # a restart's cost is a forecast, and that of finishing is known
LIKE_RISK = 2.0  # rows whose risks are within this factor may share a block


def next_step(state: State, pool: Pool, snapshot: Snapshot, wanted: int) -> list[Record]:
    """The records that take a job one step on; none when only open questions are left."""
    audit = audit_in_force(state)
    if state.unspent <= 0:
        return _last_estimate(state, snapshot, audit)
    again = repeats(state, audit, snapshot.refuting() if state.options.assume else NO_ROWS)
    room, budget = state.unspent, state.options.budget
    if budget is not None and audit is None and state.options.certify:
        room -= sample.reserve(budget)
    if ripe := again.posed(room):
        # Whoever takes many questions at once, as in a file, gets the new ones with them.
        with_them = state.without(())
        with_them.apply(ripe[0])
        has_room = wanted > 1 and with_them.unspent > 0 and not state.options.assume
        return ripe + (
            _new_step(with_them, pool, snapshot, audit, wanted, again) if has_room else []
        )
    records = _new_step(state, pool, snapshot, audit, wanted, again)
    return records or ([] if state.open else again.posed(state.unspent, unripe=True))


def _new_step(
    state: State, pool: Pool, snapshot: Snapshot, audit: Audit | None, wanted: int, again: Repeats
) -> list[Record]:
    if len(state.unseen_parts()) and (
        state.unspent <= sample.reserve(state.options.budget or 0)
        or not len(np.setdiff1d(to_ask_again(state, snapshot), state.pending))
    ):
        return [] if state.open else [as_added(state)]
    caught, pending = 0, state.pending
    if audit is not None:
        review = audit.review(again.awaited)
        due, claim = review.due[~np.isin(audit.walk.rows[review.due], pending)], audit.claim
        if claim.reserve and review.caught == len(claim.rates):  # every other row must be asked
            left = len(due) + len(np.setdiff1d(audit.free, pending))
            if left and _Step(state, pool, snapshot, None, wanted).is_worth_restarting(claim, left):
                return [GivenUp(claim.number)]
        if len(due):
            return [audit.questions(due[: state.unspent])]
        caught = review.caught
    theory = snapshot.fit.theory if state.options.assume else None
    if theory and theory.question and not _is_review_due(state, theory):
        return [_own_question(theory)]
    step = _Step(state, pool, snapshot, audit, wanted)
    return step.take(caught) if len(step.free) else _last_estimate(state, snapshot, audit)


def _last_estimate(state: State, snapshot: Snapshot, audit: Audit | None) -> list[Record]:
    """An audit's answers say most about the error, and its last ones come after every plan."""
    if audit is None or state.open or len(audit.free):
        return []
    if state.curve and state.curve[-1][0] == state.told:
        return []
    return [estimate(state, snapshot, audit, None, 1, state.told)]


def _own_question(theory: Theory) -> Proposed:
    return Proposed([list(theory.question)], "learn")


def _is_review_due(state: State, theory: Theory) -> bool:
    """A shape asks one question at a time, and judging the pool after each would be slow."""
    options = state.options
    if not options.certify:
        return False
    if options.budget is not None and state.unspent <= sample.reserve(options.budget):
        return True
    return theory.settled or bool(state.claims)


class _Step:
    """Plans on a fair sample of the free rows; only freezing reads the others."""

    def __init__(
        self, state: State, pool: Pool, snapshot: Snapshot, audit: Audit | None, wanted: int
    ) -> None:
        self.state, self.pool, self.snapshot, self.audit = state, pool, snapshot, audit
        self.options, answers = state.options, state.answers
        free = np.flatnonzero(answers == UNKNOWN) if audit is None else audit.free
        self.pending = state.pending
        self.free = free[~np.isin(free, self.pending)]
        self.theory = snapshot.fit.theory if self.options.assume else None
        if self.theory and not self.options.certify:
            self.free = self.free[~self.theory.inferred()[self.free]]
        self.seen, told = len(snapshot.evidence.rows), state.told
        # Each find of a search leads to others, so it is refitted as often as an audit.
        growth = GROWTH if audit is None and snapshot.sought is None else GROWTH / 2
        self.pace = max(LEAST_BATCH, int(growth * (told + self.seen / 10)), FIRST_BATCH - self.seen)
        # A caller may ask for more at once, but not so many more that learning would suffer.
        self.batch = max(self.pace, min(wanted, max(100, told)))

    @cached_property
    def rows(self) -> Ints:
        return self.pool.sample_of(self.free, self.seen)

    @cached_property
    def belief(self) -> Belief:
        return self.snapshot.judge(self.rows)

    @property
    def weight(self) -> float:
        return len(self.free) / len(self.rows)

    @cached_property
    def prospect(self) -> pacing.Prospect:
        walk = self.snapshot.walk(self.belief, self.weight)
        learnable = self.belief.learnable * self.snapshot.search_yield
        kind = self.snapshot.sought is not None, self.state.unspent < len(self.free)
        return pacing.Prospect(walk, len(self.free), self.seen, self.pace, learnable, *kind)

    def is_worth_restarting(self, claim: Claimed, left: int) -> bool:
        """Whether a new audit of all unasked rows should cost less than the questions `left`."""
        assert claim.target is not None
        # Where the budget pays for finishing, but not for every row, a restart could lose all.
        if not self.seen or left <= self.state.unspent < len(self.free):
            return False
        allowed = partial(self._allowed, claim.target)
        cost = RESTART_MARGIN * pacing.plan_claim(self.prospect, allowed, claim.reserve).left
        return cost < left and self._spare() > 0

    def take(self, caught: int) -> list[Record]:
        room, sought = self.state.unspent, self.snapshot.sought
        probes = (p.rows for p in self.state.posed if p.reason == PROBE)
        if any(np.isin(rows, self.pending).any() for rows in probes):  # all else depends on them
            return []
        if self._spare() > 0 and (revision := self._revise()):
            return revision
        is_found = sought is None or sought in self.snapshot.evidence.labels
        has_lead = is_checked(self.state) and (is_found or self._spare() <= 0)
        if not self.options.certify or not has_lead:
            # Even a first batch must leave the sample its part.
            if self.options.certify and self._spare() <= 0 and len(self.pending):
                return []
            most = self._spare() if self.options.certify and self._spare() > 0 else room
            return self._learn(None if self.options.budget is None else room, most)
        if self.audit is None:
            return self._before_claim()
        if not self.audit.claim.rates:  # an answer that preceded the sample was taken back
            return self._learn(len(self.free), room)
        rates = np.array(self.audit.claim.rates)
        plan = pacing.plan_walk(self.prospect, rates, caught)
        if plan.ready or (self._is_pinned() and caught < len(rates)):
            return self._walk(rates[caught:], plan.left)
        return self._learn(plan.left, room)

    def _revise(self) -> list[Record]:
        """Where answers are to an earlier task: checks at random, and asks some of them again."""
        state = self.state
        is_inherited = state.inherited and self.seen and not (state.claims or self.options.assume)
        if is_inherited and len(
            rows := class_probes(state, self.rows, self.belief)[: self._spare()]
        ):
            memos = np.zeros((len(rows), 0), np.float32)
            others = np.setdiff1d(self.rows, rows)
            count = 0 if state.sheet.questions else min(RANDOM_PROBES, self._spare() - len(rows))
            random = self._spot_check(count, None, others) if count and len(others) else []
            return [self._posed(rows, PROBE, memos), *random]
        if not state.stale or self.audit is not None:
            return []
        if state.added and len(state.sheet.questions) == state.task_began:
            return self._spot_check(min(SPOT_CHECKS, self._spare()), None)
        rows = np.intersect1d(to_ask_again(state, self.snapshot), self.free)
        if not len(rows):
            return []
        count = max(LEAST_BATCH, (len(state.sheet.questions) - state.task_began) // 3)
        proposal = self.snapshot.fit.propose(rows, min(count, self._spare()))
        chosen = np.arange(len(proposal.rows))
        fields = _fields(proposal.rows, self.snapshot.judge(proposal.rows), chosen)
        return [Posed(*fields, self.seen, "revise", proposal.memos), self._estimate(None)]

    def _is_pinned(self) -> bool:
        """Whether the assumed shape has nothing left to learn, and no answer speaks against it."""
        theory = self.theory
        return theory is not None and not theory.question and bool(theory.inferred().any())

    def _spare(self) -> int:
        """The questions left for learning. A budget that covers every row needs no sample."""
        budget, room = self.options.budget, self.state.unspent
        return room if budget is None or len(self.free) <= room else room - sample.reserve(budget)

    def _before_claim(self) -> list[Record]:
        """A ladder once the target is within reach, or a sample once the budget calls for one."""
        room, spare = self.state.unspent, self._spare()
        claim, left = self._draft_claim(), float(room)
        if claim.target is not None:
            allowed = partial(self._allowed, claim.target)
            plan = pacing.plan_claim(self.prospect, allowed, claim.delta)
            left = plan.left
            ready = self._is_pinned() or (plan.ready and (not self.theory or self.theory.settled))
            if (
                ready
                and self.theory
                and spare > 0
                and all(p.reason != CHECK for p in self.state.posed)
            ):
                return self._spot_check(min(SPOT_CHECKS, spare), left)
            if allowed(0) and (ready or spare <= 0):
                rates, worst = pacing.build_ladder(
                    self.prospect, plan.delay, allowed(0), claim.delta
                )
                if min(worst, len(self.free)) <= room - self._for_repeats(room):
                    spent, reserve = split_delta(claim.delta, allowed(0))
                    claim = replace(claim, allowed=allowed(0), rates=rates.tolist())
                    claim = replace(claim, delta=spent, reserve=reserve)
                    return [claim, *self._walk(rates, left)]
        if spare > 0:
            return self._learn(left, spare)
        return [
            replace(claim, size=room - self._for_repeats(room)),
            self._freeze(1.0),
            self._estimate(room),
        ]

    def _for_repeats(self, room: int) -> int:
        """Of a budget, what an audit's second opinions may take: those on slips, and on errors."""
        if self.options.opinions != 2 or self.options.budget is None or len(self.free) <= room:
            return 0
        return int(room * min(0.25, 2 * suspicion(self.state).rate))

    def _draft_claim(self) -> Claimed:
        state, options = self.state, self.options
        target = options.max_error if options.min_recall is None else options.min_recall
        if is_restart(state):
            target = state.claims[-1].target
        elif target is None and options.budget is None:
            classes, answers = len(state.classes.labels), state.answers
            counts = np.bincount(self.belief.labels, minlength=classes) * self.weight
            target = pacing.default_target(
                counts + np.bincount(answers[answers >= 0], None, classes)
            )
        return Claimed(
            number=state.last_claim + 1,
            goal=options.goal(),
            rows=len(state),
            budget=options.budget,
            delta=next_delta(state),
            positive=self.snapshot.sought,
            target=target,
            allowed=0,
            rates=[],
            size=0,
            is_restart=is_restart(state),
        )

    def _allowed(self, share: float, asked: int) -> int:
        """The faults that the target allows once the `asked` likeliest ones have been asked."""
        expected = self._expected[min(round(asked / self.weight), len(self._expected) - 1)]
        return self.snapshot.target.allowed(share, self.state.answers, int(expected))

    @cached_property
    def _expected(self) -> Floats:
        return self.snapshot.expected_faults(self.belief, self.weight)

    def _learn(self, left: float | None, most: int) -> list[Record]:
        # A settled shape asks in batches, whose forecasts calibrate its doubts.
        if self.theory and not self.theory.settled:
            return [_own_question(self.theory), self._estimate(left)]
        rows = self.rows
        if len(self.pending):
            rows = rows[~np.isin(self.pool.groups[rows], self.pool.groups[self.pending])]
        if not len(rows):  # only copies of rows whose answers are on their way
            return []
        drawn = self._draw(rows, count := min(self.batch, most))
        proposal = self.snapshot.fit.propose(rows, count - len(drawn))
        records: list[Record] = [self._posed(proposal.rows, "learn", proposal.memos)]
        if len(drawn := np.setdiff1d(drawn, proposal.rows)):
            records.append(self._posed(drawn, "random", np.zeros((len(drawn), 0), np.float32)))
        asked = self.state.sheet.asked_as
        fresh = [[a, b] for a, b in proposal.pairs if (a, b) not in asked and (b, a) not in asked]
        fresh = [pair for pair in fresh if max(pair) < len(self.state)]  # not an earlier job's rows
        if pairs := fresh[: most - len(proposal.rows) - len(drawn)]:
            records.append(Proposed(pairs, "learn"))
        return [*records, self._estimate(left)]

    def _draw(self, rows: Ints, batch: int) -> Ints:
        """A few random rows of a batch. Only they can show that confident labels are wrong."""
        if self.audit or self.theory or self.snapshot.sought is not None or not self.seen:
            return rows[:0]
        rng = stream(self.options.seed, "calibration", len(self.state.sheet.questions))
        count = int(pacing.random_share(self.seen) * batch + rng.random())
        return rng.choice(rows, min(count, batch - 1, len(rows) - 1), replace=False)

    def _spot_check(
        self, count: int, left: float | None, among: Ints | None = None
    ) -> list[Record]:
        """A shape never asks where it is sure, so it cannot find out that it is false.

        The audit would find out, but on a ladder made for no errors, and at great cost.
        """
        rows = stream(self.options.seed, "spot check").permutation(
            self.rows if among is None else among
        )[:count]
        memos = np.zeros((len(rows), 0), np.float32)
        return [self._posed(rows, CHECK, memos), self._estimate(left and left + len(rows))]

    def _posed(self, rows: Ints, reason: str, memos: Floats) -> Posed:
        fields = _fields(self.rows, self.belief, np.searchsorted(self.rows, rows))
        return Posed(*fields, self.seen, reason, memos)

    def _walk(self, rates: Floats, left: float) -> list[Record]:
        share = pacing.block_share(self.prospect.walk, rates, left)
        return [self._freeze(share), self._estimate(left)]

    def _freeze(self, share: float) -> Frozen:
        """The most confident `share` of the walk. Rows that cannot be faults go with the last."""
        order = self.snapshot.order(self.belief)
        count = max(1, int(np.ceil(share * len(order))))
        if count >= len(order):
            rows, belief = self.free, self.snapshot.judge(self.free)
            places = self.snapshot.order(belief)
            places = np.concatenate([places, np.setdiff1d(np.arange(len(rows)), places, True)])
        elif self.weight == 1:
            rows, belief, places = self.rows, self.belief, order[:count]
        else:
            rows, belief, places = self._as_safe_as(order[count - 1], round(count * self.weight))
        return Frozen(*_fields(rows, belief, places), self.seen)

    def _as_safe_as(self, place: int, wanted: int) -> tuple[Ints, Belief, Ints]:
        """About `wanted` rows whose risk is like that of one in the sample, or lower.

        To find the very safest rows, every block would have to read the whole pool. So it reads one
        stretch of the free rows, and takes those that are safe enough.
        """
        snapshot, frozen = self.snapshot, self.state.frozen
        signals = snapshot.signal(self.belief)
        risks = snapshot.faults.risk(signals)
        limit = signals[risks <= LIKE_RISK * risks[place]].max()
        safe = int((signals[snapshot.order(self.belief)] <= limit).sum())
        start = stream(self.options.seed, "block", len(frozen)).integers(len(self.free))
        rows = np.roll(self.free, -start)[: -(-wanted * len(signals) // safe)]
        rows = np.union1d(rows, self.rows[[place]])  # so that the block is never empty
        belief = snapshot.judge(rows)
        order = snapshot.order(belief)
        return rows, belief, order[: max(1, int((snapshot.signal(belief)[order] <= limit).sum()))]

    def _estimate(self, left: float | None) -> Estimated:
        state = self.state
        posed = state.told + state.room - state.unspent
        total = None if left is None else posed + round(min(left, state.unspent))
        if not self.seen:
            return Estimated(None, total)
        return estimate(state, self.snapshot, self.audit, self.belief, self.weight, total)


def _fields(rows: Ints, belief: Belief, places: Ints) -> tuple[Ints, Ints, Floats, Floats]:
    return (
        rows[places].astype(np.int32),
        belief.labels[places].astype(np.int32),
        belief.doubt[places],
        belief.sought[places],
    )
