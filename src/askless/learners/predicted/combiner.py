"""Stacks the votes, their student and the default learner's forecast, by a fit to the answers.

All weights are fitted jointly. Questions go where the voters disagree, so each one's accuracy on
the answered rows is much lower than on the pool.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import log_softmax, logit, softmax

from askless.base.arrays import Floats, Ints, blocks
from askless.learners.predicted.confusion import Confusion
from askless.learners.predicted.logit import Choices, fit_choices
from askless.learners.predicted.student import Ratios, Student
from askless.learners.predicted.votes import Votes
from askless.learners.protocol import Belief, Contenders, Evidence
from askless.schema.questions import UNKNOWN

# The knots of the linear spline from a normal score to the log-odds that its vote is right.
KNOTS = (-1.5, -0.75, 0.0, 0.75)
# The prior mean and standard deviation of each weight that `_features` lists.
PRIOR = {
    "forecast": (0.8, 0.4),
    "unseen": (0.0, 1.5),
    "votes": (1.8, 1.5),
    "votes alone": (0.0, 0.5),
    "student": (0.9, 0.25),
    "unscored": (0.0, 1.0),
    "scores": (1.0, 0.7),
    **{f"knot {knot}": (0.0, 0.35) for knot in KNOTS},
}
# Floors, so that no single surprise dominates the fit.
LEAST_LOG_ODDS, LEAST_CHANCE = -7.0, 1e-5
# In the classes' shares, all votes together count as this many answers.
VOTES_AS_ANSWERS = 20
# A student sees the votes' random errors but not their systematic ones, so its estimate of a
# voted class's precision is believed only within this range.
PRECISION = (0.1, 0.93)
# Where a vote and its student agree they may share a mistake. So on some share of the rows the
# class follows the student alone, with its log-odds scaled by TEMPER. That share has an exponential
# prior, whose mean falls from the first of these to the second as random flips explain the votes'
# errors; by a factor of e for each FLIPS of them.
TEMPER, SYSTEMATIC, FLIPS = 0.35, (0.4, 0.001), 0.025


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

    @classmethod
    def of(cls, contenders: Contenders, seen: int) -> "Forecast":
        odds = contenders.log_chances - contenders.log_chances[:, :1]
        return cls(contenders.classes, odds, np.full(len(odds), seen))

    def __getitem__(self, rows: Ints | slice) -> "Forecast":
        return Forecast(self.classes[rows], self.odds[rows], self.seen[rows])


@dataclass(frozen=True)
class Inputs:
    """All that is stacked, for some rows."""

    votes: Votes
    ratios: Ratios
    forecast: Forecast

    def __len__(self) -> int:
        return len(self.votes)

    def __getitem__(self, rows: slice) -> "Inputs":
        return Inputs(self.votes[rows], self.ratios[rows], self.forecast[rows])


class Combiner:
    """`answered` is about the evidence's rows. `voted` counts all votes by class."""

    def __init__(
        self, answered: Inputs, evidence: Evidence, voted: Floats, student: Student | None
    ) -> None:
        votes, forecast = answered.votes, answered.forecast
        self.voters = votes.classes.shape[1]
        labels, self._seeking = evidence.labels, evidence.seeking
        size = max(len(voted), labels.max(initial=0) + 1)
        counts = np.bincount(labels, minlength=size).astype(float)
        counts[: len(voted)] += VOTES_AS_ANSWERS * voted / voted.sum()
        self.shares = shares = (counts / counts.sum() + (counts > 0) / (counts > 0).sum()) / 2
        self._is_studied = np.zeros(size + 1, bool)  # the last stands for all unnamed classes
        if student is not None:  # its ratios are relative to its own shares
            self._is_studied[[*student.classes, UNKNOWN]] = True
            shares[student.classes] = student.shares * shares[student.classes].sum()
        is_sought = evidence.seeking and evidence.positive < size
        self._sought = evidence.positive if is_sought else UNKNOWN
        self._confusion = Confusion(votes.classes[:, 0], labels, shares)
        self._first_seen = np.full(size, len(labels))
        np.minimum.at(self._first_seen, labels, np.arange(len(labels)))

        self._weights, spreads = _prior(self.voters, size, int((counts > 0).sum()), student)
        self._systematic = 0.0
        if len(labels):
            classes, choices = self._choices(answered, labels)
            hits = np.vstack([classes == labels, np.ones(len(labels), bool)])
            # The default learner improves, so its early forecasts say less about its present one.
            relevance = np.where(forecast.seen > 0, np.sqrt(forecast.seen / len(labels)), 1)
            self._weights = fit_choices(
                choices, hits.argmax(axis=0), np.minimum(relevance, 1), self._weights, spreads
            )
            if student is not None:
                right = hits.argmax(axis=0), np.arange(len(labels))
                stacked = np.exp(choices.log_chances(self._weights)[right])
                tempered = np.exp(self._tempered(classes, answered.ratios)[right])
                self._systematic = _mixing_share(stacked, tempered, student)

    @property
    def trust(self) -> float:
        """The weight of the default learner's forecast, from 0 to 1."""
        return float(np.clip(self._weights[0], 0, 1))

    def judge(self, inputs: Inputs) -> Belief:
        parts = [self._judge(inputs[block]) for block in blocks(len(inputs))]
        labels, doubt, sought = map(np.concatenate, zip(*parts, strict=True))
        return Belief(labels, doubt.astype(np.float32), sought.astype(np.float32))

    def _judge(self, inputs: Inputs) -> tuple[Ints, Floats, Floats]:
        classes, log_chances = self.candidates(inputs)
        chances = np.exp(log_chances)
        best = chances.argmax(axis=0), np.arange(len(inputs))
        sought = (chances * (classes == self._sought)).sum(axis=0)
        return classes[best], 1 - chances[best], sought + (0 if self._seeking else np.nan)

    def candidates(self, inputs: Inputs) -> tuple[Ints, Floats]:
        """Classes (candidates × rows, padded with `UNKNOWN`), and their log-probabilities."""
        classes, choices = self._choices(inputs, None)
        log_chances, share = choices.log_chances(self._weights), self._systematic
        if share:
            tempered = np.log(share) + self._tempered(classes, inputs.ratios)
            log_chances = np.logaddexp(np.log1p(-share) + log_chances, tempered)
        return classes, log_chances[:-1]

    def _tempered(self, classes: Ints, ratios: Ratios) -> Floats:
        """The student's log-probabilities, flattened: of each candidate, and of all others."""
        is_known = self._is_studied[classes] & (classes != UNKNOWN)
        values = _looked_up(classes, ratios.classes, ratios.values[:, :-1], ratios.values[:, -1])
        others = self._is_studied[:-1].sum() - is_known.sum(axis=0)
        with np.errstate(divide="ignore"):
            named = TEMPER * (values + np.log(self.shares[classes] * is_known))
            usual = np.log(np.median(self.shares[self._is_studied[:-1]]))
            rest = TEMPER * (ratios.values[:, -1].astype(float) + usual) + np.log(others)
        return np.asarray(log_softmax(np.vstack([named, rest]), axis=0))

    def _choices(self, inputs: Inputs, own: Ints | None) -> tuple[Ints, Choices]:
        """After a row's named candidates comes one more, which stands for all other classes."""
        first = inputs.votes.classes[:, 0]
        named = inputs.votes.classes, inputs.ratios.classes, inputs.forecast.classes
        usual = self._confusion.likeliest(first), np.full(len(first), self._sought)
        classes = _distinct(np.column_stack([*named, *usual]))
        chances = self._confusion.chances(first, classes, own)
        others = 1 - chances.sum(axis=0)
        chances = np.vstack([np.where(classes == first, 1, chances), others])
        offsets = np.log(np.maximum(chances, LEAST_CHANCE))
        offsets[:-1][classes == UNKNOWN] = -np.inf
        padded = np.vstack([classes, np.full(len(first), UNKNOWN)])
        return classes, Choices(offsets, self._features(padded, inputs))

    def _features(self, classes: Ints, inputs: Inputs) -> sparse.csr_array:
        """In the order of `_prior`. Most describe the first model's vote, and are 0 for others."""
        votes, ratios, forecast = inputs.votes, inputs.ratios, inputs.forecast
        is_named = classes != UNKNOWN
        is_voted = (classes[:, :, None] == votes.classes) & is_named[:, :, None]
        share = is_voted.sum(axis=2) / np.maximum((votes.classes != UNKNOWN).sum(axis=1), 1)
        has_forecast = forecast.classes[:, 0] != UNKNOWN
        is_unseen = is_named & has_forecast & (self._first_seen[classes] >= forecast.seen)
        otherwise = forecast.odds.min(axis=1) - has_forecast
        odds = _looked_up(classes, forecast.classes, forecast.odds, otherwise)
        # Of a class that no answer has shown, the default learner knows nothing.
        odds = np.where(is_unseen, 0, np.maximum(odds, LEAST_LOG_ODDS))
        studied = _looked_up(classes, ratios.classes, ratios.values[:, :-1], ratios.values[:, -1])
        shared = odds, is_unseen, share, share * ~has_forecast, studied * self._is_studied[classes]
        general = np.stack(shared, axis=2).reshape(classes.size, -1)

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


