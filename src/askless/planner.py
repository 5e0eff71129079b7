"""Decides a job's next step: learn, start an audit, or take the audit further."""

from dataclasses import replace

import numpy as np

from askless.arrays import Floats, Ints
from askless.certify import forecast, ladder, pacing, sample
from askless.certify.audit import Audit, errors_allowed, misses_allowed, share_of_delta
from askless.learners.protocol import Belief
from askless.outlook import Outlook
from askless.pool.pool import SAMPLE, Pool
from askless.questions import UNKNOWN
from askless.records import Claimed, Estimated, Frozen, Posed, Record
from askless.standing import audit_in_force
from askless.store.ledger import Ledger

FIRST_BATCH, LEAST_BATCH, GROWTH = 20, 4, 0.1
BLOCK_SHARE, LEAST_BLOCK = 0.2, 10


def next_step(ledger: Ledger, pool: Pool, outlook: Outlook, wanted: int) -> list[Record]:
    """The records that take a job with no open question one step on; none when it is done."""
    budget = ledger.options.budget
    room = len(ledger) if budget is None else budget - len(ledger.told)
    if room <= 0:
        return []
    audit = audit_in_force(ledger)
    if audit is not None and len(due := audit.review(ledger.answers).due):
        return [_audit_questions(audit, due[:room])]
    free = (
        np.flatnonzero(ledger.answers == UNKNOWN) if audit is None else audit.free(ledger.answers)
    )
    if not len(free):
        return []
    return _Step(ledger, pool, outlook, audit, free, room, wanted).take()


def _audit_questions(audit: Audit, places: Ints) -> Posed:
    # By row, not by confidence: a run of easy rows would tell the oracle that these are checks.
    walk, places = audit.walk, places[np.argsort(audit.walk.rows[places])]
    fields = (values[places] for values in (walk.rows, walk.labels, walk.doubt, walk.sought))
    memos = np.zeros((len(places), 0), np.float32)
    return Posed(*fields, int(audit.seen[places].min()), "audit", memos)  # type: ignore[call-arg]


