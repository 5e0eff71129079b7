"""Weighs existing models' votes, and the default learner's forecast, against the answers.

All weights are fitted together. Questions go where these disagree, so judged alone each would
look much worse than it is.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from askless.base.arrays import Floats, Ints, blocks
from askless.learners.predicted.confusion import Confusion
from askless.learners.predicted.logit import Choices, fit_choices
from askless.learners.predicted.votes import Advice
from askless.learners.protocol import Belief, Evidence
from askless.schema.questions import UNKNOWN

# The curve from a score's rank to its risk may bend at these points.
BENDS = (-1.5, -0.75, 0.0, 0.75)
# The prior mean and spread of each weight that `_features` lists.
PRIOR = {
    "forecast": (0.8, 0.4),
    "unseen": (0.0, 1.5),
    "votes": (1.8, 1.5),
    "unaided": (0.0, 0.5),
    "unscored": (0.0, 1.0),
    "sureness": (1.0, 0.7),
    **{f"bend {bend}": (0.0, 0.35) for bend in BENDS},
}
LEAST_LOG_ODDS, LEAST_CHANCE = -7.0, 1e-5


@dataclass(frozen=True)
class Opinion:
    """The default learner's likeliest `classes` for some rows, and log-odds against the first.

    Classes are `UNKNOWN` where it made no forecast. `seen` is how many answers it had.
    """

    classes: Ints
    odds: Floats
    seen: Ints

    @classmethod
    def none(cls, rows: int, width: int = 1) -> "Opinion":
        return cls(np.full((rows, width), UNKNOWN), np.zeros((rows, width)), np.zeros(rows, int))

    def __getitem__(self, rows: Ints | slice) -> "Opinion":
        return Opinion(self.classes[rows], self.odds[rows], self.seen[rows])


class Referee:
    """`advice` and `forecast` are about the answered rows. `voted` counts all votes by class."""

    def __init__(
        self, advice: Advice, forecast: Opinion, evidence: Evidence, voted: Floats
    ) -> None:
        labels, self._seeking = evidence.labels, evidence.seeking
        size = max(len(voted), labels.max(initial=0) + 1)
        counts = np.bincount(labels, minlength=size).astype(float)
        counts[: len(voted)] += 20 * voted / voted.sum()
        self.shares = shares = (counts / counts.sum() + (counts > 0) / (counts > 0).sum()) / 2
        is_sought = evidence.seeking and evidence.positive < size
        self._sought = evidence.positive if is_sought else UNKNOWN
        self._confusion = Confusion(advice.votes[:, 0], labels, shares)
        self._first_seen = np.full(size, len(labels))
        np.minimum.at(self._first_seen, labels, np.arange(len(labels)))

        self._weights, spreads = _prior(advice.votes.shape[1], size, int((counts > 0).sum()))
        if len(labels):
            classes, choices = self._choices(advice, forecast, labels)
            hits = np.vstack([classes == labels, np.ones(len(labels), bool)])
            # The default learner improves, so its early forecasts say less about its present one.
            relevance = np.where(forecast.seen > 0, np.sqrt(forecast.seen / len(labels)), 1)
            self._weights = fit_choices(
                choices, hits.argmax(axis=0), np.minimum(relevance, 1), self._weights, spreads
            )

    @property
    def trust(self) -> float:
        """In the default learner's forecasts, from 0 to 1."""
        return float(np.clip(self._weights[0], 0, 1))

    def judge(self, advice: Advice, forecast: Opinion) -> Belief:
        parts = [self._judge(advice[block], forecast[block]) for block in blocks(len(advice))]
        labels, doubt, sought = map(np.concatenate, zip(*parts, strict=True))
        return Belief(labels, doubt.astype(np.float32), sought.astype(np.float32))

    def _judge(self, advice: Advice, forecast: Opinion) -> tuple[Ints, Floats, Floats]:
        classes, chances = self.candidates(advice, forecast)
        best = chances.argmax(axis=0), np.arange(len(advice))
        sought = (chances * (classes == self._sought)).sum(axis=0)
        return classes[best], 1 - chances[best], sought + (0 if self._seeking else np.nan)

    def candidates(self, advice: Advice, forecast: Opinion) -> tuple[Ints, Floats]:
        """Classes (candidates × rows, padded with `UNKNOWN`), and their chances."""
        classes, choices = self._choices(advice, forecast, None)
        return classes, np.exp(choices.log_chances(self._weights)[:-1])

    def _choices(self, advice: Advice, forecast: Opinion, own: Ints | None) -> tuple[Ints, Choices]:
        """After a row's named candidates comes one more, which stands for all other classes."""
        votes = advice.votes[:, 0]
        named = advice.votes, forecast.classes, self._confusion.rivals(votes)
        classes = _distinct(np.column_stack([*named, np.full(len(votes), self._sought)]))
        chances = self._confusion.chances(votes, classes, own)
        others = 1 - chances.sum(axis=0)
        chances = np.vstack([np.where(classes == votes, 1, chances), others])
        offsets = np.log(np.maximum(chances, LEAST_CHANCE))
        offsets[:-1][classes == UNKNOWN] = -np.inf
        padded = np.vstack([classes, np.full(len(votes), UNKNOWN)])
        return classes, Choices(offsets, self._features(padded, advice, forecast))

    def _features(self, classes: Ints, advice: Advice, forecast: Opinion) -> sparse.csr_array:
        """In the order of `_prior`. Most describe the first model's vote, and are 0 for others."""
        is_named = classes != UNKNOWN
        backers = (classes[:, :, None] == advice.votes) & is_named[:, :, None]
        share = backers.sum(axis=2) / np.maximum((advice.votes != UNKNOWN).sum(axis=1), 1)
        is_aided = forecast.classes[:, 0] != UNKNOWN
        is_unseen = is_named & is_aided & (self._first_seen[classes] >= forecast.seen)
        odds = np.tile(forecast.odds.min(axis=1) - is_aided, (len(classes), 1))
        for contender, its_odds in zip(forecast.classes.T, forecast.odds.T, strict=True):
            odds = np.where(is_named & (classes == contender), its_odds, odds)
        # Of a class that no answer has shown, the default learner can have no opinion.
        odds = np.where(is_unseen, 0, np.maximum(odds, LEAST_LOG_ODDS))
        general = np.stack([odds, is_unseen, share, share * ~is_aided], axis=2).reshape(-1, 4)

        sureness, rows = np.nan_to_num(advice.sureness), np.arange(len(advice))
        bends = (np.maximum(sureness - b, 0) - max(-b, 0) for b in BENDS)
        scored = np.column_stack([np.isnan(advice.sureness), sureness, *bends])
        cells = rows, np.maximum(advice.votes[:, 0], 0)
        by_class = (
            sparse.csr_array((values, cells), (len(rows), len(self.shares)))
            for values in (np.ones(len(rows)), sureness)
        )
        first = sparse.hstack([sparse.csr_array(scored), *by_class], format="csr")
        slots, voters = np.nonzero(backers[:, :, 0])
        places = np.ones(len(voters)), (slots * len(rows) + voters, voters)
        spread = sparse.csr_array(places, (classes.size, len(rows)))
        each = sparse.csr_array(backers.reshape(classes.size, -1), dtype=float)
        return sparse.hstack([sparse.csr_array(general), spread @ first, each], format="csr")


def _prior(models: int, size: int, classes: int) -> tuple[Floats, Floats]:
    """Then each predicted class's own level and slope, and each model's own weight."""
    means, spreads = np.array(list(PRIOR.values())).T
    level = 0.4 + 1.6 / classes
    own = np.repeat([level, level / 3, models**-0.25], [size, size, models])
    return np.append(means, 0 * own), np.append(spreads, own)


def _distinct(classes: Ints) -> Ints:
    """From rows × candidates to candidates × rows, each class once and `UNKNOWN` last."""
    classes = -np.sort(-classes, axis=1)
    classes[:, 1:][classes[:, 1:] == classes[:, :-1]] = UNKNOWN
    classes = -np.sort(-classes, axis=1)
    return np.ascontiguousarray(classes[:, : (classes != UNKNOWN).sum(axis=1).max()].T)
