"""The best-model test: no rival is right on more than `allowed` rows beyond the candidate.

The rows that had no answer at the claim are shuffled once. For each rival, those on which it
differs from the candidate are read in that order, betting that its lead is too small to break the
claim. A false claim must win that bet against the truly best model, so rivals share no delta.

Like the ladder's, every review replays the same order on the answers as they stand.
"""

import hashlib

import numpy as np

from askless.base.arrays import Floats, Ints
from askless.base.randomness import shuffle, stream
from askless.goals.pick.contention import ABSTAINS, Contention
from askless.schema.questions import UNKNOWN
from askless.schema.records import Claimed, Staked

STAKES = np.array([0.03, 0.06, 0.12, 0.25, 0.4, 0.6, 0.8, 0.95])


def points(rivals: Ints, own: Ints, answers: Ints) -> Ints:
    """1 where only the rival is right, -1 where only the candidate is. A row without a label goes
    to the rival wherever it could have."""
    unlabelled = (rivals != own) & (rivals != ABSTAINS)
    scored = (rivals == answers).view(np.int8) - (own == answers).view(np.int8)
    return np.asarray(np.where(answers < 0, unlabelled, scored))


def most_ahead(contention: Contention, answers: Ints, candidate: int) -> Ints:
    """Each model's lead over the candidate, if every row without an answer went its way."""
    rows = np.flatnonzero(answers != UNKNOWN)
    votes = contention.predictions[rows]
    own = votes[:, [candidate]]
    unread = contention.distances[candidate] - (votes != own).sum(axis=0)
    return np.asarray(points(votes, own, answers[rows, None]).sum(axis=0) + unread)


def wins(scores: Ints, rows: int, fatal: int, level: float) -> bool:
    """Whether the first `scores` of so many shuffled `rows` rule out a sum of `fatal` or more.

    If the sum is that large, each bet is fair at best, and the chance of ever winning is `level`.

    >>> wins(np.full(8, -1), 1000, 10, 0.05), wins(np.tile([1, -1], 50), 1000, 10, 0.05)
    (True, False)
    """
    fair = (fatal - np.cumsum(scores) + scores) / (rows - np.arange(len(scores)))
    gain = np.divide(fair - scores, 1 - fair, out=np.zeros(len(scores)), where=fair < 1)
    wealth = np.cumsum(np.log1p(gain[:, None] * STAKES), axis=0)
    return bool((np.exp(np.minimum(wealth, 50)).mean(axis=1) >= 1 / level).any())


def share_read(leads: Floats, unread: Ints, allowed: int, level: float) -> Floats:
    """A forecast: how much of its disagreements each rival needs read, given its likely lead."""
    margin = np.maximum(allowed + 1 - leads, 1) / np.maximum(unread, 1)
    needed = 2 * np.log(3 / level) / margin**2
    return np.asarray(needed / (needed + unread))


def draws(claim: Claimed, stake: Staked, seed: int) -> np.random.Generator:
    """For a claim's order. With the rows answered and the predictions in the key, a second job
    that profits from this one's answers is not tested in the order that produced them."""
    before = hashlib.blake2b(stake.before.astype("<i8").tobytes()).hexdigest()
    return stream(seed, f"duel/{claim.goal['predictions']}/{before}", claim.number)


class Duel:
    def __init__(self, claim: Claimed, stake: Staked, contention: Contention, seed: int) -> None:
        self.claim, self.stake, self._contention = claim, stake, contention
        self._order = shuffle(draws(claim, stake, seed), claim.rows)
        self._is_before = np.zeros(claim.rows, bool)
        self._is_before[stake.before] = True
        self._earlier = contention.predictions[stake.before]
        self._places: dict[tuple[int, int], tuple[Ints, int]] = {}
        self._beaten: set[tuple[int, int]] = set()
        self._basis = np.zeros(0, int), np.zeros(0, int)

    def review(self, answers: Ints, candidate: int, count: int) -> tuple[Ints, Ints]:
        """The rivals not yet cleared, and the next `count` rows that they need."""
        rows, labels = self._basis
        if (answers[rows] != labels).any():
            self._beaten.clear()
        rows = np.flatnonzero(answers != UNKNOWN)
        self._basis = rows, answers[rows]

        contention, before, allowed = self._contention, self.stake.before, self.claim.allowed
        own = self._earlier[:, [candidate]]
        differs = self._earlier != own
        leads = points(self._earlier, own, answers[before, None]).sum(axis=0)
        sizes = contention.distances[candidate] - differs.sum(axis=0)
        possible = most_ahead(contention, answers, candidate)[contention.distinct] > allowed
        left, wanted = [], [np.zeros(0, int)]
        for rival in contention.distinct[possible].tolist():
            if (candidate, rival) in self._beaten:
                continue
            read, waiting = self._read(answers, candidate, rival, count)
            votes = contention.predictions[read, rival], contention.predictions[read, candidate]
            fatal, level = allowed + 1 - leads[rival], self.stake.levels[candidate]
            if wins(points(*votes, answers[read]), sizes[rival], fatal, level):
                self._beaten.add((candidate, rival))
            else:
                left.append(rival)
                wanted.append(waiting)
        withdrawn = before[(answers[before] == UNKNOWN) & differs[:, left].any(axis=1)]
        due = np.concatenate([withdrawn, self._order[np.unique(np.concatenate(wanted))[:count]]])
        return np.array(left, int), due[:count]

    def _read(self, answers: Ints, candidate: int, rival: int, count: int) -> tuple[Ints, Ints]:
        """Of the pair's disagreements: the rows before the first that has no answer, and the
        places in the order of the first `count` that have none."""
        predictions = self._contention.predictions
        places, end = self._places.get((candidate, rival), (np.zeros(0, int), 0))
        while True:
            waiting = np.flatnonzero(answers[self._order[places]] == UNKNOWN)
            if len(waiting) >= count or end >= len(self._order):
                break
            rows = self._order[end : 2 * end + 1024]
            differs = predictions[:, rival][rows] != predictions[:, candidate][rows]
            places = np.append(places, end + np.flatnonzero(differs & ~self._is_before[rows]))
            end += len(rows)
        self._places[candidate, rival] = places, end
        read = places[: waiting[0]] if len(waiting) else places
        return self._order[read], places[waiting[:count]]
