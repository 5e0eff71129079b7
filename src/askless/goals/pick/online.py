"""Hedge, Race and ActiveHedge: each forecasts a row, and only then may read its label.

All three run Hedge over every model on the rows that they read. On any other row they give the
common answer of the models still `alive`. While the best model is one of those, such a row adds no
regret, so Hedge's bound holds for the whole pool.

>>> rng = np.random.default_rng(0)
>>> values = rng.random(5000)
>>> predictions, truth = (values[:, None] > np.linspace(0, 1, 21)).astype(int), values > 0.5
>>> race = Race(Contention(predictions), rng.permutation(5000))
>>> race.advance(truth.astype(int))
>>> race.leader, len(race.rows) < 200, race.regret(truth) < 6
(10, True, True)
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from askless.base.arrays import Ints, Mask
from askless.base.randomness import shuffle
from askless.goals.pick.contention import Contention, contested
from askless.models.hedge import Hedge
from askless.schema.questions import SKIPPED, UNKNOWN

STAKES = np.array([0.1, 0.2, 0.4, 0.8])
# Draws per epoch, in units of ζ ln(N T / delta). docs/picking.md derives it.
DRAWS = 60


class Online:
    """Plain Hedge, which reads every row. `order` must be a random one for the other two.

    `mistakes` is L*, a bound on the best model's. `rows` and `labels` are what has been read.
    """

    def __init__(self, contention: Contention, order: Ints, mistakes: int | None = None) -> None:
        self.predictions, self.order = contention.predictions, order
        self.experts = self.alive = contention.distinct
        self.hedge = Hedge(len(self.experts), mistakes)
        self.rows: list[int] = []
        self.labels: list[int] = []
        self._is_read = np.zeros(len(order), bool)
        self._place = 0

    @property
    def leader(self) -> int:
        """The model still alive that has made the fewest mistakes."""
        losses = self.hedge.losses[np.searchsorted(self.experts, self.alive)]
        return int(self.alive[losses.argmin()])

    def regret(self, truth: Ints) -> float:
        """After a whole run: the expected mistakes of its forecasts, less the best model's."""
        wrong = self.predictions != truth[:, None]
        passed = wrong[~self._is_read, self.leader].sum()
        return float(self.hedge.loss + passed - wrong.sum(axis=0).min())

    def regret_against(self, model: int) -> float:
        """The same, so far, against a model still alive. Unread rows add nothing to that."""
        labels = np.array(self.labels, int)
        wrong = (self.predictions[self.rows, model] != labels) & (labels != SKIPPED)
        return self.hedge.loss - int(wrong.sum())

    def advance(self, answers: Ints) -> None:
        """Goes on until it needs a row whose answer is `UNKNOWN`. Only those it needs are read."""
        alive = None
        while alive is not self.alive:
            alive = self.alive
            for place in self._ahead():
                self._place, row = place, int(self.order[place])
                if answers[row] == UNKNOWN:
                    return
                self._read(row, int(answers[row]))
                if alive is not self.alive:
                    break
        self._place = len(self.order)

    def due(self, answers: Ints, count: int) -> Ints:
        """After `advance`: the next rows to ask, if no model drops out meanwhile."""
        rows = (self.order[place] for place in self._ahead())
        return np.fromiter(islice((row for row in rows if answers[row] == UNKNOWN), count), int)

    def _ahead(self) -> Iterator[int]:
        start, size = self._place, 64
        while len(rows := self.order[start : start + size]):
            yield from (start + np.flatnonzero(self._needs(rows) & ~self._is_read[rows])).tolist()
            start, size = start + size, min(2 * size, 16384)

    def _needs(self, rows: Ints) -> Mask:
        return np.ones(len(rows), bool)

    def _read(self, row: int, label: int) -> None:
        self.rows.append(row)
        self.labels.append(label)
        self._is_read[row] = True
        if label != SKIPPED:
            self.hedge.update((self.predictions[row, self.experts] != label).astype(float))


class _Selective(Online):
    def _needs(self, rows: Ints) -> Mask:
        return contested(self.predictions[np.ix_(rows, self.alive)])


