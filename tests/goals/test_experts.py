"""The numerics of a pick, against brute force and against their promises."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import binom

from askless.base.randomness import shuffle
from askless.goals.pick import online, stacking
from askless.goals.pick.contention import Contention, compactness, contested
from askless.goals.pick.duel import most_ahead, wins
from askless.goals.pick.voters import Voters
from askless.models.hedge import Hedge, regret_bound
from askless.schema.questions import SKIPPED, UNKNOWN


def thresholds(rows=6000, models=41, noise=0.001, seed=0):
    """Sorted by value, and so by class."""
    values = np.linspace(0, 1, rows)
    truth = (values > 0.6) ^ (np.random.default_rng(seed).random(rows) < noise)
    return (values[:, None] > np.linspace(0, 1, models)).astype(int), truth.astype(int)


@pytest.mark.parametrize("seed", range(12))
def test_zeta_and_distances_match_brute_force(seed):
    rng = np.random.default_rng(seed)
    votes = rng.integers(-1, 2 + seed, size=(70, 1)).repeat(6, axis=1)
    votes = np.where(
        rng.random(votes.shape) < rng.random(6) / 2, rng.integers(-1, 3, (70, 6)), votes
    )
    votes = np.column_stack([votes, votes[:, 0]])
    contention, same = Contention(votes), votes[:, :, None] == votes[:, None]
    assert np.array_equal(contention.distances, (~same).sum(axis=0))
    assert np.array_equal(contention.agreement, (same & (votes >= 0)[:, None]).sum(axis=0))
    sets = (list(s) for size in range(2, 7) for s in combinations(contention.distinct, size))
    zeta = max(
        contested(votes[:, s]).sum() / contention.distances[np.ix_(s, s)].max() for s in sets
    )
    low, high = compactness(votes)
    assert low <= zeta <= high <= 2 * low


def test_hedge_forecasts_before_it_sees_the_label():
    hedge = Hedge(2, mistakes=1)
    hedge.update(np.array([0.0, 1.0]))
    assert hedge.loss == 0.5
    assert hedge.weights[0] / hedge.weights[1] == pytest.approx(1 + np.sqrt(2 * np.log(2)))


@pytest.mark.parametrize("mistakes", [None, 200])
def test_hedge_keeps_its_bound_where_following_the_leader_does_not(mistakes):
    hedge = Hedge(2, mistakes)
    hedge.update(np.array([0.5, 0]))
    for turn in range(399):
        hedge.update(np.eye(2)[1 - turn % 2])
    assert 0 < hedge.loss - hedge.losses.min() <= regret_bound(200, 2)


@pytest.mark.parametrize("is_told", [True, False])
@pytest.mark.parametrize(
    ("method", "most"), [("hedge", 6000), ("race", 150), ("active-hedge", 3500)]
)
def test_online_methods_keep_hedges_bound_on_sorted_rows(method, most, is_told):
    votes, truth = thresholds()
    errors = (votes != truth[:, None]).sum(axis=0)
    mistakes = errors.min() if is_told else None
    run = online.start(method, Contention(votes), np.random.default_rng(0), mistakes=mistakes)
    run.advance(truth)
    assert run.leader == errors.argmin()
    assert len(run.rows) == len(set(run.rows)) <= most
    assert 0 < run.regret(truth) <= regret_bound(errors.min(), 41)
    assert run.regret_against(run.leader) == pytest.approx(run.regret(truth))
    assert not contested(np.delete(votes, run.rows, axis=0)[:, run.alive]).any()


def test_active_hedge_doubles_a_guess_that_is_too_low():
    votes, truth = thresholds(noise=0.2)
    run = online.start("active-hedge", Contention(votes), np.random.default_rng(0))
    run.advance(truth)
    assert run.mistakes >= 1024
    assert (votes != truth[:, None]).sum(axis=0).argmin() in run.alive


def test_race_rarely_drops_the_best_of_a_near_tie():
    votes, truth = np.tile([0, 1], (61, 1)), np.arange(61) % 2
    contention, lost = Contention(votes), 0
    for seed in range(150):
        race = online.start("race", contention, np.random.default_rng(seed), delta=0.2)
        race.advance(truth)
        lost += race.leader != 0
    assert 0 < lost <= binom.ppf(0.999, 150, 0.2)


@pytest.mark.parametrize("ties", [0, 300])
def test_the_bet_is_won_at_the_boundary_no_more_often_than_its_level(ties):
    scores = np.repeat([1, -1, 0], [211, 200, ties])
    rng, runs = np.random.default_rng(0), 1500
    orders = [scores[shuffle(rng, len(scores))] for _ in range(runs)]
    limit = binom.ppf(0.999, runs, 0.05)
    assert 20 < sum(wins(order, len(scores), 11, 0.05) for order in orders) <= limit
    assert sum(wins(order, len(scores), 11, 0.15) for order in orders) > limit


def test_a_skip_goes_to_the_rival_unless_it_abstained():
    votes = np.array([[0, 1, -1], [0, 1, 0], [0, 1, 1], [1, 1, 0]])
    answers = np.array([SKIPPED, 0, UNKNOWN, SKIPPED])
    assert most_ahead(Contention(votes), answers, 0).tolist() == [0, 1, 2]


def test_the_stack_is_exact_once_every_row_is_labelled():
    rng = np.random.default_rng(0)
    votes, truth = rng.integers(-1, 3, (80, 5)), rng.integers(4, size=80)
    stack = stacking.Stack(Voters(Contention(votes)), np.arange(80), truth)
    assert stack.ahead == pytest.approx((votes == truth[:, None]).sum(axis=0))
    assert not stack.covariance.any()


def test_a_batch_does_not_ask_one_thing_many_times():
    votes = np.repeat([[0, 1, 1], [1, 0, 1], [1, 1, 0]], 50, axis=0)
    stack = stacking.Stack(Voters(Contention(votes)), np.zeros(0, int), np.zeros(0, int))
    rows = stack.choose(stacking.Cells.of(votes, np.arange(150)), np.arange(150), 6)
    assert len(set(rows)) == 6
    assert set(rows // 50) == {0, 1, 2}
