"""The arithmetic under the certificate, against independent references."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from askless.base.randomness import coins
from askless.certify import ladder, sample
from askless.certify.delta import share_of_delta
from askless.forecast import cost
from askless.forecast.calibration import calibrate


@pytest.mark.parametrize(("allowed", "rungs", "scale"), [(100, 17, 0.1052), (500, 50, 0.03328)])
def test_reference_scales(allowed, rungs, scale):
    assert ladder.smallest_scale(allowed, rungs, 0.5, 0.05) == pytest.approx(scale, rel=5e-4)


@given(st.integers(1, 3000), st.integers(1, 60), st.sampled_from([0.5, 0.05, 1e-6]))
def test_a_flat_ladder_spends_delta_as_a_negative_binomial_says(allowed, rungs, delta):
    rates = ladder.rates_for(ladder.smallest_scale(allowed, rungs, 0, delta), rungs, 0)
    assert 0.99 * delta < stats.nbinom.sf(allowed, rungs, rates[0]) <= delta * (1 + 1e-6)


@given(st.integers(0, 2**32), st.integers(1, 6))
def test_climbing_at_once_matches_a_walk_row_by_row(seed, rungs):
    rng = np.random.default_rng(seed)
    rates, flips, faults = np.sort(rng.random(rungs)), rng.random(60), rng.random(60) < 0.3
    rung, expected = 0, []
    for flip, fault in zip(flips, faults, strict=True):
        expected.append(rung == rungs or flip < rates[rung])
        rung += bool(expected[-1] and fault and rung < rungs)
    asked, caught = ladder.climb(rates, flips, faults)
    assert (asked.tolist(), caught) == (expected, rung)
    known_so_far = faults & (rng.random(60) < 0.5)
    assert not (ladder.climb(rates, flips, known_so_far)[0] & ~asked).any()


@given(st.integers(1, 60), st.data())
def test_the_sample_bound_is_valid_and_tight(rows, data):
    size, faults = data.draw(st.integers(0, rows)), data.draw(st.integers(0, rows))
    found = np.arange(size + 1)
    bounds = np.array([sample.most_faults(rows, size, int(n), 0.1) for n in found])
    assert stats.hypergeom.pmf(found, rows, faults, size)[bounds < faults].sum() <= 0.1 + 1e-9
    assert (stats.hypergeom.cdf(found, rows, bounds, size) > 0.1).all()


def test_coins_are_uniform_independent_and_the_same_in_every_release():
    keys = (0, 1, 0, 0), (1, 1, 0, 0), (0, 2, 0, 0), (0, 1, 1, 0), (0, 1, 0, 1)
    flips = np.array(
        [
            coins(*key, np.arange(20_000) + start, np.full(20_000, label))
            for *key, start, label in keys
        ]
    )
    assert stats.kstest(flips.ravel(), "uniform").pvalue > 0.001
    assert np.abs(np.corrcoef(flips) - np.eye(5)).max() < 0.03
    assert coins(0, 1, np.arange(2), np.arange(2)).tolist() == [
        0.009300408913878844,
        0.015495995091836412,
    ]


def test_later_claims_add_little_to_delta():
    assert sum(share_of_delta(0.95, number) for number in range(1, 18)) < 0.0701


def test_the_forecast_of_a_ladders_cost_matches_real_walks():
    rng = np.random.default_rng(0)
    risks = np.linspace(0, 1, 5000) ** 8 / 4
    rates = ladder.rates_for(ladder.smallest_scale(200, 20, 0.5, 0.05), 20, 0.5)
    real = [
        ladder.climb(rates, rng.random(5000), rng.random(5000) < risks)[0].sum() for _ in range(300)
    ]
    walk = cost.Walk.through(np.tile(risks, (cost.SCENARIOS, 1)), 1)
    assert walk.costs(cost.Ladders([rates])).mean() == pytest.approx(np.mean(real), rel=0.06)


def test_a_million_clean_rows_cost_a_few_hundred_questions():
    walk = cost.Walk.through(np.full((cost.SCENARIOS, 1000), 5e-4), 1000)
    assert 150 < cost.cheapest(walk, 20_000, 0.05)[0] < 400


def test_calibration_learns_how_far_doubts_are_off():
    rng = np.random.default_rng(0)
    doubt = rng.random(4000) ** 3 / 2
    faulty = rng.random(4000) < doubt**0.7 / 1.25
    risk = calibrate(doubt, faulty, np.ones(4000)).risk(doubt)
    assert risk.sum() == pytest.approx(faulty.sum(), rel=0.08)
    assert doubt.sum() < 0.8 * faulty.sum()
