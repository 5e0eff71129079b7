"""Forced rows, conflicts and posteriors, against a list of every hypothesis."""

from itertools import combinations_with_replacement, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askless.shapes.box import Box
from askless.shapes.intervals import Interval, Intervals
from askless.shapes.noisy import NoisyInterval, NoisyThreshold
from askless.shapes.posterior import PRIOR, RATES, Tally, interval_posterior, threshold_posterior
from askless.shapes.protocol import Labelled
from askless.shapes.threshold import Threshold
from askless.shapes.tree import Tree


def thresholds(points):
    above = points[:, 0] >= np.r_[np.unique(points), np.inf][:, None]
    return np.vstack([above, ~above])


def boxes(points):
    sides = [
        [(low <= x) & (x <= high) for low, high in combinations_with_replacement(np.unique(x), 2)]
        for x in points.T
    ]
    return np.array([np.zeros(len(points), bool), *(np.all(s, axis=0) for s in product(*sides))])


def anything(points):
    distinct, places = np.unique(points, axis=0, return_inverse=True)
    return np.array(list(product([False, True], repeat=len(distinct))))[:, places.ravel()]


def fitting(hypotheses, facts):
    facts = [fact for fact in facts if fact.positive is not None]
    labels = hypotheses[:, [fact.row for fact in facts]]
    return hypotheses[(labels == [fact.positive for fact in facts]).all(axis=1)]


@pytest.mark.parametrize(
    ("shape", "family", "columns", "values"),
    [
        (Threshold, thresholds, 1, 8),
        (NoisyThreshold, thresholds, 1, 8),
        (Interval, boxes, 1, 8),
        (NoisyInterval, boxes, 1, 8),
        (Intervals, anything, 1, 8),
        (Box, boxes, 2, 5),
        (Box, boxes, 3, 3),
        (Tree, anything, 2, 3),
    ],
)
@settings(derandomize=True, deadline=None, max_examples=80, database=None)
@given(seed=st.integers(0, 2**32), rows=st.integers(1, 14), wrong=st.sampled_from([0, 0.3]))
def test_inference_matches_brute_force(shape, family, columns, values, seed, rows, wrong):
    rng = np.random.default_rng(seed)
    points = rng.integers(values, size=(rows, columns)).astype(float)
    hypotheses = family(points)
    truth = rng.choice(np.unique(hypotheses, axis=0)) ^ (rng.random(rows) < wrong)
    answers = np.where(rng.random(rows) < 0.15, None, truth)
    facts = [Labelled(row, answers[row]) for row in rng.permutation(rows)[: rng.integers(rows + 1)]]
    running = shape(points, 0)
    solution = [running.solve(facts[:count]) for count in range(len(facts) + 1)][-1]
    left, noisy = fitting(hypotheses, facts), shape in (NoisyThreshold, NoisyInterval)
    positive = solution.judge(points)[0]
    if len(left):
        assert not solution.conflict
        assert (solution.forced() == (left == left[0]).all(axis=0)).all()
        assert (left == positive).all(axis=1).any()
        assert noisy or not solution.forced()[list(solution.question)].any()
    elif noisy:
        assert not solution.forced().any()
        assert (hypotheses == positive).all(axis=1).any()
    else:
        assert 2 <= len(solution.conflict) <= 2 * columns + 1
        assert not len(fitting(hypotheses, [facts[place] for place in solution.conflict]))


@pytest.mark.parametrize(
    ("posterior", "family"), [(threshold_posterior, thresholds), (interval_posterior, boxes)]
)
@pytest.mark.parametrize("count", [0, 1, 4, 15])
def test_posterior_matches_brute_force(posterior, family, count):
    rng, sites = np.random.default_rng(count), np.arange(15)
    marks, (ups, downs) = np.sort(rng.permutation(15)[:count]), rng.integers(3, size=(2, count))
    hypotheses = family(sites[:, None])
    errors = np.where(hypotheses[:, marks], downs, ups).sum(axis=1)
    weights = (PRIOR * RATES**errors * (1 - RATES) ** ((ups + downs).sum() - errors)).sum(axis=0)
    chances = posterior(Tally(marks, ups, downs, 15)).chance(sites)
    assert chances == pytest.approx(weights @ hypotheses / weights.sum())
