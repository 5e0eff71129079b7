"""The default learner's fitted models, as one. It holds no pool, so it can travel to a worker."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_softmax

from askless.base.arrays import Floats, Ints, Mask
from askless.learners.ensemble.boundary import Boundary
from askless.learners.ensemble.members import Member
from askless.learners.ensemble.memos import CONTENDERS
from askless.learners.ensemble.neighbours import Placed
from askless.models.hedge import SHARPNESS

Verdict = tuple[Ints, Floats, Floats, Floats]


@dataclass(frozen=True)
class Jury:
    """For two `classes` or more. `lead` is the say of the `boundary` against all the `members`."""

    classes: Ints
    is_positive: Mask
    members: dict[str, Member]
    weights: dict[str, float]
    boundary: Boundary | None
    lead: float

    def log_odds(self, placed: Placed) -> Floats:
        return self._led(placed, self._blended(placed))

    def scores(self, placed: Placed) -> dict[str, Floats]:
        """Each model's own."""
        models = self.members | ({"localised": self.boundary} if self.boundary else {})
        return {name: model(placed) for name, model in models.items()}

    def verdict(self, placed: Placed) -> Verdict:
        """A `Belief`'s fields, and each row's chance of losing to its second class alone."""
        odds = self._led(placed, blended := self._blended(placed))
        best, rows = odds.argmax(axis=1), np.arange(len(odds))
        rivals = np.exp(odds - odds[rows, best, None])
        sought = rivals[:, self.is_positive].sum(axis=1) / rivals.sum(axis=1)
        rivals[rows, best] = 0
        rivals = np.sort(rivals, axis=1)[:, :-CONTENDERS:-1]
        contest = rivals[:, 0] / (1 + rivals[:, 0])
        if self.lead:  # only where the other models object can the leader be shown wrong
            contest = expit((blended[:, 0] - blended[:, 1]) * np.sign(odds[:, 1] - odds[:, 0]))
        return self.classes[best], rivals.sum(axis=1) / (1 + rivals.sum(axis=1)), sought, contest

    def contenders(self, placed: Placed, count: int = CONTENDERS) -> tuple[Ints, Floats]:
        """Each row's likeliest classes, best first, and the logarithms of their chances."""
        chances = log_softmax(self.log_odds(placed), axis=1)
        top = np.argsort(-chances, axis=1, kind="stable")[:, :count]
        return self.classes[top], np.take_along_axis(chances, top, 1)

    def _led(self, placed: Placed, blended: Floats) -> Floats:
        if self.boundary is None or not self.lead:
            return blended
        return (1 - self.lead) * blended + SHARPNESS * self.lead * self.boundary(placed)

    def _blended(self, placed: Placed) -> Floats:
        odds = np.zeros((len(placed.views), len(self.classes)), dtype=np.float32)
        for name, member in self.members.items():
            odds += SHARPNESS * self.weights[name] * member(placed)
        if not np.isfinite(odds).all():
            raise ArithmeticError("its scores are not finite")
        return odds
