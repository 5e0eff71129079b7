"""Stacks existing models' votes and the default learner's forecast, by a fit to the answers.

All weights are fitted jointly. Questions go where the voters disagree, so each one's accuracy on
the answered rows is much lower than on the pool.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from askless.base.arrays import Floats, Ints, blocks
from askless.learners.predicted.confusion import Confusion
from askless.learners.predicted.logit import Choices, fit_choices
from askless.learners.predicted.votes import Votes
from askless.learners.protocol import Belief, Evidence
from askless.schema.questions import UNKNOWN

# The knots of the linear spline from a normal score to the log-odds that its vote is right.
KNOTS = (-1.5, -0.75, 0.0, 0.75)
# The prior mean and standard deviation of each weight that `_features` lists.
PRIOR = {
    "forecast": (0.8, 0.4),
    "unseen": (0.0, 1.5),
    "votes": (1.8, 1.5),
    "votes alone": (0.0, 0.5),
    "unscored": (0.0, 1.0),
    "scores": (1.0, 0.7),
    **{f"knot {knot}": (0.0, 0.35) for knot in KNOTS},
}
# Floors, so that no single surprise dominates the fit.
LEAST_LOG_ODDS, LEAST_CHANCE = -7.0, 1e-5
# In the classes' shares, all votes together count as this many answers.
VOTES_AS_ANSWERS = 20


@dataclass(frozen=True)
class Forecast:
    """The default learner's likeliest `classes` for some rows, and log-odds against the first.

    Classes are `UNKNOWN` where it made no forecast. `seen` is how many answers it had.
    """

    classes: Ints
    odds: Floats
    seen: Ints

    @classmethod
    def none(cls, rows: int, width: int = 1) -> "Forecast":
        return cls(np.full((rows, width), UNKNOWN), np.zeros((rows, width)), np.zeros(rows, int))

    def __getitem__(self, rows: Ints | slice) -> "Forecast":
        return Forecast(self.classes[rows], self.odds[rows], self.seen[rows])


class Combiner:
    """`votes` and `forecast` are about the answered rows. `voted` counts all votes by class."""

    def __init__(self, votes: Votes, forecast: Forecast, evidence: Evidence, voted: Floats) -> None:
        labels, self._seeking = evidence.labels, evidence.seeking
        size = max(len(voted), labels.max(initial=0) + 1)
        counts = np.bincount(labels, minlength=size).astype(float)
        counts[: len(voted)] += VOTES_AS_ANSWERS * voted / voted.sum()
        self.shares = shares = (counts / counts.sum() + (counts > 0) / (counts > 0).sum()) / 2
        is_sought = evidence.seeking and evidence.positive < size
        self._sought = evidence.positive if is_sought else UNKNOWN
        self._confusion = Confusion(votes.classes[:, 0], labels, shares)
        self._first_seen = np.full(size, len(labels))
        np.minimum.at(self._first_seen, labels, np.arange(len(labels)))

        self._weights, spreads = _prior(votes.classes.shape[1], size, int((counts > 0).sum()))
        if len(labels):
            classes, choices = self._choices(votes, forecast, labels)
            hits = np.vstack([classes == labels, np.ones(len(labels), bool)])
            # The default learner improves, so its early forecasts say less about its present one.
            relevance = np.where(forecast.seen > 0, np.sqrt(forecast.seen / len(labels)), 1)
            self._weights = fit_choices(
                choices, hits.argmax(axis=0), np.minimum(relevance, 1), self._weights, spreads
            )

    @property
    def trust(self) -> float:
        """The weight of the default learner's forecast, from 0 to 1."""
        return float(np.clip(self._weights[0], 0, 1))

    def judge(self, votes: Votes, forecast: Forecast) -> Belief:
        parts = [self._judge(votes[block], forecast[block]) for block in blocks(len(votes))]
        labels, doubt, sought = map(np.concatenate, zip(*parts, strict=True))
        return Belief(labels, doubt.astype(np.float32), sought.astype(np.float32))

    def _judge(self, votes: Votes, forecast: Forecast) -> tuple[Ints, Floats, Floats]:
        classes, chances = self.candidates(votes, forecast)
        best = chances.argmax(axis=0), np.arange(len(votes))
        sought = (chances * (classes == self._sought)).sum(axis=0)
        return classes[best], 1 - chances[best], sought + (0 if self._seeking else np.nan)

    def candidates(self, votes: Votes, forecast: Forecast) -> tuple[Ints, Floats]:
        """Classes (candidates × rows, padded with `UNKNOWN`), and their chances."""
        classes, choices = self._choices(votes, forecast, None)
        return classes, np.exp(choices.log_chances(self._weights)[:-1])

    def _choices(self, votes: Votes, forecast: Forecast, own: Ints | None) -> tuple[Ints, Choices]:
        """After a row's named candidates comes one more, which stands for all other classes."""
        first = votes.classes[:, 0]
        named = votes.classes, forecast.classes, self._confusion.likeliest(first)
        classes = _distinct(np.column_stack([*named, np.full(len(first), self._sought)]))
        chances = self._confusion.chances(first, classes, own)
        others = 1 - chances.sum(axis=0)
        chances = np.vstack([np.where(classes == first, 1, chances), others])
        offsets = np.log(np.maximum(chances, LEAST_CHANCE))
        offsets[:-1][classes == UNKNOWN] = -np.inf
        padded = np.vstack([classes, np.full(len(first), UNKNOWN)])
        return classes, Choices(offsets, self._features(padded, votes, forecast))

    def _features(self, classes: Ints, votes: Votes, forecast: Forecast) -> sparse.csr_array:
        """In the order of `_prior`. Most describe the first model's vote, and are 0 for others."""
        is_named = classes != UNKNOWN
        is_voted = (classes[:, :, None] == votes.classes) & is_named[:, :, None]
        share = is_voted.sum(axis=2) / np.maximum((votes.classes != UNKNOWN).sum(axis=1), 1)
        has_forecast = forecast.classes[:, 0] != UNKNOWN
        is_unseen = is_named & has_forecast & (self._first_seen[classes] >= forecast.seen)
        odds = np.tile(forecast.odds.min(axis=1) - has_forecast, (len(classes), 1))
        for contender, its_odds in zip(forecast.classes.T, forecast.odds.T, strict=True):
            odds = np.where(is_named & (classes == contender), its_odds, odds)
        # Of a class that no answer has shown, the default learner knows nothing.
        odds = np.where(is_unseen, 0, np.maximum(odds, LEAST_LOG_ODDS))
        general = np.stack([odds, is_unseen, share, share * ~has_forecast], axis=2).reshape(-1, 4)

        scores, rows = np.nan_to_num(votes.scores), np.arange(len(votes))
        spline = (np.maximum(scores - b, 0) - max(-b, 0) for b in KNOTS)
        scored = np.column_stack([np.isnan(votes.scores), scores, *spline])
        cells = rows, np.maximum(votes.classes[:, 0], 0)
        by_class = (
            sparse.csr_array((values, cells), (len(rows), len(self.shares)))
            for values in (np.ones(len(rows)), scores)
        )
        first = sparse.hstack([sparse.csr_array(scored), *by_class], format="csr")
        slots, voters = np.nonzero(is_voted[:, :, 0])
        places = np.ones(len(voters)), (slots * len(rows) + voters, voters)
        spread = sparse.csr_array(places, (classes.size, len(rows)))
        each = sparse.csr_array(is_voted.reshape(classes.size, -1), dtype=float)
        return sparse.hstack([sparse.csr_array(general), spread @ first, each], format="csr")


def _prior(models: int, size: int, classes: int) -> tuple[Floats, Floats]:
    """`PRIOR`, then each predicted class's intercept and slope, and each model's own weight."""
    means, spreads = np.array(list(PRIOR.values())).T
    # The more classes, the fewer answers each has, so the more they are pooled.
    level = 0.4 + 1.6 / classes
    own = np.repeat([level, level / 3, models**-0.25], [size, size, models])
    return np.append(means, 0 * own), np.append(spreads, own)


def _distinct(classes: Ints) -> Ints:
    """From rows × candidates to candidates × rows, each class once and `UNKNOWN` last."""
    classes = -np.sort(-classes, axis=1)
    classes[:, 1:][classes[:, 1:] == classes[:, :-1]] = UNKNOWN
    classes = -np.sort(-classes, axis=1)
    return np.ascontiguousarray(classes[:, : (classes != UNKNOWN).sum(axis=1).max()].T)
