"""Each row's chance of each class: the learner's forecast, calibrated on earlier answers.

The calibration is a multinomial logit with an intercept for each class, and for each class in each
group. It is fitted to forecasts that were made before their answers. Where the learner knows
nothing, it falls back to each group's class frequencies, and the draws to a plain sample.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from askless.base.arrays import Floats, Ints
from askless.learners.ensemble.memos import CONTENDERS
from askless.learners.protocol import Contenders
from askless.schema.questions import UNKNOWN
from askless.store.state import State

# The prior mean and spread of a contender's weights: of its log chance, its chance, the log chance
# that no contender is right, and a constant.
SLOPES, SLOPE_SPREADS = np.array([0.7, 0.0, -0.7, 0.0]), np.array([0.4, 1.5, 0.4, 1.0])
CLASS_SPREAD, GROUP_SPREAD = 1.0, 0.5
# After n answers, a class that the learner rules out is still given a chance of about this over n.
RULED_OUT = 0.3
# Bets on too sure a forecast lose much, and those on too humble a one little. So after n answers,
# a share (HUMILITY / (n + HUMILITY)) ** 2 of each forecast is spread evenly: half of it over the
# contenders, and half over all classes.
HUMILITY = 20


def no_contenders(rows: int) -> Contenders:
    return Contenders(np.full((rows, 1), UNKNOWN), np.zeros((rows, 1)))


@dataclass(frozen=True)
class Calibration:
    """`intercepts` is groups by classes. The last class stands for any that is yet to come."""

    slopes: Floats
    intercepts: Floats
    seen: int

    def __call__(self, contenders: Contenders, groups: Ints) -> Floats:
        """Rows by classes."""
        odds = softmax(self.intercepts, axis=1)[groups]
        rows, places = np.nonzero(contenders.classes >= 0)
        scores = _features(contenders, self.seen)[rows, places] @ self.slopes
        odds[rows, contenders.classes[rows, places]] *= np.exp(scores)
        even = (HUMILITY / (self.seen + HUMILITY)) ** 2
        odds *= (1 - even) / odds.sum(axis=1, keepdims=True)
        named = np.bincount(rows, minlength=len(odds))
        odds[rows, contenders.classes[rows, places]] += even / 2 / named[rows]
        odds += np.where(named, even / 2, even)[:, None] / odds.shape[1]
        return np.asarray(odds)


def _features(contenders: Contenders, seen: int) -> Floats:
    """Rows by contenders by features. They are all 0 for a class that is no contender."""
    chances = np.where(contenders.classes >= 0, np.exp(contenders.log_chances, dtype=float), 0)
    others = np.broadcast_to(np.maximum(1 - chances.sum(axis=1, keepdims=True), 0), chances.shape)
    own, rest = np.log1p(np.array([chances, others]) * (seen + 10) / RULED_OUT)
    return np.stack([own, chances, rest, np.ones(chances.shape)], axis=2)


def calibrate(state: State, seen: int) -> Calibration:
    """After `seen` answers. Older forecasts, of a weaker model, count for less."""
    rounds = [drawn for survey in state.surveys for drawn in survey.rounds]
    answers, claim = state.answers, state.surveys[-1].claim
    shape = len(claim.groups), max(2, len(state.classes.labels) + 1)
    # The chance that no contender is right is shared among all the other classes.
    prior = SLOPES + np.array([0, 0, 0, np.log(max(1, (shape[1] - CONTENDERS) / 2))])
    if not rounds:
        return Calibration(prior, np.zeros(shape), seen)
    rows = np.concatenate([drawn.rows for drawn in rounds])
    lengths = [len(drawn.rows) for drawn in rounds]
    relevance = np.repeat([min(1, (d.seen + 10) / (seen + 10)) for d in rounds], lengths)
    relevance, labels = relevance * (answers[rows] >= 0), np.maximum(answers[rows], 0)
    features, lines, classes = [], [], []
    for start, drawn in zip(np.cumsum([0, *lengths]), rounds, strict=False):
        named = np.nonzero(drawn.contenders >= 0)
        past = Contenders(drawn.contenders, drawn.log_chances)
        features.append(_features(past, drawn.seen)[named])
        lines.append(start + named[0])
        classes.append(state.classes.current(drawn.contenders[named]))
    inputs, cells = np.vstack(features), (np.concatenate(lines), np.concatenate(classes))
    members, answered = claim.parts[rows, 0], (np.arange(len(rows)), labels)

    def unpack(standard: Floats) -> tuple[Floats, Floats]:
        slopes, common, own = np.split(standard, [len(SLOPES), len(SLOPES) + shape[1]])
        intercepts = CLASS_SPREAD * common + GROUP_SPREAD * own.reshape(shape)
        return prior + SLOPE_SPREADS * slopes, intercepts

    def loss(standard: Floats) -> tuple[float, Floats]:
        slopes, intercepts = unpack(standard)
        scores = intercepts[members]
        scores[cells] += inputs @ slopes
        logs = log_softmax(scores, axis=1)
        errors = np.exp(logs) * relevance[:, None]
        errors[answered] -= relevance
        by_group = np.zeros(shape)
        np.add.at(by_group, members, errors)
        by_slope, by_class = errors[cells] @ inputs, by_group.sum(axis=0)
        parts = SLOPE_SPREADS * by_slope, CLASS_SPREAD * by_class, GROUP_SPREAD * by_group.ravel()
        return standard @ standard / 2 - relevance @ logs[answered], standard + np.hstack(parts)

    start = np.zeros(len(SLOPES) + shape[1] * (1 + shape[0]))
    fitted = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6})
    return Calibration(*unpack(fitted.x), seen)
