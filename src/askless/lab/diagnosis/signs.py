"""Class balance, error, and whether the features say anything, each for the whole pool."""

import numpy as np
from scipy import stats

from askless.base.arrays import Floats, Ints
from askless.lab.diagnosis.findings import Estimate
from askless.lab.diagnosis.reading import Reading, Trial

COVERAGE = 0.9
Z = float(stats.norm.ppf((1 + COVERAGE) / 2))
# Models that rank rows less well than this save next to no questions.
USEFUL_AUC, SURE = 0.75, 2.5


def balance(reading: Reading, answers: Ints) -> list[Estimate]:
    """Each class's share. The trial shows what the rows predicted as each class really are."""
    counts, trial, classes = reading.counts, reading.trial, len(reading.counts)
    labels = reading.belief.labels
    shares: Floats = np.bincount(labels, minlength=classes) / len(labels)
    tallies = np.zeros((classes, classes))
    if trial is not None:
        shares = trial.shares
        np.add.at(tallies, (trial.belief.labels, trial.answers), 1)
    # Before the trial, a prediction counts as right, give or take the models' own risk.
    risk = reading.risks.mean()
    tallies += 2 * ((1 - risk) * np.eye(classes) + risk * counts / counts.sum())
    sizes = tallies.sum(axis=1, keepdims=True)
    mean = shares @ (tallies / sizes)
    chances = (tallies + 1 / classes) / (sizes + 1)  # a mistake not yet seen may still happen
    slack = Z * np.sqrt(shares**2 @ (chances * (1 - chances) / (sizes + 1)))
    ends = np.clip([mean, mean - slack, mean + slack], 0, 1)
    labelled = np.bincount(answers[answers >= 0], minlength=classes)
    whole = (labelled + reading.free * ends) / (labelled.sum() + reading.free)
    return [Estimate(*column) for column in whole.T.tolist()]


def error(reading: Reading) -> Estimate:
    """The share of unasked rows that the models get wrong; measured, if there was a trial."""
    if (trial := reading.trial) is None:
        errors = reading.calibration.scenarios(reading.belief.doubt).mean(axis=1)
        low, high = np.quantile(errors, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]).tolist()
        return Estimate(float(errors.mean()), low, high)
    test = stats.binomtest(trial.wrong, len(trial.answers))
    low, high = test.proportion_ci(COVERAGE, "wilson")
    return Estimate(float(test.statistic), float(low), float(high))


def is_guesswork(trial: Trial) -> bool:
    """Whether the trial shows that the models know next to nothing. Too small a one shows nothing.

    Mistakes alone would not do: a model that finds a rare class may still make more of them than
    one that never names it. So the test is how well each class's rows are ranked.
    """
    answers, labels, doubt = trial.answers, trial.belief.labels, trial.belief.doubt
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
    beats_luck = stats.binom.sf(count - trial.wrong - 1, count, lucky_hits) < stats.norm.sf(SURE)
    ranks_badly = auc < min(USEFUL_AUC - Z * chance_spread, 0.5 + SURE * chance_spread)
    return bool(ranks_badly and not beats_luck)
