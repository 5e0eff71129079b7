"""Audits: from a claim, its frozen predictions and the answers, what is due and what is proved.

An audit keeps no state. Corrections, skips and restarts need no handling of their own, because
every review replays the same coins on the answers as they stand.
"""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from askless.base.arrays import Floats, Ints
from askless.base.randomness import coins
from askless.certify import ladder, sample
from askless.certify.targets import target_for
from askless.schema.questions import UNKNOWN
from askless.schema.records import Forecast, Posed
from askless.store.state import State

NO_ROWS: Ints = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Review:
    """`due` holds places in the walk. `bound` is the most faults left, once nothing is due."""

    due: Ints
    caught: int
    bound: int | None


class Audit:
    def __init__(self, state: State) -> None:
        """That of the job's last claim, on the answers as they stand."""
        self.claim, self.target = state.claims[-1], target_for(state.sought)
        self._sheet, blocks, seed = state.sheet, state.frozen, state.options.seed
        self._live = state.live()
        # A user may merge just the classes that the audit caught confused, so those catches stay.
        kept = state.kept_catches.values() if state.sought is None else []
        self._kept_catches = np.concatenate([NO_ROWS, *kept])
        stored = _joined(blocks)
        self.walk = replace(stored, labels=state.classes.current(stored.labels))
        self._seen = np.repeat([b.seen for b in blocks], [len(b.rows) for b in blocks])
        self._coins = np.concatenate(
            [[], *(_coins_of(block, seed, self.claim.number) for block in blocks)]
        )

    @cached_property
    def delivered(self) -> Ints:
        """The places in the walk whose predictions are their rows' labels.

        A prediction lapses if its class does. Its row is then predicted anew, with a new coin.
        """
        rows, places = self.walk.rows, np.arange(len(self.walk.rows))
        latest = np.zeros(len(self._sheet.answers), np.int64)
        latest[rows] = places
        stands = (latest[rows] == places) & np.isin(self.walk.labels, self._live, kind="table")
        return np.flatnonzero(stands & (self._sheet.answers[rows] == UNKNOWN))

    @cached_property
    def free(self) -> Ints:
        """The rows that have neither an answer nor a coin. Only these may be predicted anew."""
        free = self._sheet.answers == UNKNOWN
        free[self.walk.rows[self.delivered]] = False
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

    def contested(self) -> Ints:
        """The rows whose one opinion contradicts a frozen label, their own or a copy's."""
        sheet, rows = self._sheet, self.walk.rows
        rows = rows[self.target.faults(self.walk.labels, sheet.answers[rows])]
        rows = np.unique(sheet.sources[rows])
        return np.asarray(rows[(sheet.answers[rows] >= 0) & (sheet.seconds[rows] == UNKNOWN)])

    def review(self, awaited: Ints = NO_ROWS) -> Review:
        """The `awaited` rows are to have a second opinion, and count for nothing until then.

        Only a review with none can prove a bound.
        """
        claim, sheet, target = self.claim, self._sheet, self.target
        places = np.flatnonzero(target.exposed(self.walk.labels))
        rows, labels, coins = self.walk.rows[places], self.walk.labels[places], self._coins[places]
        against = target.faults(labels, sheet.answers[rows])
        faulty = np.flatnonzero(against)
        seconds, sources = sheet.seconds[rows[faulty]], sheet.sources[rows[faulty]]
        is_upheld = (seconds == UNKNOWN) | target.faults(labels[faulty], seconds)
        against[faulty] = is_upheld & ~np.isin(sources, awaited)
        if len(self._kept_catches):
            against |= np.isin(rows, self._kept_catches)
        if claim.rates:
            asked, caught = ladder.climb(np.array(claim.rates), coins, against, sheet.sources[rows])
        else:
            asked = np.zeros(len(rows), dtype=bool)
            asked[np.argsort(coins, kind="stable")[: claim.size]] = True
            caught = int((asked & against).sum())
        due = places[asked & (sheet.answers[rows] == UNKNOWN)]
        due = due[np.sort(np.unique(self.walk.rows[due], return_index=True)[1])]
        if len(due) or len(awaited) or len(self.free):
            return Review(due, caught, None)
        if claim.rates:
            return Review(due, caught, claim.allowed)
        most = sample.most_faults(len(rows), int(asked.sum()), caught, claim.delta)
        return Review(due, caught, most - caught)


#: By a block's id, while it lives. Every review of a large pool would hash all its rows again.
_drawn: dict[tuple[int, int, int], Floats] = {}


def _coins_of(block: Forecast, seed: int, claim: int) -> Floats:
    if (key := (id(block), seed, claim)) not in _drawn:
        _drawn[key] = coins(seed, claim, block.rows, block.labels)
        weakref.finalize(block, _drawn.pop, key, None)
    return _drawn[key]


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