def _mixing_share(stacked: Floats, tempered: Floats, student: Student) -> float:
    """The posterior mean of the second forecast's share, from their chances of each answer."""
    flips = 1 - student.shares @ student.stack.transitions.diagonal()
    mean = SYSTEMATIC[1] + (SYSTEMATIC[0] - SYSTEMATIC[1]) * np.exp(-flips / FLIPS)
    shares = np.geomspace(1e-4, 0.9, 50)
    likelihood = np.log(stacked + shares[:, None] * (tempered - stacked)).sum(axis=1)
    return float(softmax(likelihood - shares / mean + np.log(shares)) @ shares)


def _looked_up(classes: Ints, listed: Ints, values: Floats, otherwise: Floats) -> Floats:
    """For `classes` (candidates × rows): the value that the row lists for it, or `otherwise`."""
    found = np.tile(otherwise, (len(classes), 1))
    for contender, value in zip(listed.T, values.T, strict=True):
        found = np.where((classes != UNKNOWN) & (classes == contender), value, found)
    return found


def _prior(models: int, size: int, classes: int, student: Student | None) -> tuple[Floats, Floats]:
    """`PRIOR`, then each predicted class's intercept and slope, and each model's own weight."""
    means, spreads = np.array(list(PRIOR.values())).T
    # The more classes, the fewer answers each has, so the more they are pooled.
    level = 0.4 + 1.6 / classes
    own = np.repeat([level, level / 3, models**-0.25], [size, size, models])
    means, spreads = np.append(means, 0 * own), np.append(spreads, own)
    if student is not None:
        # The student reads the same features as the default learner, and has many more labels.
        means[0] *= 1 - student.skill
        odds = logit(np.clip(student.precision, *PRECISION)) - PRIOR["votes"][0]
        means[len(PRIOR) + student.classes] = min(1, 2 * student.skill) * odds
    return means, spreads


def _distinct(classes: Ints) -> Ints:
    """From rows × candidates to candidates × rows, each class once and `UNKNOWN` last."""
    classes = -np.sort(-classes, axis=1)
    classes[:, 1:][classes[:, 1:] == classes[:, :-1]] = UNKNOWN
    classes = -np.sort(-classes, axis=1)
    return np.ascontiguousarray(classes[:, : (classes != UNKNOWN).sum(axis=1).max()].T)
