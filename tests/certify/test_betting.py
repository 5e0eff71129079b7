"""The intervals cover, whatever the forecast and the chances, and not by being wide."""

from functools import cache

import numpy as np
import pytest
from scipy.stats import beta, binom

from askless.certify.betting import Estimates, lower_bounds, lower_ratios, shortfall
from askless.goals.measure.draws import draw
from askless.goals.measure.sample import Counts, Sample, differences, recalls, shares
from askless.goals.measure.sets import Sets
from askless.schema.questions import SKIPPED
from askless.schema.records import Drawn, Surveyed
from askless.store.survey import Survey

ROWS, RUNS, DELTA = 2000, 150, 0.05
CASES = ["rare class", "small group", "hidden errors", "random oracle"]


def _case(name):
    """The truth, the forecast of class 1, the weights, and each row's group and prediction."""
    rng = np.random.default_rng(1)
    forecast = rng.random(ROWS)
    truth, group = rng.random(ROWS) < forecast, np.zeros(ROWS, int)
    match name:
        case "rare class":
            forecast = forecast / 12
            truth = rng.random(ROWS) < forecast
        case "small group":
            group[200:] = 1
        case "hidden errors":  # a fifth of the rows that are surest to be 0 are 1
            forecast = np.where(forecast < 0.5, 0.002, forecast)
            truth = rng.random(ROWS) < np.where(forecast < 0.5, 0.2, forecast)
        case "random oracle":
            truth = rng.random(ROWS) < 0.4
    weights = np.maximum(np.sqrt(forecast * (1 - forecast)), 0.15)
    weights[group == 0] *= 4
    parts = np.column_stack([group, forecast > 0.6] if name == "random oracle" else [group])
    return truth.astype(int), forecast, weights, parts


def _sample(case, seed, answers=None, sizes=(120, 80)):
    truth, chance, weights, parts = case
    rng, sets = np.random.default_rng(seed), Sets(parts, parts[:, 0].max() + 1, np.arange(2))
    rows, rounds, table = np.arange(30, ROWS), [], np.column_stack([1 - chance, chance, 0 * chance])
    for number, size in enumerate(sizes):
        fields = draw(sets, rounds, rows, rng.random(len(rows)), size, weights, table.__getitem__)
        unused = dict.fromkeys(["margin", "is_final", "contenders", "log_chances", "seen"])
        rounds.append(Drawn(**fields, **unused, horizon=sum(sizes[number:])))
        rows = np.setdiff1d(rows, fields["rows"])[5:]  # five more are asked outright
    answers = (truth if answers is None else answers).copy()
    answers[rows] = -1
    claim = Surveyed(1, DELTA, 0.95, 0.03, [None] * sets.groups, ["model"], [0, 1], parts)
    return Sample(Survey(claim, rounds), answers, np.arange(2), np.arange(2))


@cache
def _runs(name):
    case = _case(name)
    return case, [_sample(case, seed) for seed in range(RUNS)]


def _counts(samples, number):
    """Class 1's count in each run, side by side."""
    return Counts.beside([sample.counts(number)[[1]] for sample in samples])


def _covers(true, bounds, narrowed=0.0):
    """Whether the intervals miss no more often than chance explains."""
    _, low, high = bounds
    cut = narrowed * (high - low) / 2
    misses = np.sum((true < low + cut - 1e-12) | (true > high - cut + 1e-12))
    return misses <= binom.ppf(0.99, len(low), DELTA)


@cache
def _shares(name):
    (truth, _, _, parts), samples = _runs(name)
    return np.full(RUNS, truth[parts[:, 0] == 0].mean()), shares(_counts(samples, 0), DELTA)


@pytest.mark.parametrize("name", CASES)
def test_shares_are_covered(name):
    assert _covers(*_shares(name))


def test_that_test_fails_on_intervals_narrowed_by_a_third():
    true, bounds = map(np.hstack, zip(*map(_shares, CASES), strict=True))
    assert _covers(true, bounds)
    assert not _covers(true, bounds, narrowed=1 / 3)


