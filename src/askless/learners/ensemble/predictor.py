"""The fitted models as one classifier. Nothing here holds the pool, so it can be sent or saved."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit, log_softmax

from askless.base.arrays import Floats, Ints, Mask
from askless.features.featurizer import Featurizer
from askless.learners.ensemble.boundary import Boundary
from askless.learners.ensemble.members import Member
from askless.learners.ensemble.memos import CONTENDERS
from askless.learners.ensemble.neighbours import Anchored, NeighbourIndex
from askless.learners.ensemble.temperature import scaled
from askless.learners.protocol import Belief
from askless.models.hedge import SHARPNESS
from askless.tables.table import Table

#: Per row: a `Belief`'s three fields, and the uncertainty that acquisition goes by.
Prediction = tuple[Ints, Floats, Floats, Floats]


@dataclass(frozen=True)
class Blend:
    """A weighted sum of the members' scores, for two `classes` or more.

    `lead` is the weight of the `boundary` model against all the `members` together.
    """

    classes: Ints
    is_positive: Mask
    members: dict[str, Member]
    weights: dict[str, float]
    boundary: Boundary | None
    lead: float
    slope: float = 1.0  # the inverse temperature of its doubts

    def evaluated(self, rows: Anchored) -> "Blend":
        """The same blend for these rows alone, whose members need not score them again."""
        known: dict[str, Member] = {n: partial(_known, m(rows)) for n, m in self.members.items()}
        return replace(self, members=known)

    def log_odds(self, rows: Anchored) -> Floats:
        return self._led(rows, self.blended(rows))

    def scores(self, rows: Anchored) -> dict[str, Floats]:
        """Each model's own."""
        models = self.members | ({"localised": self.boundary} if self.boundary else {})
        return {name: model(rows) for name, model in models.items()}

    def predict(self, rows: Anchored) -> Prediction:
        """A row's uncertainty is the chance that its second class beats its first."""
        odds = self._led(rows, blended := self.blended(rows))
        best, each = odds.argmax(axis=1), np.arange(len(odds))
        rivals = np.exp(odds - odds[each, best, None])
        sought = rivals[:, self.is_positive].sum(axis=1) / rivals.sum(axis=1)
        rivals[each, best] = 0
        rivals = np.sort(rivals, axis=1)[:, :-CONTENDERS:-1]
        uncertainty = rivals[:, 0] / (1 + rivals[:, 0])
        if self.lead:  # only where the other models object can the leader be shown wrong
            uncertainty = expit((blended[:, 0] - blended[:, 1]) * np.sign(odds[:, 1] - odds[:, 0]))
        doubt = rivals.sum(axis=1) / (1 + rivals.sum(axis=1))
        return self.classes[best], scaled(doubt, self.slope), sought, uncertainty

    def contenders(self, rows: Anchored, count: int = CONTENDERS) -> tuple[Ints, Floats]:
        """Each row's likeliest classes, best first, and their log-probabilities."""
        chances = log_softmax(self.log_odds(rows), axis=1)
        top = np.argsort(-chances, axis=1, kind="stable")[:, :count]
        return self.classes[top], np.take_along_axis(chances, top, 1)

    def _led(self, rows: Anchored, blended: Floats) -> Floats:
        if self.boundary is None or not self.lead:
            return blended
        return (1 - self.lead) * blended + SHARPNESS * self.lead * self.boundary(rows)

    def blended(self, rows: Anchored) -> Floats:
        odds = np.zeros((len(rows.views), len(self.classes)), dtype=np.float32)
        for name, member in self.members.items():
            odds += SHARPNESS * self.weights[name] * member(rows)
        if not np.isfinite(odds).all():
            raise ArithmeticError("its scores are not finite")
        return odds


def _known(scores: Floats, _: Anchored) -> Floats:
    return scores


@dataclass(frozen=True)
class OneClass:
    """Stands in for a `Blend` while all answers are of one class."""

    label: int
    doubt: float
    is_positive: bool

    def predict(self, rows: Anchored) -> Prediction:
        doubt = np.full(len(rows.views), self.doubt, np.float32)
        sought = 1 - doubt if self.is_positive else doubt.copy()
        return np.full(len(doubt), self.label), doubt, sought, doubt


@dataclass(frozen=True)
class EnsemblePredictor:
    """Labels the rows of any table that has the pool's columns."""

    featurizer: Featurizer
    index: NeighbourIndex
    classifier: Blend | OneClass

    def predict(self, table: Table) -> Belief:
        blocks = map(self.index.attach, self.featurizer.views_of(table))
        parts = zip(*map(self.classifier.predict, blocks), strict=True)
        labels, doubt, sought, _ = map(np.concatenate, parts)
        return Belief(labels, doubt, sought)
