"""Audits: from a claim, its frozen predictions and the answers, what is due and what is proved.

An audit keeps no state. Corrections, skips and restarts need no handling of their own, because
every review replays the same coins on the answers as they stand.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from askless.base.arrays import Ints
from askless.base.randomness import coins
from askless.certify import ladder, sample
from askless.certify.targets import target_for
from askless.schema.questions import UNKNOWN
from askless.schema.records import Claimed, Forecast, Frozen, Posed


@dataclass(frozen=True)
class Review:
    """`due` holds places in the walk. `bound` is the most faults left, once nothing is due."""

    due: Ints
    caught: int
    bound: int | None


def share_of_delta(confidence: float, number: int) -> float:
    """The first claim takes all of delta. Later ones add at most two fifths of it in all."""
    return (1 - confidence) * (1 if number == 1 else 0.2 / 2 ** min(number - 2, 16))


class Audit:
    def __init__(self, claim: Claimed, blocks: Sequence[Frozen], seed: int) -> None:
        self.claim, self.target = claim, target_for(claim.positive)
        self.walk = _joined(blocks)
        self._seen = np.repeat([b.seen for b in blocks], [len(b.rows) for b in blocks])
        self._coins = np.concatenate(
            [[], *(coins(seed, claim.number, b.rows, b.labels) for b in blocks)]
        )

    def free(self, answers: Ints) -> Ints:
        """The rows that have neither an answer nor a coin. Only these may be predicted anew."""
        free = answers == UNKNOWN
        free[self.walk.rows] = False
        return np.flatnonzero(free)

    def questions(self, places: Ints) -> Posed:
        """By row, not by confidence: a run of easy rows would give the audit away."""
        walk, places = self.walk, places[np.argsort(self.walk.rows[places])]
        return Posed(
            rows=walk.rows[places],
            labels=walk.labels[places],
            doubt=walk.doubt[places],
            sought=walk.sought[places],
            seen=int(self._seen[places].min()),
            reason="audit",
            memos=np.zeros((len(places), 0), np.float32),
        )

    def review(self, answers: Ints) -> Review:
        claim, walk = self.claim, self.walk
        places = np.flatnonzero(self.target.exposed(walk.labels))
        rows = walk.rows[places]
        against = self.target.faults(walk.labels[places], answers[rows])
        if claim.rates:
            asked, caught = ladder.climb(np.array(claim.rates), self._coins[places], against)
        else:
            asked = np.zeros(len(rows), dtype=bool)
            asked[np.argsort(self._coins[places], kind="stable")[: claim.size]] = True
            caught = int((asked & against).sum())
        due = places[asked & (answers[rows] == UNKNOWN)]
        if len(due) or len(self.free(answers)):
            return Review(due, caught, None)
        if claim.rates:
            return Review(due, caught, claim.allowed)
        most = sample.most_faults(len(rows), int(asked.sum()), caught, claim.delta)
        return Review(due, caught, most - caught)


def _joined(blocks: Sequence[Forecast]) -> Forecast:
    def join(field: str, dtype: type) -> np.ndarray:
        return np.concatenate([np.zeros(0, dtype), *(getattr(block, field) for block in blocks)])

    return Forecast(
        join("rows", int),
        join("labels", int),
        join("doubt", np.float32),
        join("sought", np.float32),
        0,
    )