def test_differences_are_covered():
    (truth, _, _, parts), samples = _runs("small group")
    true = truth[parts[:, 0] == 0].mean() - truth[parts[:, 0] == 1].mean()
    bounds = differences(_counts(samples, 0), _counts(samples, 1), DELTA)
    assert _covers(true, bounds)
    assert not _covers(true + 0.12, bounds)


def test_recall_is_covered():
    (truth, _, _, parts), samples = _runs("random oracle")
    bounds = recalls(_counts(samples[:50], 1), _counts(samples[:50], 2), DELTA)
    assert _covers(parts[truth == 1, 1].mean(), bounds)
    assert not _covers(parts[truth == 1, 1].mean(), bounds, narrowed=1 / 2)


def test_skips_count_both_ways():
    case = truth, *_ = _case("random oracle")
    is_skipped = np.arange(ROWS) % 5 == 0
    answers = np.where(is_skipped, SKIPPED, truth)
    counts = _counts([_sample(case, seed, answers) for seed in range(20)], 0)
    value, low, high = shares(counts, DELTA)
    assert np.sum(low > np.where(is_skipped, 0, truth).mean()) <= 3
    assert np.sum(high < np.where(is_skipped, 1, truth).mean()) <= 3
    assert value.mean() == pytest.approx(truth[~is_skipped].mean(), abs=0.04)


def test_estimates_are_unbiased_and_within_their_stated_range():
    (truth, *_), samples = _runs("hidden errors")
    draws = _counts(samples, 0).least
    assert (draws.residual >= -draws.drop * (1 + 1e-9)).all()
    assert (draws.residual <= draws.rise * (1 + 1e-9)).all()
    estimates = draws.forecast + draws.residual
    assert abs(estimates.mean() - truth.sum()) < 4 * estimates.std() / np.sqrt(estimates.size)


def _coin_flips(heads, chance):
    """Plain draws with replacement, a column for each run."""
    ones, left = np.ones(heads.shape), np.arange(len(heads), 0, -1)[:, None]
    variance = chance * (1 - chance) * ones
    drop, rise = chance * ones, (1 - chance) * ones
    return Estimates(chance * ones, heads - chance, drop, rise, variance, variance * left)


def test_a_plain_sample_is_bounded_about_as_tightly_as_by_clopper_and_pearson():
    heads = np.random.default_rng(0).random((300, 50)) < 0.3
    ours = lower_bounds(_coin_flips(heads, 0.3), np.zeros(50), np.ones(50), 0.025)
    theirs = beta.ppf(0.025, heads.sum(axis=0), 301 - heads.sum(axis=0))
    means = heads.mean(axis=0)
    assert (means - ours).mean() < 1.07 * (means - theirs).mean()


def test_no_bettor_gains_against_a_true_candidate():
    """Over all sequences of 12 flips, so exactly. The forecast and the variance are far off."""
    heads = (np.arange(2**12) >> np.arange(12)[:, None]) % 2
    chances = np.where(heads, 0.3, 0.7).prod(axis=0)
    for guess in (0.02, 0.3, 0.9):
        left = shortfall(_coin_flips(heads, guess), np.full((2**12, 1), 0.3), DELTA)[:, 0]
        assert 0.5 * DELTA < chances @ np.exp(-left) <= DELTA * (1 + 1e-9)


def test_rejection_is_monotone_in_the_candidate():
    """The search for the bound relies on it."""
    heads = np.random.default_rng(0).random((60, 40)) < 0.2
    candidates = np.tile(np.linspace(-0.1, 1, 300), (40, 1))
    for guess in (0.01, 0.2, 0.95):
        left = shortfall(_coin_flips(heads, guess), candidates, DELTA)
        assert (np.diff(left, axis=1) >= -1e-6).all()
        assert (left[:, 0] == 0).any()


def test_without_draws_nothing_is_ruled_out():
    none = _coin_flips(np.zeros((0, 1)), 0.5)
    assert lower_bounds(none, np.array([3.0]), np.array([9.0]), DELTA).tolist() == [3]
    assert lower_ratios(none, none, DELTA).tolist() == [0]