class _Step:
    """Plans on a fair sample of the free rows; only freezing reads them all."""

    def __init__(
        self,
        ledger: Ledger,
        pool: Pool,
        outlook: Outlook,
        audit: Audit | None,
        free: Ints,
        room: int,
        wanted: int,
    ) -> None:
        self.ledger, self.options, self.outlook = ledger, ledger.options, outlook
        self.audit, self.free, self.room = audit, free, room
        self.seen, told = len(outlook.evidence.rows), len(ledger.told)
        self.pace = max(LEAST_BATCH, int(GROWTH * (told + self.seen / 10)), FIRST_BATCH - self.seen)
        # A caller may ask for more at once, but not so many more that learning would suffer.
        self.batch = min(room, max(self.pace, min(wanted, max(100, told))))
        self.rows = np.sort(pool.shuffled[np.isin(pool.shuffled, free)][:SAMPLE])
        self.weight = len(free) / len(self.rows)
        self.belief = outlook.fit.judge(self.rows)

    def take(self) -> list[Record]:
        if not self.options.certify or not self.seen:
            budget = self.options.budget
            return self._learn(None if budget is None else self.room, self._learning_room())
        if self.audit is None:
            return self._before_claim()
        if not self.audit.claim.rates:  # an answer that preceded the sample was taken back
            return self._learn(len(self.free), self.room)
        return self._on_ladder(self.audit.claim, self.audit.review(self.ledger.answers).caught)

    def _learning_room(self) -> int:
        """The budget less the sample's part, unless it covers every row."""
        budget = self.options.budget
        if budget is None or not self.options.certify or len(self.free) <= self.room:
            return self.room
        left = self.room - sample.reserve(budget)
        return left if left > 0 or self._can_claim() else self.room

    def _can_claim(self) -> bool:
        sought = self.outlook.sought
        return self.seen > 0 and (sought is None or sought in self.outlook.evidence.labels)

    def _before_claim(self) -> list[Record]:
        options, room = self.options, self._learning_room()
        budget_alone = options.budget is not None and not self._has_target()
        if not self._can_claim() or (budget_alone and room > 0):
            return self._learn(self.room if budget_alone else None, room)
        target = None if budget_alone else self._target()
        claim = Claimed(
            number=(number := len(self.ledger.claims) + 1),
            goal=options.goal(),
            rows=len(self.ledger),
            budget=options.budget,
            delta=share_of_delta(options.confidence, number),
            positive=self.outlook.sought,
            target=target,
            allowed=0,
            rates=[],
            size=0,
        )
        left = float(self.room)
        if target is not None:
            walk = self.outlook.walk(self.belief, self.weight)

            def cost(asked: int, factor: float) -> float:
                allowed, shortened = self._allowed(target, asked), self._after(walk, asked, factor)
                return forecast.cheapest(shortened, allowed, claim.delta)[0]

            pace = pacing.pace(cost, self.seen, self.pace, len(self.free))
            left, allowed = min(pace.now, pace.later), self._allowed(target, 0)
            if allowed and (pace.ready or room <= 0):
                rungs, power = forecast.cheapest(walk, allowed, claim.delta)[1]
                scale = ladder.smallest_scale(allowed, rungs, power, claim.delta)
                rates = ladder.rates_for(scale, rungs, power)
                if (
                    len(self.free) <= self.room
                    or np.quantile(walk.costs(forecast.Ladders([rates])), 0.9) <= self.room
                ):
                    claim = replace(claim, allowed=allowed, rates=rates.tolist())
                    return [claim, *self._freeze_block(walk, rates, pace.now)]
        if room > 0:
            return self._learn(left, room)
        return [replace(claim, size=self.room), self._freeze(1.0), self._estimate(self.room)]

    def _has_target(self) -> bool:
        return self.options.max_error is not None or self.options.min_recall is not None

    def _target(self) -> float:
        if self._has_target():
            return self.options.min_recall or self.options.max_error or 0.0
        classes, answers = len(self.ledger.classes.labels), self.ledger.answers
        predicted = np.bincount(self.belief.labels, minlength=classes) * self.weight
        return pacing.default_target(predicted + np.bincount(answers[answers >= 0], None, classes))

    def _allowed(self, target: float, asked: int) -> int:
        """The faults that the target allows; for recall, once the likeliest `asked` rows are in."""
        if self.outlook.sought is None:
            return errors_allowed(target, len(self.ledger))
        likeliest = np.sort(self.belief.sought)[::-1][: round(asked / self.weight)]
        found = (self.ledger.answers == self.outlook.sought).sum()
        return misses_allowed(
            target, found + int(self.weight * self.outlook.faults.risk(likeliest).sum())
        )

    def _after(self, walk: forecast.Walk, asked: int, factor: float) -> forecast.Walk:
        """For recall, questions go first to the rows labelled positive, which are off the walk."""
        return walk.shortened(max(0, asked - (len(self.free) - walk.rows[-1])), factor)

    def _on_ladder(self, claim: Claimed, caught: int) -> list[Record]:
        """Doubtful rows are still asked outright while that is cheaper than auditing them."""
        rates, walk = np.array(claim.rates[caught:]), self.outlook.walk(self.belief, self.weight)
        batch = max(LEAST_BATCH, self.pace // 2)

        rest = forecast.Ladders([rates])

        def cost(asked: int, factor: float) -> float:
            return float(self._after(walk, asked, factor).costs(rest).mean())

        pace = pacing.pace(cost, self.seen, batch, len(self.free))
        if not walk.rows[-1] or (len(rates) and pace.ready):
            return self._freeze_block(walk, rates, pace.now)
        return self._learn(pace.later, max(batch, self.batch // 2))

    def _learn(self, left: float | None, most: int) -> list[Record]:
        rows, memos = self.outlook.fit.propose(self.rows, min(self.batch, most))
        fields = _fields(self.rows, self.belief, np.searchsorted(self.rows, rows))
        return [Posed(*fields, self.seen, "learn", memos), self._estimate(left)]

    def _freeze_block(self, walk: forecast.Walk, rates: Floats, left: float) -> list[Record]:
        """A block is worth a share of the questions left, so the model is refitted as it goes."""
        share = 1.0
        if walk.rows[-1]:
            share = walk.reach(rates, max(LEAST_BLOCK, BLOCK_SHARE * left)) / walk.rows[-1]
        return [self._freeze(share), self._estimate(left)]

    def _freeze(self, share: float) -> Frozen:
        """The most confident `share` of the walk. Rows that cannot be faults go with the last."""
        belief = self.outlook.fit.judge(self.free)
        order = self.outlook.order(belief)
        places = order[: int(np.ceil(share * len(order)))]
        if len(places) == len(order):
            places = np.concatenate([places, np.setdiff1d(np.arange(len(self.free)), order)])
        return Frozen(*_fields(self.free, belief, places), self.seen)

    def _estimate(self, left: float | None) -> Estimated:
        total = None if left is None else len(self.ledger.told) + round(min(left, self.room))
        if not self.seen:
            return Estimated(None, total)
        wrong = self.weight * self.outlook.errors.risk(self.belief.doubt).sum()
        if self.audit is not None:
            walk = self.audit.walk
            unasked = self.ledger.answers[walk.rows] == UNKNOWN
            wrong += self.outlook.errors.risk(walk.doubt[unasked]).sum()
        return Estimated(float(wrong / len(self.ledger)), total)


def _fields(rows: Ints, belief: Belief, places: Ints) -> tuple[Ints, Ints, Floats, Floats]:
    return (
        rows[places].astype(np.int32),
        belief.labels[places].astype(np.int32),
        belief.doubt[places],
        belief.sought[places],
    )
