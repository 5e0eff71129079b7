"""Class balance, error, and whether the features say anything, each for the whole pool."""

from dataclasses import astuple

import numpy as np
from scipy import stats
from scipy.special import softmax

from askless.base.arrays import Floats, Ints
from askless.forecast.calibration import COVERAGE
from askless.forecast.snapshot import Snapshot
from askless.lab.diagnosis.findings import Estimate
from askless.lab.diagnosis.holdout import Holdout, Observed

Z = float(stats.norm.ppf((1 + COVERAGE) / 2))
# Models that rank rows less well than this save next to no questions. SURE is in standard errors.
USEFUL_AUC, SURE = 0.75, 2.5
# A young search's count of what it has missed is often off threefold (this is the spread of its
# logarithm), and its count of what it predicts by this factor.
MISSED_SPREAD, PREDICTED_SPREAD = 1.3, 1.25


def balance(observed: Observed, answers: Ints) -> list[Estimate]:
    """Each class's share. The holdout shows what the rows predicted as each class really are."""
    counts, holdout, classes = observed.counts, observed.holdout, len(observed.counts)
    labels = observed.belief.labels
    shares: Floats = np.bincount(labels, minlength=classes) / len(labels)
    tallies = np.zeros((classes, classes))
    if holdout is not None:
        shares = holdout.shares
        np.add.at(tallies, (holdout.belief.labels, holdout.answers), 1)
    # Before the holdout, a prediction counts as right, give or take the models' own risk.
    risk = observed.risks.mean()
    tallies += 2 * ((1 - risk) * np.eye(classes) + risk * counts / counts.sum())
    sizes = tallies.sum(axis=1, keepdims=True)
    mean = shares @ (tallies / sizes)
    chances = (tallies + 1 / classes) / (sizes + 1)  # a mistake not yet seen may still happen
    slack = Z * np.sqrt(shares**2 @ (chances * (1 - chances) / (sizes + 1)))
    ends = np.clip([mean, mean - slack, mean + slack], 0, 1)
    labelled = np.bincount(answers[answers >= 0], minlength=classes)
    whole = (labelled + observed.free * ends) / (labelled.sum() + observed.free)
    return [Estimate(*column) for column in whole.T.tolist()]


def error(observed: Observed) -> Estimate:
    """The share of unasked rows that the models get wrong; measured, if there was a holdout."""
    if (holdout := observed.holdout) is None:
        doubt = observed.belief.doubt
        wrong = observed.calibration.count(doubt, np.ones(len(doubt)))
        return Estimate(*(count / len(doubt) for count in astuple(wrong)))
    return proportion(holdout.wrong, len(holdout.answers))


def proportion(count: int, total: int) -> Estimate:
    test = stats.binomtest(count, total)
    low, high = test.proportion_ci(COVERAGE, "wilson")
    return Estimate(float(test.statistic), float(low), float(high))


def positives(observed: Observed, snapshot: Snapshot) -> Estimate:
    """Those found, those predicted, and those missed, of which the random rows show the number."""
    belief, positive = observed.belief, snapshot.evidence.positive
    weight, is_missed = observed.free / len(belief.labels), belief.labels != positive
    predicted = weight * snapshot.faults.risk(belief.sought[~is_missed]).sum()
    expected = snapshot.count_faults(belief.sought[is_missed], np.full(is_missed.sum(), weight))
    others = max(1, weight * is_missed.sum())
    missed = np.geomspace(0.1, others, 300)
    logs = stats.norm.logpdf(np.log(missed / max(expected.likely, 1)), scale=MISSED_SPREAD)
    if (holdout := observed.holdout) is not None:
        answers = holdout.answers[holdout.belief.labels != positive]
        logs += stats.binom.logpmf((answers == positive).sum(), len(answers), missed / (others + 1))
    ends = np.interp(
        [0.5, (1 - COVERAGE) / 2, (1 + COVERAGE) / 2], np.cumsum(softmax(logs)), missed
    )
    ends += predicted * np.array([1, 1 / PREDICTED_SPREAD, PREDICTED_SPREAD])
    return Estimate(*(observed.counts[positive] + np.minimum(ends, observed.free)).tolist())


def is_chance_level(holdout: Holdout) -> bool:
    """Whether the holdout shows that the models know next to nothing. A small one never does.

    Mistakes alone would not do: a model that finds a rare class may still make more of them than
    one that never names it. So the test is how well each class's rows are ranked.
    """
    answers, labels, doubt = holdout.answers, holdout.belief.labels, holdout.belief.doubt
    classes, sizes = np.unique(answers, return_counts=True)
    if len(classes) < 2:
        return False
    count, areas = len(answers), []
    for code, size in zip(classes, sizes, strict=True):
        ranks = stats.rankdata(np.where(labels == code, 1 - doubt, doubt / (len(classes) - 1)))
        areas.append((ranks[answers == code].mean() - (size + 1) / 2) / (count - size))
    auc, fewer = np.average(areas, weights=sizes), min(count - sizes.max(), count / 2)
    chance_spread = np.sqrt((count + 1) / (12 * fewer * (count - fewer)))
    lucky_hits = (labels[:, None] == answers).mean()
    beats_luck = stats.binom.sf(count - holdout.wrong - 1, count, lucky_hits) < stats.norm.sf(SURE)
    ranks_badly = auc < min(USEFUL_AUC - Z * chance_spread, 0.5 + SURE * chance_spread)
    return bool(ranks_badly and not beats_luck)