class Race(_Selective):
    """Drops a model once another has beaten it, by a bet on each row where the two differ.

    Against the best model every such bet is fair or worse, so it lasts with chance 1 - `delta`.
    A skipped row counts for the model that might be dropped. The first `given` rows of the order
    are no random draws: they count towards a model's lead, but nothing is bet on them.
    """

    def __init__(
        self,
        contention: Contention,
        order: Ints,
        mistakes: int | None = None,
        delta: float = 0.05,
        given: int = 0,
    ) -> None:
        super().__init__(contention, order, mistakes)
        self._given = given
        self._unread = contention.distances[np.ix_(self.alive, self.alive)]
        self._behind = np.zeros_like(self._unread)
        self._wealth = np.ones((*self._unread.shape, len(STAKES)))
        self._enough = max(1, len(self.alive) - 1) / delta

    def _read(self, row: int, label: int) -> None:
        super()._read(row, label)
        votes = self.predictions[row, self.alive]
        pairs = own, other = np.nonzero(votes[:, None] != votes)
        right = (votes == label).astype(int)
        lost = np.full(len(own), -1) if label == SKIPPED else right[other] - right[own]
        fair = -self._behind[pairs] / self._unread[pairs]
        is_bet = (abs(fair) < 1) & (self._place >= self._given)
        gain = np.divide(lost - fair, 1 + fair, out=np.zeros(len(own)), where=is_bet)
        self._wealth[pairs] = wealth = self._wealth[pairs] * (1 + gain[:, None] * STAKES)
        self._behind[pairs] += lost
        self._unread[pairs] -= 1
        beaten = (wealth.mean(axis=1) >= self._enough) | (self._behind[pairs] > self._unread[pairs])
        if beaten.any() and len(kept := np.setdiff1d(np.arange(len(votes)), own[beaten])):
            self.alive, grid = self.alive[kept], np.ix_(kept, kept)
            self._unread, self._behind = self._unread[grid], self._behind[grid]
            self._wealth = self._wealth[grid]


def epochs(rows: int, mistakes: float, zeta: float) -> int:
    """How often ActiveHedge's burn-in can halve the points of contention.

    >>> epochs(20_000, 20, 2), epochs(5463, 270, 3.7)
    (6, 0)
    """
    return max(0, int(np.ceil(np.log2(rows / (10 * max(mistakes, 1) * zeta)))))


class ActiveHedge(_Selective):
    """A burn-in drops the models far from the best; then only points of contention are read.

    Given `mistakes` and `zeta` that are true upper bounds, the best model lasts with chance
    1 - `delta`. Without `mistakes`, a guess starts at 1 and doubles whenever an epoch's draws show
    it too low, and nothing is proved. `burn_in` counts the rows read before the second phase.
    """

    def __init__(
        self,
        contention: Contention,
        order: Ints,
        mistakes: int | None = None,
        delta: float = 0.05,
        *,
        rng: np.random.Generator,
        zeta: float | None = None,
    ) -> None:
        super().__init__(contention, order, mistakes)
        self.zeta = zeta or contention.compactness()[1]
        self.mistakes, self._is_guess = max(mistakes or 1, 1), mistakes is None
        self.epoch = self.burn_in = 0
        tests = len(self.experts) * max(1, epochs(len(order), self.mistakes, self.zeta))
        self._size, self._rng = int(np.ceil(DRAWS * self.zeta * np.log(tests / delta))), rng
        self._draw()

    def _draw(self) -> None:
        self._draws, self._drawn = np.zeros(0, int), 0
        if self.epoch < epochs(len(self.order), self.mistakes, self.zeta):
            points = np.flatnonzero(contested(self.predictions[:, self.alive]))
            self._points = len(points)
            self._draws = self._rng.choice(points, self._size if len(points) else 0)

    def advance(self, answers: Ints) -> None:
        while len(self._draws):
            for row in self._draws[self._drawn :].tolist():
                if answers[row] == UNKNOWN:
                    return
                if not self._is_read[row]:
                    self._read(row, int(answers[row]))
                    self.burn_in += 1
                self._drawn += 1
            self._sift(self._draws[answers[self._draws] != SKIPPED], answers)
            self.epoch += 1
            self._draw()
        super().advance(answers)

    def _sift(self, draws: Ints, answers: Ints) -> None:
        wrong = self.predictions[np.ix_(draws, self.alive)] != answers[draws, None]
        estimates = self._points * wrong.sum(axis=0) / max(1, len(draws))
        while self._is_guess and self.mistakes < estimates.min():
            self.mistakes *= 2
        if self.epoch < epochs(len(self.order), self.mistakes, self.zeta):
            radius = len(self.order) / (2 ** (self.epoch + 1) * self.zeta)
            self.alive = self.alive[estimates <= max((radius - self.mistakes) / 2, estimates.min())]

    def due(self, answers: Ints, count: int) -> Ints:
        if not len(self._draws):
            return super().due(answers, count)
        waiting = self._draws[answers[self._draws] == UNKNOWN]
        return np.fromiter(islice(dict.fromkeys(waiting.tolist()), count), int)


def start(
    method: str,
    contention: Contention,
    rng: np.random.Generator,
    *,
    mistakes: int | None = None,
    zeta: float | None = None,
    delta: float = 0.05,
    before: Ints | None = None,
) -> Online:
    """A run of "hedge", "race" or "active-hedge" in random order, for `advance` to take on.

    A race begins with the rows that were answered `before` it.
    """
    order = shuffle(rng, len(contention.predictions))
    if method == "active-hedge":
        return ActiveHedge(contention, order, mistakes, delta, rng=rng, zeta=zeta)
    if method == "race":
        first = order[:0] if before is None else before
        order = np.concatenate([first, order[~np.isin(order, first)]])
        return Race(contention, order, mistakes, delta, len(first))
    return Online(contention, order, mistakes)
